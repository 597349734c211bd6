//! Applies each operation to the core and to the reference. Control and watching are here, the
//! rest in `tasks` and `workers`.

use std::collections::VecDeque;
use std::mem;

use pool_core::{
    Condition, Core, Inbox, InvalidLimit, Origin, Outcome, Rules, Stage, Waiter, WorkerState,
};

use super::Op;
use super::reference::{Offer, Party, Place, Reference};
use super::token::{Token, Tokens, id, locked};
use crate::script::Pick;

pub struct Driver {
    pub core: Tokens,
    /// Open only within one [`Op::Rush`] or [`Op::Search`].
    pub inbox: Inbox<Token>,
    /// The fed tasks, oldest first. Present from the first until the inbox closes.
    pub feed: Option<VecDeque<Token>>,
    pub pool: Reference,
    tokens: usize,
}

impl Driver {
    pub fn new(rules: Rules) -> Self {
        Self {
            core: Core::new(rules).expect("a script's rules are valid"),
            inbox: Inbox::default(),
            feed: None,
            pool: Reference::new(rules),
            tokens: 0,
        }
    }

    pub fn fresh_id(&mut self) -> usize {
        self.tokens += 1;
        self.tokens
    }

    pub fn apply(&mut self, op: Op) {
        if self.try_apply(op).is_some() {
            self.pool.audit(&self.core);
        }
    }

    /// `None` if there was nothing to apply it to.
    fn try_apply(&mut self, op: Op) -> Option<()> {
        use WorkerState::{Called, Idle, Leaving, Running, Standby, Starting, Warming};
        let pool = &self.pool;
        let worker = |pick: Pick, states: &[WorkerState]| {
            pick.among(&pool.workers, |worker| states.contains(&worker.state))
        };
        let task = |pick: Pick| {
            // Half the time any task, so that stale tickets are tried too.
            let any = pick.0 >= 128;
            pick.among(&pool.tasks, |task| any || task.place != Place::Ended)
        };
        let submitter = |pick: Pick| pick.among(&pool.submitters, |_| true);
        let watcher = |pick: Pick| pick.among(&pool.watchers, |_| true);
        match op {
            Op::Submit {
                request,
                armed,
                patient,
            } => {
                let id = self.fresh_id();
                self.submit(Offer { id, request, armed }, patient);
            }
            Op::Retry(pick, origin) => self.retry(submitter(pick)?, origin),
            Op::GiveUp(pick, timed_out) => self.give_up(submitter(pick)?, timed_out),
            Op::Cancel(pick) => self.cancel(task(pick)?),
            Op::Join(host, guest) => self.join(worker(host, &[Running])?, task(guest)?),
            Op::Settle => {
                let at = pool.at(Place::Removed).next()?;
                self.settle(at);
            }
            Op::Advance(pick, outcome) => {
                self.advance(pick.among(&pool.workers, |it| it.state != Idle)?, outcome);
            }
            Op::Rush(moves) => self.rush(moves),
            Op::Search(moves) => {
                self.search();
                self.use_inbox(moves);
            }
            Op::StandBy(pick) => self.stand_by(pick),
            Op::Stir(pick) => self.ask(worker(pick, &[Idle, Leaving])?),
            Op::Expire(pick) => self.expire(worker(pick, &[Idle, Called, Leaving])?),
            Op::WarmUp(pick) => self.warm_up(worker(pick, &[Starting])?),
            Op::FailStart(pick, unanswered) => {
                let unproven: &[_] = match pool.never_idles() {
                    true => &[Starting, Warming, Standby, Called],
                    false => &[Starting, Warming],
                };
                self.fail_start(worker(pick, unproven)?, unanswered);
            }
            Op::Condemn(pick) => self.condemn(worker(pick, &[Running])?),
            Op::SetWaker(pick) => self.set_waker(pick.among(&pool.workers, |_| true)?),
            Op::StartForMinimum if pool.stage != Stage::Open => return None,
            Op::StartForMinimum => self.start_for_minimum(),
            Op::Reinforce => self.reinforce(),
            Op::Watch(condition) => self.watch(condition),
            Op::Look(pick) => self.look(watcher(pick)?),
            Op::Unwatch(pick) => self.unwatch(watcher(pick)?),
            Op::Resize(limit) => self.resize(limit),
            Op::Pause => {
                self.core.pause();
                self.pool.paused = self.pool.stage == Stage::Open;
            }
            Op::Resume => self.shut(Stage::Open),
            Op::Shut(stage) => self.shut(stage),
        }
        Some(())
    }

