//! Why a compile takes the ordinary path.

use std::fmt::Display;
use std::io::{self, Write};

use amdgpu_rs_cache::{Counts, Settings, StoreError};
use amdgpu_rs_code_object::MergeError;
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::plan::cut::TooMuchCopying;
use amdgpu_rs_core::text::{PLEASE_REPORT, printable, starts_with_any};
use thiserror::Error;

use super::remarks::Remarks;
use crate::codegen::WorkerError;
use crate::llvm::Module;

#[derive(Debug, Error)]
pub enum Fallback {
    #[error("this step writes neither an object nor bitcode for a link")]
    NoObject,
    #[error("of {0}")]
    Argument(String),
    #[error("{0} names a file that could change the code")]
    NamesFile(String),
    #[error("the host has other threads, and cannot be forked safely")]
    Threads,
    #[error("this LLVM's headers show no way to hand it a finished object")]
    NoHandOver,
    #[error("{0} needs the whole module")]
    Request(String),
    #[error("{0}")]
    Module(&'static str),
    #[error(transparent)]
    Copying(#[from] TooMuchCopying),
    #[error("a unit did not compile: {0}")]
    UnitFailed(String),
    #[error("a pass came to use '{0}', which its unit did not hold")]
    Undefined(String),
    #[error("the units cannot be merged: {0}")]
    Merge(#[from] MergeError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Worker(#[from] WorkerError),
    #[error("it cannot tell which compiler this is: {0}")]
    UnknownTools(io::Error),
    /// Verification found a hit that differs. Unlike the others, this fails the compile.
    #[error("{0}")]
    Mismatch(String),
    #[error("of an internal error; {PLEASE_REPORT}")]
    Panic,
}

/// Not through the host's diagnostics, where `-Werror` would let a fault of the cache fail the build.
pub fn warn(message: &impl Display) {
    _ = io::stderr()
        .write_all(format!("warning: amdgpu-rs: {}\n", printable(&message.to_string())).as_bytes());
}

impl Fallback {
    /// What `amdgpu-rs cache stats` counts it under: no names of the user's files or symbols.
    fn reason(&self) -> String {
        let flag = |word: &str| word.split(['=', '\'', '<']).next().unwrap_or(word).trim_end().to_owned();
        match self {
            Self::Argument(word) | Self::Request(word) => flag(word),
            Self::NamesFile(word) if word.starts_with('-') && !flag(word).contains('/') => flag(word),
            Self::NamesFile(_) => "a flag names a file".to_owned(),
            Self::Copying(_) => "its kernels share too much code".to_owned(),
            Self::UnitFailed(_) => "a unit did not compile".to_owned(),
            Self::Undefined(_) | Self::Merge(_) => "its units cannot be merged".to_owned(),
            Self::Store(_) => "the cache's folder cannot be used".to_owned(),
            Self::Worker(_) => "a worker failed".to_owned(),
            Self::UnknownTools(_) => "the compiler cannot be identified".to_owned(),
            Self::Mismatch(_) | Self::Panic => "an internal error".to_owned(),
            Self::NoObject | Self::Threads | Self::NoHandOver | Self::Module(_) => self.to_string(),
        }
    }

    /// Tells the user, and counts it.
    pub fn explain(&self, module: &Module<'_>, processor: &str, settings: &Settings) {
        settings.count(&Counts::fallback(&self.reason()));
        log::info!("the cache is not used, because {self}");
        match self {
            Self::Store(_) | Self::Worker(_) | Self::UnknownTools(_) | Self::Panic => {
                warn(&format_args!("compiling without the cache, because {self}"));
            }
            _ => Remarks { module, processor }.on_fallback(self),
        }
    }
}

/// Refuses what the optimizer or the back end treats as a whole.
pub fn check_module(module: &Module<'_>) -> Result<(), Fallback> {
    let absolute_symbol = module.metadata_kind("absolute_symbol");
    let is_lowered = module.find_global(b"llvm.amdgcn.lds.kernel.id").is_some()
        || module.variables().any(|variable| {
            variable.address_space() == LDS_ADDRESS_SPACE && variable.attachment(absolute_symbol).is_some()
        });
    let type_tests = ["llvm.type.test", "llvm.public.type.test", "llvm.type.checked.load"];
    let is_sanitized = module.functions().any(|function| function.has_attribute("sanitize_address"));
    let obstacles = [
        (is_lowered, "its LDS is already lowered"),
        (
            module.has_flag("openmp") || module.has_flag("openmp-device"),
            "OpenMP's optimizer needs the whole module",
        ),
        (is_sanitized || module.has_flag("nosanitize_address"), "it is built with the address sanitizer"),
        (module.has_flag("ProfileSummary") || module.has_flag("CG Profile"), "it has a profile"),
        (
            !module.intrinsics(|name| starts_with_any(name, &type_tests)).is_empty(),
            "devirtualization needs the whole module",
        ),
    ];
    obstacles
        .into_iter()
        .find(|obstacle| obstacle.0)
        .map_or(Ok(()), |(_, reason)| Err(Fallback::Module(reason)))
}
