//! Turning a user's task into a job, and a refused job back into the task.

use std::collections::VecDeque;
use std::iter;
use std::sync::Arc;

use pool_core::{Mode, Priority};

use super::trace::Span;
use super::{
    Details, Entry, Hook, Job, Nowhere, Refusal, Rejected, Runs, Runtime, Shared, Sink, Submission,
    Terms, Waiting, platform,
};

/// How many tasks `execute_all` admits under one lock.
const BATCH: usize = 128;

/// What a task builder collects.
#[derive(Default)]
pub struct Options {
    pub label: Option<String>,
    pub priority: Priority,
    pub hook: Option<Hook>,
}

impl std::fmt::Debug for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Options")
            .field("label", &self.label)
            .field("priority", &self.priority)
            .finish_non_exhaustive()
    }
}

impl<R: Runtime> Shared<R> {
    /// The details of a task submitted now, unless it needs none.
    #[inline(always)]
    pub fn details(&self, label: Option<String>, armed: bool) -> Option<Details> {
        let timed = self.settings.on_task_end.is_some();
        let span = Span::current();
        (timed || armed || label.is_some() || !span.is_none()).then(|| Details {
            label,
            submitted: timed.then(platform::now),
            started: None,
            span,
            armed,
        })
    }

    #[inline(always)]
    pub fn job<F, S>(task: F, sink: S, details: Option<Details>) -> Job<R>
    where
        R: Runs<F, S>,
        F: Send + 'static,
        S: Sink<R> + 'static,
    {
        match details {
            None => Job::new(Entry::plain(task, sink)),
            Some(details) => Job::new(Entry::detailed(task, sink, details)),
        }
    }

    #[inline(always)]
    pub fn prepare<F, S>(&self, task: F, sink: S, mode: Mode, options: Options) -> (Job<R>, Terms)
    where
        R: Runs<F, S>,
        F: Send + 'static,
        S: Sink<R> + 'static,
    {
        let details = self.details(options.label, options.hook.is_some());
        let Options { priority, hook, .. } = options;
        (
            Self::job(task, sink, details),
            Terms {
                mode,
                priority,
                hook,
            },
        )
    }

    /// The refusal of a job that [`job`](Self::job) made from an `F` and an `S`.
    #[cold]
    #[allow(clippy::boxed_local)]
    pub fn rejected<F: 'static, S: 'static>(refusal: Refusal<R>) -> Rejected<F> {
        refusal.map(Self::task_of::<F, S>)
    }

    fn task_of<F: 'static, S: 'static>(job: Job<R>) -> F {
        let plain = job.downcast::<Entry<F, S, 0>>().map(|entry| entry.task);
        let task = plain.or_else(|job| job.downcast::<Entry<F, S, 1>>().map(|entry| entry.task));
        task.unwrap_or_else(|_| unreachable!("a submitter gets its own job back"))
    }

    /// Submits every task, many under one lock. The first refusal hands back all that are left.
    pub async fn submit_all<F, T>(
        self: &Arc<Self>,
        mut tasks: impl Iterator<Item = F>,
    ) -> Result<(), Rejected<Vec<F>>>
    where
        R: Runs<F, Nowhere<T>>,
        F: Send + 'static,
        T: 'static,
    {
        let mut tasks = tasks.by_ref().fuse();
        let mut jobs = VecDeque::new();
        loop {
            if jobs.is_empty() {
                let job = |task| Self::job(task, Nowhere::default(), self.details(None, false));
                jobs.extend(tasks.by_ref().take(BATCH).map(job));
            }
            if jobs.is_empty() {
                return Ok(());
            }
            self.locks.submit_run(&mut jobs);
            if let Some(job) = jobs.pop_front()
                && let Err(refusal) =
                    Waiting::new(self, Submission::new(job, Terms::default())).await
            {
                return Err(refusal.map(|job| {
                    let jobs = iter::once(job).chain(jobs);
                    jobs.map(Self::task_of::<F, Nowhere<T>>)
                        .chain(tasks)
                        .collect()
                }));
            }
        }
    }
}
