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

/// While no spin pays, ever more waits go without one, up to two to the power of this.
const MAX_DOUBLINGS: u32 = 10;

/// How many spins begin with a yield once the other thread seems to need this one's core.
const YIELDS_FIRST: u32 = 15;

#[derive(Default)]
pub(crate) struct Spinner {
    /// Spins in a row that did not pay.
    misses: u32,
    /// Waits to go before the next spin.
    skips: u32,
    yields_first: u32,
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
        let mut looks = 0;
        let ended_in = (first..ROUNDS).find(|&round| {
            // A thread that has yielded cannot be woken early. If it was kept out for long it
            // sleeps next time, which also lets the OS move it to a free core.
            if round != 0 && platform::yield_now() {
                self.skips = 1;
            }
            looks = 0;
            platform::spin_until(PAUSES, || {
                looks += 1;
                done()
            })
        });
        if (first, ended_in, looks) == (0, Some(1), 1) {
            self.yields_first = YIELDS_FIRST;
        }
        self.learn(ended_in.is_some_and(|round| round < PAYING_ROUNDS));
        ended_in.is_some()
    }

    fn learn(&mut self, paid: bool) {
        self.misses = if paid { 0 } else { self.misses + 1 };
        // Spins come in pairs, since the first may only bring the other thread awake.
        if !paid && self.misses.is_multiple_of(2) {
            self.misses = self.misses.min(2 * MAX_DOUBLINGS);
            self.skips += (1 << (self.misses / 2)) - 2;
        }
    }
}
