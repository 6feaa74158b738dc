// The table of kernels. It draws a window of its rows, which grows as either end comes into view.

const BATCH = 300;
/** In pixels: a letter of a name, and a column of names that is wide enough whatever they are. */
const [LETTER_WIDTH, WIDE_NAMES] = [7.6, 420];

class KernelTable {
  kernels = [];
  words = [];
  /** The index in `kernels` of the first row that is drawn. */
  start = 0;
  width = innerWidth;

  constructor(columns, { onSort, onChoose }) {
    const table = byId("kernels");
    Object.assign(this, { columns, table, body: table.tBodies[0], scroller: byId("scroller") });
    this.headings = columns.map((column) => this.heading(column, onSort));
    table.tHead.rows[0].append(...this.headings);
    table.style.setProperty("--figures", columns.length - 1);
    this.body.addEventListener("click", ({ target }) => {
      const row = target.closest("tr");
      if (row) onChoose(this.kernels[this.start + row.sectionRowIndex]);
    });
    this.scroller.addEventListener("scroll", () => this.grow());
    addEventListener("resize", () => this.refit());
  }

  heading(column, onSort) {
    const heading = make(column.isText ? "th.text" : "th", make("button", column.title));
    heading.scope = "col";
    heading.addEventListener("click", () => {
      const order = heading.getAttribute("aria-sort");
      const ascends = order ? order === "descending" : Boolean(column.isText || column.startsLow);
      for (const other of this.headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
      onSort(column, ascends);
    });
    return heading;
  }

  nameCell(kernel) {
    const [scope, base, rest] = kernel.label;
    const mark = hasWarning(kernel) && Object.assign(make("span.alarm", "! "), { role: "img", ariaLabel: "Warning:" });
    const where = [kernel.origin.file, kernel.copy && `copy ${kernel.copy}`, kernel.copy && place(kernel)];
    const lines = [rest, where.filter(Boolean).join(", ")].filter(Boolean).map((line) => make("div.faint", line));
    const title = make("div", mark, scope, scope && make("wbr"), make("b", base));
    return titled(kernel.demangled, make("td.name", title, lines, excerpts(kernel, this.words)));
  }

  row(index) {
    const kernel = this.kernels[index];
    const cells = this.columns.slice(1).map((column) => {
      const cell = make(column.isText ? "td.text" : "td", cellOf(column, kernel));
      cell.dataset.title = column.title;
      return cell;
    });
    return Object.assign(make("tr", this.nameCell(kernel), cells), { tabIndex: -1, ariaRowIndex: index + 2 });
  }

  rows(start, end) {
    return Array.from({ length: Math.min(end, this.kernels.length) - start }, (_, offset) => this.row(start + offset));
  }

  /** A name that has too little room beside the figures goes above them. Figures that still do not fit are stacked. */
  fit() {
    this.table.className = "";
    if (this.headings[0].offsetWidth < Math.min(this.longestName * LETTER_WIDTH, WIDE_NAMES)) this.table.className = "tiered";
    this.loosen();
  }

  loosen() {
    const overflows = () => this.scroller.scrollWidth > this.scroller.clientWidth;
    if (!this.table.className && overflows()) this.table.className = "tiered";
    if (overflows()) this.table.className = "stacked";
  }

  /** Rows change their height with the window's width. */
  refit() {
    if (this.width === innerWidth) return;
    this.width = innerWidth;
    this.fit();
    const pageTop = scrollY;
    if (this.current) this.reveal(this.current, false);
    scrollTo(0, pageTop);
  }

  grow() {
    const { scroller, body } = this;
    const end = this.start + body.rows.length;
    if (end < this.kernels.length && scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) {
      body.append(...this.rows(end, end + BATCH));
    }
    if (this.start > 0 && scroller.scrollTop < scroller.clientHeight) {
      const [top, height] = [scroller.scrollTop, scroller.scrollHeight];
      body.prepend(...this.rows(this.start - BATCH, this.start));
      this.start -= BATCH;
      scroller.scrollTop = top + scroller.scrollHeight - height;
    }
    this.loosen();
    byId("first").hidden = scroller.scrollTop < scroller.clientHeight;
  }

  drawAround(index) {
    this.start = index - (index % BATCH);
    this.body.replaceChildren(...this.rows(this.start, this.start + BATCH));
    this.fit();
    this.scroller.scrollTop = 0;
  }

  /** Takes other rows. `mark` draws them. */
  list(kernels, words) {
    Object.assign(this, { kernels, words, start: 0 });
    // The first list has every kernel, so a filter does not change the layout.
    this.longestName ??= kernels.reduce((most, kernel) => Math.max(most, labelText(kernel).length), 0);
    this.table.ariaRowCount = kernels.length + 1;
    this.body.replaceChildren();
  }

  /** Marks a kernel's row, or none, and brings it into view. */
  mark(kernel) {
    const index = Math.max(this.kernels.indexOf(kernel), 0);
    const hadFocus = this.body.contains(document.activeElement);
    const isFar = !this.body.rows[index - this.start];
    if (isFar) this.drawAround(index);
    this.current?.removeAttribute("aria-current");
    if (this.current) this.current.tabIndex = -1;
    const row = (this.current = this.body.rows[index - this.start]);
    if (row) {
      row.tabIndex = 0;
      if (kernel) row.setAttribute("aria-current", "true");
      if (hadFocus) this.focus();
      this.reveal(row, isFar);
    }
    this.grow();
  }

  reveal(row, isCentred) {
    const { scroller } = this;
    scroller.style.scrollPaddingTop = `${this.table.tHead.offsetHeight}px`;
    const below = row.getBoundingClientRect().bottom - scroller.getBoundingClientRect().bottom;
    if (isCentred && below > 0) scroller.scrollTop += below + scroller.clientHeight / 3;
    row.scrollIntoView({ block: "nearest" });
  }

  focus() {
    this.current?.focus({ preventScroll: true });
  }

  rowsInView() {
    return Math.max(Math.floor(this.scroller.clientHeight / (this.current?.offsetHeight || Infinity)) - 1, 1);
  }
}
