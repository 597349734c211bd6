//! The pool as plain lists, and what the promises say of them.
//!
//! Nothing is cached: every answer is found by scanning, and none comes from the core.

use std::cmp::Reverse;

use pool_core::{
    Condition, Mode, Order, Origin, Priority, Reason, Request, Rules, Stage, Stats, Supply, Ticket,
    Waiter, WhenFull, WorkerId, WorkerState,
};

use super::token::Token;

/// Where an accepted task is. It has one place, and so one fate (P1).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Queued,
    Ready,
    Running(WorkerId),
    Guest(WorkerId),
    Removed,
    Ended,
}

pub struct Task {
    /// The number on its token, and on its hook's.
    pub id: usize,
    pub ticket: Ticket,
    pub request: Request,
    pub place: Place,
    /// Whether the core holds its hook.
    pub armed: bool,
}

pub struct Worker {
    pub id: WorkerId,
    pub state: WorkerState,
    pub condemned: bool,
    pub waker: Option<usize>,
    /// The task whose submission ordered this worker's start.
    pub ordered_by: Option<usize>,
}

/// A submitter or a watcher.
pub struct Party<Wish> {
    pub wish: Wish,
    pub waiter: Waiter<Token>,
    /// The waker that it left with the core. It is awake if there is none.
    pub asleep: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Offer {
    pub id: usize,
    pub request: Request,
    pub armed: bool,
}

/// What a submission must come to.
#[derive(Debug, PartialEq)]
pub enum Answer {
    Accept,
    /// Accept, in place of the task at this position.
    Replace(usize),
    Wait,
    Refuse(Reason),
}

pub struct Reference {
    pub rules: Rules,
    pub stage: Stage,
    pub paused: bool,
    pub supply: Supply,
    /// Every task ever accepted, oldest first.
    pub tasks: Vec<Task>,
    pub workers: Vec<Worker>,
    /// Longest idle first.
    pub idle: Vec<WorkerId>,
    /// In order of arrival.
    pub submitters: Vec<Party<Offer>>,
    pub watchers: Vec<Party<Condition>>,
    /// Only the running totals in it are kept.
    pub totals: Stats,
    pub completed_guests: u64,
    pub starts: u64,
}

impl Reference {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            stage: Stage::Open,
            paused: false,
            supply: Supply::Fine,
            tasks: Vec::new(),
            workers: Vec::new(),
            idle: Vec::new(),
            submitters: Vec::new(),
            watchers: Vec::new(),
            totals: Stats::default(),
            completed_guests: 0,
            starts: 0,
        }
    }

    /// The positions of the tasks in `place`, oldest first.
    pub fn at(&self, place: Place) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(move |&at| self.tasks[at].place == place)
    }

    pub fn count(&self, place: impl Fn(Place) -> bool) -> usize {
        self.tasks.iter().filter(|task| place(task.place)).count()
    }

    pub fn queued(&self) -> usize {
        self.at(Place::Queued).count()
    }

    pub fn running(&self) -> usize {
        self.count(|place| matches!(place, Place::Ready | Place::Running(_)))
    }

    pub fn loose(&self) -> usize {
        self.count(|place| matches!(place, Place::Guest(_) | Place::Removed))
    }

    pub fn workers_in(&self, states: &[WorkerState]) -> usize {
        let workers = self.workers.iter();
        workers.filter(|it| states.contains(&it.state)).count()
    }

    pub fn live(&self) -> usize {
        self.workers.len() - self.workers_in(&[WorkerState::Leaving])
    }

    pub fn woken_submitters(&self) -> usize {
        let submitters = self.submitters.iter();
        submitters.filter(|it| it.asleep.is_none()).count()
    }

    /// P2: the limit holds, and a pause gives out no slot.
    pub fn free_slots(&self) -> usize {
        match self.paused {
            true => 0,
            false => self.rules.max_workers.saturating_sub(self.running()),
        }
    }

    /// P5: a newcomer gets a slot only if every queued task can have one too.
    pub fn has_spare_slot(&self) -> bool {
        self.free_slots() > self.queued()
    }

    /// P2: how many submissions in a row would find a slot or a place in the queue.
    pub fn room(&self) -> usize {
        let slots = self.free_slots().saturating_sub(self.queued());
        slots.saturating_add(self.rules.queue_capacity.saturating_sub(self.queued()))
    }

    pub fn tasks_lacking_a_worker(&self) -> usize {
        self.at(Place::Ready).count() + self.queued().min(self.free_slots())
    }

    pub fn holds(&self, condition: Condition) -> bool {
        let drained = self.running() + self.queued() == 0;
        match condition {
            Condition::Drained => drained,
            Condition::Stalled => self.supply != Supply::Fine || self.stage == Stage::Aborted,
            Condition::Idle => self.count(|place| place != Place::Ended) == 0,
            Condition::Ended => {
                self.holds(Condition::Idle) && self.stage != Stage::Open && self.workers.is_empty()
            }
        }
    }

    /// P6: shutdown shuts outsiders out at once, and the pool's own tasks once none is left.
    pub fn accepts(&self, origin: Origin) -> bool {
        let draining = self.stage == Stage::Draining && !self.holds(Condition::Drained);
        self.stage == Stage::Open || (draining && origin == Origin::Own)
    }

    /// A submitter has its turn if it was woken, and nobody ahead of it has gone back to sleep.
    pub fn has_turn(&self, at: usize) -> bool {
        self.submitters[..=at].iter().all(|it| it.asleep.is_none())
    }

    pub fn answer(&self, request: Request, has_turn: bool) -> Answer {
        let accept_if = |fits, otherwise| if fits { Answer::Accept } else { otherwise };
        let spoken_for = if has_turn { 0 } else { self.woken_submitters() };
        match request.mode {
            _ if !self.accepts(request.origin) => Answer::Refuse(Reason::Closed),
            Mode::Start => accept_if(self.has_spare_slot(), Answer::Refuse(Reason::Busy)),
            Mode::Try => accept_if(self.room() > 0, Answer::Refuse(Reason::Full)),
            // P10: a task's own waiting submission is queued beyond capacity.
            Mode::Wait if request.origin == Origin::Own => Answer::Accept,
            Mode::Wait => accept_if(self.room() > spoken_for, self.when_full(request.priority)),
        }
    }

    fn when_full(&self, newcomer: Priority) -> Answer {
        let queued = self.at(Place::Queued);
        let victim = queued.min_by_key(|&at| (self.priority(at), at));
        match (self.rules.when_full, victim) {
            (WhenFull::Wait, _) => Answer::Wait,
            (_, Some(at)) if self.priority(at) <= newcomer => Answer::Replace(at),
            _ => Answer::Refuse(Reason::Full),
        }
    }

    /// P5: the queued tasks in the order in which they are to be taken.
    pub fn queue_order(&self) -> Vec<usize> {
        let mut queued: Vec<_> = self.at(Place::Queued).collect();
        if self.rules.order == Order::Lifo {
            queued.reverse();
        }
        queued.sort_by_key(|&at| Reverse(self.priority(at)));
        queued
    }

    /// What a free worker takes: the older of the first task that has a slot and, if a slot is
    /// free for it, the head of the queue.
    pub fn next_task(&self) -> Option<usize> {
        let head = self.queue_order().into_iter().next();
        let head = head.filter(|_| self.free_slots() > 0);
        self.at(Place::Ready).take(1).chain(head).min()
    }

    /// P11: after a failed start, and until there is new demand, only a pool with no worker tries.
    pub fn may_start(&self) -> bool {
        self.supply == Supply::Fine || self.live() == 0
    }

    pub fn note_demand(&mut self) {
        if self.supply == Supply::Failed {
            self.supply = Supply::Fine;
        }
    }

    /// P3: whether someone must be woken or started now. Workers are sent for one at a time.
    pub fn needs_a_worker(&self) -> bool {
        let lacking = self.tasks_lacking_a_worker();
        let unprovided = lacking > self.workers_in(&[WorkerState::Warming]);
        self.coming() == 0
            && match self.first_to_wake() {
                None => unprovided && self.may_start(),
                Some(_) => lacking > 0,
            }
    }

    /// Workers that will ask for a task unbidden. One that stands by relies on a running one.
    pub fn coming(&self) -> usize {
        use WorkerState::{Called, Running, Searching, Standby, Starting};
        match self.workers_in(&[Running]) {
            0 => self.workers_in(&[Starting, Called, Searching]),
            _ => self.workers_in(&[Starting, Called, Searching, Standby]),
        }
    }

    /// P4: the most recently idle worker, or else the one that stands by. Where none ever idles, a
    /// start goes before that one.
    pub fn first_to_wake(&self) -> Option<WorkerId> {
        let would_start = self.may_start()
            && self.live() < self.rules.max_workers
            && self.workers_in(&[WorkerState::Warming]) == 0;
        match self.never_idles() && would_start {
            true => None,
            false => self.idle.last().copied().or(self.standby()),
        }
    }

    pub fn never_idles(&self) -> bool {
        !self.rules.keep_alive && self.rules.min_workers == 0
    }

    pub fn standby(&self) -> Option<WorkerId> {
        Some(self.workers[self.position_of(WorkerState::Standby)?].id)
    }

    pub fn searcher(&self) -> Option<WorkerId> {
        Some(self.workers[self.position_of(WorkerState::Searching)?].id)
    }

    pub fn position_of(&self, state: WorkerState) -> Option<usize> {
        self.workers.iter().position(|it| it.state == state)
    }

    pub fn may_stand_by(&self, at: usize) -> bool {
        use WorkerState::{Called, Running, Searching, Starting};
        let others = match self.workers[at].state {
            Starting if self.never_idles() => self.workers_in(&[Running]),
            Called => self.workers_in(&[Running, Searching]),
            Searching => self.workers_in(&[Running]),
            _ => 0,
        };
        others > 0 && self.standby().is_none()
    }

    pub fn may_search(&self, at: usize) -> bool {
        self.idle.last() == Some(&self.workers[at].id)
            && self.searcher().is_none()
            && self.tasks_lacking_a_worker() == 0
            && self.suits_inbox()
    }

    /// Whether a task that needs no worker sent for is accepted with no other consequence.
    pub fn suits_inbox(&self) -> bool {
        self.woken_submitters() == self.submitters.len()
            && self.stage == Stage::Open
            && self.supply == Supply::Fine
            && self.rules.order == Order::Fifo
    }

    /// Whether a task is left over once every worker that is coming has one.
    pub fn lacks_workers(&self) -> bool {
        self.tasks_lacking_a_worker() > self.coming() + self.workers_in(&[WorkerState::Warming])
    }

    /// Whether another is needed, and can come.
    pub fn can_use_a_worker(&self) -> bool {
        self.lacks_workers() && (self.first_to_wake().is_some() || self.may_start())
    }

    /// P3, P6: whether the first sleeping submitter, if any, must be woken now.
    pub fn owes_a_turn(&self) -> bool {
        self.stage != Stage::Open || self.room() > self.woken_submitters()
    }

    /// P4, P6: whether the longest idle worker, if any, must be discarded now.
    pub fn has_a_worker_too_many(&self) -> bool {
        self.live() > self.rules.max_workers
            || (!self.accepts(Origin::Own) && self.tasks_lacking_a_worker() == 0)
    }

    pub fn move_worker(&mut self, at: usize, state: WorkerState) {
        let id = self.workers[at].id;
        self.workers[at].state = state;
        self.idle.retain(|&idle| idle != id);
        if state == WorkerState::Idle {
            self.idle.push(id);
        }
    }

    pub fn stats(&self) -> Stats {
        let mut stats = self.totals;
        stats.workers = self.live();
        stats.running = self.running();
        stats.queued = self.queued();
        stats.waiting_submitters = self.submitters.len();
        stats.max_workers = self.rules.max_workers;
        stats
    }

    pub fn priority(&self, at: usize) -> Priority {
        self.tasks[at].request.priority
    }
}
