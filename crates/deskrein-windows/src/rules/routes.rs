//! Which UI Automation patterns can do an action, and what a failed call leaves known.

use deskrein_core::backend::Action;
use deskrein_core::{Code, Error, Node, Result, Role, States};

/// The one route whose `S_FALSE` says that nothing happened.
pub const MSAA_SELECT: &str = "MSAA accSelect";

/// One call of one pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Invoke,
    Toggle,
    Select,
    Expand,
    Collapse,
    Value,
    RangeValue,
    ScrollItem,
    SetFocus,
    LegacyDefault,
    LegacySelect,
    LegacyValue,
}

impl Route {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Invoke => "UIA Invoke",
            Self::Toggle => "UIA Toggle",
            Self::Select => "UIA SelectionItem",
            Self::Expand | Self::Collapse => "UIA ExpandCollapse",
            Self::Value => "UIA Value",
            Self::RangeValue => "UIA RangeValue",
            Self::ScrollItem => "UIA ScrollItem",
            Self::SetFocus => "UIA SetFocus",
            Self::LegacyDefault | Self::LegacySelect | Self::LegacyValue => "UIA LegacyIAccessible",
        }
    }
}

/// The routes to try in order. For [`Action::Choose`], `node` is the option.
pub fn for_action(action: &Action, node: &Node, framework: &str) -> Vec<Route> {
    use Route::*;
    let expand = |open| if open { Expand } else { Collapse };
    // Windows presses a classic menu item, and opens a classic list's item, by input of its own,
    // which would go to whatever window is in front. The caller's click is checked.
    let classic = matches!(framework, "Win32" | "WinForm");
    match action {
        Action::Invoke | Action::Toggle | Action::Select | Action::Expand(true)
            if classic && node.role == Role::MenuItem =>
        {
            vec![]
        }
        Action::Invoke if node.role.is_item() => {
            let open = node.is(States::EXPANDABLE).then(|| expand(!node.is(States::EXPANDED)));
            (framework != "Win32")
                .then_some(Invoke)
                .into_iter()
                .chain(open)
                .chain([Select])
                .collect()
        }
        Action::Invoke if node.role == Role::Radio => vec![Select, Invoke, LegacyDefault],
        Action::Invoke if node.is(States::CHECKABLE) => vec![Invoke, Toggle, LegacyDefault],
        Action::Invoke if node.is(States::EXPANDABLE) => {
            vec![Invoke, expand(!node.is(States::EXPANDED)), Select, LegacyDefault]
        }
        Action::Invoke => vec![Invoke, Select, LegacyDefault],
        Action::Toggle if node.role == Role::Radio => vec![Select, LegacyDefault],
        // The default action of an item with a check box opens the item.
        Action::Toggle if node.role.is_item() => vec![Toggle],
        Action::Toggle => vec![Toggle, Invoke, LegacyDefault],
        Action::Select | Action::Choose(_) => vec![Select, LegacySelect],
        Action::Expand(open) => vec![expand(*open)],
        Action::SetText(_) if node.is(States::EDITABLE) => vec![Value, LegacyValue],
        Action::SetText(_) => vec![Value],
        Action::SetNumber(_) => vec![RangeValue, Value],
        Action::Focus => vec![SetFocus],
        Action::ScrollIntoView => vec![ScrollItem],
        Action::Edit | Action::SelectRow(_) | Action::SelectText(_) | Action::ReplaceText(..) => {
            vec![]
        }
    }
}

/// Refuses to open an item of a classic list: merely selecting it would pass for done.
pub fn check_possible(action: &Action, node: &Node, framework: &str) -> Result<()> {
    let opens = *action == Action::Invoke && node.role.is_item() && node.is(States::INVOKABLE);
    if opens && framework == "Win32" && !node.is(States::EXPANDABLE) {
        let message = "This item opens only by the pointer. Use Click with clicks=2, or one click to select it.";
        return Err(Error::new(Code::ElementNotActionable, message));
    }
    Ok(())
}

/// What an `HRESULT` from another app's accessibility code means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It has no such method, so the call did nothing.
    Unsupported,
    /// The same, unless it is an exception that a .NET app's handler threw half way.
    NotImplemented,
    Disabled,
    /// The element or its process is no more.
    Gone,
    Timeout,
    Other,
}

