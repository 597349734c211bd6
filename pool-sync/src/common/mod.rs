//! What `pool-sync` and `pool-async` share beyond the rules. Not a public interface.
//!
//! Every operation here has one form: lock, apply a transition of [`pool_core::Core`], unlock, act.
//! Three rules keep that free of deadlock:
//!
//! 1. No user code runs under any lock (P8). That includes cloning or dropping a waker.
//! 2. Locks nest in one order: a scope's list of guests, the core's, and then the inbox's or one that
//!    guards plain data, to deliver a result (P13), raise a flag (P7) or note what was handed back.
//! 3. All of a task's user code has run before its slot is freed, except the wake of its joiner.

#![allow(missing_docs, missing_debug_implementations)]

mod arrivals;
mod batch;
mod callback;
mod control;
mod ending;
mod errors;
mod guarded;
mod handed_back;
mod handout;
mod job;
mod joiner;
mod locks;
mod mailbox;
mod member;
mod removal;
mod report;
mod results;
mod returns;
mod roster;
mod settings;
mod shared;
mod slot;
mod states;
mod stored;
mod submission;
mod submit;
mod trace;
mod wanted;
mod window;

#[cfg_attr(pool_model, path = "../../../verification/shadow/platform.rs")]
pub mod platform;

pub use batch::Batch;
pub use ending::{Ending, Place};
pub use errors::{Cause, ConfigError, JoinError, Rejected};
pub(crate) use guarded::Padded;
pub use guarded::{Guarded, Key};
pub use handed_back::HandedBack;
pub use handout::Handout;
pub use job::{Details, Entry, Job, Nowhere, Payload, Runs, Sink};
pub use joiner::{Joiner, OnDrop};
pub use locks::{Feed, Locked, Search};
pub use mailbox::Cutoff;
pub use member::{Member, Members};
pub(crate) use report::quietly;
pub use report::{PanicReport, TaskReport};
pub use returns::{Keeper, Returns};
pub use settings::Settings;
pub use shared::{Hook, Runtime, Shared};
pub use slot::Slot;
pub use states::States;
pub use submission::{Accepted, Answer, Refusal, Submission, Terms, Waiting};
pub use submit::Options;
pub use trace::{worker_started, worker_stopped};
pub use wanted::Wanted;
pub use window::Window;
