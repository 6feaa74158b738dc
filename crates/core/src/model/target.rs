//! AMDGPU's triples and target ids, and the numbers of its address spaces.

pub const FLAT_ADDRESS_SPACE: u32 = 0;
pub const GLOBAL_ADDRESS_SPACE: u32 = 1;
pub const LDS_ADDRESS_SPACE: u32 = 3;
pub const CONSTANT_ADDRESS_SPACE: u32 = 4;
pub const PRIVATE_ADDRESS_SPACE: u32 = 5;

/// LLVM 23 also spells the architecture `amdgpu`, which a generation may follow.
pub fn is_amdgpu(triple: &str) -> bool {
    triple.starts_with("amdgcn") || triple.starts_with("amdgpu")
}

/// One spelling for a target id, such as `amdgcn-amd-amdhsa--gfx90a:xnack-`. Other text is left as it is.
///
/// LLVM 23 may write `amdgpu9.0a` for the architecture and `unknown` for the environment. Neither changes the GPU.
pub fn canonical_target_id(id: &str) -> String {
    match id.splitn(5, '-').collect::<Vec<_>>()[..] {
        [architecture, vendor, os, _environment, gpu] if is_amdgpu(architecture) => {
            format!("amdgcn-{vendor}-{os}--{gpu}")
        }
        _ => id.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_both_spellings() {
        assert!(["amdgcn-amd-amdhsa", "amdgcn--", "amdgpu9.0a-amd-amdhsa"].into_iter().all(is_amdgpu));
        assert!(!["r600--", "spirv64-amd-amdhsa", "amd64-unknown-linux"].into_iter().any(is_amdgpu));
    }

    #[test]
    fn a_target_id_has_one_spelling() {
        for gpu in ["gfx942", "gfx90a:sramecc+:xnack-", "gfx9-4-generic:xnack-", ""] {
            for triple in ["amdgcn-amd-amdhsa-", "amdgcn-amd-amdhsa-unknown", "amdgpu9.4-amd-amdhsa-llvm"] {
                assert_eq!(
                    canonical_target_id(&format!("{triple}-{gpu}")),
                    format!("amdgcn-amd-amdhsa--{gpu}")
                );
            }
        }
        for other in ["", "gfx9-4-generic", "amdgcn-amd-amdhsa", "spirv64-amd-amdhsa-unknown-amdgcnspirv"] {
            assert_eq!(canonical_target_id(other), other);
        }
    }
}
