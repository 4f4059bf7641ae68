"""Give a set of changes their symbols. Each state of a file is parsed once, in a worker thread."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import trio
from msgspec.structs import replace

from node.git.diffs import Difference, differences
from node.git.running import GitFailed
from node.git.scratch import Scratch
from node.symbols.describing import Describer, Names
from node.symbols.sources import Listing, Recent, Source, Sources, is_read
from node.syntax.languages.catalogue import language_of
from node.syntax.languages.language import Lines
from protocol.footprints import Change
from protocol.symbols import Symbol

PARSED_FILES_MAX = 1000  # Of one piece of work. Further ones get only line conflicts.
FILES_KEPT = 4 * PARSED_FILES_MAX
TREES_KEPT = 128
WORDS_KEPT = 2000
WORDS_AT_ONCE_MAX = 200
WHOLE_FILE: Lines = ((1, 10**9),)

_Described = tuple[tuple[Symbol, ...] | None, dict[bytes, str]]  # With the names of the members that it removes.


class SymbolIndex:
    """For one clone."""

    def __init__(self, secret: bytes) -> None:
        self.names = Names(secret)
        self._listing: Listing | None = None
        self._listing_lock = trio.Lock()
        self._trees: Recent[str, dict[str, Source | None]] = Recent(TREES_KEPT)
        self._described: Recent[object, _Described] = Recent(FILES_KEPT)
        self._mentions: Recent[tuple[str, str], list[str]] = Recent(WORDS_KEPT)

    async def sources(self, scratch: Scratch, tree: str, changed: Mapping[str, Source | None] = {}) -> Sources:
        async with self._listing_lock:
            if self._listing is None:
                ls_tree = await scratch.run("ls-tree", "-r", "-z", tree) if tree else b""
                listing = await trio.to_thread.run_sync(Listing, tree, ls_tree)
                if not tree:  # Before the first commit.
                    return Sources(scratch, listing, changed)
                self._listing = listing
        if (differing := self._trees.get(tree)) is None:
            is_same = tree == self._listing.tree
            found = [] if is_same else await differences(scratch, "diff-tree", "-r", self._listing.tree, tree)
            differing = self._trees.put(tree, changed_sources(found))
        return Sources(scratch, self._listing, {**differing, **changed})

    async def with_symbols(
        self, scratch: Scratch, tree: str, changed: Mapping[str, Source | None], view: Mapping[str, Change],
        before: Mapping[str, Source | None] = {},
    ) -> dict[str, Change | None]:  # fmt: skip
        """Return the view's source files with their symbols, and None for each that is half typed.

        `changed` leads from the tree to the state that the view describes, and `before` to the one that it starts from.
        """
        if not (paths := sorted(parsed_paths(view), key=lambda path: not view[path].base)[:PARSED_FILES_MAX]):
            return {}
        keys = {path: (path, (c := view[path]).origin, c.base, c.result) for path in paths}
        known = {path: described for path in paths if (described := self._described.get(keys[path]))}
        try:
            if unknown := [path for path in paths if path not in known]:
                old = await self.sources(scratch, tree, before)
                found = await trio.to_thread.run_sync(self._describe, old, old.with_changes(changed), view, unknown)
                known |= {path: self._described.put(keys[path], described) for path, described in found.items()}
            members = {mark: name for _, removed in known.values() for mark, name in removed.items()}
            gone = await self._gone(scratch, tree, changed, members) if members else set()
        except GitFailed:  # A partial clone lacks the trees.
            return {}

        def marked(symbols: tuple[Symbol, ...]) -> tuple[Symbol, ...]:
            return tuple(replace(s, is_gone=True) if s.role == "removed" and s.name in gone else s for s in symbols)

        return {
            path: None if symbols is None else replace(view[path], symbols=marked(symbols) if gone else symbols)
            for path, (symbols, _) in known.items()
        }

    async def mentions(self, scratch: Scratch, tree: str, words: Sequence[str]) -> dict[str, list[str]]:
        """List for each word the source files of the tree that have it."""
        found = {word: paths for word in words if (paths := self._mentions.get((tree, word))) is not None}
        if wanted := [word for word in words if word not in found]:
            patterns = (part for word in wanted for part in ("-e", word))
            options = ("-z", "-w", "-F", "-I", "--no-color", "--no-line-number", "--no-column")
            output = await scratch.run(
                "grep", *options, "-o" if len(wanted) > 1 else "-l", *patterns, tree, fine=(0, 1)
            )
            files: dict[str, set[str]] = {word: set() for word in wanted}
            for path, word in re.findall(r"[^:]*:([^\0]*)\0(?:(\w+)\n)?", os.fsdecode(output)):
                if language_of(path) and is_read(path):
                    files.get(word or wanted[0], set()).add(path)
            found |= {word: self._mentions.put((tree, word), sorted(files[word])) for word in wanted}
        return found

    def _describe(
        self, old: Sources, new: Sources, view: Mapping[str, Change], paths: list[str]
    ) -> dict[str, _Described]:
        origins = {path: change.old_path for path, change in view.items() if change.old_path}
        describer, found = Describer(self.names, old, new, origins), {}
        old.load(view[path].origin for path in paths)
        new.load(paths)
        for path in paths:
            change, describer.removed_members = view[path], {}
            lines = changed_lines(change) if change.base else WHOLE_FILE
            old_lines = [(hunk.start + 1, hunk.end) for hunk in change.hunks]
            found[path] = describer.describe(origins.get(path, path), path, lines, old_lines), describer.removed_members
        return found

    async def _gone(
        self, scratch: Scratch, tree: str, changed: Mapping[str, Source | None], members: dict[bytes, str]
    ) -> set[bytes]:
        """Find the removed members whose names no source file mentions any more."""
        words = [name for name in members.values() if re.fullmatch(r"\w+", name)][:WORDS_AT_ONCE_MAX]
        mentions = await self.mentions(scratch, tree, words)
        if not (rare := [word for word in words if all(path in changed for path in mentions[word])]):
            return set()
        new = await self.sources(scratch, tree, changed)

        def look() -> set[str]:
            new.load(paths := [path for path in changed if language_of(path)][:PARSED_FILES_MAX])
            pattern = re.compile(rf"\b(?:{'|'.join(rare)})\b".encode())
            return {word.decode() for path in paths for word in pattern.findall(new.data(path))}

        left = await trio.to_thread.run_sync(look)
        return {mark for mark, name in members.items() if name in rare and name not in left}


def parsed_paths(view: Mapping[str, Change]) -> list[str]:
    return [path for path, change in view.items() if language_of(path) and change.form == "text"]


def changed_sources(
    committed: Iterable[Difference], dirty: Iterable[str] = (), root: Path = Path()
) -> dict[str, Source | None]:
    changed: dict[str, Source | None] = {
        d.path: d.new.id if d.new.is_file else None for d in committed if is_read(d.path)
    }
    return changed | {path: root / path if os.path.lexists(root / path) else None for path in dirty if is_read(path)}


def changed_lines(change: Change) -> Lines:
    """The lines that the hunks add. For one that only removes, the first is after the last."""
    shift, lines = 0, []
    for hunk in change.hunks:
        lines.append((hunk.start + shift + 1, hunk.start + shift + hunk.count))
        shift += hunk.count - (hunk.end - hunk.start)
    return lines
