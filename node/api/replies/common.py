"""What all replies share: the form of a time, and the type of a reply for the dashboard."""

from datetime import UTC, datetime

LAST_INSTANT_MS = 253_402_300_799_000  # The end of the year 9999.


def instant(ms: int) -> str:
    moment = datetime.fromtimestamp(min(ms, LAST_INSTANT_MS) / 1000, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


# A reply that only the dashboard's JavaScript reads, so that no Python type could check its reader.
ForPage = dict[str, object]
