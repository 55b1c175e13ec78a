//! The elements that one client has been shown.

use std::collections::{BTreeMap, HashMap};

use deskrein_core::line::{describe, state_words};
use deskrein_core::{Code, Error, Result, Role};

use super::{Element, Page, Row};
use crate::Visit;

/// Beyond this the oldest are forgotten, and using one is `STALE_REF`.
const MOST: usize = 100_000;

#[derive(Clone)]
pub(crate) struct Record {
    session: String,
    pub tab: u64,
    pub element: Element,
    /// What told it from its likes when it was last shown; see `captionOf` in `js/meaning.js`.
    pub caption: u32,
}

#[derive(Default)]
pub(crate) struct Refs {
    records: BTreeMap<u64, Record>,
    by_element: HashMap<(String, (u64, u64)), u64>,
}

impl Visit<'_> {
    pub(crate) fn record(&self, number: u64) -> Result<Record> {
        let record = self.browser.refs.lock().records.get(&number).cloned();
        record.filter(|record| record.session == self.host.session()).ok_or_else(|| {
            let message = format!(
                "@e{number} is no ref of a web page in this session. Browser_GetPageSnapshot \
                 format_type=tree gives refs."
            );
            Error::new(Code::StaleRef, message)
        })
    }
}

impl Page<'_> {
    /// The ref of an element that the client is about to be shown.
    pub fn reference(&self, row: &Row) -> u64 {
        let session = self.visit.host.session();
        let refs = &mut *self.visit.browser.refs.lock();
        let key = (session.clone(), row.element.key());
        let number = *refs.by_element.entry(key).or_insert_with(|| self.visit.host.next_ref());
        refs.records.insert(
            number,
            Record { session, tab: self.id, element: row.element.clone(), caption: row.caption },
        );
        if refs.records.len() > MOST
            && let Some((_, oldest)) = refs.records.pop_first()
        {
            refs.by_element.remove(&(oldest.session, oldest.element.key()));
        }
        number
    }

    /// The ref that `row` has, if any, and the caption that goes with it.
    pub fn known(&self, row: &Row) -> Option<(u64, u32)> {
        let refs = self.visit.browser.refs.lock();
        let number = *refs.by_element.get(&(self.visit.host.session(), row.element.key()))?;
        (row.node.role != Role::Text).then(|| (number, refs.records[&number].caption))
    }

    /// The row's role and name, with a ref if it can be acted on.
    pub fn label(&self, row: &Row) -> String {
        let described = describe(row.node.role, &row.node.name);
        if row.takes_ref { format!("{described} @e{}", self.reference(row)) } else { described }
    }

    /// As on the desktop, but with no point: one of the viewport would pass for one of the screen.
    pub fn line(&self, row: &Row) -> String {
        let mut line = self.label(row) + &state_words(&row.node);
        line.extend(row.remark.iter().flat_map(|remark| [" ", remark]));
        line
    }
}
