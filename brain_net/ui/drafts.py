"""Keep what a person has typed and not sent, in one private file for each form.

A browser's own storage would not do: it is kept by port, and each launch of the dashboard has another.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from node.base.errors import BrainNetError
from node.base.files import write_atomically


class Draft(msgspec.Struct):
    key: str  # The page's name for a form in a project.
    fields: dict[str, str] | None  # None discards the draft.
    format: int = 1


def read_drafts(folder: Path) -> list[Draft]:
    """A file that cannot be read is skipped, so that it does not keep the page from opening."""
    drafts = []
    for file in folder.glob("*.json"):
        with suppress(OSError, ValueError):
            drafts.append(msgspec.json.decode(file.read_bytes(), type=Draft))
    return drafts


def save_draft(folder: Path, draft: Draft) -> None:
    file = folder / f"{hashlib.sha256(draft.key.encode()).hexdigest()}.json"
    try:
        if draft.fields is None:
            file.unlink(missing_ok=True)
        else:
            write_atomically(file, msgspec.json.encode(draft))
    except OSError as error:
        raise BrainNetError(f"The draft could not be saved in {folder}: {error.strerror}.") from None
