//! Typed failures, and what each says about whether input arrived.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The result of anything that can fail a tool call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How far a call's input got. Whether a retry is safe follows from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    /// Nothing at all was sent.
    NotDelivered,
    /// Something was sent, but perhaps not all of it, or it may not have arrived.
    Uncertain,
    /// All of it was sent; its effect was not read back.
    Unverified,
    /// All of it was sent, and reading back showed its effect.
    Verified,
    /// The failure left no way to tell.
    Unknown,
}

impl Delivery {
    /// The value of `delivery=` in a trailer line.
    pub fn token(self) -> &'static str {
        match self {
            Self::NotDelivered => "not_delivered",
            Self::Uncertain => "delivery_uncertain",
            Self::Unverified => "delivered_unverified",
            Self::Verified => "delivered_verified",
            Self::Unknown => "unknown",
        }
    }

    /// The value of `retry=` in a trailer line.
    pub fn retry(self) -> &'static str {
        match self {
            Self::NotDelivered => "safe",
            Self::Uncertain | Self::Unverified | Self::Verified => "unsafe",
            Self::Unknown => "unknown",
        }
    }

    /// The line that ends the result of an action.
    pub fn trailer(self) -> String {
        format!("[disposition delivery={} retry={}]", self.token(), self.retry())
    }
}

const REFRESH: &str = "refresh_snapshot_then_retry_original";
const INSPECT: &str = "inspect_state_then_retry_original";
const LOOK: &str = "inspect_state_before_retrying";

macro_rules! codes {
    ($($variant:ident $token:literal $delivery:ident $recovery:expr, $meaning:literal;)*) => {
        /// The kind of a failure. Programs match on its token, so a token never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            /// Every code, for the reference page.
            pub const ALL: &[Code] = &[$(Self::$variant),*];

            /// The value of `code=` in a trailer line.
            pub fn token(self) -> &'static str {
                match self { $(Self::$variant => $token,)* }
            }

            /// One sentence on when the code is given.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }

            /// The value of `recovery=` in a trailer line, when nothing was sent.
            pub fn recovery(self) -> &'static str {
                match self { $(Self::$variant => $recovery,)* }
            }

            fn delivery(self) -> Delivery {
                match self { $(Self::$variant => Delivery::$delivery,)* }
            }
        }
    };
}

codes! {
    InvalidArgs "INVALID_ARGS" NotDelivered "fix_arguments", "An argument is missing, unknown, out of range or at odds with another.";
    StaleRef "STALE_REF" NotDelivered REFRESH, "The element or picture is no longer what was seen.";
    ElementNotFound "ELEMENT_NOT_FOUND" NotDelivered REFRESH, "No element, window, option or app matches.";
    AmbiguousTarget "AMBIGUOUS_TARGET" NotDelivered "choose_one_candidate", "Several match; the text lists them.";
    ElementNotActionable "ELEMENT_NOT_ACTIONABLE" NotDelivered REFRESH, "Input would reach something else: the target is covered, blocked by a dialog or cannot take the focus.";
    ActionNotSupported "ACTION_NOT_SUPPORTED" NotDelivered "use_another_tool", "The element, app or system does not offer this.";
    TreeUnreadable "UIA_CAPTURE_FAILED" NotDelivered REFRESH, "The window's accessibility tree cannot be read, on any system.";
    DesktopUnavailable "DESKTOP_UNAVAILABLE" NotDelivered "ask_user_then_retry", "There is no display, or the screen is locked or disconnected.";
    PermDenied "PERM_DENIED" NotDelivered "ask_user", "The system denies access.";
    PolicyDenied "POLICY_DENIED" NotDelivered INSPECT, "The server's settings forbid the call, or the person has paused or stopped the agent.";
    CallerNotApproved "CALLER_NOT_APPROVED" NotDelivered "ask_user_then_retry", "The person has not allowed this caller.";
    SelfTargetRefused "SELF_TARGET_REFUSED" NotDelivered "ask_user", "The target is a window of deskrein's own.";
    IoError "IO_ERROR" NotDelivered "fix_cause_then_retry", "A file or program cannot be read, written or started.";
    NotFound "NOT_FOUND" NotDelivered "fix_arguments", "There is no such file, key, value or text, or nothing else of that name or id.";
    AlreadyExists "ALREADY_EXISTS" NotDelivered "fix_arguments", "Something is in the way, and the call did not ask to replace it.";
    ChangedSince "CHANGED_SINCE" NotDelivered LOOK, "The file or key was changed by something else, which going on would destroy.";
    TooLarge "TOO_LARGE" NotDelivered "fix_arguments", "A stated limit of size is passed; the text names it.";
    ProtectedProcess "PROTECTED_PROCESS" NotDelivered "ask_user", "The desktop, the system or deskrein depends on the process.";
    InProgress "IDEMPOTENT_IN_PROGRESS" Uncertain LOOK, "The first call with this idempotency_key is still running.";
    ActionFailed "ACTION_FAILED" Uncertain LOOK, "The action was sent but did not have its effect, or stopped part of the way.";
    ReleaseUnconfirmed "RELEASE_UNCONFIRMED" Unverified LOOK, "A key or button may still be down.";
    DriverDead "DRIVER_DEAD" Uncertain LOOK, "The connection to the desktop or browser broke. The next call opens a new one.";
    BrowserNotDebuggable "BROWSER_NOT_DEBUGGABLE" NotDelivered "ask_user_or_launch_a_browser", "No browser offers remote debugging; the text says what to switch on.";
    BrowserConsentPending "BROWSER_CONSENT_PENDING" NotDelivered "ask_user_to_allow_remote_debugging_then_retry", "The browser is asking the person whether to allow remote debugging.";
    TabCrashed "TAB_CRASHED" NotDelivered "reload_or_close_the_tab", "The tab's process has ended.";
    Timeout "TIMEOUT" NotDelivered INSPECT, "A wait ran out, or an app does not answer.";
    Cancelled "CANCELLED" NotDelivered INSPECT, "The client cancelled the call or left.";
    Internal "INTERNAL" Unknown LOOK, "A fault in deskrein.";
}

