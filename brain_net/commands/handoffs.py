"""`handoff` and `sessions`."""

import os
import shutil
import subprocess
import sys

import click

from brain_net.commands import handoff_work
from brain_net.terminal import JsonCommand, ask, remark, report, reporting_group, require_a_person, say, table
from node.api import replies, requests
from node.base.errors import BrainNetError
from node.base.text import one_line

CELL_CHARS = 80

force_option = click.option("--force", is_flag=True, help="Even though another has taken it.")
work_option = click.option(
    "--with-work", is_flag=True, help="Send the uncommitted and unpushed work along, after a preview."
)


@reporting_group
def handoff(as_json: bool) -> None:
    """List, write, take and finish handoffs of unfinished work."""
    report(ask(requests.ListHandoffs()), as_json, _show_list)


@handoff.command("list", cls=JsonCommand)
def list_(as_json: bool) -> None:
    """List the open handoffs, and this machine's drafts."""
    report(ask(requests.ListHandoffs()), as_json, _show_list)


@handoff.command(cls=JsonCommand)
@click.argument("id")
def show(id: str, as_json: bool) -> None:
    """Show one whole."""
    report(ask(requests.ShowHandoff(id)), as_json, _show_whole)


@handoff.command(cls=JsonCommand)
@click.argument("task")
@click.option("--done", default="", help="What is done.")
@click.option("--next", "steps", multiple=True, help="A next step. Repeat it, in order.")
@click.option("--file", "files", multiple=True, help="A path or glob of the work.")
@click.option("--verify", default="", help="How to check the result.")
@work_option
def write(
    task: str, done: str, steps: tuple[str, ...], files: tuple[str, ...], verify: str, with_work: bool, as_json: bool
) -> None:
    """Leave work for the next session, on any teammate's machine."""
    seen = handoff_work.agree_to(ask(requests.PreviewWork()), "Send this work with the handoff?") if with_work else ""
    report(ask(requests.WriteHandoff(task, done, steps, files, verify, seen)), as_json, _show_whole)


@handoff.command(cls=JsonCommand)
@click.argument("id")
@click.option("--preview", "only_preview", is_flag=True, help="Only show what would be sent.")
def attach(id: str, only_preview: bool, as_json: bool) -> None:
    """Send a handoff's uncommitted and unpushed work along, after a preview."""
    if (found := ask(requests.ShowHandoff(id)))["draft"]:
        raise BrainNetError(f"{found['id']} is a draft. Run `brain-net handoff share {found['id']} --with-work`.")
    preview = ask(requests.PreviewWork(found["id"]))
    if only_preview:
        report(preview, as_json, lambda _: say(handoff_work.preview_words(preview)))
        return
    seen = handoff_work.agree_to(preview, f"Send this work with {found['id']}?")
    report(ask(requests.AttachWork(found["id"], seen)), as_json, lambda h: say(f"Attached the work to {h['id']}."))


@handoff.command(cls=JsonCommand)
@click.argument("id", default="")
@force_option
def take(id: str, force: bool, as_json: bool) -> None:
    """Take one, so that no brief offers it any more. Work that it brings becomes a new branch."""
    report(ask(requests.TakeHandoff(id, force)), as_json, _show_whole)


@handoff.command(cls=JsonCommand)
@click.argument("id", default="")
@click.option("--result", default="", help="What came of it.")
@force_option
def done(id: str, result: str, force: bool, as_json: bool) -> None:
    """Close one."""
    report(ask(requests.FinishHandoff(id, result, force)), as_json, lambda h: say(f"Closed {h['id']}."))


@handoff.command(cls=JsonCommand)
@click.argument("id")
@click.option("--preview", "only_preview", is_flag=True, help="Only show what would be shared.")
@work_option
def share(id: str, only_preview: bool, with_work: bool, as_json: bool) -> None:
    """Turn a draft into a handoff for the team, after a preview."""
    preview = ask(requests.ShareDraft(id))
    assert "seen" in preview
    words = f"{preview['text']}\n\nBranch: {preview['branch']}\nFiles: {', '.join(preview['files'])}"
    work = ask(requests.PreviewWork(preview["id"])) if with_work else None
    words += f"\n\n{handoff_work.preview_words(work)}" if work else ""
    if only_preview:
        report({**preview, "work": work}, as_json, lambda _: say(words))
        return
    remark(words)
    require_a_person("Share this with everyone who has the project?")
    shared = ask(requests.ShareDraft(id, preview["seen"], work["seen"] if work else ""))
    report(shared, as_json, lambda h: say(f"Shared as {h['id']}."))


