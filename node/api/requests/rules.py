"""Requests about rules."""

from node.api import replies
from node.api.requests.common import Request


class ListRules(Request[replies.Rules], frozen=True): ...


class ProposeRule(Request[replies.ProposedRule], frozen=True):
    kind: str = ""  # The rule's type.
    card: str = ""
    decision: str = ""
    files: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    only_new: bool = False
    text: str = ""
    pattern: str = ""
    listed_in: str = ""
    function: str = ""
    lines: str = ""


class ProposeImportedLocks(Request[list[replies.ProposedRule]], frozen=True): ...
