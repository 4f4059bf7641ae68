"""The base branch that work is aimed at is found without a setting, and the advice about it is safe to obey."""

import pytest

from bench.histories import Clone
from node.base.settings import write_value
from node.footprints.bases import is_release
from tests.footprints.forge import commit, edit

pytestmark = pytest.mark.slow

VERSION = "first = 10"


@pytest.mark.parametrize(
    "name", ["stable", "release/3.1", "release-3.1.x", "3.1.x", "v2", "1.4", "stable/yoga", "7-1-stable", "support/1.x"]
)
def test_release_branches_are_known_by_name(name):
    assert is_release(name)


@pytest.mark.parametrize(
    "name", ["release-notes", "stable-sort", "1234", "1234-crash", "hotfix/1.2.1", "maint/typo", "v2-api", "bump-3.1"]
)
def test_topic_branches_are_not(name):
    assert not is_release(name)


def cut_release(forge, name, history):
    server = forge.server
    server.git("checkout", "-qb", name)
    if history != "just cut":
        commit(server, "first = 80", "first = 'fix'")
    server.git("checkout", "-q", "main")
    commit(server, VERSION, "first = '3.2'")
    if history == "merged into main":
        server.git("merge", "-q", "--no-edit", name)
    for clone in (forge.ana, forge.raj):
        clone.fetch(server)


@pytest.mark.parametrize("history", ["just cut", "diverged", "merged into main"])
@pytest.mark.parametrize("how", ["tracking", "no tracking", "from a local branch"])
async def test_a_backport_meets_neither_main_nor_work_aimed_at_it(forge, history, how):
    ana, raj = forge.ana, forge.raj
    cut_release(forge, "stable", history)
    if how == "from a local branch":
        ana.git("checkout", "-q", "stable")
        ana.git("checkout", "-qb", "backport")
    else:
        ana.git("checkout", "-qb", "backport", "--track" if how == "tracking" else "--no-track", "origin/stable")
    commit(ana, VERSION, "first = '3.1.1'")
    edit(ana, "first = 50", "first = 'ana'")
    edit(raj, "first = 50", "first = 'raj'")
    assert await forge.said() == (set(), set())

    raj.git("checkout", "-qfb", "another", "origin/stable")
    edit(raj, "first = 50", "first = 'raj'")
    assert await forge.said() == ({"conflict"}, {"conflict"})


async def test_a_newer_release_branch_is_what_a_backport_is_told_to_pull(forge):
    cut_release(forge, "release/3.1", "diverged")
    forge.ana.begin(forge.server, "backport", "release/3.1")
    edit(forge.ana, "first = 50", "first = 'ana'")
    forge.outsider_pushes("release/3.1", lambda clone: edit(clone, "first = 50", "first = 'kim'"), "release/3.1")
    forge.ana.fetch(forge.server)
    told = await forge.found("branch", "command", "fetched")
    assert told == [("release/3.1", "git pull --rebase --autostash origin release/3.1", True)]


async def test_the_setting_can_name_base_branches_by_a_glob(forge):
    cut_release(forge, "customer-acme", "diverged")
    write_value(forge.clones.ana.machine.state / "config.toml", "base", "main,customer-*")
    forge.ana.begin(forge.server, "backport", "customer-acme")
    edit(forge.ana, "first = 50", "first = 'ana'")
    forge.outsider_pushes("customer-acme", lambda clone: edit(clone, "first = 50", "first = 'kim'"), "customer-acme")
    forge.ana.fetch(forge.server)
    assert await forge.found("command") == [("git pull --rebase --autostash origin customer-acme",)]


async def test_main_is_not_pulled_into_work_that_tracks_a_branch_of_any_other_name(forge):
    cut_release(forge, "customer-acme", "diverged")
    forge.ana.git("checkout", "-qb", "backport", "origin/customer-acme")
    commit(forge.ana, VERSION, "first = '3.1.1'")
    assert await forge.clones.settle() == []


async def test_a_pushed_backport_is_no_work_of_mains(forge):
    cut_release(forge, "3.1.x", "merged into main")
    forge.outsider_pushes("fix", lambda clone: edit(clone, "first = 50", "first = 'kim'"), "3.1.x")
    forge.ana.begin(forge.server, "one", "main")
    edit(forge.ana, "first = 50", "first = 'ana'")
    assert await forge.clones.settle() == []


async def test_a_stack_whose_parent_was_squashed_gets_a_rebase_that_works(forge):
    ana = forge.ana
    commit(ana, "first = 20", "first = 'draft'")
    commit(ana, "'draft'", "'parent'")
    ana.git("checkout", "-qb", "child")
    commit(ana, "'parent'", "'child'")
    forge.squash()
    ana.fetch(forge.server)
    edit(ana, "first = 70", "first = 'uncommitted'")

    [(command,)] = await forge.found("command")

    assert command.startswith("git rebase --onto origin/main ")
    ana.git(*command.split()[1:])
    assert ana.git("rev-list", "--count", "origin/main..") == "1"
    assert await forge.clones.settle() == []


@pytest.mark.parametrize("default", ["development", "acme"])
@pytest.mark.parametrize("shape", ["bare", "bare, on its default branch", "single branch"])
async def test_committed_work_is_compared_in_clones_of_any_shape(forge, default, shape):
    forge.server.git("branch", "-m", default)
    folders = []
    for node in (forge.clones.ana, forge.clones.raj):
        machine, folder = node.machine, node.machine.home / "task"
        if shape == "single branch":
            machine.git("clone", "-q", "--single-branch", forge.server.folder, folder)
            machine.git("checkout", "-qb", f"task-{machine.name}", cwd=folder)
        else:
            machine.git("clone", "-q", "--bare", forge.server.folder, bare := machine.home / "app.git")
            branch = ("-b", f"task-{machine.name}") if shape == "bare" else ()
            machine.git("worktree", "add", "-q", *branch, folder, default, cwd=bare)
        machine.git("remote", "set-url", "origin", machine.git("remote", "get-url", "origin"), cwd=folder)
        commit(Clone(folder, machine.env), "first = 50", f"first = '{machine.name}'")
        await node.overlaps(folder)
        folders.append(folder)
    await forge.clones.settle()
    assert [each["level"] for each in await forge.clones.ana.overlaps(folders[0])] == ["conflict"]


async def test_work_that_is_deployed_to_staging_is_still_unmerged_and_aimed_at_main(forge):
    commit(forge.ana, "first = 50", "first = 'ana'")
    forge.ana.git("push", "-q", forge.server.folder, "one:staging")
    forge.outsider_pushes("staging", lambda clone: edit(clone, "first = 20", "first = 'kim'"), "staging")
    forge.ana.fetch(forge.server)
    edit(forge.ana, "first = 20", "first = 'ana'")
    assert await forge.found("branch") == []
    edit(forge.raj, "first = 50", "first = 'raj'")
    assert await forge.found("branch") == [("two",)]


async def test_the_remote_that_main_pulls_from_comes_before_a_stale_fork(forge):
    commit(forge.server, "first = 50", "first = 'main'")
    forge.ana.git("remote", "add", "-f", "zeta", forge.server.folder)
    forge.ana.git("branch", "--set-upstream-to", "zeta/main", "main")
    edit(forge.ana, "first = 50", "first = 'ana'")
    assert await forge.found("command") == [("git pull --rebase --autostash zeta main",)]
