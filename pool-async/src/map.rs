//! A concurrent map as a stream.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::{FusedStream, Stream};
use pool_sync::common::{Details, Job, Member, Shared, Submission, Window};

use crate::executor::Futures;
use crate::group::want_members;
use crate::task::Outside;

type MakeJob<Item, T> = dyn FnMut(Item, Member<Futures, T>, Option<Details>) -> Job<Futures> + Send;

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
pub struct Map<S: Stream, T> {
    window: Window<Futures, T>,
    /// `None` once it has ended.
    input: Option<Pin<Box<S>>>,
    make_job: Box<MakeJob<S::Item, T>>,
    /// An item that has been pulled, and waits for room in the pool.
    unsent: Option<Submission<Futures>>,
    /// The item that the stream is driving itself.
    own: Option<Outside>,
}

impl<S: Stream, T: Send + 'static> Map<S, T> {
    pub(crate) fn new<F>(
        pool: &Arc<Shared<Futures>>,
        input: S,
        ordered: bool,
        mut f: impl FnMut(S::Item) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = T> + Send + 'static,
    {
        Self {
            window: Window::new(pool, ordered, None),
            input: Some(Box::pin(input)),
            make_job: Box::new(move |item, member, details| Shared::job(f(item), member, details)),
            unsent: None,
            own: None,
        }
    }
}

impl<S: Stream, T> Map<S, T> {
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

    /// Pulls and submits one item. Pending also if the window is full or the input has ended.
    #[inline]
    fn pull(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let has_room = self.window.has_room();
        let batch = &mut self.window.batch;
        let submission = match (&mut self.unsent, &mut self.input) {
            (Some(submission), _) => submission,
            (unsent, Some(input)) if has_room => {
                let Some(item) = ready!(input.as_mut().poll_next(cx)) else {
                    self.input = None;
                    return Poll::Pending;
                };
                let job = (self.make_job)(item, batch.member(), batch.pool.details(None, false));
                unsent.insert(Submission::plain(job))
            }
            _ => return Poll::Pending,
        };
        let answer = ready!(submission.poll(&batch.pool, cx.waker()));
        self.unsent = None;
        batch.add(batch.pool.keep_if_refused(answer));
        Poll::Ready(())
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

    /// A consumer that is busy elsewhere must not hold a turn that other submitters wait behind.
    fn leave_the_line(&mut self) {
        if let Some(submission) = &mut self.unsent {
            submission.give_up(&self.window.batch.pool);
        }
    }

    fn next_output(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, crate::JoinError>>> {
        if self.window.is_well_ahead()
            && let Some(result) = self.window.take(None)
        {
            return Poll::Ready(Some(result));
        }
        let more = (0..Window::<Futures, T>::STRIDE).all(|_| self.pull(cx).is_ready());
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
        Poll::Ready(None)
    }
}

impl<S: Stream, T> Stream for Map<S, T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let this = self.get_mut();
        let result = ready!(this.next_output(cx));
        this.leave_the_line();
        Poll::Ready(result.map(Window::<Futures, T>::value_or_panic))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let input = self
            .input
            .as_ref()
            .map_or((0, Some(0)), |input| input.size_hint());
        self.window
            .size_hint(input, usize::from(self.unsent.is_some()))
    }
}

impl<S: Stream, T> FusedStream for Map<S, T> {
    fn is_terminated(&self) -> bool {
        self.input.is_none() && self.window.ahead() == 0
    }
}

impl<S: Stream, T> Drop for Map<S, T> {
    fn drop(&mut self) {
        self.leave_the_line();
    }
}

impl<S: Stream, T> fmt::Debug for Map<S, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.window.fmt(f)
    }
}
