use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{env, iter, thread};

use amdgpu_rs_cache::{Machine, Slot, Slots};
use rustix::fs::{CWD, Mode, OFlags, mkfifoat};
use tempfile::tempdir;

use crate::{CHILD, rerun};

fn machine(folder: &Path, cores: usize) -> Machine {
    let (lock_folder, root) = (folder.join("locks"), folder.into());
    Machine {
        jobs: None,
        make_flags: "".into(),
        is_lent: false,
        cores: (0..cores).collect(),
        lock_folder,
        root,
    }
}

fn all(slots: &mut Slots) -> Vec<Slot> {
    iter::from_fn(|| slots.try_acquire()).collect()
}

#[test]
fn lent_slots_come_under_one_limit() {
    let folder = tempfile::Builder::new().prefix("a b").tempdir().unwrap();
    for jobs in [0, 3] {
        let mut launcher = Slots::new(Machine { jobs: jobs.try_into().ok(), ..machine(folder.path(), 3) }, 0);
        let lent = launcher.lend(folder.path()).unwrap();
        let make_flags = lent.into_iter().find(|variable| variable.0 == "MAKEFLAGS").unwrap_or_default().1;
        let mut job = Slots::new(Machine { make_flags, is_lent: true, ..machine(folder.path(), 3) }, 0);
        let mut jobs: Vec<Slot> = all(&mut launcher);
        assert_eq!((jobs.len(), all(&mut job).len()), (3, 1));
        jobs.truncate(1);
        assert_eq!(all(&mut job).len(), 3);
    }
}

/// A jobserver's FIFO with three tokens.
fn fifo(path: &Path) -> File {
    mkfifoat(CWD, path, Mode::RWXU).unwrap();
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut pipe = File::from(rustix::fs::open(path, flags, Mode::empty()).unwrap());
    pipe.write_all(b"abc").unwrap();
    pipe
}

fn assert_has_its_tokens(mut pipe: File) {
    let mut tokens = Vec::new();
    pipe.read_to_end(&mut tokens).unwrap_err();
    tokens.sort_unstable();
    assert_eq!(tokens, b"abc");
}

#[test]
fn a_given_number_of_jobs_overrides_the_cores() {
    let folder = tempdir().unwrap();
    for jobs in [1, 5] {
        let mut slots = Slots::new(Machine { jobs: jobs.try_into().ok(), ..machine(folder.path(), 2) }, 0);
        let mut held = all(&mut slots);
        assert_eq!(held.len(), jobs);
        drop(held.remove(0));
        assert_eq!(all(&mut slots).len(), 1);
    }
}

#[test]
fn takes_and_returns_the_tokens_of_a_fifo() {
    let folder = tempdir().unwrap();
    let pipe = fifo(&folder.path().join("the fifo"));
    fs::write(folder.path().join("file"), "abc").unwrap();
    let slots = |flags: &str| {
        let make_flags =
            flags.replace('@', &format!("--jobserver-auth=fifo:{}/", folder.path().display())).into();
        Slots::new(Machine { make_flags, ..machine(folder.path(), 2) }, 0)
    };
    let held = all(&mut slots(r"k -j4 @outer @the\ fifo -- @file"));
    assert_eq!((held.len(), all(&mut slots(r"@the\ fifo")).len()), (4, 1));
    drop(held);
    assert_has_its_tokens(pipe);
    for flags in ["@file", "@missing", "-j4", "--jobserver-auth=-2,-2", "--jobserver-auth=900,901"] {
        assert_eq!(slots(flags).source(), "idle cores", "{flags}");
    }
}

#[test]
fn trusts_descriptors_only_if_they_are_the_ends_of_an_inherited_pipe() {
    if let Some(folder) = env::var_os(CHILD) {
        let make_flags = Machine::current(None).make_flags;
        let mut slots = Slots::new(Machine { make_flags, ..machine(folder.as_ref(), 2) }, 0);
        return eprint!("{}", all(&mut slots).len());
    }
    let folder = tempdir().unwrap();
    let pipes = ["fifo", "other"].map(|name| fifo(&folder.path().join(name)));
    for (script, expected) in [
        ("exec 5<fifo 6>fifo; \"$@\"", "4"),
        ("exec 5<&- 6>&-; \"$@\"", "2"),
        ("exec 6>file 5<file; \"$@\"", "2"),
        ("exec 5<fifo 6>other; \"$@\"", "2"),
        ("exec 5>fifo 6<fifo; \"$@\"", "2"),
        ("(exec 5<fifo 6>fifo; exec \"$@\")", "2"),
    ] {
        let mut child = rerun(&format!("{script}; exit"), folder.path());
        child.current_dir(&folder).env("MAKEFLAGS", " -j4 --jobserver-auth=5,6");
        assert_eq!(String::from_utf8(child.output().unwrap().stderr).unwrap(), expected, "{script}");
    }
    pipes.into_iter().for_each(assert_has_its_tokens);
}

