use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};
use std::{env, thread};

use amdgpu_rs_cache::{Key, Lookup, SizeLimit, Stats, Store};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use tempfile::{TempDir, tempdir};

use crate::{CHILD, rerun};

const BLOCK: u64 = 4096;

fn key(number: u64) -> Key {
    Key::builder("test").number(number).finish()
}

fn store(blocks: u64) -> (TempDir, Store) {
    let folder = tempdir().unwrap();
    let store = Store::open(folder.path().join("new/cache"), SizeLimit(blocks * BLOCK)).unwrap();
    (folder, store)
}

fn is_hit(store: &Store, number: u64) -> bool {
    matches!(store.get(&key(number)).unwrap(), Lookup::Hit(_))
}

fn set_age(path: &Path, hours: u64) {
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
}

/// The files in the cache's folders.
fn files(store: &Store) -> Vec<PathBuf> {
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|file| file.unwrap().path());
    list(store.folder()).flat_map(|folder| list(&folder)).collect()
}

#[test]
fn tells_hits_misses_and_damage_apart() {
    let (_folder, store) = store(100);
    assert_eq!(store.get(&key(1)).unwrap(), Lookup::Miss);
    for contents in [&b""[..], b"contents"] {
        store.put(&key(1), contents).unwrap();
        assert_eq!(store.get(&key(1)).unwrap(), Lookup::Hit(contents.into()));
    }
    let entry = fs::read(store.path(&key(1))).unwrap();
    let lookup = |number, entry: &[u8]| {
        fs::write(store.path(&key(number)), entry).unwrap();
        store.get(&key(number)).unwrap()
    };
    for at in 0..entry.len() {
        let (mut changed, is_version) = (entry.clone(), (12..16).contains(&at));
        changed[at] ^= 2;
        assert_eq!(lookup(1, &changed), if is_version { Lookup::Miss } else { Lookup::Damaged });
        assert_eq!(lookup(1, &entry[..at]), Lookup::Damaged);
    }
    store.put(&key(2), b"contents").unwrap();
    assert_eq!(lookup(2, &entry), Lookup::Damaged);
    store.put(&key(2), b"repaired").unwrap();
    assert!(is_hit(&store, 2));
}

#[test]
fn trims_what_was_used_longest_ago() {
    let (_folder, store) = store(10);
    for number in 0..10 {
        store.put(&key(number), b"x").unwrap();
        set_age(&store.path(&key(number)), 100 - number);
    }
    assert_eq!(store.trim().unwrap().removed, Stats::default());
    assert!(is_hit(&store, 0));
    assert_eq!(store.trim_if_needed().unwrap(), None);

    store.put(&key(10), b"x").unwrap();
    let trimmed = store.trim_if_needed().unwrap().unwrap();
    assert_eq!(
        (trimmed.removed, trimmed.remaining),
        (Stats { entries: 2, bytes: 2 * BLOCK }, store.stats().unwrap())
    );
    assert_eq!(Vec::from_iter((0..=10).filter(|&number| !is_hit(&store, number))), [1, 2]);

    let refusal = store.put(&key(11), &[0; 10 * BLOCK as usize]).unwrap_err();
    assert!(refusal.to_string().ends_with("raise AMDGPU_RS_CACHE_SIZE"));
    assert!(!is_hit(&store, 11) && store.trim_if_needed().unwrap().is_none());
}

#[test]
fn stays_within_its_limit_with_few_scans() {
    let ((_folder, store), mut random, mut scans) = (store(200), fastrand::Rng::with_seed(1), 0);
    for number in 0..400 {
        store.put(&key(number), &vec![0; random.usize(..8000)]).unwrap();
        match number {
            // A lost tally, and one whose first trim was killed.
            200 => fs::remove_file(store.folder().join("size.amdgpu-rs")).unwrap(),
            300 => fs::write(store.folder().join("size.amdgpu-rs"), "").unwrap(),
            _ => {}
        }
        scans += usize::from(store.trim_if_needed().unwrap().is_some());
        assert!(store.stats().unwrap().bytes <= 200 * BLOCK);
    }
    assert!((10..30).contains(&scans), "{scans}");
}

