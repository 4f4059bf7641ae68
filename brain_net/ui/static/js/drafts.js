// What a person has typed and neither sent nor discarded, by project and form. The server keeps it. Until the server
// has a change, the browser's storage holds it, so that a reload in that moment loses nothing.

import { currentFolder, listDrafts, saveDraft } from "./api.js";

const drafts = new Map(); // The fields by key, or null once discarded.
const unsaved = new Set(); // The keys of changes that the server does not have yet.
const otherTabs = new BroadcastChannel("drafts");
const prefix = () => `draft ${JSON.stringify(currentFolder())} `;
let isSaving = false;
let hasFailed = false;

/** Call before any form is drawn. */
export async function loadDrafts() {
  for (const [key, json] of Object.entries(localStorage)) if (key.startsWith("draft ")) keep(key, JSON.parse(json));
  for (const { key, fields } of await listDrafts()) if (!drafts.has(key)) drafts.set(key, fields);
}

/** The draft of one form. It stays with the project that is chosen now. Its fields are named as the form's are. */
export function draftOf(form) {
  const key = prefix() + form;
  const read = () => drafts.get(key);
  const write = (fields) => keep(key, { ...read(), ...fields });
  const discard = () => keep(key, null);

  /** Change fields, in the form too if it is on the page. */
  function set(fields) {
    write(fields);
    show(key, fields);
  }

  /** Take what has been sent out of a field, and return what was typed in the meantime. */
  function removeSent(name, sent) {
    const now = read()?.[name] ?? "";
    const rest = now.startsWith(sent) ? now.slice(sent.length).trimStart() : now;
    if (read()) set({ [name]: rest });
    return rest;
  }

  const oninput = (event) => write(Object.fromEntries(new FormData(event.currentTarget)));
  return { key, read, write, set, removeSent, discard, formProps: { "data-draft": key, oninput } };
}

/** The names of this project's forms that have a draft. */
export function draftedForms() {
  const keys = [...drafts.keys()].filter((key) => key.startsWith(prefix()) && drafts.get(key));
  return keys.map((key) => key.slice(prefix().length));
}

function keep(key, fields) {
  drafts.set(key, fields);
  unsaved.add(key);
  otherTabs.postMessage({ key, fields });
  try {
    localStorage.setItem(key, JSON.stringify(fields));
  } catch {
    localStorage.removeItem(key); // The storage is full, and an older text must not come back at a reload.
  }
  saveDrafts();
}

/** One request at a time, so that an older text cannot overtake a newer one. What fails is tried at the next call. */
export async function saveDrafts() {
  if (isSaving) return;
  isSaving = true;
  const failed = [];
  // A key that is typed in again meanwhile rejoins the set, and so comes round again.
  for (const key of unsaved) {
    const fields = drafts.get(key);
    unsaved.delete(key);
    try {
      await saveDraft(key, fields);
      if (drafts.get(key) === fields) localStorage.removeItem(key);
    } catch {
      failed.push(key);
    }
  }
  failed.forEach((key) => unsaved.add(key));
  hasFailed = failed.length > 0;
  isSaving = false;
}

function show(key, fields) {
  const shown = [...document.forms].find((each) => each.dataset.draft === key);
  for (const [name, value] of Object.entries(fields)) if (shown?.elements[name]) shown.elements[name].value = value;
}

otherTabs.onmessage = ({ data: { key, fields } }) => {
  drafts.set(key, fields);
  show(key, fields ?? {});
};
addEventListener("beforeunload", (event) => hasFailed && event.preventDefault());
