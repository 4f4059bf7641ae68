"""Read the files under a path, telling each one's format by its content. This runs in a worker thread."""

import codecs
import io
import os
import stat
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

import msgspec

from node.base.errors import BrainNetError
from node.base.text import count, one_line
from node.memory.files import card_files, front_matter
from node.memory.files.card_folder import FILE_MAX_BYTES
from node.memory.files.exporting import FORMAT, FORMAT_KEY
from node.memory.importers import (
    adr,
    beads,
    brain_mcp,
    codevira,
    cursor_rules,
    klypix,
    memory_folder,
    memory_index,
    plain,
    record_text,
)
from node.memory.importers.collected import Collected
from node.memory.importers.finding import JSON, MARKDOWN, files_in, reason_to_pass_over
from node.memory.importers.items import Item, Source
from node.memory.importers.json_values import TOO_DEEP, VALUE_MAX_CHARS, JsonObject, entries_in
from node.memory.importers.loose_fields import LooseFields
from node.memory.importers.record_names import RecordKeys
from protocol.cards import Card
from protocol.presence import DAY_MS

SOURCE_MAX_BYTES = 512 * 1024 * 1024
SNIFFED_CHARS = 1000
STRANGE_ITEMS_MAX = 5000  # A JSON file that starts with this many items of no known format is refused.

_FORMATS = (
    "JSON with a `text`, codevira, brain-mcp, beads, Markdown memory, decision records, Cursor's rules and KLYPIX"
)


def read_all(path: Path, project_names: frozenset[str], collected: Collected) -> None:
    reader = _Reader(project_names, collected)
    if not os.path.isdir(path):
        try:
            reader.read(path)
        except BrainNetError as error:
            raise BrainNetError(f"Nothing was imported from {path}. {error}") from None
        if path.name.lower() == memory_index.NAME and not (collected.items or collected.skipped):
            raise BrainNetError(f"{path} is only the index of a memory folder. Import the folder.")
        return
    for file in files_in(path):
        with collected.reading(_printable(file.relative_to(path).as_posix())):
            if not Path(os.path.realpath(file)).is_relative_to(os.path.realpath(path)):
                raise BrainNetError("It is a link that leads out of the folder. Import its target by name.")
            if reason := reason_to_pass_over(file):
                raise BrainNetError(reason)
            reader.read(file)
    if not (collected.items or collected.skipped):
        raise BrainNetError(f"There is nothing to import in {path}. Name a file or folder of {_FORMATS}.")


