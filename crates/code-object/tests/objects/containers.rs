use std::io::Write;

use amdgpu_rs_code_object::{CodeObject, GpuCode, ReadCache, Window, find};
use md5::{Digest, Md5};
use object::write::Object;
use object::{Architecture, BinaryFormat, Endianness, SectionKind};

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

/// The first kernel of each code object.
fn kernels(bytes: &[u8]) -> Result<Vec<String>, String> {
    let name = |code: GpuCode<'_>| match code {
        GpuCode::Bitcode => Ok("bitcode".to_owned()),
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
    for (bytes, complaint) in [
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
