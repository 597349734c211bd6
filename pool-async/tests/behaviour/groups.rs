//! Groups of tasks.

use crate::support::*;

#[test]
fn join_next_gives_results_as_they_finish_and_then_none() {
    everywhere(async |on| {
        let (pool, gates) = (on.pool(3), [(); 3].map(|()| Gate::new()));
        let mut group = pool.group();
        assert!(group.is_empty() && group.join_next().await.is_none());
        for (n, gate) in gates.iter().enumerate() {
            let admitted = group.spawn(gate.then(ready(n))).await;
            assert_eq!(admitted.unwrap(), Admitted::Started);
        }
        for (left, n) in [(3, 2), (2, 0), (1, 1)] {
            assert_eq!(group.len(), left);
            gates[n].open();
            assert_eq!(group.join_next().await.unwrap().unwrap(), n);
        }
        assert!(group.is_empty() && group.join_next().await.is_none());
    });
}

#[test]
fn results_that_pile_up_keep_their_order_of_finishing() {
    by_hand(|ex| {
        let pool = ex.builder(1).order(Order::Lifo).build().unwrap();
        let mut group = pool.group();
        (0..4).for_each(|n| _ = group.try_spawn(ready(n)).unwrap());
        ex.run();
        let results = [(); 4].map(|()| at_once(group.join_next()).unwrap().unwrap());
        assert_eq!(results, [0, 3, 2, 1]);
    });
}

#[test]
fn join_all_gives_the_remaining_results_in_spawn_order() {
    everywhere(async |on| {
        let (pool, gate) = (on.pool(4), Gate::new());
        let mut group = pool.group();
        group.try_spawn(ready(0).boxed()).unwrap();
        group.try_spawn(gate.then(ready(1))).unwrap();
        assert_eq!(group.join_next().await.unwrap().unwrap(), 0);
        group.try_spawn(async { boom() }.boxed()).unwrap();
        group
            .try_spawn(async move { gate.open() }.map(|()| 3).boxed())
            .unwrap();
        let results = group.join_all().await.into_iter();
        let results: Vec<_> = results.map(|r| r.map_err(|e| e.is_panic())).collect();
        assert_eq!(results, [Ok(1), Err(true), Ok(3)]);
    });
}

#[test]
fn a_refused_or_abandoned_spawn_adds_no_member() {
    by_hand(|ex| {
        let pool = ex.bounded(1, 0);
        let mut group = pool.group();
        group.try_spawn(ready(0)).unwrap();
        assert_eq!(refusal(group.try_spawn(ready(1))), Reason::Full);
        drop(Probe::waiting(group.spawn(ready(2))));
        pool.close();
        let refused = at_once(group.spawn(ready(3))).unwrap_err();
        assert_eq!((at_once(refused.into_task()), group.len()), (3, 1));
        assert_eq!(ex.finish(group.join_all()).len(), 1);
    });
}

#[test]
fn dropping_join_next_at_any_point_loses_no_result() {
    by_hand(|ex| {
        let pool = ex.pool(2);
        let mut group = pool.group();
        for n in 0..10 {
            group.try_spawn(yield_now().map(move |()| n)).unwrap();
        }
        let mut results = Vec::new();
        while !group.is_empty() {
            let mut next = Probe::new(group.join_next());
            results.extend(next.poll().flatten().map(Result::unwrap));
            ex.step();
        }
        results.sort_unstable();
        assert!(results.into_iter().eq(0..10));
    });
}

#[test]
fn a_cancelled_group_ends_and_spares_other_tasks_and_later_members() {
    everywhere(async |on| {
        let (pool, started) = (on.pool(2), Count::new());
        let mut group = pool.group();
        (0..5).for_each(|_| _ = group.try_spawn(endless(&started)).unwrap());
        let other = pool.try_spawn(ready(7)).unwrap();
        started.reached(2).await;
        group.cancel();
        group.try_spawn(ready(()).boxed()).unwrap();
        let mut results = group.join_all().await;
        results.pop().unwrap().unwrap();
        assert_eq!(results.into_iter().map(assert_cancelled).count(), 5);
        assert_eq!(other.await.unwrap(), 7);
    });
}

#[test]
fn dropping_a_group_cancels_its_members() {
    everywhere(async |on| {
        let (pool, started, drops) = (on.pool(2), Count::new(), Count::new());
        let mut group = pool.group();
        for _ in 0..5 {
            group
                .try_spawn(holding(drops.guard(), endless(&started)))
                .unwrap();
        }
        started.reached(2).await;
        drop(group);
        pool.wait_idle().await;
        assert_eq!((drops.get(), fates(pool.stats())), (5, [0, 0, 5]));
    });
}

