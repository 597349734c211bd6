//! The tasks that a host waits for, and may have to run as its guests (P10).

use std::collections::BTreeSet;

use pool_core::Ticket;

use super::{Runtime, Shared};

/// Fewer tickets than this are not worth a look at the pool.
const FEW: usize = 64;

/// Most of the tasks start elsewhere, so a long-lived host must [`prune`](Self::prune) the list.
#[derive(Default)]
pub struct Wanted {
    pub tickets: BTreeSet<Ticket>,
    after_pruning: usize,
}

impl Wanted {
    /// Forgets the tasks that have started, whenever the list has doubled.
    #[inline]
    pub fn prune<R: Runtime>(&mut self, pool: &Shared<R>) {
        if self.tickets.len() > FEW.max(self.after_pruning * 2) {
            let core = pool.lock();
            self.tickets.retain(|&ticket| core.is_unstarted(ticket));
            self.after_pruning = self.tickets.len();
        }
    }
}
