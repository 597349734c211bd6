//! A task's handle.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pool_core::Ticket;
use pool_sync::common::{Accepted, Joiner, OnDrop, Shared, Slot};

use crate::JoinError;
use crate::current;
use crate::executor::Futures;
use crate::wishes::Wish;

/// A future of a task's output. It resolves once the task is dropped and its slot is free.
///
/// A task that awaits a queued task of its own pool shares its slot with that task, one at a time,
/// so nesting does not deadlock even in a pool of one. A guest that has started stays until it ends
/// or is cancelled, even if its host stops waiting, and the host can have no other meanwhile.
///
/// Dropping it detaches the task, unless [`cancel_on_drop`](Self::cancel_on_drop) was called.
pub struct JoinHandle<T> {
    joiner: Joiner<Futures, T>,
    /// The task that last asked to have this one as its guest.
    host: Option<Ticket>,
}

impl<T> JoinHandle<T> {
    #[inline]
    pub(crate) fn new(pool: &Arc<Shared<Futures>>, accepted: Accepted, slot: Arc<Slot<T>>) -> Self {
        let joiner = Joiner::new(pool, accepted.ticket, slot);
        Self { joiner, host: None }
    }

    /// Whether the task has ended, so that awaiting this would not wait.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.joiner.is_finished()
    }

    /// Cancels the task.
    ///
    /// If no worker has picked it up, it is dropped before this returns. If it is running, its
    /// interrupt hook is called on this thread, and it is dropped once its current poll ends, unless
    /// that poll completes it.
    pub fn cancel(&self) {
        self.joiner.cancel();
    }

    /// Makes dropping the handle [`cancel`](Self::cancel) the task.
    #[must_use = "dropping the handle now cancels the task"]
    pub fn cancel_on_drop(mut self) -> Self {
        self.joiner.on_drop = OnDrop::Cancel;
        self
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { joiner, host } = self.get_mut();
        let result = joiner.poll(cx.waker());
        if result.is_pending()
            && let Some(current) = current::host_in(&joiner.pool)
            && host.replace(current) != Some(current)
        {
            current::wish(Wish::For(joiner.ticket));
        }
        result
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        if self.host.is_some() && self.host == current::host_in(&self.joiner.pool) {
            current::wish(Wish::NoLongerFor(self.joiner.ticket));
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.joiner.fmt(f)
    }
}
