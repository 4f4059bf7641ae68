"""The project picker, and the Team and Tasks views, in a real browser."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.machines import eventually
from tests.support.pages import assert_is_text_and_fits, go

pytestmark = pytest.mark.slow


def test_each_project_that_exists_has_one_name_and_its_own_sessions(ana, open_page, agent_at_work):
    ana.run("status", cwd=ana.clone("mirror", remote="https://other.example.test/acme/app.git"))
    ana.run("status", cwd=(scratch := ana.clone("scratch", remote=None)))
    agent_at_work(ana, "In the app")
    (outside := ana.home / "desk").mkdir()
    page = open_page(ana, cwd=outside)
    picker = page.get_by_label("Project", exact=True)
    names = ["git.example.test/acme/app", "other.example.test/acme/app", "scratch (no remote)"]
    expect(picker.locator("option")).to_have_text([*names, "desk (not a repository)"])
    expect(page.get_by_text("In the app")).to_be_visible()
    expect(page.get_by_text("brain-net team join TOKEN")).to_be_visible()

    picker.select_option(str(outside))
    expect(page.get_by_text("No session in this project")).to_be_visible()
    go(page, "Notes")
    page.get_by_label("To", exact=True).fill("*")
    page.get_by_label("Note", exact=True).fill("Anyone?")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#toast")).to_contain_text("No teammate gets it")
    expect(page.get_by_role("article")).to_contain_text("waits for an agent")

    picker.select_option(str(scratch))
    expect(page.get_by_text("No notes yet")).to_be_visible()
    shutil.rmtree(scratch)
    ana.run("remember", "Any change makes the page look again")
    expect(picker.locator("option")).to_have_count(3)
    expect(picker).to_have_value(str(ana.repo))


def test_a_subfolder_is_its_project_and_leaves_paths_as_they_are(ana, open_page):
    old = ana.json("remember", "Tokens last an hour", "--file", "src/auth.py")["id"]
    page = open_page(ana, f"memory/card/{old}", cwd=ana.repo / "src")
    page.get_by_role("button", name="Correct").click()
    expect(page.locator("#project option")).to_have_text(["acme/app"])
    page.get_by_label("What is true now?").fill("Tokens last a day")
    page.get_by_label("Files").fill("src/auth.py\nsrc/db.py")
    page.get_by_role("button", name="Save correction").click()
    assert eventually(lambda: ana.json("show", old)["later"])[0]["files"] == ["src/auth.py", "src/db.py"]


def test_team_does_not_call_others_offline_when_this_machine_is_cut_off(pair, open_page):
    ana, raj = pair
    page = open_page(ana)
    people = page.get_by_role("list", name="People")
    raj.run("node", "stop")
    expect(people).to_contain_text("Offline; notes will wait")
    raj.run("node", "start")
    ana.run("config", "network", "off")
    expect(people).to_contain_text("Cannot be seen from here")
    expect(page.get_by_text("This machine is not connected")).to_be_visible()
    expect(people).not_to_contain_text("offline", ignore_case=True)


def test_team_shows_guests_and_what_each_agent_is_doing_on_which_branch(pair, machine, open_page):
    ana, raj = pair
    (job := machine("job")).run("team", "join", ana.json("team", "invite", "--guest")["token"])
    people = open_page(ana).get_by_role("list", name="People")
    expect(people.locator(".badge", has_text="guest")).to_have_count(1)
    for event, fields, state in (
        ("UserPromptSubmit", {"prompt": "Go"}, "working"),
        ("Stop", {}, "idle"),
        ("StopFailure", {"error": "rate_limit"}, "at its usage limit"),
    ):
        payload = {"session_id": "one", "cwd": str(raj.repo), "hook_event_name": event} | fields
        raj.run(program="brain-net-hook", input=json.dumps(payload))
        expect(people.locator(".sessions .badge")).to_have_text(state)
    raj.git("checkout", "-qb", "by-hand")
    expect(people).to_contain_text("on by-hand")
    expect(open_page(job).locator(".people > li").first.locator(".badge")).to_have_text(["you", "guest"])


def test_tasks_are_added_followed_and_dropped(pair, open_page):
    ana, raj = pair
    page = open_page(ana, "tasks", viewport={"width": 380, "height": 800})
    page.get_by_label("What is to be done?").fill("Add <b>limits</b>")
    page.reload()
    page.get_by_role("button", name="Add task").dblclick()
    expect(page.get_by_label("What is to be done?")).to_have_value("")
    [task] = eventually(lambda: raj.json("task", "list"))
    raj.run("task", "add", "Document them", "--after", task["id"])
    raj.run("task", "take", task["id"])
    rows = page.locator(".tasks > li")
    expect(rows).to_contain_text([re.compile("taken.*Taken by raj"), re.compile("waiting.*After: Add <b>limits</b>")])
    assert_is_text_and_fits(page)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Drop Document them").click()
    expect(rows.last).to_contain_text("dropped")
