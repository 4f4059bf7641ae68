"""The queue of work for the mailboxes, wherever they are kept. Work is done, and answered, in the order it came."""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

import trio

from protocol.relaying import Allow, Mail, Post
from relay.limits import SWEEP_MAX_ROWS, SWEEP_S
from relay.metrics import Metrics

T = TypeVar("T")
Outcome = Literal["stored", "full", "refused"]
Answer: TypeAlias = T | Awaitable[T]  # SQLite answers at once, in its thread. A shared store answers later.


class AnyMailboxes(Protocol):
    """What `relay.mailboxes` does in SQLite, and `relay.shared.mailboxes` in Valkey or Redis."""

    def stored_bytes(self) -> Answer[int]: ...
    def post(self, room: bytes, sender: bytes, post: Post, now: int) -> Answer[Outcome]: ...
    def acknowledge(self, room: bytes, key: bytes, serial: int) -> Answer[int]: ...
    def allow(self, room: bytes, owner: bytes, allow: Allow, now: int) -> Answer[bool]: ...
    def expire(self, now: int) -> Answer[int]: ...
    def waiting(
        self, room: bytes, key: bytes, *, after: int, count: int, size: int, now: int
    ) -> Answer[list[Mail]]: ...


Work = Callable[[AnyMailboxes, int], Answer[T]]  # Given the time in milliseconds.
Job = tuple[Work[Any], Callable[[Any], None]]


class JobQueue:
    """A subclass takes batches from the queue and does them."""

    epoch: bytes

    def __init__(self, metrics: Metrics) -> None:
        self.stored_bytes = 0
        self._metrics = metrics
        self._jobs: deque[Job] = deque()
        self._worker = trio.lowlevel.ParkingLot()

    def submit(self, work: Work[T], then: Callable[[T | None], None]) -> None:
        """`then` runs on the event loop, with None if the work failed. Callers bound what they submit."""
        self._jobs.append((work, then))
        self._worker.unpark()

    async def flush(self) -> None:
        done = trio.Event()
        self.submit(lambda boxes, _: boxes.stored_bytes(), lambda _: done.set())
        await done.wait()

    async def sweep_now_and_then(self) -> None:
        while True:
            self._sweep()
            await trio.sleep(SWEEP_S)

    async def _next_batch(self, most: int) -> list[Job]:
        if not self._jobs:
            await self._worker.park()
        return [self._jobs.popleft() for _ in range(min(len(self._jobs), most))]

    def _sweep(self) -> None:
        self.submit(lambda boxes, now: boxes.expire(now), self._swept)

    def _swept(self, expired: int | None) -> None:
        self._metrics.count("mail", "expired", by=expired or 0)
        if expired == SWEEP_MAX_ROWS:
            self._sweep()