/// A failure whose message names the cause and the way out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    /// Its kind.
    pub code: Code,
    /// Text for the model. Text from apps in it went through [`crate::text::quote`].
    pub message: String,
    /// How far the input got.
    pub delivery: Delivery,
}

impl Error {
    /// A failure with its code's usual delivery.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), delivery: code.delivery() }
    }

    /// An `INVALID_ARGS` failure.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgs, message)
    }

    /// An `ACTION_NOT_SUPPORTED` failure: certainly nothing happened, so another route may be tried.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Code::ActionNotSupported, message)
    }

    /// An `IO_ERROR` or `PERM_DENIED` failure; `attempt` reads like `write "/a/b"`.
    pub fn io(attempt: impl fmt::Display, cause: &std::io::Error) -> Self {
        let denied = cause.kind() == std::io::ErrorKind::PermissionDenied;
        let code = if denied { Code::PermDenied } else { Code::IoError };
        Self::new(code, format!("Cannot {attempt}: {cause}."))
    }

    /// The same failure, with what is known about delivery.
    #[must_use]
    pub fn with_delivery(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    /// The same failure in a call that has already sent something: a retry is no longer safe.
    #[must_use]
    pub fn after_sending(self) -> Self {
        match self.delivery {
            Delivery::NotDelivered => self.with_delivery(Delivery::Uncertain),
            _ => self,
        }
    }

    /// The line that ends the result of a failed call.
    pub fn trailer(&self) -> String {
        let sent = self.delivery != Delivery::NotDelivered;
        format!(
            "[error code={} delivery={} retry={} recovery={}]",
            self.code.token(),
            self.delivery.token(),
            if self.code == Code::BrowserNotDebuggable && !sent {
                "manual"
            } else {
                self.delivery.retry()
            },
            if sent { LOOK } else { self.code.recovery() },
        )
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_failure_is_safe_to_retry_once_input_was_sent() {
        for &code in Code::ALL {
            let trailer = Error::new(code, "").after_sending().trailer();
            assert!(!trailer.contains("retry=safe"), "{trailer}");
            assert!(!trailer.contains("retry_original"), "{trailer}");
        }
    }

    #[test]
    fn a_stale_ref_has_the_trailer_that_programs_parse() {
        assert_eq!(
            Error::new(Code::StaleRef, "").trailer(),
            "[error code=STALE_REF delivery=not_delivered retry=safe \
             recovery=refresh_snapshot_then_retry_original]"
        );
    }
}
