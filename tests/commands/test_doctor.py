"""`doctor`, completion and `--version`."""

import json
import os
import signal
import subprocess

import pytest

from brain_net.doctor import node_health
from brain_net.doctor.team_health import check_network
from node.base.processes import Process
from node.local import client, wire
from node.version import __version__
from tests.support.machines import eventually

pytestmark = pytest.mark.slow


def examine(machine, level="problem"):
    """The findings of one level as text, having checked that the exit status agrees with them."""
    done = machine.run("doctor", "--json", check=False)
    answer = json.loads(done.stdout)
    has_problem = any(finding["level"] == "problem" for finding in answer["findings"])
    assert (done.returncode, answer["ok"]) == (int(has_problem), not has_problem)
    return "\n".join(f"{f['text']} {f['remedy'] or ''}" for f in answer["findings"] if f["level"] == level)


def set_field(path, **fields):
    path.write_bytes(wire.pack_fields(client.read_fields(str(path)) | fields))


def test_a_machine_without_a_team_is_healthy(ana):
    text = ana.run("doctor").stdout
    assert "in no team" in text and "git.example.test/acme/app" in text and text.endswith("No problem found.\n")


def test_a_stopped_node_stays_stopped_and_bad_settings_are_still_found(ana):
    ana.run("node", "stop")
    (ana.state / "config.toml").write_bytes(b"\xef\xbb\xbfoverlap = 'loud'\r\n")
    problems = examine(ana)
    assert "brain-net node start" in problems and "Use pause, warn or off" in problems
    assert not (ana.state / "address").exists()


def test_a_running_node_reports_bad_settings(ana):
    ana.run("node", "start")
    (ana.state / "config.toml").write_text("wakke = true\n")
    assert "Did you mean `wake`?" in examine(ana)


def test_a_frozen_node_and_then_a_crashed_one(ana, monkeypatch):
    process = Process.find(ana.json("node", "start")["pid"])
    monkeypatch.setattr(client, "READY_TIMEOUT_S", 0.2)
    os.kill(process.pid, signal.SIGSTOP)
    try:
        [finding], status = node_health.check_node(str(ana.state))
    finally:
        os.kill(process.pid, signal.SIGKILL)
    assert finding.level == "problem" and "frozen" in finding.text and status is None
    eventually(lambda: not process.is_running())
    assert "ended without stopping" in examine(ana, "remark")


def test_a_node_that_cannot_start(ana):
    ana.state.write_text("not a folder")
    try:
        assert "fails to start" in examine(ana)
    finally:
        ana.state.unlink()


def test_other_versions_of_the_node_and_the_launcher(ana):
    pid = ana.json("node", "start")["pid"]
    set_field(ana.state / "address", version="0.0.0")
    set_field(ana.state / "launcher", version="99.0.0")
    problems = examine(ana)
    assert "runs version 0.0.0" in problems and "started with version 99.0.0" in problems
    assert Process.find(pid)


def test_a_teammate_online_and_then_offline(pair):
    ana, raj = pair
    eventually(ana.online)
    assert "is online, directly" in examine(ana, "ok")
    raj.stop()
    eventually(lambda: not ana.online())
    text = ana.run("doctor").stdout
    assert "is offline" in text and "Local Network" in text


@pytest.mark.parametrize(
    ("peer", "discovery", "expected"),
    [
        ({}, None, []),
        ({"clock_skew_s": -600.0}, None, [("problem", "clock")]),
        ({"version": "0.0.1"}, None, [("remark", "version")]),
        ({"via": "peer", "clock_skew_s": None}, None, [("remark", "peer")]),
        ({}, "port 5353 is taken", [("problem", "discovery")]),
    ],
)
def test_each_trouble_with_a_peer_has_a_remedy(peer, discovery, expected):
    raj = {"person": "raj", "device": "mac", "online": True, "via": "direct", "version": __version__, "clock_skew_s": 2}
    status = {"mode": "team", "reason": None, "addresses": [], "discovery_problem": discovery, "teams": []}
    status["peers"] = [raj | {"guest": False} | peer]
    findings = [finding for finding in check_network(status) if finding.level != "ok"]
    assert [(finding.level, finding.topic) for finding in findings] == expected
    assert all(finding.remedy for finding in findings)


@pytest.mark.parametrize(
    ("host", "file", "switch"),
    [
        ("claude-code", ".claude/settings.json", {"disableAllHooks": True}),
        ("gemini-cli", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}),
    ],
)
def test_a_host_unwired_wired_and_with_hooks_off(ana, host, file, switch):
    path = ana.home / file
    path.parent.mkdir()
    path.write_text("{}")
    assert f"brain-net install --host {host}" in examine(ana)
    ana.run("install", "--no-service")
    assert examine(ana) == ""
    path.write_text(json.dumps(json.loads(path.read_text()) | switch))
    ana.stop()
    stopped, hooks_off = examine(ana).splitlines()
    assert "was stopped" in stopped and f"in {path} switches hooks off" in hooks_off


def test_codex_is_reminded_of_until_it_trusts_our_hooks(ana):
    (folder := ana.home / ".codex").mkdir()
    ana.run("install", "--no-service")
    assert "does not trust yet" in ana.run("doctor").stdout
    with (folder / "config.toml").open("a") as config:
        for event in json.loads((folder / "hooks.json").read_text())["hooks"]:
            name = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in event)[1:]
            config.write(f'\n[hooks.state."{folder}/hooks.json:{name}:0:0"]\ntrusted_hash = "sha256:1"\n')
        config.write("\n[features]\nhooks = false\n")
    text = ana.run("doctor", check=False).stdout
    assert "does not trust yet" not in text and "`features.hooks`" in text


def test_bash_completes_commands_without_starting_the_node(ana):
    script = """eval "$(brain-net completion bash)"
    COMP_WORDS=(brain-net team in) COMP_CWORD=2; _brain_net_completion brain-net; echo "${COMPREPLY[@]}" """
    assert subprocess.check_output(["bash", "-c", script], env=ana.env, text=True, timeout=30) == "invite invites\n"
    assert not ana.state.exists()


@pytest.mark.parametrize(("shell", "word"), [("zsh", "1"), ("fish", "doc")])
def test_other_shells_get_a_script_and_answers(ana, shell, word):
    assert f"_BRAIN_NET_COMPLETE={shell}_complete" in ana.run("completion", shell).stdout
    asking = {"_BRAIN_NET_COMPLETE": f"{shell}_complete", "COMP_WORDS": "brain-net doc", "COMP_CWORD": word}
    assert "doctor" in ana.run(env=asking).stdout


def test_version(ana):
    assert ana.run("--version").stdout == f"brain-net {__version__}\n"


@pytest.mark.parametrize(
    ("printed", "levels"),
    [
        ("git version 2.30.2", ["problem"]),
        ("git version 2.34.1", ["remark"]),
        ("git version 2.39.5 (Apple Git-154)", []),
        ("git version 3.0.0.windows.1", []),
        ("", ["problem"]),
    ],
)
def test_an_old_git_is_named(tmp_path, monkeypatch, printed, levels):
    (tmp_path / "git").write_text(f"#!/bin/sh\necho '{printed}'\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [finding.level for finding in node_health.check_programs(str(tmp_path))] == levels
