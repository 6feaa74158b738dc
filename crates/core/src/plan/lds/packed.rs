//! The `packed` strategy: no kernel larger than under `hybrid`, and no more look-ups in all.
//!
//! Each kernel's budget is its own tightest packing, and variables are pinned within those budgets.
//! If that leaves more look-ups than a known layout has, the budgets are loosened step by step, and
//! as a last resort the search starts from that layout's own pins. The known layout is `hybrid`, and
//! for an overlay the packing without one. Last, each kernel returns to `hybrid`'s addresses if its own
//! save no granule.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::{Constraints, Pins};
use super::pack::Packer;
use super::pin;
use super::reach::kernels_by_variable;
use super::stock::Layout;
use super::{Block, Frame, Member, Plan, Problem, Route, Shape, StockStrategy, Tables};
use crate::model::call_graph::Precision;
use crate::model::gpu::USUAL_LDS_LIMIT;
use crate::model::lds::{KernelId, Lifetimes, VarId};

/// The raised alignments to try in turn, for a kernel that does not fit.
const ALIGN_CAPS: [u64; 5] = [u64::MAX, 8, 4, 2, 1];

/// The bytes beyond its tightest packing that a kernel may give to save look-ups, tried in turn.
const SLACKS: [u64; 4] = [0, 16, 512, USUAL_LDS_LIMIT];

type Addresses = Vec<(VarId, u64)>;

/// Addresses for all kernels, within which no two live variables overlap.
#[derive(Clone)]
struct Packing {
    pins: Pins,
    /// Where the variables that are not pinned are.
    movable: IndexVec<KernelId, Addresses>,
    sizes: IndexVec<KernelId, u64>,
}

/// A layout to be no worse than.
struct Known<'a> {
    pins: &'a Pins,
    sizes: &'a IndexVec<KernelId, u64>,
    look_ups: usize,
    /// At least the variables that the kernel reaches and `pins` leaves movable.
    addresses: &'a dyn Fn(KernelId) -> Addresses,
}

pub fn plan(problem: &Problem<'_>, lifetimes: &IndexVec<KernelId, Lifetimes>) -> Plan {
    let (module, reach) = (problem.module, problem.reach(Precision::Exact));
    let kernels_of = kernels_by_variable(module, reach);
    let stock_reach = problem.reach(Precision::Stock);
    let wider_kernels_of =
        (!std::ptr::eq(reach, stock_reach)).then(|| kernels_by_variable(module, stock_reach));
    let stock_kernels_of = wider_kernels_of.as_ref().unwrap_or(&kernels_of);
    let hybrid = Layout::new(problem, StockStrategy::Hybrid, stock_kernels_of);
    let hybrid_sizes = module.kernels.indices().map(|kernel| hybrid.frame(kernel).size).collect();

    let mut weights = index_vec![0; module.variables.len()];
    let (mut stock_look_ups, mut hybrid_look_ups) = (0, 0);
    for (_, a_use) in problem.function_uses() {
        weights[a_use.variable] += 1;
        if hybrid.routes[a_use.variable] == Route::Table {
            stock_look_ups += a_use.count as usize;
            hybrid_look_ups += 1;
        }
    }

    let throughout = Lifetimes::default();
    let mut constraints = Constraints {
        module,
        reach,
        kernels_of: &kernels_of,
        lifetimes: index_vec![&throughout; module.kernels.len()],
        align_caps: index_vec![u64::MAX; module.kernels.len()],
        weights: &weights,
    };
    let mut module_pins: Pins = index_vec![None; module.variables.len()];
    hybrid.module_block.addresses().for_each(|(variable, address)| module_pins[variable] = Some(address));
    let addresses = |kernel: KernelId| {
        let frame = hybrid.frame(kernel);
        let in_module = hybrid.module_block.addresses().filter(|_| frame.carries_module_block);
        frame.block.addresses().chain(in_module).collect()
    };
    let known =
        Known { pins: &module_pins, sizes: &hybrid_sizes, look_ups: stock_look_ups, addresses: &addresses };
    let tight = improve(&mut constraints, &known);
    let mut packing = tight.clone();
    for kernel in module.kernels.indices() {
        keep_known_addresses(&constraints, &mut packing, &known, kernel, u64::MAX);
    }

    if lifetimes.iter().any(|lifetimes| !lifetimes.0.is_empty()) {
        constraints.lifetimes = lifetimes.iter().collect();
        let addresses = |kernel: KernelId| {
            let pinned = reach[kernel].indirect.iter().filter_map(|&v| Some((v, tight.pins[v]?)));
            tight.movable[kernel].iter().copied().chain(pinned).collect()
        };
        let plain = Known { pins: &tight.pins, sizes: &tight.sizes, addresses: &addresses, ..known };
        let mut overlaid = improve(&mut constraints, &plain);
        if overlaid.sizes != tight.sizes {
            for kernel in module.kernels.indices() {
                if overlaid.sizes[kernel] == tight.sizes[kernel] {
                    keep_known_addresses(&constraints, &mut overlaid, &known, kernel, packing.sizes[kernel]);
                }
            }
            packing = overlaid;
        }
    }

    let gains = packing.sizes != hybrid_sizes || constraints.look_ups(&packing.pins) < hybrid_look_ups;
    let (mut plan, kernels_of) = if gains {
        (into_plan(&constraints, packing), &kernels_of)
    } else {
        (hybrid.into_plan(), stock_kernels_of)
    };
    plan.tables = if gains || hybrid_look_ups > 0 {
        Tables::compact(problem, &plan, kernels_of)
    } else {
        Tables::like_stock(problem, &plan)
    };
    plan
}

