"""How rules are put to a model. Anyone's pull request can bring a rule's file, so all its words are fenced."""

from collections.abc import Sequence

from mcp_bridge.render import wording
from node.base.text import one_line
from node.notices.pending_notices import Notice, RuleFileEdit, UncheckedRule
from node.rules.judging import Breach
from node.rules.rules import Rule

QUOTED_CHARS = 600
BRIEF_CHARS = 160
REFUSAL_MAX_BYTES = 4000
WARNING_MAX_BYTES = 1500

REFUSED = "brain-net refused this edit, because it breaks a rule that a person approved:"
REMEDY = (
    "Trying again will not help, and do not make the change another way. Edits that keep the rule pass. If it must "
    'be broken, tell your user why: they can run `brain-net rules allow ID --reason "..."` in a terminal of their own.'
)
WARNED = "brain-net: your edit goes against a rule of this project. Put that right, or tell your user why not:"
TOO_LATE = (
    "brain-net could not check your edit before it was made. That file's uncommitted change breaks a rule that a "
    "person approved. If your edit did that, undo it or tell your user why not:"
)
UNCHECKED = "brain-net could not check your edit against every rule of this project. Tell your user:"
OWN_FILE = (
    "brain-net refused this edit: only a person changes an approved rule, or approves one. Ask your user to run "
    "`brain-net rules approve` or `brain-net rules retire` in a terminal of their own. Propose one with brain_rules."
)


def refusal(breaches: list[Breach]) -> tuple[str, str]:
    """Return the reason for the model, and the one for the person."""
    first, id = one_line(f"{breaches[0].place} {breaches[0].what}", 200), breaches[0].rule.id
    reason = "\n".join([*block(REFUSED, list(map(breach_line, breaches)), REFUSAL_MAX_BYTES), REMEDY])
    return reason, f"brain-net refused an edit: {first}. To let it pass: brain-net rules allow {id} --reason ..."


def own_file_refusal(path: str) -> tuple[str, str]:
    return OWN_FILE, f"brain-net refused an edit to {one_line(path, 200)}: only a person decides on rules."


def afterwards(notices: list[Notice]) -> list[str]:
    """Tell of the rules that edits which have been made go against, or could not be checked against."""
    breaches = [each for each in notices if isinstance(each, Breach)]
    late = [breach_line(each) for each in breaches if each.refuses_edit]
    rule_files = (one_line(each.path, 200) for each in notices if isinstance(each, RuleFileEdit))
    late += (f"- {path}: only a person changes an approved rule, or approves one." for path in rule_files)
    warned = [breach_line(each) for each in breaches if not each.refuses_edit]
    unchecked = problem_lines({each.path: each.why for each in notices if isinstance(each, UncheckedRule)})
    blocks = ((TOO_LATE, late), (WARNED, warned), (UNCHECKED, unchecked))
    return [part for heading, lines in blocks for part in block(heading, list(dict.fromkeys(lines)), WARNING_MAX_BYTES)]


def rule_line(rule: Rule, limit: int = BRIEF_CHARS) -> str:
    return f"- {rule.id} ({rule.state}): {one_line(rule.summary(), 2 * limit)}. {_reason(rule, limit)}"


def breach_line(breach: Breach, limit: int = QUOTED_CHARS) -> str:
    rule, what = breach.rule, one_line(f"{breach.place} {breach.what}", 2 * BRIEF_CHARS)
    state = "allowed for now" if breach.is_allowed else rule.state
    return f"- {what}; rule {rule.id} ({state}). {_reason(rule, limit)}"


def problem_lines(problems: dict[str, str]) -> list[str]:
    return [f"- {one_line(f'{path}: {problem}', 2 * BRIEF_CHARS)}" for path, problem in problems.items()]


def _reason(rule: Rule, limit: int) -> str:
    author = f" by {one_line(rule.author, 64)}" if rule.author else ""
    card = f" (card {one_line(rule.card, 64)})" if rule.card else ""
    text = f'Decided{author}{card}: "{one_line(rule.decision, limit)}"'
    if rule.is_approved and rule.why and limit > BRIEF_CHARS:
        text += f' Approved by {one_line(rule.by, 64) or "a person"}: "{one_line(rule.why, limit)}"'
    return text


def block(heading: str, lines: Sequence[str], room: int) -> list[str]:
    """Fence as many lines as fit into `room` bytes. A first line that is too long is cut, not left out."""
    if not lines:
        return []
    shown = [lines[0].encode(errors="replace")[:room].decode(errors="ignore")]
    for line in lines[1:]:
        if wording.size(*shown, line) > room:
            break
        shown.append(line)
    left = [f"Left out: {len(lines) - len(shown)} more; see brain_rules."] if len(lines) > len(shown) else []
    return [heading, wording.fenced("\n".join(shown)), *left]
