use std::io::Write;

use amdgpu_rs_code_object::{CodeObject, GpuCode, KpackReference, ReadCache, Unread, Window, find};
use md5::{Digest, Md5};
use object::write::Object;
use object::{Architecture, BinaryFormat, Endianness, SectionKind};
use serde_json::{Value, json};

use crate::fixture::*;

const GPU: &str = "hipv4-amdgcn-amd-amdhsa--gfx90a";
const TRIPLE: &str = "amdgpu9.0a-amd-amdhsa";
const ZLIB: u16 = 0;
const ZSTD: u16 = 1;

fn code(name: &str) -> Vec<u8> {
    let mut fixture = Fixture::new();
    fixture.kernel(name, name, 1);
    fixture.write()
}

fn words(numbers: &[usize]) -> Vec<u8> {
    numbers.iter().flat_map(|&number| (number as u64).to_le_bytes()).collect()
}

fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = [b"__CLANG_OFFLOAD_BUNDLE__", &words(&[entries.len()])[..]].concat();
    let mut offset = bytes.len() + entries.iter().map(|entry| 24 + entry.0.len()).sum::<usize>();
    for (target, contents) in entries {
        bytes.extend([&words(&[offset, contents.len(), target.len()]), target.as_bytes()].concat());
        offset += contents.len();
    }
    bytes.extend(entries.iter().flat_map(|entry| entry.1));
    bytes
}

fn bundled(name: &str) -> Vec<u8> {
    bundle(&[("host-x86_64-unknown-linux-gnu", b""), (GPU, &code(name))])
}

fn compressed(version: u16, method: u16, contents: &[u8]) -> Vec<u8> {
    let data = if method == ZLIB {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(contents).unwrap();
        encoder.finish().unwrap()
    } else {
        ruzstd::encoding::compress_to_vec(contents, ruzstd::encoding::CompressionLevel::Fastest)
    };
    let sizes = match version {
        1 => (contents.len() as u32).to_le_bytes().to_vec(),
        2 => [24 + data.len(), contents.len()].map(|size| (size as u32).to_le_bytes()).concat(),
        _ => words(&[32 + data.len(), contents.len()]),
    };
    [b"CCOB", &version.to_le_bytes()[..], &method.to_le_bytes(), &sizes, &Md5::digest(contents)[..8], &data]
        .concat()
}

fn offload_binary(image: &[u8]) -> Vec<u8> {
    let strings = b"triple\0amdgcn-amd-amdhsa\0";
    let start = 88 + strings.len();
    let fields = words(&[start + image.len(), 32, 40, 1, 72, 1, start, image.len(), 88, 95]);
    [b"\x10\xff\x10\xad\x01\0\0\0", &fields[..], strings, image].concat()
}

/// Each entry is a triple and an image. One without an image holds only metadata.
fn offload_binary_2(entries: &[(&str, Option<&[u8]>)]) -> Vec<u8> {
    let (mut table, mut rest) = (Vec::new(), Vec::new());
    for &(triple, image) in entries {
        let strings = 32 + 40 * entries.len() + rest.len();
        let text = format!("arch\0gfx90a\0triple\0{triple}\0");
        let at = strings + 2 * 24;
        let kinds_and_flags = 1 | usize::from(image.is_none()) << 32;
        let image = image.unwrap_or_default();
        table.extend(words(&[kinds_and_flags, strings, 2, at + text.len(), image.len()]));
        rest.extend(
            [&words(&[at, at + 5, 6, at + 12, at + 19, triple.len()]), text.as_bytes(), image].concat(),
        );
    }
    let header = words(&[32 + table.len() + rest.len(), 32, entries.len()]);
    [b"\x10\xff\x10\xad\x02\0\0\0", &header[..], &table, &rest].concat()
}

