import os
import re
import threading

import pytest
import trio

from node.base.errors import BrainNetError
from node.git_guard import copies, guard, invocations
from node.git_guard.restoring import restore
from node.sessions.progress import Progress
from tests.git_guard.shells import decision, first_copies, reason, shell
from tests.support.editing import write
from tests.support.payloads import context, edit
from tests.support.slow_git import SlowGit
from tests.support.work_trees import state_of

SWEEPS = "add -A; add .; add --al; add -u; add src; add '*.py'; add l*/*; add $X; commit -qam x; commit -m x src; up"
DISCARDS = (
    "reset --har; checkout -- .; checkout .; checkout src; checkout -f; checkout -f main; checkout HEAD src/auth.py; "
    "restore src/auth.py; restore -SW :/; -C src restore .; stash; stash push -m x -- src; stash -u -- lib; "
    "clean -fd; clean -f lib; -C lib clean -f; switch -f main; switch --discard-changes main; rm -rf src; wipe; "
    "-c alias.x='reset --hard' x"
)
FINE = (
    "add README.md; add src/auth.py; add -An; add *.md; add . ':!src' ':!lib'; add -u lib; commit -m 'git add -A'; "
    "commit -m -a; commit -a --dry-run; commit -m x README.md; reset; reset --soft HEAD; checkout main; checkout docs; "
    "checkout -b src; checkout -- README.md; restore --staged .; stash list; stash pop; stash -- README.md; "
    "stash -- lib; clean -f; clean -fdn; clean -fdX; clean -fd -e lib; -C src clean -fd; switch main; "
    "rm -rf --cached src; --work-tree=/ checkout -f; reset --hard -h; loop"
)


async def test_only_what_touches_anothers_work_is_stopped(shared):
    for name, alias in {"up": "add -A", "wipe": "!git stash && echo", "loop": "loop"}.items():
        shared.machine.git("config", f"alias.{name}", alias)
    before = state_of(shared.machine)
    for commands, wanted in ((SWEEPS, "in your commit"), (DISCARDS, "rescue allow"), (FINE, "")):
        for command in commands.split("; "):
            said = reason(await shell(shared, f"git {command}"))
            assert wanted in said if wanted else not said, command
    assert state_of(shared.machine) == before
    assert len(await copies.list_copies(shared.machine.repo)) == 1


@pytest.mark.parametrize("command", ["git add -A", "cd src; git commit -am 'Fix it'", "git commit -m 'Fix it'"])
async def test_the_offered_command_takes_only_ones_own_files(shared, command):
    ana = shared.machine
    if "commit -m" in command:
        ana.git("add", "-A")
    offered = reason(await shell(shared, command)).partition("run:\n")[2].splitlines()[0]
    assert await shell(shared, offered) is None
    await trio.run_process(offered, shell=True, cwd=ana.repo, env=ana.env)
    taken = ana.git(*(("show", "--format=%s") if "commit" in command else ("diff", "--cached")), "--name-only")
    assert [line for line in taken.splitlines() if line] == [
        *(["Fix it"] if "commit" in command else []), "README.md", *([] if "-am" in command else ["it's [mine].txt"])
    ]  # fmt: skip


async def test_an_ended_sessions_work_is_copied_in_silence_and_alone_no_git_is_run(shared, monkeypatch):
    repo, other = shared.machine.repo, shared.services.agents.in_conversation("other")
    shared.services.agents.end(other)
    assert await shell(shared, "git add -A; git restore README.md") is None
    assert await copies.list_copies(repo) == []
    with SlowGit(shared.machine).stalled():
        for event in ("PreToolUse", "PostToolUse"):
            assert await shell(shared, "git reset --hard", event=event) is None
    assert [copy.command for copy in await first_copies(repo)] == ["git reset --hard"]
    shared.services.sessions.store_progress(other.name, await shared.project(), Progress())
    monkeypatch.delattr(guard, "find_invocations")
    assert await shell(shared, "git reset --hard; git add -A") is None


@pytest.mark.parametrize("command", ["git pull --rebase --autostash", "git rebase --autostash main"])
async def test_an_autostash_gets_a_copy_and_runs(shared, command):
    assert await shell(shared, f"git pull; {command} --no-autostash") is None
    assert await copies.list_copies(shared.machine.repo) == []
    assert await shell(shared, command) is None
    assert [copy.command for copy in await copies.list_copies(shared.machine.repo)] == [command]


