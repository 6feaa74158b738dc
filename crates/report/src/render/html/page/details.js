// The panel of the selected kernel.

const NO_CAUSES = "A binary does not tell which function or variable causes a figure. The plugin's report does.";
const NOT_COMPILED = "Not compiled: the back end failed on this kernel, so it has no figures.";

function figuresView({ declared, needed, bounds }) {
  const row = (title, figures, signs) =>
    make(
      "tr",
      make("th.text", title),
      ["vgprs", "agprs", "sgprs"].map((field) => make("td", signs("registers") + figures[field])),
      make("td", signs("lds") + number(figures.lds_bytes)),
      make("td", signs("stack") + number(figures.stack_bytes)),
      make("td", figures.dynamic_stack ? "yes" : "no"),
    );
  const headings = ["", "VGPRs", "AGPRs", "SGPRs", "LDS", "Stack", "Dynamic"].map((title) => make("th", title));
  return make(
    "table.figures",
    make("tr", headings),
    row("Declared", declared, () => ""),
    needed && row("Needed", needed, (figure) => SIGNS[bounds[figure]]),
  );
}

function namesView(kernel) {
  const { name, demangled } = kernel;
  const isLong = demangled.length > 160;
  const names = [isLong && demangled, demangled !== name && name].filter(Boolean);
  return [
    make("h2", titleOf(kernel)),
    demangled !== name && make("p.code", isLong ? `${demangled.slice(0, 159)}…` : demangled),
    make("p.faint", [place(kernel), kernel.gpu, kernel.origin.module].filter(Boolean).join(", ")),
    names.length > 0 && make("details", make("summary", "Full names"), names.map((text) => make("p.code", text))),
  ];
}

function findingsView({ findings }, severity) {
  const heading = severity === "note" ? "Note: " : "Warning: ";
  const view = ({ kind, message }) => make(`p.${severity}`, make("b", heading), `${message} [${kind.replaceAll("_", "-")}]`);
  return findings.filter((finding) => finding.severity === severity).map(view);
}

function spillsView({ spills }) {
  const kinds = (vgprs, sgprs) => [vgprs > 0 && counted(vgprs, "VGPR"), sgprs > 0 && counted(sgprs, "SGPR")].filter(Boolean).join(" and ");
  const [own, callee] = [kinds(spills.vgprs, spills.sgprs), kinds(spills.callee_vgprs, spills.callee_sgprs)];
  const text = [own && `It spills ${own}.`, callee && `A callee spills up to ${callee}.`].filter(Boolean).join(" ");
  return text && make("p.spills", make(spills.vgprs > 0 ? "span.alarm" : "span", text));
}

function pressureView({ pressureLines = [] }) {
  return pressureLines.length ? [make("h3", "Register pressure"), adviceList(pressureLines)] : [];
}

function scratchView({ scratchLines = [] }) {
  return scratchLines.length ? [make("h3", "In scratch memory"), make("ul.scratch", scratchLines.map((line) => make("li", line)))] : [];
}

function racesView({ raceSummary }) {
  return raceSummary ? [make("h3", "Races"), make("p.note", `${raceSummary[0].toUpperCase()}${raceSummary.slice(1)}.`)] : [];
}

function detailsView(kernel) {
  const { functions } = kernel.origin;
  if (kernel.hasFailed) return [...namesView(kernel), make("p.warning", NOT_COMPILED)].filter(Boolean);
  return [
    ...namesView(kernel),
    ...findingsView(kernel, "warning"),
    figuresView(kernel),
    spillsView(kernel),
    ...findingsView(kernel, "note"),
    ...occupancyView(kernel),
    ...pressureView(kernel),
    ...scratchView(kernel),
    ...(kernel.paths ? [...ldsView(kernel, functions), ...banksView(kernel), ...racesView(kernel), ...pathsView(kernel, functions)] : [make("p.note", NO_CAUSES)]),
  ].filter(Boolean);
}

function missingView({ name, gpu, file, copy }) {
  const where = [gpu && ` for ${gpu}`, file && ` in ${file}`, copy && `, copy ${copy}`];
  const message = make("p.warning", "This report has no kernel ", make("span.code", name), where, ". Choose one from the table.");
  return Object.assign(message, { role: "alert" });
}
