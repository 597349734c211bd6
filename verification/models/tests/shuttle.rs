//! Every scenario, under shuttle.

mod harness;

fn main() -> std::process::ExitCode {
    harness::run("shuttle")
}
