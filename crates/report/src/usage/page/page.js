"use strict";

const LIMITERS = {
  hardware: "hardware",
  vgprs: "VGPRs",
  sgprs: "SGPRs",
  lds: "LDS",
  workgroup_size: "group size",
  waves_per_eu: "waves-per-eu",
};
const SIGNS = { exact: "", at_least: "≥", at_most: "≤" };

/** Makes an element from "tag.class". Strings among the children become text, never markup. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat()) if (child || child === 0) element.append(child);
  return element;
}

const titled = (title, element) => Object.assign(element, { title });
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");
const percent = (part, whole) => `${(100 * part) / Math.max(whole, 1)}%`;
const place = ({ source }) => (source ? `${source.file}:${source.line}` : "");
const limiters = (kernel) => kernel.occupancy.limiters.map((limiter) => LIMITERS[limiter]).join(", ");
const hasWarning = (kernel) => kernel.findings.some((finding) => finding.severity === "warning");

function meter(part, whole) {
  const bar = make("span");
  bar.style.width = percent(part, whole);
  return make("span.meter", bar);
}

/** A demangled name as its unqualified name and the arguments that follow it. */
function splitName(name) {
  let [depth, start, end] = [0, 0, 0];
  for (let i = 0; i < name.length; i++) {
    if (depth === 0 && name.startsWith("operator", i)) return [name.slice(i), ""];
    if ("<(".includes(name[i])) depth++;
    else if (">)".includes(name[i])) depth--;
    else if (depth === 0 && name.startsWith("::", i)) start = end = ++i + 1;
    else if (depth === 0 && name[i] === " " && end === i) start = end = i + 1;
    else if (depth === 0 && end === i) end++;
  }
  return end > start ? [name.slice(start, end), name.slice(end)] : [name, ""];
}

const parts = (symbol) => (symbol.demangled === symbol.name ? [symbol.name, ""] : splitName(symbol.demangled));

function shortName(symbol) {
  const [base, rest] = parts(symbol);
  return titled(symbol.demangled, make("span.code", base, make("span.faint", rest.slice(0, 200))));
}

/** Instances of one template differ late in their names, so each is shown from where it begins to differ. */
function distinctNames(kernels) {
  const common = (a = "", b = "") => {
    let length = 0;
    while (length < a.length && a[length] === b[length]) length++;
    return length;
  };
  const names = kernels.map(parts);
  const sorted = names.map((name) => name.join("")).sort();
  const shared = new Map(sorted.map((s, i) => [s, Math.max(common(s, sorted[i - 1]), common(s, sorted[i + 1]))]));
  return names.map(([base, rest]) => {
    const same = rest.slice(0, Math.max(shared.get(base + rest) - base.length, 0));
    const cut = Math.max(same.lastIndexOf(" "), same.lastIndexOf("<"), same.lastIndexOf(":")) + 1;
    return [base, cut > 16 ? `${rest[0]}…${rest.slice(cut)}` : rest];
  });
}

function beside(declared, needed, bound, isDynamic = false) {
  const shown = number(declared) + (isDynamic ? "+" : "");
  if (declared === needed && bound === "exact" && !isDynamic) return shown;
  return [shown, make(needed > declared ? "span.alarm" : "span.faint", ` (${SIGNS[bound]}${number(needed)})`)];
}

const registerColumn = (title, field) => ({
  title,
  key: (k) => k.declared[field],
  cell: (k) => beside(k.declared[field], k.needed[field], k.bounds.registers),
});

