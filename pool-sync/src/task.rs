//! What a task is, and running one on the current thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use pool_core::Ticket;

use crate::common::{Details, Ending, Job, JoinError, Place, Runs, Shared, Sink};
use crate::current;
use crate::worker::Threads;

/// Work for a pool. Every `FnOnce() -> T` is a task.
///
/// Implement it for a type of your own to get the contents back from a refusal:
///
/// ```
/// use pool_sync::{Pool, Task};
///
/// struct Greet(String);
///
/// impl Task for Greet {
///     type Output = ();
///     fn run(self) {
///         println!("hello, {}", self.0);
///     }
/// }
///
/// let pool = Pool::new(1);
/// pool.close();
/// let refused = pool.execute(Greet("world".into())).unwrap_err();
/// assert_eq!(refused.into_task().0, "world");
/// ```
pub trait Task {
    /// What the task returns.
    type Output;

    /// Does the work.
    fn run(self) -> Self::Output;
}

impl<F: FnOnce() -> T, T> Task for F {
    type Output = T;

    #[inline]
    fn run(self) -> T {
        self()
    }
}

impl<F: Task, S: Sink<Self, Value = F::Output>> Runs<F, S> for Threads {
    #[inline(always)]
    fn start(task: F, sink: S, mut details: Option<Details>, ending: &mut Ending<'_, Self>) {
        ending.held.before_task();
        Details::start(&mut details);
        let (sink, result) = sink.with_flag(|| attempt(&details, || task.run()));
        ending.conclude(sink, result, details);
    }
}

/// Runs a task's own code.
#[inline(always)]
pub(crate) fn attempt<T>(
    details: &Option<Details>,
    task: impl FnOnce() -> T,
) -> Result<T, JoinError> {
    catch_unwind(AssertUnwindSafe(|| Details::in_span(details, task))).map_err(JoinError::panic)
}

/// Runs a job in the midst of other work, with an interrupt flag of its own.
pub(crate) fn run_here(pool: &Arc<Shared<Threads>>, job: Job<Threads>, place: Place) {
    current::with_flags_aside(|| job.start(&mut Ending::new(pool, place)));
}

/// Runs a job that the pool gave back to its scope or map. `shutdown_now` interrupts it as it would
/// on a worker.
pub(crate) fn run_returned(pool: &Arc<Shared<Threads>>, job: Job<Threads>) {
    let outer = current::replace_pool(Some(pool.clone()));
    run_here(pool, job, Place::Outside);
    current::replace_pool(outer);
}

/// If the caller is one of the pool's tasks and no worker has picked up `ticket`, runs that task in
/// the caller's slot (P10).
pub(crate) fn run_as_guest(pool: &Arc<Shared<Threads>>, ticket: Ticket) {
    if let Some(host) = current::worker_of(pool)
        && let Some(job) = pool.apply(|core| core.take_guest(ticket))
    {
        run_here(pool, job, Place::Guest(host, ticket));
    }
}