#[test]
fn compiles_share_the_cores() {
    let folder = tempdir().unwrap();
    let compile = || Slots::new(machine(folder.path(), 4), 0);
    let (mut first, idle) = (compile(), compile());
    let mut held = all(&mut first);
    assert_eq!(held.len(), 3);

    // A late compile runs its one worker, and the next core that comes free is left to it.
    let mut late = compile();
    assert_eq!(all(&mut late).len(), 1);
    held.pop();
    assert!(first.try_acquire().is_none());
    drop((late, idle));
    assert_eq!(all(&mut first).len(), 2);

    let mut pinned_elsewhere = Slots::new(Machine { cores: vec![8, 9], ..machine(folder.path(), 0) }, 0);
    assert_eq!(all(&mut pinned_elsewhere).len(), 2);
}

#[test]
fn threads_never_hold_more_than_the_cores() {
    let (folder, extra) = (tempdir().unwrap(), AtomicUsize::new(0));
    let mut compiles = [(); 3].map(|()| Slots::new(machine(folder.path(), 5), 0));
    thread::scope(|scope| {
        for slots in &mut compiles {
            scope.spawn(|| {
                for _ in 0..200 {
                    let held = all(slots);
                    assert!(extra.fetch_add(held.len() - 1, SeqCst) + held.len() - 1 <= 2);
                    thread::yield_now();
                    extra.fetch_sub(held.len() - 1, SeqCst);
                }
            });
        }
    });
    assert_eq!(all(&mut compiles[0]).len(), 3);
}

#[test]
fn a_killed_compile_frees_its_cores() {
    if let Some(folder) = env::var_os(CHILD) {
        let mut slots = Slots::new(machine(folder.as_ref(), 3), 0);
        let held = all(&mut slots);
        eprintln!("{}", held.len());
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let folder = tempdir().unwrap();
    let mut command = rerun("exec \"$@\"", folder.path());
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let held = BufReader::new(child.stderr.take().unwrap()).lines().next();
    let mut slots = Slots::new(machine(folder.path(), 3), 0);
    let before = all(&mut slots).len();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((&*held.unwrap().unwrap(), before, all(&mut slots).len()), ("3", 1, 3));
}

#[test]
fn without_a_lock_folder_there_is_one_worker() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("locks"), "").unwrap();
    assert_eq!(all(&mut Slots::new(machine(folder.path(), 4), 0)).len(), 1);
}

#[test]
fn memory_limits_the_extra_workers() {
    let folder = tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    let compile = || Slots::new(machine(folder.path(), 16), 1024);
    write("proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   8 kB\n");
    assert_eq!(all(&mut compile()).len(), 8);

    let mut slots = compile();
    let held = [slots.try_acquire().unwrap(), slots.try_acquire().unwrap()];
    write("proc/meminfo", "MemAvailable: 0 kB\n");
    assert!(slots.try_acquire().is_none());
    drop(held);
    assert_eq!(all(&mut slots).len(), 1);
    drop(slots);

    write("proc/meminfo", "MemAvailable: 8 kB\n");
    write("proc/self/cgroup", "0::/a/b\n");
    write("sys/fs/cgroup/a/b/memory.max", "max\n");
    write("sys/fs/cgroup/a/memory.max", "8192\n");
    write("sys/fs/cgroup/a/memory.current", "4096\n");
    write("sys/fs/cgroup/a/memory.stat", "anon 3072\ninactive_file 1024\n");
    assert_eq!(all(&mut compile()).len(), 5);

    write("proc/self/cgroup", "4:memory:/container\n1:cpu:/\n");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
    write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1024\n");
    assert_eq!(all(&mut compile()).len(), 3);
}

#[test]
fn reads_this_machine() {
    let cores = Machine::current(None).cores;
    assert_eq!(cores.len(), thread::available_parallelism().unwrap().get());
    let folder = tempdir().unwrap();
    let mut slots = Slots::new(Machine { root: "/".into(), ..machine(folder.path(), 4) }, 1 << 60);
    assert_eq!(all(&mut slots).len(), 1);
}
