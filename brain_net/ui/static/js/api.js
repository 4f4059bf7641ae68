// Requests to the node, through the server that `brain-net ui` runs.

const token = takeToken();
let folder = "";

/** `kind` is "refused" (the node said no), "node" or "server" (that one is gone), or "token". */
export class CallError extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

export const currentFolder = () => folder;
export const useFolder = (chosen) => (folder = chosen);
export const start = () => send("start", { method: "GET" });

/** The answer to one request of node/api/requests/, about the chosen project. */
export const call = async (name, fields, where) => (await callWithRemarks(name, fields, where)).answer;

/** `{answer, remarks}` */
export function callWithRemarks(name, fields = {}, where = folder) {
  return send(name, { method: "POST", body: JSON.stringify({ folder: where, request: fields }) });
}

export const listDrafts = () => send("drafts", { method: "GET" });
export const saveDraft = (key, fields) => send("drafts", { method: "POST", body: JSON.stringify({ key, fields }) });

async function send(name, options) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`/api/${name}`, { ...options, headers }).catch(() => {
    throw new CallError("server", "The dashboard's server does not answer. Run `brain-net ui` again.");
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const kind = { 401: "token", 403: "token", 503: "node" }[response.status] ?? "refused";
  throw new CallError(kind, body?.error ?? `The server's answer (status ${response.status}) could not be read.`);
}

/** Out of the address, so that it stays out of bookmarks and screenshots. Other tabs on this port share it. */
function takeToken() {
  const given = new URLSearchParams(location.search).get("token");
  if (given) {
    localStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname + location.hash);
  }
  return localStorage.getItem("token") ?? "";
}
