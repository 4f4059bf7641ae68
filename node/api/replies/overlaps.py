"""Replies about overlaps and checkouts."""

from collections.abc import Sequence
from typing import TypedDict


class Overlap(TypedDict):
    id: str
    path: str
    level: str
    person: str
    session: str | None
    branch: str | None
    intent: str | None
    lines: Sequence[tuple[int, int]]
    function: str | None
    online: bool
    age_s: int | None
    advice: str | None
    kind: str
    symbol: str | None
    source: str
    why: str | None  # How two different paths conflict.
    command: str | None  # Brings in work that has landed.
    fetched: bool  # This clone has that work.
    state: str  # Of the other work.
    commit: str | None
    agent: str  # What the other side's agent is doing.
    dormant: bool
    pending: bool  # The edit that would cause it has not been made.
    action: str | None
    their_action: str | None


class User(TypedDict):
    path: str
    line: int
    name: str
    test: bool
    sure: bool  # Otherwise only the name matches: it is a member of a type that is not known.


class OthersUser(User):
    person: str
    branch: str | None


class Impact(TypedDict):
    path: str
    name: str | None
    users: list[User]
    others: list[OthersUser]  # New uses in others' unmerged work.
    complete: bool


class CheckedBranches(TypedDict):
    ok: bool
    branch: str
    base: str | None
    compared: int
    overlaps: list[Overlap]
    unsure: list[Overlap]  # Both change the file, and its lines cannot be compared.
    blind_spots: list[str]


class ShownOverlap(Overlap):
    diff: str | None
    reason: str | None  # Why there is no diff.


class AwaitedOverlap(Overlap):
    outcome: str


class Checkout(TypedDict):
    path: str
    branch: str | None
    files: int
    changed: str | None
    dormant: bool
    retired: bool
    sessions: list[str]
