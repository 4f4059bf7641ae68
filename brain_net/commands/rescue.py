"""`rescue`: the copies that the git guard makes, and the commands that it holds."""

import click

from brain_net.terminal import JsonCommand, ask, report, reporting_group, require_a_person, say, table
from node.api import replies, requests
from node.base.errors import BrainNetError
from node.base.text import count

KEPT_DAYS = 14
PATHS_SHOWN = 20


@reporting_group
def rescue(as_json: bool) -> None:
    """Manage the git guard's copies of uncommitted work."""
    report(ask(requests.ListRescues()), as_json, _show_list)


@rescue.command("list", cls=JsonCommand)
def list_copies(as_json: bool) -> None:
    """List this repository's rescue copies, the newest first."""
    report(ask(requests.ListRescues()), as_json, _show_list)


@rescue.command(cls=JsonCommand)
@click.argument("id")
def show(id: str, as_json: bool) -> None:
    """Show what a copy holds."""
    report(ask(requests.ShowRescue(id)), as_json, _show_one)


@rescue.command(cls=JsonCommand)
@click.argument("id")
@click.argument("paths", nargs=-1)
def restore(id: str, paths: tuple[str, ...], as_json: bool) -> None:
    """Put a copy's files back, or only PATHS. What they replace is copied first."""
    done = ask(requests.RestoreRescue(id, paths))
    words = f"Restored {count(len(done['restored']), 'file')}. The state before is the copy {done['previous']}."
    report(done, as_json, lambda _: say(words))


@rescue.command(cls=JsonCommand)
@click.argument("ids", nargs=-1)
@click.option("--days", type=click.IntRange(0, 36_500), default=KEPT_DAYS, show_default=True, help="The age to go by.")
def prune(ids: tuple[str, ...], days: int, as_json: bool) -> None:
    """Delete these copies, or all old ones. Only a person can delete recent ones."""
    if ids or days < KEPT_DAYS:
        which = ", ".join(ids) or f"older than {count(days, 'day')}"
        require_a_person(f"A rescue copy may be all that is left of some work. Delete the copies {which}?")
    report(ask(requests.PruneRescues(ids, days)), as_json, lambda gone: say(f"Copies deleted: {len(gone)}."))


@rescue.command(cls=JsonCommand)
@click.argument("id")
def allow(id: str, as_json: bool) -> None:
    """Let the command that was held for this copy run once, within an hour."""
    copy = ask(requests.ShowRescue(id))
    if not (held := copy["waiting"]):
        raise BrainNetError(f"No command waits on {copy['id']}. Have the agent try it again, then allow it.")
    paths = held["paths"]
    listed = ", ".join(paths[:PATHS_SHOWN]) + (", …" if len(paths) > PATHS_SHOWN else "")
    lacking = f"The copy lacks {count(copy['left_out'], 'file')}. " if copy["left_out"] else ""
    require_a_person(
        f"{held['session']} wants to run `{held['command']}`.\n"
        f"That discards other sessions' work in {count(len(paths), 'file')}: {listed}\n{lacking}Allow it once?"
    )
    allowed = ask(requests.AllowRescue(copy["id"], held["session"], held["command"]))
    report(allowed, as_json, lambda _: say("Allowed once. Tell the agent to run it again; a fresh copy is made then."))


def _show_list(copies: list[replies.Rescue]) -> None:
    rows = ([each[key] for key in ("id", "made", "files", "session", "command")] for each in copies)
    table(["Copy", "Made", "Files", "Session", "Before"], rows, if_empty="This repository has no rescue copies.")


def _show_one(copy: replies.WholeRescue) -> None:
    say(f"{copy['id']}: made {copy['made']} in {copy['checkout']}, before `{copy['command']}`", bold=True)
    rows = [
        [each["path"], "deleted" if each["deleted"] else "copied", "copied" if each["staged"] else ""]
        for each in copy["paths"]
    ]
    table(["File", "Work tree", "Staged"], rows + [[path, "LEFT OUT", ""] for path in copy["left_out_paths"]])
    say(f"To read one: git cat-file blob {copy['ref']}:work/FILE")
    if held := copy["waiting"]:
        say(f"{held['session']} waits to run `{held['command']}`. To let it: brain-net rescue allow {copy['id']}")
