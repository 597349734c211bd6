//! Containing panics, and telling the user's hooks about them and about finished tasks (P9).

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use pool_core::Outcome;

use super::{Details, Runtime, Shared, platform, trace};

/// A panic that the pool caught, as `on_panic` sees it.
#[derive(Clone, Copy, Debug)]
pub struct PanicReport<'a> {
    pool_name: &'a str,
    label: Option<&'a str>,
    message: &'a str,
}

impl<'a> PanicReport<'a> {
    /// The name of the pool.
    pub fn pool_name(&self) -> &'a str {
        self.pool_name
    }

    /// The label of the task concerned, if it has one.
    pub fn label(&self) -> Option<&'a str> {
        self.label
    }

    /// The panic's message, or a stand-in if its payload is not a string.
    pub fn message(&self) -> &'a str {
        self.message
    }
}

/// The end of an accepted task, as `on_task_end` sees it.
#[derive(Clone, Copy, Debug)]
pub struct TaskReport<'a> {
    label: Option<&'a str>,
    waited: Duration,
    ran: Duration,
    outcome: Outcome,
}

impl<'a> TaskReport<'a> {
    /// The task's label, if it has one.
    pub fn label(&self) -> Option<&'a str> {
        self.label
    }

    /// The time from submission to the task's start or, if it never started, to its end. It
    /// includes any wait for room in the queue.
    pub fn waited(&self) -> Duration {
        self.waited
    }

    /// The time from the task's start to its end; zero if it never started.
    pub fn ran(&self) -> Duration {
        self.ran
    }

    /// How the task ended.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }
}

impl<R: Runtime> Shared<R> {
    /// Whether anything is listening that a task's label could reach.
    #[inline]
    pub fn reads_labels(&self) -> bool {
        cfg!(feature = "tracing")
            || self.settings.on_panic.is_some()
            || self.settings.on_task_end.is_some()
    }

    /// Runs user code, and reports its panic instead of passing it on.
    #[inline]
    pub fn contain(&self, details: &Option<Details>, user_code: impl FnOnce()) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(user_code)) {
            self.absorb(details, payload);
        }
    }

    /// Reports a panic that has nowhere to go, and returns its message.
    #[cold]
    pub fn absorb(&self, details: &Option<Details>, payload: Box<dyn Any + Send>) -> String {
        let message = message_of(&*payload).to_owned();
        self.report_panic(details, &message);
        quietly(|| drop(payload));
        message
    }

    #[cold]
    pub(super) fn report_panic(&self, details: &Option<Details>, message: &str) {
        let report = PanicReport {
            pool_name: self.name(),
            label: details
                .as_ref()
                .and_then(|details| details.label.as_deref()),
            message,
        };
        trace::panicked(&report);
        if let Some(handler) = &self.settings.on_panic {
            quietly(|| handler(&report));
        }
    }

    pub(super) fn report_end(&self, details: Option<Details>, outcome: Outcome) {
        if let (Some(hook), Some(task)) = (&self.settings.on_task_end, &details)
            && let Some(submitted) = task.submitted
        {
            let ended = platform::now();
            let started = task.started.unwrap_or(ended);
            let report = TaskReport {
                label: task.label.as_deref(),
                waited: started.saturating_duration_since(submitted),
                ran: ended.saturating_duration_since(started),
                outcome,
            };
            self.contain(&details, || hook(&report));
        }
        self.contain(&None, || drop(details));
    }
}

pub(super) fn message_of(payload: &(dyn Any + Send)) -> &str {
    let literal = payload.downcast_ref::<&str>().copied();
    let message = literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    message.unwrap_or("a panic whose payload is not a string")
}

/// Runs user code that is itself part of reporting a panic. Std's hook has printed any new one.
pub(crate) fn quietly(user_code: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(user_code))
        && let Err(again) = catch_unwind(AssertUnwindSafe(|| drop(payload)))
    {
        // Payloads whose destructors panic with more of the same would never end.
        std::mem::forget(again);
    }
}
