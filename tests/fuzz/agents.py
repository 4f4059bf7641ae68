"""What an agent or its host hands us. None of these readers may raise anything."""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path

import msgspec

from mcp_bridge.hosts.catalogue import DIALECTS, host_of
from mcp_bridge.payloads.edits import edits_in
from mcp_bridge.payloads.parsing import parse_payload
from node.base.text import visible
from node.git_guard.hazards import effects_by_folder
from node.git_guard.invocations import INVOCATIONS_MAX, find_invocations
from node.projects.remotes import project_identity
from node.syntax.shell import PATTERN, UNKNOWN
from protocol.relay_urls import BadRelayUrl, read_relay_url
from tests.support.payloads import FOLDER

FILE = "def add(a, b):\n    return a + b\n\n\nVERSION = 1\n"
NOWHERE = Path(os.devnull)

PAYLOAD_SEEDS = [json.dumps(json.loads(path.read_bytes())).encode() for path in sorted(FOLDER.glob("*/*.json"))]
PATCH_SEEDS = [
    b"*** Begin Patch\n*** Update File: a.py\n@@ def add(a, b):\n-    return a + b\n+    return b\n \n*** End Patch\n",
    b"*** Update File: a.py\r\n*** Move to: b.py\r\n@@\r\n \r\n-VERSION = 1\r\n+VERSION = 2\r\n*** End of File\r\n",
    b"*** Add File: c.py\n+one\n+\n*** Delete File: d.py\n*** Update File: a.py\n@@\n+last\n@@ VERSION = 1\n-\n",
]
SHELL_SEEDS = [
    b"cd ~/a && git -C b -c alias.x=y --work-tree=. reset --hard HEAD~1 || (git clean -fdx -e '*.o' -- s/{a,b})",
    b"git commit -am \"$(cat <<'E'\nDon't\nE\n)\" 2>&1 | tee log; echo `git stash push -u -- a` $((1 << 2))",
    b"for f in a b; do git checkout -- $f; done; D=$(mktemp -d); git clone u $D; pushd $D; git add -A; popd",
    b"sudo -u me env A=1 uv run bash -lc 'eval git restore -SW .'; find . -exec git rm -rf {} \\; | xargs -I% git mv %",
    b"cd $(git rev-parse --show-toplevel); git worktree remove -f w; echo $'git switch -f\\n' | sh; cd -; x=(a) # b",
]
URL_SEEDS = [
    *(b"https://me:pw@www.GitHub.com:443/Acme/Shop.git/", b"git@github.com-work:acme/shop.git", b"[git@h.io:22]:~/a"),
    *(b"gcrypt::ssh://git@[::1]:22/a%20b?x#y", b"https://o.visualstudio.com/DefaultCollection/p/_git/r", b"C:\\a"),
    *(b"git@ssh.dev.azure.com:v3/o/p/r", b"https://h.io/scm/p/r", b"wss://t%2Fk@relay.example.com:8443/brain/"),
]


def hook_payloads(data):
    """Some host is found for it, and whatever is read from it can be stored and quoted in an answer."""
    payload = parse_payload(data)
    dialect = DIALECTS[host_of(payload)]
    if event := dialect.read(payload):
        assert event.conversation == visible(event.conversation) != ""
        texts = [event.folder, event.prompt, event.tool, event.command, event.last_words, *event.reads]
        texts += [each for edit in event.edits for each in (edit.path, edit.added_text, edit.apply(FILE) or "")]
        msgspec.json.encode([dialect.context(event, "".join(texts)), dialect.refuse(event, "no", "no")])


def patches(data):
    """As a patch, it adds no line that it does not hold. As a file, a patch of one line changes only that line."""
    text = data.decode(errors="replace")
    for edit in edits_in({"patch": text}):
        known = {"", *FILE.split("\n"), *(line[1:] for line in text.replace("\r\n", "\n").split("\n"))}
        assert {line.rstrip("\r") for line in (edit.apply(FILE) or "").split("\n")} <= {k.rstrip("\r") for k in known}
    lines = [f"{at} {line}" for at, line in enumerate(text.replace("\r", "").split("\n"))]
    at = len(data) % len(lines)
    (edit,) = edits_in({"patch": f"*** Update File: a\n@@\n-{lines[at]}\n+new\n*** End Patch"})
    assert edit.apply("\n".join([*lines, ""])) == "\n".join([*lines[:at], "new", *lines[at + 1 :], ""])


def shell_commands(data):
    """It hides no command before it; and in quotes, it is one argument and hides none after it."""
    text = data.decode(errors="replace")
    found = find_invocations(f"git stash\n{text}", "/r", "/h")
    assert str(found[0]) == "git stash"
    assert len(found) <= INVOCATIONS_MAX
    for each in found:
        assert str(each) == visible(str(each))
        assert all(effect.paths for _, effect in effects_by_folder(each))
    text = text.replace(UNKNOWN, "").replace(PATTERN, "")
    found = find_invocations(f"git add {shlex.quote(text)}; git stash", "/r")
    assert [(each.name, *each.arguments) for each in found] == [("add", text), ("stash",)]


def remote_urls(data):
    """A project's name is fit to store and show, and no password gets into it. A relay's address round-trips."""
    text = data.decode(errors="surrogateescape")
    if found := project_identity([("remote.origin.url", text)], NOWHERE):
        assert found[0] == visible(found[0])
    if "s3cret" not in text.lower() and text.isprintable():
        found = project_identity([("remote.origin.url", f"https://me:s3cret{text}x@example.com/a/b.git")], NOWHERE)
        assert found in (("example.com/a/b", "origin"), None)
    with suppress(BadRelayUrl):
        url = read_relay_url(text)
        try:
            assert read_relay_url(url.with_token()) == url
        except BadRelayUrl as error:
            raise AssertionError("what we wrote was refused") from error
