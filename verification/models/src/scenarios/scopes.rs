//! Scopes, whose latch is all that keeps a borrow from dangling.
//!
//! What the tasks borrow is ordinary memory, which the caller reads once the scope has ended. If
//! the latch lets go early, or orders too little, that is a data race.

use std::panic::{AssertUnwindSafe, catch_unwind};

use checker::{Fault, Plain, allow, coin, sometimes};
use pool_sync::WhenFull;

use crate::kit::{Gate, Pool, Setup, block_on, intended_panic, thread};

scenarios! {
    a_scope_outlasts_its_tasks_and_their_destructors [P1 P13] Sync: 4;
    a_scope_outlasts_tasks_that_its_tasks_spawn [P1 P10] Sync: 3;
    a_scope_outlasts_its_tasks_when_its_body_panics [P9] Sync: unbounded;
    an_unjoined_panic_resumes_at_the_end_of_its_scope [P9] Sync: 5;
    a_forgotten_handle_does_not_hang_its_scope [P1] Sync: unbounded;
    a_scope_runs_what_shutdown_now_sheds [P1 P6] Sync: 3;
    a_scope_runs_what_is_discarded_or_finds_no_worker [P1 P11] Sync: 3;
    scopes_nest [P10] Sync: 3;
    a_scope_outlasts_a_map_that_is_dropped_midway [P1 P12] Sync: 4;
    a_scope_ends_while_its_worker_is_in_a_foreign_task [P3 P13] Sync: 3;
    a_scope_ends_while_its_worker_is_in_another_scope [P3 P13] Sync: 3;
}

/// What one task borrows. It is written when the task runs, and again when it is dropped.
pub(super) struct Borrowed(Plain);

pub(super) struct Loan<'a>(&'a Plain);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        checker::assert_unlocked("a scoped task's destructor");
        self.0.bump();
    }
}

impl Borrowed {
    pub fn several(count: usize) -> Vec<Self> {
        (0..count).map(|_| Self(Plain::new())).collect()
    }

    /// The loan is the task's result, so it is dropped as late as anything of the task's can be.
    pub fn task<'a>(&'a self, pool: &Pool) -> impl FnOnce() -> Loan<'a> + Send + use<'a> {
        let loan = pool.offer(Loan(&self.0));
        move || {
            loan.0.bump();
            loan
        }
    }

    #[track_caller]
    pub fn assert_returned(all: &[Self]) {
        let done = all.iter().all(|borrowed| borrowed.0.get() == 2);
        assert!(
            done,
            "P1: the scope ended before a task had run and been dropped"
        );
    }

    /// For the items of a map that is cut short, of which some execution must leave one unrun.
    #[track_caller]
    pub fn assert_dropped(all: &[Self]) {
        for Self(writes) in all {
            let writes = writes.get();
            assert!(
                writes != 0,
                "P1: the scope ended before an item was dropped"
            );
            sometimes("an item is dropped unrun", writes == 1);
        }
    }
}

async fn a_scope_outlasts_its_tasks_and_their_destructors(s: Setup) {
    let (pool, data) = (s.pool(s.size(1, 3)), Borrowed::several(s.size(2, 4)));
    pool.threads().scope(|scope| {
        drop(scope.spawn(data[0].task(&pool)));
        data[1..]
            .iter()
            .for_each(|borrowed| scope.execute(borrowed.task(&pool)));
    });
    Borrowed::assert_returned(&data);
    pool.finish().await;
}

async fn a_scope_outlasts_tasks_that_its_tasks_spawn(s: Setup) {
    let (pool, data) = (s.pool(2), Borrowed::several(s.size(1, 3)));
    pool.threads().scope(|scope| {
        let spawn_all = || {
            data.iter()
                .for_each(|borrowed| scope.execute(borrowed.task(&pool)))
        };
        scope.execute(pool.offer(spawn_all));
    });
    Borrowed::assert_returned(&data);
    pool.finish().await;
}

async fn a_scope_outlasts_its_tasks_when_its_body_panics(s: Setup) {
    let (pool, data) = (s.pool(s.size(1, 2)), Borrowed::several(s.size(1, 3)));
    let ended = catch_unwind(AssertUnwindSafe(|| {
        pool.threads().scope(|scope| {
            data.iter()
                .for_each(|borrowed| scope.execute(borrowed.task(&pool)));
            intended_panic();
        });
    }));
    assert!(ended.is_err(), "P9: the body's panic was lost");
    Borrowed::assert_returned(&data);
    pool.finish().await;
}

async fn an_unjoined_panic_resumes_at_the_end_of_its_scope(s: Setup) {
    let (pool, data) = (s.pool(s.size(1, 2)), Borrowed::several(s.size(0, 2)));
    let joins = coin();
    let ended = catch_unwind(AssertUnwindSafe(|| {
        pool.threads().scope(|scope| {
            let handle = scope.spawn(pool.offer(intended_panic));
            data.iter()
                .for_each(|borrowed| scope.execute(borrowed.task(&pool)));
            if joins {
                assert!(
                    handle.join().is_err(),
                    "P9: the panic did not reach its handle"
                );
            }
        });
    }));
    let payload = ended
        .err()
        .map(|payload| payload.downcast_ref::<&str>().copied());
    assert_eq!(
        payload,
        (!joins).then_some(Some("intended")),
        "P9: a panic must surface once"
    );
    Borrowed::assert_returned(&data);
    pool.finish().await;
}

