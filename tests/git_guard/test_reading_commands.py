import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from node.git_guard.hazards import effects_by_folder
from node.git_guard.invocations import INVOCATIONS_MAX, find_invocations
from node.syntax.powershell import as_posix_script


def read(script):
    return [f"{'?' if each.is_lost else each.folder} {each}" for each in find_invocations(script, "/r", "/h")]


@pytest.mark.parametrize(
    "script",
    [
        *("make && git reset --hard || true", "a | b\ngit reset --hard &", "(cd x); git reset --hard # tidy"),
        *('echo "$(git reset --hard)"', "echo `git reset --hard`", "cat <(git reset --hard)", "{ git reset --hard; }"),
        *("bash -lc 'git reset --hard'", "sh -c \"sh -c 'git reset --hard'\"", "eval git reset --hard"),
        *("A=1 B='x y' git reset --hard", "env -u A B=1 command git reset --hard", "G=git; $G reset --hard"),
        *("sudo -u me time -p timeout -s 9 5 git reset --hard", "/usr/bin/git -c a=b --no-pager reset --hard"),
        *("g\\it 're'set \\\n --ha\\\nrd", "git >log reset 2>&1 --hard", "if x; then ! git reset --hard; fi"),
        *("bash <<'E'\ngit reset --hard\nE", "echo git reset --hard | sh", "cat <<E\n$(git reset --hard)\nE"),
        *("cat <<-E; x\n\tit's\n\tE\ngit reset --hard", "echo $((1 << 2))\ngit reset --hard"),
        *("uv -q run --with x git reset --hard", "poetry run git reset --hard", "conda run -n a git reset --hard"),
        *("direnv exec . git reset --hard", "mise exec a@1 -- git reset --hard", "C='git reset --hard'; $C"),
        *("f() { git reset --hard; }; f", "function f () {\n git reset --hard\n}\nf", "f()(git reset --hard); f"),
        *("cat <<EOF > a; git reset --hard\ntext\nEOF", "rtk git reset --hard", "op run -- /bin/git reset --hard"),
        *("nix develop -c bash -c 'git reset --hard'", "cmd /c git reset --hard"),
        *("pwsh -Command 'if ($x) {git reset --hard}'",),
        *("pushd a; popd; git reset --hard", "cd a; cd -; git reset --hard", "case x in a) git reset --hard;; esac"),
    ],
)
def test_a_command_is_found_however_it_is_written(script):
    assert read(script) == ["/r git reset --hard"]


@pytest.mark.parametrize(
    "script",
    [
        *("echo 'git reset --hard'", 'grep "a; git reset --hard" f', "ls # ; git reset --hard", "echo git stash"),
        *("cat <<'E'\n$(git stash)\ngit stash\nE", "cat >f <<E\ngit stash\nE", "command -v git stash"),
        *("uv run echo git stash", "uv add git stash", "rtk 'git stash'", "ssh box git stash", "man git stash"),
        *("a=(git stash)", 'echo "\\$(git stash)"', "sh run.sh git stash", "git --help stash", "digit stash"),
    ],
)
def test_a_mention_is_none(script):
    assert read(script) == []


@pytest.mark.parametrize(
    ("script", "found"),
    [
        (r"git checkout -- src\auth.py 2>$null | Out-Null", "/r git checkout -- src/auth.py"),
        (r'& "C:\Program Files\Git\cmd\git.exe" stash', "/r git stash"),
        ("try { git reset `\r\n  --hard } catch {}", "/r git reset --hard"),
        ("$null = git stash drop stash@{0}", "/r git stash drop 'stash@{0}'"),
        (r"$d = 'a\b'; Set-Location -Path $d; git stash", "/r/a/b git stash"),
        (r'Push-Location "$env:HOME\x"; git stash', "/h/x git stash"),
        ("git commit -m @'\nDon't\ngit stash\n'@ -a", "/r git commit -m 'Don'\"'\"'t\ngit stash' -a"),
        ("<# git stash #> Write-Host 'it''s; git stash' \"`\"; git stash\" # git stash", None),
    ],
)
def test_powershell(script, found):
    assert read(as_posix_script(script)) == ([found] if found else [])


def test_folders_and_arguments():
    assert read("cd a && git -C b -C .. stash; cd ~/x; git stash; D=/d; git --work-tree=$D stash") == [
        *("/r/a git stash", "/h/x git stash", "/d git stash")
    ]
    assert read('cd "$(pwd)"; git stash; cd /r; ls | xargs -n1 git add') == ["? git stash", "/r git add '…'"]
    assert read("git add s/{a,b}.py stash@{0}") == ["/r git add s/a.py s/b.py 'stash@{0}'"]
    assert read("git commit -m \"$(cat <<'E'\nDon't) git stash\nE\n)\" -a") == ["/r git commit -m '…' -a"]


PIECES = [*"'\"`$(){}<>|&;\\\n #=*~-,\0\1é\ud800", "$(", "<<", "E", " git ", "sh -c ", "cd ", "eval ", "xargs ", "-C "]
PIECES += [" commit ", " checkout ", " stash ", " clean ", " worktree ", "--", "-m", "env ", "A=", "$A", "function "]
PIECES += ["for A in ", ";do ", ";done;", " reset ", " clone ", "uv run ", "$(mktemp -d)", " show ", " apply -R "]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text())
def test_any_text_is_read_and_hides_no_command_before_it(text):
    found = find_invocations(f"git stash\n{text}", "/r")
    assert str(found[0]) == "git stash"
    assert as_posix_script(f"git stash\n{text}").startswith("git stash\n")
    assert all(effect.paths for each in found for _, effect in effects_by_folder(each))


@pytest.mark.parametrize(
    "piece",
    ["(", '"$(', "eval ", "env ", "A=$A$A;", "git a;", "cd a;", "a|", "cat <<E\n$(", "{a,", "for a in b c; do "],
)
def test_size_and_depth_are_bounded(piece):
    assert 1 <= len(read("git stash; A=aaaa; " + piece * 20_000)) <= INVOCATIONS_MAX
