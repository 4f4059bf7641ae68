"""A card's standing: the same for all who may see it, whatever is corrected, closed, forgotten or brought back."""

import random
import secrets
from contextlib import suppress
from itertools import combinations

import pytest

from node.api import requests
from node.base.errors import BrainNetError
from node.memory.cards.spaces import project_space
from node.memory.cards.store import Origin
from node.teams import administration
from node.teams.team import ME
from protocol.cards import tombstone_of
from protocol.entries import Admission, Entry, consent
from protocol.keys import DeviceKey
from tests.support.cards import settle, traces, view_of
from tests.support.in_process import Wire, admit, local_node

SCOPES = ("", "", "", "project", "team", "personal")


@pytest.fixture
async def lee(node, teammate, machine, monkeypatch):
    async with local_node(machine("lee"), monkeypatch) as services:
        await admit(node, services)
        Wire(node, teammate).cut()
        yield services


async def save(node, text, **fields):
    return (await node.ask(requests.Remember(text, **fields)))["id"]


async def listed(node, **wanted):
    return {card["id"]: card for card in await node.ask(requests.ListCards(**{"status": "all", "limit": 999} | wanted))}


async def standings(node, scopes=("project", "team", "personal")):
    """By text, since a card that is brought back has a new id. Second copies of one are left out."""
    cards, found = await listed(node), {}
    for id, card in cards.items():
        related = ("superseded_by", "closed_by", "disputed_by")
        if card["scope"] in scopes and card["text"] not in (cards[each]["text"] for each in card["superseded_by"]):
            found[card["text"]] = card["status"], *(sorted(cards[each]["text"] for each in card[r]) for r in related)
            if "personal" in scopes:
                found[card["text"]] += (sorted(e["text"] for e in (await node.ask(requests.ShowCard(id)))["earlier"]),)
    return found


async def meet(*nodes):
    for _ in range(2):
        for pair in combinations([each for each in nodes if len(each.services.teams)], 2):
            await settle(wire := Wire(*pair), wire)
            wire.cut()


async def leave(node, witness, **how):
    wire = Wire(node, witness)
    administration.leave(node.team)
    wire.pump()
    with suppress(KeyError):  # The witness may have dropped the link already.
        wire.cut()
    node.services.teams.forget(node.team, **how)


async def join(node, inviter):
    team, key = inviter.team, DeviceKey(secrets.token_bytes(32))
    admission = Admission(key.public, consent(key, team.id, team.key.public), node.machine.name, "laptop")
    team.add_entries([Entry.sign(team.key, team.id, admission)])
    node.services.teams.adopt(key, team.secret, team.roster)
    node.services.sharing.choose(await node.project(), node.team)


async def step(rng, number, nodes):
    node, action = rng.choice(nodes), rng.random()
    cards = sorted((await listed(node)).values(), key=lambda card: card["text"])
    some = tuple(card["id"] for card in rng.sample(cards, min(len(cards), rng.choice((1, 1, 2)))))
    with suppress(BrainNetError):  # Such as a card that is not this person's to forget.
        if action < 0.5 or not some:
            relation = rng.choice(({}, {"supersedes": some}, {"supersedes": some}, {"closes": some}))
            await save(node, f"Card {number}", scope=rng.choice(SCOPES), **relation)
        elif action < 0.6:
            await node.ask(requests.ForgetCard(some[0], purge=True))
        elif action < 0.75:
            before = await standings(node)
            await node.ask(requests.ForgetCard(some[0]))
            await node.ask(requests.UndoForget(some[0]))
            assert await standings(node) == before
        elif action < 0.85 and node is not nodes[0]:
            await (leave(node, nodes[0]) if len(node.services.teams) else join(node, nodes[0]))
        else:
            await meet(node, nodes[0] if node is not nodes[0] else nodes[1])


@pytest.mark.parametrize("seed", [*range(2), *(pytest.param(each, marks=pytest.mark.slow) for each in range(2, 20))])
async def test_all_who_may_see_a_card_agree_on_it_and_an_undo_changes_nothing(node, teammate, lee, seed):
    rng, nodes = random.Random(seed), [node, teammate, lee]
    for number in range(60):
        await step(rng, number, nodes)
    for each in nodes:
        if not len(each.services.teams):
            await join(each, node)
    await meet(*nodes)
    first, *others = [await standings(each, ("project", "team")) for each in nodes]
    assert first and others == [first, first]


async def test_a_private_correction_says_that_teammates_keep_the_card_and_a_shared_one_of_it_reaches_them(
    node, teammate
):
    old, remarks = await save(node, "Deploy on Fridays"), []
    client = type("Client", (), {"folder": node.machine.repo, "hello": {}})()
    request = requests.Remember("Deploy on Mondays", supersedes=(old,), scope="personal")
    private = await node.dispatcher.answer(request, client, remarks)
    assert private["superseded"] == [] and f"{old} stays current" in remarks[0]
    assert (await listed(node))[old]["overridden_by"] == [private["id"]]
    await save(node, "Deploy daily", supersedes=(private["id"],), scope="project")
    await meet(node, teammate)
    for each in (node, teammate):
        assert [card["text"] for card in (await listed(each, status="current")).values()] == ["Deploy daily"]


