//! Results on their way from workers to a consumer, each with the index of its task.

use std::collections::VecDeque;
use std::ops::Range;
use std::{iter, mem};

use pool_core::warmed;

use super::JoinError;
use super::platform::threshold;

/// Fewer values than this are not worth moving at once.
const RUN: u32 = 8;

/// A queue in which values with consecutive indices take no more room than themselves. Every byte
/// of it goes from one core to another and back.
pub(super) struct Results<T> {
    values: VecDeque<T>,
    marks: VecDeque<Mark>,
    /// How many values have been pushed, and the index that would continue their run.
    pushed: usize,
    continues: u64,
    /// The same for those that have been popped.
    popped: usize,
    next: u64,
}

/// An error, or else the start of a run.
struct Mark {
    /// How many values come before it.
    place: usize,
    index: u64,
    error: Option<JoinError>,
}

impl<T> Default for Results<T> {
    fn default() -> Self {
        Self {
            values: VecDeque::new(),
            marks: VecDeque::new(),
            pushed: 0,
            continues: 0,
            popped: 0,
            next: 0,
        }
    }
}

impl<T> Results<T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.marks.is_empty()
    }

    /// Gets an empty queue ready for `count` values. See [`warmed`].
    #[cold]
    pub fn warm(&mut self, count: usize) {
        self.values = warmed(mem::take(&mut self.values), count);
    }

    #[inline(always)]
    pub fn push(&mut self, index: u64, result: Result<T, JoinError>) {
        match result {
            Ok(value) => {
                if mem::replace(&mut self.continues, index + 1) != index {
                    self.mark(index, None);
                }
                self.values.push_back(value);
                self.pushed = self.pushed.wrapping_add(1);
            }
            Err(error) => self.mark(index, Some(error)),
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<(u64, Result<T, JoinError>)> {
        if self
            .marks
            .front()
            .is_some_and(|mark| mark.place == self.popped)
        {
            let Mark { index, error, .. } = self.marks.pop_front()?;
            match error {
                Some(error) => return Some((index, Err(error))),
                None => self.next = index,
            }
        }
        let value = self.values.pop_front()?;
        self.popped = self.popped.wrapping_add(1);
        self.next += 1;
        Some((self.next - 1, Ok(value)))
    }

    /// Moves the values up to the next mark `into` another queue, if there are several and the
    /// first has the `wanted` index. Returns their indices. The copy also overlaps their cache misses.
    #[inline]
    pub fn pop_run(&mut self, wanted: Option<u64>, into: &mut VecDeque<T>) -> Option<Range<u64>> {
        let before_mark = self
            .marks
            .front()
            .map(|mark| mark.place.wrapping_sub(self.popped));
        let count = before_mark.unwrap_or(self.values.len());
        if count < threshold(RUN) as usize || wanted.is_some_and(|index| index != self.next) {
            return None;
        }
        match before_mark {
            None => into.append(&mut self.values),
            Some(_) => into.extend(self.values.drain(..count)),
        }
        self.popped = self.popped.wrapping_add(count);
        self.next += count as u64;
        Some(self.next - count as u64..self.next)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Result<T, JoinError>> {
        iter::from_fn(|| Some(self.pop()?.1))
    }

    fn mark(&mut self, index: u64, error: Option<JoinError>) {
        let place = self.pushed;
        self.marks.push_back(Mark {
            place,
            index,
            error,
        });
    }
}
