"""One run: form a team, work under faults, heal, and require agreement and then silence."""

import os
import random
import secrets
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import trio
import trio.testing

from node.store.database import Database
from protocol.entries import Admission, Entry, Founding, Promotion, consent, person_of
from protocol.handshake import Joined
from protocol.keys import DeviceKey
from protocol.limits import RECONCILE_MS
from protocol.roster import Roster
from protocol.scopes import project_scope
from tests.simulation import agreement, faults, work
from tests.simulation.chance import seeded
from tests.simulation.device import Device
from tests.simulation.mail import Relay
from tests.simulation.network import Network, is_online
from tests.simulation.witness import Witness

STEP_S = 0.5
FAULTY_S = 18
OUTAGES_S = (0.5, 2, 4, 8, 16)
HEALING_MAX_S = RECONCILE_MS / 1000 + 30
QUIET_S = 2
FULL_MESH_MAX = 12  # In a larger team each device dials only a few, and only this many use the relay.
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


@dataclass(frozen=True)
class Outcome:
    trace: str
    counts: dict
    healing_s: float
    failure: BaseException | None


def simulate(seed, size, *, reconciling=True, verbose=False):
    witness, failure, healing_s = Witness(verbose=verbose), None, 0
    sabotage = nullcontext() if reconciling else patch("protocol.gossip.Gossip._compare", lambda *_: None)
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder, seeded(seed), sabotage:
        world = World(random.Random(seed), size, Path(folder), witness)
        try:
            healing_s = trio.run(world.run, clock=trio.testing.MockClock(autojump_threshold=0))
        except ExceptionGroup as group:
            failure = group
            while isinstance(failure, ExceptionGroup):
                failure = failure.exceptions[0]
    return Outcome(witness.trace.hexdigest()[:16], witness.counts, healing_s, failure)


@cache
def empty_database():
    """Copying it is quicker than migrating for every device."""
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder:
        Database(Path(folder, "node.db")).close()
        return Path(folder, "node.db").read_bytes()


