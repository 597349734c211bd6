//! Admission: start, queue, wait, discard or refuse.

use crate::{Core, Effects, Priority, Removed, Stage, Ticket, Waiter, WhenFull};

/// Whether a worker was free for an accepted task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Admitted {
    /// It holds a slot, and a worker is on its way. It counts as running from now on, so neither a
    /// pause nor a lower limit holds it back.
    Started,
    /// It waits in the queue.
    Queued,
}

/// Why a submission was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Shutdown has begun.
    Closed,
    /// The queue is full.
    Full,
    /// No worker is free, and the task was not to be queued.
    Busy,
    /// The queue stayed full for as long as the submitter would wait.
    TimedOut,
    /// A worker was needed and could not be started.
    NoWorker,
}

impl core::fmt::Display for Reason {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(match self {
            Self::Closed => "the pool is closed",
            Self::Full => "the queue is full",
            Self::Busy => "no worker is free",
            Self::TimedOut => "timed out waiting for room in the queue",
            Self::NoWorker => "no worker could be started",
        })
    }
}

/// How far a submission goes when no slot is free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Queue, and at a full queue follow [`WhenFull`].
    #[default]
    Wait,
    /// Queue, and at a full queue be refused.
    Try,
    /// Be refused.
    Start,
}

/// Who submits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Anyone but the pool's own workers.
    #[default]
    Outside,
    /// A task or hook on one of the pool's workers.
    Own,
}

/// The terms of a submission.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// How far to go when no slot is free.
    pub mode: Mode,
    /// Who submits.
    pub origin: Origin,
    /// The task's priority.
    pub priority: Priority,
}

/// The answer to a submission.
#[derive(Clone, Debug)]
#[must_use]
pub enum Verdict<T, H> {
    /// The pool has the task.
    Accepted {
        /// The task's name from now on.
        ticket: Ticket,
        /// Whether it got a slot.
        admitted: Admitted,
        /// The task that was discarded to make room for it.
        victim: Option<Removed<T, H>>,
    },
    /// Submit again when woken, or call [`Core::give_up`].
    Wait(T),
    /// The task is refused.
    Refused(T, Reason),
}

impl<T, W: Clone, H> Core<T, W, H> {
    /// Offers a task. `waiter` is this submission's place in line, the same for each attempt.
    pub fn submit(
        &mut self,
        task: T,
        request: Request,
        waiter: &mut Waiter<W>,
    ) -> (Verdict<T, H>, Effects<W>) {
        let mut victim = None;
        let entry = match (request.mode, request.origin) {
            (_, Origin::Outside) if self.stage != Stage::Open => Err(Reason::Closed),
            (_, Origin::Own) if !self.takes_own_tasks() => Err(Reason::Closed),
            (Mode::Start, _) if self.spare_slots() == 0 => Err(Reason::Busy),
            (Mode::Try, _) if self.room() == 0 => Err(Reason::Full),
            // A task that waited for room might be the only one able to make it (P10).
            (Mode::Start | Mode::Try, _) | (Mode::Wait, Origin::Own) => Ok(()),
            (Mode::Wait, Origin::Outside) if self.has_room_for(waiter) => Ok(()),
            (Mode::Wait, Origin::Outside) => match self.rules.when_full {
                WhenFull::Wait => {
                    self.submitters.sleep(waiter);
                    return (Verdict::Wait(task), self.effects());
                }
                WhenFull::DiscardOldest => {
                    victim = self.discard_oldest(request.priority);
                    victim.as_ref().map(|_| ()).ok_or(Reason::Full)
                }
            },
        };
        let unused = self.submitters.leave(waiter);
        let verdict = match entry {
            Ok(()) => {
                let (ticket, admitted) = self.accept(task, request.priority);
                Verdict::Accepted {
                    ticket,
                    admitted,
                    victim,
                }
            }
            Err(reason) => {
                self.counters.rejected += 1;
                Verdict::Refused(task, reason)
            }
        };
        let mut effects = self.effects();
        if let Some(waker) = unused {
            effects.wake.push(waker);
        }
        (verdict, effects)
    }

    /// Ends a wait for room, and passes on any wake-up meant for it (P12).
    ///
    /// Returns the waker that it had left. A time-out counts as a refusal.
    pub fn give_up(&mut self, waiter: &mut Waiter<W>, timed_out: bool) -> (Option<W>, Effects<W>) {
        self.counters.rejected += u64::from(timed_out);
        (self.submitters.leave(waiter), self.effects())
    }

    /// Waiting submissions are served in order: room goes first to those woken for it.
    #[inline]
    fn has_room_for(&self, waiter: &Waiter<W>) -> bool {
        if self.submitters.was_woken(waiter) {
            self.room() != 0 && self.submitters.none_asleep_before(waiter)
        } else {
            self.room() > self.submitters.woken
        }
    }

    #[inline(always)]
    pub(crate) fn accept(&mut self, task: T, priority: Priority) -> (Ticket, Admitted) {
        let ticket = Ticket(self.next_ticket);
        self.next_ticket += 1;
        self.allow_starts();
        if self.spare_slots() != 0 {
            self.ready.push(ticket.0, task);
            (ticket, Admitted::Started)
        } else {
            self.queue.push(priority, ticket.0, task);
            (ticket, Admitted::Queued)
        }
    }
}
