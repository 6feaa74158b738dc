//! What kind of symbol each global is, and whether it may be copied.

use amdgpu_rs_core::model::calls::Role;
use amdgpu_rs_core::model::symbol_graph::{Copying, Kind, Node, Reason};
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use rustc_hash::FxHashSet;

use super::table::names_function;
use crate::llvm::{Global, GlobalVar, Linkage, Module, Opcode, Value};
use crate::passes::lds::reserved_names;

pub const STARTUP_LISTS: [&[u8]; 2] = [b"llvm.global_ctors", b"llvm.global_dtors"];

/// A larger constant is defined once, since each copy would end up in the code object.
const COPIED_CONSTANT_BYTES: u64 = 1024;

/// What the graph is for, as far as that changes it.
#[derive(Clone, Copy)]
pub struct Policy {
    pub constants: CopiedConstants,
    /// No other part may refer to a local function.
    pub confines_local_code: bool,
    pub confines_local_data: bool,
    /// The pipeline will make functions other than kernels local.
    pub internalizes: bool,
    /// The parts become one module again before LDS is lowered.
    pub is_relinked: bool,
}

/// Of the local constants whose address is only read through, those that each part gets an instance of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CopiedConstants {
    Small,
    All,
    /// The small ones, where a variable that is never written counts as a constant, as the optimizer will find.
    BeforeOptimizer,
}

pub fn classify<'m>(
    module: &Module<'m>,
    global: Global<'m>,
    role: Option<Role>,
    is_internalized: bool,
    policy: Policy,
) -> Node {
    // A link makes one function of the copies again.
    let is_replaceable = global.is_interposable() && !is_internalized && !policy.is_relinked;
    let code_copying = if is_replaceable { Copying::ForRegisters } else { Copying::Allowed };
    let (kind, copying) = match (role, global.as_variable(), global.as_alias()) {
        _ if global.is_declaration() => (Kind::Declaration, Copying::Never),
        (Some(Role::Callable), ..) => (Kind::Function, code_copying),
        (Some(_), ..) => (Kind::Entry, Copying::Never),
        (_, Some(variable), _) => classify_variable(module, variable, policy),
        (.., Some(_)) if names_function(global) => (Kind::Alias, code_copying),
        _ => (Kind::Alias, Copying::Never),
    };
    let is_code = role.is_some() || names_function(global);
    let is_confined = if is_code { policy.confines_local_code } else { policy.confines_local_data };
    let stays_local = global.linkage().is_local() && is_confined;
    Node { kind, copying, confined: stays_local.then_some(Reason::NotExternalized), ..Node::default() }
}

fn classify_variable<'m>(module: &Module<'m>, variable: GlobalVar<'m>, policy: Policy) -> (Kind, Copying) {
    let name = variable.name();
    if variable.is_used_list() || name == reserved_names::DEBUG_ANCHOR {
        return (Kind::Abstract, Copying::Never);
    }
    if STARTUP_LISTS.contains(&&name[..]) {
        return (Kind::Startup, Copying::Never);
    }
    // LDS belongs to a kernel's launch, not to the code object.
    if variable.address_space() == LDS_ADDRESS_SPACE {
        // A link makes one variable of several only if they are alike by the one-definition rule.
        let has_one_home = policy.is_relinked && variable.is_exact();
        return if has_one_home {
            (Kind::Foldable, Copying::Never)
        } else {
            (Kind::Variable, Copying::Allowed)
        };
    }
    let is_private = variable.linkage().is_local() && variable.section().is_none();
    let is_never_written = || {
        policy.constants == CopiedConstants::BeforeOptimizer
            && is_private
            && !variable.is_set_by_loader()
            && is_only_accessed(variable, false)
    };
    if variable.final_contents().is_none() && !is_never_written() || variable.linkage() == Linkage::Appending
    {
        return (Kind::Variable, Copying::Never);
    }
    let is_small = module.size_of(variable.value_type()).is_some_and(|size| size <= COPIED_CONSTANT_BYTES);
    // `unnamed_addr` is not enough: it lets constants be merged, and a program may still subtract two pointers into one.
    let is_copied = is_private
        && (is_small || policy.constants == CopiedConstants::All)
        && is_only_accessed(variable, true);
    match is_copied {
        true => (Kind::Variable, Copying::Allowed),
        // A table is indexed by the running kernel, so no load from it can be folded.
        false if reserved_names::is_offset_table(&name) => (Kind::Variable, Copying::Never),
        false => (Kind::Foldable, Copying::Never),
    }
}

/// Whether the variable's address is never compared, stored or handed to anyone.
fn is_only_accessed(variable: GlobalVar<'_>, may_write: bool) -> bool {
    let mut seen = FxHashSet::default();
    let mut pointers = vec![variable.value()];
    while let Some(pointer) = pointers.pop() {
        for user in pointer.users() {
            match user.operation() {
                Some(Opcode::GetElementPtr | Opcode::PointerCast | Opcode::Phi | Opcode::Select) => {
                    pointers.extend(seen.insert(user).then_some(user));
                }
                // Something that the IR does not show may write what is read as volatile.
                Some(Opcode::Load)
                    if may_write || !user.as_instruction().is_some_and(|load| load.is_volatile()) => {}
                Some(Opcode::Store) if may_write && user.operand(0) != pointer => {}
                Some(Opcode::Call)
                    if is_memory_transfer(user) && (may_write || user.operand(0) != pointer) => {}
                _ => return false,
            }
        }
    }
    true
}

fn is_memory_transfer(call: Value<'_>) -> bool {
    let callee = call.operands().next_back().and_then(Value::as_function).map(|callee| callee.name());
    callee.is_some_and(|name| name.starts_with(b"llvm.memcpy.") || name.starts_with(b"llvm.memmove."))
}
