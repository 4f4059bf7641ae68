"""Put together the warnings, notes and cards that are added to one reply to an agent, reserving each that fits."""

from collections.abc import Callable
from contextlib import suppress

import trio
from msgspec import Struct, field
from msgspec.structs import replace

from mcp_bridge.render import (
    card_wording,
    edit_wording,
    guard_wording,
    handoff_wording,
    overlap_wording,
    rule_wording,
    task_wording,
    wording,
)
from node.base.errors import BrainNetError
from node.base.text import count
from node.edits.targets import ToolUse
from node.git_guard.claims import Writer
from node.notes.ledger import Note
from node.notices.reminders import Reminder
from node.overlap.findings import Overlap
from node.overlap.functions import with_functions
from node.overlap.service import Ending
from node.services import Services
from node.sessions.replies import AgentCall
from protocol.cards import TASK
from protocol.limits import NOTE_MAX_BYTES
from protocol.records import new_id

ROOM_FOR_ANY_NOTE = NOTE_MAX_BYTES + 8 * 1024
WARNINGS_MAX_BYTES = 1200
UPDATE_MAX_BYTES = 3000
FUNCTIONS_NAMED_MAX = 4
NEXT_STEPS_MAX = 2
ENDINGS_SHOWN = 6
FRAMING_BYTES = 300  # Headings, and the lines that count what was left out.

KNOWN = "Overlaps that need nothing of you:"
CARDS_HEADING = "From the project's memory:"
ANSWERING = "Answer with brain_message (reply_to: the id), or acknowledge with brain_inbox (ack)."


