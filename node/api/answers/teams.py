"""Answers that found, join, list, change and leave teams."""

import trio
from msgspec import Struct, structs

from node.api import replies, requests
from node.api.answers.team_shapes import (
    describe_devices,
    describe_invite,
    describe_membership,
    describe_relays,
    name_device,
)
from node.api.call import Call
from node.base import clock, names
from node.base.errors import BrainNetError
from node.base.settings import LiveSettings, write_value
from node.net.network import Network
from node.notes.service import Notes
from node.projects.identity import FOLDER
from node.projects.service import Place
from node.projects.sharing import Sharing, may_share
from node.sessions.presence import Presence
from node.teams import administration
from node.teams.invites import Invites, Terms, offer_id, open_invites, revoke
from node.teams.memberships import Teams, device_name
from node.teams.team import ME, Team
from protocol.invites import BadToken, Invite, read_token
from protocol.limits import NAME_MAX_CHARS
from protocol.relay_urls import usable_relays

RELAY_PATIENCE_S = 3
RELAY_POLL_S = 0.02

MOVE_IS_DUE = (
    "After a removal the team is about to move to a new room at its relays, within about an hour. "
    "From then on this invite works only on the LAN or a VPN."
)


class TeamAnswers(Struct):
    teams: Teams
    invites: Invites
    network: Network
    sharing: Sharing
    presence: Presence
    settings: LiveSettings
    notes: Notes

    async def create(self, call: Call, request: requests.CreateTeam) -> replies.JoinedTeam:
        place, relays = await call.place(), administration.read_relays(request.relays)
        team = self.teams.create(names.team_name(request.name), self._person(request.person))
        administration.set_relays(team, relays)
        self._adopt(call, team, place)
        await self._try_relays(team)
        return self._with_project(team, place)

    async def invite(self, call: Call, request: requests.InviteToTeam) -> replies.Invite:
        team = await self._chosen(call, request.team)
        administration.require_no_guest(team, "invite")
        project = await self._scope_for_guests(call, team) if request.for_guests else None
        addresses = await self.network.addresses(team)
        terms = Terms(clock.now_ms() + request.lifetime_ms, request.uses, request.for_own_device, project)
        invite = await self.invites.issue(team, addresses, terms)
        if invite.relays and team.rooms.is_move_due:
            call.remarks.append(MOVE_IS_DUE)
        await self.network.flush(team)  # Other members can redeem it only once they have heard of it.
        offered = team.gossip.replica.grants.offers[offer_id(invite.secret)]
        relays = list(map(str, usable_relays(invite.relays)))
        return {**describe_invite(self.sharing, team, offered), "token": invite.token(), "relays": relays}

    async def list_invites(self, call: Call, request: requests.ListInvites) -> list[replies.OpenInvite]:
        team = await self._chosen(call, request.team)
        administration.require_no_guest(team, "see invites")
        return [describe_invite(self.sharing, team, offered) for offered in open_invites(team)]

    async def revoke(self, call: Call, request: requests.RevokeInvite) -> replies.Revocation:
        team = await self._chosen(call, request.team)
        before = {device.key: team.label(device.person) for device in team.others()}
        offered = administration.revoke_invite(team, request.id)
        guests = sorted(name for key, name in before.items() if key not in team.roster.members)
        await self.network.flush(team)
        return {"team": team.name, "id": administration.device_id(offered.id), "guests": guests}

    async def join(self, call: Call, request: requests.JoinTeam) -> replies.JoinedTeam:
        place = await call.place()
        try:
            invite = read_token(request.token)
        except BadToken as error:
            raise BrainNetError(str(error)) from None
        team = self.teams.get(invite.team)
        if team and await self._is_still_in(call, team, invite, request.wait):
            call.remarks.append(f"This machine was already in {team.name}, so the invite was not used.")
        else:
            if team:
                self.teams.key_files.prepare_return(team.id)
            person = _guest_name(request) if invite.for_guests else self._person(request.person)
            team = await self.network.join(invite, person, wait=request.wait)
        self._adopt(call, team, place)
        if team.others():
            await self.network.wait_for_link(team)
        await self._try_relays(team)
        return self._with_project(team, place)

    async def list_teams(self, call: Call, request: requests.ListTeams) -> list[replies.Team]:
        if (mode := self.network.mode()).detail and any(team.others() for team in self.teams if team.is_member):
            call.remarks.append(f"Teammates who show as offline may be at work: {mode.detail}.")
        return list(map(self._describe, self.teams))

    async def relays(self, call: Call, request: requests.TeamRelays) -> replies.Relays:
        team = await self._chosen(call, request.team)
        administration.require_member(team)
        if request.urls is not None:
            administration.set_relays(team, administration.read_relays(request.urls))
            await self.network.flush(team)
        await self._try_relays(team)
        return {"team": team.name, "relays": describe_relays(self.network, team)}

    async def addresses(self, call: Call, request: requests.TeamAddresses) -> replies.Addresses:
        team = await self._chosen(call, request.team)
        administration.require_member(team)
        if request.addresses is not None:
            administration.set_addresses(team, administration.read_addresses(request.addresses))
            await self.network.flush(team)
        return {"team": team.name, "addresses": [str(address) for address in team.roster.settings.addresses]}

    async def promote(self, call: Call, request: requests.PromoteInTeam) -> replies.Promotion:
        team = await self._chosen(call, request.team)
        person = administration.promote(team, request.who).person
        await self.network.flush(team)
        return {"team": team.name, "person": team.label(person), "admins": administration.admin_names(team)}

    async def remove(self, call: Call, request: requests.RemoveFromTeam) -> replies.Removal:
        team = await self._chosen(call, request.team)
        before = {offered.id for offered in open_invites(team)}
        removed = [name_device(team, device) for device in administration.remove(team, request.who)]
        ended = sorted(map(administration.device_id, before - {offered.id for offered in open_invites(team)}))
        await self.network.flush(team)
        return {"team": team.name, "removed": removed, "ended_invites": ended}

    async def leave(self, call: Call, request: requests.LeaveTeam) -> replies.Departure:
        team = await self._chosen(call, request.team)
        is_last_admin = not request.forget and administration.is_last_admin(team)
        await self.notes.receiving.send_due_receipts()
        await self.network.flush(team)
        unsent = self.notes.ledger.unsent(team)
        if (is_last_admin or unsent) and request.can_confirm:
            state = "unconfirmed"
        elif request.forget or not team.others() or not (team.is_member or team.is_leaving):
            self.teams.forget(team, keeps_key=not request.forget)
            state = "forgotten" if request.forget else "left"
        else:
            state = "left" if await self._announce_leaving(team) else "leaving"
        if state != "unconfirmed":
            self.notes.ledger.give_up(unsent)
        await self.network.settle()
        return {"team": team.name, "state": state, "last_admin": is_last_admin, "unsent_notes": len(unsent)}

    async def _chosen(self, call: Call, name: str | None) -> Team:
        """Return the team of that name, else this project's, else the only one."""
        project = (await call.place()).project
        share = self.sharing.share_of(project)
        team = share.team if share else self.teams.get(project.chosen_team)
        return team if team and name is None else self.teams.named(name, option="--team")

    async def _try_relays(self, team: Team) -> None:
        """Give each relay a moment to answer, so that a mistyped one is reported by the command that named it."""
        await self.network.settle()
        with trio.move_on_after(RELAY_PATIENCE_S if self.settings.current.network else 0):
            while not all(relay["connected"] or relay["problem"] for relay in describe_relays(self.network, team)):
                await trio.sleep(RELAY_POLL_S)

    async def _scope_for_guests(self, call: Call, team: Team) -> bytes:
        share = self.sharing.share_of((await call.place()).project)
        if share is None or share.team is not team:
            raise BrainNetError(
                f"A guest gets one project. Run this inside a clone that is shared with {team.name}; "
                "`brain-net project team NAME` shares one."
            )
        return share.scope

    async def _is_still_in(self, call: Call, team: Team, invite: Invite, wait: bool) -> bool:
        """Learn from the team whether this device was removed, or has missed a move to other relays or another room."""
        if team.as_guest:  # It is not told when its pass is revoked, and a new pass costs nothing.
            return invite.for_guests and team.is_member and await self.network.wait_for_link(team)
        has_moved = invite.room not in (None, team.rooms.current)
        unknown = tuple(relay for relay in invite.relays if has_moved or relay not in team.roster.settings.relays)
        if team.is_member and invite.inviter != team.key.public:
            if unknown and not self.network.via(team, invite.inviter):
                try:  # To a member's key, the answer is the roster, and no use of the invite is spent.
                    await self.network.join(structs.replace(invite, relays=unknown), team.device.person_name, wait=wait)
                except BrainNetError as error:
                    call.remarks.append(f"The invite names other relays, which were not taken over. {error}")
            await self.network.wait_for_link(team, invite.inviter)
        return team.is_member

    async def _announce_leaving(self, team: Team) -> bool:
        """Return whether it has left. A member has only once a teammate or a relay has heard of it."""
        if team.as_guest:
            revoke(team, team.as_guest.record)
            await self.network.flush(team)
            await self.network.wait_for_links_to_end(team)
            self.teams.forget(team)
            return True
        if team.is_member:
            if self.network.is_cloned(team):
                raise BrainNetError(
                    f"Another machine has this one's key for {team.name}, and would leave too. "
                    "To take out only this one, run `brain-net team leave --forget`."
                )
            administration.leave(team)
        return await self.network.wait_until_left(team)

    def _person(self, written: str | None) -> str:
        return self.presence.own_name() if written is None else names.person_name(written)

    def _adopt(self, call: Call, team: Team, place: Place) -> None:
        """Share the current project with a new team, and use the person's name there in unshared projects too."""
        if not self.settings.current.person and not self.settings.current.problems and not team.as_guest:
            write_value(self.settings.path, "person", team.device.person_name)
        current = self.sharing.share_of(place.project)
        if current and current.team is not team:
            call.remarks.append(
                f"This project stays with {current.team.name}. To move it, run `brain-net project team {team.name}`."
            )
        elif not may_share(place.project, team):
            call.remarks.append(f"This invite is for another project than {place.project.identity}.")
        elif place.checkout.git_dir or place.project.source != FOLDER:
            self.sharing.choose(place.project, team)

    def _describe(self, team: Team) -> replies.Team:
        shares = ((project, self.sharing.share_of(project)) for project in self.sharing.projects.values())
        return {
            **describe_membership(self.network, self.sharing, team),
            "person": team.label(ME),
            "members": describe_devices(self.network, team, team.roster.members.values()) if team.is_member else [],
            "projects": sorted(project.identity for project, share in shares if share and share.team is team),
        }

    def _with_project(self, team: Team, place: Place) -> replies.JoinedTeam:
        share = self.sharing.share_of(place.project)
        return {**self._describe(team), "project": place.project.identity if share and share.team is team else None}


def _guest_name(request: requests.JoinTeam) -> str:
    """Name a guest after its job. The end of a job's name is its number, so the start is what gets cut."""
    written = "-".join(filter(None, [request.person and names.person_name(request.person), request.job]))
    return names.slug(written[-NAME_MAX_CHARS:]) or device_name()
