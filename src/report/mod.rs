//! Plans as text, JSON and HTML.
#![forbid(unsafe_code)]
