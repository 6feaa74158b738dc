//! Small structured programs: how they become `Code`, and what a block of threads does in them.

use std::collections::BTreeSet;

use crate::model::lds_code::{
    Access, Binary, Block, Code, Op, Operand, Routine, Space, Statement, Terminator, Unary,
};
use crate::model::symbol::SourceLine;
use crate::plan::wave::fold::fold;

pub const LOCALS: usize = 4;

/// A number of 32 bits.
#[derive(Clone, Debug)]
pub enum Expr {
    Id(u8),
    Number(u32),
    Argument(usize),
    Local(usize),
    /// Differs from lane to lane, as memory may.
    Loaded,
    /// A comparison gives 0 or 1.
    Binary(Binary, Box<[Expr; 2]>),
    Select(Box<[Expr; 3]>),
    /// Cut to so many bits, and extended again, perhaps with its sign.
    Narrowed(u8, bool, Box<Expr>),
    FirstLane(Box<Expr>),
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Set(usize, Expr),
    /// Reads the element with this index.
    Read(Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    DoWhile(Vec<Stmt>, Expr),
}

#[derive(Clone, Debug)]
pub struct Program {
    pub body: Vec<Stmt>,
    /// The array's address, and the size of its elements.
    pub base: u32,
    pub bytes: u8,
}

pub fn binary(op: Binary, a: Expr, b: Expr) -> Expr {
    Expr::Binary(op, Box::new([a, b]))
}

fn is_comparison(op: Binary) -> bool {
    use Binary::*;
    matches!(op, Equal | NotEqual | ULess | UAtMost | SLess | SAtMost)
}

fn number(value: u32) -> Operand {
    Operand::Constant { value: value.into(), bits: 32, space: Space::Any }
}

struct Emitter<'p> {
    program: &'p Program,
    routine: Routine,
}

impl Emitter<'_> {
    fn here(&self) -> usize {
        self.routine.blocks.len() - 1
    }

    fn open_block(&mut self) -> u32 {
        self.routine.blocks.push(Block::default());
        self.here() as u32
    }

    fn push(&mut self, statement: Statement) {
        self.routine.blocks.last_mut().unwrap().statements.push(statement);
    }

    fn op(&mut self, bits: u8, op: Op) -> Operand {
        let result = self.routine.registers;
        self.routine.registers += 1;
        self.push(Statement::Let { result, bits, op });
        Operand::Register(result)
    }

    fn condition(&mut self, expr: &Expr) -> Operand {
        let op = match expr {
            Expr::Binary(op, both) if is_comparison(*op) => {
                Op::Binary(*op, self.value(&both[0]), self.value(&both[1]))
            }
            _ => Op::Binary(Binary::NotEqual, self.value(expr), number(0)),
        };
        self.op(1, op)
    }

    fn value(&mut self, expr: &Expr) -> Operand {
        let op = match expr {
            Expr::Id(axis) => Op::ThreadId(*axis),
            Expr::Number(value) => return number(*value),
            Expr::Argument(key) => return Operand::Uniform { key: *key as u32, bits: 32, space: Space::Any },
            Expr::Local(local) => Op::Local(*local as u32),
            Expr::Loaded => Op::Loaded,
            Expr::Binary(op, _) if is_comparison(*op) => Op::Unary(Unary::Resize, self.condition(expr)),
            Expr::Binary(op, both) => Op::Binary(*op, self.value(&both[0]), self.value(&both[1])),
            Expr::Select(all) => {
                Op::Select(self.condition(&all[0]), self.value(&all[1]), self.value(&all[2]))
            }
            Expr::Narrowed(bits, is_signed, inner) => {
                let cut = Op::Unary(Unary::Resize, self.value(inner));
                Op::Unary(if *is_signed { Unary::SignExtend } else { Unary::Resize }, self.op(*bits, cut))
            }
            Expr::FirstLane(inner) => Op::Unary(Unary::FirstLane, self.value(inner)),
        };
        self.op(32, op)
    }

    fn read(&mut self, index: &Expr) {
        let (&Program { base, bytes, .. }, access) = (self.program, self.routine.accesses.len() as u32);
        let scaled = Op::Binary(Binary::Mul, self.value(index), number(bytes.into()));
        let base = Operand::Constant { value: base.into(), bits: 32, space: Space::Lds(base) };
        let sum = Op::Binary(Binary::Add, base, self.op(32, scaled));
        let address = self.op(32, sum);
        self.push(Statement::Access(access, address));
        let source = Some(access);
        self.routine.accesses.push(Access {
            instruction: 0,
            bytes,
            align: bytes,
            is_traced: true,
            is_direct: false,
            users_line: source,
            source,
            inlined_at: None,
        });
    }

    fn statements(&mut self, body: &[Stmt]) {
        for statement in body {
            match statement {
                Stmt::Set(local, expr) => {
                    let value = self.value(expr);
                    self.push(Statement::SetLocal(*local as u32, value));
                }
                Stmt::Read(index) => self.read(index),
                Stmt::If(condition, then, otherwise) => {
                    let (condition, fork) = (self.condition(condition), self.here());
                    let sides = [then, otherwise].map(|side| {
                        let first = self.open_block();
                        self.statements(side);
                        (first, self.here())
                    });
                    let join = self.open_block();
                    sides
                        .iter()
                        .for_each(|side| self.routine.blocks[side.1].terminator = Terminator::Jump(join));
                    let targets = sides.map(|side| side.0);
                    self.routine.blocks[fork].terminator =
                        Terminator::Branch { condition, targets, may_diverge: true };
                }
                Stmt::DoWhile(body, condition) => {
                    let (before, header) = (self.here(), self.open_block());
                    self.routine.blocks[before].terminator = Terminator::Jump(header);
                    self.statements(body);
                    let (condition, latch) = (self.condition(condition), self.here());
                    let targets = [header, self.open_block()];
                    self.routine.blocks[latch].terminator =
                        Terminator::Branch { condition, targets, may_diverge: true };
                }
            }
        }
    }
}

