//! Runs the analysis of bank conflicts on a kernel, and keeps its findings true to the launch.

use amdgpu_rs_core::model::lds_code::{Code, KernelCode};
use amdgpu_rs_core::model::lds_map::KernelLds;
use amdgpu_rs_core::plan::banks::{self as plan, Analyser, Launch};
use amdgpu_rs_core::plan::races::Assumption;
use itertools::Itertools;

use super::remedies;
pub use super::remedies::withhold_unshared;
use crate::gate::launches;
use crate::model::banks::{Banks, Check, Conflict, Lanes, Remedy, Unknown, UnknownReason};
use crate::model::{Bound, Kernel, LaunchSize, Occupancy, Source};
use crate::wording::banks as wording;
use crate::wording::races::assumptions;

const MOST_LISTED: usize = 32;

/// The block as far as the kernel or the settings fix it.
pub(super) fn block(occupancy: &Occupancy, entry: &KernelCode, size: LaunchSize) -> LaunchSize {
    let only = Some(occupancy.max_workgroup_size).filter(|&most| most == occupancy.min_workgroup_size);
    entry
        .required_shape
        .and_then(LaunchSize::of_shape)
        .unwrap_or(LaunchSize { block: size.block.or(only), ..size })
}

fn launch(occupancy: &Occupancy, LaunchSize { block, shape, .. }: LaunchSize) -> Launch {
    let allowed = [occupancy.min_workgroup_size, occupancy.max_workgroup_size];
    Launch { wave_size: occupancy.wave_size, threads: block.map_or(allowed, |threads| [threads; 2]), shape }
}

/// The report lists the map's variables first, and then the arrays that the back end moved to LDS.
fn variables(kernel: &Kernel, map: Option<&KernelLds>) -> Vec<plan::Variable> {
    let facts = |index: usize| map.and_then(|map| map.variables.get(index));
    (kernel.variables().iter().enumerate())
        .map(|(index, variable)| plan::Variable {
            offset: variable.offset,
            size: variable.size,
            strides: facts(index).map(|placed| placed.strides.clone()).unwrap_or_default(),
            lines: facts(index).map(|placed| placed.lines.clone()).unwrap_or_default(),
            is_users: facts(index).is_some(),
        })
        .collect()
}

pub(super) fn source(code: &Code, line: Option<u32>) -> Option<Source> {
    line.map(|line| code.lines[line as usize].clone())
}

fn conflict(kernel: &Kernel, code: &Code, variables: &[plan::Variable], found: &plan::Conflict) -> Conflict {
    let remedy = |remedy: &plan::Remedy| {
        let variable = &variables[found.variables[0]];
        Remedy {
            layout: remedy.layout,
            element_bytes: variable.element_bytes(),
            declared_row: variable.element_bytes().is_some()
                && variable.declared_rows().next() == Some(remedy.layout.row_bytes()),
            ways: remedy.ways,
            added_bytes: None,
            waves: None,
            variable_bytes: None,
        }
    };
    let names = found.variables.iter().map(|&index| &kernel.variables()[index].id.demangled).join(" or ");
    let (access, picture) = (&found.access, &found.picture);
    Conflict {
        variable: if names.is_empty() { wording::UNNAMED.to_owned() } else { names },
        variables: found.variables.clone(),
        ways: found.ways,
        bound: if found.is_exact { Bound::Exact } else { Bound::AtLeast },
        least_block: found.least_block,
        launch: None,
        assumes: found.assumes.as_deref().map(assumptions),
        source: source(code, access.source),
        inlined_at: source(code, access.inlined_at),
        instruction: wording::instruction(&code.instructions[access.instruction as usize], &kernel.processor),
        count: found.count,
        loop_depth: found.loop_depth,
        advice: wording::why_no_remedy(found.obstacle).to_owned(),
        remedies: found.remedies.iter().map(remedy).collect(),
        lanes: Lanes {
            banks: picture.banks,
            bytes: access.bytes.into(),
            addresses: picture.addresses.clone(),
            phase: picture.phase.map(|lanes| (0..64).filter(|lane| lanes >> lane & 1 != 0).collect()),
        },
    }
}

fn set(kernel: &mut Kernel, banks: Banks) {
    kernel.detail.get_or_insert_default().lds.banks = Some(banks);
    remedies::price(kernel);
}

