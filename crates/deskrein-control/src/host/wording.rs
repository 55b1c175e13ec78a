//! What the indicator and the tray say.

use deskrein_core::backend::{Indication, Tray, TrayItem, TrayState};

use super::arbiter::Work;
use crate::store::{ActivityRow, Approval, KnownAgent};
use crate::wire::State;

const CHORD: &str = "Ctrl+Alt+Shift+Space";

pub(super) fn indication(state: State, work: Option<Work>, outline: bool) -> Option<Indication> {
    if state == State::Person {
        let (headline, hint) = ("You have control", "Agents wait until your hands rest");
        let (headline, hint) = (headline.into(), hint.into());
        return Some(Indication { headline, hint, working: false, outline: None });
    }
    let work = work?;
    Some(Indication {
        headline: headline(&work),
        hint: format!("Press {CHORD} to stop"),
        working: true,
        outline: work.outline.filter(|_| outline),
    })
}

fn headline(Work { errand, app, .. }: &Work) -> String {
    let doing = match errand.tool.as_str() {
        "Click" | "MultiSelect" => "clicking",
        "Type" | "MultiEdit" => "typing",
        "Shortcut" => "pressing keys",
        "Scroll" => "scrolling",
        "Move" => "moving the pointer",
        "Invoke" | "Toggle" => "using a control",
        "SetValue" => "filling in a field",
        "App" => "managing windows",
        "Shell" | "PowerShell" => "running a command",
        "Snapshot" | "Screenshot" | "Find" | "Get" | "Is" => "looking at the screen",
        tool if tool.starts_with("Browser_") => "using the browser",
        tool => &format!("using {tool}"),
    };
    let place = app.as_ref().filter(|app| !app.is_empty()).map(|app| format!(" in {app}"));
    format!("{} is {doing}{}", errand.agent, place.unwrap_or_default())
}

/// What an item of the tray's menu does.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) enum Choice {
    Pause(bool),
    Outline(bool),
    AllActivity,
    Agent(String, Option<Approval>),
}

impl Choice {
    /// Whether it gives agents more room, so that no agent may make it.
    pub fn loosens(&self) -> bool {
        !matches!(self, Self::Pause(true) | Self::Outline(true) | Self::AllActivity)
    }

    pub fn parse(id: &str) -> Option<Self> {
        serde_json::from_str(id).ok()
    }

    fn item(self, label: &str, checked: Option<bool>) -> TrayItem {
        TrayItem::Command { id: serde_json::json!(self).to_string(), label: label.into(), checked }
    }
}

/// What the tray shows of the state folder.
#[derive(Default)]
pub(super) struct Stored {
    pub outline: bool,
    pub recent: Vec<ActivityRow>,
    pub agents: Vec<KnownAgent>,
}

pub(super) fn tray(state: State, stored: &Stored) -> Tray {
    let (icon, words) = match state {
        State::Ready => (TrayState::Idle, "Ready"),
        State::Agent => (TrayState::Working, "An agent is at work"),
        State::Person => (TrayState::Stopped, "You have control"),
        State::Paused => (TrayState::Stopped, "All agents are paused"),
    };
    let submenu = |label: &str, mut items: Vec<_>| {
        items.extend(items.is_empty().then(|| TrayItem::Label("None".into())));
        TrayItem::Menu(label.into(), items)
    };
    let recent = stored.recent.iter().rev().map(|row| TrayItem::Label(row.to_string()));
    let paused = state == State::Paused;
    let menu = vec![
        TrayItem::Label(words.into()),
        TrayItem::Separator,
        Choice::Pause(!paused).item("Pause", Some(paused)),
        Choice::Outline(!stored.outline).item("Outline the Target Window", Some(stored.outline)),
        TrayItem::Separator,
        submenu("Recent Activity", recent.collect()),
        Choice::AllActivity.item("All Activity…", None),
        submenu("Approved Agents", stored.agents.iter().map(agent_menu).collect()),
    ];
    Tray { state: icon, tooltip: format!("deskrein: {words}"), menu }
}

fn agent_menu(KnownAgent { agent, approval, .. }: &KnownAgent) -> TrayItem {
    let item = |label, to| Choice::Agent(agent.id.clone(), to).item(label, None);
    let change = match approval {
        Approval::Allowed => item("Revoke", Some(Approval::Denied)),
        Approval::Pending | Approval::Denied => item("Allow", Some(Approval::Allowed)),
    };
    let items = vec![TrayItem::Label(agent.id.clone()), change, item("Forget", None)];
    TrayItem::Menu(format!("{} ({})", agent.name, approval.word()), items)
}
