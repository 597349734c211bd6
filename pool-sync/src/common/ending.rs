//! The end of a task: report it, deliver its result and free its slot.

use std::sync::Arc;
use std::task::Waker;

use pool_core::{Next, Outcome, Ticket, WorkerId};

use super::{Details, Job, JoinError, Locked, Runtime, Search, Shared, Sink};

/// Where a task is when it ends.
#[derive(Clone, Copy)]
pub enum Place {
    /// In this worker's slot.
    Worker(WorkerId, Ticket),
    /// Sharing this worker's slot with a task that waits for it.
    Guest(WorkerId, Ticket),
    /// Taken out of the queue unrun, and not yet settled.
    Removed,
    /// No longer, or never, on the pool's books.
    Outside,
}

/// Carries one task through its end.
pub struct Ending<'a, R: Runtime> {
    pub pool: &'a Arc<Shared<R>>,
    pub place: Place,
    /// The waker of an async worker, which lets go by itself unless it yields next.
    pub worker: Option<&'a Waker>,
    /// That worker has started or woken another task, and has yet to [let go](Runtime::let_go).
    pub keeps: bool,
    /// A task in [`Place::Worker`] has completed with nothing to deliver, and is left for
    /// [`next`](Self::next) to finish. The next job then goes straight to the worker's loop.
    unfinished: bool,
    /// What the worker does next, once its task is finished.
    next: Option<Next<Job<R>>>,
    /// How many tasks the worker has started in this run.
    pub(crate) tasks: u64,
    /// The worker would spin if it found no task, and its search if it is to.
    pub(crate) would_search: bool,
    pub(crate) search: Option<Search>,
    /// Outlives the call that consumes a job.
    pub(crate) held: crate::scope::Held,
}

impl<'a, R: Runtime> Ending<'a, R> {
    #[inline]
    pub fn new(pool: &'a Arc<Shared<R>>, place: Place) -> Self {
        Self {
            pool,
            place,
            worker: None,
            keeps: false,
            unfinished: false,
            next: None,
            tasks: 0,
            would_search: false,
            search: None,
            held: Default::default(),
        }
    }

    /// Ends a task whose captures have been dropped.
    #[inline(always)]
    pub fn conclude<S: Sink<R>>(
        &mut self,
        sink: S,
        result: Result<S::Value, JoinError>,
        details: Option<Details>,
    ) {
        let outcome = match &result {
            Ok(_) => Outcome::Completed,
            Err(error) => {
                sink.note_failure();
                self.report_error(error, &details)
            }
        };
        if details.is_some() {
            self.report(details, outcome);
        }

        let mut result = Some(result);
        if sink.is_wanted() {
            // One step delivers and finishes, so whoever sees either sees both (P13).
            let mut core = self.pool.locks.lock_to_finish();
            let joiner = sink.deliver(&mut core.key, &mut result);
            if result.is_none() {
                drop(sink);
                self.finish_locked(core, outcome);
                return self.wake(joiner);
            }
        }
        // Their destructors are the task's own code, so they run while the task has its slot.
        self.pool.contain(&None, || {
            result.into_iter().for_each(|result| sink.unclaimed(result))
        });
        self.pool.dispose(sink);
        match (self.place, outcome) {
            (Place::Worker(..), Outcome::Completed) => self.unfinished = true,
            _ => self.finish(outcome),
        }
    }

    /// What the worker does next, unless it has gone straight to its `search`. It must be asked once a
    /// task in [`Place::Worker`] has ended.
    #[inline(always)]
    #[allow(clippy::should_implement_trait)]
    pub fn next(&mut self) -> Option<Next<Job<R>>> {
        if std::mem::take(&mut self.unfinished) {
            let mut core = self.pool.locks.lock_to_finish();
            if let Some((ticket, job)) = core.finish_quietly() {
                return Some(Next::Run(ticket, job));
            }
            self.finish_loudly(core, Outcome::Completed);
        }
        self.next.take()
    }

    /// Reports a task, and drops its interrupt hook if that has not fired.
    pub fn report(&mut self, details: Option<Details>, outcome: Outcome) {
        if let Place::Worker(_, ticket) | Place::Guest(_, ticket) = self.place
            && details.as_ref().is_some_and(|details| details.armed)
        {
            let hook = self.pool.lock().disarm(ticket);
            self.pool.contain(&details, || drop(hook));
        }
        self.pool.report_end(details, outcome);
    }

    /// Takes a task off the books without delivering anything.
    pub fn finish(&mut self, outcome: Outcome) {
        if !matches!(self.place, Place::Outside) {
            self.finish_locked(self.pool.locks.lock_to_finish(), outcome);
        }
    }

    #[inline(always)]
    fn finish_locked(&mut self, mut core: Locked<'_, R>, outcome: Outcome) {
        if let (Place::Worker(..), Outcome::Completed) = (self.place, outcome)
            && let Some((ticket, job)) = core.finish_quietly()
        {
            self.next = Some(Next::Run(ticket, job));
        } else {
            self.finish_loudly(core, outcome);
        }
    }

    #[inline(never)]
    fn finish_loudly(&mut self, mut core: Locked<'_, R>, outcome: Outcome) {
        self.pool.locks.close_inbox(&mut core);
        let effects = match self.place {
            Place::Worker(worker, _) => {
                if self.would_search
                    && outcome == Outcome::Completed
                    && let Some(search) = self.pool.locks.finish_into_search(&mut core, worker)
                {
                    self.search = Some(search);
                    return;
                }
                let (next, effects) = core.finish(worker, outcome);
                if self.would_search && matches!(next, Next::Idle { .. }) {
                    self.search = self.pool.locks.begin_search(&mut core, worker);
                }
                self.next = Some(next);
                effects
            }
            Place::Guest(host, _) => core.finish_guest(host, outcome),
            Place::Removed => core.settle(),
            Place::Outside => return,
        };
        drop(core);
        match self.worker {
            Some(_) => self.keeps |= self.pool.act_and_keep(effects),
            None => self.pool.act(effects),
        }
    }

    #[inline(always)]
    fn wake(&mut self, joiner: Option<Waker>) {
        match (joiner, self.worker) {
            (Some(joiner), Some(worker)) => {
                self.keeps |= !joiner.will_wake(worker);
                self.pool.wake_and_keep(joiner);
            }
            (joiner, _) => self.pool.wake(joiner),
        }
    }

    #[cold]
    fn report_error(&self, error: &JoinError, details: &Option<Details>) -> Outcome {
        if let Some(message) = error.panic_message() {
            self.pool.report_panic(details, message);
        }
        error.outcome().unwrap_or(Outcome::Cancelled)
    }
}
