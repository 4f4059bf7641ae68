"""The messages of the handshake. `handshake` gives their order."""

from typing import Annotated

from msgspec import Meta

from protocol.codec import Bytes16, Bytes32, Bytes64, Count, Label, Millis, Name, Value
from protocol.limits import CHAIN_MAX_ENTRIES, COUNTER_REMOVALS_MAX


class Hello(Value, frozen=True, tag="hello"):
    versions: tuple[Count, ...]
    key: Bytes32
    nonce: Bytes32
    invite: Bytes16 | None = None


class Challenge(Value, frozen=True, tag="challenge"):
    version: Count
    nonce: Bytes32


class Proof(Value, frozen=True, tag="proof"):
    mac: Bytes32
    signature: bytes = b""  # The dialer's; the listener's key has signed the TLS handshake.


class Credentials(Value, frozen=True, tag="credentials"):
    chain: Annotated[tuple[bytes, ...], Meta(max_length=CHAIN_MAX_ENTRIES)]
    roster: Bytes32
    clock: Millis
    instance: Bytes16 | None = None  # Random for each run, which tells a cloned machine from its original.
    guest_pass: bytes = b""  # For a guest, whose chain is that of the member who let it in.
    knows_guests: bool = False
    # Removals of admins, in case one of those admins has removed the sender at the same time.
    removals: Annotated[tuple[bytes, ...], Meta(max_length=COUNTER_REMOVALS_MAX)] = ()


class Entries(Value, frozen=True, tag="entries"):
    entries: tuple[bytes, ...]
    more: bool = False


class Join(Value, frozen=True, tag="join"):
    consent: Bytes64
    person_name: Name
    device_name: Name
    signature: bytes = b""  # By the invite's key, which members do not have.


class Welcome(Value, frozen=True, tag="welcome"):
    secret: Bytes32
    room: Bytes16 | None = None
    guest_pass: bytes = b""


class Refusal(Value, frozen=True, tag="refusal"):
    reason: Label  # version, stranger, removed, full, or invite- and unknown, used, expired or revoked.
    versions: tuple[Count, ...] = ()
    removals: tuple[bytes, ...] = ()


Greeting = Hello | Challenge | Proof | Credentials | Entries | Join | Welcome | Refusal
