"""Requests about the node, who is at work, and what has happened."""

from node.api import replies
from node.api.requests.common import Request


class Ping(Request[replies.Node], frozen=True):
    """Answered once the network has caught up with the settings."""


class AwaitChange(Request[replies.Version], frozen=True):
    since: int | None = None  # The version in the last answer.


class Status(Request[replies.Status], frozen=True): ...


class ListActivity(Request[replies.ForPage], frozen=True):
    limit: int = 50
    kinds: tuple[str, ...] = ()


class CountUse(Request[replies.ForPage], frozen=True): ...


class CountInterruptions(Request[replies.ForPage], frozen=True): ...
