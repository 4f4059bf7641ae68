"""Read a checkout's changes from git, whole files before and after.

Only plumbing that prints names and blobs is run, so no diff setting, driver or attribute can hide a line. The work
tree is staged in an index and an object store of our own, which leaves the repository untouched.
"""

import os
import shutil
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from unicodedata import normalize

from msgspec import Struct, field

from node.base.errors import BrainNetError
from node.base.text import as_utf8
from node.git.running import git, git_text
from node.git.scratch import FILE_MAX_BYTES
from node.rules.judging import FileChange, as_text

BATCH_FILES = 16  # Read at once, so that memory stays bounded.
RENAME_CANDIDATES_MAX = 5000
RENAMES_FOLLOWED_MAX = 20

_SETTINGS = ("core.splitIndex=false", "core.safecrlf=false", "core.ignoreStat=false", "core.fsync=none")
_RENAMES = ("-M", f"-l{RENAME_CANDIDATES_MAX}")


class DiffEntry(Struct, frozen=True):
    old_path: str
    path: str
    old_blob: str | None
    blob: str | None


class Diff(Struct):
    root: Path
    base: str
    env: dict[str, str]
    entries: list[DiffEntry] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)
    unstaged: list[str] = field(default_factory=list)  # Changed files that git could not read, or refused.

    async def run(self, *arguments: str, stdin: bytes = b"", fine: tuple[int, ...] = (0,)) -> bytes:
        settings = (argument for setting in _SETTINGS for argument in ("-c", setting))
        if (printed := await git(self.root, *settings, *arguments, stdin=stdin, env=self.env, fine=fine)) is None:
            raise BrainNetError(f"`git {arguments[0]}` failed in {self.root}. See whether `git status` works there.")
        return printed

    async def stage_all(self) -> None:
        try:
            await self.run("add", "--all", "--ignore-errors")
        except BrainNetError:  # With status 1, git has only skipped some files. Anything else fails again.
            await self.run("add", "--all", "--ignore-errors", fine=(0, 1))
            left = await self.run("ls-files", "-z", "--modified", "--others", "--exclude-standard")
            files = (path for path in os.fsdecode(left).split("\0") if not os.path.isdir(self.root / path))
            self.unstaged = [normalize("NFC", as_utf8(path)) for path in files]

    async def against(self, commit: str) -> list[DiffEntry]:
        printed = await self.run("diff-index", "--cached", "--raw", "-z", "--no-abbrev", *_RENAMES, commit, "--")
        return _entries(printed)

    async def text_after(self, path: str) -> str:
        return as_text(await git(self.root, "cat-file", "blob", f":0:{path}", env=self.env) or b"")

    async def changes(self, is_wanted: Callable[[DiffEntry], bool]) -> AsyncGenerator[FileChange, None]:
        wanted = list(filter(is_wanted, self.entries))
        blobs = [blob for entry in wanted for blob in (entry.old_blob, entry.blob) if blob]
        listed = await self.run("cat-file", "--batch-check", stdin="\n".join(blobs).encode()) if blobs else b""
        if b" missing" in listed:
            raise BrainNetError("This clone lacks some of the files to compare. Fetch it without --filter.")
        sizes = {words[0]: int(words[2]) for words in map(str.split, listed.decode().splitlines())}
        large = {blob for blob, size in sizes.items() if size > FILE_MAX_BYTES}
        self.too_large += (entry.path for entry in wanted if large & {entry.old_blob, entry.blob})
        wanted = [entry for entry in wanted if not large & {entry.old_blob, entry.blob}]
        for start in range(0, len(wanted), BATCH_FILES):
            batch = wanted[start : start + BATCH_FILES]
            blobs = [blob for entry in batch for blob in (entry.old_blob, entry.blob) if blob]
            printed, end = await self.run("cat-file", "--batch", stdin="\n".join(blobs).encode()), 0
            texts: dict[str | None, str] = {}
            for blob in blobs:
                first = printed.index(b"\n", end) + 1
                texts[blob], end = as_text(printed[first : first + sizes[blob]]), first + sizes[blob] + 1
            for entry in batch:
                yield FileChange(entry.path, entry.old_path, texts.get(entry.old_blob), texts.get(entry.blob))