async def test_a_chain_and_an_answer_hold_through_a_forgotten_card(node):
    question = await save(node, "Which queue?", kind="question")
    first = await save(node, "Redis", closes=(question,))
    second = await save(node, "SQS", supersedes=(first,))
    await save(node, "Kafka", supersedes=(second,))
    await node.ask(requests.ForgetCard(second))
    await node.ask(requests.UndoForget(second))
    assert (await standings(node))["Kafka"] == ("current", [], [], [], ["Redis", "SQS"])
    assert (await node.ask(requests.ShowCard(second)))["text"] == "SQS"
    await node.ask(requests.ForgetCard(first))
    assert (await standings(node))["Which queue?"] == ("closed", [], ["Kafka"], [], [])


@pytest.mark.parametrize("relation", ["supersedes", "closes"])
async def test_two_corrections_or_answers_are_a_dispute_until_one_is_closed(node, relation):
    first = await save(node, "When do we deploy?")
    sides = [await save(node, day, **{relation: (first,)}) for day in ("Mondays", "Tuesdays")]
    assert set(await listed(node, status="disputed")) == set(sides)
    await save(node, "Tuesdays were a mistake", closes=(sides[1],))
    assert await listed(node, status="disputed") == {}


async def test_a_correction_retires_no_other_card_of_the_same_text(node, teammate):
    strangers = [await save(each, "Timeout is 30 seconds", area=each.machine.name) for each in (node, teammate)]
    await meet(node, teammate)
    search = await save(node, "Timeout is 10 seconds", area="search")
    new = await save(node, "Timeout is 30 seconds", supersedes=(search,))
    assert set(await listed(node, status="current")) == {*strangers, new}


async def test_the_same_text_with_more_fields_keeps_them_all(node):
    await save(node, "Retry twice", kind="rule", evidence=("PAY-1",))
    newer = await save(node, "Retry twice", area="uploads", priority=1, evidence=("PAY-2",))
    assert await save(node, "Retry twice", area="Uploads") == newer
    (card,) = (await listed(node, status="current")).values()
    assert (card["kind"], card["area"], card["priority"], card["evidence"]) == (
        "rule",
        "uploads",
        1,
        ("PAY-1", "PAY-2"),
    )


@pytest.mark.parametrize("when", ["while out", "after joining again"])
async def test_who_has_left_and_joined_again_can_purge_an_earlier_card(node, teammate, when):
    id = await save(teammate, "The codename is zanzibrook")
    await meet(node, teammate)
    await leave(teammate, node)
    if when == "while out":
        gone = teammate.services.memory.forgetting.forget(await view_of(teammate), id, purge=True)
        assert "keep it until" in gone.caveat
    await join(teammate, node)
    await meet(node, teammate)
    await teammate.ask(requests.ForgetCard(id, purge=True))
    await meet(node, teammate)
    for each in (node, teammate):
        each.services.db.scrub()
    assert traces("zanzibrook", node.machine.state, teammate.machine.state) == []


async def test_a_tombstone_without_the_right_is_void_also_where_the_card_came_first(node, teammate):
    """That order can come about when a machine forgets another's card while out of the team, and joins again."""
    id = await save(node, "Retry twice")
    await meet(node, teammate)
    memory, space = teammate.services.memory, project_space(await teammate.project())
    memory.exchange.add_tombstone(
        space, tombstone_of(memory.cards.live(space, id).card, 1), Origin(ME, "raj", is_own=True)
    )
    await meet(node, teammate)
    assert list(await listed(teammate)) == list(await listed(node)) == [id]


async def test_without_its_former_key_a_machine_says_that_teammates_keep_the_card(node, teammate):
    id = await save(teammate, "The codename is zanzibrook")
    await meet(node, teammate)
    await leave(teammate, node, keeps_key=False)
    await join(teammate, node)
    await meet(node, teammate)
    assert "Ask an admin" in teammate.services.memory.forgetting.forget(await view_of(teammate), id, purge=True).caveat


async def test_a_newcomer_to_a_renamed_repository_gets_the_cards_of_those_who_have_left(node, teammate, lee):
    id = await save(teammate, "Retry twice")
    await meet(node, teammate)
    await leave(teammate, node)
    for each in (node, lee):
        each.machine.git("remote", "set-url", "origin", "https://git.example.test/acme/renamed.git")
        await each.project()
    await meet(node, lee)
    assert [(card["author"], card["signer"]) for card in (await listed(lee)).values()] == [("raj", "ana")]
    await node.ask(requests.ForgetCard(id))
    await meet(node, lee)
    assert await listed(lee) == {}


async def test_forgetting_takes_the_versions_with_the_same_text_or_names_those_that_stay(node, teammate):
    await save(teammate, "Retry twice")
    newer = await save(teammate, "Retry twice", priority=1)
    before = await standings(teammate)
    await teammate.ask(requests.ForgetCard(newer))
    assert await listed(teammate) == {}
    restored = (await teammate.ask(requests.UndoForget(newer)))["id"]
    assert await standings(teammate) == before
    await meet(node, teammate)
    anas = await save(node, "Retry twice", tags=("ops",))
    await meet(node, teammate)
    gone = teammate.services.memory.forgetting.forget(await view_of(teammate), newer, purge=True)
    assert gone.id == restored and f"{anas} has the same text" in gone.caveat


async def test_a_private_correction_that_is_saved_again_for_all_is_one_card(node, teammate):
    old = await save(node, "Deploy on Fridays")
    await save(node, "Deploy on Mondays", supersedes=(old,), scope="personal")
    shared = await save(node, "Deploy on Mondays", supersedes=(old,), scope="project")
    assert list(await listed(node, status="current")) == [shared]
