//! Which builds of LLVM have one C++ ABI.

use std::fmt;

use itertools::Itertools;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// The major, the minor and the patch.
    pub numbers: [u32; 3],
    /// One of LLVM's own releases, and not a snapshot, a release candidate or AMD's fork.
    pub is_release: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Difference {
    Version,
    Revision,
}

impl Version {
    /// Finds it in a version, a tool's banner or a library's file name.
    pub fn find(text: &str) -> Option<Self> {
        let starts_version =
            |word: &&str| word.split_once('.').is_some_and(|(major, _)| major.parse::<u32>().is_ok());
        let word = text.split([' ', '-']).find(starts_version)?;
        let digits = word.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        let mut parts = digits.split('.').map_while(|part| part.parse().ok());
        let numbers = [parts.next()?, parts.next().unwrap_or(0), parts.next().unwrap_or(0)];
        let suffix = text.split_once(digits)?.1.trim_start_matches('-');
        // Between releases, the minor is 0.
        let is_release = numbers[1] > 0 && !suffix.starts_with("git") && !suffix.starts_with("rc");
        Some(Version { numbers, is_release })
    }

    pub fn of_fork(self, is_fork: bool) -> Self {
        Version { is_release: self.is_release && !is_fork, ..self }
    }

    /// `same_revision` is `None` if this build records no revision. It is asked only if it matters.
    pub fn difference(
        &self,
        other: &Self,
        same_revision: impl FnOnce() -> Option<bool>,
    ) -> Option<Difference> {
        // LLVM keeps its ABI across the patch releases of one minor.
        if self.is_release && other.is_release {
            return (self.numbers[..2] != other.numbers[..2]).then_some(Difference::Version);
        }
        if self.numbers != other.numbers {
            return Some(Difference::Version);
        }
        let is_same = same_revision().unwrap_or(self.is_release == other.is_release);
        (!is_same).then_some(Difference::Revision)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.numbers.iter().format("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_versions_banners_and_library_names() {
        let read = |text| Version::find(text).map(|version| (version.numbers, version.is_release));
        assert_eq!(read("19.1.7"), Some(([19, 1, 7], true)));
        assert_eq!(read("AMD clang version 20.0.0git (roc-7.0.0 25314)"), Some(([20, 0, 0], false)));
        assert_eq!(read("AMD LLD 20.0.0 (/src/llvm 27682a16)"), Some(([20, 0, 0], false)));
        assert_eq!(read("x86_64 Vendor2 LLD 22.1.8"), Some(([22, 1, 8], true)));
        assert_eq!(read("LLVM version 22.1.0-rc2"), Some(([22, 1, 0], false)));
        assert_eq!(read("21.1.3+libcxx"), Some(([21, 1, 3], true)));
        assert_eq!(read("libLLVM-14.so.1"), Some(([14, 0, 0], false)));
        assert_eq!(read("libLLVM.so"), None);
    }

    fn difference(ours: &str, theirs: &str, same_revision: Option<bool>) -> Option<Difference> {
        let read = |text: &str| Version::find(text).unwrap().of_fork(text.starts_with("AMD"));
        read(ours).difference(&read(theirs), || same_revision)
    }

    #[test]
    fn patch_releases_are_compatible_whoever_built_them() {
        assert_eq!(difference("19.1.7", "19.1.1", Some(false)), None);
        for other in ["20.1.7", "19.2.7", "19.0.0git", "19.1.0-rc1"] {
            assert_eq!(difference("19.1.7", other, None), Some(Difference::Version), "{other}");
        }
    }

    #[test]
    fn other_builds_need_one_revision() {
        assert_eq!(difference("20.0.0git", "AMD LLD 20.0.0", Some(true)), None);
        assert_eq!(difference("20.0.0git", "20.0.0git", Some(false)), Some(Difference::Revision));
        assert_eq!(difference("20.0.0git", "20.1.8", Some(true)), Some(Difference::Version));
        assert_eq!(difference("20.1.8", "AMD clang 20.1.8", None), Some(Difference::Revision));
        assert_eq!(difference("20.0.0git", "20.0.0git", None), None);
    }
}