async fn a_forgotten_handle_does_not_hang_its_scope(s: Setup) {
    checker::allow_leaks();
    let (pool, data) = (s.pool(s.size(1, 2)), Borrowed::several(s.size(1, 3)));
    if coin() {
        pool.close();
    }
    pool.threads().scope(|scope| {
        for borrowed in &data {
            let task = borrowed.task(&pool);
            std::mem::forget(scope.spawn(|| drop(task())));
        }
    });
    Borrowed::assert_returned(&data);
    pool.finish().await;
}

async fn a_scope_runs_what_shutdown_now_sheds(s: Setup) {
    let (pool, data) = (s.pool(s.size(1, 2)), Borrowed::several(s.size(1, 3)));
    let (control, joins) = (pool.clone(), coin());
    let stopping = thread("stopper", async move { control.shutdown_now().len() });
    pool.threads().scope(|scope| {
        data[1..]
            .iter()
            .for_each(|borrowed| scope.execute(borrowed.task(&pool)));
        match joins {
            true => drop(scope.spawn(data[0].task(&pool)).join().ok()),
            false => scope.execute(data[0].task(&pool)),
        }
    });
    Borrowed::assert_returned(&data);
    assert_eq!(
        stopping.join(),
        0,
        "P1: a task that borrows was handed back"
    );
    let stats = pool.finish().await;
    sometimes("a task is shed", stats.cancelled != 0);
    sometimes("a task is refused", stats.rejected != 0);
}

async fn a_scope_runs_what_is_discarded_or_finds_no_worker(s: Setup) {
    allow(Fault::FailedStart, s.size(1, 2));
    let pool = Pool::of_threads(|builder| {
        builder
            .max_workers(1)
            .queue_capacity(1)
            .when_full(WhenFull::DiscardOldest)
    });
    let data = Borrowed::several(s.size(3, 5));
    pool.threads().scope(|scope| {
        data.iter()
            .for_each(|borrowed| scope.execute(borrowed.task(&pool)));
    });
    Borrowed::assert_returned(&data);
    sometimes("a task is discarded", pool.finish().await.cancelled != 0);
}

async fn scopes_nest(s: Setup) {
    let (pool, groups) = (s.pool(1 + usize::from(coin())), s.size(1, 2));
    pool.threads().scope(|outer| {
        for _ in 0..groups {
            outer.execute(pool.offer(|| {
                let data = Borrowed::several(groups);
                pool.threads().scope(|inner| {
                    data.iter()
                        .for_each(|borrowed| inner.execute(borrowed.task(&pool)));
                });
                Borrowed::assert_returned(&data);
            }));
        }
    });
    pool.finish().await;
}

async fn a_scope_outlasts_a_map_that_is_dropped_midway(s: Setup) {
    let (pool, data) = (s.pool(s.size(1, 2)), Borrowed::several(s.size(2, 4)));
    pool.threads().scope(|scope| {
        let tasks = data.iter().map(|borrowed| borrowed.task(&pool));
        scope.map(tasks, |task| task()).window(data.len()).next();
    });
    Borrowed::assert_dropped(&data);
    pool.finish().await;
}

/// A worker settles a run of a scope's tasks at once. The task after the run waits for the scope.
async fn a_scope_ends_while_its_worker_is_in_a_foreign_task(s: Setup) {
    let (pool, data, ended) = (s.pool(1), Borrowed::several(s.size(2, 4)), Gate::after(1));
    let foreign = pool.threads().scope(|scope| {
        data.iter()
            .for_each(|borrowed| scope.execute(borrowed.task(&pool)));
        pool.try_spawn(s.task().doing(ended.opened())).unwrap()
    });
    Borrowed::assert_returned(&data);
    ended.signal();
    foreign.completes().await;
    pool.finish().await;
}

/// The worker goes from the outer scope to the inner one and back.
async fn a_scope_ends_while_its_worker_is_in_another_scope(s: Setup) {
    let (pool, ended) = (s.pool(1), Gate::after(1));
    let (outer_data, inner_data) = (Borrowed::several(1), Borrowed::several(s.size(1, 3)));
    pool.threads().scope(|outer| {
        outer.execute(outer_data[0].task(&pool));
        pool.threads().scope(|inner| {
            inner_data
                .iter()
                .for_each(|borrowed| inner.execute(borrowed.task(&pool)));
            outer.execute(pool.offer(|| block_on(ended.opened())));
        });
        Borrowed::assert_returned(&inner_data);
        ended.signal();
    });
    Borrowed::assert_returned(&outer_data);
    pool.finish().await;
}
