//! Holds back the signals that end a build, until the jobs and the temporary files are gone.

use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::{flag, low_level};

use super::processes;

pub struct Signals {
    /// The one that has come, or 0.
    pending: Arc<AtomicUsize>,
    /// Gets a byte for each, and for each child that ends.
    bell: UnixStream,
}

impl Signals {
    pub fn hold() -> io::Result<Self> {
        let (pending, (bell, ringer)) = (Arc::default(), UnixStream::pair()?);
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
            .into_iter()
            .filter(|&signal| !processes::is_ignored_here(signal))
        {
            flag::register_usize(signal, Arc::clone(&pending), signal as usize)?;
            low_level::pipe::register(signal, ringer.try_clone()?)?;
        }
        low_level::pipe::register(SIGCHLD, ringer)?;
        Ok(Signals { pending, bell })
    }

    pub fn has_come(&self) -> bool {
        self.pending.load(SeqCst) != 0
    }

    /// Until a signal comes or a child ends, and not at all if that has happened since the last wait.
    pub fn wait(&self, patience: Option<Duration>) -> io::Result<()> {
        self.bell.set_read_timeout(patience)?;
        match (&self.bell).read(&mut [0; 64]) {
            Err(error) if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// Ends the process as the signal would have, if one has come.
    pub fn deliver(self) {
        if self.has_come() {
            _ = low_level::emulate_default_handler(self.pending.load(SeqCst) as i32);
        }
    }
}
