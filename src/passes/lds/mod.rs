//! `amdgpu-lower-module-lds`: gives every LDS variable an address in each kernel that reaches it.

mod accesses;
mod apply;
mod claims;
mod debug_info;
mod direct_loads;
mod error;
mod explain;
mod options;
mod over_limit;
mod overlay;
pub mod reserved_names;
mod shapes;
mod static_size;
mod storage;
mod survey;
mod validate;

use std::ffi::CStr;

use amdgpu_rs_core::model::lds::{KernelId, Lifetimes};
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::plan::lds::{Plan, Problem, Strategy, check};
use index_vec::IndexVec;

use crate::llvm::{Changed, Host, Module, Refusal, Remark, RemarkKind, phase};
use error::LdsError;
use explain::Explainer;
pub use options::{Options, Requested};
use overlay::Overlay;
use survey::Survey;
use validate::Verdict;

const NAME: &CStr = c"amdgpu-lower-module-lds";

/// What the rest of the pipeline means for lowering.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// The map is costly to make.
    pub wants_map: bool,
    /// Stock's lowering follows, so leaving a module to it deserves no warning.
    pub stock_follows: bool,
}

pub struct Lowered {
    pub changed: Changed,
    /// Each kernel's LDS, if it was wanted and this run laid it out.
    pub map: Option<Vec<KernelLds>>,
}

const UNCHANGED: Lowered = Lowered { changed: Changed::No, map: None };

pub fn run(
    module: &Module<'_>,
    host: &Host<'_>,
    requested: &Requested,
    context: Context,
) -> Result<Lowered, Refusal> {
    Ok(lower_for(module, host, &requested.resolve(), context)?)
}

/// Lays out a module's variables outside any pipeline.
pub fn lower(module: &Module<'_>, host: &Host<'_>, options: &Options) -> Result<Changed, Refusal> {
    Ok(place_variables(module, host, options, Context::default())?.changed)
}

fn lower_for(
    module: &Module<'_>,
    host: &Host<'_>,
    options: &Options,
    context: Context,
) -> Result<Lowered, LdsError> {
    let answered = answer_size_queries(module, host, options)?;
    let placed = place_variables(module, host, options, context)?;
    let has_changed = [answered, placed.changed, direct_loads::keep_waits(module)].contains(&Changed::Yes);
    Ok(Lowered { changed: if has_changed { Changed::Yes } else { Changed::No }, map: placed.map })
}

/// This edits the module ahead of the layout, so it first makes sure that there will be one.
fn answer_size_queries(module: &Module<'_>, host: &Host<'_>, options: &Options) -> Result<Changed, LdsError> {
    let Some(queries) = static_size::Queries::find(module) else { return Ok(Changed::No) };
    if let Some(survey) = Survey::take(module, host, options) {
        let problem = Problem::new(&survey.lds, &survey.calls);
        if !matches!(validate::module(module, &survey, &problem)?, Verdict::Lower) {
            queries.leave_unanswered(module);
            return Ok(Changed::No);
        }
        valid_plan(module, host, options, &survey, &problem)?;
    }
    Ok(if queries.answer(module) { Changed::Yes } else { Changed::No })
}

fn valid_plan<'m>(
    module: &Module<'m>,
    host: &Host<'_>,
    options: &Options,
    survey: &Survey<'m>,
    problem: &Problem<'_>,
) -> Result<(Plan, Overlay<'m>), LdsError> {
    let overlay =
        if options.overlay { Overlay::analyse(module, host, survey, problem) } else { Overlay::default() };
    let plan = make_plan(survey, problem, options.strategy, &overlay.lifetimes)?;
    let explainer = Explainer::new(host, survey, problem, &plan, &overlay);
    validate::limits(survey, &plan, &explainer, || alternatives(module, host, options))?;
    reserved_names::check(module, survey, &plan)?;
    Ok((plan, overlay))
}

