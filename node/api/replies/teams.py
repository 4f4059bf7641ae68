"""Replies about teams, their devices, invites and relays."""

from typing import TypedDict

Relay = TypedDict("Relay", {"url": str, "connected": bool, "problem": str | None, "full_for": list[str]})
Refusal = TypedDict("Refusal", {"person": str, "device": str, "reason": str})
Revocation = TypedDict("Revocation", {"team": str, "id": str, "guests": list[str]})
Relays = TypedDict("Relays", {"team": str, "relays": list[Relay]})
Addresses = TypedDict("Addresses", {"team": str, "addresses": list[str]})
Promotion = TypedDict("Promotion", {"team": str, "person": str, "admins": list[str]})
DeviceName = TypedDict("DeviceName", {"person": str, "device": str, "id": str})
Removal = TypedDict("Removal", {"team": str, "removed": list[DeviceName], "ended_invites": list[str]})
Departure = TypedDict("Departure", {"team": str, "state": str, "last_admin": bool, "unsent_notes": int})


class OpenInvite(TypedDict):
    id: str
    team: str
    kind: str  # member, device or guest.
    by: str
    uses: int | None  # How many it admits in all. None is any number.
    used: int
    expires: str
    project: str | None  # For guests, if this machine shares it.


class Invite(OpenInvite):
    token: str
    relays: list[str]


class Device(DeviceName):
    team: str
    admin: bool
    guest: bool
    local: bool
    online: bool
    via: str | None
    delay_ms: int | None
    version: str
    clock_skew_s: float | None


class Membership(TypedDict):
    name: str
    id: str
    state: str
    detail: str | None
    cloned: bool
    guest: bool
    shares_nothing: bool
    seen_by_former_members: list[DeviceName]  # The members whose version keeps the team in its first room too.
    refused_by: list[Refusal]
    relays: list[Relay]
    addresses: list[str]


class Team(Membership):
    person: str
    members: list[Device]
    projects: list[str]


class JoinedTeam(Team):
    project: str | None  # The current project, if it is shared with the team.