/// One execution of a read: its number, and each running lane's index.
pub type Executed = (u32, Vec<(usize, u32)>);

struct Wave<'w> {
    ids: Vec<[u32; 3]>,
    arguments: &'w [u32],
    locals: [[u32; 64]; LOCALS],
    memory: &'w mut fastrand::Rng,
    executed: &'w mut Vec<Executed>,
}

fn count_reads(body: &[Stmt]) -> u32 {
    let inside = |statement: &Stmt| match statement {
        Stmt::Set(..) => 0,
        Stmt::Read(_) => 1,
        Stmt::If(_, then, otherwise) => count_reads(then) + count_reads(otherwise),
        Stmt::DoWhile(body, _) => count_reads(body),
    };
    body.iter().map(inside).sum()
}

impl Wave<'_> {
    fn value(&mut self, expr: &Expr, lane: usize, lanes: &[usize]) -> u32 {
        let mut of = |inner: &Expr| self.value(inner, lane, lanes);
        match expr {
            Expr::Binary(op, both) => fold(*op, of(&both[0]).into(), of(&both[1]).into(), 32) as u32,
            Expr::Select(all) => {
                let side = if of(&all[0]) != 0 { 1 } else { 2 };
                of(&all[side])
            }
            Expr::Narrowed(bits, true, inner) => ((of(inner) << (32 - bits)) as i32 >> (32 - bits)) as u32,
            Expr::Narrowed(bits, false, inner) => of(inner) << (32 - bits) >> (32 - bits),
            Expr::FirstLane(inner) => self.value(inner, lanes[0], lanes),
            Expr::Id(axis) => self.ids[lane][usize::from(*axis)],
            Expr::Number(value) => *value,
            Expr::Argument(key) => self.arguments[*key],
            Expr::Local(local) => self.locals[*local][lane],
            Expr::Loaded => self.memory.clone().fork().u32(..).rotate_left(lane as u32) % 8,
        }
    }

    fn values(&mut self, expr: &Expr, lanes: &[usize]) -> Vec<(usize, u32)> {
        self.memory.u32(..);
        lanes.iter().map(|&lane| (lane, self.value(expr, lane, lanes))).collect()
    }

    fn sides(&mut self, condition: &Expr, lanes: &[usize]) -> [Vec<usize>; 2] {
        let values = self.values(condition, lanes);
        [true, false]
            .map(|holds| values.iter().filter(|one| (one.1 != 0) == holds).map(|one| one.0).collect())
    }

    /// `None` if a loop does not end soon.
    fn run(&mut self, body: &[Stmt], lanes: &[usize], mut read: u32) -> Option<()> {
        for statement in body.iter().filter(|_| !lanes.is_empty()) {
            match statement {
                Stmt::Set(local, expr) => {
                    self.values(expr, lanes)
                        .into_iter()
                        .for_each(|(lane, value)| self.locals[*local][lane] = value);
                }
                Stmt::Read(index) => {
                    let indices = self.values(index, lanes);
                    self.executed.push((read, indices));
                }
                Stmt::If(condition, then, otherwise) => {
                    let [taking, others] = self.sides(condition, lanes);
                    self.run(then, &taking, read)?;
                    self.run(otherwise, &others, read + count_reads(then))?;
                }
                Stmt::DoWhile(body, condition) => {
                    let (mut staying, mut iterations) = (lanes.to_vec(), 0..70);
                    while !staying.is_empty() {
                        iterations.next()?;
                        self.run(body, &staying, read)?;
                        [staying, _] = self.sides(condition, &staying);
                    }
                }
            }
            read += count_reads(std::slice::from_ref(statement));
        }
        Some(())
    }
}

