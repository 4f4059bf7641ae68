"""`git-hooks`: opt-in git hooks for this repository."""

import threading
from contextlib import suppress
from pathlib import Path

import click

from brain_net.git_hooks.repository import Repository
from brain_net.git_hooks.scripts import HOOKS
from brain_net.terminal import JsonCommand, ask, remark, report, reporting_group, table
from node.api.requests import CaptureCommit
from node.base.errors import BrainNetError
from node.local.client import is_stopped, state_folder

CAPTURE_TIMEOUT_S = 5  # Enough to start a node, and the longest that a frozen one delays a commit.

names_argument = click.argument("names", nargs=-1, type=click.Choice(list(HOOKS)))


@reporting_group
def git_hooks(as_json: bool) -> None:
    """List brain-net's git hooks here, or turn them on or off."""
    _list(_here(), as_json)


@git_hooks.command(cls=JsonCommand)
@names_argument
def on(names: tuple[str, ...], as_json: bool) -> None:
    """Turn on these hooks, or all. The hooks that you have go on running."""
    repository = _here()
    repository.switch(repository.installed() | set(names or HOOKS), Path(state_folder()))
    _list(repository, as_json)


@git_hooks.command(cls=JsonCommand)
@names_argument
def off(names: tuple[str, ...], as_json: bool) -> None:
    """Turn off these hooks, or all."""
    repository = _here()
    repository.switch(repository.installed() - set(names or HOOKS), Path(state_folder()))
    _list(repository, as_json)


@git_hooks.command(hidden=True)
def capture() -> None:
    """What `post-commit` runs."""

    def tell_node() -> None:
        with suppress(BrainNetError):
            ask(CaptureCommit())

    if not is_stopped(state_folder()):
        thread = threading.Thread(target=tell_node, daemon=True)
        thread.start()
        thread.join(CAPTURE_TIMEOUT_S)


def _here() -> Repository:
    if repository := Repository.at(Path.cwd()):
        return repository
    raise BrainNetError("This folder is in no git repository. Run the command in one.")


def _list(repository: Repository, as_json: bool) -> None:
    running = repository.running()
    for name in sorted(repository.installed() - running):
        remark(f"Git no longer runs brain-net's {name} hook. `brain-net git-hooks on {name}` mends that.")
    for path in repository.foreign_hooks():
        remark(f"{path} is another tool's, and runs only while a hook here is on. Install it with all of these off.")
    hooks = [{"name": name, "on": name in running, "does": hook.summary} for name, hook in HOOKS.items()]
    rows = ([hook["name"], "on" if hook["on"] else "off", hook["does"]] for hook in hooks)
    report(hooks, as_json, lambda _: table(["Hook", "State", "Does"], rows))
