"""Find where a piece of work begins: the base branch that it is aimed at, its base commit, and its commits that are
not yet merged or squashed."""

import os
import re
import shlex

from msgspec import Struct, field

from node.footprints.bases import ENVIRONMENTS, Bases, is_release
from node.git.checkouts import Checkout
from node.git.diffs import differences
from node.git.refs import FETCHED, HEADS, Ref, made_here, reflog
from node.git.scratch import Scratch
from protocol.footprints import Footprint
from protocol.limits import COMMITS_MAX, PATH_MAX_CHARS

SQUASH_OWN_COMMITS_MAX = 100
SQUASH_BASE_COMMITS_MAX = 500
SQUASH_PATHS_MAX = 100  # They only narrow the search, so some will do.


class Head(Struct, frozen=True):
    """The end of a piece of work. While it and the base branches stay the same, so does the lineage."""

    commit: str  # Empty before the first commit.
    branch: str = ""
    is_local: bool = True
    upstream: Ref | None = None
    merging: str = ""  # During a merge, the commit that is being merged into HEAD.
    rebasing: str = ""  # During a rebase, the branch's tip from before it began.


class Lineage(Struct, frozen=True):
    base: str = ""  # The newest commit of a base branch that the work builds on.
    start: str = ""  # What the work is compared with: the base, or our own commit that was squashed into it.
    aim: Ref | None = None  # The base branch. None if the work has no commit in common with any.
    commits: list[str] = field(default_factory=list)
    fork: str = ""  # The base as git sees it, which knows of no squash.
    former_base: str = ""  # During a rebase, the base that the branch had before it began.
    parent: Ref | None = None  # The unmerged branch of a remote that it is stacked on and pulls from.
    upstream: str = ""  # The name of the branch that it pulls from.
    former_tips: frozenset[str] = frozenset()  # Where a local branch has pointed before,
    rewritten: frozenset[str] = frozenset()  # and the commits made on it that an amend or a rebase has replaced.

    def outline(self, branch: str, bases: Bases) -> Footprint:
        return Footprint(
            branch[:PATH_MAX_CHARS],
            bytes.fromhex(self.base),
            self.aim.name[:PATH_MAX_CHARS] if self.aim else "",
            tuple(map(bytes.fromhex, self.commits)),
            is_aim_known=bool(self.aim) and not bases.is_guess,
            parent=self.parent.name[:PATH_MAX_CHARS] if self.parent else "",
        )

    def pull_command(self) -> str:
        """The command that puts the work on top of the newest state of the branch that it is aimed at."""
        if (aim := self.parent or self.aim) is None:
            return "git pull --rebase"
        if self.start != self.base:  # A plain rebase would replay the commits that were squashed, and conflict.
            onto = aim.name if aim.source.startswith(HEADS) else f"{aim.remote}/{aim.name}"
            fetch = f"{shlex.join(['git', 'fetch', aim.remote])} && " * aim.source.startswith(FETCHED)
            return fetch + shlex.join(["git", "rebase", "--onto", onto, self.start[:12], "--autostash"])
        if aim.remote:
            return shlex.join(["git", "pull", "--rebase", "--autostash", aim.remote, aim.name])
        return shlex.join(["git", "rebase", "--autostash", aim.name])


def head_of_checkout(checkout: Checkout, commit: str, branch: str, upstream: Ref | None) -> Head:
    rebasing = _state(checkout, "rebase-merge/orig-head") or _state(checkout, "rebase-apply/orig-head")
    return Head(commit, branch, True, upstream, _state(checkout, "MERGE_HEAD"), rebasing)


async def trace(scratch: Scratch, bases: Bases, head: Head) -> Lineage:
    aim = await _aim(scratch, bases, head) if head.commit else None
    fork = await scratch.word("merge-base", aim.tip, head.commit, *filter(None, [head.merging])) if aim else ""
    if not (aim and fork):  # No base branch, or a shallow clone that ends before it.
        return Lineage(head.commit, head.commit, fork=head.commit)
    base = start = fork
    commits = await _commits(scratch, head.commit, base)
    # A fix that was picked into a release branch has not been merged by that.
    others = [ref for ref in bases.refs.values() if ref != aim and not (is_release(ref.name) or is_release(aim.name))]
    for candidate in (aim, *others):
        while commits and (squash := await _find_squash(scratch, commits, start, base, candidate.tip)):
            (start, base), aim = squash, candidate
            commits = await _commits(scratch, head.commit, start, base)
    former_base = await scratch.word("merge-base", head.rebasing, base) if head.rebasing else ""
    log = await reflog(scratch.checkout, HEADS + head.branch) if head.is_local else []
    made, parent = made_here(log), None
    upstream = head.upstream if head.upstream and head.upstream.remote and head.upstream.tip not in made else None
    if upstream and upstream.name not in (head.branch, *bases.refs):
        shared = await scratch.word("merge-base", upstream.tip, head.commit)
        parent = upstream if shared in commits or upstream.name in ENVIRONMENTS else None
    pulls_from = head.upstream.name if head.upstream else ""
    former_tips, rewritten = frozenset(tip for tip, _ in log), frozenset(made).difference(commits)
    return Lineage(base, start, aim, commits, fork, former_base, parent, pulls_from, former_tips, rewritten)


