//! The `tracing` feature, and what stands in for it when it is off.

use pool_core::Reason;

use super::{PanicReport, Runtime, Shared};

#[cfg(feature = "tracing")]
pub(super) use tracing::Span;

#[cfg(not(feature = "tracing"))]
pub(super) struct Span;

#[cfg(not(feature = "tracing"))]
impl Span {
    pub fn current() -> Self {
        Self
    }

    pub fn none() -> Self {
        Self
    }

    pub fn is_none(&self) -> bool {
        true
    }

    pub fn enter(&self) -> &Self {
        self
    }
}

/// A subscriber is user code, so its panics are contained too.
macro_rules! event {
    ($level:ident, $message:literal, $($field:ident = $value:expr),*) => {
        #[cfg(feature = "tracing")]
        super::report::quietly(|| tracing::$level!(target: "pool", $($field = $value,)* $message));
        #[cfg(not(feature = "tracing"))]
        let _ = || ($($value,)*);
    };
}

pub fn worker_started<R: Runtime>(pool: &Shared<R>, number: u64) {
    event!(debug, "worker started", pool = pool.name(), worker = number);
}

pub fn worker_stopped<R: Runtime>(pool: &Shared<R>, number: u64) {
    event!(debug, "worker stopped", pool = pool.name(), worker = number);
}

pub(super) fn start_failed(pool: &str, cause: &std::io::Error) {
    event!(
        error,
        "worker could not be started",
        pool = pool,
        cause = cause.to_string()
    );
}

pub(super) fn refused(pool: &str, reason: Reason) {
    event!(
        debug,
        "task refused",
        pool = pool,
        reason = reason.to_string()
    );
}

pub(super) fn panicked(report: &PanicReport<'_>) {
    event!(
        error,
        "task panicked",
        pool = report.pool_name(),
        label = report.label(),
        panic = report.message()
    );
}
