"""The records that carry handoffs' work: publishing and reading them, sealing for new devices, and deleting them.

The records are the only copy. Nothing of the work is put in a card, a file or the search index.
"""

from contextlib import suppress
from typing import Literal

import trio
from msgspec import Struct

from node.base import clock
from node.base.errors import BrainNetError
from node.base.signals import Nudge
from node.footprints.tracked import Tracked
from node.footprints.tracker import Footprints
from node.footprints.worktree import written_since
from node.memory.cards.spaces import project_space
from node.memory.cards.store import Cards, Origin
from node.projects.sharing import Project, Share, Sharing
from node.store.database import Database
from node.teams.team import Team
from protocol import work as wire
from protocol.cards import FORGOTTEN, TAKE, Card
from protocol.codec import decode
from protocol.errors import PeerViolation
from protocol.limits import WORK_DEVICES_MAX, WORK_LIFETIME_MS
from protocol.presence import DEVICE_SLOT
from protocol.records import Envelope, Record, new_id
from protocol.replica import Event, RecordDeleted, SlotChanged

WITH_WORK = "with_work"  # A detail of a card that was written with its work, and may arrive before that.

State = Literal["ready", "arriving", "not_sealed", "card_file", "gone"]


class Held(Struct, frozen=True):
    """One `work` record. Work that was sealed again for a new device has several."""

    share: Share
    envelope: Envelope
    sealed: wire.SealedWork

    @property
    def is_own(self) -> bool:
        return self.envelope.author == self.share.team.key.public

    def open(self) -> tuple[wire.Manifest, bytes] | None:
        with suppress(PeerViolation):
            return wire.open_manifest(self.envelope, self.sealed, self.share.team.key)
        return None


class Work(Struct, frozen=True):
    """What this machine knows of one handoff's work."""

    state: State
    contents: wire.Contents | None = None
    held: Held | None = None
    branch: str = ""  # After a take: the branch that has it,
    problem: str = ""  # or why there is none.


