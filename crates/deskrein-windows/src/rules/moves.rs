//! Which pointer moves are the person's.
//!
//! Not all that we cause carries our tag. `SetCursorPos` has no room for one, Windows repeats a move
//! when the window under the pointer changes, and Wine echoes moves late.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use deskrein_core::Point;

/// How late an injected echo of our move may come.
const ECHO: Duration = Duration::from_secs(2);
const REMEMBERED: usize = 256;

/// The last moves of agents: from where, to where and when.
#[derive(Default)]
pub struct Moves(VecDeque<(Point, Point, Instant)>);

impl Moves {
    pub fn note_ours(&mut self, from: Point, to: Point, now: Instant) {
        self.0.truncate(REMEMBERED);
        self.0.push_front((from, to, now));
    }

    /// Whether a move with no tag is the person's. A program may jump to one point, but a hand that
    /// hits one of our points hits others too, so there any doubt goes to us.
    pub fn is_persons(&self, from: Point, to: Point, injected: bool, now: Instant) -> bool {
        let echoes = |&(start, end, when): &(Point, Point, Instant)| match injected {
            true => to == end && now - when < ECHO,
            false => to == end || to == start,
        };
        to != from && !self.0.iter().any(echoes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_an_echo_nor_a_move_of_no_distance_is_the_persons() {
        let (mut moves, now) = (Moves::default(), Instant::now());
        let [start, first, second, other] = [0, 1, 2, 3].map(|x| Point::new(x, 0));
        moves.note_ours(start, first, now);
        moves.note_ours(first, second, now);
        let persons = |injected, now| {
            [start, first, second, other].map(|to| moves.is_persons(second, to, injected, now))
        };
        assert_eq!(persons(true, now), [true, false, false, true]);
        assert_eq!(persons(true, now + ECHO), [true, true, false, true]);
        assert_eq!(persons(false, now + ECHO), [false, false, false, true]);
    }
}