class _Reader:
    def __init__(self, project_names: frozenset[str], collected: Collected) -> None:
        self._project_names = project_names
        self._collected = collected
        self._room = SOURCE_MAX_BYTES
        self._record_keys = RecordKeys()

    def read(self, path: Path) -> None:
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise BrainNetError("It is a special file. Copy it to a plain one.")
            if status.st_size > self._room:
                raise BrainNetError(f"One import reads at most {SOURCE_MAX_BYTES} bytes. Import it in several parts.")
            # The date is rounded to the day, so that two clones are likelier to write the same card file.
            source = Source(path, max(int(status.st_mtime * 1000), 0) // DAY_MS * DAY_MS, self._project_names)
            with path.open("rb") as file:
                self._read_open(file, source)
        except OSError as error:
            raise BrainNetError(f"It cannot be read: {error.strerror}. Check the path.") from None
        except RecursionError:
            raise BrainNetError(TOO_DEEP) from None
        except UnicodeError:
            raise BrainNetError(front_matter.NOT_UTF8) from None
        self._room -= status.st_size

    def _read_open(self, file: io.BufferedReader, source: Source) -> None:
        path, magic = source.path, file.peek()
        if magic.startswith(klypix.MAGIC):
            klypix.read(file, source, self._collected)
            return
        is_utf16 = magic.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        with io.TextIOWrapper(file, "utf-16" if is_utf16 else "utf-8-sig") as text:
            start, suffix = text.read(SNIFFED_CHARS).lstrip(), path.suffix.lower()
            if "\0" in start:
                raise BrainNetError(front_matter.HAS_NULS)
            text.seek(0)
            is_prose = suffix in (*MARKDOWN, *record_text.MARKUPS) or cursor_rules.recognises(path)
            may_be_json = not start or start.startswith(("[", "<<<<<<<"))
            if start.startswith("{") or suffix in JSON or (may_be_json and not is_prose):
                _read_json(text, source, self._collected)
            elif is_prose or start.startswith(("---", "# ")) or adr.may_be_plain_record(path):
                with self._collected.reading(_printable(path.name)):
                    self._read_prose(file.read(FILE_MAX_BYTES + 1), source)
            else:
                raise BrainNetError(f"Its format is not known. Those that can be imported are {_FORMATS}.")

    def _read_prose(self, data: bytes, source: Source) -> None:
        if len(data) > FILE_MAX_BYTES:
            raise BrainNetError(f"It is over {FILE_MAX_BYTES} bytes. Split it in several.")
        collected, path, text = self._collected, source.path, front_matter.read_text(data)
        is_markdown = path.suffix.lower() in MARKDOWN or text.lstrip().startswith(("---\n", "# "))
        if not (is_markdown or cursor_rules.recognises(path)):
            text = record_text.as_markdown(text, path.suffix.lower())
        head, body = front_matter.split(memory_folder.with_prose_quoted(text))
        fields = LooseFields(head)
        if cursor_rules.recognises(path):
            collected.add(cursor_rules.read(fields, body, source), fields)
        elif path.name.lower() == memory_index.NAME:
            memory_index.read(fields, body, source, collected)
        elif head.get("kind") and not any(map(head.get, ("metadata", "scope", "type", "name", "description"))):
            card = card_files.parse(data, path.name, source.undated)
            collected.add(Item("brain-net", card.id, card, is_ours=True))
        elif adr.recognises(path, head, body):
            collected.add(*adr.read(head, body, source, self._record_keys))
        elif is_markdown:
            collected.add(memory_folder.read(fields, body, source), fields)
        else:
            raise BrainNetError("It is neither Markdown nor a decision record. Save it as Markdown.")


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)


def _read_json(file: TextIO, source: Source, collected: Collected) -> None:
    entries = entries_in(file, source.path.name)
    if not (opening := _up_to_first_known(entries)):
        return
    if codevira.recognises(opening[-1]):
        codevira.read(chain(opening, entries), source, collected)
        return
    for entry in chain(opening, entries):
        with collected.reading(entry.label):
            fields = entry.fields()
            if fields.get(FORMAT_KEY):
                collected.add(_exported_card(entry))
            elif brain_mcp.recognises(fields):
                brain_mcp.read(fields, source, collected)
            elif beads.recognises(entry):
                collected.add(beads.read(fields, source), fields)
            else:
                collected.add(plain.read(fields, source), fields)


def _up_to_first_known(entries: Iterator[JsonObject]) -> list[JsonObject]:
    """Take entries until one has a known format. Refuse the file if none near its start has."""
    taken, where = [], "it"
    for entry in entries:
        taken.append(entry)
        if entry.has("text", "knowledge", FORMAT_KEY) or codevira.recognises(entry) or beads.recognises(entry):
            return taken
        if len(taken) >= STRANGE_ITEMS_MAX or entry.offset >= VALUE_MAX_CHARS:
            where = f"its first {count(len(taken), 'item')}"
            break
    if not taken:
        return []
    taken[0].fields()  # Raises if it is not even JSON.
    raise BrainNetError(f"Nothing in {where} has a `text`. The formats that can be imported are {_FORMATS}.")


def _exported_card(entry: JsonObject) -> Item:
    """Read a line of brain-net's own export. Its card keeps its id."""
    fields = entry.fields()
    if (version := fields.text(FORMAT_KEY)) != str(FORMAT):
        raise BrainNetError(
            f"It is in format {one_line(version, 20)}, and this version reads format {FORMAT}. Upgrade brain-net."
        )
    if (scope := fields.word("scope")) not in ("project", "team", "personal"):
        raise BrainNetError("Its `scope` is not project, team or personal. Export it again.")
    try:
        card = msgspec.convert(entry.value, Card)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BrainNetError(f"It is not a card: {one_line(str(error), 200)}. Export it again.") from None
    return Item("brain-net", card.id, card, scope, is_ours=True)
