"""Keep which agent has been told of which overlap, and ask `interruption` what each finding calls for."""

import os
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from node.overlap.conflicts import Level
from node.overlap.findings import Overlap, overlap_id
from node.overlap.followed import FollowedOverlaps, as_followed
from node.overlap.interruptions import Action, Heard, Interruption, Kind, interruption
from node.overlap.surroundings import Surroundings
from node.projects.service import Place, Projects
from node.sessions.agents import Agent
from node.sessions.replies import AgentCall
from node.store.database import Database
from protocol.limits import CONCERNS_MAX

FOUND = ""  # The occasion of a warning that rests on footprints.
BLIND = "blind spot"
ONCE = "once"


class _Given(NamedTuple):
    """A row of `warnings_given`. One of level 0 is not said again when the agent begins a new task."""

    agent: str
    overlap: str
    occasion: str
    root: bytes
    level: int


class Warnings:
    def __init__(self, db: Database, projects: Projects, followed: FollowedOverlaps) -> None:
        self._db = db
        self._projects = projects
        self._followed = followed

    def due(
        self, call: AgentCall, overlaps: Iterable[Overlap], wanted: Interruption, *, is_before_edit: bool = False
    ) -> list[Overlap]:
        """Return the overlaps for which the agent should now get this interruption."""

        def is_due(overlap: Overlap) -> bool:
            ids = overlap.ids[: 1 if overlap.state == "uncommitted" else None]
            heard = (self._heard(call, replace(overlap, id=id)) for id in ids)
            return all(self._decide(overlap, each, is_before_edit) is wanted for each in heard)

        return list(filter(is_due, overlaps))

    def take_blind_spots(self, call: AgentCall, place: Place, spots: list[str]) -> list[str]:
        """Reserve those that the agent has not heard of. One that has gone is told afresh if it returns."""
        name, root = call.agent.name, os.fsencode(place.checkout.root)
        sql = "SELECT overlap FROM warnings_given WHERE (agent, root, occasion) = (?, ?, ?)"
        told = set(self._db.column(sql, name, root, BLIND))
        rows = {spot: _Given(name, overlap_id(place, "", spot), BLIND, root, 0) for spot in spots}
        for id in told - {row.overlap for row in rows.values()}:
            self._db.run("DELETE FROM warnings_given WHERE agent = ? AND overlap = ?", name, id)
        new = {spot: row for spot, row in rows.items() if not (row.overlap in told or call.reply.is_reserved(row))}
        if new:
            call.reply.reserve(new.values(), partial(self._store, new.values()))
        return list(new)

    def is_worth_telling(self, overlap: Overlap) -> bool:
        """Whether it belongs in the brief of a session that knows nothing yet."""
        return self._decide(overlap, Heard(summary=bool(overlap.their_action)), False) is Interruption.LINE

    def take_once(self, call: AgentCall, subject: str) -> bool:
        """Whether the agent has yet to hear of this. If so, it counts as told once the reply is written."""
        if is_new := self.is_untold(call, subject):
            call.reply.reserve([row := _once(call, subject)], partial(self._store, [row]))
        return is_new

    def is_untold(self, call: AgentCall, subject: str) -> bool:
        sql, row = "SELECT 1 FROM warnings_given WHERE (agent, overlap, occasion) = (?, ?, ?)", _once(call, subject)
        return not (call.reply.is_reserved(row) or self._db.value(sql, *row[:3]))

    def reserve(self, call: AgentCall, around: Surroundings, overlaps: list[Overlap], *, is_pause: bool) -> None:
        """Once the reply is written, these count as told, and the agent follows the conflicts among them."""
        named = [replace(overlap, id=id) for overlap in overlaps for id in overlap.ids]
        rows = [_summary(call, overlap) or _warning(call, overlap) for overlap in named]
        rows += (_pause(call, overlap) for overlap in named if is_pause)
        checkout, name = around.place.checkout, call.agent.name

        def store() -> None:
            with self._db.transaction():
                self._store(rows)
                known = {each.id for each in self._followed.in_checkout(checkout, name)}
                conflicts = (o for o in overlaps if o.level is Level.CONFLICT and not o.needs_pull)
                new = [o for o in conflicts if not (o.id in known or _summary(call, o))]
                for overlap in new[: max(0, CONCERNS_MAX - len(known))]:
                    self._followed.put(checkout, as_followed(overlap, around.own.footprint, name))

        call.reply.reserve(rows, store)

    def note_retry(self, call: AgentCall, overlaps: list[Overlap]) -> None:
        """The agent replaces another session's lines in its checkout. No comparison will show that it has."""
        ids = {overlap.id for overlap in overlaps if overlap.other_work is None}
        for followed in self._followed.in_checkout(call.place.checkout, call.agent.name) if ids else ():
            if followed.id in ids and not followed.is_made:
                self._followed.put(call.place.checkout, replace(followed, is_made=True, action=None))

    def forget_resolved(self, agent: Agent, place: Place, present: list[Overlap]) -> None:
        """So that an overlap which comes back is told again."""
        sql = "SELECT overlap FROM warnings_given WHERE (agent, root, occasion) = (?, ?, ?)"
        told = self._db.column(sql, agent.name, os.fsencode(place.checkout.root), FOUND)
        for id in set(told) - {id for overlap in present for id in overlap.ids}:
            self._db.run("DELETE FROM warnings_given WHERE agent = ? AND overlap = ? AND level > 0", agent.name, id)

    def forget(self, agent: Agent) -> None:
        """A new task, or a model that has lost its context, needs its warnings afresh. A pause is not repeated."""
        self._db.run("DELETE FROM warnings_given WHERE agent = ? AND level > 0", agent.name)

    def _store(self, rows: Iterable[_Given]) -> None:
        for row in rows:
            self._db.run("REPLACE INTO warnings_given VALUES (?, ?, ?, ?, ?)", *row)

    def _decide(self, overlap: Overlap, heard: Heard, is_before_edit: bool) -> Interruption:
        finding = overlap.finding(is_before_edit=is_before_edit)
        return interruption(finding, heard, self._projects.settings_at(overlap.place))

    def _heard(self, call: AgentCall, overlap: Overlap) -> Heard:
        def level(row: _Given) -> int | None:
            sql = "SELECT level FROM warnings_given WHERE (agent, overlap, occasion) = (?, ?, ?)"
            return row.level if call.reply.is_reserved(row) else self._db.value(sql, *row[:3])

        warning, summary = _warning(call, overlap), _summary(call, overlap)
        if overlap.is_beside_pause and summary is None:
            return Heard(level=level(warning) or 0)
        return Heard(
            pause=level(_pause(call, overlap)) is not None,
            level=max(level(row) or 0 for row in {warning, warning._replace(occasion=FOUND)}),
            summary=summary is not None and level(summary) is not None,
        )


