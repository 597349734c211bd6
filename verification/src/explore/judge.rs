//! The laws about whole states, and liveness.
//!
//! The pool *owes* a step when nothing outside it has to happen first: a wake-up arrives, a start
//! lands, a worker that searches or stands by comes back, a leaving worker exits. It is *at rest*
//! when it owes none. Liveness is two laws: every owed step lowers a rank, so rest is reached, and at
//! rest nobody waits without cause. Tasks are never assumed to end, since they may be waiting for
//! each other.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pool_core::{Condition, Priority, Snapshot, Stage};

use super::bounds::Bounds;
use super::laws::{Findings, Law, Sight};
use super::world::{Phase, Task, World};

impl World {
    /// Compares the core's books with the ledger. This runs after every step, even one that leads
    /// to a known state, because the counters are no part of a state's identity.
    pub fn reconcile(&mut self, view: &Snapshot) {
        let holds = |place, tickets: &[_]| {
            let tasks = self.waiting.iter().filter(|task| task.queued == place);
            tasks.map(|task| &task.ticket).eq(tickets)
        };
        let mut lanes = [Priority::Low, Priority::Normal, Priority::High]
            .into_iter()
            .zip(&view.queued);
        let kept = holds(None, &view.ready) && lanes.all(|(it, lane)| holds(Some(it), lane));
        self.require(Law::NoTaskLost, kept);

        let stacked = self.idle().map(|worker| &worker.id).eq(&view.idle);
        self.require(Law::IdleOnce, stacked);
        let standby = self.standby().map(|worker| worker.id);
        if standby.or(view.standby).is_some() {
            self.require(Law::OneStandsBy, standby == view.standby);
        }
        let searcher = self.searcher().map(|worker| worker.id);
        if searcher.or(view.searcher).is_some() {
            self.require(Law::NewestSearches, searcher == view.searcher);
        }

        let (stats, totals) = (self.core.stats(), self.totals);
        let counted = (stats.completed, stats.panicked) == (totals.completed, totals.panicked)
            && (stats.cancelled, stats.rejected) == (totals.cancelled, totals.rejected)
            && stats.workers_started == u64::from(totals.starts - totals.failed_starts)
            && (stats.queued, stats.waiting_submitters) == (self.queued(), self.submitters.len());
        self.require(Law::CountersAddUp, counted);
        let freed = (stats.running, stats.workers) == (self.held_slots(), self.live())
            && view.workers.len() == self.workers.len();
        self.require(Law::SlotsAreFreed, freed);
    }

    /// The findings of the step into this state, and those about the state itself.
    pub fn judge(&self, bounds: &Bounds) -> Findings {
        let mut findings = self.findings;
        if findings.breaks(Law::CoreNeverPanics) {
            return findings;
        }
        findings.require(Law::CoreInvariants, self.core.check().is_ok());
        if self.fork.is_none() {
            let attempt = AssertUnwindSafe(|| self.try_shortcuts(bounds.priorities, &mut findings));
            let returned = catch_unwind(attempt).is_ok();
            findings.require(Law::CoreNeverPanics, returned);
        }
        self.judge_lookups(&mut findings);
        let lacks = self.startable() > self.coming();
        findings.require(Law::LackIsTrue, self.core.lacks_workers() == lacks);
        let limit = self.rules.max_workers;
        findings.note(Sight::OverLimit, self.held_slots() > limit);
        if self.live() > limit {
            findings.require(Law::SurplusRetires, self.idle().next().is_none());
        }
        let lasting = self.count(|phase| phase == Phase::Idle { expires: false });
        if lasting != 0 {
            findings.require(Law::ShrinksToMinimum, lasting <= self.rules.min_workers);
        }
        if self.standby().is_some() && self.startable() != 0 {
            let awake = |phase| matches!(phase, Phase::Running | Phase::Called | Phase::Ordered);
            let has_company = self.count(awake) != 0 || self.searcher().is_some();
            findings.require(Law::NoNapAlone, has_company);
        }
        if self.is_at_rest() {
            self.judge_at_rest(&mut findings);
        }
        findings
    }