fn limit(constraints: &Constraints<'_>, kernel: KernelId) -> u64 {
    constraints.module.kernels[kernel].limit().unwrap_or(USUAL_LDS_LIMIT)
}

/// Gives the variables that only the kernel names their known addresses, if those are free and cost no
/// granule. Moving a variable can put it beyond the reach of an instruction's offset field, and
/// bytes saved within a granule buy nothing.
fn keep_known_addresses(
    constraints: &Constraints<'_>,
    packing: &mut Packing,
    known: &Known<'_>,
    kernel: KernelId,
    at_most: u64,
) {
    let (reach, facts, size) =
        (&constraints.reach[kernel], &constraints.module.kernels[kernel], known.sizes[kernel]);
    if reach.direct_only.is_empty()
        || size > at_most
        || facts.granules(size) > facts.granules(packing.sizes[kernel])
    {
        return;
    }
    let known_addresses: FxHashMap<VarId, u64> = (known.addresses)(kernel).into_iter().collect();
    let moved: Addresses =
        packing.movable[kernel].iter().map(|&(variable, _)| (variable, known_addresses[&variable])).collect();
    let pinned = reach.indirect.iter().filter_map(|&variable| Some((variable, packing.pins[variable]?)));
    let span =
        |(variable, address): (VarId, u64)| (address, address + constraints.module.variables[variable].size);
    let spans = moved.iter().copied().chain(pinned).map(span).sorted_unstable().chain([(size, size)]);
    let boundary = reach.dynamic_symbol_align(constraints.module).unwrap_or(1);
    if size.is_multiple_of(boundary) && spans.tuple_windows().all(|(first, second)| first.1 <= second.0) {
        (packing.movable[kernel], packing.sizes[kernel]) = (moved, size);
    }
}

fn improve(constraints: &mut Constraints<'_>, known: &Known<'_>) -> Packing {
    let no_pins = index_vec![None; known.pins.len()];
    let mut loosest = None;
    for slack in SLACKS {
        let packing = pack_from(constraints, &no_pins, slack, known);
        let look_ups = constraints.look_ups(&packing.pins);
        log::debug!("{slack} bytes of slack leave {look_ups} look-ups, of {} allowed", known.look_ups);
        if look_ups <= known.look_ups {
            return packing;
        }
        loosest = Some(packing);
    }
    let seeded = pack_from(constraints, known.pins, 0, known);
    // A kernel that fits is worth any number of look-ups.
    let fits_more = |other: &Packing| {
        other.sizes.indices().any(|k| (other.sizes[k]..seeded.sizes[k]).contains(&limit(constraints, k)))
    };
    loosest.filter(fits_more).unwrap_or(seeded)
}

