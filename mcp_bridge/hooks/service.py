"""The node's end of `brain-net-hook`: a payload in, the host's answer or nothing out."""

import logging

import msgspec
import trio

from mcp_bridge.hooks.host_process import is_scripted
from mcp_bridge.hooks.reactions import Reactions
from mcp_bridge.hooks.turns import NUDGE, Turns
from mcp_bridge.hosts.catalogue import DIALECTS, host_of
from mcp_bridge.pairing import Pairing
from mcp_bridge.payloads.events import Moment, Payload
from mcp_bridge.payloads.parsing import parse_payload
from node.base.errors import BrainNetError
from node.local import wire
from node.local.server import Client
from node.services import Services
from node.sessions.replies import Reply

log = logging.getLogger(__name__)

PROBE_EVENT = "BrainNetProbe"  # The event with which `install` and `doctor` test a hook command.
# The shim gives up after 0.7 s, or after 4 s once it has heard of a check. The rest is a margin for a busy machine.
ANSWER_S = 0.45
CHECK_S = 3
WRITTEN_TIMEOUT_S = 5


class HookService:
    def __init__(self, node: Services, pairing: Pairing, nursery: trio.Nursery) -> None:
        self._agents, self._replies = node.agents, node.replies
        self.turns = Turns(node.sessions, node.notes.delivery, node.settings)
        node.agents.on_end.append(self.turns.forget)
        self._reactions = Reactions(node, pairing, self.turns, nursery)

    async def serve(self, client: Client) -> None:
        async def ask_for_time() -> float:
            if client.hello.get("version") == "0.1.0":  # Its shim, still installed, would misread the frame.
                return 0
            await client.try_send(wire.frame(wire.CHECKING))
            return CHECK_S - ANSWER_S

        payload, reply = parse_payload((await client.receive())[1]), Reply(self._replies, ANSWER_S, ask_for_time)
        try:
            answer = await self._react(payload, client, reply)
            await client.send(wire.frame(wire.ANSWER, msgspec.json.encode(answer) if answer else b""))
            if reply.needs_confirming:
                with trio.fail_after(WRITTEN_TIMEOUT_S):
                    if (await client.receive())[0] == wire.WRITTEN:
                        reply.confirm()
        finally:
            reply.release()

    async def serve_waiter(self, client: Client) -> None:
        """Hold a hook that runs beside an idle session, until that session should be woken."""
        payload = parse_payload((await client.receive())[1])
        event = DIALECTS[host_of(payload, client.hello)].read(payload)
        agent = self._agents.in_conversation(event.conversation) if event else None
        async with trio.open_nursery() as nursery:
            nursery.start_soon(client.receive)  # Raises when the waiter has gone.
            dialect = DIALECTS.get(agent.host) if agent else None
            can_wait = dialect and dialect.has_waiting_hook and not is_scripted(dialect, client)
            wake = agent and can_wait and await self.turns.wait_for_wake(agent)
            nursery.cancel_scope.cancel()
        await client.send(wire.frame(wire.ANSWER, NUDGE.encode() if wake else b""))

    async def _react(self, payload: Payload, client: Client, reply: Reply) -> Payload | None:
        if payload.get("hook_event_name") == PROBE_EVENT:
            return {"brain_net": "ok"}
        host = host_of(payload, client.hello)
        if (event := DIALECTS[host].read(payload)) is None:
            return None
        if event.moment is Moment.BEFORE_TOOL and event.use.needs_check:
            await reply.extend()
        try:
            return await self._reactions.to(host, event, client, reply)
        except BrainNetError as error:  # Such as a folder that has gone. A hook has nobody to tell.
            log.info("a hook did nothing: %s", error)
            return None
