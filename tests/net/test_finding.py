"""Teammates find each other when mDNS misleads, and when there is none."""

import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager

import pytest
import zeroconf

from node.local.client import connect
from node.net.lan import REDIAL_SOON_S
from protocol.beacons import PART_BYTES, SERVICE_TYPE, Beacon
from protocol.keys import DeviceKey
from tests.net.looking import membership, port_of
from tests.support.machines import BIN, eventually, need

# The real node, on a system that refuses to join any multicast group.
WITHOUT_MULTICAST = """
import errno, os, runpy, socket, sys

def setsockopt(self, level, option, *value, real=socket.socket.setsockopt):
    if (level, option) == (socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP):
        raise OSError(errno.ENOBUFS, os.strerror(errno.ENOBUFS))
    real(self, level, option, *value)

socket.socket.setsockopt = setsockopt
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@contextmanager
def running_without_multicast(machine):
    command = [sys.executable, "-c", WITHOUT_MULTICAST, BIN / "brain-net", "node", "run"]
    with subprocess.Popen(command, env=machine.env, cwd=machine.home, stderr=subprocess.DEVNULL) as node:
        try:
            eventually(lambda: connect(str(machine.state), "command", "")).close()
            yield
        finally:
            node.terminate()


@contextmanager
def announced(machine, hosts, port):
    file = membership(machine)
    beacon = Beacon.make(secrets.token_bytes(PART_BYTES), file.team, file.secret, DeviceKey(file.seed).public)
    name, server = f"{beacon}.{SERVICE_TYPE}", f"{beacon}.local."
    with closing(zeroconf.Zeroconf(["127.0.0.1"])) as responder:
        service = zeroconf.ServiceInfo(SERVICE_TYPE, name, port=port, server=server, parsed_addresses=hosts)
        responder.register_service(service, cooperating_responders=True)
        yield


@contextmanager
def forwarding(host, port, to_port):
    """Make the node at `to_port` answer at another loopback address too."""
    script = f"""
import trio

async def pump(source, sink):
    async for data in source:
        await sink.send_all(data)
    await sink.send_eof()

async def serve(near):
    try:
        async with near, await trio.open_tcp_stream("127.0.0.1", {to_port}) as far, trio.open_nursery() as nursery:
            nursery.start_soon(pump, near, far)
            nursery.start_soon(pump, far, near)
    except* (OSError, trio.BrokenResourceError):
        pass

async def main():
    listeners = await trio.open_tcp_listeners({port}, host={host!r})
    print("ready", flush=True)
    await trio.serve_listeners(serve, listeners)

trio.run(main)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield
        finally:
            process.terminate()


@pytest.mark.slow
def test_without_multicast_remembered_addresses_link_and_status_says_why(pair):
    ana, raj = pair
    for each in pair:
        each.run("node", "stop")
    with running_without_multicast(ana), running_without_multicast(raj):
        eventually(lambda: ana.online() == {"raj": "direct"})
        for each in pair:
            assert "No buffer space" in eventually(lambda each=each: each.json("status")["discovery_problem"])
        assert "LAN discovery is off: lo cannot join the multicast group" in raj.run("status").stdout
        ana.run("send", "raj", "No multicast needed")
        assert eventually(lambda: raj.json("inbox"))[0]["text"] == "No multicast needed"


@pytest.mark.slow
def test_a_fixed_address_alone_links_two_members(pair):
    ana, raj = pair
    with ExitStack() as stack:
        unused = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        fixed, anas, rajs = (each.getsockname()[1] for each in unused)
    ana.run("team", "address", f"127.0.0.1:{fixed}")
    eventually(lambda: raj.json("team", "address")["addresses"])
    for each in pair:
        each.run("node", "stop")
    ana.run("config", "port", anas)  # Both move, so all that they remember of each other is wrong.
    raj.run("config", "port", rajs)

    with running_without_multicast(raj):
        with running_without_multicast(ana):
            time.sleep(REDIAL_SOON_S + 1)
            assert (port_of(ana), port_of(raj), ana.online(), raj.online()) == (anas, rajs, {}, {})
        ana.run("config", "port", fixed)
        with running_without_multicast(ana):
            eventually(lambda: raj.online() == {"ana": "direct"} and ana.online() == {"raj": "direct"})
            ana.run("send", "raj", "Found at the fixed address")
            assert eventually(lambda: raj.json("inbox"))[0]["text"] == "Found at the fixed address"


@pytest.mark.slow
def test_an_announcement_with_a_dead_address_and_our_own_still_links(pair):
    ana, raj = pair
    need(sys.platform == "linux", "more than one loopback address")
    old_ports = [port_of(each) for each in pair]
    with ExitStack() as stack:
        for each, port in zip(pair, old_ports, strict=True):
            each.run("node", "stop")
            stack.enter_context(socket.create_server(("127.0.0.1", port)))
        stack.enter_context(running_without_multicast(raj))  # So the only word of him is the one below.
        port = port_of(ana)
        stack.enter_context(socket.create_server(("127.0.0.2", port)))  # Accepts, and never speaks.
        stack.enter_context(forwarding("127.0.0.3", port, port_of(raj)))
        assert ana.online() == {}

        with announced(raj, ["127.0.0.2", "127.0.0.1", "127.0.0.3"], port):
            eventually(lambda: ana.online() == {"raj": "direct"}, patience_s=10)

        assert [peer["person"] for peer in ana.json("status")["peers"]] == ["raj"]
        assert "own key" not in ana.log()
