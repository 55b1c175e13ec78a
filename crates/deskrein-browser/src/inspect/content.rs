//! The page as a tree, as text or as markup, and its elements one by one.

use std::time::Duration;

use deskrein_core::{Code, Delivery, Result, Role};
use serde_json::{Value, json};

use crate::answer::{ROOM, part};
use crate::page::{Element, Page, Reading, Row, Tree};
use crate::{Answer, Selector, Visit, items, text};

/// How many items a list or table shows when the whole tree does not fit.
const ITEMS_WHEN_CROWDED: usize = 25;
/// How many options a closed `<select>` shows.
const OPTIONS: usize = 12;

/// What a snapshot is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Markup without scripts, styles and inline pictures.
    CleanHtml,
    /// The text that is drawn.
    Text,
    /// Roles, names and refs.
    Tree,
}

/// The rows that are shown, each with how many of its children are not.
fn folded(rows: &[Row], crowded: bool, has_root: bool) -> Vec<(&Row, usize)> {
    let mut shown: Vec<(&Row, usize)> = Vec::new();
    // The open ancestors: where each is in `shown`, and how many more children it may show.
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        open.truncate(row.depth);
        if open.len() < row.depth {
            continue;
        }
        match open.last_mut() {
            Some((parent, 0)) => {
                shown[*parent].1 += 1;
                continue;
            }
            Some((_, room)) => *room -= 1,
            None => {}
        }
        let room = match row.node.role {
            _ if has_root && index == 0 => usize::MAX,
            Role::ComboBox => OPTIONS,
            role if role.is_collection() && crowded => ITEMS_WHEN_CROWDED,
            _ => usize::MAX,
        };
        open.push((shown.len(), room));
        shown.push((row, 0));
    }
    shown
}

impl Page<'_> {
    /// The lines of `tree` from the line `offset`, in about `room` bytes. A long list never crowds
    /// out what comes after it. `hint` says how to get the lines from a given one on.
    pub fn outline(
        &self,
        tree: &Tree,
        offset: usize,
        room: usize,
        has_root: bool,
        hint: impl Fn(usize) -> String,
    ) -> Vec<String> {
        let guess =
            |row: &Row| 2 * row.depth + row.node.role.name().len() + row.node.name.len() + 12;
        let shown = folded(&tree.rows, tree.rows.iter().map(guess).sum::<usize>() > room, has_root);
        let mut lines = vec![self.title_line(tree)];
        let mut used = 0;
        for (index, (row, hidden)) in shown.iter().enumerate().skip(offset) {
            if used > room {
                lines.push(format!(
                    "[truncated: {} more lines; {}]",
                    shown.len() - index,
                    hint(index)
                ));
                break;
            }
            let mut line = "  ".repeat(row.depth.min(20) + 1) + &self.line(row);
            if *hidden > 0 {
                line +=
                    &format!(" [truncated: {hidden} children not shown; pass its ref as selector]");
            }
            used += line.len() + 1;
            lines.push(line);
        }
        if tree.cut {
            lines.push("[truncated: the page is too large to read whole. Pass a selector]".into());
        }
        lines
    }
}

/// Puts `label` first among the keys of `json`.
pub(super) fn after(label: Value, json: Value) -> Value {
    let entries = [label, json].into_iter().filter_map(|part| match part {
        Value::Object(entries) => Some(entries),
        _ => None,
    });
    entries.flatten().collect()
}

