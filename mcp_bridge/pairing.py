"""Make the hooks and the MCP connection of one conversation one agent.

Hooks name their conversation, and most MCP connections do not. So a connection is first
paired by the host process that both descend from, and then put right whenever a call names
its conversation, or a hook has just announced that very call.
"""

from collections import deque
from pathlib import Path

import trio
from msgspec import Struct
from msgspec.structs import replace

from mcp_bridge.hosts.catalogue import DIALECTS, HOSTS
from mcp_bridge.payloads.events import HookEvent, Moment
from node.base.processes import Process
from node.services import Services
from node.sessions.agents import Agent

ANNOUNCEMENTS_MAX = 256
ANNOUNCEMENT_S = 60  # A person may take a while to approve the call.
SUBAGENTS_MAX = 1024  # Beyond this many, the oldest is forgotten.
CONTINUING_CAUSES = ("clear", "compact", "resume", "fork")


class McpConnection(Struct, eq=False):
    """A host's connection to our MCP server, and the agent that it is paired with."""

    host: str
    process: Process | None
    shim: Process | None
    folder: Path | None
    agent: Agent | None = None
    is_confirmed: bool = False  # By a call that named its conversation.


class _Announcement(Struct, frozen=True, eq=False):
    agent: Agent
    tool: str
    call: str
    at: float


