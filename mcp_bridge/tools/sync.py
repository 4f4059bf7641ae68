"""`brain_sync`: say what you are doing, and learn what the others are."""

from typing import Annotated, Literal

import trio
from msgspec import UNSET, Meta, UnsetType

from mcp_bridge.render import overview, rule_wording
from mcp_bridge.render.news import News
from mcp_bridge.tools.base import Arguments, Tool, ToolCall
from node.base.errors import BrainNetError
from node.base.masking import masking_remark
from node.base.text import count, one_line
from node.rules.checking import Findings, check
from node.rules.rules import Rule
from node.rules.tally import Tally
from node.syntax.patterns import shared_paths
from protocol.limits import FILES_PER_SESSION_MAX, INTENT_MAX_CHARS

REPLY_MAX_BYTES = 3000
RULES_MAX_BYTES = 800

PathOrGlob = Annotated[str, Meta(max_length=4096)]
Intent = Annotated[str, Meta(max_length=INTENT_MAX_CHARS, description="Your task, in one sentence")]
Files = Annotated[
    list[PathOrGlob], Meta(max_length=FILES_PER_SESSION_MAX, description="All paths or globs that you expect to change")
]


class SyncArguments(Arguments, frozen=True):
    intent: Intent | UnsetType = UNSET
    files: Files | UnsetType = UNSET
    phase: Annotated[
        Literal["start", "update", "complete"], Meta(description="`complete` releases your intent and files")
    ] = "update"


async def sync(call: ToolCall, arguments: SyncArguments) -> list[str]:
    node, lead = call.node, _declare(call, arguments)
    lead += await _rules_in_play(call)
    found = await node.briefs.overview(call, await call.view(), with_intent=True)
    call.news, nearby = News(node, call), node.overlaps.nearby(node.overlaps.look(call.session, call.place))
    await overview.add_to(call.news, found, lead, REPLY_MAX_BYTES, nearby)
    return call.news.parts


def _declare(call: ToolCall, arguments: SyncArguments) -> list[str]:
    node, session = call.node, call.session
    intent = None if arguments.intent is UNSET else arguments.intent
    files = None if arguments.files is UNSET else arguments.files
    if arguments.phase == "complete":
        intent, files = "", []
    elif arguments.phase == "start":  # Nothing of the last task carries over.
        intent, files = intent or "", files or []
    if arguments.phase != "update":
        node.warnings.forget(session.agent)
    declared = node.sessions.declare(session, call.place.folder, intent, files, new_task=arguments.phase != "update")

    parts = [overview.identity(node, session)]
    if arguments.phase == "complete":
        parts.append("Your intent and files are released.")
    if declared.outside:
        first = one_line(declared.outside[0], 100)
        parts.append(f"Ignored {count(len(declared.outside), 'file')} outside this checkout, such as {first}.")
    return [*parts, *filter(None, [masking_remark(declared.masked)])]


async def _rules_in_play(call: ToolCall) -> list[str]:
    """Describe the rules that the checkout's changes break, and those that cover the session's files."""
    checkout, session, remarks = call.place.checkout, call.session, []
    book, tally = call.node.rules.read(checkout.root), Tally(call.node.folder, checkout)
    if not (book.active or book.broken):
        return []
    found = Findings(problems=book.broken)
    if book.active and checkout.git_dir:
        try:
            with trio.fail_at(call.reply.deadline):
                found = await check(checkout.root, book)
        except (trio.TooSlowError, BrainNetError):
            remarks.append("The diff was not checked against the rules; brain_rules with action=check does that.")
    breaches = sorted(tally.with_allowances(found.breaches), key=lambda each: not each.blocks)
    broken, files = {each.rule.id for each in breaches}, [*session.files, *session.edited]
    covering = [rule for rule in book.active if rule.id not in broken and _may_cover(rule, files)]
    lines = [
        *(f"- BROKEN NOW: {rule_wording.breach_line(each, rule_wording.BRIEF_CHARS)[2:]}" for each in breaches),
        *map(rule_wording.rule_line, sorted(covering, key=lambda rule: rule.state != "blocking")),
        *rule_wording.problem_lines(found.problems),
    ]
    return [*rule_wording.block("Rules:", lines, RULES_MAX_BYTES), *remarks]


def _may_cover(rule: Rule, files: list[str]) -> bool:
    """Whether the rule covers one of these files, or could cover a file in one of these folders or globs."""
    wide = [entry for entry in files if "*" in entry or "." not in entry.rpartition("/")[2]]
    globs = [f"**/{glob}" if "*" in glob and "/" not in glob else glob for glob in rule.files]
    return any(map(rule.covers, files)) or bool(wide and shared_paths(globs, wide))


SYNC = Tool(
    "brain_sync",
    "Sync with the team",
    "Declare what you are about to do and which files you will change. Returns who else is working on what, "
    "overlaps with your files, waiting notes, and the cards that matter. "
    "Call it before a task, when your files change, and when done.",
    SyncArguments,
    sync,
    idempotent=True,
    deadline_s=3,
)
