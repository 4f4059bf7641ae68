"""A memory folder's `MEMORY.md`, which lists the folder's other files, holds facts itself, or does both."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from node.base.errors import BrainNetError
from node.memory.importers import memory_folder
from node.memory.importers.collected import Collected
from node.memory.importers.items import NO_ID, Item, Source
from node.memory.importers.loose_fields import LooseFields
from node.memory.importers.statuses import without_comments
from protocol.cards import Card

NAME = "memory.md"
AREA_MAX_CHARS = 100

_HEADING = re.compile(r"(#{1,6})[ \t](.*)")
_FILES_TITLE = re.compile(r"\b(?:memory|memories|index)\s*(?:$|[-–—:(]|(?:for|of|index|notes|file)\b)", re.I)
_BULLET = re.compile(r"[-*+•]\s+")
_STEP = re.compile(r"\d+[.)]\s")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_DIVIDER = re.compile(r"^[-*_=]{3,}[ \t]*$", re.M)
_POINTER = re.compile(
    r"[\W_]{0,10}?(?:see\s+)?(?:\[[^]]*\]\((?!\w+://)([^)#]+\.md)[^)]*\)|`?([\w./-]+\.md)`?(?=[*:]|\s[-–—]|$))(.*)",
    re.I | re.S,
)


def read(fields: LooseFields, body: str, source: Source, collected: Collected) -> None:
    """Each top-level bullet or paragraph is a fact. It has no id, so its text identifies it."""
    scope, pointers = memory_folder.scope_of(fields), 0
    created = fields.date("created", "date", "modified") or source.undated
    if without_comments(body) != body:
        collected.remark("Its HTML comments are left out.", source.path.name)
    for heading, fact in _facts(body):
        if not fact:
            collected.skip(
                f"{source.path.name} {heading!r}", "It is a heading with nothing below it. Make it a bullet."
            )
            continue
        pointer = _POINTER.fullmatch(fact) if "\n" not in fact else None
        target = unquote(pointer[1] or pointer[2]) if pointer else ""
        if target and os.path.isfile(source.path.parent / target):
            pointers += 1
            continue
        with collected.reading(f"{source.path.name} {fact[:40]!r}"):
            if pointer and not pointer[3].strip(" *_."):
                raise BrainNetError(f"It only points to {target}, which is not there.")
            text = f"{heading}: {fact}" if heading else fact
            card = Card(NO_ID, "decision", text, created, area=heading[:AREA_MAX_CHARS])
            collected.add(Item(memory_folder.FORMAT, "", card, scope))
    if pointers:
        collected.remark(f"Lines that only index the folder's other files are left out: {pointers}.", source.path.name)


def _facts(body: str) -> Iterator[tuple[str, str]]:
    """Yield each fact with the headings above it. It takes in indented lines, code, and a list that it introduces.

    A heading with nothing below it is yielded with no fact.
    """
    headings: dict[int, str] = {}  # By their level.
    lines, is_code, introduces = list[str](), False, False
    for line in [*_DIVIDER.sub("", without_comments(body)).split("\n"), None]:
        title = None if is_code or line is None else _HEADING.match(line)
        if line is None or title or (not is_code and lines and _starts_a_fact(line, lines, introduces)):
            if fact := "\n".join(lines).strip():
                yield _joined(headings), fact if not (bullet := _BULLET.match(fact)) else fact[bullet.end() :]
            elif headings and (not title or len(title[1]) <= max(headings)) and headings[max(headings)]:
                yield _joined(headings), ""
            lines, introduces = [], False
        if title:
            level, name = len(title[1]), title[2].strip("*_:# \t")
            headings = {above: each for above, each in headings.items() if above < level}
            headings[level] = "" if level == 1 and _FILES_TITLE.search(name) else name
        elif line is not None and (lines or line.strip()):
            is_code ^= bool(_FENCE.match(line))
            introduces = introduces or (not lines and not _BULLET.match(line) and line.rstrip("* ").endswith(":"))
            lines.append(line)


def _joined(headings: dict[int, str]) -> str:
    return " / ".join(filter(None, headings.values()))


def _starts_a_fact(line: str, before: list[str], introduces: bool) -> bool:
    if not line.strip() or line[0] in " \t|" or _FENCE.match(line) or _STEP.match(line):
        return False
    if _BULLET.match(line):
        return not introduces or bool(_POINTER.fullmatch(line))
    return not before[-1].strip()
