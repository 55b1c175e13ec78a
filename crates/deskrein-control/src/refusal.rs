//! Why the gate refuses or stops a call.

use deskrein_core::Code;
use serde::{Deserialize, Serialize};

/// The kind of a [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Why {
    PersonInControl,
    PersonBusy,
    TurnBusy,
    Paused,
    PromptOpen,
    Unavailable,
    ReadOnly,
    NotApproved,
    NotConfirmed,
    SelfTarget,
}

impl Why {
    /// `code` in the refusal's JSON line.
    pub fn token(self) -> &'static str {
        match self {
            Self::PersonInControl => "USER_CONTROL",
            Self::PersonBusy => "PHYSICAL_INPUT_HELD",
            Self::TurnBusy => "CONTROL_BUSY",
            Self::Paused => "CONTROL_PAUSED",
            Self::PromptOpen => "PROMPT_OPEN",
            Self::Unavailable => "CONTROL_UNAVAILABLE",
            Self::ReadOnly => "READ_ONLY",
            Self::NotConfirmed => "NOT_CONFIRMED",
            Self::NotApproved | Self::SelfTarget => self.code().token(),
        }
    }

    /// `code=` in its trailer line.
    pub fn code(self) -> Code {
        match self {
            Self::NotApproved => Code::CallerNotApproved,
            Self::SelfTarget => Code::SelfTargetRefused,
            Self::TurnBusy => Code::Timeout,
            _ => Code::PolicyDenied,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub why: Why,
    /// The cause and the way out, for the model.
    pub message: String,
}

impl Refusal {
    pub fn new(why: Why, message: impl Into<String>) -> Self {
        Self { why, message: message.into() }
    }

    pub fn person_in_control() -> Self {
        let message = "The person has taken control. Wait for wait_seconds, look at the screen \
                       again, and go on only if they still want that.";
        Self::new(Why::PersonInControl, message)
    }

    pub fn paused() -> Self {
        Self::new(Why::Paused, "The person has paused all agents. Only they can resume.")
    }

    pub fn prompt_open() -> Self {
        let message = "deskrein is asking the person a question, and takes no input until they \
                       have answered.";
        Self::new(Why::PromptOpen, message)
    }

    pub fn turn_busy() -> Self {
        let message = "Another call has used the pointer and keyboard for a minute. Let it finish \
                       or cancel it.";
        Self::new(Why::TurnBusy, message)
    }

    /// `cause` is a sentence.
    pub fn unavailable(cause: impl std::fmt::Display) -> Self {
        let message = format!(
            "{cause} Input is refused while the person cannot see and stop it. Try again; if it \
             stays so, they can start deskrein with --no-control."
        );
        Self::new(Why::Unavailable, message)
    }
}
