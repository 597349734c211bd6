//! A future that has left the queue: pinning it, polling it and ending it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pool_core::Outcome;
use pool_sync::common::{Details, Ending, Job, Keeper, Payload, Place, Runs, Shared, Sink};

use crate::JoinError;
use crate::executor::Futures;

/// Where a task starts: in the memory of one that has ended, or else in its own.
#[derive(Default)]
pub struct Stage<'a> {
    ended: Option<&'a mut dyn Running>,
    fresh: Option<Box<dyn Running>>,
}

/// A started task. No method unwinds.
pub trait Running: Any + Send {
    /// Polls the future, or drops it if it is cancelled. Ready means that it has been concluded.
    fn poll(&mut self, cx: &mut Context<'_>, ending: &mut Ending<'_, Futures>) -> Poll<()>;

    /// Has a cancellation wake `waker` from now on.
    fn watch(&mut self, waker: &Waker, pool: &Shared<Futures>);

    /// Whether its handle, group or map has cancelled it.
    fn is_cancelled(&self) -> bool;

    /// Drops the future, and gives `why` as its result.
    fn abandon(&mut self, why: JoinError, ending: &mut Ending<'_, Futures>);

    /// See [`Payload::take_report`].
    fn take_report(&mut self) -> Option<Details>;

    /// See [`Payload::keeper`].
    fn keeper(&self) -> Option<Keeper<Futures>>;
}

struct Task<F, S> {
    /// This and `sink` are `None` once the task has ended.
    future: Pin<Box<Option<F>>>,
    sink: Option<S>,
    details: Option<Details>,
    /// Its sink holds a waker.
    watched: bool,
    polled: bool,
}

impl<F, S> Runs<F, S> for Futures
where
    F: Future + Send + 'static,
    S: Sink<Self, Value = F::Output> + 'static,
{
    #[inline]
    fn start(future: F, sink: S, mut details: Option<Details>, stage: &mut Stage<'_>) {
        Details::start(&mut details);
        let ended = stage
            .ended
            .take()
            .and_then(|ended| (ended as &mut dyn Any).downcast_mut::<Task<F, S>>());
        match ended {
            Some(task) => {
                task.future.set(Some(future));
                task.sink = Some(sink);
                task.details = details;
                task.polled = false;
            }
            None => {
                stage.fresh = Some(Box::new(Task {
                    future: Box::pin(Some(future)),
                    sink: Some(sink),
                    details,
                    watched: false,
                    polled: false,
                }));
            }
        }
    }
}

impl<F: Future, S: Sink<Futures, Value = F::Output>> Task<F, S> {
    /// `shutdown_now` leaves alone what is off the books, and a map's futures, since its output is
    /// never cut short.
    #[inline]
    fn is_to_be_dropped(&self, ending: &Ending<'_, Futures>) -> bool {
        let aborted = ending.pool.is_aborted() && !matches!(ending.place, Place::Outside);
        let sink = self.sink.as_ref();
        sink.is_some_and(|sink| sink.is_cancelled() || (aborted && sink.keeper().is_none()))
    }

