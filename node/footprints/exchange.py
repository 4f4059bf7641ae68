"""Publish this machine's footprints, and read those of the team.

A teammate's footprint is kept for three days after they go offline, because a closed laptop still has the work.
"""

import os
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from node.base import clock
from node.base.text import one_line
from node.footprints.branches import Branch
from node.git.checkouts import Checkout
from node.projects.service import Place
from node.projects.sharing import Project, Share, Sharing
from node.sessions.presence import Presence, Whereabouts
from node.teams.team import ME
from protocol.codec import decode, encode
from protocol.errors import PeerViolation
from protocol.footprints import (
    BRANCH_SLOT,
    DORMANT_MS,
    FOOTPRINT_LIFETIME_MS,
    FOOTPRINT_SLOT,
    Change,
    Footprint,
    checkout_id,
)
from protocol.limits import SLOT_MAX_BYTES
from protocol.slots import RETIRED, Slot

PARSED_SLOTS_CACHED = 4096
PUBLISHED_BRANCHES_MAX = 32  # Of one clone.
NAME_MAX_CHARS = 64
CLOCK_SLACK_MS = 60_000
SLOTS = (FOOTPRINT_SLOT, BRANCH_SLOT)


class OtherWork(Struct, frozen=True):
    """Another checkout of the project, or an unmerged branch."""

    where: Whereabouts
    id: str  # The same on every machine of the team.
    person: bytes
    person_name: str
    footprint: Footprint
    is_online: bool = True
    clock_ahead: int = 0  # How far that machine's clock is ahead of ours, in milliseconds.
    is_branch: bool = False
    clone: Checkout | None = None  # For a branch that this machine has, a checkout of its clone.
    remote: str = ""  # For a branch that is only a copy of somebody's pushed work, where it is pushed.
    subjects: tuple[str, ...] = ()  # Of the newest commits of a branch that this machine has.

    @property
    def is_dormant_branch(self) -> bool:
        """All of a branch's files are as old as its newest commit."""
        return self.is_branch and any(self.age(change) >= DORMANT_MS for change in self.footprint.changes[:1])

    def age(self, change: Change) -> int:
        return max(0, clock.now_ms() + self.clock_ahead - change.touched)


class FootprintExchange:
    def __init__(self, sharing: Sharing, presence: Presence) -> None:
        self._sharing = sharing
        self._presence = presence
        self._published: dict[tuple[Share, str], tuple[Footprint, bool]] = {}

    def local_checkout(self, place: Place, footprint: Footprint) -> OtherWork:
        id = _id(self._sharing.share_of(place.project), place.checkout.root)
        return OtherWork(place.checkout, id, ME, self._presence.own_name(place.project), footprint)

    def local_branch(self, place: Place, branch: Branch) -> OtherWork:
        ref, checkout = branch.ref, place.checkout
        id = _branch_id(self._sharing.share_of(place.project), checkout.repository, f"{ref.remote}/{ref.name}")
        return branch_as_work(checkout, branch, id, self._presence.own_name(place.project))

    def teammates(self, project: Project) -> list[OtherWork]:
        if (share := self._sharing.share_of(project)) is None:
            return []
        team, found = share.team, []
        for slot in team.slots(share.scope):
            author, name = slot.envelope.author, slot.envelope.name
            if name.startswith(SLOTS) and not slot.expired(clock.now_ms()) and (footprint := _parsed(slot)):
                person, id = team.person_of(author), name.partition("/")[2]
                is_online = team.gossip.route(author, share.scope) is not None
                # `revision` is when the slot was written by its author's clock, and `born` is that moment by ours.
                clock_ahead = 0 if footprint.is_revision_ahead else slot.envelope.revision - slot.born
                facts = is_online, clock_ahead, name.startswith(BRANCH_SLOT)
                found.append(OtherWork((author, id), id, person, team.label(person), footprint, *facts))
        return found

    def publish(self, place: Place, footprint: Footprint | None) -> None:
        """Send a checkout's footprint to the team, unless it is unchanged. With None, withdraw it."""
        if share := self._sharing.share_of(place.project):
            name = FOOTPRINT_SLOT + _id(share, place.checkout.root)
            self._write(share, name, footprint) if footprint else self._retire(share, [name])

    def publish_branches(self, place: Place, branches: list[Branch]) -> None:
        """Send the footprints of a clone's local branches, and withdraw those of all its others."""
        if share := self._sharing.share_of(place.project):
            repository, names = place.checkout.repository, set()
            for branch in published(branches):
                names.add(name := BRANCH_SLOT + _branch_id(share, repository, f"/{branch.ref.name}"))
                self._write(share, name, branch.footprint)
            prefix = BRANCH_SLOT + _id(share, repository)
            self._retire(share, {name for name in _own_slots(share) if name.startswith(prefix)} - names)

    def retire_all_but(self, checkouts: Collection[Checkout]) -> None:
        """Withdraw the footprints of all other checkouts and clones, which were deleted while no node ran."""
        for project in self._sharing.projects.values():
            if share := self._sharing.share_of(project):
                kept = [FOOTPRINT_SLOT + _id(share, checkout.root) for checkout in checkouts]
                kept += (BRANCH_SLOT + _id(share, checkout.repository) for checkout in checkouts)
                self._retire(share, {name for name in _own_slots(share) if not name.startswith(tuple(kept))})

    def withdraw(self, former: Share) -> None:
        self._retire(former, _own_slots(former))

    def _write(self, share: Share, name: str, footprint: Footprint) -> None:
        team, former, held = share.team, self._published.get((share, name)), _held(share, name)
        is_ahead = held is not None and held.envelope.revision > clock.now_ms() + CLOCK_SLACK_MS
        if former is None or former[0] is not footprint or former[1] != is_ahead:
            body = _encode_to_fit(replace(footprint, is_revision_ahead=is_ahead))
            team.publish_slot(share.scope, name, body, FOOTPRINT_LIFETIME_MS)
            self._published[share, name] = footprint, is_ahead

    def _retire(self, share: Share, names: Collection[str]) -> None:
        for name in names:
            self._published.pop((share, name), None)
            if (held := _held(share, name)) and held.body() != RETIRED:
                share.team.publish_slot(share.scope, name, RETIRED, FOOTPRINT_LIFETIME_MS)


