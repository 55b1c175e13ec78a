//! From an element's accessibility attributes to a [`Node`].

use deskrein_core::{ElementId, Node, Range, Rect, Role, States, Visibility};

/// What one request tells of any element. Its value is no part of it, since it may be a password.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub role: String,
    pub subrole: String,
    pub title: String,
    pub description: String,
    /// The text of the element that labels it.
    pub label: String,
    pub placeholder: String,
    pub help: String,
    pub identifier: String,
    pub dom_identifier: String,
    pub bounds: Option<Rect>,
    pub enabled: Option<bool>,
    pub focused: Option<bool>,
    pub selected: Option<bool>,
    pub expanded: Option<bool>,
    pub disclosing: Option<bool>,
    pub protected: bool,
    pub vertical: bool,
    pub invalid: String,
    /// The check mark of a menu item.
    pub mark: String,
}

/// What further requests tell, where [`Facts::needs`] asks for them.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    pub text: Option<String>,
    /// The value, the least and the greatest.
    pub numbers: [Option<f64>; 3],
    pub settable: bool,
    pub pressable: bool,
    pub has_triangle: bool,
    pub in_terminal: bool,
}

/// Which [`Extras`] are worth a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub text: bool,
    pub numbers: bool,
    pub settable: bool,
    pub pressable: bool,
    pub triangle: bool,
}

/// Whether an element of this role is a window to us, where a tree begins and ends.
pub fn is_top(role: &str) -> bool {
    matches!(role, "AXWindow" | "AXSheet")
}

/// What takes the place of a child that is told elsewhere. Callers count children to know where to
/// read on, so none may be missing.
pub fn stand_in(id: &ElementId) -> Node {
    let node = Node::new(ElementId(format!("{}-", id.0).into()), Role::Generic, "");
    Node { visibility: Visibility::Hidden, child_count: Some(0), ..node }
}

impl Facts {
    pub fn is_secret(&self) -> bool {
        self.protected || [&self.role, &self.subrole].iter().any(|it| *it == "AXSecureTextField")
    }

    pub fn role(&self) -> Role {
        match (self.role.as_str(), self.subrole.as_str()) {
            (_, "AXTabButton") => Role::Tab,
            (_, "AXSwitch") => Role::Switch,
            (_, "AXSortButton") => Role::ColumnHeader,
            (_, "AXOutlineRow") => Role::TreeItem,
            (_, "AXApplicationStatus") => Role::Status,
            (_, "AXUserInterfaceTooltip") | ("AXHelpTag", _) => Role::Tooltip,
            (_, "AXApplicationAlert") => Role::Alert,
            (_, "AXNotificationCenterAlert" | "AXNotificationCenterAlertStack") => Role::Alert,
            (_, "AXNotificationCenterBanner" | "AXNotificationCenterBannerStack") => Role::Alert,
            (
                _,
                "AXDialog" | "AXSystemDialog" | "AXApplicationDialog" | "AXApplicationAlertDialog",
            )
            | ("AXSheet" | "AXPopover", _) => Role::Dialog,
            ("AXCheckBox", "AXToggle" | "AXToggleButton") => Role::Button,
            (role, _) => plain_role(role),
        }
    }

    /// Whether its value says on or off.
    fn is_two_state(&self) -> bool {
        matches!(
            self.role.as_str(),
            "AXCheckBox" | "AXRadioButton" | "AXSwitch" | "AXDisclosureTriangle"
        )
    }

    pub fn needs(&self) -> Needs {
        let (role, open) = (self.role(), !self.is_secret());
        Needs {
            text: open && (role.has_text() || role == Role::Text),
            numbers: open && (role.has_range() || self.is_two_state()),
            settable: role.has_text() && self.role != "AXPopUpButton",
            pressable: matches!(role, Role::Generic | Role::Group | Role::Image | Role::Alert),
            triangle: role == Role::TreeItem && self.disclosing == Some(false),
        }
    }

