"""Pack a branch's unpushed commits, and its uncommitted files as one more commit. The repository is only read."""

import os
import stat
from pathlib import Path

import trio
from msgspec import Struct

from node.base import clock
from node.base.errors import BrainNetError
from node.base.text import as_utf8, one_line
from node.git.scratch import FILE_MAX_BYTES, Scratch, open_scratch
from node.git.status import FileState, Status, read_status
from node.handoffs import screening
from node.handoffs.evidence import SUBJECT_MAX_CHARS, Commit
from node.handoffs.screening import lines
from node.handoffs.whereabouts import Site
from protocol.codec import encode
from protocol.keys import digest
from protocol.limits import (
    WORK_COMMITS_MAX,
    WORK_MAX_BYTES,
    WORK_NAME_MAX_CHARS,
    WORK_NAMES_MAX,
    WORK_OBJECTS_MAX,
    WORK_UNPACKED_MAX_BYTES,
)
from protocol.work import Contents

MIB = 1024 * 1024
UNCOMMITTED_FILES_MAX = 5000
LARGEST_NAMED = 3

_MESSAGE = b"Uncommitted work, brought by a handoff\n"
_SHRINK = "Push what is committed, or add what is no part of the work to .gitignore, and try again."


class Packed(Struct, frozen=True):
    site: Site
    contents: Contents
    pack: bytes
    files: list[str]
    commits: list[Commit]
    left_out: dict[str, str]  # Each path with the reason.
    is_rewritten: bool  # A secret was taken out of a commit, so it and those after it have new ids.
    fingerprint: str  # The same for as long as the work is.


async def pack_work(site: Site, scratch_folder: Path) -> Packed:
    if site.checkout.git_dir is None:
        raise BrainNetError("This folder is in no git repository, so a handoff cannot bring its work.")
    with open_scratch(site.checkout, scratch_folder) as scratch:
        if not (head := await scratch.word("rev-parse", "-q", "--verify", f"{site.revision}^{{commit}}")):
            raise BrainNetError("This branch has no commit yet. Make one, and try again.")
        tip, left_out = await _commit_uncommitted(scratch, head) if site.is_checked_out else (head, {})
        commits, _ = await _unpushed(scratch, tip)
        versions, sizes = await screening.versions_in(scratch, commits), await _objects(scratch, tip)
        _require_room(sum(sizes.values()), {each.path: sizes[each.blob] for each in versions if each.blob in sizes})
        secrets = await screening.find_secrets(scratch, versions, sizes)
        left_out |= {as_utf8(each.path): reason for each, reason in secrets.items()}
        rewritten = await screening.without_secrets(scratch, commits, secrets)
        new_head, new_tip = rewritten.get(head, head), rewritten.get(tip, tip)
        if (tree := await _tree_of(scratch, new_tip)) == await _tree_of(scratch, new_head):
            new_tip = new_head  # All that was uncommitted has been left out.
        commits, bases = await _unpushed(scratch, new_tip)
        if not commits:
            raise _nothing_to_bring(site, left_out)
        versions, sizes = await screening.versions_in(scratch, commits), await _objects(scratch, new_tip)
        pack = await scratch.run("pack-objects", "-q", "--stdout", stdin=lines(sizes))
        described = await _described(scratch, new_head)
    if len(pack) > WORK_MAX_BYTES:
        problem = f"Compressed, the work is {len(pack) / MIB:.1f} MiB, and the limit is {WORK_MAX_BYTES // MIB} MiB."
        raise _too_large(problem, {each.path: sizes[each.blob] for each in versions if each.blob in sizes})
    files = sorted({as_utf8(each.path) for each in versions})
    contents = Contents(
        new_tip, tuple(bases), len(pack), len(described), new_tip != new_head,
        len(files), _first_names(files), len(left_out), _first_names(sorted(left_out)),
    )  # fmt: skip
    fingerprint = digest(encode([new_head, tree, bases, left_out])).hex()
    return Packed(site, contents, pack, files, described, left_out, new_head != head, fingerprint)


