//! Snapshot: which lines of which windows make one page of text.

use std::collections::HashMap;
use std::fmt::Write;

use deskrein_core::backend::{Details, Span};
use deskrein_core::text::quote_start;
use deskrein_core::{Code, Error, Rect, Result, Role, States, Window, WindowKind};

use crate::bookmark::{Bookmark, Position};
use crate::outline::{Outline, Place, Reach, Standing};
use crate::picture::{Area, Picture, PictureRequest};
use crate::scene::{At, Scene};
use crate::seen::{Ref, Seen};
use crate::windows::{self, NO_PLACES, Stack};
use crate::{Desktop, TEXT_LIMIT};

/// The elements on a page, unless the caller sets a limit.
const BUDGET: usize = 500;
/// The bytes on a page whose limit the caller raised.
const RAISED_TEXT_LIMIT: usize = 400_000;
/// The lines for what one scroll area has out of view.
const SCROLLED_OUT_LINES: usize = 40;
/// The lines that a long list keeps however full the page is.
const LEAST_LIST_LINES: usize = 40;

/// What to read.
#[derive(Clone, Debug, Default)]
pub struct SnapshotRequest {
    /// A window, `*` for all that show, or `None` for the active one.
    pub window: Option<String>,
    /// Only what lies here.
    pub area: Area,
    /// Only what is beneath this element.
    pub root: Option<Ref>,
    /// Only what differs from the snapshot with this id.
    pub since: Option<u64>,
    /// How many elements to pass over.
    pub offset: usize,
    /// How many to give.
    pub limit: Option<usize>,
    /// Only a browser's page, not its toolbars.
    pub page_only: bool,
    /// Leave the tree out.
    pub skip_tree: bool,
    /// Add this picture, with a numbered box for each control if it asks for marks.
    pub picture: Option<PictureRequest>,
}

/// An entry that gets a line.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub index: usize,
    depth: usize,
    /// How many of its children have no line here.
    left_out: usize,
}

/// The lines of `outline` beneath `root`. With `budget`, long lists and scrolled-out content give
/// way to the controls after them.
pub(crate) fn rows(outline: &Outline, root: usize, budget: Option<usize>) -> Vec<Row> {
    let entries = &outline.entries;
    let is_line = |index: &usize| entries[*index].standing == Standing::Line;
    let lines: Vec<usize> = outline.beneath(root).into_iter().skip(1).filter(is_line).collect();
    let hosts = |index| outline.above(index).take_while(|&above| above != root).filter(is_line);
    let list_of =
        |index| hosts(index).filter(|&above| entries[above].node.role.is_collection()).last();

    let mut in_list: HashMap<usize, usize> = HashMap::new();
    lines
        .iter()
        .filter_map(|&index| list_of(index))
        .for_each(|list| *in_list.entry(list).or_default() += 1);
    in_list.retain(|_, count| *count > LEAST_LIST_LINES);
    let others = lines.len() - in_list.values().sum::<usize>();
    let list_room = budget.filter(|budget| lines.len() > *budget).map_or(usize::MAX, |budget| {
        (budget.saturating_sub(others) / in_list.len().max(1)).max(LEAST_LIST_LINES)
    });

    let mut rows: Vec<Row> = Vec::new();
    let mut row_of: HashMap<usize, usize> = HashMap::new();
    let (mut listed, mut scrolled) = (HashMap::new(), HashMap::new());
    let full = |counts: &mut HashMap<usize, usize>, key, room| {
        let count = counts.entry(key).or_default();
        *count += 1;
        *count > room
    };
    for index in lines {
        let host = hosts(index).next();
        if host.is_some_and(|host| !row_of.contains_key(&host)) {
            continue;
        }
        let area = outline.above(index).find(|&above| entries[above].node.is(States::SCROLLABLE));
        let out_of_view =
            entries[index].spot.place == Place::ScrolledOut && outline.window.is_showing();
        let crowded = budget.is_some()
            && ((out_of_view
                && area.is_some_and(|area| full(&mut scrolled, area, SCROLLED_OUT_LINES)))
                || list_of(index).is_some_and(|list| full(&mut listed, list, list_room)));
        match host.map(|host| row_of[&host]) {
            Some(host) if crowded => rows[host].left_out += 1,
            host => {
                row_of.insert(index, rows.len());
                let depth = host.map_or(1, |host| rows[host].depth + 1);
                rows.push(Row { index, depth, left_out: entries[index].unread });
            }
        }
    }
    rows
}

/// The text of some rows, and what the client is thereby shown.
#[derive(Default)]
pub(crate) struct Page {
    pub text: String,
    pub shown: usize,
    /// The offset of the next page, if there is one.
    next: Option<usize>,
    pub refs: Vec<Ref>,
    marks: Vec<(Rect, Ref)>,
    truncated: bool,
}

