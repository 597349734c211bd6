//! Settings, their defaults, and what the public types can do.

use std::error::Error;
use std::fmt::Debug;
use std::time::Duration;

use crate::support::*;

#[test]
fn the_defaults_are_as_documented() {
    by_hand(|ex| {
        let pool = Pool::builder(ex.executor()).build().unwrap();
        let cores = std::thread::available_parallelism().unwrap().get();
        assert_eq!((pool.name(), pool.stats().max_workers), ("pool", cores));
        assert!(!pool.is_closed());

        let log = Log::new();
        pool.set_max_workers(1).unwrap();
        queue(&pool, &log, 0..10_000);
        ex.run();
        assert!(log.events().into_iter().eq(0..10_000));
    });
}

#[test]
fn a_handle_sees_its_pools_name_figures_and_closing() {
    by_hand(|ex| {
        let pool = ex.builder(3).name("rpc").build().unwrap();
        let handle = pool.handle().clone();
        pool.try_execute(ready(())).unwrap();
        assert_eq!(handle.name(), "rpc");
        assert_eq!(handle.stats(), pool.stats());
        assert!(format!("{pool:?}").contains("rpc") && format!("{handle:?}").contains("rpc"));
        pool.close();
        assert!(handle.is_closed());
    });
}

#[test]
fn a_bad_setting_is_named_with_its_value() {
    by_hand(|ex| {
        let zero = ex.builder(0).build().unwrap_err().to_string();
        assert!(zero.contains("max_workers") && zero.contains('0'), "{zero}");
        let nul = ex.builder(1).name("a\0b").build().unwrap_err().to_string();
        assert!(nul.contains("name") && nul.contains("a\\0b"), "{nul}");
    });
}

#[test]
#[should_panic(expected = "max_workers")]
fn new_panics_on_a_limit_of_zero() {
    _ = Pool::new(0, Stepper::new().executor());
}

#[test]
fn the_largest_values_are_valid() {
    everywhere(async |on| {
        let pool = on.bounded(usize::MAX, usize::MAX);
        occupy(&pool, 10).await.open();
        pool.set_max_workers(usize::MAX).unwrap();
        let wide = pool.map(stream::iter(0..3), ready).window(usize::MAX);
        assert_eq!(wide.collect::<Vec<_>>().await, [0, 1, 2]);
        assert_eq!(pool.map(stream::iter(0..3), ready).count().await, 3);
        assert_eq!(pool.shutdown().await.completed, 16);
    });
}

#[test]
fn an_unlimited_pool_starts_everything_at_once() {
    everywhere(async |on| {
        let pool = on.builder(1).unlimited_workers().build().unwrap();
        let gate = occupy(&pool, 200).await;
        assert_eq!((pool.stats().running, pool.stats().queued), (200, 0));
        gate.open();
    });
}

#[test]
fn errors_convert_with_the_question_mark_even_if_the_task_is_not_sync() {
    async fn submit<E>(pool: &Pool) -> Result<u8, E>
    where
        E: From<JoinError> + From<Rejected<BoxFuture<'static, u8>>> + From<ConfigError>,
    {
        pool.set_max_workers(2)?;
        Ok(pool.spawn(ready(7).boxed()).await?.await?)
    }
    by_hand(|ex| {
        let pool = ex.pool(1);
        assert_eq!(ex.finish(submit::<anyhow::Error>(&pool)).unwrap(), 7);
        pool.close();
        let error = ex.finish(submit::<Box<dyn Error + Send + Sync>>(&pool));
        assert!(error.unwrap_err().to_string().contains("closed"));
    });
}

#[test]
fn every_type_and_future_can_cross_threads() {
    fn shared<T: Send + Sync + Debug + Unpin>(value: T) -> T {
        value
    }
    watched("tokio", || {
        let runtime = tokio_multi_thread();
        let pool = shared(Pool::new(2, runtime.handle().clone()));
        let serving = runtime.spawn(async move {
            shared(pool.handle()).execute(ready(())).await.unwrap();
            shared(pool.spawn(ready(())).await.unwrap()).await.unwrap();
            pool.task().label("x").spawn(ready(())).await.unwrap();
            pool.run(ready(())).await.unwrap();
            pool.execute_all([ready(())]).await.unwrap();
            pool.map(stream::iter([()]), ready).count().await;
            let mut group = pool.group();
            group.spawn(ready(())).await.unwrap();
            group.join_next().await.unwrap().unwrap();
            group.join_all().await;
            let limit = Duration::from_secs(60);
            tokio::time::timeout(limit, pool.wait_idle()).await.unwrap();
            pool.shutdown().await
        });
        assert_eq!(runtime.block_on(serving).unwrap().completed, 7);
    });
}
