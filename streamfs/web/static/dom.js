// Building elements. Everything from the server goes in as text nodes: nothing here parses markup.

export const $ = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// Control characters and direction overrides are shown, so that one label cannot pose as another.
const HIDDEN = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
export const visible = (text) =>
  text.replace(HIDDEN, (found) => `\\u${found.codePointAt(0).toString(16).padStart(4, "0")}`);

export const foreign = (text) => el("bdi", {}, visible(text));
export const quiet = (...parts) => el("p", { className: "quiet" }, ...parts);
export const problem = (error) => el("p", { className: "problem" }, foreign(error.message));

const drawn = new WeakMap();

/** Redraw a node if its data has changed, and keep the keyboard's focus on the same term. */
export function draw(node, data, build) {
  const key = data instanceof Error ? data.message : JSON.stringify(data);
  if (drawn.get(node) === key) return;
  drawn.set(node, key);
  const focused = node.contains(document.activeElement) && document.activeElement.value;
  node.replaceChildren(...[data instanceof Error ? problem(data) : build(data)].flat().filter(Boolean));
  if (focused) [...node.querySelectorAll("button")].find((one) => one.value === focused)?.focus();
}

const format = (options) => new Intl.NumberFormat("en", options).format;
export const whole = format({ maximumFractionDigits: 0 });
export const compact = format({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = format({ style: "percent", maximumFractionDigits: 1 });
export const amount = format({ maximumFractionDigits: 1 });
const precise = format({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
export const score = (value) => {
  const size = Math.abs(value);
  return size >= 100 || !size ? whole(value) : size < 1e-4 ? value.toExponential(1) : precise(value);
};
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const bytes = (size) =>
  size >= 2 ** 30 ? `${amount(size / 2 ** 30)} GiB` : `${amount(size / 2 ** 20)} MiB`;

const UNITS = { s: 1, m: 60, h: 3600, d: 86400 };
export const seconds = (duration) => parseFloat(duration) * UNITS[duration.at(-1)];

/** A time in UTC, which is what buckets are cut in. */
export const moment = (time) => time.slice(0, 19).replace("T00:00:00", "").replace("T", " ");

export function period({ start, end }) {
  const [from, to] = [moment(start), moment(end)];
  if (from.length > 10 || to.length > 10) {
    return `${from} to ${to.length > 10 && to.startsWith(from.slice(0, 10)) ? to.slice(11) : to} UTC`;
  }
  const last = new Date(Date.parse(end) - 1).toISOString().slice(0, 10);
  return from === last ? from : `${from} to ${last}`;
}
