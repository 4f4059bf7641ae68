"""The mailboxes in SQLite: who may leave how much, and for how long. The caller commits, off the event loop."""

from collections.abc import Iterator
from typing import Any

import apsw

from protocol.limits import MAIL_LIFETIME_MS
from protocol.relaying import Allow, Mail, Post
from relay.jobs import Outcome
from relay.limits import LIST_LIFETIME_MS, ROW_COST_BYTES, SWEEP_MAX_ROWS, Limits
from relay.quotas import ALL_MAIL, Quotas, cost_of, list_quotas, mail_quotas

KeptLetter = tuple[bytes, bytes, Post, int]  # The arguments of the `post` that would leave it again.
KeptList = tuple[bytes, bytes, Allow, int]  # Likewise for `allow`.

KEY_BYTES = 32
LIST_BYTES = f"length(members) + length(removed) + {ROW_COST_BYTES}"


class Mailboxes:
    def __init__(self, database: apsw.Connection, limits: Limits) -> None:
        self.database = database
        self._limits = limits

    def stored_bytes(self) -> int:
        return self._used(ALL_MAIL)

    def post(self, room: bytes, sender: bytes, post: Post, now: int) -> Outcome:
        lists = self._rows("SELECT members, removed FROM lists WHERE room = ? AND owner = ?", room, post.to)
        members, removed = lists[0] if lists else (sender, b"")
        if sender in removed:  # The keys are concatenated, but nobody can sign with a key that straddles two.
            return "refused"
        stranger = sender not in members
        quotas, cost = mail_quotas(self._limits, room, post.to, sender, stranger), cost_of(post.box)
        same, name = "room = ? AND recipient = ? AND sender = ? AND id = ?", (room, post.to, sender, post.id)
        freed: dict[bytes, int] = {}
        for was_stranger, size in self._rows(f"SELECT stranger, length(box) FROM mail WHERE {same}", *name):
            freed = dict.fromkeys(mail_quotas(self._limits, room, post.to, sender, was_stranger), size + ROW_COST_BYTES)
        if any(self._used(account) - freed.get(account, 0) + cost > most for account, most in quotas.items()):
            return "full"
        if freed:
            self._delete_mail(same, *name)
        self._rows("INSERT INTO mail VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *name, stranger, now, post.box)
        self._charge(quotas, cost)
        return "stored"

    def waiting(self, room: bytes, key: bytes, *, after: int, count: int, size: int, now: int) -> list[Mail]:
        """Fetch a device's letters in order, stopping at the one that reaches `count` or `size`."""
        letters = []
        cursor = self.database.execute(
            "SELECT serial, posted, box FROM mail INDEXED BY mail_by_recipient"
            " WHERE room = ? AND recipient = ? AND serial > ? AND posted > ? ORDER BY serial LIMIT ?",
            (room, key, after, now - MAIL_LIFETIME_MS, count),
        )
        for serial, posted, box in cursor:
            letters.append(Mail(serial, max(0, now - posted), box))
            if (size := size - len(box)) <= 0:
                break
        cursor.close()
        return letters

    def acknowledge(self, room: bytes, key: bytes, serial: int) -> int:
        return self._delete_mail("serial = ? AND room = ? AND recipient = ?", serial, room, key)

    def allow(self, room: bytes, owner: bytes, allow: Allow, now: int) -> bool:
        """Replace the owner's list, unless there is no space. Mail that was left before it stays."""
        members, removed = b"".join(allow.members), b"".join(allow.removed)
        earlier = self._rows(f"SELECT {LIST_BYTES} FROM lists WHERE room = ? AND owner = ?", room, owner)
        growth = cost_of(members, removed) - (earlier[0][0] if earlier else 0)
        quotas = list_quotas(self._limits, room)
        if growth > 0 and any(self._used(account) + growth > most for account, most in quotas.items()):
            return False
        self._rows("REPLACE INTO lists VALUES (?, ?, ?, ?, ?)", room, owner, now, members, removed)
        self._charge(quotas, growth)
        return True

    def expire(self, now: int) -> int:
        """Delete a bounded number of old lists and letters, and say how many letters."""
        lists = "rowid IN (SELECT rowid FROM lists WHERE sent <= ? LIMIT ?)"
        query = f"DELETE FROM lists WHERE {lists} RETURNING room, {LIST_BYTES}"
        for room, cost in self._rows(query, now - LIST_LIFETIME_MS, SWEEP_MAX_ROWS):
            self._charge(list_quotas(self._limits, room), -cost)
        letters = "serial IN (SELECT serial FROM mail WHERE posted <= ? LIMIT ?)"
        return self._delete_mail(letters, now - MAIL_LIFETIME_MS, SWEEP_MAX_ROWS)

    def all_letters(self) -> Iterator[KeptLetter]:
        query = "SELECT room, sender, recipient, id, box, posted FROM mail ORDER BY serial"
        for room, sender, recipient, id, box, posted in self.database.execute(query):
            yield room, sender, Post(recipient, id, box), posted

    def all_lists(self) -> Iterator[KeptList]:
        query = "SELECT room, owner, members, removed, sent FROM lists"
        for room, owner, members, removed, sent in self.database.execute(query):
            yield room, owner, Allow(split_keys(members), split_keys(removed)), sent

    def _delete_mail(self, condition: str, *values: bytes | int) -> int:
        query = f"DELETE FROM mail WHERE {condition} RETURNING room, recipient, sender, stranger, length(box)"
        deleted = self._rows(query, *values)
        for room, recipient, sender, stranger, size in deleted:
            self._charge(mail_quotas(self._limits, room, recipient, sender, stranger), -size - ROW_COST_BYTES)
        return len(deleted)

    def _used(self, account: bytes) -> int:
        return self.database.execute("SELECT bytes FROM usage WHERE account = ?", (account,)).get or 0

    def _charge(self, quotas: Quotas, change: int) -> None:
        self.database.executemany(
            "INSERT INTO usage VALUES (?, ?) ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes",
            [(account, change) for account in quotas],
        )
        if change <= 0:
            self.database.executemany("DELETE FROM usage WHERE account = ? AND bytes = 0", [(each,) for each in quotas])

    def _rows(self, query: str, *values: bytes | int) -> list[Any]:
        return self.database.execute(query, values).fetchall()


def split_keys(joined: bytes) -> tuple[bytes, ...]:
    return tuple(joined[start : start + KEY_BYTES] for start in range(0, len(joined), KEY_BYTES))
