//! A thread that submits, waits and cancels at random. Compiled once for each runtime.

use std::sync::Arc;

use fastrand::Rng;
use futures_lite::future::{block_on, poll_once};
use pool_sync::{Priority, Reason, Rejected};

use super::{Handle, JoinHandle, items, join, own_operation, parent, results, task, wait};
use crate::ledger::{Fact, Job, Ledger, MAX_BATCH, OUTSIDE};
use crate::plan::{Plan, one_in, pick};

pub struct Driver {
    pub pool: Handle,
    pub ledger: Arc<Ledger>,
    pub rng: Rng,
    held: Vec<(u32, JoinHandle<u32>)>,
}

impl Driver {
    pub fn new(pool: Handle, ledger: Arc<Ledger>, rng: Rng) -> Self {
        Self {
            pool,
            ledger,
            rng,
            held: Vec::new(),
        }
    }

    pub fn run(mut self) {
        OUTSIDE.set(true);
        // A few operations after the end try each way into a closed pool.
        let mut after_the_end = 0..5;
        while self.ledger.made() < self.ledger.plan.tasks {
            if self.pool.is_closed() && after_the_end.next().is_none() {
                break;
            }
            self.step();
        }
        while !self.held.is_empty() {
            self.let_go();
        }
    }

    fn step(&mut self) {
        let Plan {
            composes, nests, ..
        } = self.ledger.plan;
        match self.rng.u32(..100) {
            0..10 => self.flood::<0>(),
            10..13 => self.flood::<200>(),
            13 => self.flood::<5000>(),
            14..20 => self.batch(),
            20..45 => self.spawn(),
            45..50 => self.interrupt(),
            50..65 => self.let_go(),
            65..75 if nests => self.nest(),
            75..80 => self.group(),
            80..83 => self.run_future(),
            83..90 if composes => self.map(),
            90..99 => own_operation(self),
            99 if one_in(&mut self.rng, 10) => wait(self.pool.wait_idle()),
            _ => self.spawn(),
        }
    }

    pub fn job(&mut self) -> Job {
        self.ledger.job(one_in(&mut self.rng, 200))
    }

    /// Tasks for a scope or a map, of which at most one panics.
    pub fn offered_jobs(&mut self) -> (Vec<Job>, bool) {
        let count = self.count();
        let panicking = self.rng.usize(..count * 20);
        let jobs = Vec::from_iter((0..count).map(|index| self.ledger.job(index == panicking)));
        jobs.iter()
            .for_each(|job| self.ledger.note(job.id, Fact::Offered));
        (jobs, panicking < count)
    }

    fn count(&mut self) -> usize {
        let most = pick(&mut self.rng, [4, 40, MAX_BATCH]);
        self.rng.usize(1..=most.min(self.ledger.plan.tasks))
    }

    /// Records the pool's answer. A refused task is dropped here.
    pub fn answer<T, F>(&self, id: u32, answer: Result<T, Rejected<F>>) -> Option<T> {
        self.ledger
            .note_answer(id, answer.as_ref().err().map(Rejected::reason));
        answer.ok()
    }

    fn flood<const PADDING: usize>(&mut self) {
        let waits = !one_in(&mut self.rng, 4);
        for _ in 0..self.count() {
            let (closed, job) = (self.pool.is_closed(), self.job());
            let (id, task) = (job.id, task::<PADDING>(job));
            let answer = match waits {
                true => wait(self.pool.execute(task)),
                false => self.pool.try_execute(task),
            };
            let refusal = answer.as_ref().err().map(Rejected::reason);
            assert!(
                !closed || refusal == Some(Reason::Closed),
                "a closed pool said {refusal:?}"
            );
            self.answer(id, answer);
        }
    }

    fn batch(&mut self) {
        let jobs = Vec::from_iter((0..self.count()).map(|_| self.job()));
        let ids = Vec::from_iter(jobs.iter().map(|job| job.id));
        let rejected = wait(self.pool.execute_all(jobs.into_iter().map(task::<0>))).err();
        let reason = rejected.as_ref().map(Rejected::reason);
        let accepted = ids.len() - rejected.map_or(0, |rejected| rejected.into_task().len());
        for (index, id) in ids.into_iter().enumerate() {
            self.ledger
                .note_answer(id, reason.filter(|_| index >= accepted));
        }
    }

    fn spawn(&mut self) {
        let job = self.job();
        let (id, task) = (job.id, task::<40>(job));
        let priority = pick(
            &mut self.rng,
            [Priority::Low, Priority::Normal, Priority::High],
        );
        let mut builder = self.pool.task().priority(priority);
        if self.rng.bool() {
            let ledger = self.ledger.clone();
            builder = builder.on_interrupt(move || ledger.note(id, Fact::Interrupted));
        }
        if self.rng.bool() {
            builder = builder.label("labelled");
        }
        let answer = match self.rng.u32(..5) {
            0 => builder.try_start(task),
            1 => builder.try_spawn(task),
            2 => wait(builder.spawn(task)),
            3 => self.pool.try_spawn(task),
            _ => wait(self.pool.spawn(task)),
        };
        self.hold(id, answer);
    }

