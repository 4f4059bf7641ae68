import json

import pytest

from node.base.files import stamp, write_atomically
from node.local import wire
from tests.support.machines import BIN

pytestmark = pytest.mark.slow

ENTRY = {"command": str(BIN / "brain-net-mcp"), "args": [], "type": "stdio", "alwaysLoad": True}


def servers(path):
    return json.loads(path.read_text())["mcpServers"]


def test_claude_code_is_wired_and_proven_and_a_second_run_changes_nothing(ana):
    path = ana.home / ".claude.json"
    path.write_text('{"mcpServers": {"other": {"command": "x"}}}')

    first = ana.json("install", "--as", "Ana María", "--no-semantic", "--no-service")

    assert servers(path) == {"other": {"command": "x"}, "brain-net": ENTRY}
    assert "brain_sync" in first["hosts"][0]["tools"]
    assert (ana.state / "config.toml").read_text() == 'person = "Ana-María"\nsemantic = false\n'
    assert ana.json("status")["sessions"] == [] and ana.git("status", "--porcelain") == ""

    stamps = stamp(path), stamp(ana.state / "config.toml")
    second = ana.run("install", "--as", "Ana María", "--no-semantic").stdout
    assert (stamp(path), stamp(ana.state / "config.toml")) == stamps
    assert "already wired" in second and "brain-net team invite" in second
    assert f"runs, with pid {first['node']['pid']}" in second


def test_a_node_from_before_the_code_is_restarted_and_an_absent_host_is_not_wired(ana):
    old = ana.json("node", "start")["pid"]
    address = ana.state / "address"
    write_atomically(address, wire.pack_fields(wire.unpack_fields(address.read_bytes()) | {"written": "1"}))
    answer = ana.json("install")
    assert answer["node"]["restarted"] and old != answer["node"]["pid"] == ana.json("status")["node"]["pid"]
    assert answer["hosts"] == [] and not (ana.home / ".claude.json").exists()


def test_chosen_folders_are_honoured_and_links_to_the_programs_are_not_followed(machine, tmp_path):
    env = {"BRAIN_NET_HOME": str(tmp_path / "my state"), "CLAUDE_CONFIG_DIR": str(tmp_path / "claude")}
    ana = machine("ana", home="Ana's höme", env=env)
    for name in ("brain-net", "brain-net-mcp", "brain-net-hook"):
        (ana.home / name).symlink_to(BIN / name)

    ana.run("install", "--host", "claude-code", program=ana.home / "brain-net")

    ours = {"command": str(ana.home / "brain-net-mcp"), "env": {"BRAIN_NET_HOME": str(ana.state)}}
    assert servers(tmp_path / "claude/.claude.json") == {"brain-net": ENTRY | ours}
    assert not (ana.home / ".claude.json").exists() and not (ana.home / ".brain-net").exists()


def test_a_dry_run_shows_the_diff_without_secrets_and_writes_nothing(ana):
    path, token = ana.home / ".claude.json", "ghp_" + "a1B2" * 9
    path.write_text(before := f'{{\n  "key": "{token}"\n}}\n')
    files = set(ana.home.rglob("*"))
    shown = ana.run("install", "--dry-run", "--as", "ana", "--join", "token").stdout
    assert '+      "alwaysLoad": true' in shown and 'person = "ana"' in shown and token not in shown
    assert set(ana.home.rglob("*")) == files and path.read_text() == before


def test_an_unparsable_file_fails_the_install_but_not_the_joining(machine):
    ana, raj = machine("ana"), machine("raj")
    ana.run("team", "create", "acme")
    (raj.home / ".claude.json").write_text("{oops")

    done = raj.run("install", "--join", ana.json("team", "invite")["token"], "--as", "raj", check=False)

    assert done.returncode == 1 and "left untouched" in done.stderr
    assert (raj.home / ".claude.json").read_text() == "{oops"
    assert "Joined the team acme, as raj" in done.stdout and raj.online() == {"ana": "direct"}


def test_the_entry_is_proven_as_written_with_what_the_user_added(ana):
    path = ana.home / ".claude.json"
    env = {"PYTHONHOME": str(ana.home / "nowhere"), "BRAIN_NET_HOME": str(ana.home / "former")}
    path.write_text(json.dumps({"mcpServers": {"brain-net": {"command": "old", "env": env}}}))

    done = ana.run("install", check=False)

    assert servers(path)["brain-net"] == ENTRY | {"env": {"PYTHONHOME": env["PYTHONHOME"]}}
    assert done.returncode == 1 and "ended before it answered" in done.stderr


def test_a_guest_that_joins_while_installing_is_named_after_its_job_and_not_told_to_invite(ana, machine):
    ana.run("team", "create", "acme")
    job = machine("job", env={"GITHUB_JOB": "review", "GITHUB_RUN_ID": "81"})
    told = job.run("install", "--no-service", "--join", ana.json("team", "invite", "--guest")["token"]).stdout
    assert "as the guest review-81." in told
    assert "team invite" not in told
