// Who is here: each person, their machines with the path to each, and their agents' sessions.

import { call } from "../api.js";
import { h, render, stylesheet } from "../dom.js";
import { plural } from "../format.js";
import { avatar, badge, empty, heading, notice, personClass, time } from "../parts.js";

const FILES_SHOWN = 4;
const PATHS = { direct: "direct", relay: "by relay", peer: "through a teammate" };
const STATES = { working: ["working", "good"], idle: ["idle"], usage_limit: ["at its usage limit", "warn"] };

await stylesheet("team");

export function mount(root) {
  return { refresh: async () => render(root, page(await call("Status"))) };
}

function page(whole) {
  // Outside a repository, the node lists the sessions of every project.
  const status = { ...whole, sessions: whole.sessions.filter((each) => each.project === whole.project.identity) };
  const people = gather(status);
  const online = people.filter((each) => each.isOnline).length;
  const isCutOff = status.mode === "single" && status.peers.length > 0;
  const who = isCutOff ? "This machine is not connected" : `${online} of ${plural(people.length, "person", "people")} online`;
  const summary = `${who} · ${plural(status.sessions.length, "session")}`;
  return [
    heading(status.project.team ? `Team ${status.project.team}` : "Team", summary),
    problems(status).map((text) => notice(text, "warn")),
    h("ul", { class: "card plain people", "aria-label": "People" }, people.map((each) => row(each, isCutOff))),
    nextStep(status),
  ];
}

/** You first, then those at work, then those online. */
function gather({ person: me, project, teams, peers, sessions }) {
  const people = new Map();
  const named = (name) => {
    if (!people.has(name)) people.set(name, { name, isMe: name === me, machines: [], sessions: [] });
    return people.get(name);
  };
  const guest = teams.some((team) => team.name === project.team && team.guest);
  named(me).machines.push({ id: "here", device: "This machine", online: true, local: true, guest });
  for (const peer of peers) if (!project.team || peer.team === project.team) named(peer.person).machines.push(peer);
  for (const session of sessions) named(session.person).sessions.push(session);
  for (const each of people.values()) each.isOnline = each.sessions.length > 0 || each.machines.some((m) => m.online);
  const rank = (each) => 4 * each.isMe + 2 * (each.sessions.length > 0) + each.isOnline;
  return [...people.values()].sort((a, b) => rank(b) - rank(a) || a.name.localeCompare(b.name));
}

function problems({ teams, discovery_problem: discovery, detail, mode, project }) {
  const ofTeams = teams.flatMap((team) => [
    team.detail,
    team.cloned && `Another machine uses this one's key for ${team.name}. Run \`brain-net doctor\`.`,
    ...team.relays.map((relay) => relay.problem && `The relay ${relay.url} is out of reach: ${relay.problem}`),
  ]);
  const off = project.sharing === "off" && "brain-net is off in this project. Turn it on with `brain-net project on`.";
  return [...new Set([off, mode === "single" && teams.length > 0 && detail, discovery, ...ofTeams])].filter(Boolean);
}

function nextStep({ teams, peers, project, sessions }) {
  if (!teams.length) {
    const text = "Sessions on this machine already see each other. If a teammate has sent you an invite, run `brain-net team join TOKEN`. Otherwise, start a team.";
    return empty("No team yet", text, "brain-net team create NAME");
  }
  if (!project.team) {
    return empty("This project is not shared", "Teammates see none of its work until you share it.", "brain-net project team NAME");
  }
  if (!peers.length) return empty("Nobody else has joined", "Make an invite, and send it to a teammate.", "brain-net team invite");
  const text = "Start an agent in this project. If it does not appear here, check its host's wiring.";
  return !sessions.length && empty("No agent is at work", text, "brain-net doctor");
}

function row({ name, isMe, isOnline, machines, sessions }, isCutOff) {
  const absence = isCutOff ? "out of reach" : "offline";
  const roles = [isMe && badge("you"), machines.some((m) => m.admin) && badge("admin"), machines.some((m) => m.guest) && badge("guest", "accent")];
  const title = h("div", { class: "row" }, h("h2", {}, name), roles);
  return h(
    "li",
    { key: name, class: [personClass(name), !isOnline && "away"] },
    avatar(name),
    h("div", {}, title, h("ul", { class: "plain small muted", "aria-label": "Machines" }, machines.map((each) => machine(each, absence)))),
    sessions.length
      ? h("ul", { class: "plain sessions", "aria-label": "Sessions" }, sessions.map(session))
      : h("p", { class: "sessions muted" }, isOnline ? "No session in this project" : `${isCutOff ? "Cannot be seen from here" : "Offline"}; notes will wait`),
  );
}

function machine({ id, device, online, local, via, delay_ms: delay }, absence) {
  const path = !local && (online ? PATHS[via] : absence);
  const wait = online && delay != null && (delay < 1 ? "<1\u00a0ms" : `${Math.round(delay)}\u00a0ms`);
  const lamp = h("span", { class: ["lamp", online && "lit"] });
  return h("li", { key: id }, lamp, h("bdi", {}, device), [path, wait].filter(Boolean).map((part) => ` · ${part}`));
}

function session({ address, host, branch, intent, files, active, state }) {
  const more = files.length > FILES_SHOWN && h("span", {}, `and ${files.length - FILES_SHOWN} more`);
  const write = { class: "button quiet push", href: `#/notes?to=${encodeURIComponent(address)}`, "aria-label": `Write to ${address}` };
  return h(
    "li",
    { key: address },
    h("p", { class: ["written clamped", intent ? "intent" : "muted"], title: intent }, intent ?? "No intent declared"),
    h("a", write, "Write"),
    h(
      "p",
      { class: "row small muted" },
      badge(...STATES[state]),
      h("bdi", { title: host }, address),
      branch && h("span", {}, "on ", h("bdi", { class: "mono" }, branch)),
      active && h("span", {}, "active ", time(active)),
    ),
    files.length > 0 && h("p", { class: "row small muted files" }, files.slice(0, FILES_SHOWN).map((file) => h("code", {}, file)), more),
  );
}
