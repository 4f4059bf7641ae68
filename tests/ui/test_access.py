import json
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from brain_net.ui.calls import ALLOWED
from brain_net.ui.routes import BODY_MAX_BYTES
from tests.support.machines import PATIENCE_S, eventually

pytestmark = pytest.mark.slow


def test_only_the_token_opens_calls_and_only_from_the_page(ana, dashboard):
    ui = dashboard(ana)
    first = ui.fetch(f"/?token={ui.token}")
    cookie, *flags = first.getheader("Set-Cookie").split("; ")
    assert {"HttpOnly", "SameSite=strict"} <= set(flags) and ui.token not in cookie
    bearer = {"Authorization": f"Bearer {ui.token}"}
    cases = [
        (200, "/", None, {"Cookie": cookie}),
        (200, "/static/js/app.js", None, {"Cookie": cookie}),
        (200, "/api/Status", "{}", bearer | {"Origin": ui.origin}),
        (401, "/", None, {}),
        (401, "/?token=%C3%A9", None, {}),
        (401, "/static/js/app.js", None, {}),
        (401, "/api/start", None, {"Cookie": cookie}),
        (401, "/api/drafts", None, {"Cookie": cookie}),
        (400, "/api/drafts", '{"key": 1}', bearer),
        (401, f"/api/Status?token={ui.token}", "{}", {"Cookie": cookie}),
        (401, "/api/Status", "{}", {"Authorization": f"Bearer {cookie.partition('=')[2]}"}),
        (403, "/api/Status", "{}", bearer | {"Host": f"example.test:{ui.port}"}),
        (403, "/api/Status", "{}", bearer | {"Origin": "http://127.0.0.1:1"}),
        (403, "/api/Status", "{}", bearer | {"Origin": "null"}),
        (404, "/static/../access.py", None, {"Cookie": cookie}),
        (404, "/api/InviteToTeam", "{}", bearer),
        (404, "/api/AllowRescue", "{}", bearer),
        (400, "/api/Send", '{"request": {"to": 1}}', bearer),
        (400, "/api/Send", '{"request": {"to": "ana", "text": "\\ud800"}}', bearer),
        (400, "/api/Status", b'{"folder": "\xff"}', bearer),
        (400, "/api/Status", '{"request": {"a": ' + "[" * 100_000, bearer),
        (400, "/api/Status", "{}".ljust(BODY_MAX_BYTES + 1), bearer),
    ]
    for status, path, body, headers in cases:
        response = ui.fetch(path, body, **headers)
        assert response.status == status, (path, headers, response.text)
        assert response.getheader("Cache-Control") == "no-store"
        assert response.getheader("Referrer-Policy") == "no-referrer"
        assert "default-src 'none'" in response.getheader("Content-Security-Policy")
    assert "identity" in ui.call("ShowProject", type="ListTeams")
    assert ui.token not in ui.stop() + ana.log()


def test_calls_act_on_known_folders_and_never_start_the_node(ana, dashboard):
    ui, other = dashboard(ana), ana.clone("shop", remote="https://git.example.test/acme/shop.git")
    assert json.loads(ui.fetch("/api/start", Authorization=f"Bearer {ui.token}").text) == {"folder": str(ana.repo)}
    assert "not a known project" in ui.post("ShowProject", other).text
    known = ana.json("project", cwd=other)
    assert ui.call("ShowProject", other) == known != ui.call("ShowProject")
    ana.git("worktree", "add", "-q", tree := ana.home / "tree")
    assert ana.json("project", cwd=tree) == ui.call("ShowProject", tree)
    ana.run("node", "stop")
    assert ui.post("Status").status == 503 and not (ana.state / "address").exists()
    ana.run("node", "start")
    assert ui.post("Status").status == 200


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_browser_gets_a_private_file_and_a_signal_ends_all_cleanly(ana, dashboard, ending):
    browser, told = ana.home / "browser", ana.home / "told"
    browser.write_text(f'#!/bin/sh\necho "$@" > {told}\n')
    browser.chmod(0o700)
    ui = dashboard(ana, arguments=(), env={"BROWSER": str(browser)})
    arguments = eventually(lambda: told.exists() and told.read_text().strip())
    opener = Path(urlsplit(arguments).path)
    assert ui.token not in arguments and ui.url in opener.read_text()
    assert (stat.S_IMODE(opener.stat().st_mode), stat.S_IMODE(opener.parent.stat().st_mode)) == (0o600, 0o700)
    assert "Name another" in ana.run("ui", "--no-browser", "--port", ui.port, check=False).stderr
    with ThreadPoolExecutor() as pool:
        pool.submit(ui.post, "AwaitChange", since=ui.call("AwaitChange")["version"])
        ui.call("Status")
        ui.process.send_signal(ending)
        assert ui.process.wait(PATIENCE_S) == 0
    assert not opener.parent.exists()


def test_a_teammates_write_is_a_change_and_reading_is_none(pair, dashboard):
    ana, raj = pair
    ui = dashboard(ana)
    card = ui.call("Remember", text="Sessions expire after an hour")["id"]

    def reading_changes_nothing():
        before = ui.call("AwaitChange")
        for name in (shape.__name__ for shape in ALLOWED):
            if name.startswith(("Status", "List", "Count", "Browse", "Graph", "Inbox", "Outbox")):
                ui.call(name)
        assert ui.call("AskMemory", question="sessions expire") and ui.call("ShowCard", id=card)
        return before == ui.call("AwaitChange") and before

    quiet = eventually(reading_changes_nothing)["version"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ui.call, "AwaitChange", since=quiet)
        raj.run("send", "ana", "hello")
        assert waiting.result()["version"] != quiet
