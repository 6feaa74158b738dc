//! The memory that this process's children could still take.

use std::fs;
use std::path::Path;

/// How a version of control groups names things.
struct Hierarchy {
    mount: &'static str,
    limits: &'static [&'static str],
    usage: &'static str,
    /// The fields of `memory.stat` that count as used, but that the kernel would free.
    file_cache: [&'static str; 2],
}

const VERSION_1: Hierarchy = Hierarchy {
    mount: "sys/fs/cgroup/memory",
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    file_cache: ["total_inactive_file", "total_active_file"],
};

const VERSION_2: Hierarchy = Hierarchy {
    mount: "sys/fs/cgroup",
    limits: &["memory.max", "memory.high"],
    usage: "memory.current",
    file_cache: ["inactive_file", "active_file"],
};

fn field(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|&word| word == name).and_then(|_| words.next()?.parse().ok())
    })
}

impl Hierarchy {
    fn room_in(&self, group: &Path) -> Option<u64> {
        let number = |file: &str| fs::read_to_string(group.join(file)).ok()?.trim().parse::<u64>().ok();
        let limit = self.limits.iter().filter_map(|file| number(file)).min()?;
        let stat = fs::read_to_string(group.join("memory.stat")).unwrap_or_default();
        let file_cache = self.file_cache.iter().filter_map(|name| field(&stat, name)).sum();
        Some(limit.saturating_sub(number(self.usage)?.saturating_sub(file_cache)))
    }
}

/// The least room in the group that a line of `/proc/self/cgroup` names, and in those above it.
fn room_in_groups(root: &Path, line: &str) -> Option<u64> {
    let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
    let hierarchy = match controllers {
        "" => VERSION_2,
        _ if controllers.split(',').any(|controller| controller == "memory") => VERSION_1,
        _ => return None,
    };
    let mount = root.join(hierarchy.mount);
    Path::new(group).ancestors().filter_map(|group| hierarchy.room_in(&mount.join(group))).min()
}

/// In bytes, or `None` if the system does not say.
pub fn available(root: &Path) -> Option<u64> {
    let read = |path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let machine =
        field(&read("proc/meminfo"), "MemAvailable:").map(|kibibytes| kibibytes.saturating_mul(1024));
    read("proc/self/cgroup").lines().filter_map(|line| room_in_groups(root, line)).chain(machine).min()
}
