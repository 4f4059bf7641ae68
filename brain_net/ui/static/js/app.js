// The frame around the views: addresses, the project and theme pickers, and the loop that keeps all of it live.
//
// A view exports `mount(root, context)`, which returns `{refresh(), unmount()?}`. `refresh` runs after mounting, at
// every change, and when the address moves within the view; never twice at once. For `#/memory/card/7?x=1`,
// `context.path` is ["card", "7"] and `context.query` holds x. A view's stylesheet comes from `await stylesheet(name)`.

import { CallError, call, currentFolder, start, useFolder } from "./api.js";
import { h, render } from "./dom.js";
import { loadDrafts, saveDrafts } from "./drafts.js";
import { isOutage, showOutage, watchForSilence } from "./outage.js";
import { notice, personClass, toast } from "./parts.js";

const VIEWS = { team: "Team", overlaps: "Overlaps", notes: "Notes", tasks: "Tasks", memory: "Memory", activity: "Activity" };
const RETRY_MS = 1000;
const HIDDEN_LOOK_MS = 10_000; // How often a tab in the background looks for new notes.
const COUNT_MAX = 9;
const REST_MS = 200; // Between refreshes, so that a busy team does not keep the node busy too.

const byId = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const visibilityChange = () => new Promise((resolve) => (document.onvisibilitychange = resolve));
let home = "";
let newNotes = 0;
let shown = null;

function address() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const [name, ...rest] = path.split("/").filter(Boolean).map(decoded);
  return { name: Object.hasOwn(VIEWS, name) ? name : "team", path: rest, query: new URLSearchParams(query) };
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

async function route() {
  const { name, path, query } = address();
  const folder = currentFolder();
  if (shown?.name === name && shown.context.folder === folder) {
    Object.assign(shown.context, { path, query });
    return refresh(shown);
  }
  shown?.view?.unmount?.();
  const context = { folder, path, query, toast, refresh: () => refresh(page) };
  const page = (shown = { name, context, problem: h("div", { role: "alert" }), queue: Promise.resolve() });
  const root = h("div", { class: ["view", `view-${name}`] });
  drawViews();
  byId("main").replaceChildren(page.problem, root);
  scrollTo(0, 0);
  const module = await import(`./views/${name}.js`).catch((error) => {
    reportError(error);
    render(page.problem, notice("This view could not be loaded. Make sure that `brain-net ui` is running, and reload.", "bad"));
  });
  if (!module || shown !== page) return;
  page.view = await module.mount(root, context);
  await refresh(page);
}

/** Calls that come during a refresh share the one that follows it. */
function refresh(page) {
  if (!page?.view || page.isDue) return page?.queue;
  page.isDue = true;
  page.queue = page.queue.then(async () => {
    page.isDue = false;
    try {
      if (page === shown) await Promise.all([page.view.refresh(), countNewNotes()]);
      render(page.problem);
    } catch (error) {
      if (!(error instanceof CallError)) reportError(error);
      if (!isOutage(error)) render(page.problem, notice(error.message, "bad"));
    }
  });
  return page.queue;
}

/** Fill the picker, and return the folders in it: those of projects first. */
async function listFolders() {
  const { folders } = await call("ListFolders", {}, home);
  render(byId("project"), folders.map(({ path, label }) => h("option", { key: path, value: path, title: path }, label)));
  byId("project").value = currentFolder();
  return folders;
}

/** A folder outside any repository shares nothing, so the page opens on a project if it knows one. */
function firstChoice(folders) {
  const isHome = ({ path, is_outside: isOutside }) => path === home && !isOutside;
  return (folders.find(({ path }) => path === sessionStorage.getItem("folder")) ?? folders.find(isHome) ?? folders[0])?.path ?? home;
}

/** Count the notes that have arrived since the Notes view was last in sight. */
async function countNewNotes() {
  const key = `notes seen ${currentFolder()}`;
  const { count, newest } = await call("CountNewNotes", { since: Number(localStorage.getItem(key)) });
  const isSeen = shown?.name === "notes" && !document.hidden;
  if (isSeen) localStorage.setItem(key, newest);
  newNotes = isSeen ? 0 : count;
  drawViews();
}

function drawViews() {
  const count = newNotes > 0 && h("span", { class: "count", role: "img", "aria-label": `${newNotes} new` }, newNotes > COUNT_MAX ? `${COUNT_MAX}+` : `${newNotes}`);
  const link = ([id, title]) => h("a", { href: `#/${id}`, "aria-current": id === shown.name ? "page" : null }, title, id === "notes" && count);
  render(byId("views"), Object.entries(VIEWS).map(link));
  document.title = `${newNotes ? `(${newNotes}) ` : ""}${VIEWS[shown.name]} · brain-net`;
}

/** You, then the others by name, so that a person's colour does not depend on which view was opened first. */
async function colourPeople() {
  const { person, peers } = await call("Status");
  [person, ...peers.map((peer) => peer.person).sort()].forEach(personClass);
}

async function stayLive() {
  let since;
  for (;;) {
    try {
      home ||= (await start()).folder;
      since = (await call("AwaitChange", { since }, home)).version;
      showOutage(null);
      if (shown) saveDrafts();
      else await loadDrafts();
      if (!shown) await colourPeople().catch(() => {}); // The next call reports whatever is wrong.
      const folders = await listFolders();
      if (shown && folders.some(({ path }) => path === currentFolder())) await refresh(shown);
      else await chooseFolder(firstChoice(folders));
      await sleep(REST_MS);
      // A browser has few connections to one server, and tabs in the background would hold them all with their waits.
      while (document.hidden) {
        await Promise.race([sleep(HIDDEN_LOOK_MS), visibilityChange()]);
        await countNewNotes();
      }
    } catch (error) {
      if (!(error instanceof CallError)) reportError(error);
      if (isOutage(error)) showOutage(error.kind);
      else toast(error.message, "bad");
      if (error.kind === "token") return;
      since = undefined;
      await sleep(RETRY_MS);
    }
  }
}

function chooseFolder(folder) {
  sessionStorage.setItem("folder", (byId("project").value = useFolder(folder)));
  return route();
}

function useTheme(theme) {
  document.documentElement.dataset.theme = byId("theme").value = theme;
  localStorage.setItem("theme", theme);
}

useTheme(localStorage.getItem("theme") ?? "auto");
byId("theme").addEventListener("change", (event) => useTheme(event.target.value));
byId("project").addEventListener("change", (event) => chooseFolder(event.target.value));
byId("skip").addEventListener("click", (event) => {
  event.preventDefault(); // The address's fragment names the view.
  byId("main").focus();
});
addEventListener("hashchange", () => shown && route());
stayLive();
watchForSilence();
