"""What interrupts an agent, and what is only listed."""

import os
import time

import pytest
import trio

from mcp_bridge.render.wording import CAUTION, FENCE
from node.api import requests
from tests.overlap.desks import LINE, Desk, id_in
from tests.support.editing import SOURCE, change, share_history, write
from tests.support.machines import BIN

UNFORMATTED = """import os
def load( name,extra = {'a':1,'b':2} ):
    path=os.path.join( 'etc',name )
    if( path ): return open( path ).read() ; pass
    return some_function_with_a_long_name(first_argument=name, second_argument=extra, third_argument=path, last=None)
class Loader :
    size=[1,
      2]
"""
CHANGELOG = "Version 2\n---------\n\n- One.\n\nVersion 1\n---------\n"


async def test_one_pause_for_a_file_and_party_and_nothing_after_the_retry(ana, raj):
    for line in (LINE, "second = 21"):
        await raj.edits(line)
    assert "paused this edit once" in await ana.edits()
    assert [await ana.edits(), await ana.edits("second = 21"), await ana.hears()] == ["", "", ""]
    assert await ana.hook("Stop") is None


async def test_the_other_side_gets_one_line_for_one_edit(ana, raj):
    await raj.edits()
    await ana.edits()
    assert await raj.hears() == ""
    await ana.edits()
    told = await raj.hears()
    assert "merge CONFLICT with ana" in told and "also" not in told
    assert await raj.hears() == ""


async def test_changes_that_merge_cleanly_are_only_listed(ana, raj):
    await raj.edits("first = 10")
    assert [await ana.edits(), await raj.hears(), await ana.hook("Stop"), await raj.hook("Stop")] == [
        "",
        "",
        None,
        None,
    ]
    assert await ana.pair.levels() == {"src/api.py": "file"}
    assert "in other lines" in await ana.calls("brain_sync")
    assert "in other lines" in await ana.overlap("list")


async def test_mention_same_file_tells_of_them(ana, raj):
    write(ana.machine.state / "config.toml", "mention_same_file = true\n")
    await raj.edits("first = 10")
    assert "in other lines" in await ana.edits()


async def test_a_formatters_run_is_one_line_and_a_real_change_within_it_still_pauses(ana, raj):
    paths = [f"src/part_{number}.py" for number in range(8)]
    share_history(ana.machine, raj.machine, dict.fromkeys(paths, UNFORMATTED))
    await trio.run_process([BIN / "ruff", "format", "--isolated", "--no-cache", "-q", *paths], cwd=raj.repo)
    change(raj.repo, '"etc"', '"var"', paths[-1])
    olds = ["'etc'", "last=None", "size=[1,"]
    told = [await ana.edits(old, old.replace("e", "x"), path) for path in paths[:3] for old in olds]
    assert "only reformatted, in a run over 7 files" in told[0] and "run the formatter" in told[0]
    assert "paused" not in told[0] and not any(told[1:])
    assert {(o["level"], o["kind"]) for o in await ana.pair.settle()} == {("conflict", "formatting")}
    assert "paused" in await ana.edits("'etc'", "'usr'", paths[-1])


async def test_entries_in_a_changelog_never_pause_and_are_told_once_a_session(ana, raj):
    files = ["CHANGES.rst", "plugins/a/CHANGELOG.md"]
    share_history(ana.machine, raj.machine, dict.fromkeys(files, CHANGELOG))
    told = [await desk.edits("- One.\n", f"- One.\n- {desk.repo}.\n", path) for path in files for desk in (raj, ana)]
    told += [await desk.hears() for desk in (ana, raj)]
    await raj.calls("brain_sync", files=files)
    ana.commits(pushed_to="main")
    told += [await ana.edits("Version 2\n", "Version 2\n- More.\n", files[0]), await raj.hears(), await ana.hears()]
    assert sum("Keep both sides' changelog entries" in each for each in told) == sum(map(bool, told)) == 2
    assert not any("paused" in each for each in told)


async def test_a_real_conflict_and_its_advice_come_before_routine_ones(ana, raj):
    share_history(ana.machine, raj.machine, {"CHANGES.rst": CHANGELOG, "a.py": "size=[1,\n  2]\n"})
    write(raj.repo / "a.py", "size = [1, 2]\n")
    change(ana.repo, "2]", "3]", "a.py")
    for desk in (raj, ana):
        change(desk.repo, "- One.\n", f"- One.\n- {desk.machine.name}.\n", "CHANGES.rst")
        change(desk.repo, LINE, f"{LINE} + {desk.machine.name}")
    listed = await ana.overlap("list")
    assert listed.index("src/api.py") < min(listed.index("CHANGES.rst"), listed.index("a.py"))
    assert "Next: brain_overlap show" in listed


