"""Decide which session gets a note, and hand it over.

A note waits under the name of its session, or under none while it has no session yet. It counts as shown only when
a reply that holds it has been written to the host. Notes from a muted person, or over `notes_per_minute`, go on
waiting.
"""

import json
import math
from collections.abc import Callable
from typing import NamedTuple

import trio

from node.base import clock
from node.base.signals import Nudge, Pulse
from node.notes.ledger import COLUMNS, EVERYONE, THIS_DEVICE, Ledger, Note, State
from node.notes.pacing import Pacing
from node.projects.sharing import Project
from node.sessions.agents import Agent
from node.sessions.presence import PeerSession, Presence
from node.sessions.replies import AgentCall, Replies, Reply
from node.sessions.service import Session, Sessions
from node.store.database import Database
from node.syntax.paths import mentions
from node.teams.team import ME

UNASSIGNED = ""
OFFERED_MAX = 200  # More than any one reply has room for.
GAP_WAIT_MS = 10_000  # How long a note waits for a missing earlier one, once its sender's notes stop arriving.
GAP_WAIT_MAX_MS = 60_000
RECHECK_S = 0.5  # While a note is held back, or may become ours because another device has gone.


# An earlier note that is among the records but not the notes is sealed to other devices, so it is not waited for.
_QUEUE = """
    SELECT id, from_person, from_device, arrived, EXISTS (
        SELECT 1 FROM recipients WHERE recipients.note = notes.id AND person = ? AND previous IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM notes AS earlier WHERE earlier.id = previous)
        AND NOT EXISTS (SELECT 1 FROM records WHERE records.id = previous)
    )
    FROM waiting JOIN notes ON id = note
    WHERE waiting.project = ? AND agent = ? AND expires > ? AND from_person NOT IN mutes ORDER BY sent
"""


class Queued(NamedTuple):
    """A waiting note without its text, so that a long queue is cheap to go through."""

    id: bytes
    from_person: bytes
    from_device: bytes
    arrived: int
    follows_gap: bool


