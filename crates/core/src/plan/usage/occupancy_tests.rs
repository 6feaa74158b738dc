use proptest::prelude::*;

use super::occupancy::{Demand, Launch, Limiter, Saving};
use super::register_cap::{self, Cap, Cause};
use crate::model::processor::{Mode, Processor};
use crate::model::usage::RegisterLimits;
use crate::plan::testing::seeded;

fn any_processor() -> impl Strategy<Value = Processor> {
    let features: Vec<&[&str]> = vec![
        &[],
        &["gfx8-insts"],
        &["gfx8-insts", "gfx90a-insts"],
        &["gfx10-insts", "wavefrontsize32"],
        &["gfx10-insts", "gfx10-3-insts", "cumode"],
        &["gfx10-insts", "gfx10-3-insts", "allocate1_5xvgprs", "wavefrontsize32"],
    ];
    proptest::sample::select(features).prop_map(|features| Processor::new("", features))
}

fn named(name: &str) -> Processor {
    Processor::named(name, Mode { is_wave32: name.len() > 6, is_cu_mode: false }).unwrap()
}

/// Deals out groups one at a time, each wave to the emptiest SIMD, until one does not fit.
fn simulated_waves(processor: &Processor, threads: u32, vgprs: u32, lds_bytes: u64) -> u32 {
    let (width, vgprs) =
        (threads.div_ceil(processor.wave_size), vgprs.next_multiple_of(processor.vgpr_block));
    let (mut simds, mut lds, mut barriers) = (vec![0; processor.simds as usize], 0, 0);
    loop {
        let resident = *simds.iter().max().unwrap();
        (0..width).for_each(|_| *simds.iter_mut().min().unwrap() += 1);
        lds += lds_bytes.next_multiple_of(processor.lds_granule);
        barriers += u32::from(width > 1);
        let is_crowded = |&waves: &u32| waves > processor.max_waves || waves * vgprs > processor.vgpr_file;
        if simds.iter().any(is_crowded) || lds > processor.lds_pool || barriers > processor.max_groups {
            return resident;
        }
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn the_waves_are_those_of_the_best_launch(
        processor in any_processor(),
        (vgprs, lds_bytes) in (1..=256u32, prop_oneof![0..=65536u64, 0..=4096u64]),
        sizes in [1..=1024u32, 1..=1024u32],
    ) {
        let group_size = sizes[0].min(sizes[1])..=sizes[0].max(sizes[1]);
        let simulated = |threads| simulated_waves(&processor, threads, vgprs, lds_bytes);
        let launch = Launch::unpadded(&processor, group_size.clone());
        let demand = Demand { vgprs, sgprs: 0, lds_bytes };
        prop_assert_eq!(Some(launch.waves(demand)), group_size.clone().map(simulated).max());
        prop_assert_eq!(Some(launch.largest_group(demand)), (1..=*group_size.end()).rfind(|&n| simulated(n) > 0));
        let (worst, fewest) = launch.worst_group(demand).unwrap();
        prop_assert_eq!((simulated(worst), Some(fewest)), (fewest, group_size.clone().map(simulated).min()));
        prop_assert!(!launch.limiters(demand).is_empty());
    }

    #[test]
    fn a_group_fits_with_its_cap_and_with_no_more(processor in any_processor(), threads in 1..=1024u32) {
        let cap = register_cap::vgprs_for_group(&processor, threads);
        prop_assert!(simulated_waves(&processor, threads, cap, 0) > 0);
        prop_assert!(cap == processor.addressable_vgprs || simulated_waves(&processor, threads, cap + 1, 0) == 0);
    }

    #[test]
    fn the_next_step_is_enough_and_nothing_less_is(
        processor in any_processor(),
        (vgprs, sgprs, lds_bytes) in (0..=256u32, 0..=108u32, 0..=65536u64),
        sizes in [1..=1024u32, 1..=1024u32],
    ) {
        let group_size = sizes[0].min(sizes[1])..=sizes[0].max(sizes[1]);
        let launch = Launch::unpadded(&processor, group_size);
        let waves = launch.waves(Demand { vgprs, sgprs, lds_bytes });
        let edited = |demand: Demand| launch.recompiled(lds_bytes, demand.lds_bytes).waves(demand);
        let Some(Saving { waves: more, free }) = launch.next_step(Demand { vgprs, sgprs, lds_bytes }) else {
            prop_assert!(edited(Demand::default()) <= waves);
            return Ok(());
        };
        let target = Demand { vgprs: vgprs - free.vgprs, sgprs: sgprs - free.sgprs, lds_bytes: lds_bytes - free.lds_bytes };
        prop_assert!(more > waves && edited(target) == more);
        let falls_short = |demand| edited(demand) <= waves;
        let one_vgpr_more = Demand { vgprs: target.vgprs + 1, ..target };
        let one_sgpr_more = Demand { sgprs: target.sgprs + 1, ..target };
        let one_byte_more = Demand { lds_bytes: target.lds_bytes + 1, ..target };
        prop_assert!(free.vgprs == 0 || falls_short(one_vgpr_more));
        prop_assert!(free.sgprs == 0 || falls_short(one_sgpr_more));
        prop_assert!(free.lds_bytes == 0 || falls_short(one_byte_more));
    }
}

#[test]
fn every_limiter_that_binds_is_named() {
    let processor = Processor::new("gfx90a", &["gfx8-insts", "gfx90a-insts"]);
    let launch = Launch::unpadded(&processor, 256..=256);
    let demand = Demand { vgprs: 104, sgprs: 40, lds_bytes: 16384 };
    assert_eq!(launch.limiters(demand), [Limiter::Vgprs, Limiter::Lds]);
    let free = Demand { vgprs: 8, sgprs: 0, lds_bytes: 3584 };
    assert_eq!(launch.next_step(demand), Some(Saving { waves: 5, free }));
}

#[test]
fn sgprs_are_handed_out_in_blocks_with_those_of_the_trap_handler() {
    let waves = |gpu, counts: [u32; 6]| {
        let processor = named(gpu);
        let launch = Launch::unpadded(&processor, 256..=256);
        counts.map(|sgprs| launch.waves(Demand { sgprs, ..Demand::default() }))
    };
    assert_eq!(waves("gfx700", [32, 33, 48, 64, 80, 81]), [10, 9, 8, 6, 5, 4]);
    assert_eq!(waves("gfx906", [64, 65, 80, 81, 96, 97]), [10, 8, 8, 7, 7, 6]);
    assert_eq!(waves("gfx942", [0, 80, 81, 92, 106, u32::MAX]), [8, 8, 7, 7, 6, 1]);
    assert_eq!(waves("gfx1100", [0, 64, 80, 96, 106, 108]), [16; 6]);
}

#[test]
fn padded_sgprs_are_put_down_to_what_made_the_back_end_pad() {
    let processor = named("gfx906");
    let judged = |threads, lds_bytes| {
        let launch = Launch { padded_sgprs: Some(72), ..Launch::unpadded(&processor, threads..=threads) };
        let demand = Demand { vgprs: 4, sgprs: 8, lds_bytes };
        let step = launch.next_step(demand).map(|step| (step.waves, step.free.lds_bytes));
        (launch.waves(demand), launch.limiters(demand), step)
    };
    assert_eq!(judged(256, 7168), (8, vec![Limiter::Lds], Some((10, 1024))));
    assert_eq!(judged(768, 0), (6, vec![Limiter::GroupSize], None));
    assert_eq!(judged(256, 0), (8, vec![Limiter::WavesPerEu], None));
}

#[test]
fn lds_is_handed_out_in_granules() {
    for (gpu, lds_bytes, waves, to_free) in
        [("gfx90a", 13100, 4, 300), ("gfx950", 32700, 4, 700), ("gfx1100", 18500, 12, 68)]
    {
        let processor = named(gpu);
        let launch = Launch::unpadded(&processor, 256..=256);
        let demand = Demand { lds_bytes, ..Demand::default() };
        assert_eq!(
            (launch.waves(demand), launch.next_step(demand).unwrap().free.lds_bytes),
            (waves, to_free)
        );
    }
}

#[test]
fn the_tightest_limit_is_the_cause() {
    let cap = |gpu, largest_group, least_waves, vgprs| {
        let limits = RegisterLimits { largest_group, least_waves, vgprs, is_unoptimized: false };
        let Cap { cause, vgprs } = register_cap::cap(&named(gpu), limits);
        (cause, vgprs)
    };
    assert_eq!(cap("gfx90a", 1024, Some(4), None), (Cause::DefaultGroupSize, 128));
    assert_eq!(cap("gfx90a", 512, None, None), (Cause::LaunchBounds, 256));
    assert_eq!(cap("gfx90a", 256, Some(5), None), (Cause::WavesPerEu, 96));
    assert_eq!(cap("gfx90a", 256, Some(9), None), (Cause::Hardware, 512));
    assert_eq!(cap("gfx900", 1024, None, Some(24)), (Cause::NumVgpr, 24));
    assert_eq!(cap("gfx1100", 1024, None, None), (Cause::DefaultGroupSize, 192));
}

#[test]
fn the_bound_is_the_real_block_if_that_helps() {
    let bound = |gpu, largest_group, block| register_cap::lifting_bound(&named(gpu), largest_group, block);
    assert_eq!(bound("gfx90a", 1024, None), Some(256));
    assert_eq!(bound("gfx90a", 1024, Some(512)), Some(512));
    assert_eq!(bound("gfx90a", 1024, Some(1024)), None);
    assert_eq!(bound("gfx90a", 256, Some(64)), None);
    assert_eq!(bound("gfx1100", 1024, None), Some(512));
}
