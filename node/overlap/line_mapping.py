"""Say where another checkout's hunks fall in this checkout's copy of the file. Pure."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from protocol.footprints import Change, Hunk


class LineMap:
    """Maps a range of lines from before a change to after it. An end inside a hunk stays inside its new lines."""

    def __init__(self, hunks: Sequence[Hunk]) -> None:
        self._hunks = hunks
        self._shifts = [0, *accumulate(hunk.count - (hunk.end - hunk.start) for hunk in hunks)]

    def map_lines(self, start: int, end: int) -> tuple[int, int]:
        before = bisect_left(self._hunks, start, key=lambda hunk: hunk.start)
        if before and self._hunks[before - 1].end > start:
            before -= 1
            start = min(start, self._hunks[before].start + max(self._hunks[before].count - 1, 0))
        within = bisect_right(self._hunks, end, key=lambda hunk: hunk.end)
        if within < len(self._hunks):
            end = min(end, self._hunks[within].start + self._hunks[within].count)
        first = start + self._shifts[before]
        return first, max(first, end + self._shifts[within])

    def inverted(self) -> "LineMap":
        pairs = zip(self._hunks, self._shifts, strict=False)
        return LineMap([Hunk(h.start + by, h.start + by + h.count, h.end - h.start, h.mark) for h, by in pairs])


def in_my_lines(mine: Change, theirs: Change, steps: Sequence[Change]) -> dict[Hunk, tuple[int, int]] | None:
    """The first and last line of each, from 1; of an insertion, the line after it. None if no step joins the bases."""
    if not (mine.base and mine.result and mine.form == "text"):
        return None
    between = {(step.base, step.result): step for step in steps if step.form == "text"}
    merged: set[Hunk] = set()
    if mine.base == theirs.base:
        to_my_base = LineMap(())
    elif step := between.get((theirs.base, mine.base)):
        to_my_base, merged = LineMap(step.hunks), set(step.hunks)
    elif step := between.get((mine.base, theirs.base)):
        to_my_base = LineMap(step.hunks).inverted()
    else:
        return None
    to_my_copy = LineMap(mine.hunks)
    spans = {h: to_my_copy.map_lines(*to_my_base.map_lines(h.start, h.end)) for h in theirs.hunks if h not in merged}
    return {hunk: (start + 1, max(end, start + 1)) for hunk, (start, end) in spans.items()}
