"""The overlaps that are remembered: those that an agent was told of, and those that somebody has decided about.

An overlap itself is worked out afresh each time. What is kept here is how it last looked, so that its end can be
noticed and explained, and so that the conflict of a paused edit can be named although the edit was never made.
"""

import os

import msgspec
from msgspec import Struct

from node.base import clock
from node.footprints.tracker import Footprints
from node.git.checkouts import Checkout
from node.overlap.conflicts import Level, Lines
from node.overlap.findings import Overlap
from node.overlap.interruptions import Action, Kind
from node.sessions.agents import Agent
from node.store.database import Database
from protocol.footprints import Change, Concern, Footprint
from protocol.limits import CONCERNS_MAX

CHECKOUT = ""  # In place of an agent's name: it holds for the whole checkout, or a person follows it.


class Followed(Struct, frozen=True, omit_defaults=True):
    id: str
    level: Level
    began: int
    agent: str = CHECKOUT
    action: Action | None = None
    path: str = ""  # A dismissal from version 0.1.0 has no path or party, and covers its whole file.
    kind: Kind = Kind.LINES
    lines: Lines = ()
    symbol: str = ""
    is_made: bool = True  # This checkout's side of the conflict has been written.
    is_declared: bool = False  # It rests on what a session said, and not on a change.
    party: str = ""
    is_here: bool = False  # The party is another session in this checkout.
    address: str = ""
    theirs: Change | None = None  # With only the contested hunks.
    base: bytes = b""  # Of their work. For another session in this checkout, the commit that is checked out.
    branch: str = ""
    own_branch: str = ""  # Set once this checkout's side has been committed there.
    session: str | None = None  # Who took the action.
    knows_order: bool = False  # It has been told who goes first, of two that wait for each other.


def as_followed(overlap: Overlap, own: Footprint, agent: str) -> Followed:
    other, is_here = overlap.other_work, bool(overlap.peer and overlap.peer.where == overlap.place.checkout)
    return Followed(
        overlap.id, overlap.level, clock.now_ms(), agent, path=overlap.path, kind=overlap.kind, lines=overlap.lines,
        is_made=not overlap.is_pending, is_declared=not (overlap.their_change or overlap.needs_pull),
        symbol=overlap.symbol, party=overlap.party, is_here=is_here, address=overlap.address, theirs=overlap.contested,
        base=other.footprint.base if other else head_of(own), branch=overlap.branch,
    )  # fmt: skip


def head_of(footprint: Footprint) -> bytes:
    return footprint.commits[0] if footprint.commits else footprint.base


class FollowedOverlaps:
    def __init__(self, db: Database, footprints: Footprints) -> None:
        self._db = db
        self._footprints = footprints
        db.run("DELETE FROM followed WHERE agent NOT IN (SELECT name FROM agents WHERE ended IS NULL UNION SELECT '')")

    def in_checkout(self, checkout: Checkout, agent: str | None = None) -> list[Followed]:
        """Those of one agent, of `CHECKOUT`, or with None of all."""
        sql = "SELECT body FROM followed WHERE root = ?1 AND agent = coalesce(?2, agent)"
        bodies = self._db.column(sql, os.fsencode(checkout.root), agent)
        return [msgspec.json.decode(body, type=Followed) for body in bodies]

    def put(self, checkout: Checkout, followed: Followed) -> None:
        row = os.fsencode(checkout.root), followed.agent, followed.id, msgspec.json.encode(followed).decode()
        self._db.run("REPLACE INTO followed VALUES (?, ?, ?, ?)", *row)
        self._footprints.publish_again(checkout)

    def drop(self, checkout: Checkout, id: str, agent: str | None = None) -> None:
        """Also forget that it was told, so that it is told afresh if it returns. With None, for every agent."""
        condition = "root = ?1 AND overlap = ?2 AND agent = coalesce(?3, agent)"
        for table in ("followed", "warnings_given"):
            self._db.run(f"DELETE FROM {table} WHERE {condition}", os.fsencode(checkout.root), id, agent)
        self._footprints.publish_again(checkout)

    def forget(self, agent: Agent) -> None:
        for root in set(self._db.column("DELETE FROM followed WHERE agent = ? RETURNING root", agent.name)):
            for tracked in self._footprints:
                if os.fsencode(tracked.place.checkout.root) == root:
                    self._footprints.publish_again(tracked.place.checkout)

    def concerns(self, checkout: Checkout) -> tuple[Concern, ...]:
        """List the followed overlaps for the checkout's footprint. Dismissals are not published."""
        told = (each for each in self.in_checkout(checkout) if each.action is not Action.DISMISS and each.party)
        concerns = (
            Concern(f.theirs.path if f.theirs else f.path, f.party, b"" if f.is_here else f.base, f.action, f.session)
            for f in sorted(told, key=lambda each: (not each.action, -each.began))
        )
        return tuple(dict.fromkeys(concerns))[:CONCERNS_MAX]
