//! What the plugin puts into a unit's pipeline.

use std::cell::RefCell;
use std::rc::Rc;

use super::Job;
use super::unit_module::OTHER_CALLERS;
use crate::llvm::{
    Changed, Element, Host, Machine, Module, NO_OP_SPELLING, Pass, PassName, Plugin, Point, Refusal, UsedList,
};
use crate::passes::symbols::global_behind;
use crate::passes::{Downstream, Request, RunState, link_order};

pub struct UnitPasses {
    edits: Vec<Request>,
    state: Rc<RefCell<RunState>>,
    /// The names of the unit's copies that are not local, and which the optimizer therefore keeps even if unused.
    global_copies: Vec<Vec<u8>>,
}

/// Removes the stand-in for other units' callers once inlining is over, and the copies that nothing calls any more.
struct DropUnusedCopies(Vec<Vec<u8>>);

impl Pass for DropUnusedCopies {
    fn run(&self, module: &Module<'_>, _: &Host<'_>) -> Result<Changed, Refusal> {
        let callers = module.find_global(OTHER_CALLERS);
        if callers.is_none() && self.0.iter().all(|name| module.find_global(name).is_none()) {
            return Ok(Changed::No);
        }
        module.update_used(
            UsedList::Compiler,
            |entry| callers.is_some() && global_behind(entry.value()) == callers,
            &[],
        );
        module.erase_dead_globals(self.0.clone());
        Ok(Changed::Yes)
    }
}

struct Edit(Request, Rc<RefCell<RunState>>);

impl Pass for Edit {
    fn run(&self, module: &Module<'_>, host: &Host<'_>) -> Result<Changed, Refusal> {
        self.1.borrow_mut().run(&self.0, module, host)
    }

    fn discards_refused_module(&self) -> bool {
        true
    }
}

fn element(name: PassName, pass: impl Pass + 'static) -> Element {
    Element { name, spelling: NO_OP_SPELLING.to_owned(), pass: Box::new(pass) }
}

impl UnitPasses {
    /// Also returns the state that the passes will leave their findings in.
    pub fn new(job: &Job, global_copies: Vec<Vec<u8>>) -> (Self, Rc<RefCell<RunState>>) {
        let requests: Vec<Request> = job.requests.iter().map(|(request, _)| request.clone()).collect();
        let edits = requests.iter().filter(|request| request.edits()).cloned().collect();
        let state = Rc::new(RefCell::new(RunState::new(
            requests,
            Downstream { runs_stock_lowering: true, partitions: 1 },
        )));
        (UnitPasses { edits, state: Rc::clone(&state), global_copies }, state)
    }

    /// For a pipeline that is only printed.
    pub fn unused(job: &Job) -> Self {
        Self::new(job, Vec::new()).0
    }
}

impl Plugin for UnitPasses {
    fn parse(&self, _: &str) -> Option<Element> {
        None
    }

    fn passes_at(&self, point: Point, _: Machine<'_>) -> Vec<Element> {
        let ahead = link_order::ahead_of_target(self.edits.iter().map(|request| request.kind().name()));
        let (up_to_lowering, rest) = self.edits.split_at(ahead);
        let (drops_copies, edits) = match point {
            Point::InlinerEnd => (true, &[][..]),
            Point::CompileEnd => (true, &self.edits[..]),
            Point::LinkLowering => (true, up_to_lowering),
            Point::LinkEnd => (false, rest),
            _ => return Vec::new(),
        };
        let name = PassName { in_pipelines: NO_OP_SPELLING, in_logs: "amdgpu-rs::DropUnusedCopies" };
        let drop = drops_copies.then(|| element(name, DropUnusedCopies(self.global_copies.clone())));
        let edit =
            |request: &Request| element(request.kind().name(), Edit(request.clone(), Rc::clone(&self.state)));
        drop.into_iter().chain(edits.iter().map(edit)).collect()
    }
}
