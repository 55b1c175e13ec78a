//! The type of file in a Save dialog. Many apps go by that and not by the name, and would write
//! `a.xlsx.csv`, or one format under the other's name.

use std::path::Path;

use deskrein_core::{Button, Key, Result, Role, States, WindowKind};

use super::kind::{Parts, is_field};
use crate::act::Act;
use crate::act::direct::options;
use crate::act::ready::Need;
use crate::outline::{Outline, Reach};
use crate::target::{ElementTarget, Target};

/// The extensions in a type's name, such as `Text (*.txt;*.log)` or `Text CSV (.csv)`.
fn extensions(kind: &str) -> impl Iterator<Item = &str> {
    let words = kind.split(['(', ')', ';', ',', ' ']);
    words
        .filter_map(|word| word.trim_start_matches('*').strip_prefix('.'))
        .filter(|it| !it.is_empty())
}

fn is_for(kind: &str, extension: &str) -> bool {
    extensions(kind).any(|own| own.eq_ignore_ascii_case(extension))
}

impl Act<'_> {
    /// Chooses the first type that has the extension of `path`, if the chosen one has others only.
    pub(super) fn choose_file_type(
        &mut self,
        outline: &Outline,
        parts: &Parts,
        path: &Path,
    ) -> Result<()> {
        let Some(extension) = path.extension().and_then(|it| it.to_str()) else { return Ok(()) };
        let all = outline.beneath(0);
        let node = |index: usize| &outline.entries[index].node;
        // Apps with GTK's own chooser go by the name.
        if all.iter().any(|&index| index != 0 && node(index).role == Role::Dialog) {
            return Ok(());
        }
        let is_list =
            |&&index: &&usize| node(index).role == Role::ComboBox && !is_field(outline, index);
        for &index in all.iter().filter(is_list) {
            let mut list = self.element_at(outline, index)?;
            let chosen = list.node.value.clone().unwrap_or_default();
            if extensions(&chosen).next().is_none() {
                continue;
            } else if !is_for(&chosen, extension) && !is_for(&chosen, "*") {
                let contents = self.contents(&list)?;
                let mut names =
                    options(&contents).into_iter().map(|it| contents.entries[it].name());
                if let Some(name) = names.find(|name| is_for(name, extension)) {
                    self.choose(&mut list, name)?;
                    self.settle()?;
                }
            }
            return Ok(());
        }
        if outline.window.app == "soffice" && parts.field.is_none() {
            self.choose_in_libreoffice(outline, extension)?;
        }
        Ok(())
    }

    /// In LibreOffice's own dialog the list is behind a nameless button, just before the name's field.
    fn choose_in_libreoffice(&mut self, outline: &Outline, extension: &str) -> Result<()> {
        let lines = outline.lines();
        let Some(pair) = lines.windows(2).rfind(|pair| is_field(outline, pair[1])) else {
            return Ok(());
        };
        let button = &outline.entries[pair[0]].node;
        if button.role != Role::Button || !button.is(States::CHECKABLE) || !button.name.is_empty() {
            return Ok(());
        }
        let desktop = self.desktop;
        let click = |act: &mut Self, outline: &Outline, index: usize| {
            let target = ElementTarget::Ref(outline.show(index, desktop.seen), None);
            let mut aim = act.aim(&Target::Element(target), Need::Press)?;
            act.click_at(&mut aim, Button::Left, 1, &[])?;
            act.settle().map(drop)
        };
        click(self, outline, pair[0])?;
        let popup = self.read_back(|| {
            let mut popups = desktop.stack()?.family(&outline.window).split_off(1);
            popups.retain(|window| window.kind == WindowKind::Popup);
            Ok(desktop.read_scene(&popups, Reach::VISIBLE)?.outlines.pop())
        })?;
        let Some(popup) = popup else { return Ok(()) };
        let fitting: Vec<usize> = options(&popup)
            .into_iter()
            .filter(|&it| is_for(popup.entries[it].name(), extension))
            .collect();
        match fitting.first() {
            Some(&first)
                if !fitting.iter().any(|&it| popup.entries[it].node.is(States::SELECTED)) =>
            {
                click(self, &popup, first)?;
            }
            _ => self.hands()?.press(&[Key::Escape])?,
        }
        self.window = Some(outline.window.clone());
        self.settle().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_for_its_whole_extensions_only() {
        assert!(is_for("Text (*.txt;*.LOG)", "log") && is_for("Text CSV (.csv)", "csv"));
        assert!(!is_for("Excel 2007–365 (.xlsx)", "xls") && !is_for("Node.js files", "js"));
    }
}
