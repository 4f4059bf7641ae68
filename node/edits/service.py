"""Decide whether an agent's tool call may go ahead, and take in what it did.

A call counts as checked only if the check ended in time and the decision was written to the host. Any other call is
checked after its tool has run, whatever kept it from being checked before: a slow scan, a hook that gave up, or a
node that was frozen or not running. The agent is then told what that finds, and the call is counted as late.
"""

import logging
import os
from collections import deque
from collections.abc import Hashable
from functools import partial

import trio
from msgspec import Struct
from msgspec.structs import replace

from node.activity.log import LATE_CHECKS
from node.activity.recorder import Recorder
from node.edits.drafts import draft_of
from node.edits.pre_edit import PreEdit
from node.edits.rule_check import RuleCheck
from node.edits.symbol_check import SymbolCheck
from node.edits.targets import Target, ToolUse, find_targets, paths_of
from node.footprints.fixes import Fix
from node.footprints.survey import is_excluded
from node.footprints.tracker import Footprints
from node.footprints.worktree import written_since
from node.git.running import git
from node.git_guard.claims import Writer
from node.git_guard.guard import GitGuard, GuardDecision
from node.git_guard.running import Running
from node.git_guard.switches import Switch
from node.git_guard.watching import CommandWatch
from node.notices.pending_notices import Notice, PendingNotices, RuleFileEdit, RuleNotice
from node.overlap.conflicts import Level
from node.overlap.findings import Overlap
from node.overlap.interruptions import Interruption
from node.overlap.service import Overlaps
from node.overlap.warnings import Warnings
from node.projects.service import Place, Projects
from node.rules.judging import Breach
from node.sessions.agents import Agent
from node.sessions.replies import AgentCall
from node.sessions.service import Sessions
from node.syntax.wrappers import only_reads

log = logging.getLogger(__name__)

CHECKED_CALLS_MAX = 4096  # Calls whose tool has yet to end. One that a person declines never does.


class BrokenRules(Struct, frozen=True):
    breaches: list[Breach]


class Pause(Struct, frozen=True):
    overlaps: list[Overlap]
    undone: list[tuple[str, Fix]]  # The fixes that the edit would undo, each with the file.


Decision = GuardDecision | Switch | RuleFileEdit | BrokenRules | Pause | None  # With None, the call goes ahead.


class _Checked(Struct, eq=False):
    """A call that may go ahead. Its notices wait until its tool has run, since a person may yet decline it."""

    key: Hashable
    notices: list[Notice]


