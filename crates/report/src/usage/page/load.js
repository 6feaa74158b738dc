// Turns the page's data into a list of kernels.

/** The data is one report of the pass, or a build whose rows point into pools of names and figures. */
function load(data) {
  const reports = data.reports ?? [data];
  const byName = (list = []) => new Map(list.map((entry) => [entry.name, entry]));
  const origins = reports.map((report) => ({
    module: data.rows && report.module,
    gpu: report.target.replace(/^.*?--/, ""),
    functions: byName(report.functions),
    kernels: byName(report.kernels),
  }));
  const labels = distinctNames(data.names ?? data.kernels);
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  const texts = labels.map((label) => [label.join(""), label]);
  texts.sort((a, b) => byText(a[0], b[0])).forEach(([, label], rank) => (label.rank = rank));
  if (!data.rows) {
    const kernels = data.kernels.map((kernel, index) => ({ ...kernel, origin: origins[0], label: labels[index] }));
    // The kernels that most need a look come first.
    kernels.sort((a, b) => hasWarning(b) - hasWarning(a) || a.occupancy.waves - b.occupancy.waves);
    for (const kernel of kernels) kernel.link = encodeURIComponent(kernel.name);
    const about = `${data.target}, LLVM ${data.llvm_version}, ${data.producer}`;
    return { title: data.module, about, reports, kernels, columns: COLUMNS };
  }
  const findings = [];
  const kernels = data.rows.map(([report, index, figures], link) => {
    const [origin, label, { name, demangled, source }] = [origins[report], labels[index], data.names[index]];
    const [processor, declared, bounds, occupancy, spills] = data.figures[figures];
    const whole = origin.kernels.get(name);
    if (whole) return { ...whole, origin, label, link };
    return { name, demangled, source, processor, declared, bounds, occupancy, spills, findings, origin, label, link };
  });
  const gpus = [...new Set(origins.map((origin) => origin.gpu))].sort(byText).join(", ");
  const about = `${number(reports.length)} code ${reports.length === 1 ? "object" : "objects"} for ${gpus}`;
  return { title: data.title, about, reports, kernels, columns: [...COLUMNS, GPU_COLUMN] };
}
