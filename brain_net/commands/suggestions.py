"""`suggestions`: review what a model has suggested."""

import click

from brain_net.commands import memory_words as words
from brain_net.layout import QUIET, STRONG, Styled
from brain_net.terminal import INDENT, JsonCommand, ask, compose, report, reporting_group, write
from node.api import replies, requests
from node.base.text import count, one_line

PROPOSE_WAIT_S = 1200  # It reads every card, and then waits for the model.
TITLES = {"card": "Revise a {} card", "cluster": "One {} rule for these cards", "session": "A {} card from a session"}
ADVICE = "Check each, as a model can be wrong. Then run `brain-net suggestions apply ID...`, or `dismiss`."

_ids = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@reporting_group
def suggestions(as_json: bool) -> None:
    """Review a model's suggestions for cards.

    They come from `garden --propose`, and from finished sessions.
    """
    report(ask(requests.ListSuggestions()), as_json, _show)


@suggestions.command("list", cls=JsonCommand)
def list_(as_json: bool) -> None:
    """List the open suggestions, and those that were decided lately."""
    report(ask(requests.ListSuggestions()), as_json, _show)


@suggestions.command(cls=JsonCommand)
@_ids
def apply(ids: tuple[str, ...], as_json: bool) -> None:
    """Save suggestions as cards of yours."""
    report(ask(requests.ApplySuggestions(ids)), as_json, _show_states)


@suggestions.command(cls=JsonCommand)
@_ids
def dismiss(ids: tuple[str, ...], as_json: bool) -> None:
    """Turn suggestions down."""
    report(ask(requests.DismissSuggestions(ids)), as_json, _show_states)


@suggestions.command(cls=JsonCommand)
@_ids
def undo(ids: tuple[str, ...], as_json: bool) -> None:
    """Take back the applying or dismissing of suggestions."""
    report(ask(requests.UndoSuggestions(ids)), as_json, _show_states)


def propose(as_json: bool) -> None:
    report(ask(requests.Propose(), PROPOSE_WAIT_S), as_json, _show_proposed)


def _show_proposed(answer: replies.Proposed) -> None:
    left = f" Run this again for the other {answer['left']}." if answer["left"] else ""
    write(f"The model gave {count(answer['answered'], 'opinion')}.{left}\n")
    _show(answer["suggestions"])


def _show(listed: list[replies.Suggestion]) -> None:
    waiting = [each for each in listed if each["state"] == "open"]
    for each in waiting:
        title = f"{each['id']}  {TITLES[each['about']].format(each['scope'])}"
        compose(Styled(title, STRONG), "  ", Styled(one_line(each["model"], words.NAME_CHARS), QUIET))
        was = each["sources"][0] if each["about"] == "card" else None
        before = f" (now {one_line(was['kind'], words.NAME_CHARS)}, priority {was['priority']})" if was else ""
        write(f"{each['directive']}\n{each['kind']}, priority {each['priority']}{before}", INDENT)
        for source in each["sources"]:
            write(f"from {source['id']}: {one_line(source['text'], words.LISTED_CHARS)}", INDENT, style=QUIET)
        write()
    write(ADVICE if waiting else "No suggestion is open.")
    if decided := [each for each in listed if each["state"] != "open"]:
        write("\nDecided lately, which `brain-net suggestions undo ID` takes back", style=STRONG)
        _show_states(decided)


def _show_states(listed: list[replies.Suggestion]) -> None:
    for each in listed:
        state = f"applied as card {each['card']}" if each["card"] else each["state"]
        write(f"{each['id']}  {state}: {one_line(each['directive'], words.MENTIONED_CHARS)}")
