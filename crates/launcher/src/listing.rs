//! What `clang -###` prints.

use crate::job::{Job, Kind};

/// Has the driver print, instead of only writing, the assembly that takes a link's fat binary into an object.
pub const SCRIPT_FLAG: &str = "-fhip-dump-offload-linker-script";

/// How the lines start that follow the version, and that a real run does not print.
const BANNER: [&str; 6] = [
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
    " (in-process)",
];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub jobs: Vec<Job>,
    /// The banner's first line.
    pub version: String,
    /// The driver's own, which a real run prints before its first job.
    pub messages: String,
    pub config_files: Vec<String>,
    /// What `SCRIPT_FLAG` printed.
    pub script: String,
}

/// Each word is a space and a quoted text, which may hold a line's end. Also returns what follows the job's line.
fn read_job(mut text: &str) -> Option<(Job, &str)> {
    let mut words = Vec::new();
    while let Some(quoted) = text.strip_prefix(" \"") {
        let (mut word, mut letters) = (String::new(), quoted.chars());
        loop {
            match letters.next()? {
                '"' => break,
                '\\' => word.push(letters.next()?),
                letter => word.push(letter),
            }
        }
        words.push(word);
        text = letters.as_str();
    }
    Some((Job { words }, text.strip_prefix('\n')?))
}

impl Listing {
    /// `None` if a job's line is not as clang writes them.
    pub fn read(mut text: &str) -> Option<Self> {
        let (mut listing, mut messages, mut is_in_script) = (Listing::default(), Vec::<&str>::new(), false);
        while let Some(line) = text.split_inclusive('\n').next() {
            if line.starts_with(" \"") {
                let (job, rest) = read_job(text)?;
                listing.jobs.push(job);
                text = rest;
                continue;
            }
            text = &text[line.len()..];
            is_in_script = line.starts_with('#') && line.ends_with("HIP Object Generator\n")
                || is_in_script && ["#", "  ", "__hip"].iter().any(|start| line.starts_with(start));
            if is_in_script {
                listing.script.push_str(line);
            } else if line.starts_with("Target: ") {
                // The line before it has the version, after any vendor's name.
                listing.version = messages.pop().unwrap_or_default().to_owned();
            } else if let Some(file) = line.strip_prefix("Configuration file: ") {
                listing.config_files.push(file.trim_end_matches('\n').to_owned());
            } else if !BANNER.iter().any(|start| line.starts_with(start)) {
                messages.push(line);
            }
        }
        Some(Listing { messages: messages.concat(), ..listing })
    }

    /// What the linker wrapper of clang 19 needs before the plugin's path: it generates the code itself, and not in lld.
    pub fn wrapper_flag(&self) -> Option<&'static str> {
        let has_wrapper = || self.jobs.iter().any(|job| job.kind() == Kind::LinkerWrapper);
        (self.version.contains("clang version 19.") && has_wrapper())
            .then_some("--offload-opt=-load-pass-plugin=")
    }

    /// The program of its compiles, behind any script or link that the command named.
    pub fn clang(&self) -> Option<&str> {
        self.jobs.iter().find(|job| job.is_compile()).map(|job| &*job.words[0])
    }
}
