#![no_main]

use sequences::{Script, runtime::Op, threads};

libfuzzer_sys::fuzz_target!(|script: Script<Op>| threads::play(&script));
