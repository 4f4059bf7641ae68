"""`brain-net check` and `brain-net rules`, on real diffs."""

import json
import subprocess

import pytest

from node.rules.checking import check
from node.rules.deciding import approve
from node.rules.rule_files import RuleFiles
from tests.support.editing import SOURCE, change, write
from tests.support.rules import DECISION, as_a_person, commit, put_rule


@pytest.fixture
def broken(ana, monkeypatch):
    monkeypatch.setattr("os.environ", ana.env)

    async def run(**options):
        found = await check(ana.repo, RuleFiles().read(ana.repo), **options)
        return {(each.rule.id, each.place) for each in found.breaches} | set(found.problems)

    return run


async def test_each_type_finds_its_breach_whatever_git_is_told(ana, broken):
    commit(ana, {"src/old.py": SOURCE + "print(1)\n", "run.bat": "a\r\nb\r\n", "INDEX": "0001_start\n0002_add.sql\n"})
    put_rule(ana.repo, "forbid", type="forbid", files="*.py", exclude="tests", text="print(")
    put_rule(ana.repo, "hang", type="forbid", files=".", pattern="^(a+)+$")
    put_rule(ana.repo, "require", type="require", files="src", only_new=True, pattern="(?i)^# licence")
    put_rule(ana.repo, "listed", type="listed", files="sql/", listed_in="INDEX")
    put_rule(ana.repo, "ends", type="line-ends", files="**")
    put_rule(ana.repo, "gone", type="forbid", files="**", text="a", state="retired")
    for setting in ("diff.noprefix=true", "diff.renames=false", "color.ui=always", "diff.external=false"):
        ana.git("config", *setting.split("="))
    write(ana.repo / ".gitattributes", "*.py -diff\n")
    (ana.repo / "src/old.py").rename(ana.repo / "src/moved.py")
    for name, text in {
        "src/é b.py": "# Licence\nprint(2)\n", "src/bare.py": "a" * 5000 + "!\n", "tests/t.py": "print(3)\n",
        "run.bat": "a\nb\n", "sql/0001_start.sql": "1", "sql/0002_add.sql": "2", "sql/0002.sql": "3",
    }.items():  # fmt: skip
        write(ana.repo / name, text)
    wanted = {("forbid", "src/é b.py:2"), ("require", "src/bare.py"), ("listed", "sql/0002.sql"), ("ends", "run.bat")}
    objects = ana.git("count-objects")
    assert await broken() == wanted
    assert await broken(staged=True) == set() and ana.git("count-objects") == objects
    ana.git("add", "-A")
    assert await broken(staged=True) == wanted
    commit(ana)
    assert (await broken(), await broken(base="HEAD~")) == (set(), wanted)
    ana.git("config", "core.autocrlf", "true")
    write(ana.repo / "run.bat", "a\r\nb\r\nc\r\n")
    assert await broken() == set()


async def test_a_lock_follows_renames_and_breaks_on_deletion(ana, broken):
    commit(ana, {"src/api.py": SOURCE})
    put_rule(ana.repo, "lock", type="lock", files="src/api.py", function="step_2")
    await approve(ana.repo, RuleFiles().read(ana.repo).find("lo"), "blocking", "raj", "Yes")
    change(ana.repo, "step_2", "unstaged")
    assert await broken(staged=True) == set()
    ana.git("restore", "src")
    change(ana.repo, "second = 21", "second = 'allowed once'")
    commit(ana)
    (ana.repo / "src/api.py").rename(ana.repo / "src/core.py")
    assert await broken() == set()
    commit(ana)
    change(ana.repo, "first = 30", "first = 3", "src/core.py")
    assert await broken() == set()
    change(ana.repo, "first = 20", "first = 2", "src/core.py")
    assert await broken() == await broken(base="HEAD~") == {("lock", "src/core.py:7")}
    change(ana.repo, "step_2", "step_two", "src/core.py")
    assert await broken() == {("lock", "src/core.py:7")}
    (ana.repo / "src/core.py").unlink()
    assert await broken() == {("lock", "src/core.py")}
    commit(ana)
    assert await broken() == {".brain/rules/lock.toml"}


