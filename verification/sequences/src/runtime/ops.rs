//! Everything that a user may do to a pool.

use arbitrary::{Arbitrary, Result, Unstructured};
use pool_core::Priority;

use crate::script::{Operation, Pick, limit, priority};

/// Settings that choose between a runtime's code paths.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// Whether `on_task_end` is set and tasks are labelled.
    pub reports: bool,
    /// Whether starts may fail. Threads then have a start hook.
    pub faults: bool,
    /// Whether idle threads expire within the run. Otherwise no time-out can hide a lost wake-up.
    pub expiry: bool,
    /// Whether hooks and destructors call the pool. That closes its inbox as each task ends.
    pub calls_back: bool,
}

/// One step. It is skipped if there is nothing for it to apply to.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// An outsider makes a call. One that may wait gets a thread or a future of its own.
    Call(Call, Job),
    /// The steps of a [`Flood`].
    Flood(Flood),
    /// The gate of a task opens.
    Release(Pick),
    /// A kept handle is cancelled.
    Cancel(Pick),
    /// A kept handle is dropped.
    Detach(Pick),
    /// A future is polled, with cause or, if `true`, perhaps without. Threads yield.
    Poll(Pick, bool),
    /// An outsider's future is dropped midway.
    Abandon(Pick),
    /// The executor drops a worker.
    DropWorker(Pick),
    /// The next so many starts fail.
    FailStarts(u8),
    /// Everything goes as far as it can, and must then be where the promises say. Futures
    /// are polled in the order picked.
    Settle(Pick),
    /// The limit changes.
    Resize(usize),
    /// The pool is paused.
    Pause,
    /// The pool is resumed.
    Resume,
    /// The pool is closed.
    Close,
    /// `shutdown_now`. Each bit says whether one of the tasks handed back is run or dropped.
    ShutdownNow(u8),
}

/// So many tasks in a row, into a pool whose workers are all running, that it opens its inbox.
/// Single steps seldom line up in this way.
#[derive(Clone, Copy, Debug)]
pub struct Flood {
    call: Call,
    job: Job,
}

impl Flood {
    /// Holds the workers of a pool of `limit`, makes the call twice, and lets them go.
    pub(crate) fn steps(self, limit: usize) -> impl Iterator<Item = Op> {
        let (held, call) = (limit.min(5), Op::Call(self.call, self.job));
        let hold = Op::Call(Call::ExecuteAll(held as u8), self.job.plain(u8::MAX));
        let release = [Op::Release(Pick(0)), Op::Poll(Pick(0), false)];
        let steps = [hold, Op::Settle(Pick(0)), call, call].into_iter();
        steps.chain(std::iter::repeat_n(release, held).flatten())
    }
}

/// A use of the pool, by an outsider or by one of its tasks.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    /// One task.
    Submit(Form, Then),
    /// So many tasks at once.
    ExecuteAll(u8),
    /// A group of so many members.
    Group(u8, GroupEnd),
    /// A map.
    Map(MapPlan),
    /// A scope of so many tasks, and which of them are joined. Futures make a group instead.
    Scope(u8, u8),
    /// Joins a handle that someone else has kept.
    JoinKept(Pick),
    /// Waits until the pool is idle.
    WaitIdle,
    /// Shuts down and waits.
    Shutdown,
}

/// The method that submits a task. Futures have no time limit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Form {
    Execute,
    Spawn,
    TryExecute,
    TrySpawn,
    TryStart,
    SpawnWithTimeLimit,
    Run,
}

/// What becomes of a task's handle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Then {
    Keep,
    Join,
    CancelAndJoin,
    CancelOnDrop,
}

/// What becomes of a group.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum GroupEnd {
    JoinAll,
    JoinEach,
    CancelAndJoinAll,
    JoinOneAndDrop,
}

/// A map, and how it is consumed.
#[derive(Clone, Copy, Debug)]
pub struct MapPlan {
    pub(crate) kind: MapKind,
    pub(crate) items: u8,
    pub(crate) window: usize,
    /// After how many results it is dropped.
    pub(crate) take: u8,
}

/// The method that makes a map.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum MapKind {
    Ordered,
    Unordered,
    Init,
}

/// What a task does: its nested call, then a wait at its gate, and then it returns or panics.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub(crate) priority: Priority,
    pub(crate) hooked: bool,
    /// The lowest bit is for this task, and the others for its siblings and children.
    gates: u8,
    panics: u8,
    nested: Call,
    /// How many generations make the nested call.
    depth: u8,
}

impl Job {
    pub(crate) fn is_gated(self) -> bool {
        self.gates & 1 != 0
    }

    pub(crate) fn panics(self) -> bool {
        self.panics & 1 != 0
    }

    /// The job of one of the tasks that a call makes together. Such tasks have no options.
    pub(crate) fn member(self, index: u8) -> Self {
        Self {
            priority: Priority::Normal,
            hooked: false,
            ..self.rotated(index)
        }
    }

