//! Stands in for a task, a waker or a hook, and notices when it is dropped.

use std::cell::Cell;

thread_local! {
    static DROPS: Cell<u64> = const { Cell::new(0) };
}

#[derive(Clone, Debug)]
pub struct Token(pub usize);

pub type Tokens = pool_core::Core<Token, Token, Token>;

impl Drop for Token {
    fn drop(&mut self) {
        DROPS.set(DROPS.get() + 1);
    }
}

pub fn id(token: Option<Token>) -> Option<usize> {
    token.map(|token| token.0)
}

/// Runs what a runtime would run under its lock.
pub fn locked<R>(transition: impl FnOnce() -> R) -> R {
    let before = DROPS.get();
    let answer = transition();
    assert_eq!(DROPS.get(), before, "P8: the core dropped a user's value");
    answer
}
