//! Whether the clang that started this compile goes on to generate device code in a link, and with the plugin.
//!
//! Its command line does not tell. The default of a release, a configuration file or `CCC_OVERRIDE_OPTIONS` may
//! choose the offload driver or give the linker's flag, so the driver is asked for its jobs.

use std::path::Path;

use itertools::Itertools;

use super::command_line::Command;
use super::own_file;

#[derive(Debug, PartialEq, Eq)]
pub enum DeviceLink {
    None,
    WithPlugin,
    WithoutPlugin,
}

const LOAD: &str = "load-pass-plugin";

fn loads_plugin<'w>(words: impl Iterator<Item = &'w str> + Clone, is_ours: &impl Fn(&Path) -> bool) -> bool {
    // The path is a word of its own, or follows a `=` or a `,` in one.
    let names_ours = |word: &str| {
        let starts = [0].into_iter().chain(word.match_indices(['=', ',']).map(|(at, _)| at + 1));
        starts.map(|start| Path::new(&word[start..])).any(is_ours)
    };
    words.clone().any(|word| word.contains(LOAD)) && words.into_iter().any(names_ours)
}

/// `jobs` is what `clang -###` prints. Without offloading, the command's only link is the device's.
fn in_jobs(jobs: &str, is_offload: bool, is_ours: &impl Fn(&Path) -> bool) -> DeviceLink {
    let judge = |job: Vec<String>| {
        let (program, words) =
            (Path::new(job.first()?).file_name()?.to_str()?, job.iter().map(String::as_str));
        if program.contains("linker-wrapper") {
            // Its other arguments are for the host's linker.
            let for_device =
                words.filter(|word| word.starts_with("--device-") || word.starts_with("--offload-opt="));
            return Some(loads_plugin(for_device, is_ours));
        }
        let is_device_link = words.clone().contains("elf64_amdgpu") || !is_offload && program.contains("lld");
        is_device_link.then(|| loads_plugin(words, is_ours))
    };
    let links =
        jobs.lines().filter(|line| line.starts_with(" \"")).filter_map(shlex::split).filter_map(judge);
    match links.min() {
        None => DeviceLink::None,
        Some(true) => DeviceLink::WithPlugin,
        Some(false) => DeviceLink::WithoutPlugin,
    }
}

/// A driver that cannot be asked counts as one that links without the plugin.
pub fn device_link(driver: &Command, is_offload: bool) -> DeviceLink {
    let words = driver.words.iter().filter_map(|word| word.to_str());
    let for_linker = words.tuple_windows().filter(|(flag, _)| flag.starts_with("-Xoffload-linker"));
    let is_ours = |path: &Path| own_file::is_copy(path);
    // This spares the usual command a second run of the driver.
    if loads_plugin(for_linker.map(|(_, word)| word), &is_ours) {
        return DeviceLink::WithPlugin;
    }
    driver.dry_run().map_or(DeviceLink::WithoutPlugin, |jobs| in_jobs(&jobs, is_offload, &is_ours))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(jobs: &[&str], is_offload: bool) -> DeviceLink {
        let quoted = |job: &&str| job.split(' ').map(|word| format!(" \"{word}\"")).join("");
        let text = format!("clang version 23\n{}\n", jobs.iter().map(quoted).join("\n"));
        in_jobs(&text, is_offload, &|path| path == "/a=b/P.so")
    }

    #[test]
    fn only_a_flag_that_reaches_the_device_link_counts() {
        let (compile, wrapper) =
            ("clang -cc1 -fpass-plugin=/a=b/P.so", "/bin/clang-linker-wrapper -o k.hipfb");
        let (lld, flag) = ("lld -flavor gnu -m elf64_amdgpu", "--load-pass-plugin=/a=b/P.so");
        for (link, expected) in [
            (format!("{wrapper} --device-linker={flag}"), DeviceLink::WithPlugin),
            (format!("{wrapper} --device-compiler=amdgcn-amd-amdhsa=-Wl,{flag}"), DeviceLink::WithPlugin),
            (format!("{wrapper} {flag}"), DeviceLink::WithoutPlugin),
            (format!("{wrapper} --device-linker=--load-pass-plugin=other.so"), DeviceLink::WithoutPlugin),
            (format!("{lld} --load-pass-plugin /a=b/P.so"), DeviceLink::WithPlugin),
            (lld.to_owned(), DeviceLink::WithoutPlugin),
            (format!("ld.lld {flag}"), DeviceLink::None),
        ] {
            assert_eq!(of(&[compile, &link], true), expected, "{link}");
        }
        assert_eq!(of(&[compile, "ld.lld"], false), DeviceLink::WithoutPlugin);
    }
}
