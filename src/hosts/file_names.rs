//! Gives each source file and architecture of a build its own reports.
//!
//! Stored baselines are found by these names, so the scheme must never change.

use std::cell::LazyCell;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use super::request::Request;

/// The parameters that name files, with the extension that they get when only a folder is given.
const FILE_KEYS: &[(&str, &str)] =
    &[("json", ".json"), ("html", ".html"), ("manifest", ".json"), ("out", ""), ("baseline", ".json")];

/// Leaves room, within the 255 bytes of a file name, for the user's own part and the architecture.
const LONGEST_SUBJECT: usize = 160;

/// What one run of the passes compiles.
pub struct Unit {
    /// A source file, or the output of a link.
    pub subject: PathBuf,
    pub architecture: String,
    pub working_folder: PathBuf,
    pub root: Option<PathBuf>,
}

/// The processor and the features that tell code objects for it apart, as in `gfx90a_xnack+`.
pub fn architecture(cpu: &str, features: &str) -> String {
    let setting = |name: &'static str| {
        let sign = features.rsplit(',').find_map(|feature| feature.strip_suffix(name))?;
        matches!(sign, "+" | "-").then(|| format!("_{name}{sign}"))
    };
    ["sramecc", "xnack"].into_iter().filter_map(setting).fold(escape(cpu.as_bytes()), |all, one| all + &one)
}

/// Puts the unit's label into every file name among the parameters.
pub fn make_distinct(requests: &mut [Request], unit: impl FnOnce() -> Unit) {
    let unit = LazyCell::new(unit);
    for request in requests {
        let entries: Vec<&str> = request.parameters.split(';').collect();
        // One label serves all of a pass's files, so that reports can be copied to become baselines.
        let mut files = entries.iter().filter_map(|entry| file_in(entry));
        let Some((_, first)) = files.clone().find(|(key, _)| *key != "baseline").or_else(|| files.next())
        else {
            continue;
        };
        let label = unit.label(first);
        let rename = |entry: &&str| match file_in(entry) {
            Some((key, path)) => format!("{key}={}", labelled(key, path, &label)),
            None => (*entry).to_owned(),
        };
        request.parameters = entries.iter().map(rename).join(";");
    }
}

/// The key and path of a parameter that names a file. A device such as /dev/stdout is no such file.
fn file_in(entry: &str) -> Option<(&str, &str)> {
    let (key, path) = entry.split_once('=')?;
    let is_stream = || {
        matches!(path, "-" | "/dev/stdout" | "/dev/stderr")
            || fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir())
    };
    (FILE_KEYS.iter().any(|(known, _)| *known == key) && !path.is_empty() && !is_stream())
        .then_some((key, path))
}

