//! The difference between two readings of a page, in the words of the desktop.

use std::collections::HashMap;

use deskrein_core::line::describe;
use deskrein_core::text::quote_start;
use deskrein_core::{Result, Role, States};

use super::settle::Mark;
use crate::page::{Page, Row, Tree};

const MOST_ADDED: usize = 40;
const MOST_ALTERED: usize = 20;
const MOST_REMOVED: usize = 5;
/// The bytes for the start of a new page.
const NEW_PAGE_BYTES: usize = 4000;

/// An element, and for text which of that element's runs it is, from 1.
type Key = ((u64, u64), usize);

fn keyed(tree: &Tree) -> Vec<(Key, &Row)> {
    let mut runs = HashMap::new();
    let mut key = |row: &Row| match row.node.role {
        Role::Text => (
            row.element.key(),
            *runs.entry(row.element.key()).and_modify(|count| *count += 1).or_insert(1),
        ),
        _ => (row.element.key(), 0),
    };
    // Which option of a <select> is chosen shows in its value.
    let told = tree.rows.iter().filter(|row| row.takes_ref || row.node.role == Role::Text);
    told.map(|row| (key(row), row)).collect()
}

/// Whether the line of `now` says something new. Losing the focus does not: gaining it is told.
fn differs(then: &Row, now: &Row) -> bool {
    let mut before = then.node.clone();
    if !now.node.is(States::FOCUSED) {
        before.states.remove(States::FOCUSED);
    }
    before != now.node
}

impl Page<'_> {
    pub(super) fn changes(
        &self,
        then: Option<&Tree>,
        now: &Tree,
        mark: &Mark,
    ) -> Result<Vec<String>> {
        let (documents, status) = self.tab(|tab| (tab.documents, tab.status))?;
        if documents != mark.documents {
            let status =
                status.filter(|status| *status >= 400).map(|status| format!(" (HTTP {status})"));
            let mut lines = vec![format!("A new page has loaded{}:", status.unwrap_or_default())];
            let hint = |_| "Browser_GetPageSnapshot format_type=tree shows all".to_owned();
            lines.extend(self.outline(now, 0, NEW_PAGE_BYTES, false, hint));
            return Ok(lines);
        }
        let Some(then) = then else { return Ok(Vec::new()) };
        let (old, new) = (keyed(then), keyed(now));
        let (was, is): (HashMap<_, _>, HashMap<_, _>) =
            (old.iter().copied().collect(), new.iter().copied().collect());
        let mut removed: Vec<_> = old
            .iter()
            .filter(|(key, _)| !is.contains_key(key) && !now.cut)
            .map(|(_, row)| *row)
            .collect();
        let (mut added, mut altered) = (Vec::new(), Vec::new());
        for (key, row) in new {
            let Some(earlier) = was.get(&key) else {
                added.push(row);
                continue;
            };
            if differs(earlier, row) {
                altered.push(row);
            }
            // What the client's own action renamed is not renamed behind its back.
            if earlier.caption != row.caption
                && self.known(row).is_some_and(|(_, shown)| shown == earlier.caption)
            {
                self.reference(row);
            }
        }
        // Text that a script has written anew is no change.
        let mut rewritten: HashMap<&str, (usize, usize)> = HashMap::new();
        removed
            .iter()
            .filter(|row| row.node.role == Role::Text)
            .for_each(|row| rewritten.entry(&row.node.name).or_default().0 += 1);
        added.retain(|row| match rewritten.get_mut(row.node.name.as_str()) {
            Some((gone, back)) if row.node.role == Role::Text && *back < *gone => {
                *back += 1;
                false
            }
            _ => true,
        });
        removed.retain(|row| match rewritten.get_mut(row.node.name.as_str()) {
            Some((_, back @ 1..)) if row.node.role == Role::Text => {
                *back -= 1;
                false
            }
            _ => true,
        });

        let mut lines = Vec::new();
        if (&then.url, &then.title) != (&now.url, &now.title) {
            lines.push(format!("~ {}", self.title_line(now)));
        }
        for (sign, rows, most) in [('~', altered, MOST_ALTERED), ('+', added, MOST_ADDED)] {
            lines.extend(rows.iter().take(most).map(|row| format!("{sign} {}", self.line(row))));
            if rows.len() > most {
                lines.push(format!(
                    "{sign} [truncated: {} more; Browser_GetPageSnapshot shows them]",
                    rows.len() - most
                ));
            }
        }
        for row in removed.iter().take(MOST_REMOVED) {
            let number = self.known(row).map(|(number, _)| format!(" @e{number}"));
            lines.push(format!(
                "- {}{}",
                describe(row.node.role, &row.node.name),
                number.unwrap_or_default()
            ));
        }
        if removed.len() > MOST_REMOVED {
            lines.push(format!("- and {} more", removed.len() - MOST_REMOVED));
        }
        let place = if now.near || now.cut { " near the viewport" } else { "" };
        lines.insert(
            0,
            if lines.is_empty() {
                format!("No change seen{place}.")
            } else {
                format!("Changes{place}:")
            },
        );
        Ok(lines)
    }

    pub fn title_line(&self, tree: &Tree) -> String {
        let url = self.visit.browser.secrets.lock().hidden_in(&tree.url);
        format!(
            "{} page_id={} url={}",
            describe(Role::Document, &tree.title),
            self.id,
            quote_start(&url, 300)
        )
    }
}
