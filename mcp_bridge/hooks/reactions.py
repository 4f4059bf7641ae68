"""Pass each moment of a conversation on to the node's services, and turn what they give into the host's answer."""

import re
from functools import partial
from pathlib import Path

import trio

from mcp_bridge.hooks import transcripts
from mcp_bridge.hooks.host_process import find_host_process, is_scripted
from mcp_bridge.hooks.turns import AUTOMATIC, NUDGE, Turn, Turns, is_typed_by_a_person
from mcp_bridge.hosts.catalogue import DIALECTS
from mcp_bridge.pairing import Pairing
from mcp_bridge.payloads.events import Dialect, HookEvent, LastWordsIn, Moment, Payload
from mcp_bridge.render import edit_wording, guard_wording, overlap_wording, overview, rule_wording
from mcp_bridge.render.news import WARNINGS_MAX_BYTES, News
from node.base.supervision import supervise
from node.edits.service import BrokenRules, Pause
from node.git_guard.guard import GuardDecision
from node.git_guard.switches import Switch
from node.local.server import Client
from node.memory.capture import capture
from node.memory.recall.views import is_ephemeral
from node.notices.briefs import Overview
from node.notices.pending_notices import RuleFileEdit
from node.projects.service import Place
from node.services import Services
from node.sessions.agents import Agent
from node.sessions.replies import AgentCall, Reply

BRIEF_MAX_BYTES = 1800  # With the host's JSON around it, under 2 kB.
CONTEXT_MAX_BYTES = 8000  # Hosts cut longer context, or move it to a file.
REMINDER_MAX_BYTES = 1500

ADVICE = "Say what you are about to do with brain_sync; reach others with brain_message."
_SAFE_ID = re.compile(r"\w[\w.-]*", re.ASCII)  # Nothing that a program would take for an option.


class HookCall(AgentCall):
    dialect: Dialect
    event: HookEvent
    turn: Turn


