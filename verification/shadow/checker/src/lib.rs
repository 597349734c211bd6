//! One set of primitives over loom and shuttle, so that the runtimes and their scenarios are
//! compiled once and run under either.
//!
//! Every primitive is the checker's own, wrapped to record the steps of the execution. On top of
//! that this crate adds what both lack: [injected faults](inject), a [clock](now), thread-locals
//! that are destroyed before a join returns, a leak check, and [proof](sometimes) that a scenario
//! reached what it is about.
//!
//! A process explores one scenario. Any panic prints the steps so far and ends the process, so the
//! pool cannot contain a failed assertion. A panic that is meant is raised with `resume_unwind`.

mod atomic;
mod choice;
mod execution;
mod explore;
mod local;
mod lock;
mod plain;
mod report;
mod thread;
mod waker;

pub use atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, check_atomic_drops};
pub use choice::{Fault, allow, coin, inject, injected};
pub use execution::{
    allow_leaks, assert_unlocked, count_turns, counts_turns, locks_held, lower_thresholds, note,
    now, pass_time_until, show_hints, shows_hints, steps_taken, threshold,
};
pub use explore::{
    Search, Summary, explore, prepare, reach, settle, sometimes, times_any_reached, times_reached,
    vary_thresholds,
};
pub use local::{LocalKey, destroy_locals};
pub use lock::{Condvar, Mutex, MutexGuard, switch_after_unlocks};
pub use plain::Plain;
pub use report::Labels;
pub use thread::{Thread, have_ended, spawn, thread_key};
pub use waker::observed_waker;

/// A primitive of whichever checker is running.
enum Either<L, S> {
    Loom(L),
    Shuttle(S),
}

impl<L, S> Either<L, S> {
    fn new(loom: impl FnOnce() -> L, shuttle: impl FnOnce() -> S) -> Self {
        if explore::is_loom() {
            Self::Loom(loom())
        } else {
            Self::Shuttle(shuttle())
        }
    }
}

/// Applies the same expression to either checker's primitive.
macro_rules! either {
    ($value:expr, $inner:pat => $body:expr) => {
        match $value {
            $crate::Either::Loom($inner) => $body,
            $crate::Either::Shuttle($inner) => $body,
        }
    };
}
use either;
