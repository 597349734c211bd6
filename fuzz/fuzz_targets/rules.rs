#![no_main]

use sequences::{Script, rules};

libfuzzer_sys::fuzz_target!(|script: Script<rules::Op>| rules::play(&script));
