//! Questions about live elements: Find, Get, Is, and the text of a browser's page.

use std::fmt::Write;

use deskrein_core::backend::Details;
use deskrein_core::text::{contains_caseless, quote, quote_start};
use deskrein_core::{Code, Error, Node, Result, Role, States, Window};

use crate::outline::{Outline, Place, Reach, Standing, describe, state_words};
use crate::scene::{At, Scene};
use crate::target::{Element, ElementTarget, Selector, fitting};
use crate::{Desktop, TEXT_LIMIT};

/// How many characters of a text are searched or compared.
pub(crate) const LONGEST_TEXT: usize = 4_000_000;

/// What to search for.
#[derive(Clone, Debug)]
pub struct FindRequest {
    /// The filters; its name is looked for in names and values.
    pub selector: Selector,
    /// Whether the text must be the whole name or value, in the same letter case.
    pub exact: bool,
    /// Only elements that were in this snapshot.
    pub snapshot: Option<u64>,
    /// How many matches to pass over.
    pub offset: usize,
    /// How many to give.
    pub limit: usize,
}

/// What `Get` can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is its own description")]
pub enum Property {
    Name,
    Value,
    Role,
    Bounds,
    Enabled,
    Offscreen,
    Focused,
    ToggleState,
    Selected,
    AutomationId,
}

/// What `Is` can ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is its own description")]
pub enum Predicate {
    Enabled,
    Visible,
    Focused,
    Checked,
    Expanded,
    Selected,
    Editable,
    Password,
}

pub(crate) fn toggle_state(node: &Node) -> Option<&'static str> {
    let state = match (node.is(States::MIXED), node.is(States::CHECKED)) {
        (true, _) => "Indeterminate",
        (false, true) => "On",
        (false, false) => "Off",
    };
    node.states.intersects(States::CHECKABLE | States::CHECKED).then_some(state)
}

/// `true`, `false`, or `unknown` where the question does not apply to the element.
fn answer(element: &Element, predicate: Predicate) -> String {
    let node = &element.node;
    let if_able = |able, state| node.states.intersects(able | state).then(|| node.is(state));
    let truth = match predicate {
        Predicate::Enabled => Some(!node.is(States::DISABLED)),
        Predicate::Visible => Some(element.spot.place == Place::OnScreen),
        Predicate::Focused => Some(node.is(States::FOCUSED)),
        Predicate::Checked => {
            if_able(States::CHECKABLE, States::CHECKED).map(|on| on && !node.is(States::MIXED))
        }
        Predicate::Expanded => if_able(States::EXPANDABLE, States::EXPANDED),
        Predicate::Selected => if_able(States::SELECTABLE, States::SELECTED),
        Predicate::Editable => Some(node.is(States::EDITABLE)),
        Predicate::Password => Some(node.is(States::PASSWORD)),
    };
    truth.map_or("unknown".into(), |truth| truth.to_string())
}

impl Scene {
    /// Those of `among` whose value passes `test`, reading a long text whole.
    pub fn with_value(
        &mut self,
        mut among: Vec<At>,
        test: impl Fn(&str) -> bool,
    ) -> Result<Vec<At>> {
        among.retain(|&at| self.entry(at).node.role.has_text());
        self.complete(&among, Details::VALUE)?;
        let mut found = Vec::new();
        for at in among {
            let Node { id, value, .. } = self.entry(at).node.clone();
            let value = match value {
                Some(start) if start.chars().count() >= Node::VALUE_LIMIT => {
                    self.outlines[at.0].tree.text(&id, LONGEST_TEXT)?
                }
                whole => whole,
            };
            found.extend(value.is_some_and(|value| test(&value)).then_some(at));
        }
        Ok(found)
    }
}

