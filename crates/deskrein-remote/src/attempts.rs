//! Counting what strangers try, by address.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Secret, secrets};

/// How long a count lasts.
const WINDOW: Duration = Duration::from_secs(600);
/// How many addresses are told apart. Any further ones share one count.
const ADDRESSES: usize = 4096;
/// A secret this long cannot be guessed, so it is let in even from an address that is locked out.
/// Otherwise a stranger behind the same proxy could lock out the owner.
const UNGUESSABLE: usize = 32;

/// The address must wait this long.
#[derive(Debug, PartialEq)]
pub struct LockedOut(pub Duration);

pub struct Attempts {
    limit: usize,
    counts: Mutex<HashMap<IpAddr, (Instant, usize)>>,
}

impl Attempts {
    pub fn new(limit: usize) -> Self {
        Self { limit, counts: Mutex::default() }
    }

    /// Counts one attempt, unless the address has none left.
    pub fn count(&self, address: IpAddr) -> Result<(), LockedOut> {
        self.with(address, Instant::now(), |count| *count += 1)
    }

    /// Takes back an attempt that turned out well.
    pub fn forgive(&self, address: IpAddr) {
        if let Some((_, count)) = self.counts.lock().get_mut(&holder(address)) {
            *count = count.saturating_sub(1);
        }
    }

    /// Whether `given` is `secret`. A wrong one counts.
    pub fn prove(&self, address: IpAddr, given: &str, secret: &Secret) -> Result<bool, LockedOut> {
        let right = secrets::equal(given, secret.reveal());
        if !right || secret.reveal().len() < UNGUESSABLE {
            self.with(address, Instant::now(), |count| *count += usize::from(!right))?;
        }
        Ok(right)
    }

    fn with(&self, from: IpAddr, now: Instant, add: impl Fn(&mut usize)) -> Result<(), LockedOut> {
        let (mut counts, mut holder) = (self.counts.lock(), holder(from));
        if counts.len() >= ADDRESSES && !counts.contains_key(&holder) {
            counts.retain(|_, (since, count)| *count > 0 && now < *since + WINDOW);
            if counts.len() >= ADDRESSES {
                holder = Ipv6Addr::UNSPECIFIED.into();
            }
        }
        let (since, count) = counts.entry(holder).or_insert((now, 0));
        if *count == 0 || now >= *since + WINDOW {
            (*since, *count) = (now, 0);
        }
        if *count >= self.limit {
            return Err(LockedOut(*since + WINDOW - now));
        }
        add(count);
        Ok(())
    }
}

/// One subscriber has a whole /64.
fn holder(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) => Ipv6Addr::from(u128::from(v6) >> 64 << 64).into(),
        IpAddr::V4(_) => address,
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    #[test]
    fn a_lockout_covers_one_subscriber_for_one_window() {
        let (attempts, start) = (Attempts::new(2), Instant::now());
        let fail = |address: &str, now| attempts.with(address.parse().unwrap(), now, |n| *n += 1);
        assert_eq!((fail("fd00::1", start), fail("fd00::2", start)), (Ok(()), Ok(())));
        assert_eq!(fail("fd00::3", start + WINDOW / 2), Err(LockedOut(WINDOW / 2)));
        assert_eq!(fail("fd00:1::1", start), Ok(()));
        assert_eq!(fail("fd00::3", start + WINDOW), Ok(()));
    }

    #[test]
    fn a_short_key_is_not_tried_during_a_lockout_and_a_long_one_is() {
        let (attempts, from) = (Attempts::new(1), Ipv4Addr::LOCALHOST.into());
        let (short, long) = (Secret::new("short"), Secret::new(secrets::random()));
        assert_eq!(attempts.prove(from, "short", &short), Ok(true));
        assert_eq!(attempts.prove(from, "wrong", &short), Ok(false));
        assert!(attempts.prove(from, "short", &short).is_err());
        assert_eq!(attempts.prove(from, long.reveal(), &long), Ok(true));
    }

    #[test]
    fn many_addresses_gain_neither_memory_nor_attempts() {
        let attempts = Attempts::new(3);
        let all = (0..ADDRESSES as u32 + 50).map(|number| Ipv4Addr::from(number).into());
        assert_eq!(all.filter(|from| attempts.count(*from).is_ok()).count(), ADDRESSES + 3);
        assert_eq!(attempts.counts.lock().len(), ADDRESSES + 1);
    }
}