fn pack_from(constraints: &mut Constraints<'_>, seed: &Pins, slack: u64, known: &Known<'_>) -> Packing {
    let (mut packer, mut items) = (Packer::default(), Vec::new());
    let frame_size = |constraints: &Constraints<'_>, kernel: KernelId, end: u64| {
        end.next_multiple_of(constraints.reach[kernel].dynamic_symbol_align(constraints.module).unwrap_or(1))
    };
    let mut budgets = IndexVec::new();
    for kernel in known.sizes.indices() {
        let (taken, limit) = (constraints.taken(kernel, seed), limit(constraints, kernel));
        let mut size_with = |cap| {
            constraints.align_caps[kernel] = cap;
            constraints.movable(kernel, seed, &mut items);
            frame_size(constraints, kernel, packer.size(&taken, &items, constraints.lifetimes[kernel]))
                .min(known.sizes[kernel])
        };
        let fitting = ALIGN_CAPS.into_iter().map(&mut size_with).find(|&size| size <= limit);
        let budget = fitting.map_or_else(|| size_with(u64::MAX) + slack, |size| limit.min(size + slack));
        // Rounded down, since the frame grows to the next boundary of dynamic LDS.
        let boundary = frame_size(constraints, kernel, 1);
        budgets.push(budget.min(known.sizes[kernel]) / boundary * boundary);
    }
    let (pins, taken) = pin::search(constraints, seed, &budgets);
    let finish = |kernel: KernelId| {
        constraints.movable(kernel, &pins, &mut items);
        let size = frame_size(
            constraints,
            kernel,
            packer.pack(&taken[kernel], &items, constraints.lifetimes[kernel], 0),
        );
        if size <= known.sizes[kernel] {
            return (packer.addresses.clone(), size);
        }
        // The search added no pin to this kernel, so the known addresses still serve.
        let movable: FxHashSet<VarId> = items.iter().map(|item| item.variable).collect();
        let mut addresses = (known.addresses)(kernel);
        addresses.retain(|(variable, _)| movable.contains(variable));
        (addresses, known.sizes[kernel])
    };
    let (movable, sizes) = known.sizes.indices().map(finish).unzip();
    Packing { pins, movable, sizes }
}

fn into_plan(constraints: &Constraints<'_>, packing: Packing) -> Plan {
    let variables = &constraints.module.variables;
    let route = |(variable, kernels): (VarId, &Vec<KernelId>)| match packing.pins[variable] {
        _ if kernels.is_empty() => Route::Unchanged,
        _ if variables[variable].is_dynamic() => Route::DynamicTable,
        Some(address) => Route::Fixed(address),
        None => Route::Table,
    };
    let mut routes: IndexVec<VarId, Route> = constraints.kernels_of.iter_enumerated().map(route).collect();
    let mut frames = IndexVec::new();
    for (kernel, addresses) in packing.movable.iter_enumerated() {
        let mut members = Vec::new();
        for &(variable, offset) in addresses {
            // A variable that only this kernel's functions use is fixed wherever it landed.
            if constraints.kernels_of[variable] == [kernel] {
                routes[variable] = Route::Fixed(offset);
            } else {
                members.push(Member { variable, offset, padding: 0 });
            }
        }
        let (reach, size) = (&constraints.reach[kernel], packing.sizes[kernel]);
        let align = reach.statics().next().map_or(1, |first| variables[first].wide_align);
        let block = Block { shape: Shape::Bytes, address: 0, size, align, members };
        frames.push(Frame {
            carries_module_block: false,
            block,
            size,
            dynamic_align: reach.dynamic_symbol_align(constraints.module),
        });
    }
    Plan {
        precision: Precision::Exact,
        routes,
        module_block: Block::default(),
        frames,
        tables: Tables::default(),
    }
}
