"""Set two footprints side by side, leaving out the work that they already share. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from node.footprints.bases import are_aimed_apart
from node.footprints.crossings import Crossings
from node.overlap.conflicts import Level, Verdict, advance, judge, touching
from node.symbols.breakages import Broken, Side, breakages
from protocol.footprints import Change, Footprint

BROKEN_NAMES_MAX = 50  # Of one comparison.
COMPARISONS_KEPT = 16_384

Index = dict[str, list[Change]]


class Comparison:
    def __init__(self, mine: Footprint, theirs: Footprint) -> None:
        self.footprints = mine, theirs
        shared = mine.shared_commit(theirs)
        own, other = ((), ()) if are_aimed_apart(mine, theirs) else (mine.stack(shared), theirs.stack(shared))
        self.is_exact = own is not None and other is not None  # Both have set their shared commits apart.
        self._steps = _index(change for each in (mine, theirs) for bridge in each.bridges for change in bridge.changes)
        self._own = [change for change in (mine.changes if own is None else own) if not self._is_merged(change)]
        self._other = [change for change in (theirs.changes if other is None else other) if not self._is_merged(change)]
        self._theirs = _index(self._other)
        if own is not None and other is None:  # Their changes still include the shared commits. Drop what we know.
            known = {change.result for change in own} | {change.base for change in own if change.base}
            untouched = {change.result for change in mine.changes} - {change.result for change in own}
            self._other = [change for change in self._other if change.result not in (known | untouched) - {b""}]
            self._theirs = _index(self._other)

    @cached_property
    def my_paths(self) -> tuple[str, ...]:
        return tuple(_index(self._own))

    @cached_property
    def their_paths(self) -> tuple[str, ...]:
        return tuple(self._theirs)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        found = (verdict for change in (self._own if self._other else ()) for verdict in self.judge(change))
        verdicts = {verdict.path: verdict for verdict in sorted(found, key=lambda verdict: verdict.level)}
        for verdict in map(Verdict.of_broken, self._broken):
            known = verdicts.get(verdict.path)
            is_reformatted = known and (known.mine.reformatted or known.theirs.reformatted)
            if verdict.level is Level.FILE and known and known.is_apart and not is_reformatted:
                verdicts[verdict.path] = verdict
        return verdicts

    @cached_property
    def all_verdicts(self) -> list[Verdict]:
        """With one for each name that breaks, in a file whose lines do not conflict already."""
        conflicts = {path for path, verdict in self.verdicts.items() if verdict.level is Level.CONFLICT}
        breaks = [each for each in breaking_verdicts(self._broken) if each.path not in conflicts]
        paths = {each.path for each in breaks}
        return [*(each for each in self.verdicts.values() if each.path not in paths), *breaks]

    @cached_property
    def _broken(self) -> list[Broken]:
        return list(breakages(self.my_side, self.their_side)) if self._other else []

    @cached_property
    def my_side(self) -> Side:
        changes = self.footprints[0].changes
        is_all = len(self._own) == len(changes) and self.footprints[0].shared_commit(self.footprints[1]) is None
        return Side.of(changes) if is_all else Side(self._own)

    @cached_property
    def their_side(self) -> Side:
        return Side(self._other if self.is_exact else ())

    @cached_property
    def crossings(self) -> Crossings:
        return Crossings(self._other if self.is_exact else ())

    @cached_property
    def shared_paths(self) -> frozenset[str]:
        """Those that both have changed, in ways that they share."""
        own, other = ({change.path for change in footprint.changes} for footprint in self.footprints)
        return frozenset(own & other - self.verdicts.keys())

    @cached_property
    def my_changes(self) -> dict[str, Change]:
        return {change.path: change for change in self._own}

    def their_changes(self, *paths: str) -> list[Change]:
        """To this file, under any name that a base has had for it."""
        names = {*paths, *(name for step in self.steps(*paths) for name in (step.path, step.origin))}
        return list({id(change): change for name in sorted(names) for change in self._theirs.get(name, ())}.values())

    def steps(self, *paths: str) -> list[Change]:
        return [step for path in dict.fromkeys(paths) for step in self._steps.get(path, ())]

    def judge(self, mine: Change) -> list[Verdict]:
        """The verdicts on other paths that this change runs into, and last the one on its own file."""
        crossed = (Verdict(Level.CONFLICT, mine, theirs, crossing=how) for how, theirs in self.crossings.met_by(mine))
        return [*crossed, *filter(None, [self._judge_file(mine)])]

    def _judge_file(self, mine: Change) -> Verdict | None:
        if not (others := self.their_changes(mine.path, mine.origin)):
            return None
        if not self.is_exact:
            return next((Verdict(Level.FILE, mine, other) for other in others if other.result != mine.result), None)
        verdicts = (judge(mine, other, self.steps(mine.path, mine.origin)) for other in others)
        return max(filter(None, verdicts), key=lambda verdict: verdict.level, default=None)

    def _is_merged(self, change: Change) -> bool:
        steps = self._steps.get(change.origin, ())
        return any(step.base == change.base and advance(change, step).is_merged for step in steps)


class Comparisons:
    """Compares each pair once. Footprints are matched by identity, as hashing one costs as much as comparing it."""

    def __init__(self) -> None:
        self._kept: dict[tuple[object, object], Comparison] = {}

    def of(self, pair: tuple[object, object], mine: Footprint, theirs: Footprint) -> Comparison:
        kept = self._kept.get(pair)
        if kept is None or kept.footprints[0] is not mine or kept.footprints[1] is not theirs:
            if len(self._kept) >= COMPARISONS_KEPT:
                self._kept.clear()
            kept = self._kept[pair] = Comparison(mine, theirs)
        return kept


def overtaken(mine: Footprint, holder: Footprint) -> Iterator[Verdict]:
    """Find my changes that conflict with what the base branch has gained since my base, as `holder` describes it.

    A branch that pulls from an unmerged parent gets none: bringing the base branch in is up to that parent.
    """
    gained = [
        change
        for bridge in holder.bridges
        if bridge.since and bridge.since == mine.base and (bridge.branch or holder.base_branch) == mine.base_branch
        for change in bridge.changes
    ]
    if mine.parent or not (steps := _index([*gained, *(mine.squashed if holder is mine else ())])):
        return
    crossings = Crossings(gained)
    yield from breaking_verdicts(breakages(Side.of(mine.changes), Side(gained)))
    for change in mine.changes:
        yield from (Verdict(Level.CONFLICT, change, step, crossing=how) for how, step in crossings.met_by(change))
        for step in steps.get(change.origin, ()):
            if step.base == change.base and change.form != "vague" and (advanced := advance(change, step)).clashes:
                their_hunks = tuple(touching(step.hunks, advanced.clashing))
                yield Verdict(Level.CONFLICT, change, step, advanced.clashing, their_hunks)


def breaking_verdicts(broken: Iterable[Broken]) -> list[Verdict]:
    """One for each file and name, at its first place."""
    first: dict[tuple[str, bytes], Broken] = {}
    for each in sorted(broken, key=lambda each: each.mine.symbol.line):
        if each.how.is_break:
            first.setdefault((each.mine.change.path, each.mine.symbol.name), each)
    return list(map(Verdict.of_broken, first.values()))[:BROKEN_NAMES_MAX]


def _index(changes: Iterable[Change]) -> Index:
    index: Index = defaultdict(list)
    for change in changes:
        index[change.path].append(change)
        if change.old_path:
            index[change.old_path].append(change)
    return dict(index)
