"""Replies about handoffs, drafts and tasks."""

from collections.abc import Sequence
from typing import TypedDict, final

from node.api.replies.projects import WorkContents

Commit = TypedDict("Commit", {"id": str, "subject": str})
Preview = TypedDict("Preview", {"id": str, "text": str, "files": Sequence[str], "branch": str, "seen": str})
WaitingNote = TypedDict("WaitingNote", {"id": str, "from": str, "text": str, "sent": str})


class Draft(TypedDict):
    cause: str
    failure: str | None
    folder: str
    uncommitted: Sequence[str] | None
    stashed: Sequence[str] | None
    unmerged: Sequence[str] | None
    commits: list[Commit] | None
    last_words: str | None
    resume: str | None


class Work(TypedDict):
    state: str
    contents: WorkContents | None  # Null until this device can read them.
    expires: str | None
    branch: str | None  # Only from a take: the branch that has the work,
    problem: str | None  # or why there is none.


class WorkPreview(TypedDict):
    folder: str
    branch: str
    readers: list[str]
    files: list[str]
    commits: list[Commit]
    bytes: int
    left_out: dict[str, str]  # Each path with the reason.
    remarks: list[str]
    seen: str


@final
class Handoff(TypedDict):
    id: str
    state: str
    drafted: bool
    task: str
    done: str | None
    next: Sequence[str]
    verify: str | None
    files: Sequence[str]
    branch: str | None
    author: str
    host: str | None
    created: str
    taken_by: str | None
    only_local: str | None
    work: Work | None
    draft: Draft | None  # Null for a handoff that has been saved as a card.


class EndedSession(TypedDict):
    name: str
    host: str
    branch: str | None
    intent: str | None
    ended: str
    draft: str | None
    notes: list[WaitingNote]
    resume: str | None
    command: Sequence[str] | None
    folder: str | None


class Task(TypedDict):
    id: str
    state: str  # ready, waiting, taken, done or dropped.
    task: str
    phase: str | None
    files: Sequence[str]
    verify: str | None
    after: Sequence[str]
    waits_for: list[str]
    author: str
    created: str
    taken_by: str | None
    also_taken_by: list[str]
    left: str | None  # What its last taker said on giving it back.
    done_by: str | None
    commit: str | None
    branch: str | None  # Of that commit.
