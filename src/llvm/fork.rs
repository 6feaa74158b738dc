//! A throw-away copy of the module, in a forked copy of the process.
//!
//! The back end has many ways to end its process, and none to recover. A fork also copies the module
//! more faithfully than a clone does, since the order of use lists bears on register allocation.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, PipeReader, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{self, ExitStatus};
use std::time::Duration;

use llvm_sys::prelude::LLVMModuleRef;

use super::Module;

unsafe extern "C" {
    fn amdgpu_rs_report_crashes_to(file: c_int);
}

// What a child's status file holds, if not the crash report of shim/fork.cpp.
const RETURNED: u8 = b'.';
const PANICKED: u8 = b'!';

/// A module that nobody will look at again, so it may be compiled.
pub struct Scratch(pub(super) LLVMModuleRef);

/// A fatal error of LLVM's, or a signal that the process brought on itself.
#[derive(Debug, PartialEq, Eq)]
pub struct Crash {
    pub reason: String,
    /// What LLVM was working on, spelled as by `Global::symbol`.
    pub function: Option<String>,
}

/// How a child ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Exit {
    Returned(Vec<u8>),
    Panicked(String),
    Crashed(Crash),
    /// From outside. The signal is not known to a host that ignores SIGCHLD.
    Killed {
        signal: Option<i32>,
    },
}

/// A forked process. Dropping it ends the process.
pub struct Child {
    /// Until it has been waited for.
    id: Option<libc::pid_t>,
    /// Only the child holds the other end, so this hangs up when the child ends.
    lifeline: PipeReader,
    answer: File,
    status: File,
}

impl Scratch {
    pub fn edit<T>(&mut self, body: impl for<'a> FnOnce(&Module<'a>) -> T) -> T {
        // SAFETY: the module is live, and the process has no other thread.
        unsafe { Module::lend(self.0, body) }
    }
}

impl Crash {
    fn from_report(report: &str) -> Self {
        let (reason, stack_trace) = report.split_once('\0').unwrap_or((report, ""));
        let function =
            stack_trace.lines().find_map(|line| line.split_once(" on function '")?.1.strip_suffix('\''));
        let reason = reason.lines().next().unwrap_or("it gave no reason");
        Crash { reason: reason.to_owned(), function: function.map(str::to_owned) }
    }
}

impl Exit {
    /// For a child that wrote no crash report. A crash gets past its handler if the stack has overflowed.
    fn from_status(status: Option<ExitStatus>) -> Self {
        const CRASH_SIGNALS: [c_int; 6] =
            [libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGTRAP];
        match status.and_then(|status| status.signal()) {
            Some(signal) if CRASH_SIGNALS.contains(&signal) => {
                Exit::Crashed(Crash { reason: format!("it crashed with signal {signal}"), function: None })
            }
            signal => Exit::Killed { signal },
        }
    }
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn uninterrupted(mut call: impl FnMut() -> c_int) -> io::Result<c_int> {
    loop {
        match checked(call()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name ends in NUL, and the new descriptor is ours.
    unsafe { Ok(File::from_raw_fd(checked(libc::memfd_create(c"amdgpu-rs".as_ptr(), libc::MFD_CLOEXEC))?)) }
}

fn contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Cuts the new process off from the user: it prints nothing, dumps no core and ends with its parent.
fn detach(parent: u32, silence: &File, status: &File) {
    // SAFETY: these calls only change the state of this process, which has no other thread.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        if std::os::unix::process::parent_id() != parent {
            libc::_exit(1);
        }
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::dup2(silence.as_raw_fd(), libc::STDOUT_FILENO);
        libc::dup2(silence.as_raw_fd(), libc::STDERR_FILENO);
        amdgpu_rs_report_crashes_to(status.as_raw_fd());
    }
}

impl Module<'_> {
    /// Starts `work` in a child. Nothing that it does in memory reaches this process, but for its bytes.
    /// No other thread may be at work in LLVM, since a lock that it holds would never be released.
    pub fn fork(&self, work: impl FnOnce(Scratch) -> Vec<u8>) -> io::Result<Child> {
        Child::start(|| work(Scratch(self.raw())))
    }
}

