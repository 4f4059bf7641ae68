"""`team`: found one, invite to it, join it, change it and leave it."""

import os
import re
import sys

import click

from brain_net.commands.job_names import job_name
from brain_net.commands.team_words import show_findings, show_invite, show_invites, show_membership, show_teams
from brain_net.doctor.membership_health import check_relays
from brain_net.terminal import JsonCommand, ask, remark, report, say
from node.api import replies, requests
from node.base.text import count

USES_MAX = 1000
LIFETIME_MAX_MS = 365 * 86_400_000
WAIT_MAX_S = 21 * 86_400  # A socket's timeout overflows at 24 days on Windows.
UNIT_MS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 7 * 86_400_000}

NO_ADMIN = "nobody can remove others, promote, or change its relays and addresses"
FAREWELLS = {
    "left": "This machine has left {team}.",
    "leaving": "This machine has left {team}, and will say so to the first teammate or relay that it reaches.",
    "forgotten": "This machine has forgotten {team}. Nobody was told, so the team's list of members is as it was.",
}

person_option = click.option("--as", "person", metavar="PERSON", help="Your name in addresses.")
team_option = click.option("--team", "name", metavar="NAME", help="By default this project's team.")


@click.group()
def team() -> None:
    """Start, join, run and leave teams."""


@team.command(cls=JsonCommand)
@click.argument("name")
@person_option
@click.option("--relay", "relays", metavar="URL", multiple=True, help="A relay, for teammates off this network.")
def create(name: str, person: str | None, relays: tuple[str, ...], as_json: bool) -> None:
    """Start a team, and share this project with it."""

    def show(answer: replies.JoinedTeam) -> None:
        show_membership("Created", answer)
        say("To invite a teammate, run `brain-net team invite`.")

    report(ask(requests.CreateTeam(name, person, relays)), as_json, show)


def _lifetime_ms(text: str) -> int:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", text.strip().lower())
    if not match or not 0 < (lifetime := int(float(match[1]) * UNIT_MS[match[2]])) <= LIFETIME_MAX_MS:
        raise click.BadParameter("give a time such as 30m, 24h or 7d, of at most 365d.", param_hint="'--expires'")
    return lifetime


@team.command(cls=JsonCommand)
@click.option("--uses", type=click.IntRange(1, USES_MAX), help="How many may join with it: 1, or any number of guests.")
@click.option("--expires", metavar="TIME", help="How long it is good for: 24h, or 90d for guests.")
@click.option("--device", is_flag=True, help="For another device of your own.")
@click.option("--guest", is_flag=True, help="For CI jobs and throwaway containers, which get only this project.")
@team_option
def invite(uses: int | None, expires: str | None, device: bool, guest: bool, name: str | None, as_json: bool) -> None:
    """Make a token with which someone joins the team."""
    if device and guest:
        raise click.UsageError("Give --device or --guest, not both.")
    lifetime_ms = _lifetime_ms(expires if expires is not None else "90d" if guest else "24h")
    answer = ask(requests.InviteToTeam(name, uses if guest else uses or 1, lifetime_ms, device, guest))
    report(answer, as_json, show_invite)


@team.command(cls=JsonCommand)
@team_option
def invites(name: str | None, as_json: bool) -> None:
    """List the team's open invites."""
    report(ask(requests.ListInvites(name)), as_json, show_invites)


@team.command(cls=JsonCommand)
@click.argument("id")
@team_option
def revoke(id: str, name: str | None, as_json: bool) -> None:
    """End an invite, by its id in `team invites`.

    Guests that came in by it are sent away. Members stay.
    """

    def show(answer: replies.Revocation) -> None:
        say(f"Revoked the invite {answer['id']}. Each member refuses it as soon as it hears.")
        if answer["guests"]:
            say(f"Sent away: {', '.join(answer['guests'])}.")

    report(ask(requests.RevokeInvite(name, id)), as_json, show)


@team.command(cls=JsonCommand)
@click.argument("token", nargs=-1, required=True)
@person_option
@click.option("--wait", is_flag=True, help="If no member is online, wait until the invite expires.")
def join(token: tuple[str, ...], person: str | None, wait: bool, as_json: bool) -> None:
    """Join a team, and share this project with it."""
    if wait:
        remark("Joining as soon as a member is online. Ctrl-C gives up.")
    answer = ask(requests.JoinTeam("".join(token), person, wait, job_name(os.environ)), WAIT_MAX_S if wait else 0)
    report(answer, as_json, lambda _: show_membership("Joined", answer))