    /// Drops the future before its result is delivered (P13).
    #[inline]
    fn end(&mut self, mut result: Result<F::Output, JoinError>, ending: &mut Ending<'_, Futures>) {
        let (pool, details) = (ending.pool, self.details.take());
        let dropped = catch_unwind(AssertUnwindSafe(|| {
            Details::in_span(&details, || self.future.set(None))
        }));
        match dropped {
            Ok(()) => {}
            // As when a closure's captures panic, that is a panic of the task.
            Err(payload) if result.is_ok() => {
                pool.dispose(std::mem::replace(
                    &mut result,
                    Err(JoinError::panic(payload)),
                ));
            }
            Err(payload) => _ = pool.absorb(&details, payload),
        }
        let sink = self.sink.take().expect("a task ends once");
        if std::mem::take(&mut self.watched) {
            pool.dispose(sink.set_runner(None));
        }
        ending.conclude(sink, result, details);
    }
}

impl<F, S> Running for Task<F, S>
where
    F: Future + Send + 'static,
    S: Sink<Futures, Value = F::Output> + 'static,
{
    fn poll(&mut self, cx: &mut Context<'_>, ending: &mut Ending<'_, Futures>) -> Poll<()> {
        // An interrupt hook may have fired, so a task that has one must be seen to start (P7).
        let owed_a_poll = !std::mem::replace(&mut self.polled, true)
            && self.details.as_ref().is_some_and(|details| details.armed);
        let result = if self.is_to_be_dropped(ending) && !owed_a_poll {
            Err(JoinError::unrun(Outcome::Cancelled, None))
        } else {
            let future = self
                .future
                .as_mut()
                .as_pin_mut()
                .expect("the task has not ended");
            match catch_unwind(AssertUnwindSafe(|| {
                Details::in_span(&self.details, || future.poll(cx))
            })) {
                Ok(Poll::Pending) => return Poll::Pending,
                Ok(Poll::Ready(value)) => Ok(value),
                Err(payload) => Err(JoinError::panic(payload)),
            }
        };
        self.end(result, ending);
        Poll::Ready(())
    }

    fn watch(&mut self, waker: &Waker, pool: &Shared<Futures>) {
        self.watched = true;
        if let Some(sink) = &self.sink {
            pool.contain(&None, || drop(sink.set_runner(Some(waker))));
        }
    }

    fn is_cancelled(&self) -> bool {
        self.sink.as_ref().is_some_and(S::is_cancelled)
    }

    fn abandon(&mut self, why: JoinError, ending: &mut Ending<'_, Futures>) {
        self.end(Err(why), ending);
    }

    fn take_report(&mut self) -> Option<Details> {
        self.details.as_mut().map(Details::take_report)
    }

    fn keeper(&self) -> Option<Keeper<Futures>> {
        self.sink.as_ref()?.keeper()
    }
}

/// A task that lost its worker midway, as a job that its map can take back.
pub(crate) struct Resumed(pub Box<dyn Running>);

impl Payload<Futures> for Resumed {
    fn start(self, stage: &mut Stage<'_>) {
        stage.fresh = Some(self.0);
    }

    fn abandon(mut self, why: JoinError, ending: &mut Ending<'_, Futures>) {
        self.0.abandon(why, ending);
    }

    fn take_report(&mut self) -> Option<Details> {
        self.0.take_report()
    }

    fn keeper(&self) -> Option<Keeper<Futures>> {
        self.0.keeper()
    }
}

pub(crate) fn start(job: Job<Futures>) -> Box<dyn Running> {
    let mut stage = Stage::default();
    job.start(&mut stage);
    stage.fresh.expect("a job starts a task")
}

/// Starts a task in place of one that has `ended`, and in its memory if they are of one type.
#[inline(always)]
pub(crate) fn restart(ended: &mut Box<dyn Running>, job: Job<Futures>) {
    let mut stage = Stage {
        ended: Some(&mut **ended),
        fresh: None,
    };
    job.start(&mut stage);
    if let Some(fresh) = stage.fresh {
        *ended = fresh;
    }
}

/// A job that is off the pool's books, as a future. Dropping it resolves its handle as cancelled.
pub(crate) struct Outside {
    pool: Arc<Shared<Futures>>,
    task: Option<Box<dyn Running>>,
}

impl Outside {
    pub fn new(pool: &Arc<Shared<Futures>>, job: Job<Futures>) -> Self {
        Self {
            pool: pool.clone(),
            task: Some(start(job)),
        }
    }
}

impl Future for Outside {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { pool, task } = self.get_mut();
        while let Some(running) = task {
            if running
                .poll(cx, &mut Ending::new(pool, Place::Outside))
                .is_ready()
            {
                *task = None;
                break;
            }
            running.watch(cx.waker(), pool);
            if !running.is_cancelled() {
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        if let Some(task) = self.task.take() {
            self.pool
                .abandon_outside(Job::new(Resumed(task)), Outcome::Cancelled);
        }
    }
}
