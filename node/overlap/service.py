"""List a checkout's overlaps, take decisions about them, and notice when those that are followed end."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from node.base import clock
from node.base.errors import BrainNetError
from node.base.text import one_line
from node.footprints.exchange import OtherWork
from node.footprints.tracker import NO_WORK, Footprints
from node.overlap.analysis import without_repeats
from node.overlap.comparison import Comparison, Comparisons
from node.overlap.conflicts import Level
from node.overlap.findings import Neighbour, Overlap
from node.overlap.followed import CHECKOUT, Followed, FollowedOverlaps, as_followed
from node.overlap.interruptions import Action
from node.overlap.outcomes import Outcome, review, what_is_left
from node.overlap.surroundings import Surroundings
from node.overlap.tasks import OpenHandoff
from node.projects.service import Place, Projects
from node.sessions.authorship import Authorship
from node.sessions.presence import PeerSession, Presence, Whereabouts
from node.sessions.service import Session, Sessions
from protocol.presence import DAY_MS

# A dismissal of what one session declared is kept this long, since another session cannot tell that it has ended.
# So is a person's wait, so that waiting again tells how it ended.
KEPT_MS = DAY_MS


class Ending(Struct, frozen=True):
    """What has become of an overlap that was followed."""

    place: Place
    followed: Followed
    outcome: Outcome
    command: str  # Brings in work that has landed. Empty if there is nothing to bring in.


class Overlaps:
    def __init__(
        self, projects: Projects, sessions: Sessions, presence: Presence, footprints: Footprints,
        authorship: Authorship, followed: FollowedOverlaps,
    ) -> None:  # fmt: skip
        self.followed = followed
        self.open_handoffs: Callable[[Place, Session | None], list[OpenHandoff]] = lambda *_: []
        self.on_decision: list[Callable[[Session, Overlap, Action], None]] = []
        self._projects = projects
        self._sessions = sessions
        self._presence = presence
        self._footprints = footprints
        self._authorship = authorship
        self._comparisons = Comparisons()

    def is_off(self, place: Place) -> bool:
        return place.project.off or self._projects.settings_at(place).overlap == "off"

    def look(self, session: Session | None, place: Place) -> Surroundings:
        peers: dict[Whereabouts, list[PeerSession]] = defaultdict(list)
        visitors: dict[Whereabouts, list[PeerSession]] = defaultdict(list)
        for peer in self._presence.peer_sessions(place.project):
            if peer.local is not session or session is None:
                peers[peer.where].append(peer)
            for where in (each for each in peer.visited if each != place.checkout):
                visitors[where].append(replace(peer, where=where))
        others = {other.where: other for other in self._footprints.others(place)}
        names = self._footprints.symbols(place.checkout).names
        neighbours = [
            Neighbour(
                where,
                others.get(where),
                self.comparison(place, where, others.get(where)),
                peers[where],
                names,
                visitors[where],
            )
            for where in ({} if self.is_off(place) else {**others, **peers})
        ]
        handoffs = partial(self.open_handoffs, place, session)
        return Surroundings(session, place, self._footprints.own(place), neighbours, names, handoffs)

    def comparison(self, place: Place, where: Whereabouts, other: OtherWork | None) -> Comparison:
        tracked = None if where == place.checkout else self._footprints.tracked(place.checkout)
        mine = (tracked and tracked.footprint) or NO_WORK
        return self._comparisons.of((place.checkout, where), mine, other.footprint if other else NO_WORK)

    def in_files(self, around: Surroundings, *, dismissed: bool = False) -> list[Overlap]:
        """The overlaps in the same files, the worst first. A paused edit's is among them while its cause remains."""
        if self.is_off(around.place):
            return []
        self._end_decisions(around)
        found = [self._with_authors(around, overlap) for overlap in around.same_files]
        agents = (CHECKOUT, around.session.agent.name) if around.session else (CHECKOUT,)
        followed = [each for agent in agents for each in self.followed.in_checkout(around.place.checkout, agent)]
        pending = {o.id: o for each in followed if not each.is_made and (o := around.recalled(each)).their_change}
        pending = {id: overlap for id, overlap in pending.items() if overlap.is_pending}
        beside = [replace(o, is_beside_pause=True) for o in found if o.id in pending and o.level is Level.CONFLICT]
        found = [*(overlap for overlap in found if overlap.id not in pending), *pending.values(), *beside]
        ids = {overlap.file_id for overlap in found}
        found += (overlap for id, overlap in around.their_actions.items() if id not in ids)
        found = self._decided(around, found, followed, dismissed=dismissed)
        return sorted(found, key=lambda overlap: (overlap.is_dormant, -overlap.level, not overlap.needs_pull))

    def nearby(self, around: Surroundings, *, dismissed: bool = False) -> list[Overlap]:
        """The folders in which others change only other files."""
        return self.undecided(around, around.same_folders, dismissed=dismissed)

    def undecided(self, around: Surroundings, overlaps: list[Overlap], *, dismissed: bool = False) -> list[Overlap]:
        """Leave out what the checkout has dismissed, and mark what either side has decided to go ahead with."""
        followed = self.followed.in_checkout(around.place.checkout, CHECKOUT) if overlaps else []
        return self._decided(around, overlaps, followed, dismissed=dismissed)

    def of_checkout(self, place: Place, *, dismissed: bool = False) -> list[Overlap]:
        found = {
            (overlap.id, overlap.address): overlap
            for around in self._looks(place)
            for overlap in (*self.in_files(around, dismissed=dismissed), *self.nearby(around, dismissed=dismissed))
        }
        paused = {overlap.id for overlap in found.values() if overlap.level is Level.CONFLICT}
        listed = (o for o in found.values() if o.level is Level.CONFLICT or o.id not in paused)
        return sorted(listed, key=lambda overlap: (-overlap.level, overlap.path))

    def find(self, place: Place, id: str) -> Overlap:
        id = id.strip().strip("[]").lower()
        repeats = self.look(None, place).same_files  # An id stays good while its work is listed as another's.
        for overlap in (*self.of_checkout(place), *self.of_checkout(place, dismissed=True), *repeats):
            if overlap.id == id:
                return overlap
        for followed in self.followed.in_checkout(place.checkout):
            if followed.id == id:
                return self.look(None, place).recalled(followed)
        raise BrainNetError(
            f"This checkout has no overlap {one_line(id, 40)!r}; it may have cleared. `brain-net overlaps` lists them."
        )

    def decide(self, overlap: Overlap, action: Action, session: Session | None) -> Overlap:
        """Dismiss an overlap, or go ahead with it. Either holds for every session in the checkout."""
        place = overlap.place
        if action is Action.PROCEED and overlap.needs_pull:
            command = self._footprints.pull_command(place.checkout)
            raise BrainNetError(f"That work has landed, so there is nobody to tell. Bring it in with `{command}`.")
        decided = as_followed(overlap, self._footprints.own(place).footprint, CHECKOUT)
        self.followed.drop(place.checkout, overlap.id)
        self.followed.put(place.checkout, replace(decided, action=action, session=session and session.agent.name))
        self.announce(overlap, action, session)
        return replace(overlap, action=action)

    def announce(self, overlap: Overlap, action: Action, session: Session | None) -> None:
        """Tell the listeners of an agent's decision. A person's is not announced."""
        if session:
            for listener in self.on_decision:
                listener(session, overlap, action)

    def restore(self, overlap: Overlap) -> Overlap:
        place = overlap.place
        decided = self.followed.in_checkout(place.checkout, CHECKOUT)
        around = self.look(None, place)
        if not (ids := [f.id for f in decided if overlap.id in around.ids_of(f) and f.action is not Action.WAIT]):
            raise BrainNetError(
                f"{overlap.id} is not dismissed. `brain-net overlaps --dismissed` lists those that are."
            )
        self.followed.drop(place.checkout, ids[0], CHECKOUT)
        return replace(overlap, action=None)

    def endings(self, around: Surroundings, agent: str) -> list[Ending]:
        """Bring what this agent follows up to date, and return what it has yet to be told. Pass each to `close`."""
        place, endings = around.place, []
        followed = self.followed.in_checkout(place.checkout, agent)
        for before in followed if followed and self._can_see(place) else ():
            now = review(before, around.observe(before))
            if isinstance(now, Followed):
                if (own := around.own.footprint).commits and now.path in {change.path for change in own.changes}:
                    now = replace(now, own_branch=own.branch)
                if now != before:
                    self.followed.put(place.checkout, now)
                if now.action is Action.WAIT and (is_first := around.goes_first(now)) is not None:
                    endings.append(Ending(place, now, Outcome.FIRST if is_first else Outcome.SECOND, ""))
            else:
                needs_pull = now is Outcome.LANDED and not before.is_here
                command = self._footprints.pull_command(place.checkout) if needs_pull else ""
                endings.append(Ending(place, before, now, command))
        return [each for each in endings if each.outcome.is_end or not each.followed.knows_order]

    def close(self, ending: Ending) -> None:
        checkout, followed = ending.place.checkout, ending.followed
        if ending.outcome.is_end:
            self.followed.drop(checkout, followed.id, followed.agent)
        else:
            self.followed.put(checkout, replace(followed, knows_order=True))

    def _looks(self, place: Place) -> Iterable[Surroundings]:
        sessions = [s for s in self._sessions.in_project(place.project) if s.checkout == place.checkout]
        return (self.look(session, place) for session in sessions or (None,))

    def _can_see(self, place: Place) -> bool:
        """Just after a start, or when a scan fails, a missing change does not mean that it has gone."""
        own, near = self._footprints.tracked(place.checkout), self._footprints.in_project(place.project)
        is_scanned = all(each.rounds.answered and (each.problem or each.clone.is_read) for each in near)
        is_scanned &= bool(own and own.footprint and not own.problem and own.has_current_refs)
        return is_scanned and self._footprints.is_loaded and not self.is_off(place)

    def _end_decisions(self, around: Surroundings) -> None:
        """Delete the decisions about resolved overlaps, so that new ones in those files are reported."""
        for ending in self.endings(around, CHECKOUT):
            followed = ending.followed
            is_kept = followed.action is Action.WAIT or followed.is_declared
            if ending.outcome.is_end and not (is_kept and clock.now_ms() - followed.began < KEPT_MS):
                self.close(ending)

    def _with_authors(self, around: Surroundings, overlap: Overlap) -> Overlap:
        """Two sessions that have each written lines of one file in one checkout have nothing to merge."""
        session, other = around.session, overlap.peer and overlap.peer.local
        if session and other and other.checkout == around.place.checkout and overlap.level is Level.FILE:
            authors = self._authorship.authors((other.checkout, overlap.path))
            return replace(overlap, is_apart=session.agent in authors and other.agent in authors)
        return overlap

    def _decided(
        self, around: Surroundings, overlaps: list[Overlap], followed: list[Followed], *, dismissed: bool
    ) -> list[Overlap]:
        decisions, kept = {id: each for each in followed if each.action for id in around.ids_of(each)}, []
        for overlap in without_repeats(overlaps):
            decision, theirs = decisions.get(overlap.id), around.their_actions.get(overlap.file_id)
            is_other_lines = overlap.is_beside_pause and decision and decision.action is Action.WAIT
            action = decision.action if decision and not is_other_lines else None
            if decision and action is Action.DISMISS and not (dismissed or _covers(decision, overlap)):
                action = None
            if (action is Action.DISMISS) == dismissed:
                kept.append(replace(overlap, action=action, their_action=theirs and theirs.their_action))
        return kept


def _covers(dismissal: Followed, overlap: Overlap) -> bool:
    """A dismissed conflict covers the other side's hunks that were in it, and no later ones."""
    if overlap.level != dismissal.level or not (dismissal.theirs and overlap.their_change and overlap.their_hunks):
        return overlap.level <= dismissal.level or overlap.needs_pull
    left = what_is_left(dismissal.theirs, overlap.their_change)
    return left is not None and (not left.hunks or set(overlap.their_hunks) <= set(left.hunks))
