//! How text and lists cross the boundary. Each file declares the shim functions that it calls.

use std::ffi::{c_char, c_void};
use std::iter;
use std::marker::PhantomData;

/// Borrowed bytes; the twin of `Text` in shim/shim.h.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text<'a> {
    data: *const c_char,
    size: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Text<'a> {
    pub fn new<T: AsRef<[u8]> + ?Sized>(bytes: &'a T) -> Self {
        let bytes = bytes.as_ref();
        Text { data: bytes.as_ptr().cast(), size: bytes.len(), borrow: PhantomData }
    }

    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: both sides make a `Text` only from bytes that outlive 'a.
        unsafe { borrow_bytes(self.data, self.size) }
    }

    pub fn to_lossy_string(self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }
}

/// # Safety
/// `data` is null, or points to `size` bytes that outlive `'a`.
pub unsafe fn borrow_bytes<'a>(data: *const c_char, size: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), size) } }
}

/// Where the shim puts bytes that it owns only for a moment; the twin of `Sink` in shim/shim.h.
#[repr(C)]
pub struct Sink<'a> {
    buffer: *mut c_void,
    append: extern "C" fn(*mut c_void, Text<'_>),
    borrow: PhantomData<&'a mut Vec<u8>>,
}

/// The bytes that `fill` sends to its sink.
pub fn collect_bytes(fill: impl FnOnce(Sink<'_>)) -> Vec<u8> {
    extern "C" fn append(buffer: *mut c_void, text: Text<'_>) {
        // SAFETY: `buffer` is the vector below, which the sink borrows.
        unsafe { &mut *buffer.cast::<Vec<u8>>() }.extend_from_slice(text.bytes());
    }
    let mut bytes = Vec::new();
    fill(Sink { buffer: (&raw mut bytes).cast(), append, borrow: PhantomData });
    bytes
}

pub fn collect_string(fill: impl FnOnce(Sink<'_>)) -> String {
    String::from_utf8_lossy(&collect_bytes(fill)).into_owned()
}

/// Walks one of LLVM's linked lists. It steps before it yields, so the item may be unlinked.
///
/// # Safety
/// `first` is null or live, and `next` is its list's successor function.
pub unsafe fn linked_list<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: the caller's promise.
    iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}