impl Desktop<'_> {
    /// Searches the live tree, hidden parts and long lists included.
    pub fn find(&self, request: &FindRequest) -> Result<String> {
        let FindRequest { selector, exact, snapshot, offset, limit } = request;
        let within = snapshot.map(|id| self.seen.snapshot(id)).transpose()?;
        let windows = self.scope(selector.window.as_deref(), &self.stack()?)?;
        let mut scene = self.read_scene(&windows, Reach::EVERYTHING)?.readable()?;
        let test = |wanted: &str, text: &str| {
            if *exact { text.trim() == wanted.trim() } else { contains_caseless(text, wanted) }
        };

        let mut found = fitting(&mut scene, selector, test)?;
        if let Some(wanted) = &selector.name {
            let mut others =
                fitting(&mut scene, &Selector { name: None, ..selector.clone() }, test)?;
            others.retain(|&at| !test(wanted, scene.entry(at).name()));
            found.extend(scene.with_value(others, |value| test(wanted, value))?);
        }
        if let Some(within) = &within {
            let number =
                |at: At| self.seen.known(scene.outlines[at.0].window.pid, &scene.entry(at).node.id);
            found.retain(|&at| number(at).is_some_and(|number| within.contains(&number)));
        }
        found.sort_by_key(|&at| scene.entry(at).spot.place == Place::Hidden);

        let page: Vec<At> = found.iter().copied().skip(*offset).take(*limit).collect();
        scene.complete(&page, Details::all())?;
        let (mut lines, mut refs) = (String::new(), Vec::new());
        for at in page {
            if lines.len() > TEXT_LIMIT {
                break;
            }
            let number = scene.outlines[at.0].show(at.1, self.seen);
            refs.push(number);
            let _ = write!(lines, "\n{number} {}", match_line(&scene, at));
        }
        let next = offset + refs.len();
        let id = snapshot.unwrap_or_else(|| self.seen.add_snapshot(refs, false));
        let place = match selector.window.as_deref() {
            Some("*") => "all windows".into(),
            _ => windows[0].to_string(),
        };
        let mut text = format!("{} match(es) in snapshot {id} ({place}):{lines}", found.len());
        if next < found.len() {
            let _ = write!(text, "\n[truncated: {} more; next offset={next}]", found.len() - next);
        }
        if found.is_empty() && selector.window.is_none() {
            text.push_str("\nOnly the active window was searched; window=\"*\" searches all.");
        }
        if !scene.is_whole() {
            text.push_str("\n[partial: the tree is too large or slow to search whole]");
        }
        for (window, error) in &scene.unreadable {
            let _ = write!(text, "\n[not searched: {window}: {error}]");
        }
        Ok(text)
    }

    /// The ref of the target and one of its properties. `offset` pages through a long text.
    pub fn get(
        &self,
        target: &ElementTarget,
        property: Property,
        offset: usize,
    ) -> Result<(String, String)> {
        let mut element = self.element(target, &self.stack()?)?;
        let node = element.node.clone();
        let unknown = || "unknown".to_owned();
        let value = match property {
            Property::Name if node.name.is_empty() => {
                // A snapshot names such an element after the text in it.
                let root = (node, element.spot);
                let inner = Outline::read_beneath(
                    &element.window,
                    element.tree,
                    root,
                    None,
                    Reach::VISIBLE,
                    self.cancel,
                )?;
                paged(inner.entries[0].name(), offset)
            }
            Property::Name => paged(&node.name, offset),
            Property::Value if node.is(States::PASSWORD) => "withheld (password)".into(),
            Property::Value => match (
                node.range,
                element.tree.text(&node.id, offset.saturating_add(TEXT_LIMIT + 1))?,
            ) {
                (Some(range), _) => (range.now as f32).to_string(),
                (None, text) => {
                    text.or(node.value).map_or_else(unknown, |text| paged(&text, offset))
                }
            },
            Property::Role => node.role.to_string(),
            Property::Bounds if !element.window.is_placed() => unknown(),
            Property::Bounds => node.bounds.map_or_else(unknown, |bounds| bounds.to_string()),
            Property::Enabled => answer(&element, Predicate::Enabled),
            Property::Offscreen => (element.spot.place != Place::OnScreen).to_string(),
            Property::Focused => answer(&element, Predicate::Focused),
            Property::ToggleState => toggle_state(&node).map_or_else(unknown, str::to_owned),
            Property::Selected => answer(&element, Predicate::Selected),
            Property::AutomationId => quote(&node.automation_id),
        };
        Ok((element.number.to_string(), value))
    }

    /// The ref of the target and whether `predicate` holds for it.
    pub fn is(&self, target: &ElementTarget, predicate: Predicate) -> Result<(String, String)> {
        let element = self.element(target, &self.stack()?)?;
        Ok((element.number.to_string(), answer(&element, predicate)))
    }

    /// The text of the page in the topmost window that shows one, as plain Markdown.
    pub fn page_text(&self) -> Result<(Window, String)> {
        let reach = Reach { hidden: false, ..Reach::EVERYTHING };
        for window in self.stack()?.0.iter().filter(|window| window.is_showing()) {
            let scene = self.read_scene(std::slice::from_ref(window), reach)?;
            let Some(outline) = scene.outlines.first() else { continue };
            let is_page = |&index: &usize| outline.entries[index].node.role == Role::Document;
            let Some(page) = outline.lines().into_iter().find(is_page) else { continue };
            let mut text = String::new();
            for entry in outline.beneath(page).into_iter().map(|index| &outline.entries[index]) {
                let name = entry.name().trim();
                let _ = match entry.node.role {
                    _ if entry.standing != Standing::Line || name.is_empty() => Ok(()),
                    Role::Document => writeln!(text, "# {name}\n"),
                    Role::Heading => writeln!(text, "\n## {name}\n"),
                    Role::ListItem => writeln!(text, "- {name}"),
                    _ => writeln!(text, "{name}"),
                };
            }
            return Ok((window.clone(), text));
        }
        let message =
            "No window shows a web page with an accessibility tree. Open the page in a browser.";
        Err(Error::new(Code::ElementNotFound, message))
    }
}

