//! A pool for futures on any executor: at most N at once, a bounded backlog, and a clean shutdown.
//! It follows the same rules as `pool-sync`, and its races are checked on the code that ships.
//!
//! ```
//! # futures_lite::future::block_on(async {
//! let pool = pool_async::Pool::new(64, pool_async::Threads::new(2));
//!
//! let answer = pool.spawn(async { 6 * 7 }).await?;
//! assert_eq!(answer.await?, 42);
//!
//! pool.shutdown().await;
//! # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
//! ```
//!
//! A *worker* is a task on the [`Executor`]. It runs futures from the queue one after another,
//! yields after a bounded batch, and leaves when none wait.
//!
//! | To | See |
//! |---|---|
//! | size a pool, bound its queue, add hooks | [`Builder`] |
//! | submit, compose and observe | [`Handle`], whose methods a [`Pool`] has too |
//! | give a task a label, a priority or an interrupt hook | [`TaskBuilder`] |
//! | await a result, or cancel | [`JoinHandle`] |
//! | resize, pause and shut down | [`Pool`] |
//!
//! Every `async` method may be dropped at any await, so a time limit is the executor's own timeout
//! around it.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `threads` (default) | `Threads`, an executor that needs no runtime |
//! | `tokio` | [`Executor`] for `tokio::runtime::Handle` |
//! | `smol` | [`Executor`] for `Arc<async_executor::Executor<'static>>` |
//! | `tracing` | A task runs in its submitter's span; events under the target `pool` |

mod builder;
mod courier;
mod current;
mod executor;
mod group;
mod handle;
mod join;
mod map;
mod pool;
mod standby;
mod task;
mod task_builder;
mod wishes;
mod worker;

pub use builder::Builder;
pub use executor::Executor;
#[cfg(feature = "threads")]
pub use executor::Threads;
pub use group::Group;
pub use handle::Handle;
pub use join::JoinHandle;
pub use map::{ItemFn, Map};
pub use pool::{Pool, Unrun};
pub use pool_core::{Admitted, AfterPanic, Order, Outcome, Priority, Reason, Stats, WhenFull};
pub use pool_sync::{ConfigError, JoinError, PanicReport, Rejected, TaskReport};
pub use task_builder::TaskBuilder;
pub use worker::Worker;