impl Page {
    /// Appends `rows`, each after a line break, for as long as the text stays under `byte_limit`.
    pub fn add(
        &mut self,
        outline: &mut Outline,
        rows: &[Row],
        seen: &Seen,
        byte_limit: usize,
    ) -> Result<()> {
        let wanted: Vec<usize> = rows.iter().map(|row| row.index).collect();
        outline.complete(&wanted, Details::BOUNDS | Details::VALUE)?;
        for row in rows {
            if self.text.len() >= byte_limit {
                break;
            }
            let number = outline.show(row.index, seen);
            let indent = "  ".repeat(row.depth.min(20));
            let _ = write!(self.text, "\n{indent}{}", outline.line(row.index, number));
            self.mark_truncated(row.left_out);
            let entry = &outline.entries[row.index];
            let operable = entry.node.role.is_control() || entry.node.is(States::INVOKABLE);
            self.marks
                .extend(entry.spot.visible(&entry.node).filter(|_| operable).map(|b| (b, number)));
            self.refs.push(number);
            self.shown += 1;
        }
        Ok(())
    }

    fn mark_truncated(&mut self, children: usize) {
        if children >= Reach::SHEET {
            self.text.push_str(" [Table reads its cells]");
        } else if children > 0 {
            self.truncated = true;
            let _ = write!(self.text, " [truncated: {children} children not shown]");
        }
    }
}

/// Whether a window has no lines, or none but for pictures and canvases.
fn is_only_drawn(outline: &Outline, rows: &[Row]) -> bool {
    let role = |row: &Row| outline.entries[row.index].node.role;
    rows.iter()
        .all(|row| matches!(role(row), Role::Canvas | Role::Image | Role::Document | Role::Group))
}

/// The rows of all outlines, before paging.
#[derive(Default)]
pub(crate) struct Listing {
    pub scene: Scene,
    rows: Vec<Vec<Row>>,
    /// For a long list read by `root`, its length; the scene then holds only the page's children.
    list_length: Option<usize>,
    position: Option<Position>,
    /// The snapshot of the page before, if this is its very listing.
    pub continues: Option<u64>,
}

impl Listing {
    pub fn lines(&self) -> Vec<At> {
        let outlines = self.rows.iter().enumerate();
        outlines.flat_map(|(o, rows)| rows.iter().map(move |row| (o, row.index))).collect()
    }

    fn bookmark(mut self, snapshot: u64, page: &Page, limit: usize) -> Option<Bookmark> {
        let (next, rows) = (self.position?.at(page.next?), self.rows.pop()?);
        let coming = rows.iter().skip(page.next?).take(limit).map(|row| row.index);
        let walked = self.scene.outlines.pop()?.put_aside(coming)?;
        Some(Bookmark { next, snapshot, walked, rows })
    }
}

