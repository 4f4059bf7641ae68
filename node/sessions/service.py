"""What each of this machine's agents is doing, in each project that it has touched. Only this module changes that."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct, field

from node.base import clock
from node.base.errors import BrainNetError
from node.base.masking import mask_secrets
from node.git.checkouts import Checkout, find_checkout
from node.projects.service import Place
from node.projects.sharing import Move, Project, Sharing
from node.sessions.agents import Agent, Agents
from node.sessions.ownership import MAIN, Changes, Ownership
from node.sessions.progress import Progress, limited, read_progress
from node.store.database import Database
from node.syntax.paths import relative_path
from protocol.limits import INTENT_MAX_CHARS, PATH_MAX_CHARS, SESSIONS_PER_SLOT_MAX

ACTIVITY_STEP_MS = 30_000  # Activity alone is stored and sent no more often than this.
LEFT_BEHIND_MAX = 200  # How many ended sessions the git guard still protects.


class Session(Struct, eq=False):
    agent: Agent
    project: Project
    checkout: Checkout
    intent: str = ""
    files: tuple[str, ...] = ()  # As declared.
    edited: tuple[str, ...] = ()  # As observed, the latest first.
    task: int = 0  # Counts its tasks, so that others are warned afresh of each.
    active: int = 0  # Zero until it has done more than start.
    announced: int = 0  # `active`, as of the last change that others were told of.
    heard_before: int = 0  # When the agent's call before the present one came.
    branch: str = ""
    visited: set[Checkout] = field(default_factory=set)  # Other checkouts that it or its subagents have worked in.
    progress: Progress = field(default_factory=Progress)
    ownership: Ownership = field(default_factory=Ownership)
    restored: set[str] = field(default_factory=set)  # The files that it had written under an earlier node.

    @property
    def checkouts(self) -> set[Checkout]:
        return {self.checkout, *self.visited}

    @property
    def written(self) -> tuple[str, ...]:
        """Every file that may hold its uncommitted work."""
        return self.edited + self.progress.owned


class Declared(Struct, frozen=True):
    masked: int
    outside: list[str]  # Files that were left out, because they are not in the checkout.


class Sessions:
    def __init__(self, db: Database, agents: Agents, sharing: Sharing) -> None:
        self.on_change: list[Callable[[Project], None]] = []
        self.on_enter: list[Callable[[Place], None]] = []
        self.on_end: list[Callable[[Session], None]] = []
        self.on_inherit: list[Callable[[Session, Session], None]] = []  # With the new one, then the former.
        self._db = db
        self._agents = agents
        self._sharing = sharing
        self._by_agent: dict[Agent, dict[Project, Session]] = {}
        for agent in agents:
            self.restore(agent)

    def __iter__(self) -> Iterator[Session]:
        return (session for agent in self._agents for session in self.of(agent).values())

    def of(self, agent: Agent) -> dict[Project, Session]:
        return self._by_agent.setdefault(agent, {}) if agent in self._agents else {}

    def in_project(self, project: Project) -> list[Session]:
        return [session for session in self if session.project is project]

    def ended_in(self, project: Project) -> list[str]:
        return self._db.column(
            "SELECT name FROM sessions JOIN agents ON name = agent WHERE project = ? AND ended"
            " ORDER BY ended DESC LIMIT ?",
            project.id, SESSIONS_PER_SLOT_MAX,
        )  # fmt: skip

    def left_behind(self) -> dict[bytes, list[str]]:
        """The paths and globs of ended sessions' unfinished work, by the root of their checkout."""
        found: dict[bytes, list[str]] = {}
        sql = "SELECT files, trail FROM sessions JOIN agents ON name = agent WHERE ended ORDER BY ended DESC LIMIT ?"
        for declared, stored in self._db.rows(sql, LEFT_BEHIND_MAX):
            if (progress := read_progress(stored)).began and (files := progress.files or json.loads(declared)):
                found.setdefault(progress.root, []).extend(files)
        return found

    def enter(self, agent: Agent, place: Place, *, acting: bool = True, visiting: bool = False) -> Session:
        """Note that the agent is in this place, and at work there now. A visit leaves its own checkout as it is."""
        if place.project.off:
            raise BrainNetError("brain-net is off in this project. A person can run `brain-net project on`.")
        is_new = place.project not in self.of(agent)
        session = self.of(agent).setdefault(place.project, Session(agent, place.project, place.checkout))
        session.heard_before, agent.heard = agent.heard, clock.now_ms()
        had_failed = acting and bool(session.progress.failure)
        if acting:
            session.active = agent.heard
            with self._changing_progress(session) as progress:
                progress.failure = ""
        for listener in self.on_enter:
            listener(place)
        checkout = session.checkout if visiting else place.checkout
        is_new |= place.checkout not in session.checkouts
        session.visited = (session.checkouts | {place.checkout}) - {checkout}
        branch = checkout.branch()[:PATH_MAX_CHARS]
        moved = is_new or (session.checkout, session.branch) != (checkout, branch)
        if moved or had_failed or abs(session.active - session.announced) >= ACTIVITY_STEP_MS:
            session.checkout, session.branch = checkout, branch
            self._save(session)
        return session

    def declare(
        self, session: Session, folder: Path, intent: str | None, files: Sequence[str] | None, *, new_task: bool
    ) -> Declared:
        """Replace the intent and the files; None leaves one as it is."""
        before, masked, outside = (session.intent, session.files, session.edited), 0, []
        if files is not None:
            paths = {file: relative_path(file, session.checkout.root, folder) for file in files if file.strip()}
            outside = [file for file, path in paths.items() if path is None or len(path) > PATH_MAX_CHARS]
            inside = (path for file, path in paths.items() if path and file not in outside)
            session.files = limited(inside)
        if intent is not None:
            intent, masked = mask_secrets(intent)
            session.intent = " ".join(intent.replace(f"{session.checkout.root}/", "").split())[:INTENT_MAX_CHARS]
        if new_task:
            session.progress.owned = limited(session.written)
            session.edited = ()
        if new_task and not (session.intent or session.files):
            self.close_progress(session)
        if (session.intent, session.files, session.edited) != before:
            session.task += new_task
            if session.intent:
                self.extend_progress(session, session.checkout, ())
            self._save(session)
        return Declared(masked, outside)

    def observe(self, session: Session, paths: Sequence[str]) -> None:
        """Note files that the session has changed, by their paths from the checkout's root."""
        if new := [path for path in paths if path not in session.edited and len(path) <= PATH_MAX_CHARS]:
            session.edited = limited((*new, *session.edited))
            session.progress.owned = tuple(path for path in session.progress.owned if path not in session.edited)
            self._save(session)

    def expect_edit(self, session: Session, paths: Sequence[str]) -> None:
        """Count files as the session's for the git guard, before others are told that it has edited them."""
        with self._changing_progress(session) as progress:
            progress.owned = limited((*(path for path in paths if path not in session.written), *progress.owned))

    def extend_progress(
        self,
        session: Session,
        checkout: Checkout,
        paths: Sequence[str],
        subagent: str = MAIN,
        ignored: Sequence[str] = (),
    ) -> None:
        """Note that the session is at work on a task. Called just before and after it edits these files."""
        with self._changing_ownership(session) as ownership:
            ownership.note_own_edit(session.written, paths)
            ownership.note_writer(subagent, checkout.root, [*paths, *ignored])
            ownership.ignored = limited((*ignored, *(path for path in ownership.ignored if path not in paths)))
        for other in self.in_project(session.project):
            if other is not session and other.checkout == checkout:
                for path in set(paths).intersection(other.written):
                    with self._changing_ownership(other) as ownership:
                        ownership.note_others_edit(checkout.root, path)
        if not session.agent.is_ephemeral:
            with self._changing_progress(session) as progress:
                progress.extend(checkout, paths)

    def hear_subagent(self, session: Session, subagent: str) -> None:
        if writer := session.ownership.writers.get(subagent):
            writer.heard = clock.now_ms()

    def end_subagent(self, agent: Agent, subagent: str) -> None:
        for session in self.of(agent).values():
            with self._changing_ownership(session) as ownership:
                ownership.end_subagent(subagent)

    def end_silent_subagents(self) -> None:
        for session in self:
            for subagent in session.ownership.silent_subagents():
                self.end_subagent(session.agent, subagent)

    def adopt_progress(self, session: Session, former: Progress) -> None:
        if former.began and not session.agent.is_ephemeral:
            with self._changing_progress(session) as progress:
                progress.adopt(former)

    def close_progress(self, session: Session) -> None:
        with self._changing_progress(session) as progress:
            progress.close()

    def note_turn(
        self, session: Session, folder: Path, resume: tuple[str, ...], last_words: str, failure: str | None
    ) -> None:
        """Keep what a drafted handoff needs from a hook. `resume` is the command that brings the conversation back."""
        if not session.agent.is_ephemeral:
            with self._changing_progress(session) as progress:
                if resume != progress.resume:  # A host finds a conversation only in the folder where it began.
                    progress.resume, progress.folder = resume, os.fsencode(folder)
                progress.end_turn(last_words, failure)
        if failure is not None:
            self._announce(session.project)

    def set_idle(self, agent: Agent, is_idle: bool) -> None:
        if agent.is_idle != is_idle:
            agent.is_idle = is_idle
            for project in self.of(agent):
                self._announce(project)

    def store_progress(self, name: str, project: Project, progress: Progress) -> None:
        """For the session of this name, whether it is running or has ended."""
        if (agent := self._agents.named(name)) and (session := self.of(agent).get(project)):
            session.progress = progress
        sql = "UPDATE sessions SET trail = ? WHERE agent = ? AND project = ?"
        self._db.run(sql, msgspec.json.encode(progress), name, project.id)

    def follow_edits(self, place: Place, before: Changes | None, now: Changes, cleaned: set[str]) -> None:
        """Drop the files that have left a checkout's footprint: merged or undone, perhaps while no node ran.

        Work that has only moved, or that comes back from a stash, a branch or a rescue copy, is still its writer's.
        `cleaned` are the files that had uncommitted changes before, and have none now.
        """
        for session in self.in_project(place.project):
            if place.checkout not in session.checkouts:
                continue
            with self._changing_ownership(session) as ownership:
                ownership.note_clean(place.checkout.root, cleaned)
                gone, found = ownership.follow(session.written, session.restored, before, now)
            if gone or found:
                session.edited = tuple(path for path in session.edited if path not in gone)
                session.progress.owned = limited((*found, *(p for p in session.progress.owned if p not in gone)))
                self._save(session)

    def follow_branch(self, place: Place) -> None:
        """A person may check out another branch while the agent is idle."""
        for session in self.in_project(place.project):
            if session.checkout != place.checkout:
                continue
            if session.branch != (now := place.checkout.branch()[:PATH_MAX_CHARS]):
                session.branch = now
                self._announce(place.project)

    def inherit(self, successor: Agent, former: Agent) -> None:
        """Move what `former` has declared to `successor`, since the two have turned out to be one conversation."""
        for project, session in self.of(former).items():
            if session.intent or session.files:
                kept = self.of(successor).setdefault(project, Session(successor, project, session.checkout))
                kept.intent, kept.files = session.intent, session.files
                self.adopt_progress(kept, session.progress)
                self._save(kept)
                self.close_progress(session)
                for listener in self.on_inherit:
                    listener(kept, session)

    def restore(self, agent: Agent) -> None:
        sql = (
            "SELECT project, root, intent, files, edited, task, active, trail, ownership FROM sessions WHERE agent = ?"
        )
        for project_id, root, intent, files, edited, task, active, progress, ownership in self._db.rows(
            sql, agent.name
        ):
            if os.path.isdir(root):
                project, checkout = self._sharing.projects[project_id], find_checkout(Path(os.fsdecode(root)))
                files, edited = tuple(json.loads(files)), tuple(json.loads(edited))
                session = Session(agent, project, checkout, intent, files, edited, task, active, announced=active)
                session.branch, session.progress = checkout.branch(), read_progress(progress)
                session.ownership = msgspec.json.decode(ownership, type=Ownership)
                session.restored = set(session.written)
                roots = {root for writer in session.ownership.writers.values() for root in writer.files}
                session.visited = {find_checkout(Path(root)) for root in roots if os.path.isdir(root)} - {checkout}
                self.of(agent)[project] = session
                self._announce(project)

    def forget(self, agent: Agent) -> None:
        for project, session in self._by_agent.pop(agent, {}).items():
            for listener in self.on_end:
                listener(session)
            self._announce(project)

    def follow_move(self, move: Move) -> None:
        for session in self.in_project(move.former):
            if move.whole or session.checkout.repository == move.repository:
                agent, session.project = session.agent, move.project
                del self.of(agent)[move.former]
                self._db.run("DELETE FROM sessions WHERE project = ? AND agent = ?", move.former.id, agent.name)
                self._save(self.of(agent).setdefault(move.project, session))
        if move.whole:
            self._db.run("UPDATE OR IGNORE sessions SET project = ? WHERE project = ?", move.project.id, move.former.id)
        self._announce(move.former)

    @contextmanager
    def _changing_progress(self, session: Session) -> Iterator[Progress]:
        before = msgspec.structs.astuple(session.progress)
        yield session.progress
        if msgspec.structs.astuple(session.progress) != before:
            self.store_progress(session.agent.name, session.project, session.progress)

    @contextmanager
    def _changing_ownership(self, session: Session) -> Iterator[Ownership]:
        before = msgspec.json.encode(session.ownership)
        yield session.ownership
        if (after := msgspec.json.encode(session.ownership)) != before:
            sql = "UPDATE sessions SET ownership = ? WHERE agent = ? AND project = ?"
            self._db.run(sql, after, session.agent.name, session.project.id)

    def _save(self, session: Session) -> None:
        session.announced = session.active
        session.progress.is_ephemeral |= session.agent.is_ephemeral
        self._db.run(
            "REPLACE INTO sessions (agent, project, root, intent, files, edited, task, active, trail, ownership)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            session.agent.name, session.project.id, os.fsencode(session.checkout.root), session.intent,
            json.dumps(session.files), json.dumps(session.edited), session.task, session.active,
            msgspec.json.encode(session.progress), msgspec.json.encode(session.ownership),
        )  # fmt: skip
        self._announce(session.project)

    def _announce(self, project: Project) -> None:
        for listener in self.on_change:
            listener(project)