class Reactions:
    def __init__(self, node: Services, pairing: Pairing, turns: Turns, nursery: trio.Nursery) -> None:
        self._node = node
        self._pairing = pairing
        self._turns = turns
        self._nursery = nursery

    async def to(self, host: str, event: HookEvent, client: Client, reply: Reply) -> Payload | None:
        node, dialect, moment = self._node, DIALECTS[host], event.moment
        if moment is Moment.END:
            node.session_review.end(event.conversation)
            self._pairing.end(event, find_host_process(dialect, client))
            return None
        event = self._pairing.in_main_conversation(event)
        if moment is Moment.SUBAGENT_END:  # Its worktree may be gone already.
            if agent := node.agents.in_conversation(event.conversation):
                node.sessions.end_subagent(agent, event.subagent)
            return None
        place = await node.projects.locate_in_git(Path(event.folder) if event.folder else client.folder)
        if place is None or place.project.off:
            node.session_review.exclude(event.conversation)
            return None
        agent = self._agent(host, event, client, place)
        session = node.sessions.enter(agent, place, acting=moment is not Moment.START, visiting=event.in_subagent)
        node.activity.log.count(session, "hooks")
        turn = self._turns.of(agent)
        call = HookCall(session, place, reply, dialect, turn.follow(event, dialect.subagent_tool), turn)
        self._pairing.announce(agent, event)
        await self._record(call)
        if moment is Moment.BEFORE_TOOL:
            return None if client.is_gone else await self._before_tool(call)
        is_heard = event.is_heard and not client.is_gone
        if moment is Moment.TURN_END:
            goes_on = is_heard and turn.may_go_on and node.notices.holds_turn(call) and not is_scripted(dialect, client)
            answer = await self._carry_on(call) if goes_on else None
            turn.end(goes_on=answer is not None)
            if agent.is_idle and dialect.wake_command and node.settings.current.wake:
                self._nursery.start_soon(supervise, self._turns.wake_by_command, agent, dialect, client.hello)
            return answer
        if is_heard and moment in (Moment.START, Moment.PROMPT, Moment.AFTER_TOOL) and (news := await self._news(call)):
            return dialect.context(call.event, news.text(for_subagent=call.event.in_subagent))
        return None

    def _agent(self, host: str, event: HookEvent, client: Client, place: Place) -> Agent:
        agent = self._node.agents.in_conversation(event.conversation)
        if agent is None or not agent.hooked or event.moment is Moment.START:
            agent = self._pairing.for_hook(host, event, find_host_process(DIALECTS[host], client), place.folder)
        agent.is_ephemeral |= is_ephemeral(client.hello)
        if not event.in_subagent:
            agent.folder = place.folder
        return agent

    async def _record(self, call: HookCall) -> None:
        """Tell the services what has happened. This is done even if the hook has given up waiting."""
        node, event, command = self._node, call.event, call.dialect.resume_command
        if call.dialect.memory_folder and (folder := call.dialect.memory_folder(event, call.place.checkout)):
            node.host_memory.note_hook(call.agent, call.place, folder)
        if call.dialect.said_in and not event.in_subagent:
            transcript = partial(transcripts.messages, event.transcript, call.dialect.said_in)
            node.session_review.follow(event.conversation, call.agent, call.place, transcript)
        if event.moment is Moment.START and call.turn.is_new_start(event):
            node.briefs.note_start(call.agent)
        if not event.in_subagent:
            resume = (*command, event.conversation) if command and _SAFE_ID.fullmatch(event.conversation) else ()
            failure = event.cause if event.moment is Moment.FAILED else None
            node.sessions.note_turn(call.session, call.place.folder, resume, event.last_words, failure)
            if event.moment is Moment.TURN_END and call.dialect.last_words_in and not event.last_words:
                self._nursery.start_soon(supervise, self._take_last_words, call, call.dialect.last_words_in, resume)
            mark = call.dialect.compaction_mark
            if event.moment is Moment.COMPACTED or await call.turn.transcript.has_gained(mark, event.transcript):
                node.briefs.note_compaction(call.agent)
        if event.moment in (Moment.PROMPT, Moment.TURN_END) and not event.in_subagent:
            await node.edits.end_turn(call.agent)
        if event.moment in (Moment.ANSWERED, Moment.TURN_END):
            await capture(node.memory, call.agent, call.place, event.last_words)
        elif event.moment in (Moment.PROMPT, Moment.AFTER_TOOL):
            await node.edits.take_in(call, event.use, has_failed=event.has_failed, can_be_checked=bool(event.tool))

    async def _take_last_words(self, call: HookCall, found_in: LastWordsIn, resume: tuple[str, ...]) -> None:
        """Take the final message from the transcript. The hook does not wait, as the host may write it only later."""
        words = await transcripts.last_words(call.event.transcript, found_in)
        if words and call.agent in self._node.agents:
            self._node.sessions.note_turn(call.session, call.place.folder, resume, words, None)
        await capture(self._node.memory, call.agent, call.place, words)

    async def _before_tool(self, call: HookCall) -> Payload | None:
        node, dialect, event = self._node, call.dialect, call.event
        match await node.edits.check(call, event.use):
            case GuardDecision() as decision:
                if dialect.ask and event.can_ask and decision.can_be_allowed:
                    return dialect.ask(event, guard_wording.question(decision, node.presence))
                reason, for_the_person = guard_wording.refusal(decision, node.presence, event.use.folder(call.place))
            case Switch() as switch:
                reason, for_the_person = guard_wording.switch_refusal(switch)
            case RuleFileEdit(path):
                reason, for_the_person = rule_wording.own_file_refusal(path)
            case BrokenRules(breaches):
                reason, for_the_person = rule_wording.refusal(breaches)
            case Pause() as pause:
                reason, for_the_person = await self._pause_reasons(call, pause)
            case None:
                return None
        return dialect.refuse(event, News(node, call).text(reason, for_subagent=event.in_subagent), for_the_person)

    async def _pause_reasons(self, call: HookCall, pause: Pause) -> tuple[str, str]:
        """Return the reason for the model, and the one for the person."""
        overlaps, undone = pause.overlaps, pause.undone
        news = News(self._node, call, [] if overlaps else [overlap_wording.PAUSE])
        if overlaps:
            await news.add_warnings(overlap_wording.PAUSE, overlaps, WARNINGS_MAX_BYTES)
        if undone:
            news.parts += edit_wording.undone_fixes(undone)
            news.add_cards(await self._node.reminders.for_fix(call, *undone[0]), REMINDER_MAX_BYTES, edit_wording.CARDS)
        for_the_person = overlap_wording.for_the_person(overlaps) if overlaps else edit_wording.for_the_person(undone)
        return "\n".join([*news.parts, overlap_wording.RETRY]), for_the_person

    async def _carry_on(self, call: HookCall) -> Payload | None:
        """Keep the turn from ending, if there is something new to tell."""
        if not (news := await self._news(call)):
            return None
        if call.dialect.carries_on_as_user:
            # This host shows our text as the person's. So it gets a fixed nudge, and the next hook brings the news.
            call.reply.release()
            return call.dialect.carry_on(call.event, NUDGE)
        return call.dialect.carry_on(call.event, news.text(AUTOMATIC))

    async def _news(self, call: HookCall) -> News | None:
        """Return None if nothing is new. A subagent gets no notes or cards, as its parent would not hear of them."""
        node, event, turn = self._node, call.event, call.turn
        news, owed = News(node, call), None
        if not event.in_subagent and event.moment is not Moment.TURN_END:
            owed = await node.briefs.take_owed(call, is_start=event.moment is Moment.START)
        if isinstance(owed, Overview):
            lead = [f"brain-net: {overview.identity(node, call.session)} {ADVICE}"]
            await overview.add_to(news, owed, lead, BRIEF_MAX_BYTES)
        else:
            news.add_cards(owed, REMINDER_MAX_BYTES)
        if not event.in_subagent and event.moment is Moment.PROMPT and is_typed_by_a_person(event.prompt):
            news.add_cards(await node.reminders.for_prompt(call, event.prompt), REMINDER_MAX_BYTES)
        if not event.in_subagent and event.moment is Moment.AFTER_TOOL:
            edited = (edit.path for edit in event.edits)
            news.add_cards(await node.reminders.for_files(call, event.reads, edited), REMINDER_MAX_BYTES)
        if event.moment is not Moment.START:
            await news.add_notices(
                event.use if event.moment is Moment.AFTER_TOOL else None, for_subagent=event.in_subagent
            )
        is_new = bool(news.parts)
        if not isinstance(owed, Overview):
            budget = BRIEF_MAX_BYTES if event.moment is Moment.START else CONTEXT_MAX_BYTES - news.size()
            is_new |= await news.add_waiting(budget, for_subagent=event.in_subagent)
        if news.left_out not in (None, turn.held_back):
            call.reply.when_written(lambda: turn.hold_back(news.left_out))
            return news
        return news if is_new else None
