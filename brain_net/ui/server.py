"""Serve the dashboard on loopback until a signal ends it."""

import logging
import os
import signal
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import click
import trio
from hypercorn.config import Config
from hypercorn.trio import serve

from brain_net.browser import open_page
from brain_net.terminal import remark
from brain_net.ui.access import HOST, Launch
from brain_net.ui.asking import Asker
from brain_net.ui.routes import build_app
from node.base.errors import BrainNetError
from node.local.client import state_folder

BACKLOG = 128
REDIRECT_KEPT_S = 120  # For a browser that is slow to start.
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


async def serve_dashboard(port: int, browse: bool) -> None:
    """Print the page's address as soon as a browser can connect to it, and open it in one if `browse` is set."""
    try:
        listener = socket.create_server((HOST, port), backlog=BACKLOG)
    except OSError as error:
        raise BrainNetError(f"Port {port} cannot be used: {error.strerror}. Name another, or none.") from None
    launch, config = Launch(listener.getsockname()[1]), Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.include_server_header = False
    config.accesslog = None  # The first address holds the token.
    config.errorlog = logging.getLogger(__name__)
    app = build_app(launch, Asker(os.getcwd()), Path(state_folder(), "drafts"))
    with trio.open_signal_receiver(*ENDING_SIGNALS) as signals:
        click.echo(launch.address)
        remark("Whoever has this address can read and write as you. Ctrl+C stops the dashboard.")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(serve, cast(Any, app), config)
            if browse:
                nursery.start_soon(_open_browser, launch.address)
            await anext(signals)
            nursery.cancel_scope.cancel()


async def _open_browser(address: str) -> None:
    with suppress(OSError), tempfile.TemporaryDirectory(prefix="brain-net-ui-") as folder:
        open_page(Path(folder), address)
        await trio.sleep(REDIRECT_KEPT_S)
