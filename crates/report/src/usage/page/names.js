// Short labels for long names.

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
