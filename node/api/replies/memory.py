"""Replies about cards, suggestions and restore points."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict


class WrittenCard(TypedDict):
    id: str
    kind: str
    text: str
    scope: str
    author: str | None  # Only the card's own claim.
    signer: str | None  # Proved by a signature. Null for a version that only a file has.
    created: str
    host: str | None
    branch: str | None
    area: str | None
    priority: int
    tags: Sequence[str]
    files: Sequence[str]
    evidence: Sequence[str]
    supersedes: Sequence[str]
    closes: Sequence[str]
    links: Sequence[str]
    source_id: str | None
    details: dict[str, str]


class Card(WrittenCard):
    status: str
    superseded_by: list[str]
    closed_by: list[str]
    unmerged: bool
    disputed: bool
    disputed_by: list[str]
    overridden_by: list[str]
    changed_files: list[str]
    worked: int
    failed: int


class CorrectedCard(Card):
    later: list[Card]


class WholeCard(CorrectedCard):
    file: str | None
    earlier: list[Card]
    uses: list["Use"]


class Saved(TypedDict):
    id: str
    kind: str
    scope: str
    new: bool
    file: str | None
    superseded: list[str]
    closed: list[str]
    similar: list[str]
    contradicts: list[str]
    cards: dict[str, WrittenCard]  # Those four lists' cards, by id.


Use = TypedDict("Use", {"who": str, "host": str | None, "how": str, "at": str})
Initialised = TypedDict("Initialised", {"folder": str, "created": bool, "written": int})
Objections = TypedDict("Objections", {"found": bool, "reversals": list[CorrectedCard], "standing": list[Card]})
Forgot = TypedDict("Forgot", {"id": str, "files": list[str], "purged": bool, "agents_md": bool, "revived": list[str]})
Unforgotten = TypedDict("Unforgotten", {"id": str, "was": str})
Index = TypedDict("Index", {"cards": int, "embedded": int, "problem": str | None})
CardGroup = TypedDict("CardGroup", {"size": int, "cards": list[Card], "about": NotRequired[str]})
Brief = TypedDict("Brief", {"files": list[str], "rules": list[Card], "questions": list[Card], "cards": list[Card]})
PullRequestBrief = TypedDict(
    "PullRequestBrief", {"base": str, "merge_base": str, "files": list[str], "cards": list[Card], "left_out": int}
)
Skip = TypedDict("Skip", {"item": str, "reason": str})
Import = TypedDict(
    "Import",
    {"imported": int, "skipped": int, "scopes": dict[str, int], "already_here": int, "skipped_items": list[Skip]},
)
ExportPage = TypedDict("ExportPage", {"lines": str, "after": int | None})
AgentsMd = TypedDict("AgentsMd", {"path": str, "changed": bool, "rules": int, "pitfalls": int})


class Suggestion(TypedDict):
    id: str
    state: str
    about: str
    scope: str
    kind: str
    priority: int
    directive: str
    model: str
    sources: list[Card]
    card: str | None


Proposed = TypedDict("Proposed", {"answered": int, "left": int, "suggestions": list[Suggestion]})


class Garden(TypedDict):
    cards: int
    totals: dict[str, int]
    duplicates: list[CardGroup]
    contradictions: list[CardGroup]
    disputes: list[CardGroup]
    stale: list[Card]
    clusters: list[CardGroup]
    failing: list[Card]
    unused: list[Card]
    broken: list[str]


RestorePoint = TypedDict("RestorePoint", {"id": str, "created": str, "reason": str, "cards": int, "bytes": int})
Restoration = TypedDict("Restoration", {"id": str, "restored": list[str], "dropped": list[str]})
Outcomes = TypedDict("Outcomes", {"id": str, "worked": int, "failed": int})
