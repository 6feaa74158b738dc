use amdgpu_rs_code_object::{CodeObject, ReadError};
use serde_json::json;

use crate::fixture::*;

/// Each kernel's VGPRs in the metadata, and its descriptor's blocks.
fn pairs(fixture: &Fixture) -> Vec<(u32, Option<u32>)> {
    let bytes = fixture.write();
    let kernels = CodeObject::parse(&bytes).unwrap().kernels;
    kernels.iter().map(|k| (k.metadata.vgpr_count, k.descriptor.map(|kd| kd.vgpr_blocks()))).collect()
}

#[test]
fn reads_every_note_and_matches_by_symbol() {
    let mut fixture = Fixture::new();
    fixture.kernel("a", "a", 1);
    fixture.notes.push(metadata(&[]));
    fixture.kernel("b", "b", 2);
    fixture.notes.reverse();
    fixture.notes[1]["amdhsa.printf"] = json!(["1:0:hello"]);
    assert_eq!(pairs(&fixture), [(2, Some(2)), (1, Some(1))]);

    let bytes = fixture.write();
    let object = CodeObject::parse(&bytes).unwrap();
    assert_eq!((object.version, object.flags, object.target_id.as_deref()), (5, 0x53f, Some(TARGET)));
    assert_eq!(object.printf_formats, [b"1:0:hello"]);
    let kernel = &object.kernels[0].metadata;
    assert_eq!((kernel.group_segment_fixed_size, kernel.private_segment_fixed_size), (256, 16));
    assert_eq!((kernel.agpr_count, kernel.uses_dynamic_stack), (None, None));
}

#[test]
fn every_spelling_of_a_target_reads_alike() {
    let mut fixture = Fixture::new();
    fixture.kernel("k", "k", 1);
    fixture.notes.push(metadata(&[]));
    fixture.notes[0]["amdhsa.target"] = json!("amdgpu9.0a-amd-amdhsa-unknown-gfx90a");
    for spelling in [TARGET, "amdgcn-amd-amdhsa-unknown-gfx90a"] {
        fixture.notes[1]["amdhsa.target"] = json!(spelling);
        assert_eq!(CodeObject::parse(&fixture.write()).unwrap().target(), TARGET);
    }
}

#[test]
fn finds_descriptors_whose_symbol_is_not_the_name_in_the_ir() {
    let mut fixture = Fixture::new();
    fixture.kernel("", "__unnamed_2", 1);
    fixture.kernel("\x01raw", "raw", 2);
    fixture.kernel("", "__unnamed_1", 3);
    fixture.kernel("private", ".Lprivate", 4);
    fixture.kernel("__unnamed_9", "__unnamed_9", 5);
    assert_eq!(pairs(&fixture), [1, 2, 3, 4, 5].map(|n| (n, Some(n))));

    fixture.symbols[1].name = "stripped".into();
    assert_eq!(pairs(&fixture)[..3], [(1, None), (2, Some(2)), (3, None)]);
}

#[test]
fn code_without_a_size_runs_up_to_the_next_function() {
    let mut fixture = Fixture::new();
    let symbols = ["a", "b", "c"].map(|name| fixture.kernel(name, name, 1));
    let sizes = |fixture: &Fixture| {
        CodeObject::parse(&fixture.write()).unwrap().kernels.iter().map(|k| k.code_bytes).collect::<Vec<_>>()
    };
    assert_eq!(sizes(&fixture), [Some(32); 3]);
    symbols.iter().for_each(|&symbol| fixture.symbols[symbol].size = 0);
    fixture.symbols[symbols[1]].name = "renamed".into();
    assert_eq!(sizes(&fixture), [Some(256), None, Some(32)]);
}

#[test]
fn a_missing_field_is_an_error_that_names_it() {
    for field in kernel_metadata("k", 1).as_object().unwrap().keys().filter(|field| *field != ".args") {
        let mut fixture = Fixture::new();
        fixture.kernel("k", "k", 1);
        fixture.notes[0]["amdhsa.kernels"][0].as_object_mut().unwrap().remove(field);
        let error = CodeObject::parse(&fixture.write()).unwrap_err().to_string();
        assert!(error.contains(&format!("missing field `{field}`")), "{error}");
    }
}

#[test]
fn says_why_a_file_cannot_be_read() {
    let error = |change: fn(&mut Fixture)| {
        let mut fixture = Fixture::new();
        fixture.kernel("k", "k", 1);
        change(&mut fixture);
        CodeObject::parse(&fixture.write()).unwrap_err()
    };
    assert!(matches!(CodeObject::parse(b"BC\xc0\xde"), Err(ReadError::NotAmdgpu)));
    assert!(matches!(error(|f| f.notes.clear()), ReadError::NoMetadata));
    assert!(matches!(error(|f| (f.notes, f.abi_version) = (vec![], 0)), ReadError::Version2));
    assert!(matches!(error(|f| f.symbols[1].value = 1), ReadError::Descriptor(_)));
    let other = |f: &mut Fixture| f.notes.push(json!({"amdhsa.kernels": [], "amdhsa.target": "other"}));
    assert!(matches!(error(other), ReadError::TwoTargets(..)));
    let deep = |f: &mut Fixture| f.notes[0]["deep"] = (0..100).fold(json!(0), |inner, _| json!([inner]));
    assert!(matches!(error(deep), ReadError::Metadata(_)));
}

#[test]
fn damage_never_panics() {
    let mut fixture = Fixture::new();
    fixture.kernel("k", "k", 1);
    let (bytes, mut random) = (fixture.write(), fastrand::Rng::with_seed(1));
    assert!((0..bytes.len()).all(|length| CodeObject::parse(&bytes[..length]).is_err()));
    let refused = (0..20_000).filter(|_| CodeObject::parse(&damaged(&bytes, &mut random)).is_err()).count();
    assert!(refused > 2_000);
}
