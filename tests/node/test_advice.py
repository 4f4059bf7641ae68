"""The commands that the node's messages tell a person to run."""

import re
from pathlib import Path

import click

import node
from brain_net.cli import brain_net


def test_every_command_that_a_message_names_exists():
    source = "".join(path.read_text("utf-8") for path in Path(node.__file__).parent.rglob("*.py"))
    context = click.Context(brain_net)
    for first, second in set(re.findall(r"`brain-net ([a-z][a-z-]+) ?([a-z][a-z-]+)?", source)):
        command = brain_net.get_command(context, first)
        assert command, first
        if second and isinstance(command, click.Group):
            assert command.get_command(context, second), (first, second)
