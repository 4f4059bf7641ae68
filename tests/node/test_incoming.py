"""Muting, pacing, order after a partition, the `stored` state and desktop notifications."""

import json
import os
import random
import re
import sys

import pytest
import trio

from node.base.errors import BrainNetError
from node.base.settings import read_value, write_value
from node.notes import desktop, notifying
from node.notes.ledger import State, least_state
from protocol.replica import RecordStored
from tests.support.in_process import Wire

AWKWARD = '--icon=x <b>&"it\'s" \\074 $(id) é'


def steps(reply):
    return [int(number) for number in re.findall(r"step (\d+)", str(reply))]


def configure(node, **values):
    for key, value in values.items():
        write_value(node.services.settings.path, key, str(value))


async def send_steps(node, numbers):
    return [await node.send("raj", f"step {number}") for number in numbers]


def records_of(node, note):
    share = node.services.sharing.share_of(node.services.sharing.projects[note.project])
    return node.team.gossip.replica.storage.records_with_id(share.scope, note.id)


def carry(sender, note, receiver):
    with receiver.team.gossiping() as now:
        receiver.team.gossip.replica.add_record(records_of(sender, note)[0], now)


@pytest.mark.slow
def test_mute_from_the_command_line(pair):
    ana, raj = pair
    assert raj.json("mute", "ANA") == {"person": "ana", "team": "acme", "muted": True}
    assert "Use one of: ana." in raj.run("mute", "raj", check=False).stderr
    raj.run("node", "stop")
    raj.run("node", "start")
    assert [who["person"] for who in raj.json("mute", cwd=raj.home)] == ["ana"]
    raj.json("unmute", "ana")
    ana.run("send", "raj", "Hello")
    assert [note["muted"] for note in raj.json("inbox", "--wait", 30)] == [False]
    raj.run("mute", "ana")
    assert "(muted)\n    Hello" in raj.run("inbox").stdout
    raj.run("unmute", "ana")
    assert raj.json("mute") == []
    assert "No muted person is called 'ana'" in raj.run("unmute", "ana", check=False).stderr


async def test_a_muted_persons_notes_wait_but_warnings_come(node, teammate):
    configure(teammate, wake="on")
    reader, wire = await teammate.agent(files=["src/db.py"]), Wire(node, teammate)
    teammate.services.notes.muting.mute("ana", None)
    await node.agent(files=["src/db.py"])
    await send_steps(node, [0])
    await node.send("*", "step 1")
    wire.pump()
    with trio.move_on_after(0.1) as waiting:
        await teammate.hooks.turns.wait_for_wake(reader.conversation.agent)
    assert waiting.cancelled_caught
    reply = await reader.call("brain_inbox")
    assert "Overlap warning" in reply
    assert steps(reply) == []
    teammate.services.notes.muting.unmute("ana", None)
    assert steps(await reader.call("brain_inbox")) == [0, 1]


async def test_a_senders_pace_holds_notes_back_in_order_and_says_so_once(node, teammate, pass_time):
    configure(teammate, notes_per_minute=2)
    reader, wire = await teammate.agent(), Wire(node, teammate)
    await send_steps(node, range(210))
    wire.pump()
    await reader.call("brain_sync", written=False)
    reply = await reader.call("brain_sync")
    assert steps(reply) == [0, 1]
    assert "Held back: 208 notes" in reply
    pass_time(59)
    await teammate.send("raj", "From someone else")
    reply = await reader.call("brain_sync")
    assert (steps(reply), "Held back" in reply, "someone else" in reply) == ([], False, True)
    pass_time(1)
    reply = await reader.call("brain_sync")
    assert (steps(reply), "Held back" in reply) == ([2, 3], False)
    assert [n for _ in range(3) for n in steps(await reader.call("brain_inbox"))] == list(range(4, 210))
    await send_steps(node, [210])
    wire.pump()
    assert "Held back: 1 note" in await reader.call("brain_sync")
    configure(teammate, notes_per_minute=0)
    assert steps(await reader.call("brain_sync")) == [210]
    with pytest.raises(BrainNetError, match="0 for no limit"):
        read_value("notes_per_minute", -1)


async def test_a_hook_tells_of_a_backlog_once(node):
    configure(node, notes_per_minute=1)
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "cwd": str(node.machine.repo), "prompt": "x"}
    await node.send("ana", "step 0")
    assert steps(await node.hook(payload)) == [0]
    await node.send("ana", "step 1")
    assert "Held back: 1 note" in str(await node.hook(payload))
    await node.send("ana", "step 2")
    assert await node.hook(payload) is None


