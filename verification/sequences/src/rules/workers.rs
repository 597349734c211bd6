//! Operations on workers: starting, taking a task, finishing, expiring and leaving.

use pool_core::WorkerState::{
    Called, Idle, Leaving, Running, Searching, Standby, Starting, Warming,
};
use pool_core::{AfterPanic, Call, Mode, Next, Origin, Outcome, Stage, Start, Supply};

use super::driver::Driver;
use super::reference::{Place, Worker};
use super::shortcuts::{check_finish_into_search, check_quiet_finish};
use super::token::{Token, id, locked};
use crate::Pick;

impl Driver {
    pub fn advance(&mut self, at: usize, outcome: Outcome) {
        let worker = &self.pool.workers[at];
        let guest = self.pool.at(Place::Guest(worker.id)).last();
        match (worker.state, guest) {
            (Running, Some(guest)) => self.finish_guest(at, guest, outcome),
            (Running, None) => self.finish(at, outcome),
            (Leaving, _) => self.exit(at),
            _ => self.ask(at),
        }
    }

    pub fn ask(&mut self, at: usize) {
        let (next, effects) = locked(|| self.core.next(self.pool.workers[at].id));
        self.expect_next(at, next);
        self.absorb(effects);
    }

    pub fn expire(&mut self, at: usize) {
        let (next, effects) = locked(|| self.core.expire(self.pool.workers[at].id));
        if self.pool.workers[at].state == Idle && self.is_above_minimum() {
            self.pool.move_worker(at, Leaving);
        }
        self.expect_next(at, next);
        self.absorb(effects);
    }

    fn finish(&mut self, at: usize, outcome: Outcome) {
        let worker = self.pool.workers[at].id;
        let task = self.pool.at(Place::Running(worker)).next();
        self.end_task(at, task.expect("it is running"), outcome);
        check_quiet_finish(&self.core, worker);
        check_finish_into_search(&self.core, worker);
        let (next, mut effects) = locked(|| self.core.finish(worker, outcome));
        let condemned = self.free_worker(at);
        self.expect_next(at, next);

        // P9: a discarded worker is replaced if the minimum needs it, even with no work waiting.
        let short = condemned && self.pool.stage == Stage::Open && self.is_below_minimum();
        let starts_anyway = self.pool.needs_a_worker() && self.pool.first_to_wake().is_none();
        if short && !starts_anyway {
            let Some(Call::Start(start)) = effects.call.take() else {
                panic!("P9: the pool stays below its minimum");
            };
            self.add_worker(start);
        }
        self.absorb(effects);
    }

    /// Returns whether it must leave, now that its task has ended.
    pub fn free_worker(&mut self, at: usize) -> bool {
        let condemned = self.pool.workers[at].condemned;
        let state = if condemned { Leaving } else { Called };
        self.pool.move_worker(at, state);
        condemned
    }

    pub fn stand_by(&mut self, pick: Pick) {
        let states: &[_] = match self.pool.never_idles() {
            true => &[Starting, Called],
            false => &[Called, Searching],
        };
        if self.pool.workers_in(states) == 0 {
            self.submit_plainly();
        }
        if let Some(at) = pick.among(&self.pool.workers, |it| states.contains(&it.state))
            && self.pool.may_stand_by(at)
        {
            locked(|| self.core.stand_by(self.pool.workers[at].id));
            if self.pool.workers[at].state == Starting {
                self.pool.supply = Supply::Fine;
                self.pool.workers[at].ordered_by = None;
            }
            self.pool.move_worker(at, Standby);
        }
    }

    pub fn search(&mut self) {
        if self.pool.idle.is_empty()
            && let Some(at) = Pick(0).among(&self.pool.workers, |it| it.state != Searching)
        {
            self.advance(at, Outcome::Completed);
        }
        if let Some(at) = (0..self.pool.workers.len()).find(|&at| self.pool.may_search(at)) {
            locked(|| self.core.search(self.pool.workers[at].id));
            self.pool.move_worker(at, Searching);
        }
    }

    fn finish_guest(&mut self, host: usize, guest: usize, outcome: Outcome) {
        self.end_task(host, guest, outcome);
        self.pool.completed_guests += u64::from(outcome == Outcome::Completed);
        let host = self.pool.workers[host].id;
        let effects = locked(|| self.core.finish_guest(host, outcome));
        self.absorb(effects);
    }

    fn end_task(&mut self, worker: usize, at: usize, outcome: Outcome) {
        let task = &mut self.pool.tasks[at];
        task.expect_hook(locked(|| self.core.disarm(task.ticket)));
        self.count_end(worker, at, outcome);
    }

    pub fn count_end(&mut self, worker: usize, at: usize, outcome: Outcome) {
        self.pool.tasks[at].place = Place::Ended;
        match outcome {
            Outcome::Completed => self.pool.totals.completed += 1,
            Outcome::Panicked => {
                self.pool.totals.panicked += 1;
                let discard = self.pool.rules.after_panic == AfterPanic::DiscardWorker;
                self.pool.workers[worker].condemned |= discard;
            }
            _ => self.pool.totals.cancelled += 1,
        }
    }

