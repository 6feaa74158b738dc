//! Plans for what real drivers printed, with `TMPDIR=/tmp/T` and without their folders of headers and libraries.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use amdgpu_rs_launcher::listing::Listing;
use amdgpu_rs_launcher::plan::{Plan, Surroundings, Unplanned, Work, plan};
use expect_test::expect_file;
use itertools::Itertools;

const USUAL: Surroundings<'_> =
    Surroundings { folder: "/tmp/T", plugin: Some("/p/libamdgpu_rs.so"), caches_host: true, checkout: None };

fn stored(name: &str) -> String {
    fs::read_to_string(Path::new("tests/stored").join(name)).unwrap()
}

fn plan_of(text: &str, surroundings: &Surroundings<'_>) -> Result<Plan, Unplanned> {
    plan(&Listing::read(text).unwrap(), surroundings)
}

fn words(plan: &Plan) -> impl Iterator<Item = &String> {
    plan.steps.iter().flat_map(|step| if let Work::Run(run) = &step.work { &run.job.words[..] } else { &[] })
}

/// Whichever way the steps are ordered, each finds the temporary files that it names, and none writes another's.
fn check(plan: &Plan) {
    let temporaries = |text: &str| {
        let pieces = text.split(['=', ',', '"', ' ', '\n']);
        pieces.filter(|piece| piece.starts_with("/tmp/T/")).map(str::to_owned).collect_vec()
    };
    let (mut there_after, mut all_written) = (Vec::<HashSet<String>>::new(), HashSet::new());
    for step in &plan.steps {
        let (mut read, written) = match &step.work {
            Work::Run(run) => {
                let line = run.job.words.join(" ");
                let after = |flag: &str| {
                    line.split(flag)
                        .skip(1)
                        .map(|rest| rest.split(' ').next().unwrap().to_owned())
                        .collect_vec()
                };
                (temporaries(&line), [" -o ", " -output=", " -dependency-file "].map(after).concat())
            }
            Work::Finish { object, device_code, output } => {
                let code = device_code.iter().map(|code| code.file.clone());
                (code.chain([object.clone()]).collect(), vec![output.clone()])
            }
        };
        let mut there: HashSet<String> =
            step.waits_for.iter().flat_map(|&step| there_after[step].clone()).collect();
        for (file, contents) in &plan.files {
            there.insert(file.clone());
            if read.contains(file) {
                read.extend(temporaries(contents));
            }
        }
        assert!(written.iter().all(|file| all_written.insert(file.clone())), "{step:?}");
        there.extend(written);
        assert!(read.iter().all(|file| there.contains(file)), "{step:?}");
        there_after.push(there);
    }
}

#[test]
fn plans_every_stored_listing() {
    let mut summary = String::new();
    for name in fs::read_dir("tests/stored").unwrap().map(|file| file.unwrap().file_name()).sorted() {
        let listing = Listing::read(&stored(name.to_str().unwrap())).unwrap();
        let plan = plan(&listing, &USUAL).unwrap();
        check(&plan);
        write!(summary, "{}\n{}", name.display(), listing.messages).unwrap();
        for (position, step) in plan.steps.iter().enumerate() {
            let work = match &step.work {
                Work::Run(run) => {
                    let notes = [
                        (run.job.plugin().is_some(), " with the plugin"),
                        (run.cached_object.is_some(), ", cached"),
                    ];
                    format!(
                        "{:?}{}",
                        run.kind,
                        notes.iter().filter(|note| note.0).map(|note| note.1).join("")
                    )
                }
                Work::Finish { device_code, .. } => {
                    format!("Finish {}", device_code.as_ref().map_or("as it is", |code| code.section))
                }
            };
            writeln!(summary, "  {position} {work}, after {:?}, writes {:?}", step.waits_for, step.results)
                .unwrap();
        }
    }
    expect_file!["plans.txt"].assert_eq(&summary);
}

#[test]
fn reads_any_word() {
    let listing =
        Listing::read("AMD clang version 20\nTarget: x\nwarning: w\n \"a b\" \"\\\"\\$\\\\\n\" \"\"\n")
            .unwrap();
    assert_eq!(listing.jobs[0].words, ["a b", "\"$\\\n", ""]);
    assert_eq!(listing.messages, "warning: w\n");
    assert_eq!(Listing::read(" \"cut short"), None);
}

#[test]
fn leaves_to_the_driver_what_it_cannot_repeat() {
    let compile = stored("22-two-gpus.txt");
    let with = |words: &str| plan_of(&compile.replace("\"-x\"", &format!("{words} \"-x\"")), &USUAL).err();
    assert_eq!(with("\"-v\""), Some(Unplanned::Flag("-v")));
    assert_eq!(with("\"-stack-usage-file\" \"k.su\""), Some(Unplanned::Flag("-stack-usage-file")));
    assert_eq!(with("\"-include\" \"/tmp/T/made.h\""), Some(Unplanned::UnknownFile));
    assert_eq!(with("\"-o\" \"-\""), Some(Unplanned::Stream));
    assert_eq!(with("\"-I\u{fffd}\""), Some(Unplanned::NotText));
    let mut link = Listing::read(&stored("22-program.txt")).unwrap();
    link.script.clear();
    assert_eq!(plan(&link, &USUAL), Err(Unplanned::Script));
}

#[test]
fn a_host_that_keeps_its_ir_waits_for_the_real_code() {
    for flag in ["-emit-llvm-bc", "-ffat-lto-objects"] {
        let text =
            stored("22-two-gpus.txt").replace("\"-fcuda-include", &format!("\"{flag}\" \"-fcuda-include"));
        let plan = plan_of(&text, &USUAL).unwrap();
        check(&plan);
        assert!(plan.files.is_empty() && !words(&plan).any(|word| word == "-fno-temp-file"));
    }
}

#[test]
fn keeps_the_users_own_plugin() {
    let text = stored("22-rdc.txt").replace("\"-x\"", "\"-fpass-plugin=/own/libamdgpu_rs.so\" \"-x\"");
    assert!(!words(&plan_of(&text, &USUAL).unwrap()).any(|word| word.contains("/p/")));
}

#[test]
fn only_relocatable_code_gets_a_cuid_of_its_checkout() {
    let cuids = |name: &str, checkout: &str| {
        let plan =
            plan_of(&stored(name), &Surroundings { checkout: Some(checkout.as_ref()), ..USUAL }).unwrap();
        words(&plan).filter(|word| word.starts_with("-cuid=")).dedup().exactly_one().ok().cloned().unwrap()
    };
    assert_ne!(cuids("22-rdc.txt", "/a"), cuids("22-rdc.txt", "/b"));
    assert_eq!(cuids("22-two-gpus.txt", "/a"), cuids("22-two-gpus.txt", "/b"));
    assert_eq!(cuids("22-program.txt", "/a"), cuids("22-program.txt", "/b"));
}
