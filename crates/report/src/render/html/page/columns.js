// A kernel's figures, as the table shows and sorts them.

const SIGNS = { exact: "", at_least: "≥", at_most: "≤" };

const limiters = ({ occupancy }) => occupancy?.limiters ?? "?";
const spilled = ({ spills }) => spills.sgprs + spills.vgprs;
const spilledInCallee = ({ spills }) => (spills.callee_sgprs ?? 0) + (spills.callee_vgprs ?? 0);
const hasWarning = (kernel) => kernel.hasFailed || kernel.findings.some((finding) => finding.severity === "warning");
const worstConflict = (kernel) => kernel.lds?.bank_conflicts?.[0];

/** The worst conflict's ways; 1 if there is none, and ? if there may be one. */
function banksCell(kernel) {
  const [worst, check] = [worstConflict(kernel), kernel.lds?.bank_check];
  if (worst) return make("span.alarm", `${SIGNS[worst.bound]}${worst.ways}`);
  if (check) return check.unknown.length ? "?" : check.accesses ? "1" : "–";
  return kernel.declared.lds_bytes > 0 || kernel.bounds.lds !== "exact" ? "?" : "–";
}

function beside(declared, needed, bound, isDynamic = false) {
  const shown = number(declared) + (isDynamic ? "+" : "");
  if (declared === needed && bound === "exact" && !isDynamic) return shown;
  if (needed === undefined) return shown;
  return [shown, make(needed > declared ? "span.alarm" : "span.faint", ` (${SIGNS[bound]}${number(needed)})`)];
}

const registerColumn = (title, field) => ({
  title,
  key: (k) => k.declared[field],
  cell: (k) => beside(k.declared[field], k.needed?.[field], k.bounds.registers),
});

const COLUMNS = [
  { title: "Kernel", isText: true, key: labelText, needsNoFigures: true },
  {
    title: "Waves",
    startsLow: true,
    key: (k) => k.occupancy?.waves ?? 0,
    cell: ({ occupancy: it, bounds }) =>
      it ? [`${SIGNS[bounds.occupancy]}${it.waves}/${it.max_waves}`, meter(it.waves, it.max_waves)] : "?",
  },
  { title: "Limiter", isText: true, key: limiters, cell: limiters, ifFailed: "not compiled" },
  registerColumn("VGPRs", "vgprs"),
  registerColumn("AGPRs", "agprs"),
  registerColumn("SGPRs", "sgprs"),
  {
    title: "LDS",
    key: (k) => k.declared.lds_bytes,
    cell: (k) => number(k.declared.lds_bytes) + (k.bounds.lds === "exact" ? "" : "+"),
  },
  {
    title: "Stack",
    key: (k) => Math.max(k.declared.stack_bytes, k.needed?.stack_bytes ?? 0),
    cell: (k) => beside(k.declared.stack_bytes, k.needed?.stack_bytes, k.bounds.stack, k.declared.dynamic_stack),
  },
  {
    title: "Spills",
    // VGPRs spill to memory, so any of them outweigh all SGPRs.
    key: (k) => Math.max(k.spills.vgprs, k.spills.callee_vgprs ?? 0) * 1e6 + spilled(k) + spilledInCallee(k),
    cell: (k) => [spilled(k), spilledInCallee(k) > 0 && make("span.faint", ` / ${spilledInCallee(k)}`)],
  },
  { title: "Code", key: (k) => k.code_bytes ?? null, cell: (k) => (Number.isInteger(k.code_bytes) ? number(k.code_bytes) : "?") },
];
const BANKS_COLUMN = {
  title: "Banks",
  // What is not known comes between a conflict and none.
  key: (k) => worstConflict(k)?.ways ?? { "?": 1.5, 1: 1, "–": 0 }[banksCell(k)],
  cell: banksCell,
};
const GPU_COLUMN = { title: "GPU", isText: true, key: (k) => k.gpu, cell: (k) => k.gpu, needsNoFigures: true };

const isKnown = (column, kernel) => !kernel.hasFailed || column.needsNoFigures;
const cellOf = (column, kernel) => (isKnown(column, kernel) ? column.cell(kernel) : (column.ifFailed ?? "–"));

/** Kernels without figures come last either way. */
function sortKernels(kernels, column, ascends) {
  for (const kernel of kernels) kernel.key = isKnown(column, kernel) ? column.key(kernel) : null;
  // Texts are slow to compare, and many kernels share each.
  const keys = [...new Set(kernels.map((kernel) => kernel.key))].filter((key) => key !== null);
  keys.sort(column.isText ? byText : (a, b) => a - b);
  const ranks = new Map((ascends ? keys : keys.reverse()).map((key, rank) => [key, rank]));
  for (const kernel of kernels) kernel.rank = ranks.get(kernel.key) ?? keys.length;
  kernels.sort((a, b) => a.rank - b.rank);
}