const COLUMNS = [
  { title: "Kernel", isText: true, key: (k) => k.label.join("") },
  {
    title: "Waves",
    startsLow: true,
    key: (k) => k.occupancy.waves,
    cell: ({ occupancy, bounds }) => [
      `${SIGNS[bounds.occupancy]}${occupancy.waves}/${occupancy.max_waves}`,
      meter(occupancy.waves, occupancy.max_waves),
    ],
  },
  { title: "Limiter", isText: true, key: limiters, cell: limiters },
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
    key: (k) => Math.max(k.declared.stack_bytes, k.needed.stack_bytes),
    cell: (k) => beside(k.declared.stack_bytes, k.needed.stack_bytes, k.bounds.stack, k.declared.dynamic_stack),
  },
  {
    title: "Spills",
    key: ({ spills }) => spills.sgprs + spills.vgprs + spills.callee_sgprs + spills.callee_vgprs,
    cell: ({ spills, paths }) => [
      spills.sgprs + spills.vgprs,
      paths.spills.length > 0 && make("span.faint", ` / ${spills.callee_sgprs + spills.callee_vgprs}`),
    ],
  },
];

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
    row("Needed", needed, (figure) => SIGNS[bounds[figure]]),
  );
}

function occupancyView(kernel) {
  const { waves, max_waves, advice, min_workgroup_size: least, max_workgroup_size: most, wave_size } = kernel.occupancy;
  const sizes = least === most ? most : `${least} to ${most}`;
  return [
    make("h3", `Occupancy: ${SIGNS[kernel.bounds.occupancy]}${waves} of ${max_waves} waves a SIMD`),
    make(
      "p",
      advice && [`Limited by ${limiters(kernel)}: `, make("b", advice)],
      make("div.faint", `Work-groups of ${sizes}, waves of ${wave_size}`),
    ),
  ];
}

/** Puts each variable in the first lane where it overlaps nothing. They come by ascending offset. */
function lanesOf(variables) {
  const lanes = [[]];
  for (const variable of variables) {
    const fits = (lane) => !lane.length || lane.at(-1).offset + lane.at(-1).size <= variable.offset;
    (lanes.find(fits) ?? lanes[lanes.push([]) - 1]).push(variable);
  }
  return lanes;
}

function ldsView({ lds, declared, bounds }, functions) {
  const whole = Math.max(declared.lds_bytes, lds.mapped_bytes);
  const heading = make("h3", `LDS: ${number(declared.lds_bytes)} bytes`, bounds.lds !== "exact" && ", and more at launch");
  if (!whole && !lds.variables.length) return [heading];
  // Steps of the golden angle keep neighbours apart in colour.
  const hues = new Map(lds.variables.map((variable, index) => [variable, 215 + 137.5 * index]));
  const paint = (variable, element) => {
    element.style.setProperty("--hue", hues.get(variable));
    element.classList.toggle("unreached", !variable.path.length);
    return element;
  };
  const span = (element, { offset, size }, name) => {
    Object.assign(element.style, { left: percent(offset, whole), width: percent(size, whole) });
    element.append(size / whole > 0.07 ? name : "");
    return titled(`${name}: ${number(size)} bytes at ${number(offset)}`, element);
  };
  const block = (variable) => span(paint(variable, make("div.block")), variable, parts(variable)[0]);
  const lanes = lanesOf(lds.variables.filter((v) => !v.dynamic)).map((lane) => make("div.lane", lane.map(block)));
  const unmapped = { offset: lds.mapped_bytes, size: declared.lds_bytes - lds.mapped_bytes };
  if (unmapped.size > 0) lanes[0].append(span(make("div.block.unmapped"), unmapped, "the back end's own"));

  const row = (variable) => {
    const steps = variable.path.map((step) => (step.omitted_before ? "… → " : "") + parts(functions.get(step.function))[0]);
    const partners = variable.shares_with.map((index) => parts(lds.variables[index])[0]);
    const facts = [
      steps.length ? steps.join(" → ") : "never reached",
      variable.looked_up && "found through a table",
      partners.length && `shares bytes with ${partners.join(", ")}`,
    ];
    return make(
      "tr",
      make("td", number(variable.offset)),
      make("td", variable.dynamic ? "dynamic" : number(variable.size)),
      make(
        "td.text",
        paint(variable, make("span.swatch")),
        shortName(variable),
        make("span.faint", ` ${place(variable)}`),
        make("div.faint", facts.filter(Boolean).join("; ")),
      ),
    );
  };
  const headings = make("tr", make("th", "Offset"), make("th", "Bytes"), make("th.text", "Variable, and the path that reaches it"));
  const ticks = [0, whole / 2, whole].map((tick) => make("span", number(Math.round(tick))));
  return [
    heading,
    whole > 0 && make("div.map", lanes, make("div.axis", ticks)),
    lds.variables.length > 0 && make("table.variables", headings, lds.variables.map(row)),
    lds.omitted_variables > 0 && make("p.note", `${number(lds.omitted_variables)} smaller variables are not shown.`),
    ...lds.overlay_notes.map((note) => make("p.note", note)),
  ];
}

