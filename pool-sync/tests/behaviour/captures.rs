//! Closures and outputs of every size and alignment stay intact, and are dropped once (P1).

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use pool_sync::Pool;

use crate::support::*;

/// An unoptimised build keeps many copies of a large closure on the stack.
const STACK: usize = 16 << 20;

/// A type of no size with an alignment. Its counts are static, so that a capture can be empty.
trait Alignment: Send + Sized + 'static {
    fn counts() -> &'static Counts;
}

struct Counts {
    made: AtomicUsize,
    ran: AtomicUsize,
    dropped: AtomicUsize,
    damaged: AtomicUsize,
}

/// `N` bytes that can tell whether they were overwritten or misplaced.
struct Capture<A: Alignment, const N: usize>([A; 0], [u8; N]);

impl<A: Alignment, const N: usize> Capture<A, N> {
    fn new() -> Self {
        let first = A::counts().made.fetch_add(1, SeqCst) as u8;
        let mut bytes = [0; N];
        for (index, byte) in bytes.iter_mut().enumerate().step_by(Self::STRIDE) {
            *byte = first.wrapping_add(index as u8);
        }
        Self([], bytes)
    }

    /// Large captures are sampled, to keep the test quick.
    const STRIDE: usize = N / 500 + 1;

    fn task() -> impl FnOnce() -> Self + Send {
        let capture = Self::new();
        move || {
            A::counts().ran.fetch_add(1, SeqCst);
            capture
        }
    }
}

impl<A: Alignment, const N: usize> Drop for Capture<A, N> {
    fn drop(&mut self) {
        let aligned = black_box(&raw const *self).is_aligned();
        let mut bytes = self.1.iter().enumerate().step_by(Self::STRIDE);
        let intact = bytes.all(|(index, byte)| *byte == self.1[0].wrapping_add(index as u8));
        A::counts()
            .damaged
            .fetch_add(usize::from(!(aligned && intact)), SeqCst);
        A::counts().dropped.fetch_add(1, SeqCst);
    }
}

/// One way for tasks to end, and how many it makes and runs.
type Fate = (&'static str, usize, usize, fn(&Pool));

fn check<A: Alignment, const N: usize>() {
    let fates: [Fate; 9] = [
        ("run", 8, 8, |pool| {
            for _ in 0..4 {
                submit::<A, N>(pool);
                pool.spawn(Capture::<A, N>::task()).unwrap();
            }
        }),
        ("joined", 1, 1, |pool| {
            pool.resume();
            pool.spawn(Capture::<A, N>::task()).unwrap().join().unwrap();
        }),
        ("cancelled", 3, 2, |pool| {
            submit::<A, N>(pool);
            let middle = pool.spawn(Capture::<A, N>::task()).unwrap();
            submit::<A, N>(pool);
            middle.cancel();
        }),
        ("refused", 3, 1, |pool| {
            pool.close();
            pool.execute(Capture::<A, N>::task())
                .unwrap_err()
                .into_task()();
            pool.spawn(Capture::<A, N>::task()).unwrap_err();
            pool.execute_all([Capture::<A, N>::task()]).unwrap_err();
        }),
        ("no worker", 2, 1, |_| {
            let pool = threadless().build().unwrap();
            pool.execute(Capture::<A, N>::task())
                .unwrap_err()
                .into_task()();
            pool.spawn(Capture::<A, N>::task()).unwrap_err();
        }),
        ("discarded", 40, 8, |pool| {
            for _ in 0..20 {
                submit::<A, N>(pool);
                pool.spawn(Capture::<A, N>::task()).unwrap();
            }
        }),
        ("unrun", 4, 2, |pool| {
            for _ in 0..2 {
                submit::<A, N>(pool);
                pool.spawn(Capture::<A, N>::task()).unwrap();
            }
            let unrun = pool.shutdown_now();
            pool.shutdown();
            unrun.into_iter().take(2).for_each(|task| task.run());
        }),
        ("outlives its pool", 2, 1, |_| {
            let pool = Pool::new(1);
            pool.pause();
            (0..2).for_each(|_| _ = pool.execute(Capture::<A, N>::task()).unwrap());
            let mut unrun = pool.shutdown_now();
            drop(pool);
            unrun.remove(1).run();
        }),
        ("scoped", 12, 12, |pool| {
            pool.scope(|scope| {
                (0..12).for_each(|_| _ = scope.spawn(Capture::<A, N>::task()));
                pool.resume();
            });
        }),
    ];
    for (fate, made, ran, meet) in fates {
        let pool = shedding(8)
            .max_workers(2)
            .stack_size(STACK)
            .build()
            .unwrap();
        pool.pause();
        meet(&pool);
        drop(pool);
        let counts = A::counts();
        let counts = [&counts.made, &counts.ran, &counts.dropped, &counts.damaged];
        let counts = counts.map(|count| count.swap(0, SeqCst));
        assert_eq!(counts, [made, ran, made, 0], "{N} bytes, {fate}");
    }
}

fn submit<A: Alignment, const N: usize>(pool: &Pool) {
    pool.execute(Capture::<A, N>::task()).unwrap();
}

/// Queues all sizes side by side, so that each lands at many offsets.
fn check_mixed<A: Alignment>(submits: &[fn(&Pool)]) {
    for order in [pool_sync::Order::Fifo, pool_sync::Order::Lifo] {
        let pool = sized(2).order(order).stack_size(STACK).build().unwrap();
        for round in 0..100 {
            match round % 20 {
                0 => pool.pause(),
                15 => pool.resume(),
                _ => {}
            }
            submits.iter().for_each(|submit| submit(&pool));
            let filler = [round as u8; 27];
            pool.execute(move || black_box(filler)).unwrap();
        }
        pool.shutdown();
    }
    let counts = A::counts();
    let counts = [&counts.ran, &counts.dropped, &counts.damaged].map(|count| count.load(SeqCst));
    assert_eq!(counts, [200 * submits.len(), 200 * submits.len(), 0]);
}

macro_rules! alignment {
    ($test:ident, $align:literal, $($size:literal),+) => {
        #[test]
        fn $test() {
            #[repr(align($align))]
            struct Aligned;

            impl Alignment for Aligned {
                fn counts() -> &'static Counts {
                    static COUNTS: Counts = Counts {
                        made: AtomicUsize::new(0),
                        ran: AtomicUsize::new(0),
                        dropped: AtomicUsize::new(0),
                        damaged: AtomicUsize::new(0),
                    };
                    &COUNTS
                }
            }

            let _watchdog = watchdog();
            let checks = std::thread::Builder::new().stack_size(STACK).spawn(|| {
                $(check::<Aligned, $size>();)+
                check_mixed::<Aligned>(&[$(submit::<Aligned, $size>),+]);
            });
            checks.unwrap().join().unwrap();
        }
    };
}

alignment!(captures_aligned_to_1, 1, 0, 1, 15, 17, 24, 25, 255, 4097);
alignment!(captures_aligned_to_8, 8, 8, 16, 24, 32, 136, 1024);
alignment!(captures_aligned_to_16, 16, 0, 16, 48);
alignment!(captures_aligned_to_128, 128, 0, 128, 640);
alignment!(captures_aligned_to_4096, 4096, 0, 4096);
alignment!(captures_above_a_chunk, 8, 24, 136, 8200);

/// Optimising moves of values this large takes the compiler minutes.
#[cfg(debug_assertions)]
mod huge {
    use super::*;

    alignment!(captures_aligned_to_1, 1, 25, 4097, 100_000);
    alignment!(captures_aligned_to_4096, 4096, 0, 4096, 65_536);
}
