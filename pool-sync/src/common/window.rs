//! A map's window: how far ahead of its consumer it runs, and the order of its results.

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::Waker;

use super::{Batch, JoinError, Returns, Runtime, Shared};

pub struct Window<R: Runtime, T> {
    pub batch: Batch<R, T>,
    size: usize,
    workers: usize,
    /// See [`is_well_ahead`](Self::is_well_ahead).
    enough: usize,
    ordered: bool,
    /// How many of the next values the batch has [claimed](Batch::claim). They count as emitted.
    ready: usize,
    /// Those beyond this many can be given out with the map still well ahead.
    keep: usize,
    /// Results from index `emitted` on, with gaps for those still to come.
    early: VecDeque<Option<Result<T, JoinError>>>,
    /// How many results of `early` are there.
    held: usize,
    emitted: u64,
}

impl<R: Runtime, T> Window<R, T> {
    /// The largest default size. A map also pulls at most this many items before it looks for a
    /// result, so that an endless input and an unbounded window still yield.
    pub const STRIDE: usize = 1024;

    pub fn new(pool: &Arc<Shared<R>>, ordered: bool, scope: Option<Arc<Returns<R>>>) -> Self {
        let workers = pool.stats().max_workers;
        let mut window = Self {
            batch: Batch::map(pool, scope),
            size: 0,
            enough: 0,
            workers,
            ordered,
            ready: 0,
            keep: 0,
            early: VecDeque::new(),
            held: 0,
            emitted: 0,
        };
        window.resize(workers.saturating_mul(4).min(Self::STRIDE));
        window
    }

    #[track_caller]
    pub fn resize(&mut self, size: usize) {
        assert!(
            size != 0,
            "invalid window(0): a map needs room for at least one item"
        );
        (self.size, self.keep) = (size, usize::MAX);
        self.enough = ((size / 2).min(Self::STRIDE) + self.slack()).max(self.workers.min(size - 1));
    }

    /// The last few items of a run end only once a worker has fetched the next, and so the map does
    /// not wait for them before it pulls.
    fn slack(&self) -> usize {
        self.size.min(Self::STRIDE) / 64
    }

    /// The map is about to pull a run of items.
    #[inline]
    pub(crate) fn order_results(&mut self) {
        self.batch
            .order_results(self.batch.len().saturating_sub(self.slack()));
    }

    /// Items pulled whose results have not been given out.
    #[inline]
    pub fn ahead(&self) -> usize {
        self.batch.len() + self.held + self.ready
    }

    #[inline]
    pub fn room(&self) -> usize {
        self.size.saturating_sub(self.ahead())
    }

    /// Whether the workers have enough to go on with, so that a result that is ready may be given
    /// out before pulling more. Submitting in runs costs less than one item for each result.
    ///
    /// While a whole window ends in the time of a spin, one item ahead is enough.
    #[inline]
    pub fn is_well_ahead(&self) -> bool {
        self.ahead() > self.enough()
    }

    #[inline]
    fn enough(&self) -> usize {
        if self.batch.lookout.saw_all {
            self.enough.min(1)
        } else {
            self.enough
        }
    }

    /// Takes a value that is at hand, if the map is known to be well ahead.
    #[inline(always)]
    pub fn take_spare(&mut self) -> Option<T> {
        (self.ready > self.keep).then(|| self.take_ready())?
    }

    #[inline(always)]
    fn take_ready(&mut self) -> Option<T> {
        self.ready -= 1;
        self.batch.take_claimed()
    }

    /// How many items must be out for the workers to be in no danger of running short.
    pub(crate) fn reserve(&self) -> usize {
        self.workers.saturating_mul(4)
    }

    /// The map's size hint, given that of its input.
    pub fn size_hint(&self, (low, high): (usize, Option<usize>)) -> (usize, Option<usize>) {
        let ahead = self.ahead();
        (
            low.saturating_add(ahead),
            high.and_then(|high| high.checked_add(ahead)),
        )
    }

    /// Takes the next result. With none, `waker` is woken when there may be one.
    #[inline(always)]
    pub fn take(&mut self, waker: Option<&Waker>) -> Option<Result<T, JoinError>> {
        let result = match self.ready {
            0 => self.take_from_batch(waker),
            _ => self.take_ready().map(Ok),
        };
        self.keep = self.enough().saturating_sub(self.batch.len() + self.held);
        result
    }

    fn take_from_batch(&mut self, waker: Option<&Waker>) -> Option<Result<T, JoinError>> {
        let result = if self.ordered {
            self.take_in_order(waker)?
        } else {
            self.batch.take(waker)?.1
        };
        if self.held == 0 {
            self.early.shrink_to(Self::STRIDE);
            let wanted = self.ordered.then_some(self.emitted);
            self.ready = self.batch.claim(wanted);
            self.emitted += self.ready as u64;
        }
        Some(result)
    }

    /// A map's tasks are cancelled only when it is dropped, so any error that it sees is a panic.
    #[inline]
    pub fn value_or_panic(result: Result<T, JoinError>) -> T {
        result.unwrap_or_else(|error| resume_unwind(error.into_panic()))
    }

    #[inline(always)]
    fn take_in_order(&mut self, waker: Option<&Waker>) -> Option<Result<T, JoinError>> {
        let result = loop {
            if self.held != 0
                && let Some(result) = self.early[0].take()
            {
                self.held -= 1;
                break result;
            }
            let (index, result) = self.batch.take(waker)?;
            if index == self.emitted {
                break result;
            }
            self.hold(index, result);
        };
        self.early.pop_front();
        self.emitted += 1;
        Some(result)
    }

    /// Keeps a result that is early, and the run that follows it.
    #[inline(never)]
    fn hold(&mut self, index: u64, result: Result<T, JoinError>) {
        let (place, run) = (
            (index - self.emitted) as usize,
            self.batch.claim(Some(index + 1)),
        );
        if place + run >= self.early.len() {
            self.early.resize_with(place + run + 1, || None);
        }
        self.early[place] = Some(result);
        for later in self.early.range_mut(place + 1..place + 1 + run) {
            *later = self.batch.take_claimed().map(Ok);
        }
        self.held += 1 + run;
    }
}

impl<R: Runtime, T> Unpin for Window<R, T> {}

impl<R: Runtime, T> Drop for Window<R, T> {
    fn drop(&mut self) {
        for result in self.early.drain(..) {
            self.batch.pool.dispose(result);
        }
    }
}

impl<R: Runtime, T> std::fmt::Debug for Window<R, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Map")
            .field("window", &self.size)
            .field("ahead", &self.ahead())
            .finish_non_exhaustive()
    }
}
