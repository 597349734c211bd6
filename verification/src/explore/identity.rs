//! When two states are the same.
//!
//! Tickets and places become ranks, workers are sorted by what they are doing, and names and
//! counters are left out. That leaves finitely many states, so the search ends, and what it shows
//! holds for runs of any length.

use std::hash::{Hash, Hasher};

use pool_core::{Snapshot, Ticket};

use super::world::{Phase, Task, Worker, World};

/// A state in canonical form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity(Vec<u8>);

/// Collects what `Hash` implementations write, as a short way to serialise plain data.
impl Hasher for Identity {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("an identity is compared whole")
    }
}

impl World {
    /// Takes in both the ledger and the core's view, so that a core which has drifted from the
    /// ledger is never mistaken for one that has not.
    pub fn identity(&self, view: &Snapshot) -> Identity {
        // No `..` in either: a new field does not compile until it has a place here.
        let Snapshot {
            rules,
            stage,
            paused,
            supply,
            ready,
            queued,
            idle,
            standby,
            searcher,
            loose,
            workers: _,
            submitters: (asleep, woken),
            watchers: (watching, alerted),
            armed,
            inbox_open,
        } = view;
        let Self {
            core: _,
            fork,
            rules: our_rules,
            stage: our_stage,
            paused: our_paused,
            start_failed,
            waiting,
            workers,
            submitters,
            watcher,
            unsettled,
            totals: _,
            findings: _,
        } = self;

        let mut id = Identity(Vec::with_capacity(512));
        (rules, stage, paused, supply, loose, armed.len()).hash(&mut id);
        (inbox_open, fork.as_ref().map(|it| it.describe())).hash(&mut id);
        (our_rules, our_stage, our_paused, start_failed, unsettled).hash(&mut id);
        (waiting.len(), submitters.len(), asleep.len(), woken).hash(&mut id);
        // `reconcile` compares these lists with the ledger's, entry by entry.
        (ready.len(), queued.each_ref().map(Vec::len), idle.len()).hash(&mut id);
        (standby.is_some(), searcher.is_some()).hash(&mut id);
        for task in waiting {
            (task.queued, hook_of(Some(task), armed)).hash(&mut id);
        }
        for submitter in submitters {
            let place = submitter.waiter.place();
            let rank = submitters.iter().filter(|it| it.waiter.place() < place);
            let sleeps = place.map(|place| asleep.contains(&place));
            (submitter.priority, submitter.woken, rank.count(), sleeps).hash(&mut id);
        }
        let watcher = watcher.as_ref().map(|it| (it.condition, it.woken));
        (watcher, watching.len(), alerted).hash(&mut id);

        let mut workers: Vec<_> = workers.iter().map(|it| self.describe(it, view)).collect();
        workers.sort_unstable();
        workers.hash(&mut id);
        id
    }

    fn describe(&self, worker: &Worker, view: &Snapshot) -> [u8; 11] {
        let rank = |index: Option<usize>| index.map_or(0, |index| index as u8 + 1);
        let phase = match worker.phase {
            Phase::Ordered => 0,
            Phase::Warming => 1,
            Phase::Running => 2,
            Phase::Called => 3,
            Phase::Dismissed => 4,
            Phase::Leaving => 5,
            Phase::Standby => 6,
            Phase::Searching => 7,
            Phase::Idle { expires } => 8 + u8::from(expires),
        };
        // A submission matters to its start only while its task waits.
        let order = worker.ordered_by.and_then(|(ticket, mode)| {
            let task = self.waiting.iter().position(|task| task.ticket == ticket)?;
            Some((task, mode as usize))
        });
        let in_core = view.workers.iter().find(|it| it.id == worker.id);
        [
            phase,
            rank(self.idle().position(|idle| idle.id == worker.id)),
            rank(order.map(|order| order.0)),
            rank(order.map(|order| order.1)),
            worker.restart.into(),
            worker.doomed.into(),
            hook_of(worker.task.as_ref(), &view.armed),
            hook_of(worker.guest.as_ref(), &view.armed),
            rank(in_core.map(|it| it.state as usize)),
            rank(in_core.map(|it| it.condemned.into())),
            rank(in_core.map(|it| it.has_waker.into())),
        ]
    }
}

/// Whether there is a task, whether the ledger has it armed, and whether the core has.
fn hook_of(task: Option<&Task>, armed: &[Ticket]) -> u8 {
    task.map_or(0, |task| {
        1 + 2 * u8::from(task.armed) + 4 * u8::from(armed.contains(&task.ticket))
    })
}