    pub(crate) fn nested(self) -> Option<(Call, Self)> {
        let mut child = self.rotated(3);
        child.depth = self.depth.checked_sub(1)?;
        Some((self.nested, child))
    }

    /// The job of tasks that do nothing but wait at these gates.
    fn plain(self, gates: u8) -> Self {
        Self {
            gates,
            panics: 0,
            depth: 0,
            ..self
        }
    }

    fn rotated(mut self, by: u8) -> Self {
        self.gates = self.gates.rotate_right(by.into());
        self.panics = self.panics.rotate_right(by.into());
        self
    }
}

impl Operation for Op {
    const BYTES: usize = 16;
    type Setup = Setup;
}

impl Arbitrary<'_> for Setup {
    fn arbitrary(word: &mut Unstructured) -> Result<Self> {
        Ok(Self {
            reports: word.arbitrary()?,
            faults: *word.choose(&[false, false, true])?,
            expiry: word.arbitrary()?,
            calls_back: word.arbitrary()?,
        })
    }
}

impl Arbitrary<'_> for Op {
    fn arbitrary(word: &mut Unstructured) -> Result<Self> {
        Ok(match word.arbitrary::<u8>()? {
            0..80 => Self::Call(word.arbitrary()?, word.arbitrary()?),
            80..90 => Self::Flood(word.arbitrary()?),
            90..140 => Self::Poll(word.arbitrary()?, word.ratio(1, 4)?),
            140..170 => Self::Release(word.arbitrary()?),
            170..198 => Self::Settle(word.arbitrary()?),
            198..210 => Self::Cancel(word.arbitrary()?),
            210..213 => Self::Detach(word.arbitrary()?),
            213..221 => Self::Abandon(word.arbitrary()?),
            221..226 => Self::DropWorker(word.arbitrary()?),
            226..232 => Self::FailStarts(word.int_in_range(0..=4)?),
            232..240 => Self::Resize(limit(word)?),
            240..245 => Self::Pause,
            245..252 => Self::Resume,
            252 => Self::Close,
            253.. => Self::ShutdownNow(word.arbitrary()?),
        })
    }
}

impl Arbitrary<'_> for Flood {
    fn arbitrary(word: &mut Unstructured) -> Result<Self> {
        let (kind, size) = (word.arbitrary()?, word.int_in_range(9..=24)?);
        let call = match Call::of(kind, size, word)? {
            call @ (Call::Group(..) | Call::Map(_) | Call::Scope(..)) => call,
            _ => Call::ExecuteAll(size),
        };
        // Most are of tasks that simply return, since a panic or a join closes the inbox.
        let job: Job = word.arbitrary()?;
        let job = if job.gates.is_multiple_of(4) {
            job
        } else {
            job.plain(0)
        };
        Ok(Self { call, job })
    }
}

impl Arbitrary<'_> for Call {
    fn arbitrary(word: &mut Unstructured) -> Result<Self> {
        let (kind, size) = (word.arbitrary()?, word.int_in_range(0..=5)?);
        Self::of(kind, size, word)
    }
}

impl Call {
    fn of(kind: u8, size: u8, word: &mut Unstructured) -> Result<Self> {
        use {Form::*, GroupEnd::*, MapKind::*, Then::*};
        let forms = [
            Execute,
            Spawn,
            Spawn,
            TryExecute,
            TrySpawn,
            TryStart,
            SpawnWithTimeLimit,
            Run,
        ];
        Ok(match kind {
            0..140 => Self::Submit(
                *word.choose(&forms)?,
                *word.choose(&[Keep, Keep, Keep, Join, Join, CancelAndJoin, CancelOnDrop])?,
            ),
            140..154 => Self::ExecuteAll(size),
            154..179 => Self::Group(
                size,
                *word.choose(&[JoinAll, JoinEach, CancelAndJoinAll, JoinOneAndDrop])?,
            ),
            179..209 => Self::Map(MapPlan {
                kind: *word.choose(&[Ordered, Unordered, Init])?,
                items: size,
                window: *word.choose(&[1, 2, 3, usize::MAX])?,
                take: *word.choose(&[u8::MAX, u8::MAX, 1, 2])?,
            }),
            209..227 => Self::Scope(size, word.arbitrary()?),
            227..245 => Self::JoinKept(word.arbitrary()?),
            245..253 => Self::WaitIdle,
            253.. => Self::Shutdown,
        })
    }
}

impl Arbitrary<'_> for Job {
    fn arbitrary(word: &mut Unstructured) -> Result<Self> {
        let options = word.arbitrary::<u8>()?;
        Ok(Self {
            priority: priority(&mut Unstructured::new(&[options]))?,
            hooked: options >= 128,
            gates: word.arbitrary()?,
            panics: *word.choose(&[0, 0, 0, 0, 0, 1, 2, 8, 0b0010_0100, 0b1001_1001])?,
            depth: *word.choose(&[0, 0, 0, 1, 1, 2])?,
            nested: word.arbitrary()?,
        })
    }
}
