//! Facts about AMD GPUs that several passes need.

pub const GLOBAL_ADDRESS_SPACE: u32 = 1;
pub const LDS_ADDRESS_SPACE: u32 = 3;
pub const CONSTANT_ADDRESS_SPACE: u32 = 4;

/// The LDS that a work-group may use on most processors.
pub const USUAL_LDS_LIMIT: u64 = 64 << 10;

/// The LDS that a work-group may use, or `None` for a processor that we do not know.
pub fn lds_limit(cpu: &str) -> Option<u64> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| cpu.starts_with(prefix));
    if cpu == "gfx950" {
        Some(160 << 10)
    } else if starts(&["gfx125"]) {
        Some(320 << 10)
    } else if starts(&["gfx6", "tahiti", "pitcairn", "verde", "oland", "hainan"]) {
        Some(32 << 10)
    } else {
        starts(&["gfx7", "gfx8", "gfx9", "gfx10", "gfx11", "gfx12"]).then_some(USUAL_LDS_LIMIT)
    }
}
