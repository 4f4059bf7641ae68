"""Merge a restore point into a project's memory, and undo that."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
import trio
from msgspec import Struct

from node.base.errors import BrainNetError
from node.base.files import write_atomically
from node.base.text import count
from node.memory.backups.point_files import Line, Point, read_lines
from node.memory.backups.restore_points import RestorePoints, place_of
from node.memory.cards.spaces import View, project_space, scope_of
from node.memory.cards.store import CARDS_AT_ONCE, Cards, Stored
from node.memory.files.own_files import FileNotWritten
from node.memory.forgetting import Forgetting
from node.memory.writing import Writing
from node.store.database import Database
from protocol.cards import FORGOTTEN, KINDS, RESTORES


class Changes(Struct):
    """What a restore did, by card id."""

    point: str
    restored: list[str] = []
    dropped: list[str] = []


class Restoring(Struct):
    _db: Database
    _points: RestorePoints
    _cards: Cards
    _writing: Writing
    _forgetting: Forgetting

    async def restore(self, view: View, id: str, *, drops_newer: bool) -> tuple[Changes, list[str]]:
        """Bring back what is missing or was forgotten here. `drops_newer` also forgets what was saved here since."""
        await self._points.remove_forgotten()
        point = await self._find(id)
        saved = await trio.to_thread.run_sync(lambda: {line.card.id for line in read_lines(point)})
        changes, lines, left = Changes(point.id), read_lines(point), 0
        spaces = {place_of(view.place.project): project_space(view.place.project)} | {s: s for s in view.spaces}
        try:
            while batch := await trio.to_thread.run_sync(list, islice(lines, CARDS_AT_ONCE)):
                for line in batch:
                    if line.place in spaces:
                        changes.restored += filter(None, [self._bring_back(view, spaces[line.place], line)])
                    left += line.place not in spaces and line.card.kind != FORGOTTEN
                    await self._db.give_way()
            if drops_newer:
                changes.dropped = await self._forget(view, await self._newer(view, saved))
        finally:
            if changes.restored or changes.dropped:
                write_atomically(self._log_of(view), msgspec.json.encode(changes))
        others = f"Left alone: {count(left, 'card')} of other projects or teams. Run this in their clones too."
        return changes, [others] if left else []

    async def undo(self, view: View) -> Changes:
        if not self._log_of(view).exists():
            raise BrainNetError("No restore has changed this project, so there is nothing to undo.")
        done = msgspec.json.decode(self._log_of(view).read_bytes(), type=Changes)
        changes = Changes(done.point, dropped=await self._forget(view, done.restored))
        for id in done.dropped:
            with suppress(BrainNetError):  # It was purged or brought back since.
                changes.restored.append(self._forgetting.undo(view, id).id)
            await self._db.give_way()
        self._log_of(view).unlink()
        return changes

    async def _find(self, id: str) -> Point:
        for point in await self._points.all():
            if point.id == id.strip():
                return point
        raise BrainNetError(f"There is no restore point {id[:40]!r}. `brain-net backup list` shows them.")

    def _bring_back(self, view: View, space: str, line: Line) -> str | None:
        """Return the card's id, if it had to be brought back. Teammates' own cards return with the next link."""
        card, held = line.card, self._cards.live(space, line.card.id)
        if held is None and (line.is_mine or not view.is_in_a_team):
            with suppress(FileNotWritten):
                self._writing.keep(view, scope_of(space), card)
            return card.id if card.kind != FORGOTTEN else None
        if held and held.card.kind == FORGOTTEN != card.kind:
            with suppress(BrainNetError):  # It is back already, or there is no copy.
                return self._forgetting.undo(view, self._latest_id(view, card.id)).id
        return None

    def _latest_id(self, view: View, id: str) -> str:
        """A card gets a new id each time that it is brought back, and may have been forgotten again under that."""
        ids = [id]
        while later := [each for each in self._cards.naming(view, ids[-1], RESTORES) if each.card.id not in ids]:
            ids.append(later[0].card.id)
        return ids[-1]

    async def _newer(self, view: View, saved: set[str]) -> list[str]:
        newer: list[str] = []

        def take(stored: Stored) -> None:
            card, is_own = stored.card, stored.origin and stored.origin.is_own
            if is_own and card.kind in KINDS and saved.isdisjoint(self._cards.ids_of(view, stored)):
                newer.append(card.id)

        await self._cards.read_in_slices(view, take)
        return newer

    async def _forget(self, view: View, ids: list[str]) -> list[str]:
        forgotten = []
        for id in ids:
            with suppress(BrainNetError):  # A teammate's card that is not ours to forget stays.
                forgotten.append(self._forgetting.forget(view, id, purge=False, with_repeats=False).id)
            await self._db.give_way()
        return forgotten

    def _log_of(self, view: View) -> Path:
        return self._points.folder / f"last-restore-{view.place.project.id}.json"
