"""Have the real programs write what version 0.2.0 added to the stored formats and the wire, with throwaway keys.

    .venv/bin/python -m tests.formats.make_second tests/formats/0.2.0

See `make.py`, whose rules hold here too.
"""

import json
import shutil

from brain_net.ui.drafts import Draft, save_draft
from node.base import clock
from protocol.codec import encode
from protocol.footprints import Change, Hunk
from protocol.greetings import Credentials, Join, Refusal, Welcome
from protocol.messages import ChangeShown, ShowChange
from tests.formats.make import ROOT, enter_namespaces, isolate, pack
from tests.support.editing import change, share_history, write
from tests.support.machines import Machine, eventually, form_team
from tests.support.model_endpoints import ModelEndpoint
from tests.support.payloads import payload
from tests.support.relays import running_relay


def work(ana, raj, eve, job, relay):
    """Returns a guest's invite."""
    share_history(ana, raj, {"src/lib.py": "def fetch(url):\n    pass\n"})
    form_team(ana, raj, eve)
    ana.run("team", "relay", relay.url)
    ana.run("team", "remove", "eve")
    ana.run("team", "revoke", ana.json("team", "invite")["id"])
    token = ana.json("team", "invite", "--guest")["token"]
    job.run("team", "join", token, "--as", "job")
    job.run("send", "ana", "The build is red.")

    skill = ana.json("remember", "Reset the database with dropdb", "--kind", "skill")["id"]
    ana.run("outcome", skill, "worked")
    schema = ana.json("task", "add", "Add the schema", "--phase", "Build", "--file", "src/db.py")["id"]
    login = ana.json("task", "add", "Check tokens", "--phase", "Build", "--after", schema)["id"]
    ana.run("task", "add", "Write the guide", "--before", login)
    for command in (["take", schema], ["give-back"], ["take", schema], ["done"]):
        ana.run("task", *command)
    ana.run("remember", f"We once lost a day to a stale cache. {'It was a long day. ' * 20}Clear it after a deploy.")
    with ModelEndpoint() as model:
        ana.run("config", "opinion_endpoints", model.setting)
        ana.run("garden", "--propose")
    ana.run("config", "host_memory", "on")
    transcript = ana.home / ".claude/projects" / str(ana.repo).replace("/", "-") / "one.jsonl"
    write(
        transcript.parent / "memory/tabs.md", "---\nname: tabs\ndescription: Tabs\ntype: user\n---\nAna likes tabs.\n"
    )
    start = payload("claude-code", "SessionStart", ana.repo, transcript_path=str(transcript))
    ana.run(program="brain-net-hook", input=json.dumps(start))
    eventually(lambda: ana.json("ask", "tabs"))

    raj.git("switch", "-qc", "rename")
    change(raj.repo, "def fetch", "def download", "src/lib.py")
    raj.git("commit", "-qam", "Rename fetch")
    raj.git("switch", "-q", "main")
    raj.run("overlaps")
    write(ana.repo / "src/use.py", "from lib import fetch\n\nfetch('x')\n")
    eventually(lambda: [each["kind"] for each in ana.json("overlaps") if each["level"] == "conflict"] == ["symbol"])
    write(ana.home / "last.jsonl", '{"text": "The last card"}')
    ana.run("import", ana.home / "last.jsonl")
    return token


def messages():
    key, id, edit = (
        bytes(range(32)),
        bytes(range(16)),
        Change("a.py", bytes(10), bytes(10), hunks=(Hunk(1, 2, 3, bytes(10)),)),
    )
    greetings = [
        Credentials((b"entry",), key, 7, id, b"pass", knows_guests=True, removals=(b"removal",)),
        Join(key + key, "raj", "laptop", b"signature"),
        Welcome(key, id, b"pass"),
        Refusal("invite-revoked"),
    ]
    gossip = [
        ShowChange(b"p1", id, "00ff", edit),
        ChangeShown(b"p1", id, "-a\n+b"),
        ChangeShown(b"p1", id, "", "secret"),
    ]
    return {"greetings": [encode(each).hex() for each in greetings], "gossip": [encode(each).hex() for each in gossip]}


def make(target):
    isolate()
    machines = ana, _, _, job = [Machine(ROOT / name, name) for name in ("ana", "raj", "eve", "job")]
    with running_relay(ROOT / "relay") as relay:
        try:
            invite, export = work(*machines, relay), ana.run("export").stdout
        finally:
            for machine in machines:
                machine.stop()

    shutil.rmtree(target, ignore_errors=True)
    for machine in (ana, job):
        shutil.copytree(machine.state / "keys", target / machine.name / "keys")
        pack(machine.state / "node.db", target / machine.name / "node.db.gz")
    shutil.copy(ana.state / "config.toml", target / "ana")
    shutil.copytree(ana.state / "restore-points", target / "ana/restore-points")
    save_draft(target / "ana/drafts", Draft('draft "/app" note', {"to": "raj", "text": "Bald fertig, grüß dich"}))
    texts = {"export.jsonl": export, "invite.txt": f"{invite}\n", "made-at-ms.txt": f"{clock.now_ms()}\n"}
    for name, text in (texts | {"wire.json": f"{json.dumps(messages(), indent=1)}\n"}).items():
        (target / name).write_text(text)


if __name__ == "__main__":
    enter_namespaces(__spec__.name, make)