@handoff.command(cls=JsonCommand)
@click.argument("id")
def drop(id: str, as_json: bool) -> None:
    """Discard a draft. The work stays as it is."""
    report(ask(requests.DropDraft(id)), as_json, lambda h: say(f"Dropped the draft of {h['id']}."))


@reporting_group
def sessions(as_json: bool) -> None:
    """List ended sessions, with the notes that wait for them."""
    report(ask(requests.ListEndedSessions()), as_json, _show_sessions)


@sessions.command(cls=JsonCommand)
@click.argument("name")
@click.option("--print", "only_print", is_flag=True, help="Only show the command.")
def reopen(name: str, only_print: bool, as_json: bool) -> None:
    """Resume an ended session in its host. With --json, nothing is run."""
    found = next((s for s in ask(requests.ListEndedSessions()) if s["name"] == name.rpartition("/")[2]), None)
    if found is None:
        raise BrainNetError(
            f"There is no ended session {one_line(name, CELL_CHARS)!r}. `brain-net sessions` lists them."
        )
    if not found["command"]:
        raise BrainNetError(f"No command is known that resumes {found['name']}. Reopen it from within {found['host']}.")
    if only_print or as_json:
        report(found, as_json, lambda session: say(session["resume"] or ""))
        return
    if not os.path.isdir(folder := found["folder"] or ""):
        raise BrainNetError(f"Its folder, {folder}, has gone. Restore it, and try again.")
    name, *arguments = found["command"]
    if (program := shutil.which(name)) is None:
        raise BrainNetError(f"`{name}` is not on the PATH. Install it, or see the command with --print.")
    program = os.path.abspath(program)
    os.chdir(folder)
    if sys.platform == "win32":
        raise SystemExit(subprocess.call([program, *arguments]))
    os.execve(program, [name, *arguments], os.environ | {"PWD": folder})


def _show_list(answer: list[replies.Handoff]) -> None:
    rows = ((h["id"], _state(h), h["author"], h["branch"], one_line(h["task"], CELL_CHARS)) for h in answer)
    table(("Id", "State", "From", "Branch", "Task"), rows, if_empty="No open handoffs.")


def _state(handoff: replies.Handoff) -> str:
    state = f"taken by {handoff['taken_by']}" if handoff["state"] == "taken" else handoff["state"]
    if work := handoff["work"]:
        return f"{state}, work {handoff_work.STATES[work['state']]}"
    return f"draft, {state}" if handoff["draft"] else state


def _show_whole(handoff: replies.Handoff) -> None:
    say(f"{handoff['id']} from {handoff['author']} ({_state(handoff)})", bold=True)
    fields = {
        "Task": handoff["task"],
        "Done": handoff["done"],
        "Next": "".join(f"\n  {number}. {step}" for number, step in enumerate(handoff["next"], 1)),
        "Verify": handoff["verify"],
        "Branch": handoff["branch"],
        "Files": ", ".join(handoff["files"]),
        "Note": handoff["only_local"],
    }
    if handoff["work"] and (contents := handoff["work"]["contents"]):
        named = handoff_work.some_of(contents["files"], contents["file_count"])
        fields |= {
            "Work": f"{handoff_work.summary(contents)}: {named}",
            "Left out": handoff_work.some_of(contents["left_out"], contents["left_out_count"]),
        }
    if draft := handoff["draft"]:
        fields |= {
            "Session": draft["failure"] or draft["cause"],
            **{key.title(): ", ".join(draft[key] or ()) for key in ("uncommitted", "stashed", "unmerged")},
            "Commits": "".join(f"\n  {commit['id']} {commit['subject']}" for commit in draft["commits"] or ()),
            "Last words": draft["last_words"],
            "Resume": draft["resume"],
        }
    for label, value in fields.items():
        if value:
            say(f"{label}: {value}")


def _show_sessions(answer: list[replies.EndedSession]) -> None:
    rows = ((s["name"], s["ended"][:16], s["branch"], "yes" if s["draft"] else "", s["intent"]) for s in answer)
    table(("Session", "Ended (UTC)", "Branch", "Draft", "Intent"), rows, if_empty="No ended sessions.")
    for session in answer:
        for note in session["notes"]:
            say(f"Waiting for {session['name']}, from {note['from']}: {one_line(note['text'], 2 * CELL_CHARS)}")
