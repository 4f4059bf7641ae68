import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
import trio
from mcp.types import ListRootsResult, Root
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from node.base.processes import Process
from tests.support.machines import BIN, eventually


class RawHost:
    """Speaks lines to the shim, for what the SDK's client will not do."""

    def __init__(self, shim):
        self.shim = shim

    def send(self, method, id=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": id} if id is not None else {})
        self.shim.stdin.write(json.dumps(message) + "\n")
        self.shim.stdin.flush()

    def read(self):
        return json.loads(self.shim.stdout.readline())

    def initialize(self, version="2025-06-18"):
        self.send("initialize", 0, protocolVersion=version, capabilities={}, clientInfo={"name": "raw", "version": "1"})
        result = self.read()["result"]
        self.send("notifications/initialized")
        return result

    def call(self, tool, **arguments):
        self.send("tools/call", "call", name=tool, arguments=arguments)
        return self.read()["result"]["content"][0]["text"]


@contextmanager
def raw_host(machine, command=(BIN / "brain-net-mcp",)):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=machine.repo, env=machine.env, text=True) as shim:
        try:
            yield RawHost(shim)
        finally:
            shim.kill()


def sessions(machine):
    return machine.json("status")["sessions"]


async def test_every_revision_of_the_protocol_is_served(ana):
    for version in HANDSHAKE_PROTOCOL_VERSIONS:
        with raw_host(ana) as host:
            result = host.initialize(version)
            assert result["protocolVersion"] == version
            assert "brain_sync" in result["instructions"]
            assert host.call("brain_sync").startswith("You are ana/raw-")
    for mode in (*MODERN_PROTOCOL_VERSIONS, "auto", "legacy"):
        async with ana.agent(mode=mode) as agent:
            listing = await agent.client.list_tools()
            assert {"brain_sync", "brain_message", "brain_inbox"} <= {tool.name for tool in listing.tools}
            assert all(tool.annotations and "project" in tool.input_schema["properties"] for tool in listing.tools)
            assert (await agent.address()).startswith("ana/claude-")


def test_there_are_at_most_ten_tools_in_at_most_nine_kilobytes(ana):
    """Every session pays for the list in its context."""
    with raw_host(ana) as host:
        host.initialize(max(HANDSHAKE_PROTOCOL_VERSIONS))
        host.send("tools/list", 1)
        reply = host.shim.stdout.readline()
    assert 0 < len(json.loads(reply)["result"]["tools"]) <= 10
    assert len(reply.encode()) <= 9000


async def test_arguments_are_checked(ana):
    async with ana.agent() as agent:
        for tool, arguments, complaint in (
            ("brain_sync", {"files": "src/a.py"}, "Expected `array`, got `str` - at `files`"),
            ("brain_sync", {"phase": "done"}, "phase"),
            ("brain_sync", {"intnet": "x"}, "takes: intent, files, phase, project"),
            ("brain_message", {"to": "ana"}, "text"),
            ("brain_message", {"to": "ana", "text": "x", "reply_to": "abcdef"}, "no note 'abcdef'"),
            ("brain_inbox", {"wait_seconds": -1}, "wait_seconds"),
            ("brain_message", {"to": "ana", "text": "x" * 9_000_000}, "Send less"),
        ):
            assert complaint in await agent.call(tool, fails=True, **arguments)
        assert "You are" in await agent.call("brain_sync", intent=None)


@pytest.mark.slow
async def test_a_session_outlives_a_crash_and_a_stop_of_the_node(ana):
    async with ana.agent(mode="legacy") as old, ana.agent() as modern:
        await old.call("brain_sync", intent="Carry on", files=["src/db.py"])
        before = await old.address(), await modern.address()

        async def crash():
            await trio.sleep(0.2)
            os.kill(ana.json("status")["node"]["pid"], signal.SIGKILL)
            await trio.to_thread.run_sync(ana.run, "send", before[0], "From the next node")

        async with trio.open_nursery() as nursery:
            nursery.start_soon(crash)
            assert "From the next node" in await old.call("brain_inbox", wait_seconds=30)

        ana.run("node", "stop")
        assert "brain-net node start" in await old.call("brain_sync", fails=True)
        assert not (ana.state / "address").exists()
        ana.run("node", "start")
        assert (await old.address(), await modern.address()) == before
        assert "Carry on" in await modern.call("brain_sync")


