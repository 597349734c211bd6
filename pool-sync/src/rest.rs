//! A worker between runs of tasks: it searches, stands by or sleeps.

use std::sync::Arc;

use pool_core::{Next, WorkerId};

use crate::common::platform::Instant;
use crate::common::{Job, Locked, Search, Shared};
use crate::parker::{Deadline, Parker};
use crate::standby::Standby;
use crate::worker::Threads;

pub(crate) struct Rest<'a> {
    pool: &'a Arc<Shared<Threads>>,
    worker: WorkerId,
    parker: Parker,
    standby: Standby<'a>,
    /// How many tasks it last ran in a row.
    last_run: u64,
    lull_began: Option<Instant>,
}

impl<'a> Rest<'a> {
    /// Asks for a new worker's first task.
    pub fn begin(pool: &'a Arc<Shared<Threads>>, worker: WorkerId) -> (Self, Next<Job<Threads>>) {
        let parker = Parker::new();
        let waker = parker.waker().clone();
        let (next, standby) = pool.apply(|core| {
            core.set_waker(worker, waker);
            let (next, effects) = core.next(worker);
            ((next, Standby::new(pool, core.progress())), effects)
        });
        let rest = Self {
            pool,
            worker,
            parker,
            standby,
            last_run: 0,
            lull_began: None,
        };
        (rest, next)
    }

    pub fn would_search(&self) -> bool {
        self.parker.spinner.is_willing()
    }

    /// The worker has run `tasks` in a row.
    pub fn note_run(&mut self, tasks: u64) {
        let more_are_due = tasks > 1 && self.pool.runtime.lulls.is_due();
        self.parker.spinner.note_run(tasks, more_are_due);
        self.standby.discount(tasks);
        self.last_run = tasks;
        // Tasks that come one at a time neither call a second worker nor fill a queue.
        self.lull_began = (tasks > 1).then(|| self.pool.runtime.lulls.begin());
    }

    /// Waits to be called, or for the keep-alive to pass if the worker `expires`.
    pub fn idle(&mut self, expires: bool) -> Next<Job<Threads>> {
        let (pool, worker) = (self.pool, self.worker);
        let deadline = || Deadline::after(expires.then_some(pool.runtime.keep_alive));
        if !self.parker.park(deadline) {
            return pool.apply(|core| core.expire(worker));
        }
        ask(pool, worker, &mut self.standby, |_| ()).unwrap_or_else(|| self.stand_by())
    }

    /// Spins as the pool's searching worker, and asks for a task whenever there may be one. If it is
    /// put on the idle stack, it spends the rest of the spin waiting to be called.
    #[inline(always)]
    pub fn search(&mut self, search: Search) -> Next<Job<Threads>> {
        let (mut search, mut answer) = (Some(search), None);
        self.parker.spin(|is_woken| {
            if search.is_some_and(|search| self.pool.locks.has_news(search, self.last_run)) {
                search = None;
                answer = ask(self.pool, self.worker, &mut self.standby, |core| {
                    search = self.pool.locks.begin_search(core, self.worker);
                });
            }
            match answer {
                _ if search.is_some() => false,
                Some(Next::Idle { .. }) => is_woken,
                _ => true,
            }
        });
        if search.is_some() {
            answer = ask(self.pool, self.worker, &mut self.standby, |_| ());
        }
        if let Some(began) = self.lull_began {
            self.pool.runtime.lulls.add_search(began);
        }
        match answer {
            Some(Next::Run(ticket, job)) => Next::Run(ticket, job),
            Some(next) => {
                self.parker.spinner.skip_once();
                next
            }
            None => self.stand_by(),
        }
    }

    fn stand_by(&mut self) -> Next<Job<Threads>> {
        self.standby.nap(&self.parker);
        self.pool.apply(|core| core.next(self.worker))
    }
}

/// Asks for a task, unless the worker is to stand by. `if_idle` runs under the same lock.
#[inline(always)]
fn ask(
    pool: &Arc<Shared<Threads>>,
    worker: WorkerId,
    standby: &mut Standby<'_>,
    if_idle: impl FnOnce(&mut Locked<'_, Threads>),
) -> Option<Next<Job<Threads>>> {
    let mut core = pool.locks.core().lock();
    if standby.begin(&mut core, worker) {
        return None;
    }
    if let Some((ticket, job)) = pool.locks.end_search(&mut core, worker) {
        return Some(Next::Run(ticket, job));
    }
    let (next, effects) = core.next(worker);
    if let Next::Idle { .. } = next {
        if_idle(&mut core);
    }
    drop(core);
    pool.act(effects);
    Some(next)
}
