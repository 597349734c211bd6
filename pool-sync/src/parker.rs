//! Putting a thread to sleep until a [`Waker`] is woken.
//!
//! This does not use `std::thread::park`, whose token belongs to the tasks.

use std::cell::Cell;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

use crate::common::platform::{self, AtomicU8, Condvar, Instant, Mutex, Ordering, per_thread};
use crate::spinner::Spinner;

const EMPTY: u8 = 0;
const WOKEN: u8 = 1;
const ASLEEP: u8 = 2;

/// Aligned, so that cloning a waker does not take away the cache line that its thread spins on.
#[repr(align(64))]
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
    pub spinner: Spinner,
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
            spinner: Spinner::default(),
        }
    }

    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    /// Waits for a wake, which may have come already. Returns false if the deadline came first.
    pub fn park(&mut self, deadline: impl FnOnce() -> Deadline) -> bool {
        if !self
            .spinner
            .spin_politely(|| self.signal.state.load(Ordering::Relaxed) == WOKEN)
        {
            self.wait(deadline());
        }
        self.take_wake()
    }

    /// Spins until `done`, which is told whether a wake has come. That is left for the next wait.
    pub fn spin(&mut self, mut done: impl FnMut(bool) -> bool) -> bool {
        let state = &self.signal.state;
        self.spinner
            .spin(|| done(state.load(Ordering::Relaxed) == WOKEN))
    }

    /// Like [`park`](Self::park), but does not spin.
    pub fn sleep(&self, deadline: Deadline) -> bool {
        self.wait(deadline);
        self.take_wake()
    }

    fn take_wake(&self) -> bool {
        self.signal.state.swap(EMPTY, Ordering::Acquire) == WOKEN
    }

    fn wait(&self, deadline: Deadline) {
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
    static SPARE: Cell<Option<Box<Parker>>> = const { Cell::new(None) };
}

#[inline(always)]
fn with_parker<T>(wait: impl FnOnce(&mut Parker) -> T) -> T {
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let mut parker = spare.unwrap_or_else(|| Box::new(Parker::new()));
    let value = wait(&mut parker);
    let _ = SPARE.try_with(|spare| spare.set(Some(parker)));
    value
}

/// Calls `poll` after each wake until it is ready, or the deadline passes.
pub(crate) fn block_until<T>(
    deadline: Deadline,
    mut poll: impl FnMut(&Waker) -> Poll<T>,
) -> Option<T> {
    with_parker(|parker| {
        loop {
            if let Poll::Ready(value) = poll(parker.waker()) {
                return Some(value);
            }
            if deadline.has_passed() || !parker.park(|| deadline) {
                return None;
            }
        }
    })
}

/// This thread's spinner.
pub(crate) fn with_spinner<T>(spin: impl FnOnce(&mut Spinner) -> T) -> T {
    with_parker(|parker| spin(&mut parker.spinner))
}

/// Like [`block_on`], for a thread that has had its spin.
pub(crate) fn sleep_on<T>(mut poll: impl FnMut(&Waker) -> Poll<T>) -> T {
    with_parker(|parker| {
        loop {
            if let Poll::Ready(value) = poll(parker.waker()) {
                return value;
            }
            parker.sleep(Deadline::NEVER);
        }
    })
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
