"""Real nodes and real relays on loopback. With `direct` off, the relay is the only path."""

import shutil

import pytest
import trio
import trio.testing

from node.net.relays.streams import RelayStream
from protocol.limits import STREAM_WINDOW_BYTES
from tests.support.machines import eventually
from tests.support.relays import running_relay

pytestmark = pytest.mark.slow


@pytest.fixture
def relay(tmp_path):
    with running_relay(tmp_path / "relay") as running:
        yield running


def far_apart(machine, *urls):
    ana, raj = machine("ana"), machine("raj")
    for each in (ana, raj):
        each.run("config", "direct", "off")
    ana.run("team", "create", "acme", "--as", "ana", *(f"--relay={url}" for url in urls))
    raj.run("team", "join", ana.json("team", "invite")["token"], "--as", "raj")
    eventually(lambda: ana.online() == {"raj": "relay"})
    return ana, raj


def texts(machine):
    return [note["text"] for note in machine.json("inbox")]


def states(machine):
    return [note["state"] for note in machine.json("outbox")]


def test_members_who_are_never_online_together_exchange_a_note_a_footprint_and_a_receipt(machine, relay):
    ana, raj = far_apart(machine, relay.url)
    (raj.repo / "src/db.py").write_text("URL = 'raj'\n")
    raj.run("node", "stop")
    (ana.repo / "src/db.py").write_text("URL = 'ana'\n")
    ana.run("overlaps")
    ana.run("send", "raj", "I am moving the database")
    eventually(lambda: states(ana) == ["stored"])
    ana.run("node", "stop")

    raj.run("node", "start")
    assert eventually(lambda: texts(raj)) == ["I am moving the database"]
    (overlap,) = eventually(lambda: raj.json("overlaps"))
    assert (overlap["person"], overlap["path"], overlap["online"]) == ("ana", "src/db.py", False)
    raj.run("node", "stop")

    ana.run("node", "start")
    eventually(lambda: states(ana) == ["delivered"])


def test_status_tells_a_sender_of_a_full_mailbox_until_its_owner_is_back(machine, tmp_path):
    notes = [f"{number} {'many words ' * 1400}end" for number in range(40)]  # A sender gets half of the megabyte.
    with running_relay(tmp_path / "small", "--mailbox-mb", 1) as relay:
        ana, raj = far_apart(machine, relay.url)
        raj.run("node", "stop")
        (peer,) = ana.json("status")["peers"]

        def full_for():
            return ana.json("status")["teams"][0]["relays"][0]["full_for"]

        eventually(lambda: not ana.online())
        assert full_for() == []
        for note in notes:
            ana.run("send", "raj", note)
        assert eventually(full_for) == [f"raj/{peer['device']}"]
        assert (
            f"The relay {relay.url} has no room for more mail to raj/{peer['device']}. "
            "This machine keeps the rest and tries again."
        ) in " ".join(ana.run("status").stdout.split())
        assert set(states(ana)) == {"stored", "queued"}

        raj.run("node", "start")
        eventually(lambda: set(states(ana)) == {"delivered"})
        assert sorted(texts(raj)) == sorted(notes)
        eventually(lambda: not full_for())
        assert "no room" not in ana.run("status").stdout


def test_a_relay_that_lost_its_disk_is_given_the_mail_again(machine, relay, tmp_path):
    ana, raj = far_apart(machine, relay.url)
    raj.run("node", "stop")
    ana.run("send", "raj", "still here")
    eventually(lambda: states(ana) == ["stored"])
    ana.run("node", "stop")
    relay.kill()
    shutil.rmtree(relay.data)
    relay.restart()

    ana.run("node", "start")
    ana.run("node", "stop")
    raj.run("node", "start")
    assert eventually(lambda: texts(raj)) == ["still here"]


def test_a_team_outlives_one_of_its_relays_and_prefers_a_direct_link(machine, relay, tmp_path):
    with running_relay(tmp_path / "second") as second:
        ana, raj = far_apart(machine, relay.url, second.url)
        for number, lost in enumerate((relay, second)):
            lost.kill()
            ana.run("send", "raj", f"note {number}")
            eventually(lambda: len(texts(raj)) == number + 1)  # noqa: B023
            lost.restart()
        for each in (ana, raj):
            each.run("config", "direct", "on")
        ana.run("send", "raj", "note 2")
        eventually(lambda: ana.online() == {"raj": "direct"})
        assert eventually(lambda: texts(raj)[2:] and texts(raj)) == ["note 0", "note 1", "note 2"]


async def test_a_stream_waits_for_its_reader_and_then_delivers_everything():
    near = RelayStream(b"f" * 32, 1, lambda packet: far.take(packet), lambda: None)
    far = RelayStream(b"n" * 32, 1, near.take, lambda: None)
    data, received = bytes(range(256)) * (STREAM_WINDOW_BYTES // 64), b""

    async def write():
        await near.send_all(data)
        await near.aclose()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(write)
        await trio.testing.wait_all_tasks_blocked()
        received = await far.receive_some()
        assert len(received) == STREAM_WINDOW_BYTES
        async for chunk in far:
            received += chunk
    assert received == data
    with pytest.raises(trio.BrokenResourceError):
        await far.send_all(b"late")


def test_a_mistyped_list_of_relays_can_be_mended_and_an_alias_is_no_clone(machine, relay):
    ana, raj = far_apart(machine, relay.url)
    alias = relay.url.replace("127.0.0.1", "localhost")
    for url in (relay.url.replace("ws:", "wss:"), alias):
        ana.run("team", "relay", url, check=False)
        eventually(lambda: [each["url"] for each in raj.json("team", "relay", check=False)["relays"]] == [url])  # noqa: B023
    ana.run("send", "raj", "mended")
    eventually(lambda: texts(raj) == ["mended"])
    assert "this device's key; " not in ana.log() + raj.log()


def test_mail_waits_while_its_project_is_not_shared_and_leaving_owns_up_to_unsent_notes(machine, relay):
    ana, raj = far_apart(machine, relay.url)
    raj.run("config", "network", "off")
    assert "out of reach" in raj.run("status").stdout
    assert "may be at work: the `network` setting is off" in raj.run("team", "list").stderr
    assert ana.run("team", "list").stderr == ""
    raj.run("project", "solo")
    ana.run("send", "raj", "early")
    ana.run("node", "stop")
    raj.run("config", "network", "on")
    raj.run("team", "relay")
    assert texts(raj) == []
    raj.run("project", "team", "acme")
    eventually(lambda: texts(raj) == ["early"])

    relay.kill()
    raj.run("send", "ana", "last words")
    assert "gives up 1 note" in raj.run("team", "leave").stderr
    assert states(raj) == ["expired"]
