"""Judge a session's shell command before it runs, and keep track of what a person has allowed.

A hook that answers too late lets its command run. So the command is judged in the background, and is held if the
deadline comes first. Its retry gets the result, provided that nothing has changed meanwhile.
"""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import trio
from msgspec import Struct, field

from node.base import clock
from node.base.errors import BrainNetError
from node.git.checkouts import Checkout
from node.git.status import read_status
from node.git_guard.claims import Claim, Owners, Writer, claims_against, find_owners, own_claim, within
from node.git_guard.effects import COMMANDS
from node.git_guard.hazards import (
    Hazard,
    add_effect,
    checkout_at,
    displaced,
    effects_by_folder,
    in_existing_folders,
    reach_of,
    root_of,
    takes_only_named_files,
    without_aliases,
)
from node.git_guard.invocations import Invocation, find_invocations
from node.projects.service import Projects
from node.sessions.agents import Agent
from node.sessions.presence import Presence
from node.sessions.service import Sessions
from node.store.database import StorageError
from node.syntax.wrappers import GIT_READERS

LATE_RESULT_MS = 120_000  # How long a result waits for the retry.
ALLOWANCE_MS = 3_600_000
HELD_MAX = 100


class Verdict(Struct):
    invocations: list[Invocation]
    done: trio.Event = field(default_factory=trio.Event)
    enforced: set[Checkout] = field(default_factory=set)  # Elsewhere the mode is `warn`.
    hazards: list[Hazard] = field(default_factory=list)
    problem: str = ""
    seen: dict[str, object] = field(default_factory=dict)  # Stamps of the files that the verdict depends on.
    claims: object = None
    finished: int = 0


class GuardDecision(Struct, frozen=True):
    """What the guard decided about a command that affects other sessions' work."""

    stops: bool  # Otherwise the command runs, and the agent is told afterwards.
    hazards: Sequence[Hazard] = ()
    is_late: bool = False
    problem: str = ""

    @property
    def can_be_allowed(self) -> bool:
        """A person may let a command discard others' work, but not commit it."""
        return bool(self.hazards) and not any(hazard.swept for hazard in self.hazards)


class Unguarded(Struct, frozen=True):
    """Other sessions' files that a command which ran unchecked may have discarded, stashed, staged or committed."""

    theirs: dict[str, list[Claim]]


class Held(Struct):
    """A refused command that a person may allow."""

    agent: Agent
    address: str
    checkout: Checkout
    discards: list[Invocation]
    command: str
    copy: str
    paths: list[str]
    allowed_until: int = 0
    spent_on: str = ""  # The tool call that used the permission. Some editors run each hook twice.