impl Desktop<'_> {
    /// The windows and the elements of one, as text, with a picture if one is asked for.
    pub fn snapshot(&self, request: &SnapshotRequest) -> Result<(String, Option<Picture>)> {
        let earlier = request.since.and_then(|id| self.seen.earlier(id));
        let request = &earlier.as_ref().map_or_else(|| request.clone(), |it| it.repeated(request));
        let stack = self.stack()?;
        let area = self.resolve_area(&request.area)?;
        let limit = request.limit.unwrap_or(BUDGET);
        let mut listing = match request.root {
            Some(root) => self.list_beneath(root, request.offset, limit)?,
            None => self.list_windows_of(&stack, area, request)?,
        };
        let changes = match &earlier {
            Some(earlier) => self.changes_since(earlier, &stack, &mut listing)?,
            None => Err("is not one of this session's latest snapshots of a window"),
        };
        let (page, whole) = match changes {
            Ok(page) => (page, None),
            Err(why) => (self.page(&mut listing, request)?, Some(why)),
        };

        let id = self.seen.add_snapshot(page.refs.iter().copied(), request.root.is_some());
        if request.root.is_none() && !request.skip_tree {
            self.impress(id, request, &stack, &listing, &page);
            self.seen.swap_bookmark(listing.bookmark(id, &page, limit));
        }
        let pointer =
            self.pointer()?.map_or("unknown".into(), |at| format!("({}, {})", at.x, at.y));
        let mut text = format!("Snapshot ID: {id}\nCursor Position: {pointer}");
        let picture =
            request.picture.as_ref().map(|r| self.picture(r, &stack, &page.marks)).transpose()?;
        if let Some(picture) = &picture {
            let _ = write!(text, "\n{}", picture.header);
        }
        if let Some(since) = request.since {
            let _ = match (whole, page.text.as_str()) {
                (Some(why), _) => write!(text, "\nSnapshot {since} {why}, so this one is whole."),
                (None, "") => write!(text, "\nNo change since snapshot {since}."),
                (None, changes) => write!(text, "\nChanges since snapshot {since}:{changes}"),
            };
        }
        if whole.is_none() {
            return Ok((text, picture));
        }
        if request.root.is_none() && request.offset == 0 {
            let workspaces = self.backend.windows.workspaces()?;
            if stack.0.iter().any(|window| window.elsewhere.is_some())
                && let Some(current) = workspaces.iter().find(|workspace| workspace.current)
            {
                let _ = write!(text, "\nActive Desktop: {}", quote_start(&current.name, 40));
            }
            text.push_str(&windows::listing(&stack.0));
            text.push_str(&self.note_on_places());
        }
        if !page.text.is_empty() {
            let _ = write!(text, "\nUI Tree:{}", page.text);
        }
        Ok((text, picture))
    }

    fn list_windows_of(
        &self,
        stack: &Stack,
        area: Option<Rect>,
        request: &SnapshotRequest,
    ) -> Result<Listing> {
        if area.is_some() && !request.skip_tree && !stack.0.iter().all(Window::is_placed) {
            let message = format!("Elements cannot be chosen by area: {NO_PLACES}. Give window.");
            return Err(Error::unsupported(message));
        }
        let showing = || stack.0.iter().filter(|w| w.is_showing());
        let windows: Vec<Window> = match (request.window.as_deref(), area) {
            (None | Some("*"), Some(area)) => {
                showing().filter(|w| w.bounds.intersect(area).is_some()).cloned().collect()
            }
            (Some("*"), None) => showing().cloned().collect(),
            (None, None) => {
                stack.active().or(showing().next()).map(|w| stack.family(w)).unwrap_or_default()
            }
            (name, _) => stack.family(stack.choose(name)?),
        };
        let windows = if request.skip_tree { &[][..] } else { &windows };
        // A later page is worth a longer wait: the caller knows that the tree is large.
        let time = if request.offset > 0 { Reach::EVERYTHING.time } else { Reach::VISIBLE.time };
        let reach = Reach { time, undrawn: true, ..Reach::VISIBLE };
        let position = Position::of(request, windows, area);
        let bookmark =
            self.seen.swap_bookmark(None).filter(|it| Some(&it.next) == position.as_ref());
        let scene = match bookmark {
            Some(Bookmark { snapshot, walked, rows, .. }) => {
                // The first page has looked for what is not drawn yet.
                let reach = Reach { undrawn: false, ..reach };
                let read = self.read_window(&windows[0], reach, Some(walked));
                let continues = matches!(read, Ok((_, true))).then_some(snapshot);
                let scene = self.scene_of(windows, vec![read.map(|(outline, _)| outline)])?;
                if continues.is_some() {
                    let rows = vec![rows];
                    return Ok(Listing { scene, rows, list_length: None, position, continues });
                }
                scene
            }
            None => self.read_scene(windows, reach)?,
        };
        let mut scene = scene.answering()?;
        let budget = request.limit.unwrap_or(0).max(BUDGET);
        let mut all = Vec::new();
        for outline in &mut scene.outlines {
            let is_page = |&index: &usize| outline.entries[index].node.role == Role::Document;
            let page = outline.lines().into_iter().find(is_page).filter(|_| request.page_only);
            let mut rows = rows(outline, 0, Some(budget));
            if let Some(page) = page {
                let depth = rows.iter().find(|row| row.index == page).map_or(1, |row| row.depth);
                rows.retain(|row| {
                    row.index == page || outline.above(row.index).any(|above| above == page)
                });
                rows.iter_mut().for_each(|row| row.depth -= depth - 1);
            }
            if let Some(area) = area {
                outline.complete(
                    &rows.iter().map(|row| row.index).collect::<Vec<_>>(),
                    Details::BOUNDS,
                )?;
                rows.retain(|row| {
                    let entry = &outline.entries[row.index];
                    entry.spot.visible(&entry.node).and_then(|b| b.intersect(area)).is_some()
                });
            }
            all.push(rows);
        }
        Ok(Listing { scene, rows: all, position, ..Listing::default() })
    }

    fn list_beneath(&self, root: Ref, offset: usize, limit: usize) -> Result<Listing> {
        let mut element = self.element_of(root, None, &self.stack()?)?;
        let (node, spot) = (element.node.clone(), element.spot);
        let span = |start, count| Span { parent: node.id.clone(), start, count };
        let total =
            element.tree.children(&[span(0, 1)])?.first().map_or(0, |children| children.total);
        let long = total > Reach::LONG_LIST;
        let span = long.then(|| span(offset, limit));
        let opens = matches!(
            node.role,
            Role::Menu | Role::MenuBar | Role::MenuItem | Role::ComboBox | Role::Tab
        );
        let reach = Reach {
            hidden: opens || spot.place == Place::Hidden,
            whole_lists: false,
            ..Reach::EVERYTHING
        };
        if !long {
            element.tree.prefetch()?;
        }
        let outline = Outline::read_beneath(
            &element.window,
            element.tree,
            (node, spot),
            span,
            reach,
            self.cancel,
        )?;
        let rows = vec![rows(&outline, 0, None)];
        let scene = Scene { outlines: vec![outline], unreadable: Vec::new() };
        Ok(Listing { scene, rows, list_length: long.then_some(total), ..Listing::default() })
    }

    fn page(&self, listing: &mut Listing, request: &SnapshotRequest) -> Result<Page> {
        let Listing { scene, rows, list_length, .. } = listing;
        let (offset, limit) = (request.offset, request.limit.unwrap_or(BUDGET));
        let byte_limit = if limit > BUDGET { RAISED_TEXT_LIMIT } else { TEXT_LIMIT };
        let total = list_length.unwrap_or(rows.iter().map(Vec::len).sum());
        if offset > 0 && offset >= total {
            if scene.outlines.iter().any(|outline| outline.cut_short) {
                let message = format!(
                    "Only {total} elements could be read in the time allowed, so offset {offset} was not reached. Read a part with root_ref."
                );
                return Err(Error::new(Code::Timeout, message));
            }
            return Err(Error::invalid(format!(
                "offset {offset} is past the end: there are {total} elements."
            )));
        }
        let mut page = Page::default();
        let mut skip = if list_length.is_some() { 0 } else { offset };
        let mut next = offset;
        for (outline, rows) in scene.outlines.iter_mut().zip(rows.iter()) {
            let start = skip.min(rows.len());
            skip -= start;
            let part = &rows[start..rows.len().min(start + limit - page.shown)];
            if part.is_empty() && (!rows.is_empty() || outline.window.kind == WindowKind::Popup) {
                continue;
            }
            if request.root.is_some() {
                let number = outline.show(0, self.seen);
                let _ = write!(page.text, "\n{}", outline.line(0, number));
            } else {
                let _ = write!(page.text, "\n{}", windows::line(&outline.window));
                page.mark_truncated(outline.entries[0].unread);
            }
            if outline.entries.len() == 1 && request.root.is_none() {
                page.text.push_str(match self.by_ocr {
                    true => "\n  [empty: no text was recognised. Use Screenshot and Click with loc]",
                    false => "\n  [empty: the app describes nothing in this window. Use use_ocr=true, or Screenshot and Click with loc]",
                });
            } else if request.root.is_none() && is_only_drawn(outline, rows) {
                page.text.push_str("\n  [use_ocr=true reads text that is only drawn]");
            }
            let before = page.shown;
            page.add(outline, part, self.seen, byte_limit)?;
            next += match (*list_length, rows.get(page.shown)) {
                (None, _) => page.shown - before,
                (Some(_), None) => limit,
                // The first child that was not shown whole starts the next page.
                (Some(_), Some(row)) => {
                    let child = [row.index]
                        .into_iter()
                        .chain(outline.above(row.index))
                        .filter(|&i| i != 0)
                        .last();
                    outline.entries[0]
                        .children
                        .iter()
                        .position(|&c| Some(c) == child)
                        .unwrap_or(0)
                        .max(1)
                }
            };
        }
        for (window, error) in scene.unreadable.iter().filter(|_| offset == 0) {
            let _ = write!(page.text, "\n{}\n  [no tree: {error}]", windows::line(window));
            if error.code == Code::TreeUnreadable && !self.by_ocr {
                page.text.push_str("\n  [use_ocr=true reads its text from the pixels]");
            }
        }

        let next = next.min(total);
        page.next = (next < total).then_some(next);
        if offset > 0 || next < total {
            let _ = write!(
                page.text,
                "\nInteractive Elements Page: {offset}-{} of {total}",
                next.saturating_sub(1)
            );
            let _ = if next < total {
                write!(page.text, "; next offset={next}")
            } else {
                write!(page.text, "; last page")
            };
        }
        let reasons = [
            (next < total, "more pages follow"),
            (
                page.truncated,
                "root_ref reads the rest of a truncated element, and Find searches it",
            ),
            (
                scene.outlines.iter().any(|o| o.cut_short),
                "the tree is too large or slow to read whole",
            ),
            (!scene.unreadable.is_empty(), "a window has no readable tree"),
        ];
        let reasons: Vec<&str> =
            reasons.into_iter().filter_map(|(on, why)| on.then_some(why)).collect();
        if !reasons.is_empty() {
            let _ = write!(page.text, "\nCapture Completeness: PARTIAL ({})", reasons.join("; "));
        }
        Ok(page)
    }
}
