"""`init`, `remember`, `ask`, `cards`, `challenge`, `show`, `forget` and `outcome`."""

from typing import Any

import click

from brain_net import terminal
from brain_net.commands import memory_words as words
from brain_net.layout import STRONG
from brain_net.terminal import JsonCommand, report, write
from node.api import replies, requests
from node.base.text import count

# Spelt out here, because the modules that define them are slow to import.
KINDS = ("decision", "rule", "pitfall", "solution", "question", "skill")
SCOPES = ("project", "team", "personal", "session")
STATUSES = ("current", "superseded", "closed", "disputed", "all")
RESULTS_MAX = 1000

INIT_WAIT_S = 600  # A file for each of very many cards.
NO_MATCH = "No card matches.\nTry other words or --history, or save the answer with `brain-net remember`."
FREE_TEXT = {"ignore_unknown_options": True}  # A text may start with a dash.


@click.command(cls=JsonCommand)
def init(as_json: bool) -> None:
    """Create .brain/, so that cards also travel in git.

    It writes those of your cards that have no file yet, and changes no file that exists.
    """
    report(terminal.ask(requests.InitMemory(), INIT_WAIT_S), as_json, _show_init)


@click.command(context_settings=FREE_TEXT, cls=JsonCommand)
@click.argument("text")
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), help="By default, decision.")
@click.option("--file", "files", multiple=True, metavar="PATH", help="A path or glob that it is about.")
@click.option("--supersedes", multiple=True, metavar="ID", help="A card that it replaces.")
@click.option("--closes", multiple=True, metavar="ID", help="A question that it answers.")
@click.option("--scope", type=click.Choice(SCOPES, case_sensitive=False), help="Who gets it. By default, project.")
@click.option("--area", help="The part of the project, such as billing.")
@click.option("--tag", "tags", multiple=True, help="A word to find it by.")
@click.option("--priority", type=click.IntRange(1, 5), help="1 is the highest, and 3 the default.")
@click.option("--evidence", multiple=True, help="A commit, ticket or test.")
def remember(text: str, as_json: bool, **fields: Any) -> None:
    """Save a card: one fact, with its reason.

    A TEXT of - is read from standard input. One that starts with CORRECTION: replaces the card that it clearly
    matches. --file, --supersedes, --closes, --tag and --evidence can be repeated.
    """
    if text == "-":
        text = terminal.read_stdin("Nothing was saved.")
    given = {name: value for name, value in fields.items() if value}
    report(terminal.ask(requests.Remember(text, **given)), as_json, _show_saved)


@click.command(context_settings=FREE_TEXT, cls=JsonCommand)
@click.argument("question")
@click.option("--limit", type=click.IntRange(1, RESULTS_MAX), default=5, metavar="N", help="At most so many; 5.")
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), help="Only cards of this kind.")
@click.option("--as-of", metavar="DATE", help="Answer as of the end of this day, such as 2026-03-31.")
@click.option("--history", is_flag=True, help="Also the cards that were superseded or closed.")
@click.option("--all-projects", is_flag=True, help="Also this team's other projects.")
def ask(question: str, kind: str | None, as_json: bool, **options: Any) -> None:
    """Search the project's memory."""
    cards = terminal.ask(requests.AskMemory(question, kind=kind or "", **options))
    report(cards, as_json, lambda _: words.entries(cards) if cards else write(NO_MATCH))


@click.command(cls=JsonCommand)
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), help="Only cards of this kind.")
@click.option("--area", help="Only cards of this area.")
@click.option("--author", metavar="PERSON", help="Only this person's cards.")
@click.option("--since", metavar="DATE", help="Only cards of this day or later, such as 2026-03-01.")
@click.option("--status", type=click.Choice(STATUSES, case_sensitive=False), help="By default, current.")
@click.option("--limit", type=click.IntRange(1, RESULTS_MAX), metavar="N", help="At most so many; 20.")
def cards(as_json: bool, **wanted: Any) -> None:
    """List the project's memory, the newest card first."""
    found = terminal.ask(requests.ListCards(**{name: value for name, value in wanted.items() if value}))
    report(found, as_json, lambda _: words.entries(found) if found else write("No card fits."))


