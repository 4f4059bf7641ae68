"""Work out one checkout's footprint. After the first scan, only the files that have changed are read again."""

import os
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from node.base.files import stamp
from node.base.text import as_utf8, one_line
from node.footprints.bases import Bases, find_bases
from node.footprints.bridges import bridges_to_others, bridges_to_tips, stack_starts
from node.footprints.changes import View
from node.footprints.fixes import Fixes
from node.footprints.lineage import Head, Lineage, head_of_checkout, trace, unpushed_paths
from node.footprints.terms import Terms
from node.footprints.worktree import DirtyFile, Uncommitted, least_crowded, modified_at, read_uncommitted
from node.git.checkouts import Checkout
from node.git.refs import Refs
from node.git.running import GitFailed, without_filters
from node.git.scratch import Scratch
from node.symbols.index import PARSED_FILES_MAX, changed_sources, parsed_paths
from node.symbols.sources import Source
from node.syntax.patterns import covers
from protocol.footprints import Change, Concern, Footprint, Stack
from protocol.limits import CHANGES_MAX

PATHS_AT_ONCE_MAX = 100  # With more, it is quicker to look at everything.
UNTRACKED_MAX = 5000

SET_BASE = "Name the base branch with `brain-net config base NAME`."
UNSHALLOW = "Run `git fetch --unshallow`."
IGNORE = "Leave generated ones out with `brain-net config ignore GLOBS`, or merge some of the work."


def is_excluded(path: str, ignore: Sequence[str]) -> bool:
    """As in `.gitignore`, a pattern without a slash holds at any depth."""
    if path.startswith((".git/", ".jj/", ".brain/")):
        return True
    for pattern in ignore:
        pattern = (pattern if "/" in pattern.rstrip("/") else f"**/{pattern}").removeprefix("./").strip("/")
        if covers(pattern, path) or covers(f"{pattern}/**", path):
            return True
    return False


