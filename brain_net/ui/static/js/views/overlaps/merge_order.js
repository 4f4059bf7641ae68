// The team's unmerged work in an order of merging, with an arc between each two pieces that collide.

import { h, svg } from "../../dom.js";
import { list, plural } from "../../format.js";
import { badge, person, personClass } from "../../parts.js";

const ROW = 56; // As in overlaps.css.
const GUTTER = 56;

export function waiting(waits) {
  const row = ({ who, for: whom, branch, path }) => {
    const other = whom ? [person(whom), branch && [" on ", h("bdi", { class: "mono" }, branch)]] : "work that cannot be seen from here";
    return h("li", {}, person(who), " waits for ", other, ", in ", h("code", {}, path));
  };
  return waits.length > 0 && h("ul", { key: "waits", class: "plain notice warn waits", "aria-label": "Who waits for whom" }, waits.map(row));
}

export function mergeOrder({ pieces, collisions, left_out: leftOut }) {
  if (pieces.length < 2) return null;
  const stopping = new Set(collisions.map(({ between }) => between[1])).size;
  const summary = collisions.length
    ? `In this order, ${stopping} of ${pieces.length} merges would meet a conflict with an earlier one. No order has fewer.`
    : `No conflict is known between these ${pieces.length}, so any order will do.`;
  const older = leftOut > 0 && `${plural(leftOut, "piece")} of work older than these ${pieces.length}`;
  const omitted = [older, "dormant work", "conflicts with the base branch", "files whose lines cannot be compared"].filter(Boolean);
  const rows = h("ol", { class: "plain" }, pieces.map((piece, place) => row(piece, place, pieces, collisions)));
  const pair = ({ between, paths, files }) => {
    const more = files > paths.length && ` and ${files - paths.length} more`;
    const names = between.map((place) => `#${place + 1} ${nameOf(pieces[place])}`).join(" and ");
    return h("li", {}, h("bdi", {}, names), ": ", h("code", {}, paths.join(", ")), more);
  };
  return h(
    "section",
    { key: "order", class: "card merge-order", "aria-label": "Order of merging" },
    h("h2", {}, "Order of merging"),
    h("p", { class: "muted" }, "The team's unmerged work. ", summary),
    h("div", { class: "pieces" }, arcs(pieces, collisions), rows),
    collisions.length > 0 && h("details", {}, h("summary", { class: "small" }, "Where they collide"), h("ul", { class: "plain small" }, collisions.toSorted(inOrder).map(pair))),
    h("p", { class: "small muted" }, `Left out: ${list(omitted)}.`),
  );
}

const nameOf = (piece) => piece.branch ?? "no branch";
const inOrder = ({ between: a }, { between: b }) => a[0] - b[0] || a[1] - b[1];

function row(piece, place, pieces, collisions) {
  const earlier = collisions.filter(({ between }) => between[1] === place).map(({ between }) => between[0] + 1);
  const hasLaterRival = collisions.some(({ between }) => between[0] === place);
  const facts = [piece.own ? "you" : piece.person, plural(piece.files, "file"), piece.uncommitted && "not all committed", piece.partial && "seen only in part"];
  const about = facts.filter(Boolean).join(" · ");
  const rivals = earlier.length > 3 ? `${earlier.length} others` : list(earlier.sort((a, b) => a - b).map((number) => `#${number}`));
  return h(
    "li",
    {},
    h("div", { title: `${nameOf(piece)}\n${about}` }, h("p", { class: "mono" }, h("bdi", {}, nameOf(piece))), h("p", { class: "small muted" }, about)),
    earlier.length ? badge(`conflicts with ${rivals}`, "bad") : badge(hasLaterRival ? "no conflict in this order" : "no known conflict", "good"),
  );
}

function arcs(pieces, collisions) {
  const [x, y] = [GUTTER - 12, (place) => ROW * (place + 0.5)];
  const arc = ({ between: [first, last] }) => {
    const reach = 20 + (22 * (last - first)) / (pieces.length - 1);
    return svg("path", { d: `M${x} ${y(first)} A${reach} ${(y(last) - y(first)) / 2} 0 0 0 ${x} ${y(last)}` });
  };
  const dot = (piece, place) =>
    svg("g", { class: personClass(piece.person) }, svg("circle", { cx: x, cy: y(place), r: 11 }), svg("text", { x, y: y(place) }, `${place + 1}`));
  return svg("svg", { width: GUTTER, height: ROW * pieces.length, "aria-hidden": true }, collisions.map(arc), pieces.map(dot));
}
