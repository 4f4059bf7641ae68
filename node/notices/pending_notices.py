"""What waits to be told to an agent: findings about its own tool calls, and overlaps that it has not heard of."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from node.activity.recorder import Recorder
from node.footprints.tracker import Footprints
from node.git_guard.guard import GuardDecision, Unguarded
from node.git_guard.switches import Switch, Switches
from node.git_guard.watching import LostWork
from node.notes.delivery import Delivery
from node.overlap.conflicts import Level
from node.overlap.findings import Overlap
from node.overlap.interruptions import Action, Interruption
from node.overlap.outcomes import Outcome
from node.overlap.service import Ending, Overlaps
from node.overlap.surroundings import Surroundings
from node.overlap.warnings import Warnings
from node.rules.judging import Breach
from node.sessions.agents import Agent
from node.sessions.replies import AgentCall, Reply
from node.sessions.service import Sessions

NOTICES_MAX = 1000  # For one agent. The oldest make room.


class RuleFileEdit(Struct, frozen=True):
    """An edit that approves a rule or changes an approved one, which only a person may do."""

    path: str


class UncheckedRule(Struct, frozen=True):
    """An edit could not be checked against a rule. `path` is the rule's file, or the edited one."""

    path: str
    why: str


class WideChange(Struct, frozen=True):
    """An edit has removed a definition with many users, or has changed its signature."""

    name: str
    path: str
    is_removed: bool
    places: int
    files: int


RuleNotice = Breach | RuleFileEdit | UncheckedRule
Notice = WideChange | RuleNotice | Overlap | GuardDecision | Unguarded | LostWork | Switch


class OverlapNews(Struct):
    blind_spots: list[str] = field(default_factory=list)
    endings: list[Ending] = field(default_factory=list)
    new: list[Overlap] = field(default_factory=list)
    known: list[Overlap] = field(default_factory=list)  # The rest in this checkout: told before, or only listed.


