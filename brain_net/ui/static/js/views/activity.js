// What has happened in this project, and thirty days of use on this machine.

import { call } from "../api.js";
import { h, render, stylesheet } from "../dom.js";
import { commit, dateTime } from "../format.js";
import { badge, empty, heading, person, time } from "../parts.js";
import { usage } from "./activity_chart.js";
import { REACTIONS, interruptions } from "./activity_interruptions.js";

await stylesheet("activity");

const PAGE = 50;
const FILTERS = {
  Everything: [],
  "Warnings and refusals": ["warning", "pause", "reaction", "rule", "guard"],
  Sessions: ["started", "intent", "ended", "ran", "gap"],
  Notes: ["note"],
  Memory: ["card", "handoff", "forgotten"],
  Teammates: ["online", "offline", "gap"],
};
const STEPS = { handoff: "wrote a handoff", take: "took a handoff", done: "finished a handoff" };

const name = (text) => h("bdi", {}, text);
const code = (text) => h("code", {}, name(text));
const link = (href, text) => h("a", { href }, text);
const party = (address) => (address ? ["with ", name(address)] : "with the base branch");
const harm = ({ detail, other }) => (detail === "fix" ? ["undo the fix ", code(commit(other))] : ["conflict ", party(other)]);
const card = ({ subject, text }, words) => (text ? link(`#/memory/card/${encodeURIComponent(subject)}`, words) : words);

/** For each kind: its label, its tone, what follows the name, and a quotation. */
const WORDS = {
  started: () => ["session", null, "started"],
  ended: () => ["session", null, "ended"],
  ran: () => ["session", null, "started and ended"],
  gap: (e) => [
    "gap",
    null,
    e.detail === "asleep"
      ? `This machine saw nothing from ${dateTime(Number(e.subject))} until this time. It may have been asleep.`
      : "This machine's node started. It saw nothing while it was stopped.",
  ],
  reaction: (e) => ["after pause", null, [REACTIONS[e.detail], " (paused at ", code(e.subject), ")"]],
  intent: (e) => ["intent", null, "is working on", e.subject],
  // A lost link does not tell whose network has failed.
  online: () => ["team", "good", "came within reach"],
  offline: () => ["team", null, "could no longer be reached from this machine"],
  pause: (e) => ["pause", "bad", ["was paused before an edit to ", code(e.subject), ": it would ", harm(e)]],
  warning: (e) => [
    "warning",
    e.detail === "conflict" ? "bad" : "warn",
    ["was told that ", code(e.subject), e.detail === "conflict" ? " conflicts " : " overlaps ", party(e.other)],
  ],
  rule: (e) => [
    "rule",
    e.detail === "refused" ? "bad" : "warn",
    [e.detail === "refused" ? "was refused an edit to " : "was warned about ", code(e.subject), " by the rule ", code(e.other)],
  ],
  guard: (e) =>
    e.detail === "refused"
      ? ["git guard", "bad", "had a git command held, to protect another session's work"]
      : ["git guard", "warn", "was told that its git command touches another session's work"],
  note: (e) => [
    "note",
    "accent",
    ["wrote ", e.text ? link("#/notes", "a note") : "a note, now expired,", " to ", e.other === "*" ? "everyone" : name(e.other)],
    e.text,
  ],
  card: (e) => ["card", "accent", ["saved a ", card(e, name(e.detail)), !e.text && ", which is no longer held"], e.text],
  handoff: (e) => ["handoff", "accent", STEPS[e.detail], e.text],
  forgotten: () => ["card", null, "forgot a card"],
};

export function mount(root, context) {
  const chosen = { filter: "Everything", limit: PAGE, measure: "calls", by: "host" };
  const choose = (choices) => {
    Object.assign(chosen, choices);
    context.refresh();
  };

  async function refresh() {
    const [feed, use, interrupted] = await Promise.all([
      call("ListActivity", { limit: chosen.limit, kinds: FILTERS[chosen.filter] }),
      call("CountUse"),
      call("CountInterruptions"),
    ]);
    const onchange = (event) => choose({ filter: event.target.value, limit: PAGE });
    const filter = h("select", { class: "push", "aria-label": "Show", onchange }, Object.keys(FILTERS).map((each) => h("option", {}, each)));
    const more = h("button", { onclick: () => choose({ limit: chosen.limit + PAGE }) }, "Show earlier");
    render(
      root,
      heading("Activity", "Recorded on this machine, and sent nowhere."),
      interruptions(interrupted),
      usage(use, chosen, choose),
      h(
        "section",
        { class: "card stack", key: "feed" },
        h("div", { class: "row" }, h("h2", {}, "Lately in this project"), filter),
        feed.events.length ? h("ol", { class: "plain feed" }, feed.events.map(entry)) : nothing(chosen.filter),
        feed.more && h("div", { key: "more" }, more),
      ),
    );
  }
  return { refresh };
}

function entry(event) {
  const [label, tone, words, quoted] = WORDS[event.kind](event);
  const said = h("div", {}, h("p", {}, event.who && [person(event.who), " "], words), quoted && h("p", { class: "muted written clamped" }, quoted));
  const late = { datetime: event.at, title: "This was learnt after a gap, and may have happened earlier" };
  const when = event.detail === "late" ? h("time", late, `by ${dateTime(event.at)}`) : time(event.at);
  return h("li", { key: event.id, class: event.kind === "gap" && "gap" }, badge(label, tone), said, when);
}

function nothing(filter) {
  return FILTERS[filter].length
    ? empty("None of these yet", "Choose Everything to see the rest.")
    : empty("Nothing has happened yet", "Start an agent in this project. Its session, warnings, notes and cards appear here as they happen.");
}