    fn states(&self, role: Role, extras: &Extras) -> States {
        let level = extras.numbers[0].filter(|_| self.is_two_state()).unwrap_or_default();
        let triangle = self.role == "AXDisclosureTriangle";
        let checkable = self.is_two_state() && !triangle && role != Role::Tab;
        let open = self.expanded == Some(true) || self.disclosing == Some(true);
        let selectable = role.is_item() || role == Role::Tab;
        let marked = role == Role::MenuItem && !self.mark.is_empty();
        let dashed = marked && self.mark == "-";
        let editable = extras.settable && role.has_text() && self.role != "AXIncrementor";
        // AppKit calls containers and labels disabled that merely take no input.
        let operated = role.is_control() && role != Role::Cell;
        let states = [
            (States::DISABLED, operated && self.enabled == Some(false)),
            (States::FOCUSED, self.focused == Some(true) && !is_top(&self.role)),
            (States::FOCUSABLE, editable),
            (States::CHECKABLE, checkable || marked),
            (States::CHECKED, (checkable && level == 1.0) || (marked && !dashed)),
            (States::MIXED, (checkable && level == 2.0) || dashed),
            (States::SELECTABLE, selectable),
            (States::SELECTED, selectable && (self.selected == Some(true) || level == 1.0)),
            // Browsers say "not expanded" of everything.
            (States::EXPANDABLE, open || triangle || extras.has_triangle || role == Role::ComboBox),
            (States::EXPANDED, open || (triangle && level == 1.0)),
            (States::EDITABLE, editable || (self.is_secret() && role == Role::TextBox)),
            (States::PASSWORD, self.is_secret()),
            (States::MULTILINE, self.role == "AXTextArea"),
            (States::INVOKABLE, extras.pressable),
            (States::SCROLLABLE, matches!(role, Role::ScrollArea | Role::Document)),
            (States::VERTICAL, self.vertical && role.has_range()),
            (States::INVALID, !matches!(self.invalid.as_str(), "" | "false")),
        ];
        states.into_iter().filter(|(_, on)| *on).map(|(state, _)| state).collect()
    }

    fn name(&self, role: Role, text: Option<&str>) -> String {
        let own = text.filter(|_| role == Role::Text).unwrap_or_default();
        // The title of a pop-up button is often the option that it shows.
        let title =
            if role == Role::ComboBox && text == Some(&self.title) { "" } else { &self.title };
        let by_subrole = match self.subrole.as_str() {
            "AXCloseButton" => "Close",
            "AXMinimizeButton" => "Minimize",
            "AXZoomButton" => "Zoom",
            "AXFullScreenButton" => "Full Screen",
            _ => "",
        };
        let hint = if role.is_control() { self.help.as_str() } else { "" };
        let all = [own, title, &self.description, &self.label, &self.placeholder, by_subrole, hint];
        all.into_iter().find(|name| !name.trim().is_empty()).unwrap_or_default().to_owned()
    }

    /// Whether the window's tree leaves it out as a child: a column repeats the cells of the rows,
    /// and a sheet is mostly a window of its own.
    pub fn is_told_elsewhere(&self, is_listed: impl FnOnce() -> bool) -> bool {
        self.role == "AXColumn" || (self.role == "AXSheet" && is_listed())
    }

    /// The entry of a menu that it is, unless it is a separator.
    pub fn menu_item(&self, id: ElementId, has_submenu: bool) -> Option<Node> {
        let mut node = self.node(id, Extras::default());
        node.states.set(States::EXPANDABLE, has_submenu);
        // A menu is read while it is closed, when nothing in it has a size.
        node.visibility = Visibility::Shown;
        (node.role == Role::MenuItem && !node.name.is_empty()).then_some(node)
    }

