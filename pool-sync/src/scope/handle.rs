//! Where a scoped task's result goes: to its handle, or if it is an unjoined panic, to the scope.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::Waker;

use pool_core::Ticket;

use super::{Books, InScope, Scope};
use crate::common::{Keeper, Key, Returns, Sink, Slot};
use crate::feed::Call;
use crate::function::Function;
use crate::parker::block_on;
use crate::worker::Threads;
use crate::{JoinError, task};

/// The right to the result of a task from [`Scope::spawn`](crate::Scope::spawn).
///
/// If it is not joined and the task panics, the panic resumes at the scope's end.
pub struct ScopedJoinHandle<'scope, T> {
    books: &'scope Books,
    /// `None` once the result has been taken.
    slot: Option<Arc<Slot<T>>>,
    /// `None` if the pool refused the task.
    ticket: Option<Ticket>,
}

impl<'scope, T> ScopedJoinHandle<'scope, T> {
    pub(super) fn new(books: &'scope Books, slot: Arc<Slot<T>>, ticket: Option<Ticket>) -> Self {
        let slot = Some(slot);
        Self {
            books,
            slot,
            ticket,
        }
    }

    /// Like [`JoinHandle::join`](crate::JoinHandle::join).
    ///
    /// # Errors
    ///
    /// If the task panicked.
    pub fn join(mut self) -> Result<T, JoinError> {
        let slot = self.slot.take().expect("a handle is joined once");
        if let Some(ticket) = self.ticket.filter(|_| !slot.is_finished()) {
            task::run_as_guest(&self.books.pool, ticket);
        }
        if !slot.is_finished() {
            self.wait(&slot);
        }
        let result = Slot::take(slot);
        if result.is_err() {
            self.books.panics.lock().unjoined -= 1;
        }
        result
    }

    /// Whether the task has ended, so that [`join`](Self::join) would not block.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.slot.as_ref().is_none_or(|slot| slot.is_finished())
    }

    fn wait(&self, slot: &Slot<T>) {
        let Books { pool, returns, .. } = self.books;
        block_on(|waker| {
            if let Some(job) = returns.take(owner(slot), Some(waker)) {
                task::run_returned(pool, job);
            }
            slot.poll_finished(waker)
        });
        returns.take_waker(owner(slot));
    }
}

impl<T> Drop for ScopedJoinHandle<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(result) = self.slot.as_ref().and_then(|slot| slot.detach()) {
            let books = self.books;
            books.pool.contain(&None, || books.unclaimed(result));
        }
    }
}

/// A slot's name in its scope's [`Returns`].
fn owner<T>(slot: &Slot<T>) -> usize {
    std::ptr::from_ref(slot).addr()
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
}

impl<T: Send> Sink<Threads> for Joinable<'_, T> {
    type Value = T;

    fn note_failure(&self) {
        self.books.panics.lock().unjoined += 1;
    }

    fn is_wanted(&self) -> bool {
        true
    }

    fn deliver(&self, _: &mut Key, result: &mut Option<Result<T, JoinError>>) -> Option<Waker> {
        self.slot.put(result)
    }

    fn unclaimed(&self, result: Result<T, JoinError>) {
        self.books.unclaimed(result);
    }

    fn keeper(&self) -> Option<Keeper<Threads>> {
        Some(self.books.keeper(owner(&self.slot)))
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

impl<T> InScope for Joinable<'_, T> {
    fn books(&self) -> &Books {
        self.books
    }
}

impl<T> InScope for Detached<'_, T> {
    fn books(&self) -> &Books {
        self.0
    }
}

impl<Item, F: Function<Item>> InScope for Call<Item, F, &Scope<'_, '_>> {
    fn books(&self) -> &Books {
        &self.shared().1.books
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
