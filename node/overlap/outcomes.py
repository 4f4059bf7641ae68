"""Work out what has become of an overlap that is followed. Pure.

An all-clear is given only when the other side's work can be seen and no longer conflicts.
"""

from collections.abc import Sequence
from enum import StrEnum, auto

from msgspec import Struct
from msgspec.structs import replace

from node.overlap.conflicts import Level, touching
from node.overlap.findings import Overlap
from node.overlap.followed import Followed, head_of
from node.overlap.interruptions import Action
from node.symbols.breakages import Placed
from protocol.footprints import Bridge, Change, Footprint, Hunk


class Outcome(StrEnum):
    LANDED = auto()  # Their work is in the base branch, or committed in this checkout.
    CLEARED = auto()  # One side has undone or moved its change.
    OVERTAKEN = auto()  # This side's work, or a third party's, has landed first, so they must resolve the conflict.
    UNSEEN = auto()  # Their checkout is no longer published, so nothing can be said of it.
    FIRST = auto()  # Both sides wait, and this one goes first.
    SECOND = auto()

    @property
    def is_end(self) -> bool:
        return self not in (Outcome.FIRST, Outcome.SECOND)


class Observation(Struct, frozen=True):
    """What can be seen now of a followed overlap."""

    overlap: Overlap | None  # Unless it has gone, or has become milder.
    footprint: Footprint | None  # Theirs.
    change: Change | None  # Theirs to the file, as far as this checkout does not have it.
    bridges: Sequence[Bridge]  # From their former base to the base branch, by whoever holds both.
    is_unsure: bool = False  # Both may still have their changes, but those cannot be compared now.
    has_left_branch: bool = False  # This checkout has left the branch that has its side of the conflict.
    is_offline: bool = False  # Their machine is, so what its sessions have declared is not known.


def review(followed: Followed, observed: Observation) -> Outcome | Followed:
    """Return how the overlap has ended, or else how it looks now."""
    former, overlap, footprint = followed.theirs, observed.overlap, observed.footprint
    if former is None:
        if overlap or observed.is_offline:
            return followed
        return Outcome.UNSEEN if footprint is None else Outcome.CLEARED
    steps = [step for bridge in observed.bridges for step in bridge.changes if step.path == former.path]
    left = observed.change and what_is_left(former, observed.change)
    if not overlap and any(_contains(step, former) or (not left and _replaces(step, former)) for step in steps):
        return Outcome.LANDED
    if footprint is None:
        return Outcome.UNSEEN
    if footprint.is_partial and not observed.change:
        return followed
    if followed.is_here:
        has_committed = head_of(footprint) != followed.base
        return _updated(followed, left, footprint) if left else Outcome.LANDED if has_committed else Outcome.CLEARED
    if left and is_beside(followed, overlap):
        return _updated(followed, left, footprint)
    if observed.has_left_branch and not overlap:
        return followed
    if overlap:
        if followed.action is Action.DISMISS:
            return replace(_updated(followed, left or former, footprint), is_made=True)
        has_gone_ahead = followed.action is Action.WAIT and not followed.is_made
        followed = replace(followed, is_made=True, action=None if has_gone_ahead else followed.action)
        return _updated(followed, overlap.contested, footprint)
    if left and not followed.is_made:
        return _updated(followed, left, footprint)
    if left and any(_replaces(step, left) for step in steps):
        return Outcome.OVERTAKEN
    if observed.is_unsure and followed.level is Level.CONFLICT:
        return followed
    if observed.change:  # On another base their hunks can be recognised only by their text, which they may have edited.
        return Outcome.CLEARED if followed.is_made or observed.change.base == former.base else followed
    if footprint.branch != followed.branch:  # The work may still be on its branch, and land from there.
        return followed
    # A node of version 0.1.0 sends no bridge. If the work has gone just as its base moved, it is in that base.
    return Outcome.LANDED if footprint.base != followed.base and not observed.bridges else Outcome.CLEARED


def is_beside(followed: Followed, overlap: Overlap | None) -> bool:
    """Whether the file now conflicts only in other lines than those of a paused edit, which is still unmade."""
    if followed.is_made or not (overlap and followed.theirs and overlap.contested):
        return False
    return what_is_left(followed.theirs, overlap.contested) is None


def what_is_left(former: Change, now: Change) -> Change | None:
    """Find a change's contested hunks in its present state: by their place, or on another base by their text."""
    if former.symbols:
        wanted = {(each.role, each.definition, each.name) for each in former.symbols}
        symbols = tuple(each for each in now.symbols if (each.role, each.definition, each.name) in wanted)[:1]
        return replace(now, hunks=Placed(now, symbols[0]).hunks, reformatted=(), symbols=symbols) if symbols else None
    now = replace(now, symbols=())
    if not (former.hunks and now.hunks):
        return replace(now, hunks=(), reformatted=())
    if former.base == now.base:
        hunks = touching(now.hunks, former.hunks)
    else:
        texts = set(map(_text, former.hunks))
        hunks = [hunk for hunk in now.hunks if _text(hunk) in texts]
    return replace(now, hunks=tuple(hunks), reformatted=()) if hunks else None


def _updated(followed: Followed, theirs: Change | None, footprint: Footprint) -> Followed:
    base = head_of(footprint) if followed.is_here else footprint.base
    return replace(followed, theirs=theirs, base=base, branch=footprint.branch)


def _contains(step: Change, work: Change) -> bool:
    texts = set(map(_text, step.hunks))
    return step.result == work.result or (bool(work.hunks) and all(_text(hunk) in texts for hunk in work.hunks))


def _replaces(step: Change, work: Change) -> bool:
    """Whether the base branch has changed the same lines, as it has when work was revised before it landed."""
    return step.base == work.base and not (work.hunks and step.hunks and not touching(work.hunks, step.hunks))


def _text(hunk: Hunk) -> tuple[int, bytes]:
    return hunk.end - hunk.start, hunk.mark
