//! Thread-locals as std has them. Loom destroys its own in a random order, and only after a join
//! has returned.

use std::any::Any;
use std::rc::Rc;

use crate::execution;

/// Declares thread-locals, each with a `const { .. }` initialiser.
#[macro_export]
macro_rules! per_thread {
    ($($(#[$meta:meta])* $vis:vis static $name:ident: $type:ty = const $init:block;)*) => {
        $($(#[$meta])* $vis static $name: $crate::LocalKey<$type> = $crate::LocalKey::new(|| $init);)*
    };
}

/// A value of which each of the model's threads has its own.
pub struct LocalKey<T>(fn() -> T);

/// The thread-local has been destroyed.
#[derive(Debug, PartialEq)]
pub struct AccessError;

pub(crate) type Locals = Vec<Local>;

pub(crate) struct Local {
    key: usize,
    value: Option<Rc<dyn Any>>,
    /// A value without a destructor stays in reach to the thread's end.
    has_destructor: bool,
}

impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn new(init: fn() -> T) -> Self {
        Self(init)
    }

    /// Like [`std::thread::LocalKey::with`].
    pub fn with<R>(&'static self, f: impl FnOnce(&T) -> R) -> R {
        self.try_with(f)
            .expect("a thread-local was used after its destruction")
    }

    /// Like [`std::thread::LocalKey::try_with`].
    pub fn try_with<R>(&'static self, f: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        let key = std::ptr::from_ref(self).addr();
        let value = find(key, std::mem::needs_drop::<T>(), &|| Rc::new(self.0()));
        let value = value.ok_or(AccessError)?;
        Ok(f(value.downcast_ref().expect("a key has one type")))
    }
}

fn find(key: usize, has_destructor: bool, init: &dyn Fn() -> Rc<dyn Any>) -> Option<Rc<dyn Any>> {
    execution::with(|execution| {
        let locals = &mut execution.me().locals;
        if let Some(local) = locals.iter().find(|local| local.key == key) {
            return local.value.clone();
        }
        let value = Some(init());
        locals.push(Local {
            key,
            value: value.clone(),
            has_destructor,
        });
        value
    })
}

/// Destroys this thread's thread-locals, newest first.
pub fn destroy_locals() {
    while let Some(value) = execution::with(|execution| {
        let locals = execution.me().locals.iter_mut().rev();
        locals
            .filter(|local| local.has_destructor)
            .find_map(|local| local.value.take())
    }) {
        drop(value);
    }
}
