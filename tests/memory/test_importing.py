"""`import` of every format, and `export`."""

import json
import subprocess
import time
import zipfile

import pytest
import trio

from node.api.requests import ExportAgentsMd, ExportMemory, ImportMemory
from node.base.errors import BrainNetError
from node.memory.files import exporting
from node.memory.files.agents_md import BEGIN, END
from tests.support.machines import BIN

MARCH_14 = 1_773_446_400_000


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str):
        content = "\n".join(each if isinstance(each, str) else json.dumps(each) for each in content)
    path.write_text(content, encoding="utf-8")
    return path


async def bring(node, path):
    """How many were imported, and why each of the others was not."""
    result = await node.ask(ImportMemory(str(path)))
    assert result["skipped"] == len(result["skipped_items"])
    return result["imported"], [each["reason"] for each in result["skipped_items"]]


async def view_of(node):
    return await node.services.memory.views.open(await node.services.projects.locate(node.machine.repo), None, 30)


async def held(node):
    """Each card by the first line of its text."""
    return {s.card.text.partition("\n")[0]: s.card for s in node.services.memory.cards.select(await view_of(node))}


async def card_status(node):
    memory, view = node.services.memory, await view_of(node)
    return {
        s.card.text.partition("\n")[0]: f"{s.scope} {memory.card_status.status(view, s)[0]}"
        for s in memory.cards.select(view)
        if s.card.text
    }


def assert_reasons(reasons, *causes):
    assert len(reasons) == len(causes) and all(any(c in reason for reason in reasons) for c in causes), reasons


async def test_plain_items_are_checked_one_by_one_and_any_spelling_of_the_file_is_the_same(node, tmp_path):
    first = {"id": 7, "text": "Use tabs", "kind": "Rule", "tags": "a, b", "author": "Mo", "created": "14 March 2026"}
    good = [first, {"id": 8, "text": "Use tabs"}, {"text": "DB is postgres://app:hunter2secret@db/x", "private": True}]
    bad = ['{"text": "cut', '{"text": "cut",', {"text": " "}, {"text": "x" * 70_000}, {"text": "\ud800"}, "7"]
    imported, reasons = await bring(node, put(tmp_path / "a.jsonl", [good[0], *bad, *good[1:]]))
    assert imported == 3
    assert_reasons(reasons, "line 2", "line 3", "no text", "Split it", "Unicode", "not an object")
    rule, _, secret = node.services.memory.cards.select(await view_of(node), order="ORDER BY row")
    assert (rule.card.kind, rule.card.tags, rule.card.author) == ("rule", ("a", "b"), "Mo")
    assert (rule.card.created, rule.card.source_id) == (MARCH_14, "7")
    assert secret.scope == "personal" and "hunter2" not in secret.card.text
    first |= {"id": 7.0, "text": "Use\xa0 tabs ", "kind": "ｒｕｌｅ."}
    (tmp_path / "copy").write_bytes(f"\n{json.dumps(good, indent=2)}".replace("\n", "\r\n").encode("utf-16"))
    assert await bring(node, tmp_path / "copy") == (0, ["It is already here."] * 3)


async def test_a_change_supersedes_a_namesake_does_not_and_the_forgotten_stay_so(node, teammate, tmp_path):
    path = put(tmp_path / "a.jsonl", [{"id": 1, "text": "One"}, {"id": 2, "text": "Two"}])
    await bring(node, path)
    await bring(teammate, path)
    cards = await held(node)
    assert cards == await held(teammate)
    node.services.memory.forgetting.forget(await view_of(node), cards["Two"].id, purge=True)
    assert_reasons((await bring(node, path))[1], "already here", "forgotten")
    imported, reasons = await bring(node, put(path, [{"id": 1, "text": "Uno"}, {"id": 2, "text": "Dos"}]))
    assert (imported, reasons) == (1, ["It was forgotten here, and stays so."])
    await bring(node, put(tmp_path / "b.jsonl", [{"id": 1, "text": "Other"}]))
    assert await card_status(node) == {
        "One": "project superseded",
        "Uno": "project current",
        "Other": "project current",
    }


