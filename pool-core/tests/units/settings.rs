//! Invalid limits, and the words for a refusal.

use pool_core::{Core, InvalidLimit, Reason, Rules};

fn error(min_workers: usize, max_workers: usize) -> Option<InvalidLimit> {
    let rules = Rules {
        min_workers,
        ..Rules::new(max_workers)
    };
    Core::<(), (), ()>::new(rules).err()
}

#[test]
fn a_limit_must_be_positive_and_at_least_the_minimum() {
    assert_eq!(error(0, 0), Some(InvalidLimit::NoWorkers));
    let inverted = InvalidLimit::MinAboveMax { min: 3, max: 2 };
    assert_eq!(error(3, 2), Some(inverted));
    assert_eq!(error(2, 2), None);
    assert_eq!(error(usize::MAX, usize::MAX), None);
}

#[test]
fn each_refusal_names_its_cause() {
    for (reason, cause) in [
        (Reason::Closed, "closed"),
        (Reason::Full, "full"),
        (Reason::Busy, "no worker is free"),
        (Reason::TimedOut, "timed out"),
        (Reason::NoWorker, "started"),
    ] {
        assert!(reason.to_string().contains(cause), "{reason}");
    }
}
