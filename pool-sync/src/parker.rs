//! Putting a thread to sleep until a [`Waker`] is woken.
//!
//! This does not use `std::thread::park`, whose token belongs to the tasks.

use std::cell::Cell;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

use crate::common::platform::{self, AtomicU8, Condvar, Instant, Mutex, Ordering, per_thread};

const EMPTY: u8 = 0;
const WOKEN: u8 = 1;
const ASLEEP: u8 = 2;

/// A spin is up to `ROUNDS` rounds of `PAUSES`, with a yield between rounds. It outlasts the wake-up
/// of a sleeping thread, so that two threads which answer each other can find their way back to
/// spinning. It has paid only if it ends within `PAYING_ROUNDS`, for less than a sleep would cost.
const PAUSES: u32 = 64;
const ROUNDS: u32 = 24;
const PAYING_ROUNDS: u32 = 3;

/// After this many spins in a row that did not pay, one wait in `2.pow(MAX_MISSES)` still spins.
const MAX_MISSES: u32 = 9;

struct Signal {
    state: AtomicU8,
    lock: Mutex<()>,
    condvar: Condvar,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.swap(WOKEN, Ordering::Release) == ASLEEP {
            // The sleeper holds the lock from saying `ASLEEP` until it waits.
            drop(self.lock.lock());
            self.condvar.notify_one();
        }
    }
}

/// The time at which a wait ends. A duration too long to count is no deadline.
#[derive(Clone, Copy)]
pub(crate) struct Deadline(pub Option<Instant>);

impl Deadline {
    pub const NEVER: Self = Self(None);

    pub fn after(duration: Option<Duration>) -> Self {
        Self(duration.and_then(|duration| platform::now().checked_add(duration)))
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|deadline| platform::now() >= deadline)
    }
}

pub(crate) struct Parker {
    signal: Arc<Signal>,
    waker: Waker,
    misses: u32,
    /// Waits to go before the next spin.
    skips: u32,
}

impl Parker {
    pub fn new() -> Self {
        let signal = Arc::new(Signal {
            state: AtomicU8::new(EMPTY),
            lock: Mutex::new(()),
            condvar: Condvar::new(),
        });
        Self {
            waker: signal.clone().into(),
            signal,
            misses: 0,
            skips: 0,
        }
    }

    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    /// Waits for a wake, which may have come already. Returns false if the deadline came first.
    pub fn park(&mut self, deadline: impl FnOnce() -> Deadline) -> bool {
        if !self.spin() {
            self.sleep(deadline());
        }
        self.signal.state.swap(EMPTY, Ordering::Acquire) == WOKEN
    }

    /// Spins for a wake, but only while that has lately paid (P14).
    fn spin(&mut self) -> bool {
        if self.skips != 0 {
            self.skips -= 1;
            return false;
        }
        let is_woken = || self.signal.state.load(Ordering::Relaxed) == WOKEN;
        let rounds = if platform::cores() > 1 { ROUNDS } else { 0 };
        let woken_in = (0..rounds).find(|&round| {
            if round != 0 {
                platform::yield_now();
            }
            platform::spin_until(PAUSES, is_woken)
        });
        if woken_in.is_some_and(|round| round < PAYING_ROUNDS) {
            self.misses = 0;
        } else {
            self.misses += 1;
            // Misses come in pairs: the first spin may only have brought the other thread awake.
            if self.misses.is_multiple_of(2) {
                self.misses = self.misses.min(2 * MAX_MISSES);
                self.skips = 1 << (self.misses / 2);
            }
        }
        woken_in.is_some()
    }

    fn sleep(&self, deadline: Deadline) {
        let Signal {
            state,
            lock,
            condvar,
        } = &*self.signal;
        let mut guard = lock.lock();
        while state.compare_exchange(EMPTY, ASLEEP, Ordering::Relaxed, Ordering::Relaxed)
            != Err(WOKEN)
        {
            match deadline.0 {
                None => condvar.wait(&mut guard),
                Some(deadline) if condvar.wait_until(&mut guard, deadline).timed_out() => return,
                Some(_) => {}
            }
        }
    }
}

per_thread! {
    /// Taken out while in use, so that a nested wait cannot swallow the outer one's wake.
    static SPARE: Cell<Option<Parker>> = const { Cell::new(None) };
}

/// Calls `poll` after each wake until it is ready, or the deadline passes.
pub(crate) fn block_until<T>(
    deadline: Deadline,
    mut poll: impl FnMut(&Waker) -> Poll<T>,
) -> Option<T> {
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let mut parker = spare.unwrap_or_else(Parker::new);
    let value = loop {
        if let Poll::Ready(value) = poll(parker.waker()) {
            break Some(value);
        }
        if deadline.has_passed() || !parker.park(|| deadline) {
            break None;
        }
    };
    let _ = SPARE.try_with(|spare| spare.set(Some(parker)));
    value
}

/// Calls `poll` after each wake until it is ready.
pub(crate) fn block_on<T>(poll: impl FnMut(&Waker) -> Poll<T>) -> T {
    block_until(Deadline::NEVER, poll).expect("there is no deadline")
}

/// Turns a future into what [`block_on`] takes.
pub(crate) fn polling<F: Future>(
    mut future: std::pin::Pin<&mut F>,
) -> impl FnMut(&Waker) -> Poll<F::Output> {
    move |waker| {
        future
            .as_mut()
            .poll(&mut std::task::Context::from_waker(waker))
    }
}
