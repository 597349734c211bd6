//! The steps of those who cancel, control and watch.

use pool_core::{Cancelled, Condition, Stage, Waiter};

use super::laws::{Law, Sight};
use super::world::{Party, Task, Token, Watcher, World};

impl World {
    pub fn cancel(&mut self, index: usize) {
        let ticket = self.waiting[index].ticket;
        let (cancelled, effects) = self.locked(|core| core.cancel(ticket));
        let prompt = matches!(&cancelled, Cancelled::Removed(it) if it.ticket == ticket);
        self.require(Law::CancelIsPrompt, prompt);
        if let Cancelled::Removed(removed) = cancelled {
            self.remove(removed);
        }
        self.launch(effects);
    }

    /// Cancels the task that a worker runs, or its guest.
    pub fn interrupt(&mut self, index: usize, guest: bool) {
        let worker = &mut self.workers[index];
        let place = match guest {
            true => &mut worker.guest,
            false => &mut worker.task,
        };
        let Some(task) = disarm(place) else { return };
        let (cancelled, effects) = self.locked(|core| core.cancel(task.ticket));
        self.findings.note(Sight::SecondInterrupt, !task.armed);
        self.findings.note(Sight::GuestInterrupted, guest);
        match cancelled {
            Cancelled::Removed(removed) => self.remove(removed),
            Cancelled::Interrupt(hook) => self.expect_hook(task, Some(hook), Law::HookAlwaysFires),
            Cancelled::Nothing => self.expect_hook(task, None, Law::HookAlwaysFires),
        }
        self.launch(effects);
    }

    /// A removed task has been dropped.
    pub fn settle(&mut self) {
        self.unsettled -= 1;
        let effects = self.locked(|core| core.settle());
        self.launch(effects);
    }

    pub fn resize(&mut self, limit: usize) {
        let answer = self.locked(|core| core.resize(limit));
        let valid = limit >= self.rules.min_workers.max(1);
        self.require(Law::LimitHolds, answer.is_ok() == valid);
        if let Ok(effects) = answer {
            self.rules.max_workers = limit;
            self.start_failed = false;
            self.launch(effects);
        }
    }

    pub fn pause(&mut self) {
        self.locked(|core| core.pause());
        self.paused = self.stage == Stage::Open;
    }

    /// Resumes the pool, and moves it on to `stage` unless it is already beyond.
    pub fn advance(&mut self, stage: Stage) {
        let effects = match stage {
            Stage::Open => self.locked(|core| core.resume()),
            Stage::Draining => self.locked(|core| core.drain()),
            Stage::Closed => self.locked(|core| core.close()),
            Stage::Aborted => {
                let (aborted, effects) = self.locked(|core| core.abort());
                aborted.unrun.into_iter().for_each(|it| self.remove(it));
                self.require(Law::AbortReturnsAll, self.waiting.is_empty());
                let mut hooks = aborted.hooks;
                for task in self.disarm_all() {
                    let own = hooks.iter().position(|hook| hook.0 == task.name);
                    let hook = own.map(|index| hooks.remove(index));
                    self.expect_hook(task, hook, Law::HookAlwaysFires);
                }
                if !hooks.is_empty() {
                    self.require(Law::HookFiresOnce, false);
                }
                effects
            }
        };
        self.stage = self.stage.max(stage);
        (self.paused, self.start_failed) = (false, false);
        self.launch(effects);
    }

    /// Begins a wait for `condition`, or takes it up again after waking.
    pub fn watch(&mut self, condition: Condition) {
        let earlier = self.watcher.take();
        let mut waiter = earlier.map_or_else(Waiter::new, |watcher| watcher.waiter);
        waiter.waker = Some(Token(Party::Watcher));
        let holds = self.locked(|core| core.watch(condition, &mut waiter));
        self.require(Law::WatchIsTrue, holds == self.holds(condition));
        let ended = holds && condition == Condition::Ended;
        let dropping = !holds && condition == Condition::Idle && self.is_drained();
        self.findings.note(Sight::Ended, ended);
        self.findings.note(Sight::DrainedButNotIdle, dropping);
        self.watcher = Some(Watcher {
            condition,
            waiter,
            woken: false,
        });
        if holds {
            self.unwatch();
        }
    }

    pub fn unwatch(&mut self) {
        if let Some(mut watcher) = self.watcher.take() {
            self.locked(|core| core.unwatch(&mut watcher.waiter));
        }
    }

    /// Every running task and guest, as it was before.
    fn disarm_all(&mut self) -> Vec<Task> {
        let workers = self.workers.iter_mut();
        let places = workers.flat_map(|worker| [&mut worker.task, &mut worker.guest]);
        places.filter_map(disarm).collect()
    }
}

/// Marks a task's hook as handed out, and returns the task as it was before.
fn disarm(place: &mut Option<Task>) -> Option<Task> {
    let before = (*place)?;
    place.replace(Task {
        armed: false,
        ..before
    })
}