class Pairing:
    def __init__(self, node: Services) -> None:
        self._agents = node.agents
        self._sessions = node.sessions
        self._connections: list[McpConnection] = []
        self._announcements: deque[_Announcement] = deque(maxlen=ANNOUNCEMENTS_MAX)
        self._conversation_of_subagent: dict[str, str] = {}
        for agent in self._agents:  # End the agents whose connection closed while no node ran.
            if agent.shares_process and agent.shim and not agent.shim.is_running():
                self._agents.end(agent)

    def connect(self, connection: McpConnection, resumed: str, conversation: str) -> None:
        """Pair a new connection. `resumed` names its agent under the last node; `conversation` is from its host."""
        self._connections.append(connection)
        siblings = [agent for agent in self._of_process(connection.host, connection.process) if agent.hooked]
        unpaired = sorted((a for a in siblings if not a.connections), key=lambda a: a.conversation == conversation)
        if agent := self._agents.named(resumed) or (unpaired[-1] if unpaired else self._already_connected(connection)):
            self._pair(connection, agent)
        elif not (siblings and _shares_process(connection.host)):  # Otherwise its first call tells whose it is.
            self._pair(connection, self._agents.start(connection.host))

    def disconnect(self, connection: McpConnection, *, host_left: bool) -> None:
        self._connections.remove(connection)
        if (agent := connection.agent) is None:
            return
        agent.connections -= 1
        if not host_left:
            return
        if agent in self._agents and (remaining := next((c for c in self._connections if c.agent is agent), None)):
            agent.shim = remaining.shim
            self._agents.save(agent)
        guessed = agent.shares_process and not connection.is_confirmed
        if guessed and (other := self._free_connection(connection.host, connection.process, connection.folder, agent)):
            self._pair(other, agent)  # The guess between two tabs was wrong, so the agent lives on.
        elif not agent.connections and (agent.shares_process or not agent.hooked):
            self._agents.end(agent)

    def for_call(self, connection: McpConnection, tool: str, call: str, conversation: str) -> Agent:
        if borrower := self._borrower(connection, tool):
            return borrower
        current = self._live_agent(connection)
        if conversation:
            connection.is_confirmed = True
            agent = self._agents.in_conversation(conversation) or self._agents.resume(conversation)
            if agent is None:
                agent = current if current and not current.conversation else self._agents.start(connection.host)
                agent.conversation = conversation
                self._agents.save(agent)
        else:
            agent = self._announcer(connection, tool, call) or current or self._agents.start(connection.host)
        self._pair(connection, agent)
        return agent

    def in_main_conversation(self, event: HookEvent) -> HookEvent:
        """Name the main session, where a host has named a subagent's parent that is itself a subagent."""
        if not event.subagent:
            return event
        known = self._conversation_of_subagent
        conversation = known[event.subagent] = known.get(event.conversation, event.conversation)
        if len(known) > SUBAGENTS_MAX:
            del known[next(iter(known))]
        return replace(event, conversation=conversation)

    def for_hook(self, host: str, event: HookEvent, process: Process | None, folder: Path) -> Agent:
        """Find or make the agent for a hook that starts a conversation, or comes from one without an agent."""
        agent = self._agents.in_conversation(event.conversation)
        if agent is None:
            former = self._predecessor(host, event, process)
            agent = self._agents.resume(event.conversation) or former
            if former and former is not agent and former.folder is None:  # It ended while no node ran.
                self._agents.end(former)
        connection = self._free_connection(host, process, folder, agent)
        agent = agent or self._live_agent(connection) or self._agents.start(host)
        # A hook that gave up on a frozen node has ended, so its host's process can no longer be found.
        agent.conversation, agent.process, agent.hooked = event.conversation, process or agent.process, True
        agent.shares_process = _shares_process(host)
        self._agents.save(agent)
        if connection:
            self._pair(connection, agent)
        return agent

    def end(self, event: HookEvent, process: Process | None) -> None:
        agent = self._agents.in_conversation(event.conversation)
        if agent is None:
            return
        connections = (each for each in self._connections if each.agent is agent and not _same(each.process, process))
        if event.cause == "clear":  # The same session goes on, under an id that its next start will give.
            agent.conversation = None
        elif not _same(agent.process, process) or not (elsewhere := next(connections, None)):
            self._agents.end(agent)
            return
        else:  # It is open in another terminal too.
            agent.process = elsewhere.process
        self._agents.save(agent)

    def announce(self, agent: Agent, event: HookEvent) -> None:
        """Remember that a hook has seen a coming call to one of our tools, so that the call finds its agent."""
        if event.moment is Moment.BEFORE_TOOL and event.our_tool:
            self._announcements.append(_Announcement(agent, event.our_tool, event.call, trio.current_time()))

    def _live_agent(self, connection: McpConnection | None) -> Agent | None:
        return connection.agent if connection and connection.agent and connection.agent in self._agents else None

    def _already_connected(self, connection: McpConnection) -> Agent | None:
        if not (connection.host in DIALECTS and DIALECTS[connection.host].connects_twice):
            return None
        return next(reversed(self._of_process(connection.host, connection.process)), None)

    def _announcer(self, connection: McpConnection, tool: str, call: str) -> Agent | None:
        for announced in reversed(self._announcements):
            if call:
                fits = announced.call == call
            else:
                recent = trio.current_time() - announced.at < ANNOUNCEMENT_S
                fits = recent and announced.tool == tool and announced.agent.host == connection.host
                fits = fits and (announced.agent.shares_process or _same(announced.agent.process, connection.process))
            if fits and announced.agent in self._agents:
                self._announcements.remove(announced)
                return announced.agent
        return None

    def _borrower(self, connection: McpConnection, tool: str) -> Agent | None:
        """Find the agent of another host that has announced this call, and has no connection of its own to make it.

        The connection is not paired with that agent, because it goes on serving others.
        """
        host = HOSTS[connection.host].lends_server_to if connection.host in HOSTS else ""
        for announced in self._announcements:
            agent, is_recent = announced.agent, trio.current_time() - announced.at < ANNOUNCEMENT_S
            if (
                (agent.host, announced.tool) == (host, tool)
                and is_recent
                and not agent.connections
                and agent in self._agents
            ):
                self._announcements.remove(announced)
                return agent
        return None

    def _predecessor(self, host: str, event: HookEvent, process: Process | None) -> Agent | None:
        """The agent whose conversation this one takes the place of, as after `/clear`."""
        continues = event.moment is Moment.START and event.cause in CONTINUING_CAUSES and not _shares_process(host)
        hooked = [agent for agent in self._of_process(host, process) if agent.hooked]
        left = [agent for agent in hooked if agent.conversation is None]
        if event.moment is not Moment.START and not _shares_process(host):
            # Its start may have come while no node ran. The former agent has then had no hook since, so no folder.
            left = left or [agent for agent in hooked if agent.folder is None]
        if continues and event.cause != "clear":
            hooked = [agent for agent in hooked if agent.connections]
        return next(reversed(left or (hooked if continues else [])), None)

    def _free_connection(
        self, host: str, process: Process | None, folder: Path | None, agent: Agent | None
    ) -> McpConnection | None:
        if agent and agent.connections:
            return None
        free = [
            connection
            for connection in self._connections
            if connection.host == host
            and _same(connection.process, process)
            and not ((paired := self._live_agent(connection)) and (paired.conversation or paired.hooked))
        ]
        return max(reversed(free), key=lambda connection: connection.folder == folder, default=None)

    def _of_process(self, host: str, process: Process | None) -> list[Agent]:
        """List the agents of one host process, the most recently heard last."""
        found = (agent for agent in self._agents if agent.host == host and _same(agent.process, process))
        return sorted(found, key=lambda agent: agent.heard)

    def _pair(self, connection: McpConnection, agent: Agent) -> None:
        former, connection.agent = connection.agent, agent
        if former is agent:
            return
        agent.connections += 1
        agent.shim, agent.process = connection.shim, agent.process or connection.process
        self._agents.save(agent)
        if former:
            former.connections -= 1
            former.shim = None
            if not former.connections and not former.hooked and not former.conversation:
                self._sessions.inherit(agent, former)
                self._agents.end(former)


def _same(one: Process | None, other: Process | None) -> bool:
    return one is not None and other is not None and one.pid == other.pid


def _shares_process(host: str) -> bool:
    return host in DIALECTS and DIALECTS[host].shares_process
