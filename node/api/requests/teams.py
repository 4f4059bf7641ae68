"""Requests about teams, their devices, invites and relays."""

from node.api import replies
from node.api.requests.common import Request


class CreateTeam(Request[replies.JoinedTeam], frozen=True):
    name: str
    person: str | None = None
    relays: tuple[str, ...] = ()


class InviteToTeam(Request[replies.Invite], frozen=True):
    team: str | None
    uses: int | None  # None is any number.
    lifetime_ms: int
    for_own_device: bool
    for_guests: bool = False


class ListInvites(Request[list[replies.OpenInvite]], frozen=True):
    team: str | None


class RevokeInvite(Request[replies.Revocation], frozen=True):
    team: str | None
    id: str


class JoinTeam(Request[replies.JoinedTeam], frozen=True):
    token: str
    person: str | None = None
    wait: bool = False
    job: str = ""  # The CI job that runs the command, which names a guest.


class ListTeams(Request[list[replies.Team]], frozen=True): ...


class TeamRelays(Request[replies.Relays], frozen=True):
    team: str | None
    urls: tuple[str, ...] | None  # None only lists them.


class TeamAddresses(Request[replies.Addresses], frozen=True):
    team: str | None
    addresses: tuple[str, ...] | None  # None only lists them.


class RemoveFromTeam(Request[replies.Removal], frozen=True):
    team: str | None
    who: str


class PromoteInTeam(Request[replies.Promotion], frozen=True):
    team: str | None
    who: str


class LeaveTeam(Request[replies.Departure], frozen=True):
    team: str | None
    forget: bool
    can_confirm: bool = False  # A person is at the terminal, and can be asked before anything is lost.
