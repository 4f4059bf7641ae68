"""The team's planned work as one reader sees it: its tasks in order, and which of them are ready and free."""

import json
import re
from collections import defaultdict
from collections.abc import Container
from fractions import Fraction

from msgspec import Struct

from node.base import clock
from node.base.slices import give_way
from node.handoffs.cards import DROPPED, GIVEN_BACK, Handoff, HandoffCards, standing_takes, who, with_steps
from node.memory.cards.spaces import View, project_space
from node.memory.cards.store import Stored
from node.memory.recall.briefing import NOT_FOLLOWED
from node.memory.service import Memory
from node.projects.sharing import Sharing
from node.sessions.presence import Presence
from node.teams.team import ME
from protocol.cards import DONE, FORGOTTEN, RESTORES, TAKE, TASK
from protocol.presence import DAY_MS

OPEN_MAX = 1000
LISTED_MAX = 2000
UNSEEN_TAKER_MS = DAY_MS  # A machine that is off cannot say that its session has ended.
PHASE, ORDER, COMMIT = "phase", "order", "commit"  # Details of a task, and of its finish.
_STEPS = (
    "row IN (SELECT card FROM card_links WHERE relation = 'links' AND target IN (SELECT value FROM json_each(?)))"
    " AND kind IN (?, ?)"
)


class Task(Struct, frozen=True):
    work: Handoff
    waits_for: list[str]  # The ids of the unfinished tasks that must come first.
    is_abandoned: bool = False  # Its taker's machine has left, or has not been seen for long.

    @property
    def id(self) -> str:
        return self.work.id

    @property
    def phase(self) -> str:
        return self.work.stored.card.details.get(PHASE, "")

    @property
    def state(self) -> str:
        if not self.work.is_open:
            return "done" if self.finish and DROPPED not in self.finish.card.details else "dropped"
        return "taken" if self.work.take and not self.is_abandoned else "waiting" if self.waits_for else "ready"

    @property
    def finish(self) -> Stored | None:
        return next(iter(self.work.finishes), None)

    @property
    def left_by(self) -> Stored | None:
        """The card by which its last taker gave it back."""
        return next((each for each in reversed(self.work.steps) if GIVEN_BACK in each.card.details), None)

    @property
    def rivals(self) -> list[str]:
        """Who else took it without knowing of the take that stands."""
        return sorted(set(map(who, standing_takes(self.work.steps))) - {self.work.taker})


def order_of(stored: Stored) -> Fraction:
    """A task's place is the time at which it was added, unless it was put between two others."""
    written = stored.card.details.get(ORDER, "")
    return Fraction(written) if re.fullmatch(r"[0-9]+(/[1-9][0-9]*)?", written) else Fraction(stored.card.created)


class Plan(Struct):
    _memory: Memory
    _cards: HandoffCards
    _sharing: Sharing
    _presence: Presence

    def open(self, view: View) -> list[Task]:
        """Every brief reads these, so their steps are fetched together, and a plain status is not worked out."""
        cards = self.cards(view, NOT_FOLLOWED)
        steps: defaultdict[str, list[Stored]] = defaultdict(list)
        for step in self._memory.cards.select(view, _STEPS, json.dumps([each.card.id for each in cards]), TAKE, DONE):
            steps[step.card.links[0]].append(step)
        works = (
            self._cards.read(view, each)
            if each.card.ended or RESTORES in each.card.details
            else with_steps(each, steps[each.card.id], is_open=True)
            for each in cards
        )
        return self._in_order(view, [work for work in works if work.is_open])

    async def recent(self, view: View) -> list[Task]:
        """The newest tasks, open or not."""
        works = []
        for stored in self.cards(view):
            works.append(self._cards.read(view, stored))
            await give_way()
        return self._in_order(view, works)

    def cards(self, view: View, condition: str = "1") -> list[Stored]:
        space, order = project_space(view.place.project), f"ORDER BY created DESC LIMIT {LISTED_MAX}"
        return self._memory.cards.select(view, f"kind = ? AND space = ? AND {condition}", TASK, space, order=order)

    def read(self, view: View, stored: Stored) -> Task:
        return self._task(view, self._cards.read(view, stored), open_ids=())

    def _in_order(self, view: View, works: list[Handoff]) -> list[Task]:
        open_ids = {work.id for work in works if work.is_open}
        works.sort(key=lambda work: (order_of(work.stored), work.id))
        return [self._task(view, work, open_ids) for work in works]

    def _task(self, view: View, work: Handoff, open_ids: Container[str]) -> Task:
        needs = work.stored.card.links if work.is_open else ()
        waits_for = [id for id in needs if id in open_ids or not self._is_settled(view, id)]
        return Task(work, waits_for, work.is_open and work.take is not None and self._is_abandoned(view, work.take))

    def _is_settled(self, view: View, id: str) -> bool:
        """Whether a task is finished, replaced or forgotten. False for one that has not reached this machine yet."""
        found = self._memory.cards.by_id(view, id)
        if found and found[0].card.kind == FORGOTTEN:
            found = list(self._memory.card_status.standing(view, found[0]).restored) or found
        return bool(found) and not self._memory.card_status.is_current(view, found[0])

    def _is_abandoned(self, view: View, take: Stored) -> bool:
        share, session = self._sharing.share_of(view.place.project), take.card.details.get("session")
        if not (share and take.origin) or take.origin.is_own:
            return False
        if take.origin.person not in {ME, *(device.person for device in share.team.others())}:
            return True
        is_old = clock.now_ms() - take.card.created > UNSEEN_TAKER_MS
        peers = self._presence.peer_sessions(view.place.project) if session and is_old else None
        return peers is not None and all(
            (each.person, each.state.name) != (take.origin.person, session) for each in peers
        )
