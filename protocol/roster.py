"""Who is in a team: a pure function of a set of entries, so any order of arrival agrees.

No timestamp is trusted. A removal instead lists those of its target's entries that stay
good; all the others are void, with everything that rests on them.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from copy import copy

from msgspec import Struct

from protocol.entries import Admission, Entry, Founding, Promotion, Removal, TeamSettings, person_of
from protocol.errors import PeerViolation
from protocol.keys import digest
from protocol.limits import COUNTER_REMOVALS_MAX, ROSTER_MAX_ENTRIES
from protocol.records import Record
from protocol.scopes import project_tag


class Device(Struct, frozen=True):
    key: bytes
    name: str
    person: bytes
    person_name: str


class Admitted(Device, frozen=True):
    admission: Entry


class Guest(Device, frozen=True):
    """A device that is let into one project by a pass, which expires. It has no entry, so the roster does not grow."""

    record: Record  # The pass.
    project: bytes  # Its tag.
    invite: bytes
    removals: int
    until: int

    def may_share(self, scope: bytes) -> bool:
        return scope.startswith(b"p") and project_tag(scope) == self.project


class Roster:
    """An immutable set of entries, and the team that they describe."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        offered = sorted({entry.hash: entry for entry in entries}.values(), key=lambda entry: entry.hash)
        if sum(isinstance(entry.body, Founding) for entry in offered) != 1:
            raise PeerViolation("a roster has exactly one founding entry")
        ever = _Standing(offered, keep={})
        self.team_id = ever.founding.hash
        self.team_name = ever.team_name
        self.ever_admitted: Mapping[bytes, Device] = ever.devices
        self.ever_admins = frozenset(ever.rank)
        self.entries = {entry.hash: entry for entry in offered if entry.signer in ever.devices}
        if len(self.entries) > ROSTER_MAX_ENTRIES:
            raise PeerViolation(f"a roster has over {ROSTER_MAX_ENTRIES} entries")

        self._removals = _settle(list(self.entries.values()), ever)
        final = _Standing(offered, _keep_lists(self._removals))
        removed = {removal.target for removal in self._removals}
        self.admitted = {key: device for key, device in final.devices.items() if key not in removed}
        self.members: Mapping[bytes, Device] = self.admitted  # With the guests who are here.
        self.guests: Mapping[bytes, Guest] = {}  # Also those who are gone.
        self.admins = frozenset(final.rank)
        settings: list[TeamSettings] = final.settings() or [TeamSettings(counter=0)]
        self.settings, self.earlier_settings = settings[0], settings[1:]
        self._ever = ever
        self._chained = ever.devices | final.devices
        # The devices that are out, other than by their own wish alone.
        self.expelled = frozenset(
            key
            for key in ever.devices.keys() - self.admitted.keys()
            if {entry.signer for entry in self.removals_of(key)} != {key}
        )

    def with_guests(self, guests: Mapping[bytes, Guest], present: Container[bytes]) -> "Roster":
        """Count guests as admitted, and those that are present as members. A key that has an entry is no guest."""
        roster = copy(self)
        roster.guests = {key: guest for key, guest in guests.items() if key not in self._ever.devices}
        roster.ever_admitted = {**self._ever.devices, **roster.guests}
        roster.members = {**self.admitted, **{key: guest for key, guest in roster.guests.items() if key in present}}
        return roster

    def merged(self, entries: Iterable[Entry]) -> "Roster":
        """Add entries. Those whose signer was never admitted are left out, to be offered again."""
        new = [entry for entry in entries if entry.hash not in self.entries]
        return Roster([*self.entries.values(), *new]).with_guests(self.guests, self.members) if new else self

    def has_entry_for(self, key: bytes) -> bool:
        return key in self._ever.devices

    def digest(self) -> bytes:
        return digest(b"".join(self.entries))

    def chain(self, key: bytes) -> list[Entry]:
        """The admissions that lead from the founder to this device, or to the member who let this guest in."""
        chain: list[Entry] = []
        if guest := self.guests.get(key):
            key = guest.record.envelope.author
        while isinstance((entry := self._chained[key].admission).body, Admission):
            chain.insert(0, entry)
            key = entry.signer
        return chain

    def removals_of(self, key: bytes) -> list[Entry]:
        return [removal.entry for removal in self._removals if removal.target == key]

    def proof_of_removal(self, key: bytes) -> list[Entry]:
        """A device's removals, and those of other admins, without which it might take its own for void."""
        own = self.removals_of(key)
        others = [each.entry for each in self._removals_of_admins() if own and each.target != key]
        return [*own, *others[:COUNTER_REMOVALS_MAX]]

    def counter_removals(self, key: bytes) -> list[Entry]:
        """The removals of admins that a device shows: its own, and others' too if somebody has tried to remove it."""
        removers = {e.signer for e in self.entries.values() if isinstance(e.body, Removal) and e.body.device == key}
        shown = [each for each in self._removals_of_admins() if removers or each.entry.signer == key]
        shown.sort(key=lambda each: each.target not in removers)
        return [each.entry for each in shown[:COUNTER_REMOVALS_MAX]]

    def _removals_of_admins(self) -> "list[_Removal]":
        """A handshake holds only a few, so those by which people gave up their own devices come last."""
        devices = self._ever.devices
        of_admins = (each for each in self._removals if self._ever.is_admin(each.target))
        return sorted(of_admins, key=lambda each: devices[each.entry.signer].person == devices[each.target].person)

    def outranks_its_removers(self, key: bytes) -> bool:
        """Whether a removed admin would win if it had removed its removers at the same time."""
        ever, removers = self._ever, [entry.signer for entry in self.removals_of(key)]
        return bool(removers and ever.is_admin(key)) and all(
            ever.devices[each].person != ever.devices[key].person and ever.seniority(key) < ever.seniority(each)
            for each in removers
        )

    def removal(self, key: bytes) -> Removal:
        """The entry that would remove this device and keep all that it has signed so far."""
        return Removal(key, tuple(entry.hash for entry in self.entries.values() if entry.signer == key))


