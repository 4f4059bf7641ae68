// Threads of notes with how far each has come, and the forms that write and answer them.

import { call, callWithRemarks } from "../api.js";
import { h, render, stylesheet } from "../dom.js";
import { draftOf, draftedForms } from "../drafts.js";
import { plural } from "../format.js";
import { avatar, badge, empty, failure, heading, notice, submitOnCtrlEnter, time, toast } from "../parts.js";

const STATES = {
  queued: ["warn", "Only the sender's machine has it"],
  stored: ["warn", "The relay holds it"],
  delivered: [null, "It is on their machine, and no agent has seen it yet"],
  shown: ["accent", "It was put before an agent"],
  read: ["good", "It was acknowledged or answered"],
  expired: ["bad", "It expired before an agent saw it"],
};
const NEW = "note";
const REPLY = "reply "; // Then the thread's id.

// By a draft's key, since a slow Send can outlast the view.
const sending = new Set();
const problems = new Map();
let redraw = null;

await stylesheet("notes");

export function mount(root, context) {
  let listing, status;

  async function send(event, id) {
    event.preventDefault();
    const draft = draftOf(id);
    if (sending.has(draft.key)) return;
    const { to, text, reply_to } = Object.fromEntries(new FormData(event.currentTarget));
    const isShared = Boolean(status.project.team);
    sending.add(draft.key);
    problems.delete(draft.key);
    draw();
    try {
      const { answer, remarks } = await callWithRemarks("Send", { to, text, reply_to: reply_to || null });
      if (!draft.removeSent("text", text) && id !== NEW) draft.discard();
      toast([outcome(answer, isShared), ...remarks].join(" "));
    } catch (error) {
      problems.set(draft.key, failure(error, "sent"));
    }
    sending.delete(draft.key);
    await redraw?.();
  }

  function form(id, label, ...first) {
    const draft = draftOf(id);
    const text = h("textarea", { name: "text", rows: id === NEW ? 5 : 2, required: true, value: draft.read()?.text ?? "" });
    const action = sending.has(draft.key) ? "Sending…" : id === NEW ? "Send" : "Send reply";
    const discard = id !== NEW && h("button", { type: "button", onclick: (event) => discardReply(event, draft) }, "Discard");
    return h(
      "form",
      { class: "stack", ...draft.formProps, onsubmit: (event) => send(event, id), onkeydown: submitOnCtrlEnter },
      first,
      h("label", { key: "text", class: "field" }, h("span", {}, label), text),
      problems.has(draft.key) && h("div", { key: "problem", role: "alert" }, notice(problems.get(draft.key), "bad")),
      h("div", { class: "row" }, h("button", { class: "primary" }, action), discard),
    );
  }

  /** The recipient is the one that the button names. Notes that join the thread later do not change it. */
  function beginReply(event, id, to, answered) {
    const article = event.currentTarget.closest("article");
    draftOf(REPLY + id).write({ to, reply_to: answered.id, text: "" });
    draw();
    article.querySelector("textarea").focus();
  }

  function discardReply(event, draft) {
    const article = event.currentTarget.closest("article");
    draft.discard();
    problems.delete(draft.key);
    draw();
    article.querySelector(".reply")?.focus();
  }

  function replyForm(id, notes) {
    const { to, reply_to: answeredId } = draftOf(REPLY + id).read();
    const answered = notes.find((each) => each.id === answeredId);
    const skips = answered?.awaits_session && !isByMe(answered);
    return form(
      REPLY + id,
      replyLabel(to),
      h("input", { key: "to", type: "hidden", name: "to", value: to }),
      h("input", { key: "answered", type: "hidden", name: "reply_to", value: answered?.id ?? "" }),
      skips && notice(`This note waits for ${answered.to}. If you answer it, that agent will not get it.`, "warn"),
    );
  }

  function thread({ id, notes }) {
    const opener = ([to, answered]) =>
      h("button", { key: to, class: "quiet reply", onclick: (event) => beginReply(event, id, to, answered) }, replyLabel(to));
    return h(
      "article",
      { key: id, class: "card thread", "aria-label": notes.length ? `From ${notes[0].from} to ${notes[0].to}` : "Unsent reply" },
      notes.length ? h("ol", { class: "plain stack" }, notes.map(note)) : h("p", { class: "muted" }, "The thread of this reply is no longer listed."),
      draftOf(REPLY + id).read() ? replyForm(id, notes) : h("div", { class: "row replies" }, [...answerable(notes, status)].map(opener)),
    );
  }

  function draw() {
    const replied = draftedForms().filter((name) => name.startsWith(REPLY)).map((name) => name.slice(REPLY.length));
    const unlisted = replied.filter((id) => !listing.threads.some((each) => each.id === id));
    const threads = [...unlisted.map((id) => ({ id, notes: [] })), ...listing.threads];
    const options = [...validAddresses(status)].map(([value, label]) => h("option", { key: value, value }, label));
    const hints = { list: "addresses", autocomplete: "off", placeholder: "A person, a session, or * for all" };
    const to = h("input", { name: "to", required: true, value: draftOf(NEW).read()?.to ?? "", ...hints });
    const picker = [h("label", { class: "field" }, h("span", {}, "To"), to), h("datalist", { id: "addresses" }, options)];
    const none = empty("No notes yet", "Write one here, or from a terminal. Agents get it without asking.", "brain-net send '*' 'Hello'");
    const older = listing.left_out > 0 && notice(`${plural(listing.left_out, "older note")} not shown. \`brain-net inbox\` and \`brain-net outbox\` list them.`);
    const reach = !status.project.team && h("p", { class: "small muted" }, "This is not shared with a team, so a note reaches only your own agents here.");
    render(
      root,
      heading("Notes", "What you and your agents have sent and received in this project."),
      h(
        "div",
        { class: "notes-columns" },
        h("section", { class: "card stack", "aria-label": "New note" }, h("h2", {}, "New note"), form(NEW, "Note", picker), reach),
        h("section", { class: "stack", "aria-label": "Threads" }, threads.length ? threads.map(thread) : none, older),
      ),
    );
  }

  /** A Write link names a recipient once, so that a reload does not undo a later choice. */
  function followWriteLink(to) {
    const draft = draftOf(NEW);
    const before = draft.read();
    if (before?.text && before.to && before.to !== to) toast(`The unsent text was for ${before.to}. It is now addressed to ${to}.`, "warn");
    draft.set({ to });
    context.query.delete("to");
    history.replaceState(null, "", "#/notes");
    root.querySelector("textarea").focus();
  }

  async function refresh() {
    [listing, status] = await Promise.all([call("ListThreads"), call("Status")]);
    if (!root.isConnected) return;
    redraw = () => (draw(), context.refresh());
    draw();
    if (context.query.get("to")) followWriteLink(context.query.get("to"));
  }

  return { refresh, unmount: () => (redraw = null) };
}

