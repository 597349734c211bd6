//! Everything that a runtime may do to the core.

use arbitrary::{Arbitrary, Result, Unstructured};
use pool_core::{Condition, Mode, Origin, Outcome, Request, Stage};

use crate::script::{Operation, Pick, limit, priority};

/// One event. It is skipped if there is nothing for it to apply to.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// A new submission.
    Submit {
        /// Its terms.
        request: Request,
        /// Whether the task has an interrupt hook.
        armed: bool,
        /// Whether it brings a waker, and so takes a place in line if it must wait.
        patient: bool,
    },
    /// A waiting submitter tries again, woken or not. A future may have moved to a worker by then.
    Retry(Pick, Origin),
    /// A waiting submitter leaves; `true` if it timed out.
    GiveUp(Pick, bool),
    /// A task is cancelled, wherever it is.
    Cancel(Pick),
    /// A running worker joins a task.
    Join(Pick, Pick),
    /// A task that was removed is dropped.
    Settle,
    /// A worker that is not asleep moves on: it asks for a task, ends one in this way, or exits.
    Advance(Pick, Outcome),
    /// Some tasks are submitted and taken, and then the inbox opens, if it can.
    Rush(Moves),
    /// The newest idle worker searches, and the inbox opens, if they can. If no worker is idle, one
    /// moves on first.
    Search(Moves),
    /// A worker that was sent for or searches stands by, if it can. With none, a task is submitted first.
    StandBy(Pick),
    /// An idle worker wakes without cause.
    Stir(Pick),
    /// The keep-alive passes for a worker that went to sleep.
    Expire(Pick),
    /// A starting worker enters its start hook.
    WarmUp(Pick),
    /// A start fails, or a new worker is lost as it stands by; `true` if the submitter that ordered it
    /// has yet to be answered.
    FailStart(Pick, bool),
    /// The runtime is losing a running worker.
    Condemn(Pick),
    /// A worker changes its waker.
    SetWaker(Pick),
    /// The runtime asks whether the minimum needs a worker.
    StartForMinimum,
    /// The runtime asks for one more worker than is on its way.
    Reinforce,
    /// Someone begins to wait for a condition.
    Watch(Condition),
    /// A watcher looks again, woken or not.
    Look(Pick),
    /// A watcher leaves.
    Unwatch(Pick),
    /// The limit changes.
    Resize(usize),
    /// The pool is paused.
    Pause,
    /// The pool is resumed.
    Resume,
    /// Shutdown is taken to this stage.
    Shut(Stage),
}

/// What happens while the inbox is open: submitting, finishing, asking and opening again.
#[derive(Clone, Copy, Debug)]
pub struct Moves {
    pub(super) count: u8,
    /// From this move on, tasks are fed if they can be.
    pub(super) feed_from: u8,
    /// Before this move the searcher asks for a task, if there is one.
    pub(super) search_until: u8,
    /// Two bits for each.
    pub(super) kinds: u64,
}

impl Operation for Op {
    const BYTES: usize = 8;
    type Setup = ();
}

impl Arbitrary<'_> for Op {
    fn arbitrary(word: &mut Unstructured) -> Result<Self> {
        use {Condition::*, Outcome::*};
        let (kind, pick) = (word.arbitrary::<u8>()?, word.arbitrary()?);
        // Shutdown is rare because little happens after it.
        Ok(match kind {
            0..8 => Self::Rush(moves(pick, word)?),
            8..16 => Self::StandBy(pick),
            16..26 => Self::Search(moves(pick, word)?),
            26..78 => Self::Advance(
                pick,
                *word.choose(&[Completed, Completed, Completed, Panicked, Cancelled])?,
            ),
            78..135 => Self::Submit {
                request: Request {
                    mode: *word.choose(&[Mode::Wait, Mode::Wait, Mode::Try, Mode::Start])?,
                    origin: origin(word)?,
                    priority: priority(word)?,
                },
                armed: word.arbitrary()?,
                patient: word.ratio(7, 8)?,
            },
            135..149 => Self::Retry(pick, origin(word)?),
            149..153 => Self::GiveUp(pick, word.arbitrary()?),
            153..163 => Self::Cancel(pick),
            163..169 => Self::Join(pick, word.arbitrary()?),
            169..177 => Self::Settle,
            177..180 => Self::Stir(pick),
            180..186 => Self::Expire(pick),
            186..192 => Self::WarmUp(pick),
            192..198 => Self::Reinforce,
            198..212 => Self::FailStart(pick, word.arbitrary()?),
            212..214 => Self::Condemn(pick),
            214..216 => Self::SetWaker(pick),
            216..220 => Self::StartForMinimum,
            220..224 => Self::Watch(*word.choose(&[Drained, Idle, Ended, Stalled])?),
            224..229 => Self::Look(pick),
            229..231 => Self::Unwatch(pick),
            231..241 => Self::Resize(limit(word)?),
            241..245 => Self::Pause,
            245..252 => Self::Resume,
            252..254 => Self::Shut(Stage::Draining),
            254 => Self::Shut(Stage::Closed),
            255 => Self::Shut(Stage::Aborted),
        })
    }
}

fn moves(Pick(pick): Pick, word: &mut Unstructured) -> Result<Moves> {
    Ok(Moves {
        count: word.int_in_range(0..=20)?,
        feed_from: pick % 24,
        search_until: pick / 24 * 2 + 1,
        kinds: word.arbitrary()?,
    })
}

fn origin(word: &mut Unstructured) -> Result<Origin> {
    use Origin::{Outside, Own};
    word.choose(&[Outside, Outside, Outside, Own]).copied()
}
