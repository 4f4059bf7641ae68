"""Find where two lists of files, folders and globs name the same files. Nothing here reads the disk.

Entries are relative to the checkout's root and use forward slashes. A literal names itself and all below
it. A glob names the files that it matches: `*`, `?` and `[a-z]` stay within one name, `**` spans any number
of folders, and `{a,b}` is either. Case counts, and a leading dot is not special.
"""

import re
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache
from itertools import accumulate, takewhile

import bracex
from msgspec import Struct

from node.syntax.globs import glob_matches, globs_meet, is_wild

# A glob beyond one of these limits stands for its whole leading folder: a needless warning beats a missed one.
ALTERNATIVES_MAX = 64
GLOB_MAX_CHARS = 2_048  # With its braces expanded.
GLOBS_PER_LIST_MAX = 32
LISTS_CACHED = 1_024
ENTRIES_CACHED = 8_192
PAIRS_CACHED = 65_536

_SPECIAL = re.compile(r"[*?\[{]")
# Without this, `README.md` would meet `**/*.py`, since a folder of that name could hold Python files.
_FILE_NAME = re.compile(
    r".+\.(?!d$)[a-z0-9]+|[A-Z][a-z]+file|LICEN[CS]E|README|CODEOWNERS|NOTICE|VERSION"
    r"|\.(?:env|\w+(?:ignore|rc|config|attributes|modules|keep)|\w+-version)"
)


class _Alternative(Struct, frozen=True):
    """What is left of an entry once its braces are expanded."""

    names: tuple[str, ...]
    fixed: tuple[str, ...]  # The names before the first wildcard.

    @property
    def is_literal(self) -> bool:
        return len(self.fixed) == len(self.names)


def shared_paths(mine: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Return, sorted, the more specific entry of each pair that can name the same file."""
    return list(_shared_paths(tuple(mine), tuple(theirs)))


@lru_cache(LISTS_CACHED)
def _shared_paths(mine: tuple[str, ...], theirs: tuple[str, ...]) -> list[str]:
    mine, theirs = _bounded(mine), _bounded(theirs)
    shared: set[str] = set()
    for entries, others in (mine, set(theirs)), (theirs, set(mine)):
        shared.update(_within(entries, others))
        for glob in filter(is_glob, filter(_SPECIAL.search, entries)):
            shared.update(filter(None, (_shared(min(glob, other), max(glob, other)) for other in others)))
    return sorted(shared)


def _bounded(entries: tuple[str, ...]) -> tuple[str, ...]:
    globs = [entry for entry in entries if "*" in entry or "?" in entry or "{" in entry]
    folders = {glob: glob[: max(0, _leading_end(glob) - 1)] or "**" for glob in globs[GLOBS_PER_LIST_MAX:]}
    return tuple(dict.fromkeys(folders.get(entry, entry) for entry in entries)) if folders else entries


def _leading_end(text: str) -> int:
    """Where the folders end that are spelt out in full."""
    special = _SPECIAL.search(text)
    return text.rfind("/", 0, special.start() if special else len(text)) + 1


def covers(pattern: str, path: str) -> bool:
    """Say whether a file, folder or glob includes `path`, which is taken literally."""
    if path == pattern or path.startswith(f"{pattern}/"):
        return True
    names = tuple(path.split("/"))
    return any(
        names[: len(each.fixed)] == each.fixed and (each.is_literal or glob_matches(each.names, names))
        for each in _parse(pattern)
    )


def is_glob(entry: str) -> bool:
    """Say whether an entry has a wildcard or braces to expand."""
    return [each.fixed for each in _parse(entry)] != [tuple(entry.split("/"))]


def looks_like_file(name: str) -> bool:
    """Say whether the last name of a path is, by its look, a file's and not a folder's."""
    return _FILE_NAME.fullmatch(name) is not None


def _within(entries: Iterable[str], places: Set[str]) -> list[str]:
    """Return the entries that, as they are spelt, are among `places` or lie below one of them."""
    return [entry for entry in entries if entry in places or not places.isdisjoint(_ancestry(entry.rpartition("/")[0]))]


@lru_cache(ENTRIES_CACHED)
def _ancestry(folder: str) -> tuple[str, ...]:
    """List a folder and those above it, as far as they are spelt out."""
    names = takewhile(lambda name: "*" not in name and "?" not in name, folder.split("/"))
    return tuple(accumulate(names, "{}/{}".format))


@lru_cache(ENTRIES_CACHED)
def _parse(text: str) -> tuple[_Alternative, ...]:
    return tuple(map(_alternative, _expand(text)))


def _expand(text: str) -> list[str]:
    if not _SPECIAL.search(text):
        return [text]
    widened = [text[: _leading_end(text)] + "**"]
    if len(text) > GLOB_MAX_CHARS:
        return widened
    # To bracex, as to a shell, a backslash escapes and `${` opens a variable.
    escaped = text.replace("\\", "\\\\").replace("$", "\\$")
    try:
        expanded = bracex.expand(escaped, limit=ALTERNATIVES_MAX) or [text]
    except (bracex.ExpansionLimitException, RecursionError):
        return widened
    return expanded if sum(map(len, expanded)) <= GLOB_MAX_CHARS else widened


def _alternative(text: str) -> _Alternative:
    names = tuple(name for name in text.split("/") if name) or ("",)
    return _Alternative(names, tuple(takewhile(lambda name: not is_wild(name), names)))


@lru_cache(PAIRS_CACHED)
def _shared(one: str, other: str) -> str | None:
    """Return the more specific of two entries, or None if they share no file."""
    for wide, narrow in (one, other), (other, one):
        if _within([narrow], {wide}) or (not is_glob(narrow) and covers(wide, narrow)):
            return narrow
    if any(_meet(a, b) for a in _parse(one) for b in _parse(other)):
        return max(one, other, key=_specificity)
    return None


def _meet(one: _Alternative, other: _Alternative) -> bool:
    if any(a != b for a, b in zip(one.fixed, other.fixed, strict=False)):
        return False
    for literal, glob in (one, other), (other, one):
        if literal.is_literal and len(glob.fixed) >= len(literal.names):
            return True
    for literal, glob in (one, other), (other, one):
        if literal.is_literal and not glob.is_literal:
            name = literal.names[-1]
            may_be_folder = not looks_like_file(name) or name in glob.names[:-1]
            return glob_matches(glob.names, literal.names) or (
                may_be_folder and globs_meet(glob.names, (*literal.names, "**"))
            )
    return globs_meet(one.names, other.names)


def _specificity(text: str) -> tuple[int, int, int]:
    """Rank an entry by how much its widest alternative spells out, then by how little it leaves open."""
    spelt = ["/".join(each.names) for each in _parse(text)]
    return min(len(each.replace("**/", "").replace("*", "")) for each in spelt), -len(spelt), -text.count("*")
