// The selected kernel's occupancy.

function occupancyView(kernel) {
  if (!kernel.occupancy) return [make("h3", "Occupancy: not known for this GPU")];
  const { waves, max_waves, advice, min_workgroup_size: least, max_workgroup_size: most, wave_size } = kernel.occupancy;
  const { block, dynamic_lds_bytes: added } = kernel.occupancy.launch ?? {};
  const sizes = block ?? (least === most ? most : `${least} to ${most}`);
  return [
    make("h3", `Occupancy: ${SIGNS[kernel.bounds.occupancy]}${waves} of ${max_waves} waves a SIMD`),
    make(
      "p",
      advice && [`Limited by ${limiters(kernel)}: `, make("b", advice)],
      make("div.faint", `Work-groups of ${sizes}, waves of ${wave_size}`, added > 0 && `, ${number(added)} bytes of dynamic LDS`),
    ),
  ];
}
