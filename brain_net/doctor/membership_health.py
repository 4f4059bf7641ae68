"""What `doctor`, `status`, `team` and `project` all say of a project's sharing, a membership, and a team's relays."""

import shlex
from collections.abc import Iterator

from brain_net.doctor.findings import Finding
from node.api import replies

RELAY_ADVICE = (
    "Check that it runs, and `proxy` and `ca_file` in `brain-net config`. "
    "An admin names another with `brain-net team relay URL`."
)
GUEST_ADVICE = "A guest gets only the project in which its invite was made. Work in a clone with the same remote."


def sharing_words(project: replies.Project) -> str:
    return {"team": f"shared with {project['team']}", "solo": "on this machine only", "off": "off"}[project["sharing"]]


def check_membership(team: replies.Membership) -> Iterator[Finding]:
    leave = f"brain-net team leave --team {shlex.quote(team['name'])}"
    if team["state"] == "removed":
        remedy = f"To return, join with a new invite from a member. To clear this, run `{leave}`."
        yield Finding("problem", "team", team["detail"] or "", remedy)
    elif team["state"] == "leaving":
        yield Finding("remark", "team", team["detail"] or "", f"To stop trying, run `{leave} --forget`.")
    if team["shares_nothing"]:
        text = f"This machine shares no project with {team['name']}, so its agents and theirs do not see each other."
        remedy = f"Run `brain-net project team {shlex.quote(team['name'])}` inside a clone."
        yield Finding("problem", "team", text, GUEST_ADVICE if team["guest"] else remedy)
    if outdated := team["seen_by_former_members"]:
        names = ", ".join(f"{each['person']} ({each['device']})" for each in outdated)
        text = f"Removed members can still see who is online at the relay, as version 0.1.0 is in use by {names}."
        yield Finding("remark", "team", text, "There, pull and run `scripts/install`. Or remove that device.")
    if team["cloned"]:
        text = f"Another machine uses this one's key for {team['name']}: its disk or state folder was copied."
        remedy = (
            f"On the copy, run `{leave} --forget`, "
            "then join with a token from `brain-net team invite --device` on the original."
        )
        yield Finding("problem", "clone", text, remedy)
    for refusal in team["refused_by"]:  # Without this, such teammates would only seem to be offline.
        who = f"{refusal['person']} ({refusal['device']})"
        if refusal["reason"] == "version":
            text = f"The brain-net of {who} and this one share no protocol version."
            yield Finding("problem", "version", text, "On the older machine, pull and run `scripts/install`.")
        elif team["guest"]:
            text = f"{who} no longer counts this machine as a guest of {team['name']}."
            yield Finding("problem", "team", text, "Join again. If the invite has ended, ask a member for a new one.")
        else:
            text = f"{who} does not count this machine as a member of {team['name']}."
            remedy = (
                "This machine, or the one that invited it, may have been removed. If this lasts, run "
                f"`brain-net team leave --forget --team {shlex.quote(team['name'])}` and join with an invite from them."
            )
            yield Finding("problem", "team", text, remedy)


def check_relays(relays: list[replies.Relay]) -> Iterator[Finding]:
    """One relay is enough, so the loss of another is only a remark."""
    has_one = any(relay["connected"] for relay in relays)
    for relay in relays:
        if relay["connected"]:
            yield Finding("ok", "relay", f"The relay {relay['url']} is connected.")
        elif problem := relay["problem"]:
            text = f"The relay {relay['url']} is not connected: {problem.rstrip('.')}."
            yield Finding("remark" if has_one else "problem", "relay", text, RELAY_ADVICE)
        else:
            yield Finding("remark", "relay", f"The relay {relay['url']} is not connected yet.")
        if relay["full_for"]:
            text = f"The relay {relay['url']} has no room for more mail to {', '.join(relay['full_for'])}."
            remedy = "This machine keeps the rest and tries again. If that device is gone for good, remove it."
            yield Finding("remark", "mailbox", text, remedy)
