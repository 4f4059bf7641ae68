"""Take in the notes and receipts that gossip brings, and send receipts of our own."""

import trio

from node.base import clock
from node.base.masking import mask_secrets
from node.notes.delivery import Delivery
from node.notes.ledger import EVERYONE, THIS_DEVICE, Ledger, Note, Recipient, State
from node.projects.sharing import Project, Sharing
from node.store.database import Database, Row
from node.teams.team import ME, Team
from protocol import notes as wire
from protocol.codec import convert, decode, encode
from protocol.errors import PeerViolation
from protocol.records import Envelope, Record

# Lets a waiting agent get the note, so that one receipt covers delivered and shown. Every node checks and stores
# every receipt, so in a large team those of the first readers would otherwise hold up the note to the last.
RECEIPT_DELAY_S = 0.2
RECEIPTS_AT_ONCE = 200  # About 40 ms of signing, after which other tasks may run.


class Receiving:
    def __init__(self, db: Database, ledger: Ledger, delivery: Delivery, sharing: Sharing) -> None:
        self._db = db
        self._ledger = ledger
        self._delivery = delivery
        self._sharing = sharing

    async def send_receipts(self) -> None:
        """Send receipts as they fall due."""
        while True:
            await self.send_due_receipts()
            await self._delivery.progressed.wait()
            await trio.sleep(RECEIPT_DELAY_S)

    async def send_due_receipts(self) -> None:
        """Each goes only after the state that it reports is on disk."""
        while due := self._due_receipts():
            await self._db.durable()
            with self._db.transaction():
                for id, project, team, never_left, state, expires in due:
                    share = self._sharing.share_of(self._sharing.projects[project])
                    if share and share.team.id == team and not never_left:
                        receipt = convert({"note": id, "state": State(state).name.lower()}, wire.Receipt)
                        share.team.publish(share.scope, wire.RECEIPT, encode(receipt), expires=expires)
                    self._db.run("UPDATE notes SET receipted = ? WHERE id = ?", state, id)

    def _due_receipts(self) -> list[Row]:
        shared = [id for id, project in self._sharing.projects.items() if self._sharing.share_of(project)]
        return self._db.rows(
            "SELECT id, project, team, issued IS NULL AND from_device = ?, handled, expires"
            " FROM notes INDEXED BY notes_to_receipt WHERE receipted < handled"
            " AND project IN (SELECT value FROM json_each(?)) LIMIT ?",
            THIS_DEVICE, str(shared), RECEIPTS_AT_ONCE,
        )  # fmt: skip

    def take_note(self, team: Team, record: Record) -> None:
        envelope = record.envelope
        if (project := self._sharing.project_at(envelope.scope)) is None:
            return
        if self._ledger.get(envelope.id) is None:
            self._add_note(team, project, envelope)
        elif envelope.author != team.key.public:  # It was sent again, so our receipt may not have arrived.
            self._db.run("UPDATE notes SET receipted = 0 WHERE id = ?", envelope.id)
            self._delivery.progressed.fire()

    def take_receipt(self, team: Team, record: Record) -> None:
        if self._sharing.project_at((envelope := record.envelope).scope) is None:
            return
        receipt, person = decode(envelope.body, wire.Receipt), team.person_of(envelope.author)
        self._ledger.advance(receipt.note, person, State[receipt.state.upper()], envelope.expires)
        if person == ME and (note := self._ledger.get(receipt.note)):
            self._delivery.withdraw_if_seen(note)

    def _add_note(self, team: Team, project: Project, envelope: Envelope) -> None:
        sealed = envelope.kind == wire.SEALED_NOTE
        body = wire.open_note(envelope.body, team.key) if sealed else decode(envelope.body, wire.Note)
        if body is None:
            return
        if (body.id, body.author) != (envelope.id, envelope.author) or not body.recipients or not envelope.expires:
            raise PeerViolation("a note does not match its envelope")
        author = team.person_of(envelope.author)
        persons = {team.local_person(recipient.person): recipient.previous for recipient in body.recipients}
        if author != ME and ME not in persons:
            return
        recipients = [Recipient(person, team.label(person), previous) for person, previous in persons.items()]
        note = Note(
            id=body.id,
            project=project.id,
            team=team.id,
            from_person=author,
            from_device=THIS_DEVICE if envelope.author == team.key.public else envelope.author,
            from_session=body.from_session,
            sender=_address(team.label(author), body.from_session),
            to_session=body.to_session,
            addressee=_address(recipients[0].name, body.to_session) if sealed else EVERYONE,
            text=mask_secrets(body.text)[0],  # The sender's version may know fewer kinds of secret.
            reply_to=body.reply_to,
            sent=body.sent,
            arrived=clock.now_ms(),
            expires=envelope.expires,
        )
        self._ledger.add(note, recipients)
        if ME in persons:
            self._delivery.accept(project, note)


def _address(person: str, session: str | None) -> str:
    return f"{person}/{session}" if session else person
