"""Requests about overlaps and checkouts."""

from node.api import replies
from node.api.requests.common import Request


class ListOverlaps(Request[list[replies.Overlap]], frozen=True):
    dismissed: bool = False


class ShowImpact(Request[replies.Impact], frozen=True):
    path: str
    name: str = ""


class ShowOverlap(Request[replies.ShownOverlap], frozen=True):
    id: str


class AwaitOverlap(Request[replies.AwaitedOverlap], frozen=True):
    id: str
    timeout_s: float


class ProceedWithOverlap(Request[replies.Overlap], frozen=True):
    id: str


class RestoreOverlap(Request[replies.Overlap], frozen=True):
    id: str


class ListCheckouts(Request[list[replies.Checkout]], frozen=True): ...


class RetireCheckout(Request[replies.Checkout], frozen=True):
    path: str = "."


class ListStrips(Request[replies.ForPage], frozen=True): ...


class ListCollisions(Request[replies.ForPage], frozen=True): ...


class DismissOverlap(Request[replies.Overlap], frozen=True):
    id: str
