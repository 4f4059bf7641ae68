"""Waiting for the other side, going ahead, dismissing, and hearing that a conflict has gone."""

import pytest
import trio

from node.api import requests
from node.base.errors import BrainNetError
from tests.overlap.desks import LINE, Desk, id_in
from tests.support.editing import change

PULL = "git pull --rebase --autostash origin main"


@pytest.fixture
async def paused(ana, raj):
    """Raj has changed a line on his branch, and Ana's edit of it was paused. This is the overlap's id."""
    raj.git("checkout", "-qb", "topic")
    await raj.edits()
    return id_in(await ana.edits())


def land(desk, how="fast-forward"):
    desk.commits()
    if how != "fast-forward":
        desk.git("checkout", "-q", "main")
        desk.git("merge", "-q", "--squash", "topic")
        desk.git("commit", "-qm", "Squashed")
    desk.git("update-ref", "refs/remotes/origin/main", "HEAD")


@pytest.mark.parametrize("how", ["fast-forward", "squash"])
async def test_a_wait_tells_the_other_side_and_returns_when_the_work_lands(ana, raj, paused, how):
    async def other_side():
        while "I am waiting for your change to src/api.py (line 24)" not in await raj.hears():
            await trio.sleep(0.05)
        land(raj, how)
        await ana.pair.settle()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(other_side)
        told = await ana.overlap("wait", paused, wait_seconds=30)
    assert "has landed" in told and PULL in told
    assert await ana.hears() == ""


async def test_a_waiter_that_did_something_else_is_told_by_a_hook_and_only_once(ana, raj, paused):
    for _ in range(2):
        assert "Still waiting" in await ana.overlap("wait", paused, wait_seconds=0)
    assert (await raj.hears()).count("I am waiting") == 1
    raj.commits(pushed_to="topic")
    assert await ana.hears() == ""
    raj.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert PULL in await ana.hears()
    assert await ana.hears() == ""


@pytest.mark.parametrize("retries", [False, True])
async def test_an_undone_change_gives_one_all_clear_and_its_return_a_new_word(ana, raj, paused, retries):
    if retries:
        await ana.edits()
        assert "CONFLICT" in await raj.hears()
    raj.git("checkout", "-q", "--", ".")
    told = await ana.hears()
    assert "All clear" in told and paused in told
    assert await ana.hears() == ""
    assert ("All clear" in await raj.hears()) == retries
    change(raj.repo, LINE, "second = 0")
    assert "CONFLICT" in await (ana.hears() if retries else ana.edits())


async def test_no_all_clear_is_given_for_work_that_is_only_out_of_sight(ana, raj, paused):
    raj.commits()
    raj.git("checkout", "-q", "main")
    assert "All clear" not in await ana.hears()
    await raj.node.ask(requests.RetireCheckout(str(raj.repo)))
    assert "All clear" not in await ana.hears()


async def test_a_change_to_other_lines_of_the_file_does_not_keep_a_waiter_waiting(ana, raj, paused):
    await raj.edits("first = 10")
    await ana.overlap("wait", paused, wait_seconds=0)
    change(raj.repo, f"{LINE} + raj", LINE)
    assert "All clear" in await ana.hears()


async def test_two_that_wait_for_each_other_agree_on_who_goes_first(ana, raj, paused):
    await ana.edits("URL", path="src/db.py")
    theirs = id_in(await raj.edits("URL", path="src/db.py"))
    told = {desk: await desk.overlap("wait", id, wait_seconds=0) for desk, id in ((ana, paused), (raj, theirs))}
    told = [text + await desk.hears() for desk, text in told.items()]
    assert all("wait for each other" in each for each in told)
    assert sorted(("You go first" in each, "They go first" in each) for each in told) == [(False, True), (True, False)]


async def test_a_person_waits_on_the_command_line(ana, raj, paused):
    assert (await ana.node.ask(requests.AwaitOverlap(paused, 0)))["outcome"] == "timeout"
    land(raj)
    await ana.pair.settle()
    answer = await ana.node.ask(requests.AwaitOverlap(paused, 5))
    assert (answer["outcome"], answer["command"]) == ("landed", PULL)


async def test_waiting_for_a_session_in_the_same_checkout_ends_at_its_commit(ana):
    other = await Desk(ana.pair, ana.node, "two").start()
    await other.edits(LINE, "second = 0")
    await ana.overlap("wait", id_in(await ana.edits("second = 0")), wait_seconds=0)
    assert "I am waiting" in await other.hears()
    other.commits()
    assert "is committed here" in await ana.hears()


