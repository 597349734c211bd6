//! What became of every task of a round, kept apart from the pool's own books.

use std::cell::Cell;
use std::ops::AddAssign;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU64, AtomicUsize};

use pool_sync::{JoinError, Outcome, Reason, Stats};

use crate::plan::{Plan, Runtime};

/// The most tasks that one operation makes.
pub const MAX_BATCH: usize = 400;

/// What can be known of a task. None may happen twice.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    Accepted,
    Refused,
    /// Given to an operation that does not say whether the pool accepted it.
    Offered,
    /// Its submitter cancelled it, or dropped what it belonged to.
    GivenUp,
    /// It does not end before it is `GivenUp`.
    Held,
    /// It was running throughout a call of `cancel`.
    Caught,
    Begun,
    /// It began on a thread of the soak's own, and not on a worker.
    BegunOutside,
    Returned,
    Panicked,
    Interrupted,
    Dropped,
}

#[derive(Clone, Copy)]
struct Facts(u16);

impl Facts {
    fn has(self, fact: Fact) -> bool {
        self.0 & 1 << fact as u16 != 0
    }

    fn ended(self) -> bool {
        self.has(Fact::Returned) || self.has(Fact::Panicked)
    }
}

thread_local! {
    /// Set on the soak's own threads, whose tasks hold no slot.
    pub static OUTSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Every access is relaxed, so that the ledger lends the pool no ordering that it lacks.
pub struct Ledger {
    pub plan: Plan,
    facts: Box<[AtomicU16]>,
    made: AtomicUsize,
    /// The most tasks that may be at work, times 2³², plus those that are: one read gives both.
    slots: AtomicU64,
    /// Calls of `on_task_end`.
    pub reports: Arc<AtomicU64>,
}

impl Ledger {
    pub fn new(plan: Plan) -> Arc<Self> {
        let room = plan.tasks + plan.drivers * MAX_BATCH;
        Arc::new(Self {
            plan,
            facts: (0..room).map(|_| AtomicU16::new(0)).collect(),
            made: AtomicUsize::new(0),
            slots: AtomicU64::new((plan.max_workers as u64) << 32),
            reports: Arc::default(),
        })
    }

    pub fn job(self: &Arc<Self>, panics: bool) -> Job {
        Job {
            ledger: self.clone(),
            id: self.made.fetch_add(1, Relaxed) as u32,
            panics,
        }
    }

    pub fn made(&self) -> usize {
        self.made.load(Relaxed)
    }

    pub fn note(&self, id: u32, fact: Fact) {
        let before = self.facts[id as usize].fetch_or(1 << fact as u16, Relaxed);
        assert!(!Facts(before).has(fact), "task {id}: {fact:?} twice");
    }

    pub fn has(&self, id: u32, fact: Fact) -> bool {
        self.facts(id as usize).has(fact)
    }

    pub fn note_answer(&self, id: u32, refusal: Option<Reason>) {
        let possible = match refusal {
            Some(Reason::Full | Reason::TimedOut) => self.plan.queue_capacity != usize::MAX,
            Some(Reason::NoWorker) => false,
            _ => true,
        };
        assert!(possible, "task {id} was refused as {refusal:?}");
        self.note(id, refusal.map_or(Fact::Accepted, |_| Fact::Refused));
    }

    /// Checks a handle's result against what the task did (P1, P13).
    pub fn check_result(&self, id: u32, result: &Result<u32, JoinError>) {
        let facts = self.facts(id as usize);
        let agrees = match result {
            Ok(output) => *output == id && facts.has(Fact::Returned),
            Err(error) if error.is_panic() => facts.has(Fact::Panicked),
            Err(_) => !facts.ended(),
        };
        assert!(agrees, "task {id} did not end as {result:?}");
        assert!(facts.has(Fact::Dropped), "task {id} outlives its result");
    }

    /// The same for a task that another task joins, which does not wait for an `Unrun`.
    pub fn check_child(&self, id: u32, result: &Result<u32, JoinError>) {
        let outcome = result.as_ref().err().and_then(JoinError::outcome);
        if outcome != Some(Outcome::HandedBack) {
            self.check_result(id, result);
        }
    }

    /// Checks that a task of a scope or a map has run, and has been dropped.
    pub fn check_over(&self, id: u32) {
        let facts = self.facts(id as usize);
        assert!(
            facts.ended() && facts.has(Fact::Dropped),
            "task {id} is not over"
        );
    }

    /// Allows `limit` tasks to be at work from now on.
    pub fn allow(&self, limit: usize) {
        let replace = |slots| Some((limit as u64) << 32 | u64::from(slots as u32));
        self.slots.fetch_update(Relaxed, Relaxed, replace).unwrap();
    }

    /// Checks every task's story, and the pool's final `stats` against their sum.
    pub fn audit(&self, stats: Stats) -> Totals {
        use Fact::{Accepted, Begun, BegunOutside, Dropped, GivenUp, Interrupted, Offered};
        let (mut accepted, mut offered, mut returned, mut panicked) = (0, 0, 0, 0);
        let mut interrupted = 0;
        for id in 0..self.made() {
            let facts = self.facts(id);
            let require = |holds: bool, problem| assert!(holds, "task {id} {problem}");
            require(facts.has(Dropped), "was never dropped");
            let submitted = facts.has(Accepted) || facts.has(Offered);
            require(submitted || !facts.has(Begun), "ran without being accepted");
            let excused = facts.has(GivenUp) || self.plan.sheds();
            require(!facts.has(Accepted) || facts.ended() || excused, "was lost");
            let started = facts.has(Begun) || self.plan.runtime != Runtime::Sync;
            require(
                !facts.has(Interrupted) || (started && excused),
                "was interrupted",
            );
            let caught = facts.has(Fact::Caught) && !facts.has(BegunOutside);
            require(!caught || facts.has(Interrupted), "missed its interrupt");

            accepted += u64::from(facts.has(Accepted));
            offered += u64::from(facts.has(Offered));
            interrupted += u64::from(facts.has(Interrupted));
            if facts.has(Accepted) && !facts.has(BegunOutside) {
                returned += u64::from(facts.has(Fact::Returned));
                panicked += u64::from(facts.has(Fact::Panicked));
            }
        }

        let ended = stats.completed + stats.panicked + stats.cancelled;
        for (name, counted, known) in [
            ("accepted", ended, accepted),
            ("completed", stats.completed, returned),
            ("panicked", stats.panicked, panicked),
        ] {
            let agrees = (known..=known + offered).contains(&counted);
            assert!(
                agrees,
                "{known} {name} and {offered} offered, but {stats:?}"
            );
        }
        assert_eq!(
            (stats.running, stats.queued, stats.waiting_submitters),
            (0, 0, 0)
        );
        let reports = self.reports.load(Relaxed);
        assert!(
            !self.plan.reports || reports == ended,
            "{reports} reports, but {stats:?}"
        );
        Totals([
            1,
            stats.completed,
            stats.panicked,
            stats.cancelled,
            stats.rejected,
            interrupted,
            stats.workers_started,
        ])
    }

    fn facts(&self, id: usize) -> Facts {
        Facts(self.facts[id].load(Relaxed))
    }
}

/// What a task captures. It tells the ledger when it begins, ends and is dropped.
pub struct Job {
    pub ledger: Arc<Ledger>,
    pub id: u32,
    panics: bool,
}

impl Job {
    pub fn begin(&self) -> AtWork<'_> {
        self.ledger.note(self.id, Fact::Begun);
        if OUTSIDE.get() {
            self.ledger.note(self.id, Fact::BegunOutside);
        }
        self.resume()
    }

    /// Counts the task against the limit (P2). A task drops the guard while it lends its slot.
    pub fn resume(&self) -> AtWork<'_> {
        if OUTSIDE.get() {
            return AtWork(None);
        }
        let slots = self.ledger.slots.fetch_add(1, Relaxed);
        let (limit, others) = (slots >> 32, u64::from(slots as u32));
        assert!(
            others < limit,
            "a task started beside {others} under a limit of {limit}"
        );
        AtWork(Some(&self.ledger))
    }

    pub fn end(&self) -> u32 {
        if self.panics {
            self.ledger.note(self.id, Fact::Panicked);
            resume_unwind(Box::new("intended"));
        }
        self.ledger.note(self.id, Fact::Returned);
        self.id
    }

    pub fn is_held(&self) -> bool {
        let facts = self.ledger.facts(self.id as usize);
        facts.has(Fact::Held) && !facts.has(Fact::GivenUp)
    }

    /// Whether this is one of the tasks that give way to others while at work.
    pub fn yields(&self) -> bool {
        self.id.is_multiple_of(61)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.ledger.note(self.id, Fact::Dropped);
    }
}

#[must_use]
pub struct AtWork<'a>(Option<&'a Ledger>);

impl Drop for AtWork<'_> {
    fn drop(&mut self) {
        if let Some(ledger) = self.0 {
            ledger.slots.fetch_sub(1, Relaxed);
        }
    }
}

/// A count for each of [`Totals::COLUMNS`].
#[derive(Clone, Copy, Default)]
pub struct Totals(pub [u64; 7]);

impl Totals {
    pub const COLUMNS: [&str; 7] = [
        "rounds",
        "completed",
        "panicked",
        "cancelled",
        "refused",
        "interrupted",
        "workers",
    ];

    pub fn accepted(&self) -> u64 {
        self.0[1..4].iter().sum()
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|column| self.0[column] + other.0[column]);
    }
}
