//! Where a scoped task's result goes: to its handle, or if it is an unjoined panic, to the scope.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::{Poll, Waker};

use pool_core::Ticket;

use super::Books;
use crate::common::{Keeper, Returns, Sink, Slot};
use crate::parker::block_on;
use crate::worker::Threads;
use crate::{JoinError, task};

/// The right to the result of a task from [`Scope::spawn`](crate::Scope::spawn).
///
/// If it is not joined and the task panics, the panic resumes at the scope's end.
pub struct ScopedJoinHandle<'scope, T> {
    task: Joinable<'scope, T>,
    /// `None` if the pool refused the task.
    ticket: Option<Ticket>,
}

impl<'scope, T> ScopedJoinHandle<'scope, T> {
    pub(super) fn new(task: Joinable<'scope, T>, ticket: Option<Ticket>) -> Self {
        Self { task, ticket }
    }

    /// Like [`JoinHandle::join`](crate::JoinHandle::join).
    ///
    /// # Errors
    ///
    /// If the task panicked.
    pub fn join(self) -> Result<T, JoinError> {
        let Joinable { books, slot } = &self.task;
        if let Some(ticket) = self.ticket.filter(|_| !slot.is_finished()) {
            task::run_as_guest(&books.pool, ticket);
        }
        let result = slot.try_take().unwrap_or_else(|| self.wait());
        if result.is_err() {
            books.panics.lock().unjoined -= 1;
        }
        result
    }

    /// Whether the task has ended, so that [`join`](Self::join) would not block.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.task.slot.is_finished()
    }

    fn wait(&self) -> Result<T, JoinError> {
        let Joinable { books, slot } = &self.task;
        let result = block_on(|waker| -> Poll<_> {
            if let Some(job) = books.returns.take(self.task.owner(), Some(waker)) {
                task::run_returned(&books.pool, job);
            }
            slot.poll(waker)
        });
        books.returns.take_waker(self.task.owner());
        result
    }
}

impl<T> Drop for ScopedJoinHandle<'_, T> {
    fn drop(&mut self) {
        let Joinable { books, slot } = &self.task;
        if let Some(result) = slot.detach() {
            books.pool.contain(&None, || books.unclaimed(result));
        }
    }
}

impl<T> fmt::Debug for ScopedJoinHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopedJoinHandle")
            .field("finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}

/// The sink of a task with a handle.
pub(super) struct Joinable<'scope, T> {
    books: &'scope Books,
    slot: Arc<Slot<T>>,
}

impl<'scope, T> Joinable<'scope, T> {
    pub fn new(books: &'scope Books, slot: Arc<Slot<T>>) -> Self {
        Self { books, slot }
    }

    fn owner(&self) -> usize {
        Arc::as_ptr(&self.slot).addr()
    }
}

impl<T: Send> Sink<Threads> for Joinable<'_, T> {
    type Value = T;

    fn note_failure(&self) {
        self.books.panics.lock().unjoined += 1;
    }

    fn is_wanted(&self) -> bool {
        self.slot.is_attached()
    }

    fn deliver(&self, result: &mut Option<Result<T, JoinError>>) -> Option<Waker> {
        self.slot.put(result)
    }

    fn unclaimed(&self, result: Result<T, JoinError>) {
        self.books.unclaimed(result);
    }

    fn keeper(&self) -> Option<Keeper<Threads>> {
        Some(self.books.keeper(self.owner()))
    }
}

/// The sink of a task without a handle.
pub(super) struct Detached<'scope, T>(&'scope Books, PhantomData<fn(T)>);

impl<'scope, T> Detached<'scope, T> {
    pub fn new(books: &'scope Books) -> Self {
        Self(books, PhantomData)
    }
}

impl<T> Sink<Threads> for Detached<'_, T> {
    type Value = T;

    fn note_failure(&self) {
        self.0.panics.lock().unjoined += 1;
    }

    #[inline]
    fn unclaimed(&self, result: Result<T, JoinError>) {
        self.0.unclaimed(result);
    }

    fn keeper(&self) -> Option<Keeper<Threads>> {
        Some(self.0.keeper(Returns::<Threads>::ANYONE))
    }
}

impl Books {
    fn keeper(&self, owner: usize) -> Keeper<Threads> {
        Keeper {
            returns: self.returns.clone(),
            owner,
            index: 0,
        }
    }
}
