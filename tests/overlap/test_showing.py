"""Seeing the other side's change, between real nodes, and what stays on a machine without consent."""

import json

import pytest

from tests.support.editing import change, share_history, write
from tests.support.machines import eventually

pytestmark = pytest.mark.slow

MINE, THEIRS, ELSEWHERE = "second = 'ana'", "second = zebra_quota(7)", "first = walrus_limit(3)"


@pytest.fixture
def conflict(pair):
    ana, raj = pair
    share_history(ana, raj)
    raj.git("checkout", "-qb", "topic")
    change(raj.repo, "second = 51", THEIRS)
    change(raj.repo, "first = 10", ELSEWHERE)
    change(ana.repo, "second = 51", MINE)
    raj.run("overlaps")
    return conflict_in(ana, "src/api.py")


def conflict_in(machine, path, **wanted):
    wanted |= {"path": path, "level": "conflict"}
    return eventually(lambda: [o["id"] for o in machine.json("overlaps") if wanted.items() <= o.items()])[0]


def stored(machine):
    return b"".join(file.read_bytes() for file in machine.state.rglob("*") if file.is_file())


async def test_without_consent_no_line_of_code_reaches_the_other_machine(pair, conflict):
    ana, raj = pair
    write(raj.repo / ".brain/config.toml", "share_changes = true\n")
    async with raj.agent() as theirs, ana.agent() as agent:
        await theirs.call("brain_handoff", action="write", goal="Quotas", next=["Finish them"])
        said = [await agent.until("Quotas", "brain_sync"), await agent.call("brain_handoff", action="take")]
        said += [await agent.call("brain_overlap", action=a, id=conflict, wait_seconds=0) for a in ("show", "wait")]
    assert "config share_changes on" in said[2]
    said += [ana.run(*words, "--json").stdout for words in (["overlaps", "show", conflict], ["status"], ["overlaps"])]
    everything = "".join(said).encode() + stored(ana) + ana.git("log", "--all", "-p").encode()
    assert b"src/api.py" in everything
    assert b"zebra_quota" not in everything and b"walrus_limit" not in everything


def test_with_consent_only_the_contested_lines_come_masked_and_are_not_stored(pair, conflict):
    ana, raj = pair
    raj.run("config", "share_changes", "on")
    change(raj.repo, THEIRS, f"{THEIRS}\n        token = 'ghp_{'a1B2' * 9}'")
    raj.run("overlaps")
    diff = eventually(lambda: "token" in (diff := ana.json("overlaps", "show", conflict)["diff"] or "") and diff)
    assert f"-        second = 51\n+        {THEIRS}\n" in diff
    assert "ghp_" not in diff and "walrus_limit" not in diff and "step_5" not in diff
    assert THEIRS in ana.run("overlaps", "show", conflict).stdout
    assert b"zebra_quota" not in stored(ana)
    raj.run("config", "share_changes", "off")
    assert ana.json("overlaps", "show", conflict)["diff"] is None


def test_a_file_of_secrets_is_not_shown(pair, conflict):
    ana, raj = pair
    raj.run("config", "share_changes", "on")
    for machine in pair:
        write(machine.repo / ".env", f"HOST={machine.name}-heron\n")
    shown = ana.json("overlaps", "show", conflict_in(ana, ".env"))
    assert "secrets" in shown["reason"] and "heron" not in json.dumps(shown)


def test_pushed_work_is_shown_from_this_clone_once_it_is_fetched(pair, conflict):
    ana, raj = pair
    raj.git("commit", "-qam", "Quotas")
    raj.git("update-ref", "refs/remotes/origin/topic", "HEAD")
    conflict_in(ana, "src/api.py", state="pushed")
    assert "git fetch" in ana.json("overlaps", "show", conflict)["reason"]
    ana.git("fetch", "-q", raj.repo, "topic:refs/remotes/origin/topic")
    raj.stop()
    assert THEIRS in ana.json("overlaps", "show", conflict)["diff"]


def test_a_worktree_of_this_machine_is_shown_without_consent(machine):
    mia = machine("mia")
    mia.git("worktree", "add", "-q", "-b", "topic", other := mia.home / "topic")
    for repo, text in ((other, "return zebra()"), (mia.repo, "return 1")):
        change(repo, "pass", text, "src/auth.py")
        mia.run("overlaps", cwd=repo)
    assert "+    return zebra()" in mia.run("overlaps", "show", conflict_in(mia, "src/auth.py")).stdout
    assert mia.run("overlaps", "wait", conflict_in(mia, "src/auth.py"), "--timeout", "0", check=False).returncode == 1
    assert str(other) in mia.run("project", "checkouts").stdout
    assert "only what it has pushed" in mia.run("project", "retire", other).stdout
    assert mia.json("overlaps") == []
