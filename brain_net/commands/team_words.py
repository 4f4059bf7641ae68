"""What `team`, `status` and `install` print about a team."""

import shlex
from collections.abc import Iterable

from brain_net.doctor.findings import Finding
from brain_net.doctor.membership_health import check_membership, check_relays
from brain_net.layout import STRONG
from brain_net.terminal import local_time, say, table, write
from node.api import replies
from node.base.text import count

NO_RELAY = (
    "The team has no relay, so only the same LAN, a VPN or a member's fixed address will do. "
    "For machines elsewhere, an admin runs `brain-net team relay URL` before the invite is made."
)


def show_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        write(f"{finding.text} {finding.remedy or ''}".rstrip(), style=STRONG if finding.level == "problem" else "")


def show_team_health(team: replies.Membership) -> None:
    show_findings([*check_membership(team), *check_relays(team["relays"])])


def show_membership(verb: str, answer: replies.JoinedTeam) -> None:
    say(f"{verb} the team {answer['name']}, as {'the guest ' * answer['guest']}{answer['person']}.")
    if answer["project"]:
        say(f"The project {answer['project']} is shared with it.")
    elif not answer["shares_nothing"]:  # Otherwise the team's health says so.
        say(f"To share a project with it, run `brain-net project team {shlex.quote(answer['name'])}` in its clone.")
    show_team_health(answer)


def show_invite(invite: replies.Invite) -> None:
    is_for_guests = invite["kind"] == "guest"
    if is_for_guests:
        say("Keep the token in a CI secret. A job runs this inside its clone:\n")
    else:
        say("Send this over a private channel. They run it inside their clone:\n")
    say(f"brain-net team join {invite['token']}\n")
    noun = "guest" if is_for_guests else "device"
    how_many = f"any number of {noun}s" if invite["uses"] is None else count(invite["uses"], noun)
    say(f"It admits {how_many} to {invite['project'] or invite['team']} until {_until(invite)}.")
    who = "One of your machines" if invite["kind"] == "device" else "A member"
    say(f"{who} must be online when they join; `team join --wait` waits for that.")
    say(f"They can be anywhere that reaches {' or '.join(invite['relays'])}." if invite["relays"] else NO_RELAY)
    say(f"`brain-net team revoke {invite['id']}` ends it.")


def show_invites(invites: list[replies.OpenInvite]) -> None:
    none = "No invite is open. `brain-net team invite` makes one."
    table(("Id", "For", "By", "Used", "Until"), map(_invite_row, invites), if_empty=none)


def _invite_row(invite: replies.OpenInvite) -> tuple[str, ...]:
    purpose = f"guests of {invite['project'] or 'another project'}" if invite["kind"] == "guest" else invite["kind"]
    used = str(invite["used"]) if invite["uses"] is None else f"{invite['used']} of {invite['uses']}"
    return invite["id"], purpose, invite["by"], used, _until(invite)


def _until(invite: replies.OpenInvite) -> str:
    return local_time(invite["expires"], "%d %b %Y %H:%M")


def show_teams(teams: list[replies.Team]) -> None:
    if not teams:
        say("This machine is in no team. Start one with `brain-net team create NAME`.")
    for team in teams:
        if team["state"] == "member":
            say(f"{team['name']}: {', '.join(team['projects']) or 'no project shared yet'}", bold=True)
            table(("Person", "Device", "Id", "Role", "Path"), map(_member_row, team["members"]))
        if team["addresses"]:
            say(f"Fixed addresses: {', '.join(team['addresses'])}.")
        show_team_health(team)


def _member_row(member: replies.Device) -> tuple[str, ...]:
    path = "this machine" if member["local"] else member["via"] or "offline"
    role = "admin" if member["admin"] else "guest" if member["guest"] else ""
    return member["person"], member["device"], member["id"], role, path
