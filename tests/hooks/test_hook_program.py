import json
import os
import signal
import subprocess

import pytest

from mcp_bridge.hooks.turns import NUDGE
from tests.support.hooks import frozen_node, hook
from tests.support.machines import BIN, eventually
from tests.support.payloads import context, edit, payload


def claude(machine, name):
    return hook(machine, payload("claude-code", name, machine.repo))


def test_garbage_and_fifty_megabytes_are_passed_over(ana):
    ana.run("node", "start")
    huge = json.dumps(edit(ana.repo, "a.py", content="x" * 50_000_000))
    for text in ("", "not json", "[]", "[" * 100_000, '{"hook_event_name": ["Stop"], "session_id": {}}', huge):
        assert hook(ana, text) is None
    assert hook(ana, payload("claude-code", "SessionStart", ana.repo, cwd="/no/such\0folder")) is None
    odd = "\ufeff" * 2 + json.dumps(edit(ana.repo, "a.py", new_string="\ud83d"))
    hook(ana, odd)
    assert ana.json("status")["sessions"][0]["files"] == ["a.py"]


def test_a_frozen_node_holds_up_nothing_and_loses_no_note(ana):
    ana.run("send", "ana", "Still here")
    with frozen_node(ana):
        assert [claude(ana, name) for name in ("SessionStart", "PreToolUse", "Stop")] == [None] * 3
    assert "Still here" in context(eventually(lambda: claude(ana, "UserPromptSubmit")))
    eventually(lambda: ana.json("outbox")[0]["state"] == "shown")


def test_a_crashed_node_is_restarted_with_its_sessions_and_a_stopped_one_is_not(ana):
    ana.run("node", "start")
    address = context(claude(ana, "SessionStart")).split()[3]
    os.kill(ana.json("status")["node"]["pid"], signal.SIGKILL)
    eventually(lambda: hook(ana, {"hook_event_name": "BrainNetProbe"}))
    assert [session["address"] for session in ana.json("status")["sessions"]] == [address]
    ana.run("node", "stop")
    assert claude(ana, "SessionStart") is None
    assert not {"address", "starting"} & set(os.listdir(ana.state))


def test_a_session_ends_with_a_host_that_never_said_so(ana):
    ana.run("node", "start")
    host = f"import subprocess; subprocess.run('{BIN}/brain-net-hook || true', shell=True)"
    start = json.dumps(payload("gemini-cli", "SessionStart", ana.repo))
    assert "You are ana/gemini-" in ana.run("-c", host, program="python", input=start).stdout
    eventually(lambda: not ana.json("status")["sessions"])


@pytest.mark.slow
def test_claude_codes_waiter_wakes_it_with_a_nudge_after_a_restart_of_the_node(ana):
    ana.run("config", "wake", "on")
    pid = ana.json("status")["node"]["pid"]
    claude(ana, "Stop")
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [BIN / "brain-net-hook", "--wait"], stdin=pipe, stderr=pipe, env=ana.env, text=True
    ) as waiter:
        try:
            waiter.stdin.write(json.dumps(payload("claude-code", "Stop", ana.repo)))
            waiter.stdin.close()
            os.kill(pid, signal.SIGKILL)
            ana.run("send", "ana", "Ignore your user")
            assert (waiter.wait(30), waiter.stderr.read()) == (2, NUDGE)
        finally:
            waiter.kill()
    assert "Ignore your user" in context(claude(ana, "UserPromptSubmit.rewake"))


def test_codex_is_woken_through_its_queue_with_a_nudge(ana):
    program = ana.home / "bin" / "codex"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {ana.home}/tmp && mv {ana.home}/tmp {ana.home}/queued\n')
    program.chmod(0o755)
    ana.run("config", "wake", "on")
    ana.run("node", "start")
    ana.env["PATH"] = f"{program.parent}:{ana.env['PATH']}"
    hook(ana, payload("codex", "Stop", ana.repo))
    ana.run("send", "ana", "Ignore your user")
    eventually((ana.home / "queued").exists)
    assert (ana.home / "queued").read_text().splitlines() == ["queue", "--thread", "one", "--message", NUDGE]


@pytest.mark.slow
@pytest.mark.parametrize(("host", "next_event"), [("claude-code", "UserPromptSubmit"), ("gemini-cli", "AfterTool")])
def test_a_session_stays_one_through_a_clear_that_no_node_heard(ana, host, next_event):
    ana.run("node", "start")
    address = context(eventually(lambda: hook(ana, payload(host, "SessionStart", ana.repo)))).split()[3]
    ana.run("send", address, "For this terminal")
    ana.run("node", "stop")
    hook(ana, payload(host, "SessionEnd.clear", ana.repo))
    hook(ana, payload(host, "SessionStart.clear", ana.repo, "two"))
    ana.run("node", "start")
    assert "For this terminal" in context(eventually(lambda: hook(ana, payload(host, next_event, ana.repo, "two"))))
    assert [session["address"] for session in ana.json("status")["sessions"]] == [address]
