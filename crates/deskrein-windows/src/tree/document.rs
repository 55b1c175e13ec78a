//! Whole texts and their selections: an edit's by messages, and any other by the Text pattern.

use std::ops::Range;

use deskrein_core::backend::Document;
use deskrein_core::{Code, Error, Result, Role, States};
use windows::Win32::UI::Accessibility::*;
use windows::Win32::UI::Controls::{EM_GETSEL, EM_REPLACESEL, EM_SCROLLCARET, EM_SETSEL};

use super::messages::{self, send, send_with};
use super::operate::{Route, by, check_usable};
use super::{Element, Reader, answered, controls};
use crate::catalog::Found;
use crate::rules::controls::Control;
use crate::rules::text::{from_wide, to_wide, with_crlf};
use crate::system::com::Shared;
use crate::system::hwnd::Hwnd;

/// How often a move by characters is corrected, as apps differ on what a character is.
const MOST_MOVES: usize = 16;

fn edit_of(element: &Element) -> Option<Hwnd> {
    let window = match element {
        Element::Window(window) => Some(*window),
        Element::Uia(element) => element.window,
        _ => None,
    };
    window.filter(|window| matches!(controls::kind(*window), Control::Edit { .. }))
}

fn pattern_of(element: &Element) -> Result<Option<IUIAutomationTextPattern>> {
    match element {
        Element::Uia(element) if element.role != Role::Terminal => {
            element.pattern(UIA_TextPatternId)
        }
        _ => Ok(None),
    }
}

/// An edit's text as its offsets count it. A rich edit gives two units for a line break that is one.
fn raw_text(edit: Hwnd) -> Result<String> {
    let text = messages::text(edit, Document::MOST_CHARACTERS + 1)?;
    let is_rich =
        [edit.class(), edit.base_class()].iter().any(|it| it.to_lowercase().contains("richedit"));
    Ok(if is_rich { text.replace("\r\n", "\r") } else { text })
}

/// How many UTF-16 units of `whole` lie before one `end` of `range`.
fn units_before(
    whole: &IUIAutomationTextRange,
    range: &IUIAutomationTextRange,
    end: TextPatternRangeEndpoint,
) -> windows::core::Result<usize> {
    // SAFETY: these calls take only objects and numbers.
    unsafe {
        let before = whole.Clone()?;
        before.MoveEndpointByRange(TextPatternRangeEndpoint_End, range, end)?;
        Ok(before.GetText(-1)?.len())
    }
}

impl Reader {
    /// The caller has seen that it is no password.
    pub fn document(&mut self, found: &Found<Element>) -> Result<Option<Document>> {
        let (raw, selection) = if let Some(edit) = edit_of(&found.element) {
            let (mut start, mut end) = (0u32, 0u32);
            // SAFETY: the message writes one number to each.
            unsafe { send_with(edit, EM_GETSEL, &raw mut start as usize, &raw mut end as isize) }?;
            (Some(raw_text(edit)?), Some(start as usize..end as usize))
        } else if let Some(pattern) =
            pattern_of(&found.element)?.filter(|_| found.node.value.as_deref() != Some(""))
        {
            // SAFETY: these calls take only numbers.
            let text = answered(unsafe { pattern.DocumentRange().and_then(|it| it.GetText(-1)) })?;
            let selection = || {
                // SAFETY: as above.
                let (whole, own) =
                    unsafe { (pattern.DocumentRange()?, pattern.GetSelection()?.GetElement(0)?) };
                Ok(units_before(&whole, &own, TextPatternRangeEndpoint_Start)?
                    ..units_before(&whole, &own, TextPatternRangeEndpoint_End)?)
            };
            (text.map(|text| from_wide(&text)), answered(selection())?)
        } else {
            // The Text pattern of an empty field holds its hint.
            let text = self.text(found, Document::MOST_CHARACTERS + 1)?;
            let caret = text.as_ref().is_some_and(String::is_empty).then_some(0..0);
            (text, caret)
        };
        if raw.as_ref().is_some_and(|raw| raw.chars().count() > Document::MOST_CHARACTERS) {
            let message = format!("The text has over {} characters.", Document::MOST_CHARACTERS);
            return Err(Error::new(Code::TooLarge, message));
        }
        Ok(raw.map(|raw| Document::from_utf16(&raw, selection)))
    }
}

/// Selects `range` of `target` in `window`, and puts `new` in its place if there is that.
pub fn change(
    target: &Found<Element>,
    window: Hwnd,
    range: &Range<usize>,
    new: Option<&str>,
) -> Route {
    if let Some(edit) = edit_of(&target.element) {
        check_usable(edit, &target.node)?;
        if new.is_some() && !target.node.is(States::EDITABLE) {
            return Ok(None);
        }
        let units = Document::to_utf16(&raw_text(edit)?, range);
        let new = new.map(|text| to_wide(&with_crlf(text)));
        return by(if new.is_some() { "EM_REPLACESEL" } else { "EM_SETSEL" }, edit, move || {
            send(edit, EM_SETSEL, units.start, units.end as isize)?;
            if let Some(text) = &new {
                // SAFETY: the text ends with NUL and outlives the call.
                unsafe { send_with(edit, EM_REPLACESEL, 1, text.as_ptr() as isize) }?;
            }
            send(edit, EM_SCROLLCARET, 0, 0).map(drop)
        });
    }
    let Some(pattern) = pattern_of(&target.element)?.filter(|_| new.is_none()) else {
        return Ok(None);
    };
    let Some(passage) = answered(passage(&pattern, range))?.map(Shared::new) else {
        return Ok(None);
    };
    // SAFETY: takes nothing. Whether it worked is read back.
    by("UIA Text", window, move || answered(unsafe { passage.get().Select() }).map(drop))
}

fn passage(
    pattern: &IUIAutomationTextPattern,
    range: &Range<usize>,
) -> windows::core::Result<IUIAutomationTextRange> {
    let (start, end) = (TextPatternRangeEndpoint_Start, TextPatternRangeEndpoint_End);
    // SAFETY: these calls take only objects and numbers.
    unsafe {
        let whole = pattern.DocumentRange()?;
        let units = Document::to_utf16(&from_wide(&whole.GetText(-1)?), range);
        let passage = whole.Clone()?;
        passage.MoveEndpointByRange(end, &whole, start)?;
        for (which, wanted, guess) in
            [(end, units.end, range.end), (start, units.start, range.start)]
        {
            let mut by = guess as i32;
            for _ in 0..MOST_MOVES {
                if by == 0 {
                    break;
                }
                passage.MoveEndpointByUnit(which, TextUnit_Character, by)?;
                let off = wanted as i32 - units_before(&whole, &passage, which)? as i32;
                // A character may be two units, so a full correction could swing for ever.
                by = if off.abs() <= 2 { off.signum() } else { off * 3 / 4 };
            }
        }
        Ok(passage)
    }
}
