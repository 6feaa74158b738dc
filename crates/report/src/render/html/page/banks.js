// The selected kernel's LDS bank conflicts, and a chart of lanes against banks for the chosen one.

const BANK_WORD = 4;

/** Each word that a lane touches. Only those that are `counted` are served together. */
function touchedWords({ addresses, bytes, banks, phase }) {
  return addresses.flatMap((address, lane) => {
    if (address === null) return [];
    const first = Math.floor(address / BANK_WORD);
    const length = Math.ceil((address + Math.min(bytes, 16)) / BANK_WORD) - first;
    const isCounted = !phase || phase.includes(lane);
    return Array.from({ length }, (_, step) => ({ lane, address, word: first + step, bank: (first + step) % banks, isCounted }));
  });
}

/** Such as "0–3, 20–23". */
function laneRanges(lanes) {
  const starts = lanes.filter((lane) => !lanes.includes(lane - 1));
  const ends = lanes.filter((lane) => !lanes.includes(lane + 1));
  return starts.map((start, index) => (start === ends[index] ? start : `${start}–${ends[index]}`)).join(", ");
}

function bankChart({ lanes, ways }) {
  const [words, width, height] = [touchedWords(lanes), lanes.addresses.length, lanes.banks];
  const byBank = new Map();
  for (const { bank, word, isCounted } of words) if (isCounted) byBank.set(bank, (byBank.get(bank) ?? new Set()).add(word));
  const depthOf = (bank) => byBank.get(bank)?.size ?? 0;
  const deepest = Math.max(...[...byBank.keys()].map(depthOf));
  const inRow = (bank, element) => {
    Object.assign(element.style, { top: percent(bank, height), height: percent(1, height) });
    return element;
  };
  const inColumn = (lane, element) => {
    Object.assign(element.style, { left: percent(lane, width), width: percent(1, width) });
    return element;
  };
  const kind = (bank) => (depthOf(bank) > 1 ? "clash" : "served");
  const dot = ({ lane, address, bank, isCounted }) =>
    titled(`Lane ${lane}: byte ${number(address)}, bank ${bank}`, inColumn(lane, inRow(bank, make(`i.dot.${isCounted ? kind(bank) : "later"}`))));
  const bar = (bank) => {
    const element = titled(`Bank ${bank}: ${counted(depthOf(bank), "word")}`, inRow(bank, make(`i.${kind(bank)}`)));
    element.style.width = percent(depthOf(bank), deepest);
    return element;
  };
  const bands = (lanes.phase ?? []).map((lane) => inColumn(lane, make("i.band")));
  const chart = make(
    "div.bank-chart",
    make("div.banks", make("span", "0"), make("span", "Bank"), make("span", `${height - 1}`)),
    make("div.plot", bands, words.map(dot)),
    make("div.depths", [...byBank.keys()].map(bar)),
    make("div.axis", make("span", "0"), make("span", "Lane"), make("span", `${width - 1}`)),
    make("div.axis", make("span", "Words"), make("span", `${deepest}`)),
  );
  const fullest = `The fullest bank has ${counted(deepest, "different word")}`;
  const caption = lanes.phase
    ? `Lanes ${laneRanges(lanes.phase)} are served together. ${fullest} of theirs.`
    : `${fullest}. AMD has not documented which lanes are served together, but some take at least ${ways} turns.`;
  const meanings = [
    ["clash", "waits for another word in its bank"],
    ["served", "has its bank to itself"],
    lanes.phase && ["later", "is served in another turn"],
    lanes.phase && ["band", "lanes that are served together"],
  ];
  const key = make("ul.key", meanings.filter(Boolean).map(([name, meaning]) => make("li", make(`i.${name}`), meaning)));
  key.ariaLabel = "Key to the colours";
  return [Object.assign(chart, { role: "img", ariaLabel: "Lanes against banks" }), key, make("p.faint.caption", caption)];
}

function conflictsView(conflicts, variables) {
  const [title, chosen] = [titlesAmong(variables), make("div.chosen-conflict")];
  const show = (conflict) => chosen.replaceChildren(...bankChart(conflict), make("p.note", make("b", "Advice: "), conflict.advice));
  const choice = (conflict, index) => {
    const input = Object.assign(make("input"), { type: "radio", name: "conflict", checked: index === 0 });
    input.addEventListener("change", () => show(conflict));
    const names = conflict.variables.filter((at) => variables[at]).map((at) => title(variables[at]));
    const facts = [
      place(conflict),
      conflict.inlined_at && `inlined at ${place({ source: conflict.inlined_at })}`,
      (conflict.count > 1 ? `${conflict.count} × ` : "") + conflict.instruction,
      `loop depth ${conflict.loop_depth}`,
      conflict.launch && `in blocks of ${(conflict.launch.shape ?? [conflict.launch.block]).join("x").replace(/(x1)+$/, "")}`,
      conflict.assumes && ["in the first block", conflict.assumes.join(", ")].filter(Boolean).join(" if "),
    ];
    return make(
      "label",
      input,
      make("b", `${SIGNS[conflict.bound]}${conflict.ways} ways`),
      make("span", make("span.code", names.join(" or ") || conflict.variable), make("span.faint", ` ${facts.filter(Boolean).join(", ")}`)),
    );
  };
  show(conflicts[0]);
  return [Object.assign(make("div.conflicts", conflicts.map(choice)), { role: "radiogroup", ariaLabel: "Bank conflicts" }), chosen];
}

function banksView({ processor, unknownBanks, lds: { bank_conflicts: conflicts, bank_check: check, variables } }) {
  if (!check) return unknownBanks ? [make("h3", "Bank conflicts: not known"), make("p.note", `The ways are ${unknownBanks}.`)] : [];
  if (!check.accesses) return [];
  const all = `${number(check.accesses)} LDS access${check.accesses === 1 ? "" : "es"}`;
  const notes = [
    check.omitted_conflicts > 0 && `Not shown: ${counted(check.omitted_conflicts, "conflict")} no worse than these.`,
    conflicts.length > 0 && !check.block && "The block's size is not known, and is taken to fill whole waves.",
    unknownBanks && `The ways are ${unknownBanks}.`,
    !check.documented_gpu && `AMD has not documented how ${processor} serves LDS accesses, so there may be more conflicts.`,
  ];
  const unknown = check.unknown.reduce((sum, { accesses }) => sum + accesses, 0);
  const most = check.most_ways ? `up to ${check.most_ways} ways` : "any number of ways";
  const verdict = check.conflicting
    ? `${number(check.conflicting)} in ${all}`
    : unknown
      ? `not known for ${number(unknown)} of ${all}, which may have ${most}`
      : `none found in ${all}`;
  return [
    make("h3", `Bank conflicts: ${verdict}`),
    ...(conflicts.length ? conflictsView(conflicts, variables) : []),
    ...notes.filter(Boolean).map((note) => make("p.note", note)),
  ];
}
