//! Letting a run of small results arrive before the consumer comes for them.
//!
//! Collecting, or even watching the pool's lock, takes a cache line from a worker in mid-run. All of
//! this is a hint, and whoever stops spinning goes on to wait in a way that cannot miss a result.

use super::Runtime;
use super::mailbox::HAUL;
use super::platform::{self, Hint};

/// A spin lasts for this many pauses, and `PAUSES_EACH` more for each result that it waits for.
const PAUSES: u32 = 96;
const PAUSES_EACH: u32 = 3;

/// While spins fail, ever more waits go without one, up to four to the power of this.
const MAX_MISSES: u32 = 5;

/// The workers' side. They write it only once the consumer has what it wants.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Arrivals {
    /// These count results from the first on: those that the consumer asks for, those that have been
    /// delivered, and those up to the last on the shelf.
    wanted: Hint,
    total: Hint,
    shelved: Hint,
}

impl Arrivals {
    /// `total` results have been delivered in all, and `gone` have left. Calls `shelve` if the
    /// consumer's order is complete, and has not all left.
    #[inline(always)]
    pub fn note(&self, total: u32, gone: u32, shelve: impl FnOnce()) {
        let wanted = self.wanted.get();
        if has_reached(total, wanted) {
            if !has_reached(gone, wanted) {
                shelve();
            }
            self.total.set(total);
        }
    }

    /// Those up to `total` are on the shelf.
    pub fn note_shelved(&self, total: u32) {
        self.shelved.set(total);
    }

    pub fn seems_shelved(&self, taken: u32) -> bool {
        !has_reached(taken, self.shelved.get())
    }
}

/// The consumer's side.
#[derive(Default)]
pub(super) struct Lookout {
    /// What it last asked for.
    wanted: u32,
    misses: u32,
    skips: u32,
    /// The last spin that made a difference saw every result come.
    pub saw_all: bool,
}

impl Lookout {
    /// Asks in advance for the `count` results after `taken`, if they are many and spins pay.
    #[inline]
    pub fn order<R: Runtime>(&mut self, arrivals: &Arrivals, taken: u32, count: usize) {
        if self.misses == 0 && count > all_at_once::<R>() / 2 {
            self.ask(arrivals, taken, count);
        }
    }

    /// Spins for a short time, or not at all, for a good many of the `out` results after `taken`.
    pub fn await_results<R: Runtime>(&mut self, arrivals: &Arrivals, taken: u32, out: usize) {
        if self.skips != 0 {
            self.skips -= 1;
            return;
        }
        if !(1..=out).contains(&(self.wanted.wrapping_sub(taken) as usize)) {
            self.ask(arrivals, taken, (out / 2).max(all_at_once::<R>().min(out)));
        }
        let (wanted, count) = (self.wanted, self.wanted.wrapping_sub(taken));
        let have_come = || has_reached(arrivals.total.get(), wanted);
        if have_come() {
            return;
        }
        let came = platform::spin_until(PAUSES + PAUSES_EACH * count, have_come);
        self.saw_all = came && count as usize == out && out <= all_at_once::<R>();
        if came {
            self.misses = 0;
        } else {
            self.ask(arrivals, taken, 0);
            self.skips = (1 << (2 * self.misses)) - 1;
            self.misses = MAX_MISSES.min(self.misses + 1);
        }
    }

    fn ask(&mut self, arrivals: &Arrivals, taken: u32, count: usize) {
        self.wanted = taken.wrapping_add(count.min(HAUL) as u32);
        arrivals.wanted.set(self.wanted);
    }
}

fn all_at_once<R: Runtime>() -> usize {
    platform::threshold(R::ALL_AT_ONCE) as usize
}

/// The counts wrap.
#[inline(always)]
fn has_reached(count: u32, mark: u32) -> bool {
    count.wrapping_sub(mark).cast_signed() >= 0
}