def branch_as_work(checkout: Checkout, branch: Branch, id: str, own_name: str = "") -> OtherWork:
    ref = branch.ref
    name = own_name if branch.is_own and own_name else one_line(ref.committer, NAME_MAX_CHARS)
    where = ME, f"{checkout.repository} {ref.remote}/{ref.name}"
    remote = "" if branch.is_own else ref.remote or "origin"
    return OtherWork(
        where, id, ME, name, branch.footprint, is_branch=True, clone=checkout, remote=remote, subjects=branch.subjects
    )


def published(branches: list[Branch]) -> list[Branch]:
    """The branches whose footprints go to the team: the newest of those that were made here and are not dormant."""
    own = (each for each in branches if each.is_own and clock.now_ms() - each.ref.committed_at < DORMANT_MS)
    return sorted(own, key=lambda each: -each.ref.committed_at)[:PUBLISHED_BRANCHES_MAX]


def _held(share: Share, name: str) -> Slot | None:
    return share.team.gossip.replica.slots.get(share.scope, share.team.key.public, name)


def _own_slots(share: Share) -> set[str]:
    envelopes = (slot.envelope for slot in share.team.gossip.replica.slots.in_scope(share.scope))
    return {e.name for e in envelopes if e.author == share.team.key.public and e.name.startswith(SLOTS)}


def _id(share: Share | None, name: Path | str) -> str:
    return checkout_id(share.team.key.seed if share else b"", os.fsencode(name)).hex()


def _branch_id(share: Share | None, repository: Path, name: str) -> str:
    return _id(share, repository) + _id(share, name)


def _encode_to_fit(footprint: Footprint) -> bytes:
    """Encode a footprint to fit a slot. If it is too large, drop symbols, bridges, stacks, lines, and last files."""
    while len(body := encode(footprint)) > SLOT_MAX_BYTES - 4096:
        if any(change.symbols for change in footprint.changes):
            stacks = tuple(replace(stack, changes=_without_symbols(stack.changes)) for stack in footprint.stacks)
            footprint = replace(footprint, changes=_without_symbols(footprint.changes), stacks=stacks, is_partial=True)
        elif footprint.bridges or footprint.stacks:
            footprint = replace(footprint, bridges=(), stacks=footprint.stacks if footprint.bridges else ())
        elif any(change.hunks for change in footprint.changes):
            vague = (
                replace(change, form="vague", hunks=(), reformatted=()) if change.hunks else change
                for change in footprint.changes
            )
            footprint = replace(footprint, changes=tuple(vague))
        else:
            changes = sorted(footprint.changes, key=lambda change: not change.base)  # New files go first.
            footprint = replace(footprint, changes=tuple(changes[: len(changes) // 2]), squashed=(), is_partial=True)
    return body


def _without_symbols(changes: tuple[Change, ...]) -> tuple[Change, ...]:
    return tuple(replace(change, symbols=()) for change in changes)


@lru_cache(PARSED_SLOTS_CACHED)
def _parsed(slot: Slot) -> Footprint | None:
    try:
        return decode(body, Footprint) if (body := slot.body()) != RETIRED else None
    except PeerViolation:
        return None
