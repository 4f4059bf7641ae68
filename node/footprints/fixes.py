"""Keep the lines that a checkout's recent fixing commits removed, so that an edit which puts them back is noticed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from node.base import clock
from node.git import diffs
from node.git.diffs import Run, wire_path
from node.git.running import GitFailed
from node.git.scratch import Scratch
from protocol.presence import DAY_MS

RECENT_MS = 90 * DAY_MS
COMMITS_READ_MAX = 1000
FIXES_MAX = 100
FILES_MAX = 10  # A commit that changes more is a general clean-up, and not the fix of one fault.
LINES_MAX = 60  # Likewise, for one hunk.
REMOVED_MIN_CHARS = 8  # Of letters and digits. Shorter text, such as `return`, comes back by chance.
NOT_CODE = (".md", ".mdx", ".rst", ".txt", ".json", ".lock", "-lock.yaml", ".sum", ".snap")

_FIX = re.compile(r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bug|regression|crash|vulnerability|CVE-\d+)\b", re.IGNORECASE)
_NO_FAULT = re.compile(
    r"^(?:revert|fixup!|squash!|wip\b|docs?\b|style\b|chore\b)"
    r"|\b(?:typos?|spelling|grammar|lint\w*|format\w*|whitespace|indent\w*|comments?|docs?|docstrings?|readme|merge)\b",
    re.IGNORECASE,
)


class Fix(Struct, frozen=True):
    commit: str
    subject: str
    author: str
    made_at: int


class FixedLines(Struct, frozen=True):
    """One hunk of a fix. Each text has its lines without their indentation, and a line end before and after each."""

    fix: Fix
    removed: str
    added: str

    def is_undone(self, before: str, after: str) -> bool:
        """Both texts are as `comparable` gives them. The removed lines come back, and what replaced them goes."""
        loses_the_fix = not self.added.strip() or after.count(self.added) < before.count(self.added)
        return after.count(self.removed) > before.count(self.removed) and loses_the_fix


class Fixes:
    def __init__(self) -> None:
        self.by_path: dict[str, list[FixedLines]] = {}
        self._by_commit: dict[str, list[tuple[str, FixedLines]]] = {}

    async def refresh(self, scratch: Scratch, head: str, now_ms: int = 0) -> None:
        try:
            fixes = await _recent_fixes(scratch, head, now_ms or clock.now_ms()) if head else []
            known = self._by_commit | await _read(scratch, [fix for fix in fixes if fix.commit not in self._by_commit])
        except GitFailed:  # A partial clone lacks the trees.
            return
        self._by_commit, by_path = {fix.commit: known[fix.commit] for fix in fixes}, defaultdict(list)
        for path, lines in (each for hunks in self._by_commit.values() for each in hunks):
            by_path[path].append(lines)
        self.by_path = dict(by_path)

    def undone_by(self, path: str, before: Iterable[str], after: Iterable[str]) -> list[Fix]:
        if not (hunks := self.by_path.get(path)):
            return []
        old, new = comparable(before), comparable(after)
        return list(dict.fromkeys(each.fix for each in hunks if each.is_undone(old, new)))


def comparable(lines: Iterable[str]) -> str:
    return "".join(f"\n{stripped}\n" for line in lines if (stripped := line.strip()))


def is_a_fix(subject: str) -> bool:
    return _FIX.search(subject) is not None and _NO_FAULT.search(subject) is None


async def _recent_fixes(scratch: Scratch, head: str, now_ms: int) -> list[Fix]:
    options = (
        f"-{COMMITS_READ_MAX}",
        f"--max-age={(now_ms - RECENT_MS) // 1000}",
        "--no-merges",
        "--no-show-signature",
    )
    log = await scratch.run("log", *options, "--format=%H%x00%s%x00%an%x00%ct", head, "--")
    lines = log.decode(errors="replace").split("\n")[:-1]  # A subject may hold a carriage return.
    entries = (line.split("\0") for line in lines)
    fixes = [Fix(id, subject, author, int(at) * 1000) for id, subject, author, at in entries if is_a_fix(subject)]
    return fixes[:FIXES_MAX]


async def _read(scratch: Scratch, fixes: Sequence[Fix]) -> dict[str, list[tuple[str, FixedLines]]]:
    found = await diffs.differences_by_commit(scratch, [fix.commit for fix in fixes]) if fixes else {}
    found = {commit: files for commit, files in found.items() if len(files) <= FILES_MAX}
    found = {commit: [f for f in files if not f.path.endswith(NOT_CODE)] for commit, files in found.items()}
    runs = await diffs.runs_of(scratch, [each for files in found.values() for each in files])
    return {
        fix.commit: [
            (wire_path(file.path), lines)
            for file in found.get(fix.commit, ())
            for lines in _fixed_lines(fix, runs.get((file.old.id, file.new.id), []))
        ]
        for fix in fixes
    }


def _fixed_lines(fix: Fix, runs: list[Run]) -> list[FixedLines]:
    def text(lines: list[bytes]) -> str:
        return comparable(line.decode(errors="replace") for line in lines)

    found = [FixedLines(fix, text(run.removed), text(run.added)) for run in runs if len(run.removed) <= LINES_MAX]
    # Lines that the fix has only moved or indented are still there.
    all_added = text([line for run in runs for line in run.added])
    return [f for f in found if f.removed not in all_added and len(re.sub(r"\W", "", f.removed)) >= REMOVED_MIN_CHARS]
