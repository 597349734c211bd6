//! Getting a job accepted, and waiting for room if it must: on this thread, or as a future.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use pool_core::{Mode, Ticket};

use crate::Reason;
use crate::alarm::Alarm;
use crate::common::platform::threshold;
use crate::common::{Answer, Job, Locked, Shared, Submission, Terms, Waiting};
use crate::parker::{Deadline, block_until, with_spinner};
use crate::worker::Threads;

/// A submitter gives way at a full queue at least this long. The workers may then run out of tasks,
/// which must cost little beside the tasks themselves.
const BACKLOG: u32 = 32;

/// Giving way has gone wrong if the workers have had nothing to do for this long.
const MISSED: Duration = Duration::from_micros(100);

/// Submits, and blocks for up to `patience` if the submission must wait.
///
/// The shortcut comes before any `Submission` is made, which keeps the job in registers.
#[inline(always)]
pub(crate) fn admit(
    pool: &Arc<Shared<Threads>>,
    job: Job<Threads>,
    terms: Terms,
    patience: Option<Duration>,
) -> Answer<Threads> {
    let quietly = pool
        .locks
        .submit_quietly(job, &terms, terms.mode == Mode::Wait);
    quietly.or_else(|(job, core)| {
        let waiting = Waiting::new(pool, Submission::new(job, terms));
        admit_slowly(waiting, pool, core, patience)
    })
}

#[inline(never)]
fn admit_slowly(
    mut waiting: Waiting<'_, Threads>,
    pool: &Arc<Shared<Threads>>,
    core: Locked<'_, Threads>,
    patience: Option<Duration>,
) -> Answer<Threads> {
    let queued = core.progress().queued;
    if let Poll::Ready(answer) = waiting.submission.attempt_locked(pool, core) {
        return answer;
    }
    // In line it would be woken for each task that ends, and take the core of a worker each time.
    if patience.is_none() && queued >= threshold(BACKLOG) as usize {
        let (lulls, is_astir) = (&pool.runtime.lulls, || {
            pool.locks.core().cut_in().is_astir()
        });
        let was_missed = || !is_astir() && lulls.age() > MISSED;
        lulls.while_due(|| with_spinner(|spinner| spinner.give_way(was_missed)));
    }
    let mut woken = false;
    let answer = block_until(Deadline::after(patience), |waker| {
        // Whoever made room is likely to make more.
        if std::mem::replace(&mut woken, true) {
            pool.locks.core().await_lull();
        }
        waiting.submission.poll_in_line(pool, waker)
    });
    answer.unwrap_or_else(|| Err(waiting.refuse(Reason::TimedOut, None)))
}

/// Submits a job of a scope or a map, which gets it back if the pool refuses.
#[inline(always)]
pub(crate) fn admit_or_keep(pool: &Arc<Shared<Threads>>, job: Job<Threads>) -> Option<Ticket> {
    pool.keep_if_refused(admit(pool, job, Terms::default(), None))
}

/// Not an `async fn`, which would keep room for `submission` twice in every waiting future.
pub(crate) fn admit_async(
    pool: &Arc<Shared<Threads>>,
    submission: Submission<Threads>,
    patience: Option<Duration>,
) -> impl Future<Output = Answer<Threads>> {
    let mut waiting = Waiting::new(pool, submission);
    let deadline = Deadline::after(patience);
    let mut alarm = None;
    poll_fn(move |cx| {
        let answer = Pin::new(&mut waiting).poll(cx);
        let Some(at) = deadline.0.filter(|_| answer.is_pending()) else {
            return answer;
        };
        if deadline.has_passed() {
            return Poll::Ready(Err(waiting.refuse(Reason::TimedOut, None)));
        }
        match Alarm::set(pool, at, cx.waker().clone()) {
            Ok(set) => drop(alarm.replace(set)),
            Err(cause) => {
                return Poll::Ready(Err(waiting.refuse(Reason::NoWorker, Some(Arc::new(cause)))));
            }
        }
        Poll::Pending
    })
}
