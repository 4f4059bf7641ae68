"""What must hold at every moment, checked as things happen. It also keeps the trace that a replay must match."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import trio

from protocol.codec import encode
from protocol.replica import RecordAdded, SlotChanged

NEWS = tuple(encode("type") + encode(tag) for tag in ("push", "have", "want"))


@dataclass(frozen=True)
class Written:
    """A note or a card as its author wrote it. Its text is unique."""

    text: str
    scope: bytes
    readers: frozenset | None = None  # The persons who may read it, unless all in its scope may.


class Witness:
    def __init__(self, *, verbose):
        self.devices = {}  # By key.
        self.written = {}  # By text.
        self.forged = set()  # Records, slots, and the frames that carry them.
        self.private_scopes = set()
        self.shown_to = set()  # Each a person and a note's id.
        self.counts = Counter()
        self.last_news = 0.0
        self.trace = hashlib.sha256()
        self._verbose = verbose

    def log(self, what, *details):
        self.counts[what] += 1
        line = " ".join([f"{trio.current_time():7.2f}", what, *map(str, details)])
        self.trace.update(line.encode())
        if self._verbose:
            print(line)

    def watch(self, device):
        device.teams.on_event.append(lambda _, event: self._on_event(device, event))
        device.ledger.on_add.append(lambda note: self._on_text(device, note.text))
        device.memory.cards.on_live.append(lambda _, card, __: card.text and self._on_text(device, card.text))

    def on_frame(self, sender, receiver, frame):
        self.counts["frame"] += 1
        self.trace.update(frame)
        if any(tag in frame for tag in NEWS):
            self.last_news = trio.current_time()
            self._require_entitled(receiver, frame)

    def on_arrival(self, frame):
        if any(tag in frame for tag in NEWS):  # It may have been delayed, and its receipt is yet to go out.
            self.last_news = trio.current_time()

    def on_letter(self, to, box):
        self.counts["letter"] += 1
        self.trace.update(box)
        self.last_news = trio.current_time()
        self._require_entitled(self.devices[to], self.devices[to].key.unseal(box))

    def on_violation(self, sender, receiver, frame, error):
        is_removed = sender.key.public not in receiver.team.roster.members
        assert frame in self.forged or is_removed, f"{receiver} refused an honest frame of {sender}: {error}"

    def on_shown(self, device, note):
        self.log("shown", device, note.text)
        assert note.id not in device.shown, f"{device} shows {note.text} twice"
        self.last_news = trio.current_time()  # Its receipt is yet to go out.
        device.shown.add(note.id)
        self.shown_to.add((device.person, note.id))

    def _require_entitled(self, receiver, data):
        for scope in self.private_scopes.difference(receiver.entitlement()):
            assert scope not in data, f"data of a scope that {receiver} does not share is sent to it"

    def _on_event(self, device, event):
        if isinstance(event, RecordAdded | SlotChanged):
            item = event.record if isinstance(event, RecordAdded) else event.slot
            assert item.raw not in self.forged, f"{device} accepted a forgery"

    def _on_text(self, device, text):
        assert text in self.written, f"{device} holds {text!r}, which nobody wrote"
        written = self.written[text]
        assert written.scope in device.entitlement(), f"{device} holds {text}, of a scope that it does not share"
        assert written.readers is None or device.person in written.readers, f"{device} can read {text}"
