//! Atomics. Loom honours their orderings, and shuttle treats all as sequentially consistent.

use std::panic::{Location, RefUnwindSafe};
use std::sync::atomic::Ordering;

use crate::execution::{self, Object, step};
use crate::{Either, either};

/// From now on, dropping an atomic integer counts as a write to it, which loom requires to come
/// after every other access. It suits only memory that is not freed through std's `Arc`, whose own
/// ordering loom does not see.
pub fn check_atomic_drops() {
    execution::with(|execution| execution.checks_atomic_drops = true);
}

/// Makes an operation, and records the value that it returns.
#[track_caller]
fn access<T: Copy>(
    object: &Object,
    verb: &'static str,
    operation: impl FnOnce() -> T,
    value: impl FnOnce(T) -> u64,
) -> T {
    let result = step(verb, object.target(), Location::caller(), operation);
    execution::with(|execution| {
        let step = execution.steps.last_mut().expect("a step was just taken");
        step.value = Some(value(result));
    });
    result
}

macro_rules! atomic {
    ($name:ident($value:ty): $($update:ident $verb:literal),*) => {
        /// Like std's.
        pub struct $name {
            object: Object,
            /// Boxed, since the arena has only 64 bytes for its header.
            inner: Box<Either<loom::sync::atomic::$name, shuttle::sync::atomic::$name>>,
        }

        impl RefUnwindSafe for $name {}

        #[allow(missing_docs)]
        impl $name {
            #[track_caller]
            pub fn new(value: $value) -> Self {
                Self {
                    object: Object::new("atomic"),
                    inner: Box::new(Either::new(|| value.into(), || value.into())),
                }
            }

            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                let load = || either!(&*self.inner, atomic => atomic.load(order));
                access(&self.object, "loads", load, |value| value as u64)
            }

            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                let store = || either!(&*self.inner, atomic => atomic.store(value, order));
                access(&self.object, "stores", store, |()| value as u64);
            }

            #[track_caller]
            pub fn compare_exchange(
                &self,
                old: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                let exchange = || {
                    either!(&*self.inner, atomic => atomic.compare_exchange(old, new, success, failure))
                };
                let found = |(Ok(value) | Err(value)): Result<$value, $value>| value as u64;
                access(&self.object, "compare-exchanges", exchange, found)
            }

            $(
                #[track_caller]
                pub fn $update(&self, value: $value, order: Ordering) -> $value {
                    let update = || either!(&*self.inner, atomic => atomic.$update(value, order));
                    access(&self.object, $verb, update, |value| value as u64)
                }
            )*
        }
    };
}

macro_rules! integers {
    ($($name:ident($value:ty)),*) => {$(
        atomic!($name($value):
            swap "swaps", fetch_or "ors", fetch_and "ands", fetch_add "adds to", fetch_sub "takes from"
        );

        impl Drop for $name {
            fn drop(&mut self) {
                if let Either::Loom(atomic) = &mut *self.inner
                    && execution::with(|execution| execution.checks_atomic_drops)
                {
                    atomic.with_mut(|_| ());
                }
            }
        }
    )*};
}

atomic!(AtomicBool(bool): swap "swaps", fetch_or "ors", fetch_and "ands");
integers!(
    AtomicU8(u8),
    AtomicU32(u32),
    AtomicU64(u64),
    AtomicUsize(usize)
);
