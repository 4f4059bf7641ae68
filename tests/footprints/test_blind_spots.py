"""Where a scan fails or is cut short, that costs as little as it can, and agents and people are told."""

import os
import shutil

import pytest

from mcp_bridge.render.overlap_wording import BLIND
from node.symbols.index import PARSED_FILES_MAX
from tests.footprints.forge import API, commit, edit
from tests.overlap.desks import Desk
from tests.support.editing import change, share_history, write
from tests.support.machines import REMOTE, need

pytestmark = pytest.mark.slow


def problems(machine):
    return " ".join(f["text"] for f in machine.json("doctor", check=False)["findings"] if f["topic"] == "overlaps")


def test_a_failed_scan_is_no_all_clear_for_a_person(ana):
    assert "Nobody's work" in ana.run("overlaps").stdout
    (ana.repo / ".git/index").write_text("damaged")
    done = ana.run("overlaps", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    for text in (done.stderr, ana.run("status").stdout, problems(ana)):
        assert "index file smaller than expected" in (text := " ".join(text.split())) and "git reset" in text
    (ana.repo / ".git/index").unlink()
    ana.git("reset", "-q")
    assert problems(ana) == ""


def test_a_folder_that_git_refuses_keeps_its_project_and_names_the_remedy(ana):
    need(os.geteuid() == 0, "root, to give a folder away")
    shutil.chown(ana.repo, "nobody")
    assert ana.json("project")["identity"] == "git.example.test/acme/app"
    assert "dubious ownership" in problems(ana)
    assert f"safe.directory {ana.repo}" in " ".join(ana.run("overlaps", check=False).stderr.split())
    ana.git("config", "--global", "safe.directory", ana.repo, cwd=ana.home)
    assert ana.json("overlaps") == []


async def test_an_agent_hears_of_it_once_and_again_if_it_returns(clones):
    desk, index = await Desk(clones, clones.ana).start(), clones.ana.machine.repo / ".git/index"
    sound = index.read_bytes()

    async def hears(content):
        index.write_bytes(content)
        await clones.ana.services.footprints.rescan(next(iter(clones.ana.services.footprints)).place.checkout, None)
        return await desk.agent.call("brain_inbox")

    told = await hears(b"damaged")
    assert BLIND in told and "index file" in told
    assert BLIND not in await hears(b"damaged")
    listed = await desk.agent.call("brain_overlap")
    assert BLIND in listed and "No overlaps" not in listed
    assert BLIND not in await hears(sound)
    assert BLIND in await hears(b"damaged")


async def test_teammates_and_their_agents_learn_that_a_checkout_can_no_longer_be_scanned(clones):
    desk, index = await Desk(clones, clones.ana).start(), clones.raj.machine.repo / ".git/index"
    change(clones.raj.machine.repo, "first = 20", "first = 'raj'")
    await clones.settle()
    sound, footprints = index.read_bytes(), clones.raj.services.footprints

    async def listed(content):
        index.write_bytes(content)
        await footprints.rescan(next(iter(footprints)).place.checkout, None)
        clones.wire.pump()
        return await desk.agent.call("brain_overlap")

    told = await listed(b"damaged")
    assert "Only part of raj's work" in told and "No overlaps" not in told
    assert "No overlaps" in await listed(sound)


async def test_in_a_blobless_clone_a_missing_file_costs_that_file_alone(forge):
    server, node, folder = forge.server, forge.clones.ana, forge.clones.ana.machine.home / "blobless"
    forge.outsider_pushes(
        "old",
        lambda clone: [edit(clone, "first = 20", "first = 'ana'"), write(clone.folder / "src/db.py", "URL = 1\n")],
    )
    commit(server, "first = 70", "first = 'main'")
    server.git("config", "uploadpack.allowFilter", "true")
    node.machine.git("clone", "-q", "--filter=blob:none", server.folder.as_uri(), folder)
    node.machine.git("checkout", "-q", "old", cwd=folder)
    node.machine.git("remote", "set-url", "origin", REMOTE, cwd=folder)
    edit(forge.raj, "first = 20", "first = 'raj'")
    write(forge.raj.folder / "src/db.py", "URL = 2\n")
    await node.overlaps(folder)
    await forge.clones.settle()
    assert {o["path"]: o["level"] for o in await node.overlaps(folder)} == {API: "file", "src/db.py": "conflict"}


async def test_a_file_with_a_missing_filter_or_a_bad_encoding_costs_that_file_alone(clones):
    ana, raj = clones.ana.machine, clones.raj.machine
    files = {".gitattributes": "*.psd filter=lfs\n*.rc working-tree-encoding=UTF-16\n", "logo.psd": "one\n"}
    share_history(ana, raj, files | {"app.rc": "one\n".encode("utf-16")})
    ana.git("config", "filter.lfs.process", "no-such-git-lfs filter-process")
    ana.git("config", "filter.lfs.required", "true")
    for machine in (ana, raj):
        change(machine.repo, "first = 20", f"first = '{machine.name}'")
        write(machine.repo / "logo.psd", f"{machine.name}\n")
        write(machine.repo / "app.rc", machine.name.encode() if machine is ana else "raj\n".encode("utf-16"))
    assert await clones.levels() == {API: "conflict", "logo.psd": "file", "app.rc": "file"}


async def test_untracked_files_push_out_neither_tracked_ones_nor_the_few_beside_them(clones, monkeypatch):
    monkeypatch.setattr("node.footprints.survey.UNTRACKED_MAX", 20)
    monkeypatch.setattr("node.footprints.survey.CHANGES_MAX", 25)
    for machine in (clones.ana.machine, clones.raj.machine):
        change(machine.repo, "first = 20", f"first = '{machine.name}'")
        write(machine.repo / "app/src/deep/down/new.py", machine.name)
    for number in range(60):
        write(clones.ana.machine.repo / f"app/node_modules/p{number}/index.js", "x")
    assert await clones.levels() == {API: "conflict", "app/src/deep/down/new.py": "conflict"}
    assert "app/node_modules/; add that to .gitignore" in await clones.ana.blind_spots()
    write(clones.ana.machine.repo / ".gitignore", "node_modules\n")
    await clones.settle()
    assert await clones.ana.blind_spots() == ""


async def test_work_with_more_source_files_than_are_parsed_says_so(clones):
    for number in range(PARSED_FILES_MAX):
        write(clones.ana.machine.repo / f"generated/model_{number}.py", "X = 1\n")
    await clones.settle()
    assert await clones.ana.blind_spots() == ""
    write(clones.ana.machine.repo / "generated/one_more.py", "X = 1\n")
    await clones.settle()
    assert "Broken symbols are sought in only 1,000" in await clones.ana.blind_spots()


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (("--single-branch", "-b", "topic"), "set-branches"),
        (("--depth=1", "--no-single-branch", "-b", "topic"), "unshallow"),
    ],
)
async def test_a_clone_that_lacks_its_base_says_so(forge, options, remedy):
    forge.outsider_pushes("topic", lambda clone: edit(clone, "first = 20", "first = 'kim'"))
    node, folder = forge.clones.ana, forge.clones.ana.machine.home / "partial"
    node.machine.git("clone", "-q", *options, forge.server.folder.as_uri(), folder)
    assert remedy in await node.blind_spots(folder)


