//! A program built with `panic = "abort"`. The test harness cannot be, so Cargo builds one here.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn the_pool_works_and_a_panic_ends_the_process() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let program = package.join("tests/abort/program.rs");
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("abort");
    let manifest = format!(
        "workspace = {{}}
        package = {{ name = 'abort', edition = '2024' }}
        bin = [{{ name = 'abort', path = {program:?} }}]
        dependencies.pool-sync.path = {package:?}
        profile.dev = {{ panic = 'abort', debug = false }}"
    );
    fs::create_dir_all(&project).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    // The same versions as here are already downloaded.
    let mut locks = package.ancestors().map(|dir| dir.join("Cargo.lock"));
    fs::copy(
        locks.find(|lock| lock.exists()).unwrap(),
        project.join("Cargo.lock"),
    )
    .unwrap();

    let run = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--offline", "--target-dir", "target"])
        .current_dir(&project)
        .env_remove("RUSTFLAGS")
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&run.stderr);
    assert_eq!(String::from_utf8_lossy(&run.stdout), "works\n", "{stderr}");
    assert!(
        !run.status.success() && stderr.contains("the last words"),
        "{stderr}"
    );
}
