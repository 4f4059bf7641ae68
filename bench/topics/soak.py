"""100,000 notes and hooks through one node: it must not grow or slow, and must really forget what has expired.

Ana's node is the one measured. She and Raj write to each other in turn, and her hooks go straight to its socket.
"""

import json
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field

import apsw

from bench.accuracy import Score
from bench.figures import Figure, Stopwatch, node_process
from bench.pairs import Pair, linked_pair
from brain_net.demo.agent import wait_for
from brain_net.demo.machines import FILES, PROGRAMS, Machine
from node.base.errors import BrainNetError
from node.local import wire
from node.local.client import connect
from node.net.links import DIRECT
from node.notes.ledger import EXPIRED_KEPT_MS
from protocol.grants import OFFER
from protocol.notes import DIRECTED_LIFETIME_MS

TOTAL, QUICK_TOTAL = 100_000, 2000
HOOKS_PER_NOTE = 9
MARK = "Soaked step"
TIDYING_MAX_S = 10
TIME_GROWTH_MAX, MEMORY_GROWTH_MAX = 1.25, 1.1
EXPIRING_RECORDS = f"records WHERE expires > 0 AND kind != '{OFFER}'"  # The team's invite is kept for a month.
NOTE_TABLES = ("notes", "recipients", "receipts", "waiting", "last_notes", EXPIRING_RECORDS)
WITH_LATER_CLOCK = """
import runpy, sys
from node.base import clock

clock.now_ms = lambda real=clock.now_ms, ahead_ms=int(sys.argv[1]): real() + ahead_ms
del sys.argv[:2]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@dataclass(slots=True)
class Tenth:
    notes: Stopwatch = field(default_factory=Stopwatch)
    hooks: Stopwatch = field(default_factory=Stopwatch)
    cpu_s: float = 0
    resident_mb: float = 0


def measure(*, quick: bool) -> Iterator[Figure | Score | str]:
    notes = (QUICK_TOTAL if quick else TOTAL) // (1 + HOOKS_PER_NOTE)
    with linked_pair(DIRECT) as pair:
        for machine in (pair.ana, pair.raj):
            machine.run("brain-net", "config", "notes_per_minute", "0")
        shown: Counter[int] = Counter()
        tenths = [_play(pair, range(start, start + notes // 10), shown) for start in range(0, notes, notes // 10)]
        first, last = tenths[0], tenths[-1]
        yield f"{notes:,} notes and {notes * HOOKS_PER_NOTE:,} hooks"
        for name, unit, late, early, target in (
            ("sending a note", "ms", last.notes.percentile_ms(), first.notes.percentile_ms(), TIME_GROWTH_MAX),
            ("a hook", "ms", last.hooks.percentile_ms(), first.hooks.percentile_ms(), TIME_GROWTH_MAX),
            ("processor time", "s", last.cpu_s, first.cpu_s, TIME_GROWTH_MAX),
            ("memory", "MB", last.resident_mb, first.resident_mb, MEMORY_GROWTH_MAX),
        ):
            yield Figure(f"{name}, last tenth", unit, late, early, target, yardstick="first tenth")
        yield f"  by tenth: {', '.join(f'{each.cpu_s:.1f} s and {each.resident_mb:.0f} MB' for each in tenths)}"
        for agent in (pair.anas, pair.rajs):
            while numbers := _numbers(agent.call("brain_inbox", wait_seconds=1)):
                shown.update(numbers)
        yield Score("notes shown, and not twice", sum(shown[number] == 1 for number in range(notes)), notes, 1)
        if wrong := [f"note {number} {shown[number]} times" for number in range(notes) if shown[number] != 1]:
            yield f"  shown: {', '.join(wrong[:10])}"
        pair.raj.close()
        yield from _expire(pair.ana, notes)


def _play(pair: Pair, numbers: range, shown: Counter[int]) -> Tenth:
    node, tenth, paths = node_process(pair.ana), Tenth(), list(FILES)
    before_s = sum(node.cpu_times()[:4])
    for number in numbers:
        text = f"{MARK} #{number}#"
        if number % 2:
            replies = [pair.rajs.call("brain_message", to="ana", text=text)]
        else:
            with tenth.notes.lap():
                replies = [pair.anas.call("brain_message", to="raj", text=text)]
        for step in range(HOOKS_PER_NOTE):
            payload = _payload(pair.ana, step, paths[number % len(paths)])
            with tenth.hooks.lap():
                replies.append(_hook(pair.ana, payload))
        shown.update(_numbers("".join(replies)))
    tenth.cpu_s, tenth.resident_mb = sum(node.cpu_times()[:4]) - before_s, node.memory_info().rss / 1e6
    return tenth


def _payload(machine: Machine, step: int, path: str) -> bytes:
    """A turn: a prompt, three reads and an edit, each tool reported before and after."""
    fields: dict[str, object] = {"hook_event_name": "UserPromptSubmit", "prompt": f"Go on with {path}"}
    if step:
        tool_input = {"file_path": str(machine.repo / path), "old_string": FILES[path][:8], "new_string": "# New."}
        fields = {"hook_event_name": "PreToolUse" if step % 2 else "PostToolUse", "tool_input": tool_input}
        fields["tool_name"] = "Edit" if step > HOOKS_PER_NOTE - 3 else "Read"
    return json.dumps({"session_id": "soak", "cwd": str(machine.repo), **fields}).encode()


def _hook(machine: Machine, payload: bytes) -> str:
    """All that `brain-net-hook` does, without its process."""
    if not (node := connect(str(machine.state), "hook", acting_on=str(machine.repo))):
        raise BrainNetError("The node has ended under the load.")
    with closing(node):
        node.send(wire.frame(wire.REQUEST, payload))
        kind, answer = node.receive()
        if kind == wire.CHECKING:
            answer = node.receive()[1]
        with suppress(BrokenPipeError):  # The node waits for this only if the answer has news.
            node.send(wire.frame(wire.WRITTEN))
    return answer.decode()


def _numbers(reply: str) -> list[int]:
    return [int(number) for number in re.findall(rf"{MARK} #(\d+)#", reply)]


def _expire(machine: Machine, notes: int) -> Iterator[Figure]:
    """Both are looked at while the node runs, since stopping it would empty its write-ahead log."""

    def texts() -> int:
        files = [file for file in machine.state.rglob("*") if file.is_file()]
        return sum(file.read_bytes().count(MARK.encode()) for file in files)

    def rows() -> int:
        with closing(apsw.Connection(str(machine.state / "node.db"), flags=apsw.SQLITE_OPEN_READONLY)) as db:
            db.set_busy_timeout(1000)
            return sum(db.execute(f"SELECT count(*) FROM {table}").get for table in NOTE_TABLES)

    for name, left, ahead_ms in (
        ("texts in any file, once expired", texts, DIRECTED_LIFETIME_MS),
        ("rows of notes, a week later", rows, DIRECTED_LIFETIME_MS + EXPIRED_KEPT_MS),
    ):
        machine.close()
        if left() < notes // 2:
            raise BrainNetError("The notes are not found before they expire, so their absence would mean nothing.")
        command = sys.executable, "-c", WITH_LATER_CLOCK, str(ahead_ms), str(PROGRAMS / "brain-net"), "node", "run"
        machine.spawn(*command, output=subprocess.DEVNULL)
        node = wait_for("the node", lambda: connect(str(machine.state), "command"))
        assert node
        node.close()
        deadline = time.monotonic() + TIDYING_MAX_S
        while left() and time.monotonic() < deadline:
            time.sleep(0.5)
        yield Figure(name, "", left(), None, 0, relative=False)
