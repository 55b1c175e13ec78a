//! Text.

use deskrein_core::{Error, Result};
use deskrein_desktop::{Passage, PasteRequest, TextEdit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::{ElementArgs, ReportArgs, filled, prepare_action, yes};
use super::table::{WAIT, only};
use crate::tool::{Class, Effect, Given, Prepared, Reply, Tool, Toolset};
use crate::tools::system::Copied;

const LONGEST: usize = 1_000_000;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Read,
    Select,
    Insert,
    Replace,
    Paste,
}

/// Read a document (default: the window's) with its selection. Select, insert after or replace a
/// passage: find, range, else the selection. Paste text, html, an image or files.
#[derive(Deserialize, JsonSchema)]
pub struct Text {
    #[serde(default)]
    mode: Mode,
    #[serde(flatten)]
    target: ElementArgs,
    #[serde(default)]
    offset: usize,
    /// Exact text.
    find: Option<String>,
    /// From 1, or all.
    occurrence: Option<String>,
    /// [start,end] characters.
    range: Option<Vec<usize>>,
    #[serde(flatten)]
    content: Copied,
    #[serde(default = "yes")]
    restore_clipboard: bool,
    #[serde(flatten)]
    report: ReportArgs,
}

fn with_newlines(text: &str) -> Result<String> {
    if text.contains('\0') || text.chars().count() > LONGEST {
        return Err(Error::invalid(
            "A text may have up to 1,000,000 characters, none of them NUL.",
        ));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

impl Text {
    fn passage(&self) -> Result<Option<Passage>> {
        let find =
            self.find.as_deref().filter(|find| !find.is_empty()).map(with_newlines).transpose()?;
        let range = self.range.as_deref().filter(|range| !range.is_empty());
        let edits = matches!(self.mode, Mode::Insert | Mode::Replace);
        Ok(Some(match (find, range, filled(self.occurrence.clone())) {
            (None, None, None) => return Ok(None),
            (Some(_), Some(_), _) => return Err(Error::invalid("Give find or range, not both.")),
            (None, _, Some(_)) => {
                return Err(Error::invalid("occurrence has no effect without find. Leave it out."));
            }
            (None, Some(&[start, end]), None) if start <= end => Passage::Range(start..end),
            (None, Some(_), None) => {
                return Err(Error::invalid(
                    "range is [start,end], counted from 0, with end no less than start.",
                ));
            }
            (Some(find), None, None) => Passage::Only(find),
            (Some(find), None, Some(which)) => match which.trim().parse() {
                Ok(nth @ 1..) => Passage::Nth(find, nth),
                _ if edits && which.trim().eq_ignore_ascii_case("all") => Passage::Every(find),
                _ => {
                    return Err(Error::invalid(
                        "occurrence is a number from 1, or with insert and replace all.",
                    ));
                }
            },
        }))
    }
}

impl Tool for Text {
    const NAME: &'static str = "Text";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;

    fn classes(&self) -> &'static [Class] {
        if self.mode == Mode::Paste { &[Class::Input, Class::Clipboard] } else { &[Class::Input] }
    }

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let passage = self.passage()?;
        let place = self.target.whereabouts()?;
        let takes = |own: &[&str], mode| {
            only(
                given,
                &[own, &["find", "occurrence", "range", "observe", "expect"]].concat(),
                mode,
            )
        };
        let manner = self.report.manner(WAIT, given)?;
        match self.mode {
            Mode::Read => {
                only(given, &["offset"], "read")?;
                Prepared::observe(move |call| {
                    call.with_desktop(|desktop| desktop.read_text(&place, self.offset))
                        .map(Reply::text)
                })
            }
            Mode::Select => {
                takes(&[], "select")?;
                let passage =
                    passage.ok_or_else(|| Error::invalid("mode=select needs find or range."))?;
                prepare_action(manner, move |desktop, permit, manner| {
                    desktop.select_text(permit, &place, &passage, manner)
                })
            }
            Mode::Insert | Mode::Replace => {
                let keeps = self.mode == Mode::Insert;
                takes(&["text"], if keeps { "insert" } else { "replace" })?;
                let text = self.content.text.filter(|text| !keeps || !text.is_empty());
                let text = with_newlines(
                    &text.ok_or_else(|| Error::invalid("Give text, the new text."))?,
                )?;
                let edit = TextEdit { passage: passage.unwrap_or(Passage::Selection), keeps, text };
                prepare_action(manner, move |desktop, permit, manner| {
                    desktop.edit_text(permit, &place, &edit, manner)
                })
            }
            Mode::Paste => {
                takes(&["text", "html", "image_path", "files", "restore_clipboard"], "paste")?;
                self.content.check(given, "paste")?;
                Prepared::input(move |call, permit| {
                    let content = self.content.load(call)?;
                    let (clips, summary, restore) =
                        (content.clips()?, content.summary(), self.restore_clipboard);
                    let request = PasteRequest { place, passage, clips, summary, restore };
                    let outcome =
                        call.with_desktop(|desktop| desktop.paste(permit, &request, &manner))?;
                    Ok(Reply::text(outcome.text).delivered(outcome.delivery))
                })
            }
        }
    }
}
