"""Letters: a device's own records and slots, sealed to one teammate and left at a relay.

A letter needs no signature, because all that it holds is signed by its sender.
"""

from typing import Annotated

from msgspec import Meta

from protocol import notes
from protocol.codec import Bytes32, Millis, Value, decode, encode
from protocol.entries import ENTRY_KINDS, Admission, Entry, Removal
from protocol.errors import PeerViolation
from protocol.grants import read_pass
from protocol.keys import DeviceKey, seal
from protocol.limits import CHAIN_MAX_ENTRIES
from protocol.records import Record
from protocol.replica import Replica
from protocol.scopes import Scope


class Letter(Value, frozen=True):
    sender: Bytes32
    chain: Annotated[tuple[bytes, ...], Meta(max_length=CHAIN_MAX_ENTRIES)]  # The recipient may not know the sender.
    scope: Scope
    records: tuple[bytes, ...] = ()
    slots: tuple[tuple[bytes, Millis], ...] = ()  # Each with its age.
    guest_pass: bytes = b""

    def sealed_to(self, device: bytes) -> bytes:
        return seal(device, encode(self))


def open_letter(box: bytes, key: DeviceKey) -> Letter:
    return decode(key.unseal(box), Letter)


def concerns(record: Record, device: bytes, replica: Replica) -> bool:
    """Whether to mail a record to this device. Records that do not concern it wait for a link."""
    roster, envelope = replica.roster, record.envelope
    if device not in roster.members:
        entry = roster.entries.get(record.hash)
        return entry is not None and isinstance(entry.body, Removal) and entry.body.device == device
    try:
        if envelope.kind == notes.SEALED_NOTE:
            return device in decode(envelope.body, notes.SealedNote).keys
        if envelope.kind == notes.RECEIPT:
            note = replica.storage.records_with_id(envelope.scope, decode(envelope.body, notes.Receipt).note)
            authors = {envelope.author, *(each.envelope.author for each in note)}
            return roster.members[device].person in {roster.ever_admitted[author].person for author in authors}
    except PeerViolation:
        return False
    return True


def credentials_in(letter: Letter, replica: Replica) -> tuple[list[Entry], list[Record]]:
    """Return the entries and the pass that show a letter's sender to be a member or a guest, if we lack any."""
    roster, grants = replica.roster, replica.grants
    if letter.sender in roster.members:
        return [], []
    entries = [Entry.verified(raw, roster.team_id) for raw in letter.chain]
    if not all(isinstance(entry.body, Admission) for entry in entries):
        raise PeerViolation("the sender is not a member: a chain holds admissions only")
    if grants.may_contest(letter.sender, roster):
        records = (Record.verified(raw, roster.team_id) for raw in letter.records)
        own = (Entry.of(r) for r in records if r.envelope.kind in ENTRY_KINDS and r.envelope.author == letter.sender)
        entries += (entry for entry in own if isinstance(entry.body, Removal))
    if letter.guest_pass:
        guest = read_pass(Record.verified(letter.guest_pass, roster.team_id))
        if guest.key == letter.sender and grants.trusts(guest, roster.merged(entries)):
            return entries, [guest.record]
    elif letter.sender in roster.merged(entries).members:
        return entries, []
    raise PeerViolation("the sender is not a member")
