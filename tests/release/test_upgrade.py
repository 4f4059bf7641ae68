"""Our code takes the place of the release, whose node, shim and settings are in use."""

import json
import subprocess

import psutil
import pytest

from tests.release.agents import await_pause, mcp_session
from tests.release.installing import CLONE, RELEASED_VERSION, install, replace_with_this_clone
from tests.support.editing import change
from tests.support.machines import PATIENCE_S, eventually
from tests.support.payloads import payload

pytestmark = pytest.mark.slow

INSTALL = ("install", "--host", "claude-code", "--no-service", "--no-semantic")


def running_node(machine):
    """From the node's own record, because a command would start or replace the node."""
    fields = (machine.state / "address").read_text().split("\0")
    return dict(field.split("=", 1) for field in fields)


def kill_node(machine):
    process = psutil.Process(int(running_node(machine)["pid"]))
    process.kill()

    def has_ended():
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(has_ended)


def spare_nodes(machine):
    """On a busy machine the released shim starts a second node, which waits a while to take the first one's place."""
    node = psutil.Process(int(running_node(machine)["pid"]))
    alike = (
        each
        for each in psutil.process_iter(["cmdline", "environ"])
        if (each.info["cmdline"] or [])[:4] == node.cmdline()[:4]
    )
    return [each for each in alike if each != node and (each.info["environ"] or {}).get("HOME") == str(machine.home)]


def test_an_open_session_carries_on_through_an_install(upgradable):
    ana = upgradable
    ana.run(*INSTALL)
    with mcp_session(ana) as session:
        session.call("brain_sync", intent="Rework the login")
        [address] = [each["address"] for each in ana.json("status")["sessions"]]
        ana.run("send", address, "Sent before the upgrade")

        replace_with_this_clone(ana)
        assert ana.json(*INSTALL)["node"]["restarted"]
        assert running_node(ana)["version"] != RELEASED_VERSION
        assert "Sent before the upgrade" in session.call("brain_inbox")
        assert [(each["address"], each["intent"]) for each in ana.json("status")["sessions"]] == [
            (address, "Rework the login")
        ]
        assert ana.run("doctor").returncode == 0


def test_a_released_mcp_shim_works_with_the_modules_that_it_imports_late(upgradable):
    """The shim imports a module only when it needs it. After an upgrade in place, it gets ours."""
    ana = upgradable
    ana.run(*INSTALL)
    with mcp_session(ana) as session:
        session.call("brain_note", text="Tokens last an hour")
        replace_with_this_clone(ana)

        kill_node(ana)  # The shim starts the next node, with the launcher that the release recorded.
        assert "Tokens last an hour" in session.call("brain_ask", question="tokens")
        assert running_node(ana)["version"] != RELEASED_VERSION

        batch = [{"jsonrpc": "2.0", "id": id, "method": "ping"} for id in ("first", "second")]
        assert sorted(reply["id"] for reply in session.exchange(batch)) == ["first", "second"]

        (log := ana.state / "stderr.log").unlink()
        log.mkdir()  # No node can be started now. The shim must catch the error that our launcher raises.
        try:
            eventually(lambda: not spare_nodes(ana))
            kill_node(ana)
            assert "cannot be started" in session.call("brain_sync", fails=True)
        finally:
            log.rmdir()

        ana.run("node", "stop")
        assert "brain_sync" in [tool["name"] for tool in session.request("tools/list")["tools"]]
        assert "brain-net node start" in session.call("brain_sync", fails=True)
        ana.run("node", "start")
        assert "Tokens last an hour" in session.call("brain_ask", question="tokens")


def test_the_hook_commands_that_the_release_installed_bring_up_our_node(upgradable):
    ana = upgradable
    ana.run(*INSTALL)
    ana.run("git-hooks", "on", "post-commit")
    hooks = json.loads((ana.home / ".claude/settings.json").read_text())["hooks"]
    replace_with_this_clone(ana)

    def run_installed(event):
        [command] = [each["command"] for group in hooks[event] for each in group["hooks"]]
        options = {"cwd": ana.repo, "env": ana.env, "text": True, "timeout": PATIENCE_S}
        fields = json.dumps(payload("claude-code", event, ana.repo))
        return subprocess.check_output(command, shell=True, input=fields, **options)

    eventually(lambda: "brain_sync" in run_installed("SessionStart"))
    assert running_node(ana)["version"] != RELEASED_VERSION
    ana.run("send", "ana", "Sent after the upgrade")
    eventually(lambda: "Sent after the upgrade" in run_installed("UserPromptSubmit"))

    change(ana.repo, "None", "'redis'", "src/db.py")
    ana.git("commit", "-qam", "Keep sessions in Redis\n\nWe chose Redis because sessions must outlive a deploy.")
    eventually(lambda: ana.json("ask", "Redis"))


def test_a_released_node_that_loses_its_files_while_it_starts_is_replaced_and_loses_nothing(upgradable):
    ana = upgradable
    ana.run("remember", "Tokens last an hour")
    ana.run("node", "stop")
    next(ana.programs.parent.glob("lib/*/site-packages/mcp_bridge/sdk_server.py")).unlink()
    ana.run("node", "start")
    eventually(lambda: "ModuleNotFoundError" in (ana.state / "stderr.log").read_text())
    for log in ana.state.glob("*.log"):
        log.write_text("")  # That crash was the release's. Any later one is ours, and fails the test.

    install(CLONE, ana.programs.parent)
    assert "Tokens last an hour" in ana.run("ask", "tokens").stdout
    assert running_node(ana)["version"] != RELEASED_VERSION


def test_a_released_hook_shim_gets_answers_from_our_node(ana, released):
    ana.git("worktree", "add", "-q", "-b", "other", other := ana.home / "other")
    change(other, "None", "'theirs'", "src/db.py")
    ana.run("overlaps", cwd=other)
    node = running_node(ana)
    assert "src/db.py" in await_pause(ana, "src/db.py", "None", "'ours'", program=released / "brain-net-hook")
    assert running_node(ana)["pid"] == node["pid"]


def test_an_invite_made_by_the_release_is_listed_and_works_once(upgradable, machine):
    ana, raj, eve = upgradable, machine("raj"), machine("eve")
    ana.run("team", "create", "acme")
    token = ana.json("team", "invite")["token"]
    ana.run("node", "stop")
    replace_with_this_clone(ana)
    ana.run(*INSTALL)
    assert [(each["uses"], each["used"]) for each in ana.json("team", "invites")] == [(1, 0)]
    assert raj.json("team", "join", token)["project"]
    assert "already been used" in eve.run("team", "join", token, check=False).stderr
