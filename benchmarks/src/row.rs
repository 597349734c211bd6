//! What a row of the table is made of.

use std::time::{Duration, Instant};

/// A pool that is ready to be measured: given a number of tasks, it runs them and returns the
/// row's figure. Lower is always better.
pub type Trial = Box<dyn FnMut(u64) -> f64>;

/// What a figure counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// Nanoseconds.
    Nanos,
    /// Calls to the allocator.
    Allocations,
    /// Bytes asked of the allocator.
    Bytes,
}

/// What a row should reach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// The best peer's figure over ours is at least this.
    Ratio(f64),
    /// Our figure is at most this.
    AtMost(f64),
}

/// How many tasks make one measurement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// As many as fill the time allowed, in multiples of this.
    Steps(u64),
    /// Exactly this many, on a pool that has not been warmed up.
    Fixed(u64),
}

/// One pool's way of doing a row's work.
pub struct Contender {
    /// The name in the table.
    pub name: &'static str,
    /// How many tasks it is given.
    pub size: Size,
    prepare: Box<dyn Fn() -> Trial>,
}

impl Contender {
    /// A contender that makes its pool with `build`, outside the timed part, and uses it in `run`.
    pub fn new<P: 'static>(
        name: &'static str,
        build: impl Fn() -> P + 'static,
        run: impl Fn(&P, u64) -> f64 + Copy + 'static,
    ) -> Self {
        let prepare = move || -> Trial {
            let pool = build();
            Box::new(move |tasks| run(&pool, tasks))
        };
        Self {
            name,
            size: Size::Steps(8),
            prepare: Box::new(prepare),
        }
    }

    /// Builds a fresh pool, which lives as long as the trial.
    pub fn prepare(&self) -> Trial {
        (self.prepare)()
    }

    pub(crate) fn sized(self, size: Size) -> Self {
        Self { size, ..self }
    }
}

/// One workload, and everyone who runs it.
pub struct Row {
    /// A short path, such as `flood/1p/2w`.
    pub name: String,
    /// Ours, then the peers.
    pub contenders: Vec<Contender>,
    /// What the figures count.
    pub unit: Unit,
    /// What ours should reach, if anything.
    pub goal: Option<Goal>,
    /// How many times the usual length each measurement lasts.
    pub stretch: u32,
}

impl Row {
    /// A row of times, with no goal.
    pub fn new(name: impl Into<String>, contenders: impl IntoIterator<Item = Contender>) -> Self {
        Self {
            name: name.into(),
            contenders: contenders.into_iter().collect(),
            unit: Unit::Nanos,
            goal: None,
            stretch: 1,
        }
    }

    /// Whether `filter` is a run of whole segments of the name, so that `1p` does not find `16p`.
    pub fn matches(&self, filter: &str) -> bool {
        format!("/{}/", self.name).contains(&format!("/{}/", filter.trim_matches('/')))
    }

    pub(crate) fn ratio(self, least: f64) -> Self {
        let goal = Some(Goal::Ratio(least));
        Self { goal, ..self }
    }

    pub(crate) fn at_most(self, most: f64) -> Self {
        let goal = Some(Goal::AtMost(most));
        Self { goal, ..self }
    }

    pub(crate) fn stretched(self, stretch: u32) -> Self {
        Self { stretch, ..self }
    }

    pub(crate) fn sized(mut self, size: Size) -> Self {
        for contender in &mut self.contenders {
            contender.size = size;
        }
        self
    }

    /// Makes this a row of counts, taken over a fixed number of tasks.
    pub(crate) fn counting(self, unit: Unit, tasks: u64) -> Self {
        Self { unit, ..self }.sized(Size::Fixed(tasks))
    }
}

/// Nanoseconds per task.
pub(crate) fn per_task(time: Duration, tasks: u64) -> f64 {
    time.as_nanos() as f64 / tasks as f64
}

/// How long `work` takes.
pub(crate) fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
