"""Handoffs as cards. Taking and finishing are further cards that name one, so no card or file ever changes.

If several people take one, the earliest take that no forced take has superseded wins, alike on every machine.
Tasks are taken and finished by the same cards.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from node.base.errors import BrainNetError
from node.base.masking import masking_remark
from node.base.text import count, one_line
from node.handoffs import text
from node.handoffs.attachments import Attachments, Held, Work
from node.handoffs.text import Parts
from node.memory.cards.checking import checked
from node.memory.cards.spaces import View, project_space
from node.memory.cards.store import Stored
from node.memory.files.own_files import FileNotWritten
from node.memory.service import Memory
from node.overlap.tasks import OpenHandoff
from node.projects.service import Place
from node.sessions.replies import AgentCall
from node.sessions.service import Session, Sessions
from node.store.database import Database
from node.syntax.paths import relative_path
from node.teams.team import ME
from protocol.cards import DONE, HANDOFF, TAKE, TASK, Card
from protocol.limits import CARD_LIST_MAX

OPEN_MAX = 100  # The newest are listed.
NAME_MAX_CHARS = 80
GIVEN_BACK = "given_back"  # A detail of a take that only ends the earlier ones.
DROPPED = "dropped"  # A detail of a finish without work.

_WITH_OTHERS_STEPS = """SELECT handoff, take FROM takes WHERE agent = ?1 AND EXISTS (
    SELECT 1 FROM card_links CROSS JOIN cards ON row = card WHERE target = handoff AND relation = 'links'
    AND kind IN (?2, ?3) AND CAST(body AS TEXT) ->> '$.details.session' IS NOT ?1
)"""


class Handoff(Struct, frozen=True):
    stored: Stored
    parts: Parts
    take: Stored | None
    is_open: bool
    work: Work | None = None
    is_own_persons: bool = False  # Signed by this machine's person.
    steps: Sequence[Stored] = ()  # Every take and finish of it, the earliest first.

    @property
    def id(self) -> str:
        return self.stored.card.id

    @property
    def only_local(self) -> str:
        """What the card says of work that cannot be fetched, unless that work has come along."""
        return "" if self.work and self.work.held else self.parts.where

    @property
    def taker(self) -> str:
        return who(self.take) if self.take else ""

    @property
    def finishes(self) -> list[Stored]:
        """The cards that finish this handoff, its taker's first. There are several only if it was taken twice."""
        finishes = (each for each in self.steps if each.card.kind == DONE)
        return sorted(finishes, key=lambda each: who(each) != self.taker)


Outcome = tuple[Handoff, list[str]]  # With remarks for the caller.


def who(stored: Stored) -> str:
    """Name a card's writer. Prefer its signer, because the author field is only a claim."""
    person = (stored.origin.name if stored.origin else stored.card.author) or "someone"
    return one_line("/".join(filter(None, [person, stored.card.details.get("session")])), NAME_MAX_CHARS)


def is_readers(view: View, stored: Stored) -> bool:
    """Whether the view's reader wrote this card. For a person, their agents' cards count too."""
    is_ours = stored.origin is not None and stored.origin.person == ME
    return is_ours and (view.agent is None or stored.card.details.get("session") == view.agent.name)


def with_steps(stored: Stored, naming: Iterable[Stored], *, is_open: bool) -> Handoff:
    """`naming` are the cards that link to this one."""
    steps = [each for each in naming if each.card.kind in (TAKE, DONE) and each.space == stored.space]
    steps.sort(key=lambda each: (each.card.created, each.card.id))
    return Handoff(stored, text.parse(stored.card.text), next(iter(standing_takes(steps)), None), is_open, steps=steps)


def standing_takes(steps: Sequence[Stored]) -> list[Stored]:
    """The takes that no later step has replaced. There are several if their takers did not know of each other."""
    overruled = {id for each in steps for id in each.card.supersedes}
    takes = (each for each in steps if each.card.kind == TAKE and GIVEN_BACK not in each.card.details)
    return [each for each in takes if each.card.id not in overruled]


def passed_on(view: View, handoffs: Sequence[Handoff]) -> Handoff | None:
    """Return the handoff that an agent's next one replaces: the one that it has taken, if that is just one."""
    held = [each for each in handoffs if view.agent and each.take and is_readers(view, each.take)]
    return held[0] if len(held) == 1 else None


