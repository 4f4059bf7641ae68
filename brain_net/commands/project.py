"""`project`: which project this is, and whom it is shared with."""

import click

from brain_net.commands import handoff_work
from brain_net.doctor.membership_health import sharing_words
from brain_net.terminal import JsonCommand, ask, local_time, report, reporting_group, say, table
from node.api import replies, requests
from node.base.text import count, line_ranges, one_line

SOURCES = {
    "id": "an id that was set for it",
    "root-commit": "its first commit, as it has no remote",
    "folder": "its folder, as it has no remote and no commit; so it stays on this machine",
    "upstream": "the remote `upstream`, which comes before `origin` so that forks meet",
}


@reporting_group
def project(as_json: bool) -> None:
    """Show or choose whom this project is shared with."""
    report(ask(requests.ShowProject()), as_json, _show)


@project.command("list", cls=JsonCommand)
def list_projects(as_json: bool) -> None:
    """List the projects that this machine has seen."""
    projects = ask(requests.ListProjects())
    rows = ((each["identity"], sharing_words(each), ", ".join(each["folders"])) for each in projects)
    report(projects, as_json, lambda _: table(("Project", "Sharing", "Folders"), rows))


@project.command("team", cls=JsonCommand)
@click.argument("name")
@click.option(
    "--all", "prefix", metavar="PREFIX", help="Every project whose remote starts so, such as github.com/acme."
)
def share(name: str, prefix: str | None, as_json: bool) -> None:
    """Share this project with a team."""
    report(ask(requests.ShareProject(name, prefix)), as_json, _show)


@project.command(cls=JsonCommand)
def solo(as_json: bool) -> None:
    """Keep this project on this machine."""
    report(ask(requests.KeepProjectSolo()), as_json, _show)


@project.command(cls=JsonCommand)
def off(as_json: bool) -> None:
    """Do nothing at all in this project."""
    report(ask(requests.SwitchProject(on=False)), as_json, _show)


@project.command(cls=JsonCommand)
def on(as_json: bool) -> None:
    """Undo `off`."""
    report(ask(requests.SwitchProject(on=True)), as_json, _show)


@project.command(cls=JsonCommand)
@click.argument("id")
def use(id: str, as_json: bool) -> None:
    """Name this clone's project yourself. An ID of '' lets git decide again."""
    report(ask(requests.UseProjectId(id)), as_json, _show)


@project.command(cls=JsonCommand)
def shared(as_json: bool) -> None:
    """Show exactly what teammates can see now."""
    report(ask(requests.ShowShared()), as_json, _show_shared)


@project.command(cls=JsonCommand)
def checkouts(as_json: bool) -> None:
    """List this project's watched checkouts on this machine."""
    found = ask(requests.ListCheckouts())
    headings, none = ("Checkout", "Branch", "Files", "Last changed", "State"), "No checkout is watched here."
    report(found, as_json, lambda _: table(headings, map(_checkout_row, found), if_empty=none))


@project.command(cls=JsonCommand)
@click.argument("path", default=".")
def retire(path: str, as_json: bool) -> None:
    """Stop publishing a checkout's work, until it is edited again."""
    retired = ask(requests.RetireCheckout(path))
    text = f"Retired {retired['path']}. Until it is edited again, others see only what it has pushed."
    report(retired, as_json, lambda _: say(text))


def _checkout_row(checkout: replies.Checkout) -> tuple[object, ...]:
    state = "retired" if checkout["retired"] else "dormant" if checkout["dormant"] else "active"
    changed = local_time(checkout["changed"]) if checkout["changed"] else ""
    return checkout["path"], checkout["branch"] or "", checkout["files"], changed, state


def _show(answer: replies.Project) -> None:
    say(f"{answer['identity']}: {sharing_words(answer)}.")
    say(f"It is named after {SOURCES.get(answer['source']) or 'the remote `' + answer['source'] + '`'}.")


def _show_shared(answer: replies.Shared) -> None:
    if not answer["team"]:
        say(f"Nothing: {answer['identity']} is {sharing_words(answer)}.")
        return
    say(f"In {answer['team']}, this project is seen by: {', '.join(answer['with']) or 'nobody else yet'}.")
    for session in answer["sessions"]:
        say(f"Session {session['name']} ({session['host']}) on branch {session['branch']}: {session['intent']}")
        for file in dict.fromkeys(session["files"] + session["edited"]):
            say(f"    {file}")
    for footprint in (*answer["footprints"], *answer["branches"]):
        commits = count(len(footprint["commits"]), "commit")
        what = "The local branch" if footprint in answer["branches"] else "A checkout on branch"
        files = "; with keyed hashes of:" if footprint["changes"] else "; with no changed file."
        say(f"{what} {footprint['branch']}, {commits} from {footprint['base'][:8]}{files}")
        for change in footprint["changes"]:
            ranges = [(hunk["start"] + 1, max(hunk["end"], hunk["start"] + 1)) for hunk in change["hunks"]]
            say(f"    {change['path']}" + (f", {line_ranges(ranges)}" if ranges else ""))
        for concern in footprint["concerns"]:
            say(
                f"    That it follows a conflict in {concern['path']}"
                + (f", to {a}" if (a := concern["action"]) else "")
            )
    if answer["share_changes"]:
        say("On request, the contested lines of those changes, because `share_changes` is on.")
    if answer["ended_sessions"]:
        say(f"The names of ended sessions: {', '.join(answer['ended_sessions'])}")
    if answer["cards"] or answer["team_cards"]:
        say(f"{count(answer['cards'], 'card')} of this project, and {answer['team_cards']} of the whole team.")
    for work in answer["handoff_work"]:
        contents = work["contents"]
        say(f"The work of handoff {work['handoff']} ({handoff_work.summary(contents)}), until {work['expires'][:10]}:")
        say(f"    The whole contents of {handoff_work.some_of(contents['files'], contents['file_count'])}")
        if contents["left_out"]:
            say(f"    Only the names of {handoff_work.some_of(contents['left_out'], contents['left_out_count'])}")
    for note in answer["notes"]:
        say(f"Note {note['id']}, for {note['to']}: {one_line(note['text'], 60)}")
