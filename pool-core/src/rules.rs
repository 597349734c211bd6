//! The settings that the rules depend on.

/// The order in which queued tasks of one priority are taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Oldest first. No task starves.
    #[default]
    Fifo,
    /// Newest first: a task stack. Old tasks can starve.
    Lifo,
}

/// What `execute` and `spawn` do at a full queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum WhenFull {
    /// Wait for room, in order of arrival.
    #[default]
    Wait,
    /// Discard the oldest task of the lowest priority not above the newcomer's. If there is no
    /// such task, refuse the newcomer as `Full`.
    DiscardOldest,
}

/// What becomes of a worker whose task panicked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AfterPanic {
    /// It takes the next task.
    #[default]
    KeepWorker,
    /// It leaves, with its thread-locals. It is replaced if work waits or the minimum needs it.
    DiscardWorker,
}

/// Which queued tasks go first. Priority is strict, so lower ones can starve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// Taken only when nothing else is queued.
    Low,
    /// The priority of a task that names none.
    #[default]
    Normal,
    /// Taken before all others.
    High,
}

/// The settings of a [`Core`](crate::Core).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rules {
    /// How many tasks may hold a slot at once.
    pub max_workers: usize,
    /// How many workers never expire.
    pub min_workers: usize,
    /// How many tasks may be queued.
    pub queue_capacity: usize,
    /// Whether a worker above the minimum goes idle, rather than leave, when it finds no task.
    pub keep_alive: bool,
    /// The order within a priority.
    pub order: Order,
    /// What a waiting submission does at a full queue.
    pub when_full: WhenFull,
    /// What becomes of a worker whose task panicked.
    pub after_panic: AfterPanic,
}

/// Why a pair of worker limits cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvalidLimit {
    /// The maximum is zero.
    NoWorkers,
    /// The minimum is above the maximum.
    MinAboveMax {
        /// The minimum.
        min: usize,
        /// The maximum.
        max: usize,
    },
}

impl Rules {
    /// The default rules for a pool of `max_workers`.
    pub fn new(max_workers: usize) -> Self {
        Self {
            max_workers,
            min_workers: 0,
            queue_capacity: usize::MAX,
            keep_alive: true,
            order: Order::default(),
            when_full: WhenFull::default(),
            after_panic: AfterPanic::default(),
        }
    }

    pub(crate) fn validated(self) -> Result<Self, InvalidLimit> {
        match (self.min_workers, self.max_workers) {
            (_, 0) => Err(InvalidLimit::NoWorkers),
            (min, max) if min > max => Err(InvalidLimit::MinAboveMax { min, max }),
            _ => Ok(self),
        }
    }
}
