use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use proptest::collection::vec;
use proptest::prelude::{any, prop, prop_assert, prop_assert_eq, proptest};
use proptest::sample::select;
use proptest::strategy::Strategy as Generator;

use super::*;
use crate::model::calls::{FunctionCalls, TargetsId};
use crate::model::lds::{Kernel, Variable, alignment_for_wide_access};
use crate::plan::testing::seeded;

const HYBRID: Strategy = Strategy::Stock(StockStrategy::Hybrid);

#[derive(Clone, Debug, Default)]
struct Sketch {
    uses: Vec<usize>,
    callees: Vec<usize>,
    table: Vec<usize>,
    calls_unknown: bool,
    has_opaque_code: bool,
    escapes: bool,
}

fn variable(size: u64, align: u64) -> Variable {
    Variable {
        size,
        align,
        wide_align: align.max(alignment_for_wide_access(size)),
        type_align: 1,
        name_rank: 0,
    }
}

/// Indices wrap around. Callees are among `functions`, and variables are numbered as given.
fn build(mut variables: Vec<Variable>, functions: &[Sketch], kernels: &[Sketch]) -> (LdsModule, Calls) {
    variables.iter_mut().zip(0..).for_each(|(variable, rank)| variable.name_rank = rank);
    variables.sort_by_key(Variable::placement_key);
    let id_of = |index: &usize| {
        VarId::new(variables.iter().position(|v| v.name_rank as usize == index % variables.len()).unwrap())
    };
    let callees = |indices: &[usize]| {
        indices.iter().map(|index| FuncId::new(index % functions.len())).collect::<Vec<_>>()
    };
    let (mut module, mut calls) = (LdsModule::default(), Calls::default());
    for (index, sketch) in functions.iter().chain(kernels).enumerate() {
        let is_kernel = index >= functions.len();
        let narrowed: Option<TargetsId> =
            (!sketch.table.is_empty()).then(|| calls.targets.push(callees(&sketch.table)));
        let function = calls.functions.push(FunctionCalls {
            role: if is_kernel { Role::Kernel } else { Role::Callable },
            is_defined: true,
            direct: callees(&sketch.callees),
            narrowed: narrowed.into_iter().collect(),
            calls_unknown: sketch.calls_unknown,
            has_opaque_code: sketch.has_opaque_code,
            escapes: sketch.escapes,
            is_address_taken: sketch.escapes,
            ..FunctionCalls::default()
        });
        let named: std::collections::BTreeSet<VarId> = sketch.uses.iter().map(id_of).collect();
        module.uses.push(named.into_iter().map(|variable| Use { variable, count: 1 }).collect());
        if is_kernel {
            module.kernels.push(Kernel { function, gpu: None });
        }
    }
    module.variables = variables.into();
    (module, calls)
}

fn modules(sizes: &'static [u64]) -> impl Generator<Value = (LdsModule, Calls)> {
    let variables =
        (select(sizes), select(&[1u64, 1, 2, 4, 4, 8, 16, 64][..]), select(&[1u64, 1, 1, 4, 8, 32][..]))
            .prop_map(|(size, align, type_align)| Variable {
                type_align: if size % type_align == 0 { type_align } else { 1 },
                ..variable(size, align)
            });
    let sketch = |callees| {
        let indices = |count| vec(0..64usize, count);
        let rarely = || prop::bool::weighted(0.1);
        (indices(0..3), indices(callees), indices(1..3), rarely(), rarely(), rarely(), rarely()).prop_map(
            |(uses, callees, table, has_table, calls_unknown, has_opaque_code, escapes)| Sketch {
                uses,
                callees,
                table: if has_table { table } else { Vec::new() },
                calls_unknown,
                has_opaque_code,
                escapes,
            },
        )
    };
    (vec(variables, 1..16), vec(sketch(0..2), 1..14), vec(sketch(0..4), 1..8))
        .prop_map(|(variables, functions, kernels)| build(variables, &functions, &kernels))
}

const SMALL: &[u64] = &[0, 1, 2, 3, 4, 6, 8, 9, 12, 20, 32, 64, 100, 1024];
const NEAR_THE_LIMIT: &[u64] = &[0, 1, 4, 12, 16372, 16380, 16388, 32756, 32772];

