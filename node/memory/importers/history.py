"""Tie each item to those that it follows, and derive the ids.

An id has three parts: which item it is, where that came from, and what it says. So the same item is
known from any file and on any machine, and its earlier versions are found even as tombstones.
"""

import base64
from collections import Counter, defaultdict, deque
from functools import partial
from itertools import islice

import msgspec
from msgspec import Struct, field, structs

from node.base.slices import give_way_from_thread
from node.memory.cards import likeness
from node.memory.importers.collected import Collected
from node.memory.importers.disk_table import DiskTable
from node.memory.importers.items import CLOSED_BY, CLOSES, LINKS, SUPERSEDED_BY, SUPERSEDES, Alias, Item, unspaced
from node.memory.search.words import terms
from protocol.keys import digest

LINEAGE_CHARS, ORIGIN_CHARS, CONTENT_CHARS = 10, 3, 5

_REVERSED = {SUPERSEDED_BY: SUPERSEDES, CLOSED_BY: CLOSES}

COMPARED_MAX = 12
ITEMS_PER_WORD_MAX = 500  # Only the latest are compared. A word that occurs in more items tells little.


class Candidate(Struct):
    item: Item
    id: str
    named: list[tuple[str, int]] = field(default_factory=list)  # Each relation with the number of an earlier item.
    successors: list[int] = field(default_factory=list)
    aliases: dict[str, Alias] = field(default_factory=dict)  # By how their ids start.
    earlier: tuple[str, ...] = ()  # Ids of its former imports.
    is_known: bool = False


class _Link(Struct):
    later: int
    relation: str
    earlier: int
    earlier_key: str
    is_seen: bool  # Both are in one scope, so whoever sees the earlier card sees the later one.


def prepare(collected: Collected, project: str) -> DiskTable[Candidate]:
    """Give the items ids, keeping their numbers. `project` is the importing project's identity."""
    items = collected.items
    _aim_corrections(items)
    by_later, by_earlier = _link(collected)
    candidates, contents = DiskTable[Candidate](), DiskTable[str]()
    for item in items:
        give_way_from_thread()
        if item.is_ours:
            candidates.add(Candidate(item, item.card.id))
            continue
        named = list(by_later.batch(item.number))
        successors = sorted(by_earlier.batch(item.number), key=lambda link: link.later)
        if successors:  # Mark the card as ended only if some readers cannot see its successor.
            ended = "superseded" if successors[-1].relation == SUPERSEDES else "closed"
            item.card = structs.replace(item.card, ended="" if successors[-1].is_seen else ended)
        card = structs.replace(item.card, created=0, text=unspaced(item.card.text))
        content = _hash(CONTENT_CHARS, card, item.scope, sorted((to.relation, ascii(to.earlier_key)) for to in named))
        if (first := contents.get(item.address())) is None:
            contents.add(content, key=item.address())
        key = item.key if first in (None, content) else item.key + content  # Another item has the same key.
        shared = [structs.replace(alias, key=alias.key + content) for alias in item.aliases if alias.is_shared]
        candidates.add(
            Candidate(
                item,
                _start_of_id(Alias(item.format, key, item.origin, item.scope), project) + content,
                [(link.relation, link.earlier) for link in named],
                [link.later for link in successors],
                {_start_of_id(alias, project): alias for alias in (*item.aliases, *shared)},
            )
        )
    return candidates


def _link(collected: Collected) -> tuple[DiskTable[_Link], DiskTable[_Link]]:
    """Return the links in batches by their later item, and those that end an item in batches by that item."""
    items, by_later, by_earlier = collected.items, DiskTable[_Link](), DiskTable[_Link]()
    for item in items:
        for relation, key in item.relations:
            give_way_from_thread()
            other = items.last_in(item.address(key))
            if other is None and key:
                collected.remark(
                    f"Its link `{relation} {key}` is left out, as that item is not in this import.", item.label
                )
            if other is None and relation == SUPERSEDED_BY:
                item.card = structs.replace(item.card, ended="superseded")
                items.replace(item.number, item)
            if other is not None and other.number != item.number:
                later, earlier = (other, item) if relation in _REVERSED else (item, other)
                ends = later.number, _REVERSED.get(relation, relation), earlier.number
                # A card's id must not change when the key of an item that it names turns out to be shared.
                known_as = next((alias.key for alias in earlier.aliases if alias.is_shared), earlier.key)
                link = _Link(*ends, known_as, later.scope == earlier.scope)
                by_later.add(link, key=ends, batch=later.number)
                if relation != LINKS:
                    by_earlier.add(link, key=ends, batch=earlier.number)
        give_way_from_thread()
    return by_later, by_earlier


def _start_of_id(alias: Alias, project: str) -> str:
    origin = _hash(ORIGIN_CHARS, alias.origin, project if alias.scope == "personal" else "")
    return _hash(LINEAGE_CHARS, alias.format, alias.key) + origin


def _hash(chars: int, *values: object) -> str:
    safe = [value.encode(errors="replace").hex() if isinstance(value, str) else value for value in values]
    return base64.b32encode(digest(msgspec.json.encode(safe, order="deterministic"))[:10]).decode().lower()[:chars]


def _aim_corrections(items: DiskTable[Item]) -> None:
    """Link each imported `CORRECTION:` to the item that it corrects, by the same rule as when a card is saved.

    Only earlier items of the same import and scope are considered, so that every machine gets the same answer.
    """
    wanted: set[str] = set()
    named = DiskTable[bool]()
    for item in items:
        give_way_from_thread()
        if likeness.CORRECTION.match(item.card.text) and not item.is_ours:
            wanted |= terms(item.card.text)
        for relation in item.relations:
            named.add(True, key=relation)
    holders: dict[tuple[str, str, str, str], deque[int]] = defaultdict(partial(deque, maxlen=ITEMS_PER_WORD_MAX))
    for item in items.by_rank() if wanted else ():
        give_way_from_thread()
        if item.is_ours:
            continue
        lists = [holders[item.format, item.origin, item.scope, word] for word in sorted(terms(item.card.text) & wanted)]
        is_linked = SUPERSEDES in dict(item.relations) or named.get((SUPERSEDED_BY, item.key))
        if likeness.CORRECTION.match(item.card.text) and not is_linked:
            shared = Counter(each for numbers in lists for each in numbers)
            others = (items.at(number) for number, _ in shared.most_common())
            alike = islice((each for each in others if not named.get((SUPERSEDES, each.key))), COMPARED_MAX)
            clear = [each for each in alike if likeness.aim(item.card.text, each.card.text) > likeness.CLEARLY]
            if len(clear) == 1 and clear[0].key != item.key:
                item.relations.append((SUPERSEDES, clear[0].key))
                items.replace(item.number, item)
                named.add(True, key=item.relations[-1])
        if not item.card.ended and SUPERSEDED_BY not in dict(item.relations):
            for numbers in lists:
                numbers.append(item.number)
