"""`uninstall`: undo `install`. Memory and keys stay, unless they are to be purged."""

import shutil
from fnmatch import fnmatch
from pathlib import Path

import click

from brain_net.commands.install import Json, describe_wiring, finish, noting
from brain_net.git_hooks.repository import hooked_repositories
from brain_net.terminal import JsonCommand, report, say
from mcp_bridge.hosts.catalogue import HOSTS
from mcp_bridge.install import service
from mcp_bridge.install.unwiring import unwire_all
from node.base.errors import BrainNetError
from node.base.text import one_line
from node.local.client import state_folder
from node.local.stopping import stop_node

DEFAULT_NAME = ".brain-net"
NODE_FILES = ("address", "failure", "launcher", "notice", "starting", "stopped", "node.lock", "node.sock")
DATA_FILES = ("choices.json", "config.toml", "greetings.json", "node.db*", "node.log*", "open.html", "stderr.log")
FOLDERS = ("backups", "damaged-*", "drafts", "git-hooks", "keys", "receipts", "restore-points", "rules", "scratch")
OWN_NAMES = (*NODE_FILES, *DATA_FILES, *FOLDERS, "model", "model-multilingual", ".DS_Store")
NAMES_MAX_CHARS = 200


@click.command(cls=JsonCommand)
@click.option("--dry-run", is_flag=True, help="Show what would change; write and stop nothing.")
@click.option("--purge", is_flag=True, help="Also delete the state folder: memory, keys, teams and backups.")
def uninstall(dry_run: bool, purge: bool, as_json: bool) -> None:
    """Undo `install`: unwire the hosts, and stop the node."""
    state = Path(state_folder())
    wirings = unwire_all(state, dry_run=dry_run)
    problems = [problem for wiring in wirings for problem in wiring.problems]
    answer: Json = {
        "dry_run": dry_run,
        "hosts": list(map(describe_wiring, wirings)),
        "git_hooks": [],
        "service": None,
        "node": {"pid": None},
        "state": str(state) if state.is_dir() else None,
        "purged": False,
        "problems": problems,
    }
    for repository in hooked_repositories(state):
        with noting(problems):
            if not dry_run:
                repository.switch((), state)
            answer["git_hooks"].append(str(repository.common))
    with noting(problems):
        answer["service"] = service.unregister(state, dry_run=dry_run)
    if state.is_dir() and not dry_run:
        with noting(problems):
            answer["node"]["pid"] = stop_node(str(state))
    if state.is_dir() and purge and not problems:  # Another try will need the receipts and backups.
        with noting(problems):
            _purge(state, dry_run=dry_run)
            answer["purged"] = True
    report(answer, as_json, _show)
    finish(problems)


def _purge(state: Path, *, dry_run: bool) -> None:
    """Delete a stopped node's state folder. BRAIN_NET_HOME can name any folder, so refuse one with other files."""
    folder = state.resolve()
    others = sorted(path.name for path in folder.iterdir() if not any(fnmatch(path.name, own) for own in OWN_NAMES))
    if others and folder.name != DEFAULT_NAME:
        raise BrainNetError(
            f"{state} was not deleted, because it holds what may not be brain-net's: "
            f"{one_line(', '.join(others), NAMES_MAX_CHARS)}. Move that away, or delete the folder by hand."
        )
    if not dry_run:
        shutil.rmtree(folder)
        state.unlink(missing_ok=True)  # In case it was a link to the folder.


def _show(answer: Json) -> None:
    dry_run = answer["dry_run"]
    for host in answer["hosts"]:
        outcome = ("would be unwired" if dry_run else "unwired") if host["ok"] else "failed"
        say(f"{HOSTS[host['name']].title}: {outcome}.", bold=True)
        for change in host["changes"]:
            say(change["diff"] if dry_run else f"  {'Deleted' if change['deleted'] else 'Wrote'} {change['path']}")
    if not answer["hosts"]:
        say("No agent host has anything of brain-net's.")
    for folder in answer["git_hooks"]:
        say(f"{'Would take' if dry_run else 'Took'} brain-net's git hooks out of {folder}.")
    if answer["service"]:
        say(answer["service"])
    if answer["node"]["pid"]:
        say("The node has stopped.")
    if answer["purged"]:
        say(f"{'Would delete' if dry_run else 'Deleted'} {answer['state']}, with its memory and keys.")
    elif answer["state"]:
        say(f"Memory and keys stay in {answer['state']}. `brain-net uninstall --purge` deletes them.")
    if dry_run:
        say("Would stop the node. Nothing was changed.")
    elif answer["hosts"]:
        say("Restart any open agent sessions.")