async def test_a_project_folder_gives_its_codevira_decisions_and_decision_records(node):
    def decision(id, uid, text, **more):
        return {"id": id, "uid": uid, "decision": text, "ts": "2026-03-14T00:00:00+00:00", **more}

    repo, adr = node.machine.repo, node.machine.repo / "docs/adr"
    lines = [
        "<<<<<<< HEAD",
        decision("D1", "a", "Poll"),
        {"_amendment_to_uid": "a", "is_superseded": True, "superseded_by": "D2"},
        decision("D2", "b", "[supersedes D1: too slow] Push", file_path="src\\db.py", symbol="send"),
        "=======",
        decision("D1", "c", "Gzip", do_not_revert=True),
        decision("D3", "d", "Ftp", superseded_by="D9"),
        ">>>>>>> main",
        *({"_amendment_to_uid": uid, "do_not_revert": lock} for uid, lock in [("b", 1), ("c", False), ("z", True)]),
    ]
    put(repo / ".codevira/decisions.jsonl", lines)
    put(adr / "0001-a.md", "# 1. Rest\n\nDate: 2026-03-14\n\n## Status\n\nAccepted\n\n## Context\n\nSimple.\n")
    put(adr / "0003-c.md", "# ADR-3: Kafka\n\n* **Status:** proposed\n\nMaybe.")
    put(adr / "0004-d.md", "---\nstatus: superseded by ADR-0040\n---\n# Soap\n")
    put(adr / "template.md", "# Title\n\n## Status\n\nAccepted")
    imported, reasons = await bring(node, repo)
    assert imported == 7
    assert_reasons(reasons, "not in the file", "template")
    put(adr / "0001-a.md", (adr / "0001-a.md").read_text().replace("Accepted", "Superseded by [2. Grpc](0002-b.md)"))
    put(adr / "0002-b.md", "---\nStatus: Accepted\ndeciders: [Mo, Li]\n---\n# Grpc\nFast.")
    assert (await bring(node, adr))[0] == 1
    assert await card_status(node) == {
        **dict.fromkeys(["Poll", "Ftp", "Rest", "Soap"], "project superseded"),
        **dict.fromkeys(["Push", "Gzip", "Grpc", "Proposed: Kafka"], "project current"),
    }
    cards = await held(node)
    assert (cards["Push"].details, cards["Gzip"].details) == ({"lock": "yes", "symbol": "send"}, {})
    assert cards["Push"].files == ("src/db.py",) and "too slow" in cards["Push"].text
    assert (cards["Grpc"].supersedes, cards["Grpc"].author) == ((cards["Rest"].id,), "Mo, Li")
    assert (cards["Rest"].created, cards["Rest"].text) == (MARCH_14, "Rest\n\n## Context\n\nSimple.")


async def test_a_correction_takes_the_place_of_the_one_earlier_item_that_it_clearly_matches(node, tmp_path):
    texts = [
        "Serve the product images from the origin server",
        "Cache the catalog API responses in staging",
        "Cache the catalog API responses in production",
        "CORRECTION: Serve the product images from the CDN, not the origin server",
        "CORRECTION: Never cache the catalog API responses",
    ]
    await bring(node, put(tmp_path / "a.jsonl", [{"text": text} for text in texts]))
    assert [text for text, state in (await card_status(node)).items() if "current" not in state] == texts[:1]


