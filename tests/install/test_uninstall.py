"""Install and uninstall as a person runs them."""

import json
import sys

import pytest

from mcp_bridge.hosts.catalogue import DIALECTS, HOSTS
from node.memory.backups import restore_points
from node.memory.search import model
from tests.support.folders import below

CHECK = """
import json, pathlib, sys
from mcp_bridge.install.wiring import check, chosen_hosts
print(json.dumps(check(*chosen_hosts(["codex"]), pathlib.Path(sys.argv[1]))))
"""


def files(machine):
    found = below(machine.home, lambda path: path.is_file() and path.read_bytes())
    return {p: data for p, data in found.items() if not p.is_relative_to(machine.state) and ".git" not in p.parts}


@pytest.mark.slow
def test_all_hosts_are_proven_in_a_home_with_a_space_and_removed_without_trace(machine):
    ana = machine("ana", home="Test User")
    ana.env["BRAIN_NET_HOME"] = str(ana.home / "ana's state")
    ana.run("team", "create", "acme")
    before = files(ana)

    answer = ana.json("install", "--no-service", *(f"--host={name}" for name in HOSTS))

    assert [host["name"] for host in answer["hosts"] if "brain_sync" in host["tools"]] == list(HOSTS)
    assert [host["name"] for host in answer["hosts"] if host["hooks"]] == list(DIALECTS)
    wired = files(ana)
    assert "brain-net-hook" in ana.run("uninstall", "--dry-run", "--purge").stdout and files(ana) == wired

    assert ana.json("uninstall")["node"]["pid"] == answer["node"]["pid"]
    assert files(ana) == before and list((ana.state / "keys").iterdir())

    (mine := ana.state / "thesis.txt").write_text("mine")
    assert "thesis.txt" in ana.run("uninstall", "--purge", check=False).stderr
    mine.unlink()
    assert ana.json("uninstall", "--purge")["purged"] and not ana.state.exists()
    assert "No agent host" in ana.run("uninstall").stdout and not ana.state.exists()


@pytest.mark.slow
def test_the_waiting_hook_follows_the_wake_setting(ana):
    path = ana.home / ".claude/settings.json"
    ana.run("config", "wake", "off")
    assert not path.exists()
    ana.run("install", "--no-service", "--host", "claude-code")
    asleep = path.read_text()

    ana.run("config", "wake", "on")
    _, group = json.loads(path.read_text())["hooks"]["Stop"]
    (hook,) = group["hooks"]
    assert hook["command"].endswith("brain-net-hook --wait") and hook["asyncRewake"] and hook["timeout"] == 86400

    ana.run("config", "wake", "off")
    assert path.read_text() == asleep


@pytest.mark.slow
def test_a_check_names_what_is_missing_and_mends_nothing(ana):
    def check():
        return json.loads(ana.run("-c", CHECK, ana.state, program=sys.executable).stdout)

    ana.run("install", "--no-service", "--host", "codex")
    assert check() == []
    (hooks := ana.home / ".codex/hooks.json").write_text("{}")
    (problem,) = check()
    assert str(hooks) in problem and "install --host codex" in problem and hooks.read_text() == "{}"


@pytest.mark.slow
def test_a_clone_with_a_brain_folder_is_left_as_it_is_and_an_ignored_file_is_named(ana):
    repo = ana.clone("shared", files={".brain/config.toml": 'id = "acme"\n', ".brain/cards/a.md": "A card\n"})
    (ana.home / ".codex").mkdir()
    (ana.home / ".codex/hooks.json").write_text("// Mine\n{}\n")
    assert "Codex ignores all of" in ana.run("install", "--no-service", "--host", "codex", cwd=repo).stderr
    ana.run("uninstall", cwd=repo)
    assert ana.git("status", "--porcelain", "--ignored", cwd=repo) == ""
    assert (ana.home / ".codex/hooks.json").read_text() == "// Mine\n{}\n"


def test_purge_knows_all_that_brain_net_puts_in_a_chosen_state_folder(machine, tmp_path):
    ana = machine("ana", env={"BRAIN_NET_HOME": str(tmp_path / "state")})
    for folder in (restore_points.FOLDER, model.ENGLISH.folder, model.MULTILINGUAL.folder, "drafts"):
        (ana.state / folder).mkdir(parents=True)
    (ana.state / "open.html").touch()  # By which `ui` opens a browser.
    assert ana.json("uninstall", "--purge")["purged"] and not ana.state.exists()
