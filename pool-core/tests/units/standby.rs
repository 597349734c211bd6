//! Who may stand by, and when the pool calls on a worker that does.

use pool_core::{Call, Core, Next, Order, Outcome, Request, Rules, Waiter, WorkerId};

type Pool = Core<(), WorkerId, ()>;

fn submit(core: &mut Pool) -> Option<Call<WorkerId>> {
    let (_, effects) = core.submit((), Request::default(), &mut Waiter::new());
    effects.call
}

fn runs(core: &mut Pool, worker: WorkerId) -> bool {
    matches!(core.next(worker).0, Next::Run(..))
}

#[track_caller]
fn assert_wakes(call: Option<Call<WorkerId>>, worker: WorkerId) {
    let right = matches!(call, Some(Call::Wake(woken)) if woken == worker);
    assert!(right, "{call:?}");
}

/// A pool with slots to spare, whose first worker runs and whose second has been called for a
/// task. The others are idle, the third most recently.
fn one_called<const N: usize>() -> (Pool, [WorkerId; N]) {
    one_called_above(0)
}

fn one_called_above<const N: usize>(min_workers: usize) -> (Pool, [WorkerId; N]) {
    let rules = Rules {
        min_workers,
        ..Rules::new(8)
    };
    let mut core = Pool::new(rules).unwrap();
    let workers = [(); N].map(|()| {
        let Some(Call::Start(start)) = submit(&mut core) else {
            panic!("every other worker is running");
        };
        core.set_waker(start.worker, start.worker);
        assert!(runs(&mut core, start.worker));
        start.worker
    });
    for &worker in workers[1..].iter().rev() {
        assert!(core.finish(worker, Outcome::Completed).1.is_empty());
    }
    assert_wakes(submit(&mut core), workers[1]);
    (core, workers)
}

#[test]
fn only_one_called_worker_may_stand_by() {
    let (mut core, workers) = one_called::<3>();
    assert_eq!(
        workers.map(|it| core.can_stand_by(it)),
        [false, true, false]
    );
    core.stand_by(workers[1]);
    submit(&mut core);
    assert_wakes(core.reinforce().call, workers[2]);
    assert_eq!(workers.map(|it| core.can_stand_by(it)), [false; 3]);
    assert!(runs(&mut core, workers[1]));
    assert!(core.can_stand_by(workers[2]));
}

#[test]
fn no_worker_stands_by_while_none_runs() {
    let (mut core, [running, called]) = one_called();
    core.condemn(running);
    assert!(core.finish(running, Outcome::Completed).1.is_empty());
    assert!(!core.can_stand_by(called));
}

#[test]
fn no_other_is_called_until_it_comes_back() {
    let (mut core, [_, standby, idle]) = one_called();
    core.stand_by(standby);
    assert!(submit(&mut core).is_none());
    let (next, effects) = core.next(standby);
    assert!(matches!(next, Next::Run(..)));
    assert_wakes(effects.call, idle);
}

#[test]
fn it_is_woken_rather_than_a_worker_started_when_the_last_running_one_is_lost() {
    let (mut core, [running, standby]) = one_called();
    core.stand_by(standby);
    core.condemn(running);
    assert_wakes(core.finish(running, Outcome::Completed).1.call, standby);
    assert!(runs(&mut core, standby));
}

#[test]
fn it_is_no_replacement_for_a_worker_that_the_minimum_needs() {
    let (mut core, [running, standby]) = one_called_above(2);
    core.stand_by(standby);
    core.condemn(running);
    let (_, effects) = core.finish(running, Outcome::Completed);
    assert!(matches!(effects.call, Some(Call::Start(_))), "{effects:?}");
}

#[test]
fn progress_leaves_out_a_ready_task_and_its_called_worker() {
    let (mut core, _) = one_called::<4>();
    core.pause();
    submit(&mut core);
    submit(&mut core);
    let progress = core.progress();
    assert_eq!(
        (progress.completed, progress.running, progress.queued),
        (3, 1, 2)
    );
}

#[test]
fn tasks_that_pass_an_older_one_are_no_progress() {
    for (order, counted) in [(Order::Fifo, 1), (Order::Lifo, 0)] {
        let rules = Rules {
            order,
            ..Rules::new(1)
        };
        let mut core = Pool::new(rules).unwrap();
        let worker = started(submit(&mut core));
        assert!(runs(&mut core, worker));
        submit(&mut core);
        submit(&mut core);
        let before = core.progress();
        _ = core.finish(worker, Outcome::Completed);
        assert_eq!(core.progress().since(&before), counted);
        _ = core.finish(worker, Outcome::Completed);
        assert_eq!(core.progress().since(&before), 2);
    }
}

#[test]
fn cancelling_the_oldest_task_is_no_progress() {
    let mut core = Pool::new(Rules::new(1)).unwrap();
    let worker = started(submit(&mut core));
    assert!(runs(&mut core, worker));
    submit(&mut core);
    let before = core.progress();
    _ = core.cancel(before.oldest.unwrap());
    _ = core.finish(worker, Outcome::Completed);
    assert_eq!(core.progress().since(&before), 0);
}

fn started(call: Option<Call<WorkerId>>) -> WorkerId {
    match call {
        Some(Call::Start(start)) => start.worker,
        other => panic!("{other:?}"),
    }
}

/// A pool whose first worker runs, and whose second has been ordered for a task.
fn one_ordered(rules: Rules) -> (Pool, [WorkerId; 2]) {
    let mut core = Pool::new(rules).unwrap();
    let first = started(submit(&mut core));
    assert!(runs(&mut core, first));
    let second = started(submit(&mut core));
    core.set_waker(second, second);
    (core, [first, second])
}

fn never_idle(limit: usize) -> Rules {
    Rules {
        keep_alive: false,
        ..Rules::new(limit)
    }
}

#[test]
fn a_new_worker_may_stand_by_only_where_none_ever_idles() {
    for (rules, may) in [(never_idle(2), true), (Rules::new(2), false)] {
        let (core, [_, new]) = one_ordered(rules);
        assert_eq!(core.can_stand_by(new), may);
    }
}

#[test]
fn where_none_ever_idles_it_stays_while_another_can_be_started() {
    for limit in [2, 1] {
        let (mut core, [first, standby]) = one_ordered(never_idle(2));
        core.stand_by(standby);
        assert!(matches!(
            core.finish(first, Outcome::Completed).0,
            Next::Run(..)
        ));
        assert!(matches!(
            core.finish(first, Outcome::Completed).0,
            Next::Leave
        ));
        assert!(core.exit(first).1.is_empty());
        assert!(core.resize(limit).unwrap().is_empty());
        match limit {
            2 => assert_ne!(started(submit(&mut core)), standby),
            _ => assert_wakes(submit(&mut core), standby),
        }
    }
}

#[test]
fn a_worker_knows_how_many_tasks_were_completed_since_it_was_ordered() {
    let (mut core, [first, second]) = one_ordered(never_idle(3));
    assert!(core.finish(first, Outcome::Completed).1.is_empty());
    submit(&mut core);
    assert!(runs(&mut core, second));
    let third = started(submit(&mut core));
    assert!(core.finish(first, Outcome::Completed).1.is_empty());
    let counts = [first, second, third].map(|it| core.completed_since_start(it));
    assert_eq!(counts, [2, 2, 1]);
}
