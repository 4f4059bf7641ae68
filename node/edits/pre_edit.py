"""Before an edit is made, find the work of others that it would newly run into.

Most edits are to files that nobody else has changed, and cost a lookup for each other checkout.
"""

from collections.abc import Iterator
from itertools import product

from msgspec.structs import replace

from node.edits.drafts import Draft, draft_of, read_source
from node.edits.symbol_check import SymbolCheck
from node.edits.targets import Target
from node.footprints.crossings import may_have_parents, parents_in
from node.footprints.tracker import Footprints
from node.overlap.comparison import Comparison, breaking_verdicts
from node.overlap.conflicts import Level, own_lines
from node.overlap.findings import Neighbour, Overlap, overlap_id
from node.overlap.interruptions import Interruption
from node.overlap.service import Overlaps
from node.overlap.warnings import Warnings
from node.projects.service import Place
from node.projects.sharing import Sharing
from node.sessions.authorship import Authorship, line_hash
from node.sessions.replies import AgentCall
from node.symbols.breakages import Side, breakages
from node.syntax.languages.catalogue import language_of
from protocol.footprints import Change, Hunk

BRANCHES_PATIENCE_S = 1


class PreEdit:
    def __init__(
        self, sharing: Sharing, footprints: Footprints, overlaps: Overlaps, warnings: Warnings, authorship: Authorship,
        symbols: SymbolCheck,
    ) -> None:  # fmt: skip
        self._symbols = symbols
        self._sharing = sharing
        self._footprints = footprints
        self._overlaps = overlaps
        self._warnings = warnings
        self._authorship = authorship

    def contested(self, call: AgentCall, targets: list[Target]) -> list[Target]:
        """Return the edits to files that another session or checkout has changed."""
        comparisons = self._comparisons(call.place)
        return [target for target in targets if self._is_contested(call, target, comparisons)]

    def _comparisons(self, place: Place) -> list[Comparison]:
        others = [] if self._overlaps.is_off(place) else self._footprints.others(place)
        return [self._overlaps.comparison(place, other.where, other) for other in others if not other.is_dormant_branch]

    def _is_contested(self, call: AgentCall, target: Target, comparisons: list[Comparison]) -> bool:
        if self._authorship.others(call.agent, (call.place.checkout, target.path)):
            return not self._overlaps.is_off(call.place)
        return any(_meets(comparison, target) for comparison in comparisons)

    async def clashes(self, call: AgentCall, targets: list[Target]) -> list[Overlap]:
        """Return the conflicts that these edits would cause. It scans at most once; the caller sets the deadline."""
        checkout = call.place.checkout
        for other in self._footprints.in_project(call.place.project):
            if not other.rounds.answered and other.place.checkout != checkout:  # The node has only just started.
                await self._footprints.rescan(other.place.checkout, ())
        # The first reading of many branches is not waited for. What it finds is told after the edit.
        await self._footprints.await_branches(checkout, min(BRANCHES_PATIENCE_S, call.reply.time_left / 2))
        comparisons, drafts = self._comparisons(call.place), list[Draft]()
        sides = [each.their_side for each in comparisons if each.their_side.can_break]
        for target in targets:
            is_contested = self._is_contested(call, target, comparisons)
            if (is_contested or (sides and language_of(target.path))) and (
                draft := await draft_of(checkout.root, target)
            ):
                draft.symbols = await self._symbols.of_draft(checkout, draft, sides)
                drafts += [draft] if is_contested or draft.symbols else []
        if not drafts:
            return []
        paths = [draft.target.on_disk for draft in drafts]
        if self._footprints.is_current(checkout, paths):
            found = self._find(call, drafts)
            if not self._warnings.due(call, found, Interruption.PAUSE, is_before_edit=True):
                return found
        # A pause must be right, and the lines may have just been committed, so scan again before giving one.
        await self._footprints.rescan(checkout, paths)
        return self._find(call, drafts)

    def overwritten(self, call: AgentCall, targets: list[Target]) -> list[Overlap]:
        """For edits that were made unchecked: the other sessions in this checkout whose lines they took out."""
        place, found = call.place, []
        for target in self.contested(call, targets):
            text = (read_source(place.checkout.root / (target.moved_to or target.on_disk)) or (None, ""))[1]
            authors = self._authorship.losing_lines(
                call.agent, (place.checkout, target.path), text, target.edit.removed_text
            )
            peers = (
                peer for each in self._overlaps.look(call.session, place).neighbours for peer in each.peer_sessions
            )
            for peer in peers if authors else ():
                if peer.local and peer.local.agent in authors and target.path in peer.local.written:
                    id = overlap_id(place, target.path, peer.address)
                    found.append(Overlap(id, place, target.path, Level.CONFLICT, peer))
        return found

    def record(self, call: AgentCall, targets: list[Target]) -> None:
        """Note who wrote the lines of edits that have been made."""
        checkout = call.place.checkout
        for target in targets:
            edit, path = target.edit, target.moved_to or target.path
            if source := read_source(checkout.root / (target.moved_to or target.on_disk)):
                self._authorship.record(call.agent, (checkout, path), source[1], edit.removed_text, edit.added_text)

    def _find(self, call: AgentCall, drafts: list[Draft]) -> list[Overlap]:
        place, share = call.place, self._sharing.share_of(call.place.project)
        around, found = self._overlaps.look(call.session, place), list[Overlap]()
        for draft, neighbour in product(drafts, around.neighbours):
            if neighbour.where == place.checkout:
                found += self._in_this_checkout(call, neighbour, draft)
            elif not (neighbour.other_work and neighbour.other_work.is_dormant_branch):
                found += _in_a_merge(place, neighbour, draft, share.team.secret if share else b"")
        return self._overlaps.undecided(around, found)

    def _in_this_checkout(self, call: AgentCall, neighbour: Neighbour, draft: Draft) -> Iterator[Overlap]:
        place, path, tracked = call.place, draft.target.path, self._footprints.tracked(call.place.checkout)
        changes = tracked.footprint.uncommitted() if tracked and tracked.footprint else ()
        if (change := next((change for change in changes if change.path == path), None)) is None:
            return
        spans = own_lines(change, (h for h in change.hunks if h.count)) if change.base else ((1, len(draft.before)),)
        uncommitted = {number for first, last in spans for number in range(first, last + 1)}
        replaced = [n for edit in draft.splices for n in range(edit.start + 1, edit.end + 1) if n in uncommitted]
        authors = self._authorship.others(call.agent, (place.checkout, path))
        for peer in neighbour.peer_sessions:
            written = authors.get(peer.local.agent, set()) if peer.local else set()
            if theirs := [number for number in replaced if line_hash(draft.before[number - 1]) in written]:
                id, lines = overlap_id(place, path, peer.address), ((theirs[0], theirs[-1]),)
                placed = zip(change.hunks, own_lines(change, change.hunks), strict=True)
                hunks = tuple(hunk for hunk, (first, last) in placed if first <= theirs[-1] and theirs[0] <= last)
                yield Overlap(id, place, path, Level.CONFLICT, peer, None, None, change, lines, hunks, is_pending=True)


