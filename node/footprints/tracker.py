"""Keep the footprint of every checkout in use current, whoever changes it. While nothing changes, nothing runs."""

import logging
import math
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace

from node.base import clock
from node.base.errors import BrainNetError
from node.base.files import stamp
from node.footprints.branches import Branches
from node.footprints.clones import Clone
from node.footprints.exchange import SLOTS, FootprintExchange, OtherWork, published
from node.footprints.lineage import Lineage
from node.footprints.survey import Survey
from node.footprints.terms import Terms
from node.footprints.tracked import Tracked
from node.footprints.visible import others_work
from node.footprints.watch.watcher import Watcher
from node.footprints.worktree import written_since
from node.git.checkouts import Checkout
from node.git.jj import follow_parent
from node.git.scratch import open_scratch
from node.projects.service import Place, Projects
from node.projects.sharing import Project, Share, Sharing
from node.store.database import Database, StorageError
from node.symbols.index import SymbolIndex
from node.teams.team import Team
from protocol.footprints import Change, Concern, Footprint
from protocol.presence import DAY_MS
from protocol.replica import Event, SlotChanged

log = logging.getLogger(__name__)

TRACKED_FOR_MS = 14 * DAY_MS
USE_STEP_MS = 3_600_000  # A checkout's last use is stored no more often than this.
TRACKED_MAX = 256  # The least recently used makes room.
STAMPS_KEPT = 256  # Of one checkout's scanned files.
SCANS_AT_ONCE = 2
ATTEMPTS = 2  # A scan can fail because git was in the middle of something.
RETRY_S = 0.1
SCRATCH_FOLDER = "scratch"
NO_WORK = Footprint()