def test_without_a_base_branch_overlaps_does_not_say_that_nobody_is_in_the_way(ana):
    ana.git("branch", "-m", "red")
    ana.git("branch", "green")
    done = ana.run("overlaps")
    assert "Nobody" not in done.stdout and "config base" in " ".join(done.stderr.split())
    assert "no base branch" in problems(ana)
    ana.run("config", "base", "green")
    assert "Nobody" in ana.run("overlaps").stdout


async def test_a_branch_with_more_files_than_are_read_says_so(forge, monkeypatch):
    monkeypatch.setattr("node.footprints.branches.CHANGES_MAX", 1)
    forge.outsider_pushes("large", lambda clone: [write(clone.folder / name, "X = 1\n") for name in ("a.py", "b.py")])
    forge.ana.git("fetch", "-q", forge.server.folder, "large:refs/remotes/origin/large")
    await forge.clones.settle()
    assert "changed files of the branch large are compared" in await forge.clones.ana.blind_spots()


async def test_a_treeless_clone_that_cannot_read_its_newer_base_says_so_until_it_can(forge):
    server, node, folder = forge.server, forge.clones.ana, forge.clones.ana.machine.home / "treeless"
    server.git("config", "uploadpack.allowFilter", "true")
    node.machine.git("clone", "-q", "--filter=tree:0", server.folder.as_uri(), folder)
    commit(server, "first = 20", "first = 'main'")
    node.machine.git("fetch", "-q", cwd=folder)
    change(folder, "first = 20", "first = 'ana'")
    assert "newer commits of main" in await node.blind_spots(folder)
    node.machine.git("fetch", "-q", "--refetch", "--no-filter", cwd=folder)
    assert await node.blind_spots(folder) == ""
    assert [each["level"] for each in await node.overlaps(folder)] == ["conflict"]
