"""Run a mesh for each team while the settings allow it. With no team, no network socket is open."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from msgspec import Struct

from node.base.errors import BrainNetError
from node.base.settings import LiveSettings
from node.base.signals import Nudge, Pulse
from node.base.supervision import supervise
from node.store.database import Database
from node.teams.memberships import Teams
from node.teams.team import Team
from protocol.invites import Invite
from protocol.keys import DeviceKey
from protocol.presence import Address
from protocol.relay_urls import usable_relays
from protocol.replica import Event, RecordStored

if TYPE_CHECKING:
    from node.net.mesh import Mesh

SETTINGS_POLL_S = 1
SETTLE_S = 3  # How long a command waits for the network to catch up with what it has changed.
SETTLE_POLL_S = 0.01

NETWORK_OFF = "The `network` setting is off. Turn it on with `brain-net config network on`."


class Mode(Struct, frozen=True):
    """Whether this machine works in a team, and if not, which case it is."""

    name: str  # single or team.
    reason: str | None = None  # no-team, network-off or network-failed.
    detail: str | None = None


class RelayStatus(Struct, frozen=True):
    url: str
    connected: bool = False
    problem: str | None = None
    full_for: tuple[bytes, ...] = ()  # The devices whose mailbox takes no more.


class Network:
    def __init__(self, teams: Teams, db: Database, settings: LiveSettings, folder: Path) -> None:
        self.meshes: dict[bytes, Mesh] = {}
        self._teams = teams
        self._db = db
        self._settings = settings
        self._folder = folder
        self._closing: set[trio.CancelScope] = set()
        self._heard_leaving: set[Team] = set()
        self._review = Nudge()
        self._reviewed = Pulse()

    async def run(self) -> None:
        running: dict[tuple[object, ...], trio.CancelScope] = {}
        async with trio.open_nursery() as nursery:
            while True:
                for team in filter(self._is_leaving_known, self._teams):
                    if mesh := self.meshes.get(team.id):
                        await mesh.flush()  # To the other members' mailboxes too.
                    self._teams.forget(team)
                s = self._settings.current
                wanted: dict[tuple[object, ...], Team] = {
                    (team, s.interfaces, s.direct, s.port, s.proxy, s.ca_file): team for team in self._online_teams()
                }
                for terms in running.keys() - wanted.keys():
                    self._closing.add(running[terms])
                    running.pop(terms).cancel()
                for terms in wanted.keys() - running.keys():
                    running[terms] = trio.CancelScope()
                    nursery.start_soon(self._run_mesh, wanted[terms], running[terms])
                self._reviewed.fire()
                await self._review.wait(SETTINGS_POLL_S)

    async def settle(self) -> None:
        """Return once every team listens, or has failed to."""
        self._review.fire()
        await self._reviewed.wait()
        with trio.move_on_after(SETTLE_S):
            while self._closing or not all(
                (mesh := self.meshes.get(team.id)) and mesh.is_settled() for team in self._online_teams()
            ):
                await trio.sleep(SETTLE_POLL_S)

    def mode(self) -> Mode:
        if not any(team.is_member for team in self._teams):
            return Mode("single", "no-team", "this machine is in no team")
        if not self._settings.current.network:
            return Mode("single", "network-off", "the `network` setting is off")
        problems = [mesh.problem() for mesh in self.meshes.values()]
        if problems and all(problems):
            return Mode("single", "network-failed", f"the network has failed: {problems[0]}")
        return Mode("team")

    def discovery_problem(self) -> str | None:
        return next(filter(None, (mesh.lan.discovery_problem for mesh in self.meshes.values())), None)

    def relays(self, team: Team) -> list[RelayStatus]:
        if mesh := self.meshes.get(team.id):
            return [
                RelayStatus(
                    str(p.url), bool(p.mail_sender), p.problem, tuple(p.mail_sender.full if p.mail_sender else ())
                )
                for p in mesh.relays()
            ]
        return [RelayStatus(str(url)) for url in usable_relays(team.roster.settings.relays)]

    def is_cloned(self, team: Team) -> bool:
        return team.gossip.cloned or (team.id in self.meshes and self.meshes[team.id].links.cloned_device.is_active)

    def refusals(self, team: Team) -> dict[bytes, str]:
        """Why members who are out of reach last declined a link."""
        heard = mesh.links.refusals if (mesh := self.meshes.get(team.id)) else {}
        return {
            key: why
            for key, why in heard.items()
            if key in team.roster.admitted and not self.via(team, key)
            if not (team.as_guest and why == "stranger")  # Version 0.1.0 says that to every guest.
        }

    async def flush(self, team: Team) -> None:
        """Return, soon in any case, once links and relays have taken what is pending."""
        await self.settle()
        if mesh := self.meshes.get(team.id):
            mesh.consider_moving(0)
            await mesh.flush(linked_too=True)

    async def wind_down(self) -> None:
        """Hand all pending data to links and relays, before the node stops."""
        async with trio.open_nursery() as nursery:
            for mesh in self.meshes.values():
                nursery.start_soon(partial(mesh.flush, linked_too=True))

    async def wait_until_left(self, team: Team) -> bool:
        """Wait briefly, and say whether the team has heard that this device leaves. If not, the node keeps trying."""
        with trio.move_on_after(SETTLE_S):
            while self._teams.get(team.id) is team:
                self._review.fire()
                await trio.sleep(SETTLE_POLL_S)
        return self._teams.get(team.id) is not team

    async def wait_for_links_to_end(self, team: Team) -> None:
        """Members close a guest's links once they have read that it leaves, and so all that came before."""
        with trio.move_on_after(SETTLE_S):
            while team.gossip.peers:
                await trio.sleep(SETTLE_POLL_S)

    def via(self, team: Team, device: bytes) -> str | None:
        mesh = self.meshes.get(team.id)
        if mesh and device in mesh.links.live:
            return mesh.links.live[device].via
        return "peer" if team.gossip.route(device) else None

    async def addresses(self, team: Team) -> list[Address]:
        """Where a joiner can find this device."""
        await self.settle()
        if not self._settings.current.network:
            raise BrainNetError(f"Nobody could use an invite. {NETWORK_OFF}")
        mesh = self.meshes.get(team.id)
        if mesh is None or not team.is_member:
            raise BrainNetError("Nobody could use an invite: this device was removed.")
        if problem := mesh.problem():
            raise BrainNetError(f"Nobody could use an invite: {problem}.")
        return mesh.lan.addresses

    async def join(self, invite: Invite, person: str, wait: bool = False) -> Team:
        from node.net.joining import Joiner
        from node.net.lan import remember_address

        settings = self._settings.current
        if not settings.network:
            raise BrainNetError(f"Joining needs the network. {NETWORK_OFF}")
        if not settings.direct and not invite.relays:
            raise BrainNetError("This invite names no relay. Allow a direct link with `brain-net config direct on`.")
        key = DeviceKey(self._teams.key_files.seed_for_joining(invite.team))
        joined, address = await Joiner(invite, key, person, settings).join(wait=wait)
        team = self._teams.adopt(key, joined.secret, joined.roster, joined.room, joined.guest)
        if address:
            remember_address(self._db, team, joined.admitter, address)
        return team

    async def wait_for_link(self, team: Team, device: bytes | None = None) -> bool:
        """Wait briefly for a link to this device, or to any, and say whether there is one."""
        await self.settle()
        with trio.move_on_after(SETTLE_S):
            while not any(p.interests is not None and device in (None, p.key) for p in team.gossip.peers.values()):
                await trio.sleep(SETTLE_POLL_S)
            return True
        return False

    def _online_teams(self) -> list[Team]:
        return list(self._teams) if self._settings.current.network else []

    def _is_leaving_known(self, team: Team) -> bool:
        refusals = mesh.links.refusals.values() if (mesh := self.meshes.get(team.id)) else ()
        return team.is_leaving and (not team.others() or team in self._heard_leaving or "removed" in refusals)

    def on_team_event(self, team: Team, event: Event) -> None:
        if isinstance(event, RecordStored) and event.record.hash in (
            entry.hash for entry in team.roster.removals_of(team.key.public)
        ):
            self._heard_leaving.add(team)

    async def _run_mesh(self, team: Team, scope: trio.CancelScope) -> None:
        from node.net.mesh import Mesh  # A machine alone need not load TLS and mDNS.

        while team.id in self.meshes:  # The team's previous mesh is still shutting down.
            await trio.sleep(SETTLE_POLL_S)

        async def run_mesh() -> None:
            async with trio.open_nursery() as nursery:
                mesh = Mesh(team, self._db, self._settings, self._folder, nursery)
                self.meshes[team.id] = mesh
                await mesh.run()

        try:
            with scope:
                await supervise(run_mesh)
        finally:
            self.meshes.pop(team.id, None)
            self._closing.discard(scope)
