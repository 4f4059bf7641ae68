"""What a script's git commands would do to others' uncommitted work, and in which checkouts."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

import trio
from msgspec import Struct, field
from msgspec.structs import replace

from node.base.errors import BrainNetError
from node.git.checkouts import Checkout, find_checkout, real_path
from node.git.running import git_text
from node.git.status import comparable, read_status
from node.git_guard.claims import Claim, Owners
from node.git_guard.copies import Copy, make_copy
from node.git_guard.effects import COMMANDS, REMOVAL, Effect, FileState, effects_of
from node.git_guard.invocations import INVOCATIONS_MAX, Invocation, expand_alias
from node.git_guard.reach import cleans_away, reached, suffix_of
from node.syntax.paths import relative_path
from node.syntax.patterns import covers
from node.syntax.shell import PATTERN, UNKNOWN, plain
from node.syntax.wrappers import GIT_READERS

ALIAS_DEPTH_MAX = 8
COMMAND_KEPT_CHARS = 1000


class Hazard(Struct):
    """All that one script would do to others' work in one checkout."""

    checkout: Checkout
    owners: Owners
    swept: set[str] = field(default_factory=set)
    sweeps: list[Invocation] = field(default_factory=list)
    in_reach: set[str] = field(default_factory=set)  # All that the script would stage or commit, whoever's it is.
    discarded: set[str] = field(default_factory=set)
    discards: list[Invocation] = field(default_factory=list)
    all_discarded: set[str] = field(default_factory=set)  # All that the script would discard, whoever's it is.
    worth_a_copy: set[str] = field(default_factory=set)  # Saved in a rescue copy, even if nothing is refused.
    unstaged: set[str] = field(default_factory=set)  # Files that earlier commands of the script unstage.
    causes: list[Invocation] = field(default_factory=list)  # The commands that make a rescue copy necessary.
    copy: Copy | None = None
    left_out: list[str] = field(default_factory=list)

    @property
    def command(self) -> str:
        return "; ".join(map(str, self.discards))

    async def rescue(self, address: str) -> None:
        command, first = "; ".join(map(str, self.causes))[:COMMAND_KEPT_CHARS], sorted(self.worth_a_copy)
        root, status = self.checkout.root, self.owners.status
        self.copy, self.left_out = await make_copy(root, status, first, self.all_discarded, command, address)


def checkout_at(folder: str) -> Checkout | None:
    try:
        found = find_checkout(Path(folder))
    except BrainNetError:
        return None
    return found if found.git_dir else None


def root_of(folder: str) -> str:
    checkout = checkout_at(_nearest(folder))
    return str(checkout.root) if checkout else ""


def in_existing_folders(invocations: Sequence[Invocation]) -> list[Invocation]:
    """Move each command whose folder does not exist yet to the nearest one above, where git finds its checkout.

    Drop the commands that run in a checkout that the script itself makes, which holds nobody's work.
    """
    return [
        replace(each, folder=_nearest(each.folder))
        for each in invocations
        if each.is_lost or os.path.isdir(each.folder) or not each.made or os.path.lexists(f"{each.made}/.git")
    ]


def _nearest(folder: str) -> str:
    while not os.path.isdir(folder) and folder != (parent := os.path.dirname(folder)):
        folder = parent
    return folder


async def without_aliases(invocations: Sequence[Invocation]) -> list[Invocation]:
    found, waiting = [], [(each, 0) for each in invocations]
    for _ in range(2 * INVOCATIONS_MAX):
        if not waiting:
            break
        invocation, depth = waiting.pop(0)
        if invocation.name in COMMANDS or invocation.name in GIT_READERS:
            found.append(invocation)
        elif depth < ALIAS_DEPTH_MAX and (checkout := checkout_at(invocation.folder)):
            alias = dict(invocation.aliases).get(invocation.name.lower())
            alias = alias or await git_text(checkout.root, "config", "--get", f"alias.{invocation.name}")
            meant = await trio.to_thread.run_sync(expand_alias, invocation, alias, str(checkout.root)) if alias else []
            waiting[:0] = [(each, depth + 1) for each in meant]
    return found


def effects_by_folder(invocation: Invocation, known: Collection[Path] = ()) -> list[tuple[Path, Effect]]:
    """Each effect, with the folder that its paths count from. `known` are the roots of checkouts with others' work."""
    found: list[tuple[Path, Effect]] = []
    for effect in effects_of(invocation):
        folder = Path(invocation.folder, effect.folder)
        here = checkout_at(str(folder)) if known and (invocation.is_lost or effect.reaches_others) else None
        others = [each for root in known if here and root != here.root and (each := checkout_at(str(root)))]
        worktrees = [each for each in others if here and each.repository == here.repository]
        nested = [each for each in others if here and each.root.is_relative_to(here.root)]
        if effect.worktree:
            removed = (each for each in [*worktrees, here] if each and _is_named(each, effect.worktree, folder))
            found += ((each.root, effect) for each in removed)
            continue
        if not effect.only_submodules:
            found.append((folder, effect))
        if invocation.is_lost and effect.discards:  # The folder that only a shell could name may be any of them.
            found += ((each.root, effect) for each in {*worktrees, *nested})
        if effect.in_submodules:
            found += ((each.root, effect) for each in nested if each not in worktrees)
        if effect.cleans_checkouts:
            found += ((each.root, replace(REMOVAL, if_cleaned=(folder, effect))) for each in nested)
    return found


