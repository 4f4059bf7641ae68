"""What a session leaves when it stops without a handoff."""

import json
import math
import os
import pty
import subprocess

import pytest
import trio

from node.handoffs import drafts
from tests.support.machines import BIN
from tests.support.payloads import context, edit, payload
from tests.support.slow_git import SlowGit

WORDS = "Next I wire the counter. DB_PASSWORD=fakepw12345"


@pytest.fixture
def host():
    with subprocess.Popen(["sleep", "120"]) as process:
        yield process
        process.kill()


async def tell(node, name, session="one", **changes):
    answer = await node.hook(payload("claude-code", name, node.machine.repo, session, **changes))
    return context(answer) if answer else ""


async def work(node, parent=None):
    repo = node.machine.repo
    await node.hook(payload("claude-code", "SessionStart", repo), parent=parent)
    (repo / "src/auth.py").write_text("LIMIT = 5\n")
    await node.hook(edit(repo, "src/auth.py"))
    await tell(node, "Stop", last_assistant_message=WORDS)


async def listed(node):
    return await (await node.agent(client="reader")).call("brain_handoff", action="list")


async def test_a_killed_hosts_draft_is_in_the_very_next_brief_and_can_be_taken(node, host):
    await work(node, host.pid)
    assert "drafted" not in await tell(node, "SessionStart", "two")
    host.kill()
    host.wait()

    brief = await tell(node, "SessionStart", "three")
    assert all(part in brief for part in ("drafted", "src/auth.py", "1 uncommitted", "Next I wire", "--resume one"))
    assert "fakepw" not in brief
    assert not node.services.db.column("SELECT id FROM cards")

    taker = await node.agent(client="codex")
    assert "Uncommitted: src/auth.py" in await taker.call("brain_handoff", action="take")
    assert "drafted" not in await tell(node, "SessionStart", "four")
    await taker.call("brain_handoff", action="done")
    taker.leave()
    assert await listed(node) == "No open handoffs."


@pytest.mark.parametrize("merge", [("merge", "-q"), ("merge", "-q", "--squash")])
async def test_a_draft_outlasts_a_stash_and_a_switch_of_branch_but_not_a_merge(node, merge):
    git = node.machine.git
    git("switch", "-qc", "limits")
    await work(node)
    await tell(node, "SessionEnd")
    git("stash", "-q")
    assert "1 stashed file" in await listed(node)
    git("stash", "pop", "-q")
    git("commit", "-qam", "Count logins")
    git("switch", "-q", "main")
    assert "1 unmerged file" in await listed(node)
    assert "Count logins" in await (await node.agent(client="codex")).call("brain_handoff", action="take")
    git(*merge, "limits")
    git("commit", "-q", "--allow-empty", "-m", "Merge limits")
    assert await listed(node) == "No open handoffs."


async def test_a_sync_runs_git_for_a_draft_only_after_a_change(node, monkeypatch):
    looks = []

    async def look(*given, remains_of=drafts.remains_of):
        looks.append(given)
        return await remains_of(*given)

    async def sync():
        await trio.sleep(0.2)  # For the watcher.
        return await reader.call("brain_sync")

    monkeypatch.setattr(drafts, "remains_of", look)
    monkeypatch.setattr(drafts, "TRUSTED_S", math.inf)
    await work(node)
    await tell(node, "SessionEnd")
    reader = await node.agent(client="reader")
    for _ in range(8):
        assert "1 uncommitted file" in await sync()
    assert len(looks) < 4
    node.machine.git("stash", "-q")
    assert "1 stashed file" in await sync()
    node.machine.git("stash", "drop", "-q")
    assert "drafted" not in await sync()


@pytest.mark.parametrize("ends_on", ["second", "main"])
async def test_a_commit_on_any_branch_that_it_visited_keeps_the_draft(node, ends_on):
    git = node.machine.git
    git("switch", "-qc", "first")
    await work(node)
    git("switch", "-qc", "second")
    git("commit", "-qam", "Count logins")
    git("switch", "-q", ends_on)
    await tell(node, "SessionEnd")
    draft = await listed(node)
    assert "1 unmerged file" in draft and "second" in draft
    git("switch", "-q", "main")
    git("merge", "-q", "second")
    assert await listed(node) == "No open handoffs."


