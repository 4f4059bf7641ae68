"""brain-mcp's `brain-export.json`, which holds one person's knowledge of all their projects."""

from node.base.errors import BrainNetError
from node.base.text import one_line
from node.memory.files.fields import Fields
from node.memory.importers.collected import Collected
from node.memory.importers.disk_table import DiskTable
from node.memory.importers.items import NO_ID, SUPERSEDED_BY, Item, Source, labelled, paragraphs
from node.memory.importers.json_values import JsonObject
from node.memory.importers.loose_fields import LooseFields
from node.memory.importers.plain import kind_and_end, kind_and_tags
from protocol.cards import Card

FORMAT = "brain-mcp"
VERSION = "1"

_EVERYWHERE = ("", "global")


def recognises(fields: Fields) -> bool:
    return fields.get("knowledge") is not None and fields.get("text") is None


def read(export: Fields, source: Source, collected: Collected) -> None:
    if (version := export.text("version") or VERSION).removesuffix(".0") != VERSION:
        raise BrainNetError(
            f"It is version {one_line(version, 20)} of brain-mcp's export, and only {VERSION} is known."
        )
    if not isinstance(knowledge := export.get("knowledge"), list | DiskTable):
        raise BrainNetError("Its `knowledge` is not a list. Export it again.")
    found, keys, projects = DiskTable[tuple[str, Item, LooseFields]](), DiskTable[str](), set()
    for number, value in enumerate(knowledge, 1):
        with collected.reading(label := f"{source.path.name} item {number}"):
            fields = value.fields() if isinstance(value, JsonObject) else LooseFields(value)
            item = _item(fields, source)
            projects.add(fields.word("project"))
            found.add((label, item, fields))
            keys.add(item.key, key=item.card.source_id)
    projects -= set(_EVERYWHERE)
    ours = {each for each in projects if each.replace("\\", "/").rstrip("/").split("/")[-1] in source.project_names}
    for label, item, fields in found:
        with collected.reading(label):
            project = fields.word("project")
            item.relations = [(relation, key) for relation, id in item.relations if (key := keys.get(id))]
            if ours and project in projects and project not in ours:
                raise BrainNetError(f"It belongs to the project {one_line(project, 60)!r}. Import the file there.")
            # If we cannot tell which of several projects is this one, its team must see none of them.
            is_here = project in ours or (project in projects and len(projects) == 1)
            item.scope = "project" if is_here else "personal"
            collected.add(item, fields)


def _item(fields: LooseFields, source: Source) -> Item:
    id, created, successors = fields.text("id"), fields.date("created_at"), fields.items(SUPERSEDED_BY)
    kind, tags = kind_and_tags(fields.word("kind") or "solution", fields.optional_items("tags"))
    kind, ended = kind_and_end(kind, fields)
    parts = (fields.text("title"), fields.text("directive"), labelled("Problem", fields.text("problem")))
    card = Card(
        NO_ID,
        kind,
        paragraphs(*parts, fields.text("content")),
        source.undated if created is None else created,
        author=fields.optional_text("author"),
        area="" if fields.word("project") in _EVERYWHERE else fields.text("project").replace("\\", "/").split("/")[-1],
        tags=tags,
        priority=fields.priority(),
        source_id=id,
        ended="superseded" if successors else ended,
        details={"source": origin} if (origin := fields.optional_text("source")) else {},
    )
    # Two people's databases may use the same ids, so the key includes the date.
    return Item(FORMAT, id and f"{id} {created}", card, relations=[(SUPERSEDED_BY, each) for each in successors])
