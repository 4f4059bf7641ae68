"""Rescue copies: a checkout's uncommitted state, as commits under a private ref.

A copy's tree has `work/` with each file's very bytes, `staged/`, and a manifest. Its id is that tree's,
so one state has one copy. Making it touches neither the work tree nor the index.
"""

import json
import os
import stat
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import trio
from msgspec import Struct
from msgspec.structs import asdict, replace

from node.base import clock
from node.base.errors import BrainNetError
from node.git.checkouts import Checkout
from node.git.running import OFFLINE, git, git_output, git_text
from node.git.status import Stage, Status

REFS = "refs/brain-net/rescue/"
FORMAT = 1
ID_CHARS = 10
COPY_MAX = 50_000, 512 * 1024 * 1024  # Files and bytes. What does not fit is left out, and said to be.
IGNORED_MAX = 2000, 64 * 1024 * 1024  # Lower limits for ignored files, which can mostly be built again.

_SETTINGS = (*OFFLINE, "core.splitIndex=false", "core.sparseCheckout=false", "i18n.commitEncoding=UTF-8")
_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "brain-net"), ("EMAIL", "rescue@brain-net.invalid"))
}


class File(Struct, frozen=True):
    path: str
    blob: str | None = None  # None if the work tree lacked it.
    mode: int = 0  # As `lstat` has it.
    staged: Sequence[Stage] | None = None  # None if nothing was staged.


class Copy(Struct, frozen=True):
    id: str
    made: int
    checkout: str
    head: str
    command: str
    session: str
    files: int
    left_out: int


async def make_copy(
    root: Path, status: Status, first: Iterable[str], ignored: Iterable[str], command: str, session: str
) -> tuple[Copy, list[str]]:
    """Make a copy, and return it with the paths that did not fit. The paths in `first` get room first."""
    wanted = list(dict.fromkeys([*first, *status.changes]))
    with tempfile.TemporaryDirectory(prefix="brain-net-") as scratch:
        modes, left_out = await trio.to_thread.run_sync(_choose, root, wanted, sorted(set(ignored) - set(wanted)))
        blobs = await _store(root, {path: mode for path, mode in modes.items() if mode}, Path(scratch))
    files = [File(path, blobs.get(path), modes[path], status.staged.get(path)) for path in sorted(modes)]
    copy = Copy("", clock.now_ms(), str(root), status.head, command, session, len(files), len(left_out))
    return await _commit(root, copy, files, left_out), left_out


async def copy_contents(
    checkout: Checkout, contents: Mapping[str, tuple[int, bytes]], command: str, session: str
) -> Copy:
    """Make a copy of files that are no longer on the disk, from their modes and bytes. The checkout may be gone too."""
    folder = checkout.root if os.path.exists(checkout.root / ".git") else checkout.repository
    files, store = [], ("hash-object", "-w", "--no-filters", "--stdin")
    for path, (mode, data) in sorted(contents.items()):
        files.append(File(path, await _word(folder, *store, stdin=data), mode))
    head = await git_text(folder, "rev-parse", "--quiet", "--verify", "HEAD")
    copy = Copy("", clock.now_ms(), str(checkout.root), head, command, session, len(files), 0)
    return await _commit(folder, copy, files, [])


async def _commit(folder: Path, copy: Copy, files: list[File], left_out: list[str]) -> Copy:
    """Store a copy whose files' blobs are in the repository, and return it with its id."""
    manifest = {"format": FORMAT, "checkout": copy.checkout, "head": copy.head, "left_out": sorted(left_out)}
    data = json.dumps(manifest | {"files": list(map(asdict, files))}).encode()
    listing = await _word(folder, "hash-object", "-w", "--no-filters", "--stdin", stdin=data)
    entries = [f"100644 {listing}\tmanifest.json", *(entry for file in files for entry in _entries(file))]
    with tempfile.TemporaryDirectory(prefix="brain-net-") as scratch:
        env = {"GIT_INDEX_FILE": os.path.join(scratch, "index"), **_IDENTITY}
        await _word(folder, "update-index", "-z", "--index-info", stdin=os.fsencode("\0".join([*entries, ""])), env=env)
        tree = await _word(folder, "write-tree", env=env)
        copy = replace(copy, id=tree[:ID_CHARS])
        if earlier := await list_copies(folder, copy.id):
            return earlier[0]
        message = f"brain-net rescue copy\n\n{json.dumps(asdict(copy))}\n".encode()
        parent = ("-p", copy.head) if copy.head else ()
        commit = await _word(folder, "commit-tree", "--no-gpg-sign", *parent, tree, stdin=message, env=env)
        await _word(folder, "update-ref", REFS + copy.id, commit, env=env)
    return copy


