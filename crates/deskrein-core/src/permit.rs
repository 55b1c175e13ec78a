//! The gate's leave to act.

use crate::{Result, Window};

/// The variable that every program started by a tool carries, so that it cannot loosen control.
pub const STARTED_BY_TOOL: &str = "DESKREIN_STARTED_BY_TOOL";

/// Leave for one call to change something. Every function that sends input takes one, and only the
/// gate implements it.
pub trait Permit: Sync {
    /// Says that `window` is about to be operated, which the person is shown. Fails for our own.
    fn aim(&self, window: &Window) -> Result<()>;

    /// Waits until the person's hands are still, for work in the window that they are using. True
    /// if it had to wait, so that they may have changed it.
    fn await_stillness(&self) -> Result<bool>;

    /// Waits until neither the person nor another call uses the pointer, keyboard and window order,
    /// and keeps them from other calls until this one ends. Take it late, so that a call stuck on
    /// one app holds up no other. True if it had to wait, so that the screen may have changed.
    fn take_turn(&self) -> Result<bool>;

    /// Takes the turn and waits for leave to send one pointer or key event. From the first of these
    /// until [`Permit::rest`], the person's input stops the call.
    fn before_event(&self) -> Result<()>;

    /// Whether to release the keys and buttons that the call holds. If not, the control host does,
    /// and spares those that the person holds too.
    fn may_release(&self) -> bool;

    /// Says that the last pointer or key event of this action has been sent.
    fn rest(&self);

    /// Fails if the call must stop. Ask before every change.
    fn check(&self) -> Result<()>;

    /// Records that something may have reached its target. From here on no failure of this call is
    /// reported as safe to retry.
    fn mark_sent(&self);
}
