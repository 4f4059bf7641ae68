"""Turn records and slots into `Push` frames for the linked peers, leaving out what a peer may not have."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from protocol.codec import encode
from protocol.limits import BATCH_BYTES
from protocol.messages import Push, short
from protocol.peer import Peer
from protocol.records import Record
from protocol.replica import Replica
from protocol.scopes import TEAM_SCOPE
from protocol.slots import Slot


class Pushes:
    def __init__(self, replica: Replica, peers: Mapping[bytes, Peer]) -> None:
        self._replica = replica
        self._peers = peers

    def hashes_for(self, peer: Peer, scope: bytes, prefix: str, cutoff: int) -> list[bytes]:
        return list(filter(self._filter_for(peer, scope), self._replica.hashes(scope, prefix, cutoff)))

    def spread(
        self, scope: bytes, records: list[Record], slots: list[Slot], now: int, reached: Iterable[bytes] = ()
    ) -> None:
        """Send what is new to each peer that shares its scope, and that the last hop has not `reached`."""
        reached, members = set(reached), self._replica.roster.members
        targets = [
            peer
            for peer in self._peers.values()
            if scope in peer.scopes and peer.key in members and short(peer.key) not in reached
        ]
        if not targets or not (records or slots):
            return
        raws = [record.raw for record in records]
        sizes = [*map(len, raws), *(len(slot.raw) for slot in slots)]
        hashes = [*(record.hash for record in records), *(slot.hash for slot in slots)]
        is_backlog = len(sizes) > 1 and sum(sizes) > 2 * BATCH_BYTES  # Such as a whole roster.
        frame = None if is_backlog else self.frame(scope, raws, slots, now)
        for peer in targets:
            if (allowed := list(filter(self._filter_for(peer, scope), hashes))) == hashes and frame:
                peer.queue(frame)
            else:
                peer.owe(scope, allowed)

    def next_backlog_frame(self, peer: Peer, scope: bytes, now: int) -> bytes | None:
        """Take one batch from the hashes that wait for a peer. Return None if none of it can be sent any more."""
        hashes, size, may_have = peer.owed[scope], 0, self._filter_for(peer, scope)
        records: list[bytes] = []
        slots: list[Slot] = []
        while hashes and size < BATCH_BYTES:
            hash = hashes.popleft()
            if may_have and not may_have(hash):
                continue
            if (slot := self._replica.slots.find(hash)) and slot.envelope.scope == scope:
                slots.append(slot)
                size += len(slot.raw)
            elif raw := self._replica.hand_over(scope, hash):
                records.append(raw)
                size += len(raw)
        if not hashes:
            del peer.owed[scope]
        return self.frame(scope, records, slots, now) if size else None

    def frame(self, scope: bytes, records: list[bytes], slots: list[Slot], now: int) -> bytes:
        # List only our own links: the receiver would never hear that a link of an earlier hop was lost.
        reached = sorted(short(peer.key) for peer in self._peers.values() if scope in peer.scopes)
        aged = tuple((slot.raw, slot.age(now)) for slot in slots)
        return encode(Push(scope, tuple(reached), tuple(records), aged))

    def _filter_for(self, peer: Peer, scope: bytes) -> Callable[[bytes], bool] | None:
        """Return the test of which hashes a peer may be offered, or None if it may have all of this scope."""
        replica = self._replica
        # This comes first, because `knows_guests` is only the peer's own word.
        if scope == TEAM_SCOPE and (guest := replica.roster.guests.get(peer.key)):
            return partial(replica.is_for_guests, project=guest.project)
        if not peer.knows_guests and replica.roster.guests:  # It would drop what they wrote, and ask for it again.
            return lambda hash: not replica.is_by_a_guest(hash)
        return None
