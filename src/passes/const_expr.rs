//! `amdgpu-expand-constexprs`: turns constant expressions into instructions.
//!
//! Constants are shared between functions, so one that holds an LDS address must become
//! instructions before each function can be given its own address.

use amdgpu_rs_core::model::target::LDS_ADDRESS_SPACE;
use rustc_hash::{FxHashMap, FxHashSet};
use thiserror::Error;

use crate::llvm::{Block, Builder, Changed, Constant, Function, Instruction, Module, Opcode, Refusal, Value};
use crate::options::{ParameterError, Parameters};

#[derive(Debug, Error)]
#[error("function=: the module defines no function @{0}; give the name as the IR spells it, without '@'")]
struct NoSuchFunction(String);

#[derive(Clone)]
pub struct Options {
    all: bool,
    function: Option<String>,
}

impl Options {
    pub fn parse(parameters: &str) -> Result<Self, ParameterError> {
        let parameters = Parameters::parse(parameters, &["all", "function="])?;
        let function = parameters.text("function").map(str::to_owned);
        Ok(Options { all: parameters.has("all"), function })
    }
}

pub fn run(module: &Module<'_>, options: &Options) -> Result<Changed, Refusal> {
    let functions: Vec<Function<'_>> = match &options.function {
        None => module.functions().collect(),
        Some(name) => {
            let function = module.find_global(name.as_bytes()).and_then(|global| global.as_function());
            vec![function.filter(|f| !f.is_declaration()).ok_or_else(|| NoSuchFunction(name.clone()))?]
        }
    };
    let expansion = if options.all {
        Expansion::of_all_expressions(&functions)
    } else {
        let variables = module.variables().filter(|variable| variable.address_space() == LDS_ADDRESS_SPACE);
        Expansion::above(variables.map(|variable| variable.value()), false)
    };
    let expand = |function| expansion.apply(module, &expansion.users_in(function)).len();
    let added: usize = functions.into_iter().map(expand).sum();
    Ok(if added == 0 { Changed::No } else { Changed::Yes })
}

/// The constants to expand, and the instructions that use them.
#[derive(Default)]
pub struct Expansion<'m> {
    constants: FxHashSet<Value<'m>>,
    users: FxHashSet<Instruction<'m>>,
    blocks: FxHashSet<Block<'m>>,
    functions: FxHashSet<Function<'m>>,
    /// Variables whose initializers hold a root.
    holders: FxHashSet<Value<'m>>,
    /// Inline assembly may need an operand to be constant, and only lowering has to override that.
    spares_inline_asm: bool,
}

/// What each constant has become in one block.
type Expanded<'m> = FxHashMap<Value<'m>, Value<'m>>;

impl<'m> Expansion<'m> {
    /// Every constant that holds one of `roots`, at any depth. With `dissolve_aliases`, an alias of
    /// one is replaced by what it stands for.
    pub fn above(roots: impl Iterator<Item = Value<'m>>, dissolve_aliases: bool) -> Self {
        let mut this = Expansion::default();
        let mut pending: Vec<Value<'m>> = roots.collect();
        while let Some(value) = pending.pop() {
            for user in value.users() {
                if let Some(instruction) = user.as_instruction() {
                    this.add_user(instruction);
                } else if user.as_variable().is_some() {
                    this.holders.insert(user);
                } else if user.as_alias().is_some() || user.as_constant().is_some_and(Constant::is_composite)
                {
                    let is_kept = user.as_alias().is_some() && !dissolve_aliases;
                    pending.extend((is_kept || this.constants.insert(user)).then_some(user));
                }
            }
        }
        this
    }

    /// Every expression in the functions, and every aggregate that holds one or an LDS address.
    fn of_all_expressions(functions: &[Function<'m>]) -> Self {
        let mut this = Expansion { spares_inline_asm: true, ..Expansion::default() };
        let mut seen = FxHashSet::default();
        for instruction in functions.iter().flat_map(|function| function.instructions()) {
            for operand in instruction.operands().filter_map(Value::as_constant) {
                let mut pending = vec![(operand, false)];
                while let Some((constant, parts_are_done)) = pending.pop() {
                    if parts_are_done {
                        let is_lds = |part: Value<'m>| {
                            part.as_global().is_some_and(|g| g.address_space() == LDS_ADDRESS_SPACE)
                        };
                        if constant.is_expression()
                            || constant.operands().any(|part| is_lds(part) || this.constants.contains(&part))
                        {
                            this.constants.insert(constant.value());
                        }
                    } else if constant.is_composite() && seen.insert(constant) {
                        pending.push((constant, true));
                        pending.extend(constant.parts().map(|part| (part, false)));
                    }
                }
                if this.constants.contains(&operand.value()) {
                    this.add_user(instruction);
                }
            }
        }
        this
    }

