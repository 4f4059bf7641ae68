"""Log what an agent did first after each pause, so that a person can judge whether pauses are of use."""

from collections import deque
from collections.abc import Collection, Iterable
from typing import NamedTuple

from node.activity.log import Event, Log
from node.memory.cards.spaces import project_space
from node.notes.ledger import THIS_DEVICE, Note
from node.overlap.findings import Overlap
from node.overlap.interruptions import Action
from node.sessions.presence import Presence
from node.sessions.service import Session

OPEN_PAUSES_MAX = 256


class _Pause(NamedTuple):
    session: Session
    paths: tuple[str, ...]
    is_restored: bool = False  # It was logged by an earlier node.


class Reactions:
    def __init__(self, log: Log, presence: Presence, sessions: Iterable[Session]) -> None:
        self._log = log
        self._presence = presence
        self._open: deque[_Pause] = deque(maxlen=OPEN_PAUSES_MAX)
        for session in sessions:
            for paths in log.open_pauses(project_space(session.project), presence.address(session)):
                self._open.append(_Pause(session, tuple(paths), is_restored=True))

    def expect(self, session: Session, paths: list[str]) -> None:
        self._open.append(_Pause(session, tuple(paths)))

    def edited(
        self, session: Session, paths: Collection[str], clashing: Collection[str], undoing: Collection[str] = ()
    ) -> None:
        """An edit of these files was let through, although it conflicts in some and undoes a fix in some."""
        self._close(session, "repeated", clashing)
        self._close(session, "undid", undoing)
        self._close(session, "avoided", paths)

    def edited_unchecked(self, session: Session, paths: Collection[str]) -> None:
        self._close(session, "unchecked", paths)

    def decided(self, session: Session, overlap: Overlap, action: Action) -> None:
        self._close(session, action, [overlap.path])

    def note_added(self, note: Note) -> None:
        if note.from_device == THIS_DEVICE:
            for session in {each.session for each in self._open if each.session.agent.name == note.from_session}:
                self._close(session, "wrote")

    def ended(self, session: Session) -> None:
        """A session from before a restart may have done anything while no node ran, so its end tells nothing."""
        for pause in [each for each in self._open if each.session is session and each.is_restored]:
            self._open.remove(pause)
        self._close(session, "left")

    def _close(self, session: Session, reaction: str, paths: Collection[str] | None = None) -> None:
        """Close the session's pauses that concern one of these paths, or with None all of them."""
        for pause in [each for each in self._open if each.session is session]:
            if paths is None or any(path in paths for path in pause.paths):
                self._open.remove(pause)
                event = Event("reaction", self._presence.address(session), pause.paths[0], detail=reaction)
                self._log.add(project_space(session.project), event)
