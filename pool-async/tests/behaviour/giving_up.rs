//! Every async method may be dropped at every await (P12).
//!
//! Each method waits on a full pool, with a rival submitter behind it. It is dropped after every
//! possible short sequence of events, and the pool must then be as if it had not been called, or
//! had completed.

use futures::future::LocalBoxFuture;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Event {
    /// The method under test is polled.
    Poll,
    /// The executor polls one worker.
    Step,
    /// One more of the tasks that fill the pool may end.
    Release,
}

const LONGEST: u32 = 7;

fn schedules() -> impl Iterator<Item = Vec<Event>> {
    const EVENTS: [Event; 3] = [Event::Poll, Event::Step, Event::Release];
    (0..=LONGEST).flat_map(|length| {
        (0..3_usize.pow(length)).map(move |digits| {
            let event = |place| EVENTS[digits / 3_usize.pow(place) % 3];
            (0..length).map(event).collect()
        })
    })
}

/// Makes the tasks that the method under test submits, and counts what becomes of them.
#[derive(Clone)]
struct Tasks {
    made: Count,
    finished: Count,
    dropped: Count,
}

impl Tasks {
    fn one(&self) -> BoxFuture<'static, ()> {
        self.made.push(());
        let finish = self.finished.task(());
        holding(self.dropped.guard(), yield_now().then(|()| finish))
    }
}

/// What came of one schedule.
struct End {
    /// Whether the method completed before it was dropped.
    returned: bool,
    /// How many of its tasks ran to their end.
    finished: usize,
    /// How many of its tasks the pool accepted.
    accepted: usize,
}

type Method = for<'a> fn(&'a Pool, Tasks) -> LocalBoxFuture<'a, ()>;

fn drop_after(schedule: &[Event], method: Method) -> End {
    let ex = Stepper::new();
    let (pool, released) = (ex.bounded(1, 1), Count::new());
    for turn in 1..=2 {
        pool.try_execute(released.reached(turn)).unwrap();
    }
    let [made, finished, dropped] = [(); 3].map(|()| Count::new());
    let tasks = Tasks {
        made,
        finished,
        dropped,
    };
    let mut subject = Probe::new(method(&pool, tasks.clone()));
    let mut rival = None;
    let mut returned = false;
    for event in schedule {
        match event {
            Event::Poll if !returned => {
                returned = subject.poll().is_some();
                rival.get_or_insert_with(|| {
                    let mut rival = Probe::new(pool.execute(ready(())));
                    (rival.poll().map(|answer| answer.is_ok()), rival)
                });
            }
            Event::Poll => {}
            Event::Step => drop(ex.step()),
            Event::Release => released.push(()),
        }
    }
    drop(subject);

    released.push(());
    released.push(());
    ex.run();
    let rival_accepted =
        rival.is_some_and(|(answer, rival)| answer.unwrap_or_else(|| rival.output().is_ok()));
    ex.finish(pool.wait_idle());
    let stats = pool.stats();
    assert_eq!((stats.waiting_submitters, stats.panicked), (0, 0));
    assert_eq!(tasks.dropped.get(), tasks.made.get());
    if !pool.is_closed() {
        ex.finish(assert_whole(&pool));
    }
    ex.finish(pool.shutdown());
    End {
        returned,
        finished: tasks.finished.get(),
        accepted: (stats.completed + stats.cancelled) as usize - 2 - usize::from(rival_accepted),
    }
}

/// Drops `method` after every schedule. `allowed` judges what came of its tasks.
fn drop_everywhere(method: Method, allowed: fn(&End) -> bool) {
    watched("the stepper", move || {
        let mut seen = [false; 2];
        for schedule in schedules() {
            let end = std::panic::catch_unwind(|| drop_after(&schedule, method)).ok();
            let end = end.filter(allowed);
            let end = end.unwrap_or_else(|| panic!("failed when dropped after {schedule:?}"));
            seen[usize::from(end.returned)] = true;
        }
        assert_eq!(seen, [true; 2], "the schedules miss some of its awaits");
    });
}

