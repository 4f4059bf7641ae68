"""Every version of every card that this machine knows: from its own agents, from teammates, and from files.

Each version is a row. The live version is the one that its author signed. Where the reader's checkout has a file for
the card, that file's version is shown instead, so a hand edit counts only there and a merged card appears once.
"""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from unicodedata import normalize

import msgspec
from msgspec import Struct

from node.base.signals import Nudge
from node.base.slices import give_way
from node.memory.cards.spaces import View, project_space, scope_of
from node.memory.search.service import Search
from node.projects.sharing import Move
from node.store.database import Database, Row, marks
from node.syntax.globs import is_wild
from protocol.cards import FIRST_ENDED, FORGOTTEN, RESTORES, TAKE, Card, record_id
from protocol.keys import digest

CARDS_AT_ONCE = 200

_COLUMNS = "row, space, body, person, signer, is_own, has_file, EXISTS (SELECT 1 FROM card_links WHERE target = c.id)"
# The ids that corrections, answers and restorations connect with one card.
_RELATED = """id IN (WITH RECURSIVE related (id) AS (
    SELECT ?
    UNION SELECT later.id FROM related CROSS JOIN card_links ON target = related.id
        CROSS JOIN cards later ON later.row = card WHERE relation != 'links'
    UNION SELECT target FROM related CROSS JOIN json_each(?) CROSS JOIN cards own
        ON own.space = value AND own.id = related.id CROSS JOIN card_links ON card = own.row WHERE relation != 'links'
    LIMIT ?
) SELECT id FROM related)"""
_AMONG = "row IN (SELECT value FROM json_each(?))"
_ENDINGS = {"superseded": "superseded", "closed": "closed"}
_decode = msgspec.json.Decoder(Card).decode


class Origin(Struct, frozen=True, gc=False):
    """Who has signed a live card."""

    person: bytes
    name: str
    is_own: bool  # Written on this machine, which therefore publishes it.
    has_file: bool | None = None  # In its author's checkout. Version 0.1.0 does not say.


class Stored(Struct, frozen=True, gc=False):
    """One version of a card. `garden` holds thousands, which `gc=False` keeps out of garbage collections."""

    row: int
    space: str
    card: Card
    origin: Origin | None  # None for a version that only a file has.
    in_checkout: bool
    is_named: bool  # Whether any card supersedes, closes or links it, or may by a former id.

    @property
    def scope(self) -> str:
        return scope_of(self.space)

    @property
    def has_file(self) -> bool | None:
        return self.origin.has_file if self.origin else None


def text_key(text: str) -> bytes:
    """Return a key that is equal for texts that differ only in case and spacing."""
    return digest(" ".join(normalize("NFC", text).casefold().split()).encode())[:16]


def left_over(id: str) -> str:
    return f"Its card has been forgotten, but it still holds the text. `brain-net forget {id}` removes it."


def anchor_of(pattern: str) -> str:
    """Return the part of a path or glob before its first wildcard. All that it matches lies under that part."""
    names = pattern.strip("/").split("/")
    return "/".join(names[: next((i for i, name in enumerate(names) if is_wild(name) or "{" in name), len(names))])