def _meets(comparison: Comparison, target: Target) -> bool:
    return bool(comparison.their_changes(*target.paths)) or comparison.crossings.may_meet(target.paths[-1])


def _in_a_merge(place: Place, neighbour: Neighbour, draft: Draft, secret: bytes) -> Iterator[Overlap]:
    comparison, target, deletes = neighbour.comparison, draft.target, draft.target.edit.deletes
    if not (neighbour.other_work and (draft.symbols or _meets(comparison, target))):
        return
    present = comparison.my_changes.get(target.path) or _unchanged(comparison, draft, secret)
    composed = draft.composed(present.hunks, secret) if present.base and not deletes else {}
    result = b"" if deletes else draft.mark(comparison, "".join(draft.after).encode(errors="replace"), secret)
    supposed = replace(present, result=result, hunks=tuple(composed) if present.form == "text" else (), reformatted=())
    if target.moved_to:
        supposed = replace(supposed, path=target.moved_to, old_path=present.origin if present.base else "")
    if not supposed.base and may_have_parents(supposed.path):
        supposed = replace(supposed, parents=parents_in("".join(draft.after), secret))
    conflicts = [each for each in comparison.judge(supposed) if each.level is Level.CONFLICT]
    if not conflicts and draft.symbols:
        broken = breakages(Side([replace(supposed, symbols=draft.symbols)]), comparison.their_side)
        for verdict in breaking_verdicts(broken):
            # Its line is one of the edited file, and the agent sees the present one.
            nearest = sorted((abs(each.start - verdict.lines[0][0]), each.lines) for each in draft.splices)[:1]
            lines = tuple(lines for _, lines in nearest)
            yield replace(neighbour.overlap(place, verdict), path=target.path, lines=lines, is_pending=True)
    if not conflicts:
        return
    verdict, former = conflicts[-1], comparison.verdicts.get(target.path)
    known: set[Hunk] = set(former.their_hunks) if former and former.level is Level.CONFLICT else set()
    new = [hunk for hunk in verdict.their_hunks if hunk not in known]
    if new or not (former and former.level is Level.CONFLICT):
        lines = tuple(splice.lines for hunk in verdict.my_hunks for splice in composed.get(hunk, ()))
        overlap = neighbour.overlap(place, verdict)
        yield replace(overlap, path=target.path, lines=lines, their_hunks=tuple(new), is_pending=True)


def _unchanged(comparison: Comparison, draft: Draft, secret: bytes) -> Change:
    """Describe a file that this checkout has not changed. It is its own base, unless git converts its line ends."""
    path = draft.target.path
    if draft.data is None:
        return Change(path)
    bases = {change.base for change in comparison.their_changes(path)}
    bases.update(mark for step in comparison.steps(path) for mark in (step.base, step.result))
    marks = [draft.mark(comparison, data, secret) for data in (draft.data, draft.data.replace(b"\r\n", b"\n"))]
    base = next((mark for mark in marks if mark in bases), marks[0])
    return Change(path, base, base)