async def _aim(scratch: Scratch, bases: Bases, head: Head) -> Ref | None:
    """Choose the base branch that has the most of this work's history."""
    if head.branch in bases.refs or len(bases.refs) <= 1:
        return bases.refs.get(head.branch) or next(iter(bases.refs.values()), None)
    by_source = {ref.source: ref for ref in bases.refs.values()}
    tips = (ref.tip for ref in by_source.values())
    if not (nearest := (await scratch.attempt("merge-base", "--all", head.commit, *tips) or b"").decode().split()):
        return None
    containing = (f"--contains={commit}" for commit in nearest)
    listing = await scratch.run("for-each-ref", "--format=%(refname)", *containing, *by_source)
    holders = [ref for source, ref in by_source.items() if source.encode() in listing.splitlines()]
    if len(holders) > 1:
        origins = await _origins(scratch.checkout, head)
        holders.sort(key=lambda ref: ref.name not in origins and not _is_named_after(head.branch, ref.name))
        # A branch that has the commit only through a merge, as main has those of a release branch, comes last.
        for ref in holders:
            if await _is_on_own_line(scratch, ref, nearest):
                return ref
    return next(iter(holders), None)


async def _is_on_own_line(scratch: Scratch, ref: Ref, commits: list[str]) -> bool:
    """Whether following first parents from the branch's tip leads to one of these commits."""
    newer = (await scratch.run("rev-list", "--first-parent", ref.tip, "--not", *commits)).decode().split()
    return not newer or await scratch.word("rev-parse", "-q", "--verify", f"{newer[-1]}^") in commits


async def _origins(checkout: Checkout, head: Head) -> set[str]:
    """The names of the branches that a local branch pulls from or was made from."""
    if head.upstream and head.upstream.name != head.branch:
        return {head.upstream.name}
    log = await reflog(checkout, HEADS + head.branch) if head.is_local else []
    made = next(filter(None, (re.fullmatch(r"branch: (?:Created from|Reset to) (\S+)", a) for _, a in log)), None)
    if made and made[1] in ("HEAD", "@"):
        switch = re.compile(rf"checkout: moving from (\S+) to {re.escape(head.branch)}")
        made = next(filter(None, (switch.fullmatch(a) for _, a in reversed(await reflog(checkout, "HEAD")))), None)
    names = made[1].split("/") if made else []
    return {"/".join(names[start:]) for start in range(len(names))}  # With and without its remote.


def _is_named_after(branch: str, base: str) -> bool:
    """As `backport-3.1-crash` is after `release/3.1`."""
    version = re.search(r"\d+\.\d+", base)
    return bool(version and re.search(rf"(?<![\d.]){re.escape(version[0])}(?!\d)", branch))


async def unpushed_paths(scratch: Scratch, head: str, base: str) -> set[str]:
    """The files that own commits change which no remote-tracking branch has."""
    options = ("-z", "--name-only", "--no-renames", "--no-show-signature", "--format=", f"-{COMMITS_MAX}")
    listing = await scratch.run("log", *options, head, "--not", base, "--remotes", f"--glob={FETCHED}*", "--")
    return set(map(os.fsdecode, listing.split(b"\0")))


async def _commits(scratch: Scratch, head: str, *known: str) -> list[str]:
    listing = await scratch.run(
        "rev-list", "--topo-order", f"-{COMMITS_MAX}", head, *(f"^{commit}" for commit in known)
    )
    return listing.decode().split()


async def _find_squash(scratch: Scratch, commits: list[str], start: str, base: str, tip: str) -> tuple[str, str] | None:
    """Find our newest commit that was squashed into the base branch. Return it and the squash commit."""
    if tip == base:
        return None
    own = commits[-SQUASH_OWN_COMMITS_MAX:]
    touched = [
        each.path
        for commit in {own[0], own[-1]}
        for each in await differences(scratch, "diff-tree", "-r", start, commit)
    ]
    limit = f"-{SQUASH_BASE_COMMITS_MAX}"
    theirs = await scratch.run("rev-list", "--no-merges", limit, tip, f"^{base}", "--", *touched[:SQUASH_PATHS_MAX])
    if not touched or not theirs:
        return None
    merged = {patch: commit for commit, patch in (await _patch_ids(scratch, theirs.decode().split())).items()}
    whole = await _patch_ids(scratch, [f"{commit} {start}" for commit in own])
    for commit in own:
        if whole.get(commit) in merged:
            return commit, merged[whole[commit]]
    return None


async def _patch_ids(scratch: Scratch, requests: list[str]) -> dict[str, str]:
    """Hash the diff of each "COMMIT" or "COMMIT PARENT". Context lines are left out, since they may have changed."""
    options = ("--stdin", "-r", "-p", "-U0", "--full-index", "--no-ext-diff", "--no-textconv")
    patches = await scratch.attempt("diff-tree", *options, stdin="".join(f"{line}\n" for line in requests).encode())
    listing = await scratch.run("patch-id", "--stable", stdin=with_counts(patches)) if patches else b""
    return {commit: patch for patch, commit in map(str.split, listing.decode().splitlines())}


def with_counts(patches: bytes) -> bytes:
    """Spell out a hunk's count of 1. Without it, an older `patch-id` miscounts, and hashes the next line numbers."""
    header = rb"(?m)^@@ (-\d+)(,\d+)? (\+\d+)(,\d+)? @@"
    return re.sub(header, lambda hunk: b"@@ %b%b %b%b @@" % hunk.groups(b",1"), patches)


def _state(checkout: Checkout, name: str) -> str:
    try:
        id = (checkout.git_dir / name).read_text("utf-8", "replace").partition("\n")[0] if checkout.git_dir else ""
    except OSError:
        return ""
    return id if id.isalnum() else ""
