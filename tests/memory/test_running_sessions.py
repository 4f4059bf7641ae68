"""What a running session hears when memory changes, and where the file of a card goes that nobody asked for."""

import errno
import json
from pathlib import Path

import pytest

from node.api import requests
from node.memory.recall.updates import NEW_RULES_MAX
from node.notices.reminders import CHANGES_MAX
from tests.support.cards import card_files, init, save, settle
from tests.support.in_process import Wire
from tests.support.payloads import context, payload


async def hears(node, event="PostToolUse.Bash", folder=None, **fields):
    answer = await node.hook(payload("claude-code", event, folder or node.machine.repo, **fields))
    return context(answer) if answer else ""


async def test_a_correction_a_forgetting_and_a_new_rule_are_each_told_once(node, teammate):
    raj, wire = await teammate.agent(), Wire(node, teammate)
    old, other = [await save(raj, text, kind="rule") for text in ("Deploy on Fridays", "Sign every commit")]
    unseen = await save(raj, "Keep sessions in Redis")
    wire.pump()
    assert "Fridays" in await hears(node, "SessionStart")
    new = await save(raj, "Never deploy before a weekend", supersedes=[old])
    await save(raj, "Keep sessions in Postgres", supersedes=[unseen])
    await teammate.ask(requests.ForgetCard(other))
    await save(raj, "Squash before merging", kind="rule")
    await settle(wire)
    await node.hook(payload("claude-code", "PostToolUse.Bash", node.machine.repo), written=False)
    told = await hears(node)
    assert all(each in told for each in (f"[{old}] is superseded by [{new}]", f"[{other}] is forgotten", "Squash"))
    assert (told.count("weekend"), "Sign every" in told, "Postgres" in told) == (1, False, False)
    assert await hears(node) == ""
    await teammate.ask(requests.ForgetCard(new))
    await settle(wire)
    assert "Fridays" in await hears(node)


async def test_a_session_without_hooks_hears_with_any_tool_and_not_of_its_own_doing(node):
    reader, writer = await node.agent(client="one"), await node.agent(client="two")
    old = await save(writer, "Keep sessions in Redis")
    await reader.call("brain_ask", question="sessions")
    reply = await writer.call("brain_note", text="Keep sessions in Postgres", supersedes=[old], kind="rule")
    assert "no longer rely" not in reply + await writer.call("brain_inbox") and "has changed" not in reply
    assert "Postgres" in await reader.call("brain_inbox")
    assert "Postgres" not in await reader.call("brain_inbox")


async def test_a_card_that_says_the_same_under_a_new_id_is_no_news_and_is_still_followed(node):
    old = (await node.ask(requests.Remember("Deploy on Fridays", kind="rule")))["id"]
    await hears(node, "SessionStart")
    await node.ask(requests.ForgetCard(old))
    await node.ask(requests.UndoForget(old))
    assert await hears(node) == ""
    newer = (await node.ask(requests.Remember("Deploy on Fridays", priority=1)))["id"]
    assert await hears(node) == ""
    await node.ask(requests.ForgetCard(newer))
    assert "is forgotten" in await hears(node)


async def test_cards_are_listed_without_a_question(node, pass_time):
    agent = await node.agent()
    await save(agent, "Use Redis", area="Sessions")
    pass_time(1)
    await save(agent, "Sign commits", kind="rule")
    assert [line.rpartition(": ")[2] for line in (await agent.call("brain_ask")).splitlines() if line[:3] == "- ["] == [
        "Sign commits", "Use Redis",
    ]  # fmt: skip
    assert "Redis" not in await agent.call("brain_ask", kind="rule")
    for wanted, size in ({"area": "sessions"}, 1), ({"author": "Ana"}, 2), ({"author": "raj"}, 0), ({"limit": 1}, 1):
        assert len(await node.ask(requests.ListCards(**wanted))) == size


