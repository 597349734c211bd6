//! Lets jobs borrow, by not returning until every one of them is gone.
//!
//! A job that borrows is made only by [`Scope::job`], which pairs it with a [`Pending`]. That is
//! dropped after everything that the job owns, and [`enter`] returns only when none is left. A job
//! that is leaked keeps `enter` waiting, so no destructor is needed for safety.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Poll, Waker};

use super::{Books, Panics};
use crate::common::platform::{AtomicUsize, Mutex, Ordering};
use crate::common::{Details, Ending, Job, JoinError, Keeper, Payload};
use crate::parker::block_on;
use crate::worker::Threads;

/// Spawns tasks that borrow, inside [`Handle::scope`](crate::Handle::scope).
///
/// It works like [`std::thread::Scope`], on the pool's workers. Tasks may spawn on it in turn, and
/// scopes nest, even in a pool of one. Submitting waits for room as
/// [`Handle::execute`](crate::Handle::execute) does, but never fails: if the pool refuses or sheds
/// a task, whoever joins it runs it, or else the scope's caller does at the scope's end.
///
/// A task cannot borrow what the scope's body owns:
///
/// ```compile_fail,E0373
/// pool_sync::Pool::new(1).scope(|s| {
///     let local = 1;
///     s.execute(|| println!("{local}"));
/// });
/// ```
///
/// Neither the scope, a handle nor a map can leave it:
///
/// ```compile_fail
/// let escaped = pool_sync::Pool::new(1).scope(|s| s);
/// ```
///
/// ```compile_fail
/// let data = 1;
/// let escaped = pool_sync::Pool::new(1).scope(|s| s.spawn(|| &data));
/// ```
///
/// ```compile_fail
/// let data = [1, 2];
/// let escaped = pool_sync::Pool::new(1).scope(|s| s.map(&data, |n| n + 1));
/// ```
///
/// What a task borrows stays borrowed to the scope's end, even if its handle is forgotten:
///
/// ```compile_fail,E0499
/// let mut data = vec![1];
/// pool_sync::Pool::new(1).scope(|s| {
///     std::mem::forget(s.spawn(|| data.push(2)));
///     data.push(3);
/// });
/// ```
pub struct Scope<'scope, 'env: 'scope> {
    pub(super) books: Books,
    latch: Arc<Latch>,
    /// Invariant in both, so that neither can be shortened to admit a shorter borrow.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

struct Latch {
    /// The number of `Pending` values.
    count: AtomicUsize,
    caller: Mutex<Option<Waker>>,
}

/// Keeps a scope from ending.
pub(crate) struct Pending(Arc<Latch>);

impl Drop for Pending {
    #[inline]
    fn drop(&mut self) {
        // Release: a job's use of its borrows comes before the end of the scope.
        if self.0.count.fetch_sub(1, Ordering::Release) == 1 {
            let caller = self.0.caller.lock().take();
            caller.into_iter().for_each(Waker::wake);
        }
    }
}

/// Runs `body`, and waits for the jobs that it made, running those that nobody else may.
pub(super) fn enter<'env, T>(
    books: Books,
    body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
) -> (std::thread::Result<T>, Panics) {
    struct AbortOnUnwind;

    impl Drop for AbortOnUnwind {
        fn drop(&mut self) {
            std::process::abort();
        }
    }

    let latch = Arc::new(Latch {
        count: AtomicUsize::new(1),
        caller: Mutex::new(None),
    });
    let for_body = Pending(latch.clone());
    let scope = Scope {
        books,
        latch,
        lifetimes: PhantomData,
    };
    let result = catch_unwind(AssertUnwindSafe(|| body(&scope)));
    // Nothing below should panic, but unwinding would free what the jobs borrow.
    let guard = AbortOnUnwind;
    drop(for_body);
    // Only the body and the jobs can reach the scope, so a count of zero stays zero.
    let is_over = || scope.latch.count.load(Ordering::Acquire) == 0;
    block_on(|waker| {
        while !is_over() && scope.books.help(waker) {}
        let waker = Some(waker.clone());
        *scope.latch.caller.lock() = waker;
        if is_over() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    });
    std::mem::forget(guard);
    (result, std::mem::take(&mut scope.books.panics.lock()))
}

impl<'scope> Scope<'scope, '_> {
    #[inline]
    pub(super) fn job(&'scope self, payload: impl Payload<Threads> + 'scope) -> Job<Threads> {
        self.latch.count.fetch_add(1, Ordering::Relaxed);
        let pending = Pending(self.latch.clone());
        // SAFETY: the payload's borrows last for `'scope`, which lasts until `enter` returns, and
        // that waits for `pending`. `Borrowing` drops it after the last use of the payload.
        unsafe { Job::borrowing(Borrowing { payload, pending }) }
    }
}

/// Fields drop in order, so `pending` outlasts the payload if this is dropped whole. Otherwise it
/// goes to the `Ending`, which outlives the call that consumes the payload.
struct Borrowing<P> {
    payload: P,
    pending: Pending,
}

impl<P: Payload<Threads>> Payload<Threads> for Borrowing<P> {
    #[inline]
    fn start(self, ending: &mut Ending<'_, Threads>) {
        ending.held = Some(self.pending);
        self.payload.start(ending);
    }

    fn abandon(self, why: JoinError, ending: &mut Ending<'_, Threads>) {
        ending.held = Some(self.pending);
        self.payload.abandon(why, ending);
    }

    fn take_report(&mut self) -> Option<Details> {
        self.payload.take_report()
    }

    fn keeper(&self) -> Option<Keeper<Threads>> {
        self.payload.keeper()
    }
}
