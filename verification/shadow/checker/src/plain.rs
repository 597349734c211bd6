//! Memory that relies on others to order its accesses.

use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::Either;
use crate::execution::{Object, Target, step};

/// Shows the checker an access to ordinary memory. Loom fails an execution in which two accesses
/// race, and shuttle may switch threads before each.
pub(crate) struct Watch(Either<loom::cell::UnsafeCell<()>, ()>);

// SAFETY: the cell holds no data, and its pointer is never used.
#[allow(unsafe_code)]
unsafe impl Sync for Watch {}

impl Watch {
    pub fn new() -> Self {
        Self(Either::new(|| ().into(), || ()))
    }

    #[track_caller]
    pub fn read(&self, verb: &'static str, target: Target) {
        self.access(verb, target, |cell| cell.with(|_| ()));
    }

    #[track_caller]
    pub fn write(&self, verb: &'static str, target: Target) {
        self.access(verb, target, |cell| cell.with_mut(|_| ()));
    }

    #[track_caller]
    fn access(&self, verb: &'static str, target: Target, track: fn(&loom::cell::UnsafeCell<()>)) {
        step(verb, target, Location::caller(), || match &self.0 {
            Either::Loom(cell) => track(cell),
            Either::Shuttle(()) => shuttle::thread::sleep(Duration::ZERO),
        });
    }
}

/// A number in ordinary memory: under loom, in an `UnsafeCell`.
pub struct Plain {
    object: Object,
    watch: Watch,
    value: AtomicUsize,
}

impl Plain {
    /// One that holds zero.
    #[track_caller]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self {
            object: Object::new("cell"),
            watch: Watch::new(),
            value: AtomicUsize::new(0),
        }
    }

    /// Reads the number.
    #[track_caller]
    pub fn get(&self) -> usize {
        self.watch.read("reads", self.object.target());
        self.value.load(Relaxed)
    }

    /// Adds one to the number, and returns the sum.
    #[track_caller]
    pub fn bump(&self) -> usize {
        self.write("writes", self.object.target())
    }

    /// Like [`bump`](Self::bump), but shows among the steps as `verb` and the number of a task.
    #[track_caller]
    pub fn bump_as(&self, verb: &'static str, task: usize) -> usize {
        self.write(verb, Target::Task(task))
    }

    #[track_caller]
    fn write(&self, verb: &'static str, target: Target) -> usize {
        self.watch.write(verb, target);
        self.value.fetch_add(1, Relaxed) + 1
    }
}
