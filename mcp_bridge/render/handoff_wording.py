"""How handoffs and drafts are put to a model. They are another's words, so they stand inside the fence."""

import os

from msgspec.structs import replace

from mcp_bridge.render import wording
from node.base import clock
from node.base.text import ago, count, one_line
from node.handoffs.cards import Handoff, who
from node.handoffs.drafts import Draft
from node.handoffs.service import Item
from node.handoffs.text import render

LINE_MIN_BYTES = 170
LINE_MAX_BYTES = 600
FRAMING_BYTES = 2 * len(wording.FENCE) + 70  # The fence, and the count of those left out.
TASK_CHARS = 120
NAME_CHARS = 60
WHOLE_MAX_BYTES = 16_000
LISTED_MAX = 50

HEADING = "Unfinished work. If your user wants it carried on, brain_handoff (take, id) gives all of it:"
_CAUSES = {"ended": "ended", "silent": "fell silent", "failed": "failed"}


def block(items: list[Item], room: int, heading: str = HEADING) -> list[str]:
    """List handoffs in `room` bytes. Each line is cut to its share of those, so what matters most comes first."""
    room -= wording.size(heading) + FRAMING_BYTES
    shown, lines = items[: max(room, 0) // LINE_MIN_BYTES], list[str]()
    for item in shown:
        lines.append(_cut(_line(item), min(LINE_MAX_BYTES, room // (len(shown) - len(lines)) - 1)))
        room -= wording.size(lines[-1])
    parts = [heading, wording.fenced("\n".join(lines))] if lines else []
    if left := len(items) - len(shown):
        parts.append(f"Left out: {count(left, 'more handoff')}; `brain-net handoff` lists all.")
    return parts


def whole(item: Item) -> str:
    if isinstance(item, Handoff):
        card = item.stored.card
        lines = [_head(item), f"Files: {', '.join(card.files[:LISTED_MAX])}" if card.files else ""]
        is_outdated = item.only_local != item.parts.where  # The work was attached, and is no longer only there.
        lines += [*_work_lines(item), render(replace(item.parts, where="")) if is_outdated else card.text]
    else:
        progress, remains = item.past.progress, item.remains
        fields = {
            "Task": item.task,
            "Folder": os.fsdecode(progress.root),
            "Files": ", ".join(item.files[:LISTED_MAX]),
            "Uncommitted": ", ".join(remains.uncommitted[:LISTED_MAX]) if remains else "",
            "Stashed": ", ".join(remains.stashed[:LISTED_MAX]) if remains else "",
            "Its commits": "; ".join(f"{each.id} {each.subject}" for each in remains.commits) if remains else "",
            "Last words": progress.last_words,
            "A person can resume it with": item.past.resume,
        }
        lines = [_head(item), *(f"{label}: {value}" for label, value in fields.items() if value)]
    text = "\n".join(filter(None, lines))
    rest = f"\nIt goes on; `brain-net handoff show {item.id}` has all." if wording.size(text) > WHOLE_MAX_BYTES else ""
    return wording.fenced(_cut(text, WHOLE_MAX_BYTES)) + rest


def lost(handoff: Handoff) -> str:
    return (
        f"The handoff {handoff.id} is no longer yours: another's take stands. Stop, and agree with them through "
        f"brain_message.\n{wording.fenced(f'Taken by {handoff.taker}')}"
    )


def _work_lines(handoff: Handoff) -> list[str]:
    if handoff.work is None or (contents := handoff.work.contents) is None:
        return []
    commits = count(contents.commits, "unpushed commit")
    return [
        f"Work: {commits}, {count(contents.file_count, 'changed file')}: {wording.paths(contents.files)}",
        f"Left out of it, as secrets or unreadable: {', '.join(contents.left_out)}" if contents.left_out else "",
    ]


def _head(item: Item) -> str:
    if isinstance(item, Draft):
        past = item.past
        cause = _CAUSES.get(past.cause, "stopped") + (f" ({past.progress.failure})" if past.progress.failure else "")
        sort, branch = "drafted handoff", past.progress.branch
        facts = [f"session {cause} {ago(clock.now_ms() - (past.ended or past.active))}"]
    else:
        card = item.stored.card
        sort, branch = "drafted handoff" if "drafted_from" in card.details else "handoff", card.branch
        facts = [who(item.stored), ago(clock.now_ms() - card.created)]
    facts += [f"branch {one_line(branch, NAME_CHARS)}"] if branch else []
    facts += ["brings its work"] if isinstance(item, Handoff) and item.work and item.work.held else []
    facts += [f"taken by {item.taker}"] if item.taker else []
    return f"[{item.id}] {sort} ({', '.join(facts)})"


def _line(item: Item) -> str:
    if isinstance(item, Draft):
        words, resume = one_line(item.past.progress.last_words, TASK_CHARS), item.past.resume
        task, rest = item.task, [
            item.remains.state() if item.remains else "",
            item.files and f"files: {wording.paths(item.files)}",
            words and f'last words: "{words}"',
            resume and f"resume: `{resume}`",
        ]  # fmt: skip
    else:
        parts = item.parts
        steps = " ".join(f"{number}. {one_line(step, TASK_CHARS)}" for number, step in enumerate(parts.next[:5], 1))
        task, rest = parts.task, [item.only_local.removesuffix("."), steps and f"next: {steps}"]
    facts = [f"- {_head(item)}: {one_line(task, TASK_CHARS)}", *(fact for fact in rest if fact)]
    return one_line("; ".join(facts), LINE_MAX_BYTES)


def _cut(text: str, limit: int) -> str:
    """Cut a text to `limit` bytes, after the escaping that the fence does, which makes some characters longer."""
    safe = wording.fenced(text).removeprefix(f"<{wording.FENCE}>\n").removesuffix(f"\n</{wording.FENCE}>")
    data = safe.encode(errors="replace")
    return safe if len(data) <= limit else data[: limit - 3].decode(errors="ignore") + "…"
