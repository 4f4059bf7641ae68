"""The `brain-net` command. Exit status: 0 done, 1 failed or found a problem, 2 wrong usage."""

import importlib
import io
import sys

import click

from node.base.errors import BrainNetError
from node.base.text import visible
from node.version import __version__

# The modules of `brain_net.commands` with their commands. A module is imported only when it is needed.
MODULES = {
    "install": ["install"],
    "uninstall": ["uninstall"],
    "doctor": ["doctor"],
    "status": ["status"],
    "overlaps": ["overlaps"],
    "impact": ["impact"],
    "ui": ["ui"],
    "notes": ["send", "inbox", "outbox", "mute", "unmute"],
    "memory": ["init", "remember", "ask", "cards", "challenge", "show", "forget", "outcome"],
    "memory_reports": ["garden", "brief"],
    "suggestions": ["suggestions"],
    "index": ["index"],
    "import_export": ["import", "export"],
    "handoffs": ["handoff", "sessions"],
    "tasks": ["task"],
    "backups": ["backup"],
    "rescue": ["rescue"],
    "rules": ["rules", "check"],
    "team": ["team"],
    "project": ["project"],
    "git_hooks": ["git-hooks"],
    "config": ["config"],
    "node": ["node"],
    "relay": ["relay"],
    "demo": ["demo"],
    "completion": ["completion"],
}
COMMANDS = {command: module for module, commands in MODULES.items() for command in commands}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"brain_net.commands.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, "import_" if cmd_name == "import" else cmd_name.replace("-", "_"))
        return command


@click.group(
    cls=Commands,
    commands=list(map(click.Command, COMMANDS)),  # Only their names are used, to suggest one after a typo.
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="brain-net", message="%(prog)s %(version)s")
def brain_net() -> None:
    """Warn coding agents of merge conflicts before they edit, and share notes and memory between them."""


def main() -> int:
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # A closed standard input reads as an empty one.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a pipe a legacy code page. Elsewhere, the terminal's may lack a teammate's letters.
            stream.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="replace")
    try:
        brain_net(prog_name="brain-net")
    except (BrainNetError, OSError) as error:
        click.echo(f"Error: {visible(str(error))}", err=True)
        return 1
    return 0
