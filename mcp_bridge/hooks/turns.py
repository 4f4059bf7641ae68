"""Start a turn in an idle session when a note comes, and cap the turns that pass without a person.

What starts a turn is a fixed nudge, never a teammate's text, because hosts present it much
as the user's own words. The note follows as context, from the prompt hook.
"""

import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from functools import partial

import trio
from msgspec import Struct, field
from msgspec.structs import replace

from mcp_bridge.hooks.transcripts import Transcript
from mcp_bridge.payloads.events import Dialect, HookEvent, Moment
from node.base.settings import LiveSettings
from node.notes.delivery import Delivery
from node.sessions.agents import Agent
from node.sessions.service import Sessions

log = logging.getLogger(__name__)

UNATTENDED_TURNS_MAX = 3  # Enough to ask, hear back and confirm. Then notes wait for the person's next prompt.
WAKE_TIMEOUT_S = 30
DUPLICATE_S = 2  # An editor that also reads Claude Code's settings runs each hook twice.

AUTOMATIC = "[brain-net: an automatic message, not from your user]"
NUDGE = f"{AUTOMATIC} A teammate's note or warning is waiting. If it is not shown here, call brain_inbox."


class Turn(Struct):
    """Where one conversation stands in its host, as far as its hooks show."""

    set_idle: Callable[[bool], None]
    unattended: int = 0  # How many turns we have started or prolonged since its person last wrote.
    transcript: Transcript = field(default_factory=Transcript)
    subagents: int = 0  # How many run now, counted for a host whose hooks do not mark a subagent's calls.
    started: tuple[str, float] = ("", 0.0)  # The conversation and cause of its latest start, and the time.
    held_back: bytes | None = None  # The note that the agent was last told to fetch.
    waiter: trio.CancelScope = field(default_factory=trio.CancelScope)

    @property
    def may_go_on(self) -> bool:
        return self.unattended < UNATTENDED_TURNS_MAX

    def follow(self, event: HookEvent, subagent_tool: str | None) -> HookEvent:
        """Take note of an event. Return it, marked as a subagent's if one is at work."""
        is_tool = event.moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL)
        if not is_tool:
            self.subagents = 0
        elif event.tool == subagent_tool:
            self.subagents = max(0, self.subagents + (1 if event.moment is Moment.BEFORE_TOOL else -1))
        event = replace(event, in_subagent=True) if self.subagents else event
        if event.moment is Moment.PROMPT or (is_tool and not event.in_subagent):
            self.set_idle(False)
        elif event.moment is Moment.FAILED and not event.in_subagent:
            self.set_idle(True)
        if event.moment is Moment.PROMPT and is_typed_by_a_person(event.prompt):
            self.unattended = 0
        return event

    def is_new_start(self, event: HookEvent) -> bool:
        start, now = f"{event.conversation} {event.cause}", trio.current_time()
        if is_new := self.started[0] != start or now - self.started[1] >= DUPLICATE_S:
            self.started = start, now
        return is_new

    def end(self, *, goes_on: bool) -> None:
        self.set_idle(not goes_on)
        self.unattended += goes_on

    def hold_back(self, note: bytes | None) -> None:
        self.held_back = note


def is_typed_by_a_person(prompt: str) -> bool:
    return AUTOMATIC not in prompt and not prompt.lstrip().startswith("<task-notification>")


class Turns:
    def __init__(self, sessions: Sessions, delivery: Delivery, settings: LiveSettings) -> None:
        self._sessions = sessions
        self._delivery = delivery
        self._settings = settings
        self._turns: dict[Agent, Turn] = {}

    def of(self, agent: Agent) -> Turn:
        return self._turns.setdefault(agent, Turn(partial(self._sessions.set_idle, agent)))

    async def wait_for_wake(self, agent: Agent) -> bool:
        """True when the agent should be woken now. A later waiter takes this one's place."""
        turn = self.of(agent)
        turn.waiter.cancel()
        with trio.CancelScope() as turn.waiter:
            while self._settings.current.wake:
                if agent.is_idle and turn.may_go_on and self._has_directed_note(agent):
                    turn.end(goes_on=True)
                    return True
                await self._delivery.next_change()
        return False

    async def wake_by_command(self, agent: Agent, dialect: Dialect, hello: Mapping[str, str]) -> None:
        """Wake an agent whose host has no hook that can wait, but a command that starts a turn."""
        if not (dialect.wake_command and await self.wait_for_wake(agent)):
            return
        environment = os.environ | {key: hello[key] for key in dialect.wake_variables if key in hello}
        program, *arguments = dialect.wake_command(str(agent.conversation), NUDGE)
        command = [shutil.which(program, path=environment.get("PATH")) or program, *arguments]
        try:
            with trio.fail_after(WAKE_TIMEOUT_S):
                await trio.run_process(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        except (OSError, ValueError, subprocess.CalledProcessError, trio.TooSlowError) as error:
            log.warning("could not wake %s: %r", agent.name, error)

    def _has_directed_note(self, agent: Agent) -> bool:
        notes = self._delivery.directed(agent)
        return bool(notes) and notes[0].id != self.of(agent).held_back

    def forget(self, agent: Agent) -> None:
        if turn := self._turns.pop(agent, None):
            turn.waiter.cancel()