async def test_shuffled_notes_that_come_slowly_are_shown_in_order(node, teammate, pass_time):
    reader, notes, shown = await teammate.agent(), await send_steps(node, range(7)), []
    for note in random.Random(1).sample(notes, len(notes)):
        carry(node, note, teammate)
        pass_time(8)
        shown += steps(await reader.call("brain_inbox"))
    assert shown == list(range(7))

    _, *later = await send_steps(node, range(7, 16))
    for number, note in enumerate(later, 1):
        carry(node, note, teammate)
        pass_time(7.5)
        assert steps(await reader.call("brain_inbox")) == (list(range(8, 16)) if number == 8 else [])


async def test_a_forerunner_that_this_device_cannot_open_is_no_gap(node, teammate, monkeypatch):
    reader, (first, second) = await teammate.agent(), await send_steps(node, range(2))
    with monkeypatch.context() as patch:
        patch.setattr("protocol.notes.open_note", lambda *_: None)
        carry(node, first, teammate)
    carry(node, second, teammate)
    assert steps(await reader.call("brain_inbox")) == [1]


async def test_a_note_that_a_relay_holds_is_stored_unless_it_has_come_further(node, teammate):
    ledger, (queued, shown) = node.services.notes.ledger, await send_steps(node, range(2))
    ledger.advance(shown.id, node.team.person_of(teammate.team.key.public), State.SHOWN, shown.expires)
    for note in (queued, shown):
        with node.team.gossiping():
            node.team.gossip.replica.events.append(RecordStored(records_of(node, note)[0], teammate.team.key.public))
    assert [least_state(note, ledger.recipients(note)) for note in (queued, shown)] == ["stored", "shown"]


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is for notify-send")
@pytest.mark.slow
async def test_only_personal_notes_notify_and_a_backlog_is_one_summary(node, teammate, tmp_path, monkeypatch):
    calls, program = tmp_path / "calls", tmp_path / "notify-send"
    calls.touch()
    program.write_text(
        f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]), file=open({str(calls)!r}, 'a'))"
    )
    program.chmod(0o755)
    reader, wire = await teammate.agent(), Wire(node, teammate)
    monkeypatch.setattr(notifying, "QUIET_S", 0.01)
    monkeypatch.setattr(notifying, "PAUSE_S", 0)

    async def raised(number):
        wire.pump()
        await trio.sleep(0.1)
        with trio.fail_after(30):
            while len(lines := calls.read_text().splitlines()) < number:
                await trio.sleep(0.02)
        return [json.loads(line)[1:] for line in lines]

    monkeypatch.setitem(os.environ, "PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setitem(os.environ, "DISPLAY", "stand-in")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(teammate.services.notes.notifying.run)
        for sender, to in ((node, "*"), (node, reader.name), (teammate, "raj"), (node, "raj")):
            await sender.send(to, AWKWARD)
        assert await raised(1) == [["--", "Note from ana", '--icon=x &lt;b&gt;&amp;"it\'s" \\\\074 $(id) é']]
        teammate.services.notes.muting.mute("ana", None)
        await node.send("raj", "Muted")
        await raised(1)
        teammate.services.notes.muting.unmute("ana", None)
        configure(teammate, notify="off")
        await node.send("raj", "Off")
        await raised(1)
        configure(teammate, notify="on")
        await send_steps(node, range(1000))
        assert [call[1] for call in await raised(2)] == ["Note from ana", "1000 notes from ana"]
        nursery.cancel_scope.cancel()


def test_each_desktop_gets_the_text_as_data():
    assert list(desktop.commands("Title", AWKWARD, "linux", {})) == []
    _, gdbus = desktop.commands("Title", AWKWARD, "linux", {"DBUS_SESSION_BUS_ADDRESS": "stand-in"})
    assert r'''"--icon=x &lt;b&gt;&amp;\"it's\" \\074 $(id) é"''' in gdbus.words
    (mac,) = desktop.commands("Title", f"{AWKWARD}\x00\n", "darwin", {})
    assert mac.words[-3:] == ["--", "Title", AWKWARD]
    (windows,) = desktop.commands("Title", AWKWARD, "win32", {})
    assert windows.variables == {"NOTE_TITLE": "Title", "NOTE_BODY": AWKWARD}
    assert "icon" not in " ".join(windows.words + mac.words[:-1])