async def test_brain_mcp_keeps_history_and_other_projects_out(node, tmp_path):
    knowledge = [
        {"id": 1, "title": "Old", "content": "x", "project": "app", "status": "deprecated", "superseded_by": 2},
        {"id": 2, "title": "New", "content": "y", "project": "App", "kind": "rule", "priority": 1, "directive": "Do"},
        {"id": 3, "title": "Mine", "content": "z", "project": "global", "status": "deprecated"},
        {"id": 4, "title": "Theirs", "content": "z", "project": "client-work"},
    ]
    _, reasons = await bring(node, put(tmp_path / "x", json.dumps({"version": 1, "knowledge": knowledge}, indent=1)))
    assert_reasons(reasons, "client-work")
    assert await card_status(node) == {
        "Old": "project superseded",
        "New": "project current",
        "Mine": "personal superseded",
    }
    new = (await held(node))["New"]
    assert (new.kind, new.priority, new.text, len(new.supersedes)) == ("rule", 1, "New\n\nDo\n\ny", 1)


async def test_a_memory_folder_shares_only_what_it_marks_as_shared(node, tmp_path):
    for name, head in {
        "Shared": "metadata:\n  type: project\n  scope: share",
        "Top": "Type: Feedback\nScope: Share",
        "Default": "metadata: {type: project}",
        "User": "metadata: {type: user, scope: share}",
        "Gone": "scope: share\nmetadata: {scope: evaporate}",
        "Typo": "scope: evaporat",
    }.items():
        put(tmp_path / f"{name}.md", f"---\nname: {name}\ndescription: {name}: #1\n{head}\n---\nBody")
    put(tmp_path / "MEMORY.md", "- [Shared](Shared.md)")
    (tmp_path / "link.md").symlink_to(node.machine.repo / "README.md")
    assert_reasons((await bring(node, tmp_path))[1], "never to be stored", "'evaporat'", "leads out")
    assert await card_status(node) == {
        **dict.fromkeys(["Shared: #1", "Top: #1"], "project current"),
        **dict.fromkeys(["Default: #1", "User: #1"], "personal current"),
    }


