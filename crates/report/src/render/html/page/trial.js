// Trying a block size. The page holds the outcome for each number of waves in a block, and only looks it up.

const LARGEST_BLOCK = 1024;

/** It stays when another kernel is selected, so that kernels can be compared at one size. */
let triedText = "";

/** The threads of "256", "16x16" or "dim3(8, 8, 4)", or NaN. */
function threadsOf(text) {
  // No dimension starts with a 0, so the comma of "1,024" marks thousands.
  const bare = text.trim().replace(/^(?:dim3)?\s*[([{](.*)[)\]}]$/, "$1").replace(/^(\d+),(0\d\d)$/, "$1$2");
  const sizes = bare.split(/[x×*,]/i).map((size) => (/^\s*\d+\s*$/.test(size) ? Math.min(size, LARGEST_BLOCK + 1) : NaN));
  return sizes.length > 3 ? NaN : sizes.reduce((product, size) => product * size);
}

/** Why a kernel has no occupancy for so many threads, if it has none. */
function refusal(threads, { least, most }) {
  if (Number.isNaN(threads)) return "Give a whole number of threads, such as 256, or up to three dimensions, such as 16x16.";
  if (threads < 1 || threads > LARGEST_BLOCK) return `A block has 1 to ${number(LARGEST_BLOCK)} threads.`;
  if (threads > most) {
    return `This kernel allows at most ${counted(most, "thread")} in a block, so a launch with ${number(threads)} will fail. A higher launch bound needs a new compile, which may change its figures.`;
  }
  if (threads < least) return `This kernel was compiled for at least ${number(least)} threads in a block.`;
}

const trialIndex = (threads, { wave_size }) => Math.ceil(threads / wave_size) - 1;
const trialSize = (index, { wave_size, most }) => Math.min((index + 1) * wave_size, most);

function trialResult(threads, occupancy) {
  const refused = refusal(threads, occupancy);
  if (refused) return make("span.alarm", refused);
  const outcome = occupancy.trials[trialIndex(threads, occupancy)];
  const bound = outcome.waves ? occupancy.trial_bound : "exact";
  return make(
    "span",
    !outcome.waves && make("span.alarm", "Cannot launch: "),
    wavesSentence(outcome, occupancy, bound, threads),
    bound !== "exact" && make("span.faint", " (before the dynamic LDS of the launch)"),
  );
}

/** A bar for each size that the kernel allows, by its index among the trials. */
function trialBars(occupancy, onChoose) {
  const { trials, least, max_waves } = occupancy;
  const indices = [...trials.keys()].filter((index) => trialSize(index, occupancy) >= least);
  const bar = (index) => {
    const [size, { waves }, fill] = [trialSize(index, occupancy), trials[index], make("span")];
    fill.style.height = percent(waves, max_waves);
    const isLabelled = indices.length <= 8 || index === indices[0] || (index + 1) % (trials.length > 16 ? 8 : 4) === 0;
    const element = make("div.bar", make("div", fill), isLabelled && make("small", size));
    element.classList.toggle("impossible", !waves);
    element.addEventListener("click", () => onChoose(size));
    return titled(`${size} threads: ${waves ? counted(waves, "wave") : "cannot launch"}`, element);
  };
  return new Map(indices.map((index) => [index, bar(index)]));
}

function trialView(occupancy) {
  const input = Object.assign(make("input"), { id: "block", value: triedText, placeholder: "256 or 16x16" });
  Object.assign(input, { autocomplete: "off", spellcheck: false });
  const result = Object.assign(make("output"), { id: "tried", htmlFor: "block" });
  const show = () => {
    triedText = input.value;
    const [isBlank, threads] = [!triedText.trim(), threadsOf(triedText)];
    const isRefused = Boolean(refusal(threads, occupancy));
    result.replaceChildren(isBlank ? "" : trialResult(threads, occupancy));
    input.ariaInvalid = isRefused && !isBlank;
    for (const [index, bar] of bars) bar.classList.toggle("tried", !isRefused && index === trialIndex(threads, occupancy));
  };
  const choose = (size) => {
    input.value = size;
    show();
  };
  const bars = trialBars(occupancy, choose);
  input.addEventListener("input", show);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    const [sizes, now] = [[...bars.keys()].map((index) => trialSize(index, occupancy)), threadsOf(input.value) || 0];
    const [above, below] = [sizes.find((size) => size > now), sizes.findLast((size) => size < now)];
    choose(event.key === "ArrowUp" ? (above ?? sizes.at(-1)) : (below ?? sizes[0]));
  });
  show();
  const chart = bars.size > 1 && Object.assign(make("div.bars", [...bars.values()]), { role: "img", ariaLabel: "Waves by block size" });
  return make("div.trial", make("label", "Try a block size", input), chart, result);
}
