//! Tests on objects that the `object` crate writes.

mod containers;
mod fixture;
mod merge;
mod merge_metadata;
mod merge_random;
mod merged;
mod read;
