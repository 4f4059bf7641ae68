"""Give each group of handlers its services, and pass each request on the local socket to its handler."""

import inspect
import logging
import operator
from collections.abc import Awaitable, Callable, Iterator
from functools import reduce
from typing import Any

import msgspec
import trio

from node.api.answers import (
    activity,
    backups,
    browsing,
    handoffs,
    memory,
    notes,
    overlaps,
    projects,
    reports,
    rescue,
    rules,
    status,
    suggestions,
    tasks,
    teams,
)
from node.api.call import Call
from node.api.requests import Reply, Request
from node.base.errors import BrainNetError
from node.local import wire
from node.local.server import Client
from node.memory.catalogue import Catalogue
from node.memory.opinion.proposing import Proposing
from node.overlap.merge_order import MergeOrder
from node.overlap.overlap_view import OverlapView
from node.services import Services
from node.store.database import StorageError

log = logging.getLogger(__name__)

Handler = Callable[[Call, Any], Awaitable[Any]]


def _groups(node: Services) -> Iterator[object]:
    overlap_view = OverlapView(node.projects, node.sessions, node.presence, node.footprints, node.overlaps)
    yield activity.ActivityAnswers(node.activity.log, node.sharing, node.notes.ledger, node.memory.cards)
    yield activity.ChangeAnswers(
        node.folder, node.db, node.teams, node.network, node.footprints, node.activity.log, node.sessions
    )
    yield browsing.BrowsingAnswers(node.memory, Catalogue(node.db, node.memory))
    yield handoffs.HandoffAnswers(node.handoffs, node.notes.ledger, node.memory.views)
    yield tasks.TaskAnswers(node.tasks)
    yield backups.BackupAnswers(node.memory)
    yield memory.MemoryAnswers(node.db, node.memory, node.projects)
    yield reports.ReportAnswers(node.db, node.memory, node.footprints)
    yield suggestions.SuggestionAnswers(
        node.settings, node.suggestions, Proposing(node.db, node.memory, node.suggestions), node.memory.restore_points
    )
    yield notes.NoteAnswers(node.notes, node.projects, node.sharing, node.teams)
    yield projects.ProjectAnswers(node.projects, node.sharing, node.teams, node.footprints)
    yield projects.SharedAnswers(
        node.memory.cards, node.sharing, node.presence, node.footprints, node.notes.ledger, node.settings,
        node.attachments,
    )  # fmt: skip
    yield rescue.RescueAnswers(node.git_guard, node.commands)
    yield rules.RuleAnswers(node.folder, node.rules, node.memory, node.presence)
    yield status.StatusAnswers(
        node.folder, node.network, node.teams, node.sharing, node.presence, node.identity_mismatch, node.activity.log,
        node.footprints,
    )  # fmt: skip
    yield teams.TeamAnswers(
        node.teams, node.invites, node.network, node.sharing, node.presence, node.settings, node.notes
    )
    yield overlaps.OverlapAnswers(
        node.folder, node.footprints, node.overlaps, node.showing, node.waiting, overlap_view, node.impact,
        MergeOrder(node.footprints),
    )  # fmt: skip
    yield overlaps.CheckoutAnswers(node.projects, node.sessions, node.footprints)


class Dispatcher:
    def __init__(self, node: Services) -> None:
        self._node = node
        self.handlers: dict[type, Handler] = {
            inspect.get_annotations(method)["request"]: method
            for group in _groups(node)
            for name, method in inspect.getmembers(group, inspect.iscoroutinefunction)
            if not name.startswith("_")
        }
        self._decoder = msgspec.json.Decoder(reduce(operator.or_, list[Any](self.handlers)))

    async def serve(self, client: Client) -> None:
        _, payload = await client.receive()
        remarks: list[str] = []
        async with trio.open_nursery() as nursery:
            nursery.start_soon(client.receive)  # Raises when the client gives up, which ends the work.
            try:
                answer = await self.answer(self._decoder.decode(payload), client, remarks)
                await self._node.db.durable()
                reply = wire.frame(wire.ANSWER, msgspec.json.encode(answer))
            except Exception as error:
                reply = _text_frame(wire.ERROR, explain(error, self._node))
            nursery.cancel_scope.cancel()
        distinct = dict.fromkeys([*self._node.settings.remarks(client.hello), *remarks])
        await client.send(b"".join(_text_frame(wire.REMARK, remark) for remark in distinct) + reply)

    def answer(self, request: Request[Reply], client: Client, remarks: list[str]) -> Awaitable[Reply]:
        call = Call(client, remarks, self._node.projects, self._node.footprints, self._node.memory.views)
        return self.handlers[type(request)](call, request)


def explain(error: Exception, node: Services) -> str:
    """Return the message for a person or an agent whose call has failed with this error."""
    if isinstance(error, BrainNetError):
        return str(error)
    log.error("a call failed", exc_info=error)
    if isinstance(error, StorageError | OSError):
        return f"The node could not use its files: {error}. Check the free space and permissions of {node.folder}."
    return f"The node met a fault of its own ({type(error).__name__}). The details are in {node.folder / 'node.log'}."


def _text_frame(kind: bytes, text: str) -> bytes:
    return wire.frame(kind, text.encode(errors="replace"))
