"""Others' uncommitted files as they were before a command, kept in memory, and what has become of that work."""

import logging
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

import trio
from msgspec import Struct, field

from node.base.files import Stamp, stamp
from node.footprints.worktree import is_written_since
from node.git.checkouts import Checkout
from node.git.running import git
from node.git.status import Status, git_status
from node.git_guard.claims import Claim

log = logging.getLogger(__name__)

SNAPSHOT_MAX_BYTES = 16 * 1024 * 1024  # It is read while a hook waits. Files that do not fit are left out.
LINES_SOUGHT_MAX = 30  # Of the lines that one file had gained,
LINES_SEARCHED_MAX = 1000  # among so many lines that are new now,
LINE_COMPARED_BYTES = 200  # each cut to this length.
MOVES_SOUGHT_MAX = 20  # The newly written files in which a missing one's work is looked for.

_LAYOUT = re.compile(rb"""[\s'"(),;\[\]{}]""")  # What a formatter may change.


class Saved(Struct, frozen=True):
    owners: list[Claim]
    stamp: Stamp
    mode: int
    data: bytes


class Damage(Struct):
    altered: dict[str, Saved] = field(default_factory=dict)  # Files that lack some line of their work as it was.
    gone: list[str] = field(default_factory=list)  # Those of them that have lost most of it.


class Snapshot(Struct):
    checkout: Checkout
    files: dict[str, Saved] = field(default_factory=dict)

    async def save(self, owners: dict[str, list[Claim]]) -> None:
        """Read those of these files that it lacks."""
        if wanted := {path: claims for path, claims in owners.items() if path not in self.files}:
            room = SNAPSHOT_MAX_BYTES - sum(len(each.data) for each in self.files.values())
            self.files |= await trio.to_thread.run_sync(_read_files, self.checkout.root, wanted, room)

    def changed(self, among: Iterable[str]) -> list[str]:
        return [p for p in among if p in self.files and self.files[p].stamp != stamp(f"{self.checkout.root}/{p}")]

    async def damage(self, since_ms: int) -> Damage:
        """Work that was moved, reformatted, reworded or committed is not gone."""
        root, damage, moved_to = self.checkout.root, Damage(), None
        for path, saved in {path: self.files[path] for path in self.changed(self.files)}.items():
            committed = await git(root, "cat-file", "blob", f"HEAD:{path}") or b""
            now = await trio.to_thread.run_sync(_read, root / path)
            is_altered = await trio.to_thread.run_sync(_is_altered, saved.data, now, committed)
            if not is_altered or await _is_in_a_commit(root, path, saved.data, since_ms):
                continue
            damage.altered[path] = saved
            if not os.path.lexists(root / path):
                now = moved_to = await self._newly_written(since_ms) if moved_to is None else moved_to
            if await trio.to_thread.run_sync(_is_gone, saved.data, now, committed):
                damage.gone.append(path)
        return damage

    async def _newly_written(self, since_ms: int) -> bytes:
        """The text of the files that are new to the checkout. A move keeps a file's time, but not its folder's."""
        root, status = self.checkout.root, await git_status(self.checkout.root) or Status()
        new = (root / path for path in status.changes if path not in self.files and path not in status.committed)
        files = [file for file in new if is_written_since(file.parent, since_ms)][:MOVES_SOUGHT_MAX]
        return await trio.to_thread.run_sync(lambda: b"\n".join(map(_read, files)))


def _read_files(root: Path, owners: dict[str, list[Claim]], room: int) -> dict[str, Saved]:
    files = {}
    for path, claims in owners.items():
        with suppress(OSError, ValueError):
            found = os.lstat(file := root / path)
            if found.st_size > room:
                log.info("a file of %d bytes is too large to be kept while a command runs", found.st_size)
            elif stat.S_ISREG(found.st_mode):
                files[path], room = Saved(claims, stamp(file), found.st_mode, file.read_bytes()), room - found.st_size
    return files


def _read(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return opened.read(SNAPSHOT_MAX_BYTES)
    return b""


async def _is_in_a_commit(root: Path, path: str, data: bytes, since_ms: int) -> bool:
    """Whether a commit made since then has this content, on any branch."""
    blob = (await git(root, "hash-object", "--no-filters", "--stdin", stdin=data) or b"").decode().strip()
    newer = ("log", "-1", "--branches", f"--max-age={since_ms // 1000}", "--format=%h", f"--find-object={blob}")
    return bool(blob and await git(root, *newer, "--", f":(literal){path}"))


def _is_altered(before: bytes, now: bytes, committed: bytes) -> bool:
    old, present, base = (each.splitlines() for each in (before, now, committed))
    return old != base and (present in (base, []) or not set(old) <= {*base, *present})


def _is_gone(before: bytes, now: bytes, committed: bytes) -> bool:
    """Whether the file is empty or as it was committed, or has nothing like most of the lines that it had gained."""
    if not now or now.splitlines() == committed.splitlines():
        return True
    base, whole = set(committed.splitlines()), _LAYOUT.sub(b"", now)
    gained, new = (
        [line[:LINE_COMPARED_BYTES] for line in each.splitlines() if line not in base] for each in (before, now)
    )
    sought = [line for line in gained if _LAYOUT.sub(b"", line)][:LINES_SOUGHT_MAX]
    changed = (line for line in sought if _LAYOUT.sub(b"", line) not in whole)
    return 2 * sum(not get_close_matches(line, new[:LINES_SEARCHED_MAX], 1) for line in changed) > len(sought)
