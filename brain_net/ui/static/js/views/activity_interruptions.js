// What this machine's agents were interrupted with, and what they did after each pause.

import { h, svg } from "../dom.js";
import { number, plural } from "../format.js";
import { person } from "../parts.js";

export const REACTIONS = {
  wait: "waited for the other change",
  wrote: "wrote a note",
  avoided: "tried an edit without that problem",
  repeated: "retried the conflicting edit",
  undid: "retried the edit that undoes a fix",
  unchecked: "made an edit that could not be checked first",
  proceed: "chose to go ahead",
  dismiss: "dismissed the overlap",
  left: "ended its session",
};
const KINDS = { pause: "Pauses", warning: "Warnings", rule: "Rules", guard: "Git guard" };

export function interruptions({ sessions, latest, totals, reactions }) {
  if (!sessions) return null;
  const all = Object.keys(KINDS).reduce((sum, kind) => sum + (totals[kind] ?? 0), 0);
  const summary = `${plural(all, "interruption")} in ${plural(sessions, "session")} of this project on this machine: ${(all / sessions).toFixed(1)} for each.`;
  return h(
    "section",
    { key: "interruptions", class: "card stack", "aria-label": "Interruptions" },
    h("div", {}, h("h2", {}, "Interruptions"), h("p", { class: "muted" }, summary)),
    all > 0 && h("div", { class: "interruptions" }, bySession(latest, sessions), afterPauses(totals.pause ?? 0, reactions)),
  );
}

function bySession(latest, sessions) {
  const cell = (times) => h("td", { class: !times && "muted" }, number(times ?? 0));
  const row = (each) => h("tr", { key: each.who }, h("th", { scope: "row" }, person(each.who)), Object.keys(KINDS).map((kind) => cell(each[kind])));
  const titles = [latest.length < sessions ? "Latest sessions" : "Session", ...Object.values(KINDS)];
  return h("table", {}, h("thead", {}, h("tr", {}, titles.map((title) => h("th", { scope: "col" }, title)))), h("tbody", {}, latest.map(row)));
}

function afterPauses(pauses, reactions) {
  const known = Object.entries(REACTIONS).map(([name, words]) => [words, reactions[name] ?? 0]);
  const seen = known.reduce((sum, [, times]) => sum + times, 0);
  const rows = [...known, ["Nothing seen so far", pauses - seen]].filter(([, times]) => times > 0);
  const bar = (times) => svg("svg", { height: 6, "aria-hidden": true }, svg("rect", { width: `${(100 * times) / Math.max(pauses, seen)}%`, height: 6, rx: 3 }));
  const row = ([words, times]) => h("li", {}, h("span", {}, words), h("strong", {}, number(times)), bar(times));
  return h(
    "div",
    {},
    h("h3", {}, pauses ? `The agent's first step after ${plural(pauses, "pause")}` : "No edit was paused"),
    h("ul", { class: "plain reactions", "aria-label": "After a pause" }, rows.map(row)),
  );
}
