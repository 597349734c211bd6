//! One job on its way into the pool, through as many attempts as it takes.

use std::iter;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pool_core::{
    Admitted, Mode, Origin, Outcome, Priority, Reason, Request, Ticket, Verdict, Waiter,
};

use super::{Cause, Hook, Job, Rejected, Runtime, Shared, trace};

#[derive(Clone, Copy)]
pub struct Accepted {
    pub ticket: Ticket,
    pub admitted: Admitted,
}

/// A refused job. Boxed, to keep the answer to an accepted one small.
pub type Refusal<R> = Box<Rejected<Job<R>>>;

/// Once an attempt with a waker is pending, the submission holds a place in line until an attempt
/// is ready or it [gives up](Self::give_up). [`Waiting`] sees to that.
pub struct Submission<R: Runtime> {
    pub(super) job: Option<Job<R>>,
    hook: Option<Hook>,
    mode: Mode,
    priority: Priority,
    waiter: Waiter<Waker>,
}

impl<R: Runtime> Submission<R> {
    #[inline]
    pub fn new(job: Job<R>, mode: Mode, priority: Priority, hook: Option<Hook>) -> Self {
        Self {
            job: Some(job),
            hook,
            mode,
            priority,
            waiter: Waiter::new(),
        }
    }

    /// A submission on the terms of `execute`.
    #[inline]
    pub fn plain(job: Job<R>) -> Self {
        Self::new(job, Mode::Wait, Priority::Normal, None)
    }

    /// Tries once. Without a waker, a pending attempt takes no place in line.
    #[inline]
    pub fn attempt(
        &mut self,
        pool: &Arc<Shared<R>>,
        waker: Option<&Waker>,
    ) -> Poll<Result<Accepted, Refusal<R>>> {
        self.attempt_with(pool, waker, &mut iter::empty())
    }

    /// Goes on to the jobs in `more`, under the same lock, for as long as there is nothing to act
    /// on. The answer is for the last job tried.
    #[inline]
    pub(super) fn attempt_with(
        &mut self,
        pool: &Arc<Shared<R>>,
        waker: Option<&Waker>,
        more: &mut impl Iterator<Item = Job<R>>,
    ) -> Poll<Result<Accepted, Refusal<R>>> {
        if let Some(waker) = waker {
            self.waiter.waker = Some(waker.clone());
        }
        let request = Request {
            mode: self.mode,
            origin: if R::is_own(pool) {
                Origin::Own
            } else {
                Origin::Outside
            },
            priority: self.priority,
        };
        let mut job = self.job.take().expect("the submission is over");

        let mut core = pool.lock();
        let (verdict, effects) = loop {
            let (verdict, effects) = core.submit(job, request, &mut self.waiter);
            if let Verdict::Accepted { ticket, victim, .. } = &verdict {
                if let Some(hook) = self.hook.take() {
                    core.arm(*ticket, hook);
                }
                if victim.is_none()
                    && effects.is_empty()
                    && let Some(next) = more.next()
                {
                    job = next;
                    continue;
                }
            }
            break (verdict, effects);
        };
        drop(core);

        match verdict {
            Verdict::Accepted {
                ticket,
                admitted,
                victim,
            } => {
                let mut answer = Ok(Accepted { ticket, admitted });
                if !effects.is_empty()
                    && let Some(refusal) = pool.act_for(effects, Some((ticket, self.mode)))
                {
                    answer = Err(refusal);
                }
                if let Some(victim) = victim {
                    pool.shed(victim, Outcome::Discarded, None);
                }
                Poll::Ready(answer)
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

    /// Leaves the line, if it is in it. It may try again later.
    #[inline]
    pub fn give_up(&mut self, pool: &Arc<Shared<R>>) {
        if self.waiter.place().is_some() {
            pool.dispose(pool.apply(|core| core.give_up(&mut self.waiter, false)));
        }
    }
}

/// A submission as a future, which leaves the line when dropped (P12).
pub struct Waiting<'a, R: Runtime> {
    pub(super) pool: &'a Arc<Shared<R>>,
    pub(super) submission: Submission<R>,
}

impl<'a, R: Runtime> Waiting<'a, R> {
    #[inline]
    pub fn new(pool: &'a Arc<Shared<R>>, submission: Submission<R>) -> Self {
        Self { pool, submission }
    }

    /// Ends a pending submission with a refusal.
    pub fn refuse(&mut self, reason: Reason, cause: Option<Cause>) -> Refusal<R> {
        let Submission { waiter, job, .. } = &mut self.submission;
        self.pool
            .dispose(self.pool.apply(|core| core.give_up(waiter, true)));
        let job = job.take().expect("the submission is over");
        self.pool.refusal(job, reason, cause)
    }
}

impl<R: Runtime> Future for Waiting<'_, R> {
    type Output = Result<Accepted, Refusal<R>>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { pool, submission } = self.get_mut();
        submission.poll(pool, cx.waker())
    }
}

impl<R: Runtime> Submission<R> {
    /// Tries, and takes a place in line if it must wait. Most attempts need no waker, so the first
    /// does not clone one.
    #[inline]
    pub fn poll(
        &mut self,
        pool: &Arc<Shared<R>>,
        waker: &Waker,
    ) -> Poll<Result<Accepted, Refusal<R>>> {
        if self.waiter.place().is_none()
            && let Poll::Ready(answer) = self.attempt(pool, None)
        {
            return Poll::Ready(answer);
        }
        self.attempt(pool, Some(waker))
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
