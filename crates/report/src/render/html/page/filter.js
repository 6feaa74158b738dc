// Which kernels the filter's words match, and why.

/** A shorter word, or a number, would match GPUs and files by chance. */
const SHORTEST_PLACE = 4;
/** Letters on each side of a match. */
const EXCERPT_MARGIN = 12;

const searchedName = (kernel) => kernel.demangled.replace(/^void /, "");

/** Kept for each label, not for each kernel: a library has every name once for each GPU. */
const lowerNames = new Map();

function isInName(kernel, word) {
  if (!lowerNames.has(kernel.label)) lowerNames.set(kernel.label, searchedName(kernel).toLowerCase());
  return lowerNames.get(kernel.label).includes(word);
}

function isFact(kernel, word) {
  const states = () => [hasWarning(kernel) && "warnings", worstConflict(kernel) && "banks conflicts"].filter(Boolean).join(" ");
  kernel.facts ??= ` ${limiters(kernel).replaceAll(",", "").toLowerCase()} ${states()} `;
  return kernel.facts.includes(` ${word} `) || kernel.facts.includes(` ${word}s `);
}

function isPlace({ gpu, origin: { module, file } }, word) {
  if (!module) return false;
  if (/[./]/.test(word) && /[a-z]/.test(word)) return module.toLowerCase().includes(word);
  return word.length >= SHORTEST_PLACE && /\D/.test(word) && `${gpu} ${file}`.toLowerCase().includes(word);
}

/** A mangled name counts only whole, as when it is pasted from a profiler. */
const isSymbol = ({ name }, word) => word.length === name.length && word === name.toLowerCase();

/** A label spells some parts in its own way. A plain word would match its tag by chance. */
const isInLabel = (kernel, word) => /\W/.test(word) && labelText(kernel).toLowerCase().includes(word);

/** A pasted name may start with the mark of a warning or a return type, and have parts left out. */
const wordsOf = (text) => text.replace(/^\s*(!\s+)?(void\s+(?=\S))?/, "").toLowerCase().split(/[\s…]+/).filter(Boolean);

const isNamed = (kernel, text) => kernel.demangled === text || labelText(kernel) === text;

function matches(kernel, words) {
  return words.every((word) => [isInName, isFact, isPlace, isSymbol, isInLabel].some((holds) => holds(kernel, word)));
}

/** The matches in parts of the name that its label leaves out, each with the text around it. */
function excerpts(kernel, words) {
  const [name, label] = [searchedName(kernel), labelText(kernel).toLowerCase()];
  const hidden = words.filter((word) => !label.includes(word) && isInName(kernel, word));
  return hidden.map((word) => {
    const start = lowerNames.get(kernel.label).indexOf(word);
    const end = start + word.length;
    const [from, to] = [Math.max(start - EXCERPT_MARGIN, 0), end + EXCERPT_MARGIN];
    const found = make("mark", name.slice(start, end));
    return make("div.faint", from > 0 && "…", name.slice(from, start), found, name.slice(end, to), to < name.length && "…");
  });
}
