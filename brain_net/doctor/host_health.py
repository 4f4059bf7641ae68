"""Check that each host on this machine is wired, and that its own settings let our hooks run."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from brain_net.doctor.findings import Finding
from mcp_bridge.hosts.base import Host
from mcp_bridge.install import wiring
from node.base.errors import BrainNetError


def check_hosts(state: Path, *, node_answers: bool) -> Iterator[Finding]:
    hosts = wiring.chosen_hosts([])
    if not hosts:
        yield Finding("remark", "hosts", "No agent host was found.", "Name one: `brain-net install --host NAME`.")
    for host in hosts:
        try:
            yield from _check_host(host, state, node_answers=node_answers)
        except (BrainNetError, OSError) as error:
            yield Finding("problem", host.name, str(error))


def _check_host(host: Host, state: Path, *, node_answers: bool) -> Iterator[Finding]:
    obstacles = (Finding(level, host.name, text, remedy) for level, text, remedy in host.hook_obstacles())
    if wiring.is_wired(host):
        problems = wiring.check(host, state, runs_entries=node_answers)  # They would wait for a frozen node.
        yield from (Finding("problem", host.name, problem) for problem in problems)
        if not problems:
            yield Finding("ok", host.name, f"{host.title} is wired.")
    elif host.has_plugin():
        yield from _check_plugin(host)
    else:
        remedy = f"Run `brain-net install --host {host.name}`."
        yield Finding("problem", host.name, f"{host.title} is here, but is not wired.", remedy)
        return
    yield from obstacles


def _check_plugin(host: Host) -> Iterator[Finding]:
    if all(map(shutil.which, ("brain-net-mcp", "brain-net-hook"))):
        yield Finding("ok", host.name, f"{host.title} has brain-net as a plugin.")
    else:
        text = f"{host.title} has brain-net as a plugin, which needs brain-net-mcp and brain-net-hook on the PATH."
        yield Finding("problem", host.name, text, f"Add their folder, or run `brain-net install --host {host.name}`.")