    /// Cancels a task that cannot end meanwhile, so its hook must fire if it has begun (P7).
    fn interrupt(&mut self) {
        let (job, ledger) = (self.job(), self.ledger.clone());
        let id = job.id;
        ledger.note(id, Fact::Held);
        let hook = move || ledger.note(id, Fact::Interrupted);
        let answer = self
            .pool
            .task()
            .on_interrupt(hook)
            .try_start(task::<0>(job));
        let Some(handle) = self.answer(id, answer) else {
            return;
        };
        for _ in 0..self.rng.u32(..4) {
            std::thread::yield_now();
        }
        if self.ledger.has(id, Fact::Begun) {
            self.ledger.note(id, Fact::Caught);
        }
        handle.cancel();
        self.ledger.note(id, Fact::GivenUp);
        self.ledger.check_result(id, &join(handle, &mut self.rng));
    }

    /// Submits a task that submits more, and may wait for them.
    fn nest(&mut self) {
        let job = self.job();
        let children = Vec::from_iter((0..self.rng.usize(1..8)).map(|_| self.job()));
        let (id, task) = (job.id, parent(self.pool.clone(), job, children));
        let answer = wait(self.pool.spawn(task));
        self.hold(id, answer);
    }

    pub fn hold<F>(&mut self, id: u32, answer: Result<JoinHandle<u32>, Rejected<F>>) {
        let handle = self.answer(id, answer);
        self.held.extend(handle.map(|handle| (id, handle)));
        if one_in(&mut self.rng, 4) || self.held.len() > 100 {
            self.let_go();
        }
    }

    /// Joins, cancels or detaches a task, most often the newest, which is likeliest to be starting.
    fn let_go(&mut self) {
        if self.held.is_empty() {
            return;
        }
        let newest = self.held.len() - 1;
        let index = self.rng.usize(..=newest * 2).min(newest);
        let (id, handle) = self.held.swap_remove(index);
        let way = self.rng.u32(..6);
        if way < 3 {
            self.ledger.note(id, Fact::GivenUp);
        }
        match way {
            0 => drop(handle.cancel_on_drop()),
            1 | 2 => {
                handle.cancel();
                self.ledger.check_result(id, &join(handle, &mut self.rng));
            }
            3 => self.ledger.check_result(id, &join(handle, &mut self.rng)),
            _ => drop(handle),
        }
    }

    fn group(&mut self) {
        let pool = self.pool.clone();
        let mut group = pool.group();
        let mut members = Vec::new();
        for _ in 0..self.count() {
            let job = self.job();
            let (id, task) = (job.id, task::<0>(job));
            let answer = match self.rng.bool() {
                true => wait(group.spawn(task)),
                false => group.try_spawn(task),
            };
            members.extend(self.answer(id, answer).map(|_| id));
        }
        assert_eq!(group.len(), members.len());
        let way = self.rng.u32(..5);
        if way < 2 {
            members
                .iter()
                .for_each(|&id| self.ledger.note(id, Fact::GivenUp));
        }
        match way {
            0 => return,
            1 => group.cancel(),
            2 => {
                let results = std::iter::from_fn(|| wait(group.join_next()));
                return assert_eq!(results.count(), members.len());
            }
            _ => {}
        }
        let results = wait(group.join_all());
        assert_eq!(results.len(), members.len());
        for (id, result) in members.into_iter().zip(results) {
            self.ledger.check_result(id, &result);
        }
    }

    fn run_future(&mut self) {
        let job = self.job();
        let (id, future) = (job.id, self.pool.run(task::<0>(job)));
        if self.ledger.plan.composes && self.rng.bool() {
            self.ledger.note(id, Fact::Offered);
            return drop(block_on(poll_once(future)));
        }
        let result = block_on(future);
        let refusal = result.as_ref().err().and_then(|error| error.rejected());
        self.ledger.note_answer(id, refusal);
        self.ledger.check_result(id, &result);
    }

    fn map(&mut self) {
        let (jobs, panics) = self.offered_jobs();
        let ids = Vec::from_iter(jobs.iter().map(|job| job.id));
        let wanted = self.rng.usize(..ids.len() * 4).min(ids.len());
        let window = pick(&mut self.rng, [1, 4, 64, 1000]);
        let ordered = self.rng.bool();
        let (pool, items) = (&self.pool, items(jobs));
        let consume = || match ordered {
            true => results(pool.map(items, super::map_item).window(window), wanted),
            false => results(
                pool.map_unordered(items, super::map_item).window(window),
                wanted,
            ),
        };
        let Ok(mut outputs) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(consume))
        else {
            return assert!(panics, "a map panicked by itself");
        };
        outputs.iter().for_each(|&id| self.ledger.check_over(id));
        if !ordered {
            outputs.sort_unstable();
            outputs.dedup();
        }
        assert_eq!(
            outputs.len(),
            wanted,
            "a map ended early or repeated itself"
        );
        assert!(
            !ordered || outputs == ids[..wanted],
            "a map is out of order"
        );
        assert!(!panics || wanted < ids.len(), "a map hid a panic");
    }
}
