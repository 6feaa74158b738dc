//! Carries out a plan, so that the user sees what the driver would have shown and left.
//!
//! Steps run in any order, but are *reported* in the driver's: only then are a job's messages printed and its dependency
//! file written. After a failure the driver starts no further job of HIP, so what later steps have done is undone.

mod files;
mod processes;
mod share;
mod signals;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;
use std::{fs, mem};

use amdgpu_rs_cache::settings::HOST_OBJECT_VARIABLE;
pub use share::Share;
pub use signals::Signals;

use crate::capture::{Capture, Printed};
use crate::job::Kind;
use crate::messages;
use crate::plan::{Plan, Run, Step, Work};

/// How often to ask for another slot.
const PATIENCE: Duration = Duration::from_millis(20);

struct Failure {
    status: u8,
    /// What the driver would add to the job's own messages.
    notes: Vec<String>,
}

impl Failure {
    fn of(note: String) -> Self {
        Failure { status: 1, notes: vec![note] }
    }

    fn of_job(run: &Run, ended: ExitStatus) -> Option<Self> {
        let is_compile = run.job.is_compile();
        let tool = match run.kind {
            _ if is_compile => "clang frontend",
            Kind::DeviceLink => "amdgcn-link",
            Kind::Bundler => run.job.program_name(),
            _ => "linker",
        };
        let note = |how: &str| format!("{tool} command failed {how} (use -v to see invocation)");
        match ended.code() {
            Some(0) => None,
            Some(1) if is_compile => Some(Failure { status: 1, notes: Vec::new() }),
            Some(code) => {
                Some(Failure { status: code as u8, notes: vec![note(&format!("with exit code {code}"))] })
            }
            None => Some(Failure {
                status: 1,
                notes: vec![format!("unable to execute command: {ended}"), note("due to signal")],
            }),
        }
    }
}

