//! A worker between runs of tasks: it searches, stands by or sleeps.

use std::sync::Arc;

use pool_core::{Next, WorkerId};

use crate::common::platform::Instant;
use crate::common::{Job, Search, Shared};
use crate::parker::{Deadline, Parker};
use crate::spinner::Spinner;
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

/// What comes of asking for a task.
enum Answer {
    Next(Next<Job<Threads>>),
    StandBy,
    Search(Search),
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
        self.parker.spinner.note_run(tasks);
        // A worker that slept now might be woken on the core of another, and stay there.
        if tasks > 1 && self.pool.runtime.lulls.is_due() {
            self.parker.spinner = Spinner::default();
        }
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
        let answer = ask(pool, worker, &mut self.standby, false);
        self.follow(answer)
    }

    /// Spins as the pool's searching worker, and asks for a task whenever there may be one. If it is
    /// put on the idle stack, it spends the rest of the spin waiting to be called.
    pub fn search(&mut self, search: Search) -> Next<Job<Threads>> {
        let mut answer = Answer::Search(search);
        self.parker.spin(|is_woken| {
            if let Answer::Search(search) = answer
                && self.pool.locks.has_news(search, self.last_run)
            {
                answer = ask(self.pool, self.worker, &mut self.standby, true);
            }
            match answer {
                Answer::Search(_) => false,
                Answer::Next(Next::Idle { .. }) => is_woken,
                _ => true,
            }
        });
        if let Answer::Search(_) = answer {
            answer = ask(self.pool, self.worker, &mut self.standby, false);
        }
        if let Answer::Next(Next::Idle { .. }) = answer {
            self.parker.spinner.skip_once();
        }
        if let Some(began) = self.lull_began {
            self.pool.runtime.lulls.add_search(began);
        }
        self.follow(answer)
    }

    fn follow(&mut self, answer: Answer) -> Next<Job<Threads>> {
        match answer {
            Answer::Next(next) => next,
            Answer::StandBy => {
                self.standby.nap(&self.parker);
                self.pool.apply(|core| core.next(self.worker))
            }
            Answer::Search(_) => unreachable!("a search ends with an answer"),
        }
    }
}

#[inline]
fn ask(
    pool: &Arc<Shared<Threads>>,
    worker: WorkerId,
    standby: &mut Standby<'_>,
    may_search: bool,
) -> Answer {
    let mut core = pool.lock();
    if standby.begin(&mut core, worker) {
        return Answer::StandBy;
    }
    let (next, effects) = core.next(worker);
    let mut search = None;
    match next {
        Next::Run(..) if may_search => pool.locks.end_search(&mut core),
        Next::Idle { .. } if may_search => search = pool.locks.begin_search(&mut core, worker),
        _ => {}
    }
    drop(core);
    pool.act(effects);
    search.map_or(Answer::Next(next), Answer::Search)
}
