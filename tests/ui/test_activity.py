import json

import pytest

from node.activity import log, teammates
from node.api import requests
from node.api.replies import instant
from tests.support.editing import attempt, change, share_history
from tests.support.hooks import hook
from tests.support.in_process import Wire
from tests.support.machines import eventually
from tests.support.payloads import edit
from tests.support.rules import put_rule

DAY_S = 86_400


async def feed(node, **fields):
    return (await node.ask(requests.ListActivity(**fields)))["events"][::-1]


async def test_the_feed_tells_of_teammates_and_warnings(clones):
    ana, raj, activity = clones.ana, clones.raj, clones.ana.services.activity
    activity.look_for_teammates()
    theirs = await raj.agent(intent="Rename step one")
    change(raj.machine.repo, "first = 10", "first = 1")
    await clones.settle()
    for _ in range(2):  # Paused, then let through.
        await attempt(ana, "first = 10", "first = 2")
    put_rule(ana.machine.repo, "no-print", type="forbid", files=["src/*.py"], pattern="print")
    await attempt(ana, "first = 80", "print(80)")
    theirs.leave()
    clones.wire.pump()
    clones.wire.cut()
    activity.look_for_teammates()
    assert [(each["who"][:3], each["kind"], each["subject"]) for each in await feed(ana)] == [
        ("raj", "online", ""),
        ("raj", "started", ""),
        ("raj", "intent", "Rename step one"),
        ("ana", "started", ""),
        ("ana", "pause", "src/api.py"),
        ("ana", "reaction", "src/api.py"),
        ("ana", "rule", "src/api.py"),
        ("raj", "ended", ""),
        ("raj", "offline", ""),
    ]
    assert [each["other"] for each in await feed(ana, kinds=("rule",))] == ["no-print"]


