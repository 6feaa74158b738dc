//! Gives each variable an address in each kernel, and each function a way to find it.

mod back_end;
pub mod check;
mod constraints;
mod pack;
mod packed;
mod pin;
pub mod reach;
mod stock;
mod table;
#[cfg(test)]
mod tests;

use index_vec::IndexVec;
use once_cell::unsync::OnceCell;

use crate::model::call_graph::{CallGraph, Precision};
use crate::model::calls::{Calls, FuncId, Role};
use crate::model::lds::{KernelId, LdsModule, Lifetimes, Use, VarId};
use reach::Reach;
pub use table::Tables;

/// Stock LLVM's strategies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StockStrategy {
    Module,
    Table,
    Kernel,
    Hybrid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Packed,
    Stock(StockStrategy),
    /// No more than the sizes of the back end's own `hybrid`, for the splitter.
    BackEnd {
        may_take_subsets: bool,
    },
}

/// How functions other than kernels find a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    /// No kernel reaches such a function, so it is left alone.
    Unchanged,
    /// No kernel reaches such a function, but the back end may think so. Any address will do.
    Unreachable,
    /// A field of the module struct.
    Module,
    /// A field of this kernel's struct.
    Kernel(KernelId),
    /// The same address in all kernels that reach it through a function.
    Fixed(u64),
    Table,
    DynamicTable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub variable: VarId,
    /// From the start of the block.
    pub offset: u64,
    /// In a struct, the length of the filler field before it.
    pub padding: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A struct with a field for each member, in order.
    Struct,
    PackedStruct,
    /// An array of bytes, which also covers the kernel's `Route::Fixed` variables.
    #[default]
    Bytes,
}

/// Storage that becomes one global.
#[derive(Clone, Debug, Default, Hash)]
pub struct Block {
    pub shape: Shape,
    pub address: u64,
    pub size: u64,
    pub align: u64,
    pub members: Vec<Member>,
}

/// One kernel's LDS: the module block if it carries that, its own block, then dynamic LDS.
#[derive(Clone, Debug, Default, Hash)]
pub struct Frame {
    pub carries_module_block: bool,
    pub block: Block,
    /// The static size, which is where dynamic LDS starts.
    pub size: u64,
    /// Present if a function below the kernel uses dynamic LDS.
    pub dynamic_align: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// The calls that the plan allows for.
    pub precision: Precision,
    pub routes: IndexVec<VarId, Route>,
    pub module_block: Block,
    pub frames: IndexVec<KernelId, Frame>,
    pub tables: Tables,
}

/// The `kernel` strategy cannot serve a variable that functions of two kernels use.
#[derive(Debug, PartialEq, Eq)]
pub struct Ambiguous {
    pub variable: VarId,
    pub kernels: [KernelId; 2],
}

struct View {
    graph: CallGraph,
    reach: Reach,
}

/// A module to lay out. Who reaches what is worked out once, when first needed.
pub struct Problem<'a> {
    pub module: &'a LdsModule,
    pub calls: &'a Calls,
    exact: OnceCell<View>,
    /// `None` if stock assumes no call that cannot happen.
    stock: Option<OnceCell<View>>,
}

impl<'a> Problem<'a> {
    pub fn new(module: &'a LdsModule, calls: &'a Calls) -> Self {
        let stock_assumes_more = calls.functions.iter().any(|function| function.looks_unknown_to_stock())
            && calls.functions.iter().any(|function| function.is_address_taken);
        Problem { module, calls, exact: OnceCell::new(), stock: stock_assumes_more.then(OnceCell::new) }
    }

    fn view(&self, precision: Precision) -> &View {
        let cell = self.stock.as_ref().filter(|_| precision == Precision::Stock).unwrap_or(&self.exact);
        cell.get_or_init(|| {
            let graph = CallGraph::new(self.calls, precision);
            View { reach: reach::compute(self.module, self.calls, &graph), graph }
        })
    }

    pub fn graph(&self, precision: Precision) -> &CallGraph {
        &self.view(precision).graph
    }