impl Fault {
    pub fn of(hresult: i32) -> Self {
        match hresult.cast_unsigned() {
            // E_NOTIMPL, E_NOINTERFACE
            0x8000_4001 | 0x8000_4002 => Self::NotImplemented,
            // DISP_E_MEMBERNOTFOUND, UIA_E_NOTSUPPORTED
            0x8002_0003 | 0x8004_0204 => Self::Unsupported,
            // UIA_E_ELEMENTNOTENABLED
            0x8004_0200 => Self::Disabled,
            // UIA_E_ELEMENTNOTAVAILABLE, CO_E_OBJNOTCONNECTED, RPC_E_DISCONNECTED, RPC_E_SERVER_DIED
            // and its _DNE, RPC_S_SERVER_UNAVAILABLE, RPC_S_CALL_FAILED, ERROR_INVALID_WINDOW_HANDLE
            0x8004_0201 | 0x8004_01fd | 0x8001_0108 | 0x8001_0007 | 0x8001_0012 | 0x8007_06ba
            | 0x8007_06be | 0x8007_0578 => Self::Gone,
            // UIA_E_TIMEOUT, ERROR_TIMEOUT, RPC_E_TIMEOUT, RPC_E_CALL_REJECTED, RPC_E_SERVERCALL_RETRYLATER
            0x8013_1505 | 0x8007_05b4 | 0x8001_011f | 0x8001_0001 | 0x8001_010a => Self::Timeout,
            _ => Self::Other,
        }
    }
}

/// Whether the call that answered `hresult` did `action`. False lets the next route try.
pub fn outcome(action: &Action, route: &str, hresult: i32) -> Result<bool> {
    const S_FALSE: i32 = 1;
    // These two only prepare for input, and doing either twice does no harm.
    let harmless = matches!(action, Action::Focus | Action::ScrollIntoView);
    match (hresult, Fault::of(hresult)) {
        (S_FALSE, _) if harmless || route == MSAA_SELECT => Ok(false),
        (_, Fault::NotImplemented)
            if route.starts_with("MSAA") || route == Route::LegacyDefault.name() =>
        {
            Ok(false)
        }
        (0, _) => Ok(true),
        (_, Fault::Unsupported) => Ok(false),
        (_, Fault::Timeout) => Err(crate::worker::stalled().after_sending()),
        _ if harmless => Ok(false),
        (_, Fault::Disabled) => Err(Error::new(
            Code::ElementNotActionable,
            "The app says that the element is disabled. Wait for it to be enabled.",
        )),
        // A button that closes its own window is gone before it can answer.
        (_, Fault::Gone) if *action == Action::Invoke => Err(Error::new(
            Code::ActionFailed,
            format!(
                "The element went away during {route}, perhaps as its effect. Take a Snapshot."
            ),
        )),
        _ => Err(Error::new(
            Code::ActionFailed,
            format!(
                "The app answered {route} with {hresult:#010x} and may have acted all the same, so \
                 nothing else was tried. Take a Snapshot; if nothing changed, use Click or Type."
            ),
        )),
    }
}

#[cfg(test)]
mod tests {
    use deskrein_core::Delivery;

    use super::*;
    use crate::rules::unnamed_node;

    #[test]
    fn only_a_call_that_certainly_did_nothing_lets_another_route_try() {
        let after = |code: u32| outcome(&Action::Invoke, "UIA Invoke", code.cast_signed());
        assert_eq!(after(0), Ok(true));
        assert_eq!(after(0x8004_0204), Ok(false));
        assert_eq!(
            outcome(&Action::Invoke, "MSAA accDoDefaultAction", 0x8000_4001_u32.cast_signed()),
            Ok(false)
        );
        for doubtful in [
            1,
            0x8000_4001,
            0x8000_4002,
            0x8000_4005,
            0x8013_1509,
            0x8013_1505,
            0x8004_0201,
            0x8001_0108,
        ] {
            assert_eq!(after(doubtful).unwrap_err().delivery, Delivery::Uncertain, "{doubtful:x}");
        }
        assert_eq!(after(0x8004_0200).unwrap_err().delivery, Delivery::NotDelivered);
        assert_eq!(outcome(&Action::Focus, "", 0x8000_4005_u32.cast_signed()), Ok(false));
    }

    #[test]
    fn toggling_or_selecting_an_item_never_opens_it() {
        let item = unnamed_node(Role::ListItem, "setup.exe");
        for action in [Action::Toggle, Action::Select, Action::Expand(true), Action::Focus] {
            let routes = for_action(&action, &item, "XAML");
            assert!(!routes.contains(&Route::Invoke) && !routes.contains(&Route::LegacyDefault));
        }
    }

    #[test]
    fn invoking_an_open_menu_closes_it() {
        let mut menu = unnamed_node(Role::MenuItem, "File");
        menu.states = States::EXPANDABLE | States::EXPANDED;
        assert_eq!(
            for_action(&Action::Invoke, &menu, "WPF")[..2],
            [Route::Invoke, Route::Collapse]
        );
    }

    #[test]
    fn no_route_makes_windows_send_input_of_its_own() {
        assert_eq!(for_action(&Action::Invoke, &unnamed_node(Role::MenuItem, "Open"), "Win32"), []);
        assert_eq!(
            for_action(&Action::Invoke, &unnamed_node(Role::ListItem, "a"), "Win32"),
            [Route::Select]
        );
    }
}
