"""Cline. Older versions keep their servers in VS Code's storage.

Its hooks are a plugin, `plugins/cline.js`, because a hook command can stop an edit only by ending the whole run.
"""

import os
import shlex
from pathlib import Path

from msgspec.structs import replace

from mcp_bridge.config_files.json_server import JsonServer
from mcp_bridge.config_files.parts import HostFile
from mcp_bridge.config_files.rules_block import RulesBlock
from mcp_bridge.hosts import places
from mcp_bridge.hosts.base import Host
from mcp_bridge.hosts.plugins import plugin_dialect, plugin_event, plugin_file
from mcp_bridge.hosts.vscode import user_folder
from mcp_bridge.payloads.events import HookEvent, Payload, text_of
from mcp_bridge.payloads.reads import READS_MAX, Tools

SERVERS_FILE = "settings/cline_mcp_settings.json"
RULES_FILE = "Rules/brain-net.md"
TOOLS = Tools(edit=("editor", "apply_patch"), shell=("run_commands",))


def _read(payload: Payload) -> HookEvent | None:
    tool, given = text_of(payload, "tool_name"), payload.get("tool_input")
    if tool == "run_commands":
        given = {"command": _script(given)}
    elif tool == "editor" and isinstance(given, dict):
        given = _usual_edit(given)
    event = plugin_event({**payload, "tool_input": given}, TOOLS)
    if event is None or tool != "read_files":
        return event
    files = _entries(given, "files", "file_paths", "paths")
    paths = (each.get("path") if isinstance(each, dict) else each for each in files)
    return replace(event, reads=tuple(path for path in paths if isinstance(path, str))[:READS_MAX])


def _entries(given: object, *keys: str) -> list[object]:
    """Cline takes a list under one of these keys, a bare list, or a single entry in place of either."""
    if isinstance(given, dict):
        given = next((given[key] for key in keys if key in given), given)
    return given if isinstance(given, list) else [given]


def _script(given: object) -> str:
    """Join the commands of one call. Each has a shell of its own, so a `cd` in one does not move the next."""
    commands = []
    for entry in _entries(given, "commands"):
        if isinstance(entry, dict):
            program, arguments = text_of(entry, "command", "cmd"), entry.get("args")
            entry = (
                shlex.join([program, *map(str, arguments)]) if arguments and isinstance(arguments, list) else program
            )
        if entry and isinstance(entry, str):
            commands.append(entry)
    return commands[0] if len(commands) == 1 else "\n".join(f"(\n{command}\n)" for command in commands)


def _usual_edit(given: Payload) -> Payload:
    path = {"path": given.get("path")}
    if given.get("insert_line") is not None:
        return path  # For an insertion, only the file is reported, not its new text.
    return path | {"old_string": given.get("old_text") or "", "new_string": given.get("new_text")}


def _folder() -> Path:
    return places.folder("CLINE_DIR", Path.home() / ".cline")


def _data_folder() -> Path:
    return places.folder("CLINE_DATA_DIR", _folder() / "data")


def _older_folder() -> Path:
    return user_folder() / "globalStorage/saoudrizwan.claude-dev"


def _files() -> list[HostFile]:
    """Rules may go to two places: its SDK reads `~/Documents`, and its extension the system's Documents."""
    servers = places.folder("CLINE_MCP_SETTINGS_PATH", _data_folder() / SERVERS_FILE)
    usual, systems = Path.home() / "Documents/Cline", places.documents() / "Cline"
    files = [
        HostFile(servers, [JsonServer()], is_strict=True),
        HostFile(
            _older_folder() / SERVERS_FILE, [JsonServer()], is_used=os.path.isdir(_older_folder()), is_strict=True
        ),
        HostFile(usual / RULES_FILE, [RulesBlock()]),
        HostFile(_folder() / "plugins/brain-net.js", [plugin_file("cline")]),
    ]
    if systems != usual:
        files.append(HostFile(systems / RULES_FILE, [RulesBlock()], is_used=os.path.isdir(systems)))
    return files


HOST = Host(
    name="cline",
    title="Cline",
    is_present=lambda: places.found("cline", _folder(), _data_folder(), _older_folder()),
    files=_files,
    next_step="Restart Cline, and allow the brain-net tools when it asks.",
    dialect=plugin_dialect("cline", _read),
    client_prefixes=("cline",),
    shell_variables=("CLINE_CONNECTOR_CLI_LAUNCH",),
)