def test_a_date_without_a_time_is_that_day_in_every_zone(ana):
    ana.env["TZ"] = "America/Los_Angeles"
    (ana.home / "cards.jsonl").write_text(json.dumps({"text": "Use Redis", "created": "2026-03-14"}))
    ana.run("import", ana.home / "cards.jsonl")
    assert "2026-03-14" in ana.run("cards", "--since", "2026-03-14").stdout
    assert ana.run("cards", "--since", "2026-03-15").stdout == "No card fits.\n"


async def test_a_card_is_unmerged_only_if_it_has_a_file_somewhere(node, teammate):
    raj, wire = await teammate.agent(), Wire(node, teammate)
    await save(raj, "Before init")
    await init(teammate)
    await save(raj, "After init")
    wire.pump()
    cards = await node.ask(requests.ListCards())
    assert {card["text"]: card["unmerged"] for card in cards} == {"Before init": False, "After init": True}


@pytest.mark.parametrize("is_finished", [True, False])
async def test_a_last_line_in_a_worktree_neither_blocks_its_removal_nor_is_lost_with_it(node, is_finished):
    ana, worktree = node.machine, node.machine.home / "fix"
    await node.ask(requests.InitMemory())
    ana.git("add", "-A")
    ana.git("commit", "-qm", "Keep cards")
    ana.git("worktree", "add", "-q", worktree)
    if not is_finished:
        (worktree / "README.md").write_text("more\n")
    await hears(node, "Stop", worktree, last_assistant_message="BRAIN: Retry twice, because the CDN drops some.")
    assert len(card_files(ana)) == is_finished
    ana.git("worktree", "remove", *([] if is_finished else ["--force"]), worktree)
    await node.services.memory.own_files.rescue()
    assert [card["unmerged"] for card in await node.ask(requests.ListCards())] == [False]
    assert len(card_files(ana)) == 1


async def test_a_full_disk_leaves_no_empty_card_file(node, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    await init(node)
    with monkeypatch.context() as patch:
        patch.setattr("node.memory.files.card_files.render", fail)
        assert "its file is not" in await (await node.agent()).call("brain_note", text="Retry twice")
    assert card_files(node.machine) == []
    assert (await node.ask(requests.InitMemory()))["written"] == 1
    Path(card_files(node.machine)[0]).write_bytes(b"")
    assert (await node.ask(requests.InitMemory()))["written"] == 1


async def test_a_card_file_that_a_pull_changes_or_deletes_is_told(node):
    await init(node)
    file = node.machine.repo / ".brain/cards/wrap.md"
    file.write_text("---\nkind: rule\n---\nWrap at 120")
    assert "Wrap at 120" in await hears(node, "SessionStart")
    file.unlink()
    file.write_text("---\nkind: rule\n---\nWrap at 80")
    assert "Wrap at 80" in await hears(node)
    assert await hears(node) == ""
    file.unlink()
    assert "gone from this checkout" in await hears(node)


async def test_new_rules_that_do_not_fit_follow_and_a_reopened_question_is_told(node):
    question = (await node.ask(requests.Remember("Which queue?", kind="question")))["id"]
    answer = (await node.ask(requests.Remember("Always SQS", kind="rule", closes=(question,))))["id"]
    await hears(node, "SessionStart")
    for number in range(8):
        await node.ask(requests.Remember(f"Rule {number}: {'word ' * 60}", kind="rule"))
    assert (await node.ask(requests.ForgetCard(answer)))["revived"] == [question]
    told = "".join([await hears(node) for _ in range(4)])
    assert [told.count(text) for text in ("Which queue?", *(f"Rule {number}:" for number in range(8)))] == [1] * 9


async def test_of_a_flood_of_rules_only_the_best_are_told_even_if_some_are_already_corrected(node):
    await hears(node, "SessionStart")
    for number in range(2 * NEW_RULES_MAX):
        last = (await node.ask(requests.Remember(f"Rule {number} holds", kind="rule")))["id"]
    await node.ask(requests.Remember("That was a mistake", kind="decision", supersedes=(last,)))
    told = [(await hears(node)).count(" holds") for _ in range(3)]
    assert told == [CHANGES_MAX, 0, 0]
