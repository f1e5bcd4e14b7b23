// The two loops that keep the page current: a cheap one for the queue, and a paced one for the counts.

import { request, token } from "./api.js";
import { KEPT_SECONDS, historyChart, lineChart } from "./charts.js";
import { $, bytes, draw, el, foreign, percent, plural, quiet, score, seconds, visible, whole } from "./dom.js";
import * as panels from "./panels.js";
import { children, choose, chosen, offer, offerChoices, pick } from "./state.js";

const METRICS = ["df", "ig", "chi2", "mi"];
const TOP = 12;
const COMPARED = 30;
const SPAN = ["window", "half_life", "until"];
// After asking for rankings, the page rests this many times as long as they took, to leave the CPU to ingest.
const REST = 30;

let samples = [];
let connected = false;
let pulses = 0;
let letterCount = "";
let counted = { writes: null, at: 0, due: 0 };
let refreshing = null;

const now = () => performance.now() / 1000;
const ask = (route, ...rest) => request(`collections/${encodeURIComponent(chosen("collection"))}/${route}`, ...rest);

function show(part, state = "Live") {
  for (const one of [$("sign-in"), $("empty"), document.querySelector("main")]) one.hidden = !one.matches(part);
  Object.assign($("state"), { textContent: state, className: state === "Live" ? "live" : "" });
  $("lost").hidden = true;
}

/** A command that people will copy. The collection's name may come from a link. */
function command(words) {
  const name = chosen("collection");
  return `streamfs ${words}${/^[\p{L}\p{N}_.-]+$/u.test(name) ? ` -c ${name}` : ""}`;
}

function showEmpty(title) {
  draw($("empty-title"), title, foreign);
  draw($("empty-command"), command("ingest FILE"), String);
  show("#empty");
}

function showFailure(error) {
  connected = false;
  counted.writes = null;
  if (error.status === 401) {
    if (token.get()) draw($("sign-in-note"), new Error("That token was refused."));
    $("term").close();
    show("#sign-in", "Locked");
  } else if (error.status === 404 || error.status === 400) {
    showEmpty(`There is no collection named “${chosen("collection")}”`);
  } else {
    const who = error.status === 503 ? "The server has lost Redis" : "Lost the server";
    draw($("lost"), error.message, () => foreign(`${who}: ${error.message.replace(/\.$/, "")}. Trying again; what is shown may be out of date.`));
    Object.assign($("state"), { textContent: "Offline", className: "lost" });
    $("lost").hidden = false;
  }
}

async function listCollections() {
  const { collections, default: preferred } = await request("collections", {}, { patience: 5 });
  if (!chosen("collection") && collections.length) {
    choose({ collection: collections.includes(preferred) ? preferred : collections[0] }, true);
  }
  $("collection").hidden = !collections.length;
  offer("collection", collections);
}

function showStatus({ writes, queue, workers, dead_letters: dead, memory }) {
  const [time, last] = [now(), samples.at(-1)];
  const unbroken = connected && last && writes >= last.writes && time - last.time < 10;
  const rate = unbroken ? (writes - last.writes) / (time - last.time) : null;
  samples = [...samples.filter((sample) => time - sample.time < KEPT_SECONDS), { time, writes, rate, lag: queue.waiting }];
  $("rate").textContent = rate === null ? "–" : whole(rate);
  $("lag").textContent = whole(queue.waiting);
  $("pending").textContent = whole(queue.pending);
  $("rate-chart").replaceChildren(...lineChart(samples, "rate", "Documents a second over time"));
  $("lag-chart").replaceChildren(...lineChart(samples, "lag", "Waiting messages over time"));
  const stalled = !workers.length && queue.waiting + queue.pending;
  Object.assign($("workers"), { textContent: whole(workers.length), className: stalled ? "warn" : "" });
  $("stalled").hidden = !stalled;
  draw($("stalled-command"), command("consume"), String);
  Object.assign($("dead-count"), { textContent: whole(dead), className: dead ? "warn" : "" });
  $("memory").replaceChildren(bytes(memory.used), el("small", {}, memory.limit ? ` of ${bytes(memory.limit)}` : ""));
}

async function showLetters(status) {
  const count = [chosen("collection"), status.dead_letters, status.dead_letters_total].join();
  if (count === letterCount || $("letters").querySelector("[open]")) return; // One is being read.
  draw($("letters"), (await ask("dead-letters", { limit: 20 })).dead_letters.reverse(), panels.letters);
  letterCount = count;
}

