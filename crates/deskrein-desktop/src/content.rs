//! Finding the table or text that a call means, and the elements around it.

use std::fmt::Write;

use deskrein_core::{Code, ElementId, Error, Result};

use crate::Desktop;
use crate::outline::{Outline, Reach, Standing};
use crate::seen::Record;
use crate::target::{Element, ElementTarget};

const MOST_CANDIDATES: usize = 10;

impl Desktop<'_> {
    /// The one `kind` of element in `window`. `ranked` gives an outline's, the likeliest with rank 0.
    pub(crate) fn only_of_kind(
        &self,
        window: Option<&str>,
        kind: &str,
        ranked: impl Fn(&Outline) -> Vec<(u8, usize)>,
    ) -> Result<ElementTarget> {
        let stack = self.stack()?;
        let windows = self.scope(window, &stack)?;
        let mut scene = self.read_scene(&windows, Reach::VISIBLE)?.readable()?;
        let mut found = Vec::new();
        for (number, outline) in scene.outlines.iter().enumerate() {
            let blocked = stack.blocker(&outline.window).is_some();
            let own = ranked(outline).into_iter();
            let own = own.filter(|(_, index)| outline.entries[*index].standing != Standing::Echo);
            found.extend(own.map(|(rank, index)| ((blocked, rank), (number, index))));
        }
        let best = found.iter().map(|(rank, _)| *rank).min();
        let found: Vec<_> =
            found.into_iter().filter(|it| Some(it.0) == best).map(|it| it.1).collect();
        let shown = scene.show(&found[..found.len().min(MOST_CANDIDATES)], self.seen)?;
        let place = windows.first().map_or("any window".into(), ToString::to_string);
        match &shown[..] {
            [(only, _)] => Ok(ElementTarget::Ref(*only, None)),
            [] => {
                let message =
                    format!("There is no {kind} in {place}. Take a Snapshot, or give window.");
                Err(Error::new(Code::ElementNotFound, message))
            }
            _ => {
                let mut message =
                    format!("There is more than one {kind} in {place}. Use one's ref:");
                for (_, line) in &shown {
                    let _ = write!(message, "\n  {line}");
                }
                Err(Error::new(Code::AmbiguousTarget, message))
            }
        }
    }

    /// The live element `id`, which is in the same window as `known`.
    pub(crate) fn relative(&self, known: &Element, id: &ElementId) -> Result<Element> {
        let node = self.backend.tree.open(&known.window, self.cancel)?.node(id)?;
        let gone =
            || Error::new(Code::StaleRef, format!("{known} has changed meanwhile. Read it again."));
        let node = node.ok_or_else(gone)?;
        let (id, role, name) = (node.id, node.role, node.name);
        let record = Record { id, role, name, caption: None, bounds: None, ..known.record.clone() };
        self.element_of(self.seen.show(record), None, &self.stack()?)
    }
}
