"""Write, take, finish, share and drop: the same for an agent and a person, and for a card and a draft."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from node.base.errors import BrainNetError
from node.base.text import as_utf8, one_line
from node.handoffs import evidence, text
from node.handoffs.attachments import WITH_WORK
from node.handoffs.bringing import Bringing
from node.handoffs.cards import Handoff, HandoffCards, is_readers, passed_on, require_free
from node.handoffs.drafts import Draft, Drafts
from node.handoffs.locating import Located, locate, site_of_draft
from node.handoffs.packing import Packed
from node.handoffs.text import Parts
from node.handoffs.whereabouts import Site, site_of_branch
from node.memory.cards.spaces import View
from node.memory.recall.views import EPHEMERAL
from node.sessions.presence import Presence
from node.sessions.service import Session, Sessions
from node.store.database import Database
from protocol.cards import Card
from protocol.limits import INTENT_MAX_CHARS, PATH_MAX_CHARS

IDS_NAMED_MAX = 5

Item = Handoff | Draft
Result = tuple[Item, list[str]]  # With remarks.


class Handoffs:
    def __init__(
        self, db: Database, cards: HandoffCards, drafts: Drafts, bringing: Bringing, sessions: Sessions,
        presence: Presence,
    ) -> None:  # fmt: skip
        self.bringing = bringing
        self.cards = cards
        self.drafts = drafts
        self._db = db
        self._sessions = sessions
        self._presence = presence

    async def open(self, view: View) -> list[Item]:
        drafts = await self.drafts.all(view)
        return [*self.cards.open(view), *drafts]

    async def find(self, view: View, id: str) -> Item:
        _require_memory(view)
        name = id.strip().strip("[]").rpartition("/")[2]
        for past in self.drafts.candidates(view):
            if past.name == name and (draft := await self.drafts.examine(view.place, past)):
                return draft
        if any(past.name == name for past in self.drafts.stored_sessions(view.place.project)):
            raise BrainNetError(
                f"{name} has no draft: it is still at work, or its work is finished, merged or dropped."
            )
        return self.cards.find(view, id)

    async def write(self, view: View, parts: Parts, files: Sequence[str], work_seen: str = "") -> Result:
        """Save a handoff. Its task and files default to those of the writer's session.

        Its work goes along only with `work_seen`, the fingerprint of the preview that a person has agreed to.
        """
        _require_memory(view)
        session, root = self._session(view), view.place.checkout.root
        if not (task := parts.task.strip() or (session.intent if session else "")):
            raise BrainNetError("A handoff needs a `task`: what the work is for. Add what is `done`, and `next` steps.")
        located = await self._locate(view)
        packed = await self.bringing.agreed(view, located.sites[0], work_seen) if work_seen else None
        if session and not files:
            files = [str(root / path) for path in (*session.progress.files, *session.files) or located.files]
        parts = replace(parts, task=task, next=text.steps(parts.next), where=located.where)
        card, remarks = self.cards.compose(view, parts, files, [site.checkout.root for site in located.sites])
        handoff, saving = await self._save(view, replace(card, branch=located.branch[:PATH_MAX_CHARS]), packed)
        if session:
            self._sessions.close_progress(session)
            for past in self.drafts.candidates(view):
                if past.progress.taker == self._name(view):
                    self.drafts.close(past)
        await self._db.durable()
        if view.agent and located.is_local and not handoff.work:
            remarks.append(self._how_to_send(view, handoff.id, located.sites[0]))
        return handoff, [*saving, *remarks]

    async def preview_work(self, view: View, id: str) -> Packed:
        """Pack the work of a draft or a handoff, or without an id, that of the handoff that would be written now."""
        _require_memory(view)
        if not id:
            return await self.bringing.preview(view, (await self._locate(view)).sites[0])
        item = await self.find(view, id)
        site = await (site_of_draft(item) if isinstance(item, Draft) else self.bringing.site_to_attach(view, item))
        return await self.bringing.preview(view, site)

    async def attach(self, view: View, id: str, seen: str) -> Result:
        if isinstance(item := await self.find(view, id), Draft):
            raise BrainNetError(f"{item.id} is a draft. Run `brain-net handoff share {item.id} --with-work`.")
        packed = await self.bringing.agreed(view, await self.bringing.site_to_attach(view, item), seen)
        await self.bringing.send(view, item, packed)
        return self.cards.find(view, item.id), []

    async def take(self, view: View, id: str, *, force: bool) -> Result:
        """Take a handoff or a draft. The work becomes the taker's session's, which leaves a draft if it stops too."""
        item = await (self.find(view, id) if id.strip() else self._only(view, "take"))
        remarks: list[str] = []
        if isinstance(item, Draft):
            if item.taker != self._name(view):
                require_free(item.id, item.taker, force=force)
            self.drafts.give(item.past, self._name(view))
            item.past.progress.taker = self._name(view)
        else:
            item, remarks = self.cards.take(view, self.cards.find(view, item.id), force=force)
            item, arrival = await self.bringing.receive(view, item)
            remarks = [*arrival, *await _other_worktree(view, item), *remarks]
        if session := self._session(view):
            if not session.intent:
                self._sessions.declare(session, view.place.folder, _intent(item), None, new_task=False)
            if isinstance(item, Draft):
                self._sessions.adopt_progress(session, item.past.progress)
        await self._db.durable()
        return item, remarks

    async def finish(self, view: View, id: str, result: str, *, force: bool) -> Result:
        item = await (self.find(view, id) if id.strip() else self._only(view, "finish"))
        remarks: list[str] = []
        if isinstance(item, Draft):
            if view.agent and item.taker != self._name(view):
                require_free(item.id, item.taker, force=force)
            self.drafts.close(item.past)
        else:
            item, remarks = self.cards.finish(view, self.cards.find(view, item.id), result, force=force)
        if (session := self._session(view)) and session.intent == _intent(item):
            self._sessions.declare(session, view.place.folder, "", [], new_task=True)
        await self._db.durable()
        return item, remarks

    def held(self, view: View) -> list[str]:
        """The ids of the open handoffs that the reader has taken."""
        return [each.id for each in self.cards.open(view) if each.take and is_readers(view, each.take)]

    async def draft(self, view: View, id: str) -> Draft:
        if not isinstance(item := await self.find(view, id), Draft):
            raise BrainNetError(f"{item.id} is a handoff, not a draft. Close it with `brain-net handoff done`.")
        return item

    async def preview(self, view: View, draft: Draft) -> Card:
        """Build the card that sharing would save. It has no last words, resume command or absolute path."""
        past, remains, root = draft.past, draft.remains, Path(os.fsdecode(draft.past.progress.root))
        author = self._presence.own_name(past.project)
        done = [f"Drafted from what was observed of the session {past.name}, which wrote no handoff."]
        done += (f"- {commit.id} {commit.subject}" for commit in (remains.commits if remains else ()))
        where = await evidence.only_here(past.checkout, author, past.progress.branch, remains)
        task, body = (text.without_absolute_paths(text.from_root(each, root)) for each in (draft.task, "\n".join(done)))
        files = [str(view.place.checkout.root / path) for path in draft.files]
        card, _ = self.cards.compose(view, Parts(task, body, where=where), files)
        return replace(card, host=past.host, branch=past.progress.branch, details={"drafted_from": past.name})

    async def share(self, view: View, draft: Draft, card: Card, work_seen: str = "") -> Result:
        packed = await self.bringing.agreed(view, await site_of_draft(draft), work_seen) if work_seen else None
        result = await self._save(view, card, packed)
        self.drafts.close(draft.past)
        await self._db.durable()
        return result

    async def _save(self, view: View, card: Card, packed: Packed | None) -> tuple[Handoff, list[str]]:
        if packed is None:
            return self.cards.write(view, card)
        handoff, remarks = self.cards.write(view, replace(card, details=card.details | {WITH_WORK: "yes"}))
        await self.bringing.send(view, handoff, packed)
        return self.cards.find(view, handoff.id), remarks

    async def _locate(self, view: View) -> Located:
        session, name = self._session(view), self._name(view)
        taken = [past for past in self.drafts.candidates(view) if past.progress.taker == name]
        drafts = [draft for past in taken if (draft := await self.drafts.examine(view.place, past))]
        former, author = passed_on(view, self.cards.open(view)), self._presence.own_name(view.place.project)
        return await locate(view.place.checkout, session.progress if session else None, drafts, former, author)

    def _how_to_send(self, view: View, id: str, site: Site) -> str:
        if not self.bringing.attachments.is_shared(view.place.project):
            return "A teammate needs the work committed and pushed."
        return (
            f"A teammate needs the work committed and pushed, or your user can send it along by running "
            f"`brain-net handoff attach {id}` in a terminal of their own, in {as_utf8(site.checkout.root)}."
        )

    async def _only(self, view: View, verb: str) -> Item:
        _require_memory(view)
        items = await self.open(view)
        held, free = [each for each in items if self._holds(view, each)], [each for each in items if not each.taker]
        fitting = (free or held or items) if verb == "take" else held
        if items and not fitting:
            ids = ", ".join(each.id for each in items[:IDS_NAMED_MAX])
            raise BrainNetError(f"You have taken no handoff. To {verb} one all the same, give its id: {ids}.")
        if len(fitting) == 1:
            return fitting[0]
        if not fitting:
            raise BrainNetError(f"There is no open handoff to {verb}.")
        ids = ", ".join(each.id for each in fitting[:IDS_NAMED_MAX])
        raise BrainNetError(f"There is more than one handoff to {verb}. Give the id of one: {ids}.")

    def _holds(self, view: View, item: Item) -> bool:
        if isinstance(item, Draft):
            return item.taker == self._name(view)
        return item.take is not None and is_readers(view, item.take)

    def _name(self, view: View) -> str:
        session = self._session(view)
        return self._presence.address(session) if session else self._presence.own_name(view.place.project)

    def _session(self, view: View) -> Session | None:
        return self._sessions.of(view.agent).get(view.place.project) if view.agent else None


async def _other_worktree(view: View, handoff: Handoff) -> list[str]:
    """A card names no folder, so tell a taker on its author's machine which one has the work."""
    here, origin = view.place.checkout, handoff.stored.origin
    site = await site_of_branch(here, handoff.stored.card.branch) if origin and origin.is_own else None
    return [f"Its branch is checked out in {as_utf8(site.checkout.root)}."] if site and site.checkout != here else []


def _intent(item: Item) -> str:
    """Choose the taker's intent. Teammates see intents, so nothing private from a draft goes into it."""
    if isinstance(item, Draft):
        return item.past.intent or f"Carry on the work of {item.id}"
    return one_line(item.parts.task, INTENT_MAX_CHARS)


def _require_memory(view: View) -> None:
    if not view.spaces:
        raise BrainNetError(f"No handoff can be written or read. {EPHEMERAL}")
