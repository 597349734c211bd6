//! Spinning before a sleep, for as long as that has lately paid (P14).
//!
//! A spin decides nothing. Whoever stops spinning goes on to wait in a way that cannot miss a wake.

use crate::common::platform;

/// A spin is up to `ROUNDS` rounds of `PAUSES`, with a yield between rounds. That outlasts the
/// wake-up of a sleeping thread, so two threads that answer each other can get back to spinning.
const PAUSES: u32 = 64;
const ROUNDS: u32 = 24;

/// A spin has paid if it ends within this many rounds, which costs less than a sleep and a wake.
const PAYING_ROUNDS: u32 = 3;

/// While no spin pays, ever more waits go without one, up to four to the power of this.
const MAX_STEPS: u32 = 5;

/// How many spins begin with a yield once the other thread seems to need this one's core.
const YIELDS_FIRST: u32 = 15;

/// A yield on a busy machine loses a time slice, which costs as much as hundreds of sleeps. Each such
/// loss makes eight times as many waits go without a spin as the last did, up to this many.
const MAX_PENALTY: u32 = 4096;

/// More tasks than a time slice collects unless their submitter does nothing else.
const FLOOD: u64 = 4096;

#[derive(Default)]
pub(crate) struct Spinner {
    /// Spins in a row that did not pay.
    misses: u32,
    /// Waits to go before the next spin.
    skips: u32,
    yields_first: u32,
    /// The waits that the last lost time slice took out of spinning, less one for each spin since.
    penalty: u32,
}

impl Spinner {
    /// Spins for a while, or not at all. Returns whether it saw `done`.
    pub fn spin(&mut self, mut done: impl FnMut() -> bool) -> bool {
        if self.skips != 0 || platform::cores() == 1 {
            self.skips = self.skips.saturating_sub(1);
            return false;
        }
        let first = u32::from(self.yields_first != 0);
        self.yields_first -= first;
        self.penalty = self.penalty.saturating_sub(1);
        let (mut looks, mut kept_out) = (0, false);
        let ended_in = (first..ROUNDS).find(|&round| {
            // A thread that has yielded cannot be woken early, as a sleeping one can.
            kept_out = round != 0 && platform::yield_now();
            looks = 0;
            kept_out
                || platform::spin_until(PAUSES, || {
                    looks += 1;
                    done()
                })
        });
        if kept_out {
            self.penalty = (8 * self.penalty + 16).min(MAX_PENALTY);
            self.skips = self.penalty;
            return done();
        }
        if (first, ended_in, looks) == (0, Some(1), 1) {
            self.yields_first = YIELDS_FIRST;
        }
        self.learn(ended_in.is_some_and(|round| round < PAYING_ROUNDS));
        ended_in.is_some()
    }

    /// A worker has run `tasks` in a row. A flood of them means that any slice it lost went to their
    /// submitter, which is the best use of a shared core.
    pub fn note_run(&mut self, tasks: u64) {
        if tasks >= FLOOD {
            (self.penalty, self.skips) = (0, self.skips.min(1));
        }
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
