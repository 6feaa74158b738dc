//! Random programs: each variable is filled with its own tag, so the tags tell where pointers lead.

use std::collections::BTreeSet;

use object::elf::*;
use object::{Object, ObjectSymbol};

use crate::fixture::*;
use crate::merged::{Merged, rules, try_merge};

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// Its tag is its place in the list.
struct Variable {
    unit: usize,
    name: &'static str,
    binding: SymbolBind,
    points_to: [&'static str; 2],
}

fn generate(random: &mut fastrand::Rng, units: usize) -> Vec<Variable> {
    let (mut variables, mut strong) = (Vec::new(), BTreeSet::new());
    for (unit, name) in (0..units).flat_map(|unit| NAMES.map(|name| (unit, name))) {
        let binding = match random.u8(..6) {
            0 => STB_LOCAL,
            1 | 2 => STB_WEAK,
            3 if strong.insert(name) => STB_GLOBAL,
            _ => continue,
        };
        variables.push(Variable {
            unit,
            name,
            binding,
            points_to: [(); 2].map(|()| NAMES[random.usize(..6)]),
        });
    }
    variables
}

fn fixture(random: &mut fastrand::Rng, variables: &[Variable], unit: usize) -> Fixture {
    let mut fixture = Fixture::new();
    let own = || variables.iter().zip(0..).filter(|(variable, _)| variable.unit == unit);
    for (&Variable { name, binding, .. }, tag) in own() {
        match random.u8(..3) {
            0 if binding != STB_GLOBAL => fixture.comdat(name, binding, tag),
            1 => fixture.define(name, binding, &format!(".rodata.{name}"), 1 << random.u8(..8), &[tag; 16]),
            _ => fixture.variable(name, binding, tag),
        };
    }
    for (from, (variable, _)) in own().enumerate() {
        for (name, offset) in variable.points_to.into_iter().zip([0, 8]) {
            let known = fixture.symbols.iter().position(|symbol| symbol.name == name);
            let (mut to, mut addend) = (known.unwrap_or_else(|| fixture.declare(name)), 0);
            if let Symbol { binding: STB_LOCAL, section: Some(section), value, .. } = fixture.symbols[to] {
                (to, addend) = (fixture.section_symbol(section), value as i64);
            }
            fixture.refer(from, offset, ABS64, to, addend);
        }
    }
    fixture
}

#[test]
fn pointers_lead_where_a_linker_would_send_them() {
    for seed in 0..2_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let units = random.usize(1..5);
        let variables = generate(&mut random, units);
        let fixtures: Vec<_> = (0..units).map(|unit| fixture(&mut random, &variables, unit)).collect();

        let find = |test: &dyn Fn(&Variable) -> bool| variables.iter().position(test);
        let global = |name| {
            [STB_GLOBAL, STB_WEAK].into_iter().find_map(|b| find(&|v| (v.name, v.binding) == (name, b)))
        };
        let local = |unit, name| find(&|v| (v.unit, v.name, v.binding) == (unit, name, STB_LOCAL));
        let targets = |v: &Variable| v.points_to.map(|name| local(v.unit, name).or(global(name)));

        let localize: Vec<_> =
            NAMES.into_iter().filter(|name| random.u8(..4) == 0 && global(name).is_some()).collect();
        let drop: Vec<_> = NAMES.into_iter().filter(|_| random.bool()).collect();
        let is_root = |&tag: &usize| {
            let Variable { name, binding, .. } = variables[tag];
            binding == STB_LOCAL || global(name) == Some(tag) && !drop.contains(&name)
        };
        let (mut live, mut pending) = (BTreeSet::new(), Vec::from_iter((0..variables.len()).filter(is_root)));
        while let Some(tag) = pending.pop() {
            if live.insert(tag) {
                pending.extend(targets(&variables[tag]).into_iter().flatten());
            }
        }

        let merged = Merged::with(&fixtures, &rules(&localize, &drop));
        assert_eq!(merged.bytes, try_merge(&fixtures, &rules(&localize, &drop)).unwrap(), "seed {seed}");
        let mut found = BTreeSet::new();
        for symbol in merged.file.symbols().filter(|symbol| symbol.size() > 0) {
            let tag = usize::from(merged.tag(symbol, 0).unwrap());
            let variable = &variables[tag];
            let is_local = variable.binding == STB_LOCAL || localize.contains(&variable.name);
            assert_eq!((symbol.name().unwrap(), symbol.is_local()), (variable.name, is_local), "seed {seed}");
            let expected = targets(variable).map(|tag| tag.map(|tag| tag as u8));
            assert_eq!(merged.targets(symbol), expected, "seed {seed}");
            assert!(found.insert(tag), "seed {seed}");
        }
        assert_eq!(found, live, "seed {seed}");
    }
}
