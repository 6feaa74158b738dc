//! The state of the abstract interpreter: what it keeps for a kernel, for each call, and for each block to come.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arithmetic::Evaluator;
use super::judge::Execution;
use super::launch::{Launch, Wave};
use super::phases::BankModel;
use super::predicate::{Contexts, Predicate};
use super::symbols::Origin;
use super::value::Value;
use super::variables::Variable;
use super::verdicts::Site;
use crate::model::lds_code::{Access, Code, KernelCode, Operand, Routine, RoutineId};
use crate::plan::races::Assumption;
use crate::plan::wave::Lanes;
use crate::plan::wave::bits::low_bits;
use crate::plan::wave::order::{Order, Orders};

pub struct Kernel<'a> {
    pub entry: &'a KernelCode,
    pub gpu: &'a str,
    pub variables: &'a [Variable],
    /// Code outside the module, which may access any variable.
    pub calls_unseen_code: bool,
}

pub struct OutOfWork;

/// The lanes that wait at a block, with the values of the routine's locals and then of the block's phis.
#[derive(Clone)]
pub struct LaneState {
    pub predicate: Predicate,
    pub values: Vec<Value>,
}

/// A loop whose remaining iterations are being run as one.
pub struct LoopSummary {
    pub positions: Range<usize>,
    pub lanes: Lanes,
    /// Symbols from this one on stand for values that change from iteration to iteration.
    pub first_symbol: u32,
}

/// One call of a routine.
pub struct Frame<'r> {
    pub id: RoutineId,
    pub routine: &'r Routine,
    pub order: &'r Order,
    pub registers: Vec<Value>,
    pub call_path: u32,
    pub loop_depth: u32,
    /// By position; after the last are the lanes that have returned.
    pub waiting: Vec<Option<LaneState>>,
    /// By position, the predicate under which each block last ran.
    pub passed: Vec<Option<Predicate>>,
    pub summaries: Vec<LoopSummary>,
}

pub struct Interpreter<'a> {
    pub orders: &'a Orders<'a>,
    pub code: &'a Code,
    pub entry: &'a KernelCode,
    gpu: &'a str,
    pub wave_size: u32,
    pub wave: Wave,
    /// In a run of the first block with concrete arguments: those, and whether each has been read.
    pub assumed: Option<Vec<(Assumption, bool)>>,
    pub evaluator: Evaluator,
    pub most_work: u64,
    pub contexts: Contexts,
    models: FxHashMap<(u32, u8), Rc<BankModel>>,
    call_paths: FxHashMap<(u32, usize, usize), u32>,
    pub stack: Vec<RoutineId>,
    pub most_iterations: u32,
    pub executions: FxHashMap<Site, Vec<Execution>>,
    /// The latest execution with its instruction, bytes and alignment, since the next is often alike.
    pub last_judged: Option<((u32, u8, u8), Execution)>,
    /// Routines that were called and not run.
    pub skipped: FxHashSet<RoutineId>,
    /// Whether the last run summarized iterations that it could have followed one by one.
    pub summarized_early: bool,
}

impl<'a> Interpreter<'a> {
    pub fn new(orders: &'a Orders<'a>, kernel: &Kernel<'a>, launch: &Launch, most_work: u64) -> Self {
        Interpreter {
            orders,
            code: orders.code,
            entry: kernel.entry,
            gpu: kernel.gpu,
            wave_size: launch.wave_size,
            wave: launch.any_wave(),
            assumed: None,
            evaluator: Evaluator {
                starts: kernel
                    .variables
                    .iter()
                    .map(|variable| variable.offset as i64)
                    .sorted_unstable()
                    .collect(),
                ..Evaluator::default()
            },
            most_work,
            contexts: Contexts::default(),
            models: FxHashMap::default(),
            call_paths: FxHashMap::default(),
            stack: Vec::new(),
            most_iterations: 0,
            executions: FxHashMap::default(),
            last_judged: None,
            skipped: FxHashSet::default(),
            summarized_early: false,
        }
    }

    pub fn model(&mut self, access: &Access) -> &Rc<BankModel> {
        let name = &self.code.instructions[access.instruction as usize];
        let new = || Rc::new(BankModel::of(self.gpu, self.wave_size, name, access.bytes.into()));
        self.models.entry((access.instruction, access.bytes)).or_insert_with(new)
    }

    pub fn spend(&mut self, work: u64) -> Result<(), OutOfWork> {
        self.evaluator.work += work;
        if self.evaluator.work > self.most_work { Err(OutOfWork) } else { Ok(()) }
    }

    /// A number for the chain of calls that ends at this statement. The kernel's own is 0.
    pub fn call_path(&mut self, caller: u32, position: usize, statement: usize) -> u32 {
        let next = self.call_paths.len() as u32 + 1;
        *self.call_paths.entry((caller, position, statement)).or_insert(next)
    }

    pub fn read(&mut self, frame: &Frame<'_>, operand: Operand) -> Value {
        match operand {
            Operand::Register(register) => frame.registers[register as usize].clone(),
            Operand::Constant { value, bits, space } => Value { space, ..Value::constant(value, bits) },
            Operand::Uniform { key, bits, space } => {
                let symbol =
                    self.evaluator.symbols.named(Origin::Uniform(frame.id, key), low_bits(bits.into()));
                Value { space, ..Value::uniform(symbol, bits) }
            }
            Operand::Poison { bits } => Value::poison(bits),
        }
    }
}
