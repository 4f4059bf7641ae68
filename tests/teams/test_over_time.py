"""Guests and removals over hours and months, on the node's real services and a clock that the test sets."""

import secrets
from contextlib import AsyncExitStack

import pytest

from node.api import requests
from node.base import clock
from node.teams import administration
from node.teams.invites import Terms
from node.teams.rooms import CONTEST_S
from node.teams.team import Team
from protocol.handshake import Dialing, Joining, Listening
from protocol.keys import DeviceKey
from protocol.limits import COUNTER_REMOVALS_MAX, GUEST_PASS_MS
from protocol.presence import DAY_MS
from tests.protocol.handshakes import converse
from tests.support.in_process import Wire, admit, local_node

JOBS_A_DAY = 100


def answering(node):
    team, invites = node.team, node.services.invites
    standing = team.key, team.secret, team.roster, lambda id: invites.secret(team, id)
    return Listening(*standing, secrets.token_bytes(32), clock.now_ms(), None, team.gossip.replica.grants)


def shake(dialer, listener):
    """Return how many bytes the handshake took, and whether the listener accepted it."""
    team, listening = dialer.team, answering(listener)
    standing = team.key, team.secret, team.roster, listener.team.key.public
    dialing = Dialing(*standing, secrets.token_bytes(32), clock.now_ms(), None, team.gossip.replica.grants)
    sides = converse(dialing, listening)
    for node, handshake in ((dialer, dialing), (listener, listening)):
        node.team.add_entries(handshake.learned)
        administration.withdraw_late_removals(node.team, handshake.held_against_us)
    return sum(len(frame) for side in sides for frame in side.said), listening.outcome is not None


def people(node):
    return sorted(device.person_name for device in node.team.roster.members.values())


async def join(node, invite):
    """Return the reason for a refusal, if there is one."""
    listening = answering(node)
    converse(Joining(DeviceKey(secrets.token_bytes(32)), invite, "job", "runner", bytes(32)), listening)
    return await node.services.invites.redeem(node.team, listening.outcome)


@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_a_year_of_jobs_leaves_the_roster_and_the_handshake_as_they_were(node, teammate, pass_time):
    team, before = node.team, shake(teammate, node)
    terms = Terms(clock.now_ms() + 366 * DAY_MS, None, project=node.services.sharing.scopes_in(team)[0])
    invite = await node.services.invites.issue(team, [], terms)
    for _ in range(365):
        with node.services.db.transaction():
            assert [await join(node, invite) for _ in range(JOBS_A_DAY)] == [None] * JOBS_A_DAY
        pass_time(DAY_MS / 1000)
        team.tend()
    assert shake(teammate, node) == before and len(team.roster.entries) == len(team.roster.members) == 2
    held = node.services.db.value("SELECT count(*) FROM records WHERE kind = 'pass'")
    assert 0 < held == len(team.roster.guests) <= JOBS_A_DAY * GUEST_PASS_MS / DAY_MS


async def guest_invite(node):
    terms = Terms(clock.now_ms() + DAY_MS, None, project=node.services.sharing.scopes_in(node.team)[0])
    return await node.services.invites.issue(node.team, [], terms)


async def test_a_note_to_a_guest_that_has_stopped_is_not_said_to_wait_for_its_machine(node, teammate):
    await join(node, await guest_invite(node))
    (guest,) = node.team.roster.guests
    with node.team.gossiping() as now:
        node.team.gossip.link_up(guest, now, now)
        node.team.gossip.link_down(guest)
    sent = await node.ask(requests.Send("job", "Are you there?"))
    assert sent["agent"] is None and "job may have ended" in sent["remarks"][0]
    assert (await node.ask(requests.Send("raj", "Are you there?")))["agent"] == "offline"


async def test_muting_does_not_look_up_the_name_of_every_former_guest(node, teammate, monkeypatch):
    invite, looked_up, label = await guest_invite(node), set(), Team.label
    for _ in range(3):
        await join(node, invite)
    monkeypatch.setattr(Team, "label", lambda team, person: looked_up.add(person) or label(team, person))
    await node.ask(requests.Mute("raj"))
    assert [each["person"] for each in await node.ask(requests.ListMuted())] == ["raj"]
    assert looked_up == {teammate.team.device.person}  # Each look-up goes through all devices.


