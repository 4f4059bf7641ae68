"""Settle who is at the other end of a fresh TLS connection.

TLS has proved only that the listener holds the key in its certificate. Each side now proves
a secret over both keys and both nonces, the dialer first, and only then shows a name.

    dialer                     listener
    Hello                  ->
                           <-  Challenge
    Proof                  ->
                           <-  Proof
    Credentials  or  Join  ->
                           <-  Credentials, Entries  or  Entries, Welcome
    Entries                ->

Each side is a generator that yields while it waits for a frame. A `Refusal` may take the
place of any message.
"""

import hmac
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar, cast

from msgspec import Struct

from protocol.codec import decode, encode
from protocol.entries import Admission, Entry, Removal, consent
from protocol.errors import PeerViolation
from protocol.grants import Grants, read_pass
from protocol.greetings import Challenge, Credentials, Entries, Greeting, Hello, Join, Proof, Refusal, Welcome
from protocol.invites import Invite, invite_id, invite_key, offered_secret
from protocol.keys import DeviceKey, keyed_hash, verify
from protocol.limits import (
    BATCH_BYTES,
    CHAIN_FRAME_MAX_BYTES,
    FRAME_MAX_BYTES,
    LINK_VERSIONS,
    ROSTER_MAX_ENTRIES,
    STRANGER_FRAME_MAX_BYTES,
)
from protocol.records import Record
from protocol.roster import Guest, Roster

M = TypeVar("M", bound=Greeting)
T = TypeVar("T")
Steps = Generator[None, bytes, T]


class Refused(Exception):
    """One side declined the other, and said why."""

    def __init__(self, refusal: Refusal, *, by_peer: bool) -> None:
        super().__init__(f"{'they' if by_peer else 'we'} refused: {refusal.reason}")
        self.refusal = refusal
        self.by_peer = by_peer


class Linked(Struct, frozen=True):
    peer: bytes
    version: int
    clock: int  # The peer's.
    instance: bytes | None = None
    knows_guests: bool = False
    guest: Guest | None = None  # Its pass, which we may lack.


class JoinAsked(Struct, frozen=True):
    """The holder of an invite waits for `Listening.welcome` or `Listening.refuse`."""

    peer: bytes
    invite: bytes
    request: Join


class Joined(Struct, frozen=True):
    secret: bytes
    roster: Roster
    admitter: bytes
    room: bytes | None = None
    guest: Guest | None = None


class Handshake(ABC, Generic[T]):
    """Feed it frames and send what it gives, also after it raises, until it has an outcome."""

    def __init__(self, key: DeviceKey, team: bytes, nonce: bytes) -> None:
        self.outcome: T | None = None
        self.frame_limit = STRANGER_FRAME_MAX_BYTES
        self.learned: list[Entry] = []  # Entries to add to the roster, even if the handshake fails.
        self.held_against_us: list[Entry] = []  # The removals for which a member has refused this device.
        self.has_proof = False  # Whether the listener has shown that it knows the secret.
        self._key = key
        self._team = team
        self._nonce = nonce
        self._outgoing: list[bytes] = []
        self._last_frame = b""
        self._steps = self._run()
        next(self._steps)

    def receive(self, frame: bytes) -> None:
        try:
            self._steps.send(frame)
        except StopIteration as stop:
            if stop.value is None:
                raise PeerViolation("the handshake is over") from None
            self.outcome = stop.value

    def outgoing(self) -> list[bytes]:
        frames, self._outgoing = self._outgoing, []
        return frames

    def refuse(self, reason: str, removals: Iterable[Entry] = ()) -> Refused:
        versions = LINK_VERSIONS if reason == "version" else ()
        refusal = Refusal(reason, versions, tuple(entry.record.raw for entry in removals))
        self._send(refusal)
        return Refused(refusal, by_peer=False)

    @abstractmethod
    def _run(self) -> Steps[T]: ...

    def _send(self, message: Greeting) -> bytes:
        self._outgoing.append(encode(message))
        return self._outgoing[-1]

    def _expect(self, shape: type[M]) -> Steps[M]:
        self._last_frame = yield
        message = decode(self._last_frame, cast(type[Greeting], Greeting))
        if isinstance(message, Refusal):
            raise Refused(message, by_peer=True)
        if not isinstance(message, shape):
            raise PeerViolation(f"expected {shape.__name__}, got {type(message).__name__}")
        return message

    def _prove_as_dialer(self, listener: bytes, secret: bytes, invite: bytes | None) -> Steps[int]:
        hello = self._send(Hello(LINK_VERSIONS, self._key.public, self._nonce, invite))
        challenge = yield from self._expect(Challenge)
        if challenge.version not in LINK_VERSIONS:
            raise PeerViolation("the listener chose a version that was not offered")
        transcript = encode([listener, self._key.public, hello, self._last_frame])
        signature = self._key.sign("link", self._team, transcript)
        self._send(Proof(keyed_hash(secret, "link-dialer", transcript), signature))
        proof = yield from self._expect(Proof)
        if not hmac.compare_digest(proof.mac, keyed_hash(secret, "link-listener", transcript)):
            raise PeerViolation("the listener does not know the secret")
        self.frame_limit, self.has_proof = CHAIN_FRAME_MAX_BYTES, True
        return challenge.version

    def _send_entries(self, roster: Roster) -> None:
        batch: list[bytes] = []
        for entry in roster.entries.values():
            if sum(map(len, batch)) > BATCH_BYTES:
                self._send(Entries(tuple(batch), more=True))
                batch = []
            batch.append(entry.record.raw)
        self._send(Entries(tuple(batch)))

    def _expect_entries(self) -> Steps[list[Entry]]:
        self.frame_limit = FRAME_MAX_BYTES
        entries: list[Entry] = []
        while True:
            batch = yield from self._expect(Entries)
            if not batch.entries or len(entries) + len(batch.entries) > ROSTER_MAX_ENTRIES:
                raise PeerViolation("a batch of entries is empty, or the roster too long")
            entries += (Entry.verified(raw, self._team) for raw in batch.entries)
            if not batch.more:
                return entries


