"""A check that could not be made before a tool is made after it. All run with the hooks' real deadlines."""

import json
import os
import threading
from contextlib import ExitStack

import pytest

from node.git.scratch import FILE_MAX_BYTES
from node.rules import judging
from tests.support.editing import SOURCE, Pair, attempt, change, reason, share_history, write
from tests.support.hooks import frozen_node, hook
from tests.support.machines import eventually
from tests.support.payloads import context, edit, payload
from tests.support.rules import DECISION, commit, put_rule
from tests.support.slow_git import SlowGit

FORBIDDEN = {"old_string": "first = 10", "new_string": "first = eval(x)"}


def forbid_eval(machine):
    put_rule(machine.repo, "no-eval", type="forbid", text="eval(", files=["src/**"])
    commit(machine, {"src/api.py": SOURCE})


def shell(machine, event, command):
    return payload("claude-code", f"{event}.Bash", machine.repo, tool_input={"command": command})


def late_checks(node):
    return node.services.activity.log.late_checks()


@pytest.mark.slow
def test_a_rule_that_a_frozen_node_missed_is_told_after_the_edit_and_counted_by_doctor(ana):
    forbid_eval(ana)
    ana.run("node", "start")
    assert DECISION in reason(hook(ana, edit(ana.repo, "src/api.py", event="PreToolUse", **FORBIDDEN)))
    assert "came too late" not in ana.run("doctor").stdout
    with frozen_node(ana):
        assert hook(ana, edit(ana.repo, "src/api.py", event="PreToolUse", **FORBIDDEN)) is None
    change(ana.repo, *FORBIDDEN.values())
    told = context(hook(ana, edit(ana.repo, "src/api.py", **FORBIDDEN)))
    assert "could not check your edit" in told and DECISION in told
    assert hook(ana, payload("claude-code", "PostToolUse.Read", ana.repo)) is None
    assert "was checked after" in ana.log()
    assert ana.json("status")["late_checks"] == 1
    assert "1 check came too late" in ana.run("doctor").stdout


@pytest.mark.slow
def test_a_node_that_was_frozen_through_the_whole_call_tells_at_the_next_hook(ana):
    forbid_eval(ana)
    with frozen_node(ana):
        hook(ana, edit(ana.repo, "src/api.py", event="PreToolUse", **FORBIDDEN))
        change(ana.repo, *FORBIDDEN.values())
        assert hook(ana, edit(ana.repo, "src/api.py", **FORBIDDEN)) is None
    assert DECISION in context(eventually(lambda: hook(ana, payload("claude-code", "PostToolUse.Read", ana.repo))))


def test_the_shim_waits_past_its_first_deadline_for_a_node_that_is_checking(ana):
    forbid_eval(ana)
    git = SlowGit(ana)
    ana.run("status")
    with ExitStack() as stall:
        stall.enter_context(git.stalled())
        (timer := threading.Timer(1.2, stall.close)).start()
        answer = hook(ana, edit(ana.repo, "src/api.py", event="PreToolUse", **FORBIDDEN))
        timer.join()
    assert DECISION in reason(answer)


async def test_a_check_that_expires_lets_the_edit_pass_and_tells_of_the_conflict_afterwards(clones):
    ana, fields = clones.ana, {"old_string": "second = 51", "new_string": "second = 'ana'"}
    change(clones.raj.machine.repo, "second = 51", "second = 'raj'")
    await clones.settle()
    with SlowGit(clones.raj.machine).stalled():  # Both nodes run in this process, with Raj's environment.
        assert await ana.hook(edit(ana.machine.repo, "src/api.py", event="PreToolUse", **fields)) is None
    change(ana.machine.repo, *fields.values())
    assert "merge CONFLICT with raj" in context(await ana.hook(edit(ana.machine.repo, "src/api.py", **fields)))
    assert late_checks(ana) == 1


