"""A device that is logged in, and the queue of what it is owed. Queueing never waits, so no sender is stalled."""

from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress

import trio
from websockets.exceptions import ConnectionClosed

from protocol.codec import encode
from protocol.limits import STREAM_WINDOW_BYTES
from protocol.relaying import Bye, Packet, ToDevice
from relay.limits import (
    ALL_QUEUES_MAX_BYTES,
    BYE_TIMEOUT_S,
    CUTS_QUEUED_MAX,
    OWN_QUEUE_MAX_BYTES,
    PACKET_QUEUE_MAX_BYTES,
    PAIR_QUEUE_MAX_BYTES,
    QUEUED_COST_BYTES,
)
from relay.metrics import Metrics
from relay.wire import Wire

RELAY = b""  # In place of a sender's key.


class Device:
    def __init__(self, room: bytes, key: bytes, metrics: Metrics) -> None:
        self.room = room
        self.key = key
        self.dismissed = False
        self.scope = trio.CancelScope()  # Covers the tasks that read from it and write to it.
        self.on_mail: Callable[[], None] = lambda: None  # Called when its mailbox has a new letter.
        self._metrics = metrics
        self._queue: deque[tuple[bytes, bytes]] = deque()
        self._bytes = 0
        self._bytes_from: Counter[bytes] = Counter()
        self._cut: dict[bytes, set[int]] = {}  # Streams closed for lack of room, by sender.
        self._writer = trio.lowlevel.ParkingLot()

    def tell(self, message: ToDevice) -> None:
        """Queue one of the relay's own messages. None can be skipped, so a device that lets them pile up is dropped."""
        if self.dismissed:
            return
        if self._bytes_from[RELAY] > OWN_QUEUE_MAX_BYTES:
            self.discard_queue()
            self.dismiss("slow")
        else:
            self._put(RELAY, encode(message))

    def offer(self, packet: Packet) -> bool:
        """Queue a packet from `packet.peer`. If there is no room, close its stream at this end and return False."""
        sender = packet.peer
        if self.dismissed or packet.stream in self._cut.get(sender, ()):
            return False
        if self._has_room_for(sender):
            self._put(sender, encode(packet))
            return True
        if not packet.opens and len(self._cut.get(sender, ())) < CUTS_QUEUED_MAX:
            self._cut.setdefault(sender, set()).add(packet.stream)
            self._put(sender, encode(Packet(sender, packet.stream, closes=True)))
        return False

    def dismiss(self, reason: str) -> None:
        if not self.dismissed:
            self.dismissed = True
            self._metrics.count("dismissals", reason)
            self._put(RELAY, encode(Bye(reason)))
            self.scope.deadline = trio.current_time() + BYE_TIMEOUT_S

    async def write_to(self, wire: Wire) -> None:
        with suppress(ConnectionClosed):
            while self._queue or not self.dismissed:
                if self._queue:
                    await wire.send(self._take())
                else:
                    await self._writer.park()
            await wire.aclose()

    def discard_queue(self) -> None:
        while self._queue:
            self._take()

    def _has_room_for(self, sender: bytes) -> bool:
        crowded = self._metrics.queued_bytes > ALL_QUEUES_MAX_BYTES
        most = STREAM_WINDOW_BYTES if crowded else PACKET_QUEUE_MAX_BYTES
        return self._bytes_from[sender] < PAIR_QUEUE_MAX_BYTES and self._bytes - self._bytes_from[RELAY] < most

    def _put(self, sender: bytes, message: bytes) -> None:
        self._queue.append((sender, message))
        self._account(sender, len(message) + QUEUED_COST_BYTES)
        self._writer.unpark()

    def _take(self) -> bytes:
        sender, message = self._queue.popleft()
        self._account(sender, -len(message) - QUEUED_COST_BYTES)
        if not self._bytes_from[sender]:
            del self._bytes_from[sender]
            self._cut.pop(sender, None)
        return message

    def _account(self, sender: bytes, change: int) -> None:
        self._bytes += change
        self._bytes_from[sender] += change
        self._metrics.queued_bytes += change
