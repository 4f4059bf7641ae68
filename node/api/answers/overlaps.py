"""Answers about where this checkout's work meets that of others, and about the checkouts that are watched."""

import os
from pathlib import Path

import trio
from msgspec import Struct

from node.api import replies, requests
from node.api.call import SCAN_PATIENCE_S, Call
from node.base import clock
from node.base.errors import BrainNetError
from node.base.text import as_utf8
from node.footprints.tracked import Tracked
from node.footprints.tracker import NO_WORK, Footprints
from node.overlap.findings import Overlap
from node.overlap.functions import with_functions
from node.overlap.impact import Impact
from node.overlap.interruptions import Action, Kind
from node.overlap.merge_order import MergeOrder
from node.overlap.overlap_view import OverlapView
from node.overlap.service import Overlaps
from node.overlap.showing import Showing
from node.overlap.waiting import CALLED_OFF, Waiting
from node.projects.service import Projects
from node.sessions.service import Sessions
from node.symbols.users import User
from protocol.footprints import DORMANT_MS

FUNCTIONS_NAMED_MAX = 20


class OverlapAnswers(Struct):
    folder: Path
    footprints: Footprints
    overlaps: Overlaps
    showing: Showing
    waiting: Waiting
    view: OverlapView
    impact: Impact
    merge_order: MergeOrder

    async def list_overlaps(self, call: Call, request: requests.ListOverlaps) -> list[replies.Overlap]:
        place = await call.scanned_place(must_see=True)
        call.remarks += self.footprints.partly_seen(place)
        overlaps = self.overlaps.of_checkout(place, dismissed=request.dismissed)
        return list(map(self._describe, await with_functions(overlaps, FUNCTIONS_NAMED_MAX, self.folder)))

    async def show(self, call: Call, request: requests.ShowOverlap) -> replies.ShownOverlap:
        [overlap] = await with_functions([await self._find(call, request.id)], 1, self.folder)
        shown = await self.showing.show(overlap)
        return {**self._describe(overlap), "diff": shown.diff or None, "reason": shown.reason or None}

    async def wait(self, call: Call, request: requests.AwaitOverlap) -> replies.AwaitedOverlap:
        overlap, outcome, command = await self._find(call, request.id), "timeout", ""
        await self.waiting.begin(overlap, None)
        with trio.move_on_after(max(request.timeout_s, 0)):
            await self.waiting.until_ending(overlap, None)
        if ending := self.waiting.ending(overlap, None):
            outcome, command = ending.outcome, ending.command
            self.overlaps.close(ending)
        elif not self.waiting.is_waiting(overlap, None):
            raise BrainNetError(CALLED_OFF)
        return {**self._describe(overlap), "outcome": outcome, "command": command or None}

    async def proceed(self, call: Call, request: requests.ProceedWithOverlap) -> replies.Overlap:
        return self._describe(self.overlaps.decide(await self._find(call, request.id), Action.PROCEED, None))

    async def dismiss(self, call: Call, request: requests.DismissOverlap) -> replies.Overlap:
        return self._describe(self.overlaps.decide(await self._find(call, request.id), Action.DISMISS, None))

    async def restore(self, call: Call, request: requests.RestoreOverlap) -> replies.Overlap:
        return self._describe(self.overlaps.restore(await self._find(call, request.id)))

    async def show_impact(self, call: Call, request: requests.ShowImpact) -> replies.Impact:
        uses = await self.impact.of(await call.scanned_place(must_see=True), request.path, request.name)
        others: list[replies.OthersUser] = [
            {**_user(each.user), "person": each.work.person_name, "branch": each.work.footprint.branch or None}
            for each in uses.others
        ]
        users, name = list(map(_user, uses.here)), uses.name or None
        return {"path": uses.path, "name": name, "users": users, "others": others, "complete": uses.is_complete}

    async def list_contested_files(self, call: Call, request: requests.ListStrips) -> replies.ForPage:
        return await self.view.describe(await call.place())

    async def list_collisions(self, call: Call, request: requests.ListCollisions) -> replies.ForPage:
        if self.overlaps.is_off(place := await call.place()):
            return {"pieces": [], "collisions": [], "left_out": 0, "waits": []}
        return await self.merge_order.describe(place)

    def _describe(self, overlap: Overlap) -> replies.Overlap:
        return describe_overlap(overlap, self.footprints.pull_command(overlap.place.checkout))

    async def _find(self, call: Call, id: str) -> Overlap:
        return self.overlaps.find(await call.scanned_place(), id)


