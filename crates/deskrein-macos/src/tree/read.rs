//! Reading one element: one request for what any has, and a few more where its role calls for them.

use deskrein_core::{Node, Role};

use super::Registry;
use crate::rules::apps::is_terminal;
use crate::rules::faults::unless_gone;
use crate::rules::nodes::{Extras, Facts};
use crate::system::ax::{self, Element, Outcome};
use crate::system::process;
use crate::system::value::Value;

pub fn facts(element: &Element) -> Outcome<Facts> {
    #[rustfmt::skip]
    let [
        role, subrole, title, description, label, placeholder, help,
        identifier, dom_identifier, position, size, enabled, focused, selected,
        expanded, disclosing, protected, orientation, invalid, mark,
    ] = element.get_all([
        "AXRole", "AXSubrole", "AXTitle", "AXDescription", "AXTitleUIElement", "AXPlaceholderValue", "AXHelp",
        "AXIdentifier", "AXDOMIdentifier", "AXPosition", "AXSize", "AXEnabled", "AXFocused", "AXSelected",
        "AXExpanded", "AXDisclosing", "AXContainsProtectedContent", "AXOrientation", "AXInvalid", "AXMenuItemMarkChar",
    ])?;
    // An element that is gone may fail each attribute and not the request.
    let role = role.text().map_or_else(|| element.role(), Ok)?;
    let label = Element::of(&label).map(|label| unless_gone(label_text(&label))).transpose()?;
    Ok(Facts {
        role,
        subrole: subrole.string(),
        title: title.string(),
        description: description.string(),
        label: label.flatten().unwrap_or_default(),
        placeholder: placeholder.string(),
        help: help.string(),
        identifier: identifier.string(),
        dom_identifier: dom_identifier.string(),
        bounds: ax::bounds(&position, &size),
        enabled: enabled.flag(),
        focused: focused.flag(),
        selected: selected.flag(),
        expanded: expanded.flag(),
        disclosing: disclosing.flag(),
        protected: protected.is_true(),
        vertical: orientation.string() == "AXVerticalOrientation",
        invalid: invalid.string(),
        mark: mark.string(),
    })
}

/// Only plain text is asked for its value: an app may name a password field as a label.
fn label_text(label: &Element) -> Outcome<String> {
    let [role, title, protected] =
        label.get_all(["AXRole", "AXTitle", "AXContainsProtectedContent"])?;
    let is_plain = role.string() == "AXStaticText" && !protected.is_true();
    Ok(if is_plain { label.get("AXValue")? } else { title }.string())
}

/// A page has no value. Browsers give its text between two markers, with passwords masked.
fn page_text(page: &Element) -> Outcome<Option<String>> {
    let whole = page.get_for("AXTextMarkerRangeForUIElement", &Value::of(Some(page.raw())))?;
    if whole.object().is_none() {
        return Ok(None);
    }
    Ok(page.get_for("AXStringForTextMarkerRange", &whole)?.text())
}

/// At least the first `limit` characters of its text, without fetching all of a long document.
pub fn text(element: &Element, facts: &Facts, limit: usize) -> Outcome<Option<String>> {
    if facts.is_secret() {
        return Ok(None);
    } else if facts.role == "AXWebArea" {
        return page_text(element);
    }
    let units = limit.saturating_mul(2);
    if facts.role == "AXTextArea"
        && element.get("AXNumberOfCharacters")?.integer().is_some_and(|all: usize| all > units)
        && let Some(start) =
            element.get_for("AXStringForRange", &ax::boxed_range(&(0..units)))?.text()
    {
        return Ok(Some(start));
    }
    let value = element.get("AXValue")?;
    let number = || value.number().filter(|_| facts.role() == Role::SpinButton);
    Ok(value.text().or_else(|| Some(number()?.to_string())))
}

/// The triangle of an outline's row is in the row or in its first cell.
fn has_triangle(row: &Element) -> Outcome<bool> {
    for holder in row.part("AXChildren", 0, 1)?.iter().chain([row]) {
        if holder.child("AXDisclosureTriangle")?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn node(element: &Element, facts: &Facts, registry: &Registry) -> Outcome<Node> {
    let (needs, mut extras) = (facts.needs(), Extras::default());
    if needs.text {
        extras.text = text(element, facts, Node::VALUE_LIMIT)?;
    }
    if needs.numbers {
        extras.numbers =
            element.get_all(["AXValue", "AXMinValue", "AXMaxValue"])?.map(|it| it.number());
    }
    extras.settable = needs.settable && element.is_settable("AXValue")?;
    extras.in_terminal = facts.role == "AXTextArea"
        && !extras.settable
        && element.pid().is_some_and(|pid| is_terminal(&process::running(pid).bundle_id));
    extras.pressable = needs.pressable && element.actions()?.iter().any(|name| name == "AXPress");
    extras.has_triangle = needs.triangle && has_triangle(element)?;
    Ok(facts.node(registry.id(element), extras))
}

pub fn whole(element: &Element, registry: &Registry) -> Outcome<Node> {
    node(element, &facts(element)?, registry)
}
