"""Stay logged in at one room of one of a team's relays, and link through it to whoever has no link."""

import logging
import random
from collections.abc import Iterable
from itertools import cycle

import trio
from msgspec import Struct, field

from node.base.settings import LiveSettings
from node.base.signals import Pulse
from node.net.channel import HANDSHAKE_TIMEOUT_S, LINK_ERRORS, Channel
from node.net.links import RELAY, Links
from node.net.relays.connection import RelayConnection
from node.net.relays.intake import Intake
from node.net.relays.mail_sender import MailSender
from node.net.relays.streams import RelayStream
from node.store.database import Database
from node.teams.rooms import Room
from node.teams.team import Team
from protocol.keys import DeviceKey, keyed_hash
from protocol.relay_urls import RelayUrl

log = logging.getLogger(__name__)

# Mostly short, so that a healed network is tried soon; now and then long enough for the slowest one.
LOGIN_TIMEOUTS_S = (4, 4, 4, 4, 4, 4, 20)
RETRY_FIRST_S = 0.25
RETRY_SOON_S = 1.5
RETRY_LATER_S = 15
RECENTLY_S = 300
HIGHER_KEY_WAIT_S = 1  # The lower key dials first. The other dials after this wait, in case it is not known there yet.


class RelayPath(Struct, eq=False):
    url: RelayUrl
    room: Room
    _team: Team
    _links: Links
    _db: Database
    _settings: LiveSettings
    _siblings: Iterable["RelayPath"]
    problem: str | None = None
    mail_sender: MailSender | None = None  # While logged in.
    epoch: bytes = b""  # Equal for two addresses of one relay.
    _changed: Pulse = field(default_factory=Pulse)
    _flushes: list[trio.CancelScope] = field(default_factory=list)
    _last_seen: float = 0
    _intake: Intake | None = None

    async def run(self) -> None:
        from node.net.relays.login import RelayFailed, work_on_relay  # Only a team with a relay loads WebSockets.

        team, delay_s = self._team, RETRY_FIRST_S
        key = DeviceKey(keyed_hash(team.key.seed, "watcher", self.room.id)) if self.room.is_watched else team.key
        self._last_seen = trio.current_time()
        for timeout_s in cycle(LOGIN_TIMEOUTS_S):
            await self._links.cloned_device.wait_for_turn()
            began = trio.current_time()
            try:
                await work_on_relay(self.url, self.room.id, key, self._settings.current, timeout_s, self._work)
            except RelayFailed as failure:
                if failure.reason == "replaced" and not await self._wait_for_other_address():
                    self._links.cloned_device.pause()
                if self.problem != str(failure):
                    log.warning("the relay %s is out of use: %s", self.url, failure)
                self.problem = str(failure)
                self._changed.fire()
            if self._last_seen - began > RETRY_SOON_S:  # It had worked for a while.
                delay_s = RETRY_FIRST_S
            await trio.sleep(delay_s * random.uniform(0.5, 1))  # A relay's devices must not all return at once.
            recent = trio.current_time() - self._last_seen < RECENTLY_S
            delay_s = min(2 * delay_s, RETRY_SOON_S if recent else RETRY_LATER_S)

    async def flush(self, *, linked_too: bool) -> None:
        """Return when the relay has all that is pending, or is known to be out of reach."""
        while not (self.mail_sender or self.problem):
            await self._changed.wait()
        if self.mail_sender:
            with trio.CancelScope() as scope:
                self._flushes.append(scope)
                try:
                    await self.mail_sender.post_all(with_slots=True, linked_too=linked_too)
                finally:
                    self._flushes.remove(scope)

    async def empty_mailbox(self) -> None:
        """Return once this room's mail has been read. It waits for as long as the relay is down."""
        while not (self.mail_sender and self._intake and self._intake.is_drained):
            await trio.sleep(RETRY_FIRST_S)

    async def _wait_for_other_address(self) -> bool:
        """Wait while this device is logged in at the same relay under another address, and say whether it was."""
        await trio.sleep(RETRY_FIRST_S)
        was_ourselves = False
        while any(
            other.mail_sender and (other.epoch, other.room) == (self.epoch, self.room) for other in self._siblings
        ):
            was_ourselves, self.problem = True, "it is another address of a relay that is in use"
            self._changed.fire()
            await trio.sleep(RETRY_SOON_S)
        return was_ourselves

    async def _work(self, connection: RelayConnection) -> None:
        tended: dict[bytes, trio.CancelScope] = {}

        def tend(device: bytes) -> None:
            if device in tended:
                tended.pop(device).cancel()
            if device in connection.present:
                tended[device] = trio.CancelScope()
                nursery.start_soon(self._keep_linked, connection, device, tended[device])

        try:
            async with trio.open_nursery() as nursery:
                self.epoch = connection.epoch
                connection.on_presence = tend
                if not self.room.is_watched:  # Answering would show this device's certificate.
                    connection.on_stream = lambda stream: nursery.start_soon(self._answer, connection, stream)
                self.mail_sender = MailSender(connection, self._team, self._links, self._db, self.room)
                self.problem = None
                log.info("logged in at the relay %s", self.url)
                self._changed.fire()
                for device in connection.present:
                    tend(device)
                intake = self._intake = Intake(connection, self._team, self._db)
                nursery.start_soon(intake.acknowledge)
                nursery.start_soon(intake.open_kept)
                await self.mail_sender.run()
        finally:
            self.mail_sender, self._last_seen = None, trio.current_time()
            for scope in self._flushes:
                scope.cancel()

    async def _answer(self, connection: RelayConnection, stream: RelayStream) -> None:
        await self._links.answer(stream, RELAY)
        connection.doubt.fire()

    async def _keep_linked(self, connection: RelayConnection, device: bytes, scope: trio.CancelScope) -> None:
        links, team = self._links, self._team
        first_s = delay_s = 0.0 if team.key.public < device or self.room.is_watched else HIGHER_KEY_WAIT_S
        with scope:
            while True:
                while device == team.key.public or not team.should_reach(device):
                    await team.mailable.wait()
                while device in links.live:
                    delay_s = first_s
                    await links.changed.wait()
                await trio.sleep(delay_s)
                await links.wait_to_dial()
                began = trio.current_time()
                if device not in links.live and device not in links.relayed_dials:  # One relay at a time.
                    await self._dial(connection, device)
                lasted = trio.current_time() - began > 2 * HANDSHAKE_TIMEOUT_S
                delay_s = first_s if lasted else min(2 * delay_s + RETRY_FIRST_S, RETRY_LATER_S)

    async def _dial(self, connection: RelayConnection, device: bytes) -> None:
        """Dial a device through the relay, and carry the link until it ends."""
        channel = Channel.dialed(connection.open_stream(device))
        self._links.relayed_dials.add(device)
        try:
            if await channel.listener_key() == device:
                await self._links.greet(channel, device, RELAY)
        except LINK_ERRORS as error:
            log.debug("no link to %s through the relay: %r", device.hex()[:8], error)
        finally:
            self._links.relayed_dials.discard(device)
            connection.doubt.fire()
            await channel.close()
