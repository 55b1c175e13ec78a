//! Screenshots of the viewport, an element or the whole page.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use deskrein_core::{Code, Error, Result};
use deskrein_imaging::{Format, Limits, from_png};
use serde_json::{Value, json};

use crate::page::{Element, Page};
use crate::{Answer, Selector, Visit, items, text};

/// The browser draws no longer side.
const LONGEST_SIDE: f64 = 16_000.0;
/// Below this, text is no longer legible.
const LEGIBLE: f64 = 0.45;

/// What a screenshot shows.
pub enum Shot {
    /// What the tab shows now.
    Viewport,
    /// All of the page.
    FullPage,
    /// One element.
    Element(Selector),
}

fn numbers<const N: usize>(json: &Value, keys: [&str; N]) -> [f64; N] {
    keys.map(|key| json[key].as_f64().unwrap_or_default())
}

impl Page<'_> {
    /// The element's box in the main frame's viewport.
    fn outer_box(&self, element: &Element) -> Result<[f64; 4]> {
        let place = || {
            let mut place =
                numbers(&self.ask(element, "box", json!([]))?, ["x", "y", "width", "height"]);
            for owner in element.owners() {
                let [x, y, scale] =
                    numbers(&self.ask(owner, "frameBox", json!([]))?, ["x", "y", "scale"]);
                place = [
                    x + place[0] * scale,
                    y + place[1] * scale,
                    place[2] * scale,
                    place[3] * scale,
                ];
            }
            Ok(place)
        };
        // A pane or frame may be clipping it.
        self.ask(element, "unclip", json!([]))?;
        if element.world.owner.is_some() {
            self.ask_top("nextFrame", json!([]))?;
        }
        place()
    }

    /// A picture shows every frame, so each must be one that may be read.
    fn check_frames(&self) -> Result<()> {
        let sessions: Vec<_> = {
            let state = self.link.state();
            state
                .sessions
                .iter()
                .filter(|(_, s)| s.tab == self.id && !s.is_worker)
                .map(|(id, _)| id.clone())
                .collect()
        };
        let is_local = self.tab(|tab| tab.url.starts_with("file:"))?;
        for session in sessions.iter().filter(|_| is_local || self.visit.sites.is_limited()) {
            let mut pending =
                vec![self.call_in(session, "Page.getFrameTree", json!({}))?["frameTree"].take()];
            while let Some(tree) = pending.pop() {
                self.visit.check_address(text(&tree["frame"]["url"]))?;
                pending.extend_from_slice(items(&tree["childFrames"]));
            }
        }
        Ok(())
    }
}

impl Visit<'_> {
    /// Takes a screenshot: within a result's limits, or at full size in the format of `file`.
    pub fn screenshot(&self, id: Option<u64>, shot: &Shot, file: Option<Format>) -> Result<Answer> {
        let selector = if let Shot::Element(selector) = shot { Some(selector) } else { None };
        let page = self.page_for(id, selector)?;
        let placed = selector.map(|selector| {
            page.read_target(selector, "picture", |element| page.outer_box(element))
        });
        let (place, mut lines) =
            placed.transpose()?.map_or((None, Vec::new()), |(place, notes)| (Some(place), notes));
        let view = page.ask_top("view", json!([]))?;
        page.check_frames()?;
        let [left, top, view_width, view_height, ratio] =
            numbers(&view, ["x", "y", "width", "height", "ratio"]);
        let [page_width, page_height] = numbers(&view, ["pageWidth", "pageHeight"]);
        let [x, y, width, height] = match (place, shot) {
            (Some([x, y, width, height]), _) => {
                [(left + x).max(0.0), (top + y).max(0.0), width, height]
            }
            (_, Shot::FullPage) => [0.0, 0.0, page_width, page_height],
            _ => [left, top, view_width, view_height],
        };
        let longest = LONGEST_SIDE / ratio.max(1.0);
        if width.max(height) > longest {
            lines.push(format!(
                "[truncated: only the first {longest:.0} of {:.0} pixels]",
                width.max(height)
            ));
        }
        let (width, height) =
            (width.min(longest).ceil().max(1.0), height.min(longest).ceil().max(1.0));
        let mut request = json!({"format": "png", "optimizeForSpeed": true});
        if !matches!(shot, Shot::Viewport) {
            let (fitting, _) =
                Limits::default().size((width * ratio) as u32, (height * ratio) as u32);
            let scale =
                if file.is_some() { 1.0 } else { (f64::from(fitting) / (width * ratio)).min(1.0) };
            let in_view = x >= left
                && y >= top
                && x + width <= left + view_width + 1.0
                && y + height <= top + view_height + 1.0;
            request["clip"] =
                json!({"x": x, "y": y, "width": width, "height": height, "scale": scale});
            request["captureBeyondViewport"] = (!in_view).into();
        }
        let taken = page.call("Page.captureScreenshot", request)?;
        let png = BASE64
            .decode(text(&taken["data"]))
            .map_err(|_| Error::new(Code::IoError, "The browser gave a broken picture."))?;
        let picture = from_png(png, file.unwrap_or(Format::Auto), file.is_none())?;
        let scale = width / f64::from(picture.width);
        if 1.0 / scale < LEGIBLE {
            lines.push("[much shrunk: for detail, pass a selector or scroll]".into());
        }
        let json = json!({
            "status": "success", "size_bytes": picture.bytes.len(), "save_path": null,
            "base64_preview": BASE64.encode(&picture.bytes[..picture.bytes.len().min(12)]),
            "width": picture.width, "height": picture.height,
            "css_pixels_per_pixel": (scale * 1e3).round() / 1e3,
        });
        Ok(Answer { lines, picture: Some(picture), ..Answer::whole(json) })
    }
}