const isByMe = (note) => note.mine && !note.from.includes("/");
const replyLabel = (to) => `Reply to ${to === "*" ? "everyone" : to}`;

/** The latest note of each other writer in a thread, by address. If there is none, your own last, by its addressee. */
function answerable(notes, status) {
  const valid = validAddresses(status);
  const reachable = (address) => (valid.has(address) ? address : address.split("/")[0]); // A session that has ended: its person.
  const theirs = notes.filter((each) => !isByMe(each)).map((each) => [reachable(each.from), each]);
  return new Map(theirs.length ? theirs : [[reachable(notes.at(-1).to), notes.at(-1)]]);
}

/** Says only what is known when Send returns. The thread shows how the note gets on. */
function outcome({ to, state }, isShared) {
  const whom = to === "*" ? "everyone" : to;
  if (state === "queued") return `Queued for ${whom}. The thread shows when it arrives.`;
  if (state === "stored") return `The relay holds it for ${whom}.`;
  if (!isShared || to === "*") return "Saved for your own agents here. No teammate gets it.";
  return `Saved for ${whom}. The thread shows when an agent has seen it.`;
}

/** Each with a hint. */
function validAddresses({ person, project, peers, sessions }) {
  const teammates = peers.filter((peer) => peer.team === project.team);
  const online = new Set(teammates.filter((peer) => peer.online).map((peer) => peer.person));
  return new Map([
    ["*", "Every session in this project"],
    ...teammates.map((peer) => [peer.person, online.has(peer.person) ? "Online" : "Out of reach; the note will wait"]),
    [person, "Your own agents"],
    ...sessions.filter((each) => each.project === project.identity).map((each) => [each.address, each.intent ?? each.host]),
  ]);
}

function note({ id, from, to, text, sent, mine, muted, recipients }) {
  const receipt = ({ person, state }) => {
    const words = state === "delivered" && mine && person === from.split("/")[0] ? "waits for an agent" : state;
    return h("li", { title: STATES[state][1] }, badge([h("bdi", {}, person), `: ${words}`], STATES[state][0]));
  };
  const addressee = h("span", { class: "muted" }, "to ", h("bdi", {}, to === "*" ? "everyone" : to));
  return h(
    "li",
    { key: id, class: "note" },
    avatar(from.split("/")[0]),
    h(
      "div",
      {},
      h("p", { class: "row" }, h("strong", {}, h("bdi", {}, from)), addressee, muted && badge("muted"), h("span", { class: "push small muted" }, time(sent))),
      h("p", { class: ["written", text === null && "muted"] }, text ?? "This note has expired, and its text is gone."),
      h("ul", { class: "plain row", "aria-label": "Recipients" }, recipients.map(receipt)),
    ),
  );
}
