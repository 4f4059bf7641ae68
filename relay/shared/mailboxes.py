"""The mailboxes in a shared store. Each method sends its operation of mailboxes.lua at once, and returns the reply."""

import struct
from collections.abc import AsyncIterator
from typing import Any, cast

from protocol.limits import MAIL_LIFETIME_MS
from protocol.relaying import Allow, Mail, Post
from relay.jobs import Outcome
from relay.limits import LIST_LIFETIME_MS, SWEEP_MAX_ROWS, Limits
from relay.mailboxes import KeptLetter, KeptList, split_keys
from relay.quotas import ALL_MAIL, Quotas, cost_of, list_quotas, mail_quotas
from relay.shared.connection import Reply
from relay.shared.dataset import Dataset

LETTER_NAME = struct.Struct("16s32s32s16s")  # Room, recipient, sender and id.
MAILBOX = struct.Struct("16s32s")  # Room and owner.


class SharedMailboxes:
    def __init__(self, dataset: Dataset, limits: Limits, relay: bytes = b"") -> None:
        """The store tells a recipient's relay of new mail, unless that is `relay`, which knows."""
        self._dataset = dataset
        self._limits = limits
        self._relay = relay

    def stored_bytes(self) -> Reply[int]:
        return self._dataset.run(int, "used", ALL_MAIL)

    def post(self, room: bytes, sender: bytes, post: Post, now: int) -> Reply[Outcome]:
        quotas = [_packed(mail_quotas(self._limits, room, post.to, sender, stranger)) for stranger in (False, True)]
        letter = room, post.to, sender, post.id, post.box, now, cost_of(post.box)
        return self._dataset.run(_read_outcome, "post", self._relay, *letter, *quotas, grows=True)

    def waiting(self, room: bytes, key: bytes, *, after: int, count: int, size: int, now: int) -> Reply[list[Mail]]:
        def read(rows: Any) -> list[Mail]:
            return [Mail(serial, max(0, now - posted), box) for serial, posted, box in rows]

        return self._dataset.run(read, "waiting", room + key, after, count, size, _oldest(now, MAIL_LIFETIME_MS))

    def acknowledge(self, room: bytes, key: bytes, serial: int) -> Reply[int]:
        return self._dataset.run(int, "acknowledge", room + key, serial)

    def allow(self, room: bytes, owner: bytes, allow: Allow, now: int) -> Reply[bool]:
        keys = b"".join(allow.members), b"".join(allow.removed)
        quotas = _packed(list_quotas(self._limits, room))
        return self._dataset.run(bool, "allow", room + owner, *keys, now, cost_of(*keys), quotas, grows=True)

    def expire(self, now: int) -> Reply[int]:
        oldest = _oldest(now, MAIL_LIFETIME_MS), _oldest(now, LIST_LIFETIME_MS)
        return self._dataset.run(int, "expire", *oldest, SWEEP_MAX_ROWS)

    async def all_letters(self) -> AsyncIterator[KeptLetter]:
        after = b""
        while row := await self._dataset.run(list, "letter_after", after):
            after, name, box, posted = row
            room, recipient, sender, id = LETTER_NAME.unpack(name)
            yield room, sender, Post(recipient, id, box), posted

    async def all_lists(self) -> AsyncIterator[KeptList]:
        after = b""
        while row := await self._dataset.run(list, "list_after", after):
            after, mailbox, members, removed, sent = row
            room, owner = MAILBOX.unpack(mailbox)
            yield room, owner, Allow(split_keys(members), split_keys(removed)), sent


def _oldest(now: int, lifetime_ms: int) -> int:
    """Return the earliest time from which something is still kept."""
    return now - lifetime_ms + 1


def _packed(quotas: Quotas) -> bytes:
    return b"".join(bytes([len(account)]) + account + struct.pack(">d", most) for account, most in quotas.items())


def _read_outcome(answer: bytes) -> Outcome:
    return cast(Outcome, answer.decode())
