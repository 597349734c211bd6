//! A map's item that waits for room, and submits itself when its turn comes.
//!
//! Room is set aside for a submitter from the moment it is woken. A stream may not be polled again
//! for a long time, and its consumer may be waiting for that very room. So the wake itself takes it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};

use pool_core::{Origin, Ticket};
use pool_sync::common::platform::{Mutex, per_thread};
use pool_sync::common::{Shared, Submission};

use crate::current;
use crate::executor::Futures;

pub(crate) struct Courier {
    pool: Arc<Shared<Futures>>,
    inner: Mutex<Inner>,
}

struct Inner {
    state: State,
    consumer: Option<Waker>,
    /// That of the map, and not of whoever happens to wake the courier.
    origin: Origin,
}

enum State {
    InLine(Submission<Futures>),
    /// A thread has the submission, and is trying it with no lock held.
    Trying,
    /// As `Trying`, and it has been woken since.
    TryAgain,
    /// The pool has answered: with a ticket, or else the job has gone back to its map.
    Answered(Option<Ticket>),
    /// The map has been dropped.
    Recalled,
}

impl Courier {
    pub fn send(pool: &Arc<Shared<Futures>>, submission: Submission<Futures>) -> Arc<Self> {
        let courier = Arc::new(Self {
            pool: pool.clone(),
            inner: Mutex::new(Inner {
                state: State::InLine(submission),
                consumer: None,
                origin: Origin::Outside,
            }),
        });
        courier.wake_by_ref();
        courier
    }

    /// The pool's answer. Until there is one, `waker` is woken by it.
    pub fn poll(self: &Arc<Self>, waker: &Waker) -> Poll<Option<Ticket>> {
        // The map has moved into one of the pool's tasks, which must not wait for room (P10).
        if current::host_in(&self.pool).is_some() {
            self.inner.lock().origin = Origin::Own;
            self.wake_by_ref();
        }
        let mut waker = Some(waker.clone());
        let mut inner = self.inner.lock();
        if let State::Answered(ticket) = inner.state {
            return Poll::Ready(ticket);
        }
        mem::swap(&mut inner.consumer, &mut waker);
        Poll::Pending
    }

    /// Stops waiting, and returns the ticket if the job has one. A job that is being accepted just
    /// now is dropped unpolled in its turn, as its flag is raised.
    pub fn recall(&self) -> Option<Ticket> {
        let state = mem::replace(&mut self.inner.lock().state, State::Recalled);
        match state {
            State::Answered(ticket) => return ticket,
            State::InLine(submission) => self.discard(submission),
            State::Trying | State::TryAgain | State::Recalled => {}
        }
        None
    }

    fn discard(&self, mut submission: Submission<Futures>) {
        submission.give_up(&self.pool);
        self.pool.dispose(submission);
    }

    fn try_until_asleep(self: &Arc<Self>, mut submission: Submission<Futures>) {
        let waker = Waker::from(self.clone());
        loop {
            submission.origin = Some(self.inner.lock().origin);
            let answer = submission.poll_in_line(&self.pool, &waker);
            let answer = answer.map(|answer| self.pool.keep_if_refused(answer));
            let mut inner = self.inner.lock();
            match (&inner.state, answer) {
                (State::Recalled, _) => {
                    drop(inner);
                    return self.discard(submission);
                }
                (_, Poll::Ready(ticket)) => {
                    inner.state = State::Answered(ticket);
                    let consumer = inner.consumer.take();
                    drop(inner);
                    return self.pool.wake(consumer);
                }
                (State::TryAgain, Poll::Pending) => inner.state = State::Trying,
                (_, Poll::Pending) => return inner.state = State::InLine(submission),
            }
        }
    }
}

impl Wake for Courier {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut inner = self.inner.lock();
        match mem::replace(&mut inner.state, State::Trying) {
            State::InLine(submission) => {
                drop(inner);
                take_turn(self.clone(), submission);
            }
            State::Trying | State::TryAgain => inner.state = State::TryAgain,
            over => inner.state = over,
        }
    }
}

/// One courier's attempt can wake the next, so attempts on one thread queue up and do not recurse.
fn take_turn(courier: Arc<Courier>, submission: Submission<Futures>) {
    type Turns = VecDeque<(Arc<Courier>, Submission<Futures>)>;

    per_thread! {
        /// `Some` while this thread is making an attempt.
        static LATER: RefCell<Option<Turns>> = const { RefCell::new(None) };
    }

    let mut turn = Some((courier, submission));
    let _ = LATER.try_with(|later| match &mut *later.borrow_mut() {
        Some(later) => later.extend(turn.take()),
        none => *none = Some(Turns::new()),
    });
    while let Some((courier, submission)) = turn {
        courier
            .pool
            .contain(&None, || courier.try_until_asleep(submission));
        drop(courier);
        let next = LATER.try_with(|later| {
            let mut later = later.borrow_mut();
            let next = later.as_mut()?.pop_front();
            later.take_if(|_| next.is_none());
            next
        });
        turn = next.ok().flatten();
    }
}
