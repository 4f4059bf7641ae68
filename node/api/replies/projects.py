"""Replies about projects, and what teammates see of them."""

from collections.abc import Sequence
from typing import TypedDict

Project = TypedDict("Project", {"identity": str, "source": str, "team": str | None, "sharing": str})
SharedNote = TypedDict("SharedNote", {"id": str, "to": str, "text": str})
_SeenBy = TypedDict("_SeenBy", {"with": list[str]})
# Sessions and footprints are given whole, as the protocol has them. Only the keys that a command reads are named.
SharedSession = TypedDict(
    "SharedSession", {"name": str, "host": str, "branch": str, "intent": str, "files": list[str], "edited": list[str]}
)
SharedFile = TypedDict("SharedFile", {"path": str, "hunks": list[dict[str, int]]})
Concern = TypedDict("Concern", {"path": str, "action": str | None})


class Footprint(TypedDict):
    branch: str
    base: str
    commits: list[str]
    changes: list[SharedFile]
    concerns: list[Concern]


class ListedProject(Project):
    folders: list[str]
    checkouts: list[str]  # Worktrees too.


class WorkContents(TypedDict):
    bytes: int
    commits: int
    file_count: int
    files: Sequence[str]  # The first of them.
    left_out_count: int
    left_out: Sequence[str]


SharedWork = TypedDict("SharedWork", {"handoff": str, "expires": str, "contents": WorkContents})


class Shared(Project, _SeenBy):
    footprints: list[Footprint]
    branches: list[Footprint]  # Of local branches that are not checked out.
    sessions: list[SharedSession]
    ended_sessions: Sequence[str]
    notes: list[SharedNote]
    cards: int
    team_cards: int
    share_changes: bool
    handoff_work: list[SharedWork]
