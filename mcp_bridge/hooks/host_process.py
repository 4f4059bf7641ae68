"""Find the process of the host that ran a hook, and tell whether a person or a script started it."""

from itertools import pairwise

from mcp_bridge.payloads.events import Dialect
from node.base.processes import Process, find_host
from node.local.server import Client


def find_host_process(dialect: Dialect, client: Client) -> Process | None:
    told = Process.find(pid) if (pid := client.number(dialect.pid_variable)) else None
    return told or find_host(client.number("parent"))


def is_scripted(dialect: Dialect, client: Client) -> bool:
    """Whether the host runs for a script, which would get the model's reply to us in place of its answer."""
    if dialect.scripted_variable and client.hello.get(dialect.scripted_variable[0]) in dialect.scripted_variable[1:]:
        return True
    process = find_host_process(dialect, client) if dialect.scripted_command else None
    if not (process and (command := process.command_from(dialect.scripted_command[0]))):
        return False
    has_flag = any(argument.partition("=")[0] in dialect.scripted_command[1:] for argument in command[1:])
    if has_flag or (dialect.is_scripted_by_a_pipe and process.reads_a_pipe()):
        return True
    before_words = (before for before, word in pairwise(command) if not word.startswith("-"))
    options = dialect.options_before_a_prompt
    return bool(options) and any(each in options or "=" in each or not each.startswith("-") for each in before_words)
