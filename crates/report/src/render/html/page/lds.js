// The selected kernel's LDS map.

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
  const title = titlesAmong(lds.variables);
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
  const block = (variable) => span(paint(variable, make("div.block")), variable, title(variable));
  const lanes = lanesOf(lds.variables.filter((v) => !v.dynamic)).map((lane) => make("div.lane", lane.map(block)));
  const unmapped = { offset: lds.mapped_bytes, size: declared.lds_bytes - lds.mapped_bytes };
  if (unmapped.size > 0) lanes[0].append(span(make("div.block.unmapped"), unmapped, "the back end's own"));

  const row = (variable) => {
    const steps = variable.path.map((step) => (step.omitted_before ? "… → " : "") + titleOf(functions.get(step.function)));
    const partners = variable.shares_with.map((index) => title(lds.variables[index]));
    const facts = [
      variable.promoted ? phrases.promoted : steps.join(" → ") || "never reached",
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
    whole > 0 && Object.assign(make("div.map", lanes, make("div.axis", ticks)), { role: "img", ariaLabel: "Map of LDS" }),
    lds.variables.length > 0 && make("table.variables", headings, lds.variables.map(row)),
    lds.omitted_variables > 0 && make("p.note", `${number(lds.omitted_variables)} smaller variables are not shown.`),
    ...lds.overlay_notes.map((note) => make("p.note", note)),
  ];
}