async def test_a_failed_or_silent_session_has_a_draft_until_it_returns_or_is_undone(node, pass_time):
    await tell(node, "SessionStart", "idle")
    await tell(node, "SessionEnd", "idle")
    await work(node)
    await tell(node, "Stop", hook_event_name="StopFailure", error="rate_limit", last_assistant_message="API Error")
    draft = await listed(node)
    assert (draft.count("drafted"), "failed (rate_limit)" in draft, "API Error" in draft) == (1, True, False)
    await tell(node, "UserPromptSubmit")
    assert await listed(node) == "No open handoffs."
    pass_time(3601)
    assert "fell silent" in await listed(node)
    node.machine.git("restore", ".")
    assert await listed(node) == "No open handoffs."


@pytest.mark.parametrize(
    ("tool", "arguments", "drafts"),
    [("brain_sync", {}, 1), ("brain_sync", {"phase": "complete"}, 0), ("brain_handoff", {"action": "write"}, 0)],
)
async def test_an_open_intent_leaves_a_draft_unless_completed_or_handed_off(node, tool, arguments, drafts):
    agent = await node.agent(intent="Add rate limits", files=["src/**"])
    await agent.call(tool, **arguments)
    agent.leave()
    assert (await listed(node)).count("drafted") == drafts


@pytest.mark.slow
def test_a_person_lists_reopens_and_shares_an_ended_session(ana):
    def hook(fields):
        ana.run(program="brain-net-hook", input=json.dumps(fields))

    ana.run("node", "start")
    ana.git("switch", "-qc", "limits")
    hook(payload("claude-code", "SessionStart", ana.repo))
    (ana.repo / "src/auth.py").write_text("LIMIT = 5\n")
    hook(edit(ana.repo, "src/auth.py"))
    ana.git("commit", "-qam", f"Read {ana.home}/limits.txt for /api/login")
    hook(payload("claude-code", "Stop", ana.repo, last_assistant_message=WORDS))
    address = ana.json("status")["sessions"][0]["address"]
    hook(payload("claude-code", "SessionEnd", ana.repo))
    ana.run("send", address, "Is it done?")

    [session] = ana.json("sessions")
    name = session["name"]
    assert (session["draft"], [note["text"] for note in session["notes"]]) == (name, ["Is it done?"])
    assert ana.run("sessions", "reopen", name, "--print").stdout == f"cd {ana.repo} && claude --resume one\n"
    (ana.home / "claude").write_text('#!/bin/sh\necho "$(pwd) $*"\n')
    (ana.home / "claude").chmod(0o755)
    path = {"PATH": f"{ana.home}:{ana.env['PATH']}"}
    assert ana.run("sessions", "reopen", name, env=path, cwd=ana.repo / "src").stdout == f"{ana.repo} --resume one\n"

    assert "Only a person" in ana.run("handoff", "share", name, input="y\n", check=False).stderr
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    subprocess.run([BIN / "brain-net", "handoff", "share", name], stdin=theirs, cwd=ana.repo, env=ana.env, check=True)
    os.close(ours)
    os.close(theirs)
    [shared] = ana.json("handoff")
    assert (shared["drafted"], shared["draft"], shared["files"]) == (True, None, ["src/auth.py"])
    assert "Read [path] for /api/login" in shared["done"]
    assert not any(part in ana.run("export").stdout for part in ("Next I wire", str(ana.home), "--resume"))


async def test_work_that_is_committed_and_pushed_does_not_lead_the_brief(node):
    ana = node.machine
    ana.git("update-ref", "refs/remotes/origin/main", "HEAD")
    ana.git("switch", "-qc", "limit")
    await work(node)
    ana.git("commit", "-qam", "Limit logins")
    await tell(node, "SessionEnd")
    assert "drafted" in await tell(node, "SessionStart", "two")
    ana.git("update-ref", "refs/remotes/origin/limit", "HEAD")
    await node.overlaps()
    assert "drafted" not in await tell(node, "SessionStart", "three")


@pytest.mark.slow
@pytest.mark.parametrize("is_committed", [True, False])
async def test_a_draft_that_git_cannot_check_in_time_is_given_only_if_it_is_uncommitted(node, is_committed):
    await work(node)
    if is_committed:
        node.machine.git("commit", "-qam", "Limit logins")
    await tell(node, "SessionEnd")
    await node.overlaps()
    with SlowGit(node.machine).stalled():
        brief = await tell(node, "SessionStart", "two")
    assert "You are" in brief and ("drafted" in brief) != is_committed
