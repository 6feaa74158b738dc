//! Tells later passes what lowering knows about each access: its alignment and what it cannot alias.
//!
//! Once variables share a global, or are plain numbers, alias analysis cannot tell them apart any
//! more. Scopes restore that, but only on an instruction all of whose memory is accounted for.

use amdgpu_rs_core::model::lds::VarId;
use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use amdgpu_rs_core::text::starts_with_any;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::direct_loads;
use crate::llvm::{Instruction, Metadata, Module, Opcode};

/// The regions that one alias domain tells apart. Each access lists all the others, so beyond this
/// the regions are numbered in binary, with a domain for each bit, and lists grow logarithmically.
const REGIONS_IN_ONE_DOMAIN: usize = 16;

/// An operand that points into one region: a variable, or all that `overlay` lets share bytes.
#[derive(Clone, Copy)]
pub struct Root<'m> {
    pub user: Instruction<'m>,
    pub operand: u32,
    pub align: u64,
    pub region: VarId,
}

/// The pointer operands through which an instruction reaches all the memory that it could write, and
/// all the LDS that it could read. `None` for a call, say, which may touch anything.
fn accounted_operands(instruction: Instruction<'_>) -> Option<Vec<u32>> {
    if let Some(address) = instruction.address_operand() {
        return Some(vec![address]);
    }
    let intrinsic = instruction.as_call()?.callee().as_function().filter(|callee| callee.is_intrinsic())?;
    let name = intrinsic.name();
    if starts_with_any(&name, &["llvm.memcpy.", "llvm.memmove."]) {
        Some(vec![0, 1])
    } else if name.starts_with(b"llvm.memset.") {
        Some(vec![0])
    } else if direct_loads::is_direct_load(&name) {
        // These read global memory, which nothing with a scope writes. Scopes shorten the waits on them.
        let is_lds =
            instruction.operand(direct_loads::TARGET).ty().address_space() == Some(LDS_ADDRESS_SPACE);
        is_lds.then(|| vec![direct_loads::TARGET])
    } else {
        None
    }
}

/// Follows each root of one function through GEPs and casts. Those have one pointer operand, so no
/// value is met twice; a phi or select may mix variables, and ends the walk.
pub fn refine<'m>(module: &Module<'m>, mut pending: Vec<Root<'m>>) {
    let regions: Vec<VarId> = pending.iter().map(|root| root.region).sorted_unstable().dedup().collect();
    let mut reached = FxHashMap::default();
    while let Some(root @ Root { user, operand, align, region }) = pending.pop() {
        let align = match user.opcode() {
            Opcode::GetElementPtr if operand == 0 => module
                .constant_offset(user.value())
                .map_or(1, |offset| 1 << (offset as u64 | align).trailing_zeros()),
            Opcode::PointerCast => align,
            _ => {
                if user.address_operand() == Some(operand) {
                    user.raise_alignment(align.min(1 << 31) as u32);
                }
                if regions.len() > 1 {
                    reached.insert((user, operand), region);
                }
                continue;
            }
        };
        if align == 1 && regions.len() == 1 {
            continue;
        }
        // A user is listed once for each use, and a phi may have thousands.
        for next in user
            .users()
            .filter_map(|next| next.as_instruction())
            .filter(|next| next.opcode() != Opcode::Phi)
            .dedup()
        {
            let operands = (0..).zip(next.operands()).filter(|(_, value)| *value == user.value());
            pending.extend(operands.map(|(operand, _)| Root { user: next, operand, align, ..root }));
        }
    }
    if !reached.is_empty() {
        add_scopes(module, &regions, &reached);
    }
}

fn add_scopes<'m>(
    module: &Module<'m>,
    regions: &[VarId],
    reached: &FxHashMap<(Instruction<'m>, u32), VarId>,
) {
    let scopes = Scopes::new(module, regions.len());
    let kinds = ["alias.scope", "noalias"].map(|name| module.metadata_kind(name));
    let mut lists: FxHashMap<Vec<usize>, [Metadata<'m>; 2]> = FxHashMap::default();
    // The order does not show in the output, because every list is uniqued.
    for &(user, operand) in reached.keys() {
        let Some(operands) = accounted_operands(user).filter(|operands| operands[0] == operand) else {
            continue;
        };
        let number = |operand: u32| regions.binary_search(reached.get(&(user, operand))?).ok();
        let Some(touched) = operands.into_iter().map(number).collect::<Option<Vec<usize>>>() else {
            continue;
        };
        let new_lists = *lists.entry(touched).or_insert_with_key(|touched| scopes.lists(module, touched));
        for (kind, new) in kinds.into_iter().zip(new_lists) {
            // Domains are judged one by one, so scopes of other domains stay as true as they were.
            let merged = |old: Metadata<'m>| {
                module.node(&old.operands().chain(new.operands()).flatten().collect_vec())
            };
            user.attach(kind, user.attachment(kind).map_or(new, merged));
        }
    }
}

/// For each digit of a region's number, a domain with a scope for each value.
struct Scopes<'m>(Vec<Vec<Metadata<'m>>>);

impl<'m> Scopes<'m> {
    fn new(module: &Module<'m>, regions: usize) -> Self {
        let (base, digits) = if regions <= REGIONS_IN_ONE_DOMAIN {
            (regions, 1)
        } else {
            (2, regions.next_power_of_two().ilog2())
        };
        let new_domain = |_| {
            let domain = module.new_alias_scope(None);
            (0..base).map(|_| module.new_alias_scope(Some(domain))).collect()
        };
        Scopes((0..digits).map(new_domain).collect())
    }

    /// `!alias.scope` and `!noalias` for an access to these regions.
    fn lists(&self, module: &Module<'m>, touched: &[usize]) -> [Metadata<'m>; 2] {
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        let mut unit = 1;
        for domain in &self.0 {
            for (value, &scope) in domain.iter().enumerate() {
                let is_touched = touched.iter().any(|region| region / unit % domain.len() == value);
                if is_touched { inside.push(scope) } else { outside.push(scope) }
            }
            unit *= domain.len();
        }
        [module.node(&inside), module.node(&outside)]
    }
}