fn look_ups(problem: &Problem<'_>, plan: &Plan) -> usize {
    problem.function_uses().filter(|(_, a_use)| plan.routes[a_use.variable].is_look_up()).count()
}

fn checked(problem: &Problem<'_>, strategy: Strategy, lifetimes: &IndexVec<KernelId, Lifetimes>) -> Plan {
    let plan = problem.plan(strategy, lifetimes).unwrap();
    assert_eq!(check::check(problem.module, problem.calls, lifetimes, &plan), Ok(()));
    plan
}

fn sizes(plan: &Plan) -> Vec<u64> {
    plan.frames.iter().map(|frame| frame.size).collect()
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn stock_strategies_are_valid((module, calls) in modules(SMALL)) {
        let problem = Problem::new(&module, &calls);
        for strategy in [StockStrategy::Module, StockStrategy::Table, StockStrategy::Hybrid, StockStrategy::Kernel] {
            match problem.plan(Strategy::Stock(strategy), &IndexVec::new()) {
                Ok(plan) => prop_assert_eq!(check::check(&module, &calls, &IndexVec::new(), &plan), Ok(())),
                Err(_) => prop_assert_eq!(strategy, StockStrategy::Kernel),
            }
        }
    }

    #[test]
    fn a_split_costs_no_byte_under_either_rule((module, calls) in modules(SMALL)) {
        fits_both_back_ends(&Problem::new(&module, &calls));
    }

    #[test]
    fn packed_keeps_its_promise((module, calls) in modules(SMALL)) {
        let problem = Problem::new(&module, &calls);
        let [packed, hybrid] = [Strategy::Packed, HYBRID].map(|strategy| checked(&problem, strategy, &IndexVec::new()));
        prop_assert!(sizes(&packed).iter().zip(sizes(&hybrid)).all(|(&ours, theirs)| ours <= theirs));
        prop_assert!(look_ups(&problem, &packed) <= look_ups(&problem, &hybrid));
        for kernel in module.kernels.indices() {
            for (variable, address) in check::addresses(&module, &calls, &packed, kernel).unwrap() {
                prop_assert_eq!(address % module.variables[variable].wide_align, 0);
            }
        }
    }

    #[test]
    fn a_kernels_own_variables_move_only_to_save_a_granule((module, calls) in modules(SMALL)) {
        let problem = Problem::new(&module, &calls);
        let [packed, hybrid] = [Strategy::Packed, HYBRID].map(|strategy| checked(&problem, strategy, &IndexVec::new()));
        for (id, kernel) in module.kernels.iter_enumerated() {
            let [ours, theirs] = [&packed, &hybrid].map(|plan| kernel.granules(plan.frames[id].size));
            if ours == theirs && problem.reach(Precision::Exact)[id].through_functions().next().is_none() {
                let mut addresses = [&packed, &hybrid].map(|plan| check::addresses(&module, &calls, plan, id).unwrap());
                addresses.iter_mut().for_each(|placed| placed.retain(|&variable, _| !module.variables[variable].is_dynamic()));
                prop_assert_eq!(&addresses[0], &addresses[1]);
            }
        }
    }

    #[test]
    fn alignment_is_dropped_only_to_fit((module, calls) in modules(NEAR_THE_LIMIT)) {
        let problem = Problem::new(&module, &calls);
        let [packed, hybrid] = [Strategy::Packed, HYBRID].map(|strategy| checked(&problem, strategy, &IndexVec::new()));
        for kernel in module.kernels.indices() {
            let (ours, theirs) = (packed.frames[kernel].size, hybrid.frames[kernel].size);
            prop_assert!(ours <= theirs);
            let addresses = check::addresses(&module, &calls, &packed, kernel).unwrap();
            if addresses.iter().any(|(&variable, address)| address % module.variables[variable].wide_align != 0) {
                prop_assert!(ours <= 65536 && theirs > 65536);
            }
        }
    }

    #[test]
    fn overlay_never_costs_a_byte((module, calls) in modules(SMALL), phases in vec(any::<u8>(), 128)) {
        let lifetimes_in = |kernel: KernelId| {
            let masks = module.variables.indices().zip(&phases[kernel.index() * 16..]);
            let limited = masks.filter(|(variable, mask)| **mask > 40 && !module.variables[*variable].is_dynamic());
            let phases = |mask: u8| FixedBitSet::from_iter([usize::from(mask % 3), usize::from(mask % 4)]);
            Lifetimes(limited.map(|(variable, &mask)| (variable, phases(mask))).collect())
        };
        let problem = Problem::new(&module, &calls);
        let overlaid = checked(&problem, Strategy::Packed, &module.kernels.indices().map(lifetimes_in).collect());
        let [plain, hybrid] = [Strategy::Packed, HYBRID].map(|strategy| checked(&problem, strategy, &IndexVec::new()));
        prop_assert!(sizes(&overlaid).iter().zip(sizes(&plain)).all(|(&with, without)| with <= without));
        prop_assert!(look_ups(&problem, &overlaid) <= look_ups(&problem, &hybrid));
    }
}

