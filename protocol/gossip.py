"""Keep a replica in step with those of the linked peers.

New state is pushed at once, for speed. Ranges are compared whenever two peers come to
share a scope, when a push may have gone astray, and now and then, for correctness. Nothing
of a scope is ever sent to a peer that does not share it.

After any call, take `events()` and send each peer its `next_frame()` until there is none.
Times are wall-clock milliseconds.
"""

from collections.abc import Container, Iterable, Sequence
from functools import partial

from protocol import ranges
from protocol.codec import decode, encode
from protocol.entries import ENTRY_KINDS, Entry
from protocol.errors import PeerViolation
from protocol.grants import PASS
from protocol.keys import DeviceKey
from protocol.letters import Letter, credentials_in
from protocol.limits import (
    ADDRESSES_MAX,
    GUEST_REFRESH_MS,
    GUEST_SILENCE_MS,
    PING_MS,
    RECONCILE_MS,
    SLOT_REFRESH_MS,
)
from protocol.messages import (
    ChangeShown,
    Compare,
    Have,
    Links,
    Ping,
    Push,
    Replaced,
    ShowChange,
    Want,
    read_message,
    short,
)
from protocol.peer import Peer
from protocol.presence import DEVICE_LIFETIME_MS, DEVICE_SLOT, Address, DeviceState
from protocol.pushes import Pushes
from protocol.records import Record, hash_of
from protocol.replica import Event, MessageReceived, ReachChanged, Replica
from protocol.scopes import TEAM_SCOPE, interest_tag, person_scope
from protocol.slots import RETIRED, Slot

# A device restored from a backup meets a newer version of each of its slots once. A clone does so again and again.
CLONE_AFTER_OVERTAKES = 3
CLONE_WINDOW_MS = 600_000
JITTER_MS = 100  # A ping must not slip to the next tick because the last one ran late.


