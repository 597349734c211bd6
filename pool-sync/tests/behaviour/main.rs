//! What a user of `pool-sync` can rely on, shown through its public interface on real threads.

#![allow(clippy::disallowed_types, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

mod abort;
mod ancestors;
mod back_pressure;
mod batches;
mod building;
mod cancelling;
mod captures;
mod failed_starts;
mod feeds;
mod global;
mod groups;
mod handles;
mod maps;
mod nesting;
mod ordering;
mod own_threads;
mod panics;
mod reentry;
mod reports;
mod run;
mod scopes;
mod shutdown;
#[cfg(feature = "tracing")]
mod spans;
mod submitting;
mod workers;
