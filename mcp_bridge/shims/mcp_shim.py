"""`brain-net-mcp`: carry lines between a host and the MCP server inside the node.

While all is well, it parses nothing. It keeps each line until the node has settled it, and a blob that lets
the next node take up the conversation, so a restart fails only the calls in flight.
"""

import _thread
import os
import sys
import time

from mcp_bridge.shims.host_watch import HostWatch
from node.base.errors import BrainNetError
from node.local import wire
from node.local.client import STOPPED, Connection, connect, is_stopped, state_folder

TYPE_CHECKING = False  # Importing `typing` would slow the start.
if TYPE_CHECKING:
    from mcp_bridge.shims.batches import Batch

LINE_MAX_BYTES = 8 * 1024 * 1024
HOST_POLL_S = 1
RECONNECT_POLL_S = 1  # While the node is stopped.
FLUSH_S = 1  # For answers that are under way when the host closes our input.
COLD_FLUSH_S = 10  # The same, when the node is still starting.
STAND_IN_AFTER_S = 0.1  # After this, the host's opening requests and pings are answered without the node.

GREETINGS = (b'"initialize"', b"server/discover", b"tools/list", b'"ping"')
OPENINGS = (b'"initialize"', b"server/discover", b"notifications/initialized")
LOST_TWICE = "brain-net's node went away twice during this call."


