"""Reach a relay, through a proxy if there is one, and log in. Each way to fail gets words for a person."""

import logging
import ssl
from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio
import truststore
from websockets.exceptions import InvalidProxy, InvalidStatus, ProxyError, WebSocketException
from websockets.proxy import get_proxy
from websockets.trio.client import ClientConnection, connect
from websockets.uri import parse_uri

from node.base.settings import Settings
from node.net.relays.connection import RelayConnection, SentAway
from protocol import relaying
from protocol.codec import encode
from protocol.errors import PeerViolation
from protocol.keys import DeviceKey
from protocol.limits import FRAME_MAX_BYTES
from protocol.relay_urls import RelayUrl

T = TypeVar("T")

PING_S = 20  # Keeps proxies from closing an idle connection. Links notice a cut sooner, and then ask for a probe.
CLOSE_TIMEOUT_S = 0.2

BYE_REASONS = {
    "token": "it needs an access token, or another one; an admin sets it with `brain-net team relay wss://TOKEN@HOST`",
    "origin": "it does not go by this name; compare the address with the relay's `--origin`",
    "version": "it shares no protocol version with this brain-net; upgrade the older one",
    "full": "it is full; its operator can raise its limits",
    "replaced": "another machine has logged in with this device's key",
    "shutdown": "it is shutting down",
}

# A missing SOCKS library is an ImportError, and a bad host name or proxy a ValueError.
_FAILURES = (
    OSError, WebSocketException, PeerViolation, SentAway, ImportError, ValueError,
    trio.BrokenResourceError, trio.ClosedResourceError, trio.TooSlowError,
)  # fmt: skip

_silent = logging.Logger("websockets")  # Its failures reach us as exceptions.
_silent.disabled = True


class RelayFailed(Exception):
    def __init__(self, words: str, reason: str = "") -> None:
        super().__init__(words)
        self.reason = reason  # The relay's own, if it gave one.


class _Connector(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Follow no redirect, because the login carries the access token, which is for this address alone."""
        return exc


async def work_on_relay(
    url: RelayUrl, room: bytes, key: DeviceKey, settings: Settings, timeout_s: float,
    work: Callable[[RelayConnection], Awaitable[T]],
) -> T:  # fmt: skip
    """Run `work` for as long as the connection lasts. It must set its callbacks before it first waits."""
    try:
        async with await _connector(url, room, settings, timeout_s) as socket:
            try:
                with trio.fail_after(timeout_s):
                    connection = RelayConnection(socket, await _log_in(socket, url, room, key))
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(connection.run)
                    result = await work(connection)
                    nursery.cancel_scope.cancel()
            finally:
                with trio.move_on_after(CLOSE_TIMEOUT_S):  # `close_timeout` leaves out the wait for a full send buffer.
                    await socket.aclose()
    except* _FAILURES as errors:
        failure = _explain(errors)
    else:
        return result
    raise failure


async def _connector(url: RelayUrl, room: bytes, settings: Settings, timeout_s: float) -> connect:
    address = url.of_room(room)
    proxy = None if settings.proxy == "none" else settings.proxy or get_proxy(parse_uri(address))  # From HTTPS_PROXY.
    proxy_has_tls = (proxy or "").lower().startswith("https:")
    trust = await trio.to_thread.run_sync(_trust, settings.ca_file) if url.scheme == "wss" or proxy_has_tls else None
    return _Connector(
        address,
        ssl=trust if url.scheme == "wss" else None,
        proxy=proxy,
        proxy_ssl=trust if proxy_has_tls else None,
        compression=None,
        user_agent_header="brain-net",
        open_timeout=timeout_s,
        ping_interval=PING_S,
        ping_timeout=PING_S / 2,
        close_timeout=CLOSE_TIMEOUT_S,
        max_size=FRAME_MAX_BYTES,
        logger=_silent,
    )


def _trust(ca_file: str) -> ssl.SSLContext:
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # On macOS it asks the Keychain, which `ssl` does not.
    context.set_default_verify_paths()  # Adds those in SSL_CERT_FILE on every system.
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError:
            raise ValueError(f"the `ca_file` setting, {ca_file}, is not a readable PEM file") from None
    return context


async def _log_in(socket: ClientConnection, url: RelayUrl, room: bytes, key: DeviceKey) -> relaying.Ready:
    answer = relaying.read_as_device(await socket.recv())
    if isinstance(answer, relaying.Challenge):
        await socket.send(encode(relaying.login(key, url.origin, room, answer, url.token)))
        answer = relaying.read_as_device(await socket.recv())
    if isinstance(answer, relaying.Bye):
        raise SentAway(answer.reason)
    if not isinstance(answer, relaying.Ready):
        raise PeerViolation("it is not a brain-net relay")
    return answer


def _explain(errors: BaseExceptionGroup[BaseException]) -> RelayFailed:
    error: BaseException = errors.subgroup(SentAway) or errors
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    cause = error.__cause__
    match error:
        case SentAway(args=(reason,)):
            return RelayFailed(BYE_REASONS.get(reason, f"it sent this device away ({reason})"), reason)
        case _ if isinstance(cause, ssl.SSLCertVerificationError):
            remedy = "if your company has its own authority, name its file with `brain-net config ca_file PATH`"
            return RelayFailed(f"its certificate is not trusted ({cause.verify_message}); {remedy}")
        case InvalidProxy():  # Its text would show the proxy's password.
            return RelayFailed("the proxy's address is not valid; check HTTPS_PROXY and the `proxy` setting")
        case ProxyError():
            return RelayFailed(f"{error}; check HTTPS_PROXY, NO_PROXY and the `proxy` setting")
        case InvalidStatus():
            return RelayFailed(f"it answered HTTP {error.response.status_code}; check the address, and any web server")
        case trio.TooSlowError() | TimeoutError():
            return RelayFailed("it does not answer")
        case OSError():
            return RelayFailed(f"it cannot be reached ({error.strerror or error})")
    return RelayFailed(str(error) or f"the connection has ended ({cause or type(error).__name__})")
