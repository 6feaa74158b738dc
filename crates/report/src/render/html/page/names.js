// Names as the page shows them. A symbol's label is [scope, unqualified name, arguments], and no other symbol has it.

const byText = new Intl.Collator("en", { numeric: true }).compare;
const titleOf = ({ label: [scope, base] }) => scope + base;
const labelText = ({ label }) => label.join("");

/** The title alone, unless another of `symbols` has it too. */
function titlesAmong(symbols) {
  const counts = new Map();
  for (const symbol of symbols) counts.set(titleOf(symbol), (counts.get(titleOf(symbol)) ?? 0) + 1);
  return (symbol) => (counts.get(titleOf(symbol)) > 1 ? labelText(symbol) : titleOf(symbol));
}

function shortName(symbol) {
  return titled(symbol.demangled, make("span.code", titleOf(symbol), make("span.faint", symbol.label[2])));
}

/** Maps each path to its shortest ending, in whole components, that no other path has. */
function shortPaths(paths) {
  const endings = (path) => path.split("/").map((_, index, components) => components.slice(-1 - index).join("/"));
  const [distinct, counts] = [[...new Set(paths)], new Map()];
  for (const ending of distinct.flatMap(endings)) counts.set(ending, (counts.get(ending) ?? 0) + 1);
  return new Map(distinct.map((path) => [path, endings(path).find((ending) => counts.get(ending) === 1) ?? path]));
}