fn host_object(section: &str, contents: &[u8]) -> Vec<u8> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let section = object.add_section(Vec::new(), section.into(), SectionKind::ReadOnlyData);
    object.append_section_data(section, contents, 8);
    object.write().unwrap()
}

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, contents) in members {
        writeln!(bytes, "{:<48}{:<10}`", format!("{name}/"), contents.len()).unwrap();
        bytes.extend(*contents);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

/// A COFF object with its names in a string table, or with `is_linked` a PE file that has eight letters of each.
fn windows_file(sections: &[(&str, &[u8])], is_linked: bool) -> Vec<u8> {
    let numbers = |all: &[usize]| all.iter().flat_map(|&it| (it as u32).to_le_bytes()).collect::<Vec<_>>();
    let stub =
        if is_linked { [b"MZ", &[0; 58][..], &numbers(&[64]), b"PE\0\0"].concat() } else { Vec::new() };
    let symbols = stub.len() + 20 + 40 * sections.len();
    let names: String = sections.iter().map(|section| format!("{}\0", section.0)).collect();
    let mut bytes = [stub, numbers(&[0x8664 | sections.len() << 16, 0, symbols, 0, 0])].concat();
    let (mut name_at, mut data_at) = (4, symbols + 4 + names.len());
    for (name, data) in sections {
        let short = if is_linked { (*name).to_owned() } else { format!("/{name_at}") };
        bytes.extend(format!("{short:\0<8.8}").bytes());
        bytes.extend(numbers(&[data.len(), 0, data.len(), data_at, 0, 0, 0, 0x4000_0040]));
        (name_at, data_at) = (name_at + name.len() + 1, data_at + data.len());
    }
    bytes.extend([numbers(&[4 + names.len()]), names.into_bytes()].concat());
    bytes.extend(sections.iter().flat_map(|section| section.1));
    bytes
}

fn kpack(members: &[(&str, &[u8])], is_compressed: bool, edit: impl Fn(&mut Value)) -> Vec<u8> {
    let mut table = json!({"format_version": 1, "toc": {}, "compression_scheme": "none", "blobs": []});
    let mut body = Vec::new();
    if is_compressed {
        table = json!({"format_version": 1, "toc": {}, "compression_scheme": "zstd-per-kernel", "zstd_offset": 16});
        body.extend((members.len() as u32).to_le_bytes());
    }
    for (ordinal, &(name, code)) in members.iter().enumerate() {
        table["toc"][name] =
            json!({"gfx90a": {"type": "hsaco", "ordinal": ordinal, "original_size": code.len()}});
        if let Some(blobs) = table.get_mut("blobs").and_then(Value::as_array_mut) {
            blobs.push(json!({"offset": 16 + body.len(), "size": code.len()}));
            body.extend(code);
        } else {
            let frame = ruzstd::encoding::compress_to_vec(code, ruzstd::encoding::CompressionLevel::Fastest);
            body.extend([&(frame.len() as u32).to_le_bytes()[..], &frame].concat());
        }
    }
    edit(&mut table);
    [b"KPAK\x01\0\0\0", &words(&[16 + body.len()])[..], &body, &rmp_serde::to_vec(&table).unwrap()].concat()
}

fn kpack_reference() -> Vec<u8> {
    rmp_serde::to_vec(&json!({"kernel_name": "lib/a.so", "kpack_search_paths": ["a_@GFXARCH@.kpack"]}))
        .unwrap()
}

/// The first kernel of each code object.
fn kernels(bytes: &[u8]) -> Result<Vec<String>, String> {
    let name = |code: GpuCode<'_>| match code {
        GpuCode::Unread(Unread::Bitcode) => Ok("bitcode".to_owned()),
        GpuCode::Unread(why) => Ok(format!("{why:?}")),
        GpuCode::Object(window) => {
            let data = &ReadCache::new(window.reader());
            let object = CodeObject::read(data).map_err(|error| error.to_string())?;
            Ok(object.kernels.first().map(|k| k.metadata.name.escape_ascii().to_string()).unwrap_or_default())
        }
    };
    let found = find(Window::of_bytes(bytes)).map_err(|error| error.to_string())?.ok_or("unknown")?;
    let mut names = Vec::new();
    for piece in found.pieces {
        names.extend(piece.read(name).map_err(|error| error.to_string())?);
    }
    names.into_iter().collect()
}

