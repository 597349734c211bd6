//! Points a runtime's source at `platform.rs` beside this file.

fn main() {
    println!("cargo::rerun-if-changed=../build.rs");
    println!("cargo::rustc-cfg=pool_model");
    // The runtimes' features stay off: they bring in crates whose atomics no checker sees.
    println!(
        r#"cargo::rustc-check-cfg=cfg(feature, values("tracing", "threads", "tokio", "smol"))"#
    );
}
