"""The Overlaps view in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.editing import change, share_history, write
from tests.support.machines import eventually
from tests.support.pages import assert_is_text_and_fits

pytestmark = pytest.mark.slow


def test_a_dismissal_is_listed_undone_and_hides_no_new_conflict(pair, open_page, agent_at_work):
    ana, raj = pair
    share_history(ana, raj)
    for machine in pair:
        change(machine.repo, "first = 10", f"first = '{machine.name}'")
    change(ana.repo, "first = 70", "first = 7")
    agent_at_work(raj, "A long intent. " * 60)
    page = open_page(ana, "overlaps")
    strip, dismissed = page.get_by_role("article"), page.get_by_role("region", name="Dismissed")
    expect(strip).to_contain_text(re.compile("A long intent.*Clashes at line 3"))
    assert strip.bounding_box()["height"] < 400

    asked = []
    page.on("request", lambda request: request.url.endswith("DismissOverlap") and asked.append(request))
    strip.get_by_role("button", name="Dismiss").dblclick()
    expect(dismissed).to_contain_text("src/api.py")
    expect(page.get_by_text("Nobody is in your way")).to_have_count(0)
    assert len(asked) == 1
    dismissed.get_by_role("button", name="Restore").click()
    expect(dismissed).to_have_count(0)
    strip.get_by_role("button", name="Dismiss").click()
    expect(strip).to_have_count(0)
    change(raj.repo, "first = 70", "first = 0")
    expect(strip).to_contain_text(re.compile("Clashes at .*33"))


def test_a_branch_a_broken_name_a_wait_and_the_other_change_are_shown(pair, open_page):
    ana, raj = pair
    share_history(ana, raj, {"money.py": "RATE = 1\n\n\ndef total(rows):\n    return sum(rows)\n"})
    raj.git("checkout", "-qb", "steps")
    change(raj.repo, "first = 10", "first = '<b>raj</b>'")
    raj.git("commit", "-qam", "Change a step")
    raj.git("checkout", "-qb", "rename", "main")
    change(raj.repo, "def total", "def grand_total", "money.py")
    change(ana.repo, "first = 10", "first = 1")
    write(ana.repo / "report.py", "from money import total\n\nprint(total([]))\n")
    page = open_page(ana, "overlaps", viewport={"width": 380, "height": 800})

    broken = page.get_by_role("article", name="report.py")
    expect(broken).to_contain_text(
        re.compile(r"Breaks the code.*total.*You use itreport.py:\d.*They remove itmoney.py")
    )
    lines = page.get_by_role("article", name="src/api.py")
    expect(lines).to_contain_text("steps · committed · not checked out")
    lines.get_by_role("button", name="Show change").click()
    expect(lines).to_contain_text("Its owner does not share changes")
    raj.run("config", "share_changes", "on")
    lines.get_by_role("button", name="Hide change").click()
    lines.get_by_role("button", name="Show change").click()
    expect(lines.locator(".diff .added", has_text="first")).to_contain_text("<b>raj</b>")

    order = page.get_by_role("region", name="Order of merging")
    expect(order).to_contain_text("1 of 3 merges")
    expect(order.locator("ol li")).to_contain_text(["rename", "steps", "conflicts with #1 and #2"])
    expect(order.locator("ol li").first).to_contain_text("no conflict in this order")  # It does collide with #3.
    expect(order).to_contain_text("Left out: dormant work, conflicts with the base branch")
    [overlap] = eventually(lambda: [each for each in raj.json("overlaps") if each["level"] == "conflict"])
    raj.run("overlaps", "wait", overlap["id"], "--timeout", "0", check=False)
    expect(page.get_by_role("list", name="Who waits for whom")).to_contain_text("raj waits for ana on main")
    assert_is_text_and_fits(page)
