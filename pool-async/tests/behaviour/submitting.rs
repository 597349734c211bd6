//! The ways in, and what a result implies (P1, P13).

use std::marker::PhantomPinned;
use std::{ptr, thread};

use crate::support::*;

#[test]
fn every_way_in_runs_its_task_once() {
    everywhere(async |on| {
        let (pool, log) = (on.pool(32), Log::new());
        let handle = pool.handle();
        pool.execute(log.task(0)).await.unwrap();
        handle.try_execute(log.task(1)).unwrap();
        pool.task().execute(log.task(2)).await.unwrap();
        handle.task().try_execute(log.task(3)).unwrap();
        let batch = [log.task(4), log.task(5)];
        handle.execute_all(batch).await.unwrap();
        let results = [
            handle.spawn(log.task(6)).await.unwrap().await,
            pool.try_spawn(log.task(7)).unwrap().await,
            handle.try_start(log.task(8)).unwrap().await,
            pool.run(log.task(9)).await,
            pool.task().spawn(log.task(10)).await.unwrap().await,
            pool.task().try_spawn(log.task(11)).unwrap().await,
            pool.task().try_start(log.task(12)).unwrap().await,
            handle.task().run(log.task(13)).await,
        ];
        assert!(results.into_iter().map(Result::unwrap).eq(6..14));
        assert_eq!(fates(pool.shutdown().await), [14, 0, 0]);
        let mut ran = log.events();
        ran.sort_unstable();
        assert!(ran.into_iter().eq(0..14));
    });
}

#[test]
fn a_submission_says_whether_a_slot_was_free() {
    everywhere(async |on| {
        let (pool, gate) = (on.pool(2), Gate::new());
        assert_eq!(pool.execute(gate.wait()).await.unwrap(), Admitted::Started);
        assert_eq!(pool.try_execute(gate.wait()).unwrap(), Admitted::Started);
        assert_eq!(pool.execute(gate.wait()).await.unwrap(), Admitted::Queued);
        assert_eq!(pool.try_execute(gate.wait()).unwrap(), Admitted::Queued);
        assert_eq!((pool.stats().running, pool.stats().queued), (2, 2));
        gate.open();
    });
}

#[test]
fn a_refused_task_comes_back_whole() {
    everywhere(async |on| {
        let (pool, log) = (on.bounded(1, 0), Log::new());
        let gate = occupy(&pool, 1).await;
        let mut refused = vec![
            pool.try_start(log.task(0)).unwrap_err(),
            pool.try_spawn(log.task(1)).unwrap_err(),
            pool.try_execute(log.task(2)).unwrap_err(),
        ];
        pool.close();
        refused.push(pool.spawn(log.task(3)).await.unwrap_err());
        refused.push(pool.execute(log.task(4)).await.unwrap_err());
        gate.open();
        assert_eq!(pool.shutdown().await.rejected, 5);

        use Reason::{Busy, Closed, Full};
        let reasons: Vec<_> = refused.iter().map(Rejected::reason).collect();
        assert_eq!(reasons, [Busy, Full, Full, Closed, Closed]);
        assert_eq!(log.events(), []);
        let outputs = join_all(refused.into_iter().map(Rejected::into_task)).await;
        assert_eq!(outputs, [0, 1, 2, 3, 4]);
    });
}

#[test]
fn try_start_never_queues() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        pool.try_start(ready(())).unwrap();
        assert_eq!(refusal(pool.try_start(ready(()))), Reason::Busy);
        assert_eq!(pool.stats().queued, 0);
    });
}

#[test]
fn a_task_is_never_polled_by_its_submitter() {
    by_hand(|ex| {
        let (pool, ran) = (ex.pool(4), Count::new());
        at_once(pool.execute(ran.task(()))).unwrap();
        let handle = Probe::waiting(at_once(pool.spawn(ran.task(()))).unwrap());
        assert_eq!(ran.get(), 0);
        ex.run();
        handle.output().unwrap();
        assert_eq!(ran.get(), 2);
    });
}

#[test]
fn the_try_forms_work_from_threads_without_a_runtime() {
    everywhere(async |on| {
        let (pool, ran) = (on.pool(3), Count::new());
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| queue(&pool, &ran, [(); 500]));
            }
        });
        assert_eq!(pool.shutdown().await.completed, 2000);
        assert_eq!(ran.get(), 2000);
    });
}

#[test]
fn a_result_implies_dropped_captures_a_count_and_a_free_slot() {
    everywhere(async |on| {
        let (pool, drops) = (on.pool(1), Count::new());
        for round in 1..=500 {
            let task = holding(drops.guard(), ready(()));
            let mut handle = pool.try_start(task).unwrap();
            (&mut handle).await.unwrap();
            let stats = pool.stats();
            assert!(handle.is_finished());
            assert_eq!((drops.get(), stats.running), (round, 0));
            assert_eq!(stats.completed, round as u64);
        }
    });
}

#[test]
fn wait_idle_implies_dropped_captures_and_outputs_and_leaves_the_pool_open() {
    everywhere(async |on| {
        let (pool, drops) = (on.pool(2), Count::new());
        for round in 1..=200 {
            for _ in 0..3 {
                let task = holding(drops.guard(), ready(drops.guard()));
                pool.try_execute(task).unwrap();
            }
            pool.wait_idle().await;
            assert_eq!((drops.get(), pool.stats().running), (round * 6, 0));
        }
    });
}

