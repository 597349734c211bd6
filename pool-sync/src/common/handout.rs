//! Counted references that one thread makes and others drop.

use std::sync::Arc;

/// References that share one count. Workers are mostly further behind than this.
const RUN: u32 = 64;

/// Gives each run of references a count of its own. One count for all would move between the cores
/// twice for every task.
pub struct Handout<V> {
    current: Arc<V>,
    left: u32,
}

impl<V: Clone> Handout<V> {
    pub fn new(value: V) -> Self {
        Self {
            current: Arc::new(value),
            left: RUN,
        }
    }

    pub fn value(&self) -> &V {
        &self.current
    }

    #[inline]
    pub fn share(&mut self) -> Arc<V> {
        if self.left == 0 {
            *self = Self::new(V::clone(&self.current));
        }
        self.left -= 1;
        self.current.clone()
    }
}
