//! Which variable or parameter each pointer in a function may be based on, and which of them escape.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Summaries, followed};
use crate::model::flow::{Action, Body, Op, OpId, Operand};
use crate::model::lds::VarId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Variable(VarId),
    Parameter(usize),
}

/// What a pointer with more origins may point to counts as escaped, which keeps the sets small.
const MAX_ORIGINS: usize = 64;

pub type Origins = BTreeSet<Origin>;

/// A pointer from anywhere else, such as memory, has no origin: it can point only to what escaped.
#[derive(Default)]
pub struct Pointers {
    of_results: FxHashMap<OpId, Origins>,
    /// What the function and its followed callees access.
    pub touched: Origins,
    pub returned: Origins,
    /// With the first instruction that lets each go.
    pub escaped: BTreeMap<Origin, OpId>,
}

impl Pointers {
    pub fn new(body: &Body, summaries: &Summaries<'_>) -> Self {
        let mut this = Pointers::default();
        let users = body.users();
        let mut pending = body.ops.indices().rev().collect_vec();
        while let Some(id) = pending.pop() {
            let op = &body.ops[id];
            let origins = match followed(summaries, &op.action) {
                Some(callee) => this.as_caller_sees(&callee.pointers.returned, op),
                None if matches!(op.action, Action::Forward | Action::Phi(_)) => this.of_all(&op.operands),
                None => continue,
            };
            if origins.len() > MAX_ORIGINS {
                this.escaped.extend(origins.into_iter().map(|origin| (origin, id)));
            } else if origins.len() > this.of_results.get(&id).map_or(0, Origins::len) {
                this.of_results.insert(id, origins);
                pending.extend(&users[id]);
            }
        }
        for (id, op) in body.ops.iter_enumerated() {
            let (touched, escaped) = (this.touched_by(op, summaries), this.lost_by(op, summaries));
            this.touched.extend(touched);
            for origin in escaped {
                this.escaped.entry(origin).or_insert(id);
            }
            if op.action == Action::Return {
                this.returned.append(&mut this.of_all(&op.operands));
            }
        }
        this.escaped.extend(body.mangled.iter().map(|&(variable, id)| (Origin::Variable(variable), id)));
        this
    }

    pub fn of_all<'o>(&self, operands: impl IntoIterator<Item = &'o Operand>) -> Origins {
        let mut origins = Origins::new();
        for operand in operands {
            match *operand {
                Operand::Result(id) => origins.extend(self.of_results.get(&id).into_iter().flatten()),
                Operand::Parameter { index, may_point: true } => origins.extend([Origin::Parameter(index)]),
                Operand::Variable(variable) => origins.extend([Origin::Variable(variable)]),
                Operand::Parameter { .. } | Operand::Constant => {}
            }
        }
        origins
    }

    /// A callee's origins, with each parameter replaced by the call's argument.
    fn as_caller_sees<'o>(&self, origins: impl IntoIterator<Item = &'o Origin>, call: &Op) -> Origins {
        let operand = |origin: &Origin| match *origin {
            Origin::Variable(variable) => Operand::Variable(variable),
            Origin::Parameter(index) => call.operands[index],
        };
        self.of_all(&origins.into_iter().map(operand).collect_vec())
    }

    pub fn touched_by(&self, op: &Op, summaries: &Summaries<'_>) -> Origins {
        match (&op.action, followed(summaries, &op.action)) {
            (_, Some(callee)) => self.as_caller_sees(&callee.pointers.touched, op),
            (Action::Access { pointers, .. }, _) => self.of_all(&op.operands[pointers.clone()]),
            _ => Origins::new(),
        }
    }

    fn lost_by(&self, op: &Op, summaries: &Summaries<'_>) -> Origins {
        match (&op.action, followed(summaries, &op.action)) {
            // The callee answers for the variables that it names itself.
            (_, Some(callee)) => self.as_caller_sees(
                callee.pointers.escaped.keys().filter(|origin| matches!(origin, Origin::Parameter(_))),
                op,
            ),
            (Action::Forward | Action::Phi(_) | Action::Return | Action::Ignore, _) => Origins::new(),
            (Action::Access { pointers, .. }, _) => {
                self.of_all(op.operands[..pointers.start].iter().chain(&op.operands[pointers.end..]))
            }
            // Sharing bytes would change the outcome of comparing two variables' addresses.
            (Action::Compare, _) => {
                let (origins, has_two_sides) = (
                    self.of_all(&op.operands),
                    op.operands.iter().all(|side| !self.of_all([side]).is_empty()),
                );
                if has_two_sides && origins.len() > 1 { origins } else { Origins::new() }
            }
            _ => self.of_all(&op.operands),
        }
    }
}