async def test_a_pause_that_was_never_written_is_not_spent(clones):
    ana, fields = clones.ana, {"old_string": "second = 51", "new_string": "second = 'ana'"}
    change(clones.raj.machine.repo, "second = 51", "second = 'raj'")
    await clones.settle()
    await ana.hook(edit(ana.machine.repo, "src/api.py", event="PreToolUse", **fields), written=False)
    assert "paused this edit once" in reason((await attempt(ana, *fields.values()))[0])
    assert await attempt(ana, *fields.values()) == (None, None)
    assert late_checks(ana) == 0


@pytest.mark.parametrize("count", [6, 20, 150])
async def test_a_patch_of_many_conflicting_files_is_paused_once_after_one_scan(node, teammate, count, monkeypatch):
    paths = [f"src/part_{number}.py" for number in range(count)]
    share_history(node.machine, teammate.machine, dict.fromkeys(paths, SOURCE))
    for path in paths:
        change(teammate.machine.repo, "second = 51", "second = 'raj'", path)
    await Pair(node, teammate).settle()
    sections = "".join(f"*** Update File: {path}\n@@\n-        second = 51\n+        second = 0\n" for path in paths)
    patch = payload("codex", "PreToolUse", node.machine.repo, tool_input={"command": f"*** Begin Patch\n{sections}"})
    scans, rescan = [], node.services.footprints.rescan
    monkeypatch.setattr(node.services.footprints, "rescan", lambda *given: scans.append(given[1]) or rescan(*given))
    assert "merge CONFLICT with raj" in reason(await node.hook(patch))
    assert scans == [paths]
    assert await node.hook(patch) is None


async def test_lines_of_a_session_in_the_same_checkout_that_an_unchecked_edit_replaced_are_told(node):
    repo = node.machine.repo
    commit(node.machine, {"src/api.py": SOURCE})
    await attempt(node, "first = 10", "first = 'theirs'", session="other")
    for old, new, is_theirs in (("first = 20", "first = 2", False), ("first = 'theirs'", "first = 1", True)):
        change(repo, old, new)
        told = await node.hook(edit(repo, "src/api.py", old_string=old, new_string=new), parent=os.getppid())
        assert ("uncommitted lines, in this checkout, of ana/claude-" in json.dumps(told)) == is_theirs


@pytest.mark.parametrize(
    ("command", "named"),
    [("git stash", True), ("git checkout -- src", True), ("git add -A", True), ("git checkout -- README.md", False)],
)
@pytest.mark.parametrize("is_scanned", [False, True])
async def test_a_git_command_that_ran_unchecked_is_told_whose_work_it_took(node, command, named, is_scanned):
    ana = node.machine
    await attempt(node, "pass", "return True", session="other", path="src/auth.py")
    write(ana.repo / "README.md", "mine\n")
    await node.hook(shell(ana, "PreToolUse", command), parent=os.getppid(), written=False)
    ana.git(*command.split()[1:])
    if is_scanned:  # Another session's hook comes first.
        await node.hook(payload("claude-code", "PostToolUse.Read", ana.repo, session_id="third"))
    await node.hook(shell(ana, "PostToolUse", command), written=False)
    told = await node.hook(payload("claude-code", "PostToolUse.Read", ana.repo))
    assert ("could not check your git command" in json.dumps(told) and "src/auth.py" in context(told)) == named
    assert await node.hook(payload("claude-code", "PostToolUse.Read", ana.repo)) is None
    assert late_checks(node) == 1


async def test_an_unchecked_edit_of_an_approved_rule_is_told(node):
    forbid_eval(node.machine)
    path, fields = ".brain/rules/no-eval.toml", {"old_string": "blocking", "new_string": "retired"}
    change(node.machine.repo, *fields.values(), path)
    told = context(await node.hook(edit(node.machine.repo, path, **fields)))
    assert f"{path}: only a person changes an approved rule" in told


async def test_an_unchecked_call_with_nothing_to_check_is_neither_told_nor_counted(node):
    change(node.machine.repo, "pass", "return True", "src/auth.py")
    assert await node.hook(edit(node.machine.repo, "src/auth.py", old_string="pass", new_string="return True")) is None
    assert await node.hook(shell(node.machine, "PostToolUse", "git stash")) is None
    assert late_checks(node) == 0


