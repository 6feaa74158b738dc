// The selected kernel's occupancy, and the advice on it.

/** As the table's line reads: "4 of 8 waves in blocks of 256, limited by LDS; free 1824 LDS bytes for 5 waves". */
function wavesSentence({ waves, limiters, remedy }, { max_waves }, bound, block) {
  return [
    make("b", `${SIGNS[bound]}${waves} of ${max_waves} waves`),
    block && ` in blocks of ${block}`,
    `, limited by ${limiters}`,
    remedy && ["; ", make("b", remedy)],
  ].flat();
}

const adviceList = (lines) => make("dl.advice", lines.flatMap(([heading, text]) => [make("dt", heading), make("dd", text)]));

function occupancyView({ occupancy, bounds }) {
  if (!occupancy) return [make("h3", "Occupancy: not known for this GPU")];
  const { least, most, wave_size, block, dynamic_lds } = occupancy;
  const terms = [
    `blocks of ${least === most ? number(most) : `${number(least)} to ${number(most)}`} threads`,
    `waves of ${wave_size}`,
    dynamic_lds > 0 && `${number(dynamic_lds)} bytes of dynamic LDS`,
  ];
  const lines = [["Waves", wavesSentence(occupancy, occupancy, bounds.occupancy, block)], ...occupancy.lines];
  return [
    make("h3", "Occupancy of a SIMD ", make("span.faint", terms.filter(Boolean).join(", "))),
    adviceList(lines),
    occupancy.best_case && make("p.faint.small", occupancy.best_case),
    occupancy.trials.length > 0 && trialView(occupancy),
  ];
}
