"""Guests, such as CI jobs, on real machines that reach the team through a relay."""

import pytest

from brain_net.terminal import exchange
from node.api.requests import LeaveTeam
from node.local.client import connect
from tests.relay.clients import metric
from tests.support.editing import change, share_history
from tests.support.hooks import hook
from tests.support.machines import Machine, eventually
from tests.support.payloads import context, payload
from tests.teams.asking import members, refusal, texts

pytestmark = pytest.mark.slow

OTHER = "https://git.example.test/acme/billing.git"


@pytest.fixture
def host(far, relay):
    ana = far("ana")
    ana.run("team", "create", "acme", "--relay", relay.url)
    return ana


@pytest.fixture
def job(far):
    return lambda name, run: far("runner", home=f"{name}{run}", env={"GITHUB_JOB": name, "GITHUB_RUN_ID": str(run)})


def cards(machine, **options):
    return sorted(card["text"] for card in machine.json("cards", **options))


def test_a_guest_gets_one_project_and_can_change_nothing_about_the_team(host, job):
    ana, guest = host, job("review", 7)
    billing, guests_billing = ana.clone("billing", remote=OTHER), guest.clone("billing", remote=OTHER)
    ana.run("project", "team", "acme", cwd=billing)
    for scope in ("project", "team", "personal"):
        ana.run("remember", f"A {scope} fact", "--scope", scope)
    ana.run("remember", "A fact of billing", cwd=billing)
    assert "inside a clone" in refusal(ana, "team", "invite", "--guest", cwd=ana.home)
    invite = ana.json("team", "invite", "--guest")
    assert (invite["kind"], invite["uses"], invite["project"]) == ("guest", None, "git.example.test/acme/app")

    assert "as the guest review-7" in guest.run("team", "join", invite["token"]).stdout
    eventually(lambda: cards(guest) == ["A project fact"])
    assert "guest of acme for another project" in refusal(guest, "project", "team", "acme", cwd=guests_billing)
    assert cards(guest, cwd=guests_billing) == []
    for command in (["invite"], ["invite", "--guest"], ["invites"], ["remove", "ana"], ["relay", "--none"]):
        assert "a guest cannot" in refusal(guest, "team", *command)
    assert "no `team` memory" in refusal(guest, "remember", "For all", "--scope", "team")
    assert "cannot be an admin" in refusal(ana, "team", "promote", "review-7")
    assert "already in acme" in guest.run("team", "join", invite["token"]).stderr
    guest.stop()
    stored = b"".join(path.read_bytes() for path in guest.state.glob("node.db*"))
    assert b"A project fact" in stored and not any(
        each in stored for each in (b"team fact", b"personal", b"of billing")
    )


def test_a_guest_is_gone_with_its_footprint_and_waiting_notes_and_its_own_words_stay(host, job, far, relay):
    ana, first, second, raj = host, job("fix", 1), job("fix", 2), far("raj")
    share_history(ana, first)
    token = ana.json("team", "invite", "--guest")["token"]
    for guest in (first, second):
        guest.run("team", "join", token, "--as", "ci")
    assert members(ana) == ["ana", "ci-fix-1", "ci-fix-2"]
    assert "ci-fix-1, ci-fix-2" in refusal(ana, "team", "remove", "ci")
    change(ana.repo, "first = 20", "first = 'ours'")
    change(first.repo, "first = 20", "first = 'theirs'")
    first.run("overlaps")
    eventually(lambda: [each["person"] for each in ana.json("overlaps")] == ["ci-fix-1"])

    first.run("remember", "The flaky test needs a fixed seed")
    first.run("send", "ana", "Done")
    assert first.json("team", "leave")["state"] == "left" and not list(first.state.glob("keys/*"))
    assert members(ana) == ["ana", "ci-fix-2"] and ana.json("overlaps") == [] and texts(ana) == ["Done"]

    second.stop()
    ana.run("send", "ci-fix-2", "Are you there?")
    ana.run("team", "remove", "ci-fix-2")
    assert [note["state"] for note in ana.json("outbox")] == ["expired"]
    eventually(lambda: metric(relay, "stored_bytes") == 0)
    second.run("node", "start")
    eventually(lambda: "no longer counts this machine as a guest" in second.run("doctor", check=False).stdout)

    raj.run("team", "join", ana.json("team", "invite")["token"])
    eventually(lambda: cards(raj) == ["The flaky test needs a fixed seed"])
    assert second.json("team", "join", token)["guest"] and members(second) == ["ana", "fix-2", "raj"]


def test_a_guests_note_waits_at_the_relay_for_a_member_who_never_saw_the_guest(host, job, far):
    ana, raj, guest = host, far("raj"), job("nightly", 3)
    raj.run("team", "join", ana.json("team", "invite")["token"])
    token = raj.json("team", "invite", "--guest")["token"]
    raj.stop()
    guest.run("team", "join", token)
    ana.stop()
    guest.run("send", "raj", "The build is red")
    guest.run("team", "leave")
    eventually(
        lambda: [(note["from"], note["text"]) for note in raj.json("inbox")] == [("nightly-3", "The build is red")]
    )
    assert members(raj) == ["ana", "raj"]


def test_revoking_the_token_sends_its_guests_away(host, job):
    ana, guest, late = host, job("test", 1), job("test", 2)
    invite = ana.json("team", "invite", "--guest")
    guest.run("team", "join", invite["token"])
    assert [each["used"] for each in ana.json("team", "invites")] == [1]
    assert ana.json("team", "revoke", invite["id"])["guests"] == ["test-1"]
    ana.run("send", "*", "Only for members")
    for each in (guest, late):
        eventually(lambda each=each: "was revoked" in each.run("team", "join", invite["token"], check=False).stderr)
    assert members(ana) == ["ana"] and texts(guest) == []


def test_a_guest_in_the_wrong_clone_is_told_and_shares_the_right_one_unasked(ana, machine):
    guest = machine("dev")
    other = guest.clone("billing", remote=OTHER)
    ana.run("team", "create", "acme")
    done = guest.run("team", "join", ana.json("team", "invite", "--guest")["token"], "--as", "dev", cwd=other)
    assert "for another project than git.example.test/acme/billing" in done.stderr
    assert "only the project in which its invite was made" in done.stdout
    assert guest.json("project")["team"] == "acme"
    guest.run("send", "ana", "Here now")
    eventually(lambda: texts(ana) == ["Here now"] and ana.online() == {"dev": "direct"})


def leave_at_once(guest):
    """Starting a command can take longer than a receipt waits."""
    exchange(connect(str(guest.state), "command", acting_on=str(guest.repo)), LeaveTeam(None, forget=False), 30)


@pytest.mark.parametrize("end", [leave_at_once, Machine.stop])
def test_a_job_that_ends_right_after_its_agent_got_a_note_still_sends_the_receipt(host, job, end):
    ana, guest = host, job("review", 4)
    guest.run("team", "join", ana.json("team", "invite", "--guest")["token"])
    ana.run("send", "review-4", "Skip the docs")
    eventually(lambda: [note["state"] for note in ana.json("outbox")] == ["delivered"])
    assert "Skip the docs" in context(hook(guest, payload("claude-code", "SessionStart", guest.repo)))
    end(guest)
    eventually(lambda: [note["state"] for note in ana.json("outbox")] == ["shown"])
