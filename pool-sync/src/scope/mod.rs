//! Tasks that borrow from their caller.

mod handle;
mod lifetime;

use std::any::Any;
use std::fmt;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::Waker;

use pool_core::Ticket;

use crate::admit::admit_or_keep;
use crate::common::platform::Mutex;
use crate::common::{
    Details, Entry, Feed, Job, Returns, Runs, Shared, Sink, Slot, States, Wanted, Window,
};
use crate::feed::{Call, Home, Input};
use crate::function::{Function, Plain, WithState};
use crate::worker::Threads;
use crate::{JoinError, Map, Task, current, task};
pub use handle::ScopedJoinHandle;
use handle::{Detached, Joinable};
pub(crate) use lifetime::Held;
pub use lifetime::Scope;
use lifetime::{InScope, Latch};

/// What a scope keeps for its end.
struct Books {
    pool: Arc<Shared<Threads>>,
    returns: Arc<Returns<Threads>>,
    /// If the caller is one of the pool's tasks: those that it may have to run as guests (P10).
    guests: Option<Mutex<Wanted>>,
    panics: Mutex<Panics>,
    latch: Arc<Latch>,
}

#[derive(Default)]
struct Panics {
    /// Counted apart from the payloads, which a forgotten handle keeps for ever.
    unjoined: usize,
    first: Option<Box<dyn Any + Send>>,
}

pub(crate) fn run<'env, T>(
    pool: &Arc<Shared<Threads>>,
    body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
) -> T {
    let books = Books {
        pool: pool.clone(),
        returns: Returns::new(),
        guests: current::worker_of(pool).map(|_| Mutex::new(Wanted::default())),
        panics: Mutex::new(Panics::default()),
        latch: Latch::new(),
    };
    let (result, Panics { unjoined, first }) = lifetime::enter(books, body);
    match result {
        Ok(value) if unjoined == 0 => value,
        Ok(value) => {
            pool.dispose(value);
            resume_unwind(first.unwrap_or_else(|| Box::new("a scoped task panicked")))
        }
        Err(payload) => {
            pool.dispose(first);
            resume_unwind(payload)
        }
    }
}

impl Books {
    /// Deals with one task that nobody else may ever run. If there is none, the next wakes `waker`.
    fn help(&self, waker: &Waker) -> bool {
        if let Some(job) = self.returns.take(Returns::<Threads>::ANYONE, Some(waker)) {
            task::run_returned(&self.pool, job);
            return true;
        }
        let guest = self
            .guests
            .as_ref()
            .and_then(|guests| guests.lock().tickets.pop_first());
        guest
            .map(|ticket| task::run_as_guest(&self.pool, ticket))
            .is_some()
    }

    /// Keeps the panic in a result that nobody will join.
    fn unclaimed<T>(&self, result: Result<T, JoinError>) {
        if let Err(Ok(payload)) = result.map_err(JoinError::try_into_panic) {
            let mut panics = self.panics.lock();
            if panics.first.is_none() {
                panics.first = Some(payload);
            }
        }
    }
}

impl<'scope> Scope<'scope, '_> {
    /// Submits a task, and returns a handle to its result.
    pub fn spawn<F, T>(&'scope self, task: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let (books, slot) = (&self.books, Slot::new());
        let ticket = self.submit(task, Joinable::new(books, slot.clone()));
        ScopedJoinHandle::new(books, slot, ticket)
    }

    /// Submits a task, and drops whatever it returns.
    #[inline]
    pub fn execute<F>(&'scope self, task: F)
    where
        F: Task<Output: 'scope> + Send + 'scope,
    {
        self.submit(task, Detached::new(&self.books));
    }

    /// Like [`Handle::map`](crate::Handle::map), but the items and `f` may borrow.
    pub fn map<I, T>(
        &'scope self,
        items: I,
        f: impl Fn(I::Item) -> T + Send + Sync + 'scope,
    ) -> Map<'scope, I::IntoIter, T>
    where
        I: IntoIterator<Item: Send + 'scope>,
        T: Send + 'scope,
    {
        self.map_in(items.into_iter(), true, Plain(f))
    }

    /// Like [`Handle::map_unordered`](crate::Handle::map_unordered), but may borrow.
    pub fn map_unordered<I, T>(
        &'scope self,
        items: I,
        f: impl Fn(I::Item) -> T + Send + Sync + 'scope,
    ) -> Map<'scope, I::IntoIter, T>
    where
        I: IntoIterator<Item: Send + 'scope>,
        T: Send + 'scope,
    {
        self.map_in(items.into_iter(), false, Plain(f))
    }

    /// Like [`Handle::map_init`](crate::Handle::map_init), but may borrow.
    pub fn map_init<I, S, T>(
        &'scope self,
        items: I,
        init: impl Fn() -> S + Send + Sync + 'scope,
        f: impl Fn(&mut S, I::Item) -> T + Send + Sync + 'scope,
    ) -> Map<'scope, I::IntoIter, T>
    where
        I: IntoIterator<Item: Send + 'scope>,
        S: Send + 'scope,
        T: Send + 'scope,
    {
        self.map_in(items.into_iter(), true, WithState(States::new(init), f))
    }

    fn map_in<I, T>(
        &'scope self,
        input: I,
        ordered: bool,
        f: impl Function<I::Item, Output = T> + 'scope,
    ) -> Map<'scope, I, T>
    where
        I: Iterator<Item: Send + 'scope>,
        T: Send + 'scope,
    {
        // The scope's own list takes the map's jobs back, so that a forgotten map holds nothing up.
        let Books { pool, returns, .. } = &self.books;
        let window = Window::new(pool, ordered, Some(returns.clone()));
        Map::new(window, input, f, self)
    }

    #[inline]
    fn submit<F, S>(&'scope self, task: F, sink: S) -> Option<Ticket>
    where
        Threads: Runs<F, S>,
        F: Send + 'scope,
        S: Sink<Threads> + InScope + 'scope,
    {
        let pool = &self.books.pool;
        let job = self.job_with(task, sink, pool.details(None, false));
        admit_or_keep(pool, job).inspect(|&ticket| self.accepted(ticket))
    }

    #[inline(always)]
    fn job_with<F, S>(&'scope self, task: F, sink: S, details: Option<Details>) -> Job<Threads>
    where
        Threads: Runs<F, S>,
        F: Send + 'scope,
        S: Sink<Threads> + InScope + 'scope,
    {
        match details {
            None => self.job(Entry::plain(task, sink)),
            Some(details) => self.job(Entry::detailed(task, sink, details)),
        }
    }
}

impl<'scope, 'env> Home<'scope> for &'scope Scope<'scope, 'env> {
    #[inline(always)]
    fn job<Item: Send + 'scope, F: Function<Item> + 'scope>(
        item: Input<Item>,
        sink: Call<Item, F, Self>,
        details: Option<Details>,
    ) -> Job<Threads> {
        let scope = sink.shared().1;
        scope.job_with(item, sink, details)
    }

    fn feed(&self, feed: Box<dyn Feed<Threads> + 'scope>) -> Box<dyn Feed<Threads>> {
        self.lend(feed)
    }

    #[inline(always)]
    fn accepted(&self, ticket: Ticket) {
        let Books {
            pool,
            returns,
            guests,
            ..
        } = &self.books;
        if let Some(guests) = guests {
            let mut guests = guests.lock();
            guests.tickets.insert(ticket);
            guests.prune(pool);
            drop(guests);
            pool.wake(returns.take_waker(Returns::<Threads>::ANYONE));
        }
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.books.pool.describe("Scope", f)
    }
}
