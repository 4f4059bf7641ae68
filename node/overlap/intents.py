"""Tell whether two short statements of a task name the same ticket, or clearly the same work. Pure."""

import re
from functools import lru_cache

from msgspec import Struct

from node.memory.search.words import terms

INTENTS_KEPT = 4096
SHARED_MIN = 2  # Words about the subject.
SHARE_OF_SHORTER, SHARE_OF_LONGER = 0.75, 0.5

_KEY = re.compile(r"(?<![A-Za-z\d])([A-Za-z][A-Za-z\d]{1,9})[-_](\d{1,7})(?![A-Za-z\d]|\.\d)")
_NUMBER = re.compile(r"(?:(?<![\w&])#|\b(?:issues?|ticket|bug|gh)[-/ #]+)(\d{1,7})\b", re.IGNORECASE)
_NOT_THE_TASK = re.compile(
    r"\b(?:with|and) (?:its )?(?:tests|docs)\b|\b(?:follow-?up (?:to|of|on)|after|see) [\w#-]*\d\b"
    r"|\b(?:colou?r|border|background)\b[^#]{0,12}#[\da-f]+",
    re.IGNORECASE,
)
_NUMBERED_BRANCH = re.compile(r"(?:^|/)(\d{2,7})-[a-z]")
# These look like tickets' keys.
_STANDARDS = frozenset([
    "utf", "sha", "iso", "rfc", "pep", "aes", "rsa", "md", "crc", "ipv", "http", "tls", "ssl", "ecma", "es", "gpt",
    "ieee", "wcag", "pci", "soc", "cp", "win", "base", "adr", "cve", "cwe", "covid", "gh", "issue", "bug", "ticket",
    "v", "py", "python", "node", "java", "step", "phase", "part", "day", "week", "sprint", "top", "level", "tier",
    "patch",
])  # fmt: skip
# What is done to the subject. Two tasks are the same only if they do the same, or one does not say.
_ACTIONS = {
    "add": "add implement create introduce build support enable allow expose provide write make setup let new",
    "fix": "fix repair resolve solve correct debug investigate stop prevent handle address bug issue problem broken",
    "remove": "remove delete drop deprecate disable retire rid",
    "change": "refactor rewrite rework restructure simplify clean cleanup split extract move rename convert migrate "
    "switch replace port update upgrade bump change raise increase lower",
    "speed": "speed optimize optimise faster slow performance accelerate",
}
# These make it another task although the subject is the same.
_SEPARATE_TASKS = {
    "test": "test tests coverage e2e",
    "document": "document docs documentation docstring readme guide",
    "review": "review audit",
    "revert": "revert rollback",
}
_FILLERS = terms(
    "work working feature support properly use using up so when get code logic all new via into over out user"
)
_ALIKE = (
    "login signin logon", "signup registration register", "db database", "config configuration settings",
    "auth authentication", "postgres postgresql", "js javascript", "ts typescript", "k8s kubernetes", "error exception",
    "page screen view", "endpoint route", "email mail", "throttle limiter limit", "pagination paginate paging",
    "i18n localization translation", "repo repository", "dependency deps", "cache caching", "image photo picture",
    "mode theme", "job task", "dialog modal", "crash panic", "docker dockerfile", "flaky intermittent",
)  # fmt: skip

_ACTION_OF = {term: action for action, words in _ACTIONS.items() for term in terms(words)}
_SEPARATE_TASK_OF = {term: task for task, words in _SEPARATE_TASKS.items() for term in terms(words)}
_USUAL_WORD = {term: min(group) for group in map(terms, _ALIKE) for term in group}


class Intent(Struct, frozen=True):
    tickets: frozenset[str]
    actions: frozenset[str]
    separate_tasks: frozenset[str]
    subject: frozenset[str]


@lru_cache(INTENTS_KEPT)
def read_intent(text: str, *, is_branch: bool = False) -> Intent:
    """In a branch's name a ticket's key may be in lower case. Elsewhere that is a word such as `retry-3`."""
    text = _NOT_THE_TASK.sub(" ", text)
    keys = [key for key in _KEY.finditer(text) if key[1].lower() not in _STANDARDS and (is_branch or key[1].isupper())]
    numbers = _NUMBER.findall(text) + (_NUMBERED_BRANCH.findall(text) if is_branch else [])
    tickets = {f"{key[1].upper()}-{int(key[2])}" for key in keys} | {f"#{int(number)}" for number in numbers}
    for key in keys:
        text = text.replace(key[0], " ")
    text = re.sub(
        r"(?i)\b(log|sign|set)[- ](in|up)\b", r"\1\2", text.rpartition("/")[2] if is_branch else _NUMBER.sub(" ", text)
    )
    words = terms(" ".join(re.findall(r"\d+(?:\.\d+)+|[^\W_]+", text)))
    return Intent(
        frozenset(tickets),
        frozenset(_ACTION_OF[word] for word in words if word in _ACTION_OF),
        frozenset(_SEPARATE_TASK_OF[word] for word in words if word in _SEPARATE_TASK_OF),
        frozenset(
            _USUAL_WORD.get(w, w) for w in words - _FILLERS if w not in _ACTION_OF and w not in _SEPARATE_TASK_OF
        ),
    )


def shared_ticket(one: Intent, other: Intent) -> str:
    return min(one.tickets & other.tickets, default="")


def is_same_work(one: Intent, other: Intent) -> bool:
    if (one.tickets and other.tickets) or one.separate_tasks != other.separate_tasks:
        return bool(shared_ticket(one, other))
    if one.actions and other.actions and one.actions.isdisjoint(other.actions):
        return False
    shared, (shorter, longer) = one.subject & other.subject, sorted(map(len, (one.subject, other.subject)))
    # If each has one word of its own, as in "export to CSV" and "export to PDF", that tells them apart.
    is_contrast = shorter == longer == len(shared) + 1
    is_enough = len(shared) >= max(SHARED_MIN, SHARE_OF_SHORTER * shorter, SHARE_OF_LONGER * longer)
    return is_enough and not is_contrast
