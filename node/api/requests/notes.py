"""Requests about notes."""

from typing import Annotated

import msgspec

from node.api import replies
from node.api.requests.common import Request


class Send(Request[replies.Sent], frozen=True):
    to: str
    text: str
    reply_to: str | None = None


class Inbox(Request[list[replies.ReceivedNote]], frozen=True):
    wait_s: float = 0


class Outbox(Request[list[replies.SentNote]], frozen=True): ...


class ListThreads(Request[replies.ForPage], frozen=True): ...


class CountNewNotes(Request[replies.ForPage], frozen=True):
    since: Annotated[int, msgspec.Meta(ge=0, le=replies.LAST_INSTANT_MS)] = 0  # The `newest` of an earlier reply.


class ListMuted(Request[list[replies.Muting]], frozen=True): ...


class Mute(Request[replies.Muting], frozen=True):
    person: str


class Unmute(Request[replies.Muting], frozen=True):
    person: str
