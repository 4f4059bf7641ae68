"""Look in a host's transcript for what its hooks do not report, and for what a second opinion may read."""

import os
from collections.abc import Iterator

import trio
from msgspec import Struct

from mcp_bridge.payloads.events import LastWordsIn, SaidIn
from mcp_bridge.payloads.parsing import parse_payload
from node.memory.opinion.session_review import Said

WRITTEN_WITHIN_S = 5  # A host may write its final message after it has run the hook.
POLL_S = 0.1
TAIL_MAX_BYTES = 1024 * 1024  # The final message is looked for only this far from the end.
GAINED_MAX_BYTES = 8 * 1024 * 1024  # If it grew by more between two hooks, only the end is read.
MESSAGES_MAX_BYTES = 8 * 1024 * 1024  # Messages are looked for only this far from the end.


class Transcript(Struct):
    path: str = ""
    size: int = 0

    async def has_gained(self, mark: bytes, path: str) -> bool:
        """Whether the mark was appended to the file since the last call. The first call for a file says no."""
        if not (mark and path):
            return False
        size = _size(path)
        start = size if path != self.path else self.size if self.size <= size else 0
        self.path, self.size = path, size
        start = max(start, size - GAINED_MAX_BYTES)
        return start < size and mark in await trio.to_thread.run_sync(_read, path, start, size)


async def last_words(path: str, found_in: LastWordsIn) -> str:
    """Find the final message in a transcript that has one JSON record on each line."""

    def search() -> str:
        size = _size(path)
        lines = _read(path, max(size - TAIL_MAX_BYTES, 0), size).splitlines()
        found = (found_in(parse_payload(line)) for line in reversed(lines))
        return next((words for words in found if words is not None), "")

    with trio.move_on_after(WRITTEN_WITHIN_S):
        while not (words := await trio.to_thread.run_sync(search)):
            await trio.sleep(POLL_S)
        return words
    return ""


def messages(path: str, said_in: SaidIn) -> Iterator[Said]:
    """The messages of a transcript that has one JSON record on each line, the last first. This blocks."""
    size = _size(path)
    lines = _read(path, max(size - MESSAGES_MAX_BYTES, 0), size).splitlines()
    return filter(None, (said_in(parse_payload(line)) for line in reversed(lines)))


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _read(path: str, start: int, end: int) -> bytes:
    if start >= end:  # Also for a pipe, which would never open.
        return b""
    try:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read(end - start)
    except OSError:
        return b""
