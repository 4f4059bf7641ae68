"""A restore point on disk: gzipped JSON Lines, a header and then a line for each card. Call these in a thread."""

import gzip
import os
import zlib
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from node.base.errors import BrainNetError
from node.base.files import sync, sync_folder
from protocol.cards import FORGOTTEN, Card

FORMAT = 1
SUFFIX = ".jsonl.gz"
COMPRESSION = 3
_UNREADABLE = (OSError, EOFError, zlib.error, msgspec.DecodeError)


class Header(Struct, frozen=True):
    format: int
    created: int
    reason: str
    cards: int
    state: str  # Equal for two points that were taken of the same memory.
    struck: str  # A summary of the ids of the forgotten cards that have been removed from this point.


class Line(Struct, frozen=True):
    place: str  # `personal`, a team's space, or `project:` and its identity, which outlasts the database.
    is_mine: bool
    card: Card


class Point(Struct, frozen=True):
    path: Path
    header: Header
    size: int

    @property
    def id(self) -> str:
        return self.path.name.removesuffix(SUFFIX)


class PointWriter:
    """A point appears under its name only once it is whole."""

    def __init__(self, path: Path, header: Header) -> None:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        self._path, self._partial = path, path.with_name("partial")
        self._file = self._partial.open("wb")
        self._packed = gzip.GzipFile("", "wb", COMPRESSION, self._file)
        self.write(msgspec.json.encode(header) + b"\n")

    def write(self, lines: bytes) -> None:
        self._packed.write(lines)

    def finish(self) -> None:
        self._packed.close()
        self._file.flush()
        sync(self._file.fileno())
        self._file.close()
        os.replace(self._partial, self._path)
        sync_folder(self._path.parent)

    def discard(self) -> None:
        """Does nothing after `finish`."""
        for file in (self._packed, self._file):
            with suppress(OSError):
                file.close()
        self._partial.unlink(missing_ok=True)


def read_points(folder: Path) -> list[Point]:
    """The newest first. One whose header cannot be read, or that a newer version wrote, is left out."""
    points = []
    for path in folder.glob(f"*{SUFFIX}"):
        with suppress(*_UNREADABLE), gzip.open(path) as file:
            if (header := msgspec.json.decode(file.readline(), type=Header)).format == FORMAT:
                points.append(Point(path, header, path.stat().st_size))
    return sorted(points, key=lambda point: (point.header.created, point.id), reverse=True)


def read_lines(point: Point) -> Iterator[Line]:
    try:
        with gzip.open(point.path) as file:
            file.readline()
            yield from map(msgspec.json.Decoder(Line).decode, file)
    except _UNREADABLE as error:
        raise BrainNetError(f"The restore point {point.id} is damaged: {error}. Use another.") from None


def remove_cards(point: Point, ids: Container[str], struck: str) -> None:
    """Write a point again without these cards. A damaged one is deleted, because it may still hold them."""

    def kept() -> Iterator[Line]:
        return (line for line in read_lines(point) if line.card.id not in ids or line.card.kind == FORGOTTEN)

    try:
        cards = sum(line.card.kind != FORGOTTEN for line in kept())
    except BrainNetError:
        point.path.unlink(missing_ok=True)
        return
    writer = PointWriter(point.path, msgspec.structs.replace(point.header, cards=cards, struck=struck))
    try:
        for line in kept():
            writer.write(msgspec.json.encode(line) + b"\n")
        writer.finish()
    finally:
        writer.discard()
