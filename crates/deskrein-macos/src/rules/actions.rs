//! The accessibility routes for each action, best first. The first that an element offers is taken.

use deskrein_core::backend::Action;
use deskrein_core::{Node, Role, States};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route<'a> {
    Perform(&'a str),
    /// The same on the menu that is open beneath the element.
    OnMenu(&'a str),
    /// The same on the button within it, as a combo box has one.
    OnButton(&'a str),
    Flag(&'a str, bool),
    Text(&'a str),
    Number(f64),
}

/// The routes for `action` on `node`. For [`Action::Choose`], `node` is the option.
pub fn routes<'a>(node: &Node, action: &'a Action) -> Vec<Route<'a>> {
    use Route::{Flag, Number, OnButton, OnMenu, Perform, Text};
    let (press, select) = (Perform("AXPress"), Flag("AXSelected", true));
    match action {
        Action::Invoke if node.role == Role::TextBox => vec![Perform("AXConfirm")],
        Action::Invoke => vec![press, Perform("AXOpen"), Perform("AXPick")],
        Action::Toggle if node.is(States::CHECKABLE) => vec![press],
        Action::Toggle => Vec::new(),
        // To select a menu item only lights it up.
        Action::Select | Action::Choose(_) if node.role == Role::MenuItem => vec![press],
        Action::Select | Action::Choose(_) if node.role == Role::Tab => vec![press, select],
        Action::Select | Action::Choose(_) => vec![select, press],
        Action::Expand(open) if node.role == Role::TreeItem => {
            vec![Flag("AXDisclosing", *open), Flag("AXExpanded", *open)]
        }
        Action::Expand(true) if node.role == Role::ComboBox => vec![OnButton("AXPress"), press],
        Action::Expand(false) if node.role == Role::ComboBox => {
            vec![OnMenu("AXCancel"), Flag("AXExpanded", false)]
        }
        Action::Expand(open)
            if node.is(States::EXPANDABLE) && node.is(States::EXPANDED) != *open =>
        {
            vec![press, Flag("AXExpanded", *open)]
        }
        Action::Expand(open) => vec![Flag("AXExpanded", *open)],
        Action::SetText(text) => vec![Text(text)],
        Action::SetNumber(number) => vec![Number(*number)],
        Action::Focus => vec![Flag("AXFocused", true)],
        Action::ScrollIntoView => vec![Perform("AXScrollToVisible")],
        Action::Edit if node.is(States::EDITABLE) => vec![Flag("AXFocused", true)],
        // The last three take several requests each.
        Action::Edit | Action::SelectRow(_) | Action::SelectText(_) | Action::ReplaceText(..) => {
            Vec::new()
        }
    }
}

/// What closes a notification in the languages of macOS, and in English a stack of them.
const CLOSE: &str = "Close|Clear All|Schließen|Schliessen|Fermer|Cerrar|Chiudi|Fechar|Tancar|Sluit|\
    Stäng|Luk|Lukk|Sulje|Zamknij|Zavřít|Zavrieť|Zatvori|Bezárás|Închide|Kapat|Tutup|Đóng|Κλείσιμο|\
    Закрыть|Закрити|סגירה|إغلاق|ปิด|閉じる|关闭|關閉|닫기";

/// The one of a notification's actions that closes it. Custom ones read `Name:Close\nTarget:…`, in
/// the person's language; any other could answer or delete a message, so none is guessed. Nor is
/// one of two, of which one is the app's own.
pub fn dismissal(offered: &[String]) -> Option<&str> {
    let closes = |action: &&str| {
        let name = action.lines().next().and_then(|line| line.strip_prefix("Name:"));
        CLOSE.split('|').any(|word| Some(word) == name)
    };
    let mut named = offered.iter().map(String::as_str).filter(closes);
    let only = named.next().filter(|_| named.next().is_none());
    only.or(offered.iter().map(String::as_str).find(|action| *action == "AXCancel"))
}

#[cfg(test)]
mod tests {
    use deskrein_core::ElementId;

    use super::*;

    fn node(role: Role, states: States) -> Node {
        Node { states, ..Node::new(ElementId("1".into()), role, "") }
    }

    #[test]
    fn a_press_is_never_the_route_to_a_state_that_it_would_leave() {
        let press = Route::Perform("AXPress");
        let open = node(Role::Button, States::EXPANDABLE | States::EXPANDED);
        assert_eq!(routes(&open, &Action::Expand(false))[0], press);
        assert!(!routes(&open, &Action::Expand(true)).contains(&press));
        assert_eq!(routes(&open, &Action::Toggle), []);
        let popup = node(Role::ComboBox, States::EXPANDABLE);
        assert!(!routes(&popup, &Action::Expand(false)).contains(&press));
        assert_eq!(routes(&node(Role::MenuItem, States::empty()), &Action::Select), [press]);
        let row = node(Role::Row, States::SELECTABLE);
        assert_eq!(routes(&row, &Action::Select)[0], Route::Flag("AXSelected", true));
    }

    #[test]
    fn only_a_known_action_dismisses() {
        let offered =
            ["AXPress", "Name:Delete\nTarget:0x0", "Name:Close\nTarget:0x0"].map(String::from);
        assert_eq!(dismissal(&offered), Some("Name:Close\nTarget:0x0"));
        assert_eq!(dismissal(&offered[..2]), None);
        let foreign = ["Name:Löschen\n", "Name:Schließen\n", "Name:Close\n"].map(String::from);
        assert_eq!(dismissal(&foreign[..2]), Some("Name:Schließen\n"));
        assert_eq!(dismissal(&foreign), None);
    }
}