fn using(uses: &[usize], callees: &[usize]) -> Sketch {
    Sketch { uses: uses.to_vec(), callees: callees.to_vec(), ..Sketch::default() }
}

/// The sizes under the newer back ends, under the older ones, and of the plan that must suit both.
fn fits_both_back_ends(problem: &Problem<'_>) -> [Vec<u64>; 3] {
    let [newer, either] = [false, true]
        .map(|may_take_subsets| checked(problem, Strategy::BackEnd { may_take_subsets }, &IndexVec::new()));
    assert_eq!(sizes(&newer), sizes(&checked(problem, HYBRID, &IndexVec::new())));
    let kernels = reach::kernels_by_variable(problem.module, problem.reach(Precision::Stock));
    let all @ [newer, older, either] =
        &[&newer, &back_end::with_subsets(problem, &newer, &kernels), &either].map(sizes);
    assert_eq!(*either, newer.iter().zip(older).map(|(&a, &b)| a.min(b)).collect::<Vec<_>>());
    all.clone()
}

#[test]
fn each_kernel_of_a_split_takes_the_smaller_of_its_two_frames() {
    let kernels = [using(&[], &[0, 1]), using(&[], &[0, 1]), using(&[], &[0])];
    let (module, calls) =
        build(vec![variable(1, 1), variable(64, 16)], &[using(&[0], &[]), using(&[1], &[])], &kernels);
    assert_eq!(fits_both_back_ends(&Problem::new(&module, &calls)), [[80, 80, 1], [65, 65, 65], [65, 65, 1]]);
}

#[test]
fn unrelated_groups_overlap_and_need_no_table() {
    let kernels = [using(&[], &[0]), using(&[], &[0]), using(&[], &[1]), using(&[], &[1])];
    let (module, calls) =
        build(vec![variable(64, 4), variable(32, 4)], &[using(&[0], &[]), using(&[1], &[])], &kernels);
    let plan = checked(&Problem::new(&module, &calls), Strategy::Packed, &IndexVec::new());
    assert_eq!(plan.routes.raw, [Route::Fixed(0), Route::Fixed(0)]);
    assert_eq!(sizes(&plan), [64, 64, 32, 32]);
}

#[test]
fn the_checker_rejects_overlap_and_short_frames() {
    let (module, calls) =
        build(vec![variable(16, 4), variable(16, 4)], &[using(&[0], &[])], &[using(&[1], &[0])]);
    let good = checked(&Problem::new(&module, &calls), HYBRID, &IndexVec::new());
    let verdict = |damage: fn(&mut Frame)| {
        let mut plan = good.clone();
        damage(&mut plan.frames[0]);
        check::check(&module, &calls, &IndexVec::new(), &plan).unwrap_err()
    };
    assert!(verdict(|frame| frame.block.members[1].offset = 8).contains("overlap"));
    assert!(verdict(|frame| frame.size = 31).contains("out of place"));
    assert!(verdict(|frame| frame.block.members[1].offset = 18).contains("misaligned"));
    assert!(verdict(|frame| frame.block.members.clear()).contains("cannot find"));
}
