//! Kernels keep their identity in the gate, and a label selects its kernel.

mod common;

use std::fs;
use std::path::Path;

use amdgpu_rs_report::analysis::occupancy::{self, Allotted, Shape};
use amdgpu_rs_report::model::{Figures, Identity, Kernel, LaunchSize, Report, Spills};
use amdgpu_rs_report::stored;
use common::transcript;
use expect_test::expect_file;
use itertools::Itertools;

fn kernel(name: &str, vgprs: u32) -> Kernel {
    let mut kernel = Kernel {
        id: Identity { name: name.to_owned(), ..Identity::default() },
        processor: "gfx90a".to_owned(),
        declared: Figures { vgprs, sgprs: 8, ..Figures::default() },
        ..Kernel::default()
    };
    let shape = Shape {
        wave_size: 64,
        is_cu_mode: false,
        group_size: [1, 256],
        allotted: Allotted::Blocks(1),
        allotted_sgprs: None,
    };
    kernel.set_occupancy(occupancy::of(&kernel, shape, LaunchSize::default()));
    kernel
}

fn report(module: &str, kernels: Vec<Kernel>) -> Report {
    Report {
        module: module.to_owned(),
        target: "amdgcn-amd-amdhsa--gfx90a".to_owned(),
        kernels,
        ..Report::default()
    }
}

fn write(folder: &Path, name: &str, reports: &[Report]) {
    stored::write_list(reports, &mut fs::File::create(folder.join(name)).unwrap()).unwrap();
}

/// From `a.o NAME=VGPRS NAME=VGPRS; b.o ...`. `Ln` is the launcher of the nth lambda in `f()`, and `Mn` another one.
fn build(text: &str) -> Vec<Report> {
    let kernel = |word: &str| {
        let (name, vgprs) = word.split_once('=').unwrap();
        let name = match name.strip_prefix(['L', 'M']).map(|number| number.parse::<u32>().unwrap()) {
            Some(1) => format!("_ZN3lib4run{}IZ1fvEUliE_EEvT_", &name[..1]),
            Some(number) => format!("_ZN3lib4run{}IZ1fvEUliE{}_EEvT_", &name[..1], number - 2),
            None => name.to_owned(),
        };
        kernel(&name, vgprs.parse().unwrap())
    };
    let file = |text: &str| {
        let (module, kernels) = text.split_once(' ').unwrap();
        report(module, kernels.split(' ').map(kernel).collect())
    };
    text.split("; ").map(file).collect()
}

/// Up to 64 VGPRs give 8 waves, 100 give 4, and 200 give 2.
const EDITS: [(&str, &str, &str, bool); 33] = [
    ("a parameter is added", "a _Z1ki=8", "a _Z1kif=9", true),
    ("and costs waves", "a _Z1ki=8", "a _Z1kif=100", false),
    ("beside a heavy overload", "a _Z1ki=8; b _Z1kd=200", "a _Z1kif=100; b _Z1kd=200", false),
    ("an overload is added", "a _Z1ki=8", "a _Z1ki=8 _Z1kd=200", true),
    ("an instance is added", "a _Z1kILi1EEvv=8", "a _Z1kILi1EEvv=8; b _Z1kILi2EEvv=200", true),
    ("a template argument is added", "a _Z1kILi1EEvv=8", "a _Z1kILi1ELb0EEvv=100", false),
    ("it moves to a namespace", "a _Z1kv=8", "b _ZN1n1kEv=100", false),
    ("an unrelated kernel replaces it", "a _Z1kv=8 j=8", "a _Z1qv=100 j=8", true),
    ("a lambda is inserted", "a L1=200 L2=8 L3=100", "a L1=9 L2=200 L3=8 L4=100", true),
    ("and the next gets worse", "a L1=8 L2=200", "a L1=9 L2=100 L3=200", false),
    ("and it has the figures of the next", "a L1=8", "a L1=8 L2=100", false),
    ("a lambda is removed", "a L1=8 L2=200", "a L1=199", true),
    ("lambdas change places", "a L1=8 L2=200", "a L1=200 L2=8", true),
    ("one lambda gains and one loses", "a L1=8 L2=200", "a L1=100 L2=9", false),
    ("two cannot both be the heavy one", "a L1=8 L2=200", "a L2=199 L3=198", false),
    ("a lambda gets another launcher", "a L1=8 L2=9", "a L1=8 M2=100", false),
    ("a hash changes", "a _ZL1kv.intern.a1=8", "a _ZL1kv.intern.b2=100", false),
    ("in an unmangled name", "a k__intern__a1=8", "a k__intern__b2=100", false),
    ("in OpenMP", "a __omp_offloading_8_a1_f_l3=8", "a __omp_offloading_9_b2_f_l7=100", false),
    ("in the middle", "a k_0123abcd_x=8", "a k_4567abcd_x=100", false),
    ("copies are numbered otherwise", "a k=8 k.1=200", "a k.2=200 k.5=8", true),
    ("and one gets worse", "a k=8 k.1=200", "a k.2=200 k.5=100", false),
    ("namesakes move", "a k=8; b k=200", "c k=200; d k=8; lib k=8", true),
    ("and become alike", "a k=8; b k=200", "c k=200; d k=200", false),
    ("within one library", "lib k=8; lib k=200", "lib k=200; lib k=200", false),
    ("a lambda takes the figures of one that changed", "a L1=8 L2=250", "a L1=200 L2=8", false),
    (
        "a library is renamed",
        "l-1 k=8; l-1 k=8; l-1 k=200; l-1 k=200",
        "l-2 k=8; l-2 k=8; l-2 k=200; l-2 k=200",
        true,
    ),
    ("one of two equal copies gets worse", "a k=8; b k=8; c k=200", "a k=100; b k=8; c k=200", false),
    ("only one source is checked", "a.o k=8; b.o k=200", "a.hip k=100", false),
    ("and it is unchanged", "a.o k=8; b.o k=200", "b.hip k=200", true),
    ("an object joins its library", "a k=8; b k=200", "a k=8; b k=200; lib k=8; lib k=200", true),
    ("an older binary lies beside it", "a k=8", "a k=8; a.new k=100", false),
    ("and it was renamed", "a _Z1ki=8", "a _Z1ki=8; a.new _Z1kif=100", false),
];