class Edits:
    def __init__(
        self, projects: Projects, sessions: Sessions, footprints: Footprints, guard: GitGuard, rules: RuleCheck,
        pre_edit: PreEdit, overlaps: Overlaps, warnings: Warnings, notices: PendingNotices, activity: Recorder,
        symbols: SymbolCheck, commands: CommandWatch,
    ) -> None:  # fmt: skip
        self._symbols = symbols
        self._commands = commands
        self._projects = projects
        self._sessions = sessions
        self._footprints = footprints
        self._guard = guard
        self._rules = rules
        self._pre_edit = pre_edit
        self._overlaps = overlaps
        self._warnings = warnings
        self._notices = notices
        self._activity = activity
        self._checked: deque[_Checked] = deque(maxlen=CHECKED_CALLS_MAX)

    async def check(self, call: AgentCall, use: ToolUse) -> Decision:
        """Ask the git guard, then the rules, then look for overlap, all by the deadline of the call's reply."""
        reply, session, folder = call.reply, call.session, use.folder(call.place)
        self._sessions.hear_subagent(session, use.subagent)
        if use.command and (switch := await self._commands.unheard_switch(call, use.command, folder)):
            return switch
        guarded = await self._guard.decide(Writer(session, use.subagent), use.command, folder, use.id, reply.deadline)
        if use.command and not (guarded and guarded.stops and not guarded.can_be_allowed):
            await self._commands.begin(Writer(session, use.subagent), call.place.checkout, use.key, use.command, folder)
        if guarded and guarded.stops:
            if guarded.can_be_allowed:  # The host may ask its person, and then run the command.
                self._pass(call, use, [])
            reply.when_written(partial(self._activity.guarded, session, stopped=True))
            return guarded
        if guarded and guarded.is_late:
            return None
        with trio.move_on_at(reply.deadline):
            return await self._check_edits(call, use, [guarded] if guarded else [])
        return None

    async def take_in(self, call: AgentCall, use: ToolUse, *, has_failed: bool, can_be_checked: bool) -> None:
        """Record what a tool has done, and update the footprint so that this very reply can warn of it.

        `can_be_checked` is false for a host's report that has no hook before it.
        """
        self._sessions.hear_subagent(call.session, use.subagent)
        checked = next((each for each in reversed(self._checked) if each.key == (call.agent.name, use.key)), None)
        if checked:
            self._checked.remove(checked)
            self._notices.add(call, [] if has_failed and use.edits else checked.notices)
        is_late = use.needs_check and can_be_checked and not checked
        found = [] if has_failed else await find_targets(self._projects, use.edits, call.place.folder)
        watched = self._watched(call, found)
        is_contested = any(self._pre_edit.contested(*each) for each in watched)
        if is_late or is_contested or use.command:
            await call.reply.extend()
        if is_late:
            await self._check_late(call, use, found, watched, is_contested=is_contested)
        for where, targets in watched:
            self._pre_edit.record(where, targets)
            if is_late:
                self._activity.reactions.edited_unchecked(where.session, paths_of(targets))
            paths = await self._take_up(where, paths_of(targets), use.subagent)
            await self._commands.after_edit(
                Writer(where.session, use.subagent), where.place.checkout, paths_of(targets)
            )
            # Others must get the lines before the file's name, or they are warned twice: of the file, then the lines.
            on_disk = [path for target in targets for path in (target.on_disk, *target.paths[1:])]
            await self._footprints.rescan(where.place.checkout, on_disk, call.reply.time_left)
            self._sessions.observe(where.session, paths)
            if not self._overlaps.is_off(where.place):
                self._notices.add(call, [*await self._symbols.wide_changes(where, paths_of(targets))])
        running, began = self._commands.find(Writer(call.session, use.subagent), use.key), call.session.heard_before
        if running and (switch := await self._commands.end(running)):
            self._notices.add(call, [switch])
        if not use.edits:  # The watcher has noticed what a shell command or a person changed.
            await self._footprints.rescan(call.place.checkout, (), call.reply.time_left)
            if use.command and not only_reads(use.command):
                self._observe_command(call, use.subagent, running, running.began if running else began)

    async def end_turn(self, agent: Agent) -> None:
        await self._commands.end_unreported(agent)

    async def _check_edits(self, call: AgentCall, use: ToolUse, notices: list[Notice]) -> Decision:
        found = await find_targets(self._projects, use.edits, call.place.folder)
        broken = await self._broken_rules(found, are_made=False)
        if own_file := next((each for each in broken if isinstance(each, RuleFileEdit)), None):
            return own_file
        if blocking := [each for each in broken if isinstance(each, Breach) and each.refuses_edit]:
            call.reply.when_written(partial(self._activity.ruled, call.session, blocking, refused=True))
            return BrokenRules(blocking)
        watched, pauses, clashing = self._watched(call, found), list[Overlap](), set[str]()
        for where, targets in watched:
            clashes = await self._pre_edit.clashes(where, targets)
            clashing.update(each.path for each in clashes if each.level is Level.CONFLICT)
            if due := self._warnings.due(where, clashes, Interruption.PAUSE, is_before_edit=True):
                pauses += due
                self._warnings.reserve(where, self._overlaps.look(where.session, where.place), due, is_pause=True)
            # The next footprint will show a clash with another checkout, but not one within this checkout.
            notices += (replace(each, is_pending=False) for each in clashes if each.other_work is None)
        undone, undoing = list[tuple[str, Fix]](), set[str]()
        for where, targets in watched:
            fixes = await self._undone_fixes(where, targets)
            undoing.update(path for path, _ in fixes)
            undone += self._untold(where, fixes)
        if pauses or undone:
            call.reply.when_written(partial(self._activity.warned, call.session, pauses, undone, paused=True))
            return Pause(pauses, undone)
        self._pass(call, use, [*notices, *broken])
        for where, targets in watched:
            self._warnings.note_retry(where, [each for each in notices if isinstance(each, Overlap)])
            self._activity.reactions.edited(where.session, paths_of(targets), clashing, undoing)
            self._commands.before_edit(where.place.checkout, paths_of(targets))
            await self._take_up(where, paths_of(targets), use.subagent)
        return None

    async def _undone_fixes(self, call: AgentCall, targets: list[Target]) -> list[tuple[str, Fix]]:
        tracked, found = self._footprints.tracked(checkout := call.place.checkout), list[tuple[str, Fix]]()
        if not (tracked and tracked.survey) or self._projects.settings_at(call.place).overlap != "pause":
            return []
        fixes = tracked.survey.fixes
        for target in (each for each in targets if each.path in fixes.by_path):
            if draft := await draft_of(checkout.root, target):
                found += ((target.path, fix) for fix in fixes.undone_by(target.path, draft.before, draft.after))
        return found

    def _untold(self, call: AgentCall, found: list[tuple[str, Fix]]) -> list[tuple[str, Fix]]:
        told = {fix for fix in {fix for _, fix in found} if self._warnings.take_once(call, f"undoing {fix.commit}")}
        return [(path, fix) for path, fix in found if fix in told]

    async def _check_late(
        self, call: AgentCall, use: ToolUse, found: list[tuple[Place, list[Target]]],
        watched: list[tuple[AgentCall, list[Target]]], *, is_contested: bool,
    ) -> None:  # fmt: skip
        """This has no deadline. What it finds after the hook has given up is told by the next one."""
        notices: list[Notice] = [clash for each in watched for clash in self._pre_edit.overwritten(*each)]
        notices += await self._broken_rules(found, are_made=True)
        unguarded = await self._guard.review(Writer(call.session, use.subagent), use.command, use.folder(call.place))
        self._notices.add(call, [*notices, *(each for each in unguarded if each.theirs)])
        if is_contested or unguarded or any(self._rules.applies(place.checkout, each) for place, each in found):
            log.warning("a tool call of %s could not be checked before it ran, and was checked after", call.agent.name)
            self._activity.log.count(call.session, LATE_CHECKS)

    async def _broken_rules(self, found: list[tuple[Place, list[Target]]], *, are_made: bool) -> list[RuleNotice]:
        checks = [await self._rules.check(place.checkout, targets, are_made=are_made) for place, targets in found]
        return [each for broken in checks for each in broken]

    def _pass(self, call: AgentCall, use: ToolUse, notices: list[Notice]) -> None:
        if use.needs_check:
            call.reply.when_written(partial(self._checked.append, _Checked((call.agent.name, use.key), notices)))

    def _watched(
        self, call: AgentCall, found: list[tuple[Place, list[Target]]]
    ) -> list[tuple[AgentCall, list[Target]]]:
        """Return the call as made in each checkout, with the targets that the `ignore` setting does not leave out."""
        watched = []
        for place, targets in found:
            ignore = self._projects.settings_at(place).ignore
            if kept := [target for target in targets if not is_excluded(target.path, ignore)]:
                session = self._sessions.enter(call.agent, place, visiting=True)
                watched.append((AgentCall(session, place, call.reply), kept))
        return watched

    def _observe_command(self, call: AgentCall, subagent: str, running: Running | None, began: int) -> None:
        """Give the writer the files that were written while its command ran, unless they are another's."""
        checkout, others = call.place.checkout, self._sessions.in_project(call.place.project)
        own = call.session.ownership.written_in(checkout.root, subagent)
        theirs = {path for each in others for path in each.ownership.written_in(checkout.root)} - own
        changes = (each for each in self._footprints.own(call.place).footprint.uncommitted() if each.path not in theirs)
        written = written_since(checkout.root, changes, began)
        if paths := [path for path in written if not self._commands.is_anothers(running, checkout, path)]:
            self._sessions.extend_progress(call.session, checkout, paths, subagent)
            self._sessions.observe(call.session, paths)

    async def _take_up(self, call: AgentCall, paths: list[str], subagent: str) -> list[str]:
        """Note that the session is at work on these files. Return them, without those that git ignores."""
        session, checkout, ignored = call.session, call.place.checkout, list[str]()
        if new := [path for path in paths if path not in session.written]:
            listed = b"".join(os.fsencode(f"./{path}") + b"\0" for path in new)
            answer = await git(checkout.root, "check-ignore", "--no-index", "-z", "--stdin", stdin=listed)
            ignored = [path.removeprefix("./") for path in os.fsdecode(answer or b"").split("\0") if path]
            paths = [path for path in paths if path not in ignored]
        self._sessions.extend_progress(session, checkout, paths, subagent, ignored)
        self._sessions.expect_edit(session, paths)
        return paths
