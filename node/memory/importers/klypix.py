"""KLYPIX's `brain.klypix`, format 4: a ZIP of a canvas and its items. Written from its published description."""

import json
import re
import zipfile
import zlib
from collections import defaultdict
from typing import BinaryIO

from node.base.errors import BrainNetError
from node.memory.files.fields import Ended, Fields
from node.memory.files.front_matter import read_text
from node.memory.importers import items
from node.memory.importers.collected import Collected
from node.memory.importers.items import NO_ID, Item, Source
from node.memory.importers.loose_fields import LooseFields
from protocol.cards import Card

FORMAT = "klypix"
MAGIC = b"PK\x03\x04"
CANVAS_MAX_BYTES = 64 * 1024 * 1024
ITEM_MAX_BYTES = 1024 * 1024
CONTAINERS_DEEP_MAX = 20  # Also ends a damaged file's circle of containers.
UNPACKED_MAX_BYTES = 512 * 1024 * 1024

_ITEM_FILE = re.compile(r"items/[^/]+/([^/]+)\.json")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_RELATIONS = {
    **dict.fromkeys(("corrects", "supersedes", "replaces"), items.SUPERSEDES),
    **dict.fromkeys(("corrected by", "superseded by", "replaced by"), items.SUPERSEDED_BY),
    **dict.fromkeys(("closes", "answers", "resolves"), items.CLOSES),
    **dict.fromkeys(("closed by", "answered by", "resolved by"), items.CLOSED_BY),
}


def read(file: BinaryIO, source: Source, collected: Collected) -> None:
    try:
        archive = zipfile.ZipFile(file)
    except _DAMAGE as error:
        raise BrainNetError(f"It is a damaged ZIP: {error}. Save it again.") from None
    members = {info.filename.replace("\\", "/"): info for info in archive.infolist()}
    if "canvas.json" not in members:
        raise BrainNetError("It is a ZIP with no canvas.json, so no KLYPIX file. Unpack it, and import the folder.")
    files = {found[1]: info for name, info in members.items() if (found := _ITEM_FILE.fullmatch(name))}
    if sum(min(info.file_size, ITEM_MAX_BYTES) for info in files.values()) > UNPACKED_MAX_BYTES:
        raise BrainNetError(f"Its items unpack to over {UNPACKED_MAX_BYTES} bytes. Split the canvas.")
    canvas = _unpack(archive, members["canvas.json"], CANVAS_MAX_BYTES)
    positions, relations = canvas.get("positions"), _relations(canvas.get("connections"))
    areas, texts = {}, []
    order = dict.fromkeys(canvas.items("order"))
    for id in (id for id in files if id not in order):
        collected.skip(
            f"{source.path.name} {id}", "It has a file, but the canvas does not name it: it may have been deleted."
        )
    for id in order:
        with collected.reading(f"{source.path.name} {id}"):
            if id not in files:
                raise BrainNetError("The canvas names it, but it has no file: it may have been deleted.")
            fields = _unpack(archive, files[id], ITEM_MAX_BYTES)
            if fields.word("type") == "container":
                areas[id] = fields.text("title", "content")
            elif fields.word("type") == "text":
                texts.append(id)
            else:
                raise BrainNetError(f"Its type is {fields.word('type')!r}, and only text becomes a card.")
    for id in texts:
        with collected.reading(f"{source.path.name} {id}"):
            containers = [areas.get(parent, "") for parent in _parents(id, positions)]
            fields = _unpack(archive, files[id], ITEM_MAX_BYTES)
            collected.add(Item(FORMAT, id, _card(id, fields, containers, source), relations=relations[id]), fields)


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo, max_bytes: int) -> LooseFields:
    if info.file_size > max_bytes:
        raise BrainNetError(f"Its {info.filename} unpacks to over {max_bytes} bytes. Split it.")
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack without a bound.
        raise BrainNetError(f"Its {info.filename} is packed in an unusual way. Save it again in KLYPIX.")
    try:
        with archive.open(info) as file:
            data = file.read(info.file_size)
    except _DAMAGE as error:
        raise BrainNetError(f"Its {info.filename} cannot be unpacked: {error}. Save it again.") from None
    try:
        return LooseFields(json.loads(read_text(data).strip() or "{}", strict=False))
    except (ValueError, RecursionError) as error:
        raise BrainNetError(f"Its {info.filename} is not JSON: {error}. Save it again.") from None


def _relations(connections: object) -> defaultdict[str, list[tuple[str, str]]]:
    found = defaultdict(list)
    listed = connections if isinstance(connections, list) else []
    for fields in (Fields(each) for each in listed if isinstance(each, dict)):
        words = (fields.word(key).replace("_", " ") for key in ("label", "relationship"))
        relation = next((_RELATIONS[word] for word in words if word in _RELATIONS), items.LINKS)
        found[fields.text("fromId")].append((relation, fields.text("toId")))
    return found


def _parents(id: str, positions: object) -> list[str]:
    """Return the containers around an item, the innermost first."""
    found: list[str] = []
    while isinstance(positions, dict) and len(found) < CONTAINERS_DEEP_MAX:
        if not (id := Fields(positions.get(id) or {}).text("parentId")):
            break
        found.append(id)
    return found


def _card(id: str, fields: LooseFields, containers: list[str], source: Source) -> Card:
    written = fields.get("evidence") or []
    evidence = [Fields(each) for each in (written if isinstance(written, list) else [written])]
    cited = [re.sub(r"(:|#L)\d[\dL:-]*$", "", each.text("ref")) for each in evidence if each.word("kind") == "file"]
    checks = [items.labelled("verify", fields.text("verify"))]
    kind, ended = _kind_and_end(fields.text("content"), containers)
    return Card(
        NO_ID,
        kind,
        fields.text("content"),
        fields.date("createdAt", "updatedAt") or source.undated,
        author=fields.optional_text("author"),
        host=fields.text("createdVia"),
        area=containers[0] if containers else "",
        files=tuple(cited),
        evidence=tuple(filter(None, [f"{each.word('kind')} {each.text('ref')}".strip() for each in evidence] + checks)),
        source_id=id,
        ended=ended,
    )


def _kind_and_end(text: str, containers: list[str]) -> tuple[str, Ended]:
    """KLYPIX has no field for either. A symbol in the text gives the kind, and an ended card is moved to `Archive`."""
    first_line = text.partition("\n")[0]
    is_open = re.search("[❓🎯]", first_line if re.search("[❓🎯🏁]", first_line) else text)
    kind = "skill" if "🛠" in text else "question" if is_open else "decision"
    is_archived = any(title.strip().lower() == "archive" for title in containers)
    if is_archived or (kind == "question" and re.search("[✅↩⤵]", text)):
        return kind, "closed" if "✅" in text else "superseded"
    return kind, ""
