//! A worker: one task on the executor, which polls the pool's futures in one slot.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::{fmt, mem};

use pool_core::{Next, Outcome, Start, Ticket, Waiter};
use pool_sync::common::{self, Ending, Job, Place, Runtime, Shared};

use crate::executor::{self, Futures};
use crate::standby::Standby;
use crate::task::{self, Resumed, Running};
use crate::wishes::Wishes;
use crate::{JoinError, current};

/// How many tasks a worker starts before it lets the executor run something else.
const BATCH: usize = 64;

/// What a pool gives its [`Executor`](crate::Executor) to poll.
///
/// It may be dropped at any time, and the pool deals with the tasks that this leaves behind.
#[must_use = "a worker does nothing unless it is polled"]
pub struct Worker {
    pool: Arc<Shared<Futures>>,
    start: Start,
    phase: Phase,
    standby: Standby,
    /// It has spawned or woken a task in this poll, which the executor may keep on this thread.
    keeps: bool,
    /// The task that took the slot, then its guest, that one's guest, and so on (P10). The slot is
    /// freed by whichever ends last.
    frames: VecDeque<Frame>,
    /// The waker that the pool and the watched frames have.
    waker: Option<Waker>,
    /// The frame that was polled first in the last pass.
    first: usize,
    /// Other tasks lacked a worker when its first was pending, and it has yet to
    /// [`reinforce`](Self::reinforce).
    lacks_company: bool,
    /// The task that was pending at the last such call.
    pending: Option<Ticket>,
    /// Waits to hear that the worker of an awaited task may never come.
    stall: Waiter<Waker>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    New,
    Working,
    Gone,
}

struct Frame {
    task: Box<dyn Running>,
    ticket: Ticket,
    /// Tasks that it has awaited, which may still be queued.
    wishes: Wishes,
    watched: bool,
}

impl Worker {
    pub(crate) fn new(pool: &Arc<Shared<Futures>>, start: Start) -> Self {
        Self {
            pool: pool.clone(),
            start,
            phase: Phase::New,
            standby: Standby::new(),
            keeps: false,
            frames: VecDeque::new(),
            waker: None,
            first: 0,
            lacks_company: false,
            pending: None,
            stall: Waiter::new(),
        }
    }

    /// Asks for a first task. Returns whether to yield instead, or before it polls that.
    fn begin(&mut self) -> bool {
        // The worker that called this one goes first, and may leave nothing to call a third for.
        if current::forget_yield(&self.pool) || self.standby.spin(&self.pool, self.start.worker) {
            return true;
        }
        self.phase = Phase::Working;
        common::worker_started(&self.pool, self.start.number);
        let (next, effects) = self.pool.lock().next(self.start.worker);
        let calls_another = effects.call.is_some();
        self.keeps = self.pool.act_and_keep(effects);
        self.follow(next);
        // An executor may keep a task that this one has spawned on this thread until it yields.
        if calls_another {
            current::note_yield(&self.pool);
        }
        calls_another
    }

    fn push(&mut self, ticket: Ticket, job: Job<Futures>) {
        self.frames.push_back(Frame {
            task: task::start(job),
            ticket,
            wishes: Wishes::default(),
            watched: false,
        });
    }

    fn follow(&mut self, next: Next<Job<Futures>>) {
        match next {
            Next::Run(ticket, job) => self.push(ticket, job),
            Next::Leave => {
                self.phase = Phase::Gone;
                self.pool.unwatch(&mut self.stall);
                common::worker_stopped(&self.pool, self.start.number);
                self.pool.exit(self.start.worker);
            }
            Next::Idle { .. } => unreachable!("there is no keep-alive"),
        }
    }

    fn place_of(&self, ticket: Ticket, is_last: bool) -> Place {
        match is_last {
            true => Place::Worker(self.start.worker, ticket),
            false => Place::Guest(self.start.worker, ticket),
        }
    }

    /// Polls one frame, and removes it if it ends. Returns whether that freed the slot, in which
    /// case the frame has the next task, or the worker has left.
    #[inline]
    fn poll_frame(&mut self, index: usize, cx: &mut Context<'_>) -> bool {
        if mem::take(&mut self.keeps) {
            Futures::let_go(&self.pool);
        }
        let place = self.place_of(self.frames[index].ticket, self.frames.len() == 1);
        let frame = &mut self.frames[index];
        let mut ending = Ending::new(&self.pool, place);
        ending.worker = Some(cx.waker());
        let poll = || frame.task.poll(cx, &mut ending);
        if current::polling(&self.pool, frame.ticket, &mut frame.wishes, poll).is_pending() {
            return false;
        }
        let next = ending.next();
        self.keeps = ending.keeps;
        match next {
            Some(Next::Run(ticket, job)) => {
                task::restart(&mut frame.task, job);
                (frame.ticket, frame.watched) = (ticket, false);
                frame.wishes.clear();
                true
            }
            next => {
                self.frames.remove(index);
                next.map(|next| self.follow(next)).is_some()
            }
        }
    }

    /// Puts a task that the top frame waits for on top of it, if one is still queued.
    fn take_guest(&mut self, waker: &Waker) -> bool {
        let top = self.frames.back_mut().filter(|top| !top.wishes.is_empty());
        let guest = top.and_then(|top| top.wishes.take_guest(&self.pool, &mut self.stall, waker));
        guest.map(|(ticket, job)| self.push(ticket, job)).is_some()
    }

