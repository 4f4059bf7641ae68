"""Drafts for sessions that stopped with work unfinished. Each is derived when asked for, and is no card."""

import json
import os
import shlex
from pathlib import Path

import trio
from msgspec import Struct
from msgspec.structs import replace

from node.base import clock
from node.base.errors import BrainNetError
from node.base.files import stamp
from node.base.text import as_utf8, one_line
from node.footprints.tracker import SCRATCH_FOLDER, Footprints
from node.git.checkouts import Checkout, find_checkout
from node.handoffs.evidence import Remains, remains_of
from node.memory.cards.spaces import View
from node.projects.service import Place, Projects
from node.projects.sharing import Project
from node.sessions.agents import Agents
from node.sessions.progress import Progress, read_progress
from node.sessions.replies import Reply
from node.sessions.service import Sessions
from node.store.database import Database

SILENCE_MS = 3_600_000
TRUSTED_S = 60  # How long a draft is cached. Some changes, as inside a submodule, are not watched.
SESSIONS_MAX = 200  # The latest are considered.
COMMIT_GRACE_MS = 60_000  # Activity is stored in steps, so a last commit may be later than the last sign of life.


class StoredSession(Struct, frozen=True):
    name: str
    host: str
    project: Project
    intent: str
    declared: tuple[str, ...]
    active: int
    ended: int | None
    progress: Progress

    @property
    def cause(self) -> str:
        """Say why the session counts as stopped. It is empty while the session is at work."""
        if self.progress.failure:
            return "failed"
        return "ended" if self.ended else "silent" if clock.now_ms() - self.active >= SILENCE_MS else ""

    @property
    def checkout(self) -> Checkout:
        return find_checkout(Path(os.fsdecode(self.progress.root)))

    @property
    def resume(self) -> str:
        folder = as_utf8(os.fsdecode(self.progress.folder))
        return f"cd {shlex.quote(folder)} && {shlex.join(self.progress.resume)}" if self.progress.resume else ""


class Draft(Struct, frozen=True):
    past: StoredSession
    remains: Remains | None = None  # None where git could not tell, or not in time.

    @property
    def id(self) -> str:
        return self.past.name

    @property
    def taker(self) -> str:
        return self.past.progress.taker

    @property
    def files(self) -> tuple[str, ...]:
        return self.past.progress.files or self.past.declared

    @property
    def task(self) -> str:
        return self.past.intent or f"Unfinished changes to {one_line(', '.join(self.files[:3]), 200)}"


class Drafts:
    def __init__(
        self, db: Database, agents: Agents, sessions: Sessions, projects: Projects, footprints: Footprints, folder: Path
    ) -> None:
        self._db = db
        self._agents = agents
        self._sessions = sessions
        self._projects = projects
        self._footprints = footprints
        self._scratch = folder / SCRATCH_FOLDER
        self._examined: dict[str, tuple[object, Draft | None]] = {}  # By session: the inputs, and their draft.

    def stored_sessions(self, project: Project, *, unfinished: bool = False) -> list[StoredSession]:
        """List the project's sessions, the latest first. One whose host has just been killed counts as ended."""
        self._agents.end_the_dead()
        rows = self._db.rows(
            "SELECT name, host, intent, files, active, ended, trail FROM sessions JOIN agents ON name = agent"
            " WHERE project = ? AND (NOT ? OR CAST(trail AS TEXT) ->> 'began')"
            " ORDER BY coalesce(ended, active) DESC LIMIT ?",
            project.id, unfinished, SESSIONS_MAX,
        )  # fmt: skip
        live: dict[str, int] = {session.agent.name: session.active for session in self._sessions.in_project(project)}
        return [
            StoredSession(
                name, host, project, intent, tuple(json.loads(files)), live.get(name) or at, end, read_progress(data)
            )
            for name, host, intent, files, at, end, data in rows
        ]

    def candidates(self, view: View) -> list[StoredSession]:
        reader = view.agent.name if view.agent else ""
        return [
            past
            for past in (self.stored_sessions(view.place.project, unfinished=True) if view.spaces else ())
            if past.cause and past.name != reader and (past.intent or past.progress.files)
        ]

    async def all(self, view: View) -> list[Draft]:
        return [draft for past in self.candidates(view) if (draft := await self.examine(view.place, past))]

    async def untaken(self, view: View, limit: int, reply: Reply) -> list[Draft]:
        """List the drafts that nobody has taken, and that are known to be unfinished by the reply's deadline."""
        found: list[Draft] = []
        for past in self.candidates(view):
            if len(found) < limit and not past.progress.taker:
                await reply.extend()
                draft = Draft(past) if self._is_plainly_unfinished(past) else None
                with trio.move_on_at(reply.deadline):
                    draft = await self._examine_if_changed(view.place, past)
                is_delivered = draft and draft.remains and draft.remains.is_pushed and past.cause != "failed"
                found += [draft] if draft and not is_delivered else []
        return found

    def _is_plainly_unfinished(self, past: StoredSession) -> bool:
        """Whether that can be told without asking git."""
        tracked = self._footprints.tracked(past.checkout) if os.path.isdir(past.progress.root) else None
        changes = tracked.footprint.uncommitted() if tracked and tracked.footprint else ()
        return past.cause == "failed" or any(change.path in past.progress.files for change in changes)

    async def examine(self, place: Place, past: StoredSession) -> Draft | None:
        """Ask git what is left of a session's work. Return None if it is merged or undone, or its checkout is gone."""
        if not os.path.isdir(past.progress.root):
            return None
        checkout, bases = past.checkout, self._projects.settings_at(place).base
        until = past.active + COMMIT_GRACE_MS
        try:
            remains = await remains_of(
                checkout, past.progress, past.declared, until, bases, place.project.source, self._scratch
            )
        except (BrainNetError, OSError):
            remains = None
        if remains and remains.is_over:
            if past.ended:  # Close the draft, or a later edit to one of its files would bring it back.
                self.close(past)
            return None
        progress = self._progress(past)
        progress.branch = (remains.branch if remains else "") or progress.branch
        return Draft(replace(past, progress=progress), remains)

    def close(self, past: StoredSession) -> None:
        (progress := self._progress(past)).close()
        self._sessions.store_progress(past.name, past.project, progress)

    def give(self, past: StoredSession, taker: str) -> None:
        (progress := self._progress(past)).taker = taker
        self._sessions.store_progress(past.name, past.project, progress)

    async def _examine_if_changed(self, place: Place, past: StoredSession) -> Draft | None:
        """Reuse the last result if nothing has changed: every `brain_sync` asks, and git runs about ten times."""
        tracked = self._footprints.tracked(past.checkout) if os.path.isdir(past.progress.root) else None
        if tracked is None or not tracked.rounds.answered:  # Nothing watches it.
            return await self.examine(place, past)
        stashes = stamp(tracked.place.checkout.repository / "logs/refs/stash")
        bases, period = self._projects.settings_at(place).base, trio.current_time() // TRUSTED_S
        terms = (past, tracked, tracked.rounds.asked, stashes, bases, period)
        known, draft = self._examined.get(past.name, (None, None))
        if known != terms:
            draft = await self.examine(place, past)
            if len(self._examined) >= SESSIONS_MAX:
                self._examined.clear()
            self._examined[past.name] = terms, draft
        return draft

    def _progress(self, past: StoredSession) -> Progress:
        """Read the session's progress again, because it may have changed while git ran."""
        sql = "SELECT trail FROM sessions WHERE agent = ? AND project = ?"
        return read_progress(self._db.value(sql, past.name, past.project.id) or b"{}")