enum State<'p> {
    Waiting,
    /// Its placeholder could not be replaced, so it waits to compile again.
    Repeating(&'p Run),
    Running(&'p Run, Child, Capture),
    Ended(Printed, Option<Failure>),
    /// It was stopped, since an earlier step failed.
    Stopped,
}

pub struct Runner<'p> {
    plan: &'p Plan,
    /// The name that the driver's messages start with.
    driver: &'p str,
    variables: Vec<(&'static str, OsString)>,
    share: Share,
    signals: &'p Signals,
    states: Vec<State<'p>>,
    /// The number of steps that have been reported or passed over.
    reported: usize,
    first_failure: Option<usize>,
}

impl<'p> Runner<'p> {
    pub fn new(
        plan: &'p Plan,
        driver: &'p str,
        variables: Vec<(&'static str, OsString)>,
        share: Share,
        signals: &'p Signals,
    ) -> Self {
        let states = plan.steps.iter().map(|_| State::Waiting).collect();
        Runner { plan, driver, variables, share, signals, states, reported: 0, first_failure: None }
    }

    /// Returns the exit status.
    pub fn run(mut self) -> io::Result<u8> {
        let outcome = self.run_steps();
        self.stop(|_, _| true);
        self.remove_results();
        outcome?;
        let status = self.states.iter().find_map(|state| match state {
            State::Ended(_, failure) => failure.as_ref().map(|failure| failure.status),
            _ => None,
        });
        Ok(status.unwrap_or(self.signals.has_come().into()))
    }

    fn run_steps(&mut self) -> io::Result<()> {
        self.plan.files.iter().try_for_each(|(path, contents)| fs::write(path, contents))?;
        loop {
            self.reap()?;
            self.first_failure =
                self.states.iter().position(|state| matches!(state, State::Ended(_, Some(_))));
            // Ctrl-C reaches the jobs too, and their deaths are not worth a message.
            if self.signals.has_come() {
                return Ok(());
            }
            self.report();
            self.stop(|this, step| !this.is_wanted(step));
            if self.reported == self.states.len() {
                return Ok(());
            }
            self.share.keep(self.running().count());
            match self.next() {
                Some(step) if self.advance(step) => {}
                Some(_) => self.signals.wait(Some(PATIENCE))?,
                None => self.signals.wait(None)?,
            }
        }
    }

    fn running(&self) -> impl Iterator<Item = &Child> {
        self.states
            .iter()
            .filter_map(|state| if let State::Running(_, child, _) = state { Some(child) } else { None })
    }

    fn has_succeeded(&self, step: usize) -> bool {
        matches!(self.states[step], State::Ended(_, None))
    }

    fn kind(&self, step: usize) -> Option<Kind> {
        if let Work::Run(run) = &self.plan.steps[step].work { Some(run.kind) } else { None }
    }

    /// Whether the driver would come to it, as far as is known yet. The old one goes on to sources that are not HIP.
    fn is_wanted(&self, step: usize) -> bool {
        let Step { work, waits_for, .. } = &self.plan.steps[step];
        let stands_apart = |run: &Run| run.kind == Kind::OtherCompile && !run.job.has("--offload-new-driver");
        self.first_failure.is_none_or(|failed| step <= failed)
            || waits_for.is_empty() && matches!(work, Work::Run(run) if stands_apart(run))
    }

    /// What needs no slot comes first. Beside another job, the host's comes next, since no workers can shorten it.
    fn next(&self) -> Option<usize> {
        let is_busy = self.running().next().is_some();
        let is_ready = |&step: &usize| {
            matches!(self.states[step], State::Waiting | State::Repeating(_))
                && self.plan.steps[step].waits_for.iter().all(|&earlier| self.has_succeeded(earlier))
                && self.is_wanted(step)
        };
        (self.reported..self.states.len()).filter(is_ready).min_by_key(|&step| match self.kind(step) {
            None if matches!(self.states[step], State::Waiting) => 0,
            Some(Kind::HostCompile) if is_busy => 1,
            _ => 2,
        })
    }

    /// `false` if the step must wait for a slot.
    fn advance(&mut self, step: usize) -> bool {
        let plan = self.plan;
        self.states[step] = match (&self.states[step], &plan.steps[step].work) {
            (&State::Repeating(run), _) | (_, Work::Run(run)) => {
                let memory = self.running().map(|child| processes::peak_memory(child.id())).max();
                if !self.share.grow(memory.unwrap_or(0)) {
                    return false;
                }
                self.start(run)
            }
            (_, Work::Finish { object, device_code, output }) => {
                match (files::finish(object, device_code.as_ref(), output), device_code) {
                    (Ok(false), Some(code)) => State::Repeating(&code.compile),
                    (written, _) => {
                        let note = |error| format!("unable to open output file '{output}': '{error}'");
                        State::Ended(Printed::default(), written.err().map(note).map(Failure::of))
                    }
                }
            }
        };
        true
    }

    fn start(&self, run: &'p Run) -> State<'p> {
        let mut command = Command::new(&run.job.words[0]);
        command.args(&run.job.words[1..]).envs(self.variables.iter().cloned());
        command.env(HOST_OBJECT_VARIABLE, run.cached_object.as_deref().unwrap_or_default());
        // The plugin tells by a file's length whether LLVM has printed what it cannot store.
        match Capture::start(command, run.cached_object.is_none()) {
            Ok((child, capture)) => State::Running(run, child, capture),
            Err(error) => {
                let note = format!("unable to execute command '{}': {error}", run.job.words[0]);
                State::Ended(Printed::default(), Some(Failure::of(note)))
            }
        }
    }

    fn reap(&mut self) -> io::Result<()> {
        for (state, step) in self.states.iter_mut().zip(&self.plan.steps) {
            if let State::Running(_, child, _) = state
                && let Some(ended) = child.try_wait()?
                && let State::Running(run, _, capture) = mem::replace(state, State::Stopped)
            {
                let (printed, failure) = (capture.finish()?, Failure::of_job(run, ended));
                let has_said_all = matches!(step.work, Work::Finish { .. }) && failure.is_none();
                *state = State::Ended(if has_said_all { Printed::default() } else { printed }, failure);
            }
        }
        Ok(())
    }

    fn report(&mut self) {
        while let Some(step) = self.plan.steps.get(self.reported) {
            if self.is_wanted(self.reported) {
                let State::Ended(printed, failure) = &mut self.states[self.reported] else { return };
                _ = io::stdout().write_all(&printed.output).and_then(|()| io::stdout().flush());
                _ = io::stderr().write_all(&printed.errors);
                if let Work::Run(Run { dependency_file: Some((written, target)), .. }) = &step.work
                    && let Err(error) = files::copy_dependencies(written, target)
                {
                    failure.get_or_insert(Failure::of(format!("error opening '{target}': {error}")));
                    self.first_failure = self.first_failure.into_iter().chain([self.reported]).min();
                }
                let notes = failure.iter().flat_map(|failure| &failure.notes);
                notes.for_each(|note| messages::driver_error(self.driver, note));
            }
            self.reported += 1;
        }
    }

    fn stop(&mut self, is_chosen: impl Fn(&Self, usize) -> bool) {
        let is_stopped =
            |&step: &usize| matches!(self.states[step], State::Running(..)) && is_chosen(self, step);
        let steps: Vec<usize> = (0..self.states.len()).filter(is_stopped).collect();
        let children =
            steps.into_iter().filter_map(|step| match mem::replace(&mut self.states[step], State::Stopped) {
                State::Running(_, child, _) => Some(child),
                _ => None,
            });
        processes::stop(children.collect());
    }

    /// An old object goes too, lest it be taken for this source's. An old program stays unless its link has begun.
    fn remove_results(&self) {
        for (position, step) in self.plan.steps.iter().enumerate() {
            let is_link = matches!(self.kind(position), Some(Kind::Other | Kind::LinkerWrapper));
            let is_kept = self.has_succeeded(position) && self.is_wanted(position)
                || is_link && matches!(self.states[position], State::Waiting);
            step.results.iter().filter(|_| !is_kept).for_each(|result| files::remove(result));
            let is_undone = match self.states[position] {
                State::Waiting => false,
                State::Stopped => true,
                _ => !self.is_wanted(position),
            };
            if is_undone && let Work::Run(run) = &step.work {
                run.side_files().for_each(files::remove);
            }
        }
    }
}
