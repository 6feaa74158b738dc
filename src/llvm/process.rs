//! The programs and libraries that this process runs.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::slice;

pub struct LoadedObject {
    pub path: PathBuf,
    /// The note segments, as loaded. They hold the build id, if there is one.
    pub notes: Vec<u8>,
    pub is_this_plugin: bool,
}

/// In the order of loading, without the kernel's own library.
pub fn loaded_objects() -> Vec<LoadedObject> {
    extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid entry whose segments are mapped, and `found` is the vector below.
        unsafe {
            let info = &*info;
            let headers = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let segments = |kind| {
                let of_kind = headers.iter().filter(move |header| header.p_type == kind);
                of_kind.map(|header| {
                    (info.dlpi_addr.wrapping_add(header.p_vaddr) as usize, header.p_memsz as usize)
                })
            };
            let holds = |address: usize| {
                segments(libc::PT_LOAD).any(|(start, size)| (start..start + size).contains(&address))
            };
            let name = CStr::from_ptr(info.dlpi_name).to_bytes();
            let notes = segments(libc::PT_NOTE)
                .flat_map(|(start, size)| slice::from_raw_parts(start as *const u8, size));
            if !holds(libc::getauxval(libc::AT_SYSINFO_EHDR) as usize) {
                (*found.cast::<Vec<LoadedObject>>()).push(LoadedObject {
                    path: OsStr::from_bytes(if name.is_empty() { b"/proc/self/exe" } else { name }).into(),
                    notes: notes.copied().collect(),
                    is_this_plugin: holds(loaded_objects as *const () as usize),
                });
            }
        }
        0
    }
    let mut found = Vec::<LoadedObject>::new();
    // SAFETY: the vector outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}