fn match_line(scene: &Scene, at: At) -> String {
    let entry = scene.entry(at);
    let described = describe(entry.node.role, entry.name());
    let mut line = match described.split_once(' ') {
        Some((role, name)) => format!("[{role}] {name}"),
        None => format!("[{described}] \"\""),
    };
    let _ = match (entry.spot.visible(&entry.node), entry.spot.place) {
        (Some(visible), _) => write!(line, " {}", visible.center()),
        (None, Place::Hidden) => write!(line, " hidden"),
        (None, _) if entry.spot.shown(&entry.node).is_some() => Ok(()),
        (None, _) => write!(line, " offscreen"),
    };
    line.push_str(&state_words(&entry.node));
    if !entry.node.automation_id.is_empty() {
        let _ = write!(line, " automation_id={}", quote_start(&entry.node.automation_id, 80));
    }
    if !scene.path(at).is_empty() {
        let _ = write!(line, " path={}", quote_start(&scene.path(at).join(" > "), 120));
    }
    if scene.outlines.len() > 1 {
        let _ = write!(line, " window={}", quote_start(&scene.outlines[at.0].window.title, 60));
    }
    line
}

/// `text` from character `offset` on, quoted, as far as one result has room.
fn paged(text: &str, offset: usize) -> String {
    let mut bytes = 0;
    let fits = |c: &char| {
        bytes += if c.is_control() { 2 } else { c.len_utf8() };
        bytes <= TEXT_LIMIT
    };
    let part: String = text.chars().skip(offset).take_while(fits).collect();
    let next = offset.saturating_add(part.chars().count());
    match text.chars().nth(next) {
        Some(_) => format!("{}\n[truncated: next offset={next}]", quote(&part)),
        None => quote(&part),
    }
}
