//! Resize, pause, the stages of shutdown, and waiting for them to take effect.

use alloc::vec::Vec;
use core::mem;

use crate::{Core, Effects, InvalidLimit, Removed, Rules, Supply, Waiter, WorkerState};

/// How far shutdown has come. It only moves forward (P6).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// Anyone may submit.
    Open,
    /// Only the pool's own tasks may submit.
    Draining,
    /// Nobody may submit. What was accepted still runs.
    Closed,
    /// Nothing is queued any more, and what runs has been interrupted.
    Aborted,
}

/// A state of the pool that can be waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// No task is queued, ready or running.
    Drained,
    /// Drained, and no task is loose either, so all captures are dropped (P13).
    Idle,
    /// Shutdown has begun, the pool is idle, and every worker has exited (P6).
    Ended,
    /// A ready task may never be picked up: a start has failed, or the pool is aborted.
    Stalled,
}

/// What [`Core::abort`] takes out of the pool.
#[derive(Clone, Debug)]
#[must_use]
pub struct Aborted<T, H> {
    /// Every task that no worker had picked up.
    pub unrun: Vec<Removed<T, H>>,
    /// The hooks of the tasks that are running, to be fired.
    pub hooks: Vec<H>,
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// Changes the limit. Surplus workers leave: idle ones now, running ones when they finish.
    ///
    /// # Errors
    ///
    /// If the limit is zero or below the minimum. Nothing changes then.
    pub fn resize(&mut self, max_workers: usize) -> Result<Effects<W>, InvalidLimit> {
        self.rules = Rules {
            max_workers,
            ..self.rules
        }
        .validated()?;
        self.allow_starts();
        let mut effects = self.effects();
        self.discard_idle_above(max_workers, &mut effects.wake);
        Ok(effects)
    }

    /// Stops giving out slots, unless shutdown has begun.
    pub fn pause(&mut self) {
        self.paused = self.stage == Stage::Open;
    }

    /// Gives out slots again.
    pub fn resume(&mut self) -> Effects<W> {
        self.advance(Stage::Open)
    }

    /// Refuses outsiders from now on.
    pub fn drain(&mut self) -> Effects<W> {
        self.advance(Stage::Draining)
    }

    /// Refuses everyone from now on.
    pub fn close(&mut self) -> Effects<W> {
        self.advance(Stage::Closed)
    }

    /// Closes the pool, empties it, and wakes the running workers so that they see the stage.
    pub fn abort(&mut self) -> (Aborted<T, H>, Effects<W>) {
        let unrun = self.remove_all();
        let hooks = mem::take(&mut self.hooks).into_values().collect();
        let mut effects = self.advance(Stage::Aborted);
        self.watchers.wake_all(&mut effects.wake);
        for worker in self.workers.iter_mut() {
            if worker.state == WorkerState::Running {
                effects.wake.extend(worker.waker.take());
            }
        }
        (Aborted { unrun, hooks }, effects)
    }

    /// Whether `condition` holds. If not, `waiter` is woken when it may. Either way, a waiter that
    /// holds a place ends with [`unwatch`](Self::unwatch).
    #[must_use]
    pub fn watch(&mut self, condition: Condition, waiter: &mut Waiter<W>) -> bool {
        let holds = self.holds(condition);
        if !holds {
            self.watchers.sleep(waiter);
        }
        holds
    }

    /// Ends a watch, and returns the waker that it had left.
    pub fn unwatch(&mut self, waiter: &mut Waiter<W>) -> Option<W> {
        self.watchers.leave(waiter)
    }

    /// Whether `condition` holds now.
    pub fn holds(&self, condition: Condition) -> bool {
        let idle = self.is_drained() && self.loose == 0;
        match condition {
            Condition::Drained => self.is_drained(),
            Condition::Idle => idle,
            Condition::Ended => idle && self.stage != Stage::Open && self.workers.total() == 0,
            Condition::Stalled => self.supply != Supply::Fine || self.stage == Stage::Aborted,
        }
    }

    fn advance(&mut self, stage: Stage) -> Effects<W> {
        self.stage = self.stage.max(stage);
        self.paused = false;
        self.allow_starts();
        self.effects()
    }
}
