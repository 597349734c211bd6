//! A set of tasks that are joined and cancelled together.

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::{fmt, iter};

use pool_core::Mode;

use crate::common::{Batch, Shared};
use crate::parker::block_on;
use crate::worker::Threads;
use crate::{Admitted, JoinError, Rejected, Task, TaskBuilder, current, task};

/// A set of tasks with one type of result, from [`Handle::group`](crate::Handle::group).
///
/// Dropping it cancels its members, and does not wait for those that are running.
///
/// ```
/// let pool = pool_sync::Pool::new(4);
/// let mut group = pool.group();
/// for n in 1..=3 {
///     group.spawn(move || n * 10)?;
/// }
/// let mut sum = 0;
/// while let Some(result) = group.join_next() {
///     sum += result?;
/// }
/// assert_eq!(sum, 60);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping a group cancels its members"]
pub struct Group<T>(Batch<Threads, T>);

impl<T: Send + 'static> Group<T> {
    pub(crate) fn new(pool: &Arc<Shared<Threads>>) -> Self {
        Self(Batch::group(pool))
    }

    /// Submits a task as a member.
    ///
    /// # Errors
    ///
    /// As for [`Handle::spawn`](crate::Handle::spawn). A refused task is not a member.
    pub fn spawn<F>(&mut self, task: F) -> Result<Admitted, Rejected<F>>
    where
        F: Task<Output = T> + Send + 'static,
    {
        self.submit(task, Mode::Wait)
    }

    /// Like [`spawn`](Self::spawn), but never waits or discards.
    ///
    /// # Errors
    ///
    /// As for [`Handle::try_spawn`](crate::Handle::try_spawn).
    pub fn try_spawn<F>(&mut self, task: F) -> Result<Admitted, Rejected<F>>
    where
        F: Task<Output = T> + Send + 'static,
    {
        self.submit(task, Mode::Try)
    }

    /// Blocks until a member has ended, and returns its result. `None` if the group is empty.
    ///
    /// Called from one of the pool's own tasks, it may first run a queued member to its end.
    pub fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.next().map(|(_, result)| result)
    }

    /// Blocks until every member has ended, and returns their results in the order of spawning.
    #[must_use]
    pub fn join_all(mut self) -> Vec<Result<T, JoinError>> {
        Batch::<Threads, T>::in_order(iter::from_fn(|| self.next()).collect())
    }

    /// [Cancels](crate::JoinHandle::cancel) the present members. Each still yields a result.
    pub fn cancel(&mut self) {
        self.0.cancel();
    }

    /// The number of members whose results have not been taken.
    #[must_use]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether every result has been taken.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn submit<F>(&mut self, task: F, mode: Mode) -> Result<Admitted, Rejected<F>>
    where
        F: Task<Output = T> + Send + 'static,
    {
        let member = self.0.member();
        let accepted = TaskBuilder::new(&self.0.pool).submit(task, member, mode)?;
        self.0.add(Some(accepted.ticket));
        Ok(accepted.admitted)
    }

    fn next(&mut self) -> Option<(u64, Result<T, JoinError>)> {
        if self.is_empty() {
            return None;
        }
        let batch = &mut self.0;
        batch.take(None).or_else(|| {
            block_on(|waker| {
                loop {
                    if let Some(result) = batch.take(Some(waker)) {
                        return Poll::Ready(Some(result));
                    }
                    if !lend_a_hand(batch, waker) {
                        return Poll::Pending;
                    }
                }
            })
        })
    }
}

impl<T> fmt::Debug for Group<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Deals with one member that nobody else may ever run: one that the pool gave back or, for one of
/// the pool's own tasks, one that may be queued. Returns false if there is none.
pub(crate) fn lend_a_hand<T>(batch: &mut Batch<Threads, T>, waker: &Waker) -> bool {
    if let Some(job) = batch.take_returned(Some(waker)) {
        task::run_returned(&batch.pool, job);
    } else if current::worker_of(&batch.pool).is_some()
        && let Some(ticket) = batch.next_blocking_guest(waker)
    {
        task::run_as_guest(&batch.pool, ticket);
        if let Some(error) = batch.pool.handed_back_error(ticket) {
            batch.give_up_on_guest(error);
        }
    } else {
        return false;
    }
    true
}
