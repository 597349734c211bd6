//! The arena, in which tasks of more than three words are stored.
//!
//! No checker sees the copy of a task's bytes into a chunk or out of it. So the first two scenarios
//! store payloads of their own, which are looked at where they lie, and which write to a cell that
//! stands for that address. Memory that is reused or freed too early is then a data race.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use checker::{Plain, check_atomic_drops, sometimes};
use pool_sync::common::{Details, Ending, Job, Keeper, Payload, Runtime, Shared};
use pool_sync::{JoinError, Task as _};

use crate::kit::{Setup, thread};

scenarios! {
    a_chunk_is_reused_only_after_its_last_lease [P1 P14] Sync: unbounded;
    a_chunk_is_freed_once_by_whoever_is_last [P1 P14] Sync: unbounded;
    large_tasks_arrive_whole [P1 P14] Sync: 5;
}

/// Words in a task of which a chunk that was made for a small one holds only one.
const LARGE: usize = 600;
const SMALL: usize = 4;

/// Jobs are only stored and dropped, so nothing of a runtime is needed but its name.
struct Storage;

impl Runtime for Storage {
    type Stage<'a> = ();

    fn start_worker(_: &Arc<Shared<Self>>, _: pool_core::Start) -> std::io::Result<()> {
        unreachable!("there is no pool")
    }

    fn is_own(_: &Shared<Self>) -> bool {
        false
    }
}

/// A cell for each address at which a payload has lain.
#[derive(Clone, Default)]
struct Memory(Arc<Mutex<BTreeMap<usize, Arc<Plain>>>>);

impl Memory {
    /// Stores a payload, and writes to it where it lies.
    fn store<const N: usize>(&self, fill: usize) -> Job<Storage> {
        let (memory, words) = (self.clone(), [fill; N]);
        let mut job = Job::new(Parcel { memory, words });
        job.keeper();
        job
    }

    fn addresses(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}

struct Parcel<const N: usize> {
    memory: Memory,
    words: [usize; N],
}

impl<const N: usize> Payload<Storage> for Parcel<N> {
    fn start(self, (): &mut ()) {}

    fn abandon(self, _: JoinError, _: &mut Ending<'_, Storage>) {}

    fn take_report(&mut self) -> Option<Details> {
        None
    }

    /// The one method that is called on a payload in place.
    fn keeper(&self) -> Option<Keeper<Storage>> {
        let mut cells = self.memory.0.lock().unwrap();
        let cell = cells.entry(std::ptr::from_ref(self).addr());
        let cell = cell.or_insert_with(|| Arc::new(Plain::new())).clone();
        drop(cells);
        cell.bump();
        None
    }
}

/// Has another thread look at `job` where it lies, check that it is whole, and drop it.
fn consume<const N: usize>(mut job: Job<Storage>, fill: usize) -> impl FnOnce() {
    let consumer = thread("consumer", async move {
        job.keeper();
        let parcel = job.downcast::<Parcel<N>>().ok();
        let whole = parcel.is_some_and(|parcel| parcel.words == [fill; N]);
        assert!(whole, "P1: a stored task was overwritten");
    });
    || consumer.join()
}

async fn a_chunk_is_reused_only_after_its_last_lease(_: Setup) {
    let memory = Memory::default();
    // The small one sizes the chunk. The second large one needs it to start over, or a new one.
    let small = consume::<SMALL>(memory.store::<SMALL>(1), 1);
    let large = consume::<LARGE>(memory.store::<LARGE>(2), 2);
    let last = memory.store::<LARGE>(3);
    sometimes("the chunk starts over", memory.addresses() == 2);
    sometimes("the chunk is left to its leases", memory.addresses() == 3);
    consume::<LARGE>(last, 3)();
    small();
    large();
}

/// The owner lets go of its chunk as its thread ends, while other threads end the leases.
async fn a_chunk_is_freed_once_by_whoever_is_last(s: Setup) {
    check_atomic_drops();
    let memory = Memory::default();
    for fill in 0..s.size(2, 4) {
        drop(consume::<SMALL>(memory.store::<SMALL>(fill), fill));
    }
}

async fn large_tasks_arrive_whole(s: Setup) {
    fn carrying<const N: usize>(task: crate::kit::Task) -> impl FnOnce() + Send + 'static {
        let words = [task.probe().number; N];
        move || {
            assert!(
                words == [task.run(); N],
                "P1: a stored task was overwritten"
            )
        }
    }

    let pool = s.pool(s.size(1, 2));
    pool.threads()
        .execute(carrying::<SMALL>(pool.offer(s.task())))
        .unwrap();
    for task in s.tasks(s.size(2, 3)) {
        pool.threads()
            .execute(carrying::<LARGE>(pool.offer(task)))
            .unwrap();
    }
    pool.wait_idle().await;
    pool.finish().await;
}
