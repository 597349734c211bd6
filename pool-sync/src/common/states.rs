//! The reusable states of `map_init`.

use super::platform::Mutex;

/// A state that is not put back, because its call panicked or was cancelled, is not used again.
pub struct States<S, I> {
    spare: Mutex<Vec<S>>,
    init: I,
}

impl<S, I: Fn() -> S> States<S, I> {
    pub fn new(init: I) -> Self {
        let spare = Mutex::new(Vec::new());
        Self { spare, init }
    }

    pub fn take(&self) -> S {
        let spare = self.spare.lock().pop();
        spare.unwrap_or_else(&self.init)
    }

    pub fn put_back(&self, state: S) {
        self.spare.lock().push(state);
    }
}
