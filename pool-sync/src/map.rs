//! A parallel map as a lazy iterator.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use pool_core::Ticket;

use crate::admit::admit_or_keep;
use crate::common::{Details, Ending, Member, Runs, Shared, States, Window};
use crate::group::lend_a_hand;
use crate::parker::{Deadline, block_on, block_until};
use crate::worker::Threads;
use crate::{JoinError, task};

/// The longest that a result waits for others to join it, in a map that is far ahead of its workers.
const GATHER: Duration = Duration::from_millis(1);

/// Results gather only once more than `PATIENCE` of up to `RESULTS` have had to be waited for.
/// The smallest items come in runs by themselves.
const PATIENCE: u32 = 2;
const RESULTS: u32 = 256;

/// Submits one item under an index, and returns its ticket if the pool accepted it.
type Submit<'a, Item> = dyn FnMut(Item, u64) -> Option<Ticket> + Send + Sync + 'a;

/// An item as a task. Its sink has the function, so that one counted reference serves for both.
pub(crate) struct Input<Item>(Item);

/// The sink of an [`Input`], with the function and whatever else the map's tasks share.
pub(crate) type Call<T, F, X> = Member<Threads, T, (Arc<F>, X)>;

impl<Item, T: Send, F, X> Runs<Input<Item>, Call<T, F, X>> for Threads
where
    F: Fn(Item) -> T + Send + Sync,
    X: Send + Sync,
{
    #[inline(always)]
    fn start(
        Input(item): Input<Item>,
        sink: Call<T, F, X>,
        details: Option<Details>,
        ending: &mut Ending<'_, Self>,
    ) {
        task::run(|sink| (sink.shared().0)(item), sink, details, ending);
    }
}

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
    /// Results given out lately, and how many of them had to be waited for.
    results: u32,
    waits: u32,
    /// Has the function, and so comes after `window`.
    submit: Box<Submit<'a, I::Item>>,
}

impl<I: Iterator<Item: Send + 'static>, T: Send + 'static> Map<'static, I, T> {
    pub(crate) fn owned(
        pool: &Arc<Shared<Threads>>,
        input: I,
        ordered: bool,
        f: impl Fn(I::Item) -> T + Send + Sync + 'static,
    ) -> Self {
        let (window, pool) = (Window::new(pool, ordered, None), pool.clone());
        Self::new(window, input, f, (), move |item, sink| {
            admit_or_keep(&pool, Shared::job(item, sink, pool.details(None, false)))
        })
    }
}

impl<'a, I: Iterator, T> Map<'a, I, T> {
    pub(crate) fn new<F: Send + Sync + 'a, X: Clone + Send + Sync + 'a>(
        window: Window<Threads, T>,
        input: I,
        f: F,
        shared: X,
        submit: impl Fn(Input<I::Item>, Call<T, F, X>) -> Option<Ticket> + Send + Sync + 'a,
    ) -> Self
    where
        T: Send + 'a,
    {
        let mut sinks = window.batch.members_sharing((Arc::new(f), shared));
        Self {
            window,
            input: Some(input),
            results: 0,
            waits: 0,
            submit: Box::new(move |item, index| submit(Input(item), sinks.sink(index))),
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

    fn next_result(&mut self) -> Option<Result<T, JoinError>> {
        self.results += 1;
        if self.results == RESULTS {
            (self.results, self.waits) = (0, 0);
        }
        if self.window.is_well_ahead()
            && let Some(result) = self.window.take(None)
        {
            return Some(result);
        }
        let mut more = self.pull_stride();
        if self.window.ahead() == 0 {
            return None;
        }
        if let Some(result) = self.window.take(None) {
            return Some(result);
        }
        // Waking for each small result would take a good part of a core from the workers.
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
        (0..Window::<Threads, T>::STRIDE).all(|_| self.pull())
    }

    /// Pulls and submits one item. Returns false if the window is full or the input has ended.
    #[inline]
    fn pull(&mut self) -> bool {
        let Some(input) = self.input.as_mut().filter(|_| self.window.has_room()) else {
            return false;
        };
        let Some(item) = input.next() else {
            self.input = None;
            return false;
        };
        let ticket = (self.submit)(item, self.window.batch.next_index());
        self.window.batch.add(ticket);
        true
    }
}

impl<I: Iterator, T> Iterator for Map<'_, I, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.next_result().map(Window::<Threads, T>::value_or_panic)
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

/// Makes the function of a `map` from those of a `map_init`.
pub(crate) fn with_state<S, Item, T>(
    init: impl Fn() -> S,
    f: impl Fn(&mut S, Item) -> T,
) -> impl Fn(Item) -> T {
    let states = States::new(init);
    move |item| {
        let mut state = states.take();
        let value = f(&mut state, item);
        states.put_back(state);
        value
    }
}
