//! Tests on objects that the `object` crate writes.

mod fixture;
mod read;
