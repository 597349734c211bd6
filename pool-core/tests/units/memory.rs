//! Memory follows the backlog (P14). Bytes and allocations are counted, so nothing here is timed.

use allocation_counter::measure;
use pool_core::{Call, Core, Lane, Next, Outcome, Request, Rules, Waiter};

/// A key and a value.
const ENTRY: i64 = size_of::<(u64, u64)>() as i64;
const BLOCK: u64 = 512;
/// What an emptied lane may keep: two blocks and a short list of blocks.
const KEPT: i64 = 2 * BLOCK as i64 * ENTRY + 512;
const BURST: u64 = 30_000;

fn fill(lane: &mut Lane<u64>, keys: std::ops::Range<u64>) {
    keys.for_each(|key| lane.push(key, key));
}

/// The bytes that a new lane holds after `work`.
fn held_after(work: impl FnOnce(&mut Lane<u64>)) -> i64 {
    let mut lane = Lane::default();
    measure(|| work(&mut lane)).bytes_current
}

#[test]
fn a_new_core_allocates_nothing_whatever_its_limits() {
    let made = measure(|| drop(Core::<u64, (), ()>::new(Rules::new(usize::MAX))));
    assert_eq!(made.count_total, 0);
}

#[test]
fn a_backlog_takes_little_more_than_its_entries() {
    // Just past a power of two, where one doubling buffer would waste the most.
    let len = (1 << 14) + 1;
    let held = held_after(|lane| fill(lane, 0..len));
    assert!(held <= len as i64 * ENTRY * 21 / 20, "{held} bytes");
}

#[test]
fn memory_goes_back_however_a_burst_is_drained() {
    let drains: [fn(&mut Lane<u64>, u64) -> bool; 4] = [
        |lane, _| lane.pop_oldest().is_some(),
        |lane, _| lane.pop_newest().is_some(),
        |lane, step| lane.remove(BURST - 1 - step).is_some(),
        |lane, step| lane.remove(step * 7919 % BURST).is_some(),
    ];
    for drain in drains {
        let held = held_after(|lane| {
            fill(lane, 0..BURST);
            assert!((0..BURST).all(|step| drain(lane, step)));
        });
        assert!(held <= KEPT, "{held} bytes");
    }
}

#[test]
fn scattered_survivors_keep_at_most_eight_times_their_size() {
    for every in [2, 8, 9, 30, 100] {
        let held = held_after(|lane| {
            fill(lane, 0..BURST);
            for key in (0..BURST).filter(|key| key % every != 0) {
                lane.remove(key);
            }
        });
        let values = (BURST / every) as i64;
        assert!(held <= 8 * values * ENTRY + KEPT, "{held} bytes");
    }
}

#[test]
fn cancelling_behind_a_stuck_task_gains_no_memory() {
    let held = held_after(|lane| {
        fill(lane, 0..2);
        for key in 2..BURST {
            lane.push(key, key);
            lane.remove(key - 1);
        }
    });
    assert!(held <= 16 * ENTRY, "{held} bytes");
}

#[test]
fn a_steady_backlog_allocates_nothing() {
    type Take = fn(&mut Lane<u64>, u64);
    let (oldest, newest, by_key): (Take, Take, Take) = (
        |lane, _| _ = lane.pop_oldest(),
        |lane, _| _ = lane.pop_newest(),
        |lane, key| _ = lane.remove(key),
    );
    // At 1,024 each push opens a block, and taking that value closes it.
    let turns = [
        (1000, oldest),
        (1024, newest),
        (1000, by_key),
        (1024, by_key),
    ];
    for (backlog, take) in turns {
        let mut lane = Lane::default();
        fill(&mut lane, 0..backlog);
        let mut turn = |key| {
            lane.push(key, key);
            take(&mut lane, key);
        };
        (backlog..10_000).for_each(&mut turn);
        let steady = measure(|| (10_000..20_000).for_each(&mut turn));
        assert_eq!(steady.count_total, 0, "a backlog of {backlog}");
    }
}

#[test]
fn a_backlog_appended_in_hauls_of_any_size_takes_little_more_than_its_entries() {
    // Just past a block, or past the length that is spliced, a haul's last block is nearly empty.
    for haul in [1, 3, 257, 300, 600, 2049] {
        let held = held_after(|lane| {
            let mut later = Lane::default();
            for first in (0..BURST).step_by(haul as usize) {
                fill(&mut later, first..BURST.min(first + haul));
                lane.append(&mut later);
            }
        });
        let most = BURST as i64 * ENTRY * 23 / 20;
        assert!(held <= most, "{held} bytes in hauls of {haul}");
    }
}

#[test]
fn appending_over_and_over_to_a_lane_that_keeps_up_gains_no_memory() {
    for (backlog, haul) in [(0, 3), (1, 3), (5, 3), (1, BLOCK + 44), (1, 3000)] {
        let mut later = Lane::default();
        let held = held_after(|lane| {
            fill(lane, 0..backlog);
            for first in (backlog..BURST).step_by(haul as usize) {
                fill(&mut later, first..first + haul);
                lane.append(&mut later);
                (0..haul).for_each(|_| _ = lane.pop_oldest());
            }
        });
        assert!(held <= 2 * KEPT, "{held} bytes in hauls of {haul}");
    }
}

#[test]
fn a_long_lane_is_appended_without_being_copied() {
    // Copying would free all but two of its blocks, and allocate as many.
    for (len, haul) in [(0, 4 * BLOCK), (1, 4 * BLOCK), (16 * BLOCK, 8 * BLOCK + 1)] {
        let (mut lane, mut later) = (Lane::default(), Lane::default());
        fill(&mut lane, 0..len);
        fill(&mut later, len..len + haul);
        let appending = measure(|| lane.append(&mut later));
        assert!(
            appending.bytes_total < BLOCK * ENTRY as u64,
            "{appending:?}"
        );
    }
}

#[test]
fn a_backlog_that_halves_is_not_copied() {
    let mut lane = Lane::default();
    fill(&mut lane, 0..1 << 14);
    let halving = measure(|| (0..1 << 13).for_each(|_| _ = lane.pop_oldest()));
    assert_eq!((lane.len(), halving.count_total), (1 << 13, 0));
}

#[test]
fn a_block_shrinks_only_below_an_eighth_and_leaves_room_to_double() {
    let mut lane = Lane::default();
    fill(&mut lane, 0..256);
    let to_an_eighth = measure(|| (32..256).for_each(|key| _ = lane.remove(key)));
    assert_eq!(to_an_eighth.count_total, 0);
    assert!(measure(|| _ = lane.remove(31)).bytes_current < 0);
    assert_eq!(measure(|| fill(&mut lane, 31..62)).count_total, 0);
}

#[test]
fn the_memory_of_workers_goes_back_once_every_worker_has_left() {
    let rules = Rules {
        keep_alive: false,
        ..Rules::new(usize::MAX)
    };
    let mut core = Core::<(), (), ()>::new(rules).unwrap();
    let burst = measure(|| {
        let start = |_| {
            let (_, effects) = core.submit((), Request::default(), &mut Waiter::new());
            let Some(Call::Start(start)) = effects.call else {
                panic!("every other worker is running");
            };
            assert!(matches!(core.next(start.worker).0, Next::Run(..)));
            start.worker
        };
        for worker in (0..2000).map(start).collect::<Vec<_>>() {
            let (next, _) = core.finish(worker, Outcome::Completed);
            assert!(matches!(next, Next::Leave));
            let _ = core.exit(worker);
        }
    });
    assert!(burst.bytes_current <= 4096, "{burst:?}");
}
