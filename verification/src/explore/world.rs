//! One state of the exploration: the real core, and a ledger of everything around it.
//!
//! The ledger is what a runtime could know: the calls it made, and the answers it got. An effect
//! is entered when the core orders it and lands in a later step, so anything can happen between.

use std::cell::Cell;

use pool_core::{Condition, Core, Mode, Priority, Rules, Stage, Ticket, Waiter, WorkerId};

use super::inbox::Fork;
use super::laws::{Findings, Law};

/// A serial number. It labels traces, and is no part of a state's identity.
pub type Name = u32;

/// Whom a waker wakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party {
    Worker(Name),
    Submitter(Name),
    Watcher,
}

thread_local! {
    static DROPS: Cell<u64> = const { Cell::new(0) };
}

/// Stands for a user's task, hook or waker, and notices being dropped.
#[derive(Clone, Debug)]
pub struct Token<T>(pub T);

impl<T> Drop for Token<T> {
    fn drop(&mut self) {
        DROPS.set(DROPS.get() + 1);
    }
}

/// A task and its hook are both the task's name.
pub type Pool = Core<Token<Name>, Token<Party>, Token<Name>>;

#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub name: Name,
    pub ticket: Ticket,
    /// `None` once it holds a slot, when priority has no more say.
    pub queued: Option<Priority>,
    /// Whether it has a hook that the core has not handed out.
    pub armed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// A start is ordered and has neither succeeded nor failed.
    Ordered,
    Warming,
    Running,
    Idle {
        expires: bool,
    },
    /// Asleep, with a call in flight.
    Called,
    /// Sent for or searching before, and now away for a short time.
    Standby,
    /// Off the idle stack, and about to ask again.
    Searching,
    /// Asleep, with its dismissal in flight.
    Dismissed,
    Leaving,
}

#[derive(Clone, Copy, Debug)]
pub struct Worker {
    pub name: Name,
    pub id: WorkerId,
    pub phase: Phase,
    /// The submission that ordered its start and awaits the result.
    pub ordered_by: Option<(Ticket, Mode)>,
    /// It is being started after a failure that left no worker.
    pub restart: bool,
    pub task: Option<Task>,
    pub guest: Option<Task>,
    /// It must leave when its task ends.
    pub doomed: bool,
}

#[derive(Clone, Debug)]
pub struct Submitter {
    pub task: Name,
    pub priority: Priority,
    pub waiter: Waiter<Token<Party>>,
    /// A wake-up was ordered since it last held the lock. If it returns before that arrives, the
    /// wake-up becomes a spurious one, and those are possible at any time.
    pub woken: bool,
}

#[derive(Clone, Debug)]
pub struct Watcher {
    pub condition: Condition,
    pub waiter: Waiter<Token<Party>>,
    pub woken: bool,
}

/// Running totals. Each step is checked against them, so they can stay out of a state's identity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub submitted: Name,
    pub starts: Name,
    pub failed_starts: Name,
    pub completed: u64,
    pub panicked: u64,
    pub cancelled: u64,
    pub rejected: u64,
}

#[derive(Clone, Debug)]
pub struct World {
    pub core: Pool,
    /// Present while the inbox is open.
    pub fork: Option<Box<Fork>>,
    pub rules: Rules,
    pub stage: Stage,
    pub paused: bool,
    /// A start has failed, and there has been neither new demand nor a successful start since.
    pub start_failed: bool,
    /// Accepted tasks that no worker has picked up, oldest first.
    pub waiting: Vec<Task>,
    /// The idle ones are in the order in which they went idle.
    pub workers: Vec<Worker>,
    /// Those who wait for room, in order of arrival.
    pub submitters: Vec<Submitter>,
    pub watcher: Option<Watcher>,
    /// Removed tasks whose captures are still being dropped.
    pub unsettled: usize,
    pub totals: Totals,
    /// What the step into this state showed.
    pub findings: Findings,
}

