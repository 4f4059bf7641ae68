"""This machine's agents. One is a conversation in a host, and lives as long as that host does.

They are stored, so each keeps its name through a restart of the node, and when it is resumed.
"""

import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct, field

from node.base import clock
from node.base.processes import Process
from node.store.database import Database
from protocol.presence import SESSIONS_LIFETIME_MS

# An editor outlives its conversations, and may never say that one has ended.
SHARED_PROCESS_SILENCE_MS = 4 * 3_600_000


class Agent(Struct, eq=False):
    name: str  # Such as claude-3f2a.
    host: str
    process: Process | None = None  # The host's process.
    shim: Process | None = None  # Its MCP shim, which keeps it alive through a restart of the node.
    conversation: str | None = None  # The host's id for it.
    hooked: bool = False  # Its host runs our hooks, so it lives on without an MCP connection.
    shares_process: bool = False  # Its host serves many conversations from one process.
    is_ephemeral: bool = False  # No memory in or out. Its hooks and connections say so each time.
    is_idle: bool = True  # Between turns. After a restart of the node this is assumed, so that it can be woken.
    knows_the_fence: bool = False  # It has been told what the fence around others' text means.
    folder: Path | None = None  # Where its hooks last ran.
    own_memory: Path | None = None  # The folder of its host's own memory, which it has without us.
    heard: int = field(default_factory=lambda: clock.now_ms())
    connections: int = 0

    def is_running(self) -> bool:
        if self.connections or (self.shim and self.shim.is_running()):
            return True
        if self.shares_process and clock.now_ms() - self.heard > SHARED_PROCESS_SILENCE_MS:
            return False
        return self.hooked and self.process is not None and self.process.is_running()


class Agents:
    def __init__(self, db: Database) -> None:
        self.on_return: list[Callable[[Agent], None]] = []
        self.on_end: list[Callable[[Agent], None]] = []
        self._db = db
        self._live = {agent.name: agent for agent in self._load("ended IS NULL")}
        self.end_the_dead()

    def __iter__(self) -> Iterator[Agent]:
        return iter(list(self._live.values()))

    def __contains__(self, agent: Agent) -> bool:
        return self._live.get(agent.name) is agent

    def named(self, name: str) -> Agent | None:
        return self._live.get(name)

    def in_conversation(self, conversation: str) -> Agent | None:
        return next((agent for agent in self._live.values() if agent.conversation == conversation), None)

    def resume(self, conversation: str) -> Agent | None:
        """Bring back the ended agent that had this conversation."""
        for agent in self._load("conversation = ? AND ended ORDER BY ended DESC", conversation):
            agent.shim = None
            self._live[agent.name] = agent
            self.save(agent)
            for listener in self.on_return:
                listener(agent)
            return agent
        return None

    def start(self, host: str) -> Agent:
        name = ""
        while not name or self._db.value("SELECT 1 FROM agents WHERE name = ?", name):
            name = f"{host.partition('-')[0]}-{secrets.token_hex(3 if name else 2)}"
        self._db.run("INSERT INTO agents (name, host) VALUES (?, ?)", name, host)
        agent = self._live[name] = Agent(name, host)
        return agent

    def save(self, agent: Agent) -> None:
        self._db.run(
            "UPDATE agents SET (process, shim, conversation, hooked, shares_process, ended) = (?, ?, ?, ?, ?, NULL)"
            " WHERE name = ?",
            _as_text(agent.process), _as_text(agent.shim), agent.conversation, agent.hooked, agent.shares_process,
            agent.name,
        )  # fmt: skip

    def end(self, agent: Agent) -> None:
        if agent in self:
            del self._live[agent.name]
            self._db.run("UPDATE agents SET ended = ? WHERE name = ?", clock.now_ms(), agent.name)
            for listener in self.on_end:
                listener(agent)

    def end_the_dead(self) -> None:
        for agent in self:
            if not agent.is_running():
                self.end(agent)

    def forget_old(self) -> None:
        self._db.run("DELETE FROM agents WHERE ended < ?", clock.now_ms() - SESSIONS_LIFETIME_MS)

    def _load(self, condition: str, *values: object) -> list[Agent]:
        sql = f"SELECT name, host, process, shim, conversation, hooked, shares_process FROM agents WHERE {condition}"
        return [
            Agent(
                name,
                host,
                _from_text(process),
                _from_text(shim),
                conversation,
                bool(hooked),
                bool(shares),
            )
            for name, host, process, shim, conversation, hooked, shares in self._db.rows(sql, *values)
        ]


def _as_text(process: Process | None) -> str | None:
    return f"{process.pid} {process.started}" if process else None


def _from_text(text: str | None) -> Process | None:
    pid, _, started = (text or "").partition(" ")
    return Process(int(pid), float(started)) if text else None
