//! The closures and futures that pools are given. Each counts itself in the tally.

use std::hint::black_box;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;

use crate::row::time;
use crate::tally::tick;

/// Makes tasks of one kind.
pub trait Make<T>: Fn() -> T + Copy + Send + Sync + 'static {}

impl<T, M: Fn() -> T + Copy + Send + Sync + 'static> Make<T> for M {}

/// A closure that any pool accepts.
pub trait Job: FnOnce() + Send + 'static {}

impl<F: FnOnce() + Send + 'static> Job for F {}

/// An empty task that captures `BYTES` bytes.
pub fn sized<const BYTES: usize>() -> impl Job {
    let captured = [1_u8; BYTES];
    move || {
        black_box(&captured);
        tick();
    }
}

/// The base case: an empty task that captures one word.
pub fn small() -> impl Job {
    sized::<8>()
}

/// A small task with a result.
#[inline]
pub fn answer(input: u64) -> u64 {
    tick();
    black_box(input)
}

/// Panics unless `sum` is what [`answer`] gives for `0..tasks`.
pub fn check_answers(sum: u64, tasks: u64) {
    assert_eq!(sum, tasks * (tasks - 1) / 2, "a result was lost");
}

/// What a task spends its time on.
#[derive(Clone, Copy)]
pub enum Work {
    /// Arithmetic that takes a free core this many microseconds.
    Compute(u32),
    /// A sleep of this many microseconds.
    Sleep(u32),
}

impl Work {
    pub fn run(self) {
        match self {
            Self::Compute(micros) => compute((f64::from(micros) * *STEPS_PER_MICRO) as u64),
            Self::Sleep(micros) => thread::sleep(Duration::from_micros(micros.into())),
        }
    }

    pub fn task(self) -> impl Job {
        move || {
            self.run();
            tick();
        }
    }
}

/// Work is a count of steps. A task that watched the clock would progress while preempted.
static STEPS_PER_MICRO: LazyLock<f64> = LazyLock::new(|| {
    const STEPS: u64 = 50_000;
    let best = (0..50).map(|_| time(|| compute(STEPS))).min().unwrap();
    STEPS as f64 / (best.as_secs_f64() * 1e6)
});

/// Each step needs the one before, so the compiler can neither fold nor vectorise the loop.
#[inline(never)]
fn compute(steps: u64) {
    let mut state = black_box(1_u64);
    for _ in 0..black_box(steps) {
        state = (state ^ (state >> 7)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    black_box(state);
}

/// A future of exactly `BYTES` bytes that is ready at once.
pub struct Ready<const BYTES: usize>([u8; BYTES]);

pub fn ready<const BYTES: usize>() -> Ready<BYTES> {
    Ready([1; BYTES])
}

impl<const BYTES: usize> Future for Ready<BYTES> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        black_box(&self.0);
        tick();
        Poll::Ready(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_have_the_size_in_their_rows_name() {
        assert_eq!(size_of_val(&sized::<0>()), 0);
        assert_eq!(size_of_val(&sized::<100>()), 100);
        assert_eq!(size_of_val(&ready::<4096>()), 4096);
    }
}