impl World {
    /// A pool as its builder leaves it, with the starts of its minimum still in flight.
    pub fn new(rules: Rules) -> Self {
        let mut world = Self {
            core: Core::new(rules).expect("the bounds give only valid limits"),
            fork: None,
            rules,
            stage: Stage::Open,
            paused: false,
            start_failed: false,
            waiting: Vec::new(),
            workers: Vec::new(),
            submitters: Vec::new(),
            watcher: None,
            unsettled: 0,
            totals: Totals::default(),
            findings: Findings::default(),
        };
        while let Some(start) = world.core.start_for_minimum() {
            world.order_start(start, None);
        }
        world
    }

    /// Makes one transition, as a runtime does under its lock.
    pub fn locked<R>(&mut self, transition: impl FnOnce(&mut Pool) -> R) -> R {
        let before = DROPS.get();
        let answer = transition(&mut self.core);
        self.require(Law::CoreDropsNothing, DROPS.get() == before);
        answer
    }

    pub fn require(&mut self, law: Law, holds: bool) {
        self.findings.require(law, holds);
    }

    pub fn count(&self, wanted: impl Fn(Phase) -> bool) -> usize {
        let workers = self.workers.iter();
        workers.filter(|worker| wanted(worker.phase)).count()
    }

    pub fn idle(&self) -> impl DoubleEndedIterator<Item = &Worker> {
        let workers = self.workers.iter();
        workers.filter(|worker| matches!(worker.phase, Phase::Idle { .. }))
    }

    pub fn standby(&self) -> Option<&Worker> {
        self.workers.iter().find(|it| it.phase == Phase::Standby)
    }

    /// The worker that stands by, unless it is to stay while another is started.
    pub fn standby_to_call(&self) -> Option<&Worker> {
        let can_start = !self.start_failed && self.live() < self.rules.max_workers;
        let none_warms = self.count(|phase| phase == Phase::Warming) == 0;
        let stays = self.never_idles() && can_start && none_warms;
        self.standby().filter(|_| !stays)
    }

    pub fn never_idles(&self) -> bool {
        (self.rules.keep_alive, self.rules.min_workers) == (false, 0)
    }

    pub fn searcher(&self) -> Option<&Worker> {
        self.workers.iter().find(|it| it.phase == Phase::Searching)
    }

    pub fn live(&self) -> usize {
        self.count(|phase| !matches!(phase, Phase::Dismissed | Phase::Leaving))
    }

    pub fn guests(&self) -> usize {
        self.workers.iter().filter_map(|host| host.guest).count()
    }

    pub fn queued(&self) -> usize {
        self.waiting.iter().filter_map(|task| task.queued).count()
    }

    pub fn ready(&self) -> usize {
        self.waiting.len() - self.queued()
    }

    pub fn held_slots(&self) -> usize {
        self.count(|phase| phase == Phase::Running) + self.ready()
    }

    pub fn free_slots(&self) -> usize {
        let limit = self.rules.max_workers;
        usize::from(!self.paused) * limit.saturating_sub(self.held_slots())
    }

    /// The slots that would be left once every queued task had one.
    pub fn spare_slots(&self) -> usize {
        self.free_slots().saturating_sub(self.queued())
    }

    pub fn has_spare_slot(&self) -> bool {
        self.spare_slots() != 0
    }

    pub fn has_room(&self) -> bool {
        self.has_spare_slot() || self.queued() < self.rules.queue_capacity
    }

    /// Tasks that lack only a worker.
    pub fn startable(&self) -> usize {
        self.ready() + self.queued().min(self.free_slots())
    }

    pub fn is_drained(&self) -> bool {
        self.held_slots() + self.queued() == 0
    }

    /// Whether anyone at all may still submit.
    pub fn tasks_may_come(&self) -> bool {
        self.stage == Stage::Open || (self.stage == Stage::Draining && !self.is_drained())
    }

    /// Whether a start has failed, and the pool has no reason yet to think that the next will not.
    pub fn starts_are_failing(&self) -> bool {
        self.start_failed || self.workers.iter().any(|worker| worker.restart)
    }

    pub fn holds(&self, condition: Condition) -> bool {
        let idle = self.is_drained() && self.unsettled == 0;
        match condition {
            Condition::Drained => self.is_drained(),
            Condition::Idle => idle,
            Condition::Ended => idle && self.stage != Stage::Open && self.workers.is_empty(),
            Condition::Stalled => self.starts_are_failing() || self.stage == Stage::Aborted,
        }
    }
}
