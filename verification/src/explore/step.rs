//! The events: which can happen in a state, and what each does.

use pool_core::{Condition, Mode, Origin, Outcome, Request, Stage};

use super::bounds::Bounds;
use super::laws::Law;
use super::world::{Phase, World};

/// One hold of the pool's lock. A `usize` is an index into the ledger's list of that kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Submit(Request),
    Retry(usize, Origin),
    OpenInbox,
    Refill,
    SubmitToInbox,
    Feed,
    FinishBesideInbox(usize),
    FinishIntoFeed(usize),
    AskBesideInbox(usize),
    GiveUp { submitter: usize, timed_out: bool },
    WarmUp(usize),
    Arrive(usize),
    FailStart { worker: usize, answered: bool },
    Wake { worker: usize, timed_out: bool },
    StandBy(usize),
    Search(usize),
    Finish(usize, Outcome),
    Exit(usize),
    TakeGuest { host: usize, task: usize },
    FinishGuest(usize, Outcome),
    Cancel(usize),
    Interrupt { worker: usize, guest: bool },
    Settle,
    Reinforce,
    Resize(usize),
    Pause,
    Advance(Stage),
    Watch(Condition),
    Unwatch,
}

const BOTH: [bool; 2] = [false, true];

impl World {
    /// Lists everything that can happen next.
    pub fn steps(&self, bounds: &Bounds, steps: &mut Vec<Step>) {
        if let Some(fork) = &self.fork {
            return self.steps_beside(fork, bounds.feed, steps);
        }
        steps.extend(self.core.can_open_inbox().then_some(Step::OpenInbox));
        // A start hook, a task and a stop hook all submit as the pool's own.
        let origins = [Origin::Outside, Origin::Own];
        let origins = &origins[..=usize::from(!self.workers.is_empty())];
        for &origin in origins {
            for mode in [Mode::Wait, Mode::Try, Mode::Start] {
                steps.extend(bounds.priorities.iter().map(|&priority| {
                    Step::Submit(Request {
                        mode,
                        origin,
                        priority,
                    })
                }));
            }
        }
        for submitter in 0..self.submitters.len() {
            // A future that began to wait outside may be polled next by one of the pool's tasks.
            steps.extend(origins.iter().map(|&origin| Step::Retry(submitter, origin)));
            steps.extend(BOTH.map(|timed_out| Step::GiveUp {
                submitter,
                timed_out,
            }));
        }
        for worker in 0..self.workers.len() {
            self.steps_of(worker, bounds, steps);
        }
        steps.extend((0..self.waiting.len()).map(Step::Cancel));
        steps.extend((self.unsettled != 0).then_some(Step::Settle));
        steps.extend((1..=bounds.workers).map(Step::Resize));
        steps.extend(bounds.reinforce.then_some(Step::Reinforce));
        steps.push(Step::Pause);
        let stages = [Stage::Open, Stage::Draining, Stage::Closed, Stage::Aborted];
        steps.extend(stages.map(Step::Advance));
        if bounds.watcher {
            self.watching_steps(steps);
        }
    }

    fn watching_steps(&self, steps: &mut Vec<Step>) {
        // Only a task that could take a guest asks whether the pool has stalled.
        let has_host = self.count(|phase| phase == Phase::Running) != 0;
        let conditions = [Condition::Drained, Condition::Idle, Condition::Ended].into_iter();
        let conditions = conditions.chain(has_host.then_some(Condition::Stalled));
        let begun = self.watcher.as_ref().map(|watcher| watcher.condition);
        let possible = conditions.filter(|&it| begun.is_none_or(|begun| begun == it));
        steps.extend(possible.map(Step::Watch));
        steps.extend(begun.map(|_| Step::Unwatch));
    }

