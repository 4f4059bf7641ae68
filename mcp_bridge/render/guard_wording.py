"""How the git guard's decisions are put to a model: a refusal or a question before a command, and remarks after."""

import shlex
from collections.abc import Iterable

from mcp_bridge.render import wording
from node.base.text import as_utf8, count, one_line, visible
from node.git_guard.claims import Claim, Owners, Writer
from node.git_guard.effects import FileState, commit_options
from node.git_guard.guard import GuardDecision, Unguarded
from node.git_guard.hazards import Hazard
from node.git_guard.switches import Switch
from node.git_guard.watching import LostWork
from node.notices.pending_notices import Notice
from node.sessions.presence import Presence

COMMAND_SHOWN_CHARS = 200
OWN_COMMAND_MAX_CHARS = 6000
SESSIONS_SHOWN = 4
SUBAGENT_SHOWN_CHARS = 24
REMARKS_MAX = 3

LATE = (
    "brain-net held this command: another session has uncommitted work in this checkout, and checking and copying it "
    "is taking a moment. Nothing was run. Retry the same command in a few seconds."
)
UNGUARDED = (
    "brain-net could not check your git command before it ran. It may have discarded, stashed, staged or committed "
    "the work of other sessions in these files. If so, tell your person; `brain-net rescue list` shows any copies."
)
OWN_SWITCH = (
    "brain-net: other sessions work in this checkout, and your switch of branch has moved them too. "
    "They will be told. To keep apart, switch back and use `git worktree add`."
)
SHARED = (
    "brain-net: other sessions share this checkout, and these uncommitted files are their work. "
    "Do not commit, stash or revert them."
)


def refusal(decision: GuardDecision, presence: Presence, folder: str) -> tuple[str, str]:
    """Return the reason for the model, and the one for the person. `folder` is where the command would run."""
    if not decision.hazards:
        reason = f"{_failure(decision)} Nothing was run. Tell your person." if decision.problem else LATE
        return reason, "brain-net held a git command until other sessions' work is safe."
    if not decision.can_be_allowed:
        sweeps = (_sweep_refusal(presence, hazard, folder) for hazard in decision.hazards)
        return "\n".join(sweeps), "brain-net kept another session's work out of a commit."
    danger, allow = _danger(decision, presence)
    advice = (
        "Nothing was run. Limit the command to your own files, or ask your person to run "
        f"{allow} in their own terminal, and then run it again. Do not look for another way to do the same."
    )
    return f"{danger}\n{advice}", f"brain-net stopped git from discarding another session's work. To let it: {allow}"


def question(decision: GuardDecision, presence: Presence) -> str:
    danger, allow = _danger(decision, presence)
    return f"{danger}\nIt needs a person's yes: here, or with {allow} in their own terminal."


def switch_refusal(switch: Switch) -> tuple[str, str]:
    advice = (
        "Nothing was run. If your work belongs on the new branch, run the same command again. If not, ask your person."
    )
    return (
        f"{_switched(switch)}\n{advice}",
        "brain-net held a git command, because another session switched the branch.",
    )


def afterwards(notices: list[Notice], statuses: list[Owners], presence: Presence) -> list[str]:
    """Tell what could not be said before a command ran and, after `git status`, whose the files are."""
    found = [f"{UNGUARDED}\n{_whose(presence, each.theirs)}" for each in notices if isinstance(each, Unguarded)]
    for decision in (each for each in notices if isinstance(each, GuardDecision)):
        found += [_failure(decision)] if decision.problem else (_let_through(presence, h) for h in decision.hazards)
    is_told = any(isinstance(each, GuardDecision) and each.hazards for each in notices)
    found[:0] = (
        _lost(presence, each) for each in notices if isinstance(each, LostWork) and (each.owner or not is_told)
    )
    found[:0] = (_switched(each) for each in notices if isinstance(each, Switch))
    for owners in statuses:
        if theirs := {path: claims for path, claims in owners.not_to_commit().items() if path in owners.status.changes}:
            found.append(f"{SHARED}\n{_whose(presence, theirs, owners.mine)}")
    return list(dict.fromkeys(found))[:REMARKS_MAX]


def _switched(switch: Switch) -> str:
    branches = wording.fenced(f"from {wording.paths([switch.former])} to {wording.paths([switch.branch])}")
    if switch.is_own:
        return f"{OWN_SWITCH}\n{branches}"
    return (
        f"brain-net: the branch of this shared checkout has been switched, so what you commit goes there:\n{branches}"
    )


def _lost(presence: Presence, lost: LostWork) -> str:
    if lost.owner:
        files = wording.fenced(
            f"{wording.paths(sorted(lost.theirs))}; the command was of {_name(presence, lost.runner)}"
        )
        lead = f"brain-net: your uncommitted work in these files was gone after another agent's shell command:\n{files}"
    else:
        lead = f"brain-net: others' uncommitted work was gone after your command:\n{_whose(presence, lost.theirs)}"
    if not lost.copy:
        return f"{lead}\nNo rescue copy could be made. {visible(lost.problem)} Tell your person."
    root, reader = lost.checkout.root, (lost.owner or lost.runner).session
    command = f"`brain-net rescue restore {lost.copy}`"
    where = "" if root == reader.checkout.root else f", run in {visible(as_utf8(root))},"
    where = where if root.is_dir() else ", run in a new worktree since theirs is gone,"
    advice = "Look first, since that may have been done." if lost.owner else "Run it, unless your person wanted this."
    return f"{lead}\nA rescue copy is saved: {command}{where} puts it back. {advice}"


