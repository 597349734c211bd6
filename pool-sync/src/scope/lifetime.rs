//! Lets jobs borrow, by not returning until every one of them is gone.
//!
//! A job that borrows is made only by [`Scope::job`], which pairs it with a [`Pending`]. That is
//! dropped after everything that the job owns, and [`enter`] returns only when none is left. A job
//! that is leaked keeps `enter` waiting, so no destructor is needed for safety.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::task::{Poll, Waker};

use super::{Books, Panics};
use crate::common::platform::{AtomicUsize, Mutex, Ordering};
use crate::common::{Details, Ending, Entry, Feed, Job, JoinError, Keeper, Key, Payload};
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
    /// Invariant in both, so that neither can be shortened to admit a shorter borrow.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// On a cache line of its own, as every submission writes it.
#[repr(align(128))]
pub(super) struct Latch {
    /// One for the body, one for each `Borrowing`, and the count of each `Pending`.
    count: AtomicUsize,
    caller: Mutex<Option<Waker>>,
}

impl Latch {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            count: AtomicUsize::new(1),
            caller: Mutex::new(None),
        })
    }
}

/// A sink that knows its scope, so that its job needs no second word for that.
pub(super) trait InScope {
    /// Always the same.
    fn books(&self) -> &Books;
}

/// A part of a latch's count, which keeps the scope from ending and so `latch` valid.
struct Pending {
    latch: NonNull<Arc<Latch>>,
    count: usize,
}

impl Drop for Pending {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the scope lasts until the subtraction, and only the clone is used after that.
        let latch = unsafe { self.latch.as_ref() }.clone();
        // Release: a job's use of its borrows comes before the end of the scope.
        if latch.count.fetch_sub(self.count, Ordering::Release) == self.count {
            let caller = latch.caller.lock().take();
            caller.into_iter().for_each(Waker::wake);
        }
    }
}

/// What a thread has yet to take off a scope's count, for the jobs that it has consumed.
///
/// That can wait for as long as the thread goes from one task of the scope to another, since the
/// scope cannot end before those do.
#[derive(Default)]
pub(crate) struct Held {
    pending: Option<Pending>,
    /// The task that is about to run is of that scope.
    renewed: bool,
}

impl Held {
    /// Lets the scope end, unless the task that is about to run is its own.
    #[inline(always)]
    pub fn before_task(&mut self) {
        if self.pending.is_some() && !mem::take(&mut self.renewed) {
            self.pending = None;
        }
    }

    #[inline(always)]
    fn add(&mut self, more: Pending) {
        self.renewed = true;
        match &mut self.pending {
            Some(pending) if pending.latch == more.latch => {
                pending.count += ManuallyDrop::new(more).count;
            }
            other => *other = Some(more),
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

    let scope = Scope {
        books,
        lifetimes: PhantomData,
    };
    let latch = &scope.books.latch;
    let result = catch_unwind(AssertUnwindSafe(|| body(&scope)));
    // Nothing below should panic, but unwinding would free what the jobs borrow.
    let guard = AbortOnUnwind;
    latch.count.fetch_sub(1, Ordering::Release);
    // Only the body and the jobs can reach the scope, so a count of zero stays zero.
    let is_over = || latch.count.load(Ordering::Acquire) == 0;
    block_on(|waker| {
        while !is_over() && scope.books.help(waker) {}
        let waker = Some(waker.clone());
        *latch.caller.lock() = waker;
        if is_over() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    });
    mem::forget(guard);
    (result, mem::take(&mut scope.books.panics.lock()))
}

impl<'scope> Scope<'scope, '_> {
    #[inline]
    pub(super) fn job<F, S: InScope, const N: usize>(
        &'scope self,
        entry: Entry<F, S, N>,
    ) -> Job<Threads>
    where
        Entry<F, S, N>: Payload<Threads> + 'scope,
    {
        assert!(ptr::eq(entry.sink.books(), &self.books));
        self.books.latch.count.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the entry's borrows last for `'scope`, which lasts until `enter` returns, and
        // that waits for the count. `Borrowing` gives up its part after the last use of the entry.
        unsafe { Job::borrowing(Borrowing(Some(entry))) }
    }

    /// Lets the pool keep a feed that borrows. The scope does not end until that is dropped.
    pub(super) fn lend(
        &'scope self,
        feed: Box<dyn Feed<Threads> + 'scope>,
    ) -> Box<dyn Feed<Threads>> {
        self.books.latch.count.fetch_add(1, Ordering::Relaxed);
        let latch = NonNull::from(&self.books.latch);
        Box::new(Lent {
            // SAFETY: only the lifetime changes. The borrows last until `enter` returns, and that
            // waits for the count, which `Lent` gives up after it has dropped the feed.
            feed: unsafe {
                mem::transmute::<Box<dyn Feed<Threads> + 'scope>, Box<dyn Feed<Threads>>>(feed)
            },
            _pending: Pending { latch, count: 1 },
        })
    }
}

/// A feed, and one of its scope's count. Fields are dropped in order.
struct Lent {
    feed: Box<dyn Feed<Threads>>,
    _pending: Pending,
}

// SAFETY: a feed is `Send`, and `Pending` uses its pointer as a `&Arc<Latch>`, which is too.
unsafe impl Send for Lent {}

impl Feed<Threads> for Lent {
    fn advance(&self, core: &mut Key, inbox: &mut Key) {
        self.feed.advance(core, inbox);
    }

    fn oldest(&mut self, core: &mut Key) -> Job<Threads> {
        self.feed.oldest(core)
    }
}

/// An entry, and one of its scope's count. `None` only while it is being consumed.
struct Borrowing<F, S: InScope, const N: usize>(Option<Entry<F, S, N>>);

impl<F, S: InScope, const N: usize> Borrowing<F, S, N> {
    #[inline(always)]
    fn split(&mut self) -> Option<(Pending, Entry<F, S, N>)> {
        let entry = self.0.take()?;
        let latch = NonNull::from(&entry.sink.books().latch);
        Some((Pending { latch, count: 1 }, entry))
    }

    /// The count goes to the `Ending`, which outlives the call that consumes the entry.
    #[inline(always)]
    fn hand_over(mut self, ending: &mut Ending<'_, Threads>) -> Entry<F, S, N> {
        let (pending, entry) = self.split().expect("a job is consumed once");
        ending.held.add(pending);
        entry
    }
}

impl<F, S: InScope, const N: usize> Drop for Borrowing<F, S, N> {
    #[inline]
    fn drop(&mut self) {
        if let Some((_pending, entry)) = self.split() {
            drop(entry);
        }
    }
}

impl<F, S: InScope, const N: usize> Payload<Threads> for Borrowing<F, S, N>
where
    Entry<F, S, N>: Payload<Threads>,
{
    #[inline]
    fn start(self, ending: &mut Ending<'_, Threads>) {
        self.hand_over(ending).start(ending);
    }

    fn abandon(self, why: JoinError, ending: &mut Ending<'_, Threads>) {
        self.hand_over(ending).abandon(why, ending);
    }

    fn take_report(&mut self) -> Option<Details> {
        self.0.as_mut()?.take_report()
    }

    fn keeper(&self) -> Option<Keeper<Threads>> {
        self.0.as_ref()?.keeper()
    }
}
