//! The errors of both runtimes.

use std::any::Any;
use std::error::Error;
use std::sync::{Arc, PoisonError};
use std::{fmt, io};

use pool_core::{InvalidLimit, Outcome, Reason};

use super::report::message_of;

/// Why a worker could not be started. One failure can strand many tasks.
pub type Cause = Arc<io::Error>;

fn source(cause: &Option<Cause>) -> Option<&(dyn Error + 'static)> {
    cause.as_deref().map(|cause| cause as _)
}

/// Makes a `Send` value `Sync`. It is never locked, so the checkers have nothing to see.
#[allow(clippy::disallowed_types)]
pub(super) struct Exclusive<T>(std::sync::Mutex<T>);

impl<T> Exclusive<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn into_inner(self) -> T {
        self.0
            .into_inner()
            .expect("never locked, so never poisoned")
    }
}

/// A task that the pool refused, with the reason.
///
/// It is `Error + Send + Sync` for every `F: Send`, so `?` can box it.
pub struct Rejected<F> {
    task: Exclusive<F>,
    reason: Reason,
    cause: Option<Cause>,
}

impl<F> Rejected<F> {
    pub(super) fn new(task: F, reason: Reason, cause: Option<Cause>) -> Self {
        let task = Exclusive::new(task);
        Self {
            task,
            reason,
            cause,
        }
    }

    /// Why the task was refused. For [`Reason::NoWorker`], [`Error::source`] has the cause.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The task, as it was submitted.
    pub fn into_task(self) -> F {
        self.task.into_inner()
    }

    pub(super) fn map<G>(self, convert: impl FnOnce(F) -> G) -> Rejected<G> {
        Rejected::new(convert(self.task.into_inner()), self.reason, self.cause)
    }
}

impl<F> fmt::Debug for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rejected")
            .field("reason", &self.reason)
            .field("cause", &self.cause)
            .finish_non_exhaustive()
    }
}

impl<F> fmt::Display for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task refused: {}", self.reason)
    }
}

impl<F> Error for Rejected<F> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        source(&self.cause)
    }
}

/// Why a task has no result: it panicked, did not run to its end, or was refused.
pub struct JoinError(Box<Failure>);

enum Failure {
    Panic(String, Exclusive<Box<dyn Any + Send>>),
    Unrun(Outcome, Option<Cause>),
    Refused(Reason, Option<Cause>),
}

impl JoinError {
    #[doc(hidden)]
    #[cold]
    pub fn panic(payload: Box<dyn Any + Send>) -> Self {
        let message = message_of(&*payload).to_owned();
        Self(Box::new(Failure::Panic(message, Exclusive::new(payload))))
    }

    #[doc(hidden)]
    pub fn unrun(outcome: Outcome, cause: Option<Cause>) -> Self {
        Self(Box::new(Failure::Unrun(outcome, cause)))
    }

    /// Whether the task panicked.
    pub fn is_panic(&self) -> bool {
        matches!(*self.0, Failure::Panic(..))
    }

    /// Whether the task was accepted and then cancelled, discarded, dropped after `shutdown_now`
    /// or left without a worker. [`outcome`](Self::outcome) says which.
    pub fn is_cancelled(&self) -> bool {
        matches!(*self.0, Failure::Unrun(..))
    }

    /// How the task ended, unless it was refused.
    pub fn outcome(&self) -> Option<Outcome> {
        match *self.0 {
            Failure::Panic(..) => Some(Outcome::Panicked),
            Failure::Unrun(outcome, _) => Some(outcome),
            Failure::Refused(..) => None,
        }
    }

    /// Why the task given to `run` was refused, if it was.
    pub fn rejected(&self) -> Option<Reason> {
        match *self.0 {
            Failure::Refused(reason, _) => Some(reason),
            _ => None,
        }
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Panics
    ///
    /// If the task did not panic.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        match self.try_into_panic() {
            Ok(payload) => payload,
            Err(error) => panic!("`into_panic` on an error that is not a panic: {error}"),
        }
    }

    /// The panic's payload.
    ///
    /// # Errors
    ///
    /// With the error itself, if the task did not panic.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match *self.0 {
            Failure::Panic(_, payload) => Ok(payload.into_inner()),
            _ => Err(self),
        }
    }

    pub(super) fn panic_message(&self) -> Option<&str> {
        match &*self.0 {
            Failure::Panic(message, _) => Some(message),
            _ => None,
        }
    }
}

/// Drops the task, and keeps the reason.
impl<F> From<Rejected<F>> for JoinError {
    fn from(rejected: Rejected<F>) -> Self {
        Self(Box::new(Failure::Refused(rejected.reason, rejected.cause)))
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JoinError").field(&self.to_string()).finish()
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Failure::Panic(message, _) => write!(f, "task panicked: {message}"),
            Failure::Refused(reason, _) => write!(f, "task refused: {reason}"),
            Failure::Unrun(_, Some(cause)) => write!(f, "task was left with no worker: {cause}"),
            Failure::Unrun(outcome, None) => f.write_str(match outcome {
                Outcome::Discarded => "task was discarded from a full queue for a newer one",
                Outcome::HandedBack => "task was cancelled by the pool's shutdown",
                _ => "task was cancelled",
            }),
        }
    }
}

impl Error for JoinError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &*self.0 {
            Failure::Panic(..) => None,
            Failure::Unrun(_, cause) | Failure::Refused(_, cause) => source(cause),
        }
    }
}

/// A setting that cannot be used. Its message names the setting and the value.
#[derive(Clone, Debug)]
pub struct ConfigError {
    setting: &'static str,
    value: String,
    problem: String,
    cause: Option<Cause>,
}

impl ConfigError {
    pub(crate) fn new(setting: &'static str, value: impl fmt::Debug, problem: &str) -> Self {
        Self {
            setting,
            value: format!("{value:?}"),
            problem: problem.to_owned(),
            cause: None,
        }
    }

    pub(crate) fn caused_by(self, cause: Cause) -> Self {
        let cause = Some(cause);
        Self { cause, ..self }
    }

    pub(super) fn limit(invalid: InvalidLimit, resizing: bool) -> Self {
        match invalid {
            InvalidLimit::NoWorkers => {
                Self::new("max_workers", 0, "a pool needs at least one worker")
            }
            InvalidLimit::MinAboveMax { min, max } if resizing => Self::new(
                "max_workers",
                max,
                &format!("it is below min_workers({min})"),
            ),
            InvalidLimit::MinAboveMax { min, max } => Self::new(
                "min_workers",
                min,
                &format!("it is above max_workers({max})"),
            ),
        }
    }

    /// The name of the builder method at fault.
    pub fn setting(&self) -> &'static str {
        self.setting
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "invalid {}({}): {}",
            self.setting, self.value, self.problem
        )
    }
}

impl Error for ConfigError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        source(&self.cause)
    }
}
