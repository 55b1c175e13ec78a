//! The gate's leave to act.

use crate::Result;

/// Leave for one call to change something. Every function that sends input takes one, and only the
/// gate implements it.
pub trait Permit: Sync {
    /// Waits until no other call uses the pointer, keyboard and window order, and keeps them until
    /// this call ends. Take it late, so that a call stuck on one app holds up no other.
    fn take_turn(&self) -> Result<()>;

    /// Fails if the call must stop. Ask before every event.
    fn check(&self) -> Result<()>;

    /// Records that something may have reached its target. From here on no failure of this call is
    /// reported as safe to retry.
    fn mark_sent(&self);
}
