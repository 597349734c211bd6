//! A mutex for threads that take it in runs.

use super::{Hint, Mutex, MutexGuard, spin_until};
use crate::common::Padded;

/// Pauses between two looks at a run: at first, at most, and in all. Each look slows the run.
const FIRST_GAP: u32 = 8;
const LONGEST_GAP: u32 = 64;
const PATIENCE: u32 = 512;

/// A run locks at least once in this many pauses, which threads on different cores cannot.
const PACE: u32 = 8;

/// A mutex that lets a thread which is taking it in quick succession finish its run.
///
/// Moving the guarded data to another core costs many times more than a transition. Threads that
/// take turns in runs of a few microseconds get through several times as many as threads that
/// alternate. Only the timing differs from a plain mutex, so the checkers use one of those.
#[repr(C)]
pub struct BatchingMutex<T> {
    /// How often it has been locked. On the mutex's own cache line.
    turns: Hint,
    mutex: Mutex<T>,
    /// The turn that will end an [announced](Self::announce) run, or 0.
    announced: Padded<Hint>,
}

impl<T> BatchingMutex<T> {
    pub fn new(value: T) -> Self {
        Self {
            turns: Hint::default(),
            mutex: Mutex::new(value),
            announced: Padded(Hint::default()),
        }
    }

    #[inline(always)]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let Some(guard) = self.mutex.try_lock() else {
            return self.lock_contended();
        };
        self.count_turn();
        guard
    }

    /// Like [`lock`](Self::lock), for a thread in a run that others seldom contest. It is slightly
    /// faster, and much slower if it loses a race.
    #[inline(always)]
    pub fn lock_again(&self) -> MutexGuard<'_, T> {
        if self.mutex.is_locked() {
            return self.lock_contended();
        }
        let guard = self.mutex.lock();
        self.count_turn();
        guard
    }

    /// Locks even in the midst of another thread's run.
    pub fn cut_in(&self) -> MutexGuard<'_, T> {
        let mut guard = None;
        spin_until(LONGEST_GAP, || {
            guard = self.mutex.try_lock();
            guard.is_some()
        });
        let guard = guard.unwrap_or_else(|| self.mutex.lock());
        self.count_turn();
        guard
    }

    #[cold]
    fn lock_contended(&self) -> MutexGuard<'_, T> {
        self.await_lull();
        self.cut_in()
    }

    /// Spins while another thread is in a run, for a bounded time.
    pub fn await_lull(&self) {
        let (mut seen, mut gap, mut spent) = (self.turns(), FIRST_GAP, 0);
        while spent < PATIENCE {
            spin_until(gap, || false);
            let now = self.turns();
            // A holder that is still there after the longest gap has lost its core.
            if now.wrapping_sub(seen) < gap / PACE
                && (gap == LONGEST_GAP || !self.mutex.is_locked())
            {
                return;
            }
            (seen, spent, gap) = (now, spent + gap, LONGEST_GAP.min(gap * 2));
        }
    }

    /// This thread is about to lock it `count` times in a row, or with 0, has done so.
    #[inline]
    pub fn announce(&self, count: u16) {
        let end = (count != 0).then(|| self.turns().wrapping_add(count.into()));
        self.announced.0.set(end.unwrap_or(0));
    }

    /// Spins until it has been locked `count` times after turn `since`, for a bounded time, and only
    /// while a run goes on. It looks seldom, and allows for the delay that its own looks cause.
    ///
    /// The end of an announced run is seen at once and at no cost to it, so there it waits for `most`.
    #[inline]
    pub fn await_run(&self, since: u32, count: u32, most: u32) {
        let (mut seen, end) = (self.turns(), self.announced.0.get());
        let is_announced = end != 0 && u16::try_from(end.wrapping_sub(seen)).is_ok();
        let count = if is_announced { most } else { count };
        let (mut gap, mut spent) = (count.clamp(LONGEST_GAP / 4, LONGEST_GAP / 2), 0);
        while spent < PATIENCE && seen.wrapping_sub(since) < count {
            if spin_until(gap, || is_announced && self.announced.0.get() != end) {
                return;
            }
            let before = std::mem::replace(&mut seen, self.turns());
            if seen.wrapping_sub(before) <= gap / PACE / 2 {
                return;
            }
            spent += gap;
            if is_announced {
                gap = (count / 2).clamp(gap, PATIENCE / 2);
            }
        }
    }

    /// Spins until it is locked again after turn `since`, for at most `pauses`.
    pub fn await_turn(&self, since: u32, pauses: u32) {
        spin_until(pauses, || self.turns() != since);
    }

    #[inline(always)]
    pub fn turns(&self) -> u32 {
        self.turns.get()
    }

    #[inline(always)]
    fn count_turn(&self) {
        self.turns.set(self.turns().wrapping_add(1));
    }
}
