//! Holds back the signals that end a build, so that the process can first give back what it has borrowed.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{mem, ptr};

const SIGNALS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// The signal that is held back, or 0. A handler has no other state.
static PENDING: AtomicI32 = AtomicI32::new(0);

extern "C" fn record(signal: c_int) {
    PENDING.store(signal, SeqCst);
}

/// While it lives, such a signal is only recorded. Dropping it delivers the signal as the host had arranged.
/// Blocking the signals would not do, since one of lld's other threads would take them.
pub struct HeldInterrupts(Vec<(c_int, libc::sigaction)>);

impl HeldInterrupts {
    /// No other thread may be changing these signals' handlers.
    pub fn start() -> Self {
        let replace = |signal| {
            // SAFETY: all zeros is a valid action, and the handler only stores to an atomic.
            unsafe {
                let (mut hosts, mut ours): (libc::sigaction, libc::sigaction) = mem::zeroed();
                (ours.sa_sigaction, ours.sa_flags) = (record as *const () as usize, libc::SA_RESTART);
                libc::sigaction(signal, ptr::null(), &mut hosts);
                let is_replaced = hosts.sa_sigaction != libc::SIG_IGN
                    && libc::sigaction(signal, &ours, ptr::null_mut()) == 0;
                is_replaced.then_some((signal, hosts))
            }
        };
        HeldInterrupts(SIGNALS.into_iter().filter_map(replace).collect())
    }

    pub fn is_pending(&self) -> bool {
        PENDING.load(SeqCst) != 0
    }
}

impl Drop for HeldInterrupts {
    fn drop(&mut self) {
        for (signal, hosts) in &self.0 {
            // SAFETY: it is the action that the host had set.
            unsafe { libc::sigaction(*signal, hosts, ptr::null_mut()) };
        }
        if let signal @ 1.. = PENDING.swap(0, SeqCst) {
            // SAFETY: it takes any number.
            unsafe { libc::raise(signal) };
        }
    }
}