#[test]
fn wait_idle_wakes_every_waiter_once_the_last_task_ends() {
    by_hand(|ex| {
        let pool = ex.pool(2);
        at_once(pool.wait_idle());
        let gates = [(); 2].map(|()| ex.finish(occupy(&pool, 1)));
        let mut waiters = [(); 3].map(|()| Probe::waiting(pool.wait_idle()));
        gates[0].open();
        ex.run();
        assert!(waiters[0].poll().is_none());
        gates[1].open();
        ex.run();
        waiters.into_iter().for_each(Probe::output);
    });
}

#[test]
fn a_handle_wakes_whoever_polled_it_last() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        let mut handle = pool.try_spawn(ready(7)).unwrap();
        let first = Probe::waiting(&mut handle);
        drop(first);
        assert!(!handle.is_finished());
        let second = Probe::waiting(handle);
        ex.run();
        assert_eq!(second.output().unwrap(), 7);
    });
}

#[test]
fn a_dropped_handle_detaches_its_task_and_the_output_is_dropped_once() {
    by_hand(|ex| {
        let (pool, drops) = (ex.pool(1), Count::new());
        let [early, late] = [(); 2].map(|()| pool.try_spawn(ready(drops.guard())).unwrap());
        drop(early);
        ex.run();
        assert_eq!((drops.get(), pool.stats().completed), (1, 2));
        drop(late);
        assert_eq!(drops.get(), 2);
    });
}

#[test]
fn run_is_lazy_and_outlives_its_pool() {
    by_hand(|ex| {
        let (pool, ran) = (ex.pool(1), Count::new());
        let run = pool.run(ran.task(()));
        ex.run();
        drop(pool);
        let error = ex.finish(run).unwrap_err();
        assert_eq!(error.rejected(), Some(Reason::Closed));
        assert!(!error.is_cancelled() && !error.is_panic());
        assert_eq!((ran.get(), ex.offered()), (0, 0));
    });
}

/// A future that reports whether it kept one aligned address from its first poll to its drop.
struct Anchored<T> {
    padding: T,
    home: OnceLock<usize>,
    sound: Log<bool>,
    _pinned: PhantomPinned,
}

impl<T> Anchored<T> {
    fn check(&self) {
        let here = ptr::from_ref(&self.padding).addr();
        let home = *self.home.get_or_init(|| here);
        self.sound
            .push(here == home && here.is_multiple_of(align_of::<T>()));
    }
}

impl<T> Future for Anchored<T> {
    type Output = ();

    fn poll(self: std::pin::Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let first = self.home.get().is_none();
        self.check();
        if first {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    }
}

impl<T> Drop for Anchored<T> {
    fn drop(&mut self) {
        self.check();
    }
}

#[test]
fn futures_of_any_size_and_alignment_stay_pinned() {
    #[derive(Clone, Copy)]
    #[repr(align(256))]
    struct Aligned(#[expect(dead_code)] u8);

    async fn check<T: Copy + Send + 'static>(pool: &Pool, padding: T) {
        let sound = Log::new();
        let anchored = || Anchored {
            padding,
            home: OnceLock::new(),
            sound: sound.clone(),
            _pinned: PhantomPinned,
        };
        for _ in 0..20 {
            pool.try_execute(anchored()).unwrap();
            pool.try_spawn(anchored()).unwrap();
        }
        let guest = anchored();
        inside(pool, |own| own.run(guest)).await.unwrap();
        pool.wait_idle().await;
        assert_eq!(sound.events(), [true; 41 * 3]);
    }
    everywhere(async |on| {
        let pool = on.pool(2);
        check(&pool, ()).await;
        check(&pool, [1_u8; 100]).await;
        check(&pool, [1_u8; 10_000]).await;
        check(&pool, Aligned(1)).await;
    });
}

#[test]
fn a_waker_that_outlives_its_task_and_the_pool_is_harmless() {
    everywhere(async |on| {
        let pool = on.pool(1);
        let own_waker = poll_fn(|cx| Poll::Ready(cx.waker().clone()));
        let (first, next) = (pool.try_spawn(own_waker).unwrap(), Gate::new());
        let second = pool.try_spawn(next.then(ready(7))).unwrap();
        let stale = first.await.unwrap();
        stale.wake_by_ref();
        next.open();
        assert_eq!(second.await.unwrap(), 7);
        assert_eq!(pool.shutdown().await.completed, 2);
        drop(pool);
        stale.wake();
    });
}

#[test]
fn execute_all_keeps_order_and_waits_for_room() {
    everywhere(async |on| {
        for capacity in [0, 3, usize::MAX] {
            let (pool, log) = (on.bounded(1, capacity), Log::new());
            pool.execute_all((0..0).map(|n| log.task(n))).await.unwrap();
            let tasks = (0..1000).map(|n| log.task(n));
            pool.execute_all(tasks).await.unwrap();
            assert!(pool.stats().queued <= capacity);
            pool.wait_idle().await;
            assert!(log.events().into_iter().eq(0..1000));
        }
    });
}

#[test]
fn execute_all_hands_back_all_that_were_not_accepted() {
    by_hand(|ex| {
        let (pool, log) = (ex.bounded(1, 2), Log::new());
        let batch = Probe::waiting(pool.execute_all((0..1000).map(|n| log.task(n))));
        pool.close();
        let rejected = batch.output().unwrap_err();
        assert_eq!(rejected.reason(), Reason::Closed);
        ex.run();
        assert_eq!(log.events(), [0, 1, 2]);
        assert!(rejected.into_task().into_iter().map(at_once).eq(3..1000));
    });
}
