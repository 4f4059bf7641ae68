"""A brief that did not reach its agent comes with the next hook, once."""

import pytest

from tests.support.cards import view_of
from tests.support.editing import write
from tests.support.hooks import frozen_node, hook
from tests.support.payloads import context, payload

RULE = "Never log a password"
TASK = "Finish the rate limiter"


def claude(machine, name):
    return payload("claude-code", name, machine.repo)


async def leave_memory(node):
    writer = await node.agent(client="other")
    await writer.call("brain_note", text=RULE, kind="rule")
    await writer.call("brain_handoff", action="write", task=TASK)


@pytest.mark.parametrize("outage", ["frozen", "stopped"])
def test_a_start_that_the_node_missed_is_briefed_at_the_next_hook(ana, outage):
    ana.run("remember", RULE, "--kind", "rule")
    ana.run("handoff", "write", TASK)
    if outage == "frozen":
        with frozen_node(ana):
            assert hook(ana, claude(ana, "SessionStart")) is None
    else:
        ana.run("node", "stop")
        assert hook(ana, claude(ana, "SessionStart")) is None
    ana.run("node", "start")
    brief = context(hook(ana, claude(ana, "PostToolUse.Read")))
    assert all(part in brief for part in ("You are ana/claude-", RULE, TASK))
    assert hook(ana, claude(ana, "UserPromptSubmit")) is None


@pytest.mark.parametrize("following", ["UserPromptSubmit", "PostToolUse.Read", "SessionStart"])
async def test_a_brief_that_was_never_written_is_given_again(node, following):
    await leave_memory(node)
    await node.hook(claude(node.machine, "SessionStart"), written=False)
    assert [await node.hook(claude(node.machine, name)) for name in ("PreToolUse", "Stop")] == [None, None]
    await node.hook(claude(node.machine, following), written=False)
    brief = context(await node.hook(claude(node.machine, following)))
    assert RULE in brief and TASK in brief
    assert await node.hook(claude(node.machine, "PostToolUse.Read")) is None


async def test_a_session_whose_start_went_unseen_hears_nothing_if_there_is_no_rule_or_handoff(node):
    assert await node.hook(claude(node.machine, "UserPromptSubmit")) is None


@pytest.mark.slow
def test_an_owed_brief_outlasts_the_node(ana):
    with frozen_node(ana):
        hook(ana, claude(ana, "SessionStart"))
    ana.run("status")
    ana.run("node", "stop")
    ana.run("node", "start")
    assert "You are ana/claude-" in context(hook(ana, claude(ana, "UserPromptSubmit")))


async def test_the_rules_of_a_fresh_clone_come_once_its_two_thousand_card_files_are_read(node):
    cards = node.machine.repo / ".brain/cards"
    for number in range(2000):
        write(cards / f"{number}.md", f"---\nkind: decision\n---\nService {number} has its own queue\n")
    write(cards / "rule.md", f"---\nkind: rule\n---\n{RULE}\n")
    told = [await node.hook(claude(node.machine, "SessionStart"))]
    await view_of(node)  # Returns when all files have been read.
    told += [await node.hook(claude(node.machine, "PostToolUse.Read")) for _ in range(2)]
    assert sum(RULE in context(answer) for answer in told if answer) == 1
    assert told[-1] is None
