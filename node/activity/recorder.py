"""Turn what the services do into events for the log."""

from collections.abc import Sequence

from node.activity.log import LATE, Event, Log
from node.activity.reactions import Reactions
from node.activity.teammates import Intents, Teammates, session_events
from node.base import clock
from node.footprints.fixes import Fix
from node.memory.cards.spaces import project_space, scope_of
from node.memory.cards.store import Origin
from node.notes.ledger import Note
from node.overlap.findings import Overlap
from node.projects.sharing import Project, Sharing
from node.rules.judging import Breach
from node.sessions.presence import Presence
from node.sessions.service import Session, Sessions
from node.teams.memberships import Teams
from protocol.cards import FORGOTTEN, HANDOFF_KINDS, Card, gets_a_file
from protocol.presence import DAY_MS

AT_ONCE_MAX = 5  # Events of one warning or refusal, so that a wide change cannot flush the feed.
CARD_NEWS_MS = DAY_MS  # Older cards are not logged, or joining a team would fill the feed with its history.


class Recorder:
    def __init__(self, log: Log, teams: Teams, sharing: Sharing, sessions: Sessions, presence: Presence) -> None:
        self.log = log
        self.teammates = Teammates(log, teams, sharing)
        self.reactions = Reactions(log, presence, sessions)
        self._sharing = sharing
        self._sessions = sessions
        self._presence = presence
        self._here = {project.id: self._intents(project) for project in sharing.projects.values()}
        # Sessions from before this node started. One that ends before the first look ended while no node ran.
        self._restored = {presence.address(session) for session in sessions}

    def warned(
        self, session: Session, overlaps: Sequence[Overlap], undone: Sequence[tuple[str, Fix]] = (), *, paused: bool
    ) -> None:
        """`undone` are the fixes that the edit would undo, each with its file."""
        findings = [(each.path, each.address, each.level.name.lower()) for each in overlaps]
        findings += ((path, fix.commit, "fix") for path, fix in undone)
        self._fired(session, "pause" if paused else "warning", findings)
        if paused and findings:
            self.reactions.expect(session, [path for path, _, _ in findings])

    def ruled(self, session: Session, breaches: Sequence[Breach], *, refused: bool) -> None:
        outcome = "refused" if refused else "warned"
        self._fired(session, "rule", [(each.path, each.rule.id, outcome) for each in breaches])

    def guarded(self, session: Session, *, stopped: bool) -> None:
        """Record that the git guard stepped in. The command is left out, since it may hold secrets."""
        self._fired(session, "guard", [("", "", "refused" if stopped else "warned")])

    def look_for_teammates(self) -> None:
        self._restored.clear()
        self.teammates.look()

    def _fired(self, session: Session, kind: str, findings: list[tuple[str, str, str]]) -> None:
        """The events of one interruption share their time, by which they are counted as one."""
        if findings:
            self.log.count(session, "warnings")
        now = clock.now_ms()
        for finding in list(dict.fromkeys(findings))[:AT_ONCE_MAX]:
            self.log.add(project_space(session.project), Event(kind, self._presence.address(session), *finding), at=now)

    def _intents(self, project: Project) -> Intents:
        return {s.agent.name: "" if s.agent.is_ephemeral else s.intent for s in self._sessions.in_project(project)}

    def sessions_changed(self, project: Project) -> None:
        before, now = self._here.get(project.id, {}), self._intents(project)
        if before != now:
            self._here[project.id] = now
            for event in session_events(self._presence.own_name(project), before, now):
                is_late = event.kind == "ended" and event.who in self._restored
                self.log.add(project_space(project), event._replace(detail=LATE) if is_late else event)
            for session in self._sessions.in_project(project):
                if session.agent.name not in before:
                    self.log.count(session, "sessions")

    def note_added(self, note: Note) -> None:
        space = project_space(self._sharing.projects[note.project])
        self.log.add(space, Event("note", note.sender, note.id.hex(), note.addressee), note.team, note.sent)

    def card_added(self, space: str, card: Card, origin: Origin) -> None:
        is_news = clock.now_ms() - card.created < CARD_NEWS_MS and not card.source_id
        if is_news and scope_of(space) != "session" and gets_a_file(card):
            kind = "forgotten" if card.kind == FORGOTTEN else "handoff" if card.kind in HANDOFF_KINDS else "card"
            self.log.add(space, Event(kind, origin.name, card.id, detail=card.kind), at=card.created)
