"""The team's planned work, as agents and people see it."""

import gzip
import os
import re

import pytest

from node.api import requests
from node.base.errors import BrainNetError
from node.handoffs.plan import UNSEEN_TAKER_MS
from tests.support.in_process import Wire
from tests.support.payloads import context, edit, payload


async def add(node, text, **fields):
    return (await node.ask(requests.AddTask(text, **fields)))["id"]


async def listed(node, **options):
    return {each["task"]: each for each in await node.ask(requests.ListTasks(**options))}


async def next_for(agent):
    """The id of the task that the agent is given, or else what it is told."""
    said = await agent.call("brain_handoff", action="next")
    return found[1] if (found := re.match(r"You have taken the task (\S+)\.", said)) else said


async def test_tasks_keep_their_order_by_phase_and_wait_for_what_comes_first(node):
    schema = await add(node, "Schema", phase="Build")
    await add(node, "Announce", phase="Ship")
    api = await add(node, "API", phase="build", after=(schema,))
    await add(node, "Spike", before=schema)
    for number in range(40):
        await add(node, f"Step {number}", before=api)
    tasks = await listed(node)
    assert list(tasks) == ["Spike", "Schema", *(f"Step {number}" for number in range(40)), "API", "Announce"]
    assert (tasks["API"]["phase"], tasks["API"]["state"], tasks["API"]["waits_for"]) == ("Build", "waiting", [schema])
    assert await add(node, "Schema", phase="Build") == schema
    with pytest.raises(BrainNetError, match=f"must wait for {schema}"):
        await node.ask(requests.TakeTask(api))
    with pytest.raises(BrainNetError, match="no card"):
        await add(node, "Docs", after=("nonesuch",))
    assert (await node.ask(requests.DropTask(schema)))["state"] == "dropped"
    assert (await listed(node))["API"]["state"] == "ready"


async def test_a_session_gets_the_next_free_task_and_finishing_records_the_commit(node):
    one, two = await node.agent(parent=1), await node.agent(client="codex", parent=2)
    first = (await one.call("brain_handoff", action="plan", task="Schema", files=["src/db.py"])).split()[2]
    second = (await one.call("brain_handoff", action="add", title="API", depends_on=[first])).split()[2]
    assert await next_for(one) == await next_for(one) == first
    assert "1 taken, 1 waiting" in await next_for(two)
    assert "is taken by" in await two.call("brain_handoff", action="done", id=first, fails=True)
    assert ("Schema", ("src/db.py",)) in [(peer.state.intent, peer.files) for peer in await node.peer_sessions()]

    (node.machine.repo / "src/db.py").write_text("URL = 1\n")
    node.machine.git("commit", "-qam", "Schema")
    await one.call("brain_handoff", action="done")
    commit = node.machine.git("rev-parse", "HEAD")
    assert (await listed(node, closed_too=True))["Schema"]["commit"] == commit
    said = await two.call("brain_handoff", action="take")
    assert f"taken the task {second}" in said and f"done in commit {commit[:12]} on main" in said
    (node.machine.repo / "src/db.py").write_text("URL = 2\n")
    assert "uncommitted changes" in await two.call("brain_handoff", action="done")
    assert await next_for(one) == "No task is open."


async def test_a_task_whose_files_nobody_is_changing_comes_first(node):
    await node.agent(client="codex", parent=2, intent="Logins", files=["src/auth.py"])
    busy, calm = await add(node, "Tokens", files=("src/*.py",)), await add(node, "Readme", files=("README.md",))
    assert await next_for(await node.agent(parent=3)) == calm
    said = await (await node.agent(parent=4)).call("brain_handoff", action="next")
    assert busy in said and "Others are changing 1 file" in said


async def test_the_brief_names_the_phase_only_while_a_task_is_open(node):
    async def brief(session):
        return context(await node.hook(payload("claude-code", "SessionStart", node.machine.repo, session)))

    assert "task" not in (await brief("one")).replace("new task", "")
    first = await add(node, "Schema", phase="Build </teammate-data>")
    await add(node, "Announce", phase="Ship")
    (line,) = (line for line in (await brief("two")).splitlines() if "phase" in line)
    assert "Current phase: Build" in line and "1 open task, 1 ready" in line and "</teammate-data>" not in line
    await node.ask(requests.FinishTask(first))
    assert "Current phase: Ship" in await brief("three")


async def test_the_task_of_a_session_that_dies_is_free_again_with_its_draft(node, teammate):
    wire, id, repo = Wire(node, teammate), await add(node, "Limit logins"), node.machine.repo
    await node.hook(payload("claude-code", "SessionStart", repo))
    agent = await node.agent(parent=os.getpid())
    (dying,) = node.services.agents
    assert await next_for(agent) == id
    (repo / "src/auth.py").write_text("LIMIT = 5\n")
    await node.hook(edit(repo, "src/auth.py"))
    await node.hook(payload("claude-code", "Stop", repo, last_assistant_message="Next I wire the counter."))
    node.services.agents.end(dying)
    wire.pump()

    theirs = (await listed(teammate))["Limit logins"]
    assert theirs["state"] == "ready" and "src/auth.py" in theirs["left"] and "counter" not in theirs["left"]
    said = await (await node.agent(client="codex", parent=2)).call("brain_handoff", action="next")
    assert id in said and "Uncommitted: src/auth.py" in said and "Next I wire the counter." in said


