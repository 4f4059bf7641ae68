import re

import pytest

from tests.support.in_process import Wire


@pytest.mark.parametrize(
    ("mine", "theirs", "shared"),
    [
        ("src/auth.py", "./src/../src/auth.py", "src/auth.py"),
        ("src/**/*.py", "src/auth.py", "src/auth.py"),
        ("src/", "src/new.py", "src/new.py"),
        ("{root}/src/auth.py", "src/*", "src/auth.py"),
        ("src/*.py", "src/*.ts", None),
    ],
)
async def test_both_sides_are_warned_of_a_shared_file(node, mine, theirs, shared):
    first = await node.agent(files=[mine.format(root=node.machine.repo)])
    second = await node.agent()
    for reply in (await second.call("brain_sync", files=[theirs]), await first.call("brain_inbox")):
        assert re.search(rf"- \[\w+\] {shared}: also ana/", reply) if shared else ("Overlap" not in reply)


async def test_completing_or_leaving_releases_the_files(node):
    watcher = await node.agent(files=["src/auth.py"])
    done, gone = await node.agent(files=["src/auth.py"]), await node.agent(files=["src/auth.py"])
    assert (await watcher.call("brain_sync")).count("src/auth.py: also") == 2
    await done.call("brain_sync", phase="complete")
    gone.leave()
    reply = await watcher.call("brain_sync")
    assert "Overlap" not in reply
    assert gone.name not in reply


async def test_a_teammate_counts_only_while_within_reach_and_sharing(node, teammate):
    agent = await node.agent(files=["src/auth.py"])
    await teammate.agent(files=["src/auth.py"])
    wire = Wire(node, teammate)
    assert "Overlap" in await agent.call("brain_sync")
    wire.cut()
    assert "raj" not in await agent.call("brain_sync")
    wire = Wire(node, teammate)
    assert "Overlap" in await agent.call("brain_sync")
    teammate.services.sharing.update(await teammate.project(), solo=True)
    wire.pump()
    assert "raj" not in await agent.call("brain_sync")


@pytest.mark.slow
async def test_a_crowd_is_cut_to_three_kilobytes_and_counted(node):
    for number in range(40):
        await node.agent(intent=f"任务 {number} " * 100, files=[f"src/{'深' * 60}/{n}.py" for n in range(30)])
    agent = await node.agent()
    for _ in range(5):
        await node.send(f"ana/{agent.name}", "word " * 60)
    reply = await agent.call("brain_sync", files=["src/**", "/etc/passwd"])
    assert len(reply.encode()) <= 3000
    assert "Overlap warning" in reply
    assert "Ignored 1 file outside this checkout, such as /etc/passwd" in reply
    assert reply.count("Left out:") == 3


async def test_an_intent_leaves_without_secrets_or_absolute_paths(node):
    agent = await node.agent()
    reply = await agent.call("brain_sync", intent=f"Move {node.machine.repo}/src/db.py to mysql://a:fakepw1@h/x")
    assert "masked" in reply
    (published,) = node.services.presence.published(await node.project()).live
    assert published.intent.startswith("Move src/db.py to mysql://")
    assert "fakepw1" not in published.intent


async def test_the_project_argument_names_another_repository(node):
    library = node.machine.clone("lib", remote="git@git.example.test:acme/lib.git")
    there = await node.agent(library, files=["src/auth.py"])
    agent = await node.agent()
    assert "Overlap" not in await agent.call("brain_sync", files=["src/auth.py"])
    assert there.name in await agent.call("brain_sync", files=["src/auth.py"], project="../lib")
    assert "There is no folder" in await agent.call("brain_sync", project="missing", fails=True)


async def test_an_overlap_that_returns_with_a_new_task_is_warned_of_again(node):
    first, second = await node.agent(files=["src/db.py"]), await node.agent(files=["src/db.py"])
    assert ["Overlap" in await first.call("brain_inbox") for _ in range(2)] == [True, False]
    await second.call("brain_sync", phase="complete")
    await second.call("brain_sync", files=["src/db.py"])
    assert "Overlap" in await first.call("brain_inbox")
