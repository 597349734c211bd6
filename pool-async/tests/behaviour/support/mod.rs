//! Executors to test on, and the signals and stock tasks that tests are written with.

mod runtimes;
mod signals;
mod stepper;
mod tasks;

pub use std::future::{pending, poll_fn, ready};
pub use std::sync::{Arc, Mutex, OnceLock};
pub use std::task::{Context, Poll, Waker};

pub use futures::future::{BoxFuture, join_all};
pub use futures::{FutureExt, StreamExt, stream};
pub use futures_lite::future::{block_on, poll_once, yield_now};
pub use pool_async::*;

pub use runtimes::{On, everywhere, tokio_current_thread, tokio_multi_thread, watched};
pub use signals::{Count, Gate, Gauge, Log, OnDrop};
pub use stepper::{Probe, Spawning, Stepper, by_hand, waker};
pub use tasks::*;