/// A path's folder, with its final slash, and the rest.
fn split_folder(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn labelled(key: &str, path: &str, label: &str) -> String {
    let (folder, name) = split_folder(path);
    if key == "out" {
        return format!("{path}{}{label}-", if name.is_empty() { "" } else { "-" });
    }
    if name.is_empty() {
        let extension = FILE_KEYS.iter().find(|(known, _)| *known == key).map_or("", |found| found.1);
        return format!("{folder}{label}{extension}");
    }
    let (stem, extension) = name.split_at(name.rfind('.').filter(|&dot| dot > 0).unwrap_or(name.len()));
    format!("{folder}{stem}-{label}{extension}")
}

impl Unit {
    fn label(&self, file: &str) -> String {
        let subject = self.resolve(&self.subject);
        let root = self.resolve(&self.root.clone().unwrap_or_else(|| default_root(file)));
        let common = root.iter().zip(&subject).take_while(|(ours, theirs)| ours == theirs).count();
        let up = root.iter().skip(common).map(|_| "..".to_owned());
        let down = subject.iter().skip(common).map(|name| escape(name.as_bytes()));
        format!("{}-{}", shorten(up.chain(down).join("+")), self.architecture)
    }

    /// An absolute path without `.` and `..`. It looks at no file: a source may be long gone.
    fn resolve(&self, path: &Path) -> PathBuf {
        let mut resolved = PathBuf::new();
        for component in self.working_folder.join(path).components() {
            match component {
                Component::ParentDir => _ = resolved.pop(),
                Component::CurDir => {}
                _ => resolved.push(component),
            }
        }
        resolved
    }
}

/// A folder that is the same for all compilers that write into `file`'s folder, wherever they run.
fn default_root(file: &str) -> PathBuf {
    let folder = Path::new(split_folder(file).0);
    if folder.is_absolute() {
        return folder.to_owned();
    }
    folder.components().take_while(|step| matches!(step, Component::ParentDir | Component::CurDir)).collect()
}

/// Keeps different names different, and free of what a shell or a parameter list would take apart.
fn escape(name: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'.' | b'_' | b'-' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    name.iter().map(spell).collect()
}

/// Replaces the start of an overlong name with a hash of the whole (FNV-1a, which is fixed for good).
fn shorten(name: String) -> String {
    if name.len() <= LONGEST_SUBJECT {
        return name;
    }
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = name.bytes().fold(0xcbf2_9ce4_8422_2325, mix);
    format!("{hash:016x}={}", &name[name.len() - (LONGEST_SUBJECT - 17)..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::PassName;

    fn renamed(parameters: &str, working_folder: &str, subject: &str, root: Option<&str>) -> String {
        let name = PassName { in_pipelines: "", in_logs: "" };
        let mut requests = [Request { name, parameters: parameters.to_owned() }];
        make_distinct(&mut requests, || Unit {
            subject: subject.into(),
            architecture: "gfx90a".to_owned(),
            working_folder: working_folder.into(),
            root: root.map(PathBuf::from),
        });
        requests[0].parameters.clone()
    }

    #[test]
    fn labels_every_kind_of_file() {
        assert_eq!(
            renamed(
                "json=r.json;annotate;html=a.b/r;baseline=old/;out=p;manifest=/dev/null",
                "/p",
                "./k.hip",
                None
            ),
            "json=r-k.hip-gfx90a.json;annotate;html=a.b/r-k.hip-gfx90a;baseline=old/k.hip-gfx90a.json;\
             out=p-k.hip-gfx90a-;manifest=/dev/null"
        );
    }

    #[test]
    fn sources_of_one_name_stay_apart() {
        assert_eq!(renamed("json=r", "/p", "/p/a/k.hip", None), "json=r-a+k.hip-gfx90a");
        assert_eq!(renamed("json=r", "/p", "a+k.hip", None), "json=r-a%2Bk.hip-gfx90a");
        assert_eq!(renamed("json=r", "/p", "../k.hip", None), "json=r-..+k.hip-gfx90a");
        assert_eq!(renamed("json=../o/r", "/p/a", "k.hip", None), "json=../o/r-a+k.hip-gfx90a");
        assert_eq!(renamed("json=/p/o/r", "/p/a", "k.hip", None), "json=/p/o/r-..+a+k.hip-gfx90a");
        assert_eq!(renamed("json=/o/r", "/b", "/p/a/k;.hip", Some("/p")), "json=/o/r-a+k%3B.hip-gfx90a");
    }

    #[test]
    fn a_baseline_takes_the_label_of_the_report() {
        assert_eq!(
            renamed("baseline=/o/r;json=r", "/p", "k", None),
            "baseline=/o/r-k-gfx90a;json=r-k-gfx90a"
        );
    }

    #[test]
    fn long_paths_fit_a_file_name_and_stay_apart() {
        let [a, b] =
            ["a", "b"].map(|top| renamed("json=r", "/p", &format!("{top}/{}k", "d/".repeat(200)), None));
        assert!(a != b && a.len() < 200 && a.ends_with("d+k-gfx90a"), "{a}");
    }

    #[test]
    fn architectures_keep_their_target_features() {
        assert_eq!(architecture("gfx90a", "+dpp,-xnack,+sramecc"), "gfx90a_sramecc+_xnack-");
        assert_eq!(architecture("gfx1100", "+wavefrontsize32"), "gfx1100");
    }
}
