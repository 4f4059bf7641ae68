"""Follow a session's uncommitted work through moves, stashes and others' edits, so that it stays that session's.

Within a session, the main agent and each of its subagents is a writer of its own.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field

from node.base import clock
from node.base.text import as_utf8
from node.git.blobs import blob_ids
from node.sessions.progress import limited
from protocol.footprints import Change
from protocol.limits import FILES_PER_SESSION_MAX

SEEN_MAX = 512  # Of one file's blob ids. Later ones are not noted, so the file stays its editor's.
JUST_LOST_MS = 600_000  # Hosts let a shell command run for ten minutes.
SUBAGENT_SILENCE_MS = 900_000  # After this, a subagent whose end was not reported counts as ended.
MAIN = ""  # In place of a subagent's id: the session's main agent.

Changes = Mapping[str, Change]  # A footprint's, by path.


class Written(Struct):
    # By the root of their checkout, the files that it has written since they were last clean.
    files: dict[str, tuple[str, ...]] = field(default_factory=dict)
    heard: int = 0


class Ownership(Struct, omit_defaults=True):
    writers: dict[str, Written] = field(default_factory=dict)  # By subagent.
    ignored: tuple[str, ...] = ()  # The files that it has edited and git ignores. Nobody else hears of them.
    # For each of its files, the blob ids that the file has had when others edited it since. If HEAD has one of
    # these, this session's work in the file has been committed.
    seen_since: dict[str, set[str]] = field(default_factory=dict)
    aside: dict[str, set[bytes]] = field(default_factory=dict)  # Hashes of its files that left the footprint.
    lost_at: dict[str, int] = field(default_factory=dict)  # When each of those left it.

    def just_lost(self) -> list[str]:
        return [path for path, at in self.lost_at.items() if clock.now_ms() - at < JUST_LOST_MS]

    def written_in(self, root: Path, subagent: str | None = None) -> set[str]:
        """The uncommitted files of one writer in a checkout, or those of all."""
        writers = (writer for name, writer in self.writers.items() if subagent in (None, name))
        return {path for writer in writers for path in writer.files.get(as_utf8(root), ())}

    def all_written(self) -> set[str]:
        return {path for writer in self.writers.values() for paths in writer.files.values() for path in paths}

    def note_writer(self, subagent: str, root: Path | str, paths: Sequence[str]) -> None:
        writer = self.writers.setdefault(subagent, Written())
        earlier, writer.heard = writer.files.get(as_utf8(root), ()), clock.now_ms()
        writer.files[as_utf8(root)] = limited((*(path for path in paths if path not in earlier), *earlier))

    def note_clean(self, root: Path, paths: set[str]) -> None:
        for writer in self.writers.values():
            if left := tuple(path for path in writer.files.pop(as_utf8(root), ()) if path not in paths):
                writer.files[as_utf8(root)] = left

    def end_subagent(self, subagent: str) -> None:
        """What it wrote is now the main agent's."""
        for root, paths in self.writers.pop(subagent, Written()).files.items():
            self.note_writer(MAIN, root, paths)

    def silent_subagents(self) -> list[str]:
        limit = clock.now_ms() - SUBAGENT_SILENCE_MS
        return [name for name, writer in self.writers.items() if name != MAIN and writer.heard < limit]

    def note_own_edit(self, written: Sequence[str], edited: Sequence[str]) -> None:
        kept = set(written).difference(edited)
        self.seen_since = {path: seen for path, seen in self.seen_since.items() if path in kept}

    def note_others_edit(self, root: Path, path: str) -> None:
        if len(seen := self.seen_since.setdefault(path, set())) < SEEN_MAX:
            seen |= blob_ids(root / path)

    def follow(
        self, written: Sequence[str], at_start: set[str], before: Changes | None, now: Changes
    ) -> tuple[set[str], list[str]]:
        """Return the session's files that have left the footprint, and the files where its work has turned up.

        At a checkout's first scan there is no `before`, and the files that the session had `at_start` are looked for.
        """
        gone = set(at_start if before is None else before).intersection(written).difference(now)
        before = before or {}
        self.aside |= {path: _marks(before[path]) for path in gone if path in before}
        absent = (path for path in written if path in before and not (path in now and now[path].result))
        moved = {before[path].result for path in absent} - {b""}
        found = [
            path
            for path, change in now.items()
            if (path not in before and change.result in moved)
            or any(_marks(change) & self.aside[name] for name in (path, change.origin) if name in self.aside)
        ]
        for path in found:
            self.aside.pop(path, None)
            self.aside.pop(now[path].origin, None)
            self.seen_since.pop(path, None)
        self.aside = dict(list(self.aside.items())[-FILES_PER_SESSION_MAX:])
        self.lost_at = {path: clock.now_ms() if path in gone else self.lost_at[path] for path in self.aside}
        return gone, found


def _marks(change: Change) -> set[bytes]:
    """Hashes of the whole file and of its added lines, since work may come back onto a newer version of the file."""
    return {change.result, *(hunk.mark for hunk in change.hunks if hunk.count)}
