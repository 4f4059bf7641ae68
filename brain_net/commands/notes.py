"""`send`, `inbox`, `outbox`, `mute` and `unmute`."""

import math

import click

from brain_net.layout import ALARM, CAUTION, GOOD, QUIET, STRONG, Styled
from brain_net.terminal import INDENT, JsonCommand, ask, compose, local_time, read_stdin, report, say, table, write
from node.api import replies, requests
from node.base.text import NOTE_PROSPECTS, one_line

WAIT_MAX_S = 86_400
EXCERPT_CHARS = 140
STATE_STYLES = {"queued": CAUTION, "read": GOOD, "expired": ALARM}


@click.command(context_settings={"ignore_unknown_options": True}, cls=JsonCommand)
@click.argument("to")
@click.argument("text")
@click.option("--reply-to", metavar="ID", help="The note that this answers.")
def send(to: str, text: str, reply_to: str | None, as_json: bool) -> None:
    """Send a note to a session, a person or everyone.

    TO is ana/claude-3f2a, ana, or '*'. A TEXT of - is read from standard input.
    """
    if text == "-":
        text = read_stdin("Nothing was sent.").rstrip()
    sent = ask(requests.Send(to, text, reply_to))
    prospects = f"\n{NOTE_PROSPECTS[sent['agent']]}" if sent["agent"] else ""
    report(sent, as_json, lambda note: say(f"Note {note['id']} to {note['to']}: {note['state']}.{prospects}"))


@click.command(cls=JsonCommand)
@click.option("--wait", type=click.FloatRange(0, WAIT_MAX_S), default=0, metavar="SECONDS", help="Wait for a new note.")
def inbox(wait: float, as_json: bool) -> None:
    """List your notes in this project. Your agents still get them."""
    if math.isnan(wait):  # NaN passes click's check of the range.
        raise click.BadParameter("give a number of seconds.", param_hint="--wait")
    report(ask(requests.Inbox(wait), wait), as_json, _show_inbox)


@click.command(cls=JsonCommand)
def outbox(as_json: bool) -> None:
    """List the notes that you and your agents sent."""
    report(ask(requests.Outbox()), as_json, _show_outbox)


@click.command(cls=JsonCommand)
@click.argument("person", required=False)
def mute(person: str | None, as_json: bool) -> None:
    """Keep a person's notes from your agents, or list who is muted.

    Their notes stay in your inbox, and warnings of overlap with their work still come.
    """
    if person is None:
        report(ask(requests.ListMuted()), as_json, _show_muted)
    else:
        muted = ask(requests.Mute(person))
        report(muted, as_json, lambda who: say(f"Muted {who['person']}. Their notes stay in `brain-net inbox`."))


@click.command(cls=JsonCommand)
@click.argument("person")
def unmute(person: str, as_json: bool) -> None:
    """Let a person's notes through again, waiting ones too."""
    report(ask(requests.Unmute(person)), as_json, lambda who: say(f"Unmuted {who['person']}."))


def _show_muted(people: list[replies.Muting]) -> None:
    table(("Person", "Team"), ((who["person"], who["team"]) for who in people), if_empty="Nobody is muted.")


def _show_inbox(notes: list[replies.ReceivedNote]) -> None:
    if not notes:
        write("No notes.\nWait for one with `brain-net inbox --wait 60`.")
        return
    for note in notes:
        mark = Styled(" (muted)" if note["muted"] else "", CAUTION)
        compose(Styled(note["from"], STRONG), f" to {note['to']}  ", _particulars(note), mark)
        write(note["text"], INDENT)
        write()
    write("Answer with `brain-net send TO TEXT --reply-to ID`.", style=QUIET)


def _show_outbox(notes: list[replies.SentNote]) -> None:
    if not notes:
        write("No notes sent.\nSend one with `brain-net send PERSON TEXT`, or to everyone with '*'.")
    indent = " " * len("delivered  ")
    for note in notes:
        state = Styled(note["state"], STATE_STYLES.get(note["state"], ""))
        compose("to ", Styled(note["to"], STRONG), "  ", _particulars(note), indent=indent, label=state)
        write(one_line(note["text"], EXCERPT_CHARS), indent)
        if len(note["recipients"]) > 1:
            write(", ".join(f"{each['person']}: {each['state']}" for each in note["recipients"]), indent, style=QUIET)


def _particulars(note: replies.Note) -> Styled:
    reply = f", answers {note['reply_to']}" if note["reply_to"] else ""
    return Styled(f"{local_time(note['sent'], '%d %b %H:%M')}  {note['id']}{reply}", QUIET)
