"""Find the files that a tool call changes, in any host's spelling, and what it would make of each.

All text has LF line ends. A replacement's result is worked out only if the old text matches exactly.
Hosts also accept loose matches, but each in its own way.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from msgspec import Struct

from mcp_bridge.payloads.notebooks import with_cell_edited
from mcp_bridge.payloads.parsing import lenient_json
from mcp_bridge.payloads.patches import Section, patched, sections_in
from node.edits.targets import Edit

EDITS_PER_CALL_MAX = 1000
REPLACEMENTS_MAX = 10_000  # With more, the outcome is not worked out.
WORK_MAX_CHARS = 64 * 1024 * 1024  # Over all steps of one edit, each of which goes through the whole file.

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
_PATCH_KEYS = ("command", "input", "patch", "patchText")

_Fields = Mapping[str, object]


class _Step(Struct, frozen=True):
    apply: Callable[[str], str | None] = lambda _: None
    removed: str = ""
    added: str = ""
    deletes: bool = False
    moved_to: str | None = None


_UNKNOWN = _Step()
_DELETION = _Step(lambda _: "", deletes=True)


def edits_in(tool_input: object, *, deletes: bool = False) -> tuple[Edit, ...]:
    if isinstance(tool_input, str):
        tool_input = _unwrapped(tool_input)
    if not isinstance(tool_input, Mapping):
        return ()
    steps: dict[str, list[_Step]] = {}
    for path, step in _steps_in(tool_input, deletes):
        if path in steps or len(steps) < EDITS_PER_CALL_MAX:
            steps.setdefault(path, []).append(step)
    return tuple(_edit(path, each) for path, each in steps.items())


def _edit(path: str, steps: list[_Step]) -> Edit:
    def apply(current: str) -> str | None:
        text, work = _lf(current), 0
        for step in steps:
            work += len(text)
            if work > WORK_MAX_CHARS or (after := step.apply(text)) is None:
                return None
            text = after
        return text

    removed = "\n".join(step.removed for step in steps if step.removed)
    added = "\n".join(step.added for step in steps if step.added)
    return Edit(path, apply, removed, added, steps[-1].deletes, steps[-1].moved_to)


def _steps_in(fields: _Fields, deletes: bool) -> Iterator[tuple[str, _Step]]:
    parts = _listed(fields, "edits") or _listed(fields, "replacements") or [fields]
    for part in parts[:REPLACEMENTS_MAX]:
        part = part if isinstance(part, Mapping) else {}
        if path := _text(part, *_PATH_KEYS) or _text(fields, *_PATH_KEYS):
            step = _step(part) if len(parts) <= REPLACEMENTS_MAX else _UNKNOWN
            yield path, _DELETION if deletes else step
    for key in _PATCH_KEYS:
        patch = (_listed(fields, key) or [fields.get(key)])[-1]  # As in ["apply_patch", "*** Begin Patch ..."].
        if isinstance(patch, str):
            yield from ((section.path, _patch_step(section)) for section in sections_in(_lf(patch)))


def _step(fields: _Fields) -> _Step:
    old, new = _text(fields, "old_string", "oldString"), _text(fields, "new_string", "newString")
    if old is not None and new is not None:
        old, new = _lf(old), _lf(new)
        any_number = any(fields.get(key) in (True, "true") for key in ("replace_all", "replaceAll", "allow_multiple"))
        expected = None if any_number else fields.get("expected_replacements") or 1
        return _Step(partial(_replaced, old, new, expected), old, new)
    if (source := _text(fields, "new_source")) is not None or fields.get("edit_mode") == "delete":
        cell_id, mode = _text(fields, "cell_id") or "", _text(fields, "edit_mode") or "replace"
        return _Step(partial(with_cell_edited, cell_id, mode, source or ""))
    content = _text(fields, "content", "contents")
    return _UNKNOWN if content is None else _whole_file(_lf(content))


def _whole_file(content: str) -> _Step:
    return _Step(lambda _: content, added=content)


def _replaced(old: str, new: str, expected: object, text: str) -> str | None:
    if not old:  # This creates a file, or fills a blank one.
        return None if text.strip() else new
    count = text.count(old)
    fits = count > 0 and expected in (None, count) and count * len(new) <= WORK_MAX_CHARS
    return text.replace(old, new) if fits else None


def _patch_step(section: Section) -> _Step:
    if section.action == "Delete":
        return _DELETION
    if section.hunks is None:
        return _Step(moved_to=section.moved_to)
    if section.action == "Add":
        return _whole_file(section.text("+"))
    apply = partial(patched, hunks=section.hunks)
    return _Step(apply, section.text("-"), section.text("+"), moved_to=section.moved_to)


def _text(fields: _Fields, *keys: str) -> str | None:
    return next((value for key in keys if isinstance(value := fields.get(key), str)), None)


def _listed(fields: _Fields, key: str) -> list[object]:
    return value if isinstance(value := fields.get(key), list) else []


def _lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _unwrapped(text: str) -> object:
    """Some hosts give the input as JSON inside a string, or a patch bare."""
    try:
        return lenient_json(text)
    except (ValueError, RecursionError):
        return {"patch": text}