class CheckoutAnswers(Struct):
    projects: Projects
    sessions: Sessions
    footprints: Footprints

    async def list_checkouts(self, call: Call, request: requests.ListCheckouts) -> list[replies.Checkout]:
        watched = self.footprints.in_project((await call.scanned_place()).project)
        for tracked in watched:
            await self.footprints.rescan(tracked.place.checkout, (), SCAN_PATIENCE_S)
        return [self._checkout(each) for each in watched if self.footprints.tracked(each.place.checkout)]

    async def retire(self, call: Call, request: requests.RetireCheckout) -> replies.Checkout:
        folder = call.client.folder / os.path.expanduser(request.path)
        place = await self.projects.locate_in_git(folder) if os.path.isdir(folder) else None
        if place:
            self.footprints.use(place)
        if not (tracked := place and self.footprints.tracked(place.checkout)):
            raise BrainNetError(f"{folder} is not a watched checkout. `brain-net project checkouts` lists them.")
        self.footprints.retire(tracked)
        await self.footprints.rescan(tracked.place.checkout, (), SCAN_PATIENCE_S)
        return self._checkout(tracked)

    def _checkout(self, tracked: Tracked) -> replies.Checkout:
        checkout, changes = tracked.place.checkout, (tracked.footprint or NO_WORK).changes
        changed = max((change.touched for change in changes), default=None)
        return {
            "path": as_utf8(checkout.root),
            "branch": as_utf8(checkout.branch()) or None,
            "files": len(changes),
            "changed": None if changed is None else replies.instant(changed),
            "dormant": changed is not None and clock.now_ms() - changed >= DORMANT_MS,
            "retired": bool(tracked.retired),
            "sessions": [session.agent.name for session in self.sessions if session.checkout == checkout],
        }


def _user(user: User) -> replies.User:
    return {
        "path": as_utf8(user.path),
        "line": user.line,
        "name": user.name,
        "test": user.is_test,
        "sure": user.is_sure,
    }


def describe_overlap(overlap: Overlap, pull_command: str) -> replies.Overlap:
    peer, other = overlap.peer, overlap.other_work
    commits = other.footprint.commits if other and not overlap.needs_pull else ()
    return {
        "id": overlap.id,
        "path": overlap.path,
        "level": overlap.level.name.lower(),
        "kind": Kind.LINES if overlap.kind is Kind.CHANGELOG else overlap.kind,
        "symbol": overlap.symbol or None,
        "source": "branch" if overlap.is_in_branch else "checkout",
        "why": overlap.why or None,
        "person": overlap.person_name,
        "session": peer.address if peer else None,
        "agent": overlap.agent_state,
        "branch": overlap.branch or None,
        "state": overlap.state,
        "commit": commits[0].hex() if commits else None,
        "intent": (peer.state.intent or None) if peer else None,
        "lines": overlap.lines,
        "function": overlap.function or None,
        "online": overlap.is_online,
        "age_s": None if overlap.age is None else overlap.age // 1000,
        "dormant": overlap.is_dormant,
        "pending": overlap.is_pending,
        "advice": "pull" if overlap.needs_pull else None,
        "command": pull_command if overlap.needs_pull else None,
        "fetched": bool(overlap.needs_pull and other and other.where == overlap.place.checkout),
        "action": overlap.action,
        "their_action": overlap.their_action,
    }
