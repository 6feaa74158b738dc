//! Failures that no input is known to cause, for the tests of how they are reported.
//! A release build has none of this.

use std::env;

/// Whether a test has asked for this fault.
pub fn is_wanted(fault: &str) -> bool {
    cfg!(debug_assertions) && env::var_os("AMDGPU_RS_TEST_FAULT").is_some_and(|wanted| wanted == fault)
}

pub fn panic_if_wanted(fault: &str) {
    assert!(!is_wanted(fault), "AMDGPU_RS_TEST_FAULT={fault}");
}