impl Visit<'_> {
    /// The page or one element of it, from `offset`, in about `length` characters. With `capped`,
    /// within a result's usual size whatever the characters are.
    pub fn snapshot(
        &self,
        id: Option<u64>,
        selector: Option<&Selector>,
        form: Form,
        offset: usize,
        length: usize,
        capped: bool,
    ) -> Result<Answer> {
        let page = self.page_for(id, selector)?;
        let read = |root: Option<&Element>| {
            if form == Form::Tree {
                let tree = page.tree(root, Reading::Whole)?;
                let go_on = |next| format!("offset={next} goes on");
                let lines = page.outline(&tree, offset, length, root.is_some(), go_on);
                return Ok(Answer { lines, ..Answer::default() });
            }
            let (world, number) = match root {
                Some(root) if page.row(root)?.0.node.role == Role::Document => {
                    (page.inside(root)?, None)
                }
                Some(root) => (root.world.clone(), Some(root.number)),
                None => (page.top()?, None),
            };
            page.open_closed_roots(&world)?;
            let told: Value = page.invoke(
                &world,
                "content",
                json!([number, form == Form::Text, offset, length]),
            )?;
            let (content, over) =
                part(text(&told["content"]), 0, usize::MAX, if capped { ROOM } else { usize::MAX });
            let next = over
                .map_or(told["next"].clone(), |_| json!(offset + content.encode_utf16().count()));
            let (url, title) =
                (self.browser.secrets.lock().hidden_in(text(&told["url"])), text(&told["title"]));
            let mut json = json!({
                "url": crate::start(&url, 500), "title": crate::start(title, 300),
                "format": if form == Form::Text { "text" } else { "clean_html" },
                "content": content, "is_truncated": !next.is_null(), "total_length": told["total"],
            });
            if !next.is_null() {
                json["next_offset"] = next;
            }
            Ok(Answer::whole(json))
        };
        let Some(selector) = selector else { return page.steadily(|| read(None)) };
        let (mut answer, notes) = page.read_target(selector, "read", |root| read(Some(root)))?;
        answer.lines.extend(notes);
        Ok(answer)
    }

    /// The first `limit` matches of `selector`, hidden ones too. None is no failure.
    pub fn query(
        &self,
        id: Option<u64>,
        selector: &Selector,
        attributes: Option<&[String]>,
        limit: usize,
    ) -> Result<Answer> {
        let page = self.page_for(id, Some(selector))?;
        let (mut elements, mut count, mut bytes) = (Vec::new(), 0, 0);
        for (world, mut told) in
            page.steadily(|| page.search(selector, "query", json!([attributes, limit])))?
        {
            count += told["count"].as_u64().unwrap_or_default();
            for mut item in
                items(&told["items"].take()).iter().take(limit - elements.len()).cloned()
            {
                let row = item
                    .as_object_mut()
                    .and_then(|item| item.shift_remove("row"))
                    .unwrap_or_default();
                bytes += crate::answer::size(&item) + 30;
                if bytes > ROOM && !elements.is_empty() {
                    break;
                }
                let number = page.reference(&page.row_of(&world, row)?);
                elements.push(after(
                    json!({"index": elements.len(), "ref": format!("@e{number}")}),
                    item,
                ));
            }
        }
        let rest = count - elements.len() as u64;
        let answer = Answer::within(elements.into(), ROOM, "Name fewer attributes");
        Ok(match rest {
            0 => answer,
            _ => answer.note(format!(
                "[truncated: {rest} more match. Narrow selector, name attributes or raise limit]"
            )),
        })
    }

    /// Draws a frame around an element, for `duration` or, if that is zero, until the next one.
    pub fn highlight(
        &self,
        id: Option<u64>,
        selector: &Selector,
        color: &str,
        duration: Duration,
        scroll: bool,
    ) -> Result<Answer> {
        let page = self.page_for(id, Some(selector))?;
        let (told, lines) = page.read_target(selector, "highlight", |element| {
            self.permit.map_or(Ok(()), |permit| permit.check())?;
            let drawn =
                page.ask(element, "highlight", json!([color, duration.as_millis(), scroll]));
            if !drawn
                .as_ref()
                .is_err_and(|error| matches!(error.code, Code::InvalidArgs | Code::StaleRef))
            {
                self.permit.inspect(|permit| permit.mark_sent());
            }
            drawn
        })?;
        let asked = json!({"status": "highlighted", "selector": selector.as_str(), "color": color, "duration_ms": duration.as_millis()});
        Ok(Answer { lines, ..Answer::whole(after(asked, told)) }.delivered(Delivery::Unverified))
    }
}
