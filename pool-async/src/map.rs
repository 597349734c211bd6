//! A concurrent map as a stream.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::{FusedStream, Stream};
use pool_sync::common::{Shared, Submission, Terms, Window};

use crate::JoinError;
use crate::courier::Courier;
use crate::executor::Futures;
use crate::group::want_members;
use crate::task::Outside;

/// A function from an item to a future of `T`, as in the type that
/// [`Handle::map_init`](crate::Handle::map_init) returns. Every such closure is one.
///
/// Unlike `impl FnMut`, `impl ItemFn` can leave the future's type unnamed, and so unboxed.
pub trait ItemFn<Item, T>: FnMut(Item) -> <Self as ItemFn<Item, T>>::Future {
    /// What the function returns.
    type Future: Future<Output = T> + Send + 'static;
}

impl<Item, Fut, F> ItemFn<Item, Fut::Output> for F
where
    F: FnMut(Item) -> Fut,
    Fut: Future + Send + 'static,
{
    type Future = Fut;
}

/// The outputs of [`Handle::map`](crate::Handle::map) and its relatives.
///
/// It is lazy, and pulls its input in the consumer's task, at most a [`window`](Self::window)
/// ahead. Each item is one task, which goes on while the consumer is busy with an output.
///
/// - Dropping it cancels the rest.
/// - A task's panic resumes in the consumer, in that item's turn.
/// - Futures that the pool refuses or sheds are driven by the stream itself, one at a time, so the
///   output is never cut short.
///
/// ```
/// # use futures_lite::{StreamExt, future, stream};
/// let pool = pool_async::Pool::new(8, pool_async::Threads::new(2));
/// let squares = pool.map(stream::iter(1..=4), |n| async move { n * n });
/// assert_eq!(future::block_on(squares.collect::<Vec<_>>()), [1, 4, 9, 16]);
/// ```
#[must_use = "a map does nothing unless it is polled"]
pub struct Map<S, F, T> {
    window: Window<Futures, T>,
    /// `None` once it has ended.
    input: Option<Pin<Box<S>>>,
    f: F,
    /// The last item pulled, while it waits for room in the pool.
    unsent: Option<Arc<Courier>>,
    /// The item that the stream is driving itself.
    own: Option<Outside>,
}

// The input is boxed, and `f` is never pinned.
impl<S, F, T> Unpin for Map<S, F, T> {}

impl<S, F, T> Map<S, F, T> {
    pub(crate) fn new(pool: &Arc<Shared<Futures>>, input: S, ordered: bool, f: F) -> Self {
        Self {
            window: Window::new(pool, ordered, None),
            input: Some(Box::pin(input)),
            f,
            unsent: None,
            own: None,
        }
    }

    /// How many items may be pulled ahead of the outputs given out. The default is four times the
    /// pool's `max_workers`, and at most 1,024.
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    #[track_caller]
    pub fn window(mut self, size: usize) -> Self {
        self.window.resize(size);
        self
    }

    /// Drives one item that the pool gave back. Ready when that has ended.
    fn drive(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let batch = &self.window.batch;
        if self.own.is_none() {
            self.own = batch
                .take_returned(Some(cx.waker()))
                .map(|job| Outside::new(&batch.pool, job));
        }
        let Some(own) = &mut self.own else {
            return Poll::Pending;
        };
        ready!(Pin::new(own).poll(cx));
        self.own = None;
        Poll::Ready(())
    }
}

impl<S, F, Fut> Map<S, F, Fut::Output>
where
    S: Stream,
    F: FnMut(S::Item) -> Fut,
    Fut: Future<Output: Send> + Send + 'static,
{
    /// Pulls and submits one item. Pending also if the window is full or the input has ended.
    #[inline]
    fn pull(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(courier) = &self.unsent {
            self.window.batch.set_last(ready!(courier.poll(cx.waker())));
            self.unsent = None;
        }
        let Some(input) = self.input.as_mut().filter(|_| self.window.room() != 0) else {
            return Poll::Pending;
        };
        let Some(item) = ready!(input.as_mut().poll_next(cx)) else {
            self.input = None;
            return Poll::Pending;
        };
        let batch = &mut self.window.batch;
        let job = Shared::job(
            (self.f)(item),
            batch.member(),
            batch.pool.details(None, false),
        );
        let mut submission = Submission::new(job, Terms::default());
        match submission.attempt(&batch.pool) {
            Poll::Ready(answer) => batch.add(batch.pool.keep_if_refused(answer)),
            Poll::Pending => {
                batch.add(None);
                self.unsent = Some(Courier::send(&batch.pool, submission));
            }
        }
        Poll::Ready(())
    }

    fn poll_result(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Fut::Output, JoinError>>> {
        if self.window.is_well_ahead()
            && let Some(result) = self.window.take(None)
        {
            return Poll::Ready(Some(result));
        }
        let more = (0..Window::<Futures, Fut::Output>::STRIDE).all(|_| self.pull(cx).is_ready());
        while !self.is_terminated() {
            if let Some(result) = self.window.take(Some(cx.waker())) {
                return Poll::Ready(Some(result));
            }
            if self.drive(cx).is_pending() {
                want_members(&mut self.window.batch);
                if more {
                    cx.waker().wake_by_ref();
                }
                return Poll::Pending;
            }
        }
        self.window.batch.trim();
        Poll::Ready(None)
    }
}

impl<S, F, Fut> Stream for Map<S, F, Fut::Output>
where
    S: Stream,
    F: FnMut(S::Item) -> Fut,
    Fut: Future<Output: Send> + Send + 'static,
{
    type Item = Fut::Output;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Fut::Output>> {
        let this = self.get_mut();
        if let Some(value) = this.window.take_spare() {
            return Poll::Ready(Some(value));
        }
        let result = ready!(this.poll_result(cx));
        Poll::Ready(result.map(Window::<Futures, _>::value_or_panic))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let input = self
            .input
            .as_ref()
            .map_or((0, Some(0)), |input| input.size_hint());
        self.window.size_hint(input)
    }
}

impl<S, F, T> FusedStream for Map<S, F, T>
where
    Self: Stream,
{
    fn is_terminated(&self) -> bool {
        self.input.is_none() && self.window.ahead() == 0
    }
}

impl<S, F, T> Drop for Map<S, F, T> {
    fn drop(&mut self) {
        if let Some(courier) = &self.unsent {
            self.window.batch.set_last(courier.recall());
        }
    }
}

impl<S, F, T> fmt::Debug for Map<S, F, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.window.fmt(f)
    }
}
