"""Whether a card that reverses another is pointed out, and one that is only alike is not. The data is model-labelled.

The earlier cards are all in one memory, alone or among made-up ones. Each later card is put to `reversed_by`, as a
save does, in a program of its own: `contradictions.py`, run in the checkout of a stopped node. For `garden`, all the
later cards are then imported too.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import trio

from bench import stock
from bench.accuracy import Score
from bench.searching import embed_all, import_cards
from brain_net.demo.machines import Machine, scratch_machines
from node.base.errors import BrainNetError
from node.memory.cards.contradictions import reversed_by
from node.services import build_services

DATA = Path(__file__).parents[1] / "data" / "contradictions.txt"
HALVES = ("tuned", "held out")
CROWD = 1000
POINTED_OUT_MIN, LEFT_ALONE_MIN = 0.7, 0.9

Pairs = set[tuple[str, str]]  # An earlier card's text and a later one's.


def labelled() -> list[list[str]]:
    """Each is a card, one that reverses it, and two that are only alike."""
    return [line.split(" | ") for line in DATA.read_text("utf-8").splitlines() if not line.startswith("#")]


def measure(model: Path | None = None, transcript: bool = False) -> Iterator[Score | str]:
    rows = labelled()
    for crowd in (0, CROWD):
        yield f"{len(rows)} cards, among {crowd} made-up ones:"
        with scratch_machines("ana") as (ana,):
            texts = [*(row[0] for row in rows), *map(stock.text_of, range(crowd))]
            import_cards(ana, ((f"card-{number}", text) for number, text in enumerate(texts)))
            yield from _on_saving(ana, transcript)
    for start, half in enumerate(HALVES):  # Apart, since `garden` lists at most 100 pairs.
        with scratch_machines("ana") as (ana,):
            texts = [row[column] for column in range(4) for row in rows[start::2]]
            import_cards(ana, ((f"card-{number}", text) for number, text in enumerate(texts)))
            yield from _scores(f"garden, words, {half}", rows[start::2], _in_garden(ana), transcript)
            embed_all(ana, model)
            yield from _scores(f"garden, model, {half}", rows[start::2], _in_garden(ana), transcript)


def _in_garden(machine: Machine) -> Pairs:
    groups = (group["cards"] for group in machine.ask("garden")["contradictions"])
    return {pair for one, two in groups for pair in ((one["text"], two["text"]), (two["text"], one["text"]))}


def _on_saving(machine: Machine, transcript: bool) -> Iterator[Score | str]:
    machine.close()
    output, errors = machine.spawn(sys.executable, "-P", __file__, errors=subprocess.PIPE).communicate()
    if not output:
        raise BrainNetError(f"The cards could not be tried:\n{errors.decode(errors='replace')}")
    found, median_ms = json.loads(output)
    pairs, rows = {(earlier, later) for earlier, later in found}, labelled()
    for start, half in enumerate(HALVES):
        yield from _scores(f"save, {half}", rows[start::2], pairs, transcript)
    others = pairs - {(row[0], later) for row in rows for later in row[1:]}
    yield f"  {len(others)} other cards were named in {3 * len(rows)} saves; the check took {median_ms:.1f} ms"


def _scores(name: str, rows: list[list[str]], found: Pairs, transcript: bool) -> Iterator[Score | str]:
    opposed, alike = {(row[0], row[1]) for row in rows}, {(row[0], later) for row in rows for later in row[2:]}
    yield Score(f"{name}: reversed", len(opposed & found), len(opposed), POINTED_OUT_MIN)
    yield Score(f"{name}: alike", len(alike - found), len(alike), LEFT_ALONE_MIN)
    if transcript:
        yield from (f"  missed: {' | '.join(pair)}" for pair in sorted(opposed - found))
        yield from (f"  needless: {' | '.join(pair)}" for pair in sorted(alike & found))


async def _try_later_cards() -> None:
    node = await build_services(Path(os.environ["BRAIN_NET_HOME"]), os.environ)
    memory = node.memory
    found: list[tuple[str, str]] = []
    times_ms = []
    async with trio.open_nursery() as nursery:
        nursery.start_soon(memory.run)
        view = await memory.views.open(await node.projects.locate(Path.cwd()), None, stock.PATIENCE_S)
        for text in (later for row in labelled() for later in row[1:]):
            card, began = memory.writing.new_card(view, "decision", text), time.perf_counter()
            found += [(each.card.text, text) for each in reversed_by(memory.cards, memory.card_status, view, card)]
            times_ms.append((time.perf_counter() - began) * 1000)
        nursery.cancel_scope.cancel()
    node.db.close()
    print(json.dumps([found, statistics.median(times_ms)]))


if __name__ == "__main__":
    trio.run(_try_later_cards)