class _Removal(Struct, frozen=True, eq=False):
    entry: Entry
    target: bytes
    keep: frozenset[bytes]

    @property
    def is_leaving(self) -> bool:
        return self.entry.signer == self.target


class _Standing:
    """Devices and admins, given what each removed device's entries are cut down to.

    More entries never take anything away here. Otherwise a removed device could sign one that
    strips its remover of the right to remove it.
    """

    def __init__(self, entries: list[Entry], keep: dict[bytes, frozenset[bytes]]) -> None:
        self._keep = keep
        self._signed: dict[bytes, list[Entry]] = defaultdict(list)
        # A device belongs to one person, unless it has consented twice: then it acts for both.
        self._persons: dict[bytes, set[bytes]] = defaultdict(set)
        for entry in entries:
            if isinstance(body := entry.body, Founding):
                self.founding, self.team_name = entry, body.team_name
                key = entry.signer
                founder = Admitted(key, body.device_name, person_of(key), body.person_name, entry)
            elif self._stands(entry):
                self._signed[entry.signer].append(entry)
        self.devices = self._admit(founder)
        self.rank = self._promote(founder.person)  # An admin's distance from the founder.

    def allows(self, removal: _Removal) -> bool:
        signer = removal.entry.signer
        is_own = not self._persons[signer].isdisjoint(self._persons[removal.target])
        return self._stands(removal.entry) and (is_own or self.is_admin(signer))

    def seniority(self, key: bytes) -> tuple[int, bytes]:
        """The lower, the more senior."""
        rank = min(self.rank.get(person, ROSTER_MAX_ENTRIES) for person in self._persons[key])
        return rank, self.devices[key].admission.hash

    def settings(self) -> list[TeamSettings]:
        """List the settings that admins have signed, starting with the one in force."""
        candidates = [
            (entry.body.counter, entry.hash, entry.body)
            for key in filter(self.is_admin, self.devices)
            for entry in self._signed[key]
            if isinstance(entry.body, TeamSettings)
        ]
        return [settings for _, _, settings in sorted(candidates, key=lambda each: each[:2], reverse=True)]

    def is_admin(self, key: bytes) -> bool:
        return any(person in self.rank for person in self._persons[key])

    def _stands(self, entry: Entry) -> bool:
        return entry.signer not in self._keep or entry.hash in self._keep[entry.signer]

    def _admit(self, founder: Admitted) -> dict[bytes, Admitted]:
        devices = {founder.key: founder}
        self._persons[founder.key].add(founder.person)
        queue = [founder]
        for inviter in queue:  # Breadth first: of two admissions of one key, the nearer describes it.
            for entry in self._signed[inviter.key]:
                body = entry.body
                if not isinstance(body, Admission):
                    continue
                if body.person is None:
                    person, person_name = person_of(body.device), body.person_name
                elif body.person == inviter.person:
                    person, person_name = inviter.person, inviter.person_name
                else:
                    continue
                if person not in self._persons[body.device]:
                    self._persons[body.device].add(person)
                    queue.append(Admitted(body.device, body.device_name, person, person_name, entry))
                    devices.setdefault(body.device, queue[-1])
        return devices

    def _promote(self, founder: bytes) -> dict[bytes, int]:
        promoted: dict[bytes, list[bytes]] = defaultdict(list)
        for key in self.devices:
            for person in self._persons[key]:
                promoted[person] += (e.body.person for e in self._signed[key] if isinstance(e.body, Promotion))
        rank = {founder: 0}
        queue = [founder]
        for admin in queue:
            for person in promoted[admin]:
                if person not in rank:
                    rank[person] = rank[admin] + 1
                    queue.append(person)
        return rank


