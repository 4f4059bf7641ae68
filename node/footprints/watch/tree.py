"""Keep watches on the wanted folders below one top, as folders come and go.

Paths are relative to the top, with forward slashes; the top itself is "".
A folder is watched before it is listed, so that a subfolder made in between is not missed.
"""

import os
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from pathlib import Path

from msgspec import Struct, field

from node.base.slices import give_way
from node.footprints.watch.source import Source, Stop


class _Watch(Struct):
    stop: Stop
    children: set[str] = field(default_factory=set)


class Tree:
    def __init__(
        self,
        top: Path,
        source: Source,
        choose: Callable[[list[str]], Awaitable[set[str]]],
        on_event: Callable[["Tree", str], None],
    ) -> None:
        self.top = top
        self.unsettled = {""}  # The folders that `settle` must look at, with all that is below them.
        self._source = source
        self._choose = choose
        self._on_event = on_event
        self._watches: dict[str, _Watch] = {}

    async def settle(self) -> set[str]:
        """Return the unsettled folders that are now watched: changes in them may have gone unseen."""
        asked, self.unsettled = self.unsettled, set()
        level = {""} if "" in asked else asked
        while level:
            present = []
            for folder in level - {""}:
                path = self._absolute(folder)
                if os.path.isdir(path) and not os.path.islink(path):
                    present.append(folder)
                await give_way()
            wanted = await self._choose(present) | (level & {""})
            below: set[str] = set()
            for folder in sorted(level):
                if folder in wanted and (not folder or parent_of(folder) in self._watches):
                    below.update(await self._enter(folder))
                else:
                    self.drop(folder)
                await give_way()
            level = below
        return asked & self._watches.keys()

    def drop(self, folder: str) -> None:
        if parent := self._watches.get(parent_of(folder)):
            parent.children.discard(folder)
        to_drop = [folder]
        while to_drop:
            if watch := self._watches.pop(to_drop.pop(), None):
                watch.stop()
                to_drop.extend(watch.children)

    async def _enter(self, folder: str) -> Iterable[str]:
        """Watch a folder, and return its subfolders: those on disk, and those watched so far."""
        try:
            watch = self._watch(folder)
            found = set(watch.children)
            with os.scandir(self._absolute(folder)) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        found.add(_joined(folder, entry.name))
                    await give_way()
        except (FileNotFoundError, NotADirectoryError, PermissionError):  # Git cannot look inside either.
            self.drop(folder)
            return ()
        return found

    def _watch(self, folder: str) -> _Watch:
        # Listen again even to a known folder: while events were lost, another folder may have taken its name.
        watch = _Watch(self._source.listen(self._absolute(folder), partial(self._hear, folder)))
        if old := self._watches.get(folder):
            old.stop()
            watch.children = old.children
        self._watches[folder] = watch
        if folder:
            self._watches[parent_of(folder)].children.add(folder)
        return watch

    def _hear(self, folder: str, name: str, moved: bool) -> None:
        if name:
            path = _joined(folder, name)
            if moved:
                self.drop(path)
                self.unsettled.add(path)
            self._on_event(self, path)
        elif not folder:  # When any other folder goes, its parent's watch reports that.
            self.unsettled.add("")
            self._on_event(self, "")

    def _absolute(self, folder: str) -> str:
        return os.path.normpath(os.path.join(self.top, folder))


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def _joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