impl Child {
    /// As [`Module::fork`], for work that needs no module.
    pub fn start(work: impl FnOnce() -> Vec<u8>) -> io::Result<Child> {
        let (mut answer, mut status, silence) = (memory_file()?, memory_file()?, memory_file()?);
        let (lifeline, _held_by_child) = io::pipe()?;
        let parent = process::id();
        // SAFETY: the child uses only its own copy of memory, and leaves without running the host's code.
        let id = checked(unsafe { libc::fork() })?;
        if id != 0 {
            return Ok(Child { id: Some(id), lifeline, answer, status });
        }
        detach(parent, &silence, &status);
        let (bytes, mark) = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(bytes) => (bytes, RETURNED),
            Err(panic) => {
                let message = panic.downcast_ref::<String>().map(String::as_str);
                (message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("").into(), PANICKED)
            }
        };
        let written = answer.write_all(&bytes).and_then(|()| status.write_all(&[mark]));
        // SAFETY: `_exit` takes any status.
        unsafe { libc::_exit(written.is_err().into()) }
    }

    /// The position of a child that has ended, or that ends within `patience`.
    pub fn first_to_end<'c>(
        children: impl IntoIterator<Item = &'c Child>,
        patience: Duration,
    ) -> io::Result<Option<usize>> {
        let watch =
            |child: &Child| libc::pollfd { fd: child.lifeline.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        let mut watched: Vec<libc::pollfd> = children.into_iter().map(watch).collect();
        let milliseconds = patience.as_millis().try_into().unwrap_or(c_int::MAX);
        // SAFETY: the list has that many entries.
        uninterrupted(|| unsafe {
            libc::poll(watched.as_mut_ptr(), watched.len() as libc::nfds_t, milliseconds)
        })?;
        Ok(watched.iter().position(|child| child.revents != 0))
    }

    pub fn wait(mut self) -> io::Result<Exit> {
        let exit_status = self.reap();
        Ok(match &contents(&self.status)?[..] {
            [] => Exit::from_status(exit_status),
            [RETURNED] => Exit::Returned(contents(&self.answer)?),
            [PANICKED] => Exit::Panicked(String::from_utf8_lossy(&contents(&self.answer)?).into_owned()),
            report => Exit::Crashed(Crash::from_report(&String::from_utf8_lossy(report))),
        })
    }

    /// A host that ignores SIGCHLD gets no status, once the child has ended.
    fn reap(&mut self) -> Option<ExitStatus> {
        let (id, mut status) = (self.id.take()?, 0);
        // SAFETY: the status outlives the call.
        uninterrupted(|| unsafe { libc::waitpid(id, &mut status, 0) }).ok()?;
        Some(ExitStatus::from_raw(status))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let has_ended = || matches!(Child::first_to_end([&*self], Duration::ZERO), Ok(Some(_)));
        if let Some(id) = self.id.filter(|_| !has_ended()) {
            // SAFETY: the child has not ended, so the id is still its own.
            unsafe { libc::kill(id, libc::SIGKILL) };
        }
        self.reap();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_report_names_the_function() {
        let report =
            "Cannot select: t1\nIn function: f\0Running pass 'ISel' on function '@\"it's\"'\nRunning pass";
        let crash = Crash { reason: "Cannot select: t1".to_owned(), function: Some("@\"it's\"".to_owned()) };
        assert_eq!(Crash::from_report(report), crash);
        assert_eq!(Crash::from_report("\0").function, None);
    }

    #[test]
    fn a_signal_from_outside_is_no_crash() {
        let after = |signal| Exit::from_status(Some(ExitStatus::from_raw(signal)));
        assert_eq!(after(libc::SIGKILL), Exit::Killed { signal: Some(libc::SIGKILL) });
        assert!(matches!(after(libc::SIGSEGV), Exit::Crashed(_)));
        assert_eq!(Exit::from_status(None), Exit::Killed { signal: None });
    }
}
