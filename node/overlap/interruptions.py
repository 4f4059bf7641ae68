"""Decide whether a finding pauses an agent, gets one line, or is only listed. Pure.

Each interruption costs a model's turn, and needless ones teach agents to retry without reading.
"""

from enum import Enum, StrEnum, auto

from msgspec import Struct

from node.base.settings import Settings
from node.overlap.conflicts import Level
from protocol.footprints import DORMANT_MS
from protocol.presence import DAY_MS

RECENT_MS = DAY_MS


class Kind(StrEnum):
    LINES = auto()
    FORMATTING = auto()  # One side has only reformatted the contested lines.
    CHANGELOG = auto()  # Both add entries to a changelog or a like file.
    TREE = auto()  # A moved folder, a file against a folder, or names that differ in case.
    SEQUENCE = auto()  # Two new files take one number, or follow one revision.
    SYMBOL = auto()  # One side removes or changes what the other newly uses, or both add or change one definition.
    TASK = auto()  # Both say that they do the same work.

    @property
    def is_routine(self) -> bool:
        """Whether resolving it needs no thought."""
        return self in (Kind.FORMATTING, Kind.CHANGELOG)


class Action(StrEnum):
    """What one side has decided to do about an overlap."""

    WAIT = auto()
    PROCEED = auto()
    DISMISS = auto()


class Interruption(Enum):
    NONE = auto()  # It is listed on request.
    LINE = auto()
    PAUSE = auto()


class Finding(Struct, frozen=True, kw_only=True):
    level: Level
    kind: Kind = Kind.LINES
    is_before_edit: bool = False  # The agent's next edit would cause it.
    is_apart: bool = False  # The changes are known to merge cleanly.
    age_ms: int = 0  # Since the other side last changed the file.
    own_age_ms: int = 0
    is_online: bool = True
    action: Action | None = None
    their_action: Action | None = None


class Heard(Struct, frozen=True, kw_only=True):
    """What a session has been told."""

    pause: bool = False  # For this file and party.
    level: int = 0  # The worst that it has been told of this file and party.
    summary: bool = False  # The one line for all findings like this: formatting, changelogs, or a `proceed`.


def interruption(finding: Finding, heard: Heard, settings: Settings) -> Interruption:
    if finding.level is Level.FOLDER or finding.action or max(finding.age_ms, finding.own_age_ms) >= DORMANT_MS:
        return Interruption.NONE
    if finding.is_apart and not (settings.mention_same_file or finding.their_action):
        return Interruption.NONE
    if finding.their_action is Action.PROCEED or finding.kind.is_routine or finding.kind is Kind.TASK:
        return Interruption.NONE if heard.summary else Interruption.LINE
    if finding.their_action is Action.WAIT and finding.level < Level.CONFLICT:  # A note has said so.
        return Interruption.NONE
    if heard.pause:
        return Interruption.NONE
    is_live = finding.is_online and finding.age_ms <= RECENT_MS
    if finding.level is Level.CONFLICT and finding.is_before_edit and is_live and settings.overlap == "pause":
        return Interruption.PAUSE
    return Interruption.LINE if finding.level > heard.level else Interruption.NONE
