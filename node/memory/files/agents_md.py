"""A marked block in AGENTS.md with the project's rules and pitfalls, for hosts that have no hooks."""

import codecs
import os
import re
from pathlib import Path

from node.base.errors import BrainNetError
from node.base.files import write_atomically
from node.base.text import one_line
from protocol.cards import Card

NAME = "AGENTS.md"
BEGIN, END = "<!-- brain-net:begin -->", "<!-- brain-net:end -->"
RULES_MAX, PITFALLS_MAX = 12, 6
CARD_MAX_CHARS = 240
FILE_MAX_BYTES = 16 * 1024 * 1024

_INTRODUCTION = (
    "Notes that teammates and their agents saved, by priority. `brain-net show ID` gives one whole. "
    "`brain-net export --agents-md` rewrites this block."
)
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def update(root: Path, rules: list[Card], pitfalls: list[Card]) -> bool:
    """Write the block, and return whether that changed the file. Bytes outside the block are kept."""
    path = root / NAME
    if not Path(os.path.realpath(path)).is_relative_to(root):
        raise BrainNetError(f"{path} is a link that leads out of the checkout. Make it a plain file.")
    try:
        if path.exists() and (not path.is_file() or path.stat().st_size > FILE_MAX_BYTES):
            raise BrainNetError(f"{path} is not a plain file of at most {FILE_MAX_BYTES} bytes. Move it away.")
        before = path.read_bytes() if path.exists() else b""
        encoding, errors = _encoding(before)
        after = _with_block(before.decode(encoding, errors), _block(rules, pitfalls)).encode(encoding, errors)
        if after != before:
            write_atomically(path, after, root.stat().st_mode & 0o666)
    except UnicodeError:
        raise BrainNetError(f"{path} is damaged UTF-16 text. Save it as UTF-8.") from None
    except OSError as error:
        raise BrainNetError(f"{path} cannot be written: {error.strerror}. Check its permissions.") from None
    return after != before


def remove_card(root: Path, id: str) -> bool:
    """Remove a card's line from the block, and return whether it was there."""
    path = root / NAME
    if not path.is_file() or path.stat().st_size > FILE_MAX_BYTES or not path.resolve().is_relative_to(root):
        return False
    before = path.read_bytes()
    encoding, errors = _encoding(before)
    text = before.decode(encoding, errors)
    line = re.compile(rf"(?m)^- \[{re.escape(id)}\] .*\n").search(text, text.find(BEGIN), max(0, text.find(END)))
    if line:
        write_atomically(path, (text[: line.start()] + text[line.end() :]).encode(encoding, errors))
    return bool(line)


def _encoding(data: bytes) -> tuple[str, str]:
    return (_WIDE[data[:2]], "surrogatepass") if data[:2] in _WIDE else ("utf-8", "surrogateescape")


def _block(rules: list[Card], pitfalls: list[Card]) -> list[str]:
    lines = [BEGIN, "## Project memory", "", _INTRODUCTION]
    for heading, cards in (("Rules", rules), ("Pitfalls", pitfalls)):
        lines += ["", f"### {heading}", "", *map(_line, cards)] if cards else []
    return [*lines, END]


def _line(card: Card) -> str:
    """Escape comments, which could pass for a marker, and `@path`, which some hosts replace with that file."""
    about = f" ({one_line(', '.join(card.files), CARD_MAX_CHARS // 3)})" if card.files else ""
    text = (one_line(card.text, CARD_MAX_CHARS) + about).replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    return f"- [{card.id}] " + re.sub(r"(?<!\S)@", r"\\@", text)


def _with_block(text: str, lines: list[str]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    block = newline.join(lines)
    markers = list(re.finditer(rf"(?m)^[\ufeff \t]*({BEGIN}|{END})[ \t\r]*$", text))
    if not markers:
        gap = "" if not text.lstrip("\ufeff") else newline if text.endswith("\n") else 2 * newline
        return text + gap + block + newline
    if [marker[1] for marker in markers] != [BEGIN, END]:
        raise BrainNetError(f"{NAME} must have one line {BEGIN} and then one line {END}. Mend them, or remove both.")
    return text[: markers[0].start(1)] + block + text[markers[1].end(1) :]
