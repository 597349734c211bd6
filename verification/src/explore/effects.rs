//! Enters what the core hands out in the ledger, and judges it on the way.

use pool_core::{Call, Effects, Mode, Removed, Start, Ticket};

use super::laws::{Law, Sight};
use super::world::{Name, Party, Phase, Task, Token, Worker, World};

impl World {
    /// Puts the effects in flight. The ledger must already show the rest of the step.
    pub fn launch(&mut self, effects: Effects<Token<Party>>) {
        self.launch_for(effects, None);
    }

    pub fn launch_for(&mut self, effects: Effects<Token<Party>>, by: Option<(Ticket, Mode)>) {
        match effects.call {
            Some(Call::Wake(waker)) => self.call(waker.0),
            Some(Call::Start(start)) => self.order_start(start, by),
            None => {}
        }
        for waker in effects.wake {
            match waker.0 {
                Party::Worker(name) => self.dismiss(name),
                Party::Submitter(name) => self.wake_submitter(name),
                Party::Watcher => self.watcher.iter_mut().for_each(|it| it.woken = true),
            }
        }
    }

    pub fn order_start(&mut self, start: Start, ordered_by: Option<(Ticket, Mode)>) {
        let (live, startable) = (self.live(), self.startable());
        let for_minimum = live < self.rules.min_workers;
        let stays = self.standby().is_some() && self.standby_to_call().is_none();
        self.findings.note(Sight::StartBesideStandby, stays);
        let available = live - self.count(|phase| phase == Phase::Running) - usize::from(stays);
        self.require(Law::StartsOnDemand, for_minimum || startable > available);
        let leaving = self.workers.len() > live;
        if self.start_failed {
            // A worker that was discarded after its task is replaced once, whatever went before.
            let replaces = for_minimum && self.workers.iter().any(|worker| worker.doomed);
            self.require(Law::NoBusyRetry, live == 0 || replaces);
        }
        let warming = self.count(|phase| phase == Phase::Warming) != 0;
        self.findings.note(Sight::StartBesideLeaver, leaving);
        self.findings.note(Sight::StartBesideWarming, warming);

        let numbered = start.number == u64::from(self.totals.starts);
        self.require(Law::CountersAddUp, numbered);
        self.totals.starts += 1;
        self.workers.push(Worker {
            name: self.totals.starts,
            id: start.worker,
            phase: Phase::Ordered,
            ordered_by,
            restart: self.start_failed && live == 0 && startable != 0,
            task: None,
            guest: None,
            doomed: false,
        });
    }

    fn call(&mut self, party: Party) {
        let first = self.idle().next_back().or(self.standby_to_call());
        let early = first.is_some_and(|it| it.phase == Phase::Standby);
        let first = first.map(|it| Party::Worker(it.name));
        self.findings.note(Sight::StandbyCalled, early);
        self.require(Law::NewestIdleFirst, first == Some(party));
        self.rouse(party, Phase::Called);
    }

    fn dismiss(&mut self, name: Name) {
        // Waking a running worker only makes it look at the stage.
        let running = |it: &Worker| it.name == name && it.phase == Phase::Running;
        if !self.workers.iter().any(running) {
            let surplus = self.live() > self.rules.max_workers;
            self.require(Law::RepoolOrDiscard, surplus || !self.tasks_may_come());
            self.rouse(Party::Worker(name), Phase::Dismissed);
        }
    }

    fn rouse(&mut self, party: Party, phase: Phase) {
        let mut workers = self.workers.iter_mut();
        let asleep = workers
            .find(|worker| Party::Worker(worker.name) == party)
            .filter(|worker| match worker.phase {
                Phase::Standby => phase == Phase::Called,
                other => matches!(other, Phase::Idle { .. }),
            });
        self.findings.require(Law::DiscardedOnce, asleep.is_some());
        if let Some(worker) = asleep {
            worker.phase = phase;
        }
    }

    fn wake_submitter(&mut self, name: Name) {
        // One that has just left gets its own waker back this way.
        if let Some(index) = self.submitters.iter().position(|it| it.task == name) {
            let in_turn = self.submitters[..index].iter().all(|it| it.woken);
            self.require(Law::SubmittersInOrder, in_turn);
            self.submitters[index].woken = true;
        }
    }

    /// Strikes a task that the core has handed out from the waiting list.
    pub fn strike(&mut self, ticket: Ticket, name: Name) -> Option<Task> {
        let mut waiting = self.waiting.iter();
        let index = waiting.position(|task| (task.ticket, task.name) == (ticket, name));
        self.require(Law::TakenOnce, index.is_some());
        index.map(|index| self.waiting.remove(index))
    }

    /// Strikes a task that will never run, whose hook must come back with it.
    pub fn strike_unrun(&mut self, ticket: Ticket, name: Name, hook: Option<Token<Name>>) {
        if let Some(task) = self.strike(ticket, name) {
            self.expect_hook(task, hook, Law::HookFiresOnce);
        }
    }

    pub fn remove(&mut self, removed: Removed<Token<Name>, Token<Name>>) {
        self.strike_unrun(removed.ticket, removed.task.0, removed.hook);
        self.totals.cancelled += 1;
        self.unsettled += 1;
    }

    /// `hook` must be that of `task` if it is still armed, or else `law` is broken. Otherwise there
    /// must be none.
    pub fn expect_hook(&mut self, task: Task, hook: Option<Token<Name>>, law: Law) {
        if let Some(hook) = &hook {
            self.require(Law::HookFiresOnce, task.armed && hook.0 == task.name);
        }
        if task.armed {
            self.require(law, hook.is_some());
        }
    }
}
