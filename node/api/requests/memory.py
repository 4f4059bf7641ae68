"""Requests about cards, suggestions and restore points."""

from node.api import replies
from node.api.requests.common import Request


class InitMemory(Request[replies.Initialised], frozen=True): ...


class Remember(Request[replies.Saved], frozen=True):
    text: str
    kind: str = ""
    scope: str = ""
    area: str = ""
    priority: int = 0
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    closes: tuple[str, ...] = ()
    cleared: tuple[str, ...] = ()


class AskMemory(Request[list[replies.Card]], frozen=True):
    question: str
    limit: int = 5
    kind: str = ""
    as_of: str | None = None
    history: bool = False
    all_projects: bool = False


class ListCards(Request[list[replies.Card]], frozen=True):
    kind: str = ""
    area: str = ""
    author: str = ""
    since: str = ""
    status: str = "current"
    limit: int = 20


class Challenge(Request[replies.Objections], frozen=True):
    claim: str


class ShowCard(Request[replies.WholeCard], frozen=True):
    id: str
    is_use: bool = True  # False from the dashboard, whose repeated reads must not raise the card in briefs.


class BrowseCards(Request[replies.ForPage], frozen=True):
    """An empty filter matches every card."""

    query: str = ""
    status: str = ""
    kind: str = ""
    area: str = ""
    scope: str = ""
    author: str = ""
    dispute: str = ""
    as_of: str = ""
    offset: int = 0
    limit: int = 25


class ShowCardContext(Request[replies.ForPage], frozen=True):
    """The texts of the cards that one names, and why this person may not forget it."""

    id: str


class ListForgotten(Request[replies.ForPage], frozen=True):
    """The forgotten cards that this machine can still bring back."""


class GraphCards(Request[replies.ForPage], frozen=True):
    known: str = ""  # The `mark` of the last reply. If nothing has changed since, only the mark is sent.


class ForgetCard(Request[replies.Forgot], frozen=True):
    id: str
    purge: bool = False


class UndoForget(Request[replies.Unforgotten], frozen=True):
    id: str


class CaptureCommit(Request[list[str]], frozen=True):
    """Save the reasons in the latest commit's message as cards. The reply is their ids."""


class IndexCards(Request[replies.Index], frozen=True):
    reads_files: bool = False
    wait_s: float = 0


class Garden(Request[replies.Garden], frozen=True): ...


class Propose(Request[replies.Proposed], frozen=True): ...


class ListSuggestions(Request[list[replies.Suggestion]], frozen=True): ...


class ApplySuggestions(Request[list[replies.Suggestion]], frozen=True):
    ids: tuple[str, ...]


class DismissSuggestions(Request[list[replies.Suggestion]], frozen=True):
    ids: tuple[str, ...]


class UndoSuggestions(Request[list[replies.Suggestion]], frozen=True):
    ids: tuple[str, ...]


class ListBrokenCards(Request[list[str]], frozen=True): ...


class Brief(Request[replies.Brief], frozen=True): ...


class BriefPullRequest(Request[replies.PullRequestBrief], frozen=True):
    base: str


class ImportMemory(Request[replies.Import], frozen=True):
    path: str


class ExportMemory(Request[replies.ExportPage], frozen=True):
    after: int = 0  # The `after` of the previous page.


class ExportAgentsMd(Request[replies.AgentsMd], frozen=True): ...


class ReportOutcome(Request[replies.Outcomes], frozen=True):
    id: str
    has_worked: bool


class ListRestorePoints(Request[list[replies.RestorePoint]], frozen=True): ...


class RestorePoint(Request[replies.Restoration], frozen=True):
    id: str
    drops_newer: bool = False


class UndoRestore(Request[replies.Restoration], frozen=True): ...
