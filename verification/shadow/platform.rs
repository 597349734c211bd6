//! What stands in for `pool-sync/src/common/platform.rs` under a checker: the same names, and the
//! faults that neither loom nor shuttle produces by itself.

use std::cell::Cell;
use std::io;
use std::time::Duration;

pub use checker::{
    AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Mutex, MutexGuard, Thread, now,
    per_thread,
};
use checker::{Fault, inject, reach};
pub use std::sync::atomic::Ordering;
pub use std::time::Instant;

/// A wait with less than this to go always times out. A longer one does only where a time-out is
/// injected, so that no timer makes up for a lost wake-up.
const SOON: Duration = Duration::from_secs(1);

pub struct Condvar(checker::Condvar);

pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

impl Condvar {
    #[track_caller]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(checker::Condvar::new())
    }

    #[track_caller]
    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    #[track_caller]
    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        if inject(Fault::SpuriousWake) {
            guard.relock();
        } else {
            self.0.wait(guard);
        }
    }

    /// Other threads may take any number of steps before the lock is taken again, so a time-out at
    /// the start of the wait stands for one at any later point.
    #[track_caller]
    pub fn wait_until<T>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        deadline: Instant,
    ) -> WaitTimeoutResult {
        let timed_out = deadline < now() + SOON || inject(Fault::Timeout);
        if timed_out {
            guard.relock();
            checker::pass_time_until(deadline);
        } else {
            self.wait(guard);
        }
        WaitTimeoutResult(timed_out)
    }
}

#[track_caller]
pub fn spawn(
    name: String,
    _stack_size: Option<usize>,
    body: impl FnOnce() + Send + 'static,
    last: impl FnOnce() + Send + 'static,
) -> io::Result<Thread> {
    if inject(Fault::FailedStart) {
        return Err(io::Error::other("injected"));
    }
    Ok(checker::spawn(name, move || {
        body();
        checker::destroy_locals();
        last();
    }))
}

pub const CAN_NAP: bool = true;

/// A model has too few tasks to reach the real one.
pub fn threshold(_count: u32) -> u32 {
    1
}

/// More than one, so that the code which spins is reached.
pub fn cores() -> usize {
    2
}

per_thread! {
    static HAS_YIELDED: Cell<bool> = const { Cell::new(false) };
}

/// A spin is one look, and the rounds that follow a yield make none. Looks that miss change
/// nothing, and the checker tries the one at every point where a later look could have hit.
pub fn spin_until(_pauses: u32, mut done: impl FnMut() -> bool) -> bool {
    if HAS_YIELDED.with(Cell::take) {
        return false;
    }
    let hit = done();
    reach(if hit { "a spin hits" } else { "a spin misses" });
    hit
}

pub fn yield_now() -> bool {
    HAS_YIELDED.with(|has| has.set(true));
    false
}

/// Waiting for a lull only delays the lock, as the checker may do anyway.
pub struct BatchingMutex<T>(Mutex<T>);

impl<T> BatchingMutex<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock()
    }

    #[track_caller]
    pub fn cut_in(&self) -> MutexGuard<'_, T> {
        self.lock()
    }

    pub fn await_lull(&self) {}

    pub fn await_run(&self, _since: u32, _count: u32) {}

    pub fn await_turn(&self, _since: u32) {}

    pub fn turns(&self) -> u32 {
        0
    }
}
