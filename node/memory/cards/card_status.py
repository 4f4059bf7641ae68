"""Find a card in a view, with its standing, and whether it is unmerged or about files that have changed."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from node.base.errors import BrainNetError
from node.base.files import Stamp, stamp
from node.memory.cards.outcomes import Tally, reports_on, tally_of
from node.memory.cards.spaces import View, project_space
from node.memory.cards.standing import CURRENT, Standing, standing_of
from node.memory.cards.store import Cards, Stored
from protocol.cards import FORGOTTEN, Card

RELATED_MAX_CARDS = 2000
ID_PREFIX_MIN_CHARS = 6

HASHED_MAX_BYTES = 4 * 1024 * 1024
HASHES_CACHED = 4096


class Known(Struct, frozen=True, gc=False):
    """A card with all that a reader should be told about it."""

    stored: Stored
    status: str
    successors: list[Stored]  # Its latest corrections, or the answers that close it.
    rivals: list[Stored]  # Current cards that dispute it.
    is_unmerged: bool
    changed: list[str]  # Files that it cites and that are no longer as they were.
    overrides: list[Stored]  # The reader's corrections of it, which not all of its readers can see.
    tally: Tally

    @property
    def card(self) -> Card:
        return self.stored.card


class CardStatus:
    def __init__(self, cards: Cards) -> None:
        self._cards = cards

    def find(self, view: View, written: str, *, forgotten_too: bool = False) -> Stored:
        """Find a card by its id, by a prefix of its id, or by the id that it had before it was imported."""
        id = written.strip().strip("[]#").lower()
        found = self._cards.by_id(view, id)
        if not found and len(id) >= ID_PREFIX_MIN_CHARS and re.fullmatch("[0-9a-z._-]+", id):
            found = self._cards.select(view, "id > ? AND id < ?", id, f"{id}~")
        found = found or self._cards.select(view, "CAST(body AS TEXT) ->> 'source_id' = ?", written.strip())
        if len({stored.card.id for stored in found}) > 1:
            ids = ", ".join(stored.card.id for stored in found[:5])
            raise BrainNetError(f"More than one card fits {written[:80]!r}. Use a whole id: {ids}.")
        if not found:
            raise BrainNetError(f"There is no card {written[:80]!r} here. Search for it, and use the id that is shown.")
        if found[0].card.kind == FORGOTTEN and not forgotten_too:
            if not (restored := self.standing(view, found[0]).restored):
                raise BrainNetError(f"The card {found[0].card.id} has been forgotten.")
            return restored[0]
        return found[0]

    def know(self, view: View, stored: Stored) -> Known:
        standing, root = self.standing(view, stored), view.roots[0]
        is_here = stored.space == project_space(view.place.project)
        stamps = stored.card.stamps if is_here and standing.status == CURRENT else {}
        changed = [file for file, then in stamps.items() if _hash_of(root, file) != then]
        successors, rivals, overrides = list(standing.successors), list(standing.rivals), list(standing.overrides)
        facts = is_unmerged(stored, root), changed, overrides, self.tally(view, stored)
        return Known(stored, standing.status, successors, rivals, *facts)

    def tally(self, view: View, stored: Stored) -> Tally:
        return tally_of(reports_on(self._cards, view, stored))

    def standing(self, view: View, stored: Stored) -> Standing:
        if not (stored.is_named or stored.card.supersedes or stored.card.closes):
            return Standing(stored.card.ended or CURRENT)
        related = self._cards.related(view, stored.card.id, RELATED_MAX_CARDS)
        return standing_of(stored, related, is_in_a_team=view.is_in_a_team)

    def standing_from_later_cards(self, view: View, stored: Stored) -> Standing:
        """Like `standing`, but `earlier` and `rivals` may be left empty. That spares a query for most cards."""
        return self.standing(view, stored) if stored.is_named else Standing(stored.card.ended or CURRENT)

    def status(self, view: View, stored: Stored) -> tuple[str, list[Stored]]:
        standing = self.standing_from_later_cards(view, stored)
        return standing.status, list(standing.successors)

    def is_current(self, view: View, stored: Stored) -> bool:
        return stored.card.kind != FORGOTTEN and self.status(view, stored)[0] == CURRENT

    def earlier(self, view: View, stored: Stored) -> list[Stored]:
        return list(self.standing(view, stored).earlier)

    def ended_by(self, view: View, stored: Stored) -> list[Stored]:
        """The cards that it corrects, directly or not, and those that it closes."""
        closed = (each for id in stored.card.closes for each in self._cards.by_id(view, id))
        found = (each for one in closed for each in self.standing(view, one).restored or [one])
        return [*self.earlier(view, stored), *(each for each in found if each.card.kind != FORGOTTEN)]


def is_unmerged(stored: Stored, root: Path) -> bool:
    """Whether the card has a file somewhere that this checkout lacks."""
    if stored.scope != "project" or stored.in_checkout:
        return False
    return (root / ".brain").is_dir() if stored.has_file is None else stored.has_file


def stamps_of(root: Path, files: Iterable[str]) -> dict[str, str]:
    """Hash the files that a card cites, so that a reader can later be told which of them have changed."""
    return {file: hash for file in files if (hash := _hash_of(root, file))}


def _hash_of(root: Path, file: str) -> str | None:
    """Hash a cited file. The path may come from a teammate, so only plain files inside the checkout are read."""
    if os.path.isabs(file) or ".." in file.replace("\\", "/").split("/") or "\0" in file:
        return None
    return _hash(root / file, stamp(root / file))


@lru_cache(HASHES_CACHED)
def _hash(path: Path, _: Stamp) -> str | None:
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            return None
        with path.open("rb") as file:
            return hashlib.sha256(file.read(HASHED_MAX_BYTES).replace(b"\r\n", b"\n")).hexdigest()[:12]
    except OSError:
        return None