    /// Compares what a worker without a task is told with what it must be told.
    pub fn expect_next(&mut self, at: usize, next: Next<Token>) {
        let Worker { id, state, .. } = self.pool.workers[at];
        if matches!(state, Starting | Warming) {
            self.pool.supply = Supply::Fine;
        }
        if !matches!(state, Idle | Leaving) {
            if let Some(task) = self.pool.next_task() {
                let task = &mut self.pool.tasks[task];
                let Next::Run(ticket, token) = next else {
                    panic!("P3: {next:?} while a task could start");
                };
                assert_eq!((ticket, token.0), (task.ticket, task.id), "P5");
                task.place = Place::Running(id);
                return self.pool.move_worker(at, Running);
            }
            let stays = self.pool.accepts(Origin::Own)
                && self.pool.live() <= self.pool.rules.max_workers
                && (self.pool.rules.keep_alive || !self.is_above_minimum());
            // P4: a searcher ran out of tasks before this worker did.
            if stays && let Some(searcher) = self.pool.position_of(Searching) {
                self.pool.move_worker(searcher, Idle);
            }
            self.pool
                .move_worker(at, if stays { Idle } else { Leaving });
        }
        match (next, self.pool.workers[at].state) {
            (Next::Leave, Leaving) => {}
            (Next::Idle { expires }, Idle) => assert_eq!(expires, self.is_above_minimum(), "P14"),
            (next, state) => panic!("P2, P4: {next:?} for a worker that must be {state:?}"),
        }
    }

    fn exit(&mut self, at: usize) {
        let worker = self.pool.workers.remove(at);
        let (waker, effects) = locked(|| self.core.exit(worker.id));
        assert_eq!(id(waker), worker.waker, "its waker comes back");
        self.absorb(effects);
    }

    pub fn warm_up(&mut self, at: usize) {
        self.pool.move_worker(at, Warming);
        let effects = locked(|| self.core.warm_up(self.pool.workers[at].id));
        self.absorb(effects);
    }

    /// P11: a live worker takes the task, or its submitter gets it back, or, when the one restart
    /// fails too, it is resolved with the cause.
    pub fn fail_start(&mut self, at: usize, unanswered: bool) {
        let pool = &mut self.pool;
        let task = pool.workers[at].ordered_by.filter(|_| unanswered);
        let terms = task.map(|task| (pool.tasks[task].ticket, pool.tasks[task].request.mode));
        let (failed, effects) = locked(|| self.core.start_failed(pool.workers[at].id, terms));
        pool.move_worker(at, Leaving);
        pool.totals.workers_started -= 1;

        let none_left = pool.live() == 0;
        let overflows = pool.at(Place::Ready).count() + pool.queued() > pool.rules.queue_capacity;
        let cannot_wait = |mode| none_left || overflows || mode == Mode::Start;
        let returned = task
            .map(|task| &mut pool.tasks[task])
            .filter(|task| task.is_unstarted() && cannot_wait(task.request.mode));
        match (failed.refused, returned) {
            (None, None) => {}
            (Some((token, hook)), Some(task)) if token.0 == task.id => {
                task.expect_hook(hook);
                task.place = Place::Ended;
                pool.totals.rejected += 1;
            }
            (refused, _) => panic!("P11: the submitter got {refused:?}"),
        }
        if none_left && pool.supply == Supply::Retrying {
            self.expect_all_removed(failed.stranded);
        } else {
            assert!(failed.stranded.is_empty(), "P11: gave up too soon");
        }
        self.pool.supply = Supply::Failed;
        self.absorb(effects);
    }

    pub fn reinforce(&mut self) {
        let effects = locked(|| self.core.reinforce());
        assert_eq!(effects.call.is_some(), self.pool.can_use_a_worker());
        assert!(effects.wake.is_empty());
        if let Some(call) = effects.call {
            self.call(call);
        }
    }

    pub fn condemn(&mut self, at: usize) {
        self.core.condemn(self.pool.workers[at].id);
        self.pool.workers[at].condemned = true;
    }

    pub fn set_waker(&mut self, at: usize) {
        let waker = Token(self.fresh_id());
        let worker = &mut self.pool.workers[at];
        let expected = worker.waker.replace(waker.0);
        let old = locked(|| self.core.set_waker(worker.id, waker));
        assert_eq!(id(old), expected, "the old waker comes back");
    }

    pub fn start_for_minimum(&mut self) {
        let start = self.core.start_for_minimum();
        assert_eq!(start.is_some(), self.is_below_minimum());
        if let Some(start) = start {
            self.add_worker(start);
        }
    }

    /// Returns its position.
    pub fn add_worker(&mut self, start: Start) -> usize {
        let pool = &mut self.pool;
        assert!(pool.workers.iter().all(|it| it.id != start.worker), "P4");
        assert_eq!(start.number, pool.starts, "numbers are never reused");
        pool.starts += 1;
        pool.totals.workers_started += 1;
        pool.workers.push(Worker {
            id: start.worker,
            state: Starting,
            condemned: false,
            waker: None,
            ordered_by: None,
        });
        let at = pool.workers.len() - 1;
        self.set_waker(at);
        at
    }

    fn is_above_minimum(&self) -> bool {
        self.pool.live() > self.pool.rules.min_workers
    }

    fn is_below_minimum(&self) -> bool {
        self.pool.live() < self.pool.rules.min_workers
    }
}