class World:
    projects = ("acme/shop", "acme/blog")

    def __init__(self, rng, size, folder, witness):
        self.rng, self.size, self.witness = rng, size, witness
        self.devices, self.joiners, self.invites, self.forgotten = [], [], [], set()
        self.broadcast_share = min(0.3, 10 / size)
        self.network, self.relay = Network(witness), Relay(witness)
        self._folder, self._secret = folder, secrets.token_bytes(32)
        self._has_relay = rng.random() < 0.6 or size > FULL_MESH_MAX
        self._plans, self._stopped, self._steps = [], [], 0
        self._scopes = {project: project_scope(self._secret, project) for project in self.projects}
        witness.private_scopes.update(self._scopes.values())

    async def run(self):
        """Returns how long healing took."""
        async with trio.open_nursery() as self._nursery:
            await self._form_team()
            for action in (work.invite, work.invite_guests):
                self.begin(self.rng.choice(self.devices), action)
            while trio.current_time() < FAULTY_S:
                self._act()
                await self._step()
            healing_s = await self._heal()
            await self._require_silence()
            self._nursery.cancel_scope.cancel()
        return healing_s

    def new_device(self, inviter=None, *, further=False):
        """A machine that has yet to start, and the admission for its inviter to sign."""
        number, key = len(self.witness.devices), DeviceKey(secrets.token_bytes(32))
        person = inviter.person if further else f"p{number}"
        projects = list(self.rng.choice([self.projects, self.projects, self.projects[:1], self.projects[1:]]))
        sync_s = self.rng.choice([0.01, 0.01, 0.7])
        person_id, folder = inviter.person_id if further else person_of(key.public), self._folder / str(number)
        device = Device(f"{person}/d{number}", key, person, person_id, folder, self._scopes, projects, sync_s)
        (device.folder / "node.db").write_bytes(empty_database())
        self.witness.devices[key.public] = device
        if inviter is None:
            return device, Founding("acme", person, "d0")
        agreed = consent(key, self._team_id, inviter.key.public, further_device=further)
        return device, Admission(key.public, agreed, person, f"d{number}", person_id if further else None)

    def soon(self, plan):
        self._plans.append((trio.current_time() + self.rng.choice(OUTAGES_S), plan))

    def begin(self, device, job, *arguments):
        """In a task of the device's, so that a crash cuts it short."""

        async def run():
            with device.acting():
                if is_online(device) and device.team.is_member:
                    await job(self, device, *arguments)

        device.nursery.start_soon(run)

    def stop(self, device, image):
        """It starts again later, from `image` if there is one."""
        device.is_up, device.live = False, {}
        device.nursery.cancel_scope.cancel()
        self.relay.disconnect(device)
        self.soon(lambda: self._stopped.append((device, image)))

    async def _form_team(self):
        founder, founding = self.new_device()
        entries, devices = [Entry.sign(founder.key, b"", founding)], [founder]
        self._team_id = entries[0].hash
        while len(devices) < self.size:
            inviter = self.rng.choice(devices)
            device, admission = self.new_device(inviter, further=len(devices) > 2 and self.rng.random() < 0.4)
            entries.append(Entry.sign(inviter.key, self._team_id, admission))
            devices.append(device)
        self.bystander = devices[2]
        for admin in [devices[1], *devices[3:4]]:
            entries.append(Entry.sign(founder.key, self._team_id, Promotion(admin.person_id)))
        for device in devices:
            await self._join(device, Joined(self._secret, Roster(entries), founder.key.public))

    async def _join(self, device, joined):
        await self._nursery.start(device.run, joined, self.witness.watch)
        known = self.devices
        if self.size > FULL_MESH_MAX:  # Some for each project, so that those who share one stay connected.
            sharers = ([each for each in known if project in each.projects] for project in self.projects)
            known = [each for some in sharers for each in self.rng.sample(some, min(2, len(some)))]
            known += [each for each in self.devices if each.person == device.person or not known]
        self.network.pairs += [(device, each) for each in dict.fromkeys(known)]
        self.devices.append(device)
        device.backup = device.synced

    def _act(self):
        for weights, chance in ((faults.WEIGHTS, 0.4), (work.WEIGHTS, 0.7)):
            awake = [device for device in self.devices if device.is_awake]
            if awake and self.rng.random() < chance:
                (action,) = self.rng.choices(list(weights), list(weights.values()))
                if weights is work.WEIGHTS:
                    self.begin(self.rng.choice(awake), action)
                else:
                    action(self, self.rng.choice(awake))

    async def _step(self):
        await trio.sleep(STEP_S)
        now, self._steps = trio.current_time(), self._steps + 1
        due, self._plans = [p for p in self._plans if p[0] <= now], [p for p in self._plans if p[0] > now]
        for _, plan in due:
            plan()
        while self._stopped:
            device, image = self._stopped.pop()
            self.witness.log("start", device)
            if image:
                device.revert(image)
            await self._nursery.start(device.run, None, self.witness.watch)
        while self.joiners:
            await self._join(*self.joiners.pop())
        self.network.dial()
        for device in filter(is_online, self.devices) if self._steps % 2 else ():
            with device.acting(), device.team.gossiping() as now_ms:
                device.team.gossip.tick(now_ms)
        self.network.move(self.devices)
        for device in self.devices[:FULL_MESH_MAX] if self._has_relay else ():
            self.relay.serve(device)

    async def _heal(self):
        self.witness.log("heal")
        began, self._plans = trio.current_time(), [(0, plan) for _, plan in self._plans]
        self.network.delays_s.clear()
        while True:
            for _ in range(round(QUIET_S / STEP_S)):
                await self._step()
            for device in self.devices:
                with device.acting():
                    work.read_notes(self, device)
                    device.team.tend()
            is_quiet = trio.current_time() - self.witness.last_news >= QUIET_S and self.network.is_settled(self.devices)
            problem = next(agreement.problems(self), None) if is_quiet else "the network does not go quiet"
            if problem is None:
                return self.witness.last_news - began
            assert trio.current_time() - began < HEALING_MAX_S, problem

    async def _require_silence(self):
        """Moving the clocks on brings the periodic comparison, which must find nothing to mend."""
        self.witness.log("agreed", *agreement.members(self))
        agreed = self.witness.last_news
        for device in self.devices:
            device.skew_ms += RECONCILE_MS
        for _ in range(round(QUIET_S / STEP_S)):
            await self._step()
        assert self.witness.last_news == agreed, "the network speaks again after all have agreed"
        assert not (stray := list(agreement.stray_data(self))), stray[0]
