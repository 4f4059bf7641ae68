"""Find where one checkout's work meets a neighbour's: by footprints where there are any, else by what was said."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from node.footprints.exchange import OtherWork
from node.footprints.visible import preference
from node.overlap.comparison import overtaken
from node.overlap.conflicts import Level
from node.overlap.findings import Neighbour, Overlap, overlap_id, subject_of, symbol_of
from node.overlap.interruptions import Kind
from node.overlap.kinds import is_changelog, kind_of
from node.projects.service import Place
from node.sessions.presence import PeerSession
from node.sessions.service import Session
from node.symbols.describing import Names
from node.syntax.patterns import covers, shared_paths
from protocol.footprints import DORMANT_MS


def same_files(session: Session | None, place: Place, neighbour: Neighbour) -> Iterator[Overlap]:
    comparison = neighbour.comparison
    yield from (neighbour.overlap(place, verdict) for verdict in comparison.all_verdicts)
    declared = session.files if session else ()
    claimed = (*declared, *session.edited) if session and neighbour.where not in session.visited else declared

    def is_unreported(path: str, their_files: Sequence[str]) -> bool:
        """Skip a file that has a verdict. If both sides share its change, report it only if one declares it."""
        if path in comparison.shared_paths:
            return any(covers(file, path) for file in (*declared, *their_files))
        return path not in comparison.verdicts

    def overlap(path: str, peer: PeerSession | None) -> Overlap:
        in_ours = peer and neighbour.where == place.checkout
        id = overlap_id(place, path, peer.address if peer and in_ours else neighbour.where)
        change, mine = next(iter(comparison.their_changes(path)), None), comparison.my_changes.get(path)
        touched = mine.touched if mine and not any(covers(file, path) for file in declared) else 0
        kind, other = Kind.CHANGELOG if is_changelog(path) else Kind.LINES, neighbour.other_work
        return Overlap(id, place, path, Level.FILE, peer, other, None, change, kind=kind, touched=touched)

    named = set()
    for peer in neighbour.peer_sessions:
        for path in sorted({*_shared(claimed, peer.files), *_shared(comparison.my_paths, peer.files)}):
            if is_unreported(path, peer.state.files):
                named.add(path)
                yield overlap(path, peer)
    for path in _shared(claimed, comparison.their_paths):
        if path not in named and is_unreported(path, ()):
            yield overlap(path, neighbour.session_for(path))


def same_folders(session: Session | None, place: Place, neighbour: Neighbour) -> Iterator[Overlap]:
    comparison = neighbour.comparison
    mine = _folders(comparison.my_paths) | _folders((*session.files, *session.edited) if session else ())
    if (other := neighbour.other_work) and other.is_branch:  # Among many branches, one always shares a folder.
        return
    is_dormant = other and all(other.age(change) >= DORMANT_MS for change in other.footprint.changes)
    changed = () if is_dormant else comparison.their_paths
    theirs = _folders(changed).union(*(_folders(peer.files) for peer in neighbour.peer_sessions))
    if both := mine & theirs:
        both -= _folders((*comparison.shared_paths, *(o.path for o in same_files(session, place, neighbour))))
    for folder in sorted(both):
        overlap = Overlap(overlap_id(place, f"{folder}/", neighbour.where), place, folder, Level.FOLDER)
        yield replace(overlap, peer=neighbour.session_for(folder), other_work=neighbour.other_work)


def pulls(place: Place, own: OtherWork, others: Iterable[OtherWork], names: Names) -> Iterable[Overlap]:
    """The files in which a newer base branch, which this clone or another holds, conflicts with our work."""
    found = {}
    for holder in (*others, own):
        for verdict in overtaken(own.footprint, holder.footprint):
            subject = subject_of(verdict.path, verdict.level, symbol := symbol_of(verdict, names))
            found[subject] = Overlap(
                overlap_id(place, subject, "pull"), place, verdict.path, Level.CONFLICT, other_work=holder,
                verdict=verdict if verdict.crossing or verdict.broken else None, lines=verdict.lines,
                kind=kind_of(verdict),
                needs_pull=True, touched=verdict.mine.touched, base_branch=own.footprint.base_branch,
                symbol=symbol,
            )  # fmt: skip
    return found.values()


def without_repeats(overlaps: list[Overlap]) -> list[Overlap]:
    """Leave out what is also seen elsewhere: in a branch's pushed copy, or in a branch that is stacked on it."""

    def rank(overlap: Overlap) -> tuple[object, ...]:
        other = overlap.other_work
        facts = (not other.is_online, len(other.footprint.commits), preference(other)) if other else (False, 0)
        return -overlap.level, overlap.is_dormant, *facts

    by_path: dict[str, list[Overlap]] = defaultdict(list)
    for overlap in sorted(overlaps, key=rank) if any(each.is_in_branch for each in overlaps) else overlaps:
        if not any(_repeats(overlap, earlier) for earlier in by_path[overlap.subject]):
            by_path[overlap.subject].append(overlap)
    kept = {id(overlap) for group in by_path.values() for overlap in group}
    return [overlap for overlap in overlaps if id(overlap) in kept]


def _repeats(overlap: Overlap, earlier: Overlap) -> bool:
    one, other = overlap.other_work, earlier.other_work
    if not (one and other and (one.is_branch or other.is_branch)) or overlap.needs_pull or earlier.needs_pull:
        return False
    if one.id == other.id:
        return False
    is_related = one.footprint.shared_commit(other.footprint) is not None
    if one.footprint.branch == other.footprint.branch and (is_related or one.remote or other.remote):
        return True
    return is_related and {h.mark for h in overlap.their_hunks} <= {h.mark for h in earlier.their_hunks}


def _shared(mine: Sequence[str], theirs: Sequence[str]) -> list[str]:
    return shared_paths(mine, theirs) if mine and theirs else []


def _folders(paths: tuple[str, ...]) -> frozenset[str]:
    """Return these paths' parent folders, leaving out the repository's root."""
    return frozenset(path.rpartition("/")[0] for path in paths) - {"", "**"}
