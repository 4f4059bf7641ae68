"""`impact`: what uses a file or a definition."""

import re

import click

from brain_net.terminal import JsonCommand, ask, report, say
from node.api import replies, requests
from node.base.text import count, one_line

SEARCH_S = 120
LINE_MAX_CHARS = 500


@click.command(cls=JsonCommand)
@click.argument("target", metavar="PATH[:NAME]")
def impact(target: str, as_json: bool) -> None:
    """List what uses a file or a definition.

    It looks in this checkout, and in others' unmerged work.
    """
    named = re.fullmatch(r"(.+?\.\w+)::?([^/\\]*)", target)  # A Windows path has a colon too.
    report(ask(requests.ShowImpact(*named.groups() if named else (target,)), SEARCH_S), as_json, _show)


def _show(answer: replies.Impact) -> None:
    groups: dict[str, list[replies.User]] = {}
    for user in answer["users"]:
        groups.setdefault(
            "Perhaps, by the name alone" if not user["sure"] else "Tests" if user["test"] else "Here", []
        ).append(user)
    for other in answer["others"]:
        groups.setdefault(f"New in {other['person']}'s work on {other['branch']}", []).append(other)
    for heading, users in groups.items():
        say(f"{heading}:", bold=True)
        for user in users:
            say("  " + one_line(f"{user['path']}:{user['line']} {user['name']}", LINE_MAX_CHARS))
    sure = sum(user["sure"] for user in answer["users"])
    say(f"Used in {count(sure, 'place')} here, and {len(answer['others'])} in others' unmerged work.")
    if not answer["complete"]:
        say("Some files could not be searched, because they are too many or too large.")