SCRIPTS = {
    "mkdir -p build/a && cd build/a && git reset --hard": "rescue allow",
    "cd nope; git reset --hard": "rescue allow",
    "git init; git init a; cd nope; git reset --hard": "rescue allow",
    "mkdir new && cd new && git init -b main && git add -A": "",
    "git clone --depth 1 ../up.git && cd up/src && git reset --hard": "",
    "git worktree add -b x .wt/x && git -C .wt/x reset --hard": "",
    'cd src; cd "$(git rev-parse --show-toplevel)" && git checkout -- README.md': "",
    'cd docs; R=`git rev-parse --show-toplevel`; cd "$R/src" && git add .': "in your commit",
    'cd "$(mktemp -d)" && git init && git add -A': "",
    "cd $X && git add README.md auth.py && git restore ../README.md": "",
    "cd $X && git restore auth.py": "rescue allow",
    "cd $X && git add lib": "in your commit",
    "cd $X && git add .": "in your commit",
    'for f in README.md docs; do git add "$f"; done; F="README.md docs"; git add $F': "",
    "for a in x; do for d in docs src; do git -C $d restore .; done; done": "rescue allow",
    'f=README.md; for f in $(ls); do git add "$f"; done': "in your commit",
}
WITH_THEIRS_STAGED = {
    "git restore --staged src lib/new.py && git commit -m x": "",
    "git reset && git add README.md && git commit -m x": "",
    "git reset HEAD src; git reset lib; git commit -m x": "",
    "git reset src && git commit -m x": "in your commit",
    "git reset --soft; git reset $X; git commit -m x": "in your commit",
    "git commit -m x; git reset": "in your commit",
    "git reset && git add -u": "in your commit",
    "git reset && git restore src": "rescue allow",
    "git reset && git clean -fd lib": "rescue allow",
}


async def test_folders_lists_and_the_index_are_followed_along_a_script(shared):
    for scripts in (SCRIPTS, WITH_THEIRS_STAGED):
        for script, wanted in scripts.items():
            said = reason(await shell(shared, script))
            assert wanted in said if wanted else not said, script
        shared.machine.git("add", "src", "lib")


OVERWRITES = {
    "git show HEAD:src/auth.py > src/auth.py": "`git show HEAD:src/auth.py > src/auth.py` would discard",
    "cd src && git cat-file -p HEAD:./auth.py >|auth.py 2>/dev/null": "rescue allow",
    "git -C src show HEAD:README.md > lib/new.py": "rescue allow",
    "cd /; git -C ~/app show HEAD:src/auth.py > ~/app/src/auth.py": "rescue allow",
    "cd $X; git show HEAD:src/auth.py > auth.py": "rescue allow",
    'for f in $(git diff --name-only); do git show "HEAD:$f" > $f; done': "rescue allow",
    "git show HEAD:README.md > README.md": "",
    "git show HEAD:src/auth.py; git show HEAD:src/auth.py >> src/auth.py 2>&1": "",
    "git -C src show HEAD:src/auth.py > auth.py": "",
    "mkdir -p old/src; git show HEAD:src/auth.py > old/src/auth.py": "",
    "cd $X; git show HEAD:src/auth.py > ~/auth.py": "",
    'git show HEAD:$f > $out; git show HEAD:src/auth.py > "$(mktemp)"': "",
}
REVERSALS = {
    "git apply -R ../theirs.patch": "rescue allow",
    "cd src; git apply --rev --stat --apply ../../mine.patch ../../theirs.patch": "rescue allow",
    "git apply -R -p 2 --directory src ../theirs.patch": "rescue allow",
    "git apply -R ../from.patch": "rescue allow",
    "git apply -R ../to.patch": "rescue allow",
    "git diff | git apply -R": "rescue allow",
    "git apply -R $patch": "rescue allow",
    "git diff > ../mine.patch && git apply -R ../mine.patch": "rescue allow",
    "git apply -R --check ../mine.patch && git apply -R --whitespace fix ../mine.patch": "",
    "git apply -R -p2 --directory=docs ../theirs.patch": "",
    "git apply ../theirs.patch; git apply -R --check ../theirs.patch; git diff | git apply -R --cached": "",
}


async def test_an_old_version_or_a_reversed_patch_over_their_file_is_a_discard(shared):
    ana, rename = shared.machine, "diff --git a/{0} b/{1}\nrename from {0}\nrename to {1}\n"
    write(ana.home / "theirs.patch", ana.git("diff", "src") + "\n")
    write(ana.home / "mine.patch", ana.git("diff", "README.md") + "\n")
    write(ana.home / "from.patch", rename.format("lib/new.py", "a.py"))
    write(ana.home / "to.patch", rename.format("a.py", "lib/new.py"))
    before = state_of(ana)
    for script, wanted in (OVERWRITES | REVERSALS).items():
        said = reason(await shell(shared, script))
        assert wanted in said if wanted else not said, script
    assert state_of(ana) == before


