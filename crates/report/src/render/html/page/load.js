// Turns the page's data into a list of kernels.

const byName = (list = []) => new Map(list.map((entry) => [entry.name, entry]));
const NO_FINDINGS = [];
/** Sentences that the page shares with the table. */
const phrases = {};

/** Returns what gives an occupancy by its index among the parts. Kernels with equal figures get the same object. */
function occupancyReader(parts) {
  const known = new Map([[null, null]]);
  const outcomeAt = (index) => ({ waves: parts[index][0], limiters: parts[index][1], remedy: parts[index][2] });
  const read = ([outcome, terms, lines, trials]) => {
    return { ...outcomeAt(outcome), ...parts[terms], lines: parts[lines], trials: parts[trials].map(outcomeAt) };
  };
  return (index) => (known.has(index) ? known : known.set(index, read(parts[index]))).get(index);
}

function withAdditions([report, additions = [], functionLabels = []], occupancyAt) {
  additions.forEach((addition, index) => {
    const kernel = Object.assign(report.kernels[index], addition, { occupancy: occupancyAt(addition.occupancy) });
    addition.variableLabels.forEach((label, number) => (kernel.lds.variables[number].label = label));
  });
  functionLabels.forEach((label, index) => (report.functions[index].label = label));
  return report;
}

/** What the kernels of each report share. `file` is set if the page has several. */
function originsOf(reports, isBuild) {
  const files = shortPaths(reports.map((report) => report.module));
  return reports.map((report) => ({
    module: isBuild ? report.module : "",
    file: files.size > 1 ? files.get(report.module) : "",
    gpu: report.target.replace(/^.*?--/, ""),
    functions: byName(report.functions),
    kernels: byName(report.kernels),
  }));
}

function failedKernels(origin) {
  const failed = [...origin.functions.values()].filter((symbol) => symbol.kind === "failed_kernel");
  return failed.map((symbol) => ({ ...symbol, hasFailed: true, findings: NO_FINDINGS, origin }));
}

function kernelsOfReport({ kernels }, origin) {
  // The kernels that most need a look come first.
  const waves = (kernel) => kernel.occupancy?.waves ?? 0;
  const worstFirst = (a, b) => hasWarning(b) - hasWarning(a) || waves(a) - waves(b);
  return kernels.map((kernel) => ({ ...kernel, origin })).sort(worstFirst);
}

/** A build's rows point into pools of reports, names and figures. */
function kernelsOfBuild(data, origins, occupancyAt) {
  return data.rows.map(([report, index, figures, code_bytes]) => {
    const [origin, [{ name, demangled, source }, label]] = [origins[report], data.names[index]];
    const [processor, declared, bounds, occupancyIndex, spills, findings] = data.figures[figures];
    const whole = origin.kernels.get(name);
    if (whole) return { ...whole, origin };
    const occupancy = occupancyAt(occupancyIndex);
    return { name, demangled, source, label, processor, declared, bounds, occupancy, spills, findings, code_bytes, origin };
  });
}

/** Sets each kernel's `gpu`, and numbers those of one name, GPU and file: static ones of several sources. */
function placeKernels(kernels) {
  const places = new Map();
  for (const kernel of kernels) {
    const { processor, origin } = kernel;
    kernel.gpu = !processor || origin.gpu.split(":")[0] === processor ? origin.gpu : processor;
    const key = `${kernel.gpu} ${origin.module}`;
    if (!places.has(key)) places.set(key, new Map());
    const names = places.get(key);
    if (!names.has(kernel.name)) names.set(kernel.name, []);
    names.get(kernel.name).push(kernel);
  }
  const groups = [...places.values()].flatMap((names) => [...names.values()].filter((group) => group.length > 1));
  for (const group of groups) {
    group.sort((a, b) => byText(place(a), place(b))).forEach((kernel, index) => (kernel.copy = index + 1));
  }
}

/** The data is one report of the pass, or a build. */
function load(data) {
  const occupancyAt = occupancyReader(data.occupancies);
  Object.assign(phrases, data.phrases);
  const [reports, isBuild] = [data.reports.map((parts) => withAdditions(parts, occupancyAt)), Boolean(data.rows)];
  const origins = originsOf(reports, isBuild);
  const compiled = isBuild ? kernelsOfBuild(data, origins, occupancyAt) : kernelsOfReport(reports[0], origins[0]);
  const kernels = origins.flatMap(failedKernels).concat(compiled);
  placeKernels(kernels);
  const columns = [...COLUMNS, ...(kernels.some((kernel) => kernel.lds?.bank_check?.accesses) ? [BANKS_COLUMN] : [])];
  if (!isBuild) {
    const [{ module, target, llvm_version, producer }] = reports;
    return { title: module, about: `${target}, LLVM ${llvm_version}, ${producer}`, reports, kernels, columns };
  }
  const gpus = [...new Set(origins.map((origin) => origin.gpu))].sort(byText).join(", ");
  const about = `${counted(reports.length, "code object")} for ${gpus}`;
  return { title: data.title, about, reports, kernels, columns: [...columns, GPU_COLUMN] };
}
