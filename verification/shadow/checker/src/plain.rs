//! Memory that relies on others to order its accesses.

use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::Either;
use crate::execution::{Object, Target, step};

/// A number in ordinary memory. Loom fails an execution in which two accesses race, as it is an
/// `UnsafeCell` there. Shuttle may switch threads before each access.
pub struct Plain {
    object: Object,
    cell: Either<Tracked, ()>,
    value: AtomicUsize,
}

struct Tracked(loom::cell::UnsafeCell<()>);

// SAFETY: the cell holds no data, and its pointer is never used.
#[allow(unsafe_code)]
unsafe impl Sync for Tracked {}

impl Plain {
    /// One that holds zero.
    #[track_caller]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self {
            object: Object::new("cell"),
            cell: Either::new(|| Tracked(().into()), || ()),
            value: AtomicUsize::new(0),
        }
    }

    /// Reads the number.
    #[track_caller]
    pub fn get(&self) -> usize {
        self.access("reads", self.object.target(), |cell| cell.with(|_| ()));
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
        self.access(verb, target, |cell| cell.with_mut(|_| ()));
        self.value.fetch_add(1, Relaxed) + 1
    }

    #[track_caller]
    fn access(&self, verb: &'static str, target: Target, track: fn(&loom::cell::UnsafeCell<()>)) {
        step(verb, target, Location::caller(), || match &self.cell {
            Either::Loom(Tracked(cell)) => track(cell),
            Either::Shuttle(()) => shuttle::thread::sleep(Duration::ZERO),
        });
    }
}
