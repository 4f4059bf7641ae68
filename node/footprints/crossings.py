"""Find the conflicts between changes to different paths. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache

from node.syntax.paths import folders_above
from protocol.footprints import Change, lines_mark
from protocol.limits import CHANGES_MAX, PARENTS_MAX


class Crossing(Enum):
    """As seen from our change."""

    IN_MOVED_FOLDER = auto()  # We add a file to a folder that they have moved away.
    MOVES_FOLDER = auto()
    FILE_FOR_FOLDER = auto()  # We add a file where they add a folder.
    FOLDER_FOR_FILE = auto()
    CASE = auto()  # The names differ only in case, so they are one file on macOS and Windows.
    NUMBER = auto()  # Two files take one number in a sequence.
    PARENT = auto()  # Two migrations follow one revision.


_OPPOSITES = {Crossing.IN_MOVED_FOLDER: Crossing.MOVES_FOLDER, Crossing.FILE_FOR_FOLDER: Crossing.FOLDER_FOR_FILE}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}

# Such as 0004_audit.py, V4_1__audit.sql and ADR-004-audit.md.
_NUMBERED = re.compile(
    r"(?P<series>[VUB](?=[\d._]+__))(?P<version>\d+(?:[._]\d+)*)__.*"
    r"|(?P<prefix>(?:[A-Za-z]+-)?(?i:adr|rfc|decision|migration)[-_]?|[Vv])?(?P<number>\d+)[-_. ].*"
)
_TIMESTAMP = re.compile(r"\D*(?:\d{8}|(?:19|20)\d\d[-_.]?[01]\d(?!\d)|2\d[01]\d[0-3]\d(?!\d))")
_SEQUENCE_FOLDER = re.compile(
    r"(?<![a-z])(?:migrat[a-z]+|versions|evolutions|schemas?|sql|db|adrs?|decisions?|rfcs?)(?![a-z])", re.IGNORECASE
)
_SAMPLES_FOLDER = re.compile(r"(?:^|/)(?:tests?|fixtures|testdata|assets|images)(?:/|$)")
_ALEMBIC_FILE = re.compile(r"((?:.*/)?(?:versions|alembic|migrations))/.*\.py")
_DOWN_REVISION = re.compile(r"^down_revision\b[^=\n]*=\s*([(\[][^)\]]*|[^#\n]*)", re.MULTILINE)

Claim = tuple[Crossing, object]


class Crossings:
    """One side's new paths, indexed by the name, folder, number or parent revision that each takes."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self._by_claim: dict[Claim, list[Change]] = defaultdict(list)
        self._paths = set[str]()
        for change in changes:
            self._paths.add(change.path)
            for crossing, subject in _claims(change) if change.has_new_path else ():
                self._by_claim[_OPPOSITES.get(crossing, crossing), subject].append(change)

    def met_by(self, mine: Change) -> Iterator[tuple[Crossing, Change]]:
        for claim in _claims(mine) if self._by_claim and mine.has_new_path else ():
            for theirs in self._by_claim.get(claim, ()):
                is_shared = mine.path in self._paths and claim[0] is not Crossing.MOVES_FOLDER
                if not is_shared and not (claim[0] is Crossing.NUMBER and _entry(mine.path) == _entry(theirs.path)):
                    yield claim[0], theirs

    def may_meet(self, path: str) -> bool:
        """Whether a new file at this path could cross one of them, whatever it holds."""
        if not self._by_claim:
            return False
        is_rival = may_have_parents(path) and any(crossing is Crossing.PARENT for crossing, _ in self._by_claim)
        return is_rival or any(self.met_by(Change(path, result=b"new")))


def may_have_parents(path: str) -> bool:
    return _ALEMBIC_FILE.fullmatch(path) is not None


def parents_in(text: str, secret: bytes) -> tuple[bytes, ...]:
    """Return keyed hashes of the revisions that an Alembic migration follows. A first one follows `None`."""
    value = found[1] if (found := _DOWN_REVISION.search(text)) else ""
    names = re.findall(r"""["']([^"']+)["']""", value) or re.findall(r"^None\b", value)
    return tuple(lines_mark(secret, name.encode(errors="replace")) for name in names[:PARENTS_MAX])


@lru_cache(2 * CHANGES_MAX)  # A checkout's new files are looked up once for every other piece of work.
def _claims(change: Change) -> list[Claim]:
    path, folders = change.path, folders_above(change.path)
    claims: list[Claim] = [(Crossing.CASE, path.casefold()), (Crossing.FILE_FOR_FOLDER, path)]
    claims += ((Crossing.FOLDER_FOR_FILE, folder) for folder in folders)
    claims += ((Crossing.IN_MOVED_FOLDER, folder) for folder in folders[-1:])  # Git lets a new subfolder stay.
    if change.vacated:
        claims += ((Crossing.MOVES_FOLDER, f) for f in folders_above(change.old_path) if len(f) >= len(change.vacated))
    if entry := _entry(path):
        claims.append((Crossing.NUMBER, entry[0]))
    if versions := _ALEMBIC_FILE.fullmatch(path):
        claims += ((Crossing.PARENT, (versions[1], parent)) for parent in change.parents)
    return claims


def _entry(path: str) -> tuple[object, str] | None:
    """Return the place that a file takes in a sequence, and the name that it shares with the entry's other files.

    An entry may be a folder, as in `migrations/0004_audit/up.sql`.
    """
    for entry in (path, *folders_above(path)[-1:]):
        folder, _, name = entry.rpartition("/")
        if not (found := _NUMBERED.fullmatch(name)) or _TIMESTAMP.match(name):
            continue
        number, series = found["version"] or found["number"], (found["series"] or found["prefix"] or "").lower()
        is_counted = re.fullmatch(r"0\d\d+", number) or name.endswith(".sql")
        is_marked = found["series"] or len(series) > 1 or _SEQUENCE_FOLDER.search(folder)
        if is_marked or (is_counted and not _SAMPLES_FOLDER.search(folder)):
            title = re.sub(r"(?:[._-](?:up|down|rollback))?\.\w+$", "", name)
            return (folder, series, *map(int, re.findall(r"\d+", number))), title
    return None
