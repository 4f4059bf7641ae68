"""`backup`: memory's restore points."""

import click

from brain_net.terminal import JsonCommand, ask, kilobytes, local_time, report, reporting_group, say, table
from node.api import replies, requests
from node.base.text import count

WAIT_S = 600  # Each may read or write every card.


@reporting_group
def backup(as_json: bool) -> None:
    """List memory's restore points, and restore one."""
    report(ask(requests.ListRestorePoints(), WAIT_S), as_json, _show_list)


@backup.command("list", cls=JsonCommand)
def list_(as_json: bool) -> None:
    """List the restore points, the newest first."""
    report(ask(requests.ListRestorePoints(), WAIT_S), as_json, _show_list)


@backup.command(cls=JsonCommand)
@click.argument("id")
@click.option("--drop-newer", is_flag=True, help="Also forget the cards that this machine has saved or imported since.")
def restore(id: str, drop_newer: bool, as_json: bool) -> None:
    """Bring back the cards of a restore point that are missing or forgotten.

    It acts on this project's, its team's and your personal cards. Newer cards stay.
    """

    def show(answer: replies.Restoration) -> None:
        _show_changes(answer)
        if answer["restored"] or answer["dropped"]:
            say("`brain-net backup undo` undoes this.")

    report(ask(requests.RestorePoint(id, drop_newer), WAIT_S), as_json, show)


@backup.command(cls=JsonCommand)
def undo(as_json: bool) -> None:
    """Undo this project's last restore."""
    report(ask(requests.UndoRestore(), WAIT_S), as_json, _show_changes)


def _show_changes(answer: replies.Restoration) -> None:
    say(f"Brought back {count(len(answer['restored']), 'card')}, and forgot {len(answer['dropped'])}.")


def _show_list(points: list[replies.RestorePoint]) -> None:
    rows = (
        (p["id"], local_time(p["created"], "%d %b %H:%M"), p["reason"], p["cards"], kilobytes(p["bytes"]))
        for p in points
    )
    none = "There is no restore point yet. One is taken daily once there are cards, and before each import."
    table(("Id", "Taken", "Why", "Cards", "Size"), rows, if_empty=none)
