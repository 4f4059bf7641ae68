"""Every agent host that we know. To add one, write its module and name it at the end of `MODULES`."""

from collections.abc import Container
from importlib import import_module

from mcp_bridge.hosts.base import Host
from mcp_bridge.payloads.events import Payload

MODULES = (
    "claude_code",
    "codex",
    "gemini_cli",
    "cursor",
    "vscode",
    "windsurf",
    "cline",
    "opencode",
    "antigravity",
    "claude_desktop",
    "copilot_cli",
    "qwen_code",
)
HOSTS: dict[str, Host] = {host.name: host for host in (import_module(f"{__package__}.{name}").HOST for name in MODULES)}
DIALECTS = {host.name: host.dialect for host in HOSTS.values() if host.dialect}


def host_of(payload: Payload, variables: Container[str] = ()) -> str:
    """Name the host that sent a hook's payload. Later hosts imitate earlier ones, so the last is asked first."""
    return next(
        host
        for host, dialect in reversed(DIALECTS.items())
        if dialect.recognises(payload) and (not dialect.hook_variable or dialect.hook_variable in variables)
    )


def host_of_client(name: str) -> str:
    """Name the host of an MCP client. An unknown client keeps the name that it gave itself."""
    return next((host.name for host in HOSTS.values() if name.startswith(host.client_prefixes)), name)


def wanted_variables() -> list[str]:
    """The environment variables that the shims must pass on to the node."""
    names: list[str] = []
    for each in DIALECTS.values():
        names += (each.hook_variable, each.pid_variable, each.conversation_variable)
        names += (*each.wake_variables, *each.scripted_variable[:1])
    return list(filter(None, names))
