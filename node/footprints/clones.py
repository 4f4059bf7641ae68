"""What all worktrees of one clone share: its refs, the answers about its history, and its branches' footprints."""

from pathlib import Path

import trio
from msgspec.structs import astuple

from node.footprints.branches import Branch, Branches
from node.footprints.exchange import OtherWork
from node.footprints.fetching import Fetching
from node.footprints.history import History
from node.footprints.rounds import Rounds
from node.git.checkouts import Checkout
from node.git.refs import Refs, read_refs


class Clone:
    def __init__(self, repository: Path) -> None:
        self.repository = repository
        self.rounds = Rounds()
        self.fetching = Fetching()
        self.branches: Branches | None = None
        self.as_work: list[OtherWork] | None = None  # The unmerged branches. None once they have changed.
        self.problem: str | None = None  # Why the branches could not be read.
        self._history = History(b"")
        self._refs: Refs | None = None
        self._are_refs_stale = True
        self._reading = trio.Lock()

    @property
    def unmerged(self) -> list[Branch]:
        return list(self.branches.unmerged.values()) if self.branches else []

    @property
    def is_read(self) -> bool:
        """Whether the branches have been looked at once. A checkout that cannot be scanned leaves them unread."""
        return bool(self.branches and self.branches.is_read)

    @property
    def gaps(self) -> list[str]:
        return [*filter(None, [self.problem, self.fetching.problem]), *(self.branches.gaps if self.branches else ())]

    def history(self, secret: bytes) -> History:
        if secret != self._history.secret:
            self._history = History(secret)
        return self._history

    def are_current(self, refs: Refs | None) -> bool:
        return refs is self._refs

    def note_ref_change(self) -> None:
        self._are_refs_stale = True

    async def refs(self, checkout: Checkout) -> Refs:
        """They are read once for all worktrees, and stay the same object for as long as they are equal."""
        async with self._reading:
            if self._are_refs_stale or self._refs is None:
                self._are_refs_stale = False
                try:
                    refs = await read_refs(checkout, with_fetched=self.fetching.is_on, outdated=self.fetching.outdated)
                except BaseException:
                    self._are_refs_stale = True
                    raise
                if self._refs is None or astuple(refs) != astuple(self._refs):
                    self._history.forget_negative_answers()
                    self._refs = refs
                    self.rounds.ask()
            assert self._refs is not None
            return self._refs
