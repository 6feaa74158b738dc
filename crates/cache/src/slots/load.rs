//! The machine's load, which shows the work that takes no lock on a core: host compiles, front ends, and other
//! users' programs.

use std::fs;
use std::path::Path;

/// Whether as many other threads are ready to run as the machine has cores. Both figures are the whole machine's,
/// in a container too.
pub fn fills_every_core(root: &Path) -> bool {
    let read = |file: &str| fs::read_to_string(root.join(file)).unwrap_or_default();
    let runnable =
        read("proc/loadavg").split([' ', '/']).nth(3).and_then(|count| count.parse::<usize>().ok());
    let is_core = |line: &&str| line.starts_with("cpu") && !line.starts_with("cpu ");
    // The thread that asks is one of them, and is about to wait.
    runnable.is_some_and(|runnable| runnable > read("proc/stat").lines().filter(is_core).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_the_other_runnable_threads() {
        let root = tempfile::tempdir().unwrap();
        assert!(!fills_every_core(root.path()));
        fs::create_dir(root.path().join("proc")).unwrap();
        fs::write(root.path().join("proc/stat"), "cpu  1 2\ncpu0 1\ncpu1 1\nctxt 5\n").unwrap();
        for (load, is_full) in [("9.00 9.00 9.00 2/80 1", false), ("0.00 0.00 0.00 3/80 1", true)] {
            fs::write(root.path().join("proc/loadavg"), load).unwrap();
            assert_eq!(fills_every_core(root.path()), is_full);
        }
    }
}
