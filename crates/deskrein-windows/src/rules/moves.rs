//! Which pointer moves are the person's.
//!
//! Not all that we cause carries our tag. `SetCursorPos` has no room for one, Windows repeats a move
//! when the window under the pointer changes, and Wine echoes moves late.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use deskrein_core::Point;

/// How late an echo of our move may come.
const ECHO: Duration = Duration::from_secs(2);
const REMEMBERED: usize = 256;

/// The points that agents have just sent the pointer to.
#[derive(Default)]
pub struct Moves(VecDeque<(Point, Instant)>);

impl Moves {
    pub fn note_ours(&mut self, to: Point, now: Instant) {
        self.0.truncate(REMEMBERED);
        self.0.push_front((to, now));
    }

    /// Whether a move with no tag is the person's. A hand that hits one of our points hits others.
    pub fn is_persons(&self, from: Point, to: Point, now: Instant) -> bool {
        to != from && !self.0.iter().any(|&(ours, when)| ours == to && now - when < ECHO)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_an_echo_nor_a_move_of_no_distance_is_the_persons() {
        let (mut moves, now) = (Moves::default(), Instant::now());
        let [first, second, other] = [1, 2, 3].map(|x| Point::new(x, 0));
        moves.note_ours(first, now);
        moves.note_ours(second, now);
        assert!(!moves.is_persons(second, first, now));
        assert!(!moves.is_persons(other, other, now));
        assert!(moves.is_persons(second, other, now));
        assert!(moves.is_persons(second, first, now + ECHO));
    }
}
