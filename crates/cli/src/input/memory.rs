//! Running out of memory ends the command with a message, as input that cannot be used.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{io, panic};

use amdgpu_rs_code_object::is_out_of_memory;
use signal_hook::consts::SIGABRT;

/// Large buffers fail with an error that names the file. For any other, Rust prints the size, and aborts.
pub fn report_exhaustion() -> io::Result<()> {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !is_out_of_memory(info.payload()) {
            usual(info);
        }
    }));
    let always = Arc::new(AtomicBool::new(true));
    signal_hook::flag::register_conditional_shutdown(SIGABRT, crate::UNUSABLE_INPUT.into(), always).map(drop)
}
