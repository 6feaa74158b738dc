//! What is said of a kernel for each finding.

use itertools::Itertools;

use super::phrases::{self, count};
use super::{advice, scratch};
use crate::model::findings::{Cause, Finding, FindingKind, Pessimism, Register, RegisterGap, Unbounded};
use crate::model::{Report, Row};

fn declared(gap: &RegisterGap) -> String {
    let noun = match gap.register {
        Register::Vgpr => "VGPR",
        Register::Agpr => "AGPR",
        Register::Sgpr => "SGPR",
    };
    count(gap.declared, noun)
}

fn with_path<Reason>(report: &Report, phrase: &str, cause: &Cause<Reason>) -> String {
    let end = if cause.ends_in_pointer { " -> (pointer)" } else { "" };
    format!("{phrase}: {}{end}", phrases::path(report, &cause.path))
}

fn unbounded(report: &Report, cause: &Cause<Unbounded>) -> String {
    let phrase = match cause.reason {
        Unbounded::FailedCallee => "calls code that did not compile",
        Unbounded::ExternalCallee => "calls code outside the module",
        Unbounded::UnknownPointer => "calls a pointer whose targets are not known",
        Unbounded::Recursion => "recurses",
        Unbounded::DynamicAlloca => "allocates stack at run time",
    };
    with_path(report, phrase, cause)
}

fn because(report: &Report, cause: Option<&Cause<Pessimism>>) -> String {
    let Some(cause) = cause else { return String::new() };
    let phrase = match cause.reason {
        Pessimism::Pointer => "the back end does not follow a call through a pointer",
        Pessimism::ExternalCallee => "the back end cannot see into a callee",
        Pessimism::Cycle => "this LLVM's back end does not follow a cycle of calls",
        Pessimism::Alias => "this LLVM's back end does not follow a call through an alias",
        Pessimism::MissingNorecurse => "a callee lacks 'norecurse', which the parameter 'annotate' adds",
        Pessimism::CycleAsRecursion => "the back end takes a cycle of calls for recursion",
    };
    format!(", because {}", with_path(report, phrase, cause))
}

/// The rest of a sentence that starts with the kernel's name.
pub fn message(Row { report, kernel }: Row<'_>, finding: &Finding) -> String {
    match finding {
        Finding::Worded { message, .. } => phrases::printable(message).into_owned(),
        Finding::TooFewRegisters { gaps } => {
            let short = |gap: &RegisterGap| {
                format!("{} but needs {} ({})", declared(gap), gap.needed, phrases::path(report, &gap.path))
            };
            format!(
                "declares {}. It will use registers that it was not given, and corrupt memory; the parameter \
                 'annotate' makes it declare enough",
                gaps.iter().map(short).join(", and ")
            )
        }
        Finding::MissingDynamicStack { cause } => {
            format!(
                "declares no dynamic stack, so it can corrupt memory when it {}",
                unbounded(report, cause)
            )
        }
        Finding::TooLittleStack { declared, needed, is_dynamic, sums_a_cycle, path } => {
            let verb = if *sums_a_cycle { "may need" } else { "needs" };
            let remedy = if *is_dynamic {
                "Its stack is dynamic, so it can corrupt memory unless the launch supplies that much \
                 (hipLimitStackSize)"
            } else {
                "It can overrun its stack and corrupt memory; inline those calls or break their cycle"
            };
            let (declared, path) = (count(*declared, "byte"), phrases::stack_path(report, path));
            format!("declares {declared} of stack but {verb} {needed} ({path}). {remedy}")
        }
        Finding::StackOverLimit { bytes, limit, largest } => {
            format!(
                "needs {bytes} bytes of stack, and a thread may have {limit}{}",
                scratch::largest(largest)
            )
        }
        Finding::CannotLaunch { pays_for } => {
            let complaint =
                kernel.occupancy.as_ref().and_then(|it| advice::cannot_launch(it, kernel.declared.vgprs));
            let charged =
                |largest| format!("It is charged for the registers of {}", phrases::mention(largest));
            complaint.into_iter().chain(pays_for.as_ref().map(charged)).join(". ")
        }
        Finding::UnboundedStack { includes_registers, assumed_bytes, cause } => {
            let unknown = if *includes_registers { "stack and registers are" } else { "stack is" };
            let share = match *assumed_bytes {
                0 => String::new(),
                bytes => format!(", with {} assumed", count(bytes, "byte")),
            };
            format!("its {unknown} only a lower bound{share}, because it {}", unbounded(report, cause))
        }
        Finding::SurplusRegisters { gaps, is_need_known, lost_waves, pays_for } => {
            let gaps = gaps.iter().map(|gap| format!("{} for {}", declared(gap), gap.needed)).join(" and ");
            let cost = match *lost_waves {
                0 => String::new(),
                lost if *is_need_known => format!(", which costs {}", count(lost, "wave")),
                lost => format!(", which costs up to {}", count(lost, "wave")),
            };
            let why = match pays_for {
                Some((largest, cause)) => format!(
                    ". It pays for the module's largest function, {}{}",
                    phrases::mention(largest),
                    because(report, Some(cause))
                ),
                None => "; the back end reserves the rest for reasons of its own".to_owned(),
            };
            format!(
                "declares {gaps} {}{cost}{why}",
                if *is_need_known { "needed" } else { "known to be needed" }
            )
        }
        Finding::NeedlessDynamicStack { cause } => {
            format!("declares a dynamic stack that it does not need{}", because(report, cause.as_ref()))
        }
        Finding::SurplusStack { declared, needed, cause } => {
            let why = because(report, cause.as_ref());
            format!("declares {} of stack for {needed} needed{why}", count(*declared, "byte"))
        }
        Finding::CalleeSpills { vgprs, sgprs, saved_vgprs, path } => {
            let kinds = [(*vgprs, "VGPR"), (*sgprs, "SGPR")].into_iter().filter(|kind| kind.0 > 0);
            let spills = kinds.map(|(number, kind)| count(number, kind)).join(" and ");
            let saved = match saved_vgprs {
                0 => String::new(),
                saved => format!(" ({saved} to preserve them for its callers)"),
            };
            format!("a callee spills {spills}{saved}: {}", phrases::path(report, path))
        }
        Finding::UnreachedLds { bytes, largest } => format!(
            "carries {} of LDS that it never reaches, the largest being {}; lowering with strategy=packed \
             avoids most of this",
            count(*bytes, "byte"),
            phrases::mention(largest)
        ),
        Finding::LdsMapDiffers { declared, mapped } => {
            let why = if declared > mapped {
                "the rest is the back end's: alignment, or its own layout"
            } else {
                "the back end lays the variables out in its own way, so their offsets may differ too"
            };
            format!("declares {} of LDS, and the map covers {mapped}; {why}", count(*declared, "byte"))
        }
    }
}

/// As docs/findings.md lists it.
pub fn id(kind: FindingKind) -> String {
    phrases::keyword(kind).replace('_', "-")
}

pub fn with_id(row: Row<'_>, finding: &Finding) -> String {
    format!("{} [{}]", message(row, finding), id(finding.kind()))
}