class Joining(Handshake[Joined]):
    """Dial a member, by default the inviter, with the invite's secret in place of the team's."""

    def __init__(
        self, key: DeviceKey, invite: Invite, person_name: str, device_name: str, nonce: bytes,
        listener: bytes | None = None,
    ) -> None:  # fmt: skip
        self._listener = listener or invite.inviter
        self._secret = offered_secret(invite.secret) if invite.is_offered else invite.secret
        agreed = consent(key, invite.team, self._listener, further_device=invite.further_device)
        signature = invite_key(invite.secret).sign("invite-use", invite.team, key.public) if invite.is_offered else b""
        self._request = Join(agreed, person_name, device_name, signature)
        super().__init__(key, invite.team, nonce)

    def _run(self) -> Steps[Joined]:
        yield from self._prove_as_dialer(self._listener, self._secret, invite_id(self._secret))
        self._send(self._request)
        entries = yield from self._expect_entries()
        welcome = yield from self._expect(Welcome)
        roster, key = Roster(entries), self._key.public
        guest = read_pass(Record.verified(welcome.guest_pass, self._team)) if welcome.guest_pass else None
        is_admitted = guest.key == key and Grants().trusts(guest, roster) if guest else key in roster.members
        if not is_admitted or self._listener not in roster.members:
            raise PeerViolation("the roster does not admit this device, or the one that answered")
        return Joined(welcome.secret, roster, self._listener, welcome.room, guest)


class _AsMember(Handshake[T]):
    def __init__(
        self, key: DeviceKey, secret: bytes, roster: Roster, nonce: bytes, now: int, instance: bytes | None,
        grants: Grants | None,
    ) -> None:  # fmt: skip
        self._secret = secret
        self._roster = roster
        self._grants = grants  # Without them there are no guests, and no removed device may contest.
        self._now = now
        self._guest: Guest | None = None  # The other side, if it is one.
        own_pass = roster.guests.get(key.public)
        self._credentials = Credentials(
            tuple(entry.record.raw for entry in roster.chain(key.public)),
            roster.digest(),
            now,
            instance,
            own_pass.record.raw if own_pass else b"",
            knows_guests=grants is not None,
            removals=tuple(e.record.raw for e in roster.counter_removals(key.public)),
        )
        super().__init__(key, roster.team_id, nonce)

    @contextmanager
    def _learning_from_refusal(self, peer: bytes) -> Iterator[None]:
        try:
            yield
        except Refused as refused:
            if peer in self._roster.admitted:
                self.held_against_us = self._removals_in(refused.refusal.removals)
                self.learned += self.held_against_us
            else:
                self.learned += self._counter_removals(peer, refused.refusal.removals)
            raise

    def _expect_credentials(self, peer: bytes) -> Steps[Credentials]:
        with self._learning_from_refusal(peer):
            credentials = yield from self._expect(Credentials)
        chain = [Entry.verified(raw, self._team) for raw in credentials.chain]
        if not all(isinstance(entry.body, Admission) for entry in chain):
            raise PeerViolation("a chain holds admissions only")
        if credentials.guest_pass:
            self._guest = read_pass(Record.verified(credentials.guest_pass, self._team))
        shown = chain + self._counter_removals(peer, credentials.removals)
        self._require_member(peer, self._roster.merged(shown))
        self.learned += shown  # Kept now, as no roster is sent if the two digests are equal.
        return credentials

    def _removals_in(self, raws: Iterable[bytes]) -> list[Entry]:
        entries = (Entry.verified(raw, self._team) for raw in raws)
        return [entry for entry in entries if isinstance(entry.body, Removal)]

    def _may_contest(self, peer: bytes) -> bool:
        return self._grants is not None and self._grants.may_contest(peer, self._roster)

    def _counter_removals(self, peer: bytes, raws: Iterable[bytes]) -> list[Entry]:
        """Take the removals that a removed device shows, if they make it a member again.

        One counts if its signer is a member, or the senior of two admins who may have removed each other.
        """
        shown = [e for e in self._removals_in(raws) if e.signer in self._roster.admitted or self._may_contest(e.signer)]
        return shown if peer in self._roster.merged(shown).members else []

    def _merge_rosters(self, peer: bytes) -> Steps[None]:
        with self._learning_from_refusal(peer):
            self.learned += yield from self._expect_entries()
        self._require_member(peer, self._roster.merged(self.learned))

    def _require_member(self, peer: bytes, roster: Roster) -> None:
        if peer == self._key.public:
            raise PeerViolation("the other side has this device's own key")
        if (guest := self._guest or roster.guests.get(peer)) and guest.key == peer:
            if not (self._grants and self._grants.may_stay(guest, roster, self._now)):
                raise self.refuse("removed")
            if (own := roster.guests.get(self._key.public)) and own.project != guest.project:
                raise self.refuse("stranger")
        elif peer not in roster.ever_admitted:
            raise self.refuse("stranger")
        elif peer not in roster.members:
            raise self.refuse("removed", roster.proof_of_removal(peer))

    def _linked(self, peer: bytes, version: int, theirs: Credentials) -> Linked:
        return Linked(peer, version, theirs.clock, theirs.instance, theirs.knows_guests, self._guest)


