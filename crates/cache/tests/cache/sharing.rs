use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;
use std::{env, fs, thread};

use amdgpu_rs_cache::{Counts, Key, Lookup, SizeLimit, Store};
use rustix::process::{Gid, Uid, geteuid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};
use tempfile::tempdir;

use crate::{CHILD, rerun};

const TEAM: u32 = 54_320;

fn key(number: u8) -> Key {
    let mut key = Key([0; 32]);
    key.0[31] = number;
    key
}

fn fill(folder: &Path, number: u8) -> Store {
    let store = Store::open(folder, SizeLimit::default()).unwrap();
    store.put(&key(number), b"x").unwrap();
    store.trim_if_needed().unwrap();
    store.count(&Counts { misses: 1, ..Counts::default() });
    store
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

/// On a thread of its own, as a user whose first group is not the team.
fn as_member(id: u32, work: impl FnOnce() + Send) {
    let (user, group) = (Uid::from_raw(id), Gid::from_raw(id));
    let body = || {
        set_thread_groups(&[Gid::from_raw(TEAM)]).unwrap();
        set_thread_res_gid(group, group, group).unwrap();
        set_thread_res_uid(user, user, user).unwrap();
        work();
    };
    thread::scope(|scope| _ = scope.spawn(body));
}

#[test]
fn files_are_as_open_as_the_folder_whatever_the_umask() {
    if let Some(folder) = env::var_os(CHILD) {
        return drop(fill(folder.as_ref(), 0));
    }
    for (mode, below, of_folders, of_files) in [
        (0o755, "", 0o700, 0o600),
        (0o770, "", 0o770, 0o660),
        (0o3775, "", 0o770, 0o660),
        (0o777, "", 0o777, 0o666),
        (0o1707, "", 0o700, 0o600),
        (0o2777, "new/cache", 0o770, 0o660),
        (0o777, "cache", 0o700, 0o600),
        (0o3777, "cache", 0o700, 0o600),
    ] {
        let parent = tempdir().unwrap();
        set_mode(parent.path(), mode);
        let folder = parent.path().join(below);
        assert!(rerun("umask 077; \"$@\"", &folder).output().unwrap().status.success());
        let paths =
            ["entries-0", "size.amdgpu-rs", "counts-0.amdgpu-rs", &format!("entries-0/{}.amdgpu-rs", key(0))];
        let modes = paths.map(|path| fs::metadata(folder.join(path)).unwrap().mode() & 0o777);
        assert_eq!(modes, [of_folders, of_files, of_files, of_files], "{mode:o} {below}");
    }
}

#[test]
fn a_second_member_of_the_group_stores_and_trims() {
    if !geteuid().is_root() {
        return eprintln!("skipped: only root can act as two users");
    }
    for mode in [0o2775, 0o770] {
        let folder = tempdir().unwrap();
        let folder = folder.path();
        chown(folder, None, Some(TEAM)).unwrap();
        set_mode(folder, mode);
        as_member(TEAM + 1, || drop(fill(folder, 1)));
        // As if the folder had been shared only after it was filled.
        set_mode(&folder.join("size.amdgpu-rs"), 0o644);
        set_mode(&folder.join("counts-0.amdgpu-rs"), 0o644);
        set_mode(&folder.join("entries-0"), 0o755);
        as_member(TEAM + 1, || drop(fill(folder, 2)));
        as_member(TEAM + 2, || {
            let store = fill(folder, 3);
            assert_eq!(store.get(&key(1)).unwrap(), Lookup::Hit(b"x".to_vec()));
            store.put(&key(1), b"y").unwrap();
            assert_eq!(store.clear().unwrap().removed.entries, 3);
            assert_eq!(store.counts().unwrap().misses, 3);
            store.zero_counts().unwrap();
        });
        as_member(TEAM + 1, || drop(fill(folder, 4)));
    }
}
