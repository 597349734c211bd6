//! A parallel map as a lazy iterator.

use std::fmt;
use std::iter::FusedIterator;
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::JoinError;
use crate::common::{Batch, Window};
use crate::feed::{Feeder, Home};
use crate::function::Function;
use crate::group::lend_a_hand;
use crate::parker::{Deadline, block_on, block_until};
use crate::worker::Threads;

/// The longest that a result waits for others to join it, in a map that is far ahead of its workers.
const GATHER: Duration = Duration::from_millis(1);

/// Results gather only once more than `PATIENCE` of up to `RESULTS` have had to be waited for.
/// The smallest items come in runs by themselves.
const PATIENCE: u32 = 2;
const RESULTS: u64 = 256;

/// Pulls and submits so many items. Returns false if the input ends first.
///
/// It does not name the input's type, or what that borrows would stay borrowed until the map's drop.
type Pull<'a, Item, T> = dyn FnMut(&mut dyn Iterator<Item = Item>, &mut Batch<Threads, T>, usize) -> bool
    + Send
    + Sync
    + 'a;

/// The results of [`Handle::map`](crate::Handle::map) and its relatives.
///
/// It is lazy, and pulls its input on the consumer's thread, at most a [`window`](Self::window)
/// ahead. So the input may be endless, and need not be `Send`, but it must not wait for the map's own
/// output. Each item is one task.
///
/// - Dropping it cancels the rest, and does not wait for the items that are running.
/// - A task's panic resumes in the consumer, in that item's turn.
/// - If the pool refuses or sheds an item, the consumer runs it, so the output is never cut short.
///
/// ```
/// let pool = pool_sync::Pool::new(4);
/// let first_big = pool.map(1_u64.., |n| n * n).window(64).find(|&square| square > 1_000);
/// assert_eq!(first_big, Some(1_024));
/// ```
#[must_use = "a map does nothing unless it is iterated"]
pub struct Map<'a, I: Iterator, T> {
    window: Window<Threads, T>,
    /// `None` once it has ended.
    input: Option<I>,
    /// How many results had to be waited for since this many items had been pulled.
    counted_from: u64,
    waits: u32,
    /// Has the function, and so comes after `window`.
    pull: Box<Pull<'a, I::Item, T>>,
}

impl<'a, I: Iterator, T> Map<'a, I, T> {
    pub(crate) fn new(
        window: Window<Threads, T>,
        input: I,
        f: impl Function<I::Item, Output = T> + 'a,
        home: impl Home<'a>,
    ) -> Self
    where
        I::Item: Send + 'a,
        T: Send + 'a,
    {
        let mut feeder = Feeder::new(&window.batch, f, home);
        Self {
            window,
            input: Some(input),
            counted_from: 0,
            waits: 0,
            pull: Box::new(move |input, batch, count| feeder.pull(input, batch, count)),
        }
    }

    /// How many items may be pulled ahead of the results given out. The default is four times the
    /// pool's `max_workers`, and at most 1,024. Small items go faster with a wider one, where results
    /// may gather for up to a millisecond before they wake the consumer.
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    #[track_caller]
    pub fn window(mut self, size: usize) -> Self {
        self.window.resize(size);
        self
    }

    #[inline(never)]
    fn next_slowly(&mut self) -> Option<T> {
        self.next_result().map(Window::<Threads, T>::value_or_panic)
    }

    #[inline(always)]
    fn next_result(&mut self) -> Option<Result<T, JoinError>> {
        if self.window.is_well_ahead()
            && let Some(result) = self.window.take(None)
        {
            return Some(result);
        }
        let mut more = self.pull_stride();
        if self.window.ahead() == 0 {
            self.window.batch.trim();
            return None;
        }
        if let Some(result) = self.window.take(None) {
            return Some(result);
        }
        // Waking for each small result would take a good part of a core from the workers.
        let pulled = self.window.batch.next_index();
        if pulled - self.counted_from >= RESULTS {
            (self.counted_from, self.waits) = (pulled, 0);
        }
        self.waits += 1;
        self.window.batch.gather_above = (self.waits > PATIENCE).then(|| self.window.reserve());
        if self.window.batch.quorum() > 1 {
            let result = block_until(Deadline::after(Some(GATHER)), |waker| {
                self.poll(waker, &mut more)
            });
            if result.is_some() {
                return result;
            }
        }
        self.window.batch.gather_above = None;
        Some(block_on(|waker| self.poll(waker, &mut more)))
    }

    /// Takes the next result, or does what it can towards one. `more` is whether to go on pulling.
    fn poll(&mut self, waker: &Waker, more: &mut bool) -> Poll<Result<T, JoinError>> {
        loop {
            if let Some(result) = self.window.take(Some(waker)) {
                return Poll::Ready(result);
            }
            let helped = lend_a_hand(&mut self.window.batch, waker);
            if *more {
                *more = self.pull_stride();
            } else if !helped {
                return Poll::Pending;
            }
            // Results gather only during a sleep, which has a time limit.
            self.window.batch.gather_above = None;
        }
    }

    /// Pulls a run of items. Returns whether there may be more to pull.
    fn pull_stride(&mut self) -> bool {
        let Some(input) = &mut self.input else {
            return false;
        };
        let (room, most) = (self.window.room(), Window::<Threads, T>::STRIDE);
        self.window.order_results();
        if !(self.pull)(input, &mut self.window.batch, room.min(most)) {
            self.input = None;
        }
        self.input.is_some() && room > most
    }
}

impl<I: Iterator, T> Iterator for Map<'_, I, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.window.take_spare().or_else(|| self.next_slowly())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.window
            .size_hint(self.input.as_ref().map_or((0, Some(0)), I::size_hint))
    }
}

impl<I: ExactSizeIterator, T> ExactSizeIterator for Map<'_, I, T> {}

impl<I: Iterator, T> FusedIterator for Map<'_, I, T> {}

impl<I: Iterator, T> fmt::Debug for Map<'_, I, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.window.fmt(f)
    }
}
