// Which kernel is selected. Keeps the filter, the table, the details and the address in step.

class KernelSelection {
  /** Whether the user picked the selected kernel, by its row or by a link. */
  isPicked = false;

  constructor({ kernels, columns }) {
    Object.assign(this, { kernels, initial: kernels[0], filter: byId("filter") });
    this.address = new Address(() => this.followLink());
    this.table = new KernelTable(columns, {
      onSort: (column, ascends) => this.sort(column, ascends),
      onChoose: (kernel) => {
        this.isPicked = true;
        this.choose(kernel);
      },
    });
    this.filter.addEventListener("input", () => this.refilter());
    byId("first").addEventListener("click", () => {
      this.choose(this.shown[0]);
      this.table.focus();
    });
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("keyup", () => this.releaseKey());
    this.list();
    this.followLink();
  }

  list() {
    const words = wordsOf(this.filter.value);
    this.shown = words.length ? this.kernels.filter((kernel) => matches(kernel, words)) : this.kernels;
    this.table.list(this.shown, words);
    byId("shown").textContent = `${number(this.shown.length)} of ${number(this.kernels.length)} kernels`;
  }

  /** `absence` is what the details say if there is no kernel. */
  select(kernel, absence = make("p.faint", "No kernel to show.")) {
    if (!kernel || kernel !== this.selected) {
      byId("details").replaceChildren(...(kernel ? detailsView(kernel) : [absence]));
      byId("details").scrollTop = 0;
    }
    this.selected = kernel;
    this.lastSelected = kernel ?? this.lastSelected;
    this.table.mark(kernel);
  }

  choose(kernel, isPassing = false) {
    this.select(kernel);
    if (kernel) this.address.show(kernel, isPassing);
  }

  refilter() {
    this.list();
    const text = this.filter.value.trim();
    const named = this.shown.filter((kernel) => isNamed(kernel, text));
    const candidates = named.length ? named : this.shown;
    const isKept = candidates.includes(this.lastSelected);
    this.isPicked &&= isKept || !candidates.length;
    this.choose(isKept ? this.lastSelected : candidates[0], true);
  }

  sort(column, ascends) {
    sortKernels(this.kernels, column, ascends);
    this.list();
    if (this.isPicked || !this.selected) this.table.mark(this.selected);
    else if (location.hash) this.choose(this.shown[0], true);
    else this.select(this.shown[0]);
  }

  followLink() {
    const link = location.hash && readLink(location.hash);
    const kernel = link ? findLinked(this.kernels, link) : this.initial;
    this.isPicked = Boolean(link);
    if (link && !kernel) {
      const message = missingView(link);
      this.select(undefined, message);
      return message.scrollIntoView({ block: "nearest" });
    }
    if (!this.shown.includes(kernel)) {
      this.filter.value = "";
      this.list();
    }
    this.select(kernel);
  }

  /** How many rows a key moves by. Outside the table, only the arrows are ours. */
  stride({ key, target }) {
    const arrows = { ArrowDown: 1, ArrowUp: -1 };
    if (!byId("scroller").contains(target)) return arrows[key];
    const page = this.table.rowsInView();
    return { ...arrows, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[key];
  }

  press(event) {
    const { target } = event;
    const isModified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.isComposing;
    if (isModified || target.closest?.("#details, header") || !this.shown.length) return;
    if (event.key === "Enter" && target === this.filter) return this.table.focus();
    const stride = this.stride(event);
    if (!stride) return;
    event.preventDefault();
    this.isPicked = true;
    const kernel = this.shown[Math.min(Math.max(this.shown.indexOf(this.selected) + stride, 0), this.shown.length - 1)];
    // Browsers ignore a flood of new addresses, so a key that is held writes one when it is let go.
    this.isKeyHeld = event.repeat;
    if (this.isKeyHeld) this.select(kernel);
    else this.choose(kernel, true);
    if (target === this.filter) byId("spoken").textContent = labelText(kernel);
    else this.table.focus();
  }

  releaseKey() {
    if (this.isKeyHeld) this.choose(this.selected, true);
    this.isKeyHeld = false;
  }
}