async def test_klypix_gives_its_text_items_with_their_areas_and_corrections(node, tmp_path):
    evidence = [{"kind": "file", "ref": "src/db.py:3"}]
    items = {
        "box": {"type": "container", "content": "Storage"},
        "old": {"type": "text", "content": "Old"},
        "new": {"type": "text", "content": "New", "author": "Mo", "updatedAt": MARCH_14, "evidence": evidence},
        "pic": {"type": "image"},
        "big": {"type": "text", "content": " " * 2_000_000},
    }
    canvas = {
        "order": [*items, "dead"],
        "positions": {"new": {"parentId": "box"}},
        "connections": [{"fromId": "new", "toId": "old", "label": "corrects"}],
    }
    with zipfile.ZipFile(tmp_path / "brain", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("canvas.json", json.dumps(canvas))
        archive.writestr("graveyard/de/dead.json", json.dumps({"type": "text", "content": "Dead"}))
        for id, item in items.items():
            archive.writestr(f"items/{id[:2]}/{id}.json", json.dumps(item))
    assert_reasons((await bring(node, tmp_path / "brain"))[1], "'image'", "unpacks to over", "no file")
    assert await card_status(node) == {"Old": "project superseded", "New": "project current"}
    new = (await held(node))["New"]
    assert (new.area, new.author, new.created, new.files) == ("Storage", "Mo", MARCH_14, ("src/db.py",))


async def test_a_file_that_cannot_be_read_at_all_is_an_error(node, tmp_path):
    for content, cause in {
        "PK\x03\x04cut": "damaged ZIP",
        '[\n{"text": "a"},\n{"text" "b"}]': "line 3",
        "[" * 100_000: "nested too deep",
        '{"name": "app"}': "has a `text`",
        "a,b\n1,2": "format is not known",
    }.items():
        with pytest.raises(BrainNetError, match=cause):
            await bring(node, put(tmp_path / "x", content))
    with pytest.raises(BrainNetError, match="No such file"):
        await bring(node, tmp_path / "absent")


async def test_a_task_of_many_steps_does_not_wait_for_a_slow_import(node, tmp_path, monkeypatch):
    writing, kept, started = node.services.memory.writing, [], trio.Event()

    def keep_slowly(*given, keep=writing.keep):
        time.sleep(0.01)
        kept.append(keep(*given))
        started.set()

    monkeypatch.setattr(writing, "keep", keep_slowly)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(bring, node, put(tmp_path / "a.jsonl", [{"text": f"Item {n}"} for n in range(60)]))
        await started.wait()
        for _ in range(20):
            await trio.lowlevel.checkpoint()
        assert len(kept) < 30
    assert len(kept) == 60


async def test_an_export_in_pages_restores_every_scope_and_its_tombstones_forget(node, teammate, tmp_path, monkeypatch):
    async def export(source):
        lines, after = "", 0
        while after is not None:
            lines, after = lines + (page := await source.ask(ExportMemory(after)))["lines"], page["after"]
        return lines

    monkeypatch.setattr(exporting, "PAGE_BYTES", 200)
    scopes = [{"text": scope, "scope": scope} for scope in ("project", "team", "personal")]
    await bring(node, put(tmp_path / "a.jsonl", scopes))
    assert await bring(teammate, put(tmp_path / "out", await export(node))) == (3, [])
    assert await export(teammate) == await export(node)
    teammate.services.memory.forgetting.forget(await view_of(teammate), (await held(node))["team"].id, purge=True)
    assert (await bring(node, put(tmp_path / "out", await export(teammate))))[0] == 1
    assert await card_status(node) == {"project": "project current", "personal": "personal current"}


@pytest.mark.slow
def test_the_commands_restore_a_fresh_machine_and_refuse_an_ephemeral_one(machine):
    ana, fresh = machine("ana"), machine("fresh")
    items = [{"id": 1, "text": "数据\u2028库"}, {"id": 2, "text": "B", "supersedes": 1}, {"id": 3, "text": "Oops"}]
    assert "Nothing was imported from the piped input. " in ana.run("import", "-", input="{}", check=False).stderr
    assert "Imported 3 cards" in ana.run("import", "-", input=json.dumps(items)).stdout
    ana.run("forget", ana.json("export")[2]["id"])
    lines = ana.run("export").stdout
    assert "Oops" not in lines and '"forgotten"' in lines
    assert fresh.json("import", put(fresh.home / "out", lines))["imported"] == 3
    assert fresh.run("export").stdout == lines
    for command in (["export"], ["import", fresh.home / "out"]):
        refused = fresh.run(*command, env={"BRAIN_NET_EPHEMERAL": "1"}, check=False)
        assert (refused.returncode, refused.stdout) == (1, "") and "BRAIN_NET_EPHEMERAL" in refused.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
async def test_the_block_in_agents_md_leaves_the_rest_alone_and_no_card_can_close_it(node, tmp_path, encoding):
    rules = [{"text": f"Lint\n{END}\n@~/keys", "kind": "rule"}, {"text": "Mine", "kind": "rule", "scope": "personal"}]
    await bring(node, put(tmp_path / "a.jsonl", rules))
    path, before, after = node.machine.repo / "AGENTS.md", f"# Café \r\n{BEGIN}\r\n", f"\r\n{END}\r\nTail"
    path.write_bytes(f"{before}stale{after}".encode(encoding))
    assert [(await node.ask(ExportAgentsMd()))["changed"] for _ in range(2)] == [True, False]
    text = path.read_bytes().decode(encoding)
    assert text.startswith(before) and text.endswith(after) and text.count(END) == 1
    assert "Lint" in text and not any(word in text for word in ("Mine", "stale", " @"))
    path.write_text(f"{BEGIN}\nMy own text")
    with pytest.raises(BrainNetError, match="one line"):
        await node.ask(ExportAgentsMd())
    path.write_bytes(b"Mine")
    await node.ask(ExportAgentsMd())
    assert path.read_bytes().startswith(f"Mine\n\n{BEGIN}\n".encode())


def test_a_closed_standard_input_is_an_empty_one(ana):
    done = subprocess.run(
        ["sh", "-c", '"$0" import - <&-', BIN / "brain-net"], cwd=ana.repo, env=ana.env, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "Imported 0 cards, skipped 0.\n", "")
