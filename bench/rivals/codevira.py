"""What an agent pays for codevira's hook, session and search, beside ours on the same texts."""

import json
from collections.abc import Iterator
from functools import partial

from bench import stock
from bench.figures import Figure, Stopwatch, beside, expect
from bench.rivals import scratch_home
from bench.searching import import_cards
from bench.topics.hooks import edit_call, hook_payload
from brain_net.demo.agent import Agent
from brain_net.demo.machines import Machine, scratch_machines

OFFLINE = {"CODEVIRA_NO_NETWORK": "1", "CODEVIRA_NO_UPDATE_CHECK": "1"}
FILE = "src/auth.py"


def compare(program: str, cards: int, rounds: int) -> Iterator[Figure]:
    with scratch_machines("ana") as (ours,), scratch_home("codevira") as theirs:
        theirs.environment |= OFFLINE
        theirs.clone()
        theirs.run(program, "init", "--no-inject", "--yes")
        our_agent, their_agent = ours.agent("codex"), Agent(theirs.spawn(program), "codex")
        ours.run("brain-net", "config", "semantic", "off")
        import_cards(ours, ((str(number), stock.text_of(number)) for number in range(cards)))
        for number in range(cards):
            their_agent.call("record_decision", decision=stock.text_of(number))

        def our_search(watch: Stopwatch, number: int) -> None:
            with watch.lap():
                reply = our_agent.call("brain_ask", question=stock.question_about(number))
            expect("- [", reply)

        def their_search(watch: Stopwatch, number: int) -> None:
            with watch.lap():
                reply = their_agent.call("search_decisions", query=stock.question_about(number))
            expect('"decision"', reply)

        our_hook = partial(_hook, ours, ("brain-net-hook",), "")
        their_hook = partial(_hook, theirs, (program, "engine", "handle", "PreToolUse"), "{")
        our_start = partial(_start, ours, "brain-net-mcp", "brain_ask")
        their_start = partial(_start, theirs, program, "search_decisions")
        for name, our_play, their_play in (
            ("pre-edit hook", our_hook, their_hook),
            ("spawn to tools/list", our_start, their_start),
            (f"keyword search, {cards:,} cards", our_search, their_search),
        ):
            yield from beside(name, our_play, [("codevira", their_play, 1)], rounds=rounds)
        expect("claude-code", json.dumps(ours.ask("status")["sessions"]))  # Our hook answers nothing, but has arrived.


def _hook(machine: Machine, command: tuple[str, ...], wanted: str, watch: Stopwatch, _: int) -> None:
    payload = hook_payload(machine, "PreToolUse", "bench", **edit_call(machine, FILE, "pass", "pass  # Changed."))
    with watch.lap():
        answer = machine.spawn(*command).communicate(payload)[0]
    expect(wanted, answer.decode())


def _start(machine: Machine, program: str, wanted: str, watch: Stopwatch, _: int) -> None:
    with watch.lap():
        agent = Agent(machine.spawn(program), "codex")
        tools = agent.tools()
    agent.leave()
    expect(wanted, " ".join(tools))