    pub fn node(&self, id: ElementId, extras: Extras) -> Node {
        let role = if extras.in_terminal { Role::Terminal } else { self.role() };
        let text = extras.text.as_deref().filter(|_| !self.is_secret());
        let mut node = Node::new(id, role, self.name(role, text));
        node.states = self.states(role, &extras);
        node.bounds = self.bounds.filter(|bounds| !bounds.is_empty());
        // A closed menu has no size, and Chromium squeezes what is out of view into one point. An
        // empty wrapper may still hold what shows.
        let squeezed = self.bounds.is_some_and(|it| it.width() <= 1 || it.height() <= 1);
        let drawn_itself = role.is_control()
            || matches!(role, Role::Menu | Role::Text | Role::Heading | Role::Image);
        if squeezed && drawn_itself {
            node.visibility = Visibility::Offscreen;
        }
        if self.is_secret() || matches!(role, Role::Text | Role::ScrollBar | Role::Separator) {
            node.child_count = Some(0);
        }
        let cut = |text: &str| text.chars().take(Node::VALUE_LIMIT).collect();
        node.value = text.filter(|_| role.has_text()).map(cut);
        if let ([Some(now), min, max], true) = (extras.numbers, role.has_range()) {
            // A scroll bar runs from 0 to 1 without saying so.
            let max = max.unwrap_or(if role == Role::ScrollBar { 1.0 } else { 0.0 });
            node.range = Some(Range { min: min.unwrap_or_default(), max, now });
        }
        // AppKit makes up identifiers that change from build to build.
        let ids = [&self.dom_identifier, &self.identifier];
        let given = ids.into_iter().find(|id| !id.is_empty() && !id.starts_with("_NS:"));
        node.automation_id = given.cloned().unwrap_or_default();
        node
    }
}

