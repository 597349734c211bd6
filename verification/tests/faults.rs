//! That the planted faults still fit the source. The audit builds them and runs their checks.

use verification::audit::{FAULTS, Planting, Source};

#[test]
fn every_known_fault_is_planted() {
    let plantings = Planting::all(&Source::read().unwrap()).unwrap();
    let mut planted: Vec<_> = plantings.iter().map(|planting| planting.fault).collect();
    planted.dedup();
    assert_eq!(planted, FAULTS.collect::<Vec<_>>());
}

#[test]
fn every_edit_matches_the_source_exactly_once() {
    let source = Source::read().unwrap();
    let plantings = Planting::all(&source).unwrap();
    let stale: Vec<_> = plantings
        .iter()
        .filter_map(|it| Some(format!("F{}: {}", it.fault, it.plant(&source).err()?)))
        .collect();
    assert!(
        stale.is_empty(),
        "update verification/faults:\n{}",
        stale.join("\n")
    );
}
