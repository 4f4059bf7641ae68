"""The feed of events, and daily counts of use. Both gather in memory, so that a hook never writes for them.

An event names a note or a card by its id alone, so that what is forgotten or expired is gone from here too.
"""

from collections import Counter, deque
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from node.base import clock
from node.memory.cards.spaces import project_space
from node.projects.sharing import Move, Sharing
from node.sessions.service import Session
from node.store.database import Database, marks
from node.teams.memberships import Teams
from protocol.presence import DAY_MS

EVENTS_MAX = 5000
DAYS_KEPT = 30
LATE_CHECKS = "late_checks"
LATE_CHECK_DAYS = 7
LATE = "late"  # The detail of an event that happened at an unknown moment before its time.


class Event(NamedTuple):
    kind: str
    who: str
    subject: str = ""  # A path, an intent, or the id of a note or card.
    other: str = ""  # Whom or what it was with.
    detail: str = ""


class Logged(NamedTuple):
    serial: int
    at: int
    space: str
    event: Event


class Count(NamedTuple):
    day: str
    project: int
    host: str
    what: str
    times: int


class Tally(NamedTuple):
    who: str
    kind: str
    reaction: str
    times: int
    latest: int


class Log:
    def __init__(self, db: Database, teams: Teams, sharing: Sharing) -> None:
        self.added = 0
        self._db = db
        self._teams = teams
        self._sharing = sharing
        self._events: deque[tuple[int, str, bytes | None, Event]] = deque(maxlen=EVENTS_MAX)
        self._counts: Counter[tuple[str, int, str, str]] = Counter()

    def add(self, space: str, event: Event, team: bytes | None = None, at: int | None = None) -> None:
        """Add an event to a space, named as for cards. One from a `team` is deleted when this machine leaves it.

        `at` is when it happened, if that was before now.
        """
        now = clock.now_ms()
        self._events.append((now if at is None else min(at, now), space, team, event))
        self.added += 1

    def count(self, session: Session, what: str, times: int = 1) -> None:
        self._counts[_today().isoformat(), session.project.id, session.agent.host, what] += times

    def latest(self, spaces: Sequence[str], kinds: Sequence[str], limit: int) -> list[Logged]:
        """Return the newest events in these spaces. If `kinds` is empty, events of every kind are returned."""
        self.flush()
        rows = self._db.rows(
            f"SELECT serial, at, space, {', '.join(Event._fields)} FROM activity WHERE space IN ({marks(spaces)})"
            f" AND (? OR kind IN ({marks(kinds)})) ORDER BY at DESC, serial DESC LIMIT ?",
            *spaces, not kinds, *kinds, limit,
        )  # fmt: skip
        return [Logged(serial, at, space, Event(*fields)) for serial, at, space, *fields in rows]

    def last_online(self, space: str) -> set[str]:
        """Return the teammates who were online, as far as the stored events say."""
        sql = "SELECT who, kind, max(serial) FROM activity WHERE space = ? AND kind IN ('online', 'offline') GROUP BY 1"
        return {who for who, kind, _ in self._db.rows(sql, space) if kind == "online"}

    def open_pauses(self, space: str, who: str) -> list[list[str]]:
        """Return the paths of each of this session's stored pauses that no reaction has followed."""
        pauses: dict[int, list[str]] = {}  # By time, which the events of one pause share.
        sql = "SELECT kind, at, subject FROM activity WHERE space = ? AND who = ? AND kind IN ('pause', 'reaction')"
        for kind, at, path in self._db.rows(f"{sql} ORDER BY serial", space, who):
            if kind == "pause":
                pauses.setdefault(at, []).append(path)
            elif answered := next((began for began, paths in pauses.items() if paths[0] == path), None):
                del pauses[answered]
        return list(pauses.values())

    def of_own_sessions(self, space: str) -> list[Tally]:
        """Count the events of this machine's sessions. Those of one interruption count once."""
        self.flush()
        rows = self._db.rows(
            "SELECT who, kind, iif(kind = 'reaction', detail, ''),"
            " iif(kind = 'reaction', count(*), count(DISTINCT at)), max(at) FROM activity WHERE space = ?"
            " AND team IS NULL AND kind IN ('started', 'pause', 'warning', 'rule', 'guard', 'reaction')"
            " GROUP BY 1, 2, 3",
            space,
        )
        return [Tally(*row) for row in rows]

    def counts(self) -> list[Count]:
        self.flush()
        sql = "SELECT day, project, host, what, times FROM activity_days WHERE day <= ? ORDER BY day"
        return [Count(*row) for row in self._db.rows(sql, _today().isoformat())]

    def late_checks(self) -> int:
        since = days()[-LATE_CHECK_DAYS]
        return sum(count.times for count in self.counts() if count.what == LATE_CHECKS and count.day >= since)

    def flush(self) -> None:
        db, teams = self._db, [team.id for team in self._teams if team.is_member]
        with db.unnoticed():
            for at, space, team, event in self._events:
                db.run("INSERT OR IGNORE INTO activity VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", at, space, team, *event)
            for (day, project, host, what), times in self._counts.items():
                if project in self._sharing.projects:
                    self._add_up(Count(day, project, host, what, times))
            db.run(
                "DELETE FROM activity WHERE serial <= (SELECT max(serial) FROM activity) - ? OR at < ?"
                f" OR (team NOT NULL AND team NOT IN ({marks(teams)}))",
                EVENTS_MAX, clock.now_ms() - DAYS_KEPT * DAY_MS, *teams,
            )  # fmt: skip
            db.run("DELETE FROM activity_days WHERE day < ?", days()[0])
        self._events.clear()
        self._counts.clear()

    def _add_up(self, count: Count) -> None:
        sql = (
            "INSERT INTO activity_days VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET times = times + excluded.times"
        )
        self._db.run(sql, *count)

    def follow_move(self, move: Move) -> None:
        if move.whole:
            for count in self.counts():
                if count.project == move.former.id:
                    self._add_up(count._replace(project=move.project.id))
            sql = "UPDATE OR IGNORE activity SET space = ? WHERE space = ?"
            self._db.run(sql, project_space(move.project), project_space(move.former))


def days() -> list[str]:
    """Return the days for which counts are kept, in this machine's time zone, ending with today."""
    today = _today()
    return [(today - timedelta(back)).isoformat() for back in reversed(range(DAYS_KEPT))]


def _today() -> date:
    return date.fromtimestamp(clock.now_ms() / 1000)
