// The form that adds a card, corrects one or closes one. All three save a new card.

import { callWithRemarks, currentFolder } from "../../api.js";
import { h, render } from "../../dom.js";
import { draftOf } from "../../drafts.js";
import { plural, splitAt } from "../../format.js";
import { failure, field, notice, once, prose, submitOnCtrlEnter, toast } from "../../parts.js";
import { KINDS, addressOf } from "./pieces.js";

const QUOTED_CHARS = 120;
const SCOPES = [
  ["project", "This project"],
  ["team", "The whole team"],
  ["personal", "Only me"],
];
const PRIORITIES = [
  [1, "1, highest"],
  [2, "2"],
  [3, "3, usual"],
  [4, "4"],
  [5, "5, lowest"],
];
const WORDS = {
  add: ["Add a card", "What should agents know, and why?", "Save card"],
  correct: ["Correct this card", "What is true now? The old text stays in its history.", "Save correction"],
  answer: ["Answer this question", "The answer, which is saved as a card", "Save answer"],
  close: ["Close this card", "Why does it no longer apply? That is saved as a card.", "Close card"],
};

function select(name, options, chosen) {
  return h(
    "select",
    { name },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

/** The draft of a change to this card, or without one, of a new card. */
export const cardDraft = (card) => draftOf(card ? `card ${card.id}` : "card");

/** The fields as they are before anything is typed. */
function untouched(purpose, card) {
  const from = purpose === "correct" ? card : { text: "", kind: KINDS[0], priority: 3, area: card?.area, tags: [], files: [], evidence: [] };
  const lists = { tags: from.tags.join(", "), files: from.files.join("\n"), evidence: from.evidence.join("\n") };
  return { text: from.text, kind: from.kind, area: from.area ?? "", scope: card?.scope, priority: from.priority, ...lists };
}

/** `purpose` is a key of WORDS, and `card` the one that it acts on. */
export function cardForm(purpose, card, draft, onDiscard) {
  const [title, prompt, action] = WORDS[purpose];
  const inherited = untouched(purpose, card);
  const from = { ...inherited, ...draft.read() };
  const rivals = purpose === "correct" ? card.disputed_by : [];
  const problem = h("div", { role: "alert", hidden: true });

  function oninput(event) {
    draft.write({ purpose });
    draft.formProps.oninput(event);
  }

  function discard() {
    draft.discard();
    onDiscard();
  }

  async function save({ currentTarget: form }) {
    const given = Object.fromEntries(new FormData(form));
    const [folder, typed] = [currentFolder(), JSON.stringify(draft.read())];
    const fields = {
      text: given.text,
      kind: given.kind,
      scope: given.scope,
      area: given.area,
      priority: Number(given.priority),
      tags: splitAt(given.tags, ","),
      files: given.files === inherited.files ? [] : splitAt(given.files, "\n"), // With none, the old card's are kept.
      evidence: splitAt(given.evidence, "\n"),
      supersedes: purpose === "correct" ? [card.id, ...(given.settle ? rivals : [])] : [],
      cleared: ["area", "tags", "files"].filter((name) => !given[name].trim()),
      closes: purpose === "answer" || purpose === "close" ? [card.id] : [],
    };
    problem.hidden = true;
    try {
      const { answer, remarks } = await callWithRemarks("Remember", fields);
      const later = JSON.stringify(draft.read()) !== typed && draft.read();
      const isHere = folder === currentFolder();
      if (isHere || !later) draft.discard();
      if (isHere && later) cardDraft(answer).write({ ...later, purpose: "correct" }); // Typed while it was being saved.
      const alike = answer.similar.slice(0, 1).map((id) => ` It resembles “${answer.cards[id].text.slice(0, QUOTED_CHARS)}”.`);
      toast([answer.new ? "Saved." : "This card already says that.", later && " What you typed since is not saved yet.", alike, remarks.map((each) => [" ", prose(each)])]);
      if (form.isConnected) location.hash = addressOf(answer.id);
      form.remove();
    } catch (error) {
      render(problem, notice(failure(error, "saved"), "bad"));
      problem.hidden = false;
    }
  }

  const settle = h("input", { type: "checkbox", name: "settle", checked: true });
  return h(
    "form",
    { class: "card stack", "aria-label": title, ...draft.formProps, oninput, onsubmit: once(save), onkeydown: submitOnCtrlEnter },
    h("h2", {}, title),
    field(prompt, h("textarea", { name: "text", rows: 4, required: true, value: from.text })),
    h(
      "div",
      { class: "filters" },
      field(
        "Kind",
        select(
          "kind",
          KINDS.map((kind) => [kind, kind]),
          from.kind,
        ),
      ),
      field("Area", h("input", { name: "area", value: from.area })),
      field("Shared with", select("scope", SCOPES, from.scope)),
      field("Priority", select("priority", PRIORITIES, Number(from.priority))),
      field("Tags, with commas", h("input", { name: "tags", value: from.tags })),
    ),
    h(
      "div",
      { class: "halves" },
      field(
        "Files, one a line",
        h("textarea", { name: "files", rows: 2, class: "mono", value: from.files }),
      ),
      field("Evidence, one a line", h("textarea", { name: "evidence", rows: 2, value: from.evidence })),
    ),
    rivals.length > 0 &&
      h(
        "label",
        { class: "row" },
        settle,
        `Settle the dispute: also replace ${plural(rivals.length, "other correction")}`,
      ),
    problem,
    h("div", { class: "row" }, h("button", { class: "primary" }, action), h("button", { type: "button", onclick: discard }, "Discard")),
  );
}