async def test_the_copy_of_their_stashed_work_outlasts_the_stash(shared):
    ana, before = shared.machine, state_of(shared.machine)
    assert "rescue allow" in reason(await shell(shared, "git stash -u"))
    ana.git("stash", "-u")
    assert await shell(shared, "git stash clear") is None
    ana.git("stash", "clear")
    ana.git("gc", "-q", "--prune=now")
    await restore(ana.repo, (await copies.list_copies(ana.repo))[0], ())
    assert state_of(ana) == before


async def test_a_file_is_theirs_only_if_they_edited_it_since_it_was_last_clean(shared):
    repo = shared.machine.repo

    async def change(session, text, **how):
        await shared.hook(edit(repo, "src/auth.py", session) | {"hook_event_name": "PreToolUse"}, **how)
        await shared.hook(edit(repo, "src/auth.py", session) | {"hook_event_name": "PreToolUse"}, **how)
        write(repo / "src/auth.py", text)
        await shared.hook(edit(repo, "src/auth.py", session), **how)
        return reason(await shell(shared, "git add src", "claude-code", session_id="me"))

    assert "yours too" in await change("me", "both\n")
    shared.machine.git("commit", "-qam", "Theirs")
    assert await change("me", "mine\n") == ""
    assert "yours too" in await change("other", "both again\n", parent=os.getppid())


async def test_work_that_was_put_aside_is_theirs_again_when_it_returns(shared):
    ana = shared.machine

    async def is_guarded():
        await shared.overlaps()  # Waits for a scan.
        return "rescue allow" in reason(await shell(shared, "git restore src/auth.py"))

    assert await is_guarded()
    ana.git("stash")
    assert not await is_guarded()
    write(ana.repo / "src/auth.py", "a person's\n")
    assert not await is_guarded()
    ana.git("restore", ".")
    ana.git("stash", "pop")
    assert await is_guarded()


@pytest.mark.parametrize("path", ["src/auth.py", "lib/new.py"])
async def test_work_that_has_moved_is_still_theirs(shared, path):
    await shared.overlaps()
    (shared.machine.repo / path).rename(shared.machine.repo / "moved.py")
    await shared.overlaps()
    assert "rescue allow" in reason(await shell(shared, "git clean -f moved.py"))


@pytest.mark.parametrize(
    ("command", "is_refused"),
    [
        ("git mv -f src/db.py src/auth.py", True),
        ("git mv -f other/auth.py src", True),
        ("git mv -f README.md src", False),
        ("git mv src/db.py src/auth.py", False),
    ],
)
async def test_a_forced_move_onto_their_file_is_refused(shared, command, is_refused):
    assert bool(await shell(shared, command)) == is_refused


@pytest.mark.parametrize("phase", ["complete", "start"])
async def test_uncommitted_work_is_still_theirs_after_its_task(shared, phase):
    await shared.agent(parent=os.getppid(), phase=phase, intent="Next")
    assert not shared.services.sessions.of(shared.services.agents.in_conversation("other"))[
        await shared.project()
    ].edited
    assert "rescue allow" in reason(await shell(shared, "git restore src/auth.py"))


async def test_names_are_compared_in_one_unicode_form(shared):
    write(shared.machine.repo / "cafe\u0301.py", "theirs\n")
    await shared.hook(edit(shared.machine.repo, "cafe\u0301.py", "other"), parent=os.getppid())
    assert "rescue allow" in reason(await shell(shared, "git clean -f 'caf*'"))
    assert await shell(shared, "git add cafe\u0301.py") is None


async def test_status_names_their_files_declared_ones_too(shared):
    await shared.agent(client="third", intent="Store", files=["src/db.py", "docs"])
    write(shared.machine.repo / "docs/a.md", "a")
    told = context(await shell(shared, "git status -s", event="PostToolUse")).partition("share this checkout")[2]
    assert ("lib/new.py, src/auth.py" in told, "docs/a.md" in told, "db.py" in told, "README" in told) == (1, 1, 0, 0)


