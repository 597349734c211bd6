//! Settings for a new pool.

use std::time::Duration;

use crate::alarm::Alarms;
use crate::common::{Settings, Shared};
use crate::lulls::Lulls;
use crate::reaper::Reaper;
use crate::worker::Threads;
use crate::{AfterPanic, ConfigError, Order, PanicReport, Pool, TaskReport, WhenFull};

/// Settings for a new [`Pool`], from [`Pool::builder`].
///
/// ```
/// let pool = pool_sync::Pool::builder()
///     .name("rpc")
///     .max_workers(16)
///     .queue_capacity(1024)
///     .on_panic(|report| eprintln!("{}: {}", report.pool_name(), report.message()))
///     .build()?;
/// assert_eq!(pool.name(), "rpc");
/// # Ok::<(), pool_sync::ConfigError>(())
/// ```
#[must_use]
pub struct Builder {
    settings: Settings,
    threads: Threads,
}

crate::__common_setters!(Builder);

impl Default for Builder {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            threads: Threads {
                keep_alive: Duration::from_secs(10),
                stack_size: None,
                on_start: None,
                on_stop: None,
                reaper: Reaper::new(),
                alarms: Alarms::new(),
                lulls: Lulls::new(),
            },
        }
    }
}

impl Builder {
    /// How many workers [`build`](Self::build) starts, which never expire. The default is 0.
    pub fn min_workers(mut self, min_workers: usize) -> Self {
        self.settings.rules.min_workers = min_workers;
        self
    }

    /// How long an idle worker above the minimum stays. With zero it leaves at once. The default is
    /// 10 seconds.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.settings.rules.keep_alive = !keep_alive.is_zero();
        self.threads.keep_alive = keep_alive;
        self
    }

    /// The size of each worker's stack. The default is that of [`std::thread`].
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.threads.stack_size = Some(bytes);
        self
    }

    /// Calls `hook` on each new worker before its first task, with the number in its thread's name.
    /// Numbers start at 0 and are not reused. If the hook panics, the worker has failed to start.
    pub fn on_worker_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.threads.on_start = Some(Box::new(hook));
        self
    }

    /// Calls `hook` on each worker as it leaves, with its number, unless it failed to start.
    pub fn on_worker_stop(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.threads.on_stop = Some(Box::new(hook));
        self
    }

    /// Makes the pool, and starts its minimum of workers.
    ///
    /// # Errors
    ///
    /// If `max_workers` is 0, `min_workers` is above it or its threads cannot be started, or the
    /// name contains a NUL.
    pub fn build(self) -> Result<Pool, ConfigError> {
        let minimum = self.settings.rules.min_workers;
        let pool = Pool::owning(Shared::new(self.settings, self.threads)?);
        for _ in 0..minimum {
            let start = pool.shared.lock().start_for_minimum();
            if let Some(Err((cause, _))) = start.map(|start| pool.shared.start(start, None)) {
                let error =
                    ConfigError::new("min_workers", minimum, "its threads could not be started");
                return Err(error.caused_by(cause));
            }
        }
        Ok(pool)
    }
}
