//! Gives `llvm.amdgcn.groupstaticsize` its kernel's value inside a function, where the back end says 0.
//!
//! That value is where dynamic LDS starts, so the call becomes the address of a dynamic variable.

use amdgpu_rs_core::model::call_graph::{CallGraph, Precision};
use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use itertools::Itertools;

use super::NAME;
use crate::llvm::{Call, Function, Module};
use crate::passes::read;

/// The calls outside kernels whose value is used.
pub struct Queries<'m> {
    below_kernels: Vec<Call<'m>>,
    /// In functions that only another module's kernels can call.
    exported: Vec<Call<'m>>,
}

impl<'m> Queries<'m> {
    pub fn find(module: &Module<'m>) -> Option<Self> {
        let intrinsic = module.find_global(b"llvm.amdgcn.groupstaticsize")?.as_function()?;
        let matters =
            |call: &Call<'m>| read::role(call.function()) == Role::Callable && call.users().next().is_some();
        let mut queries = intrinsic.calls().filter(matters).peekable();
        queries.peek()?;
        let (calls, functions) = read::calls(module);
        let graph = CallGraph::new(&calls, Precision::Exact);
        let is_exported =
            |function: Function<'m>| !function.linkage().is_local() && !function.is_declaration();
        let below_kernels = graph.below(calls.kernels());
        let below_exports =
            graph.below(functions.handles.indices().filter(|&id| is_exported(functions.handles[id])));
        let index = |call: &Call<'m>| functions.id(call.function()).index();
        let (below_kernels, mut exported): (Vec<_>, Vec<_>) =
            queries.sorted_by_key(index).partition(|call| below_kernels[index(call)]);
        exported.retain(|call| below_exports[index(call)]);
        Some(Queries { below_kernels, exported })
    }

    /// Returns whether there was any to answer.
    pub fn answer(&self, module: &Module<'m>) -> bool {
        warn(module, &self.exported, "no kernel of this module calls that function");
        if self.below_kernels.is_empty() {
            return false;
        }
        let end = module.add_variable(b"groupstaticsize", module.int_type(8).array(0), LDS_ADDRESS_SPACE);
        end.set_alignment(1);
        self.below_kernels.iter().for_each(|call| call.replace_uses(end.cast_pointer(call.ty()).value()));
        true
    }

    pub fn leave_unanswered(&self, module: &Module<'m>) {
        warn(
            module,
            self.below_kernels.iter().chain(&self.exported),
            "this pass does not lay out the module's LDS",
        );
    }
}

fn warn<'a, 'm: 'a>(module: &Module<'m>, calls: impl IntoIterator<Item = &'a Call<'m>>, cause: &str) {
    for function in calls.into_iter().map(|call| call.function()).dedup() {
        module.warn(&format!(
            "{}: __builtin_amdgcn_groupstaticsize() gives 0 in {}, because {cause}. Call it in the kernel, and pass the value",
            NAME.to_string_lossy(),
            function.symbol()
        ));
    }
}
