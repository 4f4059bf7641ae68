"""What version 0.2.0 added, in `0.2.0/`, opens whole. `make_second.py` made it; once released, it never changes."""

import gzip
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from brain_net.ui.drafts import read_drafts
from node.api import requests
from node.base import clock
from node.store.database import Database
from protocol.codec import decode, decode_tagged, encode
from protocol.footprints import Footprint
from protocol.grants import GRANT_KINDS
from protocol.greetings import Greeting
from protocol.invites import read_token
from protocol.messages import read_message
from relay.database import open_database
from relay.limits import LIST_LIFETIME_MS, Limits
from relay.mailboxes import Mailboxes
from relay.shared.connection import connected
from relay.shared.dataset import open_dataset
from relay.shared.mailboxes import SharedMailboxes
from relay.store_address import read_store_address
from tests.formats.test_stored_formats import by_id, unpack
from tests.relay.stores import running_store
from tests.support.in_process import local_node

FOLDER = Path(__file__).parent / "0.2.0"
MADE_AT_MS = int((FOLDER / "made-at-ms.txt").read_text())
EXPORT = [json.loads(line) for line in (FOLDER / "export.jsonl").read_text("utf-8").splitlines()]
INVITE = read_token((FOLDER / "invite.txt").read_text())


def restore(name, state):
    shutil.copytree(FOLDER / name, state)
    (state / "node.db").write_bytes(gzip.decompress((state / "node.db.gz").read_bytes()))


@pytest.fixture
def opened(ana, monkeypatch):
    """Opens a state folder in this process, with no network, before anything in it has expired."""
    monkeypatch.setattr(clock, "now_ms", lambda: MADE_AT_MS)

    def open(name):
        restore(name, ana.state)
        return local_node(ana, monkeypatch)

    return open


async def test_a_member_has_its_guest_invite_room_and_a_teammates_branch(opened):
    async with opened("ana") as node:
        team, (listed,), (invite,) = (
            node.team,
            await node.ask(requests.ListTeams()),
            await node.ask(requests.ListInvites(None)),
        )
        assert [(each["person"], each["guest"]) for each in listed["members"]] == [
            ("ana", False),
            ("job", True),
            ("raj", False),
        ]
        assert (invite["kind"], invite["used"]) == ("guest", 1) and INVITE.is_offered and INVITE.for_guests
        assert team.rooms.first != team.rooms.current == INVITE.room and not team.rooms.is_move_due
        assert {record.envelope.kind for record in team.gossip.replica.grants.records.values()} == set(GRANT_KINDS)
        assert [note["from"] for note in await node.ask(requests.Inbox())] == ["job"]
        (body,) = (slot.body() for slot in team.gossip.replica.slots if slot.envelope.name.startswith("branch/"))
        assert encode(branch := decode(body, Footprint)) == body and branch.changes[0].symbols


async def test_a_guest_is_still_one(opened):
    async with opened("job") as node:
        (team,) = await node.ask(requests.ListTeams())
        assert (team["state"], team["guest"], team["person"]) == ("member", True, "job")
        assert node.team.rooms.current == INVITE.room


async def test_tasks_outcomes_suggestions_and_a_hosts_memory_are_there(opened):
    async with opened("ana") as node:
        tasks = [(each["task"], each["phase"], each["state"]) for each in await node.ask(requests.ListTasks(True))]
        assert tasks == [
            ("Add the schema", "Build", "done"),
            ("Write the guide", "Build", "ready"),
            ("Check tokens", "Build", "ready"),
        ]
        assert [card["worked"] for card in await node.ask(requests.ListCards(kind="skill"))] == [1]
        assert {each["state"] for each in await node.ask(requests.ListSuggestions())} == {"open"}
        (card,) = await node.ask(requests.AskMemory("tabs"))
        assert node.services.db.column("SELECT card FROM host_facts") == [card["id"]]


def test_the_database_gets_todays_schema(tmp_path):
    restore("ana", tmp_path / "old")
    schema = "SELECT name, sql FROM sqlite_schema ORDER BY name"
    with closing(Database(tmp_path / "old/node.db")) as old, closing(Database(tmp_path / "new.db")) as new:
        assert old.rows(schema) == new.rows(schema), "A released migration was edited. Add a step instead."


@pytest.mark.slow
@pytest.mark.parametrize("source", ["a restore point", "an export"])
def test_memory_comes_back_whole(ana, source):
    if source == "an export":
        ana.run("import", FOLDER / "export.jsonl")
    else:
        shutil.copytree(FOLDER / "ana/restore-points", ana.state / "restore-points")
        ana.run("backup", "restore", max(ana.json("backup", "list"), key=lambda point: point["cards"])["id"])
    saved = [card for card in EXPORT if source == "an export" or card["text"] != "The last card"]
    assert by_id(ana.json("export")) == by_id(saved)


def test_the_dashboards_unsent_text_is_there():
    [draft] = read_drafts(FOLDER / "ana/drafts")
    assert (draft.key, draft.fields) == ('draft "/app" note', {"to": "raj", "text": "Bald fertig, grüß dich"})


def test_every_new_message_is_read_with_nothing_dropped():
    wire = json.loads((FOLDER / "wire.json").read_text())
    for name, read in (("greetings", lambda frame: decode_tagged(frame, Greeting)), ("gossip", read_message)):
        assert [encode(read(bytes.fromhex(message))).hex() for message in wire[name]] == wire[name]


async def test_a_shared_store_keeps_its_mail_and_lists_until_they_expire(tmp_path):
    kept = json.loads((FOLDER / "store.json").read_text())
    unpack("relay.db", tmp_path)
    with closing(open_database(tmp_path)[0]) as database:
        source = Mailboxes(database, Limits())
        letters, lists = list(source.all_letters()), list(source.all_lists())
    with running_store(tmp_path / "store") as store:
        for key, fields in kept["hashes"].items():
            await store.ask("HSET", key, *(bytes.fromhex(each) for pair in fields.items() for each in pair))
        for key, members in kept["indexes"].items():
            await store.ask("ZADD", key, *(each for member in members for each in (0, bytes.fromhex(member))))
        async with connected(read_store_address(store.url)) as connection:
            shared = SharedMailboxes(await open_dataset(connection), Limits())
            assert [letter async for letter in shared.all_letters()] == letters != []
            assert [each async for each in shared.all_lists()] == lists != []
            await shared.expire(MADE_AT_MS + LIST_LIFETIME_MS)
        assert await store.keys_in_use() == {"state"}
