"""Questions about one clone's commits, each put to git only once."""

from collections.abc import Collection, Hashable
from typing import TypeVar

from node.footprints.changes import ChangeReader
from node.git import diffs
from node.git.diffs import Difference, wire_path
from node.git.running import GitFailed
from node.git.scratch import Scratch
from node.symbols.index import SymbolIndex
from protocol.footprints import Change
from protocol.limits import CHANGES_MAX

K = TypeVar("K")
V = TypeVar("V")

ANSWERS_KEPT = 4096
DIFFS_KEPT = 256


class History:
    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self.reader = ChangeReader(secret)
        self.symbols = SymbolIndex(secret)
        self._ancestry: dict[tuple[str, str], bool] = {}
        self._committed: dict[tuple[str, str], list[Difference]] = {}
        self._between: dict[Hashable, list[Change]] = {}

    def forget_negative_answers(self) -> None:
        """Forget the negative answers about ancestry, because a fetch may have brought the commits that we lacked."""
        self._ancestry = {pair: True for pair, holds in self._ancestry.items() if holds}

    async def precedes(self, scratch: Scratch, older: str, newer: str) -> bool:
        """Whether `older` is `newer` or an ancestor of it. False if this clone lacks either commit."""
        if older == newer or not (older and newer):
            return older == newer
        if (holds := self._ancestry.get((older, newer))) is None:
            holds = await scratch.attempt("merge-base", "--is-ancestor", older, newer) is not None
            _keep(self._ancestry, (older, newer), holds, ANSWERS_KEPT)
        return holds

    async def tree(self, scratch: Scratch, shared: str | None, base: str) -> str:
        """Merge a commit that two checkouts share with one's base, and return the tree. Empty if git cannot.

        Where they conflict, the tree has conflict markers, as it does when git merges several merge bases.
        """
        if shared is None:
            return base
        if await self.precedes(scratch, base, shared):
            return shared
        # With `--stdin`, a conflict is no failure. The answer is whether it was clean, and then the tree.
        answer = await scratch.attempt("merge-tree", "--stdin", "--no-messages", stdin=f"{shared} {base}\n".encode())
        return answer.split(b"\0")[1].decode() if answer else ""

    async def committed(self, scratch: Scratch, tree: str, head: str) -> list[Difference]:
        if tree == head:
            return []
        if (found := self._committed.get((tree, head))) is None:
            found = await diffs.differences(scratch, "diff-tree", "-r", tree, head)
            _keep(self._committed, (tree, head), found, DIFFS_KEPT)
        return found

    async def between(
        self, scratch: Scratch, shared: str | None, older: str, newer: str, paths: Collection[str] | None,
        *, with_new_paths: bool = False,
    ) -> list[Change]:  # fmt: skip
        """List the changes from one base commit to another: to these paths, and perhaps to others.

        The list is empty if git cannot tell.
        """
        question = shared, older, newer, paths if paths is None else frozenset(paths), with_new_paths
        if (changes := self._between.get(question)) is None:
            trees = [await self.tree(scratch, shared, base) for base in (older, newer)]
            try:
                found = await self.committed(scratch, *trees) if all(trees) else []
                wanted = [each for each in found if paths is None or wire_path(each.path) in paths]
                if with_new_paths or not all(each.old.exists and each.new.exists for each in wanted):
                    # The other end of a rename may be any file that was added or deleted.
                    wanted = [*wanted, *(each for each in found if not (each.old.exists and each.new.exists))]
                changes = list((await self.reader.read(scratch, trees[0], wanted[:CHANGES_MAX])).values())
            except GitFailed:  # A partial clone lacks the trees. It may fetch them, so this answer is not kept.
                return []
            _keep(self._between, question, changes, DIFFS_KEPT)
        return changes


def _keep(answers: dict[K, V], question: K, answer: V, limit: int) -> None:
    if len(answers) >= limit:
        del answers[next(iter(answers))]
    answers[question] = answer
