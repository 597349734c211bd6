//! Submitting, composing and observing.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use crate::common::{Shared, States, Window};
use crate::function::{Function, Plain, WithState};
use crate::parker::{block_on, polling};
use crate::worker::Threads;
use crate::{
    Admitted, Group, JoinError, JoinHandle, Map, Rejected, Scope, Stats, Task, TaskBuilder, scope,
};

/// A way to submit to a [`Pool`](crate::Pool) and to observe it, from any thread or task.
///
/// A handle is cheap to clone, cannot control the pool, and never keeps it open.
///
/// | Method | Gives a result | With no worker free | At a full queue |
/// |---|---|---|---|
/// | [`execute`](Self::execute) | no | queues | follows [`WhenFull`](crate::WhenFull) |
/// | [`spawn`](Self::spawn), [`run`](Self::run) | yes | queues | follows [`WhenFull`](crate::WhenFull) |
/// | [`try_execute`](Self::try_execute) | no | queues | refuses |
/// | [`try_spawn`](Self::try_spawn) | yes | queues | refuses |
/// | [`try_start`](Self::try_start) | yes | refuses | refuses |
///
/// One of the pool's own tasks never waits for room, which it might be the only one able to make:
/// what it submits with `execute` or `spawn` is queued beyond the capacity.
#[derive(Clone)]
pub struct Handle {
    pub(crate) shared: Arc<Shared<Threads>>,
}

impl Handle {
    /// Submits a task, and drops whatever it returns.
    ///
    /// # Errors
    ///
    /// Hands the task back if the pool is closed, if it has no worker and cannot start one, or if
    /// [`WhenFull::DiscardOldest`](crate::WhenFull) finds nothing to discard.
    #[inline]
    pub fn execute<F>(&self, task: F) -> Result<Admitted, Rejected<F>>
    where
        F: Task + Send + 'static,
    {
        self.task().execute(task)
    }

    /// Submits a task, and returns a handle to its result.
    ///
    /// # Errors
    ///
    /// As for [`execute`](Self::execute).
    #[inline]
    pub fn spawn<F>(&self, task: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Task<Output: Send> + Send + 'static,
    {
        self.task().spawn(task)
    }

    /// Like [`execute`](Self::execute), but never waits or discards.
    ///
    /// # Errors
    ///
    /// Also with [`Reason::Full`](crate::Reason) at a full queue.
    #[inline]
    pub fn try_execute<F>(&self, task: F) -> Result<Admitted, Rejected<F>>
    where
        F: Task + Send + 'static,
    {
        self.task().try_execute(task)
    }

    /// Like [`spawn`](Self::spawn), but never waits or discards.
    ///
    /// # Errors
    ///
    /// Also with [`Reason::Full`](crate::Reason) at a full queue.
    #[inline]
    pub fn try_spawn<F>(&self, task: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Task<Output: Send> + Send + 'static,
    {
        self.task().try_spawn(task)
    }

    /// Like [`spawn`](Self::spawn), but never queues.
    ///
    /// # Errors
    ///
    /// Also with [`Reason::Busy`](crate::Reason) if no worker is free or the pool is paused.
    #[inline]
    pub fn try_start<F>(&self, task: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Task<Output: Send> + Send + 'static,
    {
        self.task().try_start(task)
    }

    /// Runs a task from async code, on any executor.
    ///
    /// The future does nothing until it is polled. It then awaits room in the queue, and the result.
    /// Dropping it [cancels](JoinHandle::cancel) the task. A refusal shows in
    /// [`JoinError::rejected`]. Once it has been woken for room, that room is kept for it until it is
    /// polled or dropped.
    ///
    /// ```
    /// # futures_lite::future::block_on(async {
    /// let pool = pool_sync::Pool::new(2);
    /// assert_eq!(pool.run(|| 6 * 7).await.unwrap(), 42);
    /// # });
    /// ```
    pub fn run<F>(
        &self,
        task: F,
    ) -> impl Future<Output = Result<F::Output, JoinError>> + Send + use<F>
    where
        F: Task<Output: Send> + Send + 'static,
    {
        self.task().run(task)
    }

    /// Gives a task a label, a priority, an interrupt hook or a limit on its wait for room.
    #[inline]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(&self.shared)
    }

    /// Like [`execute`](Self::execute) for each task in turn, but admits many at a time.
    ///
    /// It pulls up to 128 tasks from the iterator before it submits the first of them.
    ///
    /// # Errors
    ///
    /// At the first refusal, hands back that task and all after it, so the iterator must end.
    pub fn execute_all<F>(&self, tasks: impl IntoIterator<Item = F>) -> Result<(), Rejected<Vec<F>>>
    where
        F: Task + Send + 'static,
    {
        block_on(polling(pin!(
            self.shared.submit_all::<F, F::Output>(tasks.into_iter())
        )))
    }

    /// Runs tasks that borrow from the caller, and returns when all have ended. See [`Scope`].
    ///
    /// ```
    /// let pool = pool_sync::Pool::new(4);
    /// let mut numbers = [1, 2, 3, 4];
    /// pool.scope(|s| {
    ///     for chunk in numbers.chunks_mut(2) {
    ///         s.execute(|| chunk.reverse());
    ///     }
    /// });
    /// assert_eq!(numbers, [2, 1, 4, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Once every task has ended, with the panic of `body`, or else that of a task nobody joined.
    pub fn scope<'env, T>(
        &self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
    ) -> T {
        scope::run(&self.shared, body)
    }

    /// Applies `f` to each item on the pool, and yields the results in order. See [`Map`].
    pub fn map<I, T>(
        &self,
        items: I,
        f: impl Fn(I::Item) -> T + Send + Sync + 'static,
    ) -> Map<'static, I::IntoIter, T>
    where
        I: IntoIterator<Item: Send + 'static>,
        T: Send + 'static,
    {
        self.map_in(items.into_iter(), true, Plain(f))
    }

    /// Like [`map`](Self::map), but yields the results as they come.
    pub fn map_unordered<I, T>(
        &self,
        items: I,
        f: impl Fn(I::Item) -> T + Send + Sync + 'static,
    ) -> Map<'static, I::IntoIter, T>
    where
        I: IntoIterator<Item: Send + 'static>,
        T: Send + 'static,
    {
        self.map_in(items.into_iter(), false, Plain(f))
    }

    /// Like [`map`](Self::map), with reusable state such as a buffer or a connection.
    ///
    /// `init` runs on the pool, once for each call of `f` that finds every state in use. The state of
    /// a call that panics is dropped.
    pub fn map_init<I, S, T>(
        &self,
        items: I,
        init: impl Fn() -> S + Send + Sync + 'static,
        f: impl Fn(&mut S, I::Item) -> T + Send + Sync + 'static,
    ) -> Map<'static, I::IntoIter, T>
    where
        I: IntoIterator<Item: Send + 'static>,
        S: Send + 'static,
        T: Send + 'static,
    {
        let f = WithState(States::new(init), f);
        self.map_in(items.into_iter(), true, f)
    }

    fn map_in<I, T>(
        &self,
        input: I,
        ordered: bool,
        f: impl Function<I::Item, Output = T> + 'static,
    ) -> Map<'static, I, T>
    where
        I: Iterator<Item: Send + 'static>,
        T: Send + 'static,
    {
        Map::new(Window::new(&self.shared, ordered, None), input, f, ())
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

    /// Blocks until nothing is queued or running. The pool stays open.
    ///
    /// # Panics
    ///
    /// If called from one of the pool's own tasks, which would wait for itself.
    pub fn wait_idle(&self) {
        block_on(polling(pin!(self.shared.wait_idle())));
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
