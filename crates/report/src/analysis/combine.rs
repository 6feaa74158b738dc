//! One report from those of a module's units or partitions.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use rustc_hash::FxHashMap;

use super::remedies;
use crate::model::findings::Finding;
use crate::model::{Detail, Function, Kernel, Report};

fn function_names(Kernel { detail, findings, .. }: &mut Kernel) -> Vec<&mut String> {
    let Some(Detail { paths, lds, scratch, pressure, .. }) = detail.as_deref_mut() else { return Vec::new() };
    let calls = chain!(
        [&mut paths.vgprs, &mut paths.agprs, &mut paths.sgprs, &mut paths.stack, &mut paths.spills],
        lds.variables.iter_mut().map(|variable| &mut variable.path),
        findings.iter_mut().flat_map(Finding::paths_mut),
    );
    calls
        .flatten()
        .map(|call| &mut call.function)
        .chain(scratch.iter_mut().map(|it| &mut it.function))
        .chain(pressure.iter_mut().map(|it| &mut it.function))
        .collect()
}

/// Returns the name that the function is listed under, if that is not its own.
fn list(functions: &mut BTreeMap<String, Function>, mut function: Function) -> Option<String> {
    let own_name = function.id.name.clone();
    for copy in 1.. {
        let listed = functions.entry(function.id.name.clone()).or_insert_with(|| function.clone());
        if function.own.is_none()
            || listed.own.is_none()
            || (listed.own, listed.total) == (function.own, function.total)
        {
            let reachable = listed.reachable || function.reachable;
            if listed.own.is_none() && function.own.is_some() {
                listed.clone_from(&function);
            }
            listed.reachable = reachable;
            break;
        }
        function.id.name = format!("{own_name}.copy.{copy}");
    }
    Some(function.id.name).filter(|name| *name != own_name)
}

/// Each unit may have a copy of a function. Those with other figures than the first are listed as `NAME.copy.N`.
pub fn combine(units: impl IntoIterator<Item = Report>) -> Report {
    let (mut whole, mut functions) = (None::<Report>, BTreeMap::new());
    for mut unit in units {
        let listed = unit
            .functions
            .drain(..)
            .filter_map(|function| Some((function.id.name.clone(), list(&mut functions, function)?)));
        let renamed: FxHashMap<String, String> = listed.collect();
        for function in unit.kernels.iter_mut().flat_map(function_names) {
            renamed.get(function).inspect(|name| function.clone_from(name));
        }
        match &mut whole {
            None => whole = Some(unit),
            Some(whole) => {
                whole.kernels.append(&mut unit.kernels);
                whole.back_end_errors.append(&mut unit.back_end_errors);
                whole.warnings.append(&mut unit.warnings);
            }
        }
    }
    let mut whole = whole.unwrap_or_default();
    whole.kernels.sort_by(|a, b| a.id.name.cmp(&b.id.name));
    remedies::withhold_unshared(&mut whole.kernels);
    whole.functions = functions.into_values().collect();
    whole.warnings = whole.warnings.into_iter().unique().collect();
    whole.back_end_errors = whole.back_end_errors.into_iter().unique().collect();
    whole
}