async def _commit_uncommitted(scratch: Scratch, head: str) -> tuple[str, dict[str, str]]:
    """Return a commit of the work tree on top of `head`, and what git cannot put in one."""
    root = scratch.checkout.root
    status = await read_status(root, in_submodules=True)
    if len(status.changes) > UNCOMMITTED_FILES_MAX:
        raise BrainNetError(f"Over {UNCOMMITTED_FILES_MAX} files are uncommitted. {_SHRINK}")
    present, gone, left_out = await trio.to_thread.run_sync(_sort_changes, root, status)
    if not (present or gone):
        return head, left_out
    _require_room(sum(present.values()), present)
    await scratch.run("read-tree", head)
    for options, paths in ((["--force-remove"], gone), (["--add", "--replace"], list(present))):
        await scratch.run("update-index", *options, "-z", "--stdin", stdin=os.fsencode("\0".join([*paths, ""])))
    tree = (await scratch.run("write-tree")).decode().strip()
    nobody = b"brain-net <handoff@brain-net.invalid> %d +0000" % (clock.now_ms() // 1000)
    person = (await scratch.attempt("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT") or nobody).strip()
    headers = [b"author " + person, b"committer " + person]
    return await screening.write_commit(scratch, tree, [head], headers, _MESSAGE), left_out


def _sort_changes(root: Path, status: Status) -> tuple[dict[str, int], list[str], dict[str, str]]:
    """Return the changed files with their sizes, the deleted ones, and those that cannot go with the reason."""
    present, gone, left_out = {}, [], {}
    for path, state in status.changes.items():
        file = root / path
        if path.startswith(".brain/cards/"):  # Cards travel by themselves.
            continue
        # After `git rm --cached`, a file that is still there but is not listed as untracked is an ignored one.
        is_removed = status.staged.get(path) == [] and FileState.UNTRACKED not in state
        if is_removed or not os.path.lexists(file) or os.path.realpath(file.parent) != str(file.parent):
            gone.append(path)
        elif stat.S_ISLNK(mode := file.lstat().st_mode) or (stat.S_ISREG(mode) and os.access(file, os.R_OK)):
            present[path] = file.lstat().st_size
        elif not stat.S_ISDIR(mode):
            left_out[as_utf8(path)] = "cannot be read"
        elif os.path.lexists(file / ".git"):
            left_out[as_utf8(path)] = "a repository of its own"
        else:  # A folder has taken the file's place.
            gone.append(path)
    return present, gone, left_out


async def _unpushed(scratch: Scratch, tip: str) -> tuple[list[str], list[str]]:
    """Return the commits that no remote has, parents first, and the pushed commits that they build on."""
    listing = await scratch.run("rev-list", "--topo-order", "--reverse", "--boundary", tip, "--not", "--remotes", "--")
    ids = listing.decode().split()
    commits = [id for id in ids if not id.startswith("-")]
    if len(commits) > WORK_COMMITS_MAX:
        raise BrainNetError(f"The work has {len(commits)} commits, and the limit is {WORK_COMMITS_MAX}. Push them.")
    return commits, sorted(id[1:] for id in ids if id.startswith("-"))


async def _objects(scratch: Scratch, tip: str) -> dict[str, int]:
    """Return the size of each object that would go."""
    listing = await scratch.run("rev-list", "--objects", "--no-object-names", tip, "--not", "--remotes", "--")
    if len(ids := listing.decode().split()) > WORK_OBJECTS_MAX:
        raise BrainNetError(f"The work has over {WORK_OBJECTS_MAX} versions of files and folders. {_SHRINK}")
    return await screening.sizes_of(scratch, ids)


async def _described(scratch: Scratch, head: str) -> list[Commit]:
    listing = await scratch.run("rev-list", "--format=%h %s", head, "--not", "--remotes", "--")
    pairs = (line.partition(" ") for line in listing.decode(errors="replace").split("\n")[1::2])
    return [Commit(id, one_line(subject, SUBJECT_MAX_CHARS)) for id, _, subject in pairs]


async def _tree_of(scratch: Scratch, commit: str) -> str:
    return await scratch.word("rev-parse", f"{commit}^{{tree}}")


def _first_names(paths: list[str]) -> tuple[str, ...]:
    return tuple(path[:WORK_NAME_MAX_CHARS] for path in paths[:WORK_NAMES_MAX])


def _require_room(total: int, sizes: dict[str, int]) -> None:
    if max(sizes.values(), default=0) > FILE_MAX_BYTES:
        raise _too_large(f"A file is over the limit of {FILE_MAX_BYTES // MIB} MiB.", sizes)
    if total > WORK_UNPACKED_MAX_BYTES:
        limit = WORK_UNPACKED_MAX_BYTES // MIB
        raise _too_large(f"The work is {total / MIB:.1f} MiB, and the limit is {limit} MiB.", sizes)


def _too_large(problem: str, sizes: dict[str, int]) -> BrainNetError:
    largest = sorted(sizes, key=lambda path: -sizes[path])[:LARGEST_NAMED]
    named = ", ".join(f"{as_utf8(path)} ({sizes[path] / MIB:.1f} MiB)" for path in largest)
    return BrainNetError(f"{problem} Nothing was sent. The largest: {named}. {_SHRINK}")


def _nothing_to_bring(site: Site, left_out: dict[str, str]) -> BrainNetError:
    named = ", ".join(f"{path} ({left_out[path]})" for path in sorted(left_out)[:WORK_NAMES_MAX])
    return BrainNetError(
        f"The branch {site.branch} has no uncommitted or unpushed work that could go, so the handoff needs none. "
        + (f"Left out: {named}." if named else "If the work is stashed, pop it first.")
    )