class Footprints:
    def __init__(
        self, db: Database, projects: Projects, sharing: Sharing, exchange: FootprintExchange, folder: Path
    ) -> None:
        self.watcher = Watcher()
        self.changes = 0  # How often a footprint has changed.
        # Called with a checkout's changes by path: those that it had, None at its first scan, and those it has now.
        # Last come the paths that no longer have uncommitted changes.
        self.on_paths: list[Callable[[Place, dict[str, Change] | None, dict[str, Change], set[str]], None]] = []
        self.concerns_of: Callable[[Checkout], tuple[Concern, ...]] = lambda _: ()
        self.is_loaded = False  # Whether the checkouts of earlier runs are tracked again.
        self._db = db
        self._projects = projects
        self._sharing = sharing
        self._exchange = exchange
        self._scratch = folder / SCRATCH_FOLDER
        self._tracked: dict[Checkout, Tracked] = {}
        self._clones: dict[Path, Clone] = {}
        self._nursery: trio.Nursery | None = None
        self._scanning = trio.CapacityLimiter(SCANS_AT_ONCE)
        self._scanning_branches = trio.CapacityLimiter(SCANS_AT_ONCE)

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        await trio.to_thread.run_sync(shutil.rmtree, self._scratch, True)
        async with trio.open_nursery() as self._nursery:
            self._nursery.start_soon(self.watcher.run)
            for tracked in self._tracked.values():
                self._nursery.start_soon(self._keep_current, tracked)
            for clone in self._clones.values():
                self._nursery.start_soon(self._keep_branches_current, clone)
            task_status.started()
            sql = "SELECT root, used FROM checkouts WHERE used > ? ORDER BY used DESC LIMIT ?"
            for root, used in self._db.rows(sql, clock.now_ms() - TRACKED_FOR_MS, TRACKED_MAX):
                if place := await self._locate(Path(os.fsdecode(root))):
                    self._track(place, used)
            self._exchange.retire_all_but(self._tracked)
            self.is_loaded = True

    def use(self, place: Place) -> None:
        """Record that a session or a command has run in this checkout, and track it if it is new."""
        now, known = clock.now_ms(), place.checkout in self._tracked
        if (tracked := self._track(place, now)) and (not known or now - tracked.used > USE_STEP_MS):
            tracked.used = now
            self._db.run("UPDATE checkouts SET used = ? WHERE root = ?", now, os.fsencode(place.checkout.root))

    def __iter__(self) -> Iterator[Tracked]:
        return iter(list(self._tracked.values()))

    def publish_again(self, checkout: Checkout) -> None:
        """The checkout's concerns have changed."""
        if tracked := self._tracked.get(checkout):
            tracked.mark(())

    def tracked(self, checkout: Checkout) -> Tracked | None:
        return self._tracked.get(checkout)

    def in_project(self, project: Project) -> list[Tracked]:
        return [tracked for tracked in self._tracked.values() if tracked.place.project is project]

    def own(self, place: Place) -> OtherWork:
        """This checkout as the others see it. Its footprint is empty until the first scan is done."""
        tracked = self._tracked.get(place.checkout)
        return self._exchange.local_checkout(place, (tracked and tracked.footprint) or NO_WORK)

    def symbols(self, checkout: Checkout) -> SymbolIndex:
        tracked = self._tracked.get(checkout)
        return tracked.survey.terms.history.symbols if tracked and tracked.survey else SymbolIndex(b"")

    def pull_command(self, checkout: Checkout) -> str:
        tracked = self._tracked.get(checkout)
        return (tracked.lineage if tracked else Lineage()).pull_command()

    def retire(self, tracked: Tracked) -> None:
        self._set_retired(tracked, clock.now_ms())
        self._exchange.publish(tracked.place, None)
        self._publish(tracked)

    def others(self, place: Place) -> list[OtherWork]:
        """List the project's other checkouts and unmerged branches, on this machine and on teammates'."""
        tracked = self._tracked.get(place.checkout)
        own, lineage = (tracked.footprint or NO_WORK, tracked.lineage) if tracked else (NO_WORK, Lineage())
        return others_work(place.checkout, own, lineage, [*self._published_work(place), *self.branches(place)])

    def branches(self, place: Place) -> list[OtherWork]:
        """List the unmerged branches of this checkout's clone."""
        if (clone := self._clones.get(place.checkout.repository)) is None:
            return []
        if clone.as_work is None:
            clone.as_work = [self._exchange.local_branch(place, branch) for branch in clone.unmerged]
        return clone.as_work

    def published_branches(self, project: Project) -> list[OtherWork]:
        places = {each.clone: each.place for each in self.in_project(project) if not each.retired}
        branches = ((place, branch) for clone, place in places.items() for branch in published(clone.unmerged))
        return [self._exchange.local_branch(place, branch) for place, branch in branches]

    def blind_spots(self, checkout: Checkout) -> list[str]:
        return tracked.blind_spots if (tracked := self._tracked.get(checkout)) else []

    def partly_seen(self, place: Place) -> list[str]:
        """Name the other work that was cut short or whose last scan failed, so that overlaps with it may be missed."""
        return [
            f"Only part of {work.person_name}'s work on {work.footprint.branch or 'a detached HEAD'} can be seen."
            for work in self.others(place)
            if work.footprint.is_partial
        ]

    async def rescan(self, checkout: Checkout, paths: Collection[str] | None, at_most_s: float = math.inf) -> bool:
        """Scan these paths and any other stale ones now. After `at_most_s`, return False and let the scan go on."""
        if (tracked := self._tracked.get(checkout)) is None or self._nursery is None:
            return False
        if paths is None or paths:
            tracked.hear(paths)
        return await tracked.rounds.settle(at_most_s)

    async def await_branches(self, checkout: Checkout, at_most_s: float) -> bool:
        """Wait until the checkout has been compared with its clone's branches, as they were last seen."""
        if (tracked := self._tracked.get(checkout)) is None or self._nursery is None:
            return False
        if tracked.rounds.is_settled and tracked.clone.rounds.is_settled:
            return True
        with trio.move_on_after(at_most_s):
            return all([await rounds.settle() for rounds in (tracked.rounds, tracked.clone.rounds, tracked.rounds)])
        return False

    def is_current(self, checkout: Checkout, paths: Collection[str]) -> bool:
        """Whether the footprint is known to have these files as they are now. This runs no git."""
        seen = tracked.seen if (tracked := self._tracked.get(checkout)) and tracked.footprint else {}
        return all(seen.get(path, False) == stamp(f"{checkout.root}/{path}") for path in paths)

    def on_team_event(self, team: Team, event: Event) -> None:
        """Compare again when a teammate's footprint has changed."""
        if isinstance(event, SlotChanged) and event.slot.envelope.name.startswith(SLOTS):
            envelope = event.slot.envelope
            if envelope.author != team.key.public and (project := self._sharing.project_at(envelope.scope)):
                self._mark_all(project, ())

    def on_share_change(self, project: Project, former: Share | None) -> None:
        if former:
            self._exchange.withdraw(former)
        self._mark_all(project, None)

    def tend(self) -> None:
        for tracked in self:
            place, settings = tracked.place, self._projects.settings_at(tracked.place)
            if clock.now_ms() - tracked.used > TRACKED_FOR_MS or place.project.off:
                self._drop(tracked)
            elif tracked.survey and tracked.survey.terms != self._terms(tracked):
                tracked.mark(None)
            else:
                tracked.clone.fetching.set(place.checkout, settings.fetch_minutes if settings.network else 0)
                self._publish(tracked)  # The clock may have been set back, or a branch become dormant.

    def _track(self, place: Place, used: int) -> Tracked | None:
        if place.checkout.git_dir is None or place.project.off:
            return None
        if (tracked := self._tracked.get(place.checkout)) is None:
            if len(self._tracked) >= TRACKED_MAX:
                self._drop(min(self._tracked.values(), key=lambda tracked: tracked.used))
            tracked = self._tracked[place.checkout] = Tracked(place, self._clone_of(place.checkout), used)
            sql = "SELECT retired FROM checkouts WHERE root = ?"
            tracked.retired = self._db.value(sql, os.fsencode(place.checkout.root)) or 0
            tracked.hear(None)
            if self._nursery:
                self._nursery.start_soon(self._keep_current, tracked)
        elif tracked.place.project is not place.project:
            tracked.mark(None)
        return tracked

    def _clone_of(self, checkout: Checkout) -> Clone:
        if (clone := self._clones.get(checkout.repository)) is None:
            clone = self._clones[checkout.repository] = Clone(checkout.repository)
            if self._nursery:
                self._nursery.start_soon(self._keep_branches_current, clone)
        return clone

    def _in_clone(self, clone: Clone) -> list[Tracked]:
        return [tracked for tracked in self._tracked.values() if tracked.clone is clone]

    def _drop(self, tracked: Tracked) -> None:
        tracked.rounds.stop()
        tracked.clone.as_work = None
        if self._tracked.pop(tracked.place.checkout, None):
            self._exchange.publish(tracked.place, None)
            if not self._in_clone(tracked.clone):
                self._clones.pop(tracked.clone.repository).rounds.stop()
                self._exchange.publish_branches(tracked.place, [])
            self._report_paths(tracked.place, tracked.footprint, NO_WORK)
            self._mark_all(tracked.place.project, ())

    def _published_work(self, place: Place) -> list[OtherWork]:
        """The project's other checkouts, and the local branches of its other clones, on any machine."""
        near = [each for each in self.in_project(place.project) if each.place.checkout != place.checkout]
        found = [self._exchange.local_checkout(t.place, t.footprint) for t in near if t.footprint and not t.retired]
        for clone, there in {each.clone: each.place for each in near if not each.retired}.items():
            if clone.repository != place.checkout.repository:
                found += (work for work in self.branches(there) if not work.remote)
        return found + self._exchange.teammates(place.project)

    async def _keep_current(self, tracked: Tracked) -> None:
        if tracked.rounds.scope.cancel_called:  # Dropped before it began.
            return
        with trio.CancelScope() as tracked.rounds.scope:
            async with trio.open_nursery() as nursery:
                await nursery.start(self.watcher.watch, tracked.place.checkout, tracked.hear)
                await tracked.rounds.run(partial(self._scan, tracked), self._scanning)

    async def _keep_branches_current(self, clone: Clone) -> None:
        def on_fetch() -> None:
            for tracked in self._in_clone(clone):
                tracked.hear(())

        if clone.rounds.scope.cancel_called:
            return
        with trio.CancelScope() as clone.rounds.scope:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(clone.fetching.run, on_fetch)
                await clone.rounds.run(partial(self._scan_branches, clone), self._scanning_branches)

    async def _scan(self, tracked: Tracked) -> None:
        if tracked.survey and not tracked.is_due:
            with suppress(BrainNetError):  # Then the scan fails too, and says why.
                refs = await tracked.clone.refs(tracked.place.checkout)
                if not (tracked.is_due or tracked.survey.is_affected_by(refs)):
                    tracked.refs = refs
                    return
        paths, tracked.stale, tracked.is_due = tracked.stale, set(), False
        history = tracked.survey.terms.history if tracked.survey else None
        for attempt in range(ATTEMPTS):
            await trio.sleep(attempt * RETRY_S)
            with _noting_failure(tracked):
                await self._survey(tracked, paths)
                return
            tracked.survey = None
        if tracked.footprint:  # It is out of date now, and those who compare with it should know.
            tracked.footprint = replace(tracked.footprint, is_partial=True)
            if history is self._terms(tracked).history and not tracked.retired:  # Else its hashes have the wrong key.
                self._exchange.publish(tracked.place, tracked.footprint)

    async def _survey(self, tracked: Tracked, paths: Collection[str] | None) -> None:
        checkout, clone = tracked.place.checkout, tracked.clone
        seen = {path: stamp(f"{checkout.root}/{path}") for path in (tracked.seen if paths is None else paths)}
        place = await self._locate(checkout.root)
        if place is None or place.checkout != checkout or place.project.off:
            self._drop(tracked)
            return
        if place.project is not tracked.place.project:
            self._exchange.publish(tracked.place, None)
            self._exchange.publish_branches(tracked.place, [])
        share, tracked.place = self._sharing.share_of(place.project), place
        settings, terms = self._projects.settings_at(place), self._terms(tracked)
        if tracked.survey is None or tracked.survey.terms != terms:
            tracked.survey = Survey(terms)
            clone.rounds.ask()
        clone.fetching.set(checkout, settings.fetch_minutes if settings.network else 0)
        if checkout.is_jj_workspace:
            await follow_parent(checkout)
        refs, others = await clone.refs(checkout), [work.footprint for work in self._published_work(place)]
        with open_scratch(checkout, self._scratch) as scratch:
            branches, concerns = [branch.footprint for branch in clone.unmerged], self.concerns_of(checkout)
            footprint = await tracked.survey.refresh(scratch, refs, paths, others, branches, concerns)
        tracked.seen = seen if len(tracked.seen) > STAMPS_KEPT else tracked.seen | seen
        if share == self._sharing.share_of(place.project):  # Else its hashes have the wrong key, and a scan is due.
            tracked.refs = refs
            self._adopt(tracked, footprint)

    async def _scan_branches(self, clone: Clone) -> None:
        members = self._in_clone(clone)
        if not (surveyed := [each for each in members if each.survey and each.footprint]):
            return
        newest = max(surveyed, key=lambda each: each.used)
        place, terms = newest.place, self._terms(newest)
        if clone.branches is None or clone.branches.terms != terms:
            clone.branches, clone.as_work = Branches(terms), None
        near = [each.footprint for each in members if each.footprint]
        far = [work.footprint for work in self._published_work(place) if not work.is_branch]
        with _noting_failure(clone), open_scratch(place.checkout, self._scratch) as scratch:
            refs, checked_out = await clone.refs(place.checkout), {each.place.checkout.branch() for each in members}
            await clone.branches.refresh(scratch, refs, checked_out, near, far, partial(self._adopt_branch, clone))
        self._publish(newest)

    def _terms(self, tracked: Tracked) -> Terms:
        share, settings = self._sharing.share_of(tracked.place.project), self._projects.settings_at(tracked.place)
        history = tracked.clone.history(share.team.secret if share else b"")
        return Terms(history, settings.base, settings.ignore, tracked.place.project.source)

    def _adopt(self, tracked: Tracked, footprint: Footprint) -> None:
        former = tracked.footprint
        if footprint != former:
            tracked.footprint = footprint
            self._tell_neighbours(tracked.clone, footprint, changed=tracked)
            self._report_paths(tracked.place, former, footprint)
            if tracked.retired and written_since(tracked.place.checkout.root, footprint.changes, tracked.retired):
                self._set_retired(tracked, 0)
        self._publish(tracked)

    def _adopt_branch(self, clone: Clone, footprint: Footprint) -> None:
        self.changes, clone.as_work = self.changes + 1, None
        self._tell_neighbours(clone, footprint)

    def _tell_neighbours(self, clone: Clone, footprint: Footprint, changed: Tracked | None = None) -> None:
        """Have checkouts scanned that share commits with changed work, or whose clone may hold a base that it lacks."""
        projects = {each.place.project.id for each in self._in_clone(clone)}
        for tracked in (each for each in self._tracked.values() if each.place.project.id in projects):
            is_stacked = tracked.footprint and tracked.footprint.shared_commit(footprint)
            if tracked is not changed and (is_stacked or tracked.clone is not clone):
                tracked.mark(())
            if changed:  # Branches are described for the checkouts, but not for each other.
                tracked.clone.rounds.ask()

    def _publish(self, tracked: Tracked) -> None:
        clone, history = tracked.clone, self._terms(tracked).history
        if tracked.survey is None or tracked.survey.terms.history is not history:
            return  # Its hashes have the wrong key, and a scan is due.
        if tracked.footprint and not tracked.retired:
            self._exchange.publish(tracked.place, tracked.footprint)
        if clone.branches and clone.branches.terms.history is history and clone.is_read:
            is_retired = all(each.retired for each in self._in_clone(clone))
            self._exchange.publish_branches(tracked.place, [] if is_retired else clone.unmerged)

    def _set_retired(self, tracked: Tracked, at: int) -> None:
        self._db.run("UPDATE checkouts SET retired = ? WHERE root = ?", at, os.fsencode(tracked.place.checkout.root))
        tracked.retired = at
        self._mark_all(tracked.place.project, ())

    def _report_paths(self, place: Place, former: Footprint | None, present: Footprint) -> None:
        self.changes += 1
        before = {change.path: change for change in former.changes} if former else None
        dirty, still_dirty = ({change.path for change in each.uncommitted()} for each in (former or NO_WORK, present))
        for listener in self.on_paths:
            listener(place, before, {change.path: change for change in present.changes}, dirty - still_dirty)

    async def _locate(self, root: Path) -> Place | None:
        """Return the place of the checkout at this root, or None if it has been deleted."""
        place = await self._projects.locate_in_git(root) if os.path.isdir(root) else None
        return place if place and place.checkout.root == root else None

    def _mark_all(self, project: Project, paths: Collection[str] | None) -> None:
        for tracked in self.in_project(project):
            tracked.clone.rounds.ask()
            tracked.mark(paths)


@contextmanager
def _noting_failure(scanned: Tracked | Clone) -> Iterator[None]:
    try:
        yield
        scanned.problem = None
    except (BrainNetError, OSError, StorageError) as error:
        log.info("a scan failed: %s", error)
        scanned.problem = str(error)
    except Exception:  # A fault of ours, but one odd repository must not end the node.
        log.exception("a scan failed")
        scanned.problem = "The scan failed. The node's log says why."