async def list_copies(root: Path, only: str = "") -> list[Copy]:
    """List the copies of all the repository's worktrees, the newest first."""
    copies = []
    for line in (await git_output(root, "for-each-ref", "--format=%(contents:body)", REFS + only)).splitlines():
        try:
            copies.append(Copy(**json.loads(line)))
        except (ValueError, TypeError):
            continue  # A blank line, or a ref that is not ours.
    return sorted(copies, key=lambda copy: -copy.made)


async def find_copy(root: Path, prefix: str) -> Copy:
    found = [copy for copy in await list_copies(root) if prefix and copy.id.startswith(prefix)]
    if len(found) != 1:
        problem = "More than one rescue copy starts with" if found else "This repository has no rescue copy"
        raise BrainNetError(f"{problem} `{prefix}`. `brain-net rescue list` shows them.")
    return found[0]


async def read_copy(root: Path, copy: Copy) -> tuple[list[File], list[str]]:
    """Return a copy's files, and the paths that were left out of it."""
    try:
        manifest = json.loads(await git(root, "cat-file", "blob", f"{REFS}{copy.id}:manifest.json") or b"")
        if manifest["format"] != FORMAT:
            raise BrainNetError(f"The copy {copy.id} is in a newer format. Upgrade brain-net.")
        return [File(**file) for file in manifest["files"]], manifest["left_out"]
    except (ValueError, TypeError, KeyError):
        raise BrainNetError(
            f"The copy {copy.id} is damaged. `git ls-tree -r {REFS}{copy.id}` shows the rest."
        ) from None


async def delete_copies(root: Path, copies: Sequence[Copy]) -> None:
    await git_output(
        root, "update-ref", "--stdin", stdin="".join(f"delete {REFS}{copy.id}\n" for copy in copies).encode()
    )


def _choose(root: Path, wanted: list[str], ignored: list[str]) -> tuple[dict[str, int], list[str]]:
    """Choose what fits in a copy. Return each chosen file's mode (0 if it is missing), and the paths left out."""
    modes, left_out = {}, []
    for paths, (files, room) in ((wanted, COPY_MAX), (ignored, IGNORED_MAX)):
        for path in paths:
            try:
                found = os.lstat(root / path)
            except (FileNotFoundError, NotADirectoryError):
                modes[path] = 0
                continue
            is_file = stat.S_ISREG(found.st_mode) and os.access(root / path, os.R_OK)
            if stat.S_ISDIR(found.st_mode) and not os.path.lexists(root / path / ".git"):
                modes[path] = 0  # A folder has taken the file's place.
            elif (is_file or stat.S_ISLNK(found.st_mode)) and files and found.st_size <= room:
                modes[path], files, room = found.st_mode, files - 1, room - found.st_size
            else:
                left_out.append(path)
    return modes, left_out


async def _store(root: Path, modes: dict[str, int], scratch: Path) -> dict[str, str]:
    lines = []
    for number, (path, mode) in enumerate(modes.items()):
        source = root / path
        if stat.S_ISLNK(mode):  # Git would follow it.
            source = scratch / str(number)
            source.write_bytes(os.fsencode(os.readlink(root / path)))
        escaped = os.fsencode(source).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
        lines.append(b'"' + escaped + b'"\n')
    blobs = await git_output(root, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=b"".join(lines))
    return dict(zip(modes, blobs.decode().split(), strict=True))


def _entries(file: File) -> list[str]:
    entries = [f"{mode} {blob}\tstaged/{stage}/{file.path}" for mode, blob, stage in file.staged or ()]
    mode = "120000" if stat.S_ISLNK(file.mode) else "100755" if file.mode & stat.S_IXUSR else "100644"
    return [*entries, f"{mode} {file.blob}\twork/{file.path}"] if file.blob else entries


async def _word(root: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
    return (await git_output(root, *arguments, stdin=stdin, env=env, settings=_SETTINGS)).decode().strip()
