"""What the dashboard draws of a project's contested files: a lane for each party, with the lines that it changes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

import trio
from msgspec import Struct

from node.base.text import as_utf8
from node.footprints.tracked import Tracked
from node.footprints.tracker import Footprints
from node.git.checkouts import Checkout
from node.git.scratch import FILE_MAX_BYTES
from node.overlap.conflicts import Level, own_lines
from node.overlap.findings import Overlap
from node.overlap.line_mapping import in_my_lines
from node.overlap.service import Overlaps
from node.projects.service import Place, Projects
from node.sessions.presence import Presence
from node.sessions.service import Sessions
from protocol.footprints import Change, Hunk

FILES_MAX = 100
LANES_MAX = 12  # Beside our own, the worst first.
NEARBY_MAX = 50
LISTED_MAX = 100  # Of dismissed overlaps, and of those that have no lines to draw.

Json = dict[str, object]
Mirrored = dict[str, Overlap]  # By an overlap's id: the same one, as the other checkout on this machine has it.


class OverlapView(Struct):
    projects: Projects
    sessions: Sessions
    presence: Presence
    footprints: Footprints
    overlaps: Overlaps

    async def describe(self, place: Place) -> Json:
        checkouts = sorted(self.footprints.in_project(place.project), key=lambda t: t.place.checkout != place.checkout)
        files: list[tuple[Tracked, list[Overlap]]] = []
        nearby: dict[tuple[str, str], None] = {}
        drawn: dict[tuple[object, object, str], Overlap] = {}
        mirrors: Mirrored = {}
        dismissed: dict[str, Overlap] = {}
        undrawn: dict[str, Overlap] = {}
        for tracked in checkouts:
            dismissed |= {each.id: each for each in self.overlaps.of_checkout(tracked.place, dismissed=True)}
            by_path: dict[str, dict[str, Overlap]] = defaultdict(dict)
            for overlap in self.overlaps.of_checkout(tracked.place):
                if overlap.level is Level.FOLDER:
                    nearby[overlap.path, overlap.person_name] = None
                elif overlap.path and not overlap.is_pending:
                    by_path[overlap.path].setdefault(overlap.id, overlap)
                elif overlap.same_task or overlap.level is Level.CONFLICT:
                    undrawn.setdefault(overlap.id, overlap)
            here = tracked.place.checkout
            for path, by_id in by_path.items():
                mirrored = {o.id: first for o in by_id.values() if (first := drawn.get((_other_side(o), here, path)))}
                mirrors |= {first.id: by_id[id] for id, first in mirrored.items()}
                mirrors |= mirrored
                if len(mirrored) < len(by_id):  # Otherwise each overlap is already drawn from its other side.
                    files.append((tracked, list(by_id.values())))
                    drawn |= {(here, _other_side(o), path): o for o in by_id.values()}
            await trio.lowlevel.checkpoint()
        files.sort(key=lambda file: (-file[1][0].level, file[1][0].path))
        return {
            "files": [await self._file(tracked, overlaps, mirrors) for tracked, overlaps in files[:FILES_MAX]],
            "left_out": max(0, len(files) - FILES_MAX),
            "nearby": [{"path": path, "person": person} for path, person in list(nearby)[:NEARBY_MAX]],
            "dismissed": list(map(_listed, list(dismissed.values())[:LISTED_MAX])),
            "undrawn": list(map(_listed, list(undrawn.values())[:LISTED_MAX])),
            "checkouts": len(checkouts),
            "is_off": place.project.off or self.projects.settings_at(place).overlap == "off",
            "problems": list(dict.fromkeys(spot for tracked in checkouts for spot in tracked.blind_spots)),
        }

    async def _file(self, tracked: Tracked, overlaps: list[Overlap], mirrors: Mirrored) -> Json:
        """Describe one file of one checkout, from its overlaps, which come with the worst first."""
        place, path, footprint = tracked.place, overlaps[0].path, tracked.footprint
        changes = (*(o.verdict.mine for o in overlaps if o.verdict), *(footprint.changes if footprint else ()))
        mine = next((change for change in changes if change.path == path), None)
        conflicts = [o.verdict for o in overlaps if o.verdict and o.level is Level.CONFLICT]
        clashing = {lines for verdict in conflicts for lines in verdict.lines}
        sessions = [s for s in self.sessions.in_project(place.project) if s.checkout == place.checkout]
        session = max(sessions, key=lambda s: (path in (*s.files, *s.edited), s.active), default=None)
        own = {
            "person": self.presence.own_name(place.project),
            "session": self.presence.address(session) if session else None,
            "branch": (footprint.branch or None) if footprint else None,
            "intent": (session.intent or None) if session else None,
            "change": _kind(mine),
            "ranges": [_range(lines, lines in clashing) for lines in (own_lines(mine, mine.hunks) if mine else ())],
        }
        lanes = [self._lane(overlap, mirrors.get(overlap.id)) for overlap in overlaps[:LANES_MAX]]
        file = place.checkout.root / path
        return {
            "path": path,
            "folder": as_utf8(place.checkout.root),
            "level": overlaps[0].level.name.lower(),
            "length": await trio.to_thread.run_sync(_length, file) if mine else None,
            "own": own,
            "others": lanes,
            "left_out": len(overlaps) - len(lanes),
        }

    def _lane(self, overlap: Overlap, mirror: Overlap | None) -> Json:
        peer, other, verdict, theirs = overlap.peer, overlap.other_work, overlap.verdict, overlap.their_change
        placed = None
        if verdict and other:
            steps = self.overlaps.comparison(overlap.place, other.where, other).steps(overlap.path, verdict.mine.origin)
            placed = in_my_lines(verdict.mine, verdict.theirs, steps)
        if theirs and theirs.path != overlap.path and verdict and (verdict.broken or verdict.crossing):
            ranges = []  # Their lines are in another file.
        elif overlap.needs_pull:
            ranges = [_range(lines, True) for lines in overlap.lines]
        elif placed is not None and verdict:
            ranges = _ranges(placed.items(), verdict.their_hunks)
        else:
            ranges = _ranges(zip(theirs.hunks, own_lines(theirs, theirs.hunks), strict=True), ()) if theirs else []
        return {
            "id": overlap.id,
            "level": overlap.level.name.lower(),
            "person": overlap.person_name,
            "session": peer.address if peer else None,
            "branch": overlap.branch or None,
            "intent": (peer.state.intent or None) if peer else None,
            "online": other.is_online if other else True,
            "folder": as_utf8(other.where.root) if other and isinstance(other.where, Checkout) else None,
            "change": "merged" if overlap.needs_pull else _kind(theirs),
            "ranges": ranges,
            "translated": placed is not None or overlap.needs_pull,  # If not, the lines are their copy's.
            "kind": overlap.kind,
            "why": overlap.why or None,
            "symbol": _symbol(overlap),
            "in_branch": overlap.is_in_branch,
            "state": overlap.state if other else None,
            "can_be_told": not overlap.has_nobody_to_tell,
            "dormant": overlap.is_dormant,
            "action": overlap.action,
            "their_action": overlap.their_action,
            "apart": bool(verdict and verdict.is_apart),
            "twin": {"id": mirror.id, "folder": as_utf8(mirror.place.checkout.root)} if mirror else None,
        }


def _listed(overlap: Overlap) -> Json:
    return {
        "id": overlap.id,
        "folder": as_utf8(overlap.place.checkout.root),
        "path": overlap.path,
        "level": overlap.level.name.lower(),
        "kind": overlap.kind,
        "why": overlap.why or None,
        "with": None if overlap.needs_pull else overlap.address,
    }


def _symbol(overlap: Overlap) -> Json | None:
    """The name that breaks, with the place of each side's end in that side's own copy."""
    if not (broken := overlap.verdict and overlap.verdict.broken):
        return None
    mine, theirs = ({"path": end.change.path, "line": end.symbol.line} for end in (broken.mine, broken.theirs))
    return {"name": overlap.symbol, "how": broken.how.name.lower(), "mine": mine, "theirs": theirs}


def _other_side(overlap: Overlap) -> object:
    return overlap.other_work.where if overlap.other_work and not overlap.needs_pull else None


def _ranges(placed: Iterable[tuple[Hunk, tuple[int, int]]], clashing: Collection[Hunk]) -> list[Json]:
    clashes = set(clashing)
    return [_range(lines, hunk in clashes) for hunk, lines in placed]


def _range(lines: tuple[int, int], clashes: bool) -> Json:
    return {"first": lines[0], "last": lines[1], "clashes": clashes}


def _kind(change: Change | None) -> str:
    if change is None:
        return "planned"
    if not (change.base and change.result):
        return "added" if change.result else "deleted"
    return "renamed" if change.old_path and not change.hunks else change.form


def _length(file: Path) -> int | None:
    try:
        if file.is_symlink() or not file.is_file() or file.stat().st_size > FILE_MAX_BYTES:
            return None
        data = file.read_bytes()
    except OSError:
        return None
    return data.count(b"\n") + (data[-1:] not in (b"", b"\n"))