@click.command(context_settings=FREE_TEXT, cls=JsonCommand)
@click.argument("claim")
def challenge(claim: str, as_json: bool) -> None:
    """Find the reversals, rules and pitfalls against a proposal."""
    report(terminal.ask(requests.Challenge(claim)), as_json, _show_objections)


@click.command(cls=JsonCommand)
@click.argument("id")
def show(id: str, as_json: bool) -> None:
    """Show a whole card, its history, and who used it."""
    report(terminal.ask(requests.ShowCard(id)), as_json, words.whole)


@click.command(cls=JsonCommand)
@click.argument("id")
@click.option("--purge", is_flag=True, help="Keep no private copy, so that it cannot be undone.")
@click.option("--undo", is_flag=True, help="Bring back a card that this machine forgot in the last 7 days.")
def forget(id: str, purge: bool, undo: bool, as_json: bool) -> None:
    """Remove a card's text from every teammate's node.

    For its author or an admin. Git's history keeps a file that was committed.
    """
    if purge and undo:
        raise click.UsageError("Give --purge or --undo, not both.")
    if undo:
        card = terminal.ask(requests.UndoForget(id))
        report(card, as_json, lambda _: write(f"{card['was']} is back, under the new id {card['id']}."))
    else:
        report(terminal.ask(requests.ForgetCard(id, purge)), as_json, _show_forgotten)


def _show_init(answer: replies.Initialised) -> None:
    write(f"{'Created' if answer['created'] else 'Cards are already kept in'} {answer['folder']}.")
    if answer["written"]:
        write(f"Wrote {count(answer['written'], 'card')} there. Commit .brain/ with your work.")
    elif answer["created"]:
        write("Each card that you or your agents save gets a file there. Commit .brain/ with your work.")


def _show_saved(saved: replies.Saved) -> None:
    write(f"{'Saved' if saved['new'] else 'Already known'} as {saved['id']} ({saved['kind']}, {saved['scope']}).")
    if saved["file"]:
        write(f"Commit {saved['file']} with your work.")
    words.mentions("Superseded", [saved["cards"][id] for id in saved["superseded"]])
    words.mentions("Closed", [saved["cards"][id] for id in saved["closed"]])
    similar = [id for id in saved["similar"] if id not in saved["contradicts"]]
    words.mentions("Similar, and still current", [saved["cards"][id] for id in similar])
    words.mentions(
        "It seems to reverse this, which is still current", [saved["cards"][id] for id in saved["contradicts"]]
    )
    if saved["contradicts"]:
        write(f"If so, save the same text again with `--supersedes {saved['contradicts'][0]}`.")


def _show_objections(answer: replies.Objections) -> None:
    if not answer["found"]:
        write("Memory holds nothing for or against this.\nThat is not approval: it may never have been written down.")
    for card in answer["reversals"]:
        write("Tried and reversed", style=STRONG)
        words.entries([card, *card["later"]], "  ")
        write()
    if answer["standing"]:
        write("Standing cards that bear on it", style=STRONG)
        words.entries(answer["standing"], "  ")


def _show_forgotten(answer: replies.Forgot) -> None:
    write(f"Forgot {answer['id']}.")
    for file in answer["files"]:
        write(f"Removed {file}; commit that.")
    if answer["agents_md"]:
        write("Removed its line from AGENTS.md.")
    if answer["revived"]:
        write(f"What it had corrected or closed is current again: {', '.join(answer['revived'])}.")
    write("If its file was ever committed, git's history still holds the text.")
    if not answer["purged"]:
        write(f"For 7 days, `brain-net forget --undo {answer['id']}` brings it back.")


@click.command(cls=JsonCommand)
@click.argument("id")
@click.argument("result", type=click.Choice(("worked", "failed"), case_sensitive=False))
def outcome(id: str, result: str, as_json: bool) -> None:
    """Say whether a skill or solution worked.

    That counts in its rank for everyone who has it.
    """
    answer = terminal.ask(requests.ReportOutcome(id, result == "worked"))
    report(answer, as_json, lambda a: write(f"{a['id']} has worked for {a['worked']}, and failed for {a['failed']}."))
