//! What the control host shows the person, and what it hears from them.

use std::sync::Arc;

use crate::{Point, Press, Rect, Result};

/// A key or button, by the system's own number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Switch {
    /// A key code.
    Key(u32),
    /// A pointer button; never the wheel.
    Button(u32),
}

/// The keys that the host must tell apart from the rest. Left and right count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownKey {
    /// Control.
    Ctrl,
    /// Alt or Option.
    Alt,
    /// Shift.
    Shift,
    /// The Windows, Super or Command key.
    Meta,
    /// The space bar.
    Space,
    /// Backspace.
    Backspace,
}

/// One event of a pointer or keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stroke {
    /// A key or button went down or up. A held key may go down again and again.
    Switch(Switch, Option<KnownKey>, Press),
    /// The pointer went to this point, which is not where it was.
    Move(Point),
    /// The wheel turned.
    Wheel,
}

/// Something that happened at the panel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PanelEvent {
    /// Input that carries our tag. A press is told no later than apps get it.
    Agent(Stroke),
    /// Any other input. What is down when the panel opens is told as a press.
    Person(Stroke),
    /// The tray item with this id was chosen.
    Chosen(String),
    /// The prompt with this id was answered; `None` if it was closed instead.
    Answered(u64, Option<bool>),
    /// The person asked to pause all agents, where their hands cannot be watched.
    Paused,
    /// The desktop is gone, or input can no longer be watched.
    Lost,
}

/// Takes the panel's events in their order. It only queues them, so a hook may call it.
pub type PanelEvents = Arc<dyn Fn(PanelEvent) + Send + Sync>;

/// What the indicator shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Indication {
    /// The notice's first part, such as `Claude is typing`. Any text, of any length.
    pub headline: String,
    /// The notice's second part, such as how to stop the agent.
    pub hint: String,
    /// Whether an agent is at work. If not, there is only the notice, in calm colours.
    pub working: bool,
    /// The bounds of the window to outline.
    pub outline: Option<Rect>,
}

/// An entry of the tray's menu.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrayItem {
    /// Text that cannot be chosen.
    Label(String),
    /// A command, or with `checked` a switch.
    Command {
        /// What [`PanelEvent::Chosen`] carries.
        id: String,
        /// Its text, in which no character has a special meaning.
        label: String,
        /// Its check mark, if it has one.
        checked: Option<bool>,
    },
    /// A submenu.
    Menu(String, Vec<TrayItem>),
    /// A line.
    Separator,
}

/// What the tray's icon says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrayState {
    /// No agent is at work.
    Idle,
    /// An agent is at work.
    Working,
    /// Paused, or the person has taken control.
    Stopped,
}

/// The tray's icon and menu.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tray {
    /// Picks the icon.
    pub state: TrayState,
    /// The icon's tooltip.
    pub tooltip: String,
    /// The menu.
    pub menu: Vec<TrayItem>,
}

/// A question with the buttons Allow and Don't Allow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    /// What [`PanelEvent::Answered`] carries.
    pub id: u64,
    /// The question, in one line.
    pub title: String,
    /// What the person needs to know to answer; may have several lines.
    pub detail: String,
}

/// The control host's own windows, and its watch on the pointer and keyboard.
///
/// No method waits for another app. The watch never swallows or delays input.
pub trait Panel: Send {
    /// Shows the indicator, changes it, or with `None` takes it away. It is on screen when this
    /// returns. It takes neither clicks nor focus, is in no window list and no capture, and its
    /// aura follows the pointer. A call that changes nothing costs nothing.
    fn indicate(&self, indication: Option<&Indication>) -> Result<()>;

    /// Flashes the edges of `area` briefly. Returns at once.
    fn flash(&self, area: Rect);

    /// Shows or changes the tray icon, if the desktop has a tray. Returns at once.
    fn set_tray(&self, tray: &Tray);

    /// Opens `prompt` above all windows, in place of any other; `None` closes it unanswered.
    /// A key that the person was typing elsewhere must not answer it.
    fn prompt(&self, prompt: Option<&Prompt>) -> Result<()>;

    /// Opens an ordinary window with `rows` of text, in place of the last such window.
    fn show_rows(&self, title: &str, rows: &[String]) -> Result<()>;

    /// Sends the release of `switch`, with our tag.
    fn release(&self, switch: Switch) -> Result<()>;

    /// Whether `switch` is down now. A watch can miss a release, as when the screen is locked.
    fn is_down(&self, switch: Switch) -> bool;
}
