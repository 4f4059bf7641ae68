"""One logged-in device's dealings with the mailboxes: what it posts, and the window of what it is sent."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import trio

from protocol.relaying import Ack, Allow, Mail, Post, Posted
from relay.devices import Device
from relay.jobs import JobQueue, Outcome, Work
from relay.limits import JOBS_MAX, JOBS_MAX_BYTES, MAIL_WINDOW, MAIL_WINDOW_BYTES
from relay.metrics import Metrics

T = TypeVar("T")


class DeviceMail:
    def __init__(
        self, device: Device, storage: JobQueue, metrics: Metrics, announce: Callable[[bytes, bytes], None]
    ) -> None:
        """`announce` is given the room and the key for which there is new mail."""
        self._device = device
        self._storage = storage
        self._metrics = metrics
        self._announce = announce
        self._jobs = self._job_bytes = 0
        self._reader = trio.lowlevel.ParkingLot()
        self._unacknowledged: dict[int, int] = {}  # The size of each letter, by its serial.
        self._last_sent = 0
        self._fetching = False
        self._may_have_more = False
        device.on_mail = self.deliver

    async def take(self, message: Post | Ack | Allow, size: int) -> None:
        """Queue a message's work for the database. Waits only while this device has too much queued there."""
        while self._jobs >= JOBS_MAX or self._job_bytes >= JOBS_MAX_BYTES:
            await self._reader.park()
        room, key = self._device.room, self._device.key
        match message:
            case Post() as post:
                self._submit(size, lambda boxes, now: boxes.post(room, key, post, now), partial(self._posted, post))
            case Allow() as allow:
                self._submit(size, lambda boxes, now: boxes.allow(room, key, allow, now), self._allowed)
            case Ack(serial):
                self._submit(size, lambda boxes, _: boxes.acknowledge(room, key, serial), self._acknowledged)
                if self._unacknowledged.pop(serial, None) is not None:
                    self.deliver()

    def deliver(self) -> None:
        """Send waiting mail until the window is full."""
        count = MAIL_WINDOW - len(self._unacknowledged)
        size = MAIL_WINDOW_BYTES - sum(self._unacknowledged.values())
        self._may_have_more = True  # A fetch that is under way may miss a letter that another relay has just stored.
        if self._fetching or self._device.dismissed or count <= 0 or size <= 0:
            return
        self._fetching, self._may_have_more = True, False
        room, key, after = self._device.room, self._device.key, self._last_sent
        self._storage.submit(
            lambda boxes, now: boxes.waiting(room, key, after=after, count=count, size=size, now=now), self._fetched
        )

    def _submit(self, size: int, work: Work[T], then: Callable[[T | None], None]) -> None:
        def done(result: T | None) -> None:
            self._jobs -= 1
            self._job_bytes -= size
            self._reader.unpark()
            then(result)

        self._jobs += 1
        self._job_bytes += size
        self._storage.submit(work, done)

    def _posted(self, post: Post, outcome: Outcome | None) -> None:
        outcome = outcome or "full"  # When the disk fails, too, the sender keeps it and tries again.
        self._metrics.count("posts", outcome)
        self._device.tell(Posted(post.to, post.id, outcome))
        if outcome == "stored":
            self._announce(self._device.room, post.to)

    def _allowed(self, kept: bool | None) -> None:
        if not kept:
            self._metrics.count("drops", "list")

    def _acknowledged(self, deleted: int | None) -> None:
        self._metrics.count("mail", "acknowledged", by=deleted or 0)

    def _fetched(self, letters: list[Mail] | None) -> None:
        self._fetching = False
        if letters:
            for letter in letters:
                self._unacknowledged[letter.serial] = len(letter.box)
                self._device.tell(letter)
            self._last_sent = letters[-1].serial
            self._metrics.count("mail", "sent", by=len(letters))
        if letters != [] or self._may_have_more:
            self.deliver()
