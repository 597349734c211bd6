//! What a pool's threads tell each other about the gaps between runs of tasks. All of it is a hint.

use std::time::Duration;

use crate::common::platform::{self, Hint, Instant};

/// The times wrap.
#[repr(align(128))]
pub(crate) struct Lulls {
    /// The nanoseconds spent searching.
    searched: Hint,
    /// When the last one began, in microseconds after `epoch`.
    began: Hint,
    epoch: Instant,
    /// Not 0 while a submitter gives way.
    due: Hint,
}

impl Lulls {
    pub fn new() -> Self {
        Self {
            searched: Hint::default(),
            began: Hint::default(),
            epoch: platform::now(),
            due: Hint::default(),
        }
    }

    /// A worker has run out of tasks. Returns the time.
    pub fn begin(&self) -> Instant {
        let now = platform::now();
        self.began.set(self.micros(now));
        now
    }

    /// How long ago a worker last ran out of tasks.
    pub fn age(&self) -> Duration {
        let began = self.began.get();
        Duration::from_micros(self.micros(platform::now()).wrapping_sub(began).into())
    }

    /// A submitter with more tasks will be back after `absence`.
    pub fn while_due(&self, absence: impl FnOnce()) {
        self.due.set(1);
        absence();
        self.due.set(0);
    }

    pub fn is_due(&self) -> bool {
        self.due.get() != 0
    }

    /// A search that `began` then has ended.
    pub fn add_search(&self, began: Instant) {
        let nanos = (platform::now() - began).subsec_nanos();
        self.searched.set(self.searched().wrapping_add(nanos));
    }

    pub fn searched(&self) -> u32 {
        self.searched.get()
    }

    fn micros(&self, time: Instant) -> u32 {
        (time - self.epoch).as_micros() as u32
    }
}
