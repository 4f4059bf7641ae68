"""What every command shares: asking the node, and printing for a person or as JSON."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, time
from functools import wraps
from typing import Any, cast

import click
import msgspec

from brain_net import layout
from brain_net.layout import Styled
from node.api.requests import Reply, Request
from node.base.errors import BrainNetError
from node.base.files import decode_text
from node.base.text import visible
from node.local import launcher, wire
from node.local.client import FROZEN, Connection, connect, state_folder

ANSWER_TIMEOUT_S = 90
NODE_GONE = "The node is not running. Start it with `brain-net node start`."
INDENT = "    "
STDIN_MAX_BYTES = 1024 * 1024  # Far over the limit for a note or a card, which the node then names.


class NodeGone(BrainNetError):
    """The node is not running, or does not answer."""


def _json_option() -> click.Option:
    def or_groups(context: click.Context, _: click.Parameter, given: bool) -> bool:
        """The flag also counts when it was given to the group, as in `handoff --json list`."""
        return given or bool(context.parent and context.parent.params.get("as_json"))

    return click.Option(["--json", "as_json"], is_flag=True, callback=or_groups, help="Print one JSON value.")


class JsonCommand(click.Command):
    """A command that takes `--json`, which its function gets as `as_json`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(_json_option())


def reporting_group(default: Callable[..., None]) -> click.Group:
    """Make a group whose own function runs, with `as_json`, only when no subcommand is named."""

    @wraps(default)
    def run(**options: object) -> None:
        if click.get_current_context().invoked_subcommand is None:
            default(**options)

    return click.group(invoke_without_command=True, params=[_json_option()])(run)


def ask(request: Request[Reply], wait_s: float = 0, on_remark: Callable[[str], None] | None = None) -> Reply:
    """Ask the node, starting it if need be. Its remarks go to standard error."""
    folder = state_folder()
    try:
        msgspec.json.encode(request)  # Before a node is started for nothing.
    except UnicodeEncodeError:
        raise BrainNetError("An argument is not UTF-8 text. Check the terminal's encoding.") from None
    node = launcher.reach(folder, "command")
    with _explaining(f"The node went away before it answered. Try again; node.log in {folder} may say why."):
        return exchange(node, request, ANSWER_TIMEOUT_S + wait_s, on_remark or remark)


def ask_if_running(request: Request[Reply], folder: str = "", on_remark: Callable[[str], None] | None = None) -> Reply:
    """For a live view: this starts no node, and prints no remarks. It acts on `folder`, or else the current one."""
    with _explaining(NODE_GONE):
        return exchange(connect(state_folder(), "command", acting_on=folder), request, ANSWER_TIMEOUT_S, on_remark)


def exchange(
    node: Connection | None, request: Request[Reply], timeout_s: float, on_remark: Callable[[str], None] | None = None
) -> Reply:
    """Send a request and return its reply. Raise BrainNetError if the node refuses, and OSError if it is silent."""
    if node is None:
        raise ConnectionError
    with closing(node):
        node.socket.settimeout(timeout_s)
        node.send(wire.frame(wire.REQUEST, msgspec.json.encode(request)))
        while (frame := node.receive())[0] == wire.REMARK:
            if on_remark:
                on_remark(frame[1].decode())
    if frame[0] == wire.ERROR:
        raise BrainNetError(frame[1].decode())
    return cast(Reply, json.loads(frame[1]))


@contextmanager
def _explaining(went_away: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NodeGone(FROZEN if isinstance(error, TimeoutError) else went_away) from None


def report(answer: Reply, as_json: bool, show: Callable[[Reply], None]) -> None:
    if as_json:
        click.echo(json.dumps(answer, indent=2))
    else:
        show(answer)


def say(text: str = "", *, bold: bool = False) -> None:
    """Print a line without wrapping it, so that a token, an address or a command can be copied."""
    click.echo(click.style(visible(text), bold=True) if bold and layout.is_styled() else visible(text))


def write(text: str = "", indent: str = "", *, style: str = "") -> None:
    """Print prose, wrapped to fit a terminal. Its own line breaks stay."""
    for line in visible(text).split("\n"):
        compose(Styled(line, style), indent=indent)


def compose(*parts: Styled | str, indent: str = "", label: Styled | None = None) -> None:
    """Print one line in several styles, wrapped to fit a terminal. A label replaces the indent of its first row."""
    styled = [Styled(part) if isinstance(part, str) else part for part in parts]
    click.echo("\n".join(layout.paragraph(styled, indent, label)))


def remark(text: str) -> None:
    click.echo(visible(text), err=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, if_empty: str = "") -> None:
    """Print a table, whose cells may be `Styled`. If it has no rows, `if_empty` is printed in its place."""
    rows = list(rows)
    click.echo(if_empty if if_empty and not rows else "\n".join(layout.grid(headings, rows)))


def local_time(instant: str, form: str = "%Y-%m-%d") -> str:
    try:
        moment = datetime.fromisoformat(instant)
        is_a_day = "%H" not in form and moment.time() == time.min  # A date without a time is stored as midnight in UTC.
        return (moment if is_a_day else moment.astimezone()).strftime(form)
    except (OverflowError, ValueError, OSError):  # The date is too near the year 9999 to convert.
        return instant[:10]


def kilobytes(size: int) -> str:
    return f"{-(-size // 1000):,} kB"


def read_stdin(otherwise: str) -> str:
    try:
        return decode_text(sys.stdin.buffer.read(STDIN_MAX_BYTES))
    except UnicodeDecodeError:
        raise BrainNetError(f"Standard input is not UTF-8 text, or is far too long. {otherwise}") from None


def require_a_person(question: str) -> None:
    """Go on only if a person at a terminal says yes. This stops accidents, not an agent that is set on passing."""
    from mcp_bridge.hosts.catalogue import HOSTS  # Most commands need not load the hosts.

    if not sys.stdin.isatty() or any(name in os.environ for host in HOSTS.values() for name in host.shell_variables):
        raise BrainNetError("Only a person can do this. Ask yours to run the command in a terminal of their own.")
    click.confirm(visible(question), abort=True, err=True)
