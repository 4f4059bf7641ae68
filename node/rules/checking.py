"""Check a checkout's diff, or an edit that is about to be made, against the checkout's rules."""

import os
import re
from contextlib import aclosing
from pathlib import Path

import trio
from msgspec import Struct, field, structs
from msgspec.structs import replace

from node.base.text import count
from node.git.running import git
from node.rules import locks
from node.rules.changes import DiffEntry, committed_name, committed_text, is_too_large, open_diff, text_on_disk
from node.rules.judging import Breach, FileChange, judge
from node.rules.rule_files import Rulebook
from node.rules.rules import BrokenRule, Rule, is_rule_file, parse

CANDIDATE_FILES_MAX = 50  # Files that are read in looking for a lock whose own file has gone.

TOO_LARGE = "It is too large to be checked."


class Findings(Struct):
    breaches: list[Breach] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)  # By path: what could not be checked, and why.
    lifted: list[tuple[Rule, str]] = field(default_factory=list)  # Approved rules, and what this change does to them.


async def check(root: Path, book: Rulebook, *, staged: bool = False, base: str | None = None) -> Findings:
    found, rules = Findings(problems=dict(book.broken)), book.active
    async with open_diff(root, staged=staged, base=base) as diff:
        listings = {path: await diff.text_after(path) for path in {rule.listed_in for rule in rules} - {""}}
        old_paths = {entry.old_path for entry in diff.entries if entry.old_blob}
        moved_locks = [rule for rule in rules if _lacks_its_file(root, rule) and rule.files[0] not in old_paths]

        def is_wanted(entry: DiffEntry) -> bool:
            paths = {entry.old_path, entry.path}
            return bool(moved_locks) or is_rule_file(entry.old_path) or any(r.covers(p) for r in rules for p in paths)

        async with aclosing(diff.changes(is_wanted)) as changes:
            async for change in changes:
                found.breaches += await _judged(root, rules, moved_locks, change, listings, found.problems)
                found.lifted += _lifted(change)
        gone = {entry.path for entry in diff.entries if entry.blob is None}
        new = [entry.path for entry in diff.entries if entry.old_blob is None][:CANDIDATE_FILES_MAX]
        for breach in [each for each in found.breaches if each.path in gone]:  # It may be a rename that git missed.
            for path in new:
                if locks.is_as_approved(breach.rule, locks.held(breach.rule, path, await diff.text_after(path))):
                    found.breaches.remove(breach)
                    break
        found.problems |= dict.fromkeys(diff.too_large, TOO_LARGE)
        unread = (path for path in diff.unstaged if any(rule.covers(path) for rule in rules))
        found.problems |= dict.fromkeys(unread, "Git cannot stage it, so it is not checked. `git add` says why.")
    broken = {breach.rule.id for breach in found.breaches}
    lost = await lost_locks(root, [rule for rule in rules if rule.id not in broken])
    for rule in (rule for rule in rules if rule.path in lost):  # Report it only if HEAD lacks it too.
        if not locks.held(rule, rule.files[0], await committed_text(root, rule.files[0])):
            found.problems[rule.path] = lost[rule.path]
    return found


async def check_edits(root: Path, book: Rulebook, changes: list[FileChange]) -> Findings:
    """Find the rules that pending edits would break. Line ends are left to `check`, as the host chooses them."""
    rules = [rule for rule in book.active if rule.type != "line-ends"]
    text, paths = "".join(change.before or "" for change in changes), {change.old_path for change in changes}
    elsewhere = [rule for rule in rules if rule.type == "lock" and rule.files[0] not in paths]
    moved_locks = [rule for rule in elsewhere if _search_word(rule) in text and _lacks_its_file(root, rule)]
    listings: dict[str, str] = {}
    if any(change.is_new or change.path != change.old_path for change in changes):
        listings = {path: text_on_disk(root, path) or "" for path in {rule.listed_in for rule in rules} - {""}}
        listings |= {change.path: change.after or "" for change in changes}
    breaches, problems = list[Breach](), dict[str, str]()
    for change in changes:
        applying, too_slow = rules, dict[str, str]()  # A rule that is too slow on one file is tried on the next.
        if is_too_large(root, change.old_path):  # It was not read, so it only seems to be new.
            applying = [rule for rule in rules if rule.type != "listed" and not rule.only_new]
            if any(rule.covers(change.old_path) for rule in applying):
                problems[change.old_path] = TOO_LARGE
        found = await _judged(root, applying, moved_locks, change, listings, too_slow)
        if others := [breach.rule for breach in found if breach.rule.type != "lock"]:
            # It is the file's whole change that counts: an earlier edit may have added what is required.
            whole = replace(change, before=await committed_text(root, change.old_path))
            still = {breach.rule.id for breach in await _judged(root, others, [], whole, listings, too_slow)}
            found = [breach for breach in found if breach.rule.type == "lock" or breach.rule.id in still]
        breaches += found
        problems |= too_slow
    new_files = [change for change in changes if change.is_new]
    gone = {change.path for change in changes if change.after is None}
    breaches = [
        breach
        for breach in breaches
        if breach.path not in gone
        or not any(locks.is_as_approved(breach.rule, locks.held(breach.rule, c.path, c.after)) for c in new_files)
    ]
    return Findings(breaches, problems)


