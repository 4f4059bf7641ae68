"""A snapshot of all the other work in a checkout's project, and the present state of the followed overlaps."""

from collections.abc import Callable, Iterator
from functools import cached_property

from node.footprints.exchange import OtherWork
from node.overlap import analysis
from node.overlap.comparison import Comparison
from node.overlap.conflicts import Level
from node.overlap.findings import Neighbour, Overlap, overlap_id, subject_of
from node.overlap.followed import Followed
from node.overlap.interruptions import Action
from node.overlap.outcomes import Observation, is_beside, what_is_left
from node.overlap.tasks import OpenHandoff, same_tasks
from node.projects.service import Place
from node.sessions.presence import PeerSession
from node.sessions.service import Session
from node.symbols.describing import Names
from protocol.footprints import Change, Concern


class Surroundings:
    def __init__(
        self, session: Session | None, place: Place, own: OtherWork, neighbours: list[Neighbour], names: Names,
        handoffs: Callable[[], list[OpenHandoff]],
    ) -> None:  # fmt: skip
        """Without a session, only the checkout's footprint counts as ours."""
        self.session, self.place, self.own, self.neighbours = session, place, own, neighbours
        self._names, self._handoffs = names, handoffs
        self._by_party = {each.other_work.id: each for each in neighbours if each.other_work}
        self._others = [each.other_work for each in neighbours if each.other_work]
        self._here = {p.state.name: p for each in neighbours if each.where == own.where for p in each.peer_sessions}

    @cached_property
    def same_files(self) -> list[Overlap]:
        found = [o for each in self.neighbours for o in analysis.same_files(self.session, self.place, each)]
        tasks = same_tasks(self.session, self.place, self.neighbours, self._handoffs) if self.session else ()
        return [*found, *analysis.pulls(self.place, self.own, self._others, self._names), *tasks]

    @cached_property
    def same_folders(self) -> list[Overlap]:
        return [o for each in self.neighbours for o in analysis.same_folders(self.session, self.place, each)]

    @cached_property
    def their_actions(self) -> dict[str, Overlap]:
        """By id, the overlaps in which the other side waits for us or goes ahead, perhaps with its edit unmade."""
        return {
            id: Overlap(
                id, self.place, concern.path, Level.FILE, peer, other, is_pending=True,
                their_action=Action(concern.action),
            )
            for id, concern, peer, other in self._concerns_about_us()
            if concern.action and concern.action in (Action.WAIT, Action.PROCEED)
        }  # fmt: skip

    def goes_first(self, followed: Followed) -> bool | None:
        """None unless the other side waits for us too. Both sides compare the same two names."""
        if not any(o.party == followed.party and o.their_action is Action.WAIT for o in self.their_actions.values()):
            return None
        return (followed.agent if followed.is_here else self.own.id) < followed.party

    def ids_of(self, followed: Followed) -> list[str]:
        """Return its present id and, if the other branch has moved to or from a checkout, also its former one."""
        if (neighbour := self._neighbour(followed)) is None or neighbour is self._by_party.get(followed.party):
            return [followed.id]
        subject = subject_of(followed.path, followed.level, followed.symbol)
        return [overlap_id(self.place, subject, neighbour.where), followed.id]

    def _neighbour(self, followed: Followed) -> Neighbour | None:
        """Work moves with its branch, from a checkout to a branch of its clone or of a remote, and back."""
        party = self._by_party.get(followed.party)
        if followed.is_here or followed.is_declared or (party and party.branch == followed.branch):
            return party
        named = (each for each in self._by_party.values() if each.branch == followed.branch)
        return next((each for each in named if each.comparison.footprints[1].base_branch != each.branch), party)

    def observe(self, followed: Followed) -> Observation:
        overlap = next(filter(None, map(self._by_id.get, self.ids_of(followed))), None)
        is_unsure = bool(overlap and overlap.verdict and not overlap.is_apart)
        overlap = overlap if overlap and overlap.level >= followed.level else None
        path = followed.theirs.path if followed.theirs else followed.path
        if followed.is_here:
            changes = (change for change in self.own.footprint.uncommitted() if change.path == path)
            return Observation(overlap, self.own.footprint, next(changes, None), ())
        footprints = (each.footprint for each in (self.own, *self._others))
        bridges = [b for each in footprints for b in each.bridges if b.since and b.since == followed.base]
        if (neighbour := self._neighbour(followed)) is None or neighbour.other_work is None:
            return Observation(overlap, None, None, bridges)
        change = next(iter(neighbour.comparison.their_changes(path)), None)
        has_left_branch = (
            bool(change) and followed.is_made and followed.own_branch not in ("", self.own.footprint.branch)
        )
        other = neighbour.other_work
        is_unsure |= change is not None and self._may_be_hidden(followed, other, neighbour.comparison, change)
        return Observation(overlap, other.footprint, change, bridges, is_unsure, has_left_branch, not other.is_online)

    def _may_be_hidden(self, followed: Followed, other: OtherWork, comparison: Comparison, theirs: Change) -> bool:
        """Whether the conflict may be missing from the comparison only because a footprint leaves something out."""
        if followed.theirs is None:
            return False
        if what_is_left(followed.theirs, theirs) is None:
            may_lack_symbols = other.footprint.is_partial or other.is_dormant_branch
            return bool(followed.theirs.symbols) and not theirs.symbols and may_lack_symbols
        may_lack_ours = bool(followed.theirs.symbols) or followed.path not in comparison.my_changes
        return not comparison.is_exact or (self.own.footprint.is_partial and may_lack_ours)

    def recalled(self, followed: Followed) -> Overlap:
        """The overlap that is followed, also if no comparison shows it because our edit has not been made."""
        if (observed := self.observe(followed)).overlap and not is_beside(followed, observed.overlap):
            return observed.overlap
        neighbour = self._neighbour(followed)
        peer = neighbour.session_for(followed.path) if neighbour else self._here.get(followed.party)
        other = neighbour.other_work if neighbour else None
        left = followed.theirs and observed.change and what_is_left(followed.theirs, observed.change)
        return Overlap(
            followed.id, self.place, followed.path, followed.level, peer, other,
            None, observed.change if left else None, followed.lines, left.hunks if left else (), followed.kind,
            is_pending=not followed.is_made, symbol=followed.symbol,
        )  # fmt: skip

    @cached_property
    def _by_id(self) -> dict[str, Overlap]:
        found = sorted([*self.same_folders, *self.same_files], key=lambda overlap: overlap.level)
        return self.their_actions | {overlap.id: overlap for overlap in found}

    def _concerns_about_us(self) -> Iterator[tuple[str, Concern, PeerSession | None, OtherWork | None]]:
        for neighbour in self._by_party.values():
            for concern in neighbour.comparison.footprints[1].concerns:
                if concern.party == self.own.id:
                    named = (peer for peer in neighbour.peer_sessions if peer.state.name == concern.session)
                    id = overlap_id(self.place, concern.path, neighbour.where)
                    yield id, concern, next(named, neighbour.session_for(concern.path)), neighbour.other_work
        for concern in self.own.footprint.concerns if self.session else ():
            peer = self._here.get(concern.session or "")
            if peer and self.session and concern.party == self.session.agent.name:
                yield overlap_id(self.place, concern.path, peer.address), concern, peer, None