class Delivery:
    def __init__(
        self, db: Database, ledger: Ledger, sessions: Sessions, presence: Presence, pacing: Pacing, replies: Replies
    ) -> None:
        self.arrivals = Pulse()
        self.progressed = Nudge()  # There are receipts to send.
        self.on_accept: list[Callable[[Note], None]] = []
        self._db = db
        self._ledger = ledger
        self._sessions = sessions
        self._presence = presence
        self._pacing = pacing
        self._reserved = replies.reserved
        self._latest_arrival: dict[bytes, int] = {}
        self._listening: list[Agent] = []  # Those with a call that waits for a note.

    def accept(self, project: Project, note: Note) -> None:
        """Take a stored note that is for this machine's person."""
        self._latest_arrival[note.from_device] = note.arrived
        if note.addressee == EVERYONE:
            agents = [s.agent.name for s in self._sessions.in_project(project) if not _is_sender(note, s.agent.name)]
        else:
            agents = [_choose(self._own_sessions(project), note, self._listening)]
        for agent in agents or [UNASSIGNED]:
            self._db.run("INSERT INTO waiting VALUES (?, ?, ?)", note.id, agent, project.id)
        self.mark(note, State.DELIVERED)
        self.arrivals.fire()
        for callback in self.on_accept:
            callback(note)

    def mark(self, note: Note, state: State) -> None:
        if self._ledger.is_for_me(note):
            self._db.run("UPDATE notes SET handled = max(handled, ?) WHERE id = ?", state, note.id)
            self._ledger.advance(note.id, ME, state, note.expires)
            self.withdraw_if_seen(note)
            self.progressed.fire()

    def awaits_its_session(self, note: Note) -> bool:
        """Whether the note is addressed to one of our person's sessions, and no agent has been shown it."""
        return bool(note.to_session) and self._ledger.is_for_me(note) and self._ledger.state(note.id, ME) < State.SHOWN

    def withdraw_if_seen(self, note: Note) -> None:
        """Unqueue a note that any of our person's devices has shown. A note to everyone stays with its sessions."""
        if self._ledger.state(note.id, ME) >= State.SHOWN:
            sql = "DELETE FROM waiting WHERE note = ? AND (? OR agent = ?)"
            self._db.run(sql, note.id, note.addressee != EVERYONE, UNASSIGNED)

    def offer(self, agent: Agent, *, asked: bool = False) -> list[Note]:
        """Return the notes that this agent can be shown now, from all its projects, each sender's in order."""
        queue = self._queue(agent) if asked else self._paced(agent)[0]
        ready = [queued for queued in queue if _key(agent.name, queued.id) not in self._reserved]
        return [note for queued in ready[:OFFERED_MAX] if (note := self._ledger.get(queued.id))]

    def directed(self, agent: Agent) -> list[Note]:
        """The notes that `offer` gives, if one of them is for this agent or its person and not for everyone."""
        notes = self.offer(agent)
        return notes if any(note.addressee != EVERYONE for note in notes) else []

    def take_backlog(self, call: AgentCall) -> list[Queued]:
        """Return the notes held back for their senders' pace, unless the agent has been told that they wait."""
        agent, told = call.agent, self._pacing.of(call.agent).told
        untold = [queued for queued in self._paced(agent)[1] if queued.from_person not in told]
        untold = [each for each in untold if not call.reply.is_reserved(("backlog", agent.name, each.from_person))]
        if senders := {queued.from_person for queued in untold}:
            call.reply.reserve((("backlog", agent.name, sender) for sender in senders), lambda: told.update(senders))
        return untold

    async def wait(self, agent: Agent, seconds: float) -> None:
        """Return as soon as there are notes for an agent that asks for them."""
        self._listening.append(agent)
        try:
            with trio.move_on_after(seconds):
                while not self.offer(agent, asked=True):
                    await self.next_change()
        finally:
            self._listening.remove(agent)

    async def next_change(self) -> None:
        """Return when what `offer` gives may have changed."""
        with trio.move_on_after(RECHECK_S if self._db.value("SELECT 1 FROM waiting LIMIT 1") else math.inf):
            await self.arrivals.wait()

    def reserve(self, reply: Reply, agent: Agent, notes: list[Note], *, asked: bool) -> None:
        """Mark these notes as shown once the reply is written. Notes that were `asked` for count against no limit."""

        def mark_shown() -> None:
            self._pacing.spend(agent, [] if asked else notes)
            with self._db.transaction():
                for note in notes:
                    self._db.run("DELETE FROM waiting WHERE note = ? AND agent = ?", note.id, agent.name)
                    self.mark(note, State.SHOWN)
            if self._pacing.of(agent).told:
                self._queue(agent)  # This forgets the senders who have no more notes waiting.

        reply.reserve((_key(agent.name, note.id) for note in notes), mark_shown)

    def _paced(self, agent: Agent) -> tuple[list[Queued], list[Queued]]:
        """Return the notes within their senders' pace, and those beyond it. Reserved notes use up the pace too."""
        within, beyond, allowances = list[Queued](), list[Queued](), self._pacing.allowances(agent)
        for queued in self._queue(agent):
            allowances[queued.from_person] -= 1
            (within if allowances[queued.from_person] >= 0 else beyond).append(queued)
        return within, beyond

    def _queue(self, agent: Agent) -> list[Queued]:
        """Return the agent's waiting notes, but none that must wait for an earlier one from the same device."""
        waiting = [queued for session in self._sessions.of(agent).values() for queued in self._waiting(session)]
        self._pacing.of(agent).told.intersection_update(queued.from_person for queued in waiting)
        held: set[bytes] = set()
        ready = []
        for queued in waiting:
            if queued.from_device in held or self._awaits_earlier_note(queued):
                held.add(queued.from_device)
            else:
                ready.append(queued)
        return ready

    def _waiting(self, session: Session) -> list[Queued]:
        project = session.project
        awaited = set(self._db.column("SELECT DISTINCT agent FROM waiting WHERE project = ?", project.id))
        if project.off or not awaited:
            return []
        if gone := awaited.difference(each.agent.name for each in self._sessions.in_project(project)):
            with self._db.transaction():
                self._reassign(session, gone)
        return [Queued(*row) for row in self._db.rows(_QUEUE, ME, project.id, session.agent.name, clock.now_ms())]

    def _awaits_earlier_note(self, queued: Queued) -> bool:
        if not queued.follows_gap or queued.from_device == THIS_DEVICE:
            return False
        now, latest = clock.now_ms(), self._latest_arrival.get(queued.from_device, queued.arrived)
        return 0 <= now - latest < GAP_WAIT_MS and now - queued.arrived < GAP_WAIT_MAX_MS

    def _reassign(self, asking: Session, gone: set[str]) -> None:
        """Find a session for the notes that have none, or whose own has ended."""
        project = asking.project
        rows = self._db.rows(
            f"SELECT agent, {COLUMNS} FROM waiting JOIN notes ON id = note WHERE waiting.project = ?"
            " AND agent IN (SELECT value FROM json_each(?)) AND from_person NOT IN mutes",
            project.id, json.dumps(sorted(gone)),
        )  # fmt: skip
        peer_sessions = self._own_sessions(project) if rows else []
        for former, *fields in rows:
            note, id = Note(*fields), fields[0]
            if _key(former, id) in self._reserved:
                continue
            if note.addressee != EVERYONE:
                agent = _choose(peer_sessions, note, self._listening)
            elif self._ledger.state(id, ME) >= State.SHOWN:
                self._db.run("DELETE FROM waiting WHERE note = ? AND agent = ?", id, former)
                continue
            else:
                agent = UNASSIGNED if _is_sender(note, asking.agent.name) else asking.agent.name
            if agent != former:
                self._db.run("UPDATE OR REPLACE waiting SET agent = ? WHERE note = ? AND agent = ?", agent, id, former)

    def _own_sessions(self, project: Project) -> list[PeerSession]:
        return [peer for peer in self._presence.peer_sessions(project) if peer.person == ME]


def _choose(peer_sessions: list[PeerSession], note: Note, listeners: list[Agent]) -> str:
    """Choose a note's session: the one it names, else one whose files it mentions, else the most recently active."""
    mine = [peer for peer in peer_sessions if not _is_sender(note, peer.state.name)]

    def fitness(peer: PeerSession) -> tuple[bool, int, bool, int]:
        state, listening = peer.state, bool(peer.local and peer.local.agent in listeners)
        return state.name == note.to_session, mentions(note.text, peer.files), listening, state.active

    best = max(mine, key=fitness) if len(mine) > 1 else next(iter(mine), None)
    # When it is on another device, the note stays here unassigned until that one has shown it.
    return best.state.name if best and best.local else UNASSIGNED


def _key(agent: str, note: bytes) -> tuple[str, str, bytes]:
    return "note", agent, note


def _is_sender(note: Note, agent: str) -> bool:
    return note.from_person == ME and note.from_session == agent