async def _judged(
    root: Path, rules: list[Rule], moved_locks: list[Rule], change: FileChange, listings: dict[str, str],
    problems: dict[str, str],
) -> list[Breach]:  # fmt: skip
    followed = [
        structs.replace(rule, files=(change.old_path,))
        for rule in moved_locks
        if not rule.covers(change.path) and await _has_moved_to(root, rule, change.old_path, change.before)
    ]

    def judge_all() -> list[Breach]:
        breaches = []
        for rule in [*rules, *followed]:
            try:
                if rule.path not in problems and (breach := judge(rule, change, listings.get(rule.listed_in, ""))):
                    breaches.append(breach)
            except BrokenRule as error:
                problems[rule.path] = str(error)
        return breaches

    return await trio.to_thread.run_sync(judge_all, abandon_on_cancel=True)


def _search_word(rule: Rule) -> str:
    """Pick a word that any file with the locked text must contain. A lock on a whole file has none."""
    if rule.content:
        return max(rule.content.split(), key=len)
    return rule.function and re.split("[.:#]", rule.function.removesuffix("()"))[-1].strip()


def _lacks_its_file(root: Path, rule: Rule) -> bool:
    return rule.type == "lock" and not os.path.exists(f"{root}/{rule.files[0]}")


async def _has_moved_to(root: Path, rule: Rule, path: str, text: str | None) -> bool:
    """Whether a lock whose file has gone now lives at `path`. Content decides, or else git's record of renames."""
    if path.startswith(".brain/") or not (held := locks.held(rule, path, text)):
        return False
    if locks.is_as_approved(rule, held) or not rule.function:
        return locks.is_as_approved(rule, held)
    if (name := await committed_name(root, rule.files[0])) == path:
        return True
    committed = [] if (root / name).exists() else locks.held(rule, name, await committed_text(root, name))
    return locks.fingerprint(committed) == locks.fingerprint(held)


async def find_locked_file(root: Path, rule: Rule) -> str | None:
    """Find the file that now holds what a lock protects, following renames."""
    if not _lacks_its_file(root, rule):
        return rule.files[0] if locks.held(rule, rule.files[0], text_on_disk(root, rule.files[0])) else None
    name = await committed_name(root, rule.files[0])
    if locks.held(rule, name, text_on_disk(root, name)):
        return name
    if word := _search_word(rule):
        listed = await git(root, "grep", "--untracked", "--no-color", "-lzIF", "-e", word, "--", ":!.brain")
    else:
        listed = await git(root, "ls-files", "-z", "--others", "--exclude-standard")
        listed = (listed or b"") + (await git(root, "diff-index", "-z", "--name-only", "HEAD", "--") or b"")
    for path in os.fsdecode(listed or b"").split("\0")[:-1][:CANDIDATE_FILES_MAX]:
        if await _has_moved_to(root, rule, path, text_on_disk(root, path)):
            return path
    return None


async def lost_locks(root: Path, rules: list[Rule]) -> dict[str, str]:
    return {
        rule.path: f"It protects nothing, as {rule.files[0]} lacks {rule.locked}. Approve it anew, or retire it."
        for rule in rules
        if rule.type == "lock" and await find_locked_file(root, rule) is None
    }


def rule_in(path: str, text: str | None) -> Rule | None:
    if text is None or not is_rule_file(path):
        return None
    try:
        return parse(path.rpartition("/")[2][: -len(".toml")], text.encode(errors="replace"))
    except BrokenRule:
        return None


def _lifted(change: FileChange) -> list[tuple[Rule, str]]:
    before, after = rule_in(change.old_path, change.before), rule_in(change.path, change.after)
    if before is None or not before.is_approved or before == after:
        return []
    if after is None:
        return [(before, "deletes it" if change.after is None or not is_rule_file(change.path) else "breaks its file")]
    if after.state == "retired":
        return [(before, f"retires it ({after.by or 'no name'}: {after.why or 'no reason'})")]
    keys = [key for key in Rule.__struct_fields__ if getattr(before, key) != getattr(after, key)]
    keys = [key for key in keys if key not in ("id", "by", "when", "why")]
    return [(before, f"alters {count(len(keys), 'key')} of it: {', '.join(keys)}")] if keys else []