async def test_going_ahead_gives_the_other_side_one_line_and_then_both_silence(ana, raj, paused):
    await ana.overlap("proceed", paused)
    assert "goes ahead" in await raj.hears()
    assert [await ana.edits(), await raj.hears(), await raj.edits(f"{LINE} + raj"), await ana.hears()] == [""] * 4
    assert [await ana.hook("Stop"), await raj.hook("Stop")] == [None, None]
    assert [(each["level"], each["action"]) for each in await ana.pair.settle()] == [("conflict", "proceed")]


async def test_a_dismissal_covers_its_lines_and_no_later_conflict_in_the_file(ana, raj, paused):
    await ana.edits()
    await ana.overlap("dismiss", paused)
    await raj.edits(f"{LINE} + raj")
    await raj.edits("class Api:\n", "import os\n\n\nclass Api:\n")
    assert [await ana.pair.settle(), await ana.hears()] == [[], ""]
    await raj.edits("second = 81")
    assert "CONFLICT" in await ana.edits("second = 81")


async def test_a_dismissal_is_listed_and_undone(ana, raj, paused):
    await ana.edits()
    for _ in range(2):
        await ana.node.ask(requests.DismissOverlap(paused))
    assert [each["id"] for each in await ana.node.ask(requests.ListOverlaps(dismissed=True))] == [paused]
    await ana.node.ask(requests.RestoreOverlap(paused))
    assert [each["id"] for each in await ana.pair.settle()] == [paused]
    assert await ana.node.ask(requests.ListOverlaps(dismissed=True)) == []
    with pytest.raises(BrainNetError, match="is not dismissed"):
        await ana.node.ask(requests.RestoreOverlap(paused))


@pytest.mark.parametrize(("id", "remedy"), [("", "`list` gives them"), ("0123456789", "it may have cleared")])
async def test_a_missing_or_unknown_id_is_refused_with_the_remedy(ana, id, remedy):
    assert remedy in await ana.overlap("wait", id, fails=True)


async def test_landing_first_is_no_all_clear(ana, raj, paused):
    await ana.edits()
    assert "CONFLICT" in await raj.hears()
    ana.commits(pushed_to="main")
    assert await ana.hears() == ""
    told = await raj.hears()
    assert PULL in told and "resolve the conflict" in told


async def test_heeding_a_pause_neither_silences_the_file_nor_ends_the_wait(ana, raj, paused):
    await raj.edits("second = 21")
    await ana.overlap("wait", paused, wait_seconds=0)
    told = await ana.edits("second = 21")
    assert "CONFLICT" in told and "paused" not in told
    assert await ana.hears() == ""
    ana.git("checkout", "-q", "--", ".")
    assert await ana.hears() == ""
    assert "you wait for it" in await ana.overlap("list")


async def test_a_pause_is_listed_although_other_lines_of_the_file_are_dismissed(ana, raj, paused):
    await ana.overlap("dismiss", paused)
    await ana.edits()
    await raj.edits("second = 21")
    assert "paused" in await ana.edits("second = 21")
    assert [each["pending"] for each in await ana.pair.settle()] == [True]


async def test_leaving_the_branch_with_our_side_of_a_conflict_is_no_all_clear(ana, raj, paused):
    ana.git("checkout", "-qb", "mine")
    await ana.edits()
    ana.commits()
    await ana.hears()
    ana.git("checkout", "-q", "main")
    assert "All clear" not in await ana.hears()


async def test_a_declared_file_is_not_released_by_going_offline(ana, raj):
    await raj.calls("brain_sync", intent="Rework the endpoints", files=["src/api.py"])
    id = id_in(await ana.calls("brain_sync", intent="Log slow queries", files=["src/api.py"]))
    await ana.overlap("wait", id, wait_seconds=0)
    await ana.pair.settle()
    ana.pair.wire.cut()
    assert "Still waiting" in await ana.agent.call("brain_overlap", action="wait", id=id, wait_seconds=0)


async def test_a_declared_file_is_released_by_declaring_another(ana, raj):
    await raj.calls("brain_sync", intent="Rework the endpoints", files=["src/api.py"])
    id = id_in(await ana.calls("brain_sync", intent="Log slow queries", files=["src/api.py"]))
    await ana.overlap("wait", id, wait_seconds=0)
    await raj.calls("brain_sync", files=["README.md"])
    assert "All clear" in await ana.hears()


async def test_no_all_clear_is_given_when_our_own_side_is_left_out_of_the_footprint(ana, raj, paused, monkeypatch):
    await ana.edits()
    await ana.hears()
    monkeypatch.setattr("node.footprints.survey.CHANGES_MAX", 1)
    (ana.repo / "a.txt").write_text("One file too many\n")
    ana.git("add", "a.txt")
    told = await ana.hears()
    assert "changed files are compared" in told and "All clear" not in told
