"""`task`: the team's planned work."""

import click

from brain_net.commands.handoffs import force_option
from brain_net.terminal import JsonCommand, ask, report, reporting_group, say, table
from node.api import replies, requests
from node.base.text import one_line

CELL_CHARS = 70
COMMIT_CHARS = 12


@reporting_group
def task(as_json: bool) -> None:
    """Plan the team's work, and take and finish its tasks."""
    report(ask(requests.ListTasks()), as_json, _show_list)


@task.command("list", cls=JsonCommand)
@click.option("--all", "closed_too", is_flag=True, help="Also those that are done or dropped.")
def list_(closed_too: bool, as_json: bool) -> None:
    """List the open tasks, in order."""
    report(ask(requests.ListTasks(closed_too)), as_json, _show_list)


@task.command(cls=JsonCommand)
@click.argument("text", nargs=-1, required=True)
@click.option("--phase", default="", help="It goes to the end of this phase. A new phase comes last.")
@click.option("--after", metavar="ID", multiple=True, help="A task that must be finished first.")
@click.option("--before", metavar="ID", default="", help="List it in front of this task.")
@click.option("--file", "files", metavar="PATH", multiple=True, help="A path or glob that it will change.")
@click.option("--verify", default="", help="How to check the result.")
def add(
    text: tuple[str, ...], phase: str, after: tuple[str, ...], before: str, files: tuple[str, ...], verify: str,
    as_json: bool,
) -> None:  # fmt: skip
    """Add a task."""
    answer = ask(requests.AddTask(" ".join(text), phase, files, verify, after, before))
    report(answer, as_json, lambda a: say(f"Added the task {a['id']} ({_state(a)})."))


@task.command(cls=JsonCommand)
@click.argument("id", default="")
@click.option("--force", is_flag=True, help="Even though another has taken it, or it must wait.")
def take(id: str, force: bool, as_json: bool) -> None:
    """Take a task, by default the next that is ready and free."""

    def show(answer: replies.Task) -> None:
        say(f"You have taken {answer['id']}: {answer['task']}")
        fields = {"Files": ", ".join(answer["files"]), "Verify": answer["verify"], "Begun": answer["left"]}
        for label, text in fields.items():
            if text:
                say(f"{label}: {text}")

    report(ask(requests.TakeTask(id, force)), as_json, show)


@task.command(cls=JsonCommand)
@click.argument("id", default="")
@click.option("--result", default="", help="What came of it.")
@force_option
def done(id: str, result: str, force: bool, as_json: bool) -> None:
    """Finish a task, and record the commit that is checked out."""
    report(ask(requests.FinishTask(id, result, force)), as_json, _show_state)


@task.command("give-back", cls=JsonCommand)
@click.argument("id", default="")
@force_option
def give_back(id: str, force: bool, as_json: bool) -> None:
    """Free a taken task for the next session."""
    report(ask(requests.GiveBackTask(id, force)), as_json, _show_state)


@task.command(cls=JsonCommand)
@click.argument("id")
@force_option
def drop(id: str, force: bool, as_json: bool) -> None:
    """Take a task out of the plan. Others no longer wait for it."""
    report(ask(requests.DropTask(id, force)), as_json, _show_state)


def _show_state(answer: replies.Task) -> None:
    say(f"The task {answer['id']} is {_state(answer)}.")


def _show_list(tasks: list[replies.Task]) -> None:
    rows = ((each["id"], each["phase"], one_line(each["task"], CELL_CHARS), _state(each)) for each in tasks)
    table(("Id", "Phase", "Task", "State"), rows, if_empty="No task is open. `brain-net task add TEXT` plans one.")


def _state(task: replies.Task) -> str:
    commit = f" in {task['commit'][:COMMIT_CHARS]}" if task["commit"] else ""
    words = {
        "waiting": f"waiting for {', '.join(task['waits_for'])}",
        "taken": f"taken by {task['taken_by']}",
        "done": f"done by {task['done_by']}{commit}",
    }
    twice = f"; also taken by {', '.join(task['also_taken_by'])}" if task["also_taken_by"] else ""
    return words.get(task["state"], task["state"]) + twice
