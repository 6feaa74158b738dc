//! Buffered printf. A code object lists its formats once, and the back end gives the buffer only to
//! the kernels of the module with that list, so all that may print stays there.

use amdgpu_rs_core::model::symbol_graph::{Copying, Kind, Node, Reason, SymbolGraph, SymbolId};
use rustc_hash::FxHashSet;

use super::table::Symbols;
use crate::llvm::{Module, Opcode, Value};

pub const PRINTF_FORMATS: &[u8] = b"llvm.printf.fmts";

/// Where the buffer's pointer is among the implicit arguments: up to code object 4, and from 5 on.
const BUFFER_OFFSETS: [i64; 2] = [24, 72];

/// Returns the node of the formats, if the module has them or the back end will make them.
pub fn add<'m>(graph: &mut SymbolGraph, module: &Module<'m>, symbols: &Symbols<'m>) -> Option<SymbolId> {
    let declared = |name: &[u8]| module.find_global(name).filter(|global| global.is_declaration());
    // The back end numbers the formats of calls to `printf` itself, from 1 in each module.
    if declared(b"printf").is_none() && !module.named_metadata().iter().any(|name| name == PRINTF_FORMATS) {
        return None;
    }
    let formats = graph.nodes.push(Node { kind: Kind::Text, copying: Copying::Never, ..Node::default() });
    for helper in [&b"printf"[..], b"__printf_alloc"].into_iter().filter_map(declared) {
        graph.nodes[symbols.id(helper)].confined = Some(Reason::Printf);
        graph.keep_together(symbols.id(helper), formats, Reason::Printf);
    }
    let requests =
        declared(b"llvm.amdgcn.implicitarg.ptr").into_iter().flat_map(|intrinsic| intrinsic.users());
    for request in requests.filter_map(Value::as_instruction) {
        if may_read_buffer(module, request.value()) {
            graph.pin(symbols.id(request.function().global()), formats, Reason::Printf);
        }
    }
    Some(formats)
}

fn may_read_buffer<'m>(module: &Module<'m>, arguments: Value<'m>) -> bool {
    let mut seen = FxHashSet::default();
    let mut pointers = vec![(arguments, 0_i64)];
    while let Some((pointer, offset)) = pointers.pop() {
        for user in pointer.users() {
            let derived = match user.operation() {
                Some(Opcode::Load) => {
                    let end = offset.saturating_add_unsigned(module.size_of(user.ty()).unwrap_or(u64::MAX));
                    if BUFFER_OFFSETS.iter().any(|&buffer| offset < buffer + 8 && buffer < end) {
                        return true;
                    }
                    continue;
                }
                Some(Opcode::PointerCast | Opcode::Phi | Opcode::Select) => Some(offset),
                Some(Opcode::GetElementPtr) => {
                    module.constant_offset(user).and_then(|step| offset.checked_add(step))
                }
                _ => None,
            };
            // A pointer that moves in a loop soon leaves the arguments, which ends the search.
            match derived.filter(|derived| (0..1024).contains(derived)) {
                Some(derived) => pointers.extend(seen.insert((user, derived)).then_some((user, derived))),
                None => return true,
            }
        }
    }
    false
}