class News(Struct):
    node: Services
    call: AgentCall
    parts: list[str] = field(default_factory=list)
    has_notes: bool = False
    left_out: bytes | None = None  # The id of the first note that had no room, or a new id if notes are held back.

    def size(self) -> int:
        return wording.size(*self.parts)

    def add_cards(self, reminder: Reminder | None, room: int, heading: str = CARDS_HEADING) -> None:
        if reminder and (cards := self.node.reminders.without_repeats(self.call, reminder.cards)):
            parts, shown = card_wording.block(heading, cards, room)
            self.node.reminders.reserve(self.call, replace(reminder, cards=shown))
            self.parts += parts

    async def add_notices(self, use: ToolUse | None, *, for_subagent: bool = False) -> None:
        """Add what was found about the agent's own calls and, after `git status`, whose the files are."""
        node, call, owners = self.node, self.call, []
        caller = Writer(call.session, use.subagent) if use else Writer(call.session)
        notices = node.notices.take(call, caller.subagent if for_subagent else None)
        with trio.move_on_at(call.reply.deadline), suppress(BrainNetError, OSError, ValueError):
            owners = await node.git_guard.after_status(caller, use.command, use.folder(call.place)) if use else []
        self.parts[:0] = rule_wording.afterwards(notices)
        self.parts += guard_wording.afterwards(notices, owners, node.presence)
        self.parts += edit_wording.wide_changes(notices)
        if overlaps := [each for each in notices if isinstance(each, Overlap)]:
            await self.add_warnings(overlap_wording.WARNING, overlaps, WARNINGS_MAX_BYTES)

    async def add_waiting(
        self, budget: int, *, for_subagent: bool = False, asked: bool = False,
        repeat: Callable[[Overlap], bool] = lambda _: False, warnings_bytes: int = WARNINGS_MAX_BYTES,
    ) -> bool:  # fmt: skip
        """Add a lost handoff, news of memory, warnings and notes, within `budget` bytes. Return whether any is new.

        Notes that were `asked` for are exempt from `notes_per_minute`. `repeat` chooses the overlaps that are
        listed although they are no news.
        """
        node, call, limit = self.node, self.call, self.size() + budget
        if lost := None if for_subagent else node.handoffs.cards.take_loss(call):
            self.parts.append((task_wording if lost.stored.card.kind == TASK else handoff_wording).lost(lost))
        before = len(self.parts)
        if not for_subagent:
            ended, current = await node.reminders.take_update(call)
            self.parts += card_wording.ended(ended)
            self.add_cards(current, UPDATE_MAX_BYTES, card_wording.NOW_CURRENT)
        is_updated = len(self.parts) > before
        found = node.notices.take_overlaps(call)
        if found.blind_spots:
            self.parts += [overlap_wording.BLIND, wording.fenced("\n".join(found.blind_spots))]
        self.add_endings(found.endings)
        repeated = sorted(filter(repeat, found.known), key=lambda overlap: (overlap.is_dormant, -overlap.level))
        warned = [*found.new, *filter(node.warnings.is_worth_telling, repeated)]
        warned.sort(key=lambda overlap: (-overlap.level, overlap.kind.is_routine))  # The last may find no room.
        listed = [overlap for overlap in repeated if not node.warnings.is_worth_telling(overlap)]
        end = self.size() + min(warnings_bytes, budget - 2 * FRAMING_BYTES)
        for heading, overlaps in ((overlap_wording.WARNING, warned), (KNOWN, listed)):
            if overlaps:
                await self.add_warnings(heading, overlaps, end - self.size())
        if not for_subagent:
            notes, room = node.notes.delivery.offer(call.agent, asked=asked), limit - self.size() - FRAMING_BYTES
            self._add_notes(notes, room, asked=asked, any_size=budget >= ROOM_FOR_ANY_NOTE)
            if not asked and self.left_out is None:
                self._add_backlog()
        return bool(lost or is_updated or found.blind_spots or found.endings or found.new or self.has_notes)

    async def add_warnings(self, heading: str, overlaps: list[Overlap], room: int, *, advises: bool = True) -> None:
        with trio.move_on_at(self.call.reply.deadline):
            overlaps = await with_functions(overlaps, FUNCTIONS_NAMED_MAX, self.node.folder)
        lines, steps, left = list[str](), list[str](), len(overlaps)
        for line, group in overlap_wording.lines(overlaps, self.call.place.checkout):
            if lines and wording.size(line) > room:
                break
            lines.append(line.encode(errors="replace")[:WARNINGS_MAX_BYTES].decode(errors="ignore"))
            steps.append(
                overlap_wording.next_step(group[0], self.node.footprints.pull_command(group[0].place.checkout))
            )
            room, left = room - wording.size(line), left - len(group)
        self.parts += [heading, wording.fenced("\n".join(lines))]
        self.parts += list(dict.fromkeys(filter(None, steps)))[:NEXT_STEPS_MAX] if advises else ()
        if left:
            self.parts.append(f"Left out: {count(left, 'more overlap')}; `brain-net overlaps` lists all.")

    def add_endings(self, endings: list[Ending]) -> None:
        by_heading: dict[str, list[str]] = {}
        for ending in endings:
            by_heading.setdefault(overlap_wording.ending_heading(ending), []).append(
                overlap_wording.ending_line(ending)
            )
        for heading, lines in by_heading.items():
            more = [f"- and {len(lines) - ENDINGS_SHOWN} more"] if len(lines) > ENDINGS_SHOWN else []
            self.parts += [heading, wording.fenced("\n".join(lines[:ENDINGS_SHOWN] + more))]

    def text(self, *lead: str, for_subagent: bool = False) -> str:
        """The whole reply. It explains the fence if it has one, and the agent does not know what that means."""
        text = "\n".join([*lead, *self.parts])
        is_due = f"<{wording.FENCE}>" in text and (for_subagent or self.node.briefs.take_fence_explanation(self.call))
        return f"{text}\n{wording.CAUTION}" if is_due else text

    def _add_notes(self, notes: list[Note], room: int, *, asked: bool, any_size: bool) -> None:
        call, shown = self.call, list[Note]()
        for note in notes:
            text = wording.note(note, call.session, self.node.sessions.of(call.agent).values())
            room -= wording.size(text)
            if room < 0 and (shown or not any_size):
                break
            self.parts.append(text)
            shown.append(note)
        if shown:
            self.node.notes.delivery.reserve(call.reply, call.agent, shown, asked=asked)
            self.parts.append(ANSWERING)
            self.has_notes = True
        if left := notes[len(shown) :]:
            self.left_out = left[0].id
            self.parts.append(
                f"Left out: {count(len(left), 'note')}, the next from {left[0].sender}. Call brain_inbox to read on."
            )

    def _add_backlog(self) -> None:
        if backlog := self.node.notes.delivery.take_backlog(self.call):
            self.left_out = new_id()  # Makes a hook answer, and keeps no note from waking the agent later.
            self.parts.append(
                f"Held back: {count(len(backlog), 'note')}, over the limit of one sender's in a minute. "
                "They follow in order; brain_inbox reads them now."
            )