fn accepted_only_if_it_returned(end: &End) -> bool {
    end.accepted == usize::from(end.returned) && end.finished == end.accepted
}

fn finished_if_it_returned(end: &End) -> bool {
    end.finished <= end.accepted && (!end.returned || end.finished == end.accepted)
}

macro_rules! method {
    (|$pool:pat_param, $tasks:pat_param| $body:expr) => {
        |$pool, $tasks| async move { _ = $body }.boxed_local()
    };
}

#[test]
fn execute() {
    drop_everywhere(
        method!(|pool, tasks| pool.execute(tasks.one()).await.unwrap()),
        accepted_only_if_it_returned,
    );
}

#[test]
fn spawn() {
    drop_everywhere(
        method!(|pool, tasks| pool.spawn(tasks.one()).await.unwrap()),
        accepted_only_if_it_returned,
    );
}

#[test]
fn spawn_from_the_task_builder() {
    drop_everywhere(
        method!(|pool, tasks| {
            let task = pool.task().label("x").priority(Priority::High);
            task.on_interrupt(|| ()).spawn(tasks.one()).await.unwrap()
        }),
        accepted_only_if_it_returned,
    );
}

#[test]
fn execute_all() {
    drop_everywhere(
        method!(|pool, tasks| pool.execute_all([tasks.one(), tasks.one()]).await.unwrap()),
        |end| end.finished == end.accepted && end.returned == (end.accepted == 2),
    );
}

#[test]
fn a_join_handle() {
    drop_everywhere(
        method!(|pool, tasks| pool.spawn(tasks.one()).await.unwrap().await.unwrap()),
        |end| end.finished == end.accepted,
    );
}

#[test]
fn run() {
    drop_everywhere(
        method!(|pool, tasks| pool.run(tasks.one()).await.unwrap()),
        finished_if_it_returned,
    );
}

#[test]
fn a_groups_spawn_and_join_all() {
    drop_everywhere(
        method!(|pool, tasks| {
            let mut group = pool.group();
            group.spawn(tasks.one()).await.unwrap();
            group.join_all().await
        }),
        finished_if_it_returned,
    );
}

#[test]
fn a_map() {
    drop_everywhere(
        method!(|pool, tasks| pool
            .map(stream::iter([()]), move |()| tasks.one())
            .count()
            .await),
        |end| !end.returned || end.finished == 1,
    );
}

#[test]
fn wait_idle() {
    drop_everywhere(method!(|pool, _| pool.wait_idle().await), |end| {
        end.accepted == 0
    });
}

#[test]
fn shutdown() {
    drop_everywhere(method!(|pool, _| pool.shutdown().await), |end| {
        end.accepted == 0
    });
}

#[test]
fn waiters_that_give_up_at_random_never_strand_the_rest() {
    everywhere(async |on| {
        let (pool, submitters) = (on.bounded(2, 1), on.pool(6));
        let ran = Count::new();
        let submitters = (0..6).map(|patience| {
            let (pool, ran) = (pool.handle(), ran.clone());
            submitters.run(async move {
                let mut accepted = 0;
                for _ in 0..200 {
                    let give_up = async {
                        match patience {
                            0 | 1 => pending().await,
                            _ => stream::iter(1..patience).for_each(|_| yield_now()).await,
                        }
                        0
                    };
                    let submit = pool.execute(ran.task(())).map(|r| r.map_or(0, |_| 1));
                    accepted += futures_lite::future::or(give_up, submit).await;
                }
                accepted
            })
        });
        let results = join_all(submitters).await;
        let accepted: usize = results.into_iter().map(Result::unwrap).sum();
        assert_whole(&pool).await;
        assert_eq!((ran.get(), pool.stats().waiting_submitters), (accepted, 0));
    });
}