@pytest.mark.parametrize(("waited_s", "stays"), [(CONTEST_S - 1, "ana"), (CONTEST_S, "raj")])
async def test_a_senior_admin_who_comes_too_late_gives_way(node, teammate, machine, monkeypatch, waited_s, stays):
    ana, raj = node, teammate
    async with local_node(machine("mei"), monkeypatch) as mei:
        await admit(ana, mei)
        administration.promote(ana.team, "raj")
        for other in (raj, mei):
            shake(other, ana)
        for remover, name in ((ana, "raj"), (raj, "ana")):
            administration.remove(remover.team, name)
        raj.team.rooms.tick(waited_s)
        Wire(raj, mei)

        assert shake(ana, mei)[1] == (stays == "ana")
        shake(raj, mei)
        for each in (ana, raj, mei):
            assert people(each) == sorted([stays, "mei"])


async def test_a_removed_senior_admin_learns_of_it_when_a_member_dials_it(node, teammate):
    ana, raj = node, teammate
    administration.promote(ana.team, "raj")
    shake(raj, ana)
    administration.remove(raj.team, "ana")
    assert ana.team.is_member and not shake(raj, ana)[1]
    assert administration.absence(ana.team).endswith("by raj.")


@pytest.mark.parametrize(
    ("victim", "second_remover", "departures"),
    [("ana", "lee", 0), ("mei", "lee", 0), ("mei", "lee", COUNTER_REMOVALS_MAX), ("mei", "ana", 0)],
    ids=["the founder", "no admin", "after many admins have left", "signed by a founder who may contest"],
)
async def test_a_removal_that_only_the_refused_device_holds_lets_it_back_in(
    node, teammate, machine, monkeypatch, victim, second_remover, departures
):
    """Raj removes the victim while a second admin removes Raj, tells only the victim, and is not heard from again."""
    async with AsyncExitStack() as stack:
        nodes, leavers = {"ana": node, "raj": teammate}, [f"admin{number}" for number in range(departures)]
        for name in ("mei", "lee", "kim", *leavers):
            nodes[name] = await stack.enter_async_context(local_node(machine(name), monkeypatch))
            await admit(node, nodes[name])
        for name in ("raj", "lee", *leavers):
            administration.promote(node.team, name)
        for name in leavers:
            administration.leave(nodes[name].team)
            node.team.add_entries(list(nodes[name].team.roster.entries.values()))
        for name in ("raj", "mei", "lee", "kim"):
            shake(nodes[name], node)
        refused, kim = nodes[victim], nodes["kim"]
        administration.remove(teammate.team, victim)
        administration.remove(nodes[second_remover].team, "raj")
        if second_remover == "ana":
            administration.remove(teammate.team, "ana")
        shake(nodes[second_remover], refused)
        shake(teammate, kim)

        assert not shake(refused, kim)[1]
        assert shake(refused, kim)[1]
        assert people(refused) == people(kim) == ["ana", "kim", "lee", "mei"]


async def test_a_senior_admin_who_comes_too_late_cannot_answer_through_another(node, teammate, machine, monkeypatch):
    ana, raj = node, teammate
    async with local_node(machine("mei"), monkeypatch) as mei:
        await admit(ana, mei)
        administration.promote(ana.team, "raj")
        shake(raj, ana)
        for remover, name in ((raj, "mei"), (raj, "ana"), (ana, "raj")):
            administration.remove(remover.team, name)
        shake(ana, mei)
        raj.team.rooms.tick(CONTEST_S)
        for _ in range(3):
            assert not shake(mei, raj)[1]
        assert people(raj) == ["raj"]


async def test_a_member_admitted_unknown_to_the_remover_is_given_the_new_room(node, teammate, machine, monkeypatch):
    async with local_node(machine("mei"), monkeypatch) as mei, local_node(machine("eve"), monkeypatch) as eve:
        await admit(node, eve)
        await admit(teammate, mei)
        administration.remove(node.team, "eve")
        node.team.rooms.tick(0)
        shake(mei, node)
        wire = Wire(node, mei)
        assert mei.team.rooms.current == eve.team.rooms.current != node.team.rooms.current
        node.team.tend()
        wire.pump()
        assert mei.team.rooms.current == node.team.rooms.current == mei.team.file.room
