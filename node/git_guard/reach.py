"""Ask git which uncommitted files a command would reach. No lock is taken."""

import glob
import os
import posixpath
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from node.git.checkouts import real_path
from node.git.running import git, git_output
from node.git.status import FileState, Status, git_status
from node.git_guard.effects import EVERYTHING, Effect
from node.syntax.shell import PATTERN, UNKNOWN, plain

PATHSPECS_MAX = 1000  # With more, the command is taken to reach the whole checkout.


async def reached(effect: Effect, folder: Path, status: Status, unstaged: set[str], *, is_lost: bool) -> set[str]:
    """List the files that an effect reaches, from the checkout's root. Any that `status` lacks are ignored files.

    `unstaged` are those that earlier commands of the script take out of the index.
    """
    if effect.if_commit and not await _is_commit(folder, effect.if_commit):
        return set()
    if effect.unless_commit and UNKNOWN not in effect.unless_commit and await _is_commit(folder, effect.unless_commit):
        return set()
    paths = _anywhere(effect.paths) if is_lost else _pathspecs(effect.paths, folder)
    changes = status.changes
    if paths != EVERYTHING:  # If git rejects a pathspec here, it will reject the command too.
        changes = (await git_status(folder, paths) or Status()).changes
    changes = dict(changes)
    for path in unstaged & changes.keys():
        now = FileState.UNSTAGED if path in status.committed else FileState.UNTRACKED
        changes[path] = now | changes[path] if effect.discards else now  # The unstaging may not happen.
    found = {path for path, change in changes.items() if change & effect.changes}
    if effect.patches and not is_lost and (patched := await _patched(folder, effect)) is not None:
        found &= patched
    if effect.others is not None:
        listed = await git(folder, "ls-files", "-z", "--full-name", "--others", *effect.others, "--", *paths)
        found |= {path for path in os.fsdecode(listed or b"").split("\0") if path and not path.endswith("/")}
        found |= {path for path in unstaged & changes.keys() if changes[path] & FileState.UNTRACKED}
    elif effect.source:
        found |= await _held_by(
            folder, effect.source, [path for path in changes if changes[path] & FileState.UNTRACKED]
        )
    return found


async def cleans_away(folder: Path, effect: Effect, nested: Path) -> bool:
    """Whether `git clean` would delete the checkout at this root. Git lists such a one as a folder."""
    paths = _pathspecs(effect.paths, folder)
    listed = await git_output(folder, "ls-files", "-z", "--others", *(effect.others or ()), "--", *paths)
    folders = (path for path in os.fsdecode(listed).split("\0") if path.endswith("/"))
    return any(nested.is_relative_to(real_path(folder / path)) for path in folders)


def suffix_of(word: str) -> str:
    """Return how the path that a word names must end, whatever the folder. Empty if that cannot be told."""
    if re.search(rf"^:|[{UNKNOWN}{PATTERN}*?[\\]", word) or os.path.isabs(word):
        return ""
    return "/".join(name for name in posixpath.normpath(word).split("/") if name not in (".", ".."))


def _anywhere(words: Sequence[str]) -> tuple[str, ...]:
    suffixes = list(map(suffix_of, words))
    if len(words) > PATHSPECS_MAX or not all(suffixes):
        return EVERYTHING
    return tuple(f":(top,glob)**/{suffix}{below}" for suffix in suffixes for below in ("", "/**"))


def _pathspecs(words: Sequence[str], folder: Path) -> tuple[str, ...]:
    """Expand globs as the shell would. A word that only the shell could expand stands for everything."""
    if len(words) > PATHSPECS_MAX or any(UNKNOWN in word for word in words):
        return EVERYTHING
    paths: list[str] = []
    for word in words:
        matches = glob.iglob(plain(word), root_dir=folder) if PATTERN in word else iter(())
        paths += list(islice(matches, PATHSPECS_MAX + 1)) or [plain(word)]
        if len(paths) > PATHSPECS_MAX:
            return EVERYTHING
    return tuple(paths)


async def _is_commit(folder: Path, word: str) -> bool:
    if word == "-" or UNKNOWN in word:
        return True
    if await git(folder, "rev-parse", "--quiet", "--verify", f"{plain(word)}^{{tree}}") is not None:
        return True
    return word[:1].isalnum() and bool(await git(folder, "for-each-ref", "--count=1", f"refs/remotes/*/{word}"))


async def _patched(folder: Path, effect: Effect) -> set[str] | None:
    """The paths in its patches, from the checkout's root. None if they cannot be told yet."""
    files = [plain(word) for word in effect.patches]
    if UNKNOWN in "".join(effect.patch_options) or not all(os.path.isfile(folder / file) for file in files):
        return None
    paths: set[str] = set()
    for direction in ((), ("--reverse",)):  # Each lists one name of a renamed file.
        listed = await git(folder, "apply", "--numstat", "-z", *direction, *effect.patch_options, "--", *files)
        if listed is None:
            return None
        paths |= {line.split("\t", 2)[-1] for line in os.fsdecode(listed).split("\0")}
    return paths


async def _held_by(folder: Path, commit: str, paths: list[str]) -> set[str]:
    if UNKNOWN in commit or not paths:
        return set(paths)
    commit = "@{-1}" if commit == "-" else plain(commit)
    listed = await git(folder, "ls-tree", "-r", "-z", "--full-tree", "--name-only", commit)
    return set(paths) if listed is None else set(paths) & set(os.fsdecode(listed).split("\0"))
