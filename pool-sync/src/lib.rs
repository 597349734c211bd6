//! A thread pool with back-pressure, cancellation, scopes, streaming maps and clean shutdown, whose
//! races are checked on the code that ships.
//!
//! ```
//! let pool = pool_sync::Pool::new(8);
//!
//! let answer = pool.spawn(|| 6 * 7)?;
//! assert_eq!(answer.join()?, 42);
//!
//! let squares: Vec<u32> = pool.map(1..=4, |n| n * n).collect();
//! assert_eq!(squares, [1, 4, 9, 16]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | size a pool, bound its queue, add hooks | [`Builder`] |
//! | submit, compose and observe | [`Handle`], whose methods a [`Pool`] has too |
//! | give a task a label, a priority, a time limit or an interrupt hook | [`TaskBuilder`] |
//! | wait for a result, or cancel | [`JoinHandle`] |
//! | resize, pause and shut down | [`Pool`] |
//!
//! # Features
//!
//! `tracing`: a task runs in its submitter's span, and the pool emits events under the target
//! `pool` for worker start and stop, refusals and panics.
//!
//! # Panics in tasks
//!
//! A panic goes to the task's handle and to [`Builder::on_panic`], and the pool carries on. In a
//! program built with `panic = "abort"` nothing can be caught, so a panic ends the process.

mod admit;
mod alarm;
mod builder;
#[doc(hidden)]
pub mod common;
mod current;
mod feed;
mod function;
mod global;
mod group;
mod handle;
mod join;
mod lulls;
mod map;
mod parker;
mod pool;
mod reaper;
mod rest;
mod scope;
mod spinner;
mod standby;
mod task;
mod task_builder;
mod worker;

pub use builder::Builder;
pub use common::{ConfigError, JoinError, PanicReport, Rejected, TaskReport};
pub use current::is_interrupted;
pub use global::{global, set_global};
pub use group::Group;
pub use handle::Handle;
pub use join::JoinHandle;
pub use map::Map;
pub use pool::{Pool, TimedOut, Unrun};
pub use pool_core::{Admitted, AfterPanic, Order, Outcome, Priority, Reason, Stats, WhenFull};
pub use scope::{Scope, ScopedJoinHandle};
pub use task::Task;
pub use task_builder::TaskBuilder;
