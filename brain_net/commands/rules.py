"""`rules` and `check`. All but proposing runs in this process, so that CI and git hooks need no node."""

import getpass
from functools import partial
from pathlib import Path
from typing import Any

import click
import trio

from brain_net.terminal import JsonCommand, ask, remark, report, reporting_group, require_a_person, say, table
from node.api import replies
from node.api.answers import rule_shapes
from node.api.requests import ProposeImportedLocks, ProposeRule
from node.base.errors import BrainNetError
from node.base.text import count, one_line
from node.git.checkouts import Checkout, find_repository
from node.git.running import git_text
from node.local.client import state_folder
from node.rules import checking, deciding
from node.rules.rule_files import RuleFiles
from node.rules.rules import Rule, State
from node.rules.tally import Tally

QUOTED_MAX_CHARS = 1000
TYPES = ("forbid", "require", "listed", "line-ends", "lock")


@click.command(cls=JsonCommand)
@click.option("--staged", is_flag=True, help="Check what is staged, instead of the work tree.")
@click.option("--base", metavar="REF", help="Check all that has changed since this branch was left.")
@click.option("--strict", is_flag=True, help="Also fail for an approved warning, and for a lifted or unusable rule.")
@click.option("--overlaps", is_flag=True, help="List the branches that this one conflicts with. --strict fails on one.")
@click.option("--markdown", is_flag=True, help="With --overlaps, write a comment for a pull request.")
def check(staged: bool, base: str | None, strict: bool, overlaps: bool, markdown: bool, as_json: bool) -> None:
    """Check this checkout's changes against its rules. Exits 1 if they break a blocking one."""
    if (markdown and (as_json or not overlaps)) or (overlaps and staged):
        raise click.UsageError("--markdown needs --overlaps and no --json, and --overlaps does not go with --staged.")
    checkout = find_repository(Path.cwd())
    if overlaps:
        from brain_net.commands.branch_check import check_overlaps  # Git hooks run `check`, and need none of that.

        check_overlaps(checkout, base, strict=strict, as_json=as_json, as_markdown=markdown)
        return
    book, tally = RuleFiles().read(checkout.root), _tally(checkout)
    found = trio.run(partial(checking.check, checkout.root, book, staged=staged, base=base))
    found.breaches = tally.with_allowances(found.breaches)
    tally.count(found.breaches)
    answer = rule_shapes.findings(found, strict=strict)
    unusable = book.broken.keys() | {rule.path for rule in book.rules if rule.is_approved} & found.problems.keys()
    answer["ok"] = answer["ok"] and not (strict and unusable)
    report(answer, as_json, lambda _: _show_findings(found))
    if unusable and not as_json:
        say(f"{count(len(unusable), 'rule')} could not be checked{', which fails --strict' if strict else ''}.")
    elif not (as_json or staged or found.breaches):
        say(f"Nothing breaks the {count(len(book.active), 'rule')} here." if book.active else "No rule is in force.")
    if not answer["ok"]:
        raise SystemExit(1)


def _show_findings(found: checking.Findings) -> None:
    for each in found.breaches:
        rule, level = each.rule, "allowed for now" if each.is_allowed else each.rule.state
        say(one_line(f"{each.place}: {level}: {each.what} [{rule.id}]", QUOTED_MAX_CHARS), bold=each.blocks)
        say(f"  {one_line(rule.author, 100) or 'Decided'}: {one_line(rule.decision, QUOTED_MAX_CHARS)}")
        if rule.why:
            say("  " + one_line(f"Approved by {rule.by or 'a person'}: {rule.why}", QUOTED_MAX_CHARS))
    for rule, what in found.lifted:
        say(one_line(f"The rule {rule.id} was in force, and this change {what}.", QUOTED_MAX_CHARS))
        say(f"  {one_line(rule.decision, QUOTED_MAX_CHARS)}")
    _show_problems(rule_shapes.describe_problems(found.problems))
    if any(each.blocks for each in found.breaches):
        say("Undo that, or have a person run `brain-net rules allow ID --reason ...`, or retire the rule.")


def _show_problems(problems: list[replies.Problem]) -> None:
    for each in problems:
        remark(one_line(f"{each['file']}: {each['problem']}", QUOTED_MAX_CHARS))


@reporting_group
def rules(as_json: bool) -> None:
    """List, propose, approve, retire or allow rules."""
    click.get_current_context().invoke(list_rules, as_json=as_json)


@rules.command("list", cls=JsonCommand)
def list_rules(as_json: bool) -> None:
    """List the rules, with how often each fired and was overridden on this machine."""
    checkout = find_repository(Path.cwd())
    answer = trio.run(rule_shapes.listing, checkout.root, RuleFiles().read(checkout.root), _tally(checkout))
    report(answer, as_json, _show_list)


