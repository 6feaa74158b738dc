//! The module's functions by the rules of stock LLVM 22's splitter.

use amdgpu_rs_core::model::symbol_graph::{Kind, Reason, StockFunction, SymbolGraph};
use itertools::Itertools;

use super::options::Options;
use crate::llvm::{Function, Host, Instruction, Linkage, Module};
use crate::passes::symbols::Symbols;

/// What stock charges for an instruction that the target has no estimate for.
const EXPENSIVE: u64 = 4;

/// For each defined function, in the module's order.
pub fn code_sizes(module: &Module<'_>, host: &Host<'_>) -> Vec<u64> {
    module.functions().filter(|f| !f.is_declaration()).map(|f| host.code_size(f, EXPENSIVE)).collect()
}

pub fn read<'m>(
    module: &Module<'m>,
    graph: &SymbolGraph,
    symbols: &Symbols<'m>,
    options: &Options,
) -> Vec<StockFunction> {
    let callees_kind = module.metadata_kind("callees");
    let describe = |function: Function<'m>| {
        let (mut callees, mut listed) = (Vec::new(), Some(Vec::new()));
        for call in function.instructions().filter_map(Instruction::as_call) {
            match call.callee().as_function().filter(|&callee| call.has_type_of(callee)) {
                Some(callee) => callees.push(callee),
                None if call.callee().is_inline_asm() => {}
                None => {
                    let list: Option<Vec<Function<'m>>> = call.attachment(callees_kind).and_then(|list| {
                        list.operands().map(|entry| entry?.as_constant()?.as_function()).collect()
                    });
                    listed = listed.zip(list).map(|(mut listed, list)| {
                        listed.extend(list);
                        listed
                    });
                }
            }
        }
        let is_local = function.linkage().is_local();
        let is_externalized =
            is_local && options.externalizes_address_taken && function.is_used_besides_calls();
        let is_callable = graph.nodes[symbols.id(function.global())].kind == Kind::Function;
        StockFunction {
            unique: match function.linkage() {
                Linkage::External => Some(Reason::Exported),
                _ if is_externalized => Some(Reason::AddressTaken),
                _ => (!function.is_exact()).then_some(Reason::NotFinal),
            },
            is_pointer_target: is_callable && (!is_local || is_externalized || function.is_used_as_pointer()),
            has_unknown_call: listed.is_none(),
            callees: (callees.into_iter().chain(listed.into_iter().flatten()))
                .filter(|callee| !callee.is_declaration())
                .map(|callee| symbols.id(callee.global()))
                .sorted_unstable()
                .dedup()
                .collect(),
        }
    };
    module.functions().map(describe).collect()
}
