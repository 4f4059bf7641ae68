"""Check the project, the network and each teammate, from the node's status.

Working alone is a choice, and a teammate's laptop may be closed, so neither is a problem.
"""

import shlex
import sys
from collections.abc import Iterator

from brain_net.doctor.findings import Finding
from brain_net.doctor.membership_health import check_membership, check_relays, sharing_words
from node.api import replies
from node.projects.identity import FOLDER
from node.version import __version__

CLOCK_SKEW_MAX_S = 120  # Far beyond a clock that is set automatically. Invites and notes expire by the clock.

FIREWALL_STEPS = {
    "darwin": "In System Settings, Privacy & Security, Local Network, allow Python and the app that starts your "
    "agents; under Network, Firewall, allow Python incoming connections.",
    "win32": "Mark the network as private, and allow Python through Windows Defender Firewall.",
    "linux": "Let mDNS (UDP 5353) and the node's TCP port through the firewall (ufw, firewalld). "
    "On a Mac, allow Python under Privacy & Security, Local Network.",
}
FIREWALL_ADVICE = FIREWALL_STEPS.get(sys.platform, FIREWALL_STEPS["linux"])


def check_project(status: replies.Status) -> Iterator[Finding]:
    project = status["project"]
    text = f"{project['identity']} is {sharing_words(project)}."
    if project["sharing"] == "off":
        yield Finding("remark", "project", text, "To have agents use it, run `brain-net project on`.")
    elif project["source"] == FOLDER:
        text = "This folder has no remote and no commit, so no other machine can share it."
        yield Finding("remark", "project", text, "Run this inside a clone, or run `brain-net project use ID`.")
    elif project["sharing"] == "solo" and status["reason"] != "no-team":
        yield Finding("remark", "project", text, "To share it, run `brain-net project team NAME`.")
    else:
        yield Finding("ok", "project", text)
    yield from (Finding("problem", "overlaps", spot) for spot in status["blind_spots"])
    yield from (_identity_finding(peer, project["identity"]) for peer in status["kin"])


def _identity_finding(peer: replies.Device, identity: str) -> Finding:
    """This is only a remark, because a fork may be meant to be a separate project."""
    text = (
        f"{peer['person']} ({peer['device']}) has a repository with the same first commit under another identity, "
        "so your agents do not see each other."
    )
    remedy = (
        f"If it is one project, have them run `brain-net project use {shlex.quote(identity)}` in their clone, "
        "or commit an `id` in .brain/config.toml."
    )
    return Finding("remark", "identity", text, remedy)


def check_network(status: replies.Status) -> Iterator[Finding]:
    for team in status["teams"]:
        yield from check_membership(team)
        if status["reason"] != "network-off":
            yield from check_relays(team["relays"])
    if status["reason"] == "no-team":
        remedy = "To work with others, run `brain-net team create NAME` or `brain-net team join TOKEN`."
        yield Finding("remark", "network", "This machine is in no team.", remedy)
    elif status["reason"] == "network-off":
        remedy = "To reach teammates, turn it on with `brain-net config`."
        yield Finding("remark", "network", "The `network` setting is off.", remedy)
    elif status["mode"] != "team":
        remedy = "Connect to a network, and check `interfaces` in `brain-net config`."
        yield Finding("problem", "network", f"No teammate can be reached, as {status['detail']}.", remedy)
    else:
        yield Finding("ok", "network", f"Listening on {', '.join(status['addresses']) or 'no address'}.")
        if problem := status["discovery_problem"]:
            yield Finding("problem", "discovery", f"LAN discovery is off: {problem}.", FIREWALL_ADVICE)
        for peer in (peer for peer in status["peers"] if not peer["guest"]):
            has_relay = any(team["relays"] and team["name"] == peer["team"] for team in status["teams"])
            yield from _check_peer(peer, has_relay=has_relay)


def _check_peer(peer: replies.Device, *, has_relay: bool) -> Iterator[Finding]:
    who = f"{peer['person']} ({peer['device']})"
    if not peer["online"]:
        remedy = (
            "The relay keeps its notes. If that machine is on, run `brain-net doctor` there."
            if has_relay
            else "If that machine is on, both must be on one LAN that does not isolate clients, or on a VPN; "
            f"otherwise name a relay with `brain-net team relay URL`. {FIREWALL_ADVICE}"
        )
        yield Finding("remark", "peer", f"{who} is offline.", remedy)
        return
    if peer["via"] == "peer":
        yield Finding("remark", "peer", f"{who} is reached only through another teammate.", FIREWALL_ADVICE)
    else:
        yield Finding("ok", "peer", f"{who} is online, {'directly' if peer['via'] == 'direct' else 'by the relay'}.")
    if peer["version"] and peer["version"] != __version__:
        text = f"{who} runs version {peer['version']}; this is {__version__}."
        yield Finding("remark", "version", text, "On the older machine, pull and run `scripts/install`.")
    if abs(skew := peer["clock_skew_s"] or 0) > CLOCK_SKEW_MAX_S:
        text = f"The clock of {who} is {abs(skew):.0f} s {'ahead of' if skew > 0 else 'behind'} this one."
        yield Finding("problem", "clock", text, "Have both machines set their time automatically.")