@team.command("list", cls=JsonCommand)
def list_teams(as_json: bool) -> None:
    """List this machine's teams and their members."""
    report(ask(requests.ListTeams()), as_json, show_teams)


@team.command(cls=JsonCommand)
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--none", is_flag=True, help="Use no relay.")
@team_option
def relay(urls: tuple[str, ...], none: bool, name: str | None, as_json: bool) -> None:
    """List the team's relays, or replace them for everyone."""

    def show(answer: replies.Relays) -> None:
        if not answer["relays"]:
            say(f"{answer['team']} has no relay. An admin names one with `brain-net team relay URL`.")
        show_findings(check_relays(answer["relays"]))

    report(ask(requests.TeamRelays(name, _new_list(urls, none))), as_json, show)


@team.command(cls=JsonCommand)
@click.argument("addresses", nargs=-1, metavar="[HOST:PORT]...")
@click.option("--none", is_flag=True, help="Use no fixed address.")
@team_option
def address(addresses: tuple[str, ...], none: bool, name: str | None, as_json: bool) -> None:
    """List the fixed addresses that members dial, or replace them.

    The machine at such an address keeps its port with `brain-net config port PORT`.
    """
    answer = ask(requests.TeamAddresses(name, _new_list(addresses, none)))
    report(answer, as_json, lambda a: say(f"Fixed addresses of {a['team']}: {', '.join(a['addresses']) or 'none'}."))


@team.command(cls=JsonCommand)
@click.argument("who")
@team_option
def promote(who: str, name: str | None, as_json: bool) -> None:
    """Make a person an admin, for good."""
    report(ask(requests.PromoteInTeam(name, who)), as_json, lambda a: say(f"{a['person']} is an admin of {a['team']}."))


@team.command(cls=JsonCommand)
@click.argument("who")
@team_option
def remove(who: str, name: str | None, as_json: bool) -> None:
    """Remove a person, one device, or a guest.

    WHO is raj for all of a person's devices, or raj/laptop or an id from `team list` for one.
    """

    def show(answer: replies.Removal) -> None:
        for device in answer["removed"]:
            say(f"Removed {device['person']}/{device['device']} (id {device['id']}) from {answer['team']}.")
        say("Each member cuts it off as soon as it hears.")
        if ended := answer["ended_invites"]:
            say(f"It may have seen a token, so these invites have ended, with their guests: {', '.join(ended)}.")
            say("Make new ones with `brain-net team invite`, and replace any that is kept in a CI secret.")

    report(ask(requests.RemoveFromTeam(name, who)), as_json, show)


@team.command(cls=JsonCommand)
@click.option("--forget", is_flag=True, help="Only drop this machine's key, and tell nobody. For a cloned machine.")
@team_option
def leave(forget: bool, name: str | None, as_json: bool) -> None:
    """Take this machine out of the team. Your notes stay."""
    can_confirm = not as_json and sys.stdin.isatty() and sys.stderr.isatty()
    answer = ask(requests.LeaveTeam(name, forget, can_confirm))
    if unsent := answer["unsent_notes"]:
        remark(f"Leaving gives up {count(unsent, 'note')} that may not have arrived; see `brain-net outbox`.")
    if answer["state"] == "unconfirmed":
        if answer["last_admin"]:
            remark(f"You are the last admin of {answer['team']}. Unless you first promote someone, {NO_ADMIN}.")
        click.confirm("Leave all the same?", abort=True, err=True)
        answer = ask(requests.LeaveTeam(name, forget))
    elif answer["last_admin"]:
        remark(f"You were the last admin of {answer['team']}. The others can work on, but {NO_ADMIN}.")
    report(answer, as_json, lambda a: say(FAREWELLS[a["state"]].format(team=a["team"])))


def _new_list(given: tuple[str, ...], none: bool) -> tuple[str, ...] | None:
    if given and none:
        raise click.UsageError("Give a list or --none, not both.")
    return given if given or none else None
