"""Requests about rescue copies."""

from node.api import replies
from node.api.requests.common import Request


class ListRescues(Request[list[replies.Rescue]], frozen=True): ...


class ShowRescue(Request[replies.WholeRescue], frozen=True):
    id: str


class RestoreRescue(Request[replies.Restored], frozen=True):
    id: str
    paths: tuple[str, ...] = ()


class PruneRescues(Request[list[replies.Rescue]], frozen=True):
    ids: tuple[str, ...]
    days: int


class AllowRescue(Request[replies.Allowed], frozen=True):
    """Repeats the session and command that the person was shown, so that no other is allowed by mistake."""

    id: str
    session: str
    command: str
