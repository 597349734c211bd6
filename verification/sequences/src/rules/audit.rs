//! The two halves of judging a step: every effect has a reason, and none that is owed is missing.

use pool_core::WorkerState::{Called, Idle, Leaving, Running};
use pool_core::{
    Call, Condition, Effects, Priority, Progress, Snapshot, Stage, Supply, Ticket, WorkerSnapshot,
};

use super::driver::Driver;
use super::reference::{Party, Place, Reference};
use super::token::{Token, Tokens};

impl Driver {
    /// Delivers `effects`, and returns the position of the worker that they start, if any.
    pub fn absorb(&mut self, effects: Effects<Token>) -> Option<usize> {
        let nothing = matches!((&effects.call, &effects.wake[..]), (None, []));
        assert_eq!(effects.is_empty(), nothing);
        let needless = effects.call.is_some() && !self.pool.needs_a_worker();
        assert!(!needless, "P11, P14: {:?} without need", effects.call);
        let started = effects.call.and_then(|call| self.call(call));
        for waker in effects.wake {
            self.pool.wake(Some(waker.0));
        }
        started
    }

    pub fn call(&mut self, call: Call<Token>) -> Option<usize> {
        let pool = &mut self.pool;

        match call {
            Call::Wake(waker) => {
                let at = pool.workers.iter().position(|it| it.waker == Some(waker.0));
                let at = at.expect("the waker is a worker's");
                let first = pool.first_to_wake();
                assert_eq!(first, Some(pool.workers[at].id), "P4: newest idle first");
                pool.move_worker(at, Called);
                None
            }
            Call::Start(start) => {
                assert_eq!(pool.first_to_wake(), None, "P4: a start beside a sleeper");
                if pool.supply != Supply::Fine {
                    pool.supply = Supply::Retrying;
                }
                Some(self.add_worker(start))
            }
        }
    }
}

impl Reference {
    /// `core` must have its inbox closed.
    pub fn audit(&self, core: &Tokens) {
        assert_eq!(core.check(), Ok(()));
        assert_eq!(core.stats(), self.stats());
        assert_eq!(core.stage(), self.stage);
        assert_eq!(core.snapshot(), self.snapshot());
        let waiting = self.at(Place::Ready).chain(self.at(Place::Queued));
        let progress = Progress {
            completed: self.totals.completed - self.completed_guests,
            running: self.workers_in(&[Running]),
            queued: self.queued(),
            oldest: waiting.map(|at| self.tasks[at].ticket).min(),
            cancelled: self.totals.cancelled,
        };
        assert_eq!(core.progress(), progress);
        for (at, worker) in self.workers.iter().enumerate() {
            assert_eq!(core.can_stand_by(worker.id), self.may_stand_by(at));
            assert_eq!(core.can_search(worker.id), self.may_search(at));
        }
        assert_eq!(core.is_astir(), progress.running + self.coming() != 0);
        assert_eq!(core.lacks_workers(), self.lacks_workers());

        assert!(!self.needs_a_worker(), "P3: a task waits in vain");
        let asleep = self.woken_submitters() < self.submitters.len();
        assert!(!(asleep && self.owes_a_turn()), "P3: a submitter sleeps on");
        let kept = !self.idle.is_empty() && self.has_a_worker_too_many();
        assert!(!kept, "P4: an idle worker was not discarded");
        for watcher in self.watchers.iter().filter(|it| it.asleep.is_some()) {
            assert!(!self.holds(watcher.wish), "P3: a watcher sleeps on");
        }
    }

    fn wake(&mut self, waker: Option<usize>) {
        if let Some(at) = self.submitters.iter().position(|it| it.asleep == waker) {
            assert!(self.owes_a_turn(), "a submitter is woken without room");
            let first = self.submitters[..at].iter().all(|it| it.asleep.is_none());
            assert!(first, "submitters are served in order");
            self.submitters[at].asleep = None;
        } else if let Some(at) = self.watchers.iter().position(|it| it.asleep == waker) {
            let news = self.holds(Condition::Drained) || self.holds(Condition::Stalled);
            assert!(news, "a watcher is woken early");
            self.watchers[at].asleep = None;
        } else {
            let at = self.workers.iter().position(|it| it.waker == waker);
            self.wake_worker(at.expect("the waker is someone's"));
        }
    }

    fn wake_worker(&mut self, at: usize) {
        match self.workers[at].state {
            Idle => {
                assert!(self.has_a_worker_too_many(), "a needed worker is discarded");
                assert_eq!(self.idle[0], self.workers[at].id, "P4: longest idle first");
                self.move_worker(at, Leaving);
            }
            Running if self.stage == Stage::Aborted => self.workers[at].waker = None,
            state => panic!("a worker is woken while {state:?}"),
        }
    }

    fn snapshot(&self) -> Snapshot {
        let ticket = |at: usize| self.tasks[at].ticket;
        let lane = |priority| -> Vec<Ticket> {
            let queued = self.at(Place::Queued);
            let lane = queued.filter(|&at| self.priority(at) == priority);
            lane.map(ticket).collect()
        };
        let workers = self.workers.iter().map(|worker| WorkerSnapshot {
            id: worker.id,
            state: worker.state,
            condemned: worker.condemned,
            has_waker: worker.waker.is_some(),
        });
        let mut workers: Vec<_> = workers.collect();
        workers.sort_by_key(|worker| worker.id);
        let armed = self.tasks.iter().filter(|task| task.armed);
        Snapshot {
            rules: self.rules,
            stage: self.stage,
            paused: self.paused,
            supply: self.supply,
            inbox_open: false,
            ready: self.at(Place::Ready).map(ticket).collect(),
            queued: [Priority::Low, Priority::Normal, Priority::High].map(lane),
            loose: self.loose(),
            workers,
            idle: self.idle.clone(),
            standby: self.standby(),
            searcher: self.searcher(),
            submitters: line(&self.submitters),
            watchers: line(&self.watchers),
            armed: armed.map(|task| task.ticket).collect(),
        }
    }
}

/// The places of those asleep, and the number of those awake.
fn line<Wish>(parties: &[Party<Wish>]) -> (Vec<u64>, usize) {
    let asleep = parties.iter().filter(|party| party.asleep.is_some());
    let places: Vec<_> = asleep.filter_map(|party| party.waiter.place()).collect();
    let awake = parties.len() - places.len();
    (places, awake)
}