/// `entry` is `None` for a kernel that has no instruction that could touch LDS. There is at least one of `given`.
/// `arguments` gives plausible ones for a launch.
pub fn examine(
    kernel: &mut Kernel,
    analyser: &Analyser<'_>,
    entry: Option<&KernelCode>,
    map: Option<&KernelLds>,
    given: &[launches::Launch],
    arguments: impl Fn(&Kernel, &launches::Launch) -> Option<Vec<Assumption>>,
) {
    let check = Check {
        most_ways: Some(1),
        documented_gpu: kernel
            .occupancy
            .as_ref()
            .is_some_and(|it| plan::is_documented(&kernel.processor, it.wave_size)),
        ..Check::default()
    };
    let Some(entry) = entry else { return set(kernel, Banks { conflicts: Vec::new(), check }) };
    // Nothing is guessed about the LDS of a GPU that we do not know.
    let Some(occupancy) = &kernel.occupancy else { return };
    let block_of =
        |it: &launches::Launch| block(occupancy, entry, LaunchSize { dynamic_lds_bytes: None, ..it.size });
    let blocks = given.iter().map(block_of).sorted().dedup().collect_vec();
    let launches = blocks.iter().map(|&block| launch(occupancy, block)).collect_vec();
    let (code, variables) = (analyser.code(), variables(kernel, map));
    let (gpu, calls_unseen_code) =
        (&kernel.processor, kernel.detail.as_ref().is_some_and(|it| it.calls.external));
    // Of launches with one block, that with the fewest given arguments stands for the most.
    let arguments = |number: usize| {
        arguments(
            kernel,
            given
                .iter()
                .rev()
                .filter(|it| block_of(it) == blocks[number])
                .min_by_key(|it| it.arguments.len())?,
        )
    };
    let subject = plan::Kernel { entry, gpu, variables: &variables, calls_unseen_code };
    let found = analyser.analyse(&subject, &launches, arguments);
    let unknown = |(&reason, unknown): (_, &plan::Unknown)| Unknown {
        reason,
        accesses: unknown.accesses,
        most_ways: unknown.most_ways,
        source: source(code, unknown.source),
    };
    let listed = found.conflicts.iter().take(MOST_LISTED).map(|found| Conflict {
        launch: Some(blocks[found.launch]).filter(|it| blocks.len() > 1 && it.block.is_some()),
        ..conflict(kernel, code, &variables, found)
    });
    let banks = Banks {
        conflicts: listed.collect(),
        check: Check {
            accesses: found.accesses,
            conflicting: found.conflicting,
            unknown: found.unknown.iter().map(unknown).collect(),
            most_ways: found.most_ways,
            omitted_conflicts: found.conflicts.len().saturating_sub(MOST_LISTED),
            block: blocks[0].block,
            shape: blocks[0].shape,
            other_blocks: blocks[1..].to_vec(),
            reads_axis: entry.reads_axis,
            ..check
        },
    };
    set(kernel, banks);
}

impl Check {
    /// Whether what was found for the `analysed` block holds for a launch.
    fn holds_for(&self, analysed: LaunchSize, size: LaunchSize, whole_wave: u32) -> bool {
        let has_size =
            |block: u32| analysed.block.map_or(block.is_multiple_of(whole_wave), |ours| ours == block);
        let was_tried = |shape: [u32; 3]| (1..3).all(|axis| self.reads_axis[axis] || shape[axis] == 1);
        let has_shape = |shape: [u32; 3]| analysed.shape.map_or(was_tried(shape), |ours| ours == shape);
        size.block.is_none_or(has_size) && size.shape.is_none_or(has_shape)
    }

    /// Whether each launch was analysed, and no other.
    fn covers(&self, launches: &[LaunchSize], whole_wave: u32) -> bool {
        let holds = |analysed, size: &LaunchSize| self.holds_for(analysed, *size, whole_wave);
        self.accesses == 0
            || launches.iter().all(|size| self.blocks().any(|analysed| holds(analysed, size)))
                && self.blocks().all(|analysed| launches.iter().any(|size| holds(analysed, size)))
    }
}

impl Banks {
    /// Counts as unknown the conflicts that were seen only in waves beyond a block of this size.
    fn withdraw_beyond(&mut self, block: u32) {
        let Banks { conflicts, check } = self;
        for conflict in conflicts.extract_if(.., |conflict| conflict.least_block > block) {
            let accesses = conflict.count.min(check.conflicting);
            check.conflicting -= accesses;
            let (reason, most_ways) = (UnknownReason::Block, check.most_ways);
            match check.unknown.iter_mut().find(|unknown| unknown.reason == reason) {
                Some(unknown) => {
                    (unknown.accesses, unknown.most_ways) =
                        (unknown.accesses.saturating_add(accesses), most_ways)
                }
                None => check.unknown.push(Unknown { reason, accesses, most_ways, source: conflict.source }),
            }
        }
    }
}

/// For a kernel whose occupancy has been given launches. Findings that were made for another block are dropped.
pub fn follow_launch(kernel: &mut Kernel) {
    let (Some(occupancy), Some(detail)) = (&kernel.occupancy, &mut kernel.detail) else { return };
    let whole_wave = occupancy.wave_size.min(occupancy.max_workgroup_size);
    let launches = occupancy.all_launches().collect_vec();
    detail.lds.banks.take_if(|banks| !banks.check.covers(&launches, whole_wave));
    let largest = launches.iter().try_fold(0, |most: u32, it| Some(most.max(it.block?)));
    if let (Some(banks), Some(block)) = (&mut detail.lds.banks, largest) {
        banks.withdraw_beyond(block);
    }
    remedies::price(kernel);
}