class Gossip:
    def __init__(self, key: DeviceKey, replica: Replica, software: str, room_tag: bytes | None = None) -> None:
        self.key = key
        self.replica = replica
        self.peers: dict[bytes, Peer] = {}
        self.cloned = False
        self._pushes = Pushes(replica, self.peers)
        self._software = software
        self._room_tag = room_tag
        self._addresses: tuple[Address, ...] = ()
        self._projects: frozenset[bytes] = frozenset()
        self._own_scope = person_scope(replica.roster.ever_admitted[key.public].person)
        self._overtakes: dict[tuple[bytes, str], list[int]] = {}
        self._links_changed = False
        self._link_lost = False  # Pushes lost with a link listed us as reached, so nobody forwards them.

    def events(self) -> list[Event]:
        events, self.replica.events = self.replica.events, []
        return events

    # Publishing this device's own state.

    def share(self, projects: Iterable[bytes], now: int) -> None:
        self._describe_device(self._addresses, frozenset(projects), now)
        for peer in self.peers.values():
            self._match_scopes(peer, now)

    def listen_at(self, addresses: Sequence[Address], now: int) -> None:
        """Publish our addresses. List the best first, since a slot holds only `ADDRESSES_MAX` of them."""
        self._describe_device(tuple(addresses[:ADDRESSES_MAX]), self._projects, now)

    def name_room(self, tag: bytes, now: int) -> None:
        if tag != self._room_tag:
            self._room_tag = tag
            self._describe_device(self._addresses, self._projects, now)

    def publish(self, record: Record, now: int) -> None:
        if self.replica.add_record(record, now):
            self._pushes.spread(record.envelope.scope, [record], [], now)

    def publish_entries(self, entries: list[Entry], now: int) -> None:
        self._pushes.spread(TEAM_SCOPE, self.replica.add_entries(entries, now), [], now)

    def publish_slot(self, scope: bytes, name: str, body: bytes, lifetime: int, now: int) -> None:
        """Write one of our slots, unless it already says this."""
        held = self.replica.slots.get(scope, self.key.public, name)
        if held is None or held.expired(now) or held.body() != body or held.envelope.lifetime != lifetime:
            self._write_slot(scope, name, body, lifetime, held.envelope.revision if held else 0, now)

    def tick(self, now: int) -> None:
        """Call about once a second."""
        if self._links_changed:
            self._links_changed = False
            links = encode(Links(tuple(map(short, self.peers))))
            for peer in self.peers.values():
                peer.queue(links)
        for peer in self.peers.values():
            if abs(now - peer.pinged) >= PING_MS - JITTER_MS:  # Absolute, because a clock may be set back.
                peer.ping(now)
            if self._link_lost or (self._leads(peer) and abs(now - peer.compared) >= RECONCILE_MS):
                peer.compared = now
                peer.doubted |= peer.scopes
            self._compare(peer, peer.doubted & peer.scopes, now)
        self._link_lost = False

    def tend_slots(self, now: int) -> None:
        """Refresh our own slots and drop those past their age. Call about once a minute."""
        self.replica.tend(now)
        for slot in self.replica.slots:
            envelope = slot.envelope
            ours = envelope.author == self.key.public and self.holds(envelope.scope)
            is_heartbeat = self.replica.own_pass and envelope.name == DEVICE_SLOT
            refresh = GUEST_REFRESH_MS if is_heartbeat else min(SLOT_REFRESH_MS, envelope.lifetime // 2)
            if ours and slot.age(now) >= refresh and slot.body() != RETIRED:
                self._rewrite(slot, envelope.revision, now)
            elif slot.expired(now):
                self.replica.drop_slot(slot)

    # Links.

    def link_up(self, key: bytes, clock: int, now: int, *, knows_guests: bool = True) -> Peer:
        if not self.replica.may_stay(key, now):
            raise PeerViolation("the other side is not a member")
        self.replica.linked.add(key)
        if key not in self.replica.roster.members:
            self.replica.review_members(now)
        peer = self.peers[key] = Peer(key, skew=clock - now, pinged=0, compared=now, knows_guests=knows_guests)
        if own := self.replica.slots.get(TEAM_SCOPE, self.key.public, DEVICE_SLOT):
            peer.queue(self._pushes.frame(TEAM_SCOPE, [], [own], now))
        self._links_changed = True
        self._match_scopes(peer, now)
        return peer

    def link_down(self, key: bytes) -> None:
        del self.peers[key]
        self.replica.linked.discard(key)
        self._links_changed = self._link_lost = True
        self.replica.events.append(ReachChanged())

    def route(self, device: bytes, scope: bytes = TEAM_SCOPE) -> bytes | None:
        """Return the peer that brings us a device's updates in a scope: the device itself, another one, or None."""
        if device not in self.replica.roster.members:
            return None
        if device in self.peers:
            return device if scope in self.peers[device].scopes else None
        if not self.shares(device, scope):
            return None
        return next((p.key for p in self.peers.values() if scope in p.scopes and short(device) in p.links), None)

    def device_state(self, device: bytes) -> DeviceState:
        slot = self.replica.slots.get(TEAM_SCOPE, device, DEVICE_SLOT)
        try:
            return decode(slot.body(), DeviceState) if slot else DeviceState()
        except PeerViolation:
            return DeviceState()

    def shares(self, device: bytes, scope: bytes) -> bool:
        """Whether a device shared a scope when it was last heard of."""
        if self.is_unseen_by(device):
            return False
        return scope == TEAM_SCOPE or interest_tag(scope, device) in self.device_state(device).interests

    def is_first_version(self, device: bytes) -> bool:
        """Whether a device was last heard to run version 0.1.0, which knows neither guests nor later rooms."""
        is_heard = self.replica.slots.get(TEAM_SCOPE, device, DEVICE_SLOT) is not None
        return is_heard and self.device_state(device).room is None

    def is_unseen_by(self, device: bytes) -> bool:
        return self.replica.own_pass is not None and self.is_first_version(device)

    def scopes_with(self, device: bytes) -> list[bytes]:
        """List the scopes that we shared with a device when it was last heard of, the team's scope first."""
        if device not in self.replica.roster.members:
            return [TEAM_SCOPE]
        interests = self.device_state(device).interests
        return [TEAM_SCOPE, *sorted(self._common_scopes(device, interests) - {TEAM_SCOPE})]

    def next_frame(self, peer: Peer, now: int) -> bytes | None:
        if peer.key not in self.replica.roster.members:
            peer.discard_output()
        if frame := peer.next_queued():
            return frame
        while peer.owed:
            scope = min(peer.owed, key=lambda scope: scope != TEAM_SCOPE)  # The roster goes before records.
            if frame := self._pushes.next_backlog_frame(peer, scope, now):
                return frame
        return None

    def receive(self, peer: Peer, frame: bytes, now: int) -> None:
        if peer.key not in self.replica.roster.members:
            raise PeerViolation("the other side is not a member")
        match read_message(frame):
            case Ping() as ping:
                peer.take_ping(ping, now)
            case Replaced():
                peer.replaced = True
            case Links(devices):
                lost, peer.links = peer.links.difference(devices), frozenset(devices)
                for other in self.peers.values():
                    if short(other.key) in lost:  # Pushes that named it as reached may have gone nowhere.
                        other.doubted |= other.scopes & peer.scopes
                self.replica.events.append(ReachChanged())
            case None:
                self.replica.drops["unknown message"] += 1
            case message if message.scope not in peer.scopes:  # One of us has just stopped sharing it.
                self.replica.drops["scope not shared"] += 1
                if self.holds(message.scope):  # Or we have yet to hear that it has started.
                    peer.doubted.add(message.scope)
            case Push() as push:
                self._take(peer, push, now)
            case Compare(scope, cutoff) as compare:
                for reply in ranges.answer(compare, partial(self._pushes.hashes_for, peer, scope, cutoff=cutoff)):
                    if isinstance(reply, list):
                        peer.owe(scope, reply)
                    else:
                        peer.queue(encode(reply))
            case Have(scope, cutoff, prefix, theirs):
                ours = self._pushes.hashes_for(peer, scope, prefix, cutoff)
                peer.owe(scope, [hash for hash in ours if hash not in theirs])
                if wanted := tuple(hash for hash in theirs if not self.replica.has(hash)):
                    peer.queue(encode(Want(scope, wanted)))
            case Want(scope, hashes):
                peer.owe(scope, list(hashes))
            case ShowChange() | ChangeShown() as message:
                self.replica.events.append(MessageReceived(peer.key, message))

    def send(self, device: bytes, message: ShowChange | ChangeShown) -> bool:
        """Send a message on our own link with a device. Return False if there is none that shares its scope."""
        if is_linked := self.route(device, message.scope) == device:
            self.peers[device].queue(encode(message))
        return is_linked

    def take_letter(self, letter: Letter, age: int, now: int) -> None:
        """Take in a letter from a relay's mailbox. `age` is how long it waited there, in milliseconds."""
        entries, passes = credentials_in(letter, self.replica)
        if not self.holds(letter.scope):
            raise PeerViolation("the scope is not shared")
        aged = tuple((raw, own_age + age) for raw, own_age in letter.slots)
        records, slots = self._verified(Push(letter.scope, (), letter.records, aged), now)
        if _authors(records, slots) - {letter.sender}:
            raise PeerViolation("a letter holds another's work")
        self.publish_entries(entries, now)
        for record in passes:
            self.publish(record, now)
        self._absorb(letter.scope, records, slots, now, {short(letter.sender)})

    # Receiving.

    def _verified(self, push: Push, now: int) -> tuple[list[Record], list[Slot]]:
        team, replica = self.replica.roster.team_id, self.replica
        records = [Record.verified(raw, team) for raw in dict.fromkeys(push.records) if not replica.has(hash_of(raw))]
        slots = [replica.slots.find(hash_of(raw)) or Slot.verified(raw, team, now - age) for raw, age in push.slots]
        if {r.envelope.scope for r in records}.union(s.envelope.scope for s in slots) - {push.scope}:
            raise PeerViolation("a push holds something of another scope")
        return records, slots

    def _absorb(self, scope: bytes, records: list[Record], slots: list[Slot], now: int, reached: set[bytes]) -> None:
        replica = self.replica
        entries = [Entry.of(record) for record in records if record.envelope.kind in ENTRY_KINDS]
        added = replica.add_entries(entries, now) if entries else []
        records = sorted(records, key=lambda record: record.envelope.kind != PASS)  # Before what their guests wrote.
        added += [r for r in records if r.envelope.kind not in ENTRY_KINDS and replica.add_record(r, now)]
        changed = [slot for slot in slots if replica.slots.find(slot.hash) is None and self._take_slot(slot, now)]
        self._pushes.spread(scope, added, changed, now, reached)

    def _take(self, peer: Peer, push: Push, now: int) -> None:
        records, slots = self._verified(push, now)
        reached = set(map(short, self.peers)).intersection(push.reached)
        self._absorb(push.scope, records, slots, now, reached | {short(peer.key)})
        peer.links |= reached  # So that we notice the loss even of a link too brief to be announced.
        if not _authors(records, slots) <= self.replica.roster.ever_admitted.keys():  # An admission is missing.
            peer.doubted |= {TEAM_SCOPE, push.scope}
        written = {(push.scope, slot.envelope.author, slot.envelope.name) for slot in slots}
        if (TEAM_SCOPE, peer.key, DEVICE_SLOT) in written:
            peer.interests = frozenset(self.device_state(peer.key).interests)
            self._match_scopes(peer, now)

    def _take_slot(self, slot: Slot, now: int) -> bool:
        envelope = slot.envelope
        ours = self.replica.slots.get(envelope.scope, self.key.public, envelope.name)
        if envelope.author != self.key.public or ours is None or not slot.beats(ours):
            return self.replica.add_slot(slot, now)
        times = self._overtakes.setdefault((envelope.scope, envelope.name), [])
        times[:] = [time for time in times if now - time < CLONE_WINDOW_MS] + [now]
        if len(times) >= CLONE_AFTER_OVERTAKES:
            self.cloned = True  # Accept the clone's slot, or the two would overwrite each other for ever.
            return self.replica.add_slot(slot, now)
        self._rewrite(ours, envelope.revision, now)
        return False

    def _common_scopes(self, device: bytes, interests: Container[bytes]) -> set[bytes]:
        scopes = {TEAM_SCOPE, *(scope for scope in self._projects if interest_tag(scope, device) in interests)}
        if guest := self.replica.roster.guests.get(device):
            return {TEAM_SCOPE, *filter(guest.may_share, scopes)}
        known = self.replica.roster.ever_admitted.get(device)  # A guest's pass may expire before its link is closed.
        if known and person_scope(known.person) == self._own_scope:
            scopes.add(self._own_scope)
        return scopes

    def _match_scopes(self, peer: Peer, now: int) -> None:
        scopes = self._common_scopes(peer.key, peer.interests or ())
        if scopes != peer.scopes:
            new, peer.scopes = scopes - peer.scopes, scopes
            peer.owed = {scope: hashes for scope, hashes in peer.owed.items() if scope in scopes}
            if self._leads(peer):
                self._compare(peer, new, now)
            self.replica.events.append(ReachChanged())

    # Comparing.

    def _leads(self, peer: Peer) -> bool:
        """Whether we start comparisons with this peer. One repairs both sides, so only the lower key does."""
        return self.key.public < peer.key

    def _compare(self, peer: Peer, scopes: set[bytes], now: int) -> None:
        peer.doubted -= scopes
        cutoff = now + max(0, peer.skew)
        for scope in sorted(scopes, key=lambda scope: (scope != TEAM_SCOPE, scope)):
            whole = ranges.summarise("", self._pushes.hashes_for(peer, scope, "", cutoff))
            peer.queue(encode(Compare(scope, cutoff, (whole,))))

    # This device's own state.

    def holds(self, scope: bytes) -> bool:
        return scope in (TEAM_SCOPE, self._own_scope) or scope in self._projects

    def _describe_device(self, addresses: tuple[Address, ...], projects: frozenset[bytes], now: int) -> None:
        interests = tuple(sorted(interest_tag(scope, self.key.public) for scope in projects))
        body = encode(DeviceState(self._software, addresses, interests, self._room_tag))
        decode(body, DeviceState)  # Validate now: a peer would take a bad body to mean that we share nothing.
        self._addresses, self._projects = addresses, projects
        lifetime = GUEST_SILENCE_MS if self.replica.own_pass else DEVICE_LIFETIME_MS
        self.publish_slot(TEAM_SCOPE, DEVICE_SLOT, body, lifetime, now)

    def _rewrite(self, slot: Slot, above: int, now: int) -> None:
        envelope = slot.envelope
        self._write_slot(envelope.scope, envelope.name, slot.body(), envelope.lifetime, above, now)

    def _write_slot(self, scope: bytes, name: str, body: bytes, lifetime: int, above: int, now: int) -> None:
        team, revision = self.replica.roster.team_id, max(above + 1, now)
        slot = Slot.sign(self.key, team, scope, name, body, revision=revision, lifetime=lifetime, now=now)
        if self.replica.add_slot(slot, now):
            self._pushes.spread(scope, [], [slot], now)


def _authors(records: list[Record], slots: list[Slot]) -> set[bytes]:
    return {record.envelope.author for record in records}.union(slot.envelope.author for slot in slots)
