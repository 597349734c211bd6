//! The steps of workers. Each takes the worker's index in the ledger.

use pool_core::{AfterPanic, Effects, Mode, Next, Order, Outcome, Stage, Ticket, WorkerId};

use super::laws::{Law, Sight};
use super::world::{Name, Party, Phase, Task, Token, World};

pub type Answer = (Next<Token<Name>>, Effects<Token<Party>>);

impl World {
    pub fn warm_up(&mut self, index: usize) {
        let worker = &mut self.workers[index];
        (worker.phase, worker.ordered_by) = (Phase::Warming, None);
        let id = worker.id;
        let effects = self.locked(|core| core.warm_up(id));
        self.launch(effects);
    }

    /// A new worker asks for its first task.
    pub fn arrive(&mut self, index: usize) {
        self.land(index);
        let id = self.workers[index].id;
        let answer = self.locked(|core| core.next(id));
        self.obey(index, answer, false);
    }

    /// A start has succeeded.
    fn land(&mut self, index: usize) {
        let worker = &mut self.workers[index];
        self.findings.note(Sight::Recovered, worker.restart);
        (worker.ordered_by, worker.restart) = (None, false);
        let (id, waker) = (worker.id, Token(Party::Worker(worker.name)));
        self.start_failed = false;
        self.locked(|core| core.set_waker(id, waker));
    }

    /// The start fails before the submitter who ordered it is answered, or else after.
    pub fn fail_start(&mut self, index: usize, answered: bool) {
        let worker = self.workers[index];
        let stood_by = worker.phase == Phase::Standby;
        self.findings.note(Sight::StandbyLost, stood_by);
        let submitter = worker.ordered_by.filter(|_| !answered);
        let (failure, effects) = self.locked(|core| core.start_failed(worker.id, submitter));
        let failed = &mut self.workers[index];
        (failed.phase, failed.ordered_by, failed.restart) = (Phase::Leaving, None, false);
        self.start_failed = true;
        self.totals.failed_starts += 1;
        let searches = self.searcher().is_some();
        self.findings.note(Sight::FailureBesideSearcher, searches);

        let none_left = self.live() == 0;
        let overflows = self.waiting.len() > self.rules.queue_capacity;
        let owed = submitter.filter(|&(ticket, mode)| {
            let cannot_wait = none_left || overflows || mode == Mode::Start;
            cannot_wait && self.waiting.iter().any(|it| it.ticket == ticket)
        });
        let right = owed.is_some() == failure.refused.is_some();
        self.require(Law::FailedStartResolves, right);
        if let (Some((ticket, _)), Some((task, hook))) = (owed, failure.refused) {
            self.findings.note(Sight::StartRefused, true);
            self.strike_unrun(ticket, task.0, hook);
            self.totals.rejected += 1;
        }

        let hopeless = usize::from(none_left && worker.restart) * self.waiting.len();
        self.require(Law::FailedStartResolves, failure.stranded.len() == hopeless);
        self.findings.note(Sight::Stranded, hopeless != 0);
        failure.stranded.into_iter().for_each(|it| self.remove(it));
        self.launch(effects);
    }

    /// A worker asks again: by a call, spuriously, or because its search, nap or keep-alive is over.
    pub fn wake(&mut self, index: usize, timed_out: bool) {
        let (id, phase) = (self.workers[index].id, self.workers[index].phase);
        let answer = self.locked(|core| match timed_out {
            true => core.expire(id),
            false => core.next(id),
        });
        let (runs, leaves) = (
            matches!(answer.0, Next::Run(..)),
            matches!(answer.0, Next::Leave),
        );
        let idle = matches!(phase, Phase::Idle { .. });
        let called = phase == Phase::Called;
        self.findings.note(Sight::SpuriousWake, idle && !timed_out);
        self.findings.note(Sight::Expired, idle && leaves);
        self.findings.note(Sight::CalledInVain, called && !runs);
        let back = phase == Phase::Standby;
        self.findings.note(Sight::StandbyLeaves, back && leaves);
        let searched = phase == Phase::Searching;
        self.findings.note(Sight::SearcherFinds, searched && runs);
        self.findings
            .note(Sight::SearcherLeaves, searched && leaves);
        let held_back = searched && self.paused && !runs && self.queued() != 0;
        self.findings.note(Sight::SearcherPaused, held_back);
        let below = idle && leaves && self.searcher().is_some();
        self.findings.note(Sight::ExpiredBesideSearcher, below);
        let raced = called && timed_out && runs;
        self.findings.note(Sight::CallBeatsExpiry, raced);
        if phase == Phase::Dismissed {
            self.require(Law::DiscardedOnce, leaves);
        }
        self.obey(index, answer, idle && timed_out);
    }

