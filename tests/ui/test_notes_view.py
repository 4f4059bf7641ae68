"""Whom a note goes to, what is said of it, and what becomes of typed text."""

import re
import stat

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.machines import eventually, form_team
from tests.support.pages import go, hold_next
from tests.support.relays import running_relay

pytestmark = pytest.mark.slow


def write(page, to, text):
    page.get_by_label("To", exact=True).fill(to)
    page.get_by_label("Note", exact=True).fill(text)
    page.get_by_role("button", name="Send", exact=True).click()


def test_a_reply_goes_to_whom_it_was_begun_for(machine, open_page):
    ana, raj, mia = map(machine, ("ana", "raj", "mia"))
    form_team(ana, raj, mia)
    page = open_page(ana)
    expect(page.get_by_text("3 of 3 people online")).to_be_visible()
    eventually(lambda: raj.json("project", "shared")["with"] == ["ana", "mia"])
    asked = raj.json("send", "*", "Who owns billing?")["id"]
    expect(page).to_have_title("(1) Team · brain-net")
    expect(page.get_by_role("link", name="Notes 1 new")).to_be_visible()
    go(page, "Notes")
    expect(page).to_have_title("Notes · brain-net")
    page.get_by_role("button", name="Reply").click()
    page.keyboard.type("For raj only")

    eventually(lambda: mia.json("inbox"))
    mia.run("send", "ana", "I think ana does", "--reply-to", asked)
    expect(page.get_by_role("article")).to_contain_text("I think ana does")
    page.reload()
    expect(page.get_by_label("Reply to raj")).to_have_value("For raj only")
    page.get_by_role("button", name="Send reply").click()
    [sent] = eventually(lambda: ana.json("outbox"))
    assert (sent["to"], sent["reply_to"]) == ("raj", asked)
    expect(page.get_by_role("button", name="Reply to raj")).to_be_visible()

    page.get_by_role("button", name="Reply to raj").click()  # Although mia wrote after him.
    page.keyboard.type("Again for raj")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("button", name="Reply to")).to_have_text(["Reply to raj", "Reply to mia"])
    assert [(note["to"], note["reply_to"]) for note in ana.json("outbox")] == [("raj", asked)] * 2


def test_no_answer_keeps_a_note_from_an_agent_unsaid(pair, open_page, agent_at_work):
    ana, raj = pair
    agent_at_work(ana, "Idle")
    [session] = (each["address"] for each in eventually(lambda: raj.json("status")["sessions"]))
    page = open_page(ana, "notes")
    write(page, session, "First")
    page.get_by_role("button", name="Reply").click()
    page.keyboard.type("Second")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("ana: waits for an agent")).to_have_count(2)
    assert [note["state"] for note in ana.json("outbox")] == ["delivered", "delivered"]

    raj.run("send", session, "For your agent")
    thread = page.get_by_role("article", name="From raj")
    thread.get_by_role("button", name="Reply").click()
    expect(thread).to_contain_text("that agent will not get it")
    page.keyboard.type("I will do it")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text(f"was for {session}, which had not seen it")


def test_typed_text_outlasts_reloads_other_projects_and_a_slow_send(ana, open_page):
    shop = ana.clone("shop", remote="https://git.example.test/acme/shop.git")
    ana.run("status", cwd=shop)
    page = open_page(ana, "notes")
    to, text = page.get_by_label("To", exact=True), page.get_by_label("Note", exact=True)
    to.fill("ana")
    text.fill("One.")
    page.get_by_label("Project", exact=True).select_option(label="acme/shop")
    expect(text).to_have_value("")
    page.get_by_label("Project", exact=True).select_option(label="acme/app")
    go(page, "Team")
    page.reload()
    go(page, "Notes")
    expect(to).to_have_value("ana")
    expect(text).to_have_value("One.")

    release = hold_next(page, "Send")
    page.get_by_role("button", name="Send").dblclick()
    text.press("End")
    page.keyboard.type(" Two.")
    release()
    expect(text).to_have_value("Two.")
    assert [note["text"] for note in ana.json("outbox")] == ["One."]


