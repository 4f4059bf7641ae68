"""The work that a handoff brings, in words for a person, and asking for their consent."""

from collections.abc import Sequence

from brain_net.terminal import INDENT, kilobytes, remark, require_a_person
from node.api import replies
from node.base.text import count, one_line
from protocol.limits import PATH_MAX_CHARS, WORK_LIFETIME_MS
from protocol.presence import DAY_MS

STATES = {
    "ready": "attached",
    "arriving": "not arrived yet",
    "not_sealed": "not sealed to this device yet",
    "card_file": "not in a card file",
    "gone": "expired",
}


def agree_to(preview: replies.WorkPreview, question: str) -> str:
    """Show all that would go, and return the proof of what the person has agreed to."""
    remark(preview_words(preview))
    require_a_person(question)
    return preview["seen"]


def preview_words(preview: replies.WorkPreview) -> str:
    lists = {
        "Unpushed commits": [f"{commit['id']} {commit['subject']}" for commit in preview["commits"]],
        "Files, with their whole contents": preview["files"],
        "Left out": [f"{path} ({reason})" for path, reason in sorted(preview["left_out"].items())],
    }
    lines = [f"The work of branch {preview['branch']} in {preview['folder']} ({kilobytes(preview['bytes'])}):"]
    for heading, items in lists.items():
        lines += [f"{heading}:", *(INDENT + one_line(item, PATH_MAX_CHARS) for item in items)] if items else []
    audience = (
        f"It goes, sealed, to all who share the project (now: {', '.join(preview['readers']) or 'nobody else'}), "
        f"until the handoff closes or for {WORK_LIFETIME_MS // DAY_MS} days."
    )
    return "\n".join([*lines, *preview["remarks"], "Ignored files and stashes never go.", audience])


def summary(contents: replies.WorkContents) -> str:
    commits = f", {count(contents['commits'], 'commit')}" if contents["commits"] else ""
    return f"{count(contents['file_count'], 'file')}{commits}, {kilobytes(contents['bytes'])}"


def some_of(paths: Sequence[str], total: int) -> str:
    named = ", ".join(one_line(path, PATH_MAX_CHARS) for path in paths)
    return named + (f" and {total - len(paths)} more" if total > len(paths) else "")
