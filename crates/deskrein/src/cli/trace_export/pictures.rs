//! The pictures that a trace names. A trace may come from anyone, so its paths are never opened.

use std::path::{Path, PathBuf};

use deskrein_control::Home;
use deskrein_core::Cancel;
use deskrein_imaging::{Encoded, Format, Limits};
use deskrein_storage::files::{self, Page};
use deskrein_storage::path::Place;

const LIMITS: Limits = Limits { max_width: Some(1280), max_height: Some(1280) };
/// A PNG is kept up to this size, as it shows text best. Beyond it a JPEG is much smaller.
const LARGEST_PNG: usize = 150_000;
const JPEG_QUALITY: u8 = 80;

/// The `sessions` folders: the state folder's, and the one beside traces that were copied here.
pub struct Pictures(Vec<PathBuf>);

impl Pictures {
    pub fn new(home: &Home, traces: &Path) -> Self {
        let beside = traces.canonicalize().ok().and_then(|it| Some(it.parent()?.to_owned()));
        let states =
            beside.into_iter().chain(home.path().ok().and_then(|it| it.canonicalize().ok()));
        Self(states.map(|state| state.join("sessions")).collect())
    }

    /// The picture `sessions/<id>/<name>.png` that `path` ends in, made anew from its pixels.
    pub fn load(&self, path: &str) -> Option<Encoded> {
        let mut parts = path.rsplit(['/', '\\']);
        let (name, session) = (parts.next()?, parts.next()?);
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
        };
        if parts.next()? != "sessions" || !is_plain(session) || !is_plain(name) {
            return None;
        }
        let within = |folder: &PathBuf| {
            let real = folder.join(session).join(name).canonicalize().ok()?;
            real.starts_with(folder).then_some(real)
        };
        let place = Place::new(self.0.iter().find_map(within)?.to_str()?, None).ok()?;
        let frame = files::read(&place, Page::default(), &Cancel::default()).ok()?.picture?;
        let frame = deskrein_imaging::fit(&frame, LIMITS).ok()?.unwrap_or(frame);
        let encode = |format| deskrein_imaging::encode(&frame, format, JPEG_QUALITY, false).ok();
        encode(Format::Png)
            .filter(|png| png.bytes.len() <= LARGEST_PNG)
            .or_else(|| encode(Format::Jpeg))
    }
}
