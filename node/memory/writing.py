"""Save a card: settle what it corrects, store it, write its file and publish it."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

from msgspec import Struct, field, structs

from node.base import clock
from node.base.errors import BrainNetError
from node.base.masking import masking_remark
from node.base.names import folded
from node.base.text import one_line
from node.memory.cards import likeness
from node.memory.cards.card_status import CardStatus, stamps_of
from node.memory.cards.checking import checked, new_card_id
from node.memory.cards.contradictions import reversed_by
from node.memory.cards.outcomes import TRIED_KINDS, WORKED, Tally
from node.memory.cards.spaces import SCOPES, View
from node.memory.cards.standing import CURRENT, Audience, audience_of
from node.memory.cards.store import Cards, Origin, Stored, text_key
from node.memory.exchange import CardExchange
from node.memory.files.card_folder import keeps_files
from node.memory.files.own_files import FileNotWritten, OwnFiles, root_for_an_unasked_file
from node.memory.recall.usage import Usage
from node.memory.recall.views import EPHEMERAL
from node.sessions.presence import Presence
from node.store.database import Database
from node.syntax.paths import relative_path
from node.teams.team import ME
from protocol.cards import KINDS, OUTCOME, USUAL_PRIORITY, Card, gets_a_file
from protocol.limits import PATH_MAX_CHARS

AIMED_AT_MAX = 12
SIMILAR_MAX = 5
FIRST_TRY_MS = 3_600_000
SCOPES_FROM_NARROW_TO_WIDE = ("session", "personal", "project", "team")

_NO_SUCH_SPACE = {
    "team": "This project is in no team, so it has no `team` memory. Use `project` or `personal`.",
    "session": "Only an agent has a session. From the command line, use `project`, `team` or `personal`.",
}


class NewCard(Struct, frozen=True, kw_only=True):
    """An empty field is taken from the card that this one corrects, or else gets its default."""

    text: str
    kind: str = ""
    scope: str = ""
    area: str = ""
    priority: int = 0
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    closes: tuple[str, ...] = ()
    cleared: tuple[str, ...] = ()  # Of `area`, `tags` and `files`, those that are meant to stay empty.


class Saved(Struct):
    card: Card
    scope: str
    is_new: bool = True
    superseded: list[Stored] = field(default_factory=list)
    closed: list[Stored] = field(default_factory=list)
    similar: list[Stored] = field(default_factory=list)
    reversed: list[Stored] = field(default_factory=list)  # Current cards that it seems to reverse.
    remarks: list[str] = field(default_factory=list)
    path: Path | None = None


class Writing(Struct, dict=True):
    _db: Database
    _cards: Cards
    _card_status: CardStatus
    _own_files: OwnFiles
    _exchange: CardExchange
    _presence: Presence
    _usage: Usage
    _last_created: int = 0

    async def remember(self, view: View, draft: NewCard, *, once: bool = False) -> Saved:
        """Save a card durably. With `once`, nobody asked for it, and a text that was ever saved before is skipped."""
        if not view.spaces:
            raise BrainNetError(f"Nothing was saved. {EPHEMERAL}")
        if not draft.text.strip():
            raise BrainNetError("The card is empty. Give it a text.")
        saved = self._compose(view, draft)
        if duplicate := self._duplicate(view, draft, saved, once):
            if once or not _adds_to(duplicate.card, saved.card, draft):
                await self._db.durable()  # The earlier save of the duplicate may not be on disk yet.
                return Saved(duplicate.card, duplicate.scope, is_new=False, remarks=saved.remarks)
            saved.card, saved.superseded, saved.closed = _merged(duplicate.card, saved.card), [duplicate], []
        if not saved.superseded and likeness.CORRECTION.match(saved.card.text):
            alike = self._alike(view, saved.card.text, AIMED_AT_MAX)
            self._aim_correction(saved, [each for each in alike if draft.scope in ("", each.scope)])
        else:
            alike = self._alike(view, saved.card.text, SIMILAR_MAX + len(saved.superseded))
        named = [*saved.superseded, *saved.closed, *saved.similar]
        near = (each for each in alike if likeness.resemblance(saved.card.text, each.card.text) >= likeness.NEAR)
        saved.similar = [*saved.similar, *(each for each in near if each not in named)][:SIMILAR_MAX]
        self._inherit(view, draft, saved)
        self._name_hidden_ancestors(view, saved)
        _say_what_stays(view, saved)
        if view.agent:
            self._usage.note_believed(view.agent, view.space_for(saved.scope), saved.card)
            self._usage.note_ended(view.agent, [*saved.card.supersedes, *saved.card.closes])
        try:
            root = await root_for_an_unasked_file(view.place.checkout) if once else view.place.checkout.root
            saved.path = self._keep(view, saved.scope, saved.card, root)
        except FileNotWritten as error:
            saved.remarks.append(f"The card is saved, but its file is not: {error} `brain-net init` writes it later.")
        if not once:
            found = reversed_by(self._cards, self._card_status, view, saved.card)
            saved.reversed = [each for each in found if each.card.id not in (saved.card.id, *saved.card.closes)]
        await self._db.durable()
        return saved

    async def report_outcomes(self, view: View, outcomes: Mapping[str, bool]) -> dict[str, Tally]:
        """Say of each of these skills or solutions whether it worked. The report goes to all who have the card."""
        found = [(self._card_status.find(view, id), has_worked) for id, has_worked in outcomes.items()]
        for stored, _ in found:
            if stored.card.kind not in TRIED_KINDS:
                raise BrainNetError(
                    f"{stored.card.id} is a {stored.card.kind}. Only a skill or a solution can work or fail."
                )
        for stored, has_worked in found:
            details = {WORKED: "yes" if has_worked else "no"} | ({"session": view.agent.name} if view.agent else {})
            card = structs.replace(self.new_card(view, OUTCOME, ""), links=(stored.card.id,), details=details)
            self.keep(view, stored.scope, checked(card)[0])
        await self._db.durable()
        return {s.card.id: self._card_status.tally(view, self._card_status.find(view, s.card.id)) for s, _ in found}

    def new_card(self, view: View, kind: str, text: str) -> Card:
        """Return a card with a new id, and the writer's name, host and branch."""
        self._last_created = max(self._last_created + 1, clock.now_ms())
        return Card(
            new_card_id(),
            kind,
            text,
            self._last_created if self._last_created - clock.now_ms() < 1000 else clock.now_ms(),
            author=self._presence.own_name(view.place.project),
            host=view.agent.host if view.agent else "",
            branch=view.place.checkout.branch()[:PATH_MAX_CHARS],
        )

    def keep(self, view: View, scope: str, card: Card) -> Path | None:
        """Store and publish a card that has been `checked` and whose id is new, then write its file if it gets one."""
        return self._keep(view, scope, card, view.place.checkout.root)

    def _keep(self, view: View, scope: str, card: Card, root: Path | None) -> Path | None:
        if not view.spaces:
            raise BrainNetError(f"Nothing was saved. {EPHEMERAL}")
        if view.is_guest and scope == "team":
            raise BrainNetError("This machine is a guest, and a guest has no `team` memory. Use `project`.")
        if not (space := view.space_for(scope)):
            unknown = f"There is no scope {scope[:40]!r}. Use {', '.join(SCOPES)}."
            raise BrainNetError(_NO_SUCH_SPACE.get(scope, unknown))
        has_file = bool(root and gets_a_file(card) and keeps_files(root)) if scope == "project" else None
        with self._db.transaction():
            self._cards.add_live(space, card, Origin(ME, self._presence.own_name(view.place.project), True, has_file))
            self._exchange.publish(space, card, has_file)
        return self._own_files.write(space, root, card) if root and has_file else None

    def _compose(self, view: View, draft: NewCard) -> Saved:
        kind = draft.kind.strip().lower()
        if kind and kind not in KINDS:
            raise BrainNetError(f"There is no kind {draft.kind[:40]!r}. Use one of: {', '.join(KINDS)}.")
        root, folder = view.place.checkout.root, view.place.folder
        paths = {file: relative_path(file, root, folder) for file in draft.files if file.strip()}
        card, masked = checked(
            structs.replace(
                self.new_card(view, kind or KINDS[0], draft.text),
                area=one_line(draft.area, PATH_MAX_CHARS),
                tags=tuple(dict.fromkeys(filter(None, (one_line(tag, PATH_MAX_CHARS) for tag in draft.tags)))),
                files=tuple(dict.fromkeys(filter(None, paths.values()))),
                evidence=tuple(filter(None, map(str.strip, draft.evidence))),
                priority=draft.priority or USUAL_PRIORITY,
            )
        )
        saved = Saved(card, draft.scope.strip().lower(), remarks=list(filter(None, [masking_remark(masked)])))
        if outside := [file for file, path in paths.items() if path is None]:
            saved.remarks.append(
                f"Left out of its files, as not in this checkout: {one_line(', '.join(outside), 300)}."
            )
        saved.superseded = [self._card_status.find(view, id) for id in dict.fromkeys(draft.supersedes)]
        saved.closed = [self._card_status.find(view, id) for id in dict.fromkeys(draft.closes)]
        return saved

    def _alike(self, view: View, text: str, limit: int) -> list[Stored]:
        found = self._cards.alike(view, text, limit)
        return [each for each in found if each.card.kind in KINDS and self._card_status.is_current(view, each)]

    def _duplicate(self, view: View, draft: NewCard, saved: Saved, once: bool) -> Stored | None:
        """Find a card with the same text that already has the scope, kind, files and relations asked for."""
        card = saved.card
        # A correction that names no scope takes that of the card it corrects.
        is_correction = saved.superseded or saved.closed or likeness.CORRECTION.match(card.text)
        for each in self._cards.select(view, "text_key = ?", text_key(card.text)):
            is_as_asked = (
                (each.scope == (saved.scope or "project") or (not saved.scope and is_correction))
                and (not draft.kind or each.card.kind == card.kind)
                and (not each.card.files or set(card.files) <= set(each.card.files))
                and (not each.card.area or folded(card.area) in ("", folded(each.card.area)))
                and {s.card.id for s in saved.superseded} <= set(each.card.supersedes)
                and {s.card.id for s in saved.closed} <= set(each.card.closes)
            )
            if once or (is_as_asked and self._card_status.is_current(view, each)):
                return each
        return None

    def _aim_correction(self, saved: Saved, alike: list[Stored]) -> None:
        aims = sorted(((likeness.aim(saved.card.text, each.card.text), each) for each in alike), key=lambda a: -a[0])
        clear = [each for aim, each in aims if aim > likeness.CLEARLY]
        if len(clear) == 1:
            saved.superseded = clear
            return
        saved.similar = [each for aim, each in aims if aim >= likeness.LOOSELY]
        cause = "More than one current card matches" if clear else "No current card clearly matches"
        saved.remarks.append(f"{cause}, so none was superseded. To retire one, save this again with `supersedes`.")

    def _inherit(self, view: View, draft: NewCard, saved: Saved) -> None:
        card = saved.card
        for each in saved.superseded:
            if (status := self._card_status.status(view, each))[0] != CURRENT and status[1]:
                latest = status[1][0].card.id
                saved.remarks.append(f"{each.card.id} had already been followed by {latest}. Both now stand.")
        if former := next((each.card for each in saved.superseded if each.card.kind in KINDS), None):
            card = structs.replace(
                card,
                kind=card.kind if draft.kind else former.kind,
                area=card.area or ("" if "area" in draft.cleared else former.area),
                tags=card.tags or (() if "tags" in draft.cleared else former.tags),
                files=card.files or (() if "files" in draft.cleared else former.files),
                priority=draft.priority or former.priority,
            )
        # A correction that was saved again, to name its target, takes the place of the first try.
        tries = self._cards.select(view, "text_key = ?", text_key(card.text)) if saved.superseded else []
        tries = [each for each in tries if each not in saved.superseded and _is_a_first_try(each, card, saved)]
        saved.similar = [each for each in saved.similar if each not in tries]
        saved.scope = saved.scope or next((each.scope for each in (*saved.superseded, *saved.closed)), "project")
        saved.card = structs.replace(
            card,
            supersedes=tuple(each.card.id for each in (*saved.superseded, *tries)),
            closes=tuple(each.card.id for each in saved.closed),
            stamps=stamps_of(view.place.checkout.root, card.files) if saved.scope == "project" else {},
        )

    def _name_hidden_ancestors(self, view: View, saved: Saved) -> None:
        """Readers who cannot see the card that this one corrects must still find the cards before that one."""
        hidden = [each for each in saved.superseded if _is_narrower(each.scope, saved.scope)]
        earlier = [each for one in hidden for each in self._card_status.earlier(view, one)]
        cards = [saved.card, *(each.card for each in (*hidden, *earlier) if _is_narrower(each.scope, saved.scope))]
        supersedes = tuple(dict.fromkeys(id for each in cards for id in each.supersedes))
        closes = tuple(dict.fromkeys(id for each in cards for id in each.closes))
        if len(supersedes + closes) > 1:
            saved.card = checked(structs.replace(saved.card, supersedes=supersedes, closes=closes))[0]


