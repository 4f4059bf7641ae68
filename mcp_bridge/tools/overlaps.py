"""`brain_overlap`: look at an overlap, wait for it to end, go ahead with it, or dismiss it."""

from typing import Annotated, Literal

import trio
from msgspec import Meta

from mcp_bridge.render import overlap_wording, wording
from mcp_bridge.render.news import ROOM_FOR_ANY_NOTE, News
from mcp_bridge.tools.base import Arguments, Tool, ToolCall
from mcp_bridge.tools.notes import WAIT_MAX_S
from node.base.errors import BrainNetError
from node.overlap.findings import Overlap
from node.overlap.interruptions import Action
from node.overlap.waiting import CALLED_OFF

LIST_MAX_BYTES = 8000
WAIT_S = 45  # Hosts often end a call after 60 s.

PARTLY_SEEN = "Overlaps with this work may be missed:"
STILL_WAITING = "Still waiting. You will be told when it lands or is undone, so do other work, or wait again."


class OverlapArguments(Arguments, frozen=True):
    action: Literal["list", "show", "wait", "proceed", "dismiss"] = "list"
    id: Annotated[str, Meta(max_length=256, description="From a pause, a warning or `list`")] = ""
    wait_seconds: Annotated[float, Meta(ge=0, le=WAIT_MAX_S, description=f"For `wait`; {WAIT_S} unless given")] = WAIT_S


async def run(call: ToolCall, arguments: OverlapArguments) -> list[str]:
    node, place = call.node, call.place
    await node.footprints.await_branches(place.checkout, call.reply.time_left)
    call.news = news = News(node, call)
    if arguments.action == "list":
        return await _list(call, news)
    if not arguments.id.strip():
        raise BrainNetError(f"`{arguments.action}` needs the `id` of an overlap. The action `list` gives them.")
    overlap = node.overlaps.find(place, arguments.id)
    if arguments.action == "wait":
        return await _wait(call, news, overlap, arguments.wait_seconds)
    if arguments.action == "show":
        shown = await node.showing.show(overlap)
        [(line, _)] = overlap_wording.lines([overlap], place.checkout)
        news.parts.append(wording.fenced(f"{line}\n{shown.diff}".strip()))
        news.parts += [f"Its change cannot be shown. {shown.reason}"] if shown.reason else []
    elif arguments.action == "proceed":
        node.overlaps.decide(overlap, Action.PROCEED, call.session)
        told = "" if overlap.is_in_branch else " The other side gets one line."
        news.parts.append(f"Go ahead.{told} Nobody is warned of this again.")
    else:
        node.overlaps.decide(overlap, Action.DISMISS, call.session)
        news.parts.append(f"Dismissed, for these lines. `brain-net overlaps restore {overlap.id}` undoes that.")
    await news.add_waiting(ROOM_FOR_ANY_NOTE)
    return news.parts


async def _list(call: ToolCall, news: News) -> list[str]:
    node = call.node
    await news.add_waiting(ROOM_FOR_ANY_NOTE, repeat=lambda _: True, warnings_bytes=LIST_MAX_BYTES)
    if node.overlaps.is_off(call.place):
        return ["Overlaps are not looked for in this project, because the setting `overlap` is off.", *news.parts]
    spots = node.footprints.blind_spots(call.place.checkout)
    if (tracked := node.footprints.tracked(call.place.checkout)) and not (tracked.problem or tracked.clone.is_read):
        spots.append("The checkout and its branches are still being read. Ask again in a moment.")
    if spots and overlap_wording.BLIND not in news.parts:
        return [overlap_wording.BLIND, wording.fenced("\n".join(spots)), *news.parts]
    if unseen := node.footprints.partly_seen(call.place):
        return [PARTLY_SEEN, wording.fenced("\n".join(unseen)), *news.parts]
    has_any = spots or node.overlaps.in_files(node.overlaps.look(call.session, call.place))
    return news.parts if has_any else ["No overlaps.", *news.parts]


async def _wait(call: ToolCall, news: News, overlap: Overlap, seconds: float) -> list[str]:
    """A note ends the wait too, since it may be the other side's answer."""
    node = call.node
    await node.waiting.begin(overlap, call.session)
    async with trio.open_nursery() as nursery:

        async def until_a_note() -> None:
            await node.notes.delivery.wait(call.agent, seconds)
            nursery.cancel_scope.cancel()

        nursery.start_soon(until_a_note)
        await node.waiting.until_ending(overlap, call.session)
        nursery.cancel_scope.cancel()
    ending = node.waiting.ending(overlap, call.session)
    if ending and overlap.needs_pull:  # Any other ending is among the news.
        news.add_endings([ending])
    elif not ending and node.waiting.is_waiting(overlap, call.session):
        now = node.overlaps.find(call.place, overlap.id)
        await news.add_warnings(STILL_WAITING, [now], LIST_MAX_BYTES, advises=False)
    elif not ending:
        news.parts.append(CALLED_OFF)
    await news.add_waiting(ROOM_FOR_ANY_NOTE, asked=True)
    return news.parts


OVERLAP = Tool(
    "brain_overlap",
    "Settle an overlap",
    "Deal with a pause or an overlap warning. `show` the other side's change; `wait` until it lands or is undone; "
    "`proceed` and tell them so; `dismiss` it; or `list` all overlaps.",
    OverlapArguments,
    run,
    idempotent=True,
)
