"""codevira's `.codevira/decisions.jsonl`: decisions, and lines that amend them."""

import re
from collections.abc import Iterable

from msgspec import Struct

from node.base.errors import BrainNetError
from node.memory.files.fields import Fields
from node.memory.files.front_matter import plain_key
from node.memory.importers.collected import Collected
from node.memory.importers.disk_table import DiskTable
from node.memory.importers.items import NO_ID, SUPERSEDED_BY, SUPERSEDES, Item, Source, labelled, paragraphs
from node.memory.importers.json_values import JsonObject
from node.memory.importers.loose_fields import LooseFields
from protocol.cards import Card

FORMAT = "codevira"

_AMENDS = ("_amendment_to_uid", "_amendment_to_id")
_NOT_AMENDED = {"id", "uid", "ts", "origin", "sessionid"}
_REASON = re.compile(r"\[supersedes\s[^\s:\]]+:?([^\]]*)\]\s*")


class _Record(Struct):
    label: str
    key: str
    id: str
    values: dict[str, object]
    device: str
    written: int
    amended: int  # When an amendment named its successor.


def recognises(entry: JsonObject) -> bool:
    return entry.has("decision", *_AMENDS) and not entry.has("text")


def read(entries: Iterable[JsonObject], source: Source, collected: Collected) -> None:
    records, amendments = DiskTable[_Record](), DiskTable[_Record]()  # The records are in batches by their id.
    for entry in entries:
        with collected.reading(entry.label):
            fields = entry.fields()
            at, id = fields.date("ts") or source.undated, fields.text("id")
            values = {plain_key(key): value for key, value in entry.value.items()}
            device = Fields(fields.get("origin") or {}).text("device_id")
            record = _Record(entry.label, fields.text("uid") or f"{id} {at}", id, values, device, at, at)
            if entry.has(*_AMENDS):
                amendments.add(record)
            else:
                records.add(record, key=record.key, batch=id)
    for amendment in amendments:  # Applied last, since a merge can put one above its decision.
        with collected.reading(amendment.label):
            changes = Fields(amendment.values)
            uid, id = map(changes.text, _AMENDS)
            target = records.get(uid) if uid else _meant(records.batch(id), amendment.device, amendment.written)
            if target is None:
                raise BrainNetError("It amends a decision that is not in the file.")
            target.values |= {key: value for key, value in amendment.values.items() if key not in _NOT_AMENDED}
            if changes.get(SUPERSEDED_BY):
                target.amended = amendment.written
            records.add(target, key=target.key, batch=target.id)
    for record in records:
        with collected.reading(record.label):
            fields = LooseFields(record.values)
            fields.get("uid", *_AMENDS)  # They have been used, so they are not reported as unread.
            collected.add(_item(record, fields, records), fields)


def _meant(namesakes: Iterable[_Record], device: str, at: int) -> _Record | None:
    """Choose among records with one id, which two clones can both assign: prefer this device, then the nearest time."""
    return min(
        namesakes, key=lambda each: (bool(device) and each.device != device, abs(each.written - at)), default=None
    )


def _item(record: _Record, fields: LooseFields, records: DiskTable[_Record]) -> Item:
    decision, context = fields.text("decision"), fields.text("context")
    reason = _REASON.match(decision) or _REASON.match(context)
    text = paragraphs(
        _REASON.sub("", decision),
        _REASON.sub("", context),
        labelled("Why it replaces the earlier decision", reason[1].strip() if reason else ""),
        labelled("Alternatives considered", fields.optional_text("alternatives_considered")),
        labelled("Re-examine if", fields.optional_text("would_re_examine_if")),
        labelled("Outcome", fields.optional_text("outcome")),
    )
    details = {"lock": "yes" if fields.flag("do_not_revert") else "", "symbol": fields.text("symbol")}
    card = Card(
        NO_ID,
        "decision",
        text if decision.strip() else "",
        fields.date("ts") or record.written,
        author=fields.optional_text("author"),
        host=Fields(fields.get("origin") or {}).text("ide").replace("_", "-"),
        tags=fields.optional_items("tags"),
        files=(fields.text("file_path"),),
        source_id=fields.text("id"),
        ended="superseded" if fields.flag("is_superseded") or fields.get(SUPERSEDED_BY) else "",
        details={key: value for key, value in details.items() if value},
    )
    others = [(SUPERSEDES, _meant(records.batch(id), record.device, record.written)) for id in fields.items(SUPERSEDES)]
    others += ((SUPERSEDED_BY, _meant(records.batch(id), "", record.amended)) for id in fields.items(SUPERSEDED_BY))
    return Item(FORMAT, record.key, card, relations=[(relation, other.key) for relation, other in others if other])
