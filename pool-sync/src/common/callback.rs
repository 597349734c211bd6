//! Knowing when user code is called by a pool that it must not wait for.
//!
//! A thread that cancels a task, say, runs that task's destructor before the pool can become idle.

use std::cell::{Cell, RefCell};

use super::platform::per_thread;
use super::{Runtime, Shared};

per_thread! {
    /// The id of the pool that is calling back, or 0. It has no destructor, so it always answers.
    static INNERMOST: Cell<usize> = const { Cell::new(0) };
    /// Other pools that are, further up the stack.
    static OUTER: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

impl<R: Runtime> Shared<R> {
    /// Runs user code while this thread still owes the pool something.
    pub(super) fn call_back(&self, user_code: impl FnOnce()) {
        let outer = INNERMOST.with(|pool| pool.replace(self.id));
        let stacked = ![0, self.id].contains(&outer)
            && OUTER
                .try_with(|pools| pools.borrow_mut().push(outer))
                .is_ok();
        self.contain(&None, user_code);
        if stacked {
            OUTER.with(|pools| pools.borrow_mut().pop());
        }
        INNERMOST.with(|pool| pool.set(outer));
    }

    /// Whether the caller is a hook, a waker or a destructor that this pool runs.
    pub fn is_calling_back(&self) -> bool {
        INNERMOST.with(Cell::get) == self.id
            || OUTER.try_with(|pools| pools.borrow().contains(&self.id)) == Ok(true)
    }
}
