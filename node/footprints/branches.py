"""Work out the footprints of a clone's unmerged branches. Each is read once for its tip and its base."""

import os
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from node.base import clock
from node.base.text import count, one_line
from node.footprints.bases import ENVIRONMENTS, Bases, find_bases, is_release
from node.footprints.bridges import bridges_to_others, stack_starts
from node.footprints.lineage import Head, Lineage, trace, unpushed_paths
from node.footprints.survey import IGNORE, UNSHALLOW, is_excluded
from node.footprints.terms import Terms
from node.git.diffs import wire_path
from node.git.refs import Ref, Refs, made_here, reflog
from node.git.running import GitFailed
from node.git.scratch import Scratch
from node.symbols.index import PARSED_FILES_MAX, changed_sources, parsed_paths
from protocol.footprints import DORMANT_MS, Change, Footprint, Stack
from protocol.limits import CHANGES_MAX

ACTIVE_MAX = 500  # The newest.
DORMANT_MAX = 50  # The newest of those that change a file which a checkout changes too.
SUBJECTS_MAX = 10
MERGE_QUEUES = ("gh-readonly-queue/", "mergify/merge-queue/")  # They only repeat other branches.


class Branch(Struct, eq=False):
    ref: Ref
    lineage: Lineage
    is_own: bool  # A local branch with commits that were made here. Any other is a copy of somebody's pushed work.
    paths: set[str]  # Those that it changes.
    subjects: tuple[str, ...] = ()  # Of its newest commits. They never leave the machine.
    counted_files: int = 0  # How many of its changed files the `ignore` setting leaves in.
    footprint: Footprint = Footprint()
    compared_with: object = None  # The others' bases and shared commits when the footprint was last made.


