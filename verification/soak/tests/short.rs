//! The soak, for a few seconds.

use std::process::Command;

#[test]
fn a_short_soak_passes() {
    let mut soak = Command::new(env!("CARGO_BIN_EXE_soak"));
    let status = soak.args(["--seconds", "3", "--seed", "1"]).status();
    assert!(status.unwrap().success());
}
