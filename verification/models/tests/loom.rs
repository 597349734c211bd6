//! Every scenario, under loom.

mod harness;

fn main() -> std::process::ExitCode {
    harness::run("loom")
}
