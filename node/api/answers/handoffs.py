"""Answers about handoffs, drafts and ended sessions, and their JSON forms."""

import os

from msgspec import Struct

from node.api import replies, requests
from node.api.call import SCAN_PATIENCE_S, Call
from node.api.replies import instant
from node.base.errors import BrainNetError
from node.base.text import as_utf8
from node.handoffs.attachments import Attachments, Work
from node.handoffs.cards import Handoff, who
from node.handoffs.drafts import Draft, StoredSession
from node.handoffs.service import Handoffs, Item, Result
from node.handoffs.text import Parts
from node.memory.cards.spaces import View
from node.memory.recall.views import Views
from node.notes.ledger import Ledger
from node.projects.sharing import Project
from protocol.keys import digest
from protocol.work import Contents

REWRITTEN = "Secrets were taken out of the commits or their messages, so the taker gets them under new ids."
NOT_CHECKED_OUT = "This branch is not checked out, so only its commits go, and no uncommitted file."


class HandoffAnswers(Struct):
    handoffs: Handoffs
    ledger: Ledger
    views: Views

    async def list_handoffs(self, call: Call, request: requests.ListHandoffs) -> list[replies.Handoff]:
        return list(map(_describe, await self.handoffs.open(await self._view(call))))

    async def show(self, call: Call, request: requests.ShowHandoff) -> replies.Handoff:
        return _describe(await self.handoffs.find(await self._view(call), request.id))

    async def write(self, call: Call, request: requests.WriteHandoff) -> replies.Handoff:
        parts = Parts(request.task, request.done, request.next, request.verify)
        return _result(call, await self.handoffs.write(await self._view(call), parts, request.files, request.work_seen))

    async def preview_work(self, call: Call, request: requests.PreviewWork) -> replies.WorkPreview:
        view = await self._view(call)
        packed = await self.handoffs.preview_work(view, request.id)
        return {
            "folder": as_utf8(packed.site.checkout.root),
            "branch": packed.site.branch,
            "readers": self.handoffs.bringing.attachments.readers(view.place.project),
            "files": packed.files,
            "commits": [{"id": each.id, "subject": each.subject} for each in packed.commits],
            "bytes": packed.contents.size,
            "left_out": packed.left_out,
            "remarks": [
                *([REWRITTEN] if packed.is_rewritten else []),
                *([] if packed.site.is_checked_out else [NOT_CHECKED_OUT]),
            ],
            "seen": packed.fingerprint,
        }

    async def attach(self, call: Call, request: requests.AttachWork) -> replies.Handoff:
        return _result(call, await self.handoffs.attach(await self._view(call), request.id, request.work_seen))

    async def take(self, call: Call, request: requests.TakeHandoff) -> replies.Handoff:
        return _result(call, await self.handoffs.take(await self._view(call), request.id, force=request.force))

    async def finish(self, call: Call, request: requests.FinishHandoff) -> replies.Handoff:
        result = await self.handoffs.finish(await self._view(call), request.id, request.result, force=request.force)
        return _result(call, result) | {"state": "done"}

    async def share(self, call: Call, request: requests.ShareDraft) -> replies.Preview | replies.Handoff:
        handoffs, view = self.handoffs, await self._view(call)
        draft = await handoffs.draft(view, request.id)
        card = await handoffs.preview(view, draft)
        seen = digest("\0".join((card.text, card.branch, *card.files)).encode()).hex()[:16]
        if not request.seen:
            return {"id": draft.id, "text": card.text, "files": card.files, "branch": card.branch, "seen": seen}
        if request.seen != seen:
            raise BrainNetError(
                "The draft has changed since its preview, so nothing was shared. Run the command again."
            )
        return _result(call, await handoffs.share(view, draft, card, request.work_seen))

    async def drop(self, call: Call, request: requests.DropDraft) -> replies.Handoff:
        draft = await self.handoffs.draft(await self._view(call), request.id)
        self.handoffs.drafts.close(draft.past)
        return _describe(draft) | {"state": "dropped"}

    async def list_sessions(self, call: Call, request: requests.ListEndedSessions) -> list[replies.EndedSession]:
        drafts, view = self.handoffs.drafts, await self._view(call)
        drafted = {draft.id for draft in await drafts.all(view)}
        sessions = drafts.stored_sessions(view.place.project)
        ended = [(past, self._session(past, past.ended, past.name in drafted)) for past in sessions if past.ended]
        return [reply for past, reply in ended if reply["notes"] or (past.active and not past.progress.is_ephemeral)]

    async def _view(self, call: Call) -> View:
        """Unlike `call.view`, this shows handoffs to an ephemeral client too."""
        return await self.views.open(await call.place(), None, SCAN_PATIENCE_S)

    def _session(self, past: StoredSession, ended: int, has_draft: bool) -> replies.EndedSession:
        notes = self.ledger.waiting_for(past.project, past.name)
        return {
            "name": past.name,
            "host": past.host,
            "branch": past.progress.branch or None,
            "intent": past.intent or None,
            "ended": instant(ended),
            "draft": past.name if has_draft else None,
            "notes": [{"id": n.short_id, "from": n.sender, "text": n.text, "sent": instant(n.sent)} for n in notes],
            "resume": past.resume or None,
            "command": past.progress.resume or None,
            "folder": as_utf8(os.fsdecode(past.progress.folder)) or None,
        }


