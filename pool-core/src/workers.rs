//! The worker lists. Each worker has one state, so it is in one place (P4).

use alloc::collections::BTreeMap;

use crate::Lane;

/// Names a worker from its [`Start`](crate::Start) until [`Core::exit`](crate::Core::exit). Names
/// rise, and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerId(pub(crate) u64);

/// Where a worker is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WorkerState {
    /// Being started, and will ask for a task.
    Starting,
    /// Running its start hook, which may take long, so the next worker is started meanwhile.
    Warming,
    /// Woken, and will ask for a task.
    Called,
    /// Sent for, and will ask for a task after a short absence.
    Standby,
    /// Has found no task, and will ask again after a short spin.
    Searching,
    /// Running a task.
    Running,
    /// On the idle stack.
    Idle,
    /// Discarded, and not yet gone.
    Leaving,
}

#[derive(Clone, Debug)]
pub(crate) struct Worker<W> {
    pub state: WorkerState,
    /// It leaves when its task ends.
    pub condemned: bool,
    pub waker: Option<W>,
    /// Its key on the idle stack, so that it can expire without a scan.
    idle_key: u64,
    /// The tasks that had been completed when its start was ordered. No rule depends on it.
    completed_before: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Workers<W> {
    /// Indexed by state.
    counts: [usize; 8],
    /// How many in `all` are condemned.
    condemned: usize,
    standby: Option<WorkerId>,
    searcher: Option<WorkerId>,
    all: BTreeMap<WorkerId, Worker<W>>,
    idle: Lane<WorkerId>,
}

impl<W> Workers<W> {
    pub fn new() -> Self {
        Self {
            counts: [0; 8],
            condemned: 0,
            standby: None,
            searcher: None,
            all: BTreeMap::new(),
            idle: Lane::default(),
        }
    }

    #[inline]
    pub fn count(&self, state: WorkerState) -> usize {
        self.counts[state as usize]
    }

    /// Workers that will ask for a task without waiting for user code. One that stands by counts
    /// only while it has another to leave the tasks to.
    #[inline]
    pub fn on_their_way(&self) -> usize {
        let standing_by = self
            .count(WorkerState::Standby)
            .min(self.count(WorkerState::Running));
        let sent_for = self.count(WorkerState::Starting) + self.count(WorkerState::Called);
        sent_for + self.count(WorkerState::Searching) + standing_by
    }

    #[inline]
    pub fn standby(&self) -> Option<WorkerId> {
        self.standby
    }

    #[inline]
    pub fn searcher(&self) -> Option<WorkerId> {
        self.searcher
    }

    pub fn state(&self, id: WorkerId) -> WorkerState {
        self.all[&id].state
    }

    pub fn completed_before(&self, id: WorkerId) -> u64 {
        self.all[&id].completed_before
    }

    #[inline]
    pub fn condemned(&self) -> usize {
        self.condemned
    }

    pub fn total(&self) -> usize {
        self.all.len()
    }

    /// Workers that are not leaving.
    pub fn live(&self) -> usize {
        self.total() - self.count(WorkerState::Leaving)
    }

    pub fn newest_idle(&self) -> Option<WorkerId> {
        let newest = self.idle.iter_from(self.idle.newest_key()?).next();
        newest.map(|(_, id)| *id)
    }

    pub fn oldest_idle(&self) -> Option<WorkerId> {
        self.idle().next()
    }

    /// The idle stack, oldest first.
    pub fn idle(&self) -> impl Iterator<Item = WorkerId> {
        self.idle.iter().map(|(_, id)| *id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (WorkerId, &Worker<W>)> {
        self.all.iter().map(|(id, worker)| (*id, worker))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Worker<W>> {
        self.all.values_mut()
    }

    #[inline]
    pub fn get(&mut self, id: WorkerId) -> &mut Worker<W> {
        self.all.get_mut(&id).expect("the worker has exited")
    }

    pub fn add(&mut self, id: WorkerId, completed_before: u64) {
        let worker = Worker {
            state: WorkerState::Starting,
            condemned: false,
            waker: None,
            idle_key: 0,
            completed_before,
        };
        self.all.insert(id, worker);
        self.counts[WorkerState::Starting as usize] += 1;
    }

    pub fn remove(&mut self, id: WorkerId) -> Option<W> {
        let worker = self.all.remove(&id).expect("the worker has exited");
        debug_assert_eq!(worker.state, WorkerState::Leaving);
        self.counts[WorkerState::Leaving as usize] -= 1;
        self.condemned -= usize::from(worker.condemned);
        worker.waker
    }

    pub fn condemn(&mut self, id: WorkerId) {
        let already = core::mem::replace(&mut self.get(id).condemned, true);
        self.condemned += usize::from(!already);
    }

    #[inline]
    pub fn set(&mut self, id: WorkerId, state: WorkerState) {
        let worker = self.all.get_mut(&id).expect("the worker has exited");
        if worker.state == WorkerState::Idle {
            self.idle.remove(worker.idle_key);
        }
        if state == WorkerState::Idle {
            worker.idle_key = self.idle.newest_key().map_or(0, |key| key + 1);
            self.idle.push(worker.idle_key, id);
        }
        if worker.state == WorkerState::Standby || state == WorkerState::Standby {
            self.standby = (state == WorkerState::Standby).then_some(id);
        }
        if worker.state == WorkerState::Searching || state == WorkerState::Searching {
            self.searcher = (state == WorkerState::Searching).then_some(id);
        }
        self.counts[worker.state as usize] -= 1;
        self.counts[state as usize] += 1;
        worker.state = state;
    }
}
