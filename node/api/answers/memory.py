"""Answers that save, find, show and forget cards."""

from contextlib import suppress
from pathlib import Path

import trio
from msgspec import Struct, structs

from node.api import replies, requests
from node.api.answers import card_shapes
from node.api.call import Call
from node.base.errors import BrainNetError
from node.base.masking import masking_remark
from node.base.text import as_utf8
from node.memory.capture import capture_commit
from node.memory.cards.spaces import View
from node.memory.cards.store import Stored
from node.memory.files.card_folder import FOLDER
from node.memory.recall.answering import read_moment
from node.memory.recall.listing import Wanted
from node.memory.recall.views import is_ephemeral
from node.memory.service import Memory
from node.memory.writing import NewCard
from node.projects.service import Projects
from node.store.database import Database

MODEL_PATIENCE_S = 15
USES_MAX = 50
SKIPS_LISTED_MAX = 100_000  # So that the reply fits a frame.
INDEX_POLL_S = 0.05
INDEX_WAIT_MAX_S = 60


def broken_files(memory: Memory, view: View) -> list[str]:
    return memory.card_folders.problems(view.place.checkout.root) if view.spaces else []


class MemoryAnswers(Struct):
    db: Database
    memory: Memory
    projects: Projects

    async def init(self, call: Call, request: requests.InitMemory) -> replies.Initialised:
        view = await call.required_view()
        folder = view.place.checkout.root / FOLDER
        is_new = not folder.is_dir()
        written, remarks = await self.memory.own_files.initialise(view)
        call.remarks += remarks + broken_files(self.memory, view)
        return {"folder": as_utf8(folder), "created": is_new, "written": written}

    async def remember(self, call: Call, request: requests.Remember) -> replies.Saved:
        view = await call.required_view()
        saved = await self.memory.writing.remember(view, NewCard(**structs.asdict(request)))
        call.remarks += (remark.replace("`supersedes`", "`--supersedes ID`") for remark in saved.remarks)
        named = (*saved.superseded, *saved.closed, *saved.similar, *saved.reversed)
        return {
            "id": saved.card.id,
            "kind": saved.card.kind,
            "scope": saved.scope,
            "new": saved.is_new,
            "file": _relative(view, saved.path) if saved.path else None,
            "superseded": card_shapes.ids(saved.superseded),
            "closed": card_shapes.ids(saved.closed),
            "similar": card_shapes.ids(saved.similar),
            "contradicts": card_shapes.ids(saved.reversed),
            "cards": {each.card.id: card_shapes.written(each) for each in named},
        }

    async def capture_commit(self, call: Call, request: requests.CaptureCommit) -> list[str]:
        if is_ephemeral(call.client.hello):
            return []
        return await capture_commit(self.memory, await self.projects.locate(call.client.folder))

    async def import_memory(self, call: Call, request: requests.ImportMemory) -> replies.Import:
        from node.memory.importers.storing import ALREADY_HERE, import_path  # Slow to import, and seldom needed.

        outcome = await import_path(self.db, self.memory, await call.required_view(), Path(request.path))
        call.remarks += filter(None, [masking_remark(outcome.masked), *outcome.remarks])
        if outcome.file_problem:
            call.remarks.append(f"Some cards have no file: {outcome.file_problem} `brain-net init` writes them later.")
        skipped = sorted(outcome.skipped, key=lambda each: each.reason == ALREADY_HERE)
        return {
            "imported": sum(outcome.by_scope.values()),
            "skipped": len(skipped),
            "scopes": outcome.by_scope,
            "already_here": sum(each.reason == ALREADY_HERE for each in skipped),
            "skipped_items": [{"item": each.item, "reason": each.reason} for each in skipped[:SKIPS_LISTED_MAX]],
        }

    async def ask(self, call: Call, request: requests.AskMemory) -> list[replies.Card]:
        if not request.question.strip():
            raise BrainNetError("The question is empty. Give a few words to search for.")
        as_of = None if request.as_of is None else read_moment(request.as_of)
        view = await call.view(as_of=as_of, all_projects=request.all_projects)
        answer = await self.memory.recall.ask(
            view, request.question, request.limit, MODEL_PATIENCE_S, kind=request.kind, history=request.history
        )
        self.memory.usage.note(view, (known.stored for known in answer.cards), "ask")
        call.remarks += filter(None, [answer.remark, *broken_files(self.memory, view)])
        return list(map(card_shapes.card, answer.cards))

    async def list_cards(self, call: Call, request: requests.ListCards) -> list[replies.Card]:
        view = await call.view()
        call.remarks += broken_files(self.memory, view)
        return list(map(card_shapes.card, await self.memory.listing.newest(view, Wanted(**structs.asdict(request)))))

    async def challenge(self, call: Call, request: requests.Challenge) -> replies.Objections:
        view = await call.view()
        found = await self.memory.recall.challenge(view, request.claim, MODEL_PATIENCE_S)
        corrections = [each for known in found.reversals for each in known.successors]
        self.memory.usage.note(view, [*corrections, *(known.stored for known in found.current)], "challenge")
        call.remarks += filter(None, [found.remark, *broken_files(self.memory, view)])
        return {
            "found": bool(found.reversals or found.current),
            "reversals": [{**card_shapes.card(k), "later": self._cards(view, k.successors)} for k in found.reversals],
            "standing": list(map(card_shapes.card, found.current)),
        }

    async def show(self, call: Call, request: requests.ShowCard) -> replies.WholeCard:
        card_status, view = self.memory.card_status, await call.required_view()
        known = card_status.know(view, card_status.find(view, request.id))
        earlier = card_status.earlier(view, known.stored)
        uses = self.memory.usage.of(known.stored, USES_MAX)
        if request.is_use:
            self.memory.usage.note(view, [known.stored], "show")
        paths = self.memory.card_folders.paths_of(known.stored.space, view.place.checkout.root, known.card.id)
        return {
            **card_shapes.card(known),
            "file": _relative(view, paths[0]) if paths else None,
            "earlier": self._cards(view, earlier),
            "later": self._cards(view, known.successors),
            "uses": [{"who": u.who, "host": u.host or None, "how": u.how, "at": replies.instant(u.at)} for u in uses],
        }

    async def forget(self, call: Call, request: requests.ForgetCard) -> replies.Forgot:
        gone = self.memory.forgetting.forget(await call.required_view(), request.id, purge=request.purge)
        if request.purge:
            await self.memory.restore_points.remove_forgotten()
        call.remarks += filter(None, [gone.caveat])
        return replies.Forgot(
            id=gone.id, files=gone.files, purged=request.purge, agents_md=gone.was_in_agents_md, revived=gone.revived
        )

    async def outcome(self, call: Call, request: requests.ReportOutcome) -> replies.Outcomes:
        tallies = await self.memory.writing.report_outcomes(
            await call.required_view(), {request.id: request.has_worked}
        )
        ((id, tally),) = tallies.items()
        return {"id": id, "worked": tally.worked, "failed": tally.failed}

    async def undo(self, call: Call, request: requests.UndoForget) -> replies.Unforgotten:
        card = self.memory.forgetting.undo(await call.required_view(), request.id)
        return {"id": card.id, "was": request.id.strip().lower()}

    async def index(self, call: Call, request: requests.IndexCards) -> replies.Index:
        if request.reads_files:
            with suppress(BrainNetError):  # The index is the whole machine's, so it needs no project.
                await call.view()
        with trio.move_on_after(min(INDEX_WAIT_MAX_S, request.wait_s) if request.wait_s > 0 else 0):
            while (progress := self.memory.search.progress()).embedded < progress.cards and not progress.problem:
                await trio.sleep(INDEX_POLL_S)
        progress = self.memory.search.progress()
        return {"cards": progress.cards, "embedded": progress.embedded, "problem": progress.problem}

    def _cards(self, view: View, cards: list[Stored]) -> list[replies.Card]:
        return [card_shapes.card(self.memory.card_status.know(view, stored)) for stored in cards]


def _relative(view: View, path: Path) -> str:
    return path.relative_to(view.place.checkout.root).as_posix()
