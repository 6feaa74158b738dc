//! What is kept of the host's compile.

use std::collections::HashMap;

use amdgpu_rs_code_object::replace_checksums;
use serde::{Deserialize, Serialize};

use super::key::Keyed;
use crate::llvm::Diagnostic;

/// The key has the plugin's build, so no other build reads this.
#[derive(Serialize, Deserialize)]
pub struct HostObject {
    #[serde(with = "serde_bytes")]
    pub object: Vec<u8>,
    pub diagnostics: Vec<Diagnostic>,
    /// The numbers of `!srcloc` and the files' checksums that those two have, by their positions in the key.
    pub cookies: Vec<u64>,
    pub checksums: Vec<[u8; 16]>,
}

impl HostObject {
    /// As a compile would now make it. `None` if that cannot be told.
    pub fn renewed(mut self, now: &Keyed) -> Option<Self> {
        if self.checksums != now.checksums {
            let changes = self.checksums.iter().copied().zip(now.checksums.iter().copied()).collect();
            replace_checksums(&mut self.object, &changes)?;
        }
        let cookies: HashMap<_, _> = self.cookies.iter().zip(&now.cookies).collect();
        for diagnostic in self.diagnostics.iter_mut().filter(|diagnostic| diagnostic.cookie != 0) {
            diagnostic.cookie = **cookies.get(&diagnostic.cookie)?;
        }
        Some(HostObject { cookies: now.cookies.clone(), checksums: now.checksums.clone(), ..self })
    }
}