async def test_a_sleep_is_a_gap_after_which_only_what_changed_is_logged(clones, pass_time):
    ana, raj, look = clones.ana, clones.raj, clones.ana.services.activity.look_for_teammates
    look()
    clones.wire.cut()
    pass_time(600)
    (await raj.agent()).leave()
    await raj.agent()
    note = await raj.send("ana", "While you were away")
    pass_time(3600)
    look()
    wire = Wire(ana, raj)
    await ana.overlaps()
    look()
    events = await feed(ana)
    assert sorted((each["kind"], each["detail"]) for each in events) == [
        ("gap", "asleep"), ("note", ""), ("online", ""), ("ran", "late"), ("started", "late"),
    ]  # fmt: skip
    assert events[-1]["kind"] == "gap"
    assert [each["at"] for each in events if each["kind"] == "note"] == [instant(note.sent)]

    wire.cut()
    for _ in range(teammates.RECONNECT_MS // 10_000):
        pass_time(10)
        look()
    assert [each["detail"] for each in await feed(ana, kinds=("offline",))] == ["late"]


async def test_what_each_agent_did_after_its_pause_is_counted_once(clones):
    ana = clones.ana
    for line in ("first = 10", "first = 20", "first = 30"):
        change(clones.raj.machine.repo, line, "first = 0")
    await clones.settle()
    for session in ("avoids", "repeats", "is silent"):
        assert (await attempt(ana, "first = 10", "first = 2", session=session))[0]
    await attempt(ana, "first = 70", "first = 7", session="avoids")
    await attempt(ana, "first = 10", "first = 2", session="repeats")
    await attempt(ana, "first = 80", "first = 8", session="repeats")
    counted = await ana.ask(requests.CountInterruptions())
    assert (counted["reactions"], counted["totals"]["pause"]) == ({"avoided": 1, "repeated": 1}, 3)
    assert [each["pause"] for each in counted["latest"]] == [1, 1, 1]


@pytest.mark.parametrize("reaction", ["wait", "proceed", "dismiss", "wrote", "left"])
async def test_an_agents_tools_and_its_end_count_as_what_it_did_next(clones, reaction):
    ana = clones.ana
    change(clones.raj.machine.repo, "first = 10", "first = 0")
    change(ana.machine.repo, "first = 10", "first = 1")
    await clones.settle()
    agent, services = await ana.agent(), ana.services
    [session] = services.sessions
    [overlap] = services.overlaps.of_checkout(await services.projects.locate(ana.machine.repo))
    services.activity.warned(session, [overlap], paused=True)
    if reaction == "left":
        agent.leave()
    elif reaction == "wrote":
        await agent.call("brain_message", to="raj", text="Who goes first?")
    else:
        await agent.call("brain_overlap", action=reaction, id=overlap.id, wait_seconds=0)
    assert (await ana.ask(requests.CountInterruptions()))["reactions"] == {reaction: 1}


async def test_an_edit_that_was_not_checked_is_what_its_agent_did_next(clones):
    ana = clones.ana
    change(clones.raj.machine.repo, "first = 10", "first = 0")
    await clones.settle()
    assert (await attempt(ana, "first = 10", "first = 2"))[0]
    change(ana.machine.repo, "first = 10", "first = 2")
    await ana.hook(edit(ana.machine.repo, "src/api.py", "one", old_string="first = 10", new_string="first = 2"))
    assert (await ana.ask(requests.CountInterruptions()))["reactions"] == {"unchecked": 1}


async def test_a_pause_for_undoing_a_fix_is_counted_with_what_followed(clones):
    ana = clones.ana
    change(ana.machine.repo, "second = 51", "second = limit")
    ana.machine.git("commit", "-qam", "Fix the second step")
    await clones.settle()
    for session in ("avoids", "repeats"):
        assert (await attempt(ana, "second = limit", "second = 51", session=session))[0]
    await attempt(ana, "first = 70", "first = 7", session="avoids")
    await attempt(ana, "second = limit", "second = 51", session="repeats")
    counted = await ana.ask(requests.CountInterruptions())
    assert (counted["reactions"], counted["totals"].get("pause")) == ({"avoided": 1, "undid": 1}, 2)
    assert {(each["subject"], each["detail"]) for each in await feed(ana, kinds=("pause",))} == {("src/api.py", "fix")}


async def test_text_is_looked_up_so_that_it_goes_with_its_note_or_card(node, pass_time):
    await node.send("ana", "The zebra is loose")
    card = await node.ask(requests.Remember("Zebra crossings are cached"))
    assert [each["text"] for each in await feed(node)] == ["The zebra is loose", "Zebra crossings are cached"]
    assert "zebra" not in str(node.services.db.rows("SELECT * FROM activity")).lower()
    await node.ask(requests.ForgetCard(card["id"]))
    pass_time(8 * DAY_S)
    assert [(each["kind"], each["text"]) for each in await feed(node)] == [
        ("note", None),
        ("card", None),
        ("forgotten", None),
    ]


async def test_counts_and_events_are_bounded_and_cost_no_write(node, pass_time, monkeypatch):
    monkeypatch.setattr(log, "EVENTS_MAX", 3)
    agent = await node.agent()
    for number in range(5):
        await agent.call("brain_sync", intent=f"Task {number}")
    assert not node.services.db.rows("SELECT 1 FROM activity UNION SELECT 1 FROM activity_days")
    assert [each["subject"] for each in await feed(node)] == ["Task 2", "Task 3", "Task 4"]

    async def counted():
        use = await node.ask(requests.CountUse())
        return {(use["days"].index(each["day"]), each["host"], each["what"]): each["times"] for each in use["counts"]}

    await agent.call("brain_inbox")
    assert await counted() == {(29, "claude-code", "sessions"): 1, (29, "claude-code", "tools"): 6}
    pass_time(32 * DAY_S)
    assert await counted() == {} and await feed(node) == []


@pytest.mark.slow
def test_the_page_shows_events_live_and_as_text(pair, open_page):
    from playwright.sync_api import expect

    ana, raj = pair
    page, text = open_page(ana, "activity"), "<img src=x onerror=alert(1)>"
    expect(page.locator(".feed")).to_contain_text("raj came within reach")
    raj.run("send", "ana", text)
    expect(page.locator(".feed")).to_contain_text(text)
    page.get_by_label("Show").select_option("Notes")
    expect(page.locator(".feed li")).to_have_count(1)
    expect(page.locator(".feed img")).to_have_count(0)


@pytest.mark.slow
def test_a_page_opened_through_a_file_can_be_reloaded(ana, dashboard, browser):
    from playwright.sync_api import expect

    opener, page = ana.home / "open.html", browser.new_page()
    opener.write_text(f'<meta http-equiv="refresh" content="0;url={dashboard(ana).url}#/activity">')
    page.goto(opener.as_uri(), wait_until="commit")
    expect(page.get_by_text("Nothing has happened yet")).to_be_visible()
    assert "token" not in page.url and page.reload().status == 200
    expect(page.get_by_text("Nothing has happened yet")).to_be_visible()


@pytest.mark.slow
def test_a_restart_shows_as_a_gap_with_what_happened_in_it(pair, open_page, agent_at_work):
    from playwright.sync_api import expect

    ana, raj = pair
    page = open_page(ana, "activity")
    expect(page.locator(".feed")).to_contain_text("raj came within reach")
    ana.run("node", "stop")
    agent_at_work(raj, "Begun unseen")
    ana.run("node", "start")
    expect(page.locator(".feed li", has_text="Begun unseen").locator("time")).to_contain_text("by ")
    expect(page.locator(".feed .gap")).to_contain_text("It saw nothing while it was stopped")
    expect(page.locator(".feed li", has_text="came within reach")).to_have_count(1)


@pytest.mark.slow
def test_the_page_shows_a_pause_and_what_followed(pair, open_page):
    from playwright.sync_api import expect

    ana, raj = pair
    share_history(ana, raj)
    change(raj.repo, "first = 10", "first = 0")
    change(ana.repo, "first = 80", "first = 8")
    eventually(lambda: raj.json("overlaps") and ana.json("overlaps"))
    payload = json.dumps(edit(ana.repo, "src/api.py", "one", "PreToolUse", old_string="first = 10", new_string="x"))
    eventually(lambda: "deny" in ana.run(program="brain-net-hook", input=payload).stdout)
    eventually(lambda: not ana.run(program="brain-net-hook", input=payload).stdout)
    page = open_page(ana, "overlaps")
    expect(page.get_by_role("region", name="Not yet written")).to_contain_text("src/api.py")
    page.get_by_role("link", name="Activity").click()
    shown = page.get_by_role("region", name="Interruptions")
    expect(shown.get_by_role("row").last.get_by_role("cell").first).to_have_text("1")
    expect(shown.get_by_role("list", name="After a pause")).to_have_text("retried the conflicting edit1")


@pytest.mark.slow
def test_a_pause_is_followed_across_restarts_and_only_once(ana, open_page):
    from playwright.sync_api import expect

    change(ana.repo, "pass", "return check(password)", "src/auth.py")
    ana.git("commit", "-qam", "Check the password")
    change(ana.repo, "check(password)", "check(user, password)", "src/auth.py")
    ana.git("commit", "-qam", "Fix logging in as anybody")
    undoing = edit(ana.repo, "src/auth.py", "one", "PreToolUse", old_string="(user, password)", new_string="(password)")
    ana.run("overlaps")
    eventually(lambda: hook(ana, undoing))
    page = open_page(ana, "activity")
    expect(page.locator(".feed")).to_contain_text("it would undo the fix")
    after = page.get_by_role("list", name="After a pause")
    expect(after).to_contain_text("Nothing seen")
    for _ in range(2):
        ana.run("node", "stop")
        ana.run("node", "start")
        ana.run("overlaps")
        assert hook(ana, undoing) is None
        page.reload()
        expect(after).to_have_text("retried the edit that undoes a fix1")


@pytest.mark.slow
def test_losing_our_own_network_is_not_told_as_a_teammates_doing(pair, open_page):
    from playwright.sync_api import expect

    ana, _ = pair
    page = open_page(ana, "activity")
    expect(page.locator(".feed li", has_text="raj")).to_have_count(1)
    ana.run("config", "network", "off")
    expect(page.locator(".feed li", has_text="raj")).to_have_count(2)
    expect(page.locator(".feed li").first).to_contain_text("raj could no longer be reached from this machine")
