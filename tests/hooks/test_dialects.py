import json
from types import SimpleNamespace

import pytest

from mcp_bridge.hooks import host_process
from mcp_bridge.hooks.turns import NUDGE
from mcp_bridge.hosts import qwen_code
from mcp_bridge.hosts.catalogue import DIALECTS, host_of
from mcp_bridge.payloads.edits import edits_in
from tests.support.payloads import FOLDER, context, payload


def test_each_captured_payload_is_known_for_its_hosts():
    captures = sorted(FOLDER.glob("*/*.json"))
    assert len(captures) > 70
    for path in captures:
        fields = json.loads(path.read_text())
        if DIALECTS[path.parent.name].read(fields):
            assert host_of(fields) == path.parent.name, path


@pytest.mark.parametrize(
    ("host", "before", "after"),
    [
        ("claude-code", "PreToolUse", "PostToolUse"),
        ("codex", "PreToolUse", "PostToolUse"),
        ("gemini-cli", "BeforeTool", "AfterTool"),
    ],
)
async def test_an_edit_is_seen_and_warned_of_once(node, host, before, after):
    other, repo = await node.agent(client="other", intent="Bump it", files=["src/app.py"]), node.machine.repo
    assert await node.hook(payload(host, before, repo)) is None
    answer = await node.hook(payload(host, after, repo))
    assert answer["hookSpecificOutput"]["hookEventName"] == after
    assert "src/app.py" in context(answer)
    assert "Bump it" in context(answer)
    assert await node.hook(payload(host, after, repo)) is None
    assert f"ana/{host.partition('-')[0]}-" in await other.call("brain_inbox")


async def test_every_path_of_a_codex_patch_is_recorded(node):
    patch = (
        "*** Begin Patch\r\n*** Update File: old name.py\r\n*** Move to: new/name.py\r\n@@\r\n-a\r\n+b\r\n"
        " *** Add File: only-context\n*** Add File: ../added.py\n+*** Delete File: only-content\n"
        "*** Delete File: db.py\n*** Add File: /etc/elsewhere\n*** End Patch"
    )
    await node.hook(payload("codex", "PostToolUse", node.machine.repo / "src", tool_input={"command": patch}))
    (peer,) = await node.peer_sessions()
    assert set(peer.files) == {"src/old name.py", "src/new/name.py", "added.py", "src/db.py"}
    assert (peer.state.branch, peer.state.intent) == ("main", "")


async def test_cursor_is_answered_in_its_own_terms_and_never_quoted_as_the_user(node):
    repo = node.machine.repo
    common = {"conversation_id": "c", "cursor_version": "2", "workspace_roots": [str(repo)], "cwd": ""}
    assert (
        "You are ana/cursor-" in (await node.hook(common | {"hook_event_name": "sessionStart"}))["additional_context"]
    )
    await node.send("ana", "From a teammate")
    assert await node.hook(common | {"hook_event_name": "beforeSubmitPrompt"}) is None
    assert await node.hook(common | {"hook_event_name": "afterFileEdit", "file_path": f"{repo}/src/db.py"}) is None
    assert "teammate's note" in (nudge := (await node.hook(common | {"hook_event_name": "stop"}))["followup_message"])
    assert "From a teammate" not in nudge
    assert "From a teammate" in (await node.hook(common | {"hook_event_name": "postToolUse"}))["additional_context"]
    assert (await node.peer_sessions())[0].files == ("src/db.py",)


async def test_vs_code_is_answered_in_its_own_terms(node):
    common = {"sessionId": "v", "timestamp": "2026-01-01T00:00:00Z", "cwd": str(node.machine.repo)}
    replacements = {"replacements": [{"filePath": "src/db.py"}, {"filePath": "README.md"}]}
    edit = {"hook_event_name": "PostToolUse", "tool_name": "multi_replace_string_in_file", "tool_input": replacements}
    assert "ana/vscode-" in context(await node.hook(common | {"hook_event_name": "SessionStart", "source": "new"}))
    await node.hook(common | edit)
    await node.send("ana", "From a teammate")
    assert await node.hook(common | {"hook_event_name": "UserPromptSubmit"}) is None
    stop = await node.hook(common | {"hook_event_name": "Stop"})
    for answer in (stop, stop["hookSpecificOutput"]):
        assert (answer["decision"], answer["reason"]) == ("block", NUDGE)
    after = await node.hook(common | edit)
    assert "From a teammate" in context(after) and after["additionalContext"] == context(after)
    assert set((await node.peer_sessions())[0].files) == {"src/db.py", "README.md"}


def test_cursors_windows_paths_lose_their_leading_slash():
    edit = {"hook_event_name": "afterFileEdit", "conversation_id": "c", "file_path": "/c:/work/a.py"}
    event = DIALECTS["cursor"].read(edit | {"workspace_roots": ["/c:/work"]})
    assert (event.folder, event.edits[0].path) == ("c:/work", "c:/work/a.py")


def copilots(name, **fields):
    return {"hook_event_name": name, "session_id": "v", "timestamp": "2026-01-01T00:00:00Z", "cwd": "/work"} | fields


@pytest.mark.parametrize("source", ["startup", "resume", "new"])
def test_copilots_start_is_not_taken_for_gemini_clis(source):
    assert host_of(copilots("SessionStart", source=source)) == "vscode"


@pytest.mark.parametrize(
    ("tool", "given", "outcomes"),
    [
        ("Edit", {"path": "a", "old_str": "1", "new_str": "2"}, ["x = 2"]),
        ("edit", {"path": "a", "old_str": "1", "new_str": "2"}, ["x = 2"]),
        ("Edit", "*** Begin Patch\n*** Delete File: a\n*** End Patch", [""]),
        ("Edit", {"command": "view", "path": "a"}, []),
        ("Write", {"path": "a", "file_text": "y"}, ["y"]),
        ("edit_notebook_file", {"filePath": "a", "newCode": "y"}, [None]),
    ],
)
def test_the_edits_of_both_vs_code_harnesses_are_read(tool, given, outcomes):
    event = DIALECTS["vscode"].read(copilots("PreToolUse", tool_name=tool, tool_input=given))
    assert [(edit.path, edit.apply("x = 1")) for edit in event.edits] == [("a", text) for text in outcomes]


def test_a_refusal_is_where_each_vs_code_harness_looks():
    refusal = DIALECTS["vscode"].refuse(DIALECTS["vscode"].read(copilots("PreToolUse")), "Why", "Paused")
    for answer in (refusal, refusal["hookSpecificOutput"]):
        assert (answer["permissionDecision"], answer["permissionDecisionReason"]) == ("deny", "Why")


@pytest.mark.parametrize("odd", [None, 3, [], "text", {"file_path": 3}, {"command": []}, {"replacements": [1]}])
def test_a_tool_input_of_another_shape_names_no_file(odd):
    assert edits_in(odd) == ()


@pytest.mark.parametrize(
    ("arguments", "is_a_script"),
    [
        *((each, True) for each in (["fix"], ["--yolo", "fix"], ["-m", "big", "fix it"], ["--model=big", "fix"])),
        *((each, False) for each in ([], ["-i", "fix it"], ["--include-directories", "/a b"], ["--yolo"])),
    ],
)
def test_a_prompt_among_qwen_codes_arguments_makes_it_a_scripts_run(monkeypatch, arguments, is_a_script):
    process = SimpleNamespace(command_from=lambda name: [name, *arguments], reads_a_pipe=lambda: False)
    monkeypatch.setattr(host_process, "find_host_process", lambda *_: process)
    assert host_process.is_scripted(qwen_code.DIALECT, None) == is_a_script