#[test]
fn edits_are_judged_alike_against_both_forms_of_baseline() {
    let (scratch, mut all) = (tempfile::tempdir().unwrap(), String::new());
    let folder = scratch.path();
    for (edit, old, new, passes) in EDITS {
        write(folder, "old.json", &build(old));
        write(folder, "new.json", &build(new));
        transcript(folder, "report old.json --write-baseline short.json");
        let [whole, short] =
            ["old", "short"].map(|it| transcript(folder, &format!("check new.json --baseline {it}.json")));
        let status = format!("exit status: {}", u8::from(!passes));
        assert!(whole.contains(&status) && short.contains(&status), "{edit}:\n{whole}{short}");
        all += &format!("# {edit}: {old} -> {new}\n{whole}");
    }
    expect_file!["snapshots/identity.txt"].assert_eq(&all);
}

#[test]
fn neither_an_older_binary_nor_a_filter_hides_a_renamed_kernel() {
    let folder = tempfile::tempdir().unwrap();
    for (new, flags) in
        [("g _Z1gILi2EEvv=200; g.bak _Z1gILi1EEvv=8", ""), ("g _Z1gILi2EEvv=200", " --kernel g<2>")]
    {
        write(folder.path(), "old.json", &build("g _Z1gILi1EEvv=8"));
        write(folder.path(), "new.json", &build(new));
        let said = transcript(folder.path(), &format!("check new.json --baseline old.json{flags}"));
        assert!(said.contains("[lost-occupancy]"), "{said}");
    }
}

#[test]
fn sgpr_spills_alone_do_not_rank_first() {
    let folder = tempfile::tempdir().unwrap();
    let spilling = |name, vgprs, sgprs| Kernel { spills: Spills { vgprs, sgprs }, ..kernel(name, 8) };
    let kernels =
        vec![kernel("lean", 8), spilling("scalar", 0, 99), spilling("vector", 1, 0), kernel("wide", 100)];
    write(folder.path(), "all.json", &[report("a", kernels)]);
    let table = transcript(folder.path(), "report all.json");
    assert_eq!(labels(&table), ["vector", "wide", "scalar", "lean"]);
}

fn labels(table: &str) -> Vec<&str> {
    table.lines().filter_map(|line| Some(line.split_once("  gfx90a  ")?.1)).collect()
}

#[test]
fn each_label_selects_its_kernel_and_no_other() {
    let same = "library::config, ".repeat(5);
    let types =
        ["int", "unsigned int", "float*", "float", "int [3]", "int []", "(E)3", "f()::{lambda(int)#2}"];
    let pairs = types
        .iter()
        .cartesian_product(types)
        .map(|(a, b)| format!("void library::k<{same}{a}, {same}{b}, {same}0>()"));
    let others =
        ["run()", "run(int)", "a::run()", "(anonymous namespace)::run()", "int f<1>()", "long f<1>()"];
    let names =
        pairs.chain(types.map(|it| format!("void short_one<{it}>(int)"))).chain(others.map(str::to_owned));
    // The number of VGPRs tells the kernels apart.
    let kernels = (1..).zip(names).map(|(number, demangled)| {
        let plain = kernel(&format!("_Z{number}"), number);
        Kernel { id: Identity { demangled, ..plain.id.clone() }, ..plain }
    });
    let scratch = tempfile::tempdir().unwrap();
    write(scratch.path(), "all.json", &[report("a", kernels.collect())]);
    let table = transcript(scratch.path(), "report all.json --all --sort vgprs");
    let labels = labels(&table).into_iter().rev().collect_vec();
    assert!(labels.len() == 78 && labels.iter().all_unique(), "{table}");

    // The last entry that matches wins. In one of the two orders, a stray match gives a kernel another budget than its own.
    let entry =
        |(vgprs, label): (u32, &&str)| format!("[[kernel]]\nmatch = '{label}'\nmax-vgprs = {}\n", vgprs - 1);
    let mut entries = (1..).zip(&labels).map(entry).collect_vec();
    for _ in 0..2 {
        fs::write(scratch.path().join("all.toml"), entries.concat()).unwrap();
        let said = transcript(scratch.path(), "check all.json --config all.toml --all");
        for vgprs in 2..=labels.len() {
            assert!(said.contains(&format!("uses {vgprs} VGPRs, over max-vgprs={}\n", vgprs - 1)), "{said}");
        }
        entries.reverse();
    }
}
