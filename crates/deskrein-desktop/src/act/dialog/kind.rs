//! Telling a file dialog from any other, one that saves from one that opens, and its buttons.
//!
//! Windows and macOS give their parts ids. Other toolkits have only their shape and their words.

use deskrein_core::{Role, States};

use crate::outline::{Outline, Standing};

/// The field for the name on Windows (Open, Save, and both before Vista), and in Qt 6.
const NAME_FIELDS: [&str; 5] = ["1148", WINDOWS_SAVE, "1152", "fileNameEdit", MAC_NAME];
pub(super) const MAC_NAME: &str = "saveAsNameTextField";
const WINDOWS_SAVE: &str = "FileNameControlHost";
const MAC_SAVE: &str = "save-panel";
const MAC_OPEN: &str = "open-panel";
/// Yes, in a task dialog and in a message box.
const YES_IDS: [&str; 2] = ["CommandButton_6", "6"];

/// Whole words, but for scripts that set no spaces.
const SAVE: &str = "save export speichern exportieren enregistrer exporter guardar salvar exportar \
    salva esporta opslaan zapisz spara gem lagre tallenna uložit kaydet сохранить сохранение \
    экспорт зберегти 保存 儲存 存檔 导出 另存 저장";
const OPEN: &str = "open import attach upload load öffnen ouvrir abrir apri openen otwórz öppna åbn \
    åpne avaa otevřít aç открыть открытие відкрити 打开 開啟 開く 열기";
/// These accept a file without telling what becomes of it.
const PICK: &str = "select choose insert add auswählen einfügen choisir sélectionner seleccionar \
    selecionar seleziona выбрать 选择";
const EXISTS: &str = "exists existiert existe esiste существует 已存在";
const YES: &str = "replace overwrite yes ersetzen überschreiben ja remplacer oui reemplazar sí \
    substituir sim sostituisci sì vervangen zastąp tak ersätt заменить да так 替换 取代 置き換え 是 \
    はい 바꾸기 예";

fn says(text: &str, words: &str) -> bool {
    let text = text.to_lowercase();
    let own: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).collect();
    let unspaced = |word: &str| word.chars().any(|c| c >= '\u{3000}');
    words
        .split_whitespace()
        .any(|word| own.contains(&word) || unspaced(word) && text.contains(word))
}

/// What a dialog does with its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Open,
    Save,
    Unknown,
}

/// By the accepting button, else by the title. In doubt, saving wins.
fn purpose(button: &str, title: &str) -> Purpose {
    if says(button, SAVE) || says(title, SAVE) {
        Purpose::Save
    } else if says(button, OPEN) || says(title, OPEN) {
        Purpose::Open
    } else {
        Purpose::Unknown
    }
}

/// The parts of a file dialog, as entries of its outline.
pub(super) struct Parts {
    pub purpose: Purpose,
    /// A panel of macOS, which takes a path only in a sheet of its own.
    pub is_panel: bool,
    /// The field for the name, if its id tells.
    pub field: Option<usize>,
    /// The button that accepts, if its words tell.
    pub button: Option<usize>,
}

fn id(outline: &Outline, index: usize) -> &str {
    // Qt joins the ids of an element's ancestors with dots.
    outline.entries[index].node.automation_id.rsplit('.').next().unwrap_or_default()
}

pub(super) fn is_field(outline: &Outline, index: usize) -> bool {
    let node = &outline.entries[index].node;
    node.is(States::EDITABLE) && !node.states.intersects(States::PASSWORD | States::DISABLED)
}

/// The innermost field at or under the element with one of `ids`.
pub(super) fn field_with(outline: &Outline, ids: &[&str]) -> Option<usize> {
    let holders = outline.beneath(0).into_iter().filter(|&it| ids.contains(&id(outline, it)));
    holders.flat_map(|holder| outline.beneath(holder)).rfind(|&it| is_field(outline, it))
}

/// The buttons outside lists, where a file could be called Save.
fn buttons(outline: &Outline) -> impl DoubleEndedIterator<Item = usize> {
    outline.beneath(0).into_iter().filter(move |&index| {
        let (entry, mut above) = (&outline.entries[index], outline.above(index));
        entry.node.role == Role::Button
            && entry.standing == Standing::Line
            && !entry.node.is(States::CHECKABLE)
            && !above.any(|it| outline.entries[it].node.role.is_collection())
    })
}

