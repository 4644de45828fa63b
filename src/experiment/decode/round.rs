//! Lists that never run out.

use std::cell::Cell;

/// A list that is taken in stretches, round and round.
pub(super) struct Round<T> {
    /// One turn, and enough of the next that no stretch has to wrap.
    items: Vec<T>,
    turn: usize,
    next: Cell<usize>,
}

impl<T> Round<T> {
    pub fn new(turn: usize, longest: usize, item: impl Fn(usize) -> T) -> Self {
        Self {
            items: (0..turn + longest).map(|at| item(at % turn)).collect(),
            turn,
            next: Cell::new(0),
        }
    }

    pub fn take(&self, len: usize) -> &[T] {
        &self.items[self.next.replace((self.next.get() + len) % self.turn)..][..len]
    }
}
