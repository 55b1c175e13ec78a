//! Qt gives its newest id away again once that widget has gone, so an id may come to name another.
//! Within one look, the role and the parent tell the two apart.

use deskrein_core::{Code, ElementId, Error, Result};

use super::app::Toolkit;
use super::call::{ACCESSIBLE, method, property};
use super::look::Look;

/// An element's role and parent.
pub(super) type Lineage = (u32, ElementId);

impl Look {
    /// Whether `id`, which has just been fetched and found under `parent`, named another element
    /// when this look first read it.
    pub(super) fn is_heir(&mut self, id: &ElementId, parent: ElementId) -> bool {
        let Some(raw) = self.raw.get(id).filter(|_| self.toolkit == Toolkit::Qt) else {
            return false;
        };
        let now = (raw.role, parent);
        *self.lineages.entry(id.clone()).or_insert_with(|| now.clone()) != now
    }

    /// Comes right before an action on `id`. Fails unless that still names what was last read.
    pub(super) fn check_not_inherited(&self, id: &ElementId) -> Result<()> {
        let (Some((role, parent)), Some(raw)) = (self.lineages.get(id), self.raw.get(id)) else {
            return Ok(());
        };
        let now = self.peer.ask(vec![
            method(id, ACCESSIBLE, "GetRole", &()),
            property(id, ACCESSIBLE, "Parent"),
            property(id, ACCESSIBLE, "Name"),
        ])?;
        let is_same = now[0].value() == Some(*role)
            && now[1].element().as_ref() == Some(parent)
            && now[2].property::<String>().unwrap_or_default() == raw.name;
        let message = "The app replaced or renamed the target at the last moment. Look again.";
        if is_same { Ok(()) } else { Err(Error::new(Code::StaleRef, message)) }
    }
}