@pytest.mark.slow
def test_a_note_in_flight_fails_rather_than_being_sent_twice(ana):
    with raw_host(ana) as host:
        host.initialize()
        host.call("brain_sync")
        pid = ana.json("status")["node"]["pid"]
        os.kill(pid, signal.SIGSTOP)
        host.send("tools/call", 7, name="brain_message", arguments={"to": "ana", "text": "Once"})
        host.shim.stdin.write("x" * 9_000_000 + '"id": 8, "method": "x"}\n')  # Refused by the shim, after line 7.
        host.shim.stdin.flush()
        assert host.read()["id"] == 8
        os.kill(pid, signal.SIGKILL)
        reply = host.read()
        assert (reply["id"], reply["result"]["isError"]) == (7, True)
        assert "You are" in host.call("brain_sync")


def test_a_cancelled_wait_or_a_deaf_host_consumes_no_note(ana):
    with raw_host(ana) as host:
        host.initialize()
        host.send("tools/call", 1, name="brain_inbox", arguments={"wait_seconds": 30})
        host.send("notifications/cancelled", requestId=1)
        host.shim.stdin.write("not json\n")
        host.send("ping", 2)
        while host.read().get("id") != 2:
            pass
        ana.run("send", "ana", "Still waiting")
        host.shim.stdout.close()
        host.send("tools/call", 3, name="brain_inbox", arguments={})
        host.shim.wait(30)
    assert ana.json("outbox")[0]["state"] == "delivered"
    with raw_host(ana) as host:
        host.initialize()
        assert "Still waiting" in host.call("brain_inbox")


def test_the_shim_ends_with_its_host_even_if_its_input_stays_open(pair):
    ana, raj = pair
    program = f"import subprocess, time; print(subprocess.Popen([{str(BIN / 'brain-net-mcp')!r}]).pid, flush=True)"
    with raw_host(ana, [sys.executable, "-c", f"{program}; time.sleep(100)"]) as host:
        shim = Process.find(host.read())
        host.initialize()
        eventually(lambda: sessions(raj))
        host.shim.kill()
        eventually(lambda: not shim.is_running())
        eventually(lambda: not sessions(raj))


def test_the_shims_import_next_to_nothing(ana):
    program = (
        "import sys; before = set(sys.modules); import mcp_bridge.shims.mcp_shim, mcp_bridge.shims.hook_shim;"
        "print(*(name for name in set(sys.modules) - before if not name.startswith(('mcp_bridge', 'node'))))"
    )
    imported = subprocess.check_output([sys.executable, "-c", program], env=ana.env, text=True).split()
    assert set(imported) <= {"_socket", "time"}


def test_the_node_imports_no_test_tools(ana):
    program = "import sys, brain_net.daemon; print(*sys.modules)"
    assert "pytest" not in subprocess.check_output([sys.executable, "-c", program], env=ana.env, text=True).split()


@pytest.mark.slow
async def test_with_the_node_stopped_a_host_still_gets_the_same_tools(ana):
    async def greeting(mode):
        async with ana.agent(mode=mode) as agent:
            return agent.client.instructions, (await agent.client.list_tools()).model_dump()

    from_the_node = [await greeting(mode) for mode in ("legacy", "auto")]
    ana.run("node", "stop")
    assert [await greeting(mode) for mode in ("legacy", "auto")] == from_the_node
    async with ana.agent(mode="legacy") as agent:
        assert "brain-net node start" in await agent.call("brain_sync", fails=True)
        ana.run("node", "start")
        assert (await agent.address()).startswith("ana/claude-")


async def test_a_host_that_starts_us_outside_the_repository_is_asked_for_its_roots(ana):
    async def roots(_):
        return ListRootsResult(roots=[Root(uri=ana.home.as_uri()), Root(uri=ana.repo.as_uri())])

    async with ana.agent("cursor-vscode", cwd=ana.home, mode="legacy", list_roots_callback=roots):
        (session,) = await trio.to_thread.run_sync(eventually, lambda: sessions(ana))
    assert (session["host"], session["branch"]) == ("cursor", "main")
