//! The invariants can fail: each is broken in turn, in a view of a pool that kept them all.

use pool_core::WorkerState::{
    Called, Idle, Leaving, Running, Searching, Standby, Starting, Warming,
};
use pool_core::{
    Core, Request, Rules, Snapshot, Stage, Supply, Ticket, Verdict, Waiter, WorkerState,
};

const ONE_PLACE: &str = "each task is in one place";
const IDLE_STACK: &str = "each idle worker is on the idle stack once, and no other is";
const ON_ITS_WAY: &str = "a worker is on its way while a task could start";
const ONE_STANDBY: &str = "at most one worker stands by, and the pool knows which";
const ONE_SEARCHER: &str = "at most one worker searches, and the pool knows which";
const SUBMITTER: &str = "a submitter sleeps only while the pool is open and all room is spoken for";
const SURPLUS: &str = "no surplus worker is idle";
const LINGERING: &str = "no worker is idle once no task can come";
const PAUSED: &str = "only an open pool is paused";
const ABORTED: &str = "an aborted pool holds no task and no hook";

fn submit(core: &mut Core<(), (), ()>) -> Ticket {
    match core.submit((), Request::default(), &mut Waiter::new()).0 {
        Verdict::Accepted { ticket, .. } => ticket,
        verdict => panic!("{verdict:?}"),
    }
}

/// An open pool of `limit` with these workers, and so many ready and queued tasks.
fn pool(limit: usize, workers: &[WorkerState], ready: usize, queued: usize) -> Snapshot {
    // Only a core can make tickets and worker ids.
    let rules = Rules {
        min_workers: workers.len(),
        ..Rules::new(usize::MAX)
    };
    let mut core = Core::new(rules).unwrap();
    for _ in workers {
        assert!(core.start_for_minimum().is_some());
    }
    let mut view = core.snapshot();
    view.rules = Rules::new(limit);
    view.ready = (0..ready).map(|_| submit(&mut core)).collect();
    view.queued[1] = (0..queued).map(|_| submit(&mut core)).collect();
    for (worker, &state) in view.workers.iter_mut().zip(workers) {
        worker.state = state;
        view.idle.extend((state == Idle).then_some(worker.id));
        view.standby = view.standby.or((state == Standby).then_some(worker.id));
        view.searcher = view.searcher.or((state == Searching).then_some(worker.id));
    }
    view
}

#[track_caller]
fn breaks(invariant: &str, mut view: Snapshot, change: impl FnOnce(&mut Snapshot)) {
    assert_eq!(view.check(), Ok(()), "before the change");
    change(&mut view);
    assert_eq!(view.check(), Err(invariant));
}

#[test]
fn a_task_in_two_places_is_noticed() {
    breaks(ONE_PLACE, pool(1, &[Called], 1, 1), |view| {
        view.queued[2].push(view.ready[0]);
    });
}

#[test]
fn an_idle_stack_with_a_repeat_a_gap_or_a_stranger_is_noticed() {
    let view = || pool(3, &[Idle, Idle, Running], 0, 0);
    breaks(IDLE_STACK, view(), |view| view.idle.push(view.idle[0]));
    breaks(IDLE_STACK, view(), |view| view.idle.truncate(1));
    breaks(IDLE_STACK, view(), |view| view.idle[0] = view.workers[2].id);
}

#[test]
fn a_lost_wake_up_is_noticed() {
    for coming in [Starting, Called, Warming] {
        for (ready, queued) in [(1, 0), (0, 1)] {
            breaks(ON_ITS_WAY, pool(2, &[coming], ready, queued), |view| {
                view.workers[0].state = Running;
            });
        }
    }
    breaks(ON_ITS_WAY, pool(2, &[Called], 2, 0), |view| {
        view.workers[0].state = Warming;
    });
    breaks(ON_ITS_WAY, pool(2, &[Called, Idle], 1, 0), |view| {
        view.workers[0].state = Warming;
    });
}

