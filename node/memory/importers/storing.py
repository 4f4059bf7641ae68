"""Import a file or folder: read it in a thread, and store what is new in short transactions."""

from collections.abc import Callable
from pathlib import Path
from unicodedata import normalize

import apsw
import trio
from msgspec import Struct, field, structs

from node.base.errors import BrainNetError
from node.base.slices import is_slice_over
from node.memory.cards import likeness
from node.memory.cards.checking import checked
from node.memory.cards.spaces import View
from node.memory.files.own_files import FileNotWritten
from node.memory.importers import history, sources
from node.memory.importers.collected import ALREADY_HERE as ALREADY_HERE
from node.memory.importers.collected import Collected, Skipped
from node.memory.importers.disk_table import DiskTable
from node.memory.importers.history import CONTENT_CHARS, LINEAGE_CHARS, Candidate
from node.memory.importers.items import CLOSES, LINKS, SUPERSEDES, Alias
from node.memory.service import Memory
from node.store.database import Database
from protocol.cards import FORGOTTEN, Card

WAS_FORGOTTEN = "It was forgotten here, and stays so."


class Outcome(Struct):
    skipped: list[Skipped]
    masked: int
    remarks: list[str]
    by_scope: dict[str, int] = field(default_factory=dict)
    file_problem: str = ""


async def import_path(db: Database, memory: Memory, view: View, path: Path) -> Outcome:
    root, identity = view.place.checkout.root, view.place.project.identity
    names = root.name, identity.rpartition("/")[2]

    def read() -> DiskTable[Candidate]:
        try:
            sources.read_all(path, frozenset(normalize("NFKC", name).lower() for name in names), collected)
            return history.prepare(collected, identity)
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
            raise BrainNetError(f"Nothing was imported, as the folder for temporary files failed: {error}.") from None

    collected = Collected(root)
    run = _Run(db, memory, view, collected, await trio.to_thread.run_sync(read, abandon_on_cancel=True))
    await run.in_slices(run.recognise)
    await memory.restore_points.take("before an import")
    await run.in_slices(run.store)
    return run.outcome


class _Run:
    def __init__(
        self, db: Database, memory: Memory, view: View, collected: Collected, candidates: DiskTable[Candidate]
    ) -> None:
        self.outcome = Outcome(collected.skipped, collected.masked, collected.remarks())
        self._db = db
        self._memory = memory
        self._view = view
        self._collected = collected
        self._candidates = candidates

    async def in_slices(self, step: Callable[[Candidate], None]) -> None:
        waiting = iter(self._candidates)
        each = next(waiting, None)
        while each:
            await self._db.give_way()
            with self._db.transaction():
                while each and not is_slice_over():
                    try:
                        step(each)
                    except BrainNetError as error:
                        self._collected.skip(each.item.label, str(error))
                    each = next(waiting, None)

    def recognise(self, each: Candidate) -> None:
        """Find the item's earlier imports. That may change its id, so it comes before any card is stored."""
        if each.item.is_ours:
            return
        content, same_lineage = each.id[-CONTENT_CHARS:], self._starting_with(each.id[:LINEAGE_CHARS])
        versions = [card for card in same_lineage if card.id[:-CONTENT_CHARS] == each.id[:-CONTENT_CHARS]]
        for start, alias in each.aliases.items():
            versions += _versions_among(self._starting_with(start), each, alias)
        replaced = {id for card in versions for id in card.supersedes}
        latest = [card for card in versions if card.id not in replaced]
        same = next((card for card in (*same_lineage, *versions) if card.id.endswith(content)), None)
        if known := same or next((card for card in latest if card.kind == FORGOTTEN), None):
            self._candidates.replace(each.item.number, structs.replace(each, id=known.id, is_known=True))
            if known.kind != FORGOTTEN and known.id in replaced:
                raise BrainNetError("It is already here, and a later import has replaced it.")
            raise BrainNetError(WAS_FORGOTTEN if known.kind == FORGOTTEN else ALREADY_HERE)
        if latest:
            self._candidates.replace(each.item.number, structs.replace(each, earlier=tuple(c.id for c in latest)))

    def _starting_with(self, start: str) -> list[Card]:
        return [each.card for each in self._memory.cards.select(self._view, "id > ? AND id < ?", start, f"{start}~")]

    def store(self, each: Candidate) -> None:
        if each.is_known:
            return
        memory, view, card, scope = self._memory, self._view, each.item.card, each.item.scope
        if view.space_for(scope) is None:
            raise BrainNetError("It is a team's card, and this project is in no team. Join it, and import again.")
        held = memory.cards.select(view, "id = ? AND space = ?", each.id, view.space_for(scope))
        if held and (held[0].card.kind == FORGOTTEN or card.kind != FORGOTTEN):
            raise BrainNetError(WAS_FORGOTTEN if held[0].card.kind == FORGOTTEN != card.kind else ALREADY_HERE)
        if each.earlier and any(self._candidates.at(later).is_known for later in each.successors):
            # A new version would wrongly look current.
            raise BrainNetError("It has changed, but it is already here as history.")
        if not each.item.is_ours:
            supersedes, closes, links = (
                tuple(self._candidates.at(other).id for relation, other in each.named if relation == wanted)
                for wanted in (SUPERSEDES, CLOSES, LINKS)
            )
            card = structs.replace(card, id=each.id, supersedes=supersedes + each.earlier, closes=closes, links=links)
            card = checked(card)[0] if each.named or each.earlier else card
        try:
            if held:
                memory.forgetting.forget(view, card.id, purge=False)
            else:
                memory.writing.keep(view, scope, card)
        except FileNotWritten as error:
            self.outcome.file_problem = str(error)
        self.outcome.by_scope[scope] = self.outcome.by_scope.get(scope, 0) + 1


def _versions_among(cards: list[Card], each: Candidate, alias: Alias) -> list[Card]:
    """Pick an item's versions from the cards of its alias. One that another item wrongly superseded does not count."""
    if alias.format != each.item.format:  # An unrelated file may have had the same name.
        return [card for card in cards if likeness.resemblance(card.text, each.item.card.text) >= likeness.NEAR]
    if not alias.is_shared:
        return cards
    source_id, content = each.item.card.source_id, each.id[-CONTENT_CHARS:]
    own = [c for c in cards if c.source_id == source_id or (c.kind == FORGOTTEN and c.id.endswith(content))]
    displaced = {id for card in cards if card not in own for id in card.supersedes}
    return [card for card in own if card.id not in displaced or card.kind == FORGOTTEN]