function pathView(title, steps, figure, functions) {
  const own = (step) => functions.get(step.function).own;
  const most = Math.max(...steps.map((step) => (own(step) ? figure(own(step)) : 0)));
  const rows = steps.flatMap((step, index) => {
    const symbol = functions.get(step.function);
    const facts = [place(symbol), step.through_pointer && "by pointer", step.in_cycle && "in a cycle"];
    const name = [index > 0 && "→ ", shortName(symbol), make("div.faint", facts.filter(Boolean).join(", "))];
    const value = own(step) ? [number(figure(own(step))), meter(figure(own(step)), most)] : "not measured";
    const gap = step.omitted_before ? [make("tr", make("td.text.faint", `${step.omitted_before} more calls`), make("td"))] : [];
    return [...gap, make("tr", make("td.text", name), make("td", value))];
  });
  return [make("h3", title), make("table.path", rows)];
}

function pathsView({ paths, needed }, functions) {
  const views = [
    [needed.stack_bytes > 0, "Deepest stack, with each frame's bytes", paths.stack, (own) => own.frame_bytes],
    [true, "Most VGPRs", paths.vgprs, (own) => own.vgprs],
    [needed.agprs > 0, "Most AGPRs", paths.agprs, (own) => own.agprs],
    [paths.sgprs.length > 1, "Most SGPRs", paths.sgprs, (own) => own.sgprs],
    [paths.spills.length > 0, "Most spills in a callee", paths.spills, (own) => own.vgpr_spills + own.sgpr_spills],
  ];
  return views.filter(([isShown]) => isShown).flatMap(([, ...view]) => pathView(...view, functions));
}

function detailsView(kernel, functions) {
  const isLong = kernel.demangled.length > 160;
  const names = [isLong && kernel.demangled, kernel.demangled !== kernel.name && kernel.name].filter(Boolean);
  const findings = (severity) =>
    kernel.findings
      .filter((finding) => finding.severity === severity)
      .map(({ message }) => make(`p.${severity}`, make("b", severity === "note" ? "Note: " : "Warning: "), message));
  return [
    make("h2", parts(kernel)[0]),
    kernel.demangled !== kernel.name && make("p.code", isLong ? `${kernel.demangled.slice(0, 159)}…` : kernel.demangled),
    make("p.faint", [place(kernel), kernel.processor].filter(Boolean).join(", ")),
    names.length > 0 && make("details", make("summary", "Full names"), names.map((name) => make("p.code", name))),
    ...findings("warning"),
    figuresView(kernel),
    ...findings("note"),
    ...occupancyView(kernel),
    ...ldsView(kernel, functions),
    ...pathsView(kernel, functions),
  ].filter(Boolean);
}

function showHeader(report) {
  document.title = `Resource usage of ${report.module}`;
  byId("module").append(`of ${report.module}`);
  const warned = report.kernels.filter(hasWarning).length;
  byId("origin").append(
    `${report.target}, LLVM ${report.llvm_version}, ${report.producer}`,
    make("span.alarm", warned > 0 && ` — ${warned} ${warned === 1 ? "kernel declares" : "kernels declare"} too little`),
  );
  const failed = report.functions.filter((f) => f.kind === "failed_kernel").map((f) => `Not compiled: ${f.demangled}`);
  const alerts = [...report.warnings, ...report.back_end_errors.map((error) => `Back end: ${error}`), ...failed];
  byId("alerts").append(make("div", alerts.map((alert) => make("p.warning", alert))));
}