#[test]
fn a_second_standby_or_a_wrong_note_of_the_first_is_noticed() {
    let view = || pool(3, &[Running, Standby, Called], 2, 0);
    breaks(ONE_STANDBY, view(), |view| view.workers[2].state = Standby);
    breaks(ONE_STANDBY, view(), |view| view.workers[1].state = Called);
    breaks(ONE_STANDBY, view(), |view| view.standby = None);
}

#[test]
fn a_second_searcher_or_a_wrong_note_of_the_first_is_noticed() {
    let view = || pool(2, &[Searching, Called], 2, 0);
    breaks(ONE_SEARCHER, view(), |it| it.workers[1].state = Searching);
    breaks(ONE_SEARCHER, view(), |it| it.workers[0].state = Called);
    breaks(ONE_SEARCHER, view(), |it| it.searcher = None);
}

#[test]
fn a_searcher_that_gives_up_beside_a_task_is_noticed() {
    breaks(ON_ITS_WAY, pool(2, &[Searching, Standby], 1, 0), |view| {
        (view.workers[0].state, view.searcher) = (Leaving, None);
    });
}

#[test]
fn a_task_left_to_a_worker_that_stands_by_for_nobody_is_noticed() {
    for successor in [Leaving, Warming] {
        breaks(ON_ITS_WAY, pool(2, &[Running, Standby], 1, 0), |view| {
            view.workers[0].state = successor;
        });
    }
}

#[test]
fn a_resize_or_a_resume_that_starts_nothing_is_noticed() {
    breaks(ON_ITS_WAY, pool(2, &[Running, Running], 0, 1), |view| {
        view.rules.max_workers = 3;
    });
    let mut paused = pool(1, &[Idle], 0, 1);
    paused.paused = true;
    breaks(ON_ITS_WAY, paused, |view| view.paused = false);
}

#[test]
fn a_failed_start_excuses_a_waiting_task_only_while_a_worker_lives() {
    let mut view = pool(2, &[Running], 1, 0);
    view.supply = Supply::Failed;
    breaks(ON_ITS_WAY, view, |view| view.workers[0].state = Leaving);
}

#[test]
fn a_submitter_asleep_beside_room_or_after_closing_is_noticed() {
    let mut full = pool(2, &[Running, Running], 0, 0);
    full.rules.queue_capacity = 1;
    full.submitters = (vec![7], 1);
    breaks(SUBMITTER, full.clone(), |it| it.submitters.1 = 0);
    breaks(SUBMITTER, full.clone(), |it| it.rules.queue_capacity = 2);
    breaks(SUBMITTER, full.clone(), |it| it.rules.max_workers = 3);
    breaks(SUBMITTER, full, |it| it.stage = Stage::Draining);
}

#[test]
fn an_idle_worker_above_the_limit_is_noticed() {
    breaks(SURPLUS, pool(2, &[Running, Idle, Leaving], 0, 0), |view| {
        view.rules.max_workers = 1;
    });
}

#[test]
fn an_idle_worker_that_outlives_shutdown_is_noticed() {
    let mut draining = pool(2, &[Running, Idle], 0, 0);
    draining.stage = Stage::Draining;
    breaks(LINGERING, draining.clone(), |it| it.stage = Stage::Closed);
    breaks(LINGERING, draining, |it| it.workers[0].state = Leaving);

    let mut closed = pool(2, &[Called, Idle], 1, 0);
    closed.stage = Stage::Closed;
    breaks(LINGERING, closed, |view| view.ready.clear());
}

#[test]
fn a_pause_that_outlives_shutdown_is_noticed() {
    let mut paused = pool(1, &[], 0, 0);
    paused.paused = true;
    breaks(PAUSED, paused, |view| view.stage = Stage::Draining);
}

#[test]
fn a_task_or_a_hook_left_in_an_aborted_pool_is_noticed() {
    breaks(ABORTED, pool(1, &[Running], 0, 1), |view| {
        view.stage = Stage::Aborted;
    });

    let mut core = Core::new(Rules::new(1)).unwrap();
    let ticket = submit(&mut core);
    let _ = core.abort();
    assert_eq!(core.check(), Ok(()));
    core.arm(ticket, ());
    assert_eq!(core.check(), Err(ABORTED));
}
