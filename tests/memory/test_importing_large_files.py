"""An import reads a file a part at a time."""

import io
import json
import tracemalloc

import pytest
import trio

from node.base.errors import BrainNetError
from node.memory.importers import history, json_values, sources
from node.memory.importers.collected import Collected
from tests.memory.test_importing import assert_reasons, bring, held, put

SHAPES = {
    "lines": lambda items: "\n".join(map(json.dumps, items)),
    "array": json.dumps,
    "indented array": lambda items: json.dumps(items, indent=1),
    "member": lambda items: json.dumps({"count": 1, "knowledge": items, "version": 1}, indent=1),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_values_are_read_whole_wherever_the_parts_are_cut(shape, monkeypatch):
    items = [{"text": "é\n" * (number % 7), "id": number} for number in range(200)]
    for size in range(90, 130):
        monkeypatch.setattr(json_values, "VALUE_MAX_CHARS", size)
        values = [entry.value for entry in json_values.entries_in(io.StringIO(SHAPES[shape](items)), "a")]
        assert ([each.value for each in values[0]["knowledge"]] if shape == "member" else values) == items


async def test_a_line_that_is_too_long_costs_only_itself(node, tmp_path, monkeypatch):
    monkeypatch.setattr(json_values, "VALUE_MAX_CHARS", 100)
    lines = [{"text": "A"}, {"text": "x" * 1000}, "{oops", {"text": "B"}]
    imported, reasons = await bring(node, put(tmp_path / "a.jsonl", lines))
    assert imported == 2
    assert_reasons(reasons, "a value is over", "line 3")


@pytest.mark.parametrize("shape", ["lines", "array", "indented array"])
async def test_a_first_item_that_is_too_long_costs_only_itself(node, tmp_path, monkeypatch, shape):
    for module in (json_values, sources):
        monkeypatch.setattr(module, "VALUE_MAX_CHARS", 101)
    items = [{"text": '"]}\\' * 300, "tags": [{"a": []}]}, {"text": "B"}]
    imported, reasons = await bring(node, put(tmp_path / "a.json", SHAPES[shape](items)))
    assert imported == 1
    assert_reasons(reasons, "a value is over")


async def test_nothing_is_kept_of_an_array_that_breaks_off(node, tmp_path):
    put(tmp_path / "in/a.json", '[{"text": "A"},\n{"text": "B"},\n{"te')
    put(tmp_path / "in/b.json", '[{"text": "C"}]')
    assert_reasons((await bring(node, tmp_path / "in"))[1], "line 3")
    assert list(await held(node)) == ["C"]


@pytest.mark.parametrize("shape", ["lines", "array"])
async def test_a_file_of_the_wrong_kind_is_refused_by_its_start(node, tmp_path, shape):
    log = [{"level": "info"}] * sources.STRANGE_ITEMS_MAX + [{"text": "Never reached"}]
    with pytest.raises(BrainNetError, match=r"Nothing in its first 5,?000 items has a `text`"):
        await bring(node, put(tmp_path / "log", SHAPES[shape](log)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "key"), [("lines", "text"), ("array", "text"), ("lines", "decision"), ("member", "content")]
)
async def test_reading_takes_much_less_memory_than_the_file(tmp_path, monkeypatch, shape, key):
    monkeypatch.setattr(json_values, "VALUE_MAX_CHARS", 20_000)
    path = put(tmp_path / "a", SHAPES[shape]([{"id": n, key: "word " * 1000} for n in range(600)]))
    collected = Collected(tmp_path)

    def read():
        sources.read_all(path, frozenset(), collected)
        return len(history.prepare(collected, "app"))

    tracemalloc.start()
    try:
        assert await trio.to_thread.run_sync(read) == 600
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()
