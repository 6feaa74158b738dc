//! The one note of a merged object.

use amdgpu_rs_code_object::CodeObject;
use object::elf::*;
use serde_json::json;

use crate::fixture::*;
use crate::merged::{Merged, refusal, rules};

fn kernel(name: &str, binding: SymbolBind, vgprs: u8) -> Fixture {
    let mut fixture = Fixture::new();
    fixture.kernel(name, name, vgprs);
    fixture.symbols.iter_mut().for_each(|symbol| symbol.binding = binding);
    fixture
}

/// Each kernel's name and VGPRs, on which its metadata and its descriptor must agree.
fn kernels(merged: &Merged) -> Vec<(&str, u32)> {
    let kernels = CodeObject::parse(merged.bytes).unwrap().kernels;
    assert!(kernels.iter().all(|k| k.descriptor.unwrap().vgpr_blocks() == k.metadata.vgpr_count));
    kernels.iter().map(|k| (str::from_utf8(k.metadata.name).unwrap(), k.metadata.vgpr_count)).collect()
}

#[test]
fn one_note_lists_all_kernels() {
    let units =
        [kernel("b", STB_GLOBAL, 1), Fixture::new(), kernel("a", STB_LOCAL, 2), kernel("a", STB_LOCAL, 3)];
    let merged = Merged::of(&units);
    assert_eq!(kernels(&merged), [("b", 1), ("a", 2), ("a", 3)]);
    let expected = metadata(&[kernel_metadata("b", 1), kernel_metadata("a", 2), kernel_metadata("a", 3)]);
    assert_eq!(merged.section(".note"), note(32, &rmp_serde::to_vec(&expected).unwrap()));
}

#[test]
fn a_weak_kernel_is_listed_once_or_not_at_all() {
    let units = [kernel("k", STB_WEAK, 1), kernel("k", STB_WEAK, 1)];
    assert_eq!(kernels(&Merged::of(&units)), [("k", 1)]);
    assert!(refusal(&[kernel("k", STB_WEAK, 1), kernel("k", STB_WEAK, 2)]).contains("weak kernel 'k'"));

    let merged = Merged::with(&units, &rules(&[], &["k"]));
    assert_eq!((kernels(&merged), merged.globals()), (vec![], vec![]));

    let mut user = Fixture::new();
    let (from, to) = (user.variable("user", STB_LOCAL, 1), user.declare("k"));
    user.refer(from, 0, ABS64, to, 0);
    let merged = Merged::with(&[user, units[0].clone()], &rules(&[], &["k"]));
    assert_eq!((kernels(&merged), merged.globals()), (vec![("k", 1)], vec!["k", "k.kd"]));
}

#[test]
fn printf_formats_are_listed_once() {
    let with = |formats: &[&str]| {
        let mut fixture = Fixture::new();
        fixture.notes[0]["amdhsa.printf"] = json!(formats);
        fixture
    };
    let merged =
        Merged::of(&[with(&["1:0:a", "0:0:ab,x"]), Fixture::new(), with(&["0:0:cd,y", "1:0:a", "12:0:b"])]);
    let expected = ["1:0:a", "0:0:ab,x", "0:0:cd,y", "12:0:b"].map(str::as_bytes);
    assert_eq!(CodeObject::parse(merged.bytes).unwrap().printf_formats, expected);
    for [a, b] in [["1:0:a", "1:1:4:%d"], ["0:0:ab,x", "0:0:ab,y"]] {
        assert!(refusal(&[with(&[a]), with(&[b])]).contains("the same id"));
    }
}

#[test]
fn refuses_notes_that_differ_or_say_more() {
    for (field, value, expected) in [
        ("amdhsa.target", json!("other"), "differ in their targets"),
        ("amdhsa.version", json!([1, 1]), "differ in the versions"),
        ("amdhsa.kernels", json!([{}]), "cannot be read"),
        ("amdhsa.new", json!(1), "field 'amdhsa.new'"),
    ] {
        let mut fixture = Fixture::new();
        fixture.notes[0][field] = value;
        assert!(refusal(&[Fixture::new(), fixture]).contains(expected), "{field}");
    }
}
