//! Limits that fail the run.

use super::schema::{FindingKind, Function, Kernel, Report};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budgets {
    pub max_lds: Option<u64>,
    pub max_stack: Option<u64>,
    pub max_vgprs: Option<u32>,
    pub min_occupancy: Option<u32>,
    /// Holds a stack of unknown size to its known part.
    pub allows_unbounded_stack: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    MaxLds,
    MaxStack,
    MaxVgprs,
    MinOccupancy,
}

#[derive(Clone, Copy, Debug)]
pub enum Violation<'r> {
    Broken {
        kernel: &'r Kernel,
        budget: Budget,
        limit: u64,
        value: u64,
    },
    /// The known part of the stack is within the limit.
    UnboundedStack {
        kernel: &'r Kernel,
        limit: u64,
    },
    /// A kernel, or a function that one may call.
    NotCompiled(&'r Function),
}

impl Budget {
    const ALL: [Self; 4] = [Self::MaxLds, Self::MaxStack, Self::MaxVgprs, Self::MinOccupancy];

    pub fn key(self) -> &'static str {
        match self {
            Self::MaxLds => "max-lds",
            Self::MaxStack => "max-stack",
            Self::MaxVgprs => "max-vgprs",
            Self::MinOccupancy => "min-occupancy",
        }
    }

    /// The worse of what the kernel declares and what it needs.
    fn value(self, Kernel { declared, needed, occupancy, .. }: &Kernel) -> u64 {
        match self {
            Self::MaxLds => declared.lds_bytes,
            Self::MaxStack => declared.stack_bytes.max(needed.stack_bytes),
            Self::MaxVgprs => declared.vgprs.max(needed.vgprs).into(),
            Self::MinOccupancy => occupancy.safe_waves().into(),
        }
    }
}

impl Budgets {
    fn limit(&self, budget: Budget) -> Option<u64> {
        match budget {
            Budget::MaxLds => self.max_lds,
            Budget::MaxStack => self.max_stack,
            Budget::MaxVgprs => self.max_vgprs.map(u64::from),
            Budget::MinOccupancy => self.min_occupancy.map(u64::from),
        }
    }

    fn check<'r>(&self, budget: Budget, kernel: &'r Kernel) -> Option<Violation<'r>> {
        let (limit, value) = (self.limit(budget)?, budget.value(kernel));
        let is_broken = if budget == Budget::MinOccupancy { value < limit } else { value > limit };
        if is_broken {
            return Some(Violation::Broken { kernel, budget, limit, value });
        }
        let is_unbounded =
            budget == Budget::MaxStack && kernel.finding(FindingKind::UnboundedStack).is_some();
        (is_unbounded && !self.allows_unbounded_stack).then_some(Violation::UnboundedStack { kernel, limit })
    }

    pub fn violations<'r>(&self, report: &'r Report) -> Vec<Violation<'r>> {
        let broken =
            report.kernels.iter().flat_map(|kernel| Budget::ALL.map(|budget| self.check(budget, kernel)));
        let unknown = report.failed().filter(|_| *self != Budgets::default());
        broken.flatten().chain(unknown.map(Violation::NotCompiled)).collect()
    }
}
