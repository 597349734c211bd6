//! Submitting one task, with or without options.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use pool_core::Mode;

use crate::admit::{admit, admit_async};
use crate::common::{Accepted, Joiner, Nowhere, Options, Shared, Sink, Slot, Submission};
use crate::worker::Threads;
use crate::{Admitted, JoinError, JoinHandle, Priority, Rejected, Task};

/// Options for one task, from [`Handle::task`](crate::Handle::task).
///
/// ```
/// use pool_sync::{Pool, Priority};
/// use std::time::Duration;
///
/// let pool = Pool::new(2);
/// let report = pool
///     .task()
///     .label("report")
///     .priority(Priority::Low)
///     .wait_at_most(Duration::from_secs(1))
///     .spawn(|| "done")?;
/// assert_eq!(report.join()?, "done");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct TaskBuilder<'a> {
    pool: &'a Arc<Shared<Threads>>,
    options: Options,
    patience: Option<Duration>,
}

crate::__task_setters!(TaskBuilder<'_>);

impl<'a> TaskBuilder<'a> {
    #[inline]
    pub(crate) fn new(pool: &'a Arc<Shared<Threads>>) -> Self {
        Self {
            pool,
            options: Options::default(),
            patience: None,
        }
    }

    /// Limits the wait for room in the queue, after which the task is refused with
    /// [`Reason::TimedOut`](crate::Reason). It does not limit the time in the queue, or the time to run.
    pub fn wait_at_most(mut self, limit: Duration) -> Self {
        self.patience = Some(limit);
        self
    }

    /// See [`Handle::execute`](crate::Handle::execute).
    #[inline]
    pub fn execute<F>(self, task: F) -> Result<Admitted, Rejected<F>>
    where
        F: Task + Send + 'static,
    {
        Ok(self.submit(task, Nowhere::default(), Mode::Wait)?.admitted)
    }

    /// See [`Handle::spawn`](crate::Handle::spawn).
    #[inline]
    pub fn spawn<F>(self, task: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Task<Output: Send> + Send + 'static,
    {
        self.submit_with_handle(task, Mode::Wait)
    }

    /// See [`Handle::try_execute`](crate::Handle::try_execute).
    #[inline]
    pub fn try_execute<F>(self, task: F) -> Result<Admitted, Rejected<F>>
    where
        F: Task + Send + 'static,
    {
        Ok(self.submit(task, Nowhere::default(), Mode::Try)?.admitted)
    }

    /// See [`Handle::try_spawn`](crate::Handle::try_spawn).
    #[inline]
    pub fn try_spawn<F>(self, task: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Task<Output: Send> + Send + 'static,
    {
        self.submit_with_handle(task, Mode::Try)
    }

    /// See [`Handle::try_start`](crate::Handle::try_start).
    #[inline]
    pub fn try_start<F>(self, task: F) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Task<Output: Send> + Send + 'static,
    {
        self.submit_with_handle(task, Mode::Start)
    }

    /// See [`Handle::run`](crate::Handle::run). Any limit on the wait counts from the first poll.
    pub fn run<F>(
        self,
        task: F,
    ) -> impl Future<Output = Result<F::Output, JoinError>> + Send + use<F>
    where
        F: Task<Output: Send> + Send + 'static,
    {
        let (pool, options, patience) = (self.pool.clone(), self.options, self.patience);
        async move {
            let slot = Slot::new();
            let answer = {
                let (job, terms) = pool.prepare(task, slot.clone(), Mode::Wait, options);
                admit_async(&pool, Submission::new(job, terms), patience)
            }
            .await;
            let accepted = answer.map_err(|refusal| *refusal)?;
            JoinHandle(Joiner::new(&pool, accepted.ticket, slot))
                .cancel_on_drop()
                .await
        }
    }

    #[inline]
    fn submit_with_handle<F>(
        self,
        task: F,
        mode: Mode,
    ) -> Result<JoinHandle<F::Output>, Rejected<F>>
    where
        F: Task<Output: Send> + Send + 'static,
    {
        let (pool, slot) = (self.pool, Slot::new());
        let accepted = self.submit(task, slot.clone(), mode)?;
        Ok(JoinHandle(Joiner::new(pool, accepted.ticket, slot)))
    }

    #[inline(always)]
    pub(crate) fn submit<F, S>(self, task: F, sink: S, mode: Mode) -> Result<Accepted, Rejected<F>>
    where
        F: Task + Send + 'static,
        S: Sink<Threads, Value = F::Output> + 'static,
    {
        let (job, terms) = self.pool.prepare(task, sink, mode, self.options);
        admit(self.pool, job, terms, self.patience).map_err(Shared::rejected::<F, S>)
    }
}

impl fmt::Debug for TaskBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskBuilder")
            .field("options", &self.options)
            .field("wait_at_most", &self.patience)
            .finish()
    }
}
