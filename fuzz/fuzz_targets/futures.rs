#![no_main]

use sequences::{Script, runtime::Op, futures};

libfuzzer_sys::fuzz_target!(|script: Script<Op>| futures::play(&script));