async def test_who_is_asked_and_the_modes(shared):
    assert decision(await shell(shared, "git stash", "claude-code")) == "ask"
    assert decision(await shell(shared, "git stash", "claude-code", permission_mode="bypassPermissions")) == "deny"
    assert decision(await shell(shared, "git stash", permission_mode="default")) == "deny"
    listed = {"command": ["bash", "-lc", "git clean -f"], "workdir": "lib"}
    assert decision(await shell(shared, "", tool_input=listed)) == "deny"
    write(shared.machine.repo / ".brain/config.toml", 'git_guard = "warn"')
    assert await shell(shared, "git stash") is None
    assert "rescue restore" in context(await shell(shared, "git stash", event="PostToolUse"))
    write(shared.machine.repo / ".brain/config.toml", 'git_guard = "off"')
    assert await shell(shared, "git stash") is None
    assert await shell(shared, "git status", event="PostToolUse") is None


async def test_an_allowed_discard_runs_once_and_is_undone_byte_for_byte(shared):
    ana, repo, git_guard = shared.machine, shared.machine.repo, shared.services.git_guard
    (ana.home / ".gitconfig").write_text("[core]\nautocrlf = input\n[filter 'x']\n".replace("'", '"') + "clean = rev\n")
    write(repo / ".git/info/attributes", "*.bin filter=x\n")
    write(repo / ".git/info/exclude", "*.env\n")
    ana.git("add", "src/auth.py")
    odd = {"src/auth.py": b"a\r\nb\n", "a.bin": b"\0abc\n", 'q"\n\\\udcff': b"odd", "secret.env": b"1"}
    for path, content in odd.items():
        (repo / path).write_bytes(content)
    (repo / "a.bin").chmod(0o750)
    (repo / "link").symlink_to("nowhere")
    (repo / "src/db.py").unlink()
    command = "git reset -q --hard && git clean -qfdx"
    copy = re.search(r"allow (\w+)", reason(await shell(shared, command)))[1]
    held = git_guard.waiting(copy)
    git_guard.allow(copy, held.address, held.command)
    assert decision(await shell(shared, "git stash")) == "deny"
    write(repo / "lib/new.py", "later\n")
    before = state_of(ana)
    assert [await shell(shared, command, tool_use_id="twice") for _ in range(2)] == [None, None]
    assert decision(await shell(shared, command)) == "deny"
    fresh = (await copies.list_copies(repo))[0]
    await trio.run_process(command, shell=True, cwd=repo, env=ana.env)

    write(repo / "secret.env", "newer")
    _, previous = await restore(repo, fresh, ())
    assert state_of(ana) == before
    await restore(repo, previous, ["secret.env"])
    assert (repo / "secret.env").read_text() == "newer"
    (repo / "lib").rename(ana.home / "outside")
    (repo / "lib").symlink_to(ana.home / "outside")
    with pytest.raises(BrainNetError, match="in the way"):
        await restore(repo, fresh, ())


@pytest.mark.slow
async def test_a_slow_copy_holds_the_command_and_serves_the_retry_unless_a_file_has_changed(shared):
    git = SlowGit(shared.machine)

    async def stash_while_git_is_slow():
        with git.stalled():
            return reason(await shell(shared, "git stash"))

    async def judged():
        (verdict,) = shared.services.git_guard._late.values()
        await verdict.done.wait()

    assert "Retry" in await stash_while_git_is_slow()
    await judged()
    assert "rescue allow" in await stash_while_git_is_slow()
    assert "Retry" in await stash_while_git_is_slow()
    await judged()
    write(shared.machine.repo / "src/auth.py", "changed meanwhile\n")
    assert "Retry" in await stash_while_git_is_slow()


async def test_what_cannot_be_copied_is_said(shared, monkeypatch):
    monkeypatch.setattr(copies, "IGNORED_MAX", (10, 3))
    write(shared.machine.repo / ".gitignore", "big\n")
    write(shared.machine.repo / "big", "four")
    assert "LACKS 1 file that could not be copied: big" in reason(await shell(shared, "git clean -fdx"))
    write(shared.machine.repo / ".git/index", "broken")
    assert "could not check" in reason(await shell(shared, "git stash"))


async def test_scripts_and_aliases_are_read_off_the_event_loop(shared, monkeypatch):
    threads, parse = [], invocations.parse
    monkeypatch.setattr(invocations, "parse", lambda *given: threads.append(threading.get_ident()) or parse(*given))
    assert "rescue allow" in reason(await shell(shared, "git -c alias.wipe='reset --hard' wipe"))
    assert len(threads) == 2
    assert threading.get_ident() not in threads


async def test_claude_codes_powershell_tool_is_judged_like_its_shell(shared):
    script = r"if ($true) { git checkout -- src\auth.py }"
    assert "rescue allow" in reason(await shell(shared, script, "claude-code", tool_name="PowerShell"))
