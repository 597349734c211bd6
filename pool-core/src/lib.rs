//! The rules of a worker pool, as a pure state machine.
//!
//! Programs depend on `pool-sync` or `pool-async`, which re-export what they need from here. This
//! crate is for those who audit the rules or write a runtime of their own.
//!
//! [`Core`] has no threads, locks or clocks. A runtime keeps it under a lock, applies one
//! transition, unlocks, and then carries out the [`Effects`] that the transition returned. The
//! core is generic over the task `T`, the waker `W` and the interrupt hook `H`. It hands every one
//! of them back and drops none, so no destructor runs under the runtime's lock.
//!
//! # The model
//!
//! A pool has `max_workers` *slots*. An accepted task is in one of four places:
//!
//! | Place | Holds a slot | Leaves by |
//! |---|---|---|
//! | *queued* | no | [`Core::next`], [`Core::finish`], or being removed |
//! | *ready*: admitted to a free slot, not yet picked up | yes | the same |
//! | *running* on a worker | yes | [`Core::finish`] |
//! | *loose*: a guest, or removed and not yet dropped | no | [`Core::finish_guest`], [`Core::settle`] |
//!
//! Tasks are never addressed to a particular worker. While a task could start, one worker is on
//! its way, and it calls the next when it arrives and finds more. [`Core::check`] states this and
//! every other invariant.
//!
//! ```
//! use pool_core::{Call, Core, Next, Outcome, Request, Rules, Verdict, Waiter};
//!
//! let mut core = Core::<&str, (), ()>::new(Rules::new(1)).unwrap();
//! let (verdict, effects) = core.submit("task", Request::default(), &mut Waiter::new());
//! assert!(matches!(verdict, Verdict::Accepted { .. }));
//!
//! let Some(Call::Start(start)) = effects.call else { unreachable!() };
//! core.set_waker(start.worker, ());
//! assert!(matches!(core.next(start.worker).0, Next::Run(_, "task")));
//! assert!(matches!(core.finish(start.worker, Outcome::Completed).0, Next::Idle { .. }));
//! ```

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod admission;
mod control;
mod effects;
mod feed;
mod inbox;
mod invariants;
mod lane;
mod queue;
mod removal;
mod repool;
mod rules;
mod search;
mod shortcuts;
mod snapshot;
mod standby;
mod start;
mod state;
mod stats;
mod waiters;
mod workers;

pub use admission::{Admitted, Mode, Origin, Reason, Request, Verdict};
pub use control::{Aborted, Condition, Stage};
pub use effects::{Call, Effects};
pub use inbox::Inbox;
pub use lane::{Lane, warm};
pub use removal::{Cancelled, Removed};
pub use repool::Next;
pub use rules::{AfterPanic, InvalidLimit, Order, Priority, Rules, WhenFull};
pub use snapshot::{Snapshot, WorkerSnapshot};
pub use standby::Progress;
pub use start::{FailedStart, Start, Supply};
pub use state::{Core, Ticket};
pub use stats::{Outcome, Stats};
pub use waiters::Waiter;
pub use workers::{WorkerId, WorkerState};
