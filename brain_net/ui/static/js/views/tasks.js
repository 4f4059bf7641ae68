// The team's planned work, and the form that adds to it. Agents take and finish tasks.

import { call, callWithRemarks } from "../api.js";
import { h, render, stylesheet } from "../dom.js";
import { draftOf } from "../drafts.js";
import { commit, plural, splitAt } from "../format.js";
import { badge, empty, failure, field, heading, notice, once, person, submitOnCtrlEnter, time, toast } from "../parts.js";

const TONES = { ready: "accent", taken: "warn", done: "good" };

await stylesheet("tasks");

export function mount(root, context) {
  const draft = draftOf("task");
  const problem = h("div", { role: "alert" });
  const list = h("section", { class: "stack", "aria-label": "Tasks" });
  const head = h("div");

  async function add(form) {
    const given = Object.fromEntries(new FormData(form));
    render(problem);
    try {
      const { remarks } = await callWithRemarks("AddTask", { ...given, files: splitAt(given.files, "\n") });
      for (const name of ["task", "files", "verify"]) draft.removeSent(name, given[name]);
      toast(["It is in the plan.", ...remarks].join(" "));
    } catch (error) {
      render(problem, notice(failure(error, "added"), "bad"));
    }
    context.refresh();
  }

  async function drop(task) {
    if (!confirm(`Drop this task, for the whole team?\n\n${task.task}`)) return;
    await callWithRemarks("DropTask", { id: task.id }).then(
      ({ remarks }) => toast(["Dropped.", ...remarks].join(" ")),
      (error) => toast(failure(error, "dropped"), "bad"),
    );
    await context.refresh();
  }

  function row(task, texts) {
    const line = (...words) => h("p", { class: "small muted written" }, words);
    const canDrop = ["ready", "waiting"].includes(task.state);
    return h(
      "li",
      { key: task.id },
      badge(task.state, TONES[task.state]),
      h(
        "div",
        {},
        h("p", { class: "written" }, task.task),
        task.state === "taken" && task.taken_by && line("Taken by ", [task.taken_by, ...task.also_taken_by].map((each, place) => [place > 0 && " and ", person(each)])),
        task.done_by && line("Done by ", person(task.done_by), task.commit && [", at ", h("code", {}, commit(task.commit))]),
        task.waits_for.map((id) => line("After: ", texts.get(id) ?? "a task that is not known here")),
        task.left && line(task.left),
        task.verify && line("Verify: ", h("code", {}, task.verify)),
        line(task.files.length > 0 && [h("code", {}, task.files.join(", ")), " · "], "added by ", h("bdi", {}, task.author), ", ", time(task.created)),
      ),
      canDrop && h("button", { class: "quiet", "aria-label": `Drop ${task.task}`, onclick: once(() => drop(task)) }, "Drop"),
    );
  }

  async function refresh() {
    const [open, recent] = await Promise.all([call("ListTasks"), call("ListTasks", { closed_too: true })]);
    const closed = recent.filter((task) => ["done", "dropped"].includes(task.state));
    const texts = new Map([...recent, ...open].map((task) => [task.id, task.task]));
    const group = ([title, tasks]) =>
      h("div", { key: title, class: "card" }, h("h2", {}, title), h("ul", { class: "plain tasks" }, tasks.map((task) => row(task, texts))));
    const none = empty("No open tasks", "Add one here, or from a terminal. An agent takes the next that is ready.", "brain-net task add '…'");
    const unphased = open.some((task) => task.phase) ? "No phase" : "Open";
    const taken = open.filter((task) => task.state === "taken").length;
    render(head, heading("Tasks", open.length ? `${plural(open.length, "open task")}, ${taken || "none"} taken.` : "The team's planned work."));
    render(list, open.length ? [...Map.groupBy(open, (task) => task.phase ?? unphased)].map(group) : none, closed.length > 0 && group(["Closed lately", closed]));
  }

  const typed = (name) => ({ name, value: draft.read()?.[name] ?? "" });
  const form = h(
    "form",
    { class: "card stack", "aria-label": "New task", ...draft.formProps, onkeydown: submitOnCtrlEnter, onsubmit: once((event) => add(event.currentTarget)) },
    h("h2", {}, "New task"),
    field("What is to be done?", h("textarea", { ...typed("task"), rows: 3, required: true })),
    field("Phase", h("input", { ...typed("phase"), placeholder: "Optional" })),
    field("Files, one a line", h("textarea", { ...typed("files"), rows: 2, class: "mono" })),
    field("How to verify it", h("input", { ...typed("verify"), placeholder: "Optional" })),
    problem,
    h("div", { class: "row" }, h("button", { class: "primary" }, "Add task")),
  );
  root.append(head, h("div", { class: "tasks-columns" }, list, form));
  return { refresh };
}