    /// A call or a start lands, or a search ends, and the worker leaves the tasks to the others for now.
    pub fn stand_by(&mut self, index: usize) {
        let id = self.workers[index].id;
        let searched = self.workers[index].phase == Phase::Searching;
        let called = self.workers[index].phase == Phase::Called;
        let one_runs = self.count(|phase| phase == Phase::Running) != 0;
        let is_new = self.workers[index].phase == Phase::Ordered && self.never_idles();
        let has_company = one_runs || (!searched && self.searcher().is_some());
        let may = (searched || called || is_new) && has_company;
        self.require(Law::OneStandsBy, may && self.standby().is_none());
        self.findings.note(Sight::SearcherStandsBy, searched);
        self.findings.note(Sight::StandbyBesideSearcher, !one_runs);
        if is_new {
            self.land(index);
        }
        self.locked(|core| core.stand_by(id));
        self.workers[index].phase = Phase::Standby;
    }

    pub fn search(&mut self, index: usize) {
        let id = self.workers[index].id;
        let newest = self.idle().next_back().is_some_and(|it| it.id == id);
        let may = newest && self.searcher().is_none() && self.startable() == 0;
        self.require(Law::NewestSearches, may);
        self.locked(|core| core.search(id));
        self.workers[index].phase = Phase::Searching;
    }

    /// `Outcome::NoWorker` stands for the runtime losing the worker along with its task.
    pub fn finish(&mut self, index: usize, outcome: Outcome) {
        let task = self.workers[index].task.take();
        self.end_run(index, task, outcome);
        let id = self.workers[index].id;
        let answer = self.locked(|core| {
            if outcome == Outcome::NoWorker {
                core.condemn(id);
            }
            core.finish(id, outcome)
        });
        // Its slot is free from here, whatever it does next.
        self.workers[index].phase = Phase::Called;
        self.obey(index, answer, false);
    }

    pub fn exit(&mut self, index: usize) {
        let id = self.workers.remove(index).id;
        let (_, effects) = self.locked(|core| core.exit(id));
        self.launch(effects);
    }

    pub fn reinforce(&mut self) {
        let effects = self.locked(|core| core.reinforce());
        self.findings
            .note(Sight::Reinforced, effects.call.is_some());
        self.launch(effects);
    }

    pub fn take_guest(&mut self, host: usize, task: usize) {
        let Task { ticket, queued, .. } = self.waiting[task];
        let (guest, effects) = self.locked(|core| core.take_guest(ticket));
        self.require(Law::GuestIsGranted, guest.is_some());
        let paused = self.paused && queued.is_some();
        self.findings.note(Sight::GuestWhilePaused, paused);
        self.workers[host].guest = guest.and_then(|guest| self.strike(ticket, guest.0));
        self.launch(effects);
    }

    pub fn finish_guest(&mut self, host: usize, outcome: Outcome) {
        let guest = self.workers[host].guest.take();
        self.end_run(host, guest, outcome);
        let id = self.workers[host].id;
        let effects = self.locked(|core| core.finish_guest(id, outcome));
        self.launch(effects);
    }

    fn end_run(&mut self, index: usize, task: Option<Task>, outcome: Outcome) {
        if let Some(task) = task {
            let hook = self.locked(|core| core.disarm(task.ticket));
            self.expect_hook(task, hook, Law::HookFiresOnce);
        }
        *match outcome {
            Outcome::Completed => &mut self.totals.completed,
            Outcome::Panicked => &mut self.totals.panicked,
            _ => &mut self.totals.cancelled,
        } += 1;
        let discards = self.rules.after_panic == AfterPanic::DiscardWorker;
        self.workers[index].doomed |=
            outcome == Outcome::NoWorker || (discards && outcome == Outcome::Panicked);
    }

