"""`check --overlaps`: list the branches that this one conflicts with, as text, JSON or Markdown."""

import os
from pathlib import Path

import trio

from brain_net.markdown import code_span
from brain_net.terminal import remark, report, say
from node.api import replies
from node.api.answers.overlaps import describe_overlap
from node.base import settings
from node.base.text import count, line_ranges, one_line
from node.git.checkouts import Checkout
from node.local.client import state_folder
from node.overlap.branch_check import check_branches

NAME_MAX_CHARS = 300
MARKDOWN_ROWS_MAX = 100  # A comment on a pull request holds 65,536 characters.


def check_overlaps(checkout: Checkout, base: str | None, *, strict: bool, as_json: bool, as_markdown: bool) -> None:
    chosen = settings.load(Path(state_folder(), "config.toml"), os.environ)
    found = trio.run(check_branches, checkout, chosen, base)
    overlaps = [describe_overlap(each, found.pull_command) for each in found.conflicts]
    answer: replies.CheckedBranches = {
        "ok": not found.blind_spots and not (strict and any(not each["dormant"] for each in overlaps)),
        "branch": found.branch,
        "base": found.base_branch or None,
        "compared": found.compared,
        "overlaps": overlaps,
        "unsure": [describe_overlap(each, "") for each in found.unsure],
        "blind_spots": found.blind_spots,
    }
    report(answer, as_json, _show_markdown if as_markdown else _show_text)
    if not answer["ok"]:
        raise SystemExit(1)


def _show_text(answer: replies.CheckedBranches) -> None:
    for overlap in answer["overlaps"]:
        where = ", ".join(filter(None, [overlap["path"], line_ranges(overlap["lines"]) if overlap["lines"] else ""]))
        other = f"{overlap['branch']} ({_whose(overlap)})"
        say(one_line(f"{where}: conflicts with {other}{': ' + overlap['why'] if overlap['why'] else ''}", 1000))
    for overlap in answer["unsure"]:
        say(one_line(f"{overlap['path']}: may conflict with {overlap['branch']}; its lines cannot be compared", 1000))
    say(_summary(answer))
    if command := _command(answer):
        say(f"To bring the base branch in: {command}")
    for spot in answer["blind_spots"]:
        remark(spot)


def _show_markdown(answer: replies.CheckedBranches) -> None:
    lines, overlaps = ["### Conflicts with other branches", "", _summary(answer)], answer["overlaps"] + answer["unsure"]
    lines += ["", "| Branch | Whose | File | Where |", "|---|---|---|---|"] if overlaps else []
    for overlap in overlaps[:MARKDOWN_ROWS_MAX]:
        where = _code(overlap["why"]) if overlap["why"] else line_ranges(overlap["lines"]) if overlap["lines"] else ""
        where = where if overlap["level"] == "conflict" else "perhaps: its lines cannot be compared"
        cells = _code(overlap["branch"] or ""), _code(_whose(overlap)), _code(overlap["path"]), where
        lines.append(f"| {' | '.join(cells)} |")
    if (left := len(overlaps) - MARKDOWN_ROWS_MAX) > 0:
        lines += ["", f"And {count(left, 'more file')}."]
    if command := _command(answer):
        lines += ["", f"To bring the base branch in: {_code(command)}"]
    lines += (f"\n> {_code(spot, 1000)}" for spot in answer["blind_spots"])
    say("\n".join(lines))


def _summary(answer: replies.CheckedBranches) -> str:
    compared = f"Compared with its base and {count(answer['compared'], 'other branch')}"
    if branches := {overlap["branch"] for overlap in answer["overlaps"]}:
        return f"{compared}. It conflicts with {count(len(branches), 'branch')}."
    is_sure = not (answer["blind_spots"] or answer["unsure"])
    return f"{compared}: no conflict." if is_sure else "Not everything could be compared."


def _command(answer: replies.CheckedBranches) -> str:
    return next((overlap["command"] for overlap in answer["overlaps"] if overlap["command"]), "")


def _whose(overlap: replies.Overlap) -> str:
    return "the base branch" if overlap["advice"] else overlap["person"] + ", dormant" * overlap["dormant"]


def _code(text: str, limit: int = NAME_MAX_CHARS) -> str:
    return code_span(one_line(text, limit).replace("|", "\\|"))  # A bare bar would end the table's cell.