/// The parts of `outline`, with its ids fetched, if it is a file dialog. One that the caller
/// `named` needs no words that are known here.
pub(super) fn parts(outline: &Outline, is_dialog: bool, named: bool) -> Option<Parts> {
    let (all, role) = (outline.beneath(0), |index: usize| outline.entries[index].node.role);
    let has_id = |wanted: &str| all.iter().any(|&index| id(outline, index) == wanted);
    let is_panel = has_id(MAC_SAVE) || has_id(MAC_OPEN) || has_id(MAC_NAME);
    if !is_panel && !is_dialog {
        return None;
    }
    let field = field_with(outline, &NAME_FIELDS).or_else(|| {
        // The Save dialog of Windows, where UI Automation does not name the field's holder.
        let in_combo = |&it: &usize| outline.above(it).take(1).any(|it| role(it) == Role::ComboBox);
        field_with(outline, &["1001"]).filter(in_combo)
    });
    let saying = |words| buttons(outline).rfind(|&it| says(outline.entries[it].name(), words));
    let by_id = buttons(outline).find(|&it| matches!(id(outline, it), "1" | "OKButton"));
    let button = by_id.or_else(|| saying(SAVE)).or_else(|| saying(OPEN)).or_else(|| saying(PICK));
    let purpose = match button.map_or("", |it| outline.entries[it].name()) {
        _ if [MAC_SAVE, MAC_NAME, WINDOWS_SAVE].into_iter().any(has_id) => Purpose::Save,
        // With no field for a name, only what exists can be picked.
        _ if !all.iter().any(|&index| is_field(outline, index)) => Purpose::Open,
        _ if has_id(MAC_OPEN) => Purpose::Open,
        button => purpose(button, &outline.window.title),
    };
    // Places and files lie side by side. A dialog of settings has tabs instead, or one list.
    let is_pane = |index: usize| role(index).is_collection() || role(index) == Role::ScrollArea;
    let outermost = |&&index: &&usize| {
        is_pane(index) && !outline.above(index).any(|it| is_pane(it) || role(it) == Role::ComboBox)
    };
    let panes = all.iter().filter(outermost).count();
    let has_tabs = all.iter().any(|&index| role(index) == Role::TabList);
    // GTK 3 has a role for the widget inside its dialog.
    let has_chooser = all.iter().any(|&index| index != 0 && role(index) == Role::Dialog);
    let by_shape = panes >= 2 && (has_chooser || named || button.is_some() && !has_tabs);
    (is_panel || field.is_some() || by_shape).then_some(Parts { purpose, is_panel, field, button })
}

/// Whether `outline` names the file `name` or says that it exists, as the question about replacing does.
pub(super) fn mentions(outline: &Outline, name: &str) -> bool {
    let mut texts = outline.entries.iter().filter(|entry| entry.node.role == Role::Text);
    texts.any(|entry| entry.name().contains(name) || says(entry.name(), EXISTS))
}

/// The button that answers such a question with yes.
pub(super) fn yes_button(outline: &Outline) -> Option<usize> {
    let by_id = buttons(outline).find(|&it| YES_IDS.contains(&id(outline, it)));
    let mut by_word = buttons(outline).filter(|&it| says(outline.entries[it].name(), YES));
    by_id.or(by_word.next().filter(|_| by_word.next().is_none()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dialog_is_taken_to_open_only_if_nothing_says_that_it_saves() {
        for (button, title, expected) in [
            ("_Open Open", "", Purpose::Open),
            ("Öffnen", "Datei", Purpose::Open),
            ("開く(O)", "", Purpose::Open),
            ("", "Upload a picture", Purpose::Open),
            ("Select", "Export as", Purpose::Save),
            ("保存(S)", "Open", Purpose::Save),
            ("Select", "Choose output file", Purpose::Unknown),
            ("OK", "Unsaved reopened", Purpose::Unknown),
        ] {
            assert_eq!(purpose(button, title), expected, "{button} {title}");
        }
    }
}
