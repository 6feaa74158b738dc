//! The jobs' processes, and theirs. They stay in the launcher's group, so that the terminal's signals reach them.

use std::process::Child;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

/// Time to delete its temporary files, and to give back what it has of the jobserver's.
const GRACE: Duration = Duration::from_secs(3);

/// In a field of the process's status file.
fn status(process: u32, name: &str) -> Option<String> {
    let table = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    table.lines().find_map(|line| Some(line.strip_prefix(name)?.split_whitespace().next()?.to_owned()))
}

/// In bytes.
pub fn peak_memory(process: u32) -> u64 {
    status(process, "VmHWM:").and_then(|kibibytes| kibibytes.parse::<u64>().ok()).unwrap_or(0) << 10
}

pub fn is_ignored_here(signal: i32) -> bool {
    let mask = status(std::process::id(), "SigIgn:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

fn is_alive(process: u32) -> bool {
    status(process, "State:").is_some_and(|state| !matches!(&*state, "Z" | "X"))
}

fn send(process: u32, signal: Signal) {
    _ = Pid::from_raw(process as i32).map(|process| kill_process(process, signal));
}

/// The linker wrapper starts a clang, which starts lld, and neither passes a signal on. Each process is paused before
/// its children are listed, so that none is missed.
fn pause_with_descendants(mut family: Vec<u32>) -> Vec<u32> {
    let mut paused = 0;
    while paused < family.len() {
        family[paused..].iter().for_each(|&process| send(process, Signal::STOP));
        let all = fs::read_dir("/proc").into_iter().flatten().flatten();
        let is_child = |&process: &u32| {
            let parent = status(process, "PPid:").and_then(|parent| parent.parse().ok());
            parent.is_some_and(|parent| family[paused..].contains(&parent))
        };
        let children: Vec<u32> =
            all.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_child).collect();
        paused = family.len();
        family.extend(children);
    }
    family
}

/// Returns once they have ended.
pub fn stop(children: Vec<Child>) {
    let (mut family, start) =
        (pause_with_descendants(children.iter().map(Child::id).collect()), Instant::now());
    for signal in [Signal::TERM, Signal::CONT] {
        family.iter().for_each(|&process| send(process, signal));
    }
    while !family.is_empty() && start.elapsed() < GRACE {
        thread::sleep(Duration::from_millis(2));
        family.retain(|&process| is_alive(process));
    }
    family.into_iter().for_each(|process| send(process, Signal::KILL));
    for mut child in children {
        _ = child.wait();
    }
}
