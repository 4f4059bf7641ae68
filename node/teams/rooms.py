"""Which rooms this device is in at the team's relays, and when the team moves to a new one.

The team moves after each removal. Members who have not moved yet must still be found, so their rooms are
watched under a key that tells a former member nothing.
"""

import secrets
from collections.abc import Callable

from msgspec import Struct

from protocol.codec import encode
from protocol.gossip import Gossip
from protocol.relaying import room_of
from protocol.rooms import ROOM, ROOM_BYTES, RoomMove, open_room, room_tag, seal_room

WATCHED_MAX = 3
# These count only the time in which this device is within its team's reach.
WAIT_FOR_REMOVER_S = 300  # After this an admin moves the team, if the remover has not.
CONTEST_S = 3600  # How long the senior of two admins has to show that they removed each other.


class Room(Struct, frozen=True):
    id: bytes
    is_watched: bool = False  # The device is there only to find those who have not moved, under another key.


class Rooms:
    def __init__(
        self, gossip: Gossip, secret: bytes, current: bytes, publish: Callable[[str, bytes, bytes], None]
    ) -> None:
        """`publish` takes the kind, id and body of a record for the team's scope."""
        self.first = room_of(secret)
        self.current = current
        self.wanted = {Room(current)}
        self.is_move_due = False
        self._gossip = gossip
        self._publish = publish
        self._known = {room_tag(room): room for room in (self.first, current)}
        self._waited_s = 0.0

    def of(self, device: bytes) -> bytes | None:
        """Return the room where a member reads its mail, or None if it is one that this device was never given."""
        return self._known.get(self._gossip.device_state(device).room or room_tag(self.first))

    def learn(self, room: bytes | None) -> None:
        """Take the word of a member who answered an invite, since this device may have missed a move."""
        if room and room != self.current:
            self._known[room_tag(room)] = self.current = room

    def first_version_members(self) -> list[bytes]:
        """The members for whose sake everyone is also in the first room, where former members can see them."""
        return list(filter(self._gossip.is_first_version, self._others())) if self.current != self.first else []

    def review(self) -> None:
        """Call when the roster, a room's record or a `device` slot has changed."""
        roster, key = self._gossip.replica.roster, self._gossip.key.public
        self.wanted, self.is_move_due = {Room(self.current)}, False
        if key not in roster.expelled and key not in roster.guests:  # Those stay where they are.
            safe = self._safe_rooms()
            self.current = self._known[min(safe & self._known.keys(), default=room_tag(self.current))]
            self.is_move_due = key in roster.admitted and bool(roster.expelled) and not safe
            self.wanted = self._rooms_to_be_in()

    def tick(self, elapsed_s: float) -> None:
        """Call while teammates can be told of a move: a relay is connected or, without one, a link is up."""
        if not self.is_move_due:
            self._waited_s = 0
            return
        self._waited_s += elapsed_s
        if self._waited_s >= self._wait_before_move_s():
            self._waited_s = 0
            room = secrets.token_bytes(ROOM_BYTES)
            self._seal(room, [self._gossip.key.public, *self._others()])

    def seal_for_newcomers(self) -> None:
        """Give the room to members who were admitted unknown to its maker. Call about once a minute."""
        replica, tag = self._gossip.replica, room_tag(self.current)
        if self._gossip.key.public in replica.roster.admitted and tag in self._safe_rooms():
            given = {key for record, move in replica.grants.moves if record.envelope.id == tag for key in move.keys}
            if lacking := [key for key in self._others() if key not in given and self.of(key) != self.current]:
                self._seal(self.current, lacking)

    def _wait_before_move_s(self) -> float:
        replica, key = self._gossip.replica, self._gossip.key.public
        roster = replica.roster
        shut_out = {device for _, move in replica.grants.moves for device in move.shut_out}
        contest_s = CONTEST_S * any(replica.grants.may_contest(device, roster) for device in roster.expelled)
        if any(entry.signer == key for device in roster.expelled - shut_out for entry in roster.removals_of(device)):
            return contest_s
        is_admin = roster.members[key].person in roster.admins
        return contest_s + (WAIT_FOR_REMOVER_S if is_admin else 2 * WAIT_FOR_REMOVER_S)

    def _seal(self, room: bytes, devices: list[bytes]) -> None:
        self._publish(ROOM, room_tag(room), encode(seal_room(room, self._gossip.replica.roster.expelled, devices)))

    def _safe_rooms(self) -> set[bytes]:
        """Return the tags of the rooms that no expelled device was given, and open those that are sealed to us."""
        replica, safe = self._gossip.replica, set()
        for record, move in replica.grants.moves:
            tag = record.envelope.id
            if tag not in self._known and (room := open_room(record, move, self._gossip.key)):
                self._known[tag] = room
            if self._shuts_out_all(record.envelope.author, move):
                safe.add(tag)
        return safe

    def _shuts_out_all(self, author: bytes, move: RoomMove) -> bool:
        expelled = self._gossip.replica.roster.expelled
        return set(move.shut_out) == expelled and expelled.isdisjoint({author, *move.keys})

    def _rooms_to_be_in(self) -> set[Room]:
        rooms = {self.current, self.first} if self.first_version_members() else {self.current}
        behind = sorted({room for room in map(self.of, self._others()) if room} - rooms) if len(self._known) > 1 else []
        return {*map(Room, rooms), *(Room(room, is_watched=True) for room in behind[:WATCHED_MAX])}

    def _others(self) -> list[bytes]:
        return [key for key in self._gossip.replica.roster.admitted if key != self._gossip.key.public]