    /// Has `shutdown_now` and the cancelling of any frame wake `waker`. Returns whether one of them
    /// came too early for that.
    fn watch(&mut self, waker: &Waker) -> bool {
        if !self
            .waker
            .as_ref()
            .is_some_and(|known| known.will_wake(waker))
        {
            self.frames
                .iter_mut()
                .for_each(|frame| frame.watched = false);
            self.pool.contain(&None, || {
                let for_core = waker.clone();
                let mut core = self.pool.lock();
                let _replaced = core.set_waker(self.start.worker, for_core);
                self.lacks_company |= self.waker.is_none() && core.lacks_workers();
                drop(core);
                self.waker = Some(waker.clone());
            });
        }
        let mut missed = false;
        for frame in &mut self.frames {
            if !mem::replace(&mut frame.watched, true) {
                frame.task.watch(waker, &self.pool);
                missed |= frame.task.is_cancelled() || self.pool.is_aborted();
            }
        }
        missed
    }

    /// A task that waits suggests that more will, so the number of workers on their way doubles. One
    /// that only yields does not, and so it first gets another poll. Returns whether that is due.
    fn reinforce(&mut self) -> bool {
        let ticket = self.frames.front().map(|frame| frame.ticket);
        if mem::replace(&mut self.pending, ticket) != ticket {
            return true;
        }
        self.lacks_company = false;
        for _ in 0..2 {
            let effects = self.pool.lock().reinforce();
            self.pool.act_and_keep(effects);
        }
        false
    }

    /// Polls every frame, and new tasks until the batch is spent. Returns whether more is to do.
    fn work(&mut self, cx: &mut Context<'_>) -> bool {
        // Every wake polls every frame, so a deep chain needs a batch as long to stay linear.
        let mut batch = BATCH.max(self.frames.len());
        // The frames share any budget that the executor gives a poll, so each in turn goes first.
        if self.frames.len() > 1 {
            self.first = (self.first + 1) % self.frames.len();
            if self.first + 1 < self.frames.len() {
                self.poll_frame(self.first, cx);
            }
        }
        // Bottom up, since dropping a host may cancel its guest.
        let mut index = 0;
        while index + 1 < self.frames.len() {
            let frames = self.frames.len();
            if self.frames[index].task.is_cancelled() {
                self.poll_frame(index, cx);
            }
            index += usize::from(self.frames.len() == frames);
        }
        // Top down, so that a guest's end is seen by its host in the same pass.
        let mut unpolled = self.frames.len();
        let mut guest_ended = false;
        loop {
            let index = if guest_ended && self.frames.len() > unpolled {
                // With that result the host may stop waiting for its other tasks.
                self.frames.len() - 1
            } else if self.frames.len() > unpolled && batch != 0 && self.take_guest(cx.waker()) {
                batch -= 1;
                self.frames.len() - 1
            } else if unpolled != 0 {
                unpolled -= 1;
                unpolled
            } else {
                return batch == 0;
            };
            let freed = self.poll_frame(index, cx);
            guest_ended = !freed && index == self.frames.len();
            if freed {
                batch = batch.saturating_sub(1);
                if batch == 0 {
                    return true;
                }
                unpolled = self.frames.len();
            }
        }
    }
}

impl Future for Worker {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        this.keeps = false;
        let again = (this.phase == Phase::New && this.begin())
            || this.work(cx)
            || (this.phase == Phase::Working
                && (this.watch(cx.waker()) || (this.lacks_company && this.reinforce())));
        if this.phase == Phase::Gone {
            return Poll::Ready(());
        }
        if again {
            this.pool.contain(&None, || cx.waker().wake_by_ref());
        }
        Poll::Pending
    }
}

impl Drop for Worker {
    /// The executor may be shutting down, and no handle may be left pending (P11).
    fn drop(&mut self) {
        let worker = self.start.worker;
        match self.phase {
            Phase::Gone => {}
            Phase::New if current::tell_spawner(&self.pool, self.start) => {}
            Phase::New => {
                self.pool
                    .start_failed(worker, &Arc::new(executor::dropped()), None);
                self.pool.exit(worker);
            }
            Phase::Working => {
                self.pool.lock().condemn(worker);
                while let Some(frame) = self.frames.pop_back() {
                    self.lose(frame);
                }
                self.follow(Next::Leave);
            }
        }
    }
}

impl Worker {
    fn lose(
        &self,
        Frame {
            mut task, ticket, ..
        }: Frame,
    ) {
        let mut ending = Ending::new(&self.pool, self.place_of(ticket, self.frames.is_empty()));
        current::polling(&self.pool, ticket, &mut Wishes::default(), || {
            if task.keeper().is_none() {
                let cause = Some(Arc::new(executor::dropped()));
                return task.abandon(JoinError::unrun(Outcome::NoWorker, cause), &mut ending);
            }
            ending.report(task.take_report(), Outcome::NoWorker);
            ending.finish(Outcome::NoWorker);
            self.pool.return_to_keeper(Job::new(Resumed(task)));
        });
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("pool", &self.pool.name())
            .field("number", &self.start.number)
            .finish_non_exhaustive()
    }
}