    fn add_user(&mut self, instruction: Instruction<'m>) {
        self.users.insert(instruction);
        self.blocks.insert(instruction.block());
        self.functions.insert(instruction.function());
    }

    pub fn is_holder(&self, variable: Value<'m>) -> bool {
        self.holders.contains(&variable)
    }

    pub fn is_expanded(&self, constant: Value<'m>) -> bool {
        self.constants.contains(&constant)
    }

    /// In no particular order.
    pub fn users(&self) -> impl Iterator<Item = Instruction<'m>> {
        self.users.iter().copied()
    }

    /// The function's instructions that use a root or a constant above one, in order.
    pub fn users_in(&self, function: Function<'m>) -> Vec<Instruction<'m>> {
        if !self.functions.contains(&function) {
            return Vec::new();
        }
        let blocks = function.blocks().filter(|block| self.blocks.contains(block));
        blocks.flat_map(Block::instructions).filter(|instruction| self.users.contains(instruction)).collect()
    }

    /// Expands the constants of one function's `users_in`, each once a block. Returns the new instructions.
    pub fn apply(&self, module: &Module<'m>, users: &[Instruction<'m>]) -> Vec<Instruction<'m>> {
        let mut added = Vec::new();
        if self.constants.is_empty() {
            return added;
        }
        let mut blocks: FxHashMap<Block<'m>, (Instruction<'m>, Expanded<'m>)> = FxHashMap::default();
        // Phis go first: their values are made at the tops of blocks, where all other users can share them.
        let (phis, others): (Vec<Instruction<'m>>, Vec<_>) =
            users.iter().partition(|user| user.opcode() == Opcode::Phi);
        for user in phis.into_iter().chain(others) {
            for (index, operand) in (0..).zip(user.operands()) {
                if !self.constants.contains(&operand) || self.must_stay_constant(user, index) {
                    continue;
                }
                let edge = user.incoming_block(index);
                let block = edge.unwrap_or_else(|| user.block());
                let (top, expanded) =
                    blocks.entry(block).or_insert_with(|| (block.top(), Expanded::default()));
                let builder = Builder::before(module, if edge.is_some() { *top } else { user }, Some(user));
                user.set_operand(index, self.expand(operand, &builder, expanded, &mut added));
            }
        }
        added
    }

    fn must_stay_constant(&self, user: Instruction<'m>, index: u32) -> bool {
        let call_needs_it = |call: crate::llvm::Call<'m>| {
            call.needs_constant(index) || self.spares_inline_asm && call.callee().is_inline_asm()
        };
        user.opcode() == Opcode::Pad || user.as_call().is_some_and(call_needs_it)
    }

    fn expand(
        &self,
        root: Value<'m>,
        builder: &Builder<'m>,
        expanded: &mut Expanded<'m>,
        added: &mut Vec<Instruction<'m>>,
    ) -> Value<'m> {
        let mut pending = vec![(root, false)];
        while let Some((constant, parts_are_done)) = pending.pop() {
            if expanded.contains_key(&constant) {
                continue;
            }
            if !parts_are_done {
                pending.push((constant, true));
                let parts = constant.operands().rev().filter(|part| self.constants.contains(part));
                pending.extend(parts.map(|part| (part, false)));
                continue;
            }
            let mut parts =
                (0..).zip(constant.operands().map(|part| expanded.get(&part).copied().unwrap_or(part)));
            let value = match constant.as_constant() {
                Some(expression) if expression.is_expression() => {
                    let instruction = builder.expression(expression);
                    parts.for_each(|(index, part)| instruction.set_operand(index, part));
                    added.push(instruction);
                    instruction.value()
                }
                Some(aggregate) if aggregate.is_aggregate() => {
                    parts.fold(aggregate.ty().poison().value(), |partial, (index, part)| {
                        let instruction = builder.insertion(partial, part, index);
                        added.push(instruction);
                        instruction.value()
                    })
                }
                _ => parts.next().expect("an alias has an aliasee").1,
            };
            expanded.insert(constant, value);
        }
        expanded[&root]
    }
}
