//! On tokio, a submitter that does not yield keeps no worker from the other threads.

use std::sync::mpsc;

use crate::support::*;

/// Runs `submit` in a task, which then blocks its thread until two futures have run.
fn two_run_beside(submit: fn(&Pool, [BoxFuture<'static, ()>; 2])) {
    watched("tokio", move || {
        let runtime = tokio_multi_thread();
        let pool = Pool::new(4, runtime.handle().clone());
        let submitter = runtime.spawn(async move {
            let (ran, runs) = mpsc::channel();
            let task = |ran: mpsc::Sender<()>| async move { ran.send(()).unwrap() }.boxed();
            submit(&pool, [task(ran.clone()), task(ran)]);
            runs.iter().count()
        });
        assert_eq!(runtime.block_on(submitter).unwrap(), 2);
    });
}

#[test]
fn futures_submitted_one_by_one_start_before_their_submitter_yields() {
    two_run_beside(|pool, tasks| {
        for task in tasks {
            at_once(pool.execute(task)).unwrap();
        }
    });
    two_run_beside(|pool, tasks| {
        for task in tasks {
            pool.try_spawn(task).unwrap();
        }
    });
}

#[test]
fn futures_submitted_together_start_before_their_submitter_yields() {
    two_run_beside(|pool, tasks| at_once(pool.execute_all(tasks)).unwrap());
}
