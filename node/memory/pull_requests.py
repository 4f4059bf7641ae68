"""Find the files that a pull request changes, and the cards about them."""

from pathlib import Path

import trio

from node.base.errors import BrainNetError
from node.base.text import one_line
from node.git.running import git_output, git_text
from node.git.status import comparable, read_status
from node.memory.cards.card_status import Known
from node.memory.cards.spaces import View
from node.memory.recall.briefing import FILES_CONSIDERED_MAX, Briefing
from node.syntax.patterns import covers

COUNTED_MAX = 1000


async def cards_about(briefing: Briefing, view: View, files: list[str]) -> list[Known]:
    """Return the cards that cite any of these files: pitfalls first, and then by priority."""
    found: dict[int, Known] = {}
    for start in range(0, len(files), FILES_CONSIDERED_MAX):
        some = files[start : start + FILES_CONSIDERED_MAX]
        for known in briefing.about(view, some, COUNTED_MAX):
            if any(covers(cited, file) for cited in known.card.files for file in some):  # `[id].ts` is no glob.
                found[known.stored.row] = known
            await trio.lowlevel.checkpoint()
    return sorted(found.values(), key=lambda known: (known.card.kind != "pitfall", known.card.priority))


async def merge_base_with(root: Path, ref: str) -> str:
    named = repr(one_line(ref, 80))
    is_plain = ref.isprintable() and not ref.startswith(("-", "^"))
    commit = await git_text(root, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}") if is_plain else ""
    if not commit:
        raise BrainNetError(f"Git knows no commit {named} here. Name a branch such as origin/main, or fetch it first.")
    if not (merge_base := await git_text(root, "merge-base", commit, "HEAD")):
        raise BrainNetError(f"{named} and HEAD share no commit. In a shallow clone, run `git fetch --unshallow`.")
    return merge_base


async def changed_since(root: Path, commit: str) -> list[str]:
    """Return the paths changed since the commit, committed or not. A renamed file is listed under both its names."""
    committed = await git_output(root, "diff-tree", "-r", "-z", "--name-only", "--no-renames", commit, "HEAD")
    pending = await read_status(root, in_submodules=True)
    paths = {*map(comparable, committed.split(b"\0")), *map(comparable, pending.changes)}
    return sorted(path for path in paths if path and not path.startswith(".brain/cards/"))
