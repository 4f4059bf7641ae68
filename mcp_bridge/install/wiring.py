"""Wire hosts and prove the result. A problem with one file or host never holds up another."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mcp_bridge.config_files import host_files
from mcp_bridge.config_files.entries import SERVER_NAME, ServerEntry, Setup, our_setup
from mcp_bridge.config_files.host_files import MISREADINGS
from mcp_bridge.config_files.json_hooks import JsonHooks
from mcp_bridge.config_files.parts import HostFile
from mcp_bridge.hosts.base import Host
from mcp_bridge.hosts.catalogue import HOSTS
from mcp_bridge.install import probe, receipts
from node.base.errors import BrainNetError


@dataclass(slots=True)
class Wiring:
    host: Host
    changes: list[host_files.HostFileChange] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)  # Filled in by `prove`.
    has_hooks: bool = False  # Also set by `prove`.
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except BrainNetError as error:
            self.problems.append(str(error))


def chosen_hosts(names: Sequence[str]) -> list[Host]:
    """Return the named hosts, or all that are on this machine if none is named."""
    return [host for host in HOSTS.values() if (host.name in names if names else host.is_present())]


def is_wired(host: Host) -> bool:
    """Whether any of its files has something of ours, right or stale."""
    for file in host.files():
        with suppress(BrainNetError, *MISREADINGS):
            if file.is_in(host_files.read_text(file.path)):
                return True
    return False


def check(host: Host, state: Path, *, runs_entries: bool = True) -> list[str]:
    """List a host's problems with their remedies. No file of the host's is changed."""
    try:
        wiring = wire(host, our_setup(state), state, dry_run=True)
    except BrainNetError as error:
        return [str(error)]
    for change in wiring.changes:
        wiring.problems.append(
            f"brain-net's entries in {change.path} are missing or out of date. "
            f"Run `brain-net install --host {host.name}`."
        )
    if runs_entries:
        prove([wiring])
    return [*wiring.problems, *ignored_files(host)]


def ignored_files(host: Host) -> list[str]:
    """Warn of files that we can edit, but that the host will ignore or will not read to the end."""
    found = []
    for file in (file for file in _used_files(host) if file.is_strict):
        try:
            json.loads(host_files.read_text(file.path).strip() or "{}")
        except BrainNetError:
            pass  # Wiring it has reported that.
        except (ValueError, RecursionError):
            found.append(f"{host.title} ignores all of {file.path} until you remove its comments and trailing commas.")
    for file in _used_files(host):
        with suppress(BrainNetError):
            text = host_files.read_text(file.path)
            if excess := max(part.chars_cut_off(text) for part in file.parts):
                found.append(
                    f"{host.title} may cut {file.path} short: brain-net's block ends {excess} characters "
                    "past its limit. Move the block up, or shorten what is above it."
                )
    return found


def wire(host: Host, setup: Setup, state: Path, *, dry_run: bool) -> Wiring:
    wiring = Wiring(host)
    for file in _used_files(host):
        made = receipts.missing(file.path)
        with wiring.noting():
            if change := host_files.apply(file.path, partial(file.put, setup=setup), state, dry_run=dry_run):
                wiring.changes.append(change)
                if not dry_run:
                    receipts.record(state, host.name, file, change, made)
    return wiring


def follow_wake(state: Path) -> list[tuple[Host, host_files.HostFileChange]]:
    """Add or remove the waiting hooks, as the `wake` setting says, in the files that have our other hooks."""
    changes = []
    for host in (host for host in HOSTS.values() if host.dialect and host.dialect.has_waiting_hook):
        for file in (file for file in _used_files(host) if host_files.mentions(file.path, SERVER_NAME)):
            for hooks in (part for part in file.parts if isinstance(part, JsonHooks)):
                if change := host_files.apply(file.path, partial(hooks.put_waiting, setup=our_setup(state)), state):
                    changes.append((host, change))
    return changes


def prove(wirings: Sequence[Wiring]) -> None:
    """Run what was written. What has worked for one host is not run again for the next."""
    tools: dict[str, list[str]] = {}
    proven_commands: set[str] = set()
    for wiring in (wiring for wiring in wirings if not wiring.problems):
        with wiring.noting():
            entries, commands = _written(wiring.host)
            for entry in entries:
                wiring.tools = tools[repr(entry)] = tools.get(repr(entry)) or probe.list_tools(entry)
            for command in commands - proven_commands:
                probe.run_hook(command)
                proven_commands.add(command)
            wiring.has_hooks = bool(commands)


def _used_files(host: Host) -> list[HostFile]:
    return [file for file in host.files() if file.is_used]


def _written(host: Host) -> tuple[list[ServerEntry], set[str]]:
    entries: list[ServerEntry] = []
    commands: set[str] = set()
    for file in _used_files(host):
        text = host_files.read_text(file.path)
        try:
            for part in file.parts:
                entries += part.entries(text)
                commands.update(part.hook_commands(text))
        except MISREADINGS as error:
            raise BrainNetError(
                f"brain-net's entry in {file.path} cannot be run: {error}. Mend or delete it."
            ) from None
    return entries, commands
