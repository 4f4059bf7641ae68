"""Approve and retire rules. Only a person may, so the command line asks first and no request leads here."""

import re
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from node.base import clock
from node.base.errors import BrainNetError
from node.base.masking import mask_secrets
from node.base.text import one_line
from node.rules import locks, rule_files
from node.rules.changes import text_on_disk
from node.rules.checking import find_locked_file
from node.rules.rules import Rule, State

REASON_MAX_CHARS = 500


def reason_of(written: str) -> str:
    if not written.strip() or len(written) > REASON_MAX_CHARS:
        raise BrainNetError(f"Give a reason of 1 to {REASON_MAX_CHARS} characters.")
    return one_line(mask_secrets(written)[0], 2 * REASON_MAX_CHARS)


def signed(state: State, by: str, why: str) -> dict[str, object]:
    when = datetime.fromtimestamp(clock.now_ms() // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"state": state, "by": by, "when": when, "why": why}


def pinned(root: Path, rule: Rule, path: str, lines: str) -> dict[str, object]:
    """Return the keys of a rule's file that tie a lock to the present content of `path`."""
    if (text := text_on_disk(root, path)) is None:
        raise BrainNetError(f"There is no file {path} in this checkout that can be locked. Name another.")
    if lines:
        content = _cut(text, lines, path)
        if len(locks.held(structs.replace(rule, content=content, function=""), path, text)) > 1:
            raise BrainNetError(f"Those lines are in {path} more than once. Take in more, to tell them apart.")
        return {"files": [path], "content": content}
    if not (held := locks.held(rule, path, text)):
        raise BrainNetError(f"{path} does not have {rule.locked}. Check the name, or give lines, such as 10-20.")
    return {"files": [path]} | ({} if rule.content else {"fingerprint": locks.fingerprint(held)})


def _cut(text: str, written: str, path: str) -> str:
    lines = locks.plain(text).removesuffix("\n").split("\n")
    numbers = re.fullmatch(r"\s*L?([0-9]{1,9})(?:\s*(?:[-–:,]|\.\.)\s*L?([0-9]{1,9}))?\s*", written)
    first, last = (int(numbers[1]), int(numbers[2] or numbers[1])) if numbers else (0, 0)
    if not 0 < first <= last <= len(lines):
        raise BrainNetError(f"Give lines such as 10-20, within the {len(lines)} of {path}.")
    content = "\n".join(lines[first - 1 : last]).strip("\n") + "\n"
    if mask_secrets(content)[1]:
        raise BrainNetError("Those lines seem to hold a secret, which the rule's file would copy. Lock a function.")
    return content


async def approve(root: Path, rule: Rule, state: State, by: str, why: str, lines: str = "") -> Rule:
    """Give a rule an approved state. A lock is tied to the present content, wherever that has moved."""
    if lines and not rule.content:
        raise BrainNetError("Only a lock on lines takes --lines. Leave it out.")
    pins = pinned(root, rule, await find_locked_file(root, rule) or rule.files[0], lines) if rule.type == "lock" else {}
    return rule_files.amend(root, rule, pins | signed(state, by, why))


def retire(root: Path, rule: Rule, by: str, why: str) -> Rule:
    return rule_files.amend(root, rule, signed("retired", by, why))
