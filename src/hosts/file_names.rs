//! Gives each source file and architecture of a build its own reports.
//!
//! Stored baselines are found by these names, so the scheme must never change.

use std::cell::LazyCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use amdgpu_rs_report::output;
use amdgpu_rs_report::stored::{self, Form};
use itertools::Itertools;

use crate::options::{FileKind, Files};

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

/// Puts the unit's label into the names of each pass's files. Returns the outputs that the label hides
/// from `ls` and `*`.
pub fn make_distinct<'a>(
    passes: impl Iterator<Item = &'a mut Files>,
    unit: impl FnOnce() -> Unit,
) -> Vec<String> {
    let unit = LazyCell::new(unit);
    let is_hidden = |path: &str| split_folder(path).1.starts_with('.');
    let mut hidden = Vec::new();
    for Files(files) in passes {
        let files = files.iter_mut().filter(|(_, path)| !output::is_stream(Path::new(path))).collect_vec();
        // One label serves all of a pass's files, so that reports can be copied to become baselines.
        let Some((_, first)) = files.iter().find_or_first(|(kind, _)| *kind != FileKind::Baseline) else {
            continue;
        };
        let label = unit.label(first);
        for (kind, path) in files {
            let new = labelled(*kind, path, &label);
            if *kind == FileKind::Baseline && !Path::new(&new).exists() && is_of_whole_build(path) {
                continue;
            }
            if *kind != FileKind::Baseline && is_hidden(&new) && !is_hidden(path) {
                hidden.push(new.clone());
            }
            *path = new;
        }
    }
    hidden
}

/// Whether the command wrote this baseline, which then serves every source.
fn is_of_whole_build(path: &str) -> bool {
    std::fs::read(path)
        .is_ok_and(|bytes| matches!(stored::parse(&bytes), Ok((Form::List | Form::ShortBaseline, _))))
}

/// A path's folder, with its final slash, and the rest.
fn split_folder(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn labelled(kind: FileKind, path: &str, label: &str) -> String {
    let (folder, name) = split_folder(path);
    if kind == FileKind::PartPrefix {
        return format!("{path}{}{label}-", if name.is_empty() { "" } else { "-" });
    }
    if name.is_empty() {
        let extension = if matches!(kind, FileKind::Html | FileKind::Launches) { kind.key() } else { "json" };
        return format!("{folder}{label}.{extension}");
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
    use crate::options::Parameters;

    fn label_all(
        parameters: &str,
        working_folder: &str,
        subject: &str,
        root: Option<&str>,
    ) -> (Files, Vec<String>) {
        let keys = ["json=", "html=", "baseline=", "out=", "manifest="];
        let mut files = Parameters::parse(parameters, &keys).unwrap().files();
        let hidden = make_distinct([&mut files].into_iter(), || Unit {
            subject: subject.into(),
            architecture: "gfx90a".to_owned(),
            working_folder: working_folder.into(),
            root: root.map(PathBuf::from),
        });
        (files, hidden)
    }

    fn renamed(parameters: &str, working_folder: &str, subject: &str, root: Option<&str>) -> String {
        let (Files(files), _) = label_all(parameters, working_folder, subject, root);
        files.iter().map(|(kind, path)| format!("{}={path}", kind.key())).join(";")
    }

    #[test]
    fn tells_of_outputs_that_the_label_hides() {
        let hidden = |parameters, root| label_all(parameters, "/p/build", "../k", root).1;
        assert_eq!(hidden("json=r/;baseline=b/;html=.h;out=p", None), ["r/..+k-gfx90a.json"]);
        assert!(hidden("json=r/", Some("/p")).is_empty());
    }

    #[test]
    fn labels_every_kind_of_file() {
        assert_eq!(
            renamed("json=r.json;html=a.b/r;baseline=old/;out=p;manifest=/dev/null", "/p", "./k.hip", None),
            "json=r-k.hip-gfx90a.json;html=a.b/r-k.hip-gfx90a;baseline=old/k.hip-gfx90a.json;\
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
