//! Counterexamples, as steps that a person can read.

use std::fmt;

use pool_core::{Mode, Origin, Outcome, Priority, Rules, Stage};

use super::laws::Law;
use super::step::Step;
use super::world::{Phase, Task, Worker, World};

/// A shortest run that breaks a law.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// The law that its last step breaks.
    pub law: Law,
    /// The settings that it starts from.
    pub rules: Rules,
    /// Each event, and the ledger after it.
    pub steps: Vec<(String, String)>,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules = &self.rules;
        let capacity = match rules.queue_capacity {
            usize::MAX => "unbounded".to_owned(),
            capacity => capacity.to_string(),
        };
        writeln!(
            f,
            "A pool of {} (minimum {}, capacity {capacity}, keep-alive {}, {:?}, {:?}, {:?}):",
            rules.max_workers,
            rules.min_workers,
            if rules.keep_alive { "on" } else { "off" },
            rules.order,
            rules.when_full,
            rules.after_panic,
        )?;
        for (number, (event, state)) in (1..).zip(&self.steps) {
            writeln!(f, "{number:3}. {event}\n       {state}")?;
        }
        write!(f, "This breaks {:?}: {}.", self.law, self.law.text())
    }
}

impl World {
    /// Says what `step` is, from the state before it.
    pub(super) fn narrate(&self, step: Step) -> String {
        let worker = |index: usize| format!("worker {}", self.workers[index].name);
        let submitter =
            |index: usize| format!("the submitter of task {}", self.submitters[index].task);
        let cause = if self.is_owed(step) {
            ""
        } else {
            " without cause"
        };
        match step {
            Step::Submit(request) => format!(
                "{} calls {} with task {}{}",
                match request.origin {
                    Origin::Outside => "a client",
                    Origin::Own => "code on a worker",
                },
                match request.mode {
                    Mode::Wait => "execute",
                    Mode::Try => "try_execute",
                    Mode::Start => "try_start",
                },
                self.totals.submitted + 1,
                priority(Some(request.priority)),
            ),
            Step::Retry(index, Origin::Own) => {
                format!("{} is polled on a worker", submitter(index))
            }
            Step::Retry(index, _) => format!("{} wakes{cause}", submitter(index)),
            Step::GiveUp {
                submitter: index, ..
            } => format!("{} gives up", submitter(index)),
            Step::OpenInbox => "the inbox is emptied and opened".to_owned(),
            Step::Refill => "a worker fetches the inbox's tasks".to_owned(),
            Step::SubmitToInbox => {
                format!("task {} is put in the inbox", self.totals.submitted + 1)
            }
            Step::FinishBesideInbox(index) => {
                format!("{} tries the shortcut to its next task", worker(index))
            }
            Step::Feed => format!("task {} is fed", self.totals.submitted + 1),
            Step::FinishIntoFeed(index) => {
                format!("{} tries the shortcut to the next fed task", worker(index))
            }
            Step::AskBesideInbox(index) => {
                format!(
                    "{} finds the inbox open, and asks for a task",
                    worker(index)
                )
            }
            Step::StandBy(index) => format!("{} stands by", worker(index)),
            Step::Search(index) => format!("{} begins to search", worker(index)),
            Step::WarmUp(index) => format!("{} enters its start hook", worker(index)),
            Step::Arrive(index) => format!("{} comes up and asks for a task", worker(index)),
            Step::FailStart { worker: index, .. } => format!("{} fails to start", worker(index)),
            Step::Wake {
                worker: index,
                timed_out,
            } => match timed_out {
                true => format!("the keep-alive of {} passes", worker(index)),
                false if self.workers[index].phase == Phase::Searching => {
                    format!("{} ends its search", worker(index))
                }
                false => format!("{} wakes{cause}", worker(index)),
            },
            Step::Finish(index, outcome) => {
                format!("the task on {} {}", worker(index), end(outcome))
            }
            Step::Exit(index) => format!("{} exits", worker(index)),
            Step::TakeGuest { host, task } => {
                format!("the task on {} joins {}", worker(host), self.waiting[task])
            }
            Step::FinishGuest(host, outcome) => {
                format!("the guest of {} {}", worker(host), end(outcome))
            }
            Step::Cancel(task) => format!("{} is cancelled", self.waiting[task]),
            Step::Interrupt {
                worker: index,
                guest,
            } => {
                let target = if guest { "guest" } else { "task" };
                format!("the {target} on {} is cancelled", worker(index))
            }
            Step::Reinforce => "the runtime asks for one more worker".to_owned(),
            Step::Settle => "a removed task is dropped".to_owned(),
            Step::Resize(limit) => format!("the owner calls set_max_workers({limit})"),
            Step::Pause => "the owner calls pause".to_owned(),
            Step::Advance(stage) => match stage {
                Stage::Open => "the owner calls resume",
                Stage::Draining => "the owner calls shutdown",
                Stage::Closed => "the owner calls close",
                Stage::Aborted => "the owner calls shutdown_now",
            }
            .to_owned(),
            Step::Watch(condition) => format!("a watcher looks whether the pool is {condition:?}"),
            Step::Unwatch => "the watcher gives up".to_owned(),
        }
    }
}

fn end(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Completed => "returns",
        Outcome::Panicked => "panics",
        _ => "is lost with its worker",
    }
}

fn priority(priority: Option<Priority>) -> &'static str {
    match priority {
        Some(Priority::Low) => " (low)",
        Some(Priority::High) => " (high)",
        _ => "",
    }
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}, limit {}", self.stage, self.rules.max_workers)?;
        if self.paused {
            f.write_str(", paused")?;
        }
        if let Some(fork) = &self.fork {
            write!(f, ", {} in the open inbox", fork.inbox.len())?;
            if let Some(feed) = &fork.feed {
                write!(f, ", {} in the feed", feed.len())?;
            }
        }
        let mut workers: Vec<_> = self.workers.iter().collect();
        workers.sort_by_key(|worker| worker.name);
        workers
            .iter()
            .try_for_each(|worker| write!(f, "; {worker}"))?;
        for task in &self.waiting {
            let place = task.queued.map_or("holds a slot", |_| "is queued");
            write!(f, "; {task} {place}")?;
        }
        let state = |woken| if woken { "is being woken" } else { "sleeps" };
        for it in &self.submitters {
            write!(f, "; the submitter of task {} {}", it.task, state(it.woken))?;
        }
        let mut watcher = self.watcher.iter();
        watcher.try_for_each(|it| write!(f, "; the watcher {}", state(it.woken)))
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {}{}", self.name, priority(self.queued))
    }
}

impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "worker {} ", self.name)?;
        match (self.phase, self.task) {
            (Phase::Running, Some(task)) => write!(f, "runs {task}"),
            (Phase::Running, None) => f.write_str("runs a task that was not waiting"),
            (Phase::Ordered, _) => f.write_str("is being started"),
            (Phase::Warming, _) => f.write_str("is in its start hook"),
            (Phase::Idle { .. }, _) => f.write_str("is idle"),
            (Phase::Called, _) => f.write_str("is being woken"),
            (Phase::Standby, _) => f.write_str("stands by"),
            (Phase::Searching, _) => f.write_str("searches"),
            (Phase::Dismissed, _) => f.write_str("is being dismissed"),
            (Phase::Leaving, _) => f.write_str("is leaving"),
        }?;
        self.guest
            .map_or(Ok(()), |it| write!(f, " with {it} as a guest"))
    }
}
