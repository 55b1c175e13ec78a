//! What an `AXError` means for a read and for an action.

use std::time::Duration;

use deskrein_core::text::word;
use deskrein_core::{Code, Error, Result};

/// Why an accessibility call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The element has no such attribute, action or value.
    Absent,
    /// The element no longer exists.
    Gone,
    /// The time ran out.
    Busy,
    /// The message could not be sent: the app is starting, has ended or serves no tree.
    Unreachable,
    /// The Accessibility permission is missing.
    Denied,
    /// Any other code.
    Failed(i32),
}

/// The outcome of a call that returned `code` after `took` of its `patience`.
pub fn classify(code: i32, took: Duration, patience: Duration) -> Result<(), Fault> {
    Err(match code {
        // Success, and a notification that is registered already.
        0 | -25209 => return Ok(()),
        -25202 => Fault::Gone,
        // One code stands for a timeout and for a message that never left.
        -25204 if took >= patience / 2 => Fault::Busy,
        -25204 => Fault::Unreachable,
        -25201 | -25205 | -25206 | -25207 | -25208 | -25212 | -25213 => Fault::Absent,
        -25211 => Fault::Denied,
        other => Fault::Failed(other),
    })
}

impl Fault {
    /// Whether it is about one attribute only. Apps answer any code for one that they lack.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Absent | Self::Failed(_))
    }

    /// The failure of a read from `app`. `denied` words a missing permission.
    pub fn of_read(self, app: &str, denied: impl FnOnce() -> Error) -> Error {
        let app = word(app);
        let (code, message) = match self {
            Self::Denied => return denied(),
            Self::Busy => {
                (Code::Timeout, format!("{app} does not answer. Wait, or use Screenshot."))
            }
            Self::Gone => {
                (Code::StaleRef, format!("The element of {app} is gone. Take a Snapshot."))
            }
            Self::Absent => (Code::ActionNotSupported, format!("{app} does not offer this.")),
            Self::Unreachable => (
                Code::TreeUnreadable,
                format!(
                    "The tree of {app} could not be read in full, nor at a second try. The app may \
                     be starting or ending. Try again, or use Screenshot."
                ),
            ),
            Self::Failed(code) => (
                Code::TreeUnreadable,
                format!("{app} answered with accessibility error {code}. Use Screenshot."),
            ),
        };
        Error::new(code, message)
    }
}

/// The outcome of `read`, which gets a second try if its message never left.
pub fn retried<T>(mut read: impl FnMut() -> Result<T, Fault>) -> Result<T, Fault> {
    match read() {
        Err(Fault::Unreachable) => read(),
        outcome => outcome,
    }
}

/// `None` for what an element does not have.
pub fn optional<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Fault> {
    outcome.map(Some).or_else(|fault| if fault.is_local() { Ok(None) } else { Err(fault) })
}

/// `None` for an element that is gone.
pub fn unless_gone<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Fault> {
    outcome.map(Some).or_else(|fault| if fault == Fault::Gone { Ok(None) } else { Err(fault) })
}

/// The outcome of an action that `app` had offered a moment before.
///
/// A handler that runs a menu or a dialog answers late, and one that closes its window leaves no
/// element to answer for. Both were handed over.
pub fn handed_over(
    outcome: Result<(), Fault>,
    app: &str,
    denied: impl FnOnce() -> Error,
) -> Result<()> {
    match outcome {
        Ok(()) | Err(Fault::Busy | Fault::Gone) => Ok(()),
        Err(Fault::Denied) => Err(denied()),
        // Apps give even "unsupported" after doing it, so no other route may be tried.
        Err(Fault::Absent | Fault::Unreachable | Fault::Failed(_)) => Err(Error::new(
            Code::ActionFailed,
            format!("{} was asked and reported a failure, but may have done it.", word(app)),
        )),
    }
}

#[cfg(test)]
mod tests {
    use deskrein_core::Delivery;

    use super::*;

    fn denied() -> Error {
        Error::new(Code::PermDenied, "")
    }

    #[test]
    fn codes_become_typed_errors() {
        let second = Duration::from_secs(1);
        let code = |raw, took| classify(raw, took, second).unwrap_err().of_read("A", denied).code;
        assert_eq!(classify(0, second, second), Ok(()));
        assert_eq!(code(-25204, second), Code::Timeout);
        assert_eq!(code(-25204, Duration::ZERO), Code::TreeUnreadable);
        assert_eq!(code(-25202, second), Code::StaleRef);
        assert_eq!(code(-25211, second), Code::PermDenied);
        assert_eq!(code(-25206, second), Code::ActionNotSupported);
        assert_eq!(code(-25200, second), Code::TreeUnreadable);
    }

    #[test]
    fn only_a_message_that_never_left_is_tried_again_and_only_once() {
        for (fault, wanted) in [(Fault::Unreachable, 2), (Fault::Busy, 1), (Fault::Gone, 1)] {
            let mut tries = 0;
            let outcome = retried::<()>(|| {
                tries += 1;
                Err(fault)
            });
            assert_eq!((optional(outcome), tries), (Err(fault), wanted));
        }
        assert!(Fault::Unreachable.of_read("A", denied).message.contains("second try"));
        assert_eq!(optional::<()>(Err(Fault::Absent)), Ok(None));
        assert_eq!(unless_gone::<()>(Err(Fault::Gone)), Ok(None));
        assert_eq!(unless_gone::<()>(Err(Fault::Busy)), Err(Fault::Busy));
    }

    #[test]
    fn an_action_that_was_sent_is_never_safe_to_send_again() {
        for fault in [Fault::Busy, Fault::Gone] {
            assert_eq!(handed_over(Err(fault), "A", denied), Ok(()));
        }
        for fault in [Fault::Absent, Fault::Unreachable, Fault::Failed(-25200)] {
            let error = handed_over(Err(fault), "A", denied).unwrap_err();
            assert_eq!((error.code, error.delivery), (Code::ActionFailed, Delivery::Uncertain));
        }
    }
}
