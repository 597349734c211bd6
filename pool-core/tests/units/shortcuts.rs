//! A busy pool does take the shortcuts. That they change no decision is checked on random sequences.

use pool_core::{Call, Core, Next, Request, Rules, Waiter, WorkerId};

type Pool = Core<u8, (), ()>;

/// A pool of `limit` with three tasks, and the one worker that is on its way.
fn starting(limit: usize) -> (Pool, WorkerId) {
    let mut core = Pool::new(Rules::new(limit)).unwrap();
    let calls = [1, 2, 3].map(|task| {
        core.submit(task, Request::default(), &mut Waiter::new())
            .1
            .call
    });
    let [Some(Call::Start(start)), None, None] = calls else {
        panic!("{calls:?}");
    };
    (core, start.worker)
}

fn saturated() -> Pool {
    let (mut core, worker) = starting(1);
    assert!(matches!(core.next(worker).0, Next::Run(_, 1)));
    core
}

#[test]
fn a_submission_is_quiet_while_a_worker_is_on_its_way_or_every_slot_is_running() {
    assert!(starting(8).0.is_quiet());
    assert!(saturated().is_quiet());
}

#[test]
fn a_worker_moves_quietly_through_a_backlog_also_during_shutdown() {
    let mut core = saturated();
    assert!(matches!(core.finish_quietly(), Some((_, 2))));
    assert!(core.drain().is_empty());
    assert!(matches!(core.finish_quietly(), Some((_, 3))));
    assert_eq!(core.finish_quietly(), None);
}