    fn judge_lookups(&self, findings: &mut Findings) {
        let waiting = self
            .waiting
            .iter()
            .map(|it| (*it, true, it.queued.is_some()));
        let started = self.workers.iter().flat_map(|it| [it.task, it.guest]);
        let started = started.flatten().map(|task| (task, false, false));
        let stalled = self.holds(Condition::Stalled);
        for (Task { ticket, .. }, unstarted, queued) in waiting.chain(started) {
            let told = (self.core.is_unstarted(ticket), self.core.is_queued(ticket));
            findings.require(Law::LookupsAreTrue, told == (unstarted, queued));
            let wanted = self.core.wants_host(ticket);
            findings.require(Law::LookupsAreTrue, wanted == (queued || stalled));
        }
    }

    /// Workers that will ask for a task unbidden. One that stands by relies on a running one.
    fn coming(&self) -> usize {
        let one_runs = self.count(|phase| phase == Phase::Running) != 0;
        self.count(|phase| match phase {
            Phase::Ordered | Phase::Warming | Phase::Called | Phase::Searching => true,
            Phase::Standby => one_runs,
            Phase::Running | Phase::Idle { .. } | Phase::Dismissed | Phase::Leaving => false,
        })
    }

    /// A start hook and a destructor are user code, so a pool that waits for one is at rest too.
    fn is_at_rest(&self) -> bool {
        let resting = |phase| matches!(phase, Phase::Warming | Phase::Running | Phase::Idle { .. });
        self.count(resting) == self.workers.len() && self.wakes_in_flight() == 0
    }

    fn wakes_in_flight(&self) -> usize {
        let submitters = self.submitters.iter().filter(|it| it.woken).count();
        submitters + self.watcher.iter().filter(|it| it.woken).count()
    }

    fn judge_at_rest(&self, findings: &mut Findings) {
        let warming = self.count(|phase| phase == Phase::Warming);
        if !self.waiting.is_empty() {
            // After a failed start, the tasks are left to the workers that live.
            let excused = self.starts_are_failing() && self.live() != 0;
            let startable = self.startable();
            let none_to_call = self.idle().next().is_none() && (startable <= warming || excused);
            findings.require(Law::NoTaskStranded, startable == 0 || none_to_call);
        }
        if !self.submitters.is_empty() {
            findings.require(Law::NoSubmitterStranded, !self.has_room());
        }
        if let Some(watcher) = &self.watcher {
            findings.require(Law::NoWatcherStranded, !self.holds(watcher.condition));
        }
        if self.stage != Stage::Open {
            let lingers = self.is_drained() && self.workers.len() > warming;
            findings.require(Law::ShutdownEnds, self.submitters.is_empty() && !lingers);
        }
    }

    /// Falls, compared as a tuple, with every step that the pool owes.
    pub fn rank(&self) -> impl Ord + use<> {
        let warming = self.count(|phase| phase == Phase::Warming);
        let steps_left = self.workers.iter().map(|worker| match worker.phase {
            Phase::Ordered => 9,
            Phase::Warming => 6,
            Phase::Called | Phase::Searching => 5,
            Phase::Standby => 4,
            Phase::Idle { .. } => 3,
            Phase::Dismissed => 2,
            Phase::Leaving => 1,
            Phase::Running => 0,
        });
        // A woken submitter may pass its turn to one ahead of it.
        let turns = self.submitters.iter().enumerate();
        (
            self.submitters.len(),
            self.waiting.len(),
            self.startable().saturating_sub(warming),
            steps_left.sum::<usize>() + self.unsettled,
            turns
                .map(|(turn, it)| u32::from(it.woken) << turn)
                .sum::<u32>(),
            self.wakes_in_flight(),
        )
    }
}
