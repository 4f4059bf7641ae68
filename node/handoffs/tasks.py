"""Add, take, finish and drop the team's tasks, and free those whose session has ended."""

from collections.abc import Sequence
from fractions import Fraction

from msgspec import Struct
from msgspec.structs import replace

from node.base.errors import BrainNetError
from node.base.names import folded
from node.base.text import count, one_line
from node.footprints.tracker import Footprints
from node.git.running import git
from node.handoffs.cards import DROPPED, HandoffCards, is_readers, require_free
from node.handoffs.drafts import Draft, Drafts
from node.handoffs.plan import COMMIT, OPEN_MAX, ORDER, PHASE, Plan, Task, order_of
from node.handoffs.text import Parts
from node.memory.cards.spaces import View, project_space
from node.memory.recall.views import EPHEMERAL
from node.memory.service import Memory
from node.projects.service import Place
from node.sessions.presence import Presence
from node.sessions.service import Session, Sessions
from node.store.database import Database
from node.syntax.patterns import shared_paths
from protocol.cards import TASK
from protocol.limits import INTENT_MAX_CHARS, NAME_MAX_CHARS

FILES_NAMED_MAX = 20


class Taken(Struct, frozen=True):
    task: Task
    needs: list[Task]  # Those that had to come first, with the commits that finished them.
    draft: Draft | None  # What its last session left on this machine.
    remarks: list[str]


