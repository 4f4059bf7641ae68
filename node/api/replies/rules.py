"""Replies about rules."""

from typing import TypedDict

# A rule is given with every key of its file, of which only those that a command reads are named.
RuleFile = TypedDict("RuleFile", {"id": str, "state": str})
Problem = TypedDict("Problem", {"file": str, "problem": str})
Rules = TypedDict("Rules", {"rules": list["Rule"], "problems": list[Problem]})


class Rule(RuleFile):
    file: str
    summary: str
    fired: int
    overridden: int
    allowed: dict[str, str] | None


class ProposedRule(Rule):
    new: bool
