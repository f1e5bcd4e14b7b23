// What the user has chosen, which lives in the URL, and the pickers that change it.

import { $, draw, el, seconds, visible } from "./dom.js";

const DURATIONS = ["30s", "1m", "5m", "15m", "1h", "6h", "1d", "2d", "7d", "30d", "90d", "365d"];
const MOST_OPTIONS = 2000;

export const chosen = (name) => new URLSearchParams(location.search).get(name) ?? "";
export const pick = (...names) => Object.fromEntries(names.map((name) => [name, chosen(name)]));

export function choose(values, replace = false) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(values)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history[replace ? "replaceState" : "pushState"](null, "", url);
}

/** Fill a picker. A value from the URL is always among the options. */
export function offer(name, values, none) {
  const value = chosen(name);
  const options = [...new Set([...(none ? [""] : []), ...values.slice(0, MOST_OPTIONS), value])];
  draw($(name), options, () => options.map((one) => el("option", { value: one }, one ? visible(one) : none)));
  if ($(name).value !== value) $(name).value = value;
}

const parentOf = (name, hierarchy) => (hierarchy ? name.split(hierarchy).slice(0, -1).join(hierarchy) : "");

/** The labels one level below the chosen node, each with its documents. */
export const children = ({ labels, settings: { hierarchy } }) =>
  Object.entries(labels).filter(([name]) => parentOf(name, hierarchy) === chosen("under"));

export function offerChoices({ labels, settings: { bucket, hierarchy } }) {
  const names = Object.keys(labels).sort();
  const parents = [...new Set(names.map((name) => parentOf(name, hierarchy)))];
  const prefix = chosen("under") && chosen("under") + hierarchy;
  const durations = [bucket, ...DURATIONS.filter((duration) => seconds(duration) > seconds(bucket))];
  $("under").parentElement.hidden = !hierarchy && !chosen("under");
  offer("under", parents, "Whole tree");
  offer("label", names.filter((name) => name.startsWith(prefix)), "All labels");
  offer("window", durations, "All time");
  offer("half_life", durations, "None");
}
