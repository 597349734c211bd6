//! Order, priority and pause, against workers that are already under way.

use checker::{coin, sometimes};
use futures_lite::future::poll_once;
use pool_sync::{Order, Reason};

use crate::kit::{Join, Pool, Setup, pool, thread};

scenarios! {
    tasks_start_in_the_order_of_submission [P5] Sync: 5, Async: unbounded;
    a_backlog_starts_in_the_chosen_order [P5] Sync: unbounded, Async: unbounded;
    an_urgent_task_overtakes_a_draining_backlog [P5] Sync: 5, Async: 5;
    pause_stops_a_draining_backlog [P3 P5] Sync: 5, Async: 5;
    a_submit_racing_resume_is_run [P3] Sync: 4, Async: unbounded;
    waiting_submitters_are_served_in_order [P3 P5] Sync: 3, Async: 3;
}

/// How many tasks have been given a slot so far.
fn admitted(pool: &Pool) -> usize {
    let stats = pool.stats();
    stats.running + stats.completed as usize
}

async fn submit(s: &Setup, pool: &Pool, count: usize) -> Vec<usize> {
    for task in s.tasks(count) {
        pool.execute(task).await.unwrap();
    }
    (1..=count).collect()
}

async fn tasks_start_in_the_order_of_submission(s: Setup) {
    let pool = s.pool(1);
    let expected = submit(&s, &pool, s.size(3, 6)).await;
    pool.wait_idle().await;
    assert_eq!(s.started(), expected, "P5: tasks started out of order");
    pool.finish().await;
}

async fn a_backlog_starts_in_the_chosen_order(s: Setup) {
    let order = if coin() { Order::Lifo } else { Order::Fifo };
    let pool = pool!(s, |builder| builder.max_workers(1).order(order));
    pool.pause();
    let mut expected = submit(&s, &pool, s.size(3, 5)).await;
    if order == Order::Lifo {
        expected.reverse();
    }
    pool.resume();
    pool.wait_idle().await;
    assert_eq!(s.started(), expected, "P5: tasks started out of order");
    pool.finish().await;
}

async fn an_urgent_task_overtakes_a_draining_backlog(s: Setup) {
    let (pool, backlog) = (s.pool(1), s.size(2, 4));
    submit(&s, &pool, backlog).await;
    let urgent = pool.spawn_urgent(s.task()).await.unwrap();
    let ahead = admitted(&pool);
    urgent.completes().await;
    pool.finish().await;
    let place = s.started().iter().position(|&task| task > backlog).unwrap();
    assert!(
        place <= ahead,
        "P5: a queued task went before an urgent one"
    );
    sometimes("the urgent task overtakes", place < backlog);
}

async fn pause_stops_a_draining_backlog(s: Setup) {
    let (pool, backlog) = (s.pool(s.size(1, 2)), s.size(2, 4));
    submit(&s, &pool, backlog).await;
    pool.pause();
    let before = admitted(&pool);
    let refusal = pool.try_start(s.task()).err();
    assert_eq!(refusal, Some(Reason::Busy), "P5: a paused pool took a task");
    assert_eq!(admitted(&pool), before, "P5: a task started while paused");
    sometimes("the pause holds a task back", before < backlog);
    pool.resume();
    pool.wait_idle().await;
    pool.finish().await;
}

async fn a_submit_racing_resume_is_run(s: Setup) {
    let pool = s.bounded_pool(s.size(1, 2), usize::from(coin()));
    pool.pause();
    let control = pool.clone();
    let resuming = thread("resumer", async move { control.resume() });
    Join::all_complete(pool.spawn_each(s.tasks(s.size(1, 3))).await).await;
    resuming.join();
    pool.finish().await;
}

async fn waiting_submitters_are_served_in_order(s: Setup) {
    let (pool, count) = (s.bounded_pool(1, 0), s.size(2, 3));
    pool.pause();
    let mut line = Vec::new();
    for task in s.tasks(count) {
        let mut waiter = pool.run(pool.offer(task));
        assert!(
            poll_once(&mut waiter).await.is_none(),
            "P2: there was no room"
        );
        line.push(waiter);
    }
    let last = line.pop().unwrap();
    let earlier: Vec<_> = line
        .into_iter()
        .map(|waiter| thread("earlier", waiter))
        .collect();
    pool.resume();
    last.await.unwrap();
    for waiter in earlier {
        waiter.join().unwrap();
    }
    assert_eq!(
        s.started(),
        Vec::from_iter(1..=count),
        "P5: a submitter jumped the line"
    );
    pool.finish().await;
}