/// Each holds the kernel `k`.
fn samples() -> Vec<Vec<u8>> {
    let mut samples =
        vec![bundled("k"), offload_binary(&code("k")), host_object(".hip_fatbin", &bundled("k"))];
    samples.push(archive(&[("a.o", &host_object(".llvm.offloading", &offload_binary(&bundled("k"))))]));
    samples.push(offload_binary_2(&[
        (TRIPLE, None),
        ("nvptx64", Some(b"other code")),
        (TRIPLE, Some(&code("k"))),
    ]));
    samples.extend(
        (1..=3).flat_map(|version| [ZLIB, ZSTD].map(|method| compressed(version, method, &bundled("k")))),
    );
    for flag in [false, true] {
        samples.push(windows_file(&[(".hipFatBinSegment", b"other"), (".hip_fatbin", &bundled("k"))], flag));
        samples.push(kpack(&[("lib/a.so#0", &code("k"))], flag, |_| ()));
    }
    samples
}

#[test]
fn finds_the_code_in_every_container() {
    for sample in samples() {
        assert_eq!(kernels(&sample).unwrap(), ["k"]);
    }
    let rdc = host_object(&format!("__CLANG_OFFLOAD_BUNDLE__{GPU}"), b"BC\xc0\xde....");
    assert_eq!(
        kernels(&archive(&[("text", b"odd"), ("a.o", &rdc), ("b.co", &code("b"))])).unwrap(),
        ["bitcode", "b"]
    );
    assert!(kernels(&host_object(".rodata", &bundled("k"))).unwrap().is_empty());
    assert!(kernels(&bundle(&[("openmp-nvptx64-nvidia-cuda", b"other code")])).unwrap().is_empty());
}

#[test]
fn a_linked_section_holds_bundles_of_all_kinds() {
    let parts = [compressed(1, ZSTD, &bundled("a")), compressed(1, ZLIB, &bundled("b")), bundled("c")];
    for padding in [0, 1, 9000] {
        let section = parts.join(&vec![0; padding][..]);
        assert_eq!(kernels(&host_object(".hip_fatbin", &section)).unwrap(), ["a", "b", "c"]);
    }
}

#[test]
fn a_linked_section_holds_offload_binaries_of_both_versions() {
    let several = offload_binary_2(&[
        (TRIPLE, Some(&code("b"))),
        (TRIPLE, Some(b"BC\xc0\xde")),
        (TRIPLE, Some(&code("c"))),
    ]);
    let section = [offload_binary(&code("a")), several, offload_binary(&code("d"))].join(&[0; 5][..]);
    assert_eq!(kernels(&host_object(".llvm.offloading", &section)).unwrap(), ["a", "b", "bitcode", "c", "d"]);
}

#[test]
fn a_kpack_archive_need_not_state_sizes() {
    let forget = |table: &mut Value| table["toc"]["b#0"]["gfx90a"] = json!({"ordinal": 0});
    assert_eq!(
        kernels(&kpack(&[("b#0", &code("b")), ("a#0", &code("a"))], true, forget)).unwrap(),
        ["a", "b"]
    );
}

#[test]
fn a_packed_library_names_its_archives() {
    let scraps = &bundled("k")[100..];
    let mut random = fastrand::Rng::with_seed(1);
    for library in [
        host_object(".rocm_kpack_ref", &kpack_reference()),
        windows_file(&[(".hip_fatbin", scraps), (".kpackrf", &kpack_reference())], true),
    ] {
        let found = find(Window::of_bytes(&library)).unwrap().unwrap();
        let right = KpackReference { name: "lib/a.so".into(), paths: vec!["a_@GFXARCH@.kpack".into()] };
        assert_eq!((found.pieces.len(), found.kpack_references), (0, vec![right]));
        assert!((0..2_000).filter(|_| kernels(&damaged(&library, &mut random)).is_err()).count() > 20);
    }
}

#[test]
fn tells_unreadable_code_from_other_files() {
    assert_eq!(kernels(b"AKS2....").unwrap(), ["Aks2"]);
    assert_eq!(kernels(b"BC\xc0\xde").unwrap(), ["LooseBitcode"]);
    let rdc = format!("__CLANG_OFFLOAD_BUNDLE__{GPU}");
    assert_eq!(kernels(&windows_file(&[(&rdc, b"BC\xc0\xde")], false)).unwrap(), ["bitcode"]);
    for other in [&b"MZ is how this text starts"[..], &b"MZ".repeat(100), b"\0\0\xff\xff\0\0 an import"] {
        assert_eq!(kernels(other).unwrap_err(), "unknown");
    }
}

