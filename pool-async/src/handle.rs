//! Submitting, composing and observing.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use futures_core::Stream;
use pool_sync::common::{Handout, Shared, States};

use crate::executor::Futures;
use crate::{Admitted, Group, ItemFn, JoinError, JoinHandle, Map, Rejected, Stats, TaskBuilder};

type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// A way to submit to a [`Pool`](crate::Pool) and to observe it, from any task or thread.
///
/// A handle is cheap to clone, cannot control the pool, and never keeps it open.
///
/// The `async` forms wait for room, in order of arrival. Each accepts its task only in the poll
/// that returns `Ok`, so dropping one midway submits nothing. The `try_` forms are plain calls.
///
/// One of the pool's own tasks never waits for room, which it might be the only one able to make:
/// what it submits with `execute` or `spawn` is queued beyond the capacity.
#[derive(Clone)]
pub struct Handle {
    pub(crate) shared: Arc<Shared<Futures>>,
}

impl Handle {
    /// Submits a future, and drops its output. A full queue is met as [`WhenFull`](crate::WhenFull)
    /// says.
    ///
    /// # Errors
    ///
    /// Hands the future back if the pool is closed, if it has no worker and the executor takes none,
    /// or if [`WhenFull::DiscardOldest`](crate::WhenFull) finds nothing to discard.
    #[inline]
    pub fn execute<F>(
        &self,
        future: F,
    ) -> impl Future<Output = Result<Admitted, Rejected<F>>> + Send
    where
        F: Future + Send + 'static,
    {
        self.task().execute(future)
    }

    /// Submits a future, and returns a handle to its output.
    ///
    /// # Errors
    ///
    /// As for [`execute`](Self::execute).
    #[inline]
    pub fn spawn<F>(
        &self,
        future: F,
    ) -> impl Future<Output = Result<JoinHandle<F::Output>, Rejected<F>>> + Send
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.task().spawn(future)
    }

    /// Like [`execute`](Self::execute), but never waits or discards.
    ///
    /// # Errors
    ///
    /// Also with [`Reason::Full`](crate::Reason) at a full queue.
    #[inline]
    pub fn try_execute<F>(&self, future: F) -> Result<Admitted, Rejected<F>>
    where
        F: Future + Send + 'static,
    {
        self.task().try_execute(future)
    }

    /// Like [`spawn`](Self::spawn), but never waits or discards.
    ///
    /// # Errors
    ///
    /// Also with [`Reason::Full`](crate::Reason) at a full queue.
    #[inline]
    pub fn try_spawn<F>(&self, future: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.task().try_spawn(future)
    }

    /// Like [`try_spawn`](Self::try_spawn), but never queues.
    ///
    /// # Errors
    ///
    /// With [`Reason::Busy`](crate::Reason) if no worker is free or the pool is paused.
    #[inline]
    pub fn try_start<F>(&self, future: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.task().try_start(future)
    }

    /// Awaits room for a future, and then its output.
    ///
    /// It does nothing until it is polled, and dropping it [cancels](JoinHandle::cancel) the task. A
    /// refusal shows in [`JoinError::rejected`].
    pub fn run<F>(
        &self,
        future: F,
    ) -> impl Future<Output = Result<F::Output, JoinError>> + Send + use<F>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.task().run(future)
    }

    /// Gives a task a label, a priority or an interrupt hook.
    #[inline]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(&self.shared)
    }

    /// Like [`execute`](Self::execute) for each future in turn, but admits many at a time.
    ///
    /// If it is dropped while it waits for room, the futures accepted so far run, and the rest are
    /// dropped. It pulls up to 128 from the iterator before it submits the first of them.
    ///
    /// # Errors
    ///
    /// At the first refusal, hands back that future and all after it.
    pub fn execute_all<F>(
        &self,
        futures: impl IntoIterator<Item = F, IntoIter: Send>,
    ) -> impl Future<Output = Result<(), Rejected<Vec<F>>>> + Send
    where
        F: Future + Send + 'static,
    {
        self.shared.submit_all::<F, F::Output>(futures.into_iter())
    }

    /// Runs the future that `f` makes of each item on the pool, and yields the outputs in order. See
    /// [`Map`].
    pub fn map<S, F, Fut>(&self, items: S, f: F) -> Map<S, F, Fut::Output>
    where
        S: Stream,
        F: FnMut(S::Item) -> Fut,
        Fut: Future<Output: Send> + Send + 'static,
    {
        Map::new(&self.shared, items, true, f)
    }

    /// Like [`map`](Self::map), but yields the outputs as they come.
    pub fn map_unordered<S, F, Fut>(&self, items: S, f: F) -> Map<S, F, Fut::Output>
    where
        S: Stream,
        F: FnMut(S::Item) -> Fut,
        Fut: Future<Output: Send> + Send + 'static,
    {
        Map::new(&self.shared, items, false, f)
    }

    /// Like [`map`](Self::map), with reusable state such as a buffer or a connection.
    ///
    /// `init` runs on the pool, once for each call of `f` that finds every state in use. The state of
    /// a call that panics or is cancelled is dropped. The future is boxed because it borrows.
    ///
    /// ```
    /// # use futures_lite::{StreamExt, future, stream};
    /// let pool = pool_async::Pool::new(4, pool_async::Threads::new(2));
    /// let lengths = pool.map_init(stream::iter([7, 42]), String::new, |buffer, n| {
    ///     Box::pin(async move {
    ///         buffer.clear();
    ///         buffer.push_str(&n.to_string());
    ///         buffer.len()
    ///     })
    /// });
    /// assert_eq!(future::block_on(lengths.collect::<Vec<_>>()), [1, 2]);
    /// ```
    pub fn map_init<S, State, T, I, F>(
        &self,
        items: S,
        init: I,
        f: F,
    ) -> Map<S, impl ItemFn<S::Item, T> + use<S, State, T, I, F>, T>
    where
        S: Stream<Item: Send + 'static>,
        State: Send + 'static,
        I: Fn() -> State + Send + Sync + 'static,
        T: Send + 'static,
        F: for<'a> Fn(&'a mut State, S::Item) -> Boxed<'a, T> + Send + Sync + 'static,
    {
        let mut shared = Handout::new(Arc::new((States::new(init), f)));
        self.map(items, move |item| {
            let shared = shared.share();
            async move {
                let (states, f) = &**shared;
                let mut state = states.take();
                let value = f(&mut state, item).await;
                states.put_back(state);
                value
            }
        })
    }

    /// An empty set of tasks that are joined and cancelled together.
    pub fn group<T: Send + 'static>(&self) -> Group<T> {
        Group::new(&self.shared)
    }

    /// The pool's figures.
    #[must_use]
    pub fn stats(&self) -> Stats {
        self.shared.stats()
    }

    /// Waits until nothing is queued or running. The pool stays open.
    ///
    /// # Panics
    ///
    /// If awaited by one of the pool's own tasks, which would wait for itself.
    pub async fn wait_idle(&self) {
        self.shared.wait_idle().await;
    }

    /// The pool's name.
    #[must_use]
    pub fn name(&self) -> &str {
        self.shared.name()
    }

    /// Whether any kind of shutdown has begun.
    #[must_use]
    pub fn is_closed(&self) -> bool {
        self.shared.is_closed()
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shared.describe("Handle", f)
    }
}
