"""Replies about the node, who is at work, and what has happened."""

from collections.abc import Sequence
from typing import TypedDict

from node.api.replies.projects import Project
from node.api.replies.teams import Device, Membership

Node = TypedDict("Node", {"pid": int, "version": str, "folder": str})
Version = TypedDict("Version", {"version": int})


class Session(TypedDict):
    address: str
    person: str
    host: str
    branch: str | None
    intent: str | None
    files: Sequence[str]
    local: bool
    state: str
    active: str | None
    project: str


class Status(TypedDict):
    node: Node
    mode: str
    reason: str | None
    detail: str | None
    discovery_problem: str | None
    addresses: list[str]
    person: str
    project: Project
    teams: list[Membership]
    peers: list[Device]
    kin: list[Device]  # Those that have a repository with the same first commit under another identity.
    sessions: list[Session]
    blind_spots: list[str]  # What cannot be compared in this checkout, each with the reason and the remedy.
    late_checks: int  # Tool calls of the last 7 days that could be checked only after they ran.
