"""`garden` and `brief`."""

import textwrap
from typing import Literal

import click

from brain_net.commands import memory_words as words
from brain_net.commands import suggestions
from brain_net.layout import QUIET, STRONG
from brain_net.markdown import code_block, code_span
from brain_net.terminal import INDENT, JsonCommand, ask, report, write
from node.api import replies, requests
from node.base.text import count, one_line

GARDEN_WAIT_S = 600  # It reads every card.

BLOCK_WIDTH = 100  # A code block does not wrap by itself.
FACT_CHARS = 120
MARKDOWN_MAX_CHARS = 60_000  # Within a comment on GitHub.
Sort = Literal["disputes", "contradictions", "duplicates", "stale", "clusters", "failing", "unused", "broken"]
ADVICE: dict[Sort, tuple[str, str]] = {
    "disputes": ("Disputes", "Settle each with one card that --supersedes all its sides."),
    "contradictions": ("Likely contradictions", "Save what holds with --supersedes for each. The older comes first."),
    "duplicates": ("Likely duplicates", "If they say one thing, save it once with --supersedes for each."),
    "stale": ("Stale evidence", "Check each against its files; correct it, or save it anew with --supersedes."),
    "clusters": ("Clusters worth one rule", "Sum each up with `brain-net remember TEXT --kind rule`."),
    "failing": ("Skills and solutions that keep failing", "Correct each with --supersedes, or forget it."),
    "unused": ("Skills and solutions unused for 90 days", "Nobody reported on them, and nobody here was given them."),
    "broken": ("Broken files", "Mend or delete each. No other card is affected."),
}


@click.command(cls=JsonCommand)
@click.option("--propose", is_flag=True, help="Ask the model in `opinion_endpoints` for suggestions instead.")
def garden(propose: bool, as_json: bool) -> None:
    """List the cards that need attention. It changes nothing.

    Those are disputes, contradictions, duplicates, cards whose files have changed, clusters worth one rule, and broken
    files.
    """
    if propose:
        suggestions.propose(as_json)
        return
    report(ask(requests.Garden(), GARDEN_WAIT_S), as_json, _show_garden)


@click.command(cls=JsonCommand)
@click.option("--base", metavar="REF", help="Print Markdown for a pull request into this branch.")
def brief(base: str | None, as_json: bool) -> None:
    """Show the cards that a new session here is told.

    With --base, the project's and team's cards about the files changed since the merge base with REF.
    """
    if base is None:
        report(ask(requests.Brief()), as_json, _show_brief)
    else:
        answer = ask(requests.BriefPullRequest(base))
        markdown = _pull_request_markdown(answer)
        report({**answer, "markdown": markdown}, as_json, lambda _: click.echo(markdown))


def _show_garden(answer: replies.Garden) -> None:
    total = sum(answer["totals"].values())
    write(f"{count(answer['cards'], 'current card')}; {count(total, 'thing') if total else 'nothing'} to look at.")
    for sort, (title, advice) in ADVICE.items():
        if answer[sort]:
            write(f"\n{title} ({answer['totals'][sort]})", style=STRONG)
            write(advice, style=QUIET)
        for number in range(len(answer[sort])):
            write()
            if sort == "broken":
                write(one_line(answer[sort][number], words.LISTED_CHARS), "  ")
            elif sort == "stale":
                words.mention(card := answer[sort][number])
                write(f"! {words.changed_since(card)}", "  " + INDENT)
            elif sort == "failing" or sort == "unused":
                words.mention(card := answer[sort][number])
                if card["worked"] or card["failed"]:
                    write(words.tally(card), "  " + INDENT)
            else:
                _show_group(answer[sort][number])
        if left := answer["totals"][sort] - len(answer[sort]):
            write(f"\nAnd {left} more.", "  ")


def _show_group(group: replies.CardGroup) -> None:
    if group.get("about"):
        write(f"About {one_line(group['about'], words.MENTIONED_CHARS)}:", "  ")
    for card in group["cards"]:
        words.mention(card)
    if left := group["size"] - len(group["cards"]):
        write(f"and {count(left, 'more card')}", "  ")


def _show_brief(answer: replies.Brief) -> None:
    parts = ("Standing rules", answer["rules"]), ("Open questions", answer["questions"])
    shown = [(title, cards) for title, cards in (*parts, ("About the files changed here", answer["cards"])) if cards]
    if not shown:
        write("No standing rule, no open question, and no card about the changed files.")
    for number, (title, cards) in enumerate(shown):
        write(f"\n{title}" if number else title, style=STRONG)
        words.entries(cards, "  ")


def _pull_request_markdown(answer: replies.PullRequestBrief) -> str:
    files = f"{count(len(answer['files']), 'file')} changed since {_span(answer['base'])}"
    cards = answer["cards"]
    parts = ["## Project memory", f"{'Cards' if cards else 'No card is'} about the {files}{':' if cards else '.'}"]
    room, left_out = MARKDOWN_MAX_CHARS, answer["left_out"]
    for card in cards:
        facts = [f"About {_span(', '.join(card['files']))}", *map(_span, words.cautions(card))]
        title = f"**{card['kind'].capitalize()}** {_span(card['id'])} by {_span(words.byline(card))}"
        text = textwrap.fill(one_line(card["text"], words.LISTED_CHARS), BLOCK_WIDTH, break_on_hyphens=False)
        part = f"{title}. {'; '.join(facts)}.\n\n{code_block(text)}"
        if (room := room - len(part)) >= 0:
            parts.append(part)
        else:
            left_out += 1
    if left_out:
        parts.append(f"Left out: {count(left_out, 'more card')}.")
    return "\n\n".join(parts)


def _span(text: str) -> str:
    return code_span(one_line(text, FACT_CHARS))
