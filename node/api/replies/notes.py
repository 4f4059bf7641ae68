"""Replies about notes."""

from typing import TypedDict

Note = TypedDict("Note", {"id": str, "from": str, "to": str, "text": str, "sent": str, "reply_to": str | None})
Sent = TypedDict("Sent", {"id": str, "state": str, "to": str, "agent": str | None, "remarks": list[str]})
Recipient = TypedDict("Recipient", {"person": str, "state": str})
Muting = TypedDict("Muting", {"person": str, "team": str, "muted": bool})


class ReceivedNote(Note):
    state: str
    muted: bool


class SentNote(Note):
    state: str
    recipients: list[Recipient]
