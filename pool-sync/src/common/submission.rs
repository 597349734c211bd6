//! One job on its way into the pool, through as many attempts as it takes.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pool_core::{
    Admitted, Mode, Origin, Outcome, Priority, Reason, Request, Ticket, Verdict, Waiter,
};

use super::{Cause, Hook, Job, Locked, Rejected, Runtime, Shared, trace};

#[derive(Clone, Copy)]
pub struct Accepted {
    pub ticket: Ticket,
    pub admitted: Admitted,
}

/// A refused job. Boxed, to keep the answer to an accepted one small.
pub type Refusal<R> = Box<Rejected<Job<R>>>;

pub type Answer<R> = Result<Accepted, Refusal<R>>;

/// On what terms a job is submitted. The default is that of `execute`.
#[derive(Default)]
pub struct Terms {
    pub mode: Mode,
    pub priority: Priority,
    pub hook: Option<Hook>,
}

/// Once a poll is pending, the submission holds a place in line until one is ready or it
/// [gives up](Self::give_up). [`Waiting`] sees to that.
pub struct Submission<R: Runtime> {
    job: Option<Job<R>>,
    terms: Terms,
    /// Who submits, if the thread that polls does not tell.
    pub origin: Option<Origin>,
    waiter: Waiter<Waker>,
}

impl<R: Runtime> Submission<R> {
    #[inline]
    pub fn new(job: Job<R>, terms: Terms) -> Self {
        Self {
            job: Some(job),
            terms,
            origin: None,
            waiter: Waiter::new(),
        }
    }

    /// Tries, without taking a place in line.
    #[inline]
    pub fn attempt(&mut self, pool: &Arc<Shared<R>>) -> Poll<Answer<R>> {
        match pool
            .locks
            .submit_quietly(self.take_job(), &self.terms, false)
        {
            Ok(accepted) => Poll::Ready(Ok(accepted)),
            Err((job, core)) => {
                self.job = Some(job);
                self.attempt_locked(pool, core)
            }
        }
    }

    /// Tries, and takes a place in line if it must wait. Most submissions need not, so the waker is
    /// cloned only for a second attempt.
    #[inline]
    pub fn poll(&mut self, pool: &Arc<Shared<R>>, waker: &Waker) -> Poll<Answer<R>> {
        if self.waiter.place().is_none()
            && let Poll::Ready(answer) = self.attempt(pool)
        {
            return Poll::Ready(answer);
        }
        self.poll_in_line(pool, waker)
    }

    pub fn poll_in_line(&mut self, pool: &Arc<Shared<R>>, waker: &Waker) -> Poll<Answer<R>> {
        self.waiter.waker = Some(waker.clone());
        let answer = self.attempt_locked(pool, pool.lock());
        pool.dispose(self.waiter.waker.take());
        answer
    }

    pub(crate) fn attempt_locked(
        &mut self,
        pool: &Arc<Shared<R>>,
        mut core: Locked<'_, R>,
    ) -> Poll<Answer<R>> {
        let Terms { mode, priority, .. } = self.terms;
        let origin = self.origin.unwrap_or_else(|| {
            if R::is_own(pool) {
                Origin::Own
            } else {
                Origin::Outside
            }
        });
        let request = Request {
            mode,
            origin,
            priority,
        };
        let (verdict, effects) = core.submit(self.take_job(), request, &mut self.waiter);
        if let Verdict::Accepted { ticket, .. } = verdict
            && let Some(hook) = self.terms.hook.take()
        {
            core.arm(ticket, hook);
        }
        drop(core);

        match verdict {
            Verdict::Accepted {
                ticket,
                admitted,
                victim,
            } => {
                // A task's own waiting submission stays queued, as its worker lives (P10).
                let stays = (mode, origin) == (Mode::Wait, Origin::Own);
                let refusal = pool.act_for(effects, (!stays).then_some((ticket, mode)));
                if let Some(victim) = victim {
                    pool.shed(victim, Outcome::Discarded, None);
                }
                Poll::Ready(refusal.map_or(Ok(Accepted { ticket, admitted }), Err))
            }
            Verdict::Wait(job) => {
                self.job = Some(job);
                pool.act(effects);
                Poll::Pending
            }
            Verdict::Refused(job, reason) => {
                pool.act(effects);
                Poll::Ready(Err(pool.refusal(job, reason, None)))
            }
        }
    }

    /// Leaves the line, if it is in it.
    #[inline]
    pub fn give_up(&mut self, pool: &Arc<Shared<R>>) {
        if self.waiter.place().is_some() {
            pool.dispose(pool.apply(|core| core.give_up(&mut self.waiter, false)));
        }
    }

    #[inline]
    fn take_job(&mut self) -> Job<R> {
        self.job.take().expect("the submission is over")
    }
}

/// A submission as a future, which leaves the line when dropped (P12).
pub struct Waiting<'a, R: Runtime> {
    pool: &'a Arc<Shared<R>>,
    pub(crate) submission: Submission<R>,
}

impl<'a, R: Runtime> Waiting<'a, R> {
    #[inline]
    pub fn new(pool: &'a Arc<Shared<R>>, submission: Submission<R>) -> Self {
        Self { pool, submission }
    }

    /// Ends a pending submission with a refusal.
    pub(crate) fn refuse(&mut self, reason: Reason, cause: Option<Cause>) -> Refusal<R> {
        let Self { pool, submission } = self;
        pool.dispose(pool.apply(|core| core.give_up(&mut submission.waiter, true)));
        pool.refusal(submission.take_job(), reason, cause)
    }
}

impl<R: Runtime> Future for Waiting<'_, R> {
    type Output = Answer<R>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Answer<R>> {
        let Self { pool, submission } = self.get_mut();
        submission.poll(pool, cx.waker())
    }
}

impl<R: Runtime> Drop for Waiting<'_, R> {
    #[inline]
    fn drop(&mut self) {
        self.submission.give_up(self.pool);
    }
}

impl<R: Runtime> Shared<R> {
    #[cold]
    pub(super) fn refusal(&self, job: Job<R>, reason: Reason, cause: Option<Cause>) -> Refusal<R> {
        trace::refused(self.name(), reason);
        Box::new(Rejected::new(job, reason, cause))
    }
}
