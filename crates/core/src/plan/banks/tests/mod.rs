mod program;
mod random;

use self::program::{Expr, Program, Stmt, binary};
use super::*;
use crate::model::lds_code::Binary::{self, *};
use crate::model::lds_code::{KernelCode, Operand, Space, Statement, Terminator};

const ARRAY_BYTES: u32 = 32768;
const X: Expr = Expr::Id(0);
const Y: Expr = Expr::Id(1);

fn analyse_code(code: &Code, program: &Program, gpu: &str, launch: &Launch, axes: u8) -> Findings {
    let array = Variable {
        offset: program.base.into(),
        size: ARRAY_BYTES.into(),
        strides: vec![program.bytes.into()],
        is_users: true,
        ..Variable::default()
    };
    let entry = KernelCode { reads_axis: [0, 1, 2].map(|axis| axis < axes), ..KernelCode::default() };
    Analyser::new(code).analyse(
        &Kernel { entry: &entry, gpu, variables: &[array], calls_unseen_code: false },
        &[*launch],
        |_| None,
    )
}

fn analyse(program: &Program, gpu: &str, launch: &Launch, axes: u8) -> Findings {
    analyse_code(&program.code(), program, gpu, launch, axes)
}

fn line_of(threads: u32) -> Launch {
    Launch { wave_size: 64, threads: [threads; 2], shape: None }
}

fn by(expr: Expr, op: Binary, number: u32) -> Expr {
    binary(op, expr, Expr::Number(number))
}

fn reading(bytes: u8, indices: impl IntoIterator<Item = Expr>) -> Program {
    Program { body: indices.into_iter().map(Stmt::Read).collect(), base: 0, bytes }
}

fn worst(findings: &Findings) -> u32 {
    findings.conflicts.first().map_or(1, |conflict| conflict.ways)
}

fn reasons(findings: &Findings) -> Vec<UnknownReason> {
    findings.unknown.keys().copied().collect()
}

#[test]
fn a_stride_has_the_ways_that_it_shares_with_the_banks() {
    for gpu in ["gfx900", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201"] {
        let banks = if gpu == "gfx950" { 64 } else { 32 };
        let launch = Launch { wave_size: program::wave_size(gpu), ..line_of(64) };
        for (bytes, stride) in itertools::iproduct!([4, 8], 1..=64_u32) {
            let findings = analyse(&reading(bytes, [by(X, Mul, stride)]), gpu, &launch, 1);
            let lanes = banks * 4 / u32::from(bytes);
            assert_eq!(worst(&findings), lanes.min(1 << stride.trailing_zeros()), "{gpu} {bytes} {stride}");
            assert!(
                findings.unknown.is_empty() && findings.conflicts.iter().all(|conflict| conflict.is_exact)
            );
        }
    }
}

#[test]
fn without_a_table_only_what_every_grouping_has_is_claimed() {
    let wave32 = Launch { wave_size: 32, ..line_of(64) };
    let column = analyse(&reading(4, [by(X, Mul, 32)]), "gfx1030", &wave32, 1);
    assert_eq!((worst(&column), column.conflicts[0].is_exact), (16, false));
    let pairs = analyse(&reading(4, [by(X, Mul, 2)]), "gfx1030", &wave32, 1);
    assert_eq!((worst(&pairs), reasons(&pairs)), (1, vec![UnknownReason::Phases]));
}

#[test]
fn a_shape_is_needed_only_where_it_matters() {
    let row = analyse(&reading(4, [binary(Add, by(X, Mul, 32), Y)]), "gfx90a", &line_of(256), 2);
    assert_eq!((worst(&row), reasons(&row)), (1, vec![UnknownReason::Block]));
    let both = analyse(&reading(4, [by(binary(Add, X, by(Y, Mul, 3)), Mul, 32)]), "gfx90a", &line_of(64), 2);
    assert!(worst(&both) > 1 && !both.conflicts[0].is_exact);
}

#[test]
fn a_swizzle_by_an_argument_is_known_in_every_wave() {
    let findings = analyse(&reading(4, [binary(Xor, X, Expr::Argument(0))]), "gfx90a", &line_of(512), 1);
    assert_eq!(findings.most_ways, Some(1));
}

#[test]
fn a_remedy_suits_every_access() {
    let (column, diagonal) = (by(X, Mul, 32), by(X, Mul, 31));
    let layouts = |indices: &[Expr]| {
        let findings = analyse(&reading(4, indices.to_vec()), "gfx90a", &line_of(32), 1);
        let conflict = &findings.conflicts[0];
        (Vec::from_iter(conflict.remedies.iter().map(|remedy| remedy.layout)), conflict.obstacle)
    };
    let one_word = Layout::Padding { row_bytes: 128, pad_bytes: 4 };
    let swizzle = Layout::Swizzle { row_bytes: 128, unit_bytes: 4, rows: 32 };
    assert_eq!(layouts(&[column.clone(), X]).0, [one_word, swizzle]);
    assert!(!layouts(&[column.clone(), diagonal]).0.contains(&one_word));
    assert_eq!(layouts(&[column, Expr::Loaded]), (Vec::new(), Obstacle::UnknownUse));
}

#[test]
fn a_loop_with_two_entries_is_not_known() {
    let program = reading(4, [by(X, Mul, 32)]);
    let mut code = program.code();
    let condition = Operand::Uniform { key: 0, bits: 1, space: Space::Any };
    let ends = [Terminator::Jump(2), Terminator::Jump(1)]
        .map(|end| crate::model::lds_code::Block { terminator: end, ..Default::default() });
    code.routines[0].blocks[0].terminator =
        Terminator::Branch { condition, targets: [1, 2], may_diverge: false };
    code.routines[0].blocks.extend(ends);
    let findings = analyse_code(&code, &program, "gfx90a", &line_of(64), 1);
    assert_eq!((worst(&findings), findings.most_ways, findings.unknown.len()), (1, None, 1));
}

#[test]
fn deep_and_branching_calls_end_as_not_known() {
    let program = reading(4, [X]);
    for (depth, calls, reason) in [(100_000, 1, UnknownReason::Call), (20, 8, UnknownReason::Limit)] {
        let mut code = program.code();
        let leaf = code.routines.pop().unwrap();
        let caller = |callee: RoutineId| {
            let statements =
                vec![Statement::Call { callee, arguments: Vec::new(), result: None, site: 0 }; calls];
            let block = crate::model::lds_code::Block {
                statements,
                terminator: Terminator::Return(None),
                ..Default::default()
            };
            crate::model::lds_code::Routine {
                blocks: vec![block],
                callees: vec![callee],
                ..Default::default()
            }
        };
        code.routines = (1..=depth).map(caller).chain([leaf]).collect();
        let findings = analyse_code(&code, &program, "gfx90a", &line_of(64), 1);
        assert_eq!((reasons(&findings), findings.most_ways), (vec![reason], None));
    }
}
