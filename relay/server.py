"""The relay as a process: its folder or store, its sockets, its certificate, and its end."""

import logging
import signal
import ssl
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import trio
from websockets.trio.server import serve

from relay.admission import Admission
from relay.database import FILE, locked_folder
from relay.errors import RelayError, ungrouped
from relay.limits import BYE_TIMEOUT_S, MESSAGE_MAX_BYTES, OPENING_TIMEOUT_S, UNREAD_MAX_FRAMES, Limits
from relay.metrics import Metrics
from relay.rooms import Rooms
from relay.service import Backend, Service
from relay.storage import Storage
from relay.store_address import StoreAddress
from relay.wire import PacedStream, Wire

log = logging.getLogger(__name__)

SPARE_DESCRIPTORS = 1024  # For the database, and connections that are still opening.


@dataclass(frozen=True, slots=True)
class Setup:
    host: str
    port: int
    folder: Path | None  # Needed unless there is a store.
    admission: Admission
    limits: Limits
    tls: ssl.SSLContext | None
    store: StoreAddress | None = None


def run_relay(setup: Setup, on_listening: Callable[[str], None]) -> None:
    """Serve until SIGTERM or SIGINT. `on_listening` is given the URL."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("websockets.server").disabled = True  # It quotes clients, and any of them could fill the log.
    wanted = setup.limits.max_connections + SPARE_DESCRIPTORS
    if (allowed := allow_descriptors(wanted)) < wanted:
        log.warning("only %d files may be open; raise that limit to %d, or lower --max-connections", allowed, wanted)
    metrics = Metrics()
    if setup.store:
        from relay.shared.membership import stay_on_store

        if setup.folder and (setup.folder / FILE).exists():
            log.warning("the mail in %s is not served with --store; --copy-mail to-store copies it", setup.folder)
        with ungrouped():
            trio.run(_serve, setup, partial(stay_on_store, setup.store, setup.limits, metrics), metrics, on_listening)
    else:
        assert setup.folder
        with locked_folder(setup.folder), closing(Storage(setup.folder, setup.limits, metrics)) as storage:
            trio.run(_serve, setup, partial(_use_folder, storage, Rooms(setup.limits, metrics)), metrics, on_listening)


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise RelayError(
            f"Cannot load {certificate}: {error}. Give a PEM certificate chain and its key, without a password."
        ) from None
    return context


def allow_descriptors(wanted: int) -> int:
    """Raise this process's limit on open files, and say how many of those wanted it may have."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with suppress(ValueError, OSError):
                most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
                resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
            return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return wanted


async def _use_folder(storage: Storage, rooms: Rooms, service: Service, task_status: trio.TaskStatus[None]) -> None:
    service.backend = Backend(rooms, storage)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(storage.run, service.dismiss_everyone)
        nursery.start_soon(storage.sweep_now_and_then)
        task_status.started()


async def _serve(
    setup: Setup, keep_backend: Callable[..., Awaitable[None]], metrics: Metrics, on_listening: Callable[[str], None]
) -> None:
    """`keep_backend` is a task that is given the service, and has started once it has set the service's backend."""
    service = Service(setup.admission, setup.limits, metrics)

    def connect(nursery: trio.Nursery, stream: trio.abc.Stream, *rest: Any, **options: Any) -> Wire:
        return Wire(nursery, PacedStream(stream, setup.limits, metrics), *rest, **options)

    listeners, url = await _listen(setup)
    serving = partial(
        serve,
        service.attend,
        listeners=listeners,
        ssl=setup.tls,
        compression=None,
        process_request=service.answer_http,
        server_header=None,
        open_timeout=OPENING_TIMEOUT_S,
        ping_interval=None,
        close_timeout=BYE_TIMEOUT_S,
        max_size=MESSAGE_MAX_BYTES,
        max_queue=UNREAD_MAX_FRAMES,
        create_connection=cast(type[Wire], connect),
    )
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with trio.open_nursery() as nursery:
            await nursery.start(keep_backend, service)
            server = await nursery.start(serving)
            log.info("listening on %s, %s", url, "with a token" if setup.admission.token else "open to anyone")
            on_listening(url)
            await anext(signals)
            service.closing = True
            with trio.move_on_after(BYE_TIMEOUT_S):
                if service.backend:
                    await service.backend.storage.flush()
            service.dismiss_everyone()
            with trio.move_on_after(BYE_TIMEOUT_S):
                await server.aclose(close_connections=False)
            nursery.cancel_scope.cancel()
    log.info("stopped")


async def _listen(setup: Setup) -> tuple[list[trio.SocketListener], str]:
    try:
        listeners = await trio.open_tcp_listeners(setup.port, host=setup.host)
    except (OSError, UnicodeError) as error:
        raise RelayError(f"Cannot listen on {setup.host}, port {setup.port}: {error}. Give another --listen.") from None
    host, port = listeners[0].socket.getsockname()[:2]
    if setup.port or len(listeners) == 1:  # Otherwise each of the name's addresses has a port of its own.
        host = setup.host
    return listeners, f"{'wss' if setup.tls else 'ws'}://{f'[{host}]' if ':' in host else host}:{port}"
