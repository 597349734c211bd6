#![no_main]

use sequences::{Script, futures, runtime::Op};

libfuzzer_sys::fuzz_target!(|script: Script<Op>| futures::play(&script));
