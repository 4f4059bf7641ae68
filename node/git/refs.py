"""Read a clone's branches: its own, those of its remotes, and those that brain-net has fetched."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from node.git.checkouts import Checkout
from node.git.running import git_output, git_text

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"
FETCHED = "refs/brain-net/remotes/"  # Laid out like `refs/remotes/`.
REFLOG_ENTRIES_MAX = 1000

_FIELDS = ("refname", "objectname", "symref", "upstream", "committerdate:unix", "committername")


class Ref(Struct, frozen=True):
    source: str  # Its full name.
    remote: str  # Empty for a local branch.
    name: str
    tip: str
    upstream: str  # The full name of what it pulls from.
    committed_at: int
    committer: str


class Refs(Struct, eq=False, dict=True):
    """Known by identity, so that what follows from one reading is worked out once for all worktrees."""

    branches: dict[str, Ref]  # By full name. A fetched branch stands under its remote-tracking name.
    defaults: dict[str, str]  # Each remote's default branch. Under "" is that of a bare clone.
    cloned: Ref | None = None  # A bare clone's default branch, as far as its remote has it.

    @cached_property
    def pushed(self) -> set[str]:
        return {ref.tip for ref in self.branches.values() if ref.remote}

    def local(self, name: str) -> Ref | None:
        return self.branches.get(HEADS + name)


async def read_refs(checkout: Checkout, *, with_fetched: bool = False, outdated: Mapping[str, str] = {}) -> Refs:
    """`outdated` has the tips that the remote-tracking branches had before the last fetch of ours."""
    format = "--format=" + "%00".join(f"%({field})" for field in _FIELDS)
    folders = (HEADS, REMOTES, FETCHED) if with_fetched else (HEADS, REMOTES)
    listing = await git_output(checkout.root, "for-each-ref", format, *folders)
    branches: dict[str, Ref] = {}
    defaults = await _default_of_a_bare_clone(checkout)
    for line in listing.splitlines():  # As text, U+2028 would end a line.
        source, tip, target, upstream, at, committer = line.decode(errors="replace").split("\0")
        full_name = REMOTES + source.removeprefix(FETCHED) if source.startswith(FETCHED) else source
        remote, _, name = full_name.removeprefix(REMOTES).partition("/")
        if source.startswith(HEADS):
            remote, name = "", source.removeprefix(HEADS)
        if target and remote and name == "HEAD":
            defaults[remote] = target.removeprefix(f"{REMOTES}{remote}/")
        elif at and name and not target and outdated.get(source) != tip:
            ref = Ref(source, remote, name, tip, upstream, int(at) * 1000, committer)
            rivals = filter(None, [branches.get(full_name), ref])
            branches[full_name] = max(rivals, key=lambda each: each.committed_at)
    default = branches.get(HEADS + defaults.get("", ""))
    return Refs(branches, defaults, default and await _as_cloned(checkout, default))


async def reflog(checkout: Checkout, name: str) -> list[tuple[str, str]]:
    """Each commit that a ref has pointed at, with what moved it there, the newest first."""
    options = ("-g", f"-{REFLOG_ENTRIES_MAX}", "--no-show-signature", "--format=%H %gs")
    log = await git_output(checkout.root, "log", *options, name, "--", fine=(0, 128))
    entries = (line.decode(errors="replace").partition(" ") for line in log.splitlines())
    return [(commit, action) for commit, _, action in entries]


def made_here(log: list[tuple[str, str]]) -> list[str]:
    """The commits of a reflog that were made in this clone, and not only fetched or switched to."""
    making = ("commit", "rebase", "cherry-pick", "revert", "am:", "merge")
    return [commit for commit, action in log if action.startswith(making) and not action.endswith("Fast-forward")]


async def _default_of_a_bare_clone(checkout: Checkout) -> dict[str, str]:
    if checkout.git_dir == checkout.repository:
        return {}
    config = await git_output(
        checkout.root, "config", "--get-regexp", r"^(core\.bare|remote\.origin\.url)$", fine=(0, 1)
    )
    if b"core.bare true" not in config or b"remote.origin.url" not in config:
        return {}
    return {"": Checkout(checkout.repository, checkout.repository, checkout.repository).branch()}


async def _as_cloned(checkout: Checkout, ref: Ref) -> Ref:
    """A bare clone keeps no record of its remote, so take a branch without the commits that were last made on it."""
    log = await reflog(checkout, ref.source)
    made = made_here(log)
    before = next((commit for commit, _ in log if commit not in made), f"{made[-1]}^" if made else ref.tip)
    tip = await git_text(checkout.root, "rev-parse", "-q", "--verify", before)
    return replace(ref, remote="origin", tip=tip or ref.tip)
