//! UI Automation's properties as a [`Node`].

use deskrein_core::backend::Hit;
use deskrein_core::{ElementId, Node, Range, Rect, Role, States, Visibility};

use super::{text, unnamed_node};

const BUTTON: i32 = 50000;
const EDIT: i32 = 50004;
const DATA_ITEM: i32 = 50029;
const DOCUMENT: i32 = 50030;

/// One element's cached properties. Those of a pattern are `None` if it lacks the pattern.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    pub control_type: i32,
    pub name: String,
    pub automation_id: String,
    pub class: String,
    pub framework: String,
    pub aria_role: String,
    /// Left, top, width and height.
    pub bounds: Vec<f64>,
    pub disabled: bool,
    pub focused: bool,
    pub focusable: bool,
    pub password: bool,
    pub offscreen: bool,
    pub dialog: bool,
    pub heading: bool,
    pub vertical: bool,
    pub invokable: bool,
    pub scrollable: bool,
    pub grid_item: bool,
    pub text_pattern: bool,
    pub value: Option<String>,
    pub read_only: Option<bool>,
    pub range: Option<Range>,
    /// A `ToggleState`: off, on, indeterminate.
    pub toggle: Option<i32>,
    /// An `ExpandCollapseState`: collapsed, expanded, partly expanded, leaf.
    pub expansion: Option<i32>,
    pub selected: Option<bool>,
}

impl Properties {
    fn role(&self) -> Role {
        use Role::*;
        match self.aria_role.as_str() {
            "alert" => return Alert,
            "cell" | "gridcell" => return Cell,
            "columnheader" => return ColumnHeader,
            "dialog" | "alertdialog" => return Dialog,
            "heading" => return Heading,
            "option" => return Option,
            "row" => return Row,
            "rowheader" => return RowHeader,
            "switch" => return Switch,
            _ => {}
        }
        match self.control_type {
            _ if self.password => TextBox,
            _ if self.dialog => Dialog,
            _ if matches!(self.class.as_str(), "TermControl" | "WPFTermControl") => Terminal,
            // The classic console has no class, and this id in every language.
            DOCUMENT if self.automation_id == "Text Area" && self.class.is_empty() => Terminal,
            // Explorer's columns fill a file's row. As fields, they would keep every click from it.
            EDIT if self.class == "UIProperty" => Cell,
            BUTTON if self.class == "ToggleSwitch" => Switch,
            BUTTON | 50031 => Button,
            50001 | 50026 | 50034 => Group,
            50002 => CheckBox,
            50003 => ComboBox,
            EDIT => TextBox,
            50005 => Link,
            50006 => Image,
            50007 => ListItem,
            50008 => List,
            50009 => Menu,
            50010 => MenuBar,
            50011 => MenuItem,
            50012 => ProgressBar,
            50013 => Radio,
            50014 => ScrollBar,
            50015 => Slider,
            50016 => SpinButton,
            50017 => Status,
            50018 => TabList,
            50019 => Tab,
            50020 if self.heading => Heading,
            50020 => Text,
            50021 | 50040 => Toolbar,
            50022 => Tooltip,
            50023 => Tree,
            50024 => TreeItem,
            50028 | 50036 => Table,
            DATA_ITEM if self.grid_item => Cell,
            DATA_ITEM => Row,
            // Notepad's editor is a document, and so is a web page, whose value is its address.
            DOCUMENT if self.read_only == Some(false) && !self.is_web_page() => TextBox,
            DOCUMENT => Document,
            50032 => Window,
            50035 => ColumnHeader,
            50037 => TitleBar,
            50038 => Separator,
            _ if self.scrollable => ScrollArea,
            _ => Generic,
        }
    }

    fn is_web_page(&self) -> bool {
        self.aria_role == "document" || self.automation_id == "RootWebArea"
    }

    /// Whether only its Text pattern can say if it is read-only, which costs further calls.
    pub fn hides_read_only(&self) -> bool {
        self.read_only.is_none()
            && self.text_pattern
            && !self.password
            && self.role() == Role::TextBox
    }

    fn rect(&self) -> Option<Rect> {
        let [left, top, width, height] = self.bounds[..] else { return None };
        let [left, top, width, height] = [left, top, width, height].map(|n| n.round() as i32);
        super::coordinates::placed(Rect::sized(left, top, width, height))
    }