def shared_work(attachments: Attachments, project: Project) -> list[replies.SharedWork]:
    """Describe the work that this device has sent with handoffs that are still open."""
    return [
        {"handoff": id, "expires": instant(held.envelope.expires), "contents": _contents(opened[0].contents)}
        for id, held in attachments.by_handoff(project).items()
        if held.is_own and (opened := held.open())
    ]


def _work(work: Work) -> replies.Work:
    return {
        "state": work.state,
        "contents": _contents(work.contents) if work.contents else None,
        "expires": instant(work.held.envelope.expires) if work.held else None,
        "branch": work.branch or None,
        "problem": work.problem or None,
    }


def _contents(contents: Contents) -> replies.WorkContents:
    return {
        "bytes": contents.size,
        "commits": contents.commits,
        "file_count": contents.file_count,
        "files": contents.files,
        "left_out_count": contents.left_out_count,
        "left_out": contents.left_out,
    }


def _result(call: Call, result: Result) -> replies.Handoff:
    call.remarks += result[1]
    return _describe(result[0])


def _describe(item: Item) -> replies.Handoff:
    return _handoff(item) if isinstance(item, Handoff) else _draft(item)


def _handoff(handoff: Handoff) -> replies.Handoff:
    card, parts = handoff.stored.card, handoff.parts
    return {
        "id": card.id,
        "state": "done" if not handoff.is_open else "taken" if handoff.take else "open",
        "drafted": "drafted_from" in card.details,
        "task": parts.task,
        "done": parts.done or None,
        "next": parts.next,
        "verify": parts.verify or None,
        "files": card.files,
        "branch": card.branch or None,
        "author": who(handoff.stored),
        "host": card.host or None,
        "created": instant(card.created),
        "taken_by": handoff.taker or None,
        "only_local": handoff.only_local or None,
        "work": _work(handoff.work) if handoff.work else None,
        "draft": None,
    }


def _draft(draft: Draft) -> replies.Handoff:
    past, remains = draft.past, draft.remains
    return {
        "id": draft.id,
        "state": "taken" if draft.taker else "open",
        "drafted": True,
        "task": draft.task,
        "done": None,
        "next": [],
        "verify": None,
        "files": draft.files,
        "branch": past.progress.branch or None,
        "author": past.name,
        "host": past.host,
        "created": instant(past.ended or past.active),
        "taken_by": draft.taker or None,
        "only_local": None,
        "work": None,
        "draft": {
            "cause": past.cause,
            "failure": past.progress.failure or None,
            "folder": as_utf8(os.fsdecode(past.progress.root)),
            "uncommitted": remains.uncommitted if remains else None,
            "stashed": remains.stashed if remains else None,
            "unmerged": remains.unmerged if remains else None,
            "commits": [{"id": each.id, "subject": each.subject} for each in remains.commits] if remains else None,
            "last_words": past.progress.last_words or None,
            "resume": past.resume or None,
        },
    }
