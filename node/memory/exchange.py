"""Publish this machine's cards and tombstones to those who may have them, and take in theirs."""

from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import asdict

from node.base import clock
from node.base.errors import BrainNetError
from node.base.signals import Nudge
from node.memory.cards.checking import checked
from node.memory.cards.spaces import PERSONAL, project_space, team_space
from node.memory.cards.store import Cards, Origin, Stored
from node.memory.files.card_folder import CardFolders
from node.projects.sharing import Project, Share, Sharing
from node.store.database import Database, marks
from node.teams.memberships import Teams
from node.teams.team import Team
from protocol.cards import CARD, FORGOTTEN, TOMBSTONE, Card, PublishedCard, record_id, tombstone_of
from protocol.codec import decode, encode
from protocol.errors import PeerViolation
from protocol.records import Envelope, Record
from protocol.replica import Event, RecordDeleted, RosterChanged
from protocol.scopes import TEAM_SCOPE, person_scope

CARDS_AT_ONCE = 25  # Signing this many takes about one slice of the event loop.


class Route(NamedTuple):
    """A space that leaves this machine, with the team and scope that carry it."""

    space: str
    team: Team
    scope: bytes


class CardExchange:
    def __init__(self, db: Database, cards: Cards, card_folders: CardFolders, teams: Teams, sharing: Sharing) -> None:
        self._db = db
        self._cards = cards
        self._card_folders = card_folders
        self._teams = teams
        self._sharing = sharing
        self._audience_changed = Nudge()
        self._published: set[Route] = set()  # The routes on which all of this machine's cards have been published.

    def publish(self, space: str, card: Card, has_file: bool | None = None) -> None:
        for route in self._routes():
            if route.space == space:
                self._publish(route, card, has_file)

    def outlives_its_tombstone(self, space: str, id: str) -> bool:
        """Whether a team still holds a forgotten card, because this machine may not delete its record."""
        return any(
            each.envelope.kind == CARD and each.envelope.author not in route.team.roster.members
            for route in self._routes()
            if route.space == space
            for each in route.team.gossip.replica.storage.records_with_id(route.scope, record_id(id))
        )

    def add_tombstone(self, space: str, tombstone: Card, origin: Origin) -> None:
        """Forget a card, and publish that if we published it. Its records in scopes that we have left go too."""
        self._cards.add_tombstone(space, tombstone, origin)
        self._db.scrub_soon()
        id, routes = record_id(tombstone.id), self._routes()
        sql = "SELECT hash, team, scope FROM records WHERE id = ? AND kind = ?"
        for hash, team, scope in self._db.rows(sql, id, CARD):
            if not any((route.team.id, route.scope) == (team, scope) for route in routes):
                self._db.run("DELETE FROM records WHERE hash = ?", hash)
        for route in (route for route in routes if route.space == space):
            sql = "SELECT kind FROM records WHERE id = ? AND +team = ? AND +scope = ? AND +author = ?"
            signed = self._db.column(sql, id, route.team.id, route.scope, route.team.key.public)
            if TOMBSTONE not in signed and (origin.is_own or CARD in signed):
                self._publish(route, tombstone)

    async def run(self) -> None:
        """Publish this machine's cards again when a project gets a new team or identity, or a person a new team."""
        self._published.clear()
        while True:
            self._published &= set(self._routes())
            for route in self._routes():
                if route not in self._published:
                    self._published.add(route)
                    await self._publish_own(route)
                if route.scope not in (TEAM_SCOPE, person_scope(route.team.device.person)):
                    await self._publish_for_former_members(route)
                    await self._publish_for_former_guests(route)
            await self._audience_changed.wait()

    async def _publish_own(self, route: Route) -> None:
        after = 0
        while route in self._routes() and (unpublished := self._unpublished(route, after)):
            with route.team.gossiping():
                for stored in unpublished:
                    self._publish(route, stored.card, stored.has_file)
            after = unpublished[-1].row
            await self._db.give_way()

    async def _publish_for_former_members(self, route: Route) -> None:
        """Reissue the cards that devices which have left wrote under the project's former identity."""
        team = route.team
        sql = (
            "SELECT scope, hash FROM records WHERE author = ? AND +team = ? AND kind IN (?, ?)"
            f" AND scope NOT IN ({marks(in_use := [each.scope for each in self._routes()])}) ORDER BY serial"
        )
        for device in team.roster.ever_admitted.keys() - team.roster.members.keys() - team.roster.guests.keys():
            for scope, hash in self._db.rows(sql, device, team.id, CARD, TOMBSTONE, *in_use):
                await self._reissue(route, scope, hash)

    async def _publish_for_former_guests(self, route: Route) -> None:
        """A guest's records expire, so a member reissues its cards: the one with the lowest key among those online."""
        team, gossip = route.team, route.team.gossip
        online = (key for key in team.roster.admitted if gossip.route(key, route.scope))
        if team.as_guest or any(key < team.key.public and not gossip.is_first_version(key) for key in online):
            return
        sql = "SELECT hash FROM records WHERE author = ? AND scope = ? AND kind = ? ORDER BY serial"
        for guest in team.roster.guests.keys() - team.roster.members.keys():
            for hash in self._db.column(sql, guest, route.scope, CARD):
                await self._reissue(route, route.scope, hash)

    async def _reissue(self, route: Route, scope: bytes, hash: bytes) -> None:
        """Publish the card of another's record, unless the route has a lasting record of it."""
        storage = route.team.gossip.replica.storage
        if route in self._routes() and (raw := storage.raw_record(scope, hash)):
            envelope = Record.unchecked(raw).envelope
            with suppress(PeerViolation):
                held = self._cards.live(route.space, _card_in(envelope)[0].id)
                if held and all(each.envelope.expires for each in storage.records_with_id(route.scope, envelope.id)):
                    self._publish(route, held.card, held.has_file)
        await self._db.give_way()

    def _publish(self, route: Route, card: Card, has_file: bool | None = None) -> None:
        team, id = route.team, record_id(card.id)
        if card.kind != FORGOTTEN:
            team.publish(route.scope, CARD, encode(PublishedCard(**asdict(card), has_file=has_file)), id=id)
            return
        # After leaving and joining again, our earlier cards may be deleted only by the keys that signed them.
        former = self._teams.former_keys(team) if route.space != PERSONAL else []
        with team.gossiping() as now:
            for key in former:
                team.gossip.publish(
                    Record.sign(key, team.id, route.scope, TOMBSTONE, encode(card), id=id, deletes=[id]), now
                )
            team.publish(route.scope, TOMBSTONE, encode(card), id=id, deletes=[id])

    def _unpublished(self, route: Route, after: int) -> list[Stored]:
        return self._cards.live_where(
            "space = ? AND is_own AND row > ? AND NOT EXISTS ("
            " SELECT 1 FROM records r WHERE r.id = c.record AND +r.team = ? AND +r.scope = ? AND +r.author = ?"
            " AND (r.kind = ?) = (c.kind = ?)"
            ") ORDER BY row LIMIT ?",
            route.space, after, route.team.id, route.scope, route.team.key.public, TOMBSTONE, FORGOTTEN, CARDS_AT_ONCE,
        )  # fmt: skip

    def _routes(self) -> list[Route]:
        routes = []
        for team in (team for team in self._teams if team.is_member and not team.as_guest):
            routes.append(Route(team_space(team), team, TEAM_SCOPE))
            routes.append(Route(PERSONAL, team, person_scope(team.device.person)))
        for project in self._sharing.projects.values():
            if share := self._sharing.share_of(project):
                routes.append(Route(project_space(project), share.team, share.scope))
        return routes

    def _space_at(self, team: Team, scope: bytes) -> str | None:
        if project := self._sharing.project_at(scope):
            return project_space(project)
        return {TEAM_SCOPE: team_space(team), person_scope(team.device.person): PERSONAL}.get(scope)

    def on_share_change(self, project: Project, _: Share | None) -> None:
        self._published -= {route for route in self._published if route.space == project_space(project)}
        self._audience_changed.fire()

    def on_team_event(self, team: Team, event: Event) -> None:
        if isinstance(event, RosterChanged):
            self._audience_changed.fire()
            self._enforce_tombstones(team)
        elif isinstance(event, RecordDeleted) and event.record.envelope.kind in (CARD, TOMBSTONE):
            self._db.scrub_soon()
            self.take(team, event.record, is_deleted=True)

    def take(self, team: Team, record: Record, *, is_deleted: bool = False) -> None:
        envelope = record.envelope
        if (space := self._space_at(team, envelope.scope)) is None:
            return
        (card, has_file), person = _card_in(envelope), team.person_of(envelope.author)
        origin = Origin(person, team.label(person), envelope.author == team.key.public, has_file)
        held = self._cards.live(space, card.id)
        is_forgotten = held is not None and held.card.kind == FORGOTTEN
        if is_deleted or card.kind == FORGOTTEN:
            signer = held.origin if held and held.origin else origin
            if not is_forgotten and (signer.person == person or team.wire_person(person) in team.roster.ever_admins):
                # Whoever published a card takes its tombstone to the same places, such as their other teams.
                origin = Origin(person, origin.name, origin.is_own or signer.is_own)
                self.add_tombstone(space, tombstone_of(card, clock.now_ms()), origin)
            elif is_forgotten:  # If gossip has kept the card, this tombstone is void, whichever of the two came first.
                for kept in team.gossip.replica.storage.records_with_id(envelope.scope, envelope.id):
                    if kept.envelope.kind == CARD:
                        self.take(team, kept)
        elif held is None:
            self._cards.add_live(space, _masked(card), origin)
            if envelope.author not in team.roster.members:  # It may be by a guest that is gone.
                self._audience_changed.fire()
        elif is_forgotten and self._is_void(team, record, held):
            card = _masked(card)
            self._cards.drop("row = ?", held.row)
            self._card_folders.forget_all()
            self._cards.add_live(space, card, origin)

    def _enforce_tombstones(self, team: Team) -> None:
        """Recheck tombstones, because their author may since have become an admin."""
        for scope, hash in self._db.rows(
            "SELECT scope, hash FROM deletions CROSS JOIN records USING (id) WHERE +team = ? AND kind = ?",
            team.id, CARD,
        ):  # fmt: skip
            team.gossip.replica.hand_over(scope, hash)

    def _is_void(self, team: Team, card: Record, tombstone: Stored) -> bool:
        """Whether gossip kept a card despite a tombstone, which means that its signer had no right to delete it.

        What this machine forgot stays so if the card's signer has left, since that may have been this machine.
        """
        if tombstone.origin and tombstone.origin.is_own and card.envelope.author not in team.roster.members:
            return False
        storage = team.gossip.replica.storage
        return storage.has_record(card.hash) and bool(storage.deleters_of(card.envelope.scope, card.envelope.id))


def _card_in(envelope: Envelope) -> tuple[Card, bool | None]:
    """Return the card, and whether it has a file."""
    card = decode(envelope.body, PublishedCard)
    if envelope.id != record_id(card.id) or (card.kind == FORGOTTEN) != (envelope.kind == TOMBSTONE):
        raise PeerViolation("a card does not match its envelope")
    return Card(**{name: getattr(card, name) for name in Card.__struct_fields__}), card.has_file


def _masked(card: Card) -> Card:
    """Mask a teammate's card again, because their version of brain-net may recognise fewer kinds of secret."""
    try:
        return checked(card)[0]
    except BrainNetError as error:
        raise PeerViolation(str(error)) from None