fn plain_role(role: &str) -> Role {
    match role {
        "AXButton" | "AXMenuButton" | "AXDisclosureTriangle" | "AXColorWell" | "AXDockItem" => {
            Role::Button
        }
        "AXCell" => Role::Cell,
        "AXCheckBox" => Role::CheckBox,
        "AXComboBox" | "AXPopUpButton" => Role::ComboBox,
        "AXWebArea" => Role::Document,
        "AXGroup" | "AXRadioGroup" | "AXDrawer" => Role::Group,
        "AXHeading" => Role::Heading,
        "AXImage" => Role::Image,
        "AXLayoutArea" => Role::Canvas,
        "AXLink" => Role::Link,
        "AXList" | "AXGrid" => Role::List,
        "AXMenu" => Role::Menu,
        "AXMenuBar" => Role::MenuBar,
        "AXMenuItem" | "AXMenuBarItem" => Role::MenuItem,
        "AXProgressIndicator" | "AXBusyIndicator" | "AXLevelIndicator" => Role::ProgressBar,
        "AXRadioButton" => Role::Radio,
        "AXRow" => Role::Row,
        "AXScrollArea" => Role::ScrollArea,
        "AXScrollBar" => Role::ScrollBar,
        "AXSplitter" => Role::Separator,
        "AXSlider" => Role::Slider,
        "AXIncrementor" => Role::SpinButton,
        "AXSwitch" => Role::Switch,
        "AXTable" => Role::Table,
        "AXTabGroup" => Role::TabList,
        "AXStaticText" | "AXListMarker" => Role::Text,
        "AXTextField" | "AXTextArea" | "AXSecureTextField" | "AXDateField" | "AXTimeField" => {
            Role::TextBox
        }
        "AXToolbar" => Role::Toolbar,
        "AXOutline" | "AXBrowser" => Role::Tree,
        "AXWindow" => Role::Window,
        _ => Role::Generic,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(role: &str, subrole: &str) -> Facts {
        Facts { role: role.into(), subrole: subrole.into(), ..Facts::default() }
    }

    fn node(facts: &Facts, extras: Extras) -> Node {
        facts.node(ElementId("1".into()), extras)
    }

    fn number(now: f64) -> Extras {
        Extras { numbers: [Some(now), None, None], ..Extras::default() }
    }

    fn text(text: &str) -> Extras {
        Extras { text: Some(text.into()), ..Extras::default() }
    }

    #[test]
    fn a_subrole_refines_a_role() {
        for (role, subrole, wanted) in [
            ("AXRadioButton", "AXTabButton", Role::Tab),
            ("AXRadioButton", "", Role::Radio),
            ("AXCheckBox", "AXSwitch", Role::Switch),
            ("AXCheckBox", "AXToggle", Role::Button),
            ("AXRow", "AXOutlineRow", Role::TreeItem),
            ("AXRow", "AXTableRow", Role::Row),
            ("AXTextField", "AXSearchField", Role::TextBox),
            ("AXWindow", "AXDialog", Role::Dialog),
            ("AXGroup", "AXNotificationCenterBanner", Role::Alert),
            ("AXPopUpButton", "", Role::ComboBox),
            ("AXNew", "", Role::Generic),
        ] {
            assert_eq!(facts(role, subrole).role(), wanted, "{role} {subrole}");
        }
    }

    #[test]
    fn a_password_is_neither_asked_for_nor_passed_on() {
        let guarded = Facts { protected: true, ..facts("AXStaticText", "") };
        for secret in
            [facts("AXTextField", "AXSecureTextField"), facts("AXSecureTextField", ""), guarded]
        {
            assert!(!secret.needs().text && !secret.needs().numbers);
            let node = node(&secret, text("hunter2"));
            assert!(node.is(States::PASSWORD) && !format!("{node:?}").contains("hunter2"));
            assert_eq!(node.child_count, Some(0));
        }
    }

    #[test]
    fn a_number_means_checked_selected_or_expanded_by_role() {
        let states = |role, subrole, now| node(&facts(role, subrole), number(now)).states;
        assert_eq!(states("AXCheckBox", "", 0.0), States::CHECKABLE);
        assert_eq!(states("AXCheckBox", "", 1.0), States::CHECKABLE | States::CHECKED);
        assert_eq!(states("AXCheckBox", "", 2.0), States::CHECKABLE | States::MIXED);
        assert_eq!(
            states("AXRadioButton", "AXTabButton", 1.0),
            States::SELECTABLE | States::SELECTED
        );
        assert_eq!(states("AXDisclosureTriangle", "", 1.0), States::EXPANDABLE | States::EXPANDED);
        assert_eq!(states("AXSlider", "", 1.0), States::empty());
        let bar = node(&facts("AXScrollBar", ""), number(0.5));
        assert_eq!(bar.range, Some(Range { min: 0.0, max: 1.0, now: 0.5 }));
    }

    #[test]
    fn names_are_what_a_person_reads() {
        assert_eq!(node(&facts("AXStaticText", ""), text("Total")).name, "Total");
        assert_eq!(node(&facts("AXButton", "AXCloseButton"), Extras::default()).name, "Close");
        let popup = Facts {
            title: "A4".into(),
            label: "Paper:".into(),
            identifier: "_NS:12".into(),
            ..facts("AXPopUpButton", "")
        };
        let popup = node(&popup, text("A4"));
        assert_eq!((&*popup.name, popup.value.as_deref()), ("Paper:", Some("A4")));
        assert_eq!(popup.automation_id, "");
    }

    #[test]
    fn a_menu_has_marks_and_submenus_but_no_separators() {
        let item = |title: &str, mark: &str, submenu| {
            let facts = Facts { title: title.into(), mark: mark.into(), ..facts("AXMenuItem", "") };
            facts.menu_item(ElementId("1".into()), submenu).map(|node| node.states)
        };
        assert_eq!(item("", "", false), None);
        assert_eq!(item("Font", "", true), Some(States::EXPANDABLE));
        assert_eq!(item("Bold", "✓", false), Some(States::CHECKABLE | States::CHECKED));
    }

    #[test]
    fn a_sheet_stays_in_its_windows_tree_unless_it_is_listed() {
        let told = |role, listed| facts(role, "").is_told_elsewhere(|| listed);
        assert!(told("AXSheet", true) && told("AXColumn", false));
        assert!(!told("AXSheet", false) && !told("AXRow", true));
        let id = ElementId("1".into());
        assert!(stand_in(&id).id != id && stand_in(&id).visibility == Visibility::Hidden);
    }

    #[test]
    fn a_terminal_is_no_read_only_field_and_a_notification_can_be_pressed() {
        let shell = node(&facts("AXTextArea", ""), Extras { in_terminal: true, ..text("$") });
        assert_eq!((shell.role, shell.value.as_deref()), (Role::Terminal, Some("$")));
        assert!(facts("AXGroup", "AXNotificationCenterAlert").needs().pressable);
    }

    #[test]
    fn what_has_no_size_is_off_screen_unless_it_only_wraps() {
        let seen = |role, height| {
            let facts = Facts { bounds: Some(Rect::sized(0, 900, 40, height)), ..facts(role, "") };
            node(&facts, Extras::default()).visibility
        };
        assert_eq!([seen("AXMenu", 0), seen("AXLink", 1)], [Visibility::Offscreen; 2]);
        assert_eq!([seen("AXGroup", 0), seen("AXLink", 12)], [Visibility::Shown; 2]);
    }
}
