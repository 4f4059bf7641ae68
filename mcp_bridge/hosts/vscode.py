"""VS Code's agent mode, which has two harnesses: Local, and Copilot, which is also Copilot CLI's.

Both run our hooks file, and their payloads look alike. Local reads an answer inside `hookSpecificOutput` and Copilot
at the top level, so ours are in both places. Local also runs the hooks in Claude Code's settings.
"""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from mcp_bridge.config_files.json_hooks import JsonHooks
from mcp_bridge.config_files.json_server import JsonServer
from mcp_bridge.config_files.parts import HostFile, Required
from mcp_bridge.hosts import cursor, gemini_cli, places
from mcp_bridge.hosts.base import Host, Obstacle
from mcp_bridge.hosts.switches import only_managed, switched_off
from mcp_bridge.payloads.events import (
    USUAL_MOMENTS,
    Dialect,
    HookEvent,
    Moment,
    Payload,
    text_of,
    usual_carry_on,
    usual_context,
    usual_event,
    usual_refusal,
)
from mcp_bridge.payloads.reads import Tools

MOMENTS = USUAL_MOMENTS | {"PreCompact": Moment.COMPACTED, "PostToolUseFailure": Moment.AFTER_TOOL}
OWN_EDIT_TOOLS = (
    "create_file",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "insert_edit_into_file",
    "edit_notebook_file",
)
TOOLS = Tools(
    edit=(*OWN_EDIT_TOOLS, "apply_patch", "Edit", "Write"),
    shell=("Bash", "run_in_terminal", "send_to_terminal"),
    uses_powershell_on_windows=True,
    read=("Read", "read_file"),
)

# Copilot's names. It is documented to translate those of tools before a call, but not after one.
USUAL_TOOL = {"edit": "Edit", "create": "Write", "view": "Read", "bash": "Bash", "powershell": "Bash"}
USUAL_KEY = {"old_str": "old_string", "new_str": "new_string", "file_text": "content"}


def _recognises(payload: Payload) -> bool:
    if cursor.DIALECT.recognises(payload) or gemini_cli.DIALECT.recognises(payload):
        return False  # Their payloads can carry a timestamp too.
    own_tool = text_of(payload, "tool_name") in OWN_EDIT_TOOLS
    return own_tool or "timestamp" in payload or "sessionId" in payload


def _in_usual_terms(payload: Payload) -> Payload:
    tool, given = text_of(payload, "tool_name", "toolName"), payload.get("tool_input")
    if isinstance(given, dict):
        given = {USUAL_KEY.get(key, key): value for key, value in given.items()}
        if tool == "Edit" and given.get("command") == "view":  # `str_replace_editor` reads files too.
            tool = "Read"
    # Copilot gives a subagent's own id as the session's.
    session = text_of(payload, "parent_agent_id", "session_id")
    return {**payload, "session_id": session, "tool_name": USUAL_TOOL.get(tool, tool), "tool_input": given}


def _read(payload: Payload) -> HookEvent | None:
    event = usual_event(_in_usual_terms(payload), MOMENTS, TOOLS)
    if event and event.in_subagent and event.moment is Moment.TURN_END:
        return replace(event, moment=Moment.SUBAGENT_END, is_heard=False)
    if event is None or (event.in_subagent and not event.tool):  # A subagent's prompt is not the session's.
        return None
    return replace(event, is_heard=False) if event.moment is Moment.PROMPT or event.has_failed else event


def _last_words_in(record: Payload) -> str | None:
    data = record.get("data")
    if record.get("agentId") or not isinstance(data, dict):
        return None
    words = "" if data.get("toolRequests") else text_of(data, "content")
    return {"assistant.message": words, "user.message": ""}.get(text_of(record, "type"))


def _for_both(answer: Payload) -> Payload:
    return {**answer, **answer["hookSpecificOutput"]}


def _carry_on(event: HookEvent, text: str) -> Payload:
    return _for_both({"hookSpecificOutput": {"hookEventName": event.name, **usual_carry_on(event, text)}})


DIALECT = Dialect(
    recognises=_recognises,
    read=_read,
    context=lambda event, text: _for_both(usual_context(event, text)),
    refuse=lambda event, reason, remark: _for_both(usual_refusal(event, reason, remark)),
    carry_on=_carry_on,
    carries_on_as_user=True,  # Copilot makes the reason the next prompt.
    shares_process=True,
    last_words_in=_last_words_in,
)

SERVER = JsonServer("servers", {"type": "stdio"})
HOOKS = JsonHooks(
    MOMENTS,  # Local passes over the events that only Copilot has.
    before_tools=None,  # Local ignores matchers.
    is_grouped=False,
)


def user_folder() -> Path:
    return places.app_settings() / "Code/User"


def copilot_folder() -> Path:
    return places.folder("COPILOT_HOME", Path.home() / ".copilot")


def copilot_managed_file() -> Path:
    folder = places.system_folder("github-copilot", macos="GitHubCopilot", windows=("ProgramFiles", "GitHubCopilot"))
    return folder / "managed-settings.json"


def hooks_file(folder: Path) -> HostFile:
    return HostFile(folder / "hooks/brain-net.json", [Required("version", 1), HOOKS])


def _files() -> list[HostFile]:
    """Only the Copilot harness follows `COPILOT_HOME`, so hooks go to both folders. `mcp.json` serves both."""
    folders = dict.fromkeys([Path.home() / ".copilot", copilot_folder()])
    return [HostFile(user_folder() / "mcp.json", [SERVER]), *map(hooks_file, folders)]


def _hook_obstacles() -> Iterator[Obstacle]:
    """VS Code keeps its policies in a file only on Linux, so elsewhere they are not seen."""
    yield from switched_off([], "ChatHooks", off=False, managed=[places.SYSTEM_ROOT / "etc/vscode/policy.json"])
    yield from only_managed([copilot_managed_file()], "allowManagedHooksOnly")
    files = [places.project() / ".vscode/settings.json", user_folder() / "settings.json"]
    yield from switched_off(files, "chat.useHooks", off=False)


HOST = Host(
    name="vscode",
    title="VS Code",
    is_present=lambda: places.found("code", user_folder()),
    files=_files,
    next_step="Restart VS Code, and trust the brain-net server when it asks.",
    dialect=DIALECT,
    client_prefixes=("visual-studio-code",),
    hook_obstacles=_hook_obstacles,
)