def _say_what_stays(view: View, saved: Saved) -> None:
    """A card does not end for teammates who cannot see its correction."""
    wider = (each for each in (*saved.superseded, *saved.closed) if _is_narrower(saved.scope, each.scope))
    if kept := [each for each in wider if audience_of(each, is_in_a_team=view.is_in_a_team) > Audience.OWNER]:
        saved.superseded = [each for each in saved.superseded if each not in kept]
        saved.closed = [each for each in saved.closed if each not in kept]
        saved.remarks.append(
            f"{', '.join(each.card.id for each in kept)} stays current: not all teammates who have it can see a "
            f"{saved.scope} card, which overrides it only here. To correct it for them, use scope {kept[0].scope}."
        )


def _is_narrower(scope: str, other: str) -> bool:
    return (scope, other) in combinations(SCOPES_FROM_NARROW_TO_WIDE, 2)


def _adds_to(known: Card, card: Card, draft: NewCard) -> bool:
    has_all = all(set(getattr(card, name)) <= set(getattr(known, name)) for name in ("tags", "files", "evidence"))
    return not has_all or bool(card.area and not known.area) or draft.priority not in (0, known.priority)


def _merged(known: Card, card: Card) -> Card:
    lists = {
        name: tuple(dict.fromkeys(getattr(known, name) + getattr(card, name))) for name in ("tags", "files", "evidence")
    }
    return checked(structs.replace(card, **lists))[0]


def _is_a_first_try(stored: Stored, card: Card, saved: Saved) -> bool:
    """Whether this same text was saved here just now, or to correct the same cards, and has no other subject."""
    first = stored.card
    is_same_subject = (
        first.area in ("", card.area) and set(first.files) <= set(card.files) and first.kind in (KINDS[0], card.kind)
    )
    is_fresh = card.created - first.created < FIRST_TRY_MS
    has_same_aim = (
        set(first.supersedes) <= {each.card.id for each in saved.superseded} if first.supersedes else is_fresh
    )
    return bool(stored.origin and stored.origin.is_own) and is_same_subject and has_same_aim and not stored.is_named