class Shim:
    def __init__(self) -> None:
        self._folder = state_folder()
        self._node: Connection | None = None
        self._resume = ""
        self._count = 0
        self._unsettled: dict[int, bytes] = {}
        self._attempts: dict[int, int] = {}
        self._owed: set[int] = set()  # Lines that nobody has answered yet.
        self._batches: dict[int, Batch] = {}  # The batch of each unanswered line that came in one.
        self._held: dict[int, tuple[Batch, bytes, bytes]] = {}  # Replies with notices, until their batch ends.
        self._opening = b""  # The request that fixed the revision.
        self._answered = False
        self._standing_in = False
        self._lock = _thread.allocate_lock()  # Guards the node's socket, `_unsettled` and `_attempts`.
        self._output_lock = _thread.RLock()
        self._line_arrived = _thread.allocate_lock()  # Unlocked by each line, as a signal.

    def run(self) -> None:
        _thread.start_new_thread(self._read_host, ())
        _thread.start_new_thread(_exit_with_host, ())
        while True:
            node = self._connect()
            try:
                self._attach(node)
                while True:
                    self._handle(node, *node.receive())
            except OSError:
                with self._lock:
                    self._node = None
                    node.close()
                    self._reopen_held()
                time.sleep(0.05)

    def _connect(self) -> Connection:
        while True:
            try:
                return connect(self._folder, "mcp", self._resume) or self._start_node()
            except (BrainNetError, TimeoutError) as error:
                self._wait_without_node(str(error))

    def _start_node(self) -> Connection:
        if is_stopped(self._folder):
            raise BrainNetError(STOPPED)
        from node.local.launcher import reach

        return reach(self._folder, "mcp", self._resume)

    def _wait_without_node(self, problem: str) -> None:
        """Fail what the host has asked. A node that cannot start is tried again only for a new line."""
        with self._lock:
            self._line_arrived.acquire(blocking=False)
            lines = list(self._unsettled.items())
        for number, line in lines:
            self._stand_in(number, line)
            self._answer(number, _refusal(line, problem))
            if not _mentions(line, OPENINGS):  # The next node needs the opening lines.
                self._settle(number)
        self._line_arrived.acquire(timeout=RECONNECT_POLL_S if problem == STOPPED else -1)

    def _attach(self, node: Connection) -> None:
        with self._lock:
            self._node = node
            for number in list(self._unsettled):
                self._forward(node, number)

    def _forward(self, node: Connection, number: int) -> None:
        attempts = self._attempts[number] = self._attempts.get(number, 0) + 1
        if attempts <= 2:
            node.send(wire.numbered(wire.LINE if attempts == 1 else wire.LOST_LINE, number, self._unsettled[number]))
        else:  # This line may be what crashes the node.
            del self._attempts[number]
            self._answer(number, _refusal(self._unsettled.pop(number), LOST_TWICE))

    def _handle(self, node: Connection, kind: bytes, payload: bytes) -> None:
        if kind == wire.RESUME:
            self._resume = payload.decode()
            return
        number, line = wire.split_number(payload)
        self._standing_in = False
        if kind == wire.HANDOVER and number in self._batches:
            self._held[number] = self._batches[number], self._unsettled[number], line
        if number:
            self._answer(number, line)
        else:
            self._write(line)
        written = [number] if kind == wire.HANDOVER and number not in self._held else []
        written += (each for each, (batch, _, _) in self._held.items() if not batch.unanswered)
        for each in written:
            self._held.pop(each, None)
            with self._lock:
                node.send(wire.numbered(wire.WRITTEN, each))
        self._settle(number)

    def _reopen_held(self) -> None:
        """The notices in held replies were never confirmed, so the next node must answer these lines again."""
        with self._output_lock:
            for number, (batch, line, reply) in self._held.items():
                if batch.unanswered:
                    batch.take_back(reply)
                    self._batches[number], self._unsettled[number], self._attempts[number] = batch, line, 1
                    self._owed.add(number)
            self._held.clear()

    def _settle(self, number: int) -> None:
        self._attempts.pop(number, None)
        self._unsettled.pop(number, None)
        self._answered = True

    def _submit(self, line: bytes) -> None:
        if len(line) > LINE_MAX_BYTES:
            self._write(_refusal(line, f"The request is over {LINE_MAX_BYTES} bytes, so it was not read. Send less."))
        elif line.lstrip().startswith(b"["):
            from mcp_bridge.shims.batches import Batch

            batch = Batch(line, self._opening)
            self._write(batch.reply())
            for member in batch.lines:
                self._enqueue(member, batch)
        elif line.strip():
            self._enqueue(line)

    def _enqueue(self, line: bytes, batch: "Batch | None" = None) -> None:
        with self._lock:
            if not self._node and _mentions(line, (b"notifications/cancelled",)):
                self._withdraw(line)
            self._count += 1
            if batch:
                self._batches[self._count] = batch
            self._unsettled[self._count] = line
            self._owed.add(self._count)
            if _mentions(line, GREETINGS):
                if _fixes_revision(line, self._opening):
                    self._opening = line
                delay_s = 0 if self._standing_in else STAND_IN_AFTER_S
                _thread.start_new_thread(self._stand_in, (self._count, line, delay_s))
            if self._line_arrived.locked():
                self._line_arrived.release()
            try:
                if self._node:
                    self._forward(self._node, self._count)
            except OSError:
                self._attempts.pop(self._count, None)  # It never arrived, so the next node gets it afresh.

    def _withdraw(self, cancellation: bytes) -> None:
        """A request that is cancelled while no node has it is neither answered nor run."""
        from mcp_bridge.shims.refusals import is_cancelled_by

        for number, line in list(self._unsettled.items()):
            if is_cancelled_by(cancellation, line):
                self._answer(number, b"")
                if not _mentions(line, OPENINGS):
                    self._attempts.pop(number, None)
                    self._unsettled.pop(number, None)

    def _stand_in(self, number: int, line: bytes, after_s: float = 0) -> None:
        time.sleep(after_s)
        if number in self._owed:
            from mcp_bridge.shims import stand_in

            if reply := stand_in.answer(self._folder, line, self._opening):
                self._standing_in = True
                self._answer(number, reply)

    def _answer(self, number: int, reply: bytes) -> None:
        """Write the reply to a line, unless it has been answered already, by the node or by this shim."""
        with self._output_lock:
            if number in self._owed:
                if batch := self._batches.pop(number, None):
                    batch.add(reply)
                    reply = batch.reply()
                self._write(reply)
                self._owed.remove(number)

    def _write(self, line: bytes) -> None:
        with self._output_lock:
            try:
                while line:
                    line = line[os.write(1, line) :]
            except OSError:
                os._exit(0)

    def _read_host(self) -> None:
        try:
            while line := sys.stdin.buffer.readline(LINE_MAX_BYTES + 1):
                rest = line
                while len(line) > LINE_MAX_BYTES and rest and not rest.endswith(b"\n"):
                    rest = sys.stdin.buffer.readline(LINE_MAX_BYTES)
                    line = line[:LINE_MAX_BYTES] + (line[LINE_MAX_BYTES:] + rest)[-1024:]  # The id is at one end.
                self._submit(line)
            deadline = time.monotonic() + (FLUSH_S if self._answered else COLD_FLUSH_S)
            while self._owed and time.monotonic() < deadline:
                time.sleep(0.01)
        finally:
            os._exit(0)


def _mentions(line: bytes, words: tuple[bytes, ...]) -> bool:
    line = line.replace(b"\\/", b"/")  # Some encoders escape every slash.
    return b"tools/call" not in line and any(word in line for word in words)


def _fixes_revision(line: bytes, opening: bytes) -> bool:
    """Whether this line sets the MCP revision. As in the SDK, a connection without a handshake stays so."""
    if b'"initialize"' in line:
        return not opening or b'"initialize"' in opening
    return not opening and b"/protocolVersion" in line


def _refusal(line: bytes, problem: str) -> bytes:
    from mcp_bridge.shims.refusals import refusal

    return refusal(line, problem)


def _exit_with_host() -> None:
    """Exit when the host does. Our input may stay open after that, held by the host's children."""
    host = HostWatch()
    while host.is_running():
        time.sleep(HOST_POLL_S)
    os._exit(0)


def main() -> int:
    if sys.argv[1:2] == ["--unless-wired-in"]:
        from mcp_bridge.shims import plugin_server

        if plugin_server.is_wired_in(sys.argv[2:]):
            plugin_server.serve_no_tools(LINE_MAX_BYTES)
            return 0
    try:
        Shim().run()
    except KeyboardInterrupt:
        os._exit(0)
    return 0
