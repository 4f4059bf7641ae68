"""Rooms whose devices are at several relays, for as long as one connection to the store lasts.

The store decides who is in a room, and its notices arrive in the order of its decisions. From them, this relay keeps
a copy of each room in which it has a device. A packet for a device elsewhere is published on that relay's channel.
"""

from dataclasses import dataclass, field

import trio
from msgspec.structs import replace

from protocol.codec import encode
from protocol.relaying import Left, Packet, read_as_relay
from relay.devices import Device
from relay.limits import Limits
from relay.metrics import Metrics
from relay.rooms import Rooms
from relay.shared.dataset import Dataset
from relay.shared.notices import LOGIN_BYTES, MEMBER, Kind, Notice, channel_of, new_login_id, read_notice
from relay.shared.outbox import Outbox


@dataclass(slots=True)
class _PendingLogin:
    """A device whose login the store has yet to decide."""

    device: Device
    refusal: str | None = "shutdown"
    decided: trio.Event = field(default_factory=trio.Event)


class SharedRooms(Rooms):
    def __init__(self, dataset: Dataset, relay: bytes, limits: Limits, metrics: Metrics) -> None:
        super().__init__(limits, metrics)
        self.outbox = Outbox()
        self._dataset = dataset
        self._relay = relay
        self._is_closed = False
        self._pending: dict[bytes, _PendingLogin] = {}  # By login.
        self._logins: dict[Device, bytes] = {}
        self._elsewhere: dict[bytes, dict[bytes, bytes]] = {}  # The logins at other relays, by room and key.

    async def begin_login(self) -> int:
        return await self._dataset.connection.time_us()

    async def enter(self, device: Device, epoch: bytes, began: int) -> str | None:
        if self._is_closed:
            return "shutdown"
        login, most = new_login_id(self._relay), (self._limits.max_rooms, self._limits.max_devices)
        pending = self._pending[login] = _PendingLogin(device)
        self.outbox.add(self._dataset.run(bool, "enter", device.room, device.key, login, began, *most))
        with trio.CancelScope(shield=True):  # Or the device could be admitted after it has left. `close` ends this.
            await pending.decided.wait()
        return pending.refusal

    def leave(self, device: Device) -> None:
        if (login := self._logins.get(device)) and not self._is_closed:
            self.outbox.add(self._dataset.run(bool, "leave", device.room, device.key, login))
        super().leave(device)

    async def forward(self, sender: Device, packet: Packet) -> None:
        if packet.peer in self._elsewhere.get(sender.room, ()):
            await self.outbox.wait_for_space()
        if sender.dismissed:
            return
        if login := self._elsewhere[sender.room].get(packet.peer):
            body = self._logins[sender] + encode(replace(packet, peer=sender.key))
            self._publish(Notice(Kind.PACKET, sender.room, packet.peer, login, body))
        else:
            await super().forward(sender, packet)

    def close(self) -> None:
        """Notices may be lost from now on, so every device must log in again. That ends all of their streams."""
        self._is_closed = True
        for pending in self._pending.values():
            pending.decided.set()
        for device in self.devices():
            device.dismiss("shutdown")

    def take(self, message: bytes) -> None:
        notice = read_notice(message)
        match notice.kind:
            case Kind.ENTERED | Kind.DECLINED:
                self._take_decision(notice)
            case Kind.ARRIVED if notice.room in self._elsewhere:
                self._elsewhere[notice.room][notice.key] = notice.login
                self._announce_arrival(notice.room, notice.key)
            case Kind.LEFT if self._elsewhere.get(notice.room, {}).pop(notice.key, None):
                self._tell_room(notice.room, Left(notice.key))
            case Kind.MAIL:
                self.announce_mail(notice.room, notice.key)
            case Kind.PACKET | Kind.UNDELIVERED:
                self._take_packet(notice)

    def _take_decision(self, notice: Notice) -> None:
        pending = self._pending.pop(notice.login)
        if notice.kind is Kind.ENTERED:
            # The store may still list a device that has just left this relay.
            others = {key: login for key, login in MEMBER.iter_unpack(notice.body) if not login.startswith(self._relay)}
            self._admit(pending.device, self._dataset.epoch, others)
            self._elsewhere[notice.room] = others
            self._logins[pending.device] = notice.login
            pending.refusal = None
        else:
            pending.refusal = notice.body.decode()
        pending.decided.set()

    def _take_packet(self, notice: Notice) -> None:
        senders_login, packet = notice.body[:LOGIN_BYTES], read_as_relay(notice.body[LOGIN_BYTES:])
        assert isinstance(packet, Packet)
        receiver = self.find(notice.room, notice.key)
        if (
            not receiver
            or self._logins[receiver] != notice.login
            or self._elsewhere[notice.room].get(packet.peer) != senders_login
        ):
            self._metrics.count("drops", "absent")  # One login is over, and `left` or `arrived` ends the stream.
        elif notice.kind is Kind.UNDELIVERED:
            receiver.tell(packet)
        elif not self._offer(receiver, packet) and not packet.closes:
            body = notice.login + encode(Packet(notice.key, packet.stream, closes=True))
            self._publish(Notice(Kind.UNDELIVERED, notice.room, packet.peer, senders_login, body))

    def _publish(self, notice: Notice) -> None:
        message = notice.encode()
        self.outbox.add(self._dataset.connection.send(int, b"PUBLISH", channel_of(notice.login), message), len(message))

    def _remove(self, device: Device) -> None:
        super()._remove(device)
        del self._logins[device]
        if device.room not in self._rooms:
            del self._elsewhere[device.room]