class GitGuard:
    def __init__(self, sessions: Sessions, projects: Projects, presence: Presence) -> None:
        self._sessions = sessions
        self._projects = projects
        self._presence = presence
        self._late: dict[Writer, Verdict] = {}
        self._held: list[Held] = []
        self._to_judge, self._judging = trio.open_memory_channel[tuple[Verdict, Writer]](math.inf)

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            async for verdict, caller in self._judging:
                nursery.start_soon(self._work_out, verdict, caller)

    async def decide(
        self, caller: Writer, command: str, folder: str, call: str, deadline: float
    ) -> GuardDecision | None:
        """Decide on a command, or return None if it affects nobody else's work. `call` is the tool call's id."""
        if (verdict := await self._judge(caller, command, folder, deadline)) is None:
            return None
        if not verdict.done.is_set() or verdict.problem:
            return GuardDecision(bool(verdict.enforced), is_late=not verdict.done.is_set(), problem=verdict.problem)
        enforced = [hazard for hazard in verdict.hazards if hazard.checkout in verdict.enforced]
        if sweeps := [hazard for hazard in enforced if hazard.swept]:
            return GuardDecision(True, sweeps)
        agent, address = caller.session.agent, self._presence.address(caller.session)
        if self._spend_allowances(agent, enforced, call):
            return GuardDecision(False, verdict.hazards) if verdict.hazards else None
        self._held += [
            Held(agent, address, each.checkout, each.discards, each.command, each.copy.id, sorted(each.discarded))
            for each in enforced
            if each.copy
        ]
        del self._held[:-HELD_MAX]
        return GuardDecision(True, enforced)

    async def review(self, caller: Writer, command: str, folder: str) -> list[Unguarded]:
        """Judge a command that has run unchecked. There is one result for each guarded checkout that it reached.

        A scan may have seen its effect already, so the files that sessions have just lost count too.
        """
        sessions = (each for each in self._sessions if each.agent is not caller.session.agent)
        files = {session: frozenset((*session.written, *session.ownership.just_lost())) for session in sessions}
        others = [Claim(Writer(s), each, files[s]) for s in files if files[s] for each in s.checkouts]
        reach: dict[Checkout, list[str]] = {}
        invocations = await read_commands(command, folder) if others else []
        for invocation in in_existing_folders(await without_aliases(invocations)):
            for where, effect in effects_by_folder(invocation, _roots(others)):
                if (checkout := checkout_at(str(where))) and await self.setting(checkout) != "off":
                    reach.setdefault(checkout, []).extend(reach_of(invocation, where, effect, checkout.root))
        shared = {checkout: claims for checkout in reach if (claims := within(checkout, others))}
        return [Unguarded(await displaced(each, reach[each], claims)) for each, claims in shared.items()]

    async def _judge(self, caller: Writer, command: str, folder: str, deadline: float) -> Verdict | None:
        """Judge a command until the deadline, so the verdict may not be `done`. Return None if nobody is affected."""
        found = await self._read(caller, command, folder)
        invocations = [each for each in found if each.name not in GIT_READERS or each.overwrites]
        if all(map(takes_only_named_files, invocations)):
            return None
        enforced, is_guarded, is_shared, known = set(), False, False, self._known(caller)
        for checkout in filter(
            None, map(checkout_at, {path for each in invocations for path in _folders(each, known)})
        ):
            mode = await self._mode(caller, checkout)
            is_guarded |= mode != "off"
            is_shared |= mode != "off" and bool(self._others(caller, checkout))
            enforced |= {checkout} if mode == "enforce" else set()
        if not is_guarded:
            return None
        verdict = self._late.pop(caller, None)
        if verdict is None or verdict.invocations != invocations or not self._still_holds(verdict, caller):
            verdict = Verdict(invocations, claims=claims_against(self._sessions, caller))
            self._to_judge.send_nowait((verdict, caller))
        verdict.enforced |= enforced
        with trio.move_on_at(deadline):
            await verdict.done.wait()
        if not (is_shared or verdict.hazards):  # Only ended sessions' work is at risk; it is copied silently.
            return None
        if not verdict.done.is_set():
            self._late[caller] = verdict
        return verdict

    async def after_status(self, caller: Writer, command: str, folder: str) -> list[Owners]:
        """Return who owns the changed files, for each shared checkout in which the command ran `git status`."""
        found = await self._read(caller, command, folder)
        shared = [
            each
            for each in found
            if any(not c.may_be_committed for c in self._others(caller, checkout_at(each.folder)))
        ]
        checkouts = {checkout_at(each.folder) for each in await without_aliases(shared) if each.name == "status"}
        return [await self._owners(caller, each) for each in checkouts if each and await self.setting(each) != "off"]

    async def setting(self, checkout: Checkout) -> str:
        place = await self._projects.locate_in_git(checkout.root)
        return "off" if place is None or place.project.off else self._projects.settings_at(place).git_guard

    def waiting(self, copy: str) -> Held | None:
        """The command that was last held for this copy."""
        return next((held for held in reversed(self._held) if held.copy == copy and not held.spent_on), None)

    def allow(self, copy: str, address: str, command: str) -> Held:
        """Allow a held command, but only if it is still the one that the person was shown."""
        held = self.waiting(copy)
        if held is None or (held.address, held.command) != (address, command):
            raise BrainNetError("That command no longer waits. Have the agent try it again, then allow it.")
        held.allowed_until = clock.now_ms() + ALLOWANCE_MS
        return held

    def _spend_allowances(self, agent: Agent, hazards: Sequence[Hazard], call: str) -> bool:
        """Use up a person's permission for each of these hazards. If one lacks it, use none and return False."""
        allowed = [each for each in self._held if each.allowed_until > clock.now_ms() and each.spent_on in ("", call)]
        wanted = [(agent, hazard.checkout, hazard.discards) for hazard in hazards]
        if not all(any((each.agent, each.checkout, each.discards) == key for each in allowed) for key in wanted):
            return False
        for each in self._held:
            if (each.agent, each.checkout, each.discards) in wanted and not each.spent_on:
                each.spent_on = call or "a call without an id"
        return True

    def forget_results(self) -> None:
        """Drop the results that wait for a retry, since their rescue copies may have been pruned."""
        self._late.clear()

    async def _read(self, caller: Writer, command: str, folder: str) -> list[Invocation]:
        return await read_commands(command, folder) if "git" in command and self._known(caller) else []

    def _known(self, caller: Writer) -> set[Path]:
        """The roots of the checkouts that hold work of others, or of sessions that have ended."""
        drafted = {Path(os.fsdecode(root)) for root in self._sessions.left_behind()}
        return drafted | _roots(claims_against(self._sessions, caller))

    def _others(self, caller: Writer, checkout: Checkout | None) -> list[Claim]:
        return within(checkout, claims_against(self._sessions, caller))

    async def _mode(self, caller: Writer, checkout: Checkout) -> str:
        """Return the guard's mode in a checkout. With no other live writer there, `enforce` becomes `warn`."""
        others = self._others(caller, checkout)
        mode = await self.setting(checkout) if others or self._drafted(checkout) else "off"
        return "warn" if mode == "enforce" and not others else mode

    def _drafted(self, checkout: Checkout) -> list[str]:
        return self._sessions.left_behind().get(os.fsencode(checkout.root), [])

    async def _owners(self, caller: Writer, checkout: Checkout) -> Owners:
        own, others = own_claim(self._sessions, caller, checkout), self._others(caller, checkout)
        status = await read_status(checkout.root)
        return await trio.to_thread.run_sync(find_owners, status, own, others, self._drafted(checkout))

    async def _work_out(self, verdict: Verdict, caller: Writer) -> None:
        hazards, known = dict[Checkout, Hazard](), self._known(caller)
        try:
            for invocation in in_existing_folders(await without_aliases(verdict.invocations)):
                for folder, effect in effects_by_folder(invocation, known):
                    checkout = checkout_at(str(folder))
                    if checkout is None or (mode := await self._mode(caller, checkout)) == "off":
                        continue
                    verdict.enforced |= {checkout} if mode == "enforce" else set()
                    if checkout not in hazards:
                        hazards[checkout] = Hazard(checkout, await self._owners(caller, checkout))
                        verdict.seen |= await trio.to_thread.run_sync(_stamps, self._watched(caller, hazards[checkout]))
                    await add_effect(hazards[checkout], invocation, folder, effect)
            verdict.hazards = [hazard for hazard in hazards.values() if hazard.swept or hazard.discarded]
            for hazard in hazards.values():
                if hazard.worth_a_copy:
                    await hazard.rescue(self._presence.address(caller.session))
        except (BrainNetError, OSError, StorageError, ValueError) as error:  # A bad path is a ValueError.
            verdict.problem = str(error)
        verdict.finished = clock.now_ms()
        verdict.done.set()

    def _watched(self, caller: Writer, hazard: Hazard) -> list[str]:
        checkout = hazard.checkout
        edited = (path for claim in self._others(caller, checkout) for path in claim.written)
        paths = [f"{checkout.root}/{path}" for path in (*hazard.owners.status.changes, *edited)]
        return [*paths, f"{checkout.git_dir}/index", f"{checkout.git_dir}/HEAD"]

    def _still_holds(self, verdict: Verdict, caller: Writer) -> bool:
        is_stale = verdict.done.is_set() and clock.now_ms() - verdict.finished > LATE_RESULT_MS
        claims = claims_against(self._sessions, caller)
        return not is_stale and verdict.claims == claims and verdict.seen == _stamps(list(verdict.seen))

    def forget(self, agent: Agent) -> None:
        self._late = {caller: each for caller, each in self._late.items() if caller.session.agent is not agent}
        self._held = [held for held in self._held if held.agent is not agent]


async def read_commands(command: str, folder: str) -> list[Invocation]:
    if "git" not in command:
        return []
    home = os.path.expanduser("~")  # In a thread, because the longest scripts take a second or two.
    return await trio.to_thread.run_sync(lambda: in_existing_folders(find_invocations(command, folder, home, root_of)))


def _roots(claims: list[Claim]) -> set[Path]:
    return {claim.checkout.root for claim in claims}


def _folders(invocation: Invocation, known: set[Path]) -> set[str]:
    """Return the folders that a command could affect. An alias is assumed to affect the one that it runs in."""
    if invocation.name in COMMANDS or invocation.overwrites:
        return {str(folder) for folder, _ in effects_by_folder(invocation, known)}
    return {invocation.folder}


def _stamps(paths: list[str]) -> dict[str, object]:
    stamps: dict[str, object] = dict.fromkeys(paths)
    for path in paths:
        with suppress(OSError, ValueError):
            found = os.lstat(path)
            stamps[path] = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return stamps
