//! What stands in for `pool-sync/src/common/platform.rs` under a checker: the same names, and the
//! faults that neither loom nor shuttle produces by itself.

use std::cell::Cell;
use std::io;
use std::ops::Deref;
use std::panic::Location;
use std::time::Duration;

pub use checker::{
    AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, MutexGuard, Thread, now, per_thread,
    thread_key, threshold,
};
use checker::{
    Fault, counts_turns, inject, locks_held, reach, shows_hints, steps_taken, times_reached,
};
pub use std::sync::atomic::Ordering;
pub use std::time::Instant;

/// A wait with less than this to go always times out. A longer one does only where a time-out is
/// injected, so that no timer makes up for a lost wake-up.
const SOON: Duration = Duration::from_secs(1);

/// Only a worker that stands by waits for less than this.
const NAP: Duration = Duration::from_millis(1);

/// A submitter spins for fewer pauses than this at a closed inbox, and for more at a full one.
const BRIEF: u32 = 64;

/// The checkers' own, which tells of writes if it is a mailbox's shelf.
pub struct Mutex<T>(checker::Mutex<T>);

impl<T> Mutex<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self(match std::any::type_name::<T>().contains("::Results<") {
            true => checker::Mutex::observed(value, on_shelf_write),
            false => checker::Mutex::new(value),
        })
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T> Deref for Mutex<T> {
    type Target = checker::Mutex<T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

pub struct Condvar {
    inner: checker::Condvar,
    /// Its last wait was a nap. This is only for the record, so the checkers do not see it.
    napped: std::sync::atomic::AtomicBool,
}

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
        Self {
            inner: checker::Condvar::new(),
            napped: false.into(),
        }
    }

    #[track_caller]
    pub fn notify_one(&self) {
        if self.napped.load(Ordering::Relaxed) {
            reach("a napping worker is called");
        }
        self.inner.notify_one();
    }

    #[track_caller]
    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        self.napped.store(false, Ordering::Relaxed);
        if inject(Fault::SpuriousWake) {
            guard.relock();
        } else {
            self.inner.wait(guard);
        }
    }

    /// Other threads may take any number of steps before the lock is taken again, so a time-out at
    /// the start of the wait stands for one at any later point.
    ///
    /// A nap takes no time, so that one task ended during it makes the pace brisk.
    #[track_caller]
    pub fn wait_until<T>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        deadline: Instant,
    ) -> WaitTimeoutResult {
        let naps = now() < deadline && deadline < now() + NAP;
        if self.napped.swap(naps, Ordering::Relaxed) && naps {
            reach("a worker naps again");
        }
        if naps {
            reach("a worker naps");
            guard.relock();
            return WaitTimeoutResult(true);
        }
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

/// The checkers see only those that a consumer's spin uses, and only where a scenario asks.
pub enum Hint {
    Hidden(std::sync::atomic::AtomicU32),
    Shown(AtomicU32),
}

impl Default for Hint {
    #[track_caller]
    fn default() -> Self {
        match shows_hints() && Location::caller().file().ends_with("arrivals.rs") {
            true => Self::Shown(AtomicU32::new(0)),
            false => Self::Hidden(0.into()),
        }
    }
}

/// Loom misses orders around a plain load, so each access is an update. None orders anything.
impl Hint {
    #[track_caller]
    pub fn get(&self) -> u32 {
        match self {
            Self::Hidden(hint) => hint.load(Ordering::Relaxed),
            Self::Shown(hint) => hint.fetch_or(0, Ordering::Relaxed),
        }
    }

    #[track_caller]
    pub fn set(&self, value: u32) {
        match self {
            Self::Hidden(hint) => hint.store(value, Ordering::Relaxed),
            Self::Shown(_) if inject(Fault::LostHint) => {}
            Self::Shown(hint) => _ = hint.swap(value, Ordering::Relaxed),
        }
    }
}

pub const CAN_NAP: bool = true;

/// More than one, so that the code which spins is reached.
pub fn cores() -> usize {
    2
}

per_thread! {
    /// How many steps this thread had taken at its last look in vain, and at its last yield.
    static MISSED_AT: Cell<Option<usize>> = const { Cell::new(None) };
    static YIELDED_AT: Cell<Option<usize>> = const { Cell::new(None) };
    /// The inbox's turn at this thread's last visit, which a search begins with.
    static VISITED_AT: Cell<u32> = const { Cell::new(0) };
}

/// A spin is one look, and its later rounds make none. Looks that miss change nothing, and the
/// checker tries the one at every point where a later look could have hit.
///
/// A searcher's look does change something if it leads to the core, and so is followed by another.
pub fn spin_until(_pauses: u32, mut done: impl FnMut() -> bool) -> bool {
    if has_just_missed() {
        return false;
    }
    let asked = times_reached(CORE_LOCKED);
    let hit = done();
    reach(if hit { "a spin hits" } else { "a spin misses" });
    if !hit && times_reached(CORE_LOCKED) == asked {
        MISSED_AT.with(|at| at.set(Some(steps_taken())));
    }
    hit
}

fn has_just_missed() -> bool {
    MISSED_AT.with(Cell::get) == Some(steps_taken())
}

/// Of several yields with no step between them, the first stands for all.
#[track_caller]
pub fn yield_now() -> bool {
    let steps = Some(steps_taken());
    if YIELDED_AT.with(|at| at.replace(steps)) == steps {
        return false;
    }
    reach("a thread yields");
    let is_lost = inject(Fault::LostSlice);
    if is_lost {
        MISSED_AT.with(Cell::take);
    }
    is_lost
}

const CORE_LOCKED: &str = "the core is locked";

/// Waiting for a lull only delays the lock, as the checker may do anyway.
///
/// A pool has two, for its core and its inbox. Which file uses them, and how, shows which paths an
/// execution takes.
pub struct BatchingMutex<T> {
    mutex: checker::Mutex<T>,
    turns: Hint,
    is_inbox: bool,
}

impl<T> BatchingMutex<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        let is_inbox = std::any::type_name::<T>().contains("::Door<");
        let on_write = if is_inbox {
            on_inbox_write
        } else {
            on_core_write
        };
        Self {
            mutex: checker::Mutex::observed(value, on_write),
            turns: Hint::default(),
            is_inbox,
        }
    }

    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        reach(if self.is_inbox {
            "the inbox is locked"
        } else {
            CORE_LOCKED
        });
        let guard = self.mutex.lock();
        self.turns.set(self.turns.get() + u32::from(counts_turns()));
        guard
    }

    #[track_caller]
    pub fn lock_again(&self) -> MutexGuard<'_, T> {
        self.lock()
    }

    #[track_caller]
    pub fn cut_in(&self) -> MutexGuard<'_, T> {
        self.lock()
    }

    pub fn await_lull(&self) {}

    pub fn announce(&self, _count: u16) {}

    #[track_caller]
    pub fn await_run(&self, _since: u32, _count: u32, _most: u32) {
        if !is_searcher(Location::caller()) {
            reach("a worker goes to the inbox for tasks");
        }
    }

    pub fn await_turn(&self, _since: u32, pauses: u32) {
        reach(match pauses < BRIEF {
            true => "a submitter gives the inbox a moment to open",
            false => "a submitter gives the inbox a moment to get room",
        });
    }

    /// Only a searcher reads this without the lock. It takes the lock here, uncounted, so that the
    /// checkers try its look before and after each turn.
    #[track_caller]
    pub fn turns(&self) -> u32 {
        if !is_searcher(Location::caller()) {
            VISITED_AT.with(|at| at.set(self.turns.get()));
        } else if counts_turns() {
            let _guard = self.mutex.lock();
            reach("a searcher looks");
            if VISITED_AT.with(Cell::get) != self.turns.get() {
                reach("a searcher has news");
            }
            return self.turns.get();
        }
        self.turns.get()
    }
}

fn is_searcher(at: &Location<'_>) -> bool {
    at.file().ends_with("searching.rs")
}

fn on_inbox_write(at: &Location<'_>) {
    if at.file().ends_with("feed.rs") {
        reach("an item is fed");
    }
}

fn on_core_write(at: &Location<'_>) {
    if at.file().ends_with("standby.rs") {
        reach("a worker stands by");
    }
}

fn on_shelf_write(_: &Location<'_>) {
    reach(match locks_held() {
        1 => "the shelf is used without the pool's lock",
        _ => "the shelf is used under the pool's lock",
    });
}
