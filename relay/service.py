"""What the relay does with one connection: answer its HTTP request, log it in, and serve it."""

import logging
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

import trio
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.trio.server import ServerConnection

from protocol.codec import encode
from protocol.errors import PeerViolation
from protocol.limits import RELAY_VERSIONS
from protocol.relaying import ROOMS_PATH, Ack, Allow, Bye, Challenge, Login, Packet, Post, read_as_relay
from relay.admission import Admission
from relay.devices import Device
from relay.errors import RelayError
from relay.jobs import JobQueue
from relay.limits import BYE_TIMEOUT_S, LOGIN_TIMEOUT_S, Limits
from relay.mail import DeviceMail
from relay.metrics import Metrics
from relay.rooms import Rooms
from relay.wire import Wire

log = logging.getLogger(__name__)

ROOM_IN_PATH = re.compile(rf"{ROOMS_PATH}[0-9a-f]{{32}}\Z")
NO_STORE = "This relay cannot use its store. Try again later.\n"


@dataclass(frozen=True, slots=True)
class Backend:
    """Where presence and mail are kept. A device uses one backend for the whole of its connection."""

    rooms: Rooms
    storage: JobQueue


class Service:
    def __init__(self, admission: Admission, limits: Limits, metrics: Metrics) -> None:
        self.closing = False
        self.backend: Backend | None = None  # None while a shared store is out of use.
        self._admission = admission
        self._limits = limits
        self._metrics = metrics
        self._connections = 0

    def answer_http(self, wire: ServerConnection, request: Request) -> Response | None:
        """Answer a plain HTTP request or refuse a connection. Return None to let the WebSocket open."""
        path = request.path.partition("?")[0]
        if path.endswith("/health"):
            if not self.backend:
                return wire.respond(HTTPStatus.SERVICE_UNAVAILABLE, NO_STORE)
            return wire.respond(HTTPStatus.OK, "ok\n")
        if path == "/metrics":  # Not under a prefix, so that a proxy can keep it private.
            response = wire.respond(HTTPStatus.OK, self._metrics.render(self._gauges()))
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = "text/plain; version=0.0.4; charset=utf-8"
            return response
        if not ROOM_IN_PATH.search(request.path):
            return wire.respond(
                HTTPStatus.NOT_FOUND, "This is a brain-net relay. Use it with `brain-net team relay`.\n"
            )
        if not self.backend:
            return wire.respond(HTTPStatus.SERVICE_UNAVAILABLE, NO_STORE)
        if self._connections >= self._limits.max_connections:
            self._metrics.count("dismissals", "full")
            return wire.respond(HTTPStatus.SERVICE_UNAVAILABLE, "This relay is full. Try again later.\n")
        return None

    async def attend(self, wire: ServerConnection) -> None:
        assert isinstance(wire, Wire)
        self._connections += 1
        try:
            with suppress(ConnectionClosed):
                await self._attend(wire)
        except Exception:
            log.exception("a connection ended on a fault of the relay")
        finally:
            self._connections -= 1
            wire.abandon()

    def dismiss_everyone(self) -> None:
        for device in self.backend.rooms.devices() if self.backend else ():
            device.dismiss("shutdown")

    async def _attend(self, wire: Wire) -> None:
        backend = self.backend
        outcome = await self._log_in(wire, backend) if backend else Bye("shutdown")
        if isinstance(outcome, Bye):
            self._metrics.count("logins", outcome.reason)
            with trio.move_on_after(BYE_TIMEOUT_S):
                await wire.send(encode(outcome))
                await wire.aclose()
            return
        assert backend
        device, rooms = outcome, backend.rooms
        self._metrics.count("logins", "ready")
        wire.stream.logged_in = True
        try:
            mail = DeviceMail(device, backend.storage, self._metrics, rooms.announce_mail)
            mail.deliver()
            with device.scope:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(device.write_to, wire)
                    with suppress(ConnectionClosed):
                        await self._read(wire, device, rooms, mail)
                    nursery.cancel_scope.cancel()
        finally:
            device.dismissed = True
            device.discard_queue()
            rooms.leave(device)

    async def _log_in(self, wire: Wire, backend: Backend) -> Device | Bye:
        """A device that is returned is in its room, and the caller must make it leave."""
        assert wire.request
        room, nonce, login = bytes.fromhex(wire.request.path.rpartition("/")[2]), secrets.token_bytes(32), None
        try:
            began = await backend.rooms.begin_login()
        except RelayError:
            return Bye("shutdown")
        with trio.move_on_after(LOGIN_TIMEOUT_S), suppress(PeerViolation):
            await wire.send(encode(Challenge(RELAY_VERSIONS, nonce)))
            login = read_as_relay(await wire.recv())
        if not isinstance(login, Login):
            return Bye("login")
        if reason := self._admission.objection(login, room, nonce):
            return Bye(reason)
        if self.closing:
            return Bye("shutdown")
        if self._connections > self._limits.max_connections:
            return Bye("full")
        device = Device(room, login.key, self._metrics)
        reason = await backend.rooms.enter(device, backend.storage.epoch, began)
        return Bye(reason) if reason else device

    async def _read(self, wire: Wire, device: Device, rooms: Rooms, mail: DeviceMail) -> None:
        while True:
            data = await wire.recv()
            if device.dismissed:
                continue  # Closing with bytes unread would reset the connection, and might lose the Bye.
            try:
                match read_as_relay(data):
                    case Packet() as packet:
                        await rooms.forward(device, packet)
                    case Post() | Ack() | Allow() as message:
                        await mail.take(message, len(data))
                    case Login():
                        raise PeerViolation("a second login")
            except PeerViolation:
                device.dismiss("violation")

    def _gauges(self) -> dict[str, int]:
        backend = self.backend
        return {
            "connections": self._connections,
            "devices": len(backend.rooms.devices()) if backend else 0,
            "rooms": len(backend.rooms) if backend else 0,
            "queued_bytes": self._metrics.queued_bytes,
            "stored_bytes": backend.storage.stored_bytes if backend else 0,
            "store_up": int(backend is not None),
        }
