//! Gives a Triton kernel the LDS and the block that the file beside its code object states.

use std::fs;
use std::path::Path;

use amdgpu_rs_report::analysis::occupancy;
use amdgpu_rs_report::model::{LaunchSize, Report};
use amdgpu_rs_report::stored::triton::Metadata;
use anyhow::{Result, anyhow};

use crate::terminal::quoted;

/// Triton's have a few thousand.
const MOST_BYTES: u64 = 1 << 20;

fn read(path: &Path) -> Result<Option<Metadata>> {
    if !fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MOST_BYTES) {
        return Ok(None);
    }
    Ok(Metadata::parse(&fs::read(path)?)?)
}

pub fn is_tritons(path: &Path) -> bool {
    matches!(read(path), Ok(Some(_)))
}

pub fn add_launch(report: &mut Report, code_object: &Path, warnings: &mut Vec<String>) -> Result<()> {
    let path = code_object.with_extension("json");
    let unusable = |cause: &str| {
        anyhow!("Triton's file beside it, {}, is unreadable or damaged: {cause}", quoted(&path))
    };
    let Some(metadata) = read(&path).map_err(|cause| unusable(&cause.to_string()))? else { return Ok(()) };
    let is_alone = report.kernels.len() == 1;
    let mut kernels = report.kernels.iter_mut();
    let Some(kernel) = kernels.find(|it| metadata.name.as_ref().map_or(is_alone, |name| *name == it.id.name))
    else {
        warnings.push(format!(
            "{} names no kernel of {}, so its launch is not used",
            quoted(&path),
            quoted(code_object)
        ));
        return Ok(());
    };
    // On a GPU that we do not know, only the LDS matters.
    let wave_size = kernel.occupancy.as_ref().map_or(32, |it| it.wave_size);
    let launch =
        metadata.launch(wave_size).ok_or_else(|| unusable("no work-group has so many waves as num_warps"))?;
    kernel.fixed_launch = LaunchSize { block: launch.block.filter(|_| kernel.occupancy.is_some()), ..launch };
    (kernel.has_dynamic_lds, kernel.may_have_dynamic_lds) = (launch.dynamic_lds_bytes > Some(0), false);
    kernel.set_occupancy(occupancy::relaunched(kernel, LaunchSize::default()));
    Ok(())
}
