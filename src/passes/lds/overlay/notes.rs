//! Sentences on what keeps a kernel's largest variables from sharing their bytes.

use amdgpu_rs_core::model::lds::{KernelId, VarId};
use amdgpu_rs_core::model::processor::Processor;
use amdgpu_rs_core::plan::lds::{Plan, Problem};
use amdgpu_rs_core::plan::overlay::hints::Reason;
use amdgpu_rs_core::plan::overlay::{Exposure, Obstacle};
use amdgpu_rs_core::plan::usage::occupancy::{Demand, Launch};

use super::super::survey::Survey;
use super::places::{Places, name};
use super::{Clash, Overlay, SMALLEST_SAVING};
use crate::llvm::Host;
use crate::passes::usage;

fn amount(bytes: u64) -> String {
    if bytes.is_multiple_of(1024) { format!("{} KB", bytes / 1024) } else { format!("{bytes} bytes") }
}

/// The waves per SIMD that this much LDS allows the kernel, if its processor is known.
fn waves_allowed(host: &Host<'_>, survey: &Survey<'_>, kernel: KernelId, lds_bytes: u64) -> Option<u32> {
    let function = survey.kernel(kernel);
    let processor = Processor::new(survey.cpus[kernel].as_ref()?, &host.features_of(function));
    let launch = Launch::unpadded(&processor, usage::group_size(function));
    processor.has_known_limits().then(|| launch.waves(Demand { lds_bytes, ..Demand::default() }))
}

fn obstacle_text(places: &Places<'_, '_>, obstacle: Obstacle) -> String {
    let at = |site| places.of(site);
    match obstacle {
        Obstacle::OutOfStep(site) => {
            format!("not all threads are known to reach the barrier at {} together", at(site))
        }
        Obstacle::Unanalysable(site) => {
            format!("the code at {} may hold a barrier or touch any LDS", at(site))
        }
        Obstacle::HiddenBarrier(site) => format!(
            "the barrier at {} is behind a pointer call, recursion or a replaceable function",
            at(site)
        ),
        Obstacle::UnpairedBarrier(site) => {
            format!("the split barrier at {} is not one signal and then one wait", at(site))
        }
        Obstacle::TooLarge => "the kernel is too large to analyse".to_owned(),
        Obstacle::ModuleTooLarge => "the module's kernels together are too large to analyse".to_owned(),
    }
}

fn reason_text(places: &Places<'_, '_>, reason: Reason, gain: &str) -> String {
    let survey = places.survey;
    let (at, variable) =
        (|site| places.of(site), |variable: VarId| name(survey.variables[variable].global()));
    let cause = match reason {
        Reason::NeedsBarrierAfter(site) => return format!("a barrier after {} would {gain}", at(site)),
        Reason::NeedsFences(site) => {
            return format!("release and acquire fences around the barrier at {} would {gain}", at(site));
        }
        Reason::Exposed(v, Exposure::Escapes(site)) => {
            format!("the address of {} escapes at {}", variable(v), at(site))
        }
        Reason::Exposed(v, Exposure::UsedUnseen(function)) => {
            let function = name(survey.functions.handles[function].global());
            format!(
                "{} is used by {function}, which is behind a pointer call, recursion or a replaceable function",
                variable(v)
            )
        }
        Reason::UsedTogether(site) => format!("both are accessed at {}", at(site)),
        Reason::UsedAgain(v, site) => {
            format!("{} is accessed again at {}, after the other", variable(v), at(site))
        }
        Reason::InDivergentCode(site) => {
            format!("one follows the other at {}, in code that only some threads run", at(site))
        }
        Reason::OnAlternativePaths => {
            "they are on two sides of a branch, with no barrier at the start of either".to_owned()
        }
    };
    format!("{cause}; sharing would {gain}")
}

impl Overlay<'_> {
    pub fn notes(
        &self,
        host: &Host<'_>,
        survey: &Survey<'_>,
        problem: &Problem<'_>,
        plan: &Plan,
        kernel: KernelId,
    ) -> Vec<String> {
        let Some(result) = self.clashes.get(&kernel) else { return Vec::new() };
        let places = Places { survey, problem, kernel };
        let occupancy = |bytes| waves_allowed(host, survey, kernel, bytes);
        let clashes = match result {
            Ok(clashes) => clashes,
            Err(obstacle) => {
                return vec![format!("no variables share bytes: {}", obstacle_text(&places, *obstacle))];
            }
        };
        let note = |&(first, second, reason): &Clash| {
            let now = plan.frames[kernel].size;
            let then = problem.size_if_apart(kernel, &self.lifetimes[kernel], first, second);
            let mut gain =
                format!("save {}", amount(now.checked_sub(then).filter(|&saved| saved >= SMALLEST_SAVING)?));
            if survey.lds.kernels[kernel].limit().is_some_and(|limit| (then..now).contains(&limit)) {
                gain += " and let the kernel fit";
            } else if let Some((low, high)) =
                occupancy(now).zip(occupancy(then)).filter(|(low, high)| low < high)
            {
                gain += &format!(" and raise occupancy from {low} to {high}, registers allowing");
            }
            let [first, second] = [first, second].map(|variable| name(survey.variables[variable].global()));
            Some(format!("{first} and {second} do not share bytes: {}", reason_text(&places, reason, &gain)))
        };
        clashes.iter().filter_map(note).collect()
    }
}
