"""Git with an index and an object store of our own, so that nothing is written to the repository."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from node.git.checkouts import Checkout
from node.git.running import OFFLINE, GitFailed, git_output

FILE_MAX_BYTES = 8 * 1024 * 1024  # Larger files are not read.

# Git's plumbing commands ignore most of a user's settings. These override the ones that they do read.
_SETTINGS = (
    *("core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false", "core.untrackedCache=false"),
    *("core.safecrlf=false", "core.ignoreStat=false", "core.fsync=none", "core.fsyncObjectFiles=false"),
    *("core.looseCompression=1", f"core.bigFileThreshold={FILE_MAX_BYTES}", "diff.suppressBlankEmpty=false"),
)


class Scratch:
    def __init__(self, checkout: Checkout, parent: Path, cleanup: ExitStack) -> None:
        self.checkout = checkout
        self.settings: tuple[str, ...] = ()  # Beside those above.
        self.lacks_content = False  # A diff has met a file that this partial clone has not fetched.
        self._parent = parent
        self._cleanup = cleanup

    async def run(self, *arguments: str, stdin: bytes = b"", fine: tuple[int, ...] = (0,)) -> bytes:
        root, settings = self.checkout.root, (*OFFLINE, *_SETTINGS, *self.settings)
        return await git_output(root, *arguments, stdin=stdin, env=self._environment, fine=fine, settings=settings)

    async def attempt(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        try:
            return await self.run(*arguments, stdin=stdin)
        except GitFailed:
            return None

    async def word(self, *arguments: str) -> str:
        """Return the first line that git prints, such as an object's id, or an empty string if git fails."""
        return (await self.attempt(*arguments) or b"").decode().partition("\n")[0]

    def empty_index(self) -> None:
        Path(self._environment["GIT_INDEX_FILE"]).unlink(missing_ok=True)

    @cached_property
    def _environment(self) -> dict[str, str]:
        """Make the store, when git is first run."""
        self._parent.mkdir(exist_ok=True)
        # Unlike `rmtree`, this also deletes git's read-only object files on Windows.
        temporary = tempfile.TemporaryDirectory(dir=self._parent, ignore_cleanup_errors=True)
        folder = Path(self._cleanup.enter_context(temporary))
        (folder / "info").mkdir()
        (folder / "info/alternates").write_bytes(os.fsencode(self.checkout.repository / "objects"))
        index = str(folder / "index")
        return {"GIT_OBJECT_DIRECTORY": str(folder), "GIT_INDEX_FILE": index, "GIT_LITERAL_PATHSPECS": "1"}


@contextmanager
def open_scratch(checkout: Checkout, parent: Path) -> Iterator[Scratch]:
    with ExitStack() as cleanup:
        yield Scratch(checkout, parent, cleanup)