impl Program {
    /// Read number N is on line N.
    pub fn code(&self) -> Code {
        let mut emitter =
            Emitter { program: self, routine: Routine { locals: LOCALS as u32, ..Routine::default() } };
        emitter.open_block();
        (0..LOCALS as u32).for_each(|local| emitter.push(Statement::SetLocal(local, number(0))));
        emitter.statements(&self.body);
        emitter.routine.blocks.last_mut().unwrap().terminator = Terminator::Return(None);
        Code {
            routines: vec![emitter.routine],
            instructions: vec![format!("ds_read_b{}", 8 * u32::from(self.bytes))],
            lines: (0..count_reads(&self.body))
                .map(|line| SourceLine { file: String::new(), line })
                .collect(),
            ..Code::default()
        }
    }

    pub fn run(
        &self,
        [x, y, z]: [u32; 3],
        wave_size: u32,
        arguments: &[u32],
        memory: &mut fastrand::Rng,
    ) -> Option<Vec<Executed>> {
        let ids: Vec<[u32; 3]> = itertools::iproduct!(0..z, 0..y, 0..x).map(|(z, y, x)| [x, y, z]).collect();
        let mut executed = Vec::new();
        for ids in ids.chunks(wave_size as usize) {
            let mut wave = Wave {
                ids: ids.to_vec(),
                arguments,
                locals: [[0; 64]; LOCALS],
                memory,
                executed: &mut executed,
            };
            wave.run(&self.body, &Vec::from_iter(0..ids.len()), 0)?;
        }
        Some(executed)
    }
}

pub fn wave_size(gpu: &str) -> u32 {
    if gpu.starts_with("gfx1") { 32 } else { 64 }
}

/// By AMD's tables, for reads of 4, 8 or 16 bytes.
pub fn ways(gpu: &str, bytes: u8, addresses: impl Iterator<Item = (usize, u32)>) -> u32 {
    let phase = |lane: usize| match (gpu, bytes) {
        ("gfx950", 4) => 0,
        ("gfx950", 8) | (_, 4) => lane / 32,
        ("gfx950", _) => lane / 32 * 2 + usize::from(!matches!(lane % 32, 0..=3 | 12..=15 | 20..=27)),
        (_, 8) => lane / 16,
        ("gfx1201", _) => lane / 8,
        _ => lane / 32 * 4 + [0, 1, 2, 3, 1, 0, 3, 2][lane % 32 / 4],
    };
    let banks = if gpu == "gfx950" { 64 } else { 32 };
    let touched = |(lane, address): (usize, u32)| {
        (0..u32::from(bytes) / 4).map(move |word| (phase(lane), address / 4 + word))
    };
    let mut depths = [[0; 64]; 8];
    for (phase, word) in addresses.flat_map(touched).collect::<BTreeSet<_>>() {
        depths[phase][word as usize % banks] += 1;
    }
    depths.into_iter().flatten().fold(0, u32::max)
}
