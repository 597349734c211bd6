//! The record of a run: what the script has done to the pool, and what has become of each task.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use parking_lot::{Condvar, Mutex, MutexGuard};
use pool_core::{Outcome, Rules, Stats, WhenFull};
use pool_sync::{PanicReport, TaskReport};

use super::task::PLANNED;
use super::{Job, Setup};

thread_local! {
    static WORKER: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The number of the worker that the caller is running on.
pub fn worker() -> Option<usize> {
    WORKER.get()
}

/// Runs `work` as the worker with this number, or as an outsider.
pub fn on_worker<T>(number: Option<usize>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<usize>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WORKER.set(self.0);
        }
    }
    let _outer = Restore(WORKER.replace(number));
    work()
}

/// How a task came to the pool, which decides how much its submitter gets to know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// With an answer of its own.
    Single,
    /// Through `execute_all` or `run`, whose future may be dropped before it tells of an admission.
    Untold,
    /// Through a scope or a map, which runs it if the pool will not.
    Shielded,
}

/// One task. Times are those of the ledger's own clock.
#[derive(Debug)]
pub struct Record {
    pub job: Job,
    pub kind: Kind,
    /// The task that submitted it, or that took over its handle.
    pub parent: Option<usize>,
    pub offered: u64,
    pub offered_on_a_worker: bool,
    pub accepted: Option<u64>,
    pub refused: bool,
    pub started: Option<u64>,
    /// If it had a pool of one to itself: a time before which it cannot have left the queue.
    pub taken_after: Option<u64>,
    pub worker: Option<usize>,
    pub gate_open: bool,
    pub at_gate: Option<Waker>,
    /// `Completed` or `Panicked`, if it got that far.
    pub ending: Option<Outcome>,
    pub captures_dropped: bool,
    pub cancelled: bool,
    /// It was neither started nor dropped when a call to cancel it returned.
    pub outlived_cancel: bool,
    pub hook_fired: bool,
    pub report: Option<Outcome>,
}

impl Record {
    /// P13, and its exception: a worker does not wait for the fate of a task that was handed back.
    pub fn may_resolve_as(&self, outcome: Outcome) -> bool {
        self.captures_dropped || (outcome == Outcome::HandedBack && worker().is_some())
    }

    pub fn is_on_a_worker(&self) -> bool {
        self.worker.is_some() && !self.captures_dropped
    }
}

#[derive(Debug, Default)]
pub struct Book {
    clock: u64,
    pub tasks: Vec<Record>,
    pub all_gates_open: bool,
    /// The tasks that are running on workers.
    pub running: Vec<usize>,
    /// When a task last ended on a worker.
    pub last_end: u64,
    /// When a poll of a worker last ended. It may have picked up a future and not yet polled it.
    pub last_worker_poll: u64,

    /// The most slots that can be held now, which just after lowering is more than the limit.
    pub slot_bound: usize,
    pub highest_limit: usize,
    /// While paused: how many tasks had a slot and had yet to start.
    pub starts_left: Option<usize>,
    /// One of the pool's tasks has submitted in a way that may exceed the capacity.
    pub overfilled: bool,
    pub starts_to_fail: u8,
    pub had_faults: bool,
    /// These two are set before the call, and the next two after it.
    pub closing: bool,
    pub aborting: bool,
    pub closed_to_outsiders: Option<u64>,
    pub closed_to_all: Option<u64>,

    pub refusals: u64,
    /// The outcome in each call of `on_task_end`.
    pub reports: Vec<Outcome>,
    /// Failed assertions in code that the pool runs, and whose panics it contains.
    pub failures: Vec<String>,
}

impl Book {
    pub fn now(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// How many workers are running a task.
    pub fn busy_workers(&self) -> usize {
        let mut workers: Vec<_> = self
            .running
            .iter()
            .map(|&id| self.tasks[id].worker)
            .collect();
        workers.sort();
        workers.dedup();
        workers.len()
    }
}

type Probe = Box<dyn Fn() -> Option<Stats> + Send + Sync>;

pub struct Ledger {
    pub rules: Rules,
    pub setup: Setup,
    /// Whether tasks are futures, which can be dropped midway.
    pub of_futures: bool,
    book: Mutex<Book>,
    /// Notified when a gate opens.
    pub gates: Condvar,
    probe: OnceLock<Probe>,
}

impl Ledger {
    pub fn new(rules: Rules, setup: Setup, of_futures: bool) -> Arc<Self> {
        let book = Book {
            slot_bound: rules.max_workers,
            highest_limit: rules.max_workers,
            ..Book::default()
        };
        Arc::new(Self {
            rules,
            setup,
            of_futures,
            book: Mutex::new(book),
            gates: Condvar::new(),
            probe: OnceLock::new(),
        })
    }

    pub fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock()
    }

    /// Says how to get the pool's figures for as long as it exists.
    pub fn watch(&self, probe: impl Fn() -> Option<Stats> + Send + Sync + 'static) {
        assert!(self.probe.set(Box::new(probe)).is_ok());
    }

    pub fn stats(&self) -> Stats {
        self.look().expect("the pool exists")
    }

    /// P8: called from every hook and destructor, where it would deadlock under the pool's lock.
    pub fn call_back(&self) {
        if self.setup.calls_back {
            self.look();
        }
    }

    fn look(&self) -> Option<Stats> {
        self.probe.get().and_then(|probe| probe())
    }

    pub fn note_panic(&self, report: &PanicReport) {
        self.call_back();
        if !report.message().contains(PLANNED) {
            self.book().failures.push(report.message().to_owned());
        }
    }

    pub fn note_report(&self, report: &TaskReport) {
        self.call_back();
        let mut book = self.book();
        book.reports.push(report.outcome());
        if let Some(label) = report.label() {
            let task = &mut book.tasks[label.parse::<usize>().expect("a label is a number")];
            let earlier = task.report.replace(report.outcome());
            assert_eq!(earlier, None, "P1: task {label} is reported twice");
        }
    }

    /// P1: whether anything has happened that lets an accepted task end in this way.
    pub fn explains(&self, book: &Book, task: &Record, outcome: Outcome) -> bool {
        let unstarted = task.started.is_none();
        let cut_short = self.of_futures && task.ending.is_none();
        match outcome {
            Outcome::Completed | Outcome::Panicked => task.ending == Some(outcome),
            Outcome::Cancelled => {
                (task.cancelled && unstarted) || (cut_short && (task.cancelled || book.aborting))
            }
            Outcome::Discarded => {
                let bounded = self.rules.queue_capacity != usize::MAX;
                unstarted && bounded && self.rules.when_full == WhenFull::DiscardOldest
            }
            // Whoever got it back may have run it, but not on a worker.
            Outcome::HandedBack => book.aborting && task.worker.is_none(),
            Outcome::NoWorker => book.had_faults && (unstarted || cut_short),
            other => panic!("the ledger does not know {other:?}"),
        }
    }
}