#[test]
fn says_what_is_wrong() {
    let patched = |mut bytes: Vec<u8>, at: usize, patch: &[u8]| {
        bytes[at..][..patch.len()].copy_from_slice(patch);
        bytes
    };
    let small = || compressed(3, ZSTD, &bundled("k"));
    let nested = (0..20).fold(code("k"), |inner, _| bundle(&[(GPU, &inner)]));
    let twice = bundle(&[(GPU, &code("k")), (GPU, &code("k"))]);
    let pair = offload_binary_2(&[(TRIPLE, Some(&code("k"))), (TRIPLE, Some(&code("k")[..8]))]);
    let long_strings = words(&[0, pair.len() / 24]);
    let packed = |is_compressed, edit: fn(&mut Value)| kpack(&[("a#0", &code("k"))], is_compressed, edit);
    for (bytes, complaint) in [
        (patched(packed(false, |_| ()), 4, &[2]), "kpack version 2"),
        (packed(false, |it| it["compression_scheme"] = json!("lz4")), "compression scheme 'lz4'"),
        (packed(false, |it| it["toc"]["b#0"] = it["toc"]["a#0"].clone()), "overlap"),
        (packed(false, |it| it["blobs"][0]["offset"] = json!(17)), "member 'a#0'"),
        (packed(true, |it| it["toc"]["a#0"]["gfx90a"]["ordinal"] = json!(u64::MAX)), "a missing entry"),
        (packed(true, |it| it["toc"]["a#0"]["gfx90a"]["original_size"] = json!(9)), "not hold the 9 bytes"),
        (packed(true, |it| it["toc"] = json!(0)), "its kpack table cannot be read"),
        (kpack(&[("a#0", b"no code")], true, |_| ()), "is no GPU code"),
        (host_object(".rocm_kpack_ref", b"?"), "its reference to a kpack archive"),
        (patched(pair.clone(), 4, &[3]), "offload binary version 3"),
        (patched(pair.clone(), 8, &words(&[0])), "runs past the end"),
        (patched(pair.clone(), 24, &words(&[0])), "impossible number of entries"),
        (patched(pair.clone(), 72, &pair[32..72]), "overlap"),
        (patched(pair.clone(), 80, &long_strings), "overlap"),
        (offload_binary_2(&[(TRIPLE, Some(b""))]), "neither a code object nor bitcode"),
        (
            bundle(&[("hip-amdgpu9.0a-amd-amdhsa-unknown-gfx90a", b"no code")]),
            "neither a code object nor bitcode",
        ),
        (patched(small(), 16, &words(&[1 << 40])), "the limit is 2 GiB"),
        (patched(small(), 16, &words(&[1 << 30])), "does not hold the 1073741824 bytes"),
        (patched(small(), 16, &words(&[10])), "does not hold the 10 bytes"),
        (patched(small(), 24, b"checksum"), "does not match its checksum"),
        (patched(small(), 4, &[9]), "compressed bundle version 9"),
        (compressed(3, ZLIB, &small()), "holds another"),
        (patched(bundled("k"), 24, &words(&[usize::MAX])), "impossible number of entries"),
        (patched(twice.clone(), 56 + GPU.len(), &twice[32..40]), "overlap"),
        (bundle(&[(GPU, b"no code")]), "neither a code object nor bitcode"),
        ([bundled("k"), b"more".to_vec()].concat(), "other data"),
        (archive(&[("a.o", &bundled("k")[..200])]), "member 'a.o': it is truncated"),
        (nested, "nested too deeply"),
    ] {
        let error = kernels(&bytes).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn a_truncated_file_never_yields_kernels() {
    for sample in samples() {
        // An archive's last byte may be padding.
        assert!(
            (0..sample.len() - 1).all(|length| kernels(&sample[..length]).unwrap_or_default().is_empty())
        );
    }
}

#[test]
fn damage_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    for sample in samples() {
        let refused = (0..2_000).filter(|_| kernels(&damaged(&sample, &mut random)).is_err()).count();
        assert!(refused > 200, "{refused}");
    }
}
