//! What a server and the control host say to each other: one JSON value a line.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc;
use std::time::Duration;

use deskrein_core::Rect;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::refusal::Refusal;

/// Changes with any message below. Each side's first line is this number alone.
pub(crate) const VERSION: u32 = 1;

/// The longest line, in bytes.
const LINE_LIMIT: u64 = 1 << 20;

/// A connection between a server and the host.
pub struct Line {
    /// What the other side sends.
    pub reader: Box<dyn Read + Send>,
    /// What it is sent. The connection closes when both halves are dropped.
    pub writer: Box<dyn Write + Send>,
    /// The other side's process, if the system tells.
    pub pid: Option<u32>,
}

/// A server's settings that the host applies to it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub idle_timeout: Duration,
    pub agent_priority: bool,
}

/// A call that the take-back applies to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Errand {
    pub agent: String,
    pub tool: String,
    /// Whether it operates windows and apps.
    pub input: bool,
    /// Whether it changes anything.
    pub acts: bool,
}

/// What a call can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Need {
    /// The indicator is on screen.
    Indicator,
    /// The person's hands are still.
    Stillness,
    /// That, and no other call has the pointer and keyboard.
    Turn,
    /// That, for one event. The first begins a gesture.
    Event,
    /// Leave to release what the call holds. Refused if the host does that itself.
    Release,
}

/// A question for the person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Question {
    pub title: String,
    pub detail: String,
    pub about: About,
}

/// Where the answer to a [`Question`] goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum About {
    /// To this call, which waits for it.
    Call(u64),
    /// Into the list of agents, for the one with this id.
    Agent(String),
}

/// From a server. Calls are numbered by the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Request {
    Join(Terms),
    /// Answered at once, with the host's [`Standing`] before it.
    Status,
    /// A tool run begins; answered like [`Need::Indicator`].
    Admit(u64, Errand),
    Wait(u64, Need),
    /// The call works in a window of this app with these bounds.
    Aim(u64, String, Option<Rect>),
    /// The call's gesture is over.
    Rest(u64),
    End(u64),
    Flash(Rect),
    Ask(Question),
    /// Something in the state folder has changed.
    Refresh,
    /// There is a new row of activity.
    Recorded,
}

/// The answer to a request: whether it had to wait, or why not.
pub(crate) type Answer = Result<bool, Refusal>;

/// Who has the desktop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum State {
    #[default]
    Ready,
    Agent,
    Person,
    Paused,
}

/// The host's state as it applies to one server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub state: State,
    /// Grows each time that the person takes control.
    pub generation: u64,
    /// How long until this server may go on, if the person sends no more input.
    pub wait: Duration,
    pub prompt_open: bool,
}

/// From the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Notice {
    /// For the request that was sent with this ticket.
    Answer(u64, Answer),
    /// This call must stop.
    Stop(u64, Refusal),
    Standing(Standing),
}

/// The next message, or `None` at the end of the connection or after anything that is no message.
pub(crate) fn read<T: DeserializeOwned>(reader: &mut impl BufRead) -> Option<T> {
    let mut line = Vec::new();
    reader.take(LINE_LIMIT).read_until(b'\n', &mut line).ok()?;
    serde_json::from_slice(&line).ok()
}

pub(crate) fn write(writer: &mut dyn Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    writer.write_all(&line)
}

/// Sends this side's version and then what is queued, on a thread of its own, so that a frozen
/// process at the other end blocks nobody.
pub(crate) fn outbox<T: Serialize + Send + 'static>(
    mut writer: Box<dyn Write + Send>,
) -> mpsc::Sender<T> {
    let (sender, queue) = mpsc::channel();
    std::thread::spawn(move || {
        write(&mut writer, &VERSION)?;
        queue.iter().try_for_each(|message| write(&mut writer, &message))
    });
    sender
}
