//! One small vocabulary of roles for every system, with ARIA's names where ARIA has one.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, text};

macro_rules! roles {
    ($($variant:ident $name:literal $($alias:literal)*,)*) => {
        /// What kind of element a node is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Role {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Role {
            /// Every role.
            pub const ALL: &[Role] = &[$(Self::$variant),*];

            /// Its name in snapshots and selectors.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What UI Automation and AT-SPI call it, which selectors accept too.
            fn aliases(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$($alias),*],)* }
            }
        }
    };
}

roles! {
    Alert "alert" "notification",
    Button "button" "pushbutton" "togglebutton" "splitbutton",
    Canvas "canvas",
    Cell "cell" "gridcell" "tablecell" "dataitem",
    CheckBox "checkbox",
    ColumnHeader "columnheader" "headeritem",
    ComboBox "combobox" "dropdown" "select",
    Dialog "dialog",
    Document "document",
    Generic "generic" "pane" "panel" "custom",
    Group "group",
    Heading "heading",
    Image "img" "image" "icon",
    Link "link" "hyperlink",
    List "list" "listbox",
    ListItem "listitem",
    Menu "menu",
    MenuBar "menubar",
    MenuItem "menuitem" "menuitemcheckbox" "menuitemradio",
    Option "option",
    ProgressBar "progressbar" "meter",
    Radio "radio" "radiobutton",
    Row "row",
    RowHeader "rowheader",
    ScrollArea "scrollarea" "scrollpane",
    ScrollBar "scrollbar",
    Separator "separator",
    Slider "slider",
    SpinButton "spinbutton" "spinner",
    Status "status" "statusbar",
    Switch "switch",
    Tab "tab" "tabitem" "pagetab",
    Table "table" "grid" "datagrid",
    TabList "tablist",
    Terminal "terminal",
    Text "text" "label" "static" "statictext",
    TextBox "textbox" "edit" "entry" "textfield" "searchbox",
    TitleBar "titlebar",
    Toolbar "toolbar",
    Tooltip "tooltip",
    Tree "tree" "treegrid",
    TreeItem "treeitem",
    Window "window" "frame",
}

impl Role {
    /// Whether a person operates an element of this role directly.
    pub fn is_control(self) -> bool {
        use Role::*;
        self.is_item()
            || matches!(self, Button | CheckBox | ColumnHeader | ComboBox | Link | MenuItem | Radio)
            || matches!(self, Slider | SpinButton | Switch | Tab | Terminal | TextBox)
    }

    /// Whether it holds any number of like items.
    pub fn is_collection(self) -> bool {
        matches!(self, Self::List | Self::Table | Self::Tree)
    }

    /// Whether it is one item of a collection.
    pub fn is_item(self) -> bool {
        matches!(self, Self::Cell | Self::ListItem | Self::Option | Self::Row | Self::TreeItem)
    }

    /// Whether it has a text or chosen option besides its name.
    pub fn has_text(self) -> bool {
        matches!(self, Self::ComboBox | Self::SpinButton | Self::Terminal | Self::TextBox)
    }

    /// Whether it has a number within limits.
    pub fn has_range(self) -> bool {
        matches!(self, Self::ProgressBar | Self::ScrollBar | Self::Slider | Self::SpinButton)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self, Error> {
        let squashed = text::squash(given);
        let bare = squashed.strip_suffix("control").unwrap_or(&squashed);
        let names = || Self::ALL.iter().map(|role| role.name());
        let found = Self::ALL.iter().find(|r| r.name() == bare || r.aliases().contains(&bare));
        found.copied().ok_or_else(|| Error::invalid(text::unknown("role", given, names())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_and_alias_means_one_role() {
        for &role in Role::ALL {
            for name in role.aliases().iter().chain([&role.name()]) {
                assert_eq!(name.parse(), Ok(role));
            }
        }
        assert_eq!("Check Box".parse(), Ok(Role::CheckBox));
        assert_eq!("EditControl".parse(), Ok(Role::TextBox));
    }

    #[test]
    fn a_misspelt_role_gets_a_suggestion() {
        assert!("buton".parse::<Role>().unwrap_err().message.contains("Did you mean button?"));
    }
}