@pytest.mark.slow
def test_from_an_imported_lock_to_a_refused_commit_and_a_failed_build(ana, machine):
    commit(ana, {"src/api.py": SOURCE})
    decision = {"id": "D1", "decision": DECISION, "file_path": "src/api.py", "symbol": "step_2", "do_not_revert": True}
    write(ana.home / ".codevira/decisions.jsonl", json.dumps(decision | {"ts": "2026-01-01T00:00:00Z"}) + "\n")
    ana.run("import", ana.home / ".codevira")
    ana.run("init")
    (rule,) = ana.json("rules", "propose", "--imported")
    id = rule["id"]
    ana.run("git-hooks", "on", "pre-commit")
    ana.run("node", "stop")
    for action in ("approve", "retire", "allow"):
        assert "Only a person" in ana.run("rules", action, id, "--reason", "x", input="y\n", check=False).stderr
    change(ana.repo, "first = 20", "first = 2")
    assert "proposed: changes `step_2`" in ana.run("check", "--strict").stdout
    ana.git("checkout", "src")
    for flags, statuses in (((), [0, 1]), (("--block",), [1, 1])):
        as_a_person(ana, "rules", "approve", id, "--reason", "It broke twice", *flags)
        commit(ana)
        change(ana.repo, "first = 20", "first = 2")
        assert [ana.run("check", *strict, check=False).returncode for strict in ((), ("--strict",))] == statuses
        ana.git("checkout", "src")

    change(ana.repo, "first = 20", "first = 2")
    refused = subprocess.run(["git", "commit", "-am", "No"], cwd=ana.repo, env=ana.env, capture_output=True, text=True)
    assert refused.returncode == 1 and DECISION in refused.stderr and "It broke twice" in refused.stderr
    as_a_person(ana, "rules", "allow", id, "--reason", "A hotfix")
    ana.git("commit", "-qam", "Allowed")
    (listed,) = ana.json("rules", "list")["rules"]
    assert (listed["fired"], listed["overridden"], listed["allowed"]["reason"]) == (7, 1, "A hotfix")

    ci = machine("ci")
    ci.git("clone", "-q", ana.repo, ci.home / "fresh")
    failed = ci.run("check", "--base", "HEAD~", cwd=ci.home / "fresh", check=False)
    assert failed.returncode == 1 and DECISION in failed.stdout and not (ci.state / "node.db").exists()
    as_a_person(ana, "rules", "retire", id, "--reason", "Billing is gone")
    assert "retires it (ana: Billing is gone)" in ana.run("check", "--base", "HEAD~").stdout
    (ana.repo / rule["file"]).unlink()
    assert ana.json("check", "--base", "HEAD~")["lifted"][0]["what"] == "deletes it"
    assert "no commit 'nope'" in ana.run("check", "--base", "nope", check=False).stderr


@pytest.mark.parametrize(
    "keys",
    [
        "type = 'forbid'\ntxet = 'first'\nstate = 'blocking'",
        "type = 'forbid'\ntext = 'first'\nstate = 'bloking'",
        "type = 'lock'\nfunction = 'stpe_2'\nstate = 'blocking'",
    ],
)
@pytest.mark.slow
def test_a_blocking_rule_with_a_typo_fails_a_strict_check(ana, keys):
    commit(ana, {"src/api.py": SOURCE, ".brain/rules/typo.toml": f"files = 'src/api.py'\ndecision = 'No'\n{keys}\n"})
    strict = ana.run("check", "--base", "HEAD", "--strict", "--json", check=False)
    answer = json.loads(strict.stdout)
    assert (strict.returncode, answer["ok"], answer["problems"][0]["file"]) == (1, False, ".brain/rules/typo.toml")
    assert "1 rule could not be checked" in ana.run("check", "--base", "HEAD").stdout


async def test_a_covered_file_that_git_cannot_stage_is_reported_as_unchecked(ana, broken):
    put_rule(ana.repo, "forbid", type="forbid", files="*.py", text="print(")
    for name in ("git~1/app.py", "git~1/notes.txt", "src/fine.py"):  # Git refuses the short name of .git on Windows.
        write(ana.repo / name, "print(1)\n")
    assert await broken() == {"git~1/app.py", ("forbid", "src/fine.py:1")}