def _is_named(worktree: Checkout, word: str, folder: Path) -> bool:
    """Whether `git worktree remove WORD` may mean this one. Git takes a path, or the last names of one."""
    if worktree.git_dir == worktree.repository:
        return False
    pattern = Path(plain(word))
    if UNKNOWN in word or real_path(folder / pattern) == worktree.root:
        return True
    ending = [name for name in pattern.parts if name != ".."]
    if PATTERN in word:
        return bool(ending) and worktree.root.match(os.path.join(*ending))
    return worktree.root.parts[-len(pattern.parts) :] == pattern.parts


def takes_only_named_files(invocation: Invocation) -> bool:
    """Whether it stages or commits files that it names one by one, and nothing else. That is never an accident."""
    effects = effects_by_folder(invocation)
    return bool(effects) and all(
        not (effect.discards or invocation.is_lost) and all(_is_a_plain_file(folder, word) for word in effect.paths)
        for folder, effect in effects
    )


def _is_a_plain_file(folder: Path, word: str) -> bool:
    return bool(suffix_of(word) or os.path.isabs(word)) and os.path.isfile(folder / word)


async def add_effect(hazard: Hazard, invocation: Invocation, folder: Path, effect: Effect) -> None:
    owners, is_lost = hazard.owners, invocation.is_lost
    if not (owners.theirs or owners.left) or _concludes_a_merge(hazard.checkout, effect):
        return
    if effect.if_cleaned and not await cleans_away(*effect.if_cleaned, hazard.checkout.root):
        return
    paths = await reached(effect, folder, owners.status, hazard.unstaged, is_lost=is_lost)
    hit = paths & (owners.theirs if effect.discards else owners.not_to_commit()).keys()
    if effect.unstages:
        hazard.unstaged |= set() if is_lost else paths
        return
    if effect.discards:
        hazard.all_discarded |= paths
        if (worth_a_copy := hit | paths & owners.left) and invocation not in hazard.causes:
            hazard.causes.append(invocation)
        hazard.worth_a_copy |= worth_a_copy
        hit, hits, commands = set() if effect.puts_back else hit, hazard.discarded, hazard.discards
    else:
        hit -= _named(effect, folder, hazard.checkout.root, hit, is_lost=is_lost)
        hazard.in_reach |= paths
        hits, commands = hazard.swept, hazard.sweeps
    hits |= hit
    if hit and invocation not in commands:
        commands.append(invocation)


def reach_of(invocation: Invocation, folder: Path, effect: Effect, root: Path) -> list[str]:
    """Return the files, folders or globs that a command can have taken. Where its words do not tell, that is all."""
    words = [word.removeprefix(":(literal)") for word in effect.paths]
    if effect.unstages:
        return []
    if invocation.is_lost or any(UNKNOWN in word or word.startswith(":") for word in words):
        return ["**"]
    return [path for word in words if (path := relative_path(str(folder / plain(word)), root, root))]


async def displaced(checkout: Checkout, reach: list[str], others: Sequence[Claim]) -> dict[str, list[Claim]]:
    """Return the others' files within this reach that are now staged, or have no uncommitted change."""
    states = {comparable(path): state for path, state in (await read_status(checkout.root)).changes.items()}
    theirs: dict[str, list[Claim]] = {}
    for claim in others:
        for path in claim.written:
            if states.get(path, FileState.STAGED) & FileState.STAGED and any(covers(each, path) for each in reach):
                theirs.setdefault(path, []).append(claim)
    return theirs


def _concludes_a_merge(checkout: Checkout, effect: Effect) -> bool:
    """Whether this commit ends a merge. Git has then staged the files itself, and allows no partial commit."""
    is_plain_commit = not effect.discards and effect.changes is FileState.STAGED
    return is_plain_commit and any(
        os.path.exists(f"{checkout.git_dir}/{name}_HEAD") for name in ("MERGE", "CHERRY_PICK", "REVERT")
    )


def _named(effect: Effect, folder: Path, root: Path, among: set[str], *, is_lost: bool) -> set[str]:
    """Return the files in `among` that the command names one by one, and so does not take by accident."""
    words = (word.removeprefix(":(literal)") for word in effect.paths if UNKNOWN not in word and PATTERN not in word)
    if is_lost:
        suffixes = tuple(f"/{comparable(suffix)}" for word in words if (suffix := suffix_of(word)))
        return {path for path in among if f"/{comparable(path)}".endswith(suffixes)}
    base = real_path(folder)
    paths = (Path(os.path.normpath(base / word)) for word in words)
    named = {comparable(path.relative_to(root).as_posix()) for path in paths if path.is_relative_to(root)}
    return {path for path in among if comparable(path) in named}
