"""Wire the node's services and the bridge together, and run them until told to stop."""

import logging
import math
import os
import signal
from contextlib import closing, suppress
from pathlib import Path

import filelock
import trio

from mcp_bridge.hooks.service import HookService
from mcp_bridge.hosts.catalogue import wanted_variables
from mcp_bridge.pairing import Pairing
from mcp_bridge.server.service import McpService
from node.api.dispatch import Dispatcher
from node.base.errors import BrainNetError
from node.base.log import start_logging
from node.local import launcher, wire
from node.local.client import ADDRESS_FILE
from node.local.server import Client, open_local_server
from node.recovery import recover, take_notice
from node.services import Services, build_services
from node.store.database import Damaged, StorageError
from node.version import __version__

log = logging.getLogger(__name__)

LOCK_WAIT_S = 2  # For an earlier node that is still stopping.
FOLDER_POLL_S = 5
RECOVERIES_MAX = 3  # In one process. More means a disk that damages each new database too.
LAST_ANSWERS_S = 0.1  # Time to answer the call that found the database damaged.
# Only Windows has SIGBREAK, which is Ctrl+Break or the closing of the console.
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGBREAK")]


class AlreadyRunning(BrainNetError):
    pass


def run_node(state_folder: str, *, foreground: bool, unless_stopped_since: float = math.inf) -> None:
    folder = Path(state_folder)
    os.umask(0o077)
    lock = filelock.FileLock(folder / launcher.LOCK_FILE, timeout=LOCK_WAIT_S, mode=0o600)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        launcher.refuse_unfit(state_folder)
        lock.acquire()
    except filelock.Timeout:
        raise AlreadyRunning(f"A node already runs in {folder}. Stop it with `brain-net node stop`.") from None
    except OSError as error:
        raise BrainNetError(f"{folder} cannot be used: {error.strerror}. Name another in BRAIN_NET_HOME.") from None
    launcher.forget_repository(os.environ)
    start_logging(folder / "node.log", echo=foreground)
    try:
        if not launcher.was_stopped_since(state_folder, unless_stopped_since):  # Such as while we waited for the lock.
            trio.run(_serve_through_damage, folder)
    except BrainNetError as error:
        log.error("%s", error)
        raise
    except OSError as error:
        log.exception("the node has met a fault of the system")
        raise BrainNetError(f"The node cannot run in {folder}: {error}. Name another in BRAIN_NET_HOME.") from None
    except Exception:
        log.exception("the node has crashed")
        raise
    finally:
        lock.release()


async def _serve_through_damage(folder: Path) -> None:
    for recoveries in range(RECOVERIES_MAX + 1):
        if recoveries:
            await recover(folder)
        with suppress(Damaged):
            node = await build_services(folder, os.environ)
            with closing(node.db):
                try:
                    await _serve(node)
                except* Damaged:
                    log.error("a task has met damage in the database")
            if not node.db.damaged.is_set():
                log.info("node has stopped")
                return
    raise BrainNetError(f"Each new database in {folder} gets damaged. Name another disk's folder in BRAIN_NET_HOME.")


async def _serve(node: Services) -> None:
    folder = node.folder
    launcher.record_launcher(str(folder))
    pairing = Pairing(node)
    mcp = McpService(node, pairing)
    async with open_local_server(folder, wanted_variables()) as server, trio.open_nursery() as nursery:
        launcher.clear_marks(str(folder))
        log.info("node %s is up, pid %d", __version__, os.getpid())
        hooks = HookService(node, pairing, nursery)
        commands = Dispatcher(node)

        async def serve_command(client: Client) -> None:
            if notice := take_notice(folder):
                await client.send(wire.frame(wire.REMARK, notice))
            await commands.serve(client)

        roles = {"command": serve_command, "mcp": mcp.serve, "hook": hooks.serve, "waiter": hooks.serve_waiter}
        running = trio.CancelScope()
        nursery.start_soon(node.run)
        nursery.start_soon(server.serve, roles, running.cancel)
        nursery.start_soon(mcp.preload)
        nursery.start_soon(_stop_when_deleted, folder, nursery.cancel_scope)
        nursery.start_soon(_stop_when_damaged, node, nursery.cancel_scope)
        with trio.open_signal_receiver(*ENDING_SIGNALS) as signals:
            with running:
                await anext(signals)
            with suppress(StorageError):
                await node.notes.receiving.send_due_receipts()
            await node.network.wind_down()
        nursery.cancel_scope.cancel()
    with suppress(StorageError):  # A full disk must not keep the node from stopping.
        node.activity.log.flush()
        await node.db.save_choices()


async def _stop_when_deleted(folder: Path, scope: trio.CancelScope) -> None:
    """Stop when the state folder is deleted, because nobody could reach or stop this node after that."""
    while launcher.recorded_process(str(folder))[0] == os.getpid():
        with suppress(OSError):
            os.utime(folder / ADDRESS_FILE)  # Tells another machine that the folder is in use.
        await trio.sleep(FOLDER_POLL_S)
    scope.cancel()


async def _stop_when_damaged(node: Services, scope: trio.CancelScope) -> None:
    await node.db.damaged.wait()
    await trio.sleep(LAST_ANSWERS_S)
    scope.cancel()