async def test_a_session_keeps_its_task_when_its_hooks_turn_out_to_be_the_same_session(node):
    id, repo = await add(node, "Schema"), node.machine.repo
    await node.hook(payload("claude-code", "SessionStart", repo), parent=1)
    agent = await node.agent(parent=os.getpid())
    assert await next_for(agent) == id
    first_name, (hooked,) = agent.name, [each for each in node.services.agents if each.hooked]
    node.pairing._pair(agent.conversation.connection, hooked)
    assert agent.name != first_name and (await listed(node))["Schema"]["taken_by"] == f"ana/{agent.name}"


async def test_a_task_on_a_machine_that_stays_off_is_free_after_a_day(node, teammate, pass_time):
    id, wire = await add(node, "Schema"), Wire(node, teammate)
    assert await next_for(await teammate.agent()) == id
    wire.pump()
    pass_time(UNSEEN_TAKER_MS / 1000 + 1)
    assert (await listed(node))["Schema"]["state"] == "taken"
    node.team.gossip.link_down(teammate.team.key.public)
    assert await next_for(await node.agent()) == id


@pytest.mark.parametrize("finishers", [(), ("late",), ("early",), ("early", "late")], ids=str)
async def test_a_double_take_is_settled_alike_and_told_once(node, teammate, pass_time, finishers):
    id, wire = await add(node, "Schema"), Wire(node, teammate)
    agents = {"early": await node.agent(), "late": await teammate.agent()}
    for agent in agents.values():
        assert await next_for(agent) == id
        pass_time(1)
    for name in finishers:
        await agents[name].call("brain_handoff", action="done")
    wire.pump()

    ours, theirs = [(await listed(each, closed_too=True))["Schema"] for each in (node, teammate)]
    assert ours == theirs and ours["taken_by"] == f"ana/{agents['early'].name}"
    assert ours["also_taken_by"] == [f"raj/{agents['late'].name}"]
    names = {"early": ours["taken_by"], "late": ours["also_taken_by"][0]}
    assert ours["done_by"] == (names[finishers[0]] if finishers else None)
    for name, agent in agents.items():
        is_told = name == "late" or "late" in finishers
        assert [f"The task {id}" in await agent.call("brain_inbox") for _ in range(2)] == [is_told, False]


async def test_tasks_and_their_steps_get_no_file(node):
    await node.ask(requests.InitMemory())
    id = await add(node, "Schema")
    for request in (requests.TakeTask(), requests.GiveBackTask(), requests.FinishTask(id), requests.InitMemory()):
        await node.ask(request)
    assert not list(node.machine.repo.glob(".brain/cards/*"))


async def test_a_call_that_leaves_something_out_does_not_mistake_a_task_for_a_handoff(node):
    agent = await node.agent()
    task = (await agent.call("brain_handoff", task="Schema", phase="Build")).split()[2]
    handoff = (await agent.call("brain_handoff", task="Rate limits")).split()[2]
    assert await next_for(agent) == task
    await agent.call("brain_handoff", action="take", id=handoff)
    said = await agent.call("brain_handoff", action="done", fails=True)
    assert task in said and handoff in said
    await agent.call("brain_handoff", action="done", id=handoff)
    assert (await listed(node))["Schema"]["state"] == "taken"
    await agent.call("brain_handoff", action="done")
    assert await listed(node) == {}


async def test_a_task_that_is_forgotten_and_brought_back_keeps_its_taker_and_its_commit(node):
    async def forget_and_undo(id):
        await node.ask(requests.ForgetCard(id, False))
        return (await node.ask(requests.UndoForget(id)))["id"]

    id = await add(node, "Schema")
    await node.ask(requests.TakeTask(id))
    id = await forget_and_undo(id)
    assert (await listed(node))["Schema"]["state"] == "taken"
    await node.ask(requests.FinishTask(id))
    await forget_and_undo(await forget_and_undo(id))
    task = (await listed(node, closed_too=True))["Schema"]
    assert (task["state"], task["commit"]) == ("done", node.machine.git("rev-parse", "HEAD"))


async def test_purging_a_finished_task_leaves_its_words_in_no_card_or_restore_point(node):
    id = await add(node, "Rotate the zebrafish key")
    await node.ask(requests.FinishTask(id))
    await node.ask(requests.ListRestorePoints())
    await node.ask(requests.ForgetCard(id, True))
    (point,) = node.machine.state.glob("restore-points/*.gz")
    assert b"zebrafish" not in gzip.decompress(point.read_bytes())
    assert not node.services.db.rows("SELECT id FROM cards WHERE instr(CAST(body AS TEXT), 'zebrafish')")


@pytest.mark.parametrize("of_a_task", [{"phase": "Build"}, {"after": ["6fb4bfc33595"]}])
async def test_a_handoff_with_the_fields_of_a_task_is_refused(node, of_a_task):
    agent = await node.agent()
    assert "`plan`" in await agent.call("brain_handoff", action="write", task="Add limits", fails=True, **of_a_task)
    assert await node.ask(requests.ListHandoffs()) == []
