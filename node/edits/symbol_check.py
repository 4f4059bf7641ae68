"""What an edit does to definitions: before it, for a comparison with others' work; after it, to count their users."""

import re
from collections.abc import Sequence
from pathlib import Path

import trio
from msgspec import Struct

from node.edits.drafts import Draft
from node.footprints.tracker import Footprints
from node.git.checkouts import Checkout
from node.git.scratch import open_scratch
from node.notices.pending_notices import WideChange
from node.overlap.warnings import Warnings
from node.sessions.replies import AgentCall
from node.symbols.breakages import Side
from node.symbols.resolving import Resolver
from node.symbols.sources import Sources
from node.symbols.users import find_users
from node.syntax.languages.catalogue import language_of
from node.syntax.languages.outline import CONSTRUCTORS, Definition, Sort
from protocol.footprints import Change, Hunk, lines_mark
from protocol.symbols import Symbol, definition_mark, name_mark

HEADING_LINES = 25  # An edit of a parameter may lie so far below its function's name.
WORDS_MAX = 3000  # An edit with more words is always parsed, since hashing them all would save no time.
MANY_USERS = 5
COUNTED_MAX = 10  # Definitions of one edit.


class SymbolCheck(Struct):
    footprints: Footprints
    warnings: Warnings
    scratch_folder: Path

    async def of_draft(self, checkout: Checkout, draft: Draft, others: Sequence[Side]) -> tuple[Symbol, ...]:
        """Parse the edited file, unless no word of the edit is a name that the others have removed, added or used."""
        tracked, target = self.footprints.tracked(checkout), draft.target
        if not (tracked and (survey := tracked.survey) and others and language_of(target.path)):
            return ()
        index, path = survey.terms.history.symbols, target.moved_to or target.on_disk
        if not (target.edit.deletes or target.moved_to or _mentions_their_names(draft, others, index.names.secret)):
            return ()
        before, after = ("".join(lines).encode(errors="replace") for lines in (draft.before, draft.after))
        change = Change(
            path,
            lines_mark(b"", before) if draft.data is not None else b"",
            b"" if target.edit.deletes else lines_mark(b"", after),
            target.on_disk if target.moved_to else "",
            hunks=tuple(Hunk(each.start, each.end, each.length, b"") for each in draft.splices),
        )
        now = survey.changed_sources | {target.on_disk: before if change.base else None}
        then = now | {target.on_disk: None} | {path: after if change.result else None}
        with open_scratch(checkout, self.scratch_folder) as scratch:
            read = (await index.with_symbols(scratch, survey.lineage.start, then, {path: change}, now)).get(path)
        return read.symbols if read else ()

    async def wide_changes(self, call: AgentCall, paths: Sequence[str]) -> list[WideChange]:
        """Find the definitions with many users that these files have lost, or have given another signature."""
        tracked = self.footprints.tracked(call.place.checkout)
        if not (tracked and tracked.footprint and (survey := tracked.survey)):
            return []
        index, tree, found = survey.terms.history.symbols, survey.lineage.start, []
        changes = (change for change in tracked.footprint.changes if change.origin in paths or change.path in paths)
        removed = [(change, symbol) for change in changes for symbol in change.symbols if _is_removal(symbol)]
        untold = [(change, symbol) for change, symbol in removed if self.warnings.is_untold(call, _subject(symbol))]
        for change, symbol in untold[:COUNTED_MAX]:
            await call.reply.extend()
            with (
                open_scratch(call.place.checkout, self.scratch_folder) as scratch,
                trio.move_on_at(call.reply.deadline),
            ):
                sources = await index.sources(scratch, tree)
                old = await trio.to_thread.run_sync(_definitions_of, sources, change.origin, symbol, index.names.secret)
                users = await find_users(
                    scratch, index, tree, {}, change.origin, old, with_module=not change.result and not old
                )
                self.warnings.take_once(call, _subject(symbol))
                if len(sure := [user for user in users.users if user.is_sure]) >= MANY_USERS:
                    is_kept = any(
                        each.role == "added" and each.definition == symbol.definition for each in change.symbols
                    )
                    files = len({user.path for user in sure})
                    found.append(
                        WideChange(index.names.name(symbol.name), change.origin, not is_kept, len(sure), files)
                    )
        return found


def _is_removal(symbol: Symbol) -> bool:
    return symbol.role == "removed" and symbol.reach != "local"


def _subject(symbol: Symbol) -> str:
    return f"users of {symbol.definition.hex()}"


def _definitions_of(sources: Sources, path: str, symbol: Symbol, secret: bytes) -> list[Definition]:
    own = (each for each in sources.outline(path).definitions.values() if each.sort not in (Sort.IMPORT, Sort.EXPORT))
    return [each for each in own if definition_mark(secret, *Resolver(sources).key(path, each)) == symbol.definition]


def _mentions_their_names(draft: Draft, others: Sequence[Side], secret: bytes) -> bool:
    added, nearby, shift = [], [], 0
    for splice in draft.splices:
        added += draft.after[splice.start + shift : splice.start + shift + splice.length]
        nearby += draft.before[max(0, splice.start - HEADING_LINES) : splice.end]
        shift += splice.length - (splice.end - splice.start)
    new_words, old_words = (
        {*re.findall(r"[\w$]+", text), *re.findall(r"\w+(?:-\w+)+", text)} for text in map("".join, (added, nearby))
    )
    if len(new_words) + len(old_words) > WORDS_MAX or not old_words.isdisjoint(CONSTRUCTORS):
        return True
    new, old = ({name_mark(secret, word) for word in words} for words in (new_words, old_words))
    return any(new & side.names["removed"] or new & side.names["added"] or old & side.names["used"] for side in others)