def _keep_lists(removals: Iterable[_Removal]) -> dict[bytes, frozenset[bytes]]:
    """Work out which entries of each removed device stay valid. Others' lists intersect, and override its own."""
    own: dict[bytes, frozenset[bytes]] = {}
    others: dict[bytes, frozenset[bytes]] = {}
    for removal in removals:
        lists = own if removal.is_leaving else others
        lists[removal.target] = lists.get(removal.target, removal.keep) & removal.keep
    return own | others


def _settle(entries: list[Entry], ever: _Standing) -> list[_Removal]:
    """Decide which removals hold, when one may void the authority of another."""
    offered = [
        _Removal(entry, entry.body.device, frozenset(entry.body.keep))
        for entry in entries
        if isinstance(entry.body, Removal)
    ]
    accepted = [removal for removal in offered if removal.is_leaving]
    pending = [removal for removal in offered if not removal.is_leaving and ever.allows(removal)]

    def standing(*supposed: _Removal) -> _Standing:
        # A device's own list waits while another's removal of it may still override it.
        contested = {removal.target for removal in pending}
        settled = [r for r in accepted if not (r.is_leaving and r.target in contested)]
        return _Standing(entries, _keep_lists([*settled, *supposed]))

    while pending:
        present = standing()
        if not all(map(present.allows, pending)):
            pending = list(filter(present.allows, pending))
            continue
        winners, losers = list(filter(standing(*pending).allows, pending)), set()
        if not winners:
            undoes = {r: {v for v in pending if not s.allows(v)} for r in pending for s in [standing(r)]}
            senior = min(_uppermost(undoes), key=lambda each: (ever.seniority(each.entry.signer), each.entry.hash))
            winners, losers = [senior], {removal for removal in pending if senior in undoes[removal]}
        accepted += winners
        pending = [removal for removal in pending if removal not in winners and removal not in losers]
    return accepted


def _uppermost(undoes: dict[_Removal, set[_Removal]]) -> list[_Removal]:
    """The removals in those cycles that no removal outside the cycle can undo."""
    reach: dict[_Removal, set[_Removal]] = {}
    for start in undoes:
        reach[start], queue = {start}, [start]
        for removal in queue:
            queue += undoes[removal] - reach[start]
            reach[start] |= undoes[removal]
    return [r for r in undoes if all(other in reach[r] for other in undoes if r in reach[other])]
