//! A set of tasks that are joined and cancelled together.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use pool_core::Mode;
use pool_sync::common::{Accepted, Batch, Shared};

use crate::executor::Futures;
use crate::wishes::Wish;
use crate::{Admitted, JoinError, Rejected, TaskBuilder, current};

/// A set of tasks with one type of output, from [`Handle::group`](crate::Handle::group).
///
/// Dropping it cancels its members.
///
/// ```
/// # futures_lite::future::block_on(async {
/// let pool = pool_async::Pool::new(8, pool_async::Threads::new(2));
/// let mut group = pool.group();
/// for n in 1..=3 {
///     group.spawn(async move { n * 10 }).await.unwrap();
/// }
/// let outputs: Result<Vec<_>, _> = group.join_all().await.into_iter().collect();
/// assert_eq!(outputs.unwrap(), [10, 20, 30]);
/// # });
/// ```
#[must_use = "dropping a group cancels its members"]
pub struct Group<T>(Batch<Futures, T>);

impl<T: Send + 'static> Group<T> {
    pub(crate) fn new(pool: &Arc<Shared<Futures>>) -> Self {
        Self(Batch::group(pool))
    }

    /// Submits a future as a member.
    ///
    /// # Errors
    ///
    /// As for [`Handle::spawn`](crate::Handle::spawn). A refused future is not a member.
    pub async fn spawn<F>(&mut self, future: F) -> Result<Admitted, Rejected<F>>
    where
        F: Future<Output = T> + Send + 'static,
    {
        let member = self.0.member();
        let task = TaskBuilder::new(&self.0.pool);
        let accepted = task.submit(future, member, |accepted| accepted).await?;
        Ok(self.add(accepted))
    }

    /// Like [`spawn`](Self::spawn), but never waits or discards.
    ///
    /// # Errors
    ///
    /// As for [`Handle::try_spawn`](crate::Handle::try_spawn).
    pub fn try_spawn<F>(&mut self, future: F) -> Result<Admitted, Rejected<F>>
    where
        F: Future<Output = T> + Send + 'static,
    {
        let member = self.0.member();
        let accepted = TaskBuilder::new(&self.0.pool).try_submit(future, member, Mode::Try)?;
        Ok(self.add(accepted))
    }

    /// Waits until a member has ended, and returns its result. `None` if the group is empty.
    ///
    /// Dropping this future loses no result. Once one of the pool's own tasks has waited here, it
    /// hosts the queued members, one at a time, until they end or are cancelled.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.next().await.map(|(_, result)| result)
    }

    /// Waits until every member has ended, and returns their results in the order of spawning.
    ///
    /// Dropping this future drops the group.
    pub async fn join_all(mut self) -> Vec<Result<T, JoinError>> {
        let mut results = Vec::with_capacity(self.len());
        while let Some(result) = self.next().await {
            results.push(result);
        }
        Batch::<Futures, T>::in_order(results)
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

    fn add(&mut self, accepted: Accepted) -> Admitted {
        self.0.add(Some(accepted.ticket));
        accepted.admitted
    }

    fn next(&mut self) -> impl Future<Output = Option<(u64, Result<T, JoinError>)>> {
        poll_fn(|cx| {
            let result = self.0.take(Some(cx.waker()));
            if result.is_none() && !self.0.is_empty() {
                want_members(&mut self.0);
                return Poll::Pending;
            }
            Poll::Ready(result)
        })
    }
}

impl<T> fmt::Debug for Group<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// If the caller is one of the pool's own tasks, asks its worker to take the members as guests.
pub(crate) fn want_members<T>(batch: &mut Batch<Futures, T>) {
    if let host @ Some(_) = current::host_in(&batch.pool) {
        while let Some(ticket) = batch.next_guest(host) {
            current::wish(Wish::For(ticket));
        }
    }
}