    pub fn node(&self) -> Node {
        let role = self.role();
        // Some providers give an edit's text as its name, even a password's.
        let leaks = self.password && self.value.as_ref() == Some(&self.name);
        let mut node = unnamed_node(role, if leaks { "" } else { &self.name });
        // No property says whether an edit takes line breaks.
        let breaks = self.value.as_ref().is_some_and(|value| value.contains(['\r', '\n']));
        // These call their value writable and never write it: a `<select>` only has options, and
        // XAML's combo box takes text through the edit inside it.
        let writes_nothing = role == Role::ComboBox
            && (self.framework == "XAML" || self.framework == "Chrome" && !self.text_pattern);
        let takes_text = role.has_text() && !writes_nothing || role == Role::Cell;
        let editable = self.read_only.map_or(role == Role::TextBox, |fixed| !fixed && takes_text);
        for (state, on) in [
            (States::DISABLED, self.disabled),
            (States::FOCUSED, self.focused),
            (States::FOCUSABLE, self.focusable),
            (States::PASSWORD, self.password),
            (States::INVOKABLE, self.invokable),
            (
                States::SCROLLABLE,
                self.scrollable || matches!(role, Role::Document | Role::Terminal),
            ),
            (States::VERTICAL, self.vertical && role.has_range()),
            (States::EDITABLE, editable),
            (States::MULTILINE, role == Role::TextBox && (self.control_type == DOCUMENT || breaks)),
            (States::CHECKABLE, self.toggle.is_some()),
            (States::CHECKED, self.toggle == Some(1)),
            (States::MIXED, self.toggle == Some(2)),
            (States::EXPANDABLE, matches!(self.expansion, Some(0..=2))),
            (States::EXPANDED, matches!(self.expansion, Some(1 | 2))),
        ] {
            node.states.set(state, on);
        }
        if let Some(selected) = self.selected {
            let (can, is) = match role {
                Role::Radio => (States::CHECKABLE, States::CHECKED),
                _ => (States::SELECTABLE, States::SELECTED),
            };
            node.states |= if selected { can | is } else { can };
        }
        if self.offscreen {
            node.visibility = Visibility::Offscreen;
        }
        node.bounds = self.rect();
        node.automation_id.clone_from(&self.automation_id);
        if !self.password {
            // JSON has no NaN, which is what an indeterminate progress bar reports.
            node.range = self.range.filter(|r| [r.min, r.max, r.now].iter().all(|n| n.is_finite()));
            let telling = |value: &&String| {
                let beside_name = role == Role::Cell || role.has_range() && node.range.is_none();
                role.has_text() || beside_name && **value != self.name
            };
            node.value =
                self.value.as_ref().filter(telling).map(|v| text::start(v, Node::VALUE_LIMIT));
        }
        if self.password || self.has_only_parts(role) {
            node.child_count = Some(0);
        }
        node
    }

    /// Whether its children would only be pieces of its drawing, not worth a call.
    fn has_only_parts(&self, role: Role) -> bool {
        use Role::*;
        matches!(role, ProgressBar | ScrollBar | Separator | Slider)
            || matches!(role, CheckBox | Radio | Switch) && !self.name.is_empty()
    }
}

/// What stands in place of children that the app fails to list, lest they pass for absent.
pub fn gap() -> Node {
    let told = "(the app fails to list what is here; use Screenshot)";
    Node { child_count: Some(0), ..unnamed_node(Role::Text, told) }
}

/// Whether an element may have so many children that one call must not fetch them all.
pub fn may_be_long(node: &Node) -> bool {
    node.role.is_collection()
        || node.is(States::SCROLLABLE)
        || matches!(node.role, Role::ComboBox | Role::Document | Role::TreeItem)
}

