//! What a user of pool-async can rely on, through its public API alone.
//!
//! A test inside `everywhere` runs on each supported executor. A test inside `by_hand` polls the
//! workers itself, so it can assert exact orders, and that something has *not* happened.

#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

mod support;

mod back_pressure;
mod building;
mod busy_threads;
mod cancelling;
mod executors;
mod floods;
mod giving_up;
mod groups;
mod limit;
mod maps;
mod maps_at_a_full_queue;
mod nesting;
mod order;
mod panics;
mod reentrancy;
mod reports;
mod shutdown;
mod spans;
mod submitting;
mod yielding;
