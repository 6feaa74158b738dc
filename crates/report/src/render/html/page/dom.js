// Making elements, and putting numbers into words.

/** Makes an element from "tag.class". Strings among the children become text, never markup. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat()) if (child || child === 0) element.append(child);
  return element;
}

const titled = (title, element) => Object.assign(element, { title });
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part, whole) => `${(100 * part) / Math.max(whole, 1)}%`;
const place = ({ source }) => (source ? `${source.file}:${source.line}` : "");

function meter(part, whole) {
  const bar = make("span");
  bar.style.width = percent(part, whole);
  return Object.assign(make("span.meter", bar), { ariaHidden: "true" });
}
