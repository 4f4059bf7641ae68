"""An edit that puts back what a recent fix removed."""

import time

import pytest

from node.footprints.fixes import is_a_fix
from tests.support.editing import change, reason
from tests.support.payloads import edit
from tests.symbols.conftest import HELPERS

PATH = "src/helpers.py"
FAULTY, MENDED = 'value.lower() != "false"', 'value.lower() not in ("false", "0")'


def fix(desk, subject="Fix DEBUG=0 turning debugging on"):
    change(desk.repo, FAULTY, MENDED, PATH)
    desk.git("commit", "-qam", subject)
    return desk.git("rev-parse", "HEAD")


async def test_it_is_paused_once_with_the_commit_and_its_card(anas):
    commit = fix(anas)
    await anas.calls("brain_note", text="Containers pass a zero", kind="pitfall", evidence=[commit[:8]])
    pause = await anas.edits(MENDED, FAULTY, PATH)
    assert commit[:10] in pause and "Fix DEBUG=0" in pause and "Containers pass a zero" in pause
    assert "paused" not in await anas.edits(MENDED, FAULTY, PATH)


async def test_writing_an_old_copy_of_the_whole_file_counts(anas):
    fix(anas)
    await anas.pair.settle()
    stale = HELPERS + "\n\ndef more():\n    pass\n"
    assert "puts back" in reason(await anas.node.hook(edit(anas.repo, PATH, event="PreToolUse", content=stale)))


async def test_other_edits_and_git_revert_do_not(anas):
    fix(anas)
    assert await anas.edits('"0")', '"0", "no")', PATH) == ""
    anas.git("checkout", "-q", "--", ".")
    assert await anas.hook("PreToolUse", tool_name="Bash", tool_input={"command": "git revert --no-edit HEAD"}) is None
    anas.git("revert", "--no-edit", "HEAD")
    assert await anas.edits("    pass", "    return 1", PATH) == ""


async def test_an_old_fix_or_another_commit_does_not(anas):
    anas.machine.env["GIT_COMMITTER_DATE"] = f"{int(time.time()) - 100 * 86_400} +0000"
    fix(anas)
    assert await anas.edits(MENDED, FAULTY, PATH) == ""
    anas.commits()
    del anas.machine.env["GIT_COMMITTER_DATE"]
    fix(anas, "Accept a zero")
    assert await anas.edits(MENDED, FAULTY, PATH) == ""


@pytest.mark.parametrize("subject", ["Fix a typo", "docs: fix the link", 'Revert "Fix the crash"', "Add a prefix"])
def test_these_fix_no_fault(subject):
    assert not is_a_fix(subject)


async def test_a_carriage_return_in_a_subject_does_not_fail_the_scan(anas):
    fix(anas, "Fix DEBUG=0\rturning debugging on")
    assert "Fix DEBUG=0" in await anas.edits(MENDED, FAULTY, PATH)
