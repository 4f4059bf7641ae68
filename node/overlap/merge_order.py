"""Which pieces of the team's unmerged work collide, who waits for whom, and in which order to merge them.

Two pieces that collide must be reconciled once, in any order. What an order decides is how many merges stop at a
conflict. The fewest do if the largest set of pieces that do not collide with each other goes first.
"""

from collections.abc import Mapping
from itertools import combinations

import trio
from msgspec import Struct, field

from node.footprints.exchange import OtherWork
from node.footprints.tracker import Footprints
from node.overlap.comparison import Comparisons
from node.overlap.conflicts import Level
from node.overlap.interruptions import Action
from node.projects.service import Place
from protocol.footprints import DORMANT_MS

PIECES_MAX = 20  # The most recently changed. Every pair is compared, and the search for the order is exact.
PATHS_NAMED_MAX = 5
WAITS_MAX = 50

Json = dict[str, object]


class MergeOrder(Struct):
    _footprints: Footprints
    _comparisons: Comparisons = field(default_factory=Comparisons)

    async def describe(self, place: Place) -> Json:
        """`pieces` are in the order of merging, and a collision names two of them by their places in that list."""
        own = self._footprints.own(place)
        everything = [own, *self._footprints.others(place)]
        ages = [(min(map(work.age, work.footprint.changes), default=DORMANT_MS), work) for work in everything]
        active = [work for age, work in sorted(ages, key=lambda pair: pair[0]) if age < DORMANT_MS]
        # A branch that is stacked on another has more commits, and so comes after it.
        pieces = sorted(active[:PIECES_MAX], key=lambda work: (len(work.footprint.commits), work.person_name, work.id))
        collisions = await self._collisions(pieces)
        colliding = {n: {a + b - n for a, b in collisions if n in (a, b)} for n in range(len(pieces))}
        clean = largest_clean_set(colliding, frozenset(colliding))
        order = sorted(colliding, key=lambda n: n not in clean)
        return {
            "pieces": [_piece(pieces[n], is_own=pieces[n] is own) for n in order],
            "collisions": [
                {"between": sorted(map(order.index, pair)), "paths": paths[:PATHS_NAMED_MAX], "files": len(paths)}
                for pair, paths in collisions.items()
            ],
            "left_out": len(active) - len(pieces),
            "waits": _waits(everything)[:WAITS_MAX],
        }

    async def _collisions(self, pieces: list[OtherWork]) -> dict[tuple[int, int], list[str]]:
        found = {}
        for (a, one), (b, other) in combinations(enumerate(pieces), 2):
            comparison = self._comparisons.of((one.where, other.where), one.footprint, other.footprint)
            if paths := {verdict.path for verdict in comparison.all_verdicts if verdict.level is Level.CONFLICT}:
                found[a, b] = sorted(paths)
            await trio.lowlevel.checkpoint()
        return found


def largest_clean_set(colliding: Mapping[int, set[int]], among: frozenset[int]) -> frozenset[int]:
    """Return as many of these as can be chosen so that no two collide."""
    if not among:
        return among
    # If the piece with the fewest collisions is not in the answer, one that it collides with is.
    least_colliding = min(sorted(among), key=lambda each: len(colliding[each] & among))
    near = sorted(colliding[least_colliding] & among)
    choices = [least_colliding, *near] if len(near) > 1 else [least_colliding]
    return max((largest_clean_set(colliding, among - colliding[each] - {each}) | {each} for each in choices), key=len)


def _piece(work: OtherWork, *, is_own: bool) -> Json:
    footprint = work.footprint
    return {
        "person": work.person_name,
        "branch": footprint.branch or None,
        "own": is_own,
        "files": len(footprint.changes),
        "uncommitted": not work.is_branch and bool(footprint.uncommitted()),
        "partial": footprint.is_partial,
    }


def _waits(everything: list[OtherWork]) -> list[Json]:
    """A wait names another checkout or branch by its id, or a session of the same checkout by its name."""
    by_id, found = {work.id: work for work in everything}, list[Json]()
    for work in everything:
        for concern in (each for each in work.footprint.concerns if each.action == Action.WAIT and work.is_online):
            other = by_id.get(concern.party)
            in_same_checkout = None if concern.since else f"{work.person_name}/{concern.party}"
            found.append({
                "who": f"{work.person_name}/{concern.session}" if concern.session else work.person_name,
                "for": other.person_name if other else in_same_checkout,
                "branch": (other.footprint.branch or None) if other else None,
                "path": concern.path,
            })  # fmt: skip
    return found
