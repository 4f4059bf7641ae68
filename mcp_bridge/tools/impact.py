"""`brain_impact`: what uses a file or a definition."""

from collections.abc import Iterable
from itertools import groupby
from typing import Annotated

from msgspec import Meta

from mcp_bridge.render import wording
from mcp_bridge.tools.base import Arguments, Tool, ToolCall
from node.base.text import count, one_line
from node.symbols.users import User

FILES_SHOWN = 15  # Of each group.
LINES_SHOWN = 6


class ImpactArguments(Arguments, frozen=True):
    path: Annotated[str, Meta(max_length=4096)]
    name: Annotated[str, Meta(max_length=256)] = ""


async def run(call: ToolCall, arguments: ImpactArguments) -> list[str]:
    await call.node.footprints.await_branches(call.place.checkout, call.reply.time_left)
    uses, lines = await call.node.impact.of(call.place, arguments.path, arguments.name.strip()), list[str]()
    sure = [user for user in uses.here if user.is_sure]
    lines += _group("Here", (user for user in sure if not user.is_test))
    lines += _group("Tests", (user for user in sure if user.is_test))
    lines += _group("Perhaps, by the name alone", (user for user in uses.here if not user.is_sure))
    for work, theirs in groupby(uses.others, lambda each: each.work):
        heading = f"New in {work.person_name}'s work{wording.branch_phrase(work.footprint.branch)}"
        lines += _group(heading, (each.user for each in theirs))
    summary = f"Used in {count(len(sure), 'place')} here, and {len(uses.others)} in others' unmerged work."
    remark = (
        "Uses through reflection or strings are not seen." if uses.is_complete else "Some files could not be searched."
    )
    return [f"{summary} {remark}", *([wording.fenced("\n".join(lines))] if lines else [])]


def _group(heading: str, users: Iterable[User]) -> list[str]:
    by_path: dict[str, list[str]] = {}
    for user in users:
        by_path.setdefault(user.path, []).append(str(user.line))
    lines = [_file_line(path, numbers) for path, numbers in list(by_path.items())[:FILES_SHOWN]]
    more = [f"- and {count(len(by_path) - FILES_SHOWN, 'more file')}"] if len(by_path) > FILES_SHOWN else []
    return [f"{heading}:", *lines, *more] if lines else []


def _file_line(path: str, numbers: list[str]) -> str:
    shown = [*numbers[:LINES_SHOWN], "…"] if len(numbers) > LINES_SHOWN else numbers
    return f"- {one_line(path, wording.PATH_SHOWN_CHARS)}: {', '.join(shown)}"


IMPACT = Tool(
    "brain_impact",
    "Find users",
    "What uses a file, or the definition `name` in it: here, in tests, and in teammates' unmerged work.",
    ImpactArguments,
    run,
    idempotent=True,
)
