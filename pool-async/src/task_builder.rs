//! Submitting one future, with or without options.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use pool_core::Mode;
use pool_sync::common::{Accepted, Nowhere, Options, Shared, Sink, Slot, Submission, Waiting};

use crate::executor::Futures;
use crate::{Admitted, JoinError, JoinHandle, Priority, Rejected};

/// Options for one task, from [`Handle::task`](crate::Handle::task).
///
/// ```
/// # futures_lite::future::block_on(async {
/// use pool_async::{Pool, Priority, Threads};
///
/// let pool = Pool::new(8, Threads::new(2));
/// let urgent = pool.task().label("health").priority(Priority::High);
/// assert_eq!(urgent.run(async { "ok" }).await.unwrap(), "ok");
/// # });
/// ```
#[must_use]
pub struct TaskBuilder<'a> {
    pool: &'a Arc<Shared<Futures>>,
    options: Options,
}

pool_sync::__task_setters!(TaskBuilder<'_>);

impl<'a> TaskBuilder<'a> {
    #[inline]
    pub(crate) fn new(pool: &'a Arc<Shared<Futures>>) -> Self {
        let options = Options::default();
        Self { pool, options }
    }

    /// See [`Handle::execute`](crate::Handle::execute).
    #[inline]
    pub fn execute<F>(self, future: F) -> impl Future<Output = Result<Admitted, Rejected<F>>> + Send
    where
        F: Future + Send + 'static,
    {
        self.submit(future, Nowhere::default(), |accepted| accepted.admitted)
    }

    /// See [`Handle::spawn`](crate::Handle::spawn).
    #[inline]
    pub fn spawn<F>(
        self,
        future: F,
    ) -> impl Future<Output = Result<JoinHandle<F::Output>, Rejected<F>>> + Send
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (pool, slot) = (self.pool, Slot::new());
        self.submit(future, slot.clone(), move |accepted| {
            JoinHandle::new(pool, accepted, slot)
        })
    }

    /// See [`Handle::try_execute`](crate::Handle::try_execute).
    #[inline]
    pub fn try_execute<F>(self, future: F) -> Result<Admitted, Rejected<F>>
    where
        F: Future + Send + 'static,
    {
        Ok(self
            .try_submit(future, Nowhere::default(), Mode::Try)?
            .admitted)
    }

    /// See [`Handle::try_spawn`](crate::Handle::try_spawn).
    #[inline]
    pub fn try_spawn<F>(self, future: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.try_with_handle(future, Mode::Try)
    }

    /// See [`Handle::try_start`](crate::Handle::try_start).
    #[inline]
    pub fn try_start<F>(self, future: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.try_with_handle(future, Mode::Start)
    }

    /// See [`Handle::run`](crate::Handle::run).
    pub fn run<F>(
        self,
        future: F,
    ) -> impl Future<Output = Result<F::Output, JoinError>> + Send + use<F>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (pool, options) = (self.pool.clone(), self.options);
        async move {
            let handle = TaskBuilder {
                pool: &pool,
                options,
            }
            .spawn(future)
            .await?;
            handle.cancel_on_drop().await
        }
    }

    #[inline]
    fn try_with_handle<F>(self, future: F, mode: Mode) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (pool, slot) = (self.pool, Slot::new());
        let accepted = self.try_submit(future, slot.clone(), mode)?;
        Ok(JoinHandle::new(pool, accepted, slot))
    }

    /// The future is stored at once, so that what the caller awaits is small whatever its size.
    #[inline]
    pub(crate) fn submit<F, S, T>(
        self,
        future: F,
        sink: S,
        then: impl FnOnce(Accepted) -> T + Send,
    ) -> impl Future<Output = Result<T, Rejected<F>>> + Send
    where
        F: Future + Send + 'static,
        S: Sink<Futures, Value = F::Output> + 'static,
    {
        let (job, terms) = self.pool.prepare(future, sink, Mode::Wait, self.options);
        let (mut waiting, mut then) = (
            Waiting::new(self.pool, Submission::new(job, terms)),
            Some(then),
        );
        poll_fn(move |cx| {
            let answer = Pin::new(&mut waiting)
                .poll(cx)
                .map_err(Shared::rejected::<F, S>);
            answer.map_ok(|accepted| then.take().expect("a task is accepted once")(accepted))
        })
    }

    #[inline]
    pub(crate) fn try_submit<F, S>(
        self,
        future: F,
        sink: S,
        mode: Mode,
    ) -> Result<Accepted, Rejected<F>>
    where
        F: Future + Send + 'static,
        S: Sink<Futures, Value = F::Output> + 'static,
    {
        let (job, terms) = self.pool.prepare(future, sink, mode, self.options);
        match Submission::new(job, terms).attempt(self.pool) {
            Poll::Ready(answer) => answer.map_err(Shared::rejected::<F, S>),
            Poll::Pending => unreachable!("only `Mode::Wait` waits"),
        }
    }
}

impl fmt::Debug for TaskBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskBuilder")
            .field("options", &self.options)
            .finish()
    }
}