    fn steps_of(&self, worker: usize, bounds: &Bounds, steps: &mut Vec<Step>) {
        let fail = |answered| Step::FailStart { worker, answered };
        let it = &self.workers[worker];
        steps.extend(
            self.core
                .can_stand_by(it.id)
                .then_some(Step::StandBy(worker)),
        );
        let searches = bounds.search && self.core.can_search(it.id);
        steps.extend(searches.then_some(Step::Search(worker)));
        // An executor may drop a new worker while it stands by.
        let is_new = self.never_idles() && matches!(it.phase, Phase::Standby | Phase::Called);
        steps.extend((is_new && bounds.failed_starts).then_some(fail(true)));
        match it.phase {
            Phase::Ordered | Phase::Warming => {
                steps.push(Step::Arrive(worker));
                let warms = bounds.start_hook && it.phase == Phase::Ordered;
                steps.extend(warms.then_some(Step::WarmUp(worker)));
                if bounds.failed_starts {
                    steps.push(fail(true));
                    steps.extend(it.ordered_by.map(|_| fail(false)));
                }
            }
            Phase::Idle { .. } | Phase::Called | Phase::Dismissed => {
                steps.extend(BOTH.map(|timed_out| Step::Wake { worker, timed_out }));
            }
            Phase::Standby | Phase::Searching => steps.push(Step::Wake {
                worker,
                timed_out: false,
            }),
            Phase::Leaving => steps.push(Step::Exit(worker)),
            Phase::Running => {
                let ends = [Outcome::Completed, Outcome::Panicked, Outcome::NoWorker];
                if it.guest.is_some() {
                    steps.extend(ends[..2].iter().map(|&end| Step::FinishGuest(worker, end)));
                } else {
                    steps.extend(ends.map(|end| Step::Finish(worker, end)));
                    if self.guests() < bounds.guests {
                        let tasks = 0..self.waiting.len();
                        steps.extend(tasks.map(|task| Step::TakeGuest { host: worker, task }));
                    }
                }
                if bounds.hooks {
                    let targets = &BOTH[..=usize::from(it.guest.is_some())];
                    steps.extend(
                        targets
                            .iter()
                            .map(|&guest| Step::Interrupt { worker, guest }),
                    );
                }
            }
        }
    }

    /// Takes `step`, and leaves what it showed in `self.findings`.
    pub fn take(&mut self, step: Step, bounds: &Bounds) {
        let rank = self.is_owed(step).then(|| self.rank());
        match step {
            Step::Submit(request) => self.submit(request, bounds.hooks),
            Step::Retry(submitter, origin) => self.retry(submitter, origin, bounds.hooks),
            Step::OpenInbox => self.open_inbox(),
            Step::Refill => self.refill(),
            Step::SubmitToInbox => self.submit_to_inbox(),
            Step::Feed => self.feed(),
            Step::FinishBesideInbox(worker) => self.finish_beside_inbox(worker),
            Step::FinishIntoFeed(worker) => self.finish_into_feed(worker),
            Step::AskBesideInbox(worker) => self.ask_beside_inbox(worker),
            Step::GiveUp {
                submitter,
                timed_out,
            } => self.give_up(submitter, timed_out),
            Step::WarmUp(worker) => self.warm_up(worker),
            Step::Arrive(worker) => self.arrive(worker),
            Step::FailStart { worker, answered } => self.fail_start(worker, answered),
            Step::Wake { worker, timed_out } => self.wake(worker, timed_out),
            Step::StandBy(worker) => self.stand_by(worker),
            Step::Search(worker) => self.search(worker),
            Step::Finish(worker, outcome) => self.finish(worker, outcome),
            Step::Exit(worker) => self.exit(worker),
            Step::TakeGuest { host, task } => self.take_guest(host, task),
            Step::FinishGuest(host, outcome) => self.finish_guest(host, outcome),
            Step::Cancel(task) => self.cancel(task),
            Step::Interrupt { worker, guest } => self.interrupt(worker, guest),
            Step::Settle => self.settle(),
            Step::Reinforce => self.reinforce(),
            Step::Resize(limit) => self.resize(limit),
            Step::Pause => self.pause(),
            Step::Advance(stage) => self.advance(stage),
            Step::Watch(condition) => self.watch(condition),
            Step::Unwatch => self.unwatch(),
        }
        if let Some(before) = rank {
            self.require(Law::ComesToRest, self.rank() < before);
        }
        while bounds.unsettled == 0 && self.unsettled != 0 {
            self.settle();
        }
        while bounds.leavers == 0
            && let Some(worker) = self
                .workers
                .iter()
                .position(|it| it.phase == Phase::Leaving)
        {
            self.exit(worker);
        }
    }

    /// Whether `step` carries out something that is in flight. Failed starts are not ranked:
    /// `NoBusyRetry` and `FailedStartResolves` bound them.
    pub fn is_owed(&self, step: Step) -> bool {
        match step {
            Step::WarmUp(_) | Step::Arrive(_) | Step::Exit(_) | Step::Settle => true,
            Step::StandBy(_) => true,
            Step::Wake { worker, .. } | Step::AskBesideInbox(worker) => {
                !matches!(self.workers[worker].phase, Phase::Idle { .. })
            }
            Step::Retry(submitter, _) => self.submitters[submitter].woken,
            Step::Watch(_) => self.watcher.as_ref().is_some_and(|watcher| watcher.woken),
            _ => false,
        }
    }
}
