"""Direct paths to one team's devices: listen, announce, and dial whoever has no direct link."""

import logging
import secrets
from collections.abc import Callable

import trio

from node.net import sockets
from node.net.interfaces import Interfaces
from node.net.links import Links
from node.store.database import Database
from node.teams.team import Team
from protocol.beacons import PART_BYTES, Beacon
from protocol.presence import Address

log = logging.getLogger(__name__)

REDIAL_FIRST_S = 0.25
REDIAL_SOON_S = 2  # While the device was here recently, and is likely to be back.
REDIAL_LATER_S = 30
RECENTLY_S = 300
DIALED_BEACONS_MAX = 64  # Beacons being dialed at once. They may be of devices that joined while we were away.
BEACON_TRIES = 3
RETRY_S = 30  # After listening or discovery has failed.


class Lan:
    def __init__(self, team: Team, links: Links, db: Database, link_nursery: trio.Nursery) -> None:
        """Links run in `link_nursery`, so that they outlast a change of interfaces."""
        self.addresses: list[Address] = []
        self.listen_problem: str | None = None
        self.discovery_problem: str | None = None
        self._team = team
        self._links = links
        self._db = db
        self._link_nursery = link_nursery
        self._hints: dict[bytes, list[Address]] = {}
        self._dialed_beacons: set[Beacon] = set()

    async def run(self, interfaces: Interfaces, fixed_port: int) -> None:
        """Serve on these interfaces until cancelled."""
        listeners = await self._listen(interfaces, fixed_port)
        try:
            port = sockets.port_of(listeners[0])
            if fixed_port not in (0, port):
                log.warning("port %d is taken, so this team listens on %d", fixed_port, port)
            remember_address(self._db, self._team, self._team.key.public, Address("self", port))
            self.addresses = interfaces.advertised(port)
            with self._team.gossiping() as now:
                self._team.gossip.listen_at(self.addresses, now)
            async with trio.open_nursery() as nursery:
                for listener in listeners:
                    nursery.start_soon(self._accept, listener)
                nursery.start_soon(self._discover, interfaces, port, nursery)
                await self._dial_members(interfaces, nursery)
        finally:
            self.addresses = []
            for listener in listeners:
                listener.socket.close()

    async def _listen(self, interfaces: Interfaces, fixed_port: int) -> list[trio.SocketListener]:
        port = fixed_port or next((last.port for last in self._remembered(self._team.key.public)), 0)
        while True:
            try:
                listeners = await sockets.listen(interfaces, port)
            except OSError as error:
                self.listen_problem = error.strerror or str(error)
                log.warning("cannot listen: %s", error)
                await trio.sleep(RETRY_S)
            else:
                self.listen_problem = None
                return listeners

    async def _accept(self, listener: trio.SocketListener) -> None:
        while True:
            try:
                self._link_nursery.start_soon(self._links.answer, await listener.accept())
            except OSError as error:  # Out of descriptors, most likely.
                log.warning("cannot accept a connection: %s", error)
                await trio.sleep(1)

    async def _discover(self, interfaces: Interfaces, port: int, nursery: trio.Nursery) -> None:
        from node.net.discovery import DiscoveryFailed, discover

        team = self._team
        own = Beacon.make(secrets.token_bytes(PART_BYTES), team.id, team.secret, team.key.public)

        def wanted(beacon: Beacon) -> bool:
            return beacon.is_of_team(team.secret) and not beacon.is_of_device(team.id, team.key.public)

        def found(beacon: Beacon, addresses: list[Address]) -> None:
            known = next((key for key in team.roster.ever_admitted if beacon.is_of_device(team.id, key)), None)
            if known in team.roster.admitted:
                self._hints[known] = addresses
            if beacon not in self._dialed_beacons and len(self._dialed_beacons) < DIALED_BEACONS_MAX:
                self._dialed_beacons.add(beacon)
                nursery.start_soon(self._dial_beacon, beacon, interfaces.dialable(addresses))

        while True:
            try:
                self.discovery_problem = None
                await discover(interfaces, (own, port), wanted, found)
            except DiscoveryFailed as error:
                self.discovery_problem = str(error)
                log.warning("LAN discovery is off: %s", error)
                await trio.sleep(RETRY_S)

    async def _dial_beacon(self, beacon: Beacon, addresses: list[Address]) -> None:
        def fits(key: bytes) -> bool:
            return beacon.is_of_device(self._team.id, key)

        try:
            for _ in range(BEACON_TRIES):
                await self._links.wait_to_dial()
                if any(map(fits, filter(self._links.is_direct, self._links.live))):
                    return
                await self._dial(addresses, fits)
                await trio.sleep(REDIAL_SOON_S)
        finally:
            self._dialed_beacons.discard(beacon)

    async def _dial_members(self, interfaces: Interfaces, nursery: trio.Nursery) -> None:
        tended: set[bytes] = set()
        while True:
            roster = self._team.roster  # Guests are not dialed. They dial us.
            for device in (roster.admitted.keys() | roster.expelled) - tended - {self._team.key.public}:
                tended.add(device)
                nursery.start_soon(self._keep_linked, device, interfaces)
            await self._team.roster_changed.wait()

    async def _keep_linked(self, device: bytes, interfaces: Interfaces) -> None:
        missing_since, delay_s = trio.current_time(), REDIAL_FIRST_S
        while True:
            while not self._team.should_reach(device):  # A later entry may void its removal, or it may be upgraded.
                await self._team.mailable.wait()
            await self._links.wait_to_dial()
            told = self._told_addresses(device)
            if not self._links.is_direct(device):  # Also beside a link through a relay, to replace it.
                candidates = [*self._remembered(device), *self._hints.get(device, ()), *told]
                await self._dial(interfaces.dialable(candidates), device.__eq__)
            await trio.sleep(REDIAL_FIRST_S)
            with trio.move_on_after(delay_s - REDIAL_FIRST_S):
                while self._told_addresses(device) == told:
                    await self._team.mailable.wait()
            if self._told_addresses(device) != told:
                missing_since, delay_s = trio.current_time(), REDIAL_FIRST_S
            if self._links.is_direct(device):
                while self._links.is_direct(device):
                    await self._links.changed.wait()
                missing_since, delay_s = trio.current_time(), REDIAL_FIRST_S
            else:
                recent = trio.current_time() - missing_since < RECENTLY_S
                delay_s = min(2 * delay_s, REDIAL_SOON_S if recent else REDIAL_LATER_S)

    async def _dial(self, addresses: list[Address], wanted: Callable[[bytes], bool]) -> None:
        if reached := await sockets.dial(addresses, wanted):
            self._link_nursery.start_soon(self._greet, reached)

    async def _greet(self, reached: sockets.Reached) -> None:
        if self._links.is_direct(reached.key):  # It dialed us meanwhile.
            await reached.channel.close()
            return
        if reached.key in self._team.roster.admitted:
            remember_address(self._db, self._team, reached.key, reached.address)
        await self._links.greet(reached.channel, reached.key)

    def _told_addresses(self, device: bytes) -> tuple[Address, ...]:
        return self._team.gossip.device_state(device).addresses + self._team.roster.settings.addresses

    def _remembered(self, device: bytes) -> list[Address]:
        sql = "SELECT host, port FROM last_addresses WHERE team = ? AND device = ?"
        return [Address(*row) for row in self._db.rows(sql, self._team.id, device)]


def remember_address(db: Database, team: Team, device: bytes, address: Address) -> None:
    db.run("REPLACE INTO last_addresses VALUES (?, ?, ?, ?)", team.id, device, address.host, address.port)