    pub fn reach(&self, precision: Precision) -> &Reach {
        &self.view(precision).reach
    }

    /// Every use of a variable outside the kernels.
    pub fn function_uses(&self) -> impl Iterator<Item = (FuncId, Use)> {
        let functions = self.module.uses.iter_enumerated();
        let functions = functions.filter(|(id, _)| self.calls.functions[*id].role != Role::Kernel);
        functions.flat_map(|(id, uses)| uses.iter().map(move |&a_use| (id, a_use)))
    }

    /// `lifetimes` has an entry for each kernel to overlay, which only `Packed` does, or else is empty.
    pub fn plan(
        &self,
        strategy: Strategy,
        lifetimes: &IndexVec<KernelId, Lifetimes>,
    ) -> Result<Plan, Ambiguous> {
        let mut plan = match strategy {
            Strategy::Packed => packed::plan(self, lifetimes),
            Strategy::Stock(strategy) => stock::plan(self, strategy)?,
            Strategy::BackEnd { may_take_subsets } => back_end::plan(self, may_take_subsets),
        };
        self.settle_unreachable(&mut plan.routes);
        Ok(plan)
    }

    /// The size of the kernel's tightest frame, if two variables were never live together.
    pub fn size_if_apart(&self, kernel: KernelId, lifetimes: &Lifetimes, first: VarId, second: VarId) -> u64 {
        let reach = &self.reach(Precision::Exact)[kernel];
        let item = |variable: VarId| {
            let facts = &self.module.variables[variable];
            pack::Item { variable, size: facts.size, align: facts.wide_align }
        };
        let items: Vec<pack::Item> = reach.statics().map(item).collect();
        let end = pack::Packer::default().size(
            &pack::Taken::default(),
            &items,
            &lifetimes.with_pair_apart(first, second),
        );
        end.next_multiple_of(reach.dynamic_symbol_align(self.module).unwrap_or(1))
    }

    /// The back end runs stock's lowering once more, and that aborts on meeting a variable without
    /// an address anywhere it believes a kernel can go.
    fn settle_unreachable(&self, routes: &mut IndexVec<VarId, Route>) {
        let leftovers: Vec<_> =
            self.function_uses().filter(|(_, u)| routes[u.variable] == Route::Unchanged).collect();
        if leftovers.is_empty() {
            return;
        }
        let taken = self
            .calls
            .functions
            .iter_enumerated()
            .filter(|(_, f)| self.module.has_constructors && f.is_address_taken);
        let believed =
            self.graph(Precision::Stock).below(self.calls.kernels().chain(taken.map(|(id, _)| id)));
        for (_, a_use) in leftovers.into_iter().filter(|(function, _)| believed[function.index()]) {
            routes[a_use.variable] = Route::Unreachable;
        }
    }
}

impl Route {
    pub fn is_look_up(self) -> bool {
        matches!(self, Route::Table | Route::DynamicTable)
    }
}

impl Block {
    pub fn addresses(&self) -> impl Iterator<Item = (VarId, u64)> {
        self.members.iter().map(|member| (member.variable, self.address + member.offset))
    }
}

impl Plan {
    /// Each variable that the kernel holds, with its address; dynamic ones too.
    pub fn addresses(&self, problem: &Problem<'_>, kernel: KernelId) -> Vec<(VarId, u64)> {
        let (frame, reach) = (&self.frames[kernel], &problem.reach(self.precision)[kernel]);
        let mut addresses: Vec<(VarId, u64)> = frame.block.addresses().collect();
        if frame.carries_module_block {
            addresses.extend(self.module_block.addresses());
        }
        addresses.extend(reach.indirect.iter().filter_map(|&variable| match self.routes[variable] {
            Route::Fixed(address) => Some((variable, address)),
            _ => None,
        }));
        let dynamic_start = frame.size.next_multiple_of(reach.dynamic_align(problem.module));
        addresses.extend(reach.dynamic.iter().map(|&variable| (variable, dynamic_start)));
        addresses
    }
}
