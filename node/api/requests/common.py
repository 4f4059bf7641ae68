"""The base of every request."""

from typing import Generic, TypeVar

import msgspec

Reply = TypeVar("Reply")


class Request(msgspec.Struct, Generic[Reply], frozen=True, tag=True):
    """Each subclass names the type of its reply. Its own name is its tag on the socket, and its dashboard route."""