async def test_an_edit_that_its_person_declined_leaves_no_warning(node):
    repo = node.machine.repo
    put_rule(repo, "no-eval", type="forbid", text="eval(", files=["src/**"], state="warning")
    commit(node.machine, {"src/api.py": SOURCE})
    assert await node.hook(edit(repo, "src/api.py", event="PreToolUse", **FORBIDDEN)) is None
    assert "goes against a rule" not in json.dumps(await node.hook(payload("claude-code", "PostToolUse.Read", repo)))
    assert "goes against a rule" in context((await attempt(node, *FORBIDDEN.values()))[1])


async def test_a_subagent_is_not_told_what_its_parent_did(node):
    repo = node.machine.repo
    forbid_eval(node.machine)
    change(repo, *FORBIDDEN.values())
    await node.hook(edit(repo, "src/api.py", **FORBIDDEN), written=False)
    assert await node.hook(payload("claude-code", "PostToolUse.Read", repo, agent_id="a1")) is None
    assert DECISION in context(await node.hook(payload("claude-code", "PostToolUse.Read", repo)))


async def test_a_pattern_that_is_too_slow_is_told_once(node, monkeypatch):
    put_rule(node.machine.repo, "no-eval", type="forbid", pattern=r"eval\(", files=["src/**"])
    commit(node.machine, {"src/api.py": SOURCE})
    monkeypatch.setattr(judging, "MATCHING_MAX_S", -1)
    before, after = await attempt(node, "first = 10", "first = 1")
    assert before is None and "no-eval.toml: Its `pattern` took over" in context(after)
    assert await attempt(node, "first = 20", "first = 2") == (None, None)


@pytest.mark.parametrize(("path", "is_covered"), [("src/big.py", True), ("data/big.py", False)])
async def test_a_file_that_is_too_large_for_its_rules_is_told(node, path, is_covered):
    forbid_eval(node.machine)
    write(node.machine.repo / path, f"first = 10\n#{'x' * FILE_MAX_BYTES}\n")
    before, after = await attempt(node, "first = 10", "first = 1", path=path)
    assert before is None and (f"{path}: It is too large to be checked." in json.dumps(after)) == is_covered


@pytest.mark.parametrize(
    "rule", [{"type": "listed", "listed_in": "README.md"}, {"type": "require", "text": "Licence", "only_new": True}]
)
async def test_a_file_that_is_too_large_is_not_taken_for_a_new_one(node, rule):
    put_rule(node.machine.repo, "for-new-files", files=["src/**"], **rule)
    commit(node.machine, {"src/api.py": f"first = 10\n#{'x' * FILE_MAX_BYTES}\n"})
    assert await attempt(node, "first = 10", "first = 1") == (None, None)


async def test_a_pattern_that_is_too_slow_on_one_file_of_a_patch_still_refuses_the_next(node, monkeypatch):
    put_rule(node.machine.repo, "no-eval", type="forbid", pattern=r"eval\(", files=["src/**"])
    monkeypatch.setattr(judging, "MATCHING_MAX_S", -1)
    patch = "*** Begin Patch\n*** Add File: src/a.py\n+x = 1\n*** Add File: src/b.py\n+eval(x)\n*** End Patch"
    assert "src/b.py" in reason(
        await node.hook(payload("codex", "PreToolUse", node.machine.repo, tool_input={"command": patch}))
    )


async def test_a_parent_is_told_of_its_unchecked_edit_though_its_subagent_was_told(node):
    forbid_eval(node.machine)
    write(node.machine.repo / "src/api.py", f"first = 10\n#{'x' * FILE_MAX_BYTES}\n")
    fields = {"old_string": "first = 10", "new_string": "first = 1"}
    for writer in ({"agent_id": "a1"}, {}):
        await node.hook(edit(node.machine.repo, "src/api.py", event="PreToolUse", **fields) | writer)
        assert "too large" in context(await node.hook(edit(node.machine.repo, "src/api.py", **fields) | writer))