class Attachments:
    def __init__(self, db: Database, cards: Cards, sharing: Sharing, footprints: Footprints) -> None:
        self._footprints = footprints
        self._db = db
        self._cards = cards
        self._sharing = sharing
        self._changed = Nudge()

    def is_shared(self, project: Project) -> bool:
        return self._sharing.share_of(project) is not None

    def require_share(self, project: Project) -> Share:
        if (share := self._sharing.share_of(project)) is None:
            raise BrainNetError(
                "This project is shared with no team, so its work has nowhere to go. "
                "Share it with `brain-net project team NAME`; on this machine a handoff needs no work."
            )
        return share

    def readers(self, project: Project) -> list[str]:
        """Name the persons whose other devices would get the work now."""
        team = (share := self.require_share(project)).team
        return sorted({team.label(team.person_of(device)) for device in _devices(share)[1:]})

    async def publish(self, project: Project, handoff: str, contents: wire.Contents, pack: bytes) -> None:
        """Work that was attached to this handoff before is deleted."""
        share, id, key, now = self.require_share(project), new_id(), wire.new_key(), clock.now_ms()
        team, expires = share.team, now + WORK_LIFETIME_MS
        parts = await trio.to_thread.run_sync(wire.seal_parts, pack, key)
        body = wire.seal_manifest(wire.Manifest(id, team.key.public, handoff, contents), now, key, _devices(share))
        with team.gossiping():
            for former in self._held(share):
                if former.sealed.handoff == handoff:
                    _delete(team, former.envelope)
            team.publish(share.scope, wire.WORK, body, id=id, expires=expires)
        with trio.CancelScope(shield=True):  # Half of the parts would be of no use.
            for part in parts:
                team.publish(share.scope, wire.WORK_PART, part, id=id, expires=expires)
                await self._db.give_way()

    def by_handoff(self, project: Project) -> dict[str, Held]:
        """Return each handoff's newest work. It counts only if the person who signed the handoff signed it too."""
        share, found = self._sharing.share_of(project), {}
        for held in self._held(share) if share else ():
            card = self._cards.live(project_space(project), held.sealed.handoff)
            if card and card.origin and card.origin.person == held.share.team.person_of(held.envelope.author):
                found[held.sealed.handoff] = held
        return found

    def work_of(self, project: Project, card: Card, held: Held | None) -> Work | None:
        if held is None:
            if WITH_WORK not in card.details:
                return None
            if self.is_only_a_file(project, card):
                return Work("card_file")
            return Work("arriving" if clock.now_ms() < card.created + WORK_LIFETIME_MS else "gone")
        if (opened := held.open()) is None:
            return Work("not_sealed", held=held)
        contents = opened[0].contents
        return Work("ready" if len(self._parts(held)) >= wire.part_count(contents) else "arriving", contents, held)

    def is_only_a_file(self, project: Project, card: Card) -> bool:
        return self._cards.live(project_space(project), card.id) is None

    async def pack_of(self, held: Held) -> bytes:
        """Raises a PeerViolation if the parts are not what the manifest says."""
        if (opened := held.open()) is None:
            raise PeerViolation("sealed work does not open")
        (manifest, key), storage, bodies = opened, held.share.team.gossip.replica.storage, []
        for hash in self._parts(held)[: wire.part_count(manifest.contents)]:
            if raw := storage.raw_record(held.share.scope, hash):
                bodies.append(Record.unchecked(raw).envelope.body)
            await self._db.give_way()
        return await trio.to_thread.run_sync(wire.open_parts, bodies, manifest.contents, key)

    # Keeping the records in step with handoffs and devices.

    def take(self, team: Team, record: Record) -> None:
        """Look for closed handoffs again whenever work arrives, since it may arrive after its handoff has closed."""
        self._changed.fire()

    def card_added(self, space: str, card: Card, origin: Origin) -> None:
        if card.closes or card.supersedes or card.kind == FORGOTTEN:
            self._changed.fire()
        for tracked in self._footprints if card.kind == TAKE else ():
            if project_space(tracked.place.project) == space and self._was_handed_over(tracked, card, origin):
                self._footprints.retire(tracked)

    def _was_handed_over(self, tracked: Tracked, take: Card, origin: Origin) -> bool:
        """Whether another machine goes on with this checkout's work, so that its taker must not be warned of it."""
        project, footprint = tracked.place.project, tracked.footprint
        for handoff, held in self.by_handoff(project).items():
            stored = self._cards.live(project_space(project), handoff)
            is_taken_away = handoff in take.links and held.is_own and not origin.is_own
            if is_taken_away and stored and footprint and stored.card.branch == footprint.branch:
                return not written_since(tracked.place.checkout.root, footprint.changes, held.sealed.created)
        return False

    def on_team_event(self, team: Team, event: Event) -> None:
        if isinstance(event, SlotChanged) and event.slot.envelope.name == DEVICE_SLOT:
            self._changed.fire()
        elif isinstance(event, RecordDeleted) and (envelope := event.record.envelope).kind == wire.WORK:
            self._db.scrub_soon()
            if envelope.author == team.key.public:  # Version 0.1.0 obeys only the author or an admin, so repeat it.
                _delete(team, envelope)

    def on_share_change(self, _: Project, former: Share | None) -> None:
        """Withdraw our work from a scope that we leave, where we would not hear that its handoff has closed."""
        for held in self._held(former) if former and former.team.is_member else ():
            if held.is_own:
                _delete(held.share.team, held.envelope)
        self._changed.fire()

    async def run(self) -> None:
        while True:
            for project in list(self._sharing.projects.values()):
                if share := self._sharing.share_of(project):
                    self._tend(project, share)
            await self._changed.wait()

    def _tend(self, project: Project, share: Share) -> None:
        for held in {held.envelope.id: held for held in self._held(share)}.values():
            envelope, sealed = held.envelope, held.sealed
            if self._is_closed(project, sealed.handoff):
                _delete(share.team, envelope)
            elif held.is_own and set(devices := _devices(share)) - sealed.keys.keys() and (opened := held.open()):
                body = wire.seal_manifest(opened[0], sealed.created, opened[1], devices)
                share.team.publish(share.scope, wire.WORK, body, id=envelope.id, expires=envelope.expires)

    def _is_closed(self, project: Project, handoff: str) -> bool:
        """Only signed cards count, since a card file on some branch must not delete anything for everyone."""
        space = project_space(project)
        if (stored := self._cards.live(space, handoff)) and stored.card.kind == FORGOTTEN:
            return True
        closing = "+space = ? AND row IN (SELECT card FROM card_links WHERE target = ? AND relation != 'links')"
        return bool(self._cards.live_where(closing, space, handoff))

    def _held(self, share: Share) -> list[Held]:
        """List the newest work last. Of one work's records, that which is sealed to this device comes last."""
        found, own = [], share.team.key.public
        for raw in self._db.column(
            "SELECT raw FROM records INDEXED BY records_by_expiry"
            " WHERE expires > 0 AND expires > ? AND kind = ? AND team = ? AND scope = ? ORDER BY +serial",
            clock.now_ms(), wire.WORK, share.team.id, share.scope,
        ):  # fmt: skip
            with suppress(PeerViolation):  # A teammate's unreadable record is skipped.
                envelope = Record.unchecked(raw).envelope
                found.append(Held(share, envelope, decode(envelope.body, wire.SealedWork)))
        return sorted(found, key=lambda held: (held.sealed.created, own in held.sealed.keys))

    def _parts(self, held: Held) -> list[bytes]:
        sql = "SELECT hash FROM records WHERE id = ? AND kind = ? AND +author = ? AND +team = ? AND +scope = ?"
        envelope = held.envelope
        return self._db.column(sql, envelope.id, wire.WORK_PART, envelope.author, envelope.team, envelope.scope)


def _devices(share: Share) -> list[bytes]:
    """List this device, and then the others that share the project."""
    team = share.team
    others = sorted(device.key for device in team.others() if team.gossip.shares(device.key, share.scope))
    return [team.key.public, *others][:WORK_DEVICES_MAX]


def _delete(team: Team, work: Envelope) -> None:
    if team.key.public not in team.gossip.replica.storage.deleters_of(work.scope, work.id):
        team.publish(work.scope, wire.WORK_END, b"", expires=work.expires, deletes=[work.id])
