use std::fs::{self, File};
use std::path::Path;
use std::thread;

use amdgpu_rs_cache::{Counts, SizeLimit, Store};
use tempfile::tempdir;

fn open(folder: &Path) -> Store {
    Store::open(folder, SizeLimit::default()).unwrap()
}

fn hits(hits: u64) -> Counts {
    Counts { hits, ..Counts::default() }
}

#[test]
fn compiles_at_once_lose_nothing() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    let times = |n: u64| Counts {
        hits: n,
        misses: 2 * n,
        remote_hits: 3 * n,
        host_hits: 4 * n,
        host_misses: 5 * n,
        host_remote_hits: 6 * n,
        fallbacks: [("-gz".into(), n), ("\"a\"\n\u{1b}".into(), 7 * n)].into(),
    };
    thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| (0..50).for_each(|_| store.count(&times(1))));
        }
    });
    store.clear().unwrap();
    assert_eq!(store.counts().unwrap(), times(600));
    store.zero_counts().unwrap();
    assert_eq!(store.counts().unwrap(), Counts::default());
}

#[test]
fn a_stopped_compile_holds_up_no_other() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    store.count(&hits(1));
    let held = File::open(folder.path().join("counts-0.amdgpu-rs")).unwrap();
    held.lock().unwrap();
    store.count(&hits(2));
    assert_eq!(store.counts().unwrap(), hits(3));
}

#[test]
fn reasons_are_bounded() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    for number in (0..150).chain([0]) {
        store.count(&Counts::fallback(&format!("{number:03}{}", "\u{1}".repeat(500))));
    }
    let fallbacks = store.counts().unwrap().fallbacks;
    assert_eq!((fallbacks.len(), fallbacks["other"]), (101, 50));
    assert_eq!(fallbacks[&format!("000{}", "\u{1}".repeat(77))], 2);
}

#[test]
fn faults_cost_only_counts() {
    let folder = tempdir().unwrap();
    let (store, first) = (open(&folder.path().join("cache")), folder.path().join("cache/counts-0.amdgpu-rs"));
    fs::write(&first, vec![b'x'; 1 << 20]).unwrap();
    store.count(&hits(u64::MAX));
    store.count(&hits(1));
    assert_eq!(store.counts().unwrap(), hits(u64::MAX));

    let other = folder.path().join("other");
    fs::rename(&first, &other).unwrap();
    std::os::unix::fs::symlink(&other, &first).unwrap();
    let before = fs::read(&other).unwrap();
    store.count(&Counts::fallback("-gz"));
    store.zero_counts().unwrap();
    assert_eq!(fs::read(&other).unwrap(), before);

    fs::remove_dir_all(store.folder()).unwrap();
    store.count(&hits(1));
    assert_eq!(store.counts().unwrap(), Counts::default());
}