def test_typed_text_outlasts_the_dashboard_until_it_is_sent(ana, open_page):
    def restarted(page):
        eventually(lambda: page.evaluate("() => !Object.keys(localStorage).some((key) => key.startsWith('draft '))"))
        page.served.stop()
        return open_page(ana, "notes")

    page = open_page(ana, "notes")
    page.get_by_label("To", exact=True).fill("ana")
    page.get_by_label("Note", exact=True).fill("Für später")
    page = restarted(page)
    expect(page.get_by_label("Note", exact=True)).to_have_value("Für später")
    [file] = (ana.state / "drafts").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    page.get_by_role("button", name="Send", exact=True).click()
    expect(page.get_by_role("article")).to_contain_text("Für später")
    (ana.state / "drafts" / "damaged.json").write_text("{")
    page = restarted(page)
    expect(page.get_by_label("To", exact=True)).to_have_value("ana")
    expect(page.get_by_label("Note", exact=True)).to_have_value("")


def test_typed_text_that_cannot_be_saved_is_warned_of_and_outlasts_a_reload(ana, open_page):
    page = open_page(ana, "notes")
    (ana.state / "drafts").write_text("A file is in the folder's way")
    page.get_by_label("Note", exact=True).click()
    page.keyboard.type("Keep this")
    eventually(lambda: page.evaluate("() => !dispatchEvent(new Event('beforeunload', {cancelable: true}))"))
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.get_by_label("Note", exact=True)).to_have_value("Keep this")


def test_typing_in_a_second_tab_keeps_what_the_first_holds(ana, open_page):
    first = open_page(ana, "notes")
    second = first.context.new_page()
    second.goto(f"{first.served.url}#/notes")
    expect(second.get_by_text("No notes yet")).to_be_visible()
    first.get_by_label("Note", exact=True).fill("A long thought")
    expect(second.get_by_label("Note", exact=True)).to_have_value("A long thought")
    second.get_by_label("To", exact=True).fill("ana")
    first.reload()
    expect(first.get_by_label("Note", exact=True)).to_have_value("A long thought")
    expect(first.get_by_label("To", exact=True)).to_have_value("ana")


def test_a_frozen_node_shows_soon_and_nothing_is_said_of_it_afterwards(ana, open_page):
    page = open_page(ana, "notes")
    expect(page.get_by_text("No notes yet")).to_be_visible()
    node = psutil.Process(ana.json("status")["node"]["pid"])
    node.suspend()
    try:
        expect(page.locator("#banner")).to_contain_text("The node does not answer")
    finally:
        node.resume()
    expect(page.locator("#banner")).to_be_empty()

    ana.run("node", "stop")
    write(page, "ana", "Hello")
    expect(page.locator("form").get_by_role("alert")).to_contain_text("may not have been sent")
    ana.run("node", "start")
    expect(page.locator("body")).not_to_contain_text(re.compile("not running|does not answer"))
    expect(page.get_by_label("Note", exact=True)).to_have_value("Hello")


def test_a_note_is_followed_through_a_relay(machine, open_page, tmp_path):
    ana, raj = (machine(name, env={"BRAIN_NET_DIRECT": "0"}) for name in ("ana", "raj"))
    with running_relay(tmp_path / "relay") as relay:
        ana.run("team", "create", "acme", "--as", "ana", "--relay", relay.url)
        raj.run("team", "join", ana.json("team", "invite")["token"], "--as", "raj")
        page = open_page(ana)
        expect(page.get_by_role("list", name="People")).to_contain_text("by relay")
        eventually(lambda: ana.json("project", "shared")["with"])
        raj.stop()
        relay.kill()
        go(page, "Notes")
        write(page, "raj", "See you tomorrow")
        expect(page.locator("#toast")).to_contain_text("Queued for raj")
        thread = page.get_by_role("article")
        expect(thread).to_contain_text("raj: queued")
        relay.restart()
        expect(thread).to_contain_text("raj: stored")
        [note] = eventually(lambda: raj.json("inbox"))
        raj.run("send", "ana", "Good morning", "--reply-to", note["id"])
        expect(thread).to_contain_text(re.compile("raj: read.*Good morning"))