@asynccontextmanager
async def open_diff(root: Path, *, staged: bool = False, base: str | None = None) -> AsyncIterator[Diff]:
    """Compare the work tree, or the index, with HEAD or with the commit at which HEAD branched off `base`."""
    with tempfile.TemporaryDirectory(prefix="brain-net-") as scratch:
        diff = Diff(root, await _base(root, base), {})
        if not staged:
            printed = await diff.run("rev-parse", "--git-path", "index", "--git-path", "objects")
            index, objects = (root / os.fsdecode(line) for line in printed.splitlines())
            if index.exists():
                shutil.copy2(index, f"{scratch}/index")  # Keeps its time, by which git tells stale entries.
            Path(scratch, "objects", "info").mkdir(parents=True)
            Path(scratch, "objects", "info", "alternates").write_bytes(os.fsencode(objects) + b"\n")
            diff.env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": f"{scratch}/objects"}
            await diff.stage_all()
        diff.entries = await diff.against(diff.base)
        if base is None and (merged := await git_text(root, "rev-parse", "-q", "--verify", "MERGE_HEAD")):
            own = {entry.path for entry in await diff.against(merged)}  # The rest comes from the merged branch.
            diff.entries = [entry for entry in diff.entries if entry.path in own]
        yield diff


async def _base(root: Path, ref: str | None) -> str:
    commit = await git_text(root, "rev-parse", "-q", "--verify", "--end-of-options", f"{ref or 'HEAD'}^{{commit}}")
    if ref is None:
        return commit or await git_text(root, "hash-object", "-t", "tree", "--stdin")
    if not ref or not commit:
        raise BrainNetError(f"There is no commit {ref[:80]!r} here. Fetch it, or name another with --base.")
    if fork := await git_text(root, "merge-base", commit, "HEAD"):
        return fork
    raise BrainNetError(f"HEAD and {ref[:80]} share no commit here. In a shallow clone, run `git fetch --unshallow`.")


def _entries(printed: bytes) -> list[DiffEntry]:
    fields, entries = iter(normalize("NFC", printed.decode(errors="replace")).split("\0")[:-1]), []
    for head in fields:
        old_mode, mode, old_blob, blob, status = head[1:].split()
        old_path = next(fields)
        path = next(fields) if status[0] in "RC" else old_path
        before = old_blob if old_mode[:2] == "10" else None  # Links and submodules have no lines.
        after = blob if mode[:2] == "10" else None
        if (before or after) and status != "U":
            entries.append(DiffEntry(old_path, path, before, after))
    return entries


async def committed_text(root: Path, path: str) -> str | None:
    data = await git(root, "cat-file", "blob", f"HEAD:{path}")
    return None if data is None else as_text(data)


async def committed_name(root: Path, path: str) -> str:
    """Follow a file through the renames in the commits up to HEAD, and return its latest name."""
    for _ in range(RENAMES_FOLLOWED_MAX):
        commit = await git_text(root, "rev-list", "-1", "HEAD", "--", f":(literal){path}")
        printed = await git(root, "diff-tree", "-r", "--raw", "-z", "--no-commit-id", *_RENAMES, commit or "HEAD")
        moves = (entry.path for entry in _entries(printed or b"") if entry.old_path == path != entry.path)
        if (moved := next(moves, None)) is None:
            break
        path = moved
    return path


def text_on_disk(root: Path, path: str) -> str | None:
    """Read a file of this checkout. Return None if it is missing, too large, or linked from outside."""
    file = Path(os.path.realpath(root / path))
    try:
        is_fit = file.is_relative_to(root) and file.is_file() and file.stat().st_size <= FILE_MAX_BYTES
        return as_text(file.read_bytes()) if is_fit else None
    except OSError:
        return None


def is_too_large(root: Path, path: str) -> bool:
    try:
        return (root / path).stat().st_size > FILE_MAX_BYTES
    except OSError:
        return False