class Survey:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.lineage = Lineage()
        self.gaps: list[str] = []  # What was not looked at, each with its remedy.
        self.changed_sources: dict[str, Source | None] = {}  # Since the start of the lineage.
        self.fixes = Fixes()
        self._history = terms.history
        self._refs: Refs | None = None
        self._bases = Bases({})
        self._head = Head("")
        self._status = Uncommitted("", {})
        self._dirty: dict[str, DirtyFile] = {}  # Those that count.
        self._filters: tuple[str, ...] = ()
        self._attributes: object = None
        self._committed_at = 0
        self._unpushed: set[str] = set()
        self._squashed: list[Change] = []
        self._cut_short: dict[str, str] = {}  # Why, by what was cut.
        self._views: dict[str | None, View | None] = {}  # By the shared commit that they start from.

    def is_affected_by(self, refs: Refs) -> bool:
        """Whether the checkout's own branch, a base branch or anything pushed has moved since the last scan."""
        if (former := self._refs) is None or find_bases(refs, self.terms.base, self.terms.remote) != self._bases:
            return True
        return refs.local(self._head.branch) != former.local(self._head.branch) or refs.pushed != former.pushed

    async def refresh(
        self, scratch: Scratch, refs: Refs, paths: Collection[str] | None, others: Sequence[Footprint] = (),
        branches: Sequence[Footprint] = (), concerns: tuple[Concern, ...] = (),
    ) -> Footprint:  # fmt: skip
        """Look again at these files and folders, or with None at everything.

        `branches` are those of this clone. They bring their own bridges, which no teammate needs.
        """
        scratch.settings, branch = self._filters, scratch.checkout.branch()
        has_moved = (ref := refs.local(branch)) and ref.tip != self._status.head and refs is not self._refs
        if paths is None or self._refs is None or has_moved or not await self._look_at_some(scratch, paths):
            paths = None
            await self._look_at_all(scratch)
        if is_stale := paths is None or bool(paths):
            self._choose_dirty(scratch.checkout)
        if paths is None or refs is not self._refs:
            is_stale |= await self._follow_refs(scratch, refs, branch)
        history, lineage = self._history, self.lineage
        footprint = replace(lineage.outline(branch, self._bases), concerns=concerns)
        self._views = {
            start: self._views[start] if start in self._views and not is_stale else await self._view(scratch, start)
            for start in (None, *stack_starts(footprint, [*others, *branches]))
        }
        left_out = [*filter(None, [*self._cut_short.values(), self._missing_base(scratch.checkout)])]
        views = {start: view for start, view in self._views.items() if view is not None}
        listed = {start: tuple(view[path] for path in sorted(view)) for start, view in views.items()}
        changed = {change.origin for change in listed[None]}
        footprint = replace(
            footprint,
            changes=listed[None],
            stacks=tuple(Stack(bytes.fromhex(start), changes) for start, changes in listed.items() if start),
            squashed=tuple(change for change in self._squashed if change.origin in changed),
            is_partial=bool(left_out),
        )
        self.gaps = [*left_out, *(await self._unread_base(scratch) if footprint.changes else ())]
        bridges = await bridges_to_tips(scratch, history, footprint, lineage, others, self._bases)
        bridges += await bridges_to_others(scratch, history, footprint, lineage, others, for_their_files=True)
        return replace(footprint, bridges=tuple(bridges))

    async def _look_at_all(self, scratch: Scratch) -> None:
        scratch.settings = self._filters = await without_filters(scratch.checkout.root)
        status, known = await read_uncommitted(scratch), self._status.dirty
        for path, file in status.dirty.items():
            if (former := known.get(path)) and _is_unchanged(former, file):
                status.dirty[path] = former
        self._status = status

    async def _look_at_some(self, scratch: Scratch, paths: Collection[str]) -> bool:
        if not paths or len(paths) > PATHS_AT_ONCE_MAX:
            return not paths
        try:
            status = await read_uncommitted(scratch, paths)
        except GitFailed:
            return False
        rest = {path: file for path, file in self._status.dirty.items() if not _is_among(path, paths)}
        unmoved, self._status = status.head == self._status.head, Uncommitted(status.head, rest | status.dirty)
        return unmoved

    def _choose_dirty(self, checkout: Checkout) -> None:
        dirty = {p: file for p, file in self._status.dirty.items() if not is_excluded(p, self.terms.ignore)}
        self._cut_short.pop("untracked", None)
        if len(untracked := [path for path, file in dirty.items() if file.is_untracked]) > UNTRACKED_MAX:
            kept, folder = least_crowded(untracked, UNTRACKED_MAX)
            dirty = {p: file for p, file in dirty.items() if not file.is_untracked} | {p: dirty[p] for p in kept}
            self._cut_short["untracked"] = (
                f"Only {UNTRACKED_MAX:,} of the untracked files are compared. Most are in {as_utf8(folder)}/; "
                "add that to .gitignore."
            )
        self._dirty = dirty
        files = (checkout.root / ".gitattributes", *(checkout.repository / n for n in ("config", "info/attributes")))
        attributes = [*map(stamp, files), *(file for path, file in dirty.items() if path.endswith(".gitattributes"))]
        if self._attributes not in (None, attributes):
            self._history.reader.forget()
        self._attributes = attributes

    async def _follow_refs(self, scratch: Scratch, refs: Refs, branch: str) -> bool:
        """Return whether what the work is compared with, or what is pushed of it, has changed."""
        before, former, commit = (self.lineage, self._unpushed), self._refs, self._status.head
        bases, ref = find_bases(refs, self.terms.base, self.terms.remote), refs.local(branch)
        head = head_of_checkout(scratch.checkout, commit, branch, refs.branches.get(ref.upstream) if ref else None)
        if has_moved := (bases, head) != (self._bases, self._head):
            self.lineage = lineage = await trace(scratch, bases, head)
            listing = await scratch.word("rev-list", "-1", "--timestamp", commit) if commit else "0"
            self._bases, self._head, self._committed_at = bases, head, int(listing.partition(" ")[0] or 0) * 1000
            await self.fixes.refresh(scratch, commit)
            self._squashed = await self._history.between(scratch, None, lineage.start, lineage.fork, None)
        if self.lineage.commits and (has_moved or former is None or former.pushed != refs.pushed):
            self._unpushed = await unpushed_paths(scratch, commit, self.lineage.base)
        self._refs = refs
        return (self.lineage, self._unpushed) != before

    async def _view(self, scratch: Scratch, start: str | None) -> View | None:
        history, head = self._history, self._status.head
        tree = await history.tree(scratch, start, self.lineage.base) if start and start != head else start
        if start and not tree:
            return None
        tree = tree or self.lineage.start
        committed = [d for d in await history.committed(scratch, tree, head) if self._counts(d.path)]
        # Tracked files come first, so that untracked ones never push them out.
        tracked = (path for path, file in self._dirty.items() if not file.is_untracked)
        paths = list(dict.fromkeys([*tracked, *(each.path for each in committed), *self._dirty]))
        kept = set(paths[:CHANGES_MAX])
        dirty = {path: file for path, file in self._dirty.items() if path in kept}
        view = await history.reader.read(scratch, tree, [each for each in committed if each.path in kept], dirty)
        if start is None:
            self._cut_short["files"] = _too_many(len(paths), len(parsed_paths(view)))
        pushed, former = {each.path for each in committed} - self._unpushed, self._views.get(start) or {}
        changed = changed_sources(committed, dirty, scratch.checkout.root)
        self.changed_sources = self.changed_sources if start else changed
        for path, change in (await history.symbols.with_symbols(scratch, tree, changed, view)).items():
            # While a file is half typed, what was last known of it stands.
            view[path] = change or replace(view[path], symbols=former[path].symbols if path in former else ())

        def dated(path: str, change: Change) -> Change:
            """A change keeps its time while its content is the same, so that a mere save publishes nothing."""
            touched = dirty[path].modified if path in dirty else self._committed_at
            if (before := former.get(path)) and before.result == change.result:
                touched = min(touched, before.touched)
            elif path not in dirty:
                touched = min(touched, modified_at(scratch.checkout.root / path))
            return replace(change, touched=touched, is_pushed=path in pushed)

        before_rebase = await self._before_rebase(scratch) if start is None else {}
        return dict(list((before_rebase | {path: dated(path, c) for path, c in view.items()}).items())[-CHANGES_MAX:])

    async def _before_rebase(self, scratch: Scratch) -> View:
        """During a rebase, return the changes that the branch had before it, as some are not on the disk yet."""
        if not self.lineage.former_base:
            return {}
        changes = await self._history.between(scratch, None, self.lineage.former_base, self._head.rebasing, None)
        return {c.path: replace(c, touched=self._committed_at) for c in changes if self._counts(c.path)}

    def _counts(self, path: str) -> bool:
        return not is_excluded(path, self.terms.ignore)

    async def _unread_base(self, scratch: Scratch) -> list[str]:
        """A partial clone may lack the trees of the base branch's newer commits."""
        if aim := self.lineage.aim:
            try:
                await self._history.committed(scratch, self.lineage.start, aim.tip)
            except GitFailed:  # Git's reason names an object, so it would be told anew after every fetch.
                return [
                    f"Git cannot read the newer commits of {one_line(aim.name, 100)}, so this work is not compared "
                    "with them. In a partial clone, run `git fetch --refetch --no-filter`."
                ]
        return []

    def _missing_base(self, checkout: Checkout) -> str:
        aim, start = self.lineage.aim, "Committed work is not compared, because"
        if aim and aim.remote and self._bases.is_guess:
            return (
                f"This clone has only {aim.remote}/{aim.name}, so what is pushed there is not compared. "
                f"Run `git remote set-branches {aim.remote} '*'` and `git fetch`. If work is merged into it, run "
                f"`brain-net config base {aim.name}`."
            )
        if aim or not self._head.commit:
            return ""
        if self.terms.base and not self._bases.refs:
            return f"{start} this clone has no branch {', '.join(self.terms.base)}. Fetch it, or mend `base`."
        if not self._bases.refs:
            return f"{start} no base branch was found. {SET_BASE}"
        if os.path.exists(checkout.repository / "shallow"):
            return f"{start} this shallow clone ends before its base branch. {UNSHALLOW}"
        return f"{start} it has no commit in common with {next(iter(self._bases.refs))}. {SET_BASE}"


def _too_many(files: int, sources: int) -> str:
    if files > CHANGES_MAX:
        return f"Only {CHANGES_MAX:,} changed files are compared. {IGNORE}"
    if sources > PARSED_FILES_MAX:
        return f"Broken symbols are sought in only {PARSED_FILES_MAX:,} changed source files. {IGNORE}"
    return ""


def _is_unchanged(former: DirtyFile, now: DirtyFile) -> bool:
    is_same = (former.committed, former.is_untracked, former.stamp) == (now.committed, now.is_untracked, now.stamp)
    return is_same and (now.stamp is not None or not now.size)


def _is_among(path: str, paths: Collection[str]) -> bool:
    while path and path not in paths:
        path = path.rpartition("/")[0]
    return bool(path)
