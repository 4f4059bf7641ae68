"""What an import has read: the items that can be cards, and what it has to say about the rest."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct, structs

from node.base.errors import BrainNetError
from node.base.masking import mask_secrets
from node.base.slices import give_way_from_thread
from node.base.text import one_line
from node.memory.cards.checking import checked
from node.memory.importers.disk_table import DiskTable
from node.memory.importers.items import Item, unspaced
from node.memory.importers.json_values import TOO_DEEP
from node.memory.importers.loose_fields import LooseFields
from node.syntax.paths import relative_path
from protocol.cards import FORGOTTEN, OUTCOME

ITEMS_MAX = 1_000_000
LABEL_MAX_CHARS = 100
SKIPS_NAMED_MAX = 100_000  # Of those that are already here, and as many of the others.
REMARKS_MAX = 20
UNREAD_KEYS_MAX = 40

ALREADY_HERE = "It is already here."


class Skipped(Struct, frozen=True, gc=False):
    item: str
    reason: str


_UNNAMED = {True: Skipped("", ALREADY_HERE), False: Skipped("", "")}


class TooManyItems(BrainNetError):
    pass


class Collected:
    def __init__(self, root: Path) -> None:
        self.items = DiskTable[Item]()  # In batches by their address.
        self.skipped: list[Skipped] = []
        self.masked = 0  # How many secrets were masked.
        self._root = root
        self._count = 0
        self._label = ""
        self._skips = Counter[bool]()
        self._remarks: list[str] = []
        self._remarks_left_out = 0
        self._unread_keys: set[str] = set()

    @contextmanager
    def reading(self, label: str) -> Iterator[None]:
        """Read one item or file. A BrainNetError skips all of it, and the import goes on."""
        if self._count + len(self.skipped) >= ITEMS_MAX:
            raise TooManyItems(f"There are over {ITEMS_MAX} items. Import them in several parts.")
        give_way_from_thread()
        before, self._label = self._count, label
        try:
            yield
        except TooManyItems:
            raise
        except (BrainNetError, RecursionError) as error:
            self.items.keep_first(before)
            self._count = before
            self.skip(label, TOO_DEEP if isinstance(error, RecursionError) else str(error))

    def add(self, item: Item, fields: LooseFields | None = None) -> None:
        """Check and mask an item, and keep it. `fields` are those that it was read from."""
        card = item.card
        if not card.text.strip() and card.kind not in (FORGOTTEN, OUTCOME):
            raise BrainNetError("It has no text.")
        if not item.is_ours:
            tags = tuple(dict.fromkeys(filter(None, map(str.strip, card.tags))))
            paths = {file: relative_path(file, self._root, self._root) for file in card.files if file.strip()}
            card = structs.replace(card, tags=tags, files=tuple(dict.fromkeys(filter(None, paths.values()))))
            if outside := [file for file, path in paths.items() if path is None]:
                self.remark(f"Left out of its files, as not in this checkout: {', '.join(outside)}.")
        card, masked = checked(card)
        item.key = item.key or unspaced(card.text)
        if fields and fields.kept:
            card, more = checked(structs.replace(card, text="\n\n".join([card.text, *fields.kept])))
            masked += more
        for problem in fields.problems if fields else ():
            self.remark(f"{problem} It is imported, with that value in its text.")
        if fields and len(self._unread_keys) < UNREAD_KEYS_MAX:
            self._unread_keys.update(one_line(mask_secrets(key)[0], 40) for key in fields.unread()[:UNREAD_KEYS_MAX])
        self.masked += masked
        self._count += 1
        item.card, item.label, item.number = card, self._label, self._count
        self.items.add(item, batch=None if item.is_ours else item.address(), rank=card.created)

    def skip(self, label: str, reason: str) -> None:
        is_here = reason == ALREADY_HERE
        self._skips[is_here] += 1
        if self._skips[is_here] > SKIPS_NAMED_MAX:
            self.skipped.append(_UNNAMED[is_here])
        else:
            self.skipped.append(Skipped(one_line(label, LABEL_MAX_CHARS), one_line(reason, 3 * LABEL_MAX_CHARS)))

    def remark(self, text: str, label: str = "") -> None:
        """Say something about the item that is being read, which is imported all the same."""
        if len(self._remarks) < REMARKS_MAX:
            self._remarks.append(one_line(mask_secrets(f"{label or self._label}: {text}")[0], 4 * LABEL_MAX_CHARS))
        else:
            self._remarks_left_out += 1

    def remarks(self) -> list[str]:
        found = list(self._remarks)
        if self._remarks_left_out:
            found.append(f"There are {self._remarks_left_out} more such remarks.")
        if self._unread_keys:
            found.append(f"A card has no place for these fields: {', '.join(sorted(self._unread_keys))}.")
        return found
