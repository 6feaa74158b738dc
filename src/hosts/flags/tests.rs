use std::fs;

use itertools::Itertools;

use super::*;

const CLANG: bool = false;
const LLD: bool = true;
/// A file of text, and one of code.
const TEXT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
const CODE: &str = "/proc/self/exe";

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(|word| word.replace("TEXT", TEXT).replace("CODE", CODE)).collect()
}

fn sorted(line: &str, is_link: bool) -> Result<Arguments, Fallback> {
    sort(&words(line), is_link, Path::new("k.hip"))
}

fn keyed(line: &str, is_link: bool) -> String {
    sorted(line, is_link).unwrap().keyed.join(" ")
}

#[test]
fn a_flag_has_one_row() {
    for table in [clang::FLAGS, lld::FLAGS, lld::LTO_OPTIONS, llvm::OPTIONS] {
        assert_eq!(table.iter().map(|flag| flag.0).duplicates().collect_vec(), [""; 0]);
    }
}

#[test]
fn only_known_arguments_stay_out_of_the_keys() {
    let line = "-O2 -D N=1 -Iinc -Wall -w -cuid=1 -fnew-flag -target-feature -DumpCode -mllvm -Wide -o k.o -x hip k.hip";
    assert_eq!(keyed(line, CLANG), "-O2 -fnew-flag -target-feature -DumpCode -mllvm -Wide");
    assert_eq!(keyed("-I -O2 -includes -fdiagnostics-new -o -", CLANG), "-O2 -includes -fdiagnostics-new");
    let line =
        "-shared CODE TEXT --lto-partitions=8 --plugin-opt jobs=2 -plugin-opt=O3 -Ta.ld --script TEXT -oa.so";
    assert_eq!(keyed(line, LLD), "-shared -plugin-opt=O3");
}

#[test]
fn a_part_of_a_name_means_nothing() {
    let line = "-fno-sanitize-trap -fprofile-update=atomic -mllvm -amdgpu-unroll-runtime-local \
        -mllvm -stackcoloring-lifetime-start-on-first-use -fgnuc-version=4.2.1";
    assert_eq!(keyed(line, CLANG), line);
    assert!(check_llvm_options(&words("amdgpu-printf-kind big-basic-block-instruction-threshold")).is_ok());
}

#[test]
fn the_caches_own_remarks_change_no_key() {
    for (line, is_link) in [
        ("-Rpass=amdgpu-rs-cache", CLANG),
        ("-mllvm -pass-remarks=amdgpu-rs", LLD),
        ("-plugin-opt=-pass-remarks=^amdgpu-rs-cache$", LLD),
    ] {
        assert_eq!(sorted(line, is_link).unwrap(), Arguments::default());
    }
    let own = "-Rpass=amdgpu-rs-cache";
    for earlier in ["-Rpass=inline", "-Rpass", "-Reverything"] {
        assert_eq!(keyed(&format!("{earlier} {own}"), CLANG), format!("{earlier} {own}"));
    }
    assert_eq!(keyed(&format!("-Rpass-missed=inline {own}"), CLANG), "-Rpass-missed=inline");
    for line in ["-Rpass=amdgpu", "-Rpass", "-Rpass=amdgpu-rs|inline", "-mllvm -pass-remarks-missed=."] {
        assert!(sorted(line, CLANG).unwrap().shows_remarks(), "{line}");
    }
}

#[test]
fn work_on_the_whole_module_rules_the_cache_out() {
    for (line, is_link) in [
        ("-fsanitize=address", CLANG),
        ("-plugin-arg-other x", CLANG),
        ("-mllvm=--print-after=sroa", CLANG),
        ("--plugin-opt save-temps", LLD),
        ("-opt-remarks-with-hotness", LLD),
    ] {
        assert!(matches!(sorted(line, is_link), Err(Fallback::Argument(_))), "{line}");
    }
    assert!(check_llvm_options(&words("print-after-all")).is_err());
    assert!(check_llvm_options(&words("cgscc-inline-replay")).is_err());
}

#[test]
fn a_file_rules_the_cache_out_however_it_is_named() {
    let in_both = [
        "-mllvm -cgscc-inline-replay=missing",
        "-mllvm -cgscc-inline-replay -mllvm missing",
        "-mllvm -new=gpu=gfx90a/missing",
        "-mllvm -new -mllvm missing.txt",
        "-mllvm=@flags",
        "@nested",
        "--new=a,missing.txt",
        "--new TEXT",
        "-XTEXT",
        "--new=caf\u{fffd}",
    ];
    let in_lld = [
        "--lto-sample-profile=missing",
        "-lto-sample-profile missing",
        "-plugin-opt=sample-profile=missing",
        "-plugin-opt=new=TEXT",
        "--plugin-opt -new=TEXT",
    ];
    for (line, is_link) in
        in_both.into_iter().cartesian_product([CLANG, LLD]).chain(in_lld.map(|line| (line, LLD)))
    {
        assert!(matches!(sorted(line, is_link), Err(Fallback::NamesFile(_))), "{line}");
    }
}

#[test]
fn a_bare_name_is_found_between_any_separators() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("tables")).unwrap();
    ["a=b", "c,d:e", "-f"].iter().for_each(|name| fs::write(folder.path().join(name), "").unwrap());
    let names_file = |word| paths::may_name_file_in(folder.path(), word);
    for word in ["-new=tables", "tables", "-new=a=b", "-new=x,a=b,y", "-new=x:c,d:e;y", "-new=tables:3", "-f"]
    {
        assert!(names_file(word), "{word}");
    }
    for word in ["-new", "-new=", "-new=a", "-new=b,c", "-new=subtables", "-new=1.5", ""] {
        assert!(!names_file(word), "{word}");
    }
}

#[test]
fn finds_plugins_however_they_are_named() {
    assert_eq!(sorted("-fpass-plugin=a=b -load c -O2", CLANG).unwrap().plugins, ["a=b", "c"]);
    assert_eq!(sorted("--load-pass-plugin c -load-pass-plugin=d", LLD).unwrap().plugins, ["c", "d"]);
}
