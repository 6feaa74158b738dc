// The table of kernels.

/** The table gets this many more rows whenever its end comes into view. */
const BATCH = 300;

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
