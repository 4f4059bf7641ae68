"""One team's links: shake hands on a connection, then carry gossip over it until it fails."""

import logging
import math
import secrets
import ssl
from collections.abc import Collection
from functools import partial
from typing import TypeVar

import trio
from msgspec import Struct, field

from node.base import clock
from node.base.signals import Nudge, Pulse
from node.net.channel import HANDSHAKE_TIMEOUT_S, LINK_ERRORS, Channel
from node.net.interfaces import IP
from node.store.database import StorageError
from node.teams.administration import withdraw_late_removals
from node.teams.invites import Invites
from node.teams.team import Team
from protocol.codec import encode
from protocol.handshake import Dialing, Handshake, JoinAsked, Linked, Listening, Refused
from protocol.limits import BATCH_BYTES, FRAME_MAX_BYTES, SILENCE_MS
from protocol.messages import Replaced
from protocol.peer import Peer

log = logging.getLogger(__name__)
T = TypeVar("T")

DIRECT, RELAY = "direct", "relay"

REPLACED_LINK_CLOSE_S = 1
STRANGERS_MAX = 128  # Connections that have proved nothing yet. The oldest makes room for the next.
CROSSING_S = 3  # Two links that come up within this time were dialed from both ends at once.

CLONE_PAUSE_FIRST_S = 3
CLONE_PAUSE_MAX_S = 60
CLONE_REPORTED_S = 5 * CLONE_PAUSE_MAX_S


class ClonedDevice:
    """Takes turns with a copy of this machine that has the same key.

    Each copy displaces the other's links and relay logins. Pauses that keep growing make that rare, and
    still give each the time to hand over what it has written.
    """

    def __init__(self) -> None:
        self._paused_until = -math.inf
        self._pause_s = 0.0

    @property
    def is_active(self) -> bool:
        return trio.current_time() - self._paused_until < CLONE_REPORTED_S

    def pause(self) -> None:
        if trio.current_time() < self._paused_until:  # Several teammates report the same displacement.
            return
        if not self.is_active:
            log.warning("another machine uses this device's key; `brain-net doctor` has the remedy")
        self._pause_s = min(2 * self._pause_s, CLONE_PAUSE_MAX_S) if self.is_active else CLONE_PAUSE_FIRST_S
        self._paused_until = trio.current_time() + self._pause_s

    async def wait_for_turn(self) -> None:
        await trio.sleep_until(self._paused_until)


class Link(Struct):
    peer: Peer
    dialer: bytes
    via: str
    local_ip: IP | None
    instance: bytes | None
    since: float = field(default_factory=trio.current_time)
    output: Nudge = field(default_factory=Nudge)
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)


