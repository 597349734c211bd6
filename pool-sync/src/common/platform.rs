//! The one door to locks, atomics, threads, thread-locals and clocks, for both runtimes.
//!
//! The checkers compile every other file unchanged against their own version of this one.

#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

mod batching;

use std::cell::Cell;
use std::io;
use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::time::Duration;

pub use std::sync::atomic::Ordering;

pub use batching::BatchingMutex;

/// Declares thread-locals, each with a `const { .. }` initialiser.
#[doc(hidden)]
#[macro_export]
macro_rules! __per_thread {
    ($($(#[$meta:meta])* static $name:ident: $type:ty = const $init:block;)*) => {
        ::std::thread_local! {
            $(#[allow(clippy::disallowed_types)] $(#[$meta])* static $name: $type = const $init;)*
        }
    };
}
pub use __per_thread as per_thread;

pub type AtomicBool = std::sync::atomic::AtomicBool;
pub type AtomicU8 = std::sync::atomic::AtomicU8;
pub type AtomicU64 = std::sync::atomic::AtomicU64;
pub type AtomicUsize = std::sync::atomic::AtomicUsize;
pub type Condvar = parking_lot::Condvar;
pub type Instant = std::time::Instant;
pub type Mutex<T> = parking_lot::Mutex<T>;
pub type MutexGuard<'a, T> = parking_lot::MutexGuard<'a, T>;
pub type Thread = std::thread::JoinHandle<()>;

/// A number on which nothing but timing depends, so that the checkers need not see it.
#[derive(Default)]
pub struct Hint(std::sync::atomic::AtomicU32);

impl Hint {
    #[inline(always)]
    pub fn get(&self) -> u32 {
        self.0.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u32) {
        self.0.store(value, Ordering::Relaxed);
    }
}

/// Whether a timed wait can be as short as a fraction of a millisecond. On Windows it takes 15 ms.
pub const CAN_NAP: bool = !cfg!(windows);

/// How many times something must happen before a fast path is tried. The checkers lower it.
#[inline(always)]
pub fn threshold(count: u32) -> u32 {
    count
}

pub fn now() -> Instant {
    Instant::now()
}

/// Starts a thread that runs `body`, destroys its thread-locals, and then runs `last`.
///
/// The standard library destroys thread-locals in reverse order of first use, though it does not
/// promise to. In any other order, `last` merely comes early.
pub fn spawn(
    name: String,
    stack_size: Option<usize>,
    body: impl FnOnce() + Send + 'static,
    last: impl FnOnce() + Send + 'static,
) -> io::Result<Thread> {
    struct Last(Cell<Option<Box<dyn FnOnce()>>>);

    impl Drop for Last {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(|last| last());
        }
    }

    thread_local!(static LAST: Last = const { Last(Cell::new(None)) });

    let mut builder = std::thread::Builder::new().name(name);
    if let Some(bytes) = stack_size {
        builder = builder.stack_size(bytes);
    }
    builder.spawn(move || {
        LAST.with(|slot| slot.0.set(Some(Box::new(last))));
        body();
    })
}

/// A number that no other living thread has.
pub fn thread_key() -> usize {
    thread_local!(static KEY: u8 = const { 0 });
    KEY.with(|key| std::ptr::from_ref(key).addr())
}

/// The number of cores that this process may use. Finding out takes several system calls.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));
    *CORES
}

/// Spins for `pauses` of the processor's pause instruction, until `done`. Never on one core.
#[inline]
pub fn spin_until(pauses: u32, mut done: impl FnMut() -> bool) -> bool {
    if cores() > 1 {
        for _ in 0..pauses {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
    }
    done()
}

/// Lets another thread have this core. Returns whether one kept it for much of a time slice.
pub fn yield_now() -> bool {
    let before = now();
    std::thread::yield_now();
    before.elapsed() > Duration::from_micros(200)
}
