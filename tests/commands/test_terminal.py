"""The everyday reports, in a real pseudo-terminal and in a pipe."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
from rich.cells import cell_len

from brain_net import layout
from node.local.client import connect
from tests.support.machines import BIN, PATIENCE_S

pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")

STYLE = re.compile(r"\x1b\[[0-9;]*m")
AWKWARD = "[red]会话の保存 \x1b[2J\x1b]0;title\x07\u202e " * 6
LONG_PATH = "src/" + "とても長い名前/" * 8 + "sessions.py"
REPORTS = (["status"], ["overlaps"], ["inbox"], ["outbox"], ["ask", "red"])


class Output:
    def __init__(self, process, descriptor):
        self.process, self.descriptor, self.data = process, descriptor, b""

    def until(self, wanted=None):
        """What has come since the last call, once it has the wanted text or has ended."""
        start, deadline = len(self.data), time.monotonic() + PATIENCE_S
        with suppress(OSError):  # How Linux ends a pseudo-terminal.
            while wanted is None or wanted.encode() not in self.data[start:]:
                assert select.select([self.descriptor], [], [], max(0, deadline - time.monotonic()))[0], self.data
                if not (more := os.read(self.descriptor, 65536)):
                    break
                self.data += more
        text = self.data[start:].decode(errors="replace").replace("\r\n", "\n")
        assert wanted is None or wanted in text, text
        return text


@contextmanager
def running(machine, *arguments, size=(40, 80), **env):
    """In a terminal of so many rows and columns, or with no size in a pipe."""
    ours, theirs = pty.openpty() if size else os.pipe()
    if size:
        termios.tcsetwinsize(ours, size)
    command, env = [BIN / "brain-net", *arguments], machine.env | {"TERM": "xterm"} | env
    with subprocess.Popen(command, cwd=machine.repo, env=env, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            yield Output(process, ours)
        finally:
            process.kill()
            os.close(ours)


def printed(machine, *arguments, **options):
    with running(machine, *arguments, **options) as output:
        return output.until()


def widest(text):
    return max(map(cell_len, STYLE.sub("", text).splitlines()))


@pytest.mark.slow
async def test_reports_fit_a_terminal_and_keep_text_as_text(ana):
    for report in REPORTS:
        assert "`brain-net " in ana.run(*report).stdout  # What to do, while there is nothing to list.
    ana.git("switch", "-c", "long-" * 20 + "branch")
    ana.run("send", "ana", AWKWARD)
    ana.run("remember", AWKWARD, "--file", LONG_PATH)
    async with ana.agent() as first, ana.agent("codex") as second:
        for agent in (first, second):
            await agent.call("brain_sync", intent=AWKWARD, files=[LONG_PATH])
        for report in REPORTS:
            styled, piped = printed(ana, *report), printed(ana, *report, size=None)
            assert STYLE.search(styled)
            assert widest(styled) <= 80 < widest(piped)
            assert "[red]会话" in piped
            assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", STYLE.sub("", styled) + piped)
            assert STYLE.sub("", styled).count("会") == piped.count("会")
        plain = STYLE.sub("", printed(ana, "overlaps"))
        assert printed(ana, "overlaps", NO_COLOR="1") == printed(ana, "overlaps", TERM="dumb") == plain
        assert not STYLE.search(printed(ana, "node", "start", NO_COLOR="1"))
        assert 80 < widest(printed(ana, "overlaps", size=(40, 110))) <= 110


def test_a_table_fits_and_a_cell_cannot_forge_a_row(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    rows = [(LONG_PATH, AWKWARD, "x" * 90, "one\ntwo")]
    assert len(layout.grid("ABCD", rows)) == 2
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    fitted = "\n".join(layout.grid("ABCD", rows))
    assert (widest(fitted) <= 80, fitted.count("x"), fitted.count("会")) == (True, 90, 6)


@pytest.mark.slow
async def test_watching_redraws_outlives_the_node_and_gives_the_screen_back(ana):
    with running(ana, "status", "--watch") as screen:
        screen.until("No agent is at work")
        async with ana.agent() as agent:
            await agent.call("brain_sync", intent="Add rate limits")
            screen.until("Add rate limits")
            termios.tcsetwinsize(screen.descriptor, (5, 80))
            screen.until("more lines")
        ana.run("node", "stop")
        screen.until("The node is not running")
        assert connect(str(ana.state), "command") is None
        termios.tcsetwinsize(screen.descriptor, (40, 80))
        screen.until(f"{ana.json('node', 'start')['pid']}.")  # A long one wraps to a line of its own.
        screen.process.send_signal(signal.SIGINT)
        assert screen.until().endswith("\x1b[?1049l")
        assert screen.process.wait() == 0
        assert b"\x1b[2J" not in screen.data


def test_watching_into_a_pipe_gives_one_report_for_each_change(ana):
    with (
        running(ana, "status", "--watch", size=None) as text,
        running(ana, "status", "--watch", "--json", size=None) as lines,
    ):
        text.until("No agent is at work")
        lines.until("\n")
        ana.run("send", "ana", "This changes nothing that status shows")
        ana.run("project", "off")
        for output in (text, lines):
            output.until(": off." if output is text else '"sharing": "off"')
            output.process.terminate()
            output.until()
            assert output.process.wait() == 0
    assert (text.data.count(b"Project "), b"\x1b" in text.data) == (2, False)
    assert [json.loads(line)["project"]["sharing"] for line in lines.data.splitlines()] == ["solo", "off"]


def test_json_may_stand_before_a_subcommand(ana):
    assert ana.run("handoff", "--json", "list").stdout == "[]\n"
