"""What has changed in memory under a running session: cards that it was given and that have ended, and new rules."""

from msgspec import Struct, field

from node.base.files import stamp
from node.memory.cards.card_status import CardStatus, Known
from node.memory.cards.spaces import View
from node.memory.cards.standing import CURRENT
from node.memory.cards.store import Cards, Stored, text_key
from node.memory.files.card_folder import FOLDER
from node.projects.service import Place
from node.sessions.agents import Agent
from node.store.database import Database
from protocol.cards import FORGOTTEN, KINDS

NEW_RULES_MAX = 20  # If more come at once, as from an import, only the best are told; the next brief has the rest.

_BELIEVED = "id IN (SELECT id FROM cards_told WHERE agent = ? AND is_believed)"


class Ended(Struct, frozen=True):
    id: str
    how: str  # Such as `superseded` or `forgotten`.
    successor: str = ""
    instead: list[Known] = field(default_factory=list)  # What holds now: its successors, or what it had ended.


class Update(Struct):
    mark: object  # The state of memory that this describes.
    newest_row: int
    ended: list[Ended] = field(default_factory=list)
    same: dict[str, Stored] = field(default_factory=dict)  # By former id, cards that say the same. That is no news.
    rules: list[Known] = field(default_factory=list)
    has_too_many_rules: bool = False  # `NEW_RULES_MAX` or more have come, so later replies do not bring the rest.


class Updates:
    def __init__(self, db: Database, cards: Cards, card_status: CardStatus) -> None:
        self._db = db
        self._cards = cards
        self._card_status = card_status
        self._heard: dict[Agent, object] = {}

    def may_have(self, agent: Agent, place: Place) -> bool:
        return self._heard.get(agent) != self._mark(place)

    def find(self, agent: Agent, view: View) -> Update:
        update = Update(self._mark(view.place), self._cards.newest_row())
        present = {each.card.id: each for each in self._cards.select(view, _BELIEVED, agent.name)}
        sql = "SELECT id, space, text_key FROM cards_told WHERE agent = ? AND is_believed"
        for id, space, said in self._db.rows(sql, agent.name):
            if (stored := present.get(id)) and stored.card.kind in (*KINDS, FORGOTTEN):
                self._follow(view, stored, said, update)
            elif not stored and space in view.spaces:
                update.ended.append(Ended(id, "gone from this checkout"))
        if since := self._db.column("SELECT row FROM newest_cards WHERE agent = ?", agent.name):
            order = f"ORDER BY priority, created DESC LIMIT {NEW_RULES_MAX}"
            condition = f"row > ? AND +kind = 'rule' AND NOT {_BELIEVED}"
            new = self._cards.select(view, condition, since[0], agent.name, order=order)
            update.rules = self._current(view, [each for each in new if each not in update.same.values()])
            update.has_too_many_rules = len(new) == NEW_RULES_MAX
        return update

    def confirm(self, agent: Agent, update: Update) -> None:
        self._db.run("REPLACE INTO newest_cards VALUES (?, ?)", agent.name, update.newest_row)
        self._heard[agent] = update.mark

    def forget(self, agent: Agent) -> None:
        self._heard.pop(agent, None)

    def _mark(self, place: Place) -> object:
        """A pull changes the folder of card files, which nobody may have read since."""
        return place.project, self._cards.version, stamp(place.checkout.root / FOLDER)

    def _follow(self, view: View, stored: Stored, said: bytes | None, update: Update) -> None:
        card, status = stored.card, self._card_status
        standing = status.standing_from_later_cards(view, stored)
        later = [*standing.successors, *standing.overrides]
        same = [e for e in later if (e.card.kind, text_key(e.card.text)) == (card.kind, text_key(card.text))]
        if same := same if later else list(standing.restored):
            update.same[card.id] = same[0]
        elif later:
            how, instead = (
                standing.status if standing.successors else "overridden",
                [status.know(view, e) for e in later],
            )
            update.ended.append(Ended(card.id, how, later[0].card.id, instead))
        elif card.kind == FORGOTTEN:
            update.ended.append(Ended(card.id, FORGOTTEN, "", self._current(view, status.ended_by(view, stored))))
        elif standing.status != CURRENT:
            update.ended.append(Ended(card.id, standing.status))
        elif said not in (None, text_key(card.text)):
            update.ended.append(Ended(card.id, "edited", "", [status.know(view, stored)]))

    def _current(self, view: View, cards: list[Stored]) -> list[Known]:
        known = (self._card_status.know(view, each) for each in cards)
        return [each for each in known if each.status == CURRENT and not each.overrides]