class Dialing(_AsMember[Linked]):
    """Dial a teammate. `listener` is the key in its certificate."""

    def __init__(
        self, key: DeviceKey, secret: bytes, roster: Roster, listener: bytes, nonce: bytes, now: int,
        instance: bytes | None = None, grants: Grants | None = None,
    ) -> None:  # fmt: skip
        self._listener = listener
        super().__init__(key, secret, roster, nonce, now, instance, grants)

    def _run(self) -> Steps[Linked]:
        peer = self._listener
        version = yield from self._prove_as_dialer(peer, self._secret, None)
        if peer in self._roster.ever_admitted and not self._may_contest(peer):
            self._require_member(peer, self._roster)
        self._send(self._credentials)
        theirs = yield from self._expect_credentials(peer)
        if theirs.roster != self._credentials.roster:
            yield from self._merge_rosters(peer)
            self._send_entries(self._roster)
        return self._linked(peer, version, theirs)


class Listening(_AsMember[Linked | JoinAsked]):
    """Answer whoever has dialed. `invite_secret` looks up an invite that we can redeem by its id."""

    def __init__(
        self, key: DeviceKey, secret: bytes, roster: Roster, invite_secret: Callable[[bytes], bytes | None],
        nonce: bytes, now: int, instance: bytes | None = None, grants: Grants | None = None,
    ) -> None:  # fmt: skip
        self._invite_secret = invite_secret
        super().__init__(key, secret, roster, nonce, now, instance, grants)

    def welcome(self, roster: Roster, room: bytes | None = None, guest: Guest | None = None) -> None:
        self._send_entries(roster)
        self._send(Welcome(self._secret, room, guest.record.raw if guest else b""))

    def _run(self) -> Steps[Linked | JoinAsked]:
        hello = yield from self._expect(Hello)
        version = yield from self._prove_as_listener(hello)
        if hello.invite is not None:
            request = yield from self._expect(Join)
            if hello.key in self._roster.ever_admitted:  # It may ask again, but not once it is removed.
                self._require_member(hello.key, self._roster)
            return JoinAsked(hello.key, hello.invite, request)
        theirs = yield from self._expect_credentials(hello.key)
        self._send(self._credentials)
        if theirs.roster != self._credentials.roster:
            self._send_entries(self._roster)
            yield from self._merge_rosters(hello.key)
        return self._linked(hello.key, version, theirs)

    def _prove_as_listener(self, hello: Hello) -> Steps[int]:
        version = max(set(hello.versions) & set(LINK_VERSIONS), default=None)
        if version is None:
            raise self.refuse("version")
        secret = self._secret if hello.invite is None else self._invite_secret(hello.invite)
        if secret is None:
            raise self.refuse("invite-unknown")
        challenge = self._send(Challenge(version, self._nonce))
        transcript = encode([self._key.public, hello.key, self._last_frame, challenge])
        proof = yield from self._expect(Proof)
        if not hmac.compare_digest(proof.mac, keyed_hash(secret, "link-dialer", transcript)):
            raise self.refuse("stranger")
        verify(hello.key, "link", self._team, transcript, proof.signature)
        self._send(Proof(keyed_hash(secret, "link-listener", transcript)))
        self.frame_limit = CHAIN_FRAME_MAX_BYTES
        return version
