// From the API's answers to elements.

import { amount, el, foreign, moment, period, plural, quiet, score, visible, whole } from "./dom.js";

const MOST_LABELS = 10;
const MOST_TABLES = 12;

function meter(tag, properties, share, ...parts) {
  const row = el(tag, { className: "meter", ...properties }, ...parts);
  row.style.setProperty("--share", `${100 * share || 0}%`);
  return el("li", {}, row);
}

/** Bars end before the column of figures, which is as wide as the longest. */
function bars(rows) {
  const list = el("ol", { className: "bars" }, ...rows);
  const longest = Math.max(...rows.map((row) => row.querySelector("span").textContent.length));
  list.style.setProperty("--digits", `${8 * longest + 10}px`);
  return list;
}

const largestFirst = (values) => Object.entries(values).sort((one, other) => other[1] - one[1]);
const more = (count, noun) => count > 0 && quiet(`and ${plural(count, `more ${noun}`)}`);

const when = (span) => el("time", {}, period(span));

function shares(pairs, top, format) {
  return bars(pairs.map(([name, value]) =>
    meter("div", { title: visible(name) }, value / top, foreign(name), el("span", {}, format(value)))));
}

export function ranking({ terms, metric, note }, labelled) {
  if (!terms.length) return quiet(`No terms: ${note?.split(": ")[0] ?? "none passes the cuts"}.`);
  const top = Math.max(...terms.map((row) => row.score));
  return bars(terms.map((row) => meter(
    "button",
    { name: "term", value: row.term, title: visible(row.label ? `${row.term} (${row.label})` : row.term) },
    row.score / top,
    foreign(row.term),
    labelled && row.label && el("small", {}, foreign(row.label)),
    el("span", {}, (metric === "df" && Number.isInteger(row.score) ? whole : score)(row.score)),
  )));
}

export function scope(stats, under) {
  const size = under
    ? [`${plural(new Map(Object.entries(stats.labels)).get(under) ?? 0, "document")} under ${under}`]
    : [plural(stats.documents, "document"), plural(stats.terms, "term")];
  return [foreign(size.join(" · ")), ...(stats.period ? [" · ", when(stats.period)] : [])];
}

export function balance(sizes) {
  const pairs = sizes.toSorted((one, other) => other[1] - one[1]);
  if (!pairs.length) return quiet("No documents in this period.");
  return [shares(pairs.slice(0, MOST_LABELS), pairs[0][1], whole), more(pairs.length - MOST_LABELS, "label")];
}

export function changes(found, size) {
  if (!found.previous.documents) return quiet("Nothing to compare yet: there are no documents in an earlier period.");
  if (!found.current.documents) return quiet(`Nothing to compare: there are no documents for ${period(found.current.period)}.`);
  const side = (kind, title) => el(
    "div",
    { className: kind },
    el("h4", {}, `${title} `, el("small", {}, whole(found[kind].length))),
    el("div", { className: "chips" }, ...found[kind].map((row) =>
      el("button", { className: "chip", name: "term", value: row.term, title: visible(row.term) }, foreign(row.term)))),
    !found[kind].length && quiet("None."),
  );
  const adjacent = found.previous.period.end === found.current.period.start;
  const before = adjacent ? "the period before" : when(found.previous.period);
  return [
    quiet(
      `The top ${size} by χ² for `, when(found.current.period), ` (${plural(found.current.documents, "document")}), against `,
      before, ` (${whole(found.previous.documents)}).`,
    ),
    side("entering", "↑ Entering"),
    side("leaving", "↓ Leaving"),
  ];
}

export function letters(found) {
  if (!found.length) return quiet("None. A message that a worker cannot count appears here, with the reason.");
  return found.map((letter) => el(
    "details",
    {},
    el("summary", {}, el("time", {}, moment(letter.time)), foreign(letter.reason)),
    quiet(foreign(letter.origin)),
    el("pre", {}, foreign(letter.payload)),
  ));
}

export function verdict({ probabilities, terms }) {
  return [
    shares(largestFirst(probabilities), 1, (share) => `${(100 * share).toFixed(1)}%`),
    !terms && quiet("The text has no term of the vocabulary, so these are only the labels' shares."),
  ];
}

export function tables({ labels, df }, chosen) {
  if (!df) return quiet("No document in this period has the term.");
  const order = ([name, row]) => (name === chosen ? 2 : row.odds > 0 ? 1 : 0);
  const rows = Object.entries(labels).sort((one, other) => order(other) - order(one) || other[1].chi2 - one[1].chi2);
  const heading = (scope, text) => el("th", { scope }, text);
  const cell = (value, className = "") => el("td", { className }, amount(value));
  const cards = rows.slice(0, MOST_TABLES).map(([name, row]) => el(
    "div",
    {},
    el(
      "table",
      {},
      el("caption", { title: visible(name) }, foreign(name)),
      el("tr", {}, el("td"), heading("col", "in label"), heading("col", "outside")),
      el("tr", {}, heading("row", "with term"), cell(row.a, "both"), cell(row.b)),
      el("tr", {}, heading("row", "without"), cell(row.c), cell(row.d)),
    ),
    quiet(`χ² ${score(row.chi2)} · MI ${score(row.mi)}${row.odds < 0 ? " · rarer in label" : ""}`),
  ));
  return [el("div", { className: "tables" }, ...cards), more(rows.length - MOST_TABLES, "label")];
}
