"""Choose the cards that an agent is given unasked: in a brief or a sync, with a prompt, and when it touches a file."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import Struct

from node.footprints.fixes import Fix
from node.memory.cards.card_status import Known
from node.memory.cards.spaces import View
from node.memory.cards.standing import CURRENT
from node.memory.recall.briefing import ABOUT_FILES_MAX, QUESTIONS_MAX, RULES_MAX
from node.memory.recall.updates import Ended
from node.memory.recall.usage import BRIEF
from node.memory.service import Memory
from node.sessions.replies import AgentCall
from node.syntax.paths import relative_path

PITFALLS_MAX = 4
CHANGES_MAX = 3  # Ended cards, and new rules, in one reply. The rest follow in the next.
FIX_CARDS_MAX = 2
COMMIT_NAMED_CHARS = 7

# A prompt of only these words names no subject, however well they match a card.
GO_AHEAD = re.compile(
    r"(?:\W*+(?:ok|okay|yes|yeah|yep|no|sure|fine|good|great|looks|sounds|lgtm|thanks|thank|you|please|go|on|ahead"
    r"|carry|keep|going|continue|proceed|do|it|that|try|again|next|now|and)\b)*+\W*",
    re.IGNORECASE,
)


class Reminder(Struct, frozen=True):
    view: View
    how: str  # The occasion, for the log of each card's uses.
    cards: list[Known]  # The best first.


class Reminders:
    def __init__(self, memory: Memory) -> None:
        self._views = memory.views
        self._briefing = memory.briefing
        self._usage = memory.usage
        self._updates = memory.updates

    async def view(self, call: AgentCall) -> View:
        return await self._views.open(call.place, call.agent, call.reply.time_left)

    def reserve(self, call: AgentCall, reminder: Reminder) -> None:
        """These cards are in the call's reply."""
        call.reply.reserve([_key(call, known) for known in reminder.cards], partial(self._note, call, reminder))

    def _note(self, call: AgentCall, reminder: Reminder) -> None:
        self._usage.note(reminder.view, (known.stored for known in reminder.cards), reminder.how)
        ended = (known.card.id for known in reminder.cards if known.status != CURRENT or known.overrides)
        self._usage.note_ended(call.agent, ended)

    async def take_update(self, call: AgentCall) -> tuple[list[Ended], Reminder | None]:
        """Reserve word of the agent's cards that have ended. With it comes what holds instead, and new rules."""
        agent, key = call.agent, ("update", call.agent.name)
        if agent.is_ephemeral or not self._updates.may_have(agent, call.place):
            return [], None
        if (view := await self.view(call)).is_partial or call.reply.is_reserved(key):
            return [], None
        update = self._updates.find(agent, view)
        ended, rules = update.ended[:CHANGES_MAX], self._untold(call, update.rules)
        has_more = ended != update.ended or (len(rules) > CHANGES_MAX and not update.has_too_many_rules)

        def confirm() -> None:
            self._usage.note_ended(agent, [*update.same, *(each.id for each in ended)])
            for each in update.same.values():
                self._usage.note_believed(agent, each.space, each.card)
            if not has_more:
                self._updates.confirm(agent, update)

        if not (ended or rules):
            confirm()
            return [], None
        call.reply.reserve([key], confirm)
        cards = {known.card.id: known for known in (*(k for each in ended for k in each.instead), *rules[:CHANGES_MAX])}
        return ended, Reminder(view, BRIEF, list(cards.values()))

    def without_repeats(self, call: AgentCall, cards: list[Known]) -> list[Known]:
        """Leave out the cards that another reply is bringing, and those of the host's own memory."""
        free = (known for known in cards if not call.reply.is_reserved(_key(call, known)))
        return [known for known in free if not self._usage.is_in_own_memory(call.agent, known.card)]

    async def for_overview(self, call: AgentCall, view: View, files: Sequence[str], *, with_intent: bool) -> Reminder:
        """Cards about the work in hand are given each time.

        Standing rules and open questions are given once, but only if a hook would tell us of a compaction.
        """
        briefing = self._briefing
        rules, questions = briefing.of_kind(view, "rule", RULES_MAX), briefing.of_kind(view, "question", QUESTIONS_MAX)
        if call.agent.hooked:
            rules, questions = self._untold(call, rules), self._untold(call, questions)
        in_hand = briefing.about(view, files, ABOUT_FILES_MAX)
        if with_intent and call.session.intent:
            in_hand += await briefing.for_words(view, call.session.intent)
        # The best of each sort come first, so that many rules do not crowd out the rest.
        first = [*in_hand[:3], *rules[:2]] if with_intent else [*rules[:2], *in_hand[:1]]
        ranked = [*first, *questions[:1], *rules, *in_hand, *questions]
        return Reminder(view, BRIEF, list({known.stored.row: known for known in ranked}.values()))

    def standing_rules(self, view: View) -> Reminder:
        return Reminder(view, BRIEF, self._briefing.of_kind(view, "rule", RULES_MAX))

    async def for_prompt(self, call: AgentCall, prompt: str) -> Reminder:
        view = await self.view(call)
        found = [] if GO_AHEAD.fullmatch(prompt) else await self._briefing.for_words(view, prompt)
        return Reminder(view, "prompt", self._untold(call, found))

    async def for_files(self, call: AgentCall, read: Iterable[str], edited: Iterable[str]) -> Reminder | None:
        """The pitfalls of these files. Among `read` may be a command's other arguments."""
        root, folder = call.place.checkout.root, call.place.folder
        touched = [*(file for file in read if os.path.isfile(os.path.join(folder, file))), *edited]
        if not (files := [path for file in touched if (path := relative_path(os.path.join(folder, file), root, root))]):
            return None
        view = await self.view(call)
        pitfalls = self._untold(call, self._briefing.about(view, files, 4 * PITFALLS_MAX, ["pitfall"]))
        return Reminder(view, "file", pitfalls[:PITFALLS_MAX])

    async def for_fix(self, call: AgentCall, path: str, fix: Fix) -> Reminder:
        """The cards that name the fixing commit, and then those that its subject brings up."""
        view = await self.view(call)
        naming = self._briefing.naming_commit(view, fix.commit[:COMMIT_NAMED_CHARS], FIX_CARDS_MAX)
        found = [*naming, *await self._briefing.for_words(view, f"{fix.subject} {path}")]
        return Reminder(view, "file", list({known.stored.row: known for known in found}.values())[:FIX_CARDS_MAX])

    def _untold(self, call: AgentCall, cards: list[Known]) -> list[Known]:
        return [
            known for known in self.without_repeats(call, cards) if not self._usage.was_told(call.agent, known.stored)
        ]


def _key(call: AgentCall, known: Known) -> tuple[str, ...]:
    return "card", call.agent.name, known.card.id