async function pulse() {
  if (!connected || pulses++ % 10 === 0) await listCollections();
  const name = chosen("collection");
  if (!name) return showEmpty("There are no collections yet");
  const status = await ask("status", {}, { patience: 5 });
  if (name !== chosen("collection")) return;
  document.title = `${visible(name)} · streamfs`;
  showStatus(status);
  connected = true;
  if (!(status.writes || status.dead_letters || status.queue.waiting || status.queue.pending)) {
    return showEmpty(`“${name}” has no documents yet`);
  }
  if (document.querySelector("main").hidden) syncDialog();
  show("main");
  const changed = status.writes !== counted.writes || now() - counted.at > 60;
  if (counted.writes === null || (changed && now() >= counted.due)) refresh();
  await showLetters(status);
}

/** Ask for everything that depends on the counts, one request at a time. A new choice abandons the rest. */
async function refresh() {
  const asked = location.search;
  if (refreshing?.asked === asked) return;
  const mine = (refreshing = { asked });
  const first = counted.writes === null;
  counted = { writes: samples.at(-1)?.writes ?? null, at: now(), due: Infinity };
  const get = async (route, parameters) => {
    const answer = await ask(route, parameters).catch((error) => (error.isLocal ? error : Promise.reject(error)));
    if (refreshing !== mine) throw mine;
    return answer;
  };
  try {
    await showCounts(get);
  } catch (error) {
    if (refreshing === mine) showFailure(error);
  }
  if (refreshing !== mine) return;
  refreshing = null;
  // The first answers include loading the counts, which later ones need not do.
  counted.due = now() + (first ? 1.5 : Math.max(1.5, Math.min(REST * (now() - counted.at), 60)));
}

async function showCounts(get) {
  const query = pick("label", "under", ...SPAN);
  const stats = await get("stats", pick(...SPAN));
  const known = stats instanceof Error ? await get("stats") : stats;
  offerChoices(known);
  draw($("scope"), stats instanceof Error ? stats : [stats.documents, stats.terms, stats.period, query.under], () => panels.scope(stats, query.under));
  draw($("balance"), children(known), panels.balance);
  if (chosen("term")) await showTerm(get, chosen("term"), known.settings.bucket);
  for (const metric of METRICS) {
    const found = await get("rank", { metric, k: TOP, ...query });
    draw($(`rank-${metric}`), found, () => panels.ranking(found, !query.label));
  }
  const trend = await get("trending", { metric: "chi2", k: COMPARED, ...query });
  draw($("changes"), trend, () => panels.changes(trend, COMPARED));
}

async function showTerm(get, term, bucket) {
  const found = await get("explain", { term, ...pick("under", ...SPAN) });
  draw($("term-summary"), found, () =>
    `In ${whole(found.df)} of ${plural(found.documents, "document")} (${percent(found.df / found.documents || 0)}) · IG ${score(found.ig)}`);
  draw($("tables"), found, () => panels.tables(found, chosen("label")));
  const past = await get("history", { term, ...pick("until") });
  draw($("history"), past, () => (past.history.length ? historyChart(past.history, seconds(bucket)) : quiet("No documents.")));
}

function syncDialog() {
  const term = chosen("term");
  if (!term) return $("term").close();
  if ($("term").open) return;
  $("term-name").replaceChildren(foreign(term));
  for (const id of ["term-summary", "history", "tables"]) draw($(id), null, () => []);
  $("term").showModal();
}

let shownCollection = chosen("collection");

function chosenAgain() {
  if (shownCollection && shownCollection !== chosen("collection")) samples = [];
  shownCollection = chosen("collection");
  counted.writes = null;
  draw($("verdict"), null, () => []);
  syncDialog();
  refresh();
}

function change(values) {
  shownCollection = chosen("collection");
  choose(values);
  chosenAgain();
}

async function beat() {
  if (!document.hidden && $("sign-in").hidden) await pulse().catch(showFailure);
  setTimeout(beat, 1000);
}

// A choice clears those that depend on it.
const CLEARS = { collection: ["under", "label", "term", ...SPAN], under: ["label"], label: [], window: [], half_life: [] };
for (const [name, cleared] of Object.entries(CLEARS)) {
  $(name).onchange = () => change({ ...Object.fromEntries(cleared.map((one) => [one, ""])), [name]: $(name).value });
}
document.querySelector("main").onclick = ({ target }) => {
  const button = target.closest("button[name=term]");
  if (button) change({ term: button.value });
};
$("term").addEventListener("click", ({ target }) => target === $("term") && $("term").close());
$("term").onclose = () => chosen("term") && !$("term").open && $("sign-in").hidden && choose({ term: "" });
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set($("token").value);
  $("token").value = "";
  pulse().catch(showFailure);
};
$("classify").onsubmit = async (event) => {
  event.preventDefault();
  const query = { k: 1000, ...pick("under", ...SPAN) };
  draw($("verdict"), await ask("classify", query, { body: { text: $("text").value } }).catch((error) => error), panels.verdict);
};
window.onpopstate = chosenAgain;
beat();