class KernelTable {
  constructor(report) {
    this.functions = new Map(report.functions.map((f) => [f.name, f]));
    this.body = byId("kernels").tBodies[0];
    this.headings = COLUMNS.map((column) => this.heading(column));
    byId("kernels").tHead.rows[0].append(...this.headings);
    const labels = distinctNames(report.kernels);
    this.kernels = report.kernels.map((kernel, index) => ({ ...kernel, label: labels[index] }));
    for (const kernel of this.kernels) kernel.row = this.row(kernel);
    // The kernels that most need a look come first.
    this.kernels.sort((a, b) => hasWarning(b) - hasWarning(a) || a.occupancy.waves - b.occupancy.waves);
    byId("filter").addEventListener("input", () => this.refresh());
    addEventListener("hashchange", () => this.followLink());
    this.refresh();
    this.followLink();
  }

  heading(column) {
    const heading = make(column.isText ? "th.text" : "th", make("button", column.title));
    heading.addEventListener("click", () => {
      const order = heading.getAttribute("aria-sort");
      const ascends = order ? order === "descending" : Boolean(column.isText || column.startsLow);
      for (const other of this.headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
      const compare = column.isText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
      this.kernels.sort((a, b) => (ascends ? 1 : -1) * compare(column.key(a), column.key(b)));
      this.refresh();
    });
    return heading;
  }

  row(kernel) {
    const [base, rest] = kernel.label;
    const mark = hasWarning(kernel) && make("span.alarm", "! ");
    const name = make("td.name", make("div", mark, make("b", base)), make("div.faint", rest));
    const cells = COLUMNS.slice(1).map((column) => make(column.isText ? "td.text" : "td", column.cell(kernel)));
    const row = make("tr", titled(kernel.demangled, name), cells);
    row.tabIndex = -1;
    row.addEventListener("click", () => {
      this.select(kernel);
      history.replaceState(null, "", `#${encodeURIComponent(kernel.name)}`);
    });
    row.addEventListener("keydown", (event) => {
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
      if (!next) return;
      event.preventDefault();
      next.click();
      next.focus();
    });
    return row;
  }

  refresh() {
    const words = byId("filter").value.toLowerCase().split(/\s+/);
    const text = (k) => [k.demangled, k.name, limiters(k), hasWarning(k) ? "warning" : ""].join(" ").toLowerCase();
    const shown = this.kernels.filter((kernel) => words.every((word) => text(kernel).includes(word)));
    this.body.replaceChildren();
    for (const kernel of shown) this.body.append(kernel.row);
    byId("scroller").scrollTop = 0;
    byId("shown").textContent = `${shown.length} of ${this.kernels.length} kernels`;
    if (!shown.includes(this.selected)) this.select(shown[0]);
  }

  followLink() {
    const linked = this.kernels.find((kernel) => `#${encodeURIComponent(kernel.name)}` === location.hash);
    if (!linked) return;
    this.select(linked);
    linked.row.scrollIntoView({ block: "nearest" });
  }

  select(kernel) {
    this.selected?.row.removeAttribute("aria-current");
    if (this.selected) this.selected.row.tabIndex = -1;
    this.selected = kernel;
    byId("details").replaceChildren(...(kernel ? detailsView(kernel, this.functions) : [make("p.faint", "No kernel to show.")]));
    byId("details").scrollTop = 0;
    kernel?.row.setAttribute("aria-current", "true");
    if (kernel) kernel.row.tabIndex = 0;
  }
}

addEventListener("DOMContentLoaded", () => {
  const report = JSON.parse(byId("report").textContent);
  showHeader(report);
  new KernelTable(report);
});
