//! What the script, the outsiders and the tasks share, for a pool `P` whose handles are `H`.

use std::sync::Arc;

use parking_lot::Mutex;
use pool_core::Stats;

use super::ledger::worker;
use super::{Call, Captures, Ledger};
use crate::Pick;

pub struct World<P, H> {
    pub pool: P,
    pub ledger: Arc<Ledger>,
    /// Handles that have been put aside, with the numbers of their tasks.
    kept: Mutex<Vec<(usize, H)>>,
}

impl<P: Send + Sync + 'static, H: Send + 'static> World<P, H> {
    pub fn new(pool: P, ledger: &Arc<Ledger>, stats: fn(&P) -> Stats) -> Arc<Self> {
        let world = Arc::new(Self {
            pool,
            ledger: ledger.clone(),
            kept: Mutex::default(),
        });
        let weak = Arc::downgrade(&world);
        ledger.watch(move || Some(stats(&weak.upgrade()?.pool)));
        world
    }

    pub fn keep(&self, id: usize, handle: H) {
        self.kept.lock().push((id, handle));
    }

    /// Takes a kept handle for `caller`. A task gets one only if it came from outside, and only that
    /// of an older task, so that no script waits in a circle.
    pub fn adopt(&self, pick: Pick, caller: Option<usize>) -> Option<(usize, H)> {
        let (mut kept, mut book) = (self.kept.lock(), self.ledger.book());
        if caller.is_some_and(|caller| book.tasks[caller].parent.is_some()) {
            return None;
        }
        let at = pick.among(&kept, |&(id, _)| caller.is_none_or(|caller| id < caller))?;
        let task = &mut book.tasks[kept[at].0];
        task.parent = caller.or(task.parent);
        Some(kept.remove(at))
    }

    pub fn cancel(&self, pick: Pick, cancel: fn(&H)) {
        if let Some((id, handle)) = self.adopt(pick, None) {
            self.ledger.cancel(id, || cancel(&handle));
            self.keep(id, handle);
        }
    }
}

/// Whoever makes a [`Call`]. Each runtime's `calls` module has the methods that do so.
pub struct Caller<P, H> {
    pub world: Arc<World<P, H>>,
    /// `None` for an outsider.
    pub task: Option<usize>,
}

impl<P, H> Caller<P, H> {
    pub fn outside(world: &Arc<World<P, H>>) -> Self {
        Self {
            world: world.clone(),
            task: None,
        }
    }

    pub fn inside(world: &Arc<World<P, H>>, task: &Captures) -> Self {
        Self {
            world: world.clone(),
            task: Some(task.id),
        }
    }

    /// A task must not wait for the pool, which may be waiting for it. On a worker, `shutdown`
    /// does not wait.
    pub fn may_make(&self, call: Call) -> bool {
        match call {
            Call::WaitIdle => self.task.is_none(),
            Call::Shutdown => self.task.is_none() || worker().is_some(),
            _ => true,
        }
    }
}
