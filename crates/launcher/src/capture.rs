//! Holds what a program prints, until it is that program's turn.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};

use rustix::fs::{MemfdFlags, Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};

enum Stream {
    File(File),
    /// A terminal holds little, so a thread empties it.
    Terminal(JoinHandle<Vec<u8>>),
}

impl Stream {
    fn file() -> io::Result<(Self, Stdio)> {
        let file = File::from(rustix::fs::memfd_create("amdgpu-rs", MemfdFlags::CLOEXEC)?);
        // A program that opens /dev/stdout anew must not have its text overwritten.
        rustix::fs::fcntl_setfl(&file, OFlags::APPEND)?;
        Ok((Stream::File(file.try_clone()?), file.into()))
    }

    /// One as wide as `real`, so that the program chooses its colours and line breaks as it would there.
    fn terminal(real: impl AsFd) -> io::Result<(Self, Stdio)> {
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::unlockpt(&ours)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
        let mut modes = termios::tcgetattr(&theirs)?;
        modes.output_modes.remove(OutputModes::OPOST);
        termios::tcsetattr(&theirs, OptionalActions::Now, &modes)?;
        termios::tcsetwinsize(&theirs, termios::tcgetwinsize(real)?)?;
        let reader = thread::Builder::new().spawn(move || {
            let mut bytes = Vec::new();
            // A terminal ends in an error, once nobody has it open.
            _ = File::from(ours).read_to_end(&mut bytes);
            bytes
        })?;
        Ok((Stream::Terminal(reader), theirs.into()))
    }

    fn like(real: impl AsFd + IsTerminal, may_be_terminal: bool) -> io::Result<(Self, Stdio)> {
        let terminal = (may_be_terminal && real.is_terminal()).then(|| Self::terminal(real));
        terminal.and_then(Result::ok).map_or_else(Self::file, Ok)
    }

    fn contents(self) -> io::Result<Vec<u8>> {
        match self {
            Stream::Terminal(reader) => Ok(reader.join().unwrap_or_default()),
            Stream::File(mut file) => {
                let mut bytes = Vec::new();
                file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
            }
        }
    }
}

#[derive(Default)]
pub struct Printed {
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

pub struct Capture {
    output: Stream,
    errors: Stream,
}

impl Capture {
    /// With `may_be_terminal`, the program sees a terminal wherever this process has one.
    pub fn start(mut command: Command, may_be_terminal: bool) -> io::Result<(Child, Self)> {
        let (output, their_output) = Stream::like(io::stdout(), may_be_terminal)?;
        let (errors, their_errors) = Stream::like(io::stderr(), may_be_terminal)?;
        Ok((command.stdout(their_output).stderr(their_errors).spawn()?, Capture { output, errors }))
    }

    /// For when the program has ended.
    pub fn finish(self) -> io::Result<Printed> {
        Ok(Printed { output: self.output.contents()?, errors: self.errors.contents()? })
    }
}
