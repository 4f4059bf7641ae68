from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.folders import contents
from tests.support.machines import eventually

pytestmark = pytest.mark.slow


def states(machine):
    return [note["state"] for note in machine.json("outbox")]


async def test_a_note_crosses_restarts_on_both_sides_and_is_shown_once(pair):
    ana, raj = pair
    raj.run("node", "stop")
    assert ana.json("send", "raj", "After the restart")["state"] == "queued"
    ana.run("node", "stop")
    ana.run("node", "start")
    assert [note["from"] for note in raj.json("inbox", "--wait", 30)] == ["ana"]
    raj.run("node", "stop")
    raj.run("status")
    eventually(lambda: states(ana) == ["delivered"])
    async with raj.agent() as agent:
        replies = [await agent.call(tool) for tool in ("brain_sync", "brain_inbox", "brain_sync")]
    assert ["After the restart" in reply for reply in replies] == [True, False, False]
    eventually(lambda: states(ana) == ["shown"])
    raj.run("send", "ana", "Got it", "--reply-to", raj.json("inbox")[0]["id"])
    eventually(lambda: states(ana) == ["read"])


def test_a_password_in_a_url_reaches_no_file_or_peer(pair):
    ana, raj = pair
    assert "masked" in ana.run("send", "raj", "Use postgres://app:fakepw123@db.example.test/x").stderr
    assert "db.example.test/x" in raj.json("inbox", "--wait", 30)[0]["text"]
    for machine in pair:
        assert not [path for path, data in contents(machine.home).items() if b"fakepw123" in data]


async def test_one_machine_alone_has_presence_overlaps_and_notes(ana):
    async with ana.agent() as first, ana.agent("gemini-cli-mcp-client") as second:
        await first.call("brain_sync", intent="Tidy \x1b[31mup [bold]", files=["src/*.py"])
        await second.call("brain_sync", files=["src/db.py"])
        status = ana.json("status")
        assert (status["mode"], status["reason"], status["peers"]) == ("single", "no-team", [])
        assert [(s["host"], s["branch"], s["files"], s["local"]) for s in status["sessions"]] == [
            ("claude-code", "main", ["src/*.py"], True),
            ("gemini-cli", "main", ["src/db.py"], True),
        ]
        assert "Tidy [31mup [bold]" in ana.run("status").stdout

        overlaps = ana.json("overlaps")
        assert {(o["path"], o["level"], o["person"]) for o in overlaps} == {("src/db.py", "file", "ana")}
        for overlap in overlaps:
            ana.run("overlaps", "dismiss", overlap["id"])
        assert ana.run("overlaps").stdout.startswith("No overlaps.\n")

        await first.call("brain_message", to="ana", text="Hello, other me")
        assert "Hello, other me" in await second.call("brain_inbox")


def test_inbox_waits_for_a_note_that_it_has_not_listed(ana):
    ana.run("send", "ana", "-", input="-first\n")
    assert [note["text"] for note in ana.json("inbox")] == ["-first"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ana.json, "inbox", "--wait", 30)
        ana.run("send", "ana", "--second")
        assert [note["text"] for note in waiting.result()] == ["-first", "--second"]


def test_a_project_can_be_shared_kept_or_turned_off(ana):
    ana.run("team", "create", "acme", cwd=ana.home)
    assert ana.json("project")["team"] is None
    steps = (("team", "acme", "--all", "git@git.example.test:acme/"), ("off",), ("on",), ("solo",), ("team", "acme"))
    assert [ana.json("project", *step)["sharing"] for step in steps] == ["team", "off", "team", "solo", "team"]
    assert ana.json("project", "use", "mine")["identity"] == "mine"
    assert [project["folders"] for project in ana.json("project", "list")] == [[str(ana.repo)]]
    assert "nobody else yet" in ana.run("project", "shared").stdout
    assert "this machine" in ana.run("team", "list").stdout


def test_mistakes_get_a_remedy_and_the_right_exit_status(ana):
    for arguments, status, remedy in (
        (("team", "invite"), 1, "brain-net team create"),
        (("team", "join", "nonsense"), 1, "brain-net team invite"),
        (("team", "create", " "), 1, "such as"),
        (("team", "invite", "--expires", "soon"), 2, "such as 30m"),
        (("send", "nobody", "Hello"), 1, "Valid addresses: *, ana."),
        (("send", "ana"), 2, "TEXT"),
        (("stauts",), 2, "'status'"),
        (("config", "netwrok"), 1, "Did you mean `network`?"),
        (("config", "wake", "perhaps"), 1, "Use on or off"),
        (("overlaps", "dismiss", "x"), 1, "brain-net overlaps"),
    ):
        done = ana.run(*arguments, check=False)
        assert (done.returncode, done.stdout) == (status, "")
        assert remedy in done.stderr


def test_config_reads_and_writes_without_a_node(ana):
    for words, value in ((("wake", "on"), True), (("set", "wake=0"), False), (("unset", "overlap"), "pause")):
        assert ana.json("config", *words) == value
    assert ana.run("config", "get", "wake").stdout == "off\n"
    assert ana.run("config", "notes_per_minute", "0").stdout == "notes_per_minute = 0\n"
    assert "port" in ana.run("config").stdout
    assert not (ana.state / "node.db").exists()


@pytest.mark.parametrize("seconds", ["nan", "inf", "-1"])
def test_a_wait_that_is_no_length_of_time_is_wrong_usage(ana, seconds):
    assert ana.run("inbox", "--wait", seconds, check=False).returncode == 2


def test_help_gives_each_commands_summary_whole(ana):
    assert [line for line in ana.run("--help").stdout.splitlines()[1:] if line.endswith("...")] == []
