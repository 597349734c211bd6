//! The process-wide pool.

use crate::{Handle, Pool};

/// Tasks that block spend their time asleep, so the limit is far above the number of cores.
const WORKERS: usize = 512;

#[allow(clippy::disallowed_types)] // A static outlives any one run of a checker.
static GLOBAL: std::sync::OnceLock<Pool> = std::sync::OnceLock::new();

/// The process-wide pool, made on first use.
///
/// Unless [`set_global`] came first, it is named `global` and runs up to 512 tasks at once, which
/// suits blocking work. Process exit does not wait for its tasks.
///
/// ```
/// assert_eq!(pool_sync::global().spawn(|| 6 * 7)?.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn global() -> &'static Handle {
    GLOBAL.get_or_init(|| {
        let builder = Pool::builder().name("global").max_workers(WORKERS);
        builder.build().expect("the settings are valid")
    })
}

/// Makes `pool` the [`global`] pool.
///
/// # Errors
///
/// Gives `pool` back if the global pool has been set or used already.
pub fn set_global(pool: Pool) -> Result<(), Pool> {
    GLOBAL.set(pool)
}
