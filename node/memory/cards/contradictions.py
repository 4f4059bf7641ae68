"""Find the current cards that a new one seems to reverse. That is a hint for its writer, and retires nothing."""

from node.memory.cards.card_status import CardStatus
from node.memory.cards.reversal.judging import reverses
from node.memory.cards.reversal.statements import READ_MAX_CHARS, statement_of
from node.memory.cards.spaces import View
from node.memory.cards.store import Cards, Stored
from protocol.cards import KINDS, Card

CANDIDATES_MAX = 10
REVERSED_MAX = 3
STATING_KINDS = frozenset(KINDS) - {"question"}


def may_contradict(one: Card, other: Card) -> bool:
    """A question states nothing, and a card that supersedes or closes another has already dealt with it."""
    is_settled = one.id in other.supersedes + other.closes or other.id in one.supersedes + one.closes
    return one.kind in STATING_KINDS and other.kind in STATING_KINDS and not is_settled


def reversed_by(cards: Cards, card_status: CardStatus, view: View, card: Card) -> list[Stored]:
    """Return the few current cards that this one seems to reverse, the most alike first.

    It judges by words alone, so that a save never waits for the model. `garden` compares meanings too.
    """
    if card.kind not in STATING_KINDS:
        return []
    statement = statement_of(card.text)
    return [
        each
        for each in cards.alike(view, card.text[:READ_MAX_CHARS], CANDIDATES_MAX)
        if may_contradict(card, each.card)
        and reverses(statement, statement_of(each.card.text))
        and card_status.is_current(view, each)
    ][:REVERSED_MAX]
