//! A task's handle.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::common::{Joiner, OnDrop};
use crate::parker::{Deadline, block_until, sleep_on, with_spinner};
use crate::worker::Threads;
use crate::{JoinError, current, task};

/// The right to a task's result, by [`join`](Self::join) or by `.await`.
///
/// Dropping it detaches the task, unless [`cancel_on_drop`](Self::cancel_on_drop) was called.
pub struct JoinHandle<T>(pub(crate) Joiner<Threads, T>);

impl<T> JoinHandle<T> {
    /// Blocks until the task has ended, has dropped its captures and has freed its slot.
    ///
    /// A task that joins a queued task of its own pool runs that task itself, so nesting does not
    /// deadlock even in a pool of one. `.await` and [`join_timeout`](Self::join_timeout) only wait.
    ///
    /// # Errors
    ///
    /// If the task panicked or never ran.
    pub fn join(mut self) -> Result<T, JoinError> {
        if !self.is_finished() && current::worker_of(&self.0.pool).is_some() {
            task::run_as_guest(&self.0.pool, self.0.ticket);
            if let Some(error) = self.0.pool.handed_back_error(self.0.ticket) {
                return self.0.try_take().unwrap_or(Err(error));
            }
        }
        if !self.is_finished() {
            // If this succeeds no waker is ever left, which spares both threads a cache miss.
            with_spinner(|spinner| spinner.spin(|| self.is_finished()));
        }
        self.0
            .try_take()
            .unwrap_or_else(|| sleep_on(|waker| self.0.poll(waker)))
    }

    /// Like [`join`](Self::join), but waits at most `limit`, and never runs the task itself.
    ///
    /// # Errors
    ///
    /// With the handle, if the task has not ended by then.
    pub fn join_timeout(mut self, limit: Duration) -> Result<Result<T, JoinError>, Self> {
        block_until(Deadline::after(Some(limit)), |waker| self.0.poll(waker)).ok_or(self)
    }

    /// Whether the task has ended, so that [`join`](Self::join) would not block.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// Cancels the task.
    ///
    /// If no worker has picked it up, it is dropped before this returns. If it is running,
    /// [`is_interrupted`](crate::is_interrupted) becomes true inside it and its interrupt hook is
    /// called on this thread; whatever it then returns is still its result.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Makes dropping the handle [`cancel`](Self::cancel) the task.
    #[must_use = "dropping the handle now cancels the task"]
    pub fn cancel_on_drop(mut self) -> Self {
        self.0.on_drop = OnDrop::Cancel;
        self
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.get_mut().0.poll(cx.waker())
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
