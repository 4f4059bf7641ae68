"""Save every signed card daily and before a bulk change, and keep forgotten text out of what was saved.

A forgotten card stays in the points for just as long as this machine keeps its copy to undo that. So it leaves
them at once if it is purged or if another machine has forgotten it, and otherwise after a week.
"""

import logging
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import trio

from node.base import clock
from node.base.signals import Nudge
from node.memory.backups import point_files
from node.memory.backups.point_files import FORMAT, SUFFIX, Header, Line, Point, PointWriter
from node.memory.cards.spaces import project_space
from node.memory.cards.store import CARDS_AT_ONCE, Cards, Origin
from node.projects.sharing import Project, Sharing
from node.store.database import Database
from node.teams.team import ME
from protocol.cards import FORGOTTEN, RESTORES, Card
from protocol.keys import digest
from protocol.presence import DAY_MS

log = logging.getLogger(__name__)

FOLDER = "restore-points"
ALL_MAX_BYTES = 256 * 1024 * 1024  # The newest is kept whatever its size.
POINTS_MAX = 30
DAILY = "daily"
CHECK_S = 60
GATHER_S = 2  # Tombstones come in bursts, and each round writes every point again.
_SAVED = "person NOT NULL AND space NOT GLOB 'session:*'"


def place_of(project: Project) -> str:
    return f"project:{project.identity}"


class RestorePoints:
    def __init__(self, db: Database, cards: Cards, sharing: Sharing, state_folder: Path) -> None:
        self.folder = state_folder / FOLDER
        self._db = db
        self._cards = cards
        self._sharing = sharing
        self._writing = trio.Lock()
        self._forgotten = Nudge()

    async def run(self) -> None:
        """A minute after the start, and then whenever a day has passed or a card was forgotten."""
        await trio.sleep(CHECK_S)
        while True:
            try:
                await self.remove_forgotten()
                await self.take_if_due()
            except OSError as error:
                log.warning("the restore points could not be written: %s", error)
            await self._forgotten.wait(60 * CHECK_S)
            await trio.sleep(GATHER_S)

    def card_added(self, _: str, card: Card, __: Origin) -> None:
        if card.kind == FORGOTTEN:
            self._forgotten.fire()

    async def all(self) -> list[Point]:
        return await trio.to_thread.run_sync(point_files.read_points, self.folder)

    async def take_if_due(self) -> None:
        points = await self.all()
        is_due = all(
            abs(clock.now_ms() - each.header.created) >= DAY_MS for each in points if each.header.reason == DAILY
        )
        if is_due and self._cards.newest_row() and not (points and points[0].header.state == self._state()):
            await self.take(DAILY)

    async def take(self, reason: str) -> None:
        async with self._writing:
            now, last = clock.now_ms(), self._cards.newest_row()
            count = self._db.value(f"SELECT count(*) FROM cards WHERE {_SAVED} AND kind != ?", FORGOTTEN)
            header = Header(FORMAT, now, reason, count, self._state(), _summary(self._forgotten_ids()))
            writer = await trio.to_thread.run_sync(PointWriter, self._new_path(now), header)
            try:
                after = 0
                while stored := self._cards.live_where(
                    f"{_SAVED} AND row > ? AND row <= ? ORDER BY row LIMIT ?", after, last, CARDS_AT_ONCE
                ):
                    places = {project_space(each): place_of(each) for each in self._sharing.projects.values()}
                    lines = (
                        Line(
                            places.get(each.space, each.space),
                            bool(each.origin and each.origin.person == ME),
                            each.card,
                        )
                        for each in stored
                    )
                    await trio.to_thread.run_sync(writer.write, msgspec.json.Encoder().encode_lines(lines))
                    after = stored[-1].row
                await trio.to_thread.run_sync(writer.finish)
            finally:
                writer.discard()
            await trio.to_thread.run_sync(_prune, self.folder)

    async def remove_forgotten(self) -> None:
        async with self._writing:
            points = await self.all()
            struck = _summary(ids := self._forgotten_ids() if points else set())
            for point in points:
                if point.header.struck != struck:
                    await trio.to_thread.run_sync(point_files.remove_cards, point, ids, struck)

    def _forgotten_ids(self) -> set[str]:
        sql = "SELECT id FROM cards WHERE kind = ? AND id NOT IN (SELECT id FROM forgotten_cards)"
        ids = set(self._db.column(sql, FORGOTTEN))
        # A card that was brought back here has no copy any more, but lives on under its new id.
        sql = "SELECT id, target FROM card_links JOIN cards ON row = card WHERE relation = ? AND is_own"
        former_of: dict[str, str] = dict(self._db.rows(sql, RESTORES))
        for id in former_of.keys() - ids:
            while (id := former_of.get(id, "")) in ids:
                ids.remove(id)
        return ids

    def _state(self) -> str:
        return str(self._db.rows("SELECT count(*), max(row) FROM cards")[0])

    def _new_path(self, now: int) -> Path:
        stem = f"{datetime.fromtimestamp(now / 1000, UTC):%Y%m%d-%H%M%S}"
        paths = (self.folder / f"{stem}{f'-{n}' if n else ''}{SUFFIX}" for n in range(POINTS_MAX + 1))
        return next(path for path in paths if not path.exists())


def _summary(ids: set[str]) -> str:
    return digest(" ".join(sorted(ids)).encode()).hex()[:16]


def _prune(folder: Path) -> None:
    total = 0
    for number, point in enumerate(point_files.read_points(folder)):
        total += point.size
        if number and (number >= POINTS_MAX or total > ALL_MAX_BYTES):
            point.path.unlink()
