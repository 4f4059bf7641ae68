"""`status`: who is online, and what their agents are doing."""

import click

from brain_net.commands.team_words import show_team_health
from brain_net.doctor.membership_health import sharing_words
from brain_net.layout import CAUTION, GOOD, QUIET, STRONG, Styled
from brain_net.terminal import INDENT, JsonCommand, ask, compose, report, table, write
from node.api import replies, requests
from node.base.text import AGENT_STATES

FILES_SHOWN = 4


@click.command(cls=JsonCommand)
@click.option("--watch", "is_live", is_flag=True, help="Keep it up to date, until Ctrl+C.")
def status(is_live: bool, as_json: bool) -> None:
    """Show who is online and what their agents are doing."""
    if is_live:
        from brain_net.watching import watch

        watch(requests.Status(), as_json, _show_status)
    else:
        report(ask(requests.Status()), as_json, _show_status)


def _show_status(answer: replies.Status) -> None:
    compose("Project ", Styled(answer["project"]["identity"], STRONG), f": {sharing_words(answer['project'])}.")
    mode = "In a team." if answer["mode"] == "team" else f"Single machine: {answer['detail']}."
    write(f"{mode} You are {answer['person']}; the node's pid is {answer['node']['pid']}.", style=QUIET)
    for team in answer["teams"]:
        show_team_health(team)
    if problem := answer["discovery_problem"]:
        write(f"LAN discovery is off: {problem}. Remembered addresses are still dialed.", style=CAUTION)
    for spot in answer["blind_spots"]:
        write(spot, style=CAUTION)
    # Sessions come first, so that in a large team a live view does not lose them below the screen.
    write()
    for session in answer["sessions"]:
        _show_session(session, answer["project"]["identity"])
    if not answer["sessions"]:
        write("No agent is at work here.\nStart one in this folder. If it does not show up, run `brain-net doctor`.")
    if answer["peers"]:
        write()
        peers = sorted(answer["peers"], key=lambda peer: not peer["online"])
        absence = "offline" if answer["mode"] == "team" else "out of reach"
        table(("Teammate", "Device", "Team", "Path"), (_peer_row(peer, absence) for peer in peers))
    elif answer["mode"] == "team":
        write("\nNo teammates yet. Invite one with `brain-net team invite`.")


def _peer_row(peer: replies.Device, absence: str) -> tuple[object, ...]:
    path = Styled(peer["via"], GOOD) if peer["via"] else Styled(absence, QUIET)
    return peer["person"], peer["device"], peer["team"], path


def _show_session(session: replies.Session, here: str) -> None:
    branch = f" on {session['branch']}" if session["branch"] else ""
    project = "" if session["project"] == here else f" in {session['project']}"
    state = Styled(f"  {AGENT_STATES[session['state']]}{', this machine' * session['local']}", QUIET)
    compose(Styled(session["address"], STRONG), branch, project, state)
    if session["intent"]:
        compose(session["intent"], indent=INDENT)
    if files := session["files"]:
        more = f" +{len(files) - FILES_SHOWN}" if len(files) > FILES_SHOWN else ""
        compose(Styled(", ".join(files[:FILES_SHOWN]) + more, QUIET), indent=INDENT)