fn place_variables(
    module: &Module<'_>,
    host: &Host<'_>,
    options: &Options,
    context: Context,
) -> Result<Lowered, LdsError> {
    let Some(survey) = phase("lowering: read", || Survey::take(module, host, options)) else {
        return Ok(UNCHANGED);
    };
    let problem = Problem::new(&survey.lds, &survey.calls);
    match validate::module(module, &survey, &problem)? {
        Verdict::Lower => {}
        Verdict::AlreadyLowered => return Ok(UNCHANGED),
        Verdict::LeaveToStock { function, reason } => {
            let message = format!("LDS is left for the back end to lower, because {reason}");
            if context.stock_follows {
                Remark::new(RemarkKind::Missed, NAME, "LeftToStock").text(message).emit(function);
            } else {
                module.warn(&format!("{}: {message}", NAME.to_string_lossy()));
            }
            return Ok(UNCHANGED);
        }
    }

    let (plan, overlay) = phase("lowering: plan", || valid_plan(module, host, options, &survey, &problem))?;
    let explainer = Explainer::new(host, &survey, &problem, &plan, &overlay);
    if module.wants_remarks(NAME) {
        explainer.remark();
    }
    let map = context.wants_map.then(|| explainer.all_kernels());
    survey.warn_of_leftovers(module);
    phase("lowering: apply", || apply::apply(module, &survey, &problem, &plan, &overlay));
    Ok(Lowered { changed: Changed::Yes, map })
}

/// The parameters that could make a kernel smaller, each with the plan that it leads to.
fn alternatives(module: &Module<'_>, host: &Host<'_>, options: &Options) -> Vec<(&'static str, Plan)> {
    // Overlay needs the calls, which the first survey may have gone without.
    let Some(survey) = Survey::take(module, host, &Options { overlay: true, ..*options }) else {
        return Vec::new();
    };
    let problem = Problem::new(&survey.lds, &survey.calls);
    let overlays = [
        ("strategy=packed", Overlay::default()),
        ("overlay", Overlay::analyse(module, host, &survey, &problem)),
    ];
    overlays
        .into_iter()
        .filter_map(|(name, overlay)| Some((name, problem.plan(Strategy::Packed, &overlay.lifetimes).ok()?)))
        .collect()
}

fn make_plan(
    survey: &Survey<'_>,
    problem: &Problem<'_>,
    strategy: Strategy,
    lifetimes: &IndexVec<KernelId, Lifetimes>,
) -> Result<Plan, LdsError> {
    let plan = problem.plan(strategy, lifetimes).map_err(|ambiguous| LdsError::Ambiguous {
        variable: survey.variables[ambiguous.variable].symbol(),
        kernels: ambiguous.kernels.map(|kernel| survey.kernel(kernel).symbol()),
    })?;
    log::debug!(
        "{strategy:?}: {} variables in {} kernels, and a table of {} rows and {} columns",
        plan.routes.len(),
        plan.frames.len(),
        plan.tables.rows.len(),
        plan.tables.column_count
    );
    debug_assert_eq!(check::check(problem.module, problem.calls, lifetimes, &plan), Ok(()));
    Ok(plan)
}

/// Each kernel's LDS as the back end will find it, without editing the module: the symbols of a
/// lowered module, or else the layout of stock's strategy. Empty if the module cannot be lowered.
pub fn describe(module: &Module<'_>, host: &Host<'_>) -> Vec<KernelLds> {
    let options = Options::like_stock();
    let Some(survey) = Survey::take(module, host, &options) else { return Vec::new() };
    let problem = Problem::new(&survey.lds, &survey.calls);
    match validate::module(module, &survey, &problem) {
        Ok(Verdict::AlreadyLowered) => explain::already_lowered(&survey, &problem),
        Ok(Verdict::Lower) => make_plan(&survey, &problem, options.strategy, &IndexVec::new()).map_or_else(
            |_| Vec::new(),
            |plan| Explainer::new(host, &survey, &problem, &plan, &Overlay::default()).all_kernels(),
        ),
        _ => Vec::new(),
    }
}
