//! A round's settings, drawn from its seed.

use std::time::Duration;

use fastrand::Rng;
use pool_sync::{AfterPanic, Order, WhenFull};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runtime {
    Sync,
    Threads,
    Tokio,
}

impl Runtime {
    pub const ALL: [Self; 3] = [Self::Sync, Self::Threads, Self::Tokio];

    pub fn name(self) -> &'static str {
        ["pool-sync", "pool-async, Threads", "pool-async, tokio"][self as usize]
    }
}

/// A way to shut down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Shutdown,
    /// `shutdown_timeout`, or a `shutdown` future that is dropped.
    Impatient,
    Close,
    Now,
    /// Leaves it to the pool's destructor.
    Drop,
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub seed: u64,
    pub runtime: Runtime,
    pub drivers: usize,
    pub executor_threads: usize,
    /// The drivers stop once they have made this many tasks.
    pub tasks: usize,
    /// The endings race each other once this many are made.
    pub ends_at: usize,
    pub endings: [Ending; 2],
    /// Whether to use the operations that do not say if a task was accepted, such as maps.
    /// Without them, the pool's counters must match the ledger exactly.
    pub composes: bool,
    /// Whether tasks submit and wait for tasks. Without that, every task that runs has a slot.
    pub nests: bool,
    pub resizes: bool,
    pub pauses: bool,
    /// Whether the pool has an `on_task_end` hook, which makes every task carry more.
    pub reports: bool,
    /// Whether some start hooks panic.
    pub failing_starts: bool,
    pub max_workers: usize,
    pub min_workers: usize,
    pub keep_alive: Duration,
    pub queue_capacity: usize,
    pub order: Order,
    pub when_full: WhenFull,
    pub after_panic: AfterPanic,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        use Ending::{Close, Drop, Impatient, Now, Shutdown};
        let rng = &mut Rng::with_seed(seed);
        let runtime = pick(
            rng,
            [
                Runtime::Sync,
                Runtime::Sync,
                Runtime::Threads,
                Runtime::Tokio,
            ],
        );
        // Short rounds exercise starting and ending, and long ones the steady state.
        let tasks = pick(rng, [10, 100, 100, 1000, 1000, 10_000, 100_000]);
        let queue_capacity = pick(rng, [0, 3, 64, 1000, usize::MAX, usize::MAX, usize::MAX]);
        // A narrow queue costs a context switch for each task, and would take most of the time.
        let tasks = if queue_capacity < 64 {
            tasks.min(3000)
        } else {
            tasks
        };
        let failing_starts = runtime == Runtime::Sync && one_in(rng, 6);
        Self {
            seed,
            runtime,
            drivers: rng.usize(1..=8),
            executor_threads: rng.usize(1..=3),
            tasks,
            ends_at: rng.usize(tasks / 2..=tasks * 5 / 4).min(tasks),
            endings: [(); 2].map(|()| pick(rng, [Shutdown, Impatient, Close, Now, Drop, Drop])),
            composes: rng.bool(),
            nests: !one_in(rng, 3),
            resizes: rng.bool(),
            pauses: one_in(rng, 3),
            // Without the hook, a pool prints a warning for the tasks that it has no worker for.
            reports: rng.bool() || failing_starts,
            failing_starts,
            max_workers: any_limit(rng),
            min_workers: rng.usize(0..=1),
            keep_alive: pick(
                rng,
                [0, 50, 10_000_000, 10_000_000].map(Duration::from_micros),
            ),
            queue_capacity,
            order: pick(rng, [Order::Fifo, Order::Fifo, Order::Lifo]),
            when_full: [WhenFull::Wait, WhenFull::DiscardOldest][usize::from(one_in(rng, 4))],
            after_panic: [AfterPanic::KeepWorker, AfterPanic::DiscardWorker]
                [usize::from(one_in(rng, 4))],
        }
    }

    /// Whether the pool may drop an accepted task that nobody cancelled.
    pub fn sheds(&self) -> bool {
        let discards =
            self.when_full == WhenFull::DiscardOldest && self.queue_capacity != usize::MAX;
        discards || self.failing_starts || self.endings.contains(&Ending::Now)
    }
}

pub fn any_limit(rng: &mut Rng) -> usize {
    pick(rng, [1, 1, 2, 2, 3, 4, 8, 32])
}

pub fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}

pub fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}
