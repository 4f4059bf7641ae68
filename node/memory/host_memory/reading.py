"""Read a host's memory folder, with the ids that `import` would give. This runs in a worker thread.

Every file is read as a memory file. `import` would take some for decision records or card files, which belong to the
project, but here nothing may reach a teammate unless it is marked to be shared.
"""

import re
from pathlib import Path

from msgspec import Struct

from node.base.errors import BrainNetError
from node.base.files import Stamp
from node.base.text import as_utf8
from node.memory.files import front_matter
from node.memory.files.card_folder import FILE_MAX_BYTES
from node.memory.importers import history, memory_folder, memory_index
from node.memory.importers.collected import Collected
from node.memory.importers.items import SUPERSEDES, Item, Source
from node.memory.importers.loose_fields import LooseFields
from node.memory.importers.plain import NeverStored
from protocol.cards import Card
from protocol.presence import DAY_MS

FACTS_MAX = 2000

_LINK_TO_A_FILE = re.compile(r"[\W_]{0,10}?\[[^]]*\]\((?!\w+://)[^)]+\.md")


class Fact(Struct, frozen=True):
    id: str  # The id that `import` gives it, which changes with its content.
    file: str
    card: Card
    scope: str
    corrects: tuple[str, ...]  # The ids of the facts that a `CORRECTION:` is aimed at.


class Reading(Struct, frozen=True):
    facts: list[Fact]
    unreadable: set[str]  # Files of whose facts nothing is known.


def read_folder(folder: Path, files: dict[str, Stamp], root: Path, project: str) -> Reading:
    collected, file_of, unreadable = Collected(root), list[str](), set[str]()
    for name, stamp in files.items():
        changed_ms = max(stamp[0], 0) // 1_000_000 if stamp else 0
        try:
            _read_file(Source(folder / name, changed_ms // DAY_MS * DAY_MS, frozenset()), collected)
        except NeverStored:
            pass
        except (BrainNetError, OSError, UnicodeError, RecursionError):
            unreadable.add(as_utf8(name))
        file_of += [as_utf8(name)] * (len(collected.items) - len(file_of))
        if len(file_of) > FACTS_MAX:
            raise BrainNetError(f"It has over {FACTS_MAX} facts. Bring them in with `brain-net import`.")
    candidates = history.prepare(collected, project)
    facts = [
        Fact(
            each.id,
            file,
            each.item.card,
            each.item.scope,
            tuple(candidates.at(other).id for relation, other in each.named if relation == SUPERSEDES),
        )
        for each, file in zip(candidates, file_of, strict=True)
        if not _is_an_index_line(each.item)
    ]
    return Reading(list({fact.id: fact for fact in facts}.values()), unreadable)


def _read_file(source: Source, collected: Collected) -> None:
    with source.path.open("rb") as file:
        data = file.read(FILE_MAX_BYTES + 1)
    if len(data) > FILE_MAX_BYTES:
        raise BrainNetError("The file is too large.")
    head, body = front_matter.split(memory_folder.with_prose_quoted(front_matter.read_text(data)))
    fields = LooseFields(head)
    if source.path.name.lower() == memory_index.NAME:
        memory_index.read(fields, body, source, collected)
    elif head or body:
        collected.add(memory_folder.read(fields, body, source), fields)


def _is_an_index_line(item: Item) -> bool:
    """The line of a deleted file may linger in `MEMORY.md`, and must not bring that memory back."""
    card = item.card
    return not card.source_id and bool(_LINK_TO_A_FILE.match(card.text.removeprefix(f"{card.area}: ")))