class Tasks(Struct):
    plan: Plan
    _db: Database
    _memory: Memory
    _cards: HandoffCards
    _drafts: Drafts
    _sessions: Sessions
    _presence: Presence
    _footprints: Footprints

    def is_task(self, view: View, id: str) -> bool:
        try:
            return self._memory.card_status.find(view, id).card.kind == TASK
        except BrainNetError:
            return False

    def find(self, view: View, id: str) -> Task:
        if (stored := self._memory.card_status.find(view, id)).card.kind != TASK:
            raise BrainNetError(f"The card {stored.card.id} is not a task. List the tasks, and use an id there.")
        return self.plan.read(view, stored)

    def held(self, view: View) -> list[Task]:
        return [task for task in self.plan.open(view) if _is_held(view, task)]

    async def add(
        self, view: View, parts: Parts, files: Sequence[str], phase: str, after: Sequence[str], before: str = ""
    ) -> tuple[Task, list[str]]:
        """Add a task at the end of its phase, or in front of another. The same one is not added twice."""
        if not view.spaces:
            raise BrainNetError(f"No task can be added. {EPHEMERAL}")
        if not parts.task.strip():
            raise BrainNetError("The task is empty. Say what is to be done.")
        if len(tasks := self.plan.open(view)) >= OPEN_MAX:
            raise BrainNetError(f"A project has at most {OPEN_MAX} open tasks. Finish or drop some.")
        needs = tuple(dict.fromkeys(self.find(view, id).id for id in after))
        card, remarks = self._cards.compose(view, parts, files)
        place = self._place(view, one_line(phase, NAME_MAX_CHARS), self.find(view, before) if before else None)
        for task in tasks:
            held = task.work.stored.card
            if (held.text, held.files, held.links, task.phase) == (card.text, card.files, needs, place.get(PHASE, "")):
                return task, ["It was planned already."]
        self._cards.keep(view, replace(card, kind=TASK, links=needs, details=card.details | place))
        await self._db.durable()
        return self.find(view, card.id), remarks

    async def take(self, view: View, id: str, *, force: bool = False) -> Taken | None:
        """Take a task or, without an id, the next that is ready. A session that holds one gets that again."""
        tasks = self.plan.open(view)
        task = self.find(view, id) if id.strip() else self._next(view, tasks)
        if task is None:
            return None
        if not task.work.is_open:
            raise BrainNetError(f"The task {task.id} is {task.state} already. List those that are open.")
        if not _is_held(view, task):
            require_free(task.id, "" if task.is_abandoned else task.work.taker, force=force)
            if task.waits_for and not force:
                raise BrainNetError(f"{task.id} must wait for {', '.join(task.waits_for)}. Take another, or force it.")
            self._cards.record_take(view, task.work)
        card, session = task.work.stored.card, self._session(view)
        other_tasks = [each for each in tasks if each.id != task.id]
        busy = shared_paths(card.files, self._files_being_changed(view, other_tasks))[:FILES_NAMED_MAX]
        if session:
            files = [str(view.place.checkout.root / file) for file in card.files]
            self._sessions.declare(
                session, view.place.folder, _intent(task), files, new_task=session.intent != _intent(task)
            )
        draft = await self._adopt_draft(view, task)
        await self._db.durable()
        needs = [self.find(view, need) for need in card.links if self.is_task(view, need)]
        remarks = [f"Others are changing {count(len(busy), 'file')} of this task."] if busy else []
        return Taken(self.find(view, task.id), needs, draft, remarks)

    async def finish(self, view: View, id: str, result: str, *, force: bool) -> tuple[Task, list[str]]:
        """Close a task with the commit that is checked out."""
        root = view.place.checkout.root
        commit = (await git(root, "rev-parse", "--verify", "--quiet", "HEAD") or b"").decode().strip()
        has_changes = bool(await git(root, "status", "--porcelain", "--untracked-files=no"))
        task = self.find(view, id) if id.strip() else self._only_held(view)
        details = {COMMIT: commit} if commit else {}
        _, remarks = self._cards.finish(view, task.work, result, force=force or task.is_abandoned, details=details)
        if (session := self._session(view)) and session.intent == _intent(task):
            self._sessions.declare(session, view.place.folder, "", [], new_task=True)
        await self._db.durable()
        if has_changes and task.work.is_open:
            remarks.append("This checkout has uncommitted changes, which the recorded commit lacks.")
        return self.find(view, task.id), remarks

    async def drop(self, view: View, id: str, *, force: bool) -> tuple[Task, list[str]]:
        task = self.find(view, id)
        waiting = [each.id for each in self.plan.open(view) if task.id in each.waits_for]
        _, remarks = self._cards.finish(view, task.work, "", force=force or task.is_abandoned, details={DROPPED: "yes"})
        await self._db.durable()
        return self.find(view, task.id), remarks + [f"No longer waiting for it: {', '.join(waiting)}."] * bool(waiting)

    async def give_back(self, view: View, id: str, *, force: bool) -> Task:
        task = self.find(view, id) if id.strip() else self._only_held(view)
        if task.work.take and task.work.is_open:
            is_ours = is_readers(view, task.work.take) or task.is_abandoned
            require_free(task.id, "" if is_ours else task.work.taker, force=force)
            self._cards.give_back(view, task.work, f"The task was given back from {task.work.taker}.")
        await self._db.durable()
        return self.find(view, task.id)

    def free_those_of(self, session: Session) -> None:
        """Call as a session ends. Teammates are told where its work is. Its last words stay in its draft here."""
        words = f"{self._presence.address(session)} stopped before it had finished the task."
        if files := ", ".join((session.progress.files or session.edited)[:FILES_NAMED_MAX]):
            words += f" It had worked on {files}, on its machine's branch {session.branch or 'HEAD'}."
        for task in self._held_by(session):
            self._cards.give_back(_view_of(session), task.work, words)

    def pass_on(self, successor: Session, former: Session) -> None:
        for task in self._held_by(former):
            self._cards.record_take(_view_of(successor), task.work)

    def _held_by(self, session: Session) -> list[Task]:
        has_taken = self._db.value("SELECT 1 FROM takes WHERE agent = ?", session.agent.name)
        return self.held(_view_of(session)) if has_taken else []

    def _next(self, view: View, tasks: list[Task]) -> Task | None:
        """Prefer a task whose files nobody is changing. What its own last session left does not count."""
        if view.agent and (held := [task for task in tasks if _is_held(view, task)]):
            return held[0]
        ready, being_changed = [task for task in tasks if task.state == "ready"], self._files_being_changed(view, tasks)
        uncontested = (
            task for task in ready if task.left_by or not shared_paths(task.work.stored.card.files, being_changed)
        )
        return next(uncontested, next(iter(ready), None))

    def _files_being_changed(self, view: View, tasks: list[Task]) -> list[str]:
        session, peers = self._session(view), self._presence.peer_sessions(view.place.project)
        taken = (task for task in tasks if task.state == "taken")
        return sorted(
            {file for peer in peers if session is None or peer.local is not session for file in peer.files}
            | {change.path for other in self._footprints.others(view.place) for change in other.footprint.uncommitted()}
            | {file for task in taken for file in task.work.stored.card.files}
        )

    def _place(self, view: View, phase: str, before: Task | None) -> dict[str, str]:
        """Return the details that put a new task in its phase and its place."""
        cards = self.plan.cards(view) if phase or before else []
        orders = sorted(map(order_of, cards))
        in_phase = [each for each in cards if folded(each.card.details.get(PHASE, "")) == folded(phase)]
        order = None
        if before:
            phase, high = phase or before.phase, order_of(before.work.stored)
            order = _between(max((each for each in orders if each < high), default=high - 1), high)
        elif phase and in_phase:
            phase, low = in_phase[0].card.details[PHASE], max(map(order_of, in_phase))
            following = next((each for each in orders if each > low), None)
            order = None if following is None else _between(low, following)
        return ({PHASE: phase} if phase else {}) | ({} if order is None else {ORDER: str(order)})

    async def _adopt_draft(self, view: View, task: Task) -> Draft | None:
        name = task.left_by.card.details.get("session") if task.left_by else None
        past = next((past for past in self._drafts.candidates(view) if past.name == name), None)
        draft = await self._drafts.examine(view.place, past) if past else None
        if draft and not draft.taker and (session := self._session(view)):
            self._drafts.give(draft.past, self._presence.address(session))
            self._sessions.adopt_progress(session, draft.past.progress)
        return draft

    def _only_held(self, view: View) -> Task:
        if len(held := self.held(view)) != 1:
            ids = f" of these: {', '.join(task.id for task in held)}" if held else ""
            raise BrainNetError(f"You hold {count(len(held), 'task')}. Give the id of one{ids}.")
        return held[0]

    def _session(self, view: View) -> Session | None:
        return self._sessions.of(view.agent).get(view.place.project) if view.agent else None


def _is_held(view: View, task: Task) -> bool:
    """Whether this session has taken it, or this person has in a terminal."""
    take, session = task.work.take, view.agent.name if view.agent else None
    return take is not None and is_readers(view, take) and take.card.details.get("session") == session


def _view_of(session: Session) -> View:
    root = session.checkout.root
    place = Place(session.project, session.checkout, root, {}, None)
    return View(place, session.agent, (project_space(session.project),), (root,))


def _between(low: Fraction, high: Fraction) -> Fraction:
    """Unlike the mean, this stays short when many tasks are put in one gap."""
    return Fraction(low.numerator + high.numerator, low.denominator + high.denominator)


def _intent(task: Task) -> str:
    return one_line(task.work.parts.task, INTENT_MAX_CHARS)