class Cards:
    def __init__(self, db: Database, search: Search) -> None:
        self.version = 0  # Goes up with every change.
        self.tombstone_added = Nudge()
        self.on_live: list[Callable[[str, Card, Origin], None]] = []
        self._db = db
        self._search = search

    def select(self, view: View, condition: str = "1", *values: object, order: str = "") -> list[Stored]:
        """The visible versions that meet an SQL condition on `c`, tombstones included."""
        return [_stored(row) for row in self._rows(_COLUMNS, view, condition, values, order)]

    def visible(self, view: View, rows: list[int], kind: str = "") -> set[int]:
        condition = f"{_AMONG} AND ? IN ('', kind)"
        return {row for row, _ in self._rows("row", view, condition, (json.dumps(rows), kind), "")}

    def _rows(self, columns: str, view: View, condition: str, values: tuple[object, ...], order: str) -> list[Row]:
        roots = [os.fsencode(root) for root in view.roots]
        plus = "+" if condition.startswith("row IN") else ""  # `+` stops SQLite from scanning the whole space.
        from_file = (
            "(SELECT card FROM card_files f WHERE f.space = c.space AND f.id = c.id"
            f" AND f.root IN ({marks(roots)}) ORDER BY f.forgets DESC, f.path LIMIT 1)"
        )
        return self._db.rows(
            f"SELECT {columns}, {from_file} AS from_file FROM cards c"
            f" WHERE {plus}space IN ({marks(view.spaces)}) AND (? IS NULL OR created <= ? OR kind = '{FORGOTTEN}')"
            f" AND ({condition}) AND coalesce(from_file = row, person NOT NULL) {order}",
            *roots, *view.spaces, view.as_of, view.as_of, *values,
        )  # fmt: skip

    def by_rows(self, view: View, rows: Iterable[int]) -> dict[int, Stored]:
        return {s.row: s for s in self.select(view, _AMONG, json.dumps(list(rows)))}

    async def read_in_slices(self, view: View, take: Callable[[Stored], None]) -> None:
        """Pass every visible version to `take`, in the order of their rows, giving way to other tasks."""
        sql = f"SELECT row FROM cards WHERE space IN ({marks(view.spaces)})"
        rows = sorted(self._db.column(sql, *view.spaces))
        for start in range(0, len(rows), CARDS_AT_ONCE):
            for _, stored in sorted(self.by_rows(view, rows[start : start + CARDS_AT_ONCE]).items()):
                take(stored)
                await give_way()

    def rows_by_date(self, view: View, kinds: Sequence[str], since: int) -> list[int]:
        """The rows in the view's spaces, the newest first. Some may be versions that the view does not show."""
        sql = (
            f"SELECT row FROM cards WHERE space IN ({marks(view.spaces)}) AND kind IN ({marks(kinds)}) AND created >= ?"
        )
        return self._db.column(f"{sql} ORDER BY created DESC, row DESC", *view.spaces, *kinds, since)

    def by_id(self, view: View, id: str) -> list[Stored]:
        return self.select(view, "id = ?", id)

    def alike(self, view: View, text: str, limit: int) -> list[Stored]:
        """Return the cards that share the text's rarest words, as a near duplicate would. The best comes first."""
        rows = self._search.alike(text, lambda rows: self.visible(view, rows), limit)
        found = self.by_rows(view, rows)
        return [found[row] for row in rows]

    def naming(self, view: View, id: str, relation: str) -> list[Stored]:
        """Return the cards that have this relation (supersedes, closes or links) to the id."""
        sql = "SELECT card FROM card_links WHERE target = ? AND relation = ?"
        return list(self.by_rows(view, rows).values()) if (rows := self._db.column(sql, id, relation)) else []

    def ids_of(self, view: View, stored: Stored) -> list[str]:
        """A card's id, and those that it had before each time that it was forgotten and brought back."""
        ids, former = [stored.card.id], stored.card.details.get(RESTORES)
        while former and former not in ids:
            ids.append(former)
            former = next((each.card.details.get(RESTORES) for each in self.by_id(view, former)), None)
        return ids

    def linking_to(self, view: View, stored: Stored) -> list[Stored]:
        """Return the cards that link to this one, under any id that it has had."""
        return [each for id in self.ids_of(view, stored) for each in self.naming(view, id, "links")]

    def related(self, view: View, id: str, limit: int) -> list[Stored]:
        return self.select(view, _RELATED, id, json.dumps(view.spaces), limit)

    def newest_row(self) -> int:
        return int(self._db.value("SELECT max(row) FROM cards") or 0)

    def note_change(self) -> None:
        self.version += 1

    def live(self, space: str, id: str) -> Stored | None:
        return next(iter(self.live_where("space = ? AND id = ?", space, id)), None)

    def live_where(self, condition: str, *values: object) -> list[Stored]:
        sql = f"SELECT {_COLUMNS}, NULL FROM cards c WHERE person NOT NULL AND {condition}"
        return [_stored(row) for row in self._db.rows(sql, *values)]

    def count_signed(self, space: str) -> int:
        """Count the cards that teammates can get. A version that only a file has is unsigned, and is never sent."""
        sql = "SELECT count(*) FROM cards WHERE space = ? AND person NOT NULL AND kind != ?"
        return int(self._db.value(sql, space, FORGOTTEN))

    def add_version(self, space: str, card: Card) -> int:
        body = msgspec.json.encode(card, order="deterministic")
        version = digest(body)[:16]
        if row := self._db.value(
            "SELECT row FROM cards WHERE space = ? AND id = ? AND version = ?", space, card.id, version
        ):
            return int(row)
        self._db.run(  # RETURNING would make FTS5 write out its pending words for every card.
            "INSERT INTO cards (space, id, version, record, kind, created, priority, text_key, body)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            space, card.id, version, record_id(card.id), card.kind, card.created, card.priority,
            text_key(card.text), body,
        )  # fmt: skip
        row = self._db.value("SELECT last_insert_rowid()")
        named = {"supersedes": card.supersedes, "closes": card.closes, "links": card.links}
        for relation, targets in (named | {RESTORES: (card.details.get(RESTORES, card.id),)}).items():
            for target in set(targets) - {card.id}:
                self._db.run("INSERT INTO card_links VALUES (?, ?, ?)", target, relation, row)
        for anchor in set(map(anchor_of, card.files)):
            self._db.run("INSERT INTO card_paths VALUES (?, ?)", anchor, row)
        if card.text and card.kind != TAKE:
            self._search.add(row, card)
        self.note_change()
        return int(row)

    def add_live(self, space: str, card: Card, origin: Origin) -> int:
        row = self.add_version(space, card)
        sql = "UPDATE cards SET (person, signer, is_own, has_file) = (?, ?, ?, ?) WHERE row = ?"
        self._db.run(sql, origin.person, origin.name, origin.is_own, origin.has_file, row)
        for listener in self.on_live:
            listener(space, card, origin)
        return row

    def add_tombstone(self, space: str, tombstone: Card, origin: Origin) -> None:
        """Replace every version of a card with its tombstone, including the versions that were read from files."""
        row = self.add_live(space, tombstone, origin)
        sql = "UPDATE card_files SET card = ?, problem = iif(forgets, NULL, ?) WHERE space = ? AND id = ?"
        self._db.run(sql, row, left_over(tombstone.id), space, tombstone.id)
        self.tombstone_added.fire()
        self.drop("space = ? AND id = ? AND row != ?", space, tombstone.id, row)

    def drop(self, condition: str, *values: object) -> None:
        for row in self._db.column(f"SELECT row FROM cards WHERE {condition}", *values):
            self._search.remove(row)
            self._db.run("DELETE FROM cards WHERE row = ?", row)
            self.note_change()

    def drop_if_unused(self, rows: Iterable[int]) -> None:
        for row in rows:
            self.drop("row = ? AND person IS NULL AND NOT EXISTS (SELECT 1 FROM card_files WHERE card = row)", row)

    def follow_move(self, move: Move) -> None:
        if move.whole:
            former, space = project_space(move.former), project_space(move.project)
            self._db.run("DELETE FROM card_files WHERE space = ?", former)  # The next scan brings them back.
            self._db.run(
                "UPDATE OR IGNORE cards SET space = ?2 WHERE space = ?1 AND person NOT NULL"
                " AND id NOT IN (SELECT id FROM cards WHERE space = ?2 AND person NOT NULL)",
                former, space,
            )  # fmt: skip
            for left in self.live_where("space = ?", former):  # A card file had already added the same version.
                if left.origin and not self.live(space, left.card.id):
                    self.add_live(space, left.card, left.origin)
            self.drop("space = ?", former)
            self._db.run("UPDATE card_uses SET space = ? WHERE space = ?", space, former)


def _stored(columns: Row) -> Stored:
    row, space, body, person, signer, is_own, has_file, is_named, from_file = columns
    origin = (
        None if person is None else Origin(person, signer, bool(is_own), None if has_file is None else bool(has_file))
    )
    if is_restored := RESTORES in (card := _decode(body)).details:
        # Its `ended` is for version 0.1.0, which cannot see the corrections that name its former id.
        card = msgspec.structs.replace(card, ended=_ENDINGS.get(card.details.get(FIRST_ENDED, ""), ""))
    return Stored(row, space, card, origin, from_file is not None, bool(is_named) or is_restored)
