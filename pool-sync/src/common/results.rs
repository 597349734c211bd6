//! Results on their way from workers to a consumer, each with the index of its task.

use std::collections::VecDeque;
use std::ops::Range;

use pool_core::warm;

use super::JoinError;
use super::mailbox::HAUL;

/// No task has this index.
const NONE: u64 = u64::MAX;

/// A queue in which values with consecutive indices take no more room than themselves. Every byte
/// of it goes from one core to another and back.
///
/// It is filled, [turned](Self::turn) and emptied, in that order.
pub(super) struct Results<T> {
    /// The oldest is last once it has been turned.
    values: Vec<T>,
    /// The index that would continue the run of the newest value.
    continues: u64,
    /// The index of the oldest.
    next: u64,
    /// How many values it had when it was last turned.
    turned: usize,
    marks: VecDeque<Mark>,
}

/// An error, or else the start of a later run.
struct Mark {
    /// How many values came before it.
    place: usize,
    index: u64,
    error: Option<JoinError>,
}

impl<T> Default for Results<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            continues: NONE,
            next: 0,
            turned: 0,
            marks: VecDeque::new(),
        }
    }
}

impl<T> Results<T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.marks.is_empty()
    }

    /// An error may be pushed whenever the queue is empty, and popped without a turn.
    #[inline(always)]
    pub fn push(&mut self, index: u64, result: Result<T, JoinError>) {
        match result {
            Ok(value) => {
                if self.continues != index {
                    self.begin_run(index);
                }
                self.continues = index + 1;
                self.values.push(value);
            }
            Err(error) => self.mark(index, Some(error)),
        }
    }

    /// Returns the number of results. Reversing the values also overlaps their cache misses.
    pub fn turn(&mut self) -> usize {
        self.values.reverse();
        (self.turned, self.continues) = (self.values.len(), NONE);
        self.turned
            + self
                .marks
                .iter()
                .filter(|mark| mark.error.is_some())
                .count()
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<(u64, Result<T, JoinError>)> {
        if self.run() == 0 {
            let Mark { index, error, .. } = self.marks.pop_front()?;
            match error {
                Some(error) => return Some((index, Err(error))),
                None => self.next = index,
            }
        }
        self.next += 1;
        Some((self.next - 1, Ok(self.values.pop()?)))
    }

    /// Sets aside the values up to the next mark, if the first has the `wanted` index, and returns
    /// their indices. Each must then be taken with [`pop_claimed`](Self::pop_claimed).
    #[inline]
    pub fn claim(&mut self, wanted: Option<u64>) -> Range<u64> {
        let first = self.next;
        if wanted.is_none_or(|index| index == first) {
            self.next += self.run() as u64;
        }
        first..self.next
    }

    #[inline(always)]
    pub fn pop_claimed(&mut self) -> Option<T> {
        self.values.pop()
    }

    /// Frees the memory that an empty queue has from a burst (P14).
    pub fn trim(&mut self) {
        self.values.shrink_to(2 * HAUL);
        self.marks.shrink_to(2 * HAUL);
    }

    /// Gives up what is left at any stage, in no order.
    pub fn drain(&mut self) -> impl Iterator<Item = Result<T, JoinError>> {
        let errors = self.marks.drain(..).filter_map(|mark| mark.error);
        self.values.drain(..).map(Ok).chain(errors.map(Err))
    }

    /// How many values come before the next mark.
    #[inline(always)]
    fn run(&self) -> usize {
        let popped = self.turned - self.values.len();
        let end = self.marks.front().map_or(self.turned, |mark| mark.place);
        end.saturating_sub(popped)
    }

    #[inline(never)]
    fn begin_run(&mut self, index: u64) {
        if !self.values.is_empty() {
            return self.mark(index, None);
        }
        self.next = index;
        if self.turned > 1 {
            warm(&mut self.values, (2 * self.turned).min(HAUL));
        }
    }

    fn mark(&mut self, index: u64, error: Option<JoinError>) {
        let place = self.values.len();
        self.marks.push_back(Mark {
            place,
            index,
            error,
        });
    }
}
