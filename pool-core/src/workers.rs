//! The worker lists. Each worker has one state, so it is in one place (P4).

use alloc::vec::Vec;

/// Names a worker from its [`Start`](crate::Start) until [`Core::exit`](crate::Core::exit), after
/// which the name is reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerId(pub(crate) usize);

/// Where a worker is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WorkerState {
    /// Being started, and will ask for a task.
    Starting,
    /// Running its start hook, which may take long, so the next worker is started meanwhile.
    Warming,
    /// Woken, and will ask for a task.
    Called,
    /// Running a task.
    Running,
    /// On the idle stack.
    Idle,
    /// Discarded, and not yet gone.
    Leaving,
}

/// Entries that an empty table may keep allocated (P14).
const KEPT: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Worker<W> {
    pub state: WorkerState,
    /// It leaves when its task ends.
    pub condemned: bool,
    pub waker: Option<W>,
    /// Its neighbours on the idle stack, linked so that any worker can expire in O(1).
    below: Option<WorkerId>,
    above: Option<WorkerId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Workers<W> {
    /// Indexed by state.
    counts: [usize; 6],
    top: Option<WorkerId>,
    bottom: Option<WorkerId>,
    table: Vec<Option<Worker<W>>>,
    vacant: Vec<WorkerId>,
}

impl<W> Workers<W> {
    pub fn new() -> Self {
        Self {
            counts: [0; 6],
            top: None,
            bottom: None,
            table: Vec::new(),
            vacant: Vec::new(),
        }
    }

    #[inline]
    pub fn count(&self, state: WorkerState) -> usize {
        self.counts[state as usize]
    }

    /// Workers that will ask for a task without waiting for user code.
    #[inline]
    pub fn on_their_way(&self) -> usize {
        self.count(WorkerState::Starting) + self.count(WorkerState::Called)
    }

    pub fn total(&self) -> usize {
        self.table.len() - self.vacant.len()
    }

    /// Workers that are not leaving.
    pub fn live(&self) -> usize {
        self.total() - self.count(WorkerState::Leaving)
    }

    pub fn newest_idle(&self) -> Option<WorkerId> {
        self.top
    }

    pub fn oldest_idle(&self) -> Option<WorkerId> {
        self.bottom
    }

    /// The idle stack, oldest first.
    pub fn idle(&self) -> impl Iterator<Item = WorkerId> {
        core::iter::successors(self.bottom, |id| self.table[id.0].as_ref()?.above)
    }

    pub fn iter(&self) -> impl Iterator<Item = (WorkerId, &Worker<W>)> {
        let entries = self.table.iter().enumerate();
        entries.filter_map(|(index, entry)| Some((WorkerId(index), entry.as_ref()?)))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Worker<W>> {
        self.table.iter_mut().flatten()
    }

    #[inline]
    pub fn get(&mut self, id: WorkerId) -> &mut Worker<W> {
        self.table[id.0].as_mut().expect("the worker has exited")
    }

    pub fn add(&mut self) -> WorkerId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.table.push(None);
            WorkerId(self.table.len() - 1)
        });
        self.table[id.0] = Some(Worker {
            state: WorkerState::Starting,
            condemned: false,
            waker: None,
            below: None,
            above: None,
        });
        self.counts[WorkerState::Starting as usize] += 1;
        id
    }

    pub fn remove(&mut self, id: WorkerId) -> Option<W> {
        let worker = self.table[id.0].take().expect("the worker has exited");
        debug_assert_eq!(worker.state, WorkerState::Leaving);
        self.counts[WorkerState::Leaving as usize] -= 1;
        self.vacant.push(id);
        if self.total() == 0 {
            self.table.clear();
            self.table.shrink_to(KEPT);
            self.vacant.clear();
            self.vacant.shrink_to(KEPT);
        }
        worker.waker
    }

    pub fn set(&mut self, id: WorkerId, state: WorkerState) {
        let before = core::mem::replace(&mut self.get(id).state, state);
        self.counts[before as usize] -= 1;
        self.counts[state as usize] += 1;
        if before == WorkerState::Idle {
            self.unlink(id);
        }
        if state == WorkerState::Idle {
            self.link(self.top, Some(id));
            self.link(Some(id), None);
        }
    }

    fn unlink(&mut self, id: WorkerId) {
        let Worker { below, above, .. } = *self.get(id);
        self.link(below, above);
    }

    /// Makes two places on the idle stack neighbours. `None` is the stack's end.
    fn link(&mut self, below: Option<WorkerId>, above: Option<WorkerId>) {
        match below {
            Some(id) => self.get(id).above = above,
            None => self.bottom = above,
        }
        match above {
            Some(id) => self.get(id).below = below,
            None => self.top = below,
        }
    }
}
