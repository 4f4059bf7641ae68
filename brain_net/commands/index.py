"""`index`: fetch the model if it is missing, and say how far search by meaning has come."""

import sys
from pathlib import Path

import click

from brain_net.download import fetch_model, switch_model
from brain_net.terminal import JsonCommand, ask, report, say
from node.api import replies, requests
from node.base.errors import BrainNetError
from node.base.text import count
from node.local.client import state_folder

STEP_S = 0.5


@click.command(cls=JsonCommand)
@click.option("--wait", is_flag=True, help="Return when every card is embedded.")
@click.option(
    "--multilingual/--english",
    default=None,
    help="Change to the model that reads 50 languages (128 MB), or back to the English one.",
)
def index(wait: bool, multilingual: bool | None, as_json: bool) -> None:
    """Fetch the model for search by meaning, and show progress."""
    answer = ask(requests.IndexCards(reads_files=True))
    try:
        if multilingual is None:
            fetch_model(Path(state_folder()))
        else:
            switch_model(Path(state_folder()), multilingual=multilingual)
    except BrainNetError:
        report(answer, as_json, _show)
        raise
    answer = ask(requests.IndexCards())
    report(_wait(answer) if wait else answer, as_json, _show)


def _wait(answer: replies.Index) -> replies.Index:
    if answer["problem"] or answer["embedded"] == answer["cards"]:
        return answer
    errors = sys.stderr
    with click.progressbar(length=answer["cards"], label="Embedding", file=errors, hidden=not errors.isatty()) as bar:
        while not answer["problem"] and answer["embedded"] < answer["cards"]:
            answer = ask(requests.IndexCards(wait_s=STEP_S))
            bar.update(answer["embedded"] - bar.pos)
    if answer["problem"]:
        raise BrainNetError(f"Keyword search only: {answer['problem']}")
    return answer


def _show(answer: replies.Index) -> None:
    say(f"{count(answer['cards'], 'card')} on this machine, {answer['embedded']} embedded.")
    if answer["problem"]:
        say(f"Keyword search only: {answer['problem']}")
    elif answer["embedded"] < answer["cards"]:
        say("The rest follow in the background; `brain-net index --wait` waits for them.")
