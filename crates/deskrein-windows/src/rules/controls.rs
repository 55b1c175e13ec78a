//! The standard window classes, told apart by class name and style.

use deskrein_core::{Role, States};

/// What kind of control a window is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    PushButton,
    /// `cycle` is how many states it steps through by itself; 0 if its app sets them.
    CheckBox {
        cycle: usize,
    },
    /// An `automatic` one clears the others of its group by itself.
    Radio {
        automatic: bool,
    },
    GroupBox,
    Edit {
        multiline: bool,
        password: bool,
        read_only: bool,
    },
    Label {
        mnemonic: bool,
    },
    Picture,
    Rule,
    Link,
    /// Without `strings` its app draws the items, and they have no text.
    ComboBox {
        editable: bool,
        strings: bool,
    },
    ListBox {
        multiple: bool,
        strings: bool,
    },
    ListView,
    TreeView,
    Tabs,
    Trackbar {
        vertical: bool,
    },
    Progress,
    StatusBar,
    Toolbar,
    Other,
}

impl Control {
    pub fn of(class: &str, style: u32) -> Self {
        let has = |bits: u32| style & bits != 0;
        let class = class.to_ascii_lowercase();
        // Windows Forms wraps the name: WindowsForms10.EDIT.app.0.141b42a.
        let wrapped = class.strip_prefix("windowsforms10.").and_then(|rest| rest.split('.').next());
        match wrapped.unwrap_or(&class) {
            "button" => match style & 0xf {
                2 | 5 => Self::CheckBox { cycle: 0 },
                3 => Self::CheckBox { cycle: 2 },
                6 => Self::CheckBox { cycle: 3 },
                kind @ (4 | 9) => Self::Radio { automatic: kind == 9 },
                7 => Self::GroupBox,
                _ => Self::PushButton,
            },
            name if matches!(name, "edit" | "tedit" | "tmemo") || name.starts_with("richedit") => {
                Self::Edit { multiline: has(0x4), password: has(0x20), read_only: has(0x800) }
            }
            "static" => match style & 0x1f {
                0x3 | 0xe | 0xf => Self::Picture,
                0x4..=0x9 | 0x10..=0x12 => Self::Rule,
                _ => Self::Label { mnemonic: !has(0x80) },
            },
            "syslink" => Self::Link,
            "combobox" => {
                Self::ComboBox { editable: style & 3 != 3, strings: !has(0x30) || has(0x200) }
            }
            "listbox" | "combolbox" => {
                Self::ListBox { multiple: has(0x808), strings: !has(0x30) || has(0x40) }
            }
            "syslistview32" => Self::ListView,
            "systreeview32" => Self::TreeView,
            "systabcontrol32" => Self::Tabs,
            "msctls_trackbar32" => Self::Trackbar { vertical: has(0x2) },
            "msctls_progress32" => Self::Progress,
            "msctls_statusbar32" => Self::StatusBar,
            "toolbarwindow32" => Self::Toolbar,
            _ => Self::Other,
        }
    }

    pub fn role(self) -> Role {
        match self {
            Self::PushButton => Role::Button,
            Self::CheckBox { .. } => Role::CheckBox,
            Self::Radio { .. } => Role::Radio,
            Self::GroupBox => Role::Group,
            Self::Edit { .. } => Role::TextBox,
            Self::Label { .. } => Role::Text,
            Self::Picture => Role::Image,
            Self::Rule => Role::Separator,
            Self::Link => Role::Link,
            Self::ComboBox { .. } => Role::ComboBox,
            Self::ListBox { .. } | Self::ListView => Role::List,
            Self::TreeView => Role::Tree,
            Self::Tabs => Role::TabList,
            Self::Trackbar { .. } => Role::Slider,
            Self::Progress => Role::ProgressBar,
            Self::StatusBar => Role::Status,
            Self::Toolbar => Role::Toolbar,
            Self::Other => Role::Generic,
        }
    }

    /// The states that follow from its kind.
    pub fn states(self) -> States {
        let when = |on: bool, state: States| if on { state } else { States::empty() };
        let own = match self {
            Self::PushButton | Self::Link => States::INVOKABLE,
            Self::CheckBox { .. } | Self::Radio { .. } => States::CHECKABLE,
            Self::Edit { multiline, password, read_only } => {
                when(multiline, States::MULTILINE)
                    | when(password, States::PASSWORD)
                    | when(!read_only, States::EDITABLE)
            }
            Self::ComboBox { editable, .. } => {
                States::EXPANDABLE | when(editable, States::EDITABLE)
            }
            Self::ListBox { .. } | Self::ListView | Self::TreeView => States::SCROLLABLE,
            Self::Trackbar { vertical } => when(vertical, States::VERTICAL),
            Self::Tabs => States::empty(),
            _ => return States::empty(),
        };
        own | States::FOCUSABLE
    }

    /// Whether the label before it names it, because its own text is its content.
    pub fn is_labelled(self) -> bool {
        let role = self.role();
        role.has_text() || role.has_range() || role.is_collection()
    }

    /// Whether a click goes through it to the window behind.
    pub fn lets_clicks_through(self) -> bool {
        matches!(self, Self::GroupBox | Self::Label { .. } | Self::Picture | Self::Rule)
    }
}

/// Whether the text of a window of unknown class may be what was typed into it, even a password.
pub fn may_be_field(class: &str, style: u32) -> bool {
    let class = class.to_ascii_lowercase();
    style & 0x20 != 0
        || ["edit", "field", "input", "memo", "pass", "text"]
            .iter()
            .any(|word| class.contains(word))
}

/// Whether the label before a field is its name, and not a paragraph that happens to stand there.
pub fn names_a_field(label: &str) -> bool {
    label.chars().count() <= 60 || label.ends_with(':')
}

/// Whether `class` is Chromium's, Electron's, WebView2's or Firefox's.
pub fn is_browser(class: &str) -> bool {
    class.starts_with("Chrome_") || class.starts_with("Mozilla")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_edit_is_known_under_each_of_its_class_names() {
        for class in ["Edit", "EDIT", "TEdit", "RICHEDIT50W", "WindowsForms10.EDIT.app.0.141b42a"] {
            assert!(Control::of(class, 0x5000_00a0).states().contains(States::PASSWORD), "{class}");
        }
    }

    #[test]
    fn a_button_style_is_a_number_and_not_a_set_of_bits() {
        let roles =
            [1, 3, 7, 9, 0xb].map(|style| Control::of("Button", 0x5001_0000 | style).role());
        assert_eq!(roles, [Role::Button, Role::CheckBox, Role::Group, Role::Radio, Role::Button]);
    }

    #[test]
    fn owner_drawn_items_have_text_only_if_the_style_says_so() {
        assert_eq!(
            Control::of("ListBox", 0x10),
            Control::ListBox { multiple: false, strings: false }
        );
        assert_eq!(
            Control::of("ComboBox", 0x213),
            Control::ComboBox { editable: false, strings: true }
        );
    }
}