class Branches:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.unmerged: dict[str, Branch] = {}  # By full name.
        self.gaps: list[str] = []  # What was not looked at, each with its remedy.
        self.is_read = False  # Whether every branch has been looked at once.
        self._history = terms.history
        self._bases = Bases({})
        self._traced: dict[str, Branch] = {}  # Also those that are merged.
        self._dormant_paths: dict[Ref, set[str]] = {}

    async def refresh(
        self, scratch: Scratch, refs: Refs, checked_out: Collection[str], near: Sequence[Footprint],
        far: Sequence[Footprint] = (), on_change: Callable[[Footprint], None] = lambda _: None,
    ) -> None:  # fmt: skip
        """`near` are the footprints of this clone's checkouts, and `far` those of all others."""
        bases = find_bases(refs, self.terms.base, self.terms.remote)
        if bases != self._bases:
            await self._forget_what_may_have_landed(scratch, bases)
        candidates = sorted(self._candidates(refs, checked_out), key=lambda each: -each[1].committed_at)
        active = [each for each in candidates if clock.now_ms() - each[1].committed_at < DORMANT_MS]
        dormant = await self._dormant_nearby(scratch, candidates[len(active) :], near)
        chosen, failures = dict([*active[:ACTIVE_MAX], *dormant[:DORMANT_MAX]]), list[str]()
        self._traced = {name: branch for name, branch in self._traced.items() if name in chosen}
        for name in self.unmerged.keys() - chosen.keys():
            on_change(self.unmerged.pop(name).footprint)
        for name, ref in chosen.items():
            former = self.unmerged.get(name)
            before = former and former.footprint
            try:
                if (branch := self._traced.get(name)) is None or branch.ref != ref:
                    branch = self._traced[name] = await self._trace(scratch, refs, ref)
                await self._describe(scratch, refs, branch, [*near, *far] if branch.is_own else near)
            except GitFailed as error:
                failures.append(f"The branch {one_line(ref.name, 100)} is not compared. {error}")
                continue
            if branch.footprint.changes:
                self.unmerged[name] = branch
            else:
                self.unmerged.pop(name, None)
            if before is not branch.footprint and (before or branch.footprint.changes):
                on_change(branch.footprint)
        self.gaps, self.is_read = failures[:1], True
        if len(active) > ACTIVE_MAX:
            self.gaps.append(f"Only the newest {ACTIVE_MAX} branches are compared. Run `git fetch --prune`.")
        if large := next((name for name, _ in active if self._is_too_large(name)), None):
            branch_name = one_line(chosen[large].name, 100)
            self.gaps.append(f"Only {CHANGES_MAX:,} changed files of the branch {branch_name} are compared. {IGNORE}")
        lost = sum(name in self._traced and not self._traced[name].lineage.aim for name, _ in active)
        if lost and os.path.exists(scratch.checkout.repository / "shallow"):
            self.gaps.append(f"This shallow clone lacks the base of {count(lost, 'branch')}. {UNSHALLOW}")

    def _is_too_large(self, name: str) -> bool:
        branch = self.unmerged.get(name)
        return branch is not None and branch.counted_files > CHANGES_MAX

    def _candidates(self, refs: Refs, checked_out: Collection[str]) -> list[tuple[str, Ref]]:
        bases, found = self._bases.refs, []
        for name, ref in refs.branches.items() if bases else ():
            if ref.remote:
                is_special = is_release(ref.name) or ref.name in ENVIRONMENTS or ref.name.startswith(MERGE_QUEUES)
                is_work = ref != bases[ref.name] if ref.name in bases else not is_special  # A fork's main may be work.
            else:
                was_deleted = ref.upstream.endswith(f"/{ref.name}") and ref.upstream not in refs.branches
                is_base = ref.tip == self._bases.tip(ref.name) or (ref.name not in bases and is_release(ref.name))
                is_work = not (was_deleted or is_base or ref.name in checked_out or ref.name in ENVIRONMENTS)
            if is_work:
                found.append((name, ref))
        return found

    async def _forget_what_may_have_landed(self, scratch: Scratch, bases: Bases) -> None:
        """Trace a branch again only if the base branches' new commits change one of its files, as merging it would."""
        former, self._bases = self._bases, bases
        traced, self._traced = self._traced, {}
        if former.refs.keys() != bases.refs.keys():
            self._dormant_paths = {}
            return
        changed = set[str]()
        for old, new in ((former.tip(name), bases.tip(name)) for name in bases.refs):
            if not await self._history.precedes(scratch, old, new):
                return
            if old != new:
                changed.update(*(await _paths_by_ref(scratch, [new], [old])).values())
        self._traced = {name: each for name, each in traced.items() if each.lineage.aim and not each.paths & changed}

    async def _dormant_nearby(
        self, scratch: Scratch, dormant: list[tuple[str, Ref]], near: Sequence[Footprint]
    ) -> list[tuple[str, Ref]]:
        """Dormant branches are many and only listed, so one run of git tells which are worth reading."""
        if not (changed := {path for each in near for c in each.changes for path in (c.path, c.origin)}):
            return []
        known = self._dormant_paths
        if new := [ref for _, ref in dormant if ref not in known]:
            found = await _paths_by_ref(scratch, [r.tip for r in new], [base.tip for base in self._bases.refs.values()])
            known = known | {ref: found.get(ref.tip, set()) for ref in new}
        self._dormant_paths = {ref: known[ref] for _, ref in dormant}
        return [(name, ref) for name, ref in dormant if not changed.isdisjoint(known[ref])]

    async def _trace(self, scratch: Scratch, refs: Refs, ref: Ref) -> Branch:
        upstream = refs.branches.get(ref.upstream)
        lineage = await trace(scratch, self._bases, Head(ref.tip, ref.name, not ref.remote, upstream))
        if not lineage.commits:
            return Branch(ref, lineage, False, set())
        is_copy = refs.cloned or (upstream and upstream.name == ref.name)
        is_own = not ref.remote and (not is_copy or bool(made_here(await reflog(scratch.checkout, ref.source))))
        if upstream and not is_own:  # The remote-tracking branch stands for it, and may be newer.
            return Branch(ref, replace(lineage, commits=[]), False, set())
        committed = await self._history.committed(scratch, lineage.start, ref.tip)
        options = ("--no-walk", "--no-show-signature", "--format=%s")
        subjects = (await scratch.run("log", *options, *lineage.commits[:SUBJECTS_MAX], "--")).decode(errors="replace")
        paths = {wire_path(each.path) for each in committed}
        counted = sum(not is_excluded(path, self.terms.ignore) for path in paths)
        return Branch(ref, lineage, is_own, paths, tuple(subjects.splitlines()), counted)

    async def _describe(self, scratch: Scratch, refs: Refs, branch: Branch, others: Sequence[Footprint]) -> None:
        ref, lineage, history = branch.ref, branch.lineage, self._history
        if not lineage.commits:
            return
        footprint = lineage.outline(ref.name, self._bases)
        sharing = {(other.base, other.base_branch, footprint.shared_commit(other)) for other in others}
        if (compared_with := (sharing, branch.is_own and refs.pushed)) == branch.compared_with:
            return
        unpushed = await unpushed_paths(scratch, ref.tip, lineage.base) if branch.is_own else set()

        async def changes_since(tree: str) -> tuple[Change, ...]:
            committed = await history.committed(scratch, tree, ref.tip)
            counted = [each for each in committed if not is_excluded(each.path, self.terms.ignore)]
            view = await history.reader.read(scratch, tree, counted[:CHANGES_MAX])
            if clock.now_ms() - ref.committed_at < DORMANT_MS:
                read = await history.symbols.with_symbols(scratch, tree, changed_sources(committed), view)
                view |= {path: change for path, change in read.items() if change}
            return tuple(replace(view[p], touched=ref.committed_at, is_pushed=p not in unpushed) for p in sorted(view))

        stacks = []
        for start in stack_starts(footprint, others):
            if tree := start if start == ref.tip else await history.tree(scratch, start, lineage.base):
                stacks.append(Stack(bytes.fromhex(start), await changes_since(tree)))
        footprint = replace(footprint, changes=await changes_since(lineage.start), stacks=tuple(stacks))
        bridges = await bridges_to_others(scratch, history, footprint, lineage, others, for_their_files=False)
        sources = parsed_paths({change.path: change for change in footprint.changes})
        is_partial = branch.counted_files > CHANGES_MAX or len(sources) > PARSED_FILES_MAX
        footprint = replace(footprint, bridges=tuple(bridges), is_partial=is_partial)
        branch.footprint = branch.footprint if footprint == branch.footprint else footprint
        branch.compared_with = compared_with


async def _paths_by_ref(scratch: Scratch, tips: list[str], known: list[str]) -> dict[str, set[str]]:
    """The files that each tip's commits change. A commit that several have counts for one of them."""
    options = ("--stdin", "-z", "--name-only", "--no-renames", "--no-show-signature", "--format=%x00%x01%S")
    revisions = "".join(f"{line}\n" for line in (*tips, *(f"^{commit}" for commit in known)))
    found: dict[str, set[str]] = {}
    for entry in (await scratch.run("log", *options, stdin=revisions.encode())).split(b"\0\1")[1:]:
        tip, *names = os.fsdecode(entry).replace("\0\n", "\0", 1).split("\0")
        found.setdefault(tip, set()).update(map(wire_path, filter(None, names)))
    return found
