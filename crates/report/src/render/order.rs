//! The orders in which kernels are listed. Each puts the worst first.

use std::cmp::Reverse;

use crate::model::{Report, Row, rows};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Kernels with a warning, then by VGPR spills, occupancy, stack, SGPR spills and VGPRs.
    #[default]
    Worst,
    Occupancy,
    Vgprs,
    Sgprs,
    Lds,
    Stack,
    Spills,
    Code,
    Name,
}

impl Order {
    pub const NAMED: [(&str, Order); 9] = [
        ("worst", Order::Worst),
        ("occupancy", Order::Occupancy),
        ("vgprs", Order::Vgprs),
        ("sgprs", Order::Sgprs),
        ("lds", Order::Lds),
        ("stack", Order::Stack),
        ("spills", Order::Spills),
        ("code", Order::Code),
        ("name", Order::Name),
    ];
}

/// In thousandths of the hardware's waves, since GPUs differ in how many they hold.
fn missing_waves(row: Row<'_>) -> u64 {
    let share = |waves: u32, most: u32| 1000 * u64::from(most.saturating_sub(waves)) / u64::from(most.max(1));
    row.kernel.occupancy.as_ref().map_or(0, |occupancy| share(occupancy.safe_waves(), occupancy.max_waves))
}

pub fn sorted(reports: &[Report], order: Order) -> Vec<Row<'_>> {
    let mut rows: Vec<Row<'_>> = rows(reports).collect();
    rows.sort_by_cached_key(|&row| {
        let kernel = row.kernel;
        let (spills, stack, vgprs) =
            (kernel.most_vgpr_spills().into(), kernel.stack_bytes(), kernel.vgprs().into());
        let first = match order {
            Order::Worst | Order::Name => 0,
            Order::Occupancy => missing_waves(row),
            Order::Vgprs => vgprs,
            Order::Sgprs => kernel.declared.sgprs.into(),
            Order::Lds => kernel.lds_bytes(),
            Order::Stack => stack,
            Order::Spills => spills << 32 | kernel.most_spills(),
            Order::Code => kernel.code_bytes.unwrap_or(0),
        };
        let harm = [
            first,
            kernel.has_warning().into(),
            spills,
            missing_waves(row),
            stack,
            kernel.most_spills(),
            vgprs,
        ];
        (Reverse(if order == Order::Name { [0; 7] } else { harm }), &kernel.id.demangled)
    });
    rows
}
