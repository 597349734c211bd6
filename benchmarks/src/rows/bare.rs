//! What moving work to another core and back costs by itself: two threads that spin and never sleep,
//! with a lock for each item on each side and none of a pool's rules.

use std::hint::spin_loop;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;

use parking_lot::Mutex;

use super::compose::{NARROW, WIDE};
use super::{BASE, answering, batches};
use crate::pools::OURS;
use crate::row::{Contender, Row};
use crate::tasks::answer;

/// A lock and a count of what has gone through it, on a cache line of their own.
#[derive(Default)]
#[repr(C, align(128))]
struct Place<T> {
    count: Count,
    lock: Mutex<T>,
}

#[derive(Default)]
struct Count(AtomicU64);

impl Count {
    fn set(&self, count: u64) {
        self.0.store(count, Ordering::Release);
    }

    fn await_at_least(&self, count: u64) {
        spin(|| self.0.load(Ordering::Acquire) >= count);
    }
}

fn spin(done: impl Fn() -> bool) {
    for looks in 1_u64.. {
        if done() {
            return;
        }
        spin_loop();
        // The other thread may be on this core.
        if looks.is_multiple_of(4_096) {
            thread::yield_now();
        }
    }
}

/// One task at a time, each with an allocated place for its result.
fn join(inputs: Range<u64>) -> u64 {
    type Handle = Arc<(AtomicBool, Mutex<u64>)>;
    let task = Place::<Option<(u64, Handle)>>::default();
    let work = |turn| {
        task.count.await_at_least(turn + 1);
        let (input, handle) = task.lock.lock().take().unwrap();
        *handle.1.lock() = answer(input);
        handle.0.store(true, Ordering::Release);
    };
    let ask = |input| {
        let handle = Handle::default();
        *task.lock.lock() = Some((input, handle.clone()));
        task.count.set(input + 1);
        spin(|| handle.0.load(Ordering::Acquire));
        *handle.1.lock()
    };
    thread::scope(|s| {
        s.spawn(|| inputs.clone().for_each(work));
        inputs.clone().map(ask).sum()
    })
}

/// Items go over in runs of `run`, and at most `window` are out.
fn map(tasks: u64, window: u64, run: u64) -> u64 {
    let [items, results] = [(); 2].map(|()| Place::<Vec<u64>>::default());
    // Apart from the locks, which a thread that spins would take away from the other.
    let [sent, done] = [(); 2].map(|()| Place::<()>::default());
    let work = || {
        let mut taken = Vec::new();
        for batch in batches(tasks, run) {
            sent.count.await_at_least(batch.end);
            taken.extend(items.lock.lock().drain(..batch.clone().count()));
            push_each(&results.lock, taken.drain(..).map(answer));
            done.count.set(batch.end);
        }
    };
    thread::scope(|s| {
        s.spawn(work);
        let (mut sum, mut taken) = (0, Vec::new());
        let mut collect = |count| {
            done.count.await_at_least(count);
            taken.append(&mut results.lock.lock());
            sum += taken.drain(..).sum::<u64>();
        };
        for batch in batches(tasks, run) {
            collect(batch.end.saturating_sub(window));
            push_each(&items.lock, batch.clone());
            sent.count.set(batch.end);
        }
        collect(tasks);
        sum
    })
}

/// Writes the places first, as the pool does, so that their cache misses overlap.
fn push_each(buffer: &Mutex<Vec<u64>>, values: impl Iterator<Item = u64>) {
    let mut places = buffer.lock();
    let len = places.len();
    places.resize(len + values.size_hint().0, 0);
    places.truncate(len);
    drop(places);
    values.for_each(|value| buffer.lock().push(value));
}

fn row(
    name: &str,
    ours: impl Fn(&pool_sync::Pool, u64) -> u64 + Copy + 'static,
    bare: impl Fn(u64) -> u64 + Copy + 'static,
) -> Row {
    let build = || pool_sync::Pool::new(BASE);
    let ours = Contender::new(OURS, build, move |pool, tasks| {
        answering(tasks, || ours(pool, tasks))
    });
    let bare = Contender::new(
        "no pool",
        || (),
        move |(), tasks| answering(tasks, || bare(tasks)),
    );
    Row::new(format!("bare/{name}/{BASE}w"), [ours, bare])
}

pub fn add(rows: &mut Vec<Row>) {
    let joining = |pool: &pool_sync::Pool, tasks| {
        let spawn = |input| pool.spawn(move || answer(input)).unwrap();
        (0..tasks).map(|input| spawn(input).join().unwrap()).sum()
    };
    rows.push(row("one", joining, |tasks| join(0..tasks)));
    for (name, window, run) in [("wide", WIDE, WIDE / 2), ("narrow", NARROW, NARROW)] {
        let ours =
            move |pool: &pool_sync::Pool, tasks| pool.map(0..tasks, answer).window(window).sum();
        rows.push(row(name, ours, move |tasks| {
            map(tasks, window as u64, run as u64)
        }));
    }
}
