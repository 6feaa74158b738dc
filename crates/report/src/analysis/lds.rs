//! A kernel's LDS variables as the report shows them.

use amdgpu_rs_core::model::frame::PromotedArray;
use amdgpu_rs_core::model::lds_map::{KernelLds, PlacedVariable};
use amdgpu_rs_core::plan::usage::LONGEST_PATH;

use crate::model::{Call, Identity, LdsMap, Variable};

fn variable(placed: &PlacedVariable) -> Variable {
    let omitted = placed.path.len().saturating_sub(LONGEST_PATH);
    let kept = placed.path.len() - omitted;
    let step = |index: usize| {
        let omitted_before = if index + 1 == kept { omitted } else { 0 };
        Call { function: placed.path[index + omitted_before].name.clone(), omitted_before, ..Call::default() }
    };
    Variable {
        id: (&*placed.symbol).into(),
        offset: placed.offset,
        size: placed.size,
        dynamic: placed.size == 0,
        looked_up: placed.is_looked_up,
        promoted: false,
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
        banks: None,
        races: None,
    }
}

/// They come after the lowered variables. Which of several comes first is the back end's choice, and is not known.
pub fn with_promoted(mut map: LdsMap, kernel: &str, arrays: &[PromotedArray]) -> LdsMap {
    for array in arrays {
        let offset = map.mapped_bytes.next_multiple_of(array.alignment);
        map.mapped_bytes = offset + array.bytes;
        let (name, source) = (array.symbol.clone(), array.variable.source.clone());
        let demangled = array.variable.name.as_deref().unwrap_or("an array that only -g names").to_owned();
        map.variables.push(Variable {
            id: Identity { name, demangled, source, spellings: None },
            offset,
            size: array.bytes,
            promoted: true,
            path: vec![Call { function: kernel.to_owned(), ..Call::default() }],
            ..Variable::default()
        });
    }
    map
}
