"""How cards are put to a model. Any card may be another's work, so all of them stand inside the fence."""

from collections.abc import Sequence
from datetime import UTC, datetime

from mcp_bridge.render import wording
from node.base.text import count, one_line
from node.memory.cards.card_status import Known
from node.memory.cards.outcomes import Tally
from node.memory.cards.standing import CURRENT
from node.memory.cards.store import Stored
from node.memory.recall.updates import Ended
from protocol.cards import Card
from protocol.presence import DAY_MS

UNASKED_CHARS = 240
ASKED_CHARS = 700
FACT_CHARS = 60
LAST_DAY_MS = 253_402_000_000_000  # Within the year 9999 in any zone.
NOW_CURRENT = "The project's memory has changed, and now has:"
FRAMING_BYTES = 2 * len(wording.FENCE) + 80  # The fence, and the count of those left out.


def day(card: Card) -> str:
    zone = None if card.created % DAY_MS else UTC  # A date without a time is stored as midnight in UTC.
    return f"{datetime.fromtimestamp(min(card.created, LAST_DAY_MS) / 1000, zone):%Y-%m-%d}"


def ended(cards: Sequence[Ended]) -> list[str]:
    """Ids have only safe characters, so they need no fence."""
    lines = (f"[{each.id}] is {each.how}" + (each.successor and f" by [{each.successor}]") for each in cards)
    return [f"brain-net: no longer rely on what you were given from memory: {'; '.join(lines)}."] if cards else []


def byline(stored: Stored) -> str:
    """Who and when. A name in a card is only a claim, so a signer of another name is given too."""
    author, signer = one_line(stored.card.author, FACT_CHARS), stored.origin.name if stored.origin else ""
    who = f"{author} via {signer}" if author and signer and author != signer else author or signer
    return ", ".join(filter(None, [who, day(stored.card)]))


def mention(stored: Stored, chars: int = UNASKED_CHARS) -> str:
    return f"[{stored.card.id}] {stored.card.kind} ({byline(stored)}): {one_line(stored.card.text, chars)}"


def line(known: Known, chars: int = UNASKED_CHARS) -> str:
    card = known.card
    files = f" (files: {wording.paths(card.files[:3])})" if card.files else ""
    return f"- [{card.id}] {card.kind} ({'; '.join(_facts(known))}): {one_line(card.text, chars)}{files}"


def whole(known: Known) -> str:
    card = known.card
    fields = {
        "area": [card.area],
        "tags": card.tags,
        "files": card.files,
        "evidence": card.evidence,
        "supersedes": card.supersedes,
        "closes": card.closes,
    }
    head = f"[{card.id}] {card.kind}, priority {card.priority} ({'; '.join(_facts(known))})"
    return "\n".join([head, *(f"{name}: {', '.join(v)}" for name, v in fields.items() if any(v)), card.text])


def block(heading: str, cards: Sequence[Known], room: int, chars: int = UNASKED_CHARS) -> tuple[list[str], list[Known]]:
    """List as many cards as fit into `room` bytes. Return the text's parts, and the cards that it lists."""
    room -= wording.size(heading) + FRAMING_BYTES
    lines, shown = [], []
    for known in cards:
        if (size := wording.size(text := line(known, chars))) <= room:
            lines.append(text)
            shown.append(known)
            room -= size
    parts = [heading, wording.fenced("\n".join(lines))] if lines else []
    if left := len(cards) - len(shown):
        parts.append(f"Left out: {count(left, 'more card')}; brain_ask finds them.")
    return parts, shown


def tally(counted: Tally) -> str:
    return f"worked for {counted.worked}, failed for {counted.failed}"


def _facts(known: Known) -> list[str]:
    stored, facts = known.stored, [byline(known.stored)]
    if stored.scope != "project":
        facts.append(stored.scope)
    if known.status != CURRENT:
        facts.append(known.status + "".join(f" by {each.card.id}" for each in known.successors[:1]))
    elif known.card.supersedes:
        facts.append(f"corrects {known.card.supersedes[0]}")
    if known.is_unmerged:
        facts.append("unmerged" + (f", branch {one_line(known.card.branch, FACT_CHARS)}" if known.card.branch else ""))
    if known.rivals:
        facts.append(f"disputed by {', '.join(each.card.id for each in known.rivals[:3])}")
    if known.overrides:
        facts.append(f"overridden here by {known.overrides[0].card.id}")
    if known.tally.latest:
        facts.append(tally(known.tally))
    if known.changed:
        facts.append(f"{wording.paths(known.changed[:3])} changed since")
    return facts
