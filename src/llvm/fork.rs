//! A throw-away copy of the module, in a forked copy of the process.
//!
//! The back end has many ways to end its process, and none to recover. A fork also copies the module
//! more faithfully than a clone does, since the order of use lists bears on register allocation.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};

use llvm_sys::prelude::LLVMModuleRef;

use super::Module;

unsafe extern "C" {
    fn amdgpu_rs_report_death_to(file: c_int);
}

/// A module that nobody will look at again, so it may be compiled.
pub struct Scratch(pub(super) LLVMModuleRef);

/// How the forked process ended, if not by returning.
#[derive(Debug, PartialEq, Eq)]
pub struct Death {
    pub reason: String,
    /// What LLVM was working on, spelled as by `Global::symbol`.
    pub function: Option<String>,
}

impl Scratch {
    pub fn edit(&mut self, body: impl for<'a> FnOnce(&Module<'a>)) {
        // SAFETY: the module is live, and the process has no other thread.
        unsafe { Module::lend(self.0, body) }
    }
}

impl Death {
    fn from_last_words(words: &str) -> Self {
        let (reason, activities) = words.split_once('\0').unwrap_or((words, ""));
        let function =
            activities.lines().find_map(|line| line.split_once(" on function '")?.1.strip_suffix('\''));
        let reason = reason.lines().next().unwrap_or("it was killed, perhaps for lack of memory");
        Death { reason: reason.to_owned(), function: function.map(str::to_owned) }
    }
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name ends in NUL, and the new descriptor is ours.
    unsafe { Ok(File::from_raw_fd(checked(libc::memfd_create(c"amdgpu-rs".as_ptr(), libc::MFD_CLOEXEC))?)) }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Cuts the new process off from the user: it prints nothing, dumps no core and ends with its parent.
fn detach(silence: &File, last_words: &File) {
    // SAFETY: these calls only change the state of this process, which has no other thread.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::dup2(silence.as_raw_fd(), libc::STDOUT_FILENO);
        libc::dup2(silence.as_raw_fd(), libc::STDERR_FILENO);
        amdgpu_rs_report_death_to(last_words.as_raw_fd());
    }
}

fn wait_for(child: libc::pid_t) {
    // A host that ignores SIGCHLD gets an error once the child has ended, which serves as well.
    // SAFETY: the status may be null.
    let wait = || checked(unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) });
    while wait().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
}

impl Module<'_> {
    /// The bytes that `work` returns. Nothing else that it does in memory reaches this process.
    /// No other thread may be at work in LLVM, since a lock that it holds would never be released.
    pub fn with_scratch_copy(
        &self,
        work: impl FnOnce(Scratch) -> Vec<u8>,
    ) -> io::Result<Result<Vec<u8>, Death>> {
        const COMPLETE: u8 = b'.';
        const PANICKED: u8 = b'!';
        let (mut answer, mut last_words, silence) = (memory_file()?, memory_file()?, memory_file()?);
        // SAFETY: the child uses only its own copy of memory, and leaves without running the host's code.
        let child = checked(unsafe { libc::fork() })?;
        if child == 0 {
            detach(&silence, &last_words);
            let written = match catch_unwind(AssertUnwindSafe(|| work(Scratch(self.raw())))) {
                Ok(bytes) => answer.write_all(&bytes).and_then(|()| last_words.write_all(&[COMPLETE])),
                Err(panic) => {
                    let message = panic.downcast_ref::<String>().map_or("", String::as_str);
                    answer.write_all(message.as_bytes()).and_then(|()| last_words.write_all(&[PANICKED]))
                }
            };
            // SAFETY: `_exit` takes any status.
            unsafe { libc::_exit(written.is_err().into()) }
        }
        wait_for(child);
        Ok(match &contents(last_words)?[..] {
            [COMPLETE] => Ok(contents(answer)?),
            [PANICKED] => panic!("in the forked process: {}", String::from_utf8_lossy(&contents(answer)?)),
            words => Err(Death::from_last_words(&String::from_utf8_lossy(words))),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_words_name_the_function() {
        let words =
            "Cannot select: t1\nIn function: f\0Running pass 'ISel' on function '@\"it's\"'\nRunning pass";
        let death = Death { reason: "Cannot select: t1".to_owned(), function: Some("@\"it's\"".to_owned()) };
        assert_eq!(Death::from_last_words(words), death);
        assert_eq!(Death::from_last_words("").function, None);
    }
}