class HandoffCards:
    def __init__(self, db: Database, memory: Memory, sessions: Sessions, attachments: Attachments) -> None:
        self._db = db
        self._sessions = sessions
        self._memory = memory
        self._attachments = attachments

    def open(self, view: View) -> list[Handoff]:
        current = self._memory.briefing.of_kind(view, HANDOFF, OPEN_MAX)
        held = self._attachments.by_handoff(view.place.project) if current else {}
        found = (self._with_work(view, self.read(view, known.stored), held) for known in current)
        return sorted(found, key=lambda handoff: -handoff.stored.card.created)

    def untaken_goals(self, place: Place, session: Session | None) -> list[OpenHandoff]:
        """The project's open handoffs, apart from those that this session has written or taken."""
        view = View(place, session.agent if session else None, (project_space(place.project),), (place.checkout.root,))
        current = (self.read(view, known.stored) for known in self._memory.briefing.of_kind(view, HANDOFF, OPEN_MAX))
        others = (each for each in current if not is_readers(view, each.take or each.stored))
        return [OpenHandoff(each.id, who(each.stored), each.parts.task) for each in others]

    def find(self, view: View, id: str) -> Handoff:
        stored = self._memory.card_status.find(view, id)
        if stored.card.kind != HANDOFF:
            raise BrainNetError(f"The card {stored.card.id} is not a handoff. List the handoffs, and use an id there.")
        return self._with_work(view, self.read(view, stored), self._attachments.by_handoff(view.place.project))

    def compose(
        self, view: View, parts: Parts, files: Sequence[str], other_roots: Sequence[Path] = ()
    ) -> tuple[Card, list[str]]:
        """Build a handoff's card without saving it. Also return remarks on what was masked or left out."""
        words, folder = text.render(parts), view.place.folder
        roots = sorted({view.place.checkout.root, *other_roots}, reverse=True)  # A worktree may lie inside another.
        found = ([relative_path(file, root, folder) for root in roots] for file in files if file.strip())
        paths = [next((path for path in each if path is not None), None) for each in found]
        for root in roots:
            words = text.from_root(words, root)
        inside = tuple(dict.fromkeys(filter(None, paths)))
        card = self._new(view, HANDOFF, words)
        card, masked = checked(replace(card, files=inside[:CARD_LIST_MAX]))
        left = paths.count(None) + len(inside) - len(card.files)
        remark = f"Left out {count(left, 'file')}: outside this checkout, or beyond {CARD_LIST_MAX}." if left else ""
        return card, list(filter(None, [masking_remark(masked), remark]))

    def write(self, view: View, card: Card) -> Outcome:
        """Save a handoff, unless its writer has saved it already. It replaces the one that the writer had taken."""
        handoffs = self.open(view)
        for each in handoffs:
            saved = each.stored.card
            is_same = (saved.text, saved.files, saved.branch) == (card.text, card.files, card.branch)
            if is_same and is_readers(view, each.stored):
                return each, []
        passed = (former.id,) if (former := passed_on(view, handoffs)) else ()
        remarks = self.keep(view, replace(card, supersedes=passed))
        return self.find(view, card.id), [*remarks, *(f"It replaces {id}, which you had taken." for id in passed)]

    def take(self, view: View, handoff: Handoff, *, force: bool) -> Outcome:
        if not handoff.is_open:
            raise BrainNetError(f"The handoff {handoff.id} is finished or replaced. List those that are open.")
        if handoff.take and is_readers(view, handoff.take) and not force:
            return handoff, []
        require_free(handoff.id, handoff.taker, force=force)
        remarks = self.record_take(view, handoff)
        return self.find(view, handoff.id), remarks

    def record_take(self, view: View, handoff: Handoff) -> list[str]:
        card = self._replacing_takes(view, handoff, f"Took the {handoff.stored.card.kind} {handoff.id}.", {})
        remarks = self.keep(view, card)
        if view.agent:
            self._db.run("REPLACE INTO takes VALUES (?, ?, ?)", view.agent.name, handoff.id, card.id)
        return remarks

    def give_back(self, view: View, handoff: Handoff, words: str) -> None:
        self.keep(view, self._replacing_takes(view, handoff, words, {GIVEN_BACK: "yes"}))

    def finish(
        self, view: View, handoff: Handoff, result: str, *, force: bool, details: Mapping[str, str] = {}
    ) -> Outcome:
        if not handoff.is_open:
            return handoff, ["It was closed already."]
        if handoff.take and not is_readers(view, handoff.take):
            require_free(handoff.id, handoff.taker, force=force)
        verb = "Dropped" if DROPPED in details else "Finished"
        # It does not quote the handoff, whose words would then outlast `forget`.
        words = f"{verb} the {handoff.stored.card.kind} {handoff.id}.\n\n{result}"
        card = self._step(view, DONE, handoff, text.from_root(words, view.place.checkout.root), details)
        remarks = self.keep(view, replace(card, closes=(handoff.id,)))
        if view.agent and handoff.stored.card.kind != TASK:  # A task's finisher must still hear of a double take.
            self._db.run("DELETE FROM takes WHERE agent = ? AND handoff = ?", view.agent.name, handoff.id)
        return replace(handoff, is_open=False), remarks

    def take_loss(self, call: AgentCall) -> Handoff | None:
        """Reserve what the agent took and another now holds or has finished. This runs for every reply."""
        agent = call.agent
        for id, take in self._db.rows(_WITH_OTHERS_STEPS, agent.name, TAKE, DONE):
            spaces = tuple(map(project_space, self._sessions.of(agent)))
            view, key = View(call.place, agent, spaces, (call.place.checkout.root,)), (agent.name, id, take)
            for stored in self._memory.cards.by_id(view, id)[:1]:
                handoff = self.read(view, stored)
                claims = [handoff.take, *(handoff.finishes if stored.card.kind == TASK else ())]
                if any(each and not is_readers(view, each) for each in claims) and not call.reply.is_reserved(key):
                    sql = "DELETE FROM takes WHERE (agent, handoff, take) = (?, ?, ?)"
                    call.reply.reserve([key], partial(self._db.run, sql, *key))
                    return handoff
        return None

    def read(self, view: View, stored: Stored) -> Handoff:
        naming = self._memory.cards.linking_to(view, stored) if stored.is_named else []
        return with_steps(stored, naming, is_open=self._memory.card_status.is_current(view, stored))

    def _with_work(self, view: View, handoff: Handoff, held: dict[str, Held]) -> Handoff:
        project, stored = view.place.project, handoff.stored
        work = self._attachments.work_of(project, stored.card, held.get(handoff.id)) if handoff.is_open else None
        signed = self._memory.cards.live(stored.space, handoff.id)  # The reader may see a file's version instead.
        return replace(handoff, work=work, is_own_persons=bool(signed and signed.origin and signed.origin.person == ME))

    def _replacing_takes(self, view: View, handoff: Handoff, words: str, details: Mapping[str, str]) -> Card:
        takes = tuple(each.card.id for each in handoff.steps if each.card.kind == TAKE)
        return replace(self._step(view, TAKE, handoff, words, details), supersedes=takes[-CARD_LIST_MAX:])

    def _step(self, view: View, kind: str, handoff: Handoff, words: str, details: Mapping[str, str]) -> Card:
        card, of = self._new(view, kind, words), {"of": TASK} if handoff.stored.card.kind == TASK else {}
        return replace(card, links=(handoff.id,), details={**card.details, **of, **details})

    def _new(self, view: View, kind: str, words: str) -> Card:
        card = self._memory.writing.new_card(view, kind, words)
        return replace(card, details={"session": view.agent.name}) if view.agent else card

    def keep(self, view: View, card: Card) -> list[str]:
        try:
            path = self._memory.writing.keep(view, "project", checked(card)[0])
        except FileNotWritten as error:
            return [f"It is saved, but its file is not: {error} `brain-net init` writes it later."]
        return ["Its file is in .brain/cards/; commit it with your work."] if path else []


def require_free(id: str, taker: str, *, force: bool) -> None:
    if taker and not force:
        raise BrainNetError(f"{id} is taken by {taker!r}. Ask them first; if they have stopped, try again with force.")
