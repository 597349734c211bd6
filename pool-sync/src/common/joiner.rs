//! What is inside a `JoinHandle`.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::{fmt, iter};

use pool_core::Ticket;

use super::{JoinError, Runtime, Shared, Slot};

pub struct Joiner<R: Runtime, T> {
    pub pool: Arc<Shared<R>>,
    pub ticket: Ticket,
    pub cancel_on_drop: bool,
    slot: Arc<Slot<T>>,
    /// The result has been taken, so dropping has nothing to do.
    spent: bool,
}

impl<R: Runtime, T> UnwindSafe for Joiner<R, T> {}
impl<R: Runtime, T> RefUnwindSafe for Joiner<R, T> {}

impl<R: Runtime, T> Joiner<R, T> {
    #[inline]
    pub fn new(pool: &Arc<Shared<R>>, ticket: Ticket, slot: Arc<Slot<T>>) -> Self {
        Self {
            pool: pool.clone(),
            ticket,
            cancel_on_drop: false,
            slot,
            spent: false,
        }
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.slot.is_finished()
    }

    #[inline]
    pub(crate) fn try_take(&mut self) -> Option<Result<T, JoinError>> {
        let result = self.slot.try_take();
        self.spent = result.is_some();
        result
    }

    #[inline]
    pub fn poll(&mut self, waker: &Waker) -> Poll<Result<T, JoinError>> {
        let result = self.slot.poll(waker);
        self.spent = result.is_ready();
        result
    }

    /// Takes the result, with `wait` if it is not there yet.
    #[inline]
    pub(crate) fn wait(
        &mut self,
        wait: impl FnOnce(&Slot<T>) -> Result<T, JoinError>,
    ) -> Result<T, JoinError> {
        self.spent = true;
        self.slot.try_take().unwrap_or_else(|| wait(&self.slot))
    }

    pub fn cancel(&self) {
        self.pool
            .cancel(iter::once(self.ticket), || self.slot.cancel());
    }
}

impl<R: Runtime, T> Drop for Joiner<R, T> {
    #[inline]
    fn drop(&mut self) {
        if !self.spent {
            if self.cancel_on_drop {
                self.cancel();
            }
            self.pool.contain(&None, || drop(self.slot.detach()));
        }
    }
}

impl<R: Runtime, T> fmt::Debug for Joiner<R, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
