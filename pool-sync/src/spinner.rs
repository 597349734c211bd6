//! Spinning before a sleep, for as long as that has lately paid (P14).
//!
//! A spin decides nothing. Whoever stops spinning goes on to wait in a way that cannot miss a wake.

use crate::common::platform;

/// A spin is up to `ROUNDS` rounds of `PAUSES`, with a yield between rounds. That outlasts the
/// wake-up of a sleeping thread, so two threads that answer each other can get back to spinning.
const PAUSES: u32 = 64;
const ROUNDS: u32 = 24;

/// A spin has paid if it ends within this many rounds, which costs less than a sleep and a wake.
const PAYING_ROUNDS: u32 = 5;

/// While no spin pays, ever more waits go without one, up to four to the power of this.
const MAX_STEPS: u32 = 5;

/// After more spins in a row than this that a yield ended, the other thread seems to need this one's
/// core, and later spins yield first.
const SHARING: u8 = 2;

/// Of those later ones, one in this many does not, to see whether it is still so.
const RECHECK: u8 = 16;

/// A yield on a busy machine loses a time slice, which costs as much as hundreds of sleeps. Each such
/// loss makes eight times as many waits go without a yield as the last did, up to this many.
const MAX_PENALTY: u32 = 4096;

/// More tasks than a time slice collects unless their submitter does nothing else.
const FLOOD: u64 = 4096;

#[derive(Default)]
pub(crate) struct Spinner {
    /// Spins in a row that did not pay.
    misses: u32,
    /// Waits to go before the next spin.
    skips: u32,
    /// Spins in a row that ended at the first look after the first yield.
    sharing: u8,
    /// All such spins. It wraps.
    shared: u8,
    yields: Yields,
    /// Those of [`give_way`](Self::give_way).
    ways: Yields,
}

/// Holds yields back while they lose time slices.
#[derive(Default)]
struct Yields {
    /// The waits that the last lost slice barred, less one for each allowed since.
    penalty: u32,
    barred: u32,
}

impl Yields {
    /// Whether this wait may yield.
    fn allow(&mut self) -> bool {
        if self.barred != 0 {
            self.barred -= 1;
            return false;
        }
        self.penalty = self.penalty.saturating_sub(1);
        true
    }

    fn note_loss(&mut self) {
        self.penalty = (8 * self.penalty + 16).min(MAX_PENALTY);
        self.barred = self.penalty;
    }
}

impl Spinner {
    /// Whether the next wait would begin with a spin.
    pub fn is_willing(&self) -> bool {
        self.skips == 0 && platform::cores() != 1
    }

    /// The next wait is to go without a spin.
    pub fn skip_once(&mut self) {
        self.skips += 1;
    }

    /// Like [`spin`](Self::spin), for a thread that may well be keeping the core from a worker: it
    /// does not spin while it may not yield.
    pub fn spin_politely(&mut self, done: impl FnMut() -> bool) -> bool {
        if self.is_willing() && self.yields.barred != 0 {
            self.yields.barred -= 1;
            return false;
        }
        self.spin(done)
    }

    /// Spins for a while, or not at all. Returns whether it saw `done`.
    pub fn spin(&mut self, mut done: impl FnMut() -> bool) -> bool {
        if !self.is_willing() {
            self.skips = self.skips.saturating_sub(1);
            return false;
        }
        let first = u32::from(self.sharing > SHARING && !self.sharing.is_multiple_of(RECHECK));
        let may_yield = self.yields.allow();
        let (mut looks, mut kept_out) = (0, false);
        let ended_in = (first..ROUNDS).find(|&round| {
            // A thread that has yielded cannot be woken early, as a sleeping one can.
            kept_out = round != 0 && may_yield && platform::yield_now();
            looks = 0;
            kept_out
                || platform::spin_until(PAUSES, || {
                    looks += 1;
                    done()
                })
        });
        if kept_out {
            self.yields.note_loss();
            return done();
        }
        self.note_sharing(may_yield && (ended_in, looks) == (Some(1), 1));
        self.learn(ended_in.is_some_and(|round| round < PAYING_ROUNDS));
        ended_in.is_some()
    }

    /// Lets a worker that shares this core go on, unless that has lately gone wrong. It has, if this
    /// thread was away for long and then finds that it `was_missed`.
    pub fn give_way(&mut self, was_missed: impl FnOnce() -> bool) {
        if self.ways.allow() && platform::yield_now() && was_missed() {
            self.ways.note_loss();
        }
    }

    /// A worker has run `tasks` in a row. A flood of them means that any slice it lost went to their
    /// submitter, which is the best use of a shared core.
    pub fn note_run(&mut self, tasks: u64, more_are_due: bool) {
        if more_are_due {
            // A worker that slept now might be woken on the core of another, and stay there.
            *self = Self::default();
        } else if tasks >= FLOOD {
            (self.yields, self.skips) = (Yields::default(), self.skips.min(1));
        }
    }

    fn note_sharing(&mut self, seems_so: bool) {
        self.sharing = self.sharing.wrapping_add(1) * u8::from(seems_so);
        self.shared = self.shared.wrapping_add(seems_so.into());
        // Now and then a wait sleeps, since a wake-up lets the system move a thread to a free core.
        self.skips += u32::from(seems_so && self.shared == SHARING);
    }

    fn learn(&mut self, paid: bool) {
        self.misses = if paid { 0 } else { self.misses + 1 };
        // Spins come in pairs, since the first may only bring the other thread awake.
        if !paid && self.misses.is_multiple_of(2) {
            self.misses = self.misses.min(2 * MAX_STEPS);
            self.skips += (1 << self.misses) - 4;
        }
    }
}
