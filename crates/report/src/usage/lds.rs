//! A kernel's LDS variables as the report shows them.

use amdgpu_rs_core::model::lds_map::{KernelLds, PlacedVariable};
use amdgpu_rs_core::plan::usage::LONGEST_PATH;

use super::schema::{LdsMap, Step, Variable};

fn variable(placed: &PlacedVariable) -> Variable {
    let omitted = placed.path.len().saturating_sub(LONGEST_PATH);
    let kept = placed.path.len() - omitted;
    let step = |index: usize| {
        let omitted_before = if index + 1 == kept { omitted } else { 0 };
        Step { function: placed.path[index + omitted_before].name.clone(), omitted_before, ..Step::default() }
    };
    Variable {
        id: (&*placed.symbol).into(),
        offset: placed.offset,
        size: placed.size,
        dynamic: placed.size == 0,
        looked_up: placed.is_looked_up,
        shares_with: placed.shares_with.clone(),
        path: (0..kept).map(step).collect(),
    }
}

pub fn map(layout: &KernelLds) -> LdsMap {
    LdsMap {
        mapped_bytes: layout.bytes,
        variables: layout.variables.iter().map(variable).collect(),
        omitted_variables: layout.omitted_variables,
        overlay_notes: layout.overlay_notes.clone(),
    }
}
