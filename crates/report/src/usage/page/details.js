// The panel of the selected kernel.

const NO_CAUSES = "A binary does not tell which function or variable causes a figure. The plugin's report does.";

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

function detailsView(kernel) {
  const { functions, module } = kernel.origin;
  const isLong = kernel.demangled.length > 160;
  const names = [isLong && kernel.demangled, kernel.demangled !== kernel.name && kernel.name].filter(Boolean);
  const findings = (severity) =>
    kernel.findings
      .filter((finding) => finding.severity === severity)
      .map(({ message }) => make(`p.${severity}`, make("b", severity === "note" ? "Note: " : "Warning: "), message));
  return [
    make("h2", parts(kernel)[0]),
    kernel.demangled !== kernel.name && make("p.code", isLong ? `${kernel.demangled.slice(0, 159)}…` : kernel.demangled),
    make("p.faint", [place(kernel), kernel.processor, module].filter(Boolean).join(", ")),
    names.length > 0 && make("details", make("summary", "Full names"), names.map((name) => make("p.code", name))),
    ...findings("warning"),
    figuresView(kernel),
    ...findings("note"),
    ...occupancyView(kernel),
    ...(kernel.paths ? [...ldsView(kernel, functions), ...pathsView(kernel, functions)] : [make("p.note", NO_CAUSES)]),
  ].filter(Boolean);
}