    /// Does as the core says. `expired` is whether the worker slept out its keep-alive uncalled.
    fn obey(&mut self, index: usize, (next, effects): Answer, expired: bool) {
        let worker = self.workers[index];
        let live = self.live();
        let phase = match next {
            Next::Run(ticket, task) => {
                self.workers[index].task = self.pick_up(ticket, task.0);
                Phase::Running
            }
            Next::Idle { expires } => Phase::Idle { expires },
            Next::Leave => Phase::Leaving,
        };
        let leaves = phase == Phase::Leaving;
        let was_idle = matches!(worker.phase, Phase::Idle { .. });
        if worker.doomed {
            self.require(Law::PanicFollowsPolicy, leaves);
        } else if phase != Phase::Running && worker.phase != Phase::Dismissed {
            let unwanted = (expired || !self.rules.keep_alive) && live > self.rules.min_workers;
            let shut_down = !self.tasks_may_come() && !was_idle;
            let must_leave = unwanted || shut_down || live > self.rules.max_workers;
            self.require(Law::RepoolOrDiscard, leaves == must_leave);
        }

        self.workers[index].phase = phase;
        if matches!(phase, Phase::Idle { .. }) && !was_idle {
            self.demote_searcher();
            self.stack(worker.id);
        }
        self.launch(effects);
        if leaves && self.stage == Stage::Open && live <= self.rules.min_workers {
            self.require(Law::MinimumIsKept, self.live() >= live);
            self.findings.note(Sight::MinimumReplaced, worker.doomed);
        }
        self.workers.iter_mut().for_each(|worker| {
            worker.doomed &= worker.phase == Phase::Running;
        });
    }

    /// A searcher ran out of tasks before a worker that goes idle now, and so goes below it (P4).
    ///
    /// It is not told, and still comes back unasked. To the core that is a spurious wake-up, which
    /// any idle worker may have. Until then it does not sleep without a time limit.
    fn demote_searcher(&mut self) {
        let mut workers = self.workers.iter_mut();
        if let Some(searcher) = workers.find(|it| it.phase == Phase::Searching) {
            searcher.phase = Phase::Idle { expires: true };
            let id = searcher.id;
            self.findings.note(Sight::SearcherDemoted, true);
            self.stack(id);
        }
    }

    /// Makes a worker the one that went idle last.
    fn stack(&mut self, id: WorkerId) {
        self.workers.sort_by_key(|worker| worker.id == id);
    }

    fn pick_up(&mut self, ticket: Ticket, name: Name) -> Option<Task> {
        let has_slot = self.free_slots() != 0;
        let queued = self.next_queued();
        // A task that was admitted to a slot goes before all that came after it.
        let due = self
            .waiting
            .iter()
            .find(|task| task.queued.is_none() || (has_slot && Some(task.ticket) == queued));
        let in_order = due.is_some_and(|task| task.ticket == ticket);
        let task = self.strike(ticket, name)?;
        self.require(Law::TakenInOrder, in_order);
        if task.queued.is_some() {
            self.require(Law::LimitHolds, has_slot);
            let mut older = self.waiting.iter().filter(|it| it.ticket < ticket);
            let overtakes = older.any(|it| it.queued.is_some() && it.queued < task.queued);
            self.findings.note(Sight::PriorityOvertakes, overtakes);
        }
        Some(task)
    }

    fn next_queued(&self) -> Option<Ticket> {
        let highest = self.waiting.iter().filter_map(|task| task.queued).max()?;
        let mut rivals = self.waiting.iter().filter(|it| it.queued == Some(highest));
        let next = match self.rules.order {
            Order::Fifo => rivals.next(),
            Order::Lifo => rivals.next_back(),
        };
        next.map(|task| task.ticket)
    }
}