class PendingNotices:
    def __init__(
        self, sessions: Sessions, footprints: Footprints, overlaps: Overlaps, warnings: Warnings, delivery: Delivery,
        activity: Recorder, switches: Switches,
    ) -> None:  # fmt: skip
        self._sessions = sessions
        self._footprints = footprints
        self._overlaps = overlaps
        self._warnings = warnings
        self._delivery = delivery
        self._activity = activity
        self._switches = switches
        self._pending: dict[
            Agent, list[tuple[Reply | None, Notice]]
        ] = {}  # With the reply during which each was found.

    def add(self, call: AgentCall, notices: list[Notice]) -> None:
        if notices:
            found = ((call.reply, notice) for notice in notices)
            self._pending[call.agent] = [*self._pending.get(call.agent, ()), *found][-NOTICES_MAX:]
            self._activity.ruled(call.session, [each for each in notices if isinstance(each, Breach)], refused=False)
        if any(isinstance(each, GuardDecision | Unguarded) for each in notices):
            self._activity.guarded(call.session, stopped=False)

    def add_loss(self, lost: LostWork) -> None:
        """Tell the writer whose command it was, and each writer whose work is gone."""
        self._activity.guarded(lost.runner.session, stopped=False)
        notices = [lost]
        for owner in {claim.writer for claims in lost.theirs.values() for claim in claims}:
            own = {path: claims for path, claims in lost.theirs.items() if any(c.writer == owner for c in claims)}
            notices.append(replace(lost, theirs=own, owner=owner))
        for each in notices:
            if self._sessions.of(agent := (each.owner or each.runner).session.agent):
                self._pending[agent] = [*self._pending.get(agent, ()), (None, each)][-NOTICES_MAX:]

    def take(self, call: AgentCall, subagent: str | None) -> list[Notice]:
        """Reserve the agent's notices for this reply. A subagent gets only those about its latest call, or its work."""
        pending = self._pending.get(call.agent, ())
        waiting = {
            ("notice", id(each)): each
            for reply, each in pending
            if subagent is None
            or reply is call.reply
            or (isinstance(each, LostWork) and (each.owner or each.runner).subagent == subagent)
        }
        switch = self._switches.take(call, call.place.checkout) if subagent is None else None
        if taken := {key: notice for key, notice in waiting.items() if not call.reply.is_reserved(key)}:
            call.reply.reserve(taken, partial(self._drop, call.agent, list(taken.values())))
        clashes = {each.id: each for each in taken.values() if isinstance(each, Overlap)}
        if due := self._warnings.due(call, clashes.values(), Interruption.LINE):
            self._warnings.reserve(call, self._overlaps.look(call.session, due[0].place), due, is_pause=True)
        others = [each for each in taken.values() if not isinstance(each, Overlap | UncheckedRule)]
        unchecked = [each for each in taken.values() if isinstance(each, UncheckedRule)]
        untold = [each for each in unchecked if self._warnings.take_once(call, f"unchecked {subagent} {each.path}")]
        return [*others, *untold, *filter(None, [switch]), *due]

    def take_overlaps(self, call: AgentCall) -> OverlapNews:
        """Reserve what is new to the agent in any of its checkouts: overlaps, and the ends of those that it follows."""
        news = OverlapNews()
        for around in self._looks(call):
            if not self._overlaps.is_off(around.place):
                spots = self._footprints.blind_spots(around.place.checkout)
                news.blind_spots += self._warnings.take_blind_spots(call, around.place, spots)
            endings = self._take_endings(call, around)
            overlaps = self._overlaps.in_files(around)
            if (tracked := self._footprints.tracked(around.place.checkout)) and tracked.footprint:
                self._warnings.forget_resolved(call.agent, around.place, overlaps)
            if due := self._due(call, overlaps):
                self._warnings.reserve(call, around, due, is_pause=False)
            landed = {each.followed.path for each in endings if each.outcome is Outcome.LANDED}
            news.endings += endings
            news.new += (each for each in due if not (each.needs_pull and each.path in landed))
            if around.place is call.place:
                due_ids = set(map(id, due))
                news.known = [overlap for overlap in overlaps if id(overlap) not in due_ids]
        if news.new:
            call.reply.when_written(partial(self._activity.warned, call.session, news.new, paused=False))
        return news

    def holds_turn(self, call: AgentCall) -> bool:
        """Whether a turn should go on instead of ending: for a directed note, or a conflict that is news."""
        due = (each for around in self._looks(call) for each in self._due(call, self._overlaps.in_files(around)))
        return bool(self._delivery.directed(call.agent)) or any(map(_is_conflict, due))

    def _due(self, call: AgentCall, overlaps: list[Overlap]) -> list[Overlap]:
        """The conflict of a paused edit was told by its pause."""
        return self._warnings.due(call, (o for o in overlaps if o.their_action or not o.is_pending), Interruption.LINE)

    def _take_endings(self, call: AgentCall, around: Surroundings) -> list[Ending]:
        taken = []
        for ending in self._overlaps.endings(around, call.agent.name):
            followed = ending.followed
            # An agent that has replaced the other session's lines, or has landed first, has nothing left to merge.
            is_own_doing = (followed.is_here and followed.is_made) or ending.outcome is Outcome.OVERTAKEN
            if is_own_doing and followed.action is not Action.WAIT:
                self._overlaps.close(ending)
            elif not call.reply.is_reserved(key := ("ending", call.agent.name, followed.id)):
                call.reply.reserve([key], partial(self._overlaps.close, ending))
                taken.append(ending)
        return taken

    def _looks(self, call: AgentCall) -> Iterator[Surroundings]:
        yield self._overlaps.look(call.session, call.place)
        for session in self._sessions.of(call.agent).values():
            if session is not call.session and (tracked := self._footprints.tracked(session.checkout)):
                yield self._overlaps.look(session, tracked.place)

    def forget(self, agent: Agent) -> None:
        self._pending.pop(agent, None)

    def _drop(self, agent: Agent, told: list[Notice]) -> None:
        ids = set(map(id, told))
        if left := [each for each in self._pending.pop(agent, ()) if id(each[1]) not in ids]:
            self._pending[agent] = left


def _is_conflict(overlap: Overlap) -> bool:
    is_routine = overlap.kind.is_routine or overlap.their_action is Action.PROCEED
    return overlap.level is Level.CONFLICT and not is_routine
