"""Wait for the other side of an overlap to land or undo its work, and tell it that somebody waits."""

import trio
from msgspec.structs import replace

from node.base.errors import BrainNetError
from node.base.text import line_ranges
from node.footprints.tracker import Footprints
from node.notes.sending import Sending
from node.overlap.conflicts import Level, own_lines
from node.overlap.findings import Overlap
from node.overlap.followed import CHECKOUT, as_followed
from node.overlap.interruptions import Action
from node.overlap.outcomes import Outcome
from node.overlap.service import Ending, Overlaps
from node.sessions.service import Session

LOOK_S = 0.25
SETTLE_S = 1.5  # Work leaves a checkout for a moment during a rebase or a stash, and that is no all-clear.
PUBLISH_S = 2

CALLED_OFF = "The wait was called off: the overlap was dismissed, or somebody here went ahead with it."


class Waiting:
    def __init__(self, overlaps: Overlaps, footprints: Footprints, sending: Sending) -> None:
        self._overlaps = overlaps
        self._footprints = footprints
        self._sending = sending

    async def begin(self, overlap: Overlap, session: Session | None) -> None:
        """Without a session, a person waits. The other side gets one note, however often this is called."""
        place, agent = overlap.place, session.agent.name if session else CHECKOUT
        if overlap.level is Level.FOLDER:
            raise BrainNetError("Those are other files of the same folder, so there is nothing to wait for.")
        if overlap.same_task:
            raise BrainNetError("That is the same task, not a change to wait for. Agree who does it, in a note.")
        if overlap.needs_pull or self.is_waiting(overlap, session):
            return
        known = [each for each in self._overlaps.followed.in_checkout(place.checkout) if each.id == overlap.id]
        followed = next((each for each in known if each.action is None), None)
        followed = followed or as_followed(overlap, self._footprints.own(place).footprint, agent)
        if overlap.action in (Action.DISMISS, Action.PROCEED):
            self._overlaps.followed.drop(place.checkout, overlap.id, CHECKOUT)
        waits = replace(followed, agent=agent, action=Action.WAIT, session=agent or None, knows_order=False)
        self._overlaps.followed.put(place.checkout, waits)
        self._overlaps.announce(overlap, Action.WAIT, session)
        # The footprint goes first, so that a side which waits too learns the order when the note wakes it.
        await self._footprints.rescan(place.checkout, (), PUBLISH_S)
        ending = self.ending(overlap, session)
        if not (ending and ending.outcome.is_end) and not overlap.has_nobody_to_tell:
            await self._sending.send(place.project, session, overlap.address, _note(overlap), None)

    async def until_ending(self, overlap: Overlap, session: Session | None) -> None:
        """Return when `ending` has something to tell, or the wait is called off. The caller sets the deadline."""
        while True:
            if (ending := self.ending(overlap, session)) and ending.outcome in (Outcome.CLEARED, Outcome.UNSEEN):
                await trio.sleep(SETTLE_S)
                ending = self.ending(overlap, session)
            if ending or not self.is_waiting(overlap, session):
                return
            await trio.sleep(LOOK_S)

    def ending(self, overlap: Overlap, session: Session | None) -> Ending | None:
        place, agent = overlap.place, session.agent.name if session else CHECKOUT
        if overlap.needs_pull:
            landed = as_followed(overlap, self._footprints.own(place).footprint, agent)
            return Ending(place, landed, Outcome.LANDED, self._footprints.pull_command(place.checkout))
        endings = self._overlaps.endings(self._overlaps.look(session, place), agent)
        return next((ending for ending in endings if ending.followed.id == overlap.id), None)

    def is_waiting(self, overlap: Overlap, session: Session | None) -> bool:
        """A wait is called off by a dismissal, by going ahead, and by making the edit."""
        followed = self._overlaps.followed.in_checkout(
            overlap.place.checkout, session.agent.name if session else CHECKOUT
        )
        return any(each.id == overlap.id and each.action is Action.WAIT for each in followed)


def _note(overlap: Overlap) -> str:
    change, how = overlap.their_change, "land" if overlap.other_work else "be committed"
    lines = f" ({line_ranges(own_lines(change, overlap.their_hunks))})" if change and overlap.their_hunks else ""
    path = change.path if change else overlap.path
    return f"I am waiting for your change to {path}{lines} to {how}, as mine conflicts. Tell me if it will be long."