def _name(presence: Presence, writer: Writer) -> str:
    subagent = f", subagent {one_line(writer.subagent, SUBAGENT_SHOWN_CHARS)}" if writer.subagent else ""
    return presence.address(writer.session) + subagent


def _failure(decision: GuardDecision) -> str:
    return f"brain-net could not check and copy another session's uncommitted work. {visible(decision.problem)}"


def _danger(decision: GuardDecision, presence: Presence) -> tuple[str, str]:
    """Return what the command would discard, and the commands with which a person allows that."""
    danger = "\n".join(
        f"brain-net: `{_short(hazard.command)}` would discard {_another(hazard, hazard.discarded)} uncommitted work:\n"
        f"{_owners(presence, hazard, hazard.discarded)}\n{_saved(hazard)}"
        for hazard in decision.hazards
    )
    copies = dict.fromkeys(hazard.copy.id for hazard in decision.hazards if hazard.copy)
    return danger, " and ".join(f"`brain-net rescue allow {copy}`" for copy in copies)


def _another(hazard: Hazard, paths: set[str]) -> str:
    sessions = {claim.writer.session for path in paths for claim in hazard.owners.theirs[path]}
    return "another agent's" if sessions == {hazard.owners.own.writer.session} else "another session's"


def _short(command: str) -> str:
    return one_line(command, COMMAND_SHOWN_CHARS)


def _owners(presence: Presence, hazard: Hazard, paths: set[str]) -> str:
    return _whose(presence, {path: hazard.owners.theirs[path] for path in paths}, hazard.owners.mine)


def _whose(presence: Presence, theirs: dict[str, list[Claim]], own_files: Iterable[str] = ()) -> str:
    files: dict[Writer, list[str]] = {}
    mine = set(own_files)
    for path in sorted(theirs):
        for claim in theirs[path]:
            files.setdefault(claim.writer, []).append(f"{path} (yours too)" if path in mine else path)
    lines = [f"{_name(presence, writer)}: {wording.paths(each)}" for writer, each in files.items()]
    more = [f"and {count(len(lines) - SESSIONS_SHOWN, 'more session')}"] if len(lines) > SESSIONS_SHOWN else []
    return wording.fenced("\n".join(lines[:SESSIONS_SHOWN] + more))


def _saved(hazard: Hazard) -> str:
    if hazard.copy is None:
        return ""
    lost = hazard.all_discarded.intersection(hazard.left_out)
    lacking = f" It LACKS {count(len(lost), 'file')} that could not be copied: {wording.paths(sorted(lost))}."
    return f"A rescue copy is saved: `brain-net rescue restore {hazard.copy.id}` puts it back.{lacking if lost else ''}"


def _let_through(presence: Presence, hazard: Hazard) -> str:
    verb = "discards" if hazard.discarded else "stages or commits"
    whose = _owners(presence, hazard, hazard.discarded | hazard.swept)
    return f"brain-net: your git command {verb} another session's uncommitted work:\n{whose}\n{_saved(hazard)}".strip()


def _sweep_refusal(presence: Presence, hazard: Hazard, folder: str) -> str:
    lead = (
        f"brain-net refused this, and nothing was run: `{_short(str(hazard.sweeps[0]))}` would put "
        f"{_another(hazard, hazard.swept)} uncommitted work in your commit:\n{_owners(presence, hazard, hazard.swept)}"
    )
    command = _own_command(hazard, is_at_root=folder == str(hazard.checkout.root))
    rest = "Name any other file that you changed yourself, one by one; a file that you both edited has their lines too."
    if not command or len(command) > OWN_COMMAND_MAX_CHARS:
        return f"{lead}\nName your own files one by one: `git add -- FILE...`, then `git commit -m MESSAGE -- FILE...`."
    return f"{lead}\nFor your own files, run:\n{command}\n{rest}"


def _own_command(hazard: Hazard, *, is_at_root: bool) -> str:
    owners, changes = hazard.owners, hazard.owners.status.changes
    commit = next((each for each in hazard.sweeps if each.name == "commit"), None)
    own = [path for path in owners.mine if path not in owners.theirs and visible(path) == path]
    own = [path for path in own if path in hazard.in_reach]
    git = ["git"] if is_at_root else ["git", "-C", str(hazard.checkout.root)]
    commands = []
    if unstaged := [path for path in own if changes[path] & ~FileState.STAGED]:
        commands.append([*git, "add", "--", *map(_literal, unstaged)])
    if commit and own:
        commands.append([*git, "commit", *commit_options(commit), "--", *map(_literal, own)])
    return " && ".join(map(shlex.join, commands))


def _literal(path: str) -> str:
    return f":(literal){path}" if path.startswith(":") or any(mark in path for mark in "*?[\\") else path