def _row(call: AgentCall, overlap: Overlap, subject: str, occasion: str, level: int) -> _Given:
    return _Given(call.agent.name, subject, occasion, os.fsencode(overlap.place.checkout.root), level)


def _once(call: AgentCall, subject: str) -> _Given:
    return _Given(call.agent.name, overlap_id(call.place, "", subject), ONCE, os.fsencode(call.place.checkout.root), 0)


def _pause(call: AgentCall, overlap: Overlap) -> _Given:
    return _row(call, overlap, overlap.id, "pause", 0)


def _warning(call: AgentCall, overlap: Overlap) -> _Given:
    """An overlap that a session has only declared is told again for each other session, and each of their tasks."""
    if overlap.is_beside_pause:
        return _row(call, overlap, overlap.id, "beside the pause", overlap.level)
    peer = overlap.peer
    occasion = f"{peer.state.name} {peer.state.task}" if peer and not overlap.their_change else FOUND
    return _row(call, overlap, overlap.id, occasion, overlap.level)


def _summary(call: AgentCall, overlap: Overlap) -> _Given | None:
    """The one line that stands for this overlap and all that are like it."""
    if overlap.their_action is Action.PROCEED:
        return _row(call, overlap, overlap.id, Action.PROCEED, 0)
    if overlap.kind is Kind.TASK:
        return _row(call, overlap, overlap.id, overlap.kind, Level.FILE)
    if overlap.kind is Kind.FORMATTING:
        return _row(call, overlap, "pull" if overlap.needs_pull else overlap.party, overlap.kind, Level.FILE)
    return _row(call, overlap, "any", overlap.kind, 0) if overlap.kind is Kind.CHANGELOG else None
