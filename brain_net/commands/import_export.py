"""`import` and `export`."""

import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import click

from brain_net.terminal import JsonCommand, ask, report, say
from node.api import replies, requests
from node.base.errors import BrainNetError
from node.base.text import count

IMPORT_WAIT_S = 6 * 3600  # For the largest import on a slow disk. Ctrl+C ends it, and a repeat goes on from there.


@click.command("import", cls=JsonCommand)
@click.argument("path", type=click.Path(allow_dash=True, readable=False))
def import_(path: str, as_json: bool) -> None:
    """Bring in memory from a file or folder.

    A PATH of - is standard input. It is safe to repeat.
    """
    # A pipe, or a name for one of our descriptors, means nothing to the node.
    is_pipe = path == "-" or path.startswith(("/dev/stdin", "/dev/fd/")) or Path(path).is_fifo()
    with tempfile.TemporaryDirectory() as folder:
        file = os.path.abspath(_spool(path, Path(folder)) if is_pipe else path)
        try:
            report(ask(requests.ImportMemory(file), IMPORT_WAIT_S), as_json, _show_import)
        except BrainNetError as error:
            raise BrainNetError(str(error).replace(file, "the piped input" if is_pipe else file)) from None


@click.command(cls=JsonCommand)
@click.option("--agents-md", is_flag=True, help="Keep the rules and top pitfalls in a marked block of AGENTS.md.")
def export(agents_md: bool, as_json: bool) -> None:
    """Print project, team and personal cards as JSON Lines."""
    if agents_md:
        report(ask(requests.ExportAgentsMd()), as_json, _show_block)
        return
    output, lead = sys.stdout.buffer, "["
    after: int | None = 0
    while after is not None:
        page = ask(requests.ExportMemory(after))
        lines, after = page["lines"], page["after"]
        if as_json and lines:
            lines, lead = lead + lines.rstrip("\n").replace("\n", ",\n"), ",\n"
        output.write(lines.encode())
    if as_json:
        output.write(b"[]\n" if lead == "[" else b"]\n")
    output.flush()


def _spool(path: str, folder: Path) -> str:
    """Copy a pipe to a file named after its content: an import replaces earlier ones from a file of its name."""
    with click.open_file(path, "rb") as source, (folder / "input").open("w+b") as copy:
        shutil.copyfileobj(source, copy)
        copy.seek(0)
        name = f"input-{hashlib.file_digest(copy, 'sha256').hexdigest()[:8]}"
    return str((folder / "input").rename(folder / name))


def _show_import(answer: replies.Import) -> None:
    for each in answer["skipped_items"][: answer["skipped"] - answer["already_here"]]:
        say(f"Skipped {each['item']}: {each['reason']}")
    scopes = ", ".join(f"{number} {scope}" for scope, number in answer["scopes"].items())
    known = f" ({answer['already_here']} already here)" if answer["already_here"] else ""
    say(f"Imported {count(answer['imported'], 'card')}{scopes and f' ({scopes})'}, skipped {answer['skipped']}{known}.")


def _show_block(answer: replies.AgentsMd) -> None:
    held = f"{count(answer['rules'], 'rule')} and {count(answer['pitfalls'], 'pitfall')}"
    say(f"{answer['path']} {'now' if answer['changed'] else 'already'} has {held}.")
