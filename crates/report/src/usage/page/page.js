"use strict";

const LIMITERS = {
  hardware: "hardware",
  vgprs: "VGPRs",
  sgprs: "SGPRs",
  lds: "LDS",
  workgroup_size: "group size",
  waves_per_eu: "waves-per-eu",
  other: "other",
};
const NO_CAUSES = "A binary does not tell which function or variable causes a figure. The plugin's report does.";
const SIGNS = { exact: "", at_least: "≥", at_most: "≤" };
/** The table gets this many more rows whenever its end comes into view. */
const BATCH = 300;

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
const limiters = (kernel) => kernel.occupancy?.limiters.map((limiter) => LIMITERS[limiter]).join(", ") ?? "?";
const spilled = ({ spills }) => spills.sgprs + spills.vgprs;
const spilledInCallee = ({ spills }) => (spills.callee_sgprs ?? 0) + (spills.callee_vgprs ?? 0);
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
  const sorted = [...new Set(names.map((name) => name.join("")))].sort();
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
  if (needed === undefined) return shown;
  return [shown, make(needed > declared ? "span.alarm" : "span.faint", ` (${SIGNS[bound]}${number(needed)})`)];
}

const registerColumn = (title, field) => ({
  title,
  key: (k) => k.declared[field],
  cell: (k) => beside(k.declared[field], k.needed?.[field], k.bounds.registers),
});

const COLUMNS = [
  { title: "Kernel", isText: true, key: (k) => k.label.rank },
  {
    title: "Waves",
    startsLow: true,
    key: (k) => k.occupancy?.waves ?? 0,
    cell: ({ occupancy: it, bounds }) =>
      it ? [`${SIGNS[bounds.occupancy]}${it.waves}/${it.max_waves}`, meter(it.waves, it.max_waves)] : "?",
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
    key: (k) => Math.max(k.declared.stack_bytes, k.needed?.stack_bytes ?? 0),
    cell: (k) => beside(k.declared.stack_bytes, k.needed?.stack_bytes, k.bounds.stack, k.declared.dynamic_stack),
  },
  {
    title: "Spills",
    key: (k) => spilled(k) + spilledInCallee(k),
    cell: (k) => [spilled(k), spilledInCallee(k) > 0 && make("span.faint", ` / ${spilledInCallee(k)}`)],
  },
];
const GPU_COLUMN = { title: "GPU", isText: true, key: (k) => k.origin.gpu, cell: (k) => k.origin.gpu };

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

function showHeader({ title, about, reports, kernels }) {
  document.title = `Resource usage of ${title}`;
  byId("module").append(`of ${title}`);
  const warned = kernels.filter(hasWarning).length;
  byId("origin").append(
    about,
    make("span.alarm", warned > 0 && ` — ${warned} ${warned === 1 ? "kernel declares" : "kernels declare"} too little`),
  );
  const alerts = reports.flatMap(({ warnings = [], back_end_errors = [], functions = [] }) => [
    ...warnings,
    ...back_end_errors.map((error) => `Back end: ${error}`),
    ...functions.filter((f) => f.kind === "failed_kernel").map((f) => `Not compiled: ${f.demangled}`),
  ]);
  byId("alerts").append(make("div", [...new Set(alerts)].map((alert) => make("p.warning", alert))));
}

class KernelTable {
  constructor({ kernels, columns }) {
    Object.assign(this, { kernels, columns, body: byId("kernels").tBodies[0], names: new Map() });
    this.headings = columns.map((column) => this.heading(column));
    byId("kernels").tHead.rows[0].append(...this.headings);
    byId("filter").addEventListener("input", () => this.refresh());
    const scroller = byId("scroller");
    scroller.addEventListener("scroll", () => {
      if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) this.extend();
    });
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
      for (const kernel of this.kernels) kernel.key = column.key(kernel);
      this.kernels.sort((a, b) => (ascends ? 1 : -1) * ((a.key > b.key) - (a.key < b.key)));
      this.refresh();
    });
    return heading;
  }

  row(kernel) {
    const [base, rest] = kernel.label;
    const mark = hasWarning(kernel) && make("span.alarm", "! ");
    const name = make("td.name", make("div", mark, make("b", base)), make("div.faint", rest));
    const cells = this.columns.slice(1).map((column) => make(column.isText ? "td.text" : "td", column.cell(kernel)));
    const row = make("tr", titled(kernel.demangled, name), cells);
    row.tabIndex = -1;
    row.addEventListener("click", () => {
      this.select(kernel);
      history.replaceState(null, "", `#${kernel.link}`);
    });
    row.addEventListener("keydown", (event) => {
      if (event.key === "ArrowDown" && !row.nextElementSibling) this.extend();
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
      if (!next) return;
      event.preventDefault();
      next.click();
      next.focus();
    });
    return row;
  }

  rowOf(kernel) {
    return (kernel.row ??= this.row(kernel));
  }

  extend() {
    const count = this.body.rows.length;
    this.body.append(...this.shown.slice(count, count + BATCH).map((kernel) => this.rowOf(kernel)));
  }

  matches(kernel, words) {
    // Kept for each name, not for each kernel: a library has every name once for each GPU.
    if (!this.names.has(kernel.label)) this.names.set(kernel.label, `${kernel.demangled} ${kernel.name}`.toLowerCase());
    const { gpu, module } = kernel.origin;
    kernel.facts ??= [limiters(kernel), hasWarning(kernel) ? "warning" : "", module && gpu, module].join(" ").toLowerCase();
    return words.every((word) => kernel.facts.includes(word) || this.names.get(kernel.label).includes(word));
  }

  refresh() {
    const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
    this.shown = words.length ? this.kernels.filter((kernel) => this.matches(kernel, words)) : this.kernels;
    this.body.replaceChildren();
    this.extend();
    byId("scroller").scrollTop = 0;
    byId("shown").textContent = `${number(this.shown.length)} of ${number(this.kernels.length)} kernels`;
    if (!this.shown.includes(this.selected)) this.select(this.shown[0]);
  }

  followLink() {
    const linked = this.kernels.find((kernel) => `#${kernel.link}` === location.hash);
    if (!linked) return;
    this.select(linked);
    // A row far down is not worth drawing all those before it.
    const index = this.shown.indexOf(linked);
    while (index < 10 * BATCH && index >= this.body.rows.length) this.extend();
    linked.row.scrollIntoView({ block: "nearest" });
  }

  select(kernel) {
    this.selected?.row.removeAttribute("aria-current");
    if (this.selected) this.selected.row.tabIndex = -1;
    this.selected = kernel;
    byId("details").replaceChildren(...(kernel ? detailsView(kernel) : [make("p.faint", "No kernel to show.")]));
    byId("details").scrollTop = 0;
    if (!kernel) return;
    this.rowOf(kernel).setAttribute("aria-current", "true");
    kernel.row.tabIndex = 0;
  }
}

addEventListener("DOMContentLoaded", () => {
  const build = load(JSON.parse(byId("report").textContent));
  showHeader(build);
  new KernelTable(build);
});
