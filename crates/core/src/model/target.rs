//! AMDGPU's triples, and the numbers of its address spaces.

pub const FLAT_ADDRESS_SPACE: u32 = 0;
pub const GLOBAL_ADDRESS_SPACE: u32 = 1;
pub const LDS_ADDRESS_SPACE: u32 = 3;
pub const CONSTANT_ADDRESS_SPACE: u32 = 4;

/// LLVM 23 also spells the architecture `amdgpu`, which a generation may follow.
pub fn is_amdgpu(triple: &str) -> bool {
    triple.starts_with("amdgcn") || triple.starts_with("amdgpu")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_both_spellings() {
        assert!(["amdgcn-amd-amdhsa", "amdgcn--", "amdgpu9.0a-amd-amdhsa"].into_iter().all(is_amdgpu));
        assert!(!["r600--", "spirv64-amd-amdhsa", "amd64-unknown-linux"].into_iter().any(is_amdgpu));
    }
}
