//! Phases that time themselves, in the log and in LLVM's `-ftime-trace`.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use super::sys::Text;

unsafe extern "C" {
    safe fn amdgpu_rs_begin_time_trace(name: Text<'_>);
    safe fn amdgpu_rs_end_time_trace();
    safe fn amdgpu_rs_begin_span(name: Text<'_>) -> *mut c_void;
    fn amdgpu_rs_end_span(span: *mut c_void);
    safe fn amdgpu_rs_traces_time() -> bool;
}

/// Work in another process, from now until this is dropped. Unlike phases, spans may overlap.
pub struct Span(*mut c_void);

impl Span {
    pub fn are_traced() -> bool {
        amdgpu_rs_traces_time()
    }

    pub fn begin(name: &str) -> Option<Self> {
        let span = amdgpu_rs_begin_span(Text::new(&format!("amdgpu-rs: {name}")));
        (!span.is_null()).then(|| Span(span))
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        // SAFETY: this thread's trace has the entry, which is ended only here.
        unsafe { amdgpu_rs_end_span(self.0) }
    }
}

/// The CPU time of this thread so far.
pub fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes the struct.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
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