async def test_dormant_work_is_only_listed(ana, raj):
    change(raj.repo, LINE, "second = 0")
    os.utime(raj.repo / "src/api.py", (long_ago := time.time() - 664 * 86_400, long_ago))
    assert [await ana.edits(), await ana.hears(), await raj.hears()] == ["", "", ""]
    assert [(o["level"], o["dormant"]) for o in await ana.pair.settle()] == [("conflict", True)]


async def test_a_retired_checkout_is_unseen_until_it_is_edited_again(ana, raj):
    raj.git("worktree", "add", "-q", "-b", "old", old := raj.machine.home / "old")
    change(old, LINE, "second = 0")
    change(ana.repo, LINE, "second = 1")
    await raj.node.overlaps(old)
    assert await ana.pair.levels() == {"src/api.py": "conflict"}
    await raj.node.ask(requests.RetireCheckout(str(old)))
    await raj.node.overlaps(old)
    assert await ana.pair.levels() == {}
    listed = await raj.node.ask(requests.ListCheckouts())
    assert {each["path"]: each["retired"] for each in listed} == {str(raj.repo): False, str(old): True}
    change(old, "second = 0", "second = 2")
    await raj.node.overlaps(old)
    assert await ana.pair.levels() == {"src/api.py": "conflict"}


async def test_a_turn_is_held_only_for_a_directed_note_or_a_conflict_that_is_news(ana, raj):
    await raj.calls("brain_message", to="*", text="Lunch is at noon.")
    assert await ana.hook("Stop") is None
    await raj.calls("brain_message", to="ana", text="Is the schema final?")
    assert "Is the schema final?" in (await ana.hook("Stop"))["reason"]
    await ana.edits()
    change(raj.repo, LINE, "second = 0")
    assert "merge CONFLICT" in (await ana.hook("Stop"))["reason"]
    assert await ana.hook("Stop") is None


async def test_the_fence_is_explained_once_and_again_after_compaction(ana, raj):
    async def note():
        await raj.calls("brain_message", to="ana", text=f"Note {time.monotonic()}")
        told = await ana.hears()
        assert f"<{FENCE}>" in told
        return told

    assert "".join([ana.brief, await note(), await note(), await ana.calls("brain_sync")]).count(CAUTION) == 1
    brief = await ana.hook("SessionStart.compact")
    assert "".join([brief["hookSpecificOutput"]["additionalContext"], await note(), await note()]).count(CAUTION) == 1


async def test_files_that_a_shell_command_wrote_are_the_sessions(ana, raj):
    command = {"tool_input": {"command": "sed -i s/51/0/ src/api.py"}}
    await raj.hook("PreToolUse.Bash", **command)
    change(raj.repo, "51", "0")
    await raj.hook("PostToolUse.Bash", **command)
    assert "src/api.py" in await ana.calls("brain_sync")


async def test_two_sessions_in_one_checkout_are_paused_only_over_each_others_lines(ana):
    other = await Desk(ana.pair, ana.node, "two").start()
    await other.edits(LINE, "second = 0")
    assert await ana.edits("first = 10") == ""
    pause = await ana.edits("second = 0", "second = 1")
    assert "in this checkout" in pause and id_in(pause)
    assert await ana.edits("second = 0", "second = 1") == ""


@pytest.mark.parametrize("state", ["uncommitted", "committed", "pushed"])
@pytest.mark.parametrize(
    ("hook", "fields", "agent", "words"),
    [
        ("PostToolUse.Read", {}, "working", "working"),
        ("Stop", {}, "idle", "idle"),
        ("Stop", {"hook_event_name": "StopFailure", "error": "rate_limit"}, "usage_limit", "usage limit"),
        ("SessionEnd", {}, "gone", "gone"),
    ],
)
async def test_a_pause_gives_the_state_of_the_work_and_of_its_agent(ana, raj, state, hook, fields, agent, words):
    raj.git("checkout", "-qb", "topic")
    await raj.edits()
    if state != "uncommitted":
        raj.commits(pushed_to="topic" if state == "pushed" else None)
    await raj.hook(hook, **fields)
    pause = await ana.edits()
    assert f"({state}, " in pause and words in pause and "your line 24" in pause
    [listed] = await ana.node.overlaps()
    assert (listed["id"], listed["state"], listed["agent"]) == (id_in(pause), state, agent)
    assert listed["commit"] == (None if state == "uncommitted" else raj.git("rev-parse", "HEAD"))
    assert (ana.repo / "src/api.py").read_text() == SOURCE
    if agent != "gone":
        assert words in await ana.calls("brain_sync")
        assert words in await ana.calls("brain_message", to="raj", text="Are you there?")
