//! How every workload learns that its tasks have run, whichever pool ran them.
//!
//! A shared counter would cost more than an empty task, so each thread counts on a cache line of
//! its own. A spinning waiter would take a core from the pool, so the waiter sleeps until a last
//! task rings a [`Bell`], and only then adds up the counts.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

/// After this long, a task is taken to be lost.
const PATIENCE: Duration = Duration::from_secs(120);
/// Tasks still in flight when the bell rings end within a few yields.
const YIELDS: usize = 32;
/// The sleep between looks where no task is known to be last, as in a stack or a tree.
const POLL: Duration = Duration::from_micros(250);

#[repr(align(128))]
struct Count(AtomicU64);

struct Counts {
    live: Vec<Arc<Count>>,
    of_ended_threads: u64,
}

static COUNTS: Mutex<Counts> = Mutex::new(Counts {
    live: Vec::new(),
    of_ended_threads: 0,
});

struct ThreadCount(Arc<Count>);

impl ThreadCount {
    fn register() -> Self {
        let count = Arc::new(Count(AtomicU64::new(0)));
        COUNTS.lock().unwrap().live.push(count.clone());
        Self(count)
    }
}

impl Drop for ThreadCount {
    fn drop(&mut self) {
        let mut counts = COUNTS.lock().unwrap();
        counts.live.retain(|count| !Arc::ptr_eq(count, &self.0));
        counts.of_ended_threads += self.0.0.load(Ordering::Relaxed);
    }
}

thread_local!(static MINE: ThreadCount = ThreadCount::register());

/// Counts one task as run.
#[inline]
pub fn tick() {
    MINE.with(|mine| {
        let count = &mine.0.0;
        count.store(count.load(Ordering::Relaxed) + 1, Ordering::Release);
    });
}

fn total() -> u64 {
    let counts = COUNTS.lock().unwrap();
    let live = counts.live.iter().map(|c| c.0.load(Ordering::Acquire));
    counts.of_ended_threads + live.sum::<u64>()
}

/// Tasks that are about to be submitted.
#[must_use]
pub struct Expected {
    total: u64,
}

/// Call before submitting `tasks` tasks that [`tick`].
pub fn expect(tasks: u64) -> Expected {
    let total = total() + tasks;
    Expected { total }
}

impl Expected {
    /// Returns when all have run, and panics if too few or too many do.
    pub fn wait(self) {
        let start = Instant::now();
        for looks in 0.. {
            let total = total();
            assert!(total <= self.total, "more tasks ran than were submitted");
            if total == self.total {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "a task never ran");
            if looks < YIELDS {
                thread::yield_now();
            } else {
                thread::sleep(POLL);
            }
        }
    }
}

/// Carried by a task, to wake a sleeping [`Listener`].
pub struct Bell(oneshot::Sender<Instant>);

/// The other end of a [`Bell`].
pub struct Listener(oneshot::Receiver<Instant>);

pub fn bell() -> (Bell, Listener) {
    let (sender, receiver) = oneshot::channel();
    (Bell(sender), Listener(receiver))
}

impl Bell {
    pub fn ring(self) {
        self.0.send(Instant::now()).expect("someone listens");
    }
}

impl Listener {
    /// Sleeps until the bell rings, and returns when it did.
    pub fn wait(self) -> Instant {
        self.0.recv_timeout(PATIENCE).expect("the bell rings")
    }
}