class Links:
    def __init__(self, team: Team, invites: Invites, context: ssl.SSLContext) -> None:
        self.live: dict[bytes, Link] = {}
        self.changed = Pulse()
        self.refusals: dict[bytes, str] = {}  # Why each device last declined us.
        self.relayed_dials: set[bytes] = set()
        self.cloned_device = ClonedDevice()
        self._instance = secrets.token_bytes(16)
        self._team = team
        self._invites = invites
        self._context = context
        self._strangers: list[trio.CancelScope] = []
        team.on_output = self._wake_writers

    async def wait_to_dial(self) -> None:
        while not self._team.may_dial:
            await self._team.roster_changed.wait()
        await self.cloned_device.wait_for_turn()

    def is_direct(self, device: bytes) -> bool:
        return device in self.live and self.live[device].via == DIRECT

    async def answer(self, stream: trio.abc.Stream, via: str = DIRECT) -> None:
        team, channel = self._team, Channel.accepted(stream, self._context)
        secret_of = partial(self._invites.secret, team)
        nonce, now = secrets.token_bytes(32), clock.now_ms()
        grants = team.gossip.replica.grants
        handshake = Listening(team.key, team.secret, team.roster, secret_of, nonce, now, self._instance, grants)
        try:
            match await self._shake_with_stranger(channel, handshake):
                case JoinAsked() as asked:
                    await self._admit(channel, handshake, asked)
                case Linked() as linked:
                    await self._carry(channel, linked, linked.peer, via)
        except (*LINK_ERRORS, StorageError) as error:
            team.gossip.replica.drops["connection refused"] += 1
            log.debug("an incoming connection failed: %r", error)
        finally:
            await channel.close()

    async def greet(self, channel: Channel, listener: bytes, via: str = DIRECT) -> None:
        """Take over a connection that we dialed. Returns when its link has ended."""
        team, nonce, now = self._team, secrets.token_bytes(32), clock.now_ms()
        grants = team.gossip.replica.grants
        handshake = Dialing(team.key, team.secret, team.roster, listener, nonce, now, self._instance, grants)
        try:
            await self._carry(channel, await self._shake(channel, handshake), team.key.public, via)
        except (*LINK_ERRORS, StorageError) as error:
            if isinstance(error, Refused) and error.by_peer:
                self.refusals[listener] = error.refusal.reason
            log.info("no link to %s: %r", listener.hex()[:8], error)
        finally:
            await channel.close()

    def drop_from(self, addresses: Collection[IP]) -> None:
        """End the links on these addresses of ours, without waiting for silence to prove them dead."""
        for link in self.live.values():
            if link.local_ip in addresses:
                link.scope.cancel()

    async def _shake(self, channel: Channel, handshake: Handshake[T]) -> T:
        try:
            return await channel.shake(handshake)
        finally:
            if handshake.learned:
                self._team.add_entries(handshake.learned)
                withdraw_late_removals(self._team, handshake.held_against_us)

    async def _shake_with_stranger(self, channel: Channel, handshake: Listening) -> Linked | JoinAsked | None:
        if len(self._strangers) >= STRANGERS_MAX:
            self._strangers.pop(0).cancel()
        with trio.CancelScope() as scope:
            self._strangers.append(scope)
            try:
                return await self._shake(channel, handshake)
            finally:
                if scope in self._strangers:
                    self._strangers.remove(scope)
        return None

    async def _admit(self, channel: Channel, handshake: Listening, asked: JoinAsked) -> None:
        team = self._team
        if reason := await self._invites.redeem(team, asked):
            handshake.refuse(reason)
        else:
            handshake.welcome(team.roster, team.rooms.current, team.roster.guests.get(asked.peer))
        log.info("%s asked to join: %s", asked.peer.hex()[:8], reason or "admitted")
        with trio.fail_after(HANDSHAKE_TIMEOUT_S):
            await channel.send(handshake.outgoing())

    async def _carry(self, channel: Channel, linked: Linked, dialer: bytes, via: str) -> None:
        team, key = self._team, linked.peer
        if not team.accepts(linked):
            return  # Removed during the handshake.
        local_ip = channel.local_ip()
        if (older := self.live.get(key)) and not _displace(older, linked, dialer, via):
            return
        with team.gossiping() as now:
            peer = team.gossip.link_up(key, linked.clock, now, knows_guests=linked.knows_guests)
            link = self.live[key] = Link(peer, dialer, via, local_ip, linked.instance)
        self.refusals.pop(key, None)
        self.changed.fire()
        log.info("link to %s is up (%s)", key.hex()[:8], via)
        try:
            with link.scope:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._write, channel, link)
                    await self._read(channel, link)
        except* (*LINK_ERRORS, StorageError) as errors:
            log.info("link to %s is down: %r", key.hex()[:8], errors.exceptions[0])
        finally:
            if self.live.get(key) is link:
                del self.live[key]
                with team.gossiping():
                    team.gossip.link_down(key)
                self.changed.fire()

    async def _read(self, channel: Channel, link: Link) -> None:
        while True:
            with trio.fail_after(SILENCE_MS / 1000):
                frame = await channel.receive(FRAME_MAX_BYTES)
            with self._team.gossiping() as now:
                self._team.gossip.receive(link.peer, frame, now)
            await trio.lowlevel.checkpoint()

    async def _write(self, channel: Channel, link: Link) -> None:
        """The only task that sends on a link, because a cancelled send breaks TLS for good."""
        while True:
            frames: list[bytes] = []
            size = 0
            while size < BATCH_BYTES and (frame := self._team.gossip.next_frame(link.peer, clock.now_ms())):
                frames.append(frame)
                size += len(frame)
            await (channel.send(frames) if frames else link.output.wait())

    def _wake_writers(self) -> None:
        members = self._team.roster.members
        for key, link in self.live.items():
            if link.peer.replaced:
                self.cloned_device.pause()
            if link.peer.overflowed or link.peer.replaced or key not in members or not self._team.is_member:
                link.scope.cancel()
            elif link.peer.has_output:
                link.output.fire()


def _displace(older: Link, linked: Linked, dialer: bytes, via: str) -> bool:
    """Choose between two links to one device, as its end will too. If the new one wins, end the older one."""
    if older.instance != linked.instance:  # The device has restarted, or has a clone that must be told.
        older.peer.discard_output()
        older.peer.queue(encode(Replaced()))
        older.output.fire()
        older.scope.relative_deadline = REPLACED_LINK_CLOSE_S
        return True
    if trio.current_time() - older.since < CROSSING_S and (older.via != DIRECT, older.dialer) < (via != DIRECT, dialer):
        return False
    older.scope.cancel()
    return True
