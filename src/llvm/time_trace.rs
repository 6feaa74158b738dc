//! Phases that time themselves, in the log and in LLVM's `-ftime-trace`.

use std::marker::PhantomData;
use std::time::{Duration, Instant};

use super::sys::Text;

unsafe extern "C" {
    safe fn amdgpu_rs_begin_time_trace(name: Text<'_>);
    safe fn amdgpu_rs_end_time_trace();
}

struct Phase {
    name: &'static str,
    start: Instant,
    /// LLVM's trace is a stack for each thread.
    stays_on_thread: PhantomData<*const ()>,
}

impl Drop for Phase {
    fn drop(&mut self) {
        amdgpu_rs_end_time_trace();
        log_time(self.name, self.start.elapsed());
    }
}

pub fn log_time(name: &str, time: Duration) {
    log::info!(target: "amdgpu_rs::time", "{name}: {:.1} ms", time.as_secs_f64() * 1000.0);
}

pub fn phase<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    amdgpu_rs_begin_time_trace(Text::new(&format!("amdgpu-rs: {name}")));
    let _phase = Phase { name, start: Instant::now(), stays_on_thread: PhantomData };
    work()
}