    /// P3 and P6, end to end: only those who were told to move do, and that must be enough.
    pub fn wind_down(mut self) {
        if self.pool.paused {
            self.apply(Op::Resume);
        }
        self.run_dry();
        assert!(self.pool.holds(Condition::Idle), "P3: a task is stranded");
        assert!(self.pool.submitters.is_empty(), "P3: a submitter is stuck");
        self.apply(Op::Shut(Stage::Draining));
        self.run_dry();
        assert!(self.pool.workers.is_empty(), "P6: a worker never ends");
        assert!(self.pool.watchers.is_empty(), "P6: a watcher is stuck");
        // P1: with every task, waker and hook handed back, the core has nothing left to drop.
        locked(|| drop(self.core));
    }

    fn run_dry(&mut self) {
        loop {
            let pool = &self.pool;
            let removed = pool.at(Place::Removed).next();
            if let Some(at) = Pick(0).among(&pool.workers, |it| it.state != WorkerState::Idle) {
                self.advance(at, Outcome::Completed);
            } else if let Some(at) = Pick(0).among(&pool.submitters, |it| it.asleep.is_none()) {
                self.retry(at, Origin::Outside);
            } else if let Some(at) = removed {
                self.settle(at);
            } else if let Some(at) = Pick(0).among(&pool.watchers, |it| it.asleep.is_none()) {
                self.look(at);
            } else {
                return;
            }
            self.pool.audit(&self.core);
        }
    }

    fn resize(&mut self, max: usize) {
        let min = self.pool.rules.min_workers;
        match locked(|| self.core.resize(max)) {
            Err(InvalidLimit::NoWorkers) => assert_eq!(max, 0),
            Err(error) => {
                assert!((1..min).contains(&max), "a valid limit was refused");
                assert_eq!(error, InvalidLimit::MinAboveMax { min, max });
            }
            Ok(effects) => {
                assert!(max >= min.max(1), "an invalid limit was taken");
                self.pool.rules.max_workers = max;
                self.pool.note_demand();
                self.absorb(effects);
            }
        }
    }

    /// Every stage ends a pause, and `Stage::Open` does nothing more.
    fn shut(&mut self, stage: Stage) {
        self.pool.stage = self.pool.stage.max(stage);
        self.pool.paused = false;
        self.pool.note_demand();
        let effects = match stage {
            Stage::Open => locked(|| self.core.resume()),
            Stage::Draining => locked(|| self.core.drain()),
            Stage::Closed => locked(|| self.core.close()),
            Stage::Aborted => return self.abort(),
        };
        self.absorb(effects);
    }

    fn abort(&mut self) {
        let (aborted, effects) = locked(|| self.core.abort());
        self.expect_all_removed(aborted.unrun);
        let tasks = self.pool.tasks.iter_mut();
        let armed: Vec<_> = tasks
            .filter_map(|task| mem::take(&mut task.armed).then_some(task.id))
            .collect();
        let fired: Vec<_> = aborted.hooks.iter().map(|hook| hook.0).collect();
        assert_eq!(fired, armed, "P7: the hooks of the running tasks fire");
        self.absorb(effects);
        let mut workers = self.pool.workers.iter();
        let unaware = workers.any(|it| it.state == WorkerState::Running && it.waker.is_some());
        assert!(!unaware, "a running worker was not told of the abort");
    }

    fn watch(&mut self, wish: Condition) {
        self.pool.watchers.push(Party {
            wish,
            waiter: Waiter::new(),
            asleep: None,
        });
        self.look(self.pool.watchers.len() - 1);
    }

    fn look(&mut self, at: usize) {
        let waker = self.fresh_id();
        let holds = self.pool.holds(self.pool.watchers[at].wish);
        // Only a running task waits for a stall, so in a drained pool it has gone.
        let gone = self.pool.watchers[at].wish == Condition::Stalled
            && self.pool.holds(Condition::Drained);
        if gone {
            return self.unwatch(at);
        }
        let watcher = &mut self.pool.watchers[at];
        watcher.waiter.waker = Some(Token(waker));
        let answer = locked(|| self.core.watch(watcher.wish, &mut watcher.waiter));
        assert_eq!(answer, holds, "P13: {:?}", watcher.wish);
        if holds {
            self.unwatch(at);
        } else {
            watcher.fall_asleep(waker);
        }
    }

    fn unwatch(&mut self, at: usize) {
        let mut watcher = self.pool.watchers.remove(at);
        let waker = locked(|| self.core.unwatch(&mut watcher.waiter));
        assert_eq!(id(waker), watcher.asleep, "its waker comes back");
    }
}

impl<Wish> Party<Wish> {
    pub fn fall_asleep(&mut self, waker: usize) {
        let old = self.asleep.replace(waker);
        assert_eq!(
            id(self.waiter.waker.take()),
            old,
            "the old waker comes back"
        );
        assert!(self.waiter.place().is_some(), "a sleeper holds a place");
    }
}
