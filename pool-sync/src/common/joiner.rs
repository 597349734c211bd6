//! What is inside a `JoinHandle`.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::task::{Poll, Waker, ready};
use std::{fmt, iter};

use pool_core::Ticket;

use super::{JoinError, Runtime, Shared, Slot};

/// A whole word: moving a handle with padding in it stalls the processor for as long as a lock does.
#[repr(usize)]
pub enum OnDrop {
    Detach,
    Cancel,
}

pub struct Joiner<R: Runtime, T> {
    pub pool: Arc<Shared<R>>,
    pub ticket: Ticket,
    pub on_drop: OnDrop,
    /// `None` once the result has been taken.
    slot: Option<Arc<Slot<T>>>,
}

impl<R: Runtime, T> UnwindSafe for Joiner<R, T> {}
impl<R: Runtime, T> RefUnwindSafe for Joiner<R, T> {}

impl<R: Runtime, T> Joiner<R, T> {
    #[inline]
    pub fn new(pool: &Arc<Shared<R>>, ticket: Ticket, slot: Arc<Slot<T>>) -> Self {
        Self {
            pool: pool.clone(),
            ticket,
            on_drop: OnDrop::Detach,
            slot: Some(slot),
        }
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.slot.as_ref().is_none_or(|slot| slot.is_finished())
    }

    #[inline]
    pub(crate) fn try_take(&mut self) -> Option<Result<T, JoinError>> {
        self.is_finished()
            .then(|| Slot::take(self.slot.take().expect("the result was already taken")))
    }

    #[inline]
    pub fn poll(&mut self, waker: &Waker) -> Poll<Result<T, JoinError>> {
        if let Some(slot) = &self.slot {
            ready!(slot.poll_finished(waker));
        }
        Poll::Ready(self.try_take().expect("the task has finished"))
    }

    pub fn cancel(&self) {
        if let Some(slot) = &self.slot {
            self.pool.cancel(iter::once(self.ticket), || slot.cancel());
        }
    }
}

impl<R: Runtime, T> Drop for Joiner<R, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(slot) = &self.slot {
            if let OnDrop::Cancel = self.on_drop {
                self.cancel();
            }
            self.pool.contain(&None, || drop(slot.detach()));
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
