"""Check an agent's edits against the rules of their checkout: before they are made or, if that was missed, after."""

import re
from collections import Counter
from pathlib import Path

import trio

from node.edits.targets import Edit, Target, paths_of
from node.git.checkouts import Checkout
from node.notices.pending_notices import RuleFileEdit, RuleNotice, UncheckedRule
from node.rules.changes import committed_text, text_on_disk
from node.rules.checking import check_edits, rule_in
from node.rules.judging import FileChange
from node.rules.rule_files import RuleFiles
from node.rules.rules import is_rule_file
from node.rules.tally import Tally

_APPROVING = re.compile(r"\b(?:approved|warning|blocking)\b", re.IGNORECASE)


class RuleCheck:
    def __init__(self, rules: RuleFiles, state_folder: Path) -> None:
        self._rules = rules
        self._state_folder = state_folder

    def applies(self, checkout: Checkout, targets: list[Target]) -> bool:
        return bool(self._rules.read(checkout.root).active) or any(map(is_rule_file, paths_of(targets)))

    async def check(self, checkout: Checkout, targets: list[Target], *, are_made: bool) -> list[RuleNotice]:
        """Edits that have been made are judged by their files' whole uncommitted change."""
        root, book = checkout.root, self._rules.read(checkout.root)
        changes = []
        for target in (each for each in targets if book.rules or any(map(is_rule_file, each.paths))):
            changes.append(change := await _made_change(root, target) if are_made else _coming_change(root, target))
            if _decides_on_a_rule(root, change, None if are_made else target.edit):
                return [RuleFileEdit(change.old_path)]
        if not changes:
            return []
        found = await check_edits(root, book, changes)
        unchecked: list[RuleNotice] = [UncheckedRule(path, why) for path, why in found.problems.items()]
        if not found.breaches:
            return unchecked
        tally = Tally(self._state_folder, checkout)
        breaches = tally.with_allowances(found.breaches)
        await trio.to_thread.run_sync(tally.count, breaches, abandon_on_cancel=True)
        return [*(breach for breach in breaches if not breach.is_allowed), *unchecked]


def _coming_change(root: Path, target: Target) -> FileChange:
    edit, path, before = target.edit, target.path, text_on_disk(root, target.path)
    if edit.deletes or (edit.moved_to and not target.moved_to):  # A move out of the checkout is a deletion.
        return FileChange(path, path, before, None)
    after = edit.apply(before or "")
    after = _guessed(before or "", edit) if after is None else after.removeprefix("\ufeff")
    return FileChange(target.moved_to or path, path, before, after)


async def _made_change(root: Path, target: Target) -> FileChange:
    path = target.moved_to or target.path
    return FileChange(path, target.path, await committed_text(root, target.path), text_on_disk(root, path))


def _guessed(before: str, edit: Edit) -> str:
    """Guess the result of an edit that quotes the file loosely, as hosts allow: drop the lines that it must mean."""
    lines = before.split("\n")
    removed, added = ({_loose(line) for line in text.split("\n")} for text in (edit.removed_text, edit.added_text))
    counts = Counter(map(_loose, lines))
    gone = {line for line in removed - added if line and counts[line] == 1}
    new = [line for line in edit.added_text.split("\n") if line.strip() and _loose(line) not in removed]
    return "\n".join([*(line for line in lines if _loose(line) not in gone), *map(str.strip, new)])


def _loose(line: str) -> str:
    return re.sub(r"""[\s'"‘’“”]""", "", line)


def _decides_on_a_rule(root: Path, change: FileChange, edit: Edit | None) -> bool:
    """Whether the change approves a rule or alters an approved one. `edit` is given if it has yet to be made."""
    if not (is_rule_file(change.old_path) or is_rule_file(change.path)):
        return False
    texts = (
        (change.old_path, change.before),
        (change.path, change.after),
        (change.path, text_on_disk(root, change.path)),
    )
    if any((rule := rule_in(path, text)) and rule.is_approved for path, text in texts):
        return True
    return bool(edit and edit.apply(change.before or "") is None and _APPROVING.search(edit.added_text))
