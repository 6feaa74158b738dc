//! The programs and libraries that this process runs.

use std::ffi::{CStr, OsStr, c_int, c_ulong, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::slice;

use itertools::Itertools;

pub struct LoadedObject {
    pub path: PathBuf,
    /// The note segments, as loaded. They hold the build id, if there is one.
    pub notes: Vec<u8>,
    pub is_this_plugin: bool,
}

/// The constants of a program or library, which must stay loaded while this is in use.
#[derive(Default)]
pub(super) struct Image {
    segments: Vec<&'static [u8]>,
}

/// An entry of the loader's list.
struct Mapping<'a>(&'a libc::dl_phdr_info);

impl Mapping<'_> {
    /// Each readable segment of this kind, with its flags.
    fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        // SAFETY: the loader's entry lists that many headers.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        let wanted =
            headers.iter().filter(move |header| header.p_type == kind && header.p_flags & libc::PF_R != 0);
        wanted.map(|header| {
            let start = self.0.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            (start..start + header.p_memsz as usize, header.p_flags)
        })
    }

    /// The contents of those that never change, with code last.
    fn constants(&self, kind: u32) -> impl Iterator<Item = &'static [u8]> {
        let segments = self.segments(kind).filter(|(_, flags)| flags & libc::PF_W == 0);
        // SAFETY: the segment is mapped, and nothing writes to it.
        let bytes =
            |range: Range<usize>| unsafe { slice::from_raw_parts(range.start as *const u8, range.len()) };
        segments.sorted_by_key(|(_, flags)| flags & libc::PF_X).map(move |(range, _)| bytes(range))
    }

    fn holds(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|(range, _)| range.contains(&address))
    }
}

fn for_each_mapping(mut visit: impl FnMut(Mapping<'_>)) {
    type Visit<'a> = &'a mut dyn FnMut(Mapping<'_>);
    extern "C" fn forward(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid entry, and `visit` is the reference below.
        unsafe { (*visit.cast::<Visit<'_>>())(Mapping(&*info)) };
        0
    }
    let mut visit: Visit<'_> = &mut visit;
    // SAFETY: the reference outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(forward), (&raw mut visit).cast()) };
}

fn auxiliary_address(kind: c_ulong) -> usize {
    // SAFETY: it takes any number.
    unsafe { libc::getauxval(kind) as usize }
}

/// In the order of loading, without the kernel's own library.
pub fn loaded_objects() -> Vec<LoadedObject> {
    let mut found = Vec::new();
    for_each_mapping(|mapping| {
        // SAFETY: the loader's entry has a name.
        let name = unsafe { CStr::from_ptr(mapping.0.dlpi_name) }.to_bytes();
        if !mapping.holds(auxiliary_address(libc::AT_SYSINFO_EHDR)) {
            found.push(LoadedObject {
                path: OsStr::from_bytes(if name.is_empty() { b"/proc/self/exe" } else { name }).into(),
                notes: mapping.constants(libc::PT_NOTE).flatten().copied().collect(),
                is_this_plugin: mapping.holds(loaded_objects as *const () as usize),
            });
        }
    });
    found
}

impl Image {
    /// Empty if nothing is loaded there.
    pub fn at(address: usize) -> Self {
        let mut image = Image::default();
        for_each_mapping(|mapping| {
            if mapping.holds(address) {
                image.segments.extend(mapping.constants(libc::PT_LOAD));
            }
        });
        image
    }

    pub fn of_program() -> Self {
        Image::at(auxiliary_address(libc::AT_PHDR))
    }

    pub fn holds(&self, text: &str) -> bool {
        self.segments.iter().any(|segment| memchr::memmem::find(segment, text.as_bytes()).is_some())
    }
}
