//! Ways to hold a pool in a known state, and to see what it did.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use pool_sync::{Builder, Pool, Reason, Rejected, WhenFull};

use super::boom;

/// A list that any thread can add to, and wait on.
pub struct Log<T>(Arc<(Mutex<Vec<T>>, Condvar)>);

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone + Send + Sync + 'static> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, entry: T) {
        self.0.0.lock().unwrap().push(entry);
        self.0.1.notify_all();
    }

    /// A task or hook that adds `entry`.
    pub fn pusher(&self, entry: T) -> impl FnOnce() + Send + Sync + use<T> {
        let log = self.clone();
        move || log.push(entry)
    }

    /// A hook that adds its argument.
    pub fn recorder(&self) -> impl Fn(T) + Send + Sync + use<T> {
        let log = self.clone();
        move |entry| log.push(entry)
    }

    pub fn entries(&self) -> Vec<T> {
        self.wait_for(0)
    }

    /// The entries, once there are at least `count`.
    pub fn wait_for(&self, count: usize) -> Vec<T> {
        let (entries, grown) = &*self.0;
        let entries = grown.wait_while(entries.lock().unwrap(), |list| list.len() < count);
        entries.unwrap().clone()
    }
}

/// A count that any thread can raise.
#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// Adds one, and returns the count before.
    pub fn bump(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// A task or hook that counts its calls.
    pub fn bumper(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let counter = self.clone();
        move || _ = counter.bump()
    }

    /// A value that counts its drop.
    pub fn token(&self) -> impl Send + Sync + use<> {
        on_drop(self.bumper())
    }
}

/// The most tasks that were in one piece of code at once.
#[derive(Default)]
pub struct Peak {
    now: AtomicUsize,
    most: AtomicUsize,
}

impl Peak {
    /// Counts the caller in, and lets other threads catch up with it.
    pub fn visit(&self) {
        self.most
            .fetch_max(self.now.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::yield_now();
        self.now.fetch_sub(1, SeqCst);
    }

    pub fn get(&self) -> usize {
        self.most.load(SeqCst)
    }
}

/// Holds tasks until it is opened or dropped. Bind it after the pool: a failed assertion then
/// opens it before the pool's destructor waits.
pub struct Gate {
    arrived: Log<()>,
    opened: Log<()>,
}

impl Gate {
    pub fn new() -> Self {
        Self {
            arrived: Log::new(),
            opened: Log::new(),
        }
    }

    /// A task that waits at the gate.
    pub fn waiter(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let (arrived, opened) = (self.arrived.clone(), self.opened.clone());
        move || {
            arrived.push(());
            opened.wait_for(1);
        }
    }

    /// A task that waits at the gate, and then runs `rest`.
    pub fn then<T, F: FnOnce() -> T>(&self, rest: F) -> impl FnOnce() -> T + use<T, F> {
        let wait = self.waiter();
        move || {
            wait();
            rest()
        }
    }

    /// An interrupt hook that opens the gate.
    pub fn opener(&self) -> impl FnOnce() + Send + Sync + use<> {
        self.opened.pusher(())
    }

    pub fn await_arrivals(&self, count: usize) {
        self.arrived.wait_for(count);
    }

    pub fn arrivals(&self) -> usize {
        self.arrived.entries().len()
    }

    pub fn open(&self) {
        self.opened.push(());
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.open();
    }
}

/// Blocks `workers` of the pool's workers at a gate.
#[must_use]
pub fn occupy(pool: &Pool, workers: usize) -> Gate {
    let gate = Gate::new();
    for _ in 0..workers {
        pool.execute(gate.waiter()).unwrap();
    }
    gate.await_arrivals(workers);
    gate
}

/// The settings of a pool of `workers`.
pub fn sized(workers: usize) -> Builder {
    Pool::builder().max_workers(workers)
}

/// A pool of one whose submitters wait when `capacity` tasks are queued.
pub fn bounded(capacity: usize) -> Pool {
    sized(1).queue_capacity(capacity).build().unwrap()
}

/// The settings of a pool of one that discards when `capacity` tasks are queued.
pub fn shedding(capacity: usize) -> Builder {
    let builder = sized(1).queue_capacity(capacity);
    builder.when_full(WhenFull::DiscardOldest)
}

/// The settings of a pool whose threads the OS refuses: no address space holds their stacks.
pub fn threadless() -> Builder {
    sized(2).stack_size(usize::MAX / 16 * 15)
}

/// The settings of a pool whose start hook always panics.
pub fn stillborn() -> Builder {
    sized(2).on_worker_start(|_| boom())
}

/// Why a submission was refused, if it was.
pub fn refusal<T, F>(result: Result<T, Rejected<F>>) -> Option<Reason> {
    result.err().map(|rejected| rejected.reason())
}

/// Calls a closure from its destructor.
pub struct OnDrop<F: FnOnce()>(Option<F>);

pub fn on_drop<F: FnOnce()>(action: F) -> OnDrop<F> {
    OnDrop(Some(action))
}

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// Runs `action` when the calling thread ends, from a thread-local's destructor.
pub fn at_thread_exit(action: impl FnOnce() + 'static) {
    type Action = OnDrop<Box<dyn FnOnce()>>;
    thread_local!(static ACTION: Cell<Option<Action>> = const { Cell::new(None) });
    ACTION.set(Some(on_drop(Box::new(action))));
}

/// A task that does nothing but own `capture`.
pub fn owning<T>(capture: T) -> impl FnOnce() {
    move || drop(capture)
}

/// A waker that calls `wake`.
pub fn waker(wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Call<F>(F);
    impl<F: Fn()> Wake for Call<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }
    Arc::new(Call(wake)).into()
}

/// Polls `future` once.
pub fn poll<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}
