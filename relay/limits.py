"""What one client may cost. Devices need not know these, unlike those in `protocol.limits`."""

from dataclasses import dataclass

from protocol.limits import LETTER_MAX_BYTES, STREAM_WINDOW_BYTES

MB = 1024 * 1024

OPENING_TIMEOUT_S = 10  # For TLS and HTTP.
LOGIN_TIMEOUT_S = 10
SILENCE_S = 65  # Devices ping every 20 s.
BYE_TIMEOUT_S = 2  # How long a Bye may take to be sent.

STRANGER_MAX_BYTES = 32 * 1024  # The HTTP request and the login together.
STRANGER_MAX_FRAMES = 16
MESSAGE_MAX_BYTES = LETTER_MAX_BYTES + 1024
UNREAD_MAX_FRAMES = 4  # With more waiting, the socket is not read.

FRAME_COST_BYTES = 2048  # Added to each frame's size in the rate, since small frames cost time too.
BURST_S = 4  # A rested connection may send this many seconds' worth at once.
WRITE_BYTES = 64 * 1024  # A device that takes less than this within `stall_s` has stopped reading.

PAIR_QUEUE_MAX_BYTES = 8 * STREAM_WINDOW_BYTES  # A few streams, even if their packets are tiny.
PACKET_QUEUE_MAX_BYTES = 16 * MB  # From all senders to one device.
OWN_QUEUE_MAX_BYTES = 8 * MB  # The relay's own messages to one device: mail, answers and news of the room.
ALL_QUEUES_MAX_BYTES = 512 * MB  # Beyond this total, each device's queue holds one stream window at most.
QUEUED_COST_BYTES = 128  # Added to each queued message, for its bookkeeping.
CUTS_QUEUED_MAX = 64  # Streams of one pair whose closing waits in the queue.

JOBS_MAX = 256  # What one device may have waiting for the disk, before its socket is left unread.
JOBS_MAX_BYTES = 4 * MB
COMMIT_MAX_JOBS = 1024
FAILURE_PAUSE_S = 0.5  # After a commit fails, because fetches are tried again at once.
MAIL_WINDOW = 64  # Sent and not acknowledged.
MAIL_WINDOW_BYTES = MB  # The letter that crosses this is still sent.

ROW_COST_BYTES = 512  # Added to each letter and list, so that the quotas bound their number too.
SENDER_SHARE = 1 / 2  # Of a mailbox, and of a room.
STRANGERS_SHARE = 1 / 16  # Of a mailbox, for all keys that its list does not name.
LISTS_SHARE = 1 / 8  # Allow lists get this much on top of the room's quota and the total.
LIST_LIFETIME_MS = 365 * 86_400_000  # Since the device last sent it.
SWEEP_S = 600
SWEEP_MAX_ROWS = 1000  # In one commit.

# With a shared store.
STORE_TIMEOUT_S = 5  # A store that takes longer to connect or to answer counts as lost.
STORE_RETRY_S = 0.25
HEARTBEAT_S = 1
LEASE_MS = 10_000  # The devices of a relay with no heartbeat for this long are logged out. Outlasts the timeout.
LOG_OUT_MAX_DEVICES = 500  # In one operation, because the store does nothing else meanwhile.
STORE_BATCH_MAX_JOBS = 64
STORE_UNANSWERED_MAX_BYTES = 4 * MB  # With more packets on their way to the store, their senders are not read.


@dataclass(frozen=True, slots=True)
class Limits:
    """The limits that an operator can set."""

    max_connections: int = 10_000
    max_rooms: int = 5_000
    max_devices: int = 256
    rate_mb: int = 8
    stall_s: int = 30
    mailbox_mb: int = 64
    room_mb: int = 512
    storage_mb: int = 4096
