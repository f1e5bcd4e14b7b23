// Two small charts. The plot stretches to its box, and the axes are ordinary text beside it.

import { compact, el, moment, percent, whole } from "./dom.js";

export const KEPT_SECONDS = 600;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function roundUp(value) {
  const step = 10 ** Math.floor(Math.log10(value));
  return [1, 1.5, 2, 3, 4, 5, 6, 8, 10].find((factor) => factor * step >= value * 0.999) * step;
}

function framed(description, top, ends, shapes) {
  const axis = (name, texts) => el("div", { className: `axis ${name}` }, ...texts.map((text) => el("span", {}, text)));
  const plot = { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": description };
  return [axis("y", [top, "0"]), shape("svg", plot, ...shapes), axis("x", ends)];
}

/** One field of the samples over time. The line breaks where the page was not watching. */
export function lineChart(samples, field, description) {
  const now = samples.at(-1).time;
  const span = [30, 60, 120, 300].find((length) => now - samples[0].time <= length) ?? KEPT_SECONDS;
  const top = roundUp(Math.max(10, ...samples.map((sample) => sample[field] ?? 0)));
  const runs = [[]];
  for (const sample of samples) {
    if (sample.rate === null) runs.push([]);
    if (sample[field] !== null) runs.at(-1).push([100 - (100 * (now - sample.time)) / span, 100 - (100 * sample[field]) / top]);
  }
  const shapes = runs.filter((run) => run.length > 1).flatMap((run) => [
    shape("polygon", { class: "area", points: `${run[0][0]},100 ${run.join(" ")} ${run.at(-1)[0]},100` }),
    shape("polyline", { class: "line", points: run.join(" ") }),
  ]);
  return framed(description, compact(top), [span < 60 ? `${span} s ago` : `${span / 60} min ago`, "now"], shapes);
}

/** The share of each bucket's documents that have a term. */
export function historyChart(buckets, bucketSeconds) {
  const place = (bucket) => (Date.parse(bucket.time) - Date.parse(buckets[0].time)) / 1000 / bucketSeconds;
  const width = 100 / (place(buckets.at(-1)) + 1);
  const top = roundUp(Math.max(0.001, ...buckets.map((bucket) => bucket.df / bucket.documents)));
  const bar = Math.min(0.8 * width, 12);
  const shapes = buckets.map((bucket) => {
    const height = (100 * bucket.df) / bucket.documents / top;
    const note = `${moment(bucket.time)}: ${whole(bucket.df)} of ${whole(bucket.documents)}`;
    const x = (place(bucket) + 0.5) * width - bar / 2;
    return shape("rect", { x, y: 100 - height, width: bar, height }, shape("title", {}, note));
  });
  const ends = buckets.length > 1 ? [buckets[0].time, buckets.at(-1).time].map(moment) : ["", moment(buckets[0].time), ""];
  return framed("The term's share of documents over time", percent(top), ends, shapes);
}
