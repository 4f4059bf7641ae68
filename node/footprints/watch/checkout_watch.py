"""Turn the folder events of one checkout into the paths that need another look.

A change is reported at once. If it calls for new watches, it is reported again when they are in place.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import trio

from node.footprints.watch.relevance import OWN_STATE, REFS, SHARED_STATE, WorkFolders
from node.footprints.watch.source import Source
from node.footprints.watch.tree import Tree, parent_of
from node.git.checkouts import Checkout

# Gets the paths to look at again, or None for all. With no path at all, only refs have changed.
OnChange = Callable[[set[str] | None], None]

GATHER_S = 0.05  # Folders often appear in bursts, and one `git check-ignore` can cover them all.


def exists(checkout: Checkout) -> bool:
    git_dir, is_linked = checkout.git_dir, checkout.is_jj_workspace or (checkout.root / ".git").exists()
    return git_dir is not None and is_linked and (git_dir / "HEAD").exists()


class CheckoutWatch:
    def __init__(self, checkout: Checkout, source: Source, on_change: OnChange) -> None:
        self._checkout = checkout
        self._source = source
        self._on_change = on_change
        self._folders = WorkFolders(checkout.root)
        self._work = Tree(checkout.root, source, self._folders.choose, self._hear_work)
        self._git_trees = [
            self._git_tree(checkout.git_dir or checkout.repository, OWN_STATE),
            self._git_tree(checkout.repository, SHARED_STATE),
        ]
        self._index_changed = True
        self._needs_update = trio.Event()

    async def run(self, on_ready: Callable[[], None]) -> None:
        """Return once the checkout is deleted or moved."""
        async with self._source.covering(self._checkout):
            try:
                await self._settle()
                on_ready()
                while True:
                    await self._needs_update.wait()
                    await trio.sleep(GATHER_S)
                    self._needs_update = trio.Event()
                    if not exists(self._checkout):
                        return
                    if (unseen := await self._settle()) != set():
                        self._on_change(unseen)
            finally:
                for tree in (self._work, *self._git_trees):
                    tree.drop("")

    async def _settle(self) -> set[str] | None:
        """Bring the watches up to date, and return where changes may have gone unseen."""
        in_git = set[str]().union(*[await tree.settle() for tree in self._git_trees])
        if any(map(REFS.fullmatch, in_git)):
            self._on_change(set())
        if self._index_changed:
            self._index_changed = False
            changed = await self._folders.read_index()
            self._work.unsettled |= {folder for folder in changed if parent_of(folder) not in changed or not folder}
        folders = await self._work.settle()
        return None if not all(map(REFS.fullmatch, in_git)) or "" in folders else folders

    def _git_tree(self, top: Path, state: re.Pattern[str]) -> Tree:
        async def choose(folders: list[str]) -> set[str]:
            return set(filter(state.fullmatch, folders))

        return Tree(top, self._source, choose, partial(self._hear_git, state))

    def _hear_git(self, state: re.Pattern[str], tree: Tree, path: str) -> None:
        if path and not state.fullmatch(path):
            tree.unsettled.discard(path)
            return
        if path in ("", "index"):
            self._index_changed = True
        if path in ("", "config", "info", "info/exclude"):  # What is ignored may have changed.
            self._work.unsettled.add("")
        self._needs_update.set()
        self._on_change(set() if REFS.fullmatch(path) else None)

    def _hear_work(self, tree: Tree, path: str) -> None:
        folder, _, name = path.rpartition("/")
        if name in (".gitignore", ".git"):  # They decide what is watched at or below their folder.
            tree.unsettled.add(folder)
        if tree.unsettled:
            self._needs_update.set()
        if path in ("", ".git", ".brain", ".brain/config.toml") or name in (".gitignore", ".gitattributes"):
            self._on_change(None)
        else:
            self._on_change({folder if name == ".git" else path})
