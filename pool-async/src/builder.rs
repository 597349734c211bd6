//! Settings for a new pool.

use pool_sync::common::{Settings, Shared};

use crate::executor::Futures;
use crate::{
    AfterPanic, ConfigError, Executor, Handle, Order, PanicReport, Pool, TaskReport, WhenFull,
};

/// Settings for a new [`Pool`], from [`Pool::builder`].
///
/// ```
/// let pool = pool_async::Pool::builder(pool_async::Threads::new(2))
///     .name("fetch")
///     .max_workers(64)
///     .queue_capacity(1024)
///     .build()?;
/// assert_eq!(pool.stats().max_workers, 64);
/// # Ok::<(), pool_async::ConfigError>(())
/// ```
#[must_use]
pub struct Builder {
    settings: Settings,
    futures: Futures,
}

pool_sync::__common_setters!(Builder);

impl Builder {
    pub(crate) fn new(executor: impl Executor) -> Self {
        let mut settings = Settings::default();
        settings.rules.keep_alive = false;
        let futures = Futures(executor.for_pool());
        Self { settings, futures }
    }

    /// Makes the pool.
    ///
    /// # Errors
    ///
    /// If `max_workers` is 0, or the name contains a NUL.
    pub fn build(self) -> Result<Pool, ConfigError> {
        let shared = Shared::new(self.settings, self.futures)?;
        Ok(Pool(Handle { shared }))
    }
}