def _show_list(answer: replies.Rules) -> None:
    rows = [
        [r["id"], r["state"] + (", allowed" if r["allowed"] else ""), r["fired"], r["overridden"], r["summary"]]
        for r in answer["rules"]
    ]
    no_rules = "There are no rules. `brain-net rules propose --help` shows how to make one."
    table(["Rule", "State", "Fired", "Overridden", "Says"], rows, if_empty=no_rules)
    _show_problems(answer["problems"])


@rules.command(cls=JsonCommand)
@click.argument("type", required=False, type=click.Choice(TYPES, case_sensitive=False))
@click.option("--card", default="", metavar="ID", help="The card that gives its reason.")
@click.option("--decision", default="", help="Instead of a card: what was decided, and why.")
@click.option("--file", "files", multiple=True, metavar="GLOB", help="Where it holds; by default the card's files.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Where it does not.")
@click.option("--text", default="", help="For forbid and require: a text.")
@click.option("--pattern", default="", help="For forbid and require: a regular expression.")
@click.option("--only-new", is_flag=True, help="For forbid and require: in new files only.")
@click.option("--listed-in", default="", metavar="PATH", help="For listed: the file that must name new ones.")
@click.option("--function", default="", metavar="NAME", help="For lock: such as login or Api.login.")
@click.option("--lines", default="", metavar="A-B", help="For lock: these lines, as they are now.")
@click.option("--imported", is_flag=True, help="Propose a lock for each imported card that was locked.")
def propose(type: str | None, imported: bool, as_json: bool, **fields: Any) -> None:
    """Propose a rule. It only warns until a person approves it as blocking."""
    if imported and (type or any(fields.values())):
        raise click.UsageError("--imported takes nothing else.")
    proposed = ask(ProposeImportedLocks()) if imported else [ask(ProposeRule(type or "", **fields))]
    report(proposed if imported else proposed[0], as_json, lambda _: _show_proposed(proposed))


def _show_proposed(proposed: list[replies.ProposedRule]) -> None:
    for each in proposed:
        say(f"{'Proposed' if each['new'] else 'Already ' + each['state'] + ':'} {each['id']}: {each['summary']}.")
    say(
        "A person approves one with `brain-net rules approve ID --reason WHY [--block]`."
        if proposed
        else "Nothing was proposed."
    )


@rules.command(cls=JsonCommand)
@click.argument("id")
@click.option("--block", is_flag=True, help="Refuse what breaks it, instead of warning.")
@click.option("--reason", required=True, help="Why; it is quoted with the decision.")
@click.option("--lines", default="", metavar="A-B", help="Tie a lock on lines to these, after they have changed.")
def approve(id: str, block: bool, reason: str, lines: str, as_json: bool) -> None:
    """Approve a rule, as a person. A lock then protects what is there now."""
    state: State = "blocking" if block else "warning"
    checkout, rule, by, why = _asked(id, reason, f"Approve it as {state}?")
    rule = trio.run(deciding.approve, checkout.root, rule, state, by, why, lines)
    _done(checkout, rule, as_json, f"It is {state}. Commit {rule.path}, so that it holds for others too.")


@rules.command(cls=JsonCommand)
@click.argument("id")
@click.option("--reason", required=True, help="Why it no longer holds.")
def retire(id: str, reason: str, as_json: bool) -> None:
    """Retire a rule, as a person."""
    checkout, rule, by, why = _asked(id, reason, "Retire it?")
    _done(checkout, deciding.retire(checkout.root, rule, by, why), as_json, f"It is retired. Commit {rule.path}.")


@rules.command(cls=JsonCommand)
@click.argument("id")
@click.option("--reason", required=True, help="Why it may be broken now.")
def allow(id: str, reason: str, as_json: bool) -> None:
    """Let a rule be broken for an hour, in this clone, as a person."""
    checkout, rule, by, why = _asked(id, reason, "Allow breaking it for an hour?")
    _tally(checkout).allow(rule.id, by, why)
    _done(checkout, rule, as_json, "It may be broken for an hour, in this clone. CI and teammates still enforce it.")


def _asked(id: str, reason: str, question: str) -> tuple[Checkout, Rule, str, str]:
    checkout, why = find_repository(Path.cwd()), deciding.reason_of(reason)
    rule = RuleFiles().read(checkout.root).find(id)
    says = one_line(f"{rule.id} ({rule.state}): {rule.summary()}.", QUOTED_MAX_CHARS)
    require_a_person(f"{says}\n  {one_line(rule.decision, QUOTED_MAX_CHARS)}\n{question}")
    if RuleFiles().read(checkout.root).find(rule.id) != rule:
        raise BrainNetError(f"{rule.path} changed while you were asked. Read it, and try again.")
    return checkout, rule, trio.run(git_text, checkout.root, "config", "user.name") or getpass.getuser(), why


def _done(checkout: Checkout, rule: Rule, as_json: bool, words: str) -> None:
    report(rule_shapes.rule(rule, _tally(checkout).read()), as_json, lambda _: say(words))


def _tally(checkout: Checkout) -> Tally:
    return Tally(Path(state_folder()), checkout)
