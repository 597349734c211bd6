//! What a map does with each item.

use crate::common::States;

pub(crate) trait Function<Item>: Send + Sync {
    type Output: Send;
    /// What a worker keeps from one call to the next, for as long as nothing else comes between.
    type State;

    /// A call that panics leaves no state.
    fn call(&self, state: &mut Option<Self::State>, item: Item) -> Self::Output;

    fn put_back(&self, _state: Option<Self::State>) {}
}

/// The function of a `map`.
pub(crate) struct Plain<F>(pub F);

impl<Item, T: Send, F: Fn(Item) -> T + Send + Sync> Function<Item> for Plain<F> {
    type Output = T;
    type State = ();

    #[inline(always)]
    fn call(&self, _: &mut Option<()>, item: Item) -> T {
        self.0(item)
    }
}

/// The functions of a `map_init`.
pub(crate) struct WithState<S, I, F>(pub States<S, I>, pub F);

impl<Item, T: Send, S: Send, I, F> Function<Item> for WithState<S, I, F>
where
    I: Fn() -> S + Send + Sync,
    F: Fn(&mut S, Item) -> T + Send + Sync,
{
    type Output = T;
    type State = S;

    #[inline(always)]
    fn call(&self, kept: &mut Option<S>, item: Item) -> T {
        let mut state = kept.take().unwrap_or_else(|| self.0.take());
        let value = self.1(&mut state, item);
        *kept = Some(state);
        value
    }

    fn put_back(&self, state: Option<S>) {
        state.into_iter().for_each(|state| self.0.put_back(state));
    }
}