/// What it means that the search for a point ended at `node`, which may be a window of `class`.
pub fn hit(node: &Node, class: Option<&str>) -> Option<fn(ElementId) -> Hit> {
    // Browsers and XAML lay panes and windows over their content, which clicks go through.
    let see_through = |class: &str| {
        let families =
            ["Windows.UI.", "Microsoft.UI.", "ApplicationFrame", "InputSite", "InputNonClient"];
        super::controls::is_browser(class) || families.iter().any(|it| class.starts_with(it))
    };
    let container =
        matches!(node.role, Role::Generic | Role::Window | Role::ScrollArea | Role::Document);
    match class {
        _ if !container => Some(Hit::Element),
        Some(class) if see_through(class) => None,
        Some(_) => Some(Hit::Within),
        None if node.role == Role::Generic && node.name.is_empty() => None,
        None => Some(Hit::Element),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(control_type: i32) -> Properties {
        Properties { control_type, ..Properties::default() }
    }

    #[test]
    fn a_password_is_in_no_field_whatever_the_provider_says() {
        let secret = || "hunter2".to_owned();
        for control_type in 50000..=50040 {
            let leaky = Properties {
                password: true,
                name: secret(),
                value: Some(secret()),
                range: Some(Range { min: 0.0, max: 9999.0, now: 1234.0 }),
                ..of(control_type)
            };
            let node = leaky.node();
            assert!(node.is(States::PASSWORD));
            assert_eq!((&*node.name, node.value, node.range), ("", None, None));
            assert_eq!(node.child_count, Some(0));
        }
    }

    #[test]
    fn an_editable_document_is_a_text_box_and_a_page_is_not() {
        let editor =
            Properties { read_only: Some(false), value: Some("a\rb".into()), ..of(DOCUMENT) };
        let node = editor.node();
        assert_eq!((node.role, node.value.as_deref()), (Role::TextBox, Some("a\nb")));
        assert!(node.is(States::EDITABLE | States::MULTILINE));
        let page = Properties { automation_id: "RootWebArea".into(), ..editor }.node();
        assert_eq!((page.role, page.value), (Role::Document, None));
    }

    #[test]
    fn the_classic_console_is_a_terminal() {
        let console = Properties { automation_id: "Text Area".into(), ..of(DOCUMENT) }.node();
        assert_eq!((console.role, console.states), (Role::Terminal, States::SCROLLABLE));
    }

    #[test]
    fn a_column_of_explorer_is_a_cell_with_its_text() {
        let size = Properties {
            class: "UIProperty".into(),
            name: "Size".into(),
            value: Some("3 KB".into()),
            read_only: Some(true),
            ..of(EDIT)
        };
        let node = size.node();
        assert_eq!((node.role, node.value.as_deref()), (Role::Cell, Some("3 KB")));
        assert!(!node.is(States::EDITABLE));
    }

    #[test]
    fn a_combo_box_is_editable_only_where_its_value_can_be_written() {
        let select = Properties { framework: "Chrome".into(), read_only: Some(false), ..of(50003) };
        assert!(!select.node().is(States::EDITABLE));
        assert!(Properties { text_pattern: true, ..select.clone() }.node().is(States::EDITABLE));
        assert!(
            !Properties { framework: "XAML".into(), ..select.clone() }.node().is(States::EDITABLE)
        );
        assert!(Properties { framework: "WPF".into(), ..select }.node().is(States::EDITABLE));
    }

    #[test]
    fn a_field_with_no_value_is_asked_whether_its_text_is_read_only() {
        let rich = Properties { text_pattern: true, ..of(EDIT) };
        assert!(rich.hides_read_only());
        assert!(!Properties { password: true, ..rich.clone() }.hides_read_only());
        let answered = Properties { read_only: Some(true), ..rich };
        assert!(!answered.hides_read_only() && !answered.node().is(States::EDITABLE));
    }

    #[test]
    fn a_plain_window_covers_what_is_beneath_and_a_content_host_does_not() {
        let pane = of(50033).node();
        let meaning = |class| hit(&pane, Some(class)).map(|hit| hit(pane.id.clone()));
        assert_eq!(meaning("TPanel"), Some(Hit::Within(pane.id.clone())));
        assert_eq!(meaning("Microsoft.UI.Content.DesktopChildSiteBridge"), None);
        assert_eq!(meaning("Chrome_RenderWidgetHostHWND"), None);
    }

    #[test]
    fn a_selected_radio_button_is_checked() {
        let radio = Properties { selected: Some(true), ..of(50013) }.node();
        assert_eq!(radio.states, States::CHECKABLE | States::CHECKED);
        let item = Properties { selected: Some(true), expansion: Some(3), ..of(50024) }.node();
        assert_eq!(item.states, States::SELECTABLE | States::SELECTED);
    }

    #[test]
    fn numbers_that_mean_nothing_are_dropped() {
        let range = Some(Range { min: 0.0, max: 1.0, now: f64::NAN });
        for bounds in [vec![], vec![0.0; 4], vec![-32000.0, -32000.0, 9.0, 9.0], vec![f64::NAN; 4]]
        {
            let node = Properties { range, bounds, ..of(50012) }.node();
            assert_eq!((node.range, node.bounds), (None, None));
        }
        let left_of_primary = Properties { bounds: vec![-1900.4, 5.0, 10.0, 10.0], ..of(BUTTON) };
        assert_eq!(left_of_primary.node().bounds, Some(Rect::sized(-1900, 5, 10, 10)));
    }
}