#[test]
fn deletes_only_its_own_files() {
    let (folder, store) = store(100);
    (0..4).for_each(|number| store.put(&key(number), b"x").unwrap());
    let beside = |suffix: &str| PathBuf::from(format!("{}{suffix}", store.path(&key(0)).display()));
    let others = [
        store.folder().join("notes.txt"),
        store.folder().join(format!("{}.amdgpu-rs", key(0))),
        store.path(&key(0)).with_file_name("mine.amdgpu-rs"),
        beside(".backup"),
        beside(".partial-recent"),
        folder.path().join("outside"),
    ];
    others.iter().for_each(|path| fs::write(path, "mine").unwrap());
    fs::write(beside(".partial-old"), "x").unwrap();
    set_age(&beside(".partial-old"), 2);
    [1, 2].iter().for_each(|&number| fs::remove_file(store.path(&key(number))).unwrap());
    symlink(&others[5], store.path(&key(1))).unwrap();
    fs::create_dir(store.path(&key(2))).unwrap();

    assert_eq!(store.stats().unwrap().entries, 2);
    assert_eq!(store.clear().unwrap().removed, Stats { entries: 2, bytes: 3 * BLOCK });
    assert!(others.iter().all(|path| fs::read(path).unwrap() == b"mine"));
    assert!(
        store.path(&key(1)).is_symlink() && store.path(&key(2)).is_dir() && !beside(".partial-old").exists()
    );
}

#[test]
fn a_read_only_cache_gives_hits_and_plain_errors() {
    let (_folder, store) = store(100);
    store.put(&key(1), b"x").unwrap();
    let entry = store.path(&key(1));
    let set_modes = |mode| {
        for path in [store.folder(), entry.parent().unwrap(), &entry] {
            fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
        }
    };
    set_modes(0o555);
    let as_a_user = || {
        // Permissions do not bind root until its thread gives up its privileges.
        let mut sets = capabilities(None).unwrap();
        sets.effective = CapabilitySet::empty();
        set_capabilities(None, sets).unwrap();
        let store = Store::open(store.folder(), store.limit()).unwrap();
        assert!(is_hit(&store, 1) && !is_hit(&store, 2));
        let errors = [
            store.put(&key(1), b"y").unwrap_err(),
            store.put(&key(2), b"y").unwrap_err(),
            store.clear().unwrap_err(),
            Store::open(store.folder().join("inner"), store.limit()).unwrap_err(),
        ];
        assert!(errors.iter().all(|error| error.cause.kind() == ErrorKind::PermissionDenied));
        assert!(errors[0].to_string().starts_with(&format!("cannot write '{}': ", entry.display())));
    };
    thread::scope(|scope| _ = scope.spawn(as_a_user));
    set_modes(0o755);
}

#[test]
fn a_failed_write_leaves_nothing() {
    if let Some(folder) = env::var_os(CHILD) {
        let error =
            Store::open(folder, SizeLimit::default()).unwrap().put(&key(1), &[0; 100_000]).unwrap_err();
        return assert_eq!(error.cause.kind(), ErrorKind::FileTooLarge);
    }
    // A limit on the size of files stands for a full disk.
    let (_folder, store) = store(100);
    assert!(rerun("trap '' XFSZ; ulimit -f 8; \"$@\"", store.folder()).output().unwrap().status.success());
    assert!(store.path(&key(1)).parent().unwrap().exists() && files(&store).is_empty());
}

fn contents(number: u64) -> Vec<u8> {
    vec![number as u8; 20_000 * number as usize]
}

fn work(store: &Store, random: &mut fastrand::Rng) {
    let number = random.u64(..12);
    match store.get(&key(number)).unwrap() {
        Lookup::Hit(found) => assert!(found == contents(number)),
        lookup => assert_eq!(lookup, Lookup::Miss),
    }
    store.put(&key(number), &contents(number)).unwrap();
    store.trim_if_needed().unwrap();
}

#[test]
fn concurrent_and_killed_builds_leave_only_whole_entries() {
    if let Some(folder) = env::var_os(CHILD) {
        let store = Store::open(folder, SizeLimit(200 * BLOCK)).unwrap();
        let mut random = fastrand::Rng::with_seed(std::process::id().into());
        return (0..20_000).for_each(|round| {
            work(&store, &mut random);
            if round == 20 {
                eprintln!("busy");
            }
        });
    }
    let (_folder, store) = store(200);
    let spawn = |_| {
        rerun("exec \"$@\"", store.folder()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let children = [0, 1, 2].map(spawn);
    thread::scope(|scope| {
        for seed in 0..3 {
            let (store, mut random) = (&store, fastrand::Rng::with_seed(seed));
            scope.spawn(move || (0..100).for_each(|_| work(store, &mut random)));
        }
    });
    for mut child in children {
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let first = lines.next();
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(Vec::from_iter(first.into_iter().chain(lines)), ["busy"]);
    }
    assert_eq!(files(&store).len(), (0..12).filter(|&number| is_hit(&store, number)).count());
}
