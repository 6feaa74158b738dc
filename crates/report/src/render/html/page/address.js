// The page's address, which names the selected kernel: #NAME, and in a build #NAME&gpu=GPU&file=FILE&copy=N.

function linkTo({ name, gpu, copy, origin: { module, file } }) {
  const fields = Object.entries({ gpu: module && gpu, file, copy }).filter(([, value]) => value);
  return `#${encodeURIComponent(name)}${fields.map(([key, value]) => `&${key}=${encodeURIComponent(value)}`).join("")}`;
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function readLink(hash) {
  const [name, ...fields] = hash.slice(1).split("&");
  const { gpu, file, copy } = Object.fromEntries(fields.map((field) => field.split("=").map(decoded)));
  return { name: decoded(name), gpu, file, copy };
}

/** What a link leaves out may be anything, so that it still serves when the build has grown. */
function findLinked(kernels, { name, gpu, file, copy }) {
  const isInFile = ({ origin }) => !file || !origin.module || `/${origin.module}`.endsWith(`/${file}`);
  // As for --gpu, gfx90a takes any features.
  const [processor, ...features] = gpu?.split(":") ?? [];
  const isForGpu = ([ours, ...others]) => !gpu || (ours === processor && features.every((feature) => others.includes(feature)));
  const fitting = kernels.filter(
    (kernel) => kernel.name === name && isForGpu(kernel.gpu.split(":")) && isInFile(kernel) && (!copy || (kernel.copy ?? 1) === +copy),
  );
  const closeness = (kernel) => 2 * (kernel.origin.file === file) + (kernel.gpu === gpu);
  return fitting.sort((a, b) => closeness(b) - closeness(a))[0];
}

class Address {
  /** Whether the last entry of the history is one that the user only passed through. */
  isPassing = false;

  constructor(onChange) {
    history.scrollRestoration = "manual";
    // A fragment that is entered again gives only the first event.
    for (const event of ["popstate", "hashchange"]) {
      addEventListener(event, () => {
        this.isPassing = false;
        onChange();
      });
    }
  }

  /** A run of passing selections, by arrow keys or by typing, is one step for Back. */
  show(kernel, isPassing) {
    const link = linkTo(kernel);
    // The browser escapes more than we do.
    const isNew = new URL(link, location.href).hash !== location.hash;
    if (isNew) history[isPassing && this.isPassing ? "replaceState" : "pushState"](null, "", link);
    if (isNew || !isPassing) this.isPassing = isPassing;
  }
}