#[test]
fn cancelling_a_group_starts_none_of_its_queued_members() {
    everywhere(async |on| {
        let (pool, started) = (on.pool(2), Count::new());
        let mut group = pool.group();
        (0..2000).for_each(|_| _ = group.try_spawn(endless(&started)).unwrap());
        started.reached(2).await;
        group.cancel();
        pool.wait_idle().await;
        assert_eq!(started.get(), 2);
    });
}

#[test]
fn a_group_whose_members_are_discarded_ends() {
    by_hand(|ex| {
        let pool = shedding(ex, 1, 1);
        let _gate = ex.finish(occupy(&pool, 1));
        let mut group = pool.group();
        group.try_spawn(ready(())).unwrap();
        let next = Probe::waiting(group.join_next());
        at_once(pool.execute(ready(()))).unwrap();
        assert_cancelled(next.output().unwrap());
        assert!(group.is_empty());
    });
}

#[test]
fn a_member_handed_back_resolves_when_it_is_run_or_dropped() {
    by_hand(|ex| {
        let pool = ex.pool(1);
        let mut group = pool.group();
        for task in [pending().boxed(), ready(1).boxed(), ready(2).boxed()] {
            group.try_spawn(task).unwrap();
        }
        ex.run();
        let mut unrun = pool.shutdown_now();
        ex.run();
        let all = Probe::waiting(group.join_all());
        at_once(unrun.remove(0).run());
        drop(unrun);
        let results: Vec<_> = all.output().into_iter().map(Result::ok).collect();
        assert_eq!(results, [None, Some(1), None]);
    });
}

#[test]
fn groups_nest_in_a_pool_of_one() {
    everywhere(async |on| {
        let (pool, gauge) = (on.bounded(1, 0), Gauge::default());
        let members = gauge.clone();
        let joined = inside(&pool, async move |own| {
            let mut group = own.group();
            for _ in 0..200 {
                group.spawn(members.task()).await.unwrap();
            }
            for _ in 0..100 {
                group.join_next().await.unwrap().unwrap();
            }
            group.join_all().await.into_iter().flatten().count()
        });
        assert_eq!((joined.await, gauge.peak()), (100, 1));
    });
}

/// A scan of the members in each call would take billions of steps here, and meet the watchdog.
#[test]
fn join_next_does_not_scan_the_members() {
    const MEMBERS: usize = 100_000;
    by_hand(|ex| {
        let pool = ex.pool(1);
        let drain = async |own: Handle| {
            let mut group = own.group();
            (0..MEMBERS).for_each(|n| _ = group.try_spawn(ready(n)).unwrap());
            let mut sum = 0;
            while let Some(result) = group.join_next().await {
                sum += result.unwrap() + 1;
            }
            sum
        };
        assert_eq!(ex.finish(drain(pool.handle())), (1..=MEMBERS).sum());
        assert_eq!(ex.finish(inside(&pool, drain)), (1..=MEMBERS).sum());
    });
}

/// A group keeps its members in runs of up to 64 that no other submission came between.
#[test]
fn members_among_other_tasks_end_fail_and_are_cancelled_each_in_its_place() {
    by_hand(|ex| {
        let fails = |n| n % 64 < 2;
        for run in [1, 2, 63, 64, 65, 200] {
            let (pool, others) = (ex.pool(1), Count::new());
            let mut group = pool.group();
            for n in 0..200 {
                (n % run == 0).then(|| pool.try_execute(others.task(())).unwrap());
                let member = async move {
                    match n {
                        130 => pending().await,
                        n if fails(n) => boom(),
                        n => n,
                    }
                };
                group.try_spawn(member).unwrap();
            }
            ex.run();
            (0..70).for_each(|_| _ = at_once(group.join_next()).unwrap());
            group.cancel();
            let results = ex.finish(group.join_all()).into_iter();
            let expected = (70..200).map(|n| match n {
                130.. => Err(false),
                n if fails(n) => Err(true),
                n => Ok(n),
            });
            assert!(results.map(|r| r.map_err(|e| e.is_panic())).eq(expected));
            ex.finish(pool.wait_idle());
            assert_eq!(others.get(), 200_usize.div_ceil(run));
        }
    });
}
