"""`brain_handoff`: leave unfinished work for the next session, or carry on another's."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from mcp_bridge.render import handoff_wording, task_wording, wording
from mcp_bridge.tools.base import Arguments, Tool, ToolCall
from node.base.errors import BrainNetError
from node.handoffs.cards import Handoff
from node.handoffs.text import Parts, steps
from node.memory.cards.spaces import View
from node.memory.recall.views import EPHEMERAL

LIST_MAX_BYTES = 8000
STEPS_MAX = 100

_FIELDS = {
    **dict.fromkeys(("next_steps", "nextSteps", "steps", "todo", "remaining"), "next"),
    **dict.fromkeys(("title", "intent", "goal"), "task"),
    **dict.fromkeys(("completed", "progress", "result"), "done"),
    **dict.fromkeys(("verification", "how_to_verify"), "verify"),
    "handoff_id": "id",
    "file": "files",
    "task_id": "id",
    **dict.fromkeys(("needs", "depends_on", "dependencies", "blocked_by"), "after"),
}
_VAGUE_FIELDS = ("summary", "text", "description", "note", "notes")  # Read as `task` if missing, else `done`.
_ACTIONS = {"create": "write", "save": "write", "claim": "take", "finish": "done", "complete": "done", "close": "done"}
_ACTIONS |= {"add": "plan", "next_task": "next"}


class HandoffArguments(Arguments, frozen=True):
    action: Literal["write", "list", "take", "done", "plan", "next"]
    id: Annotated[str, Meta(max_length=200, description="Unless there is only one")] = ""
    task: Annotated[str, Meta(description="What the work is for")] = ""
    done: Annotated[str, Meta(description="What is done so far; for `done`, the result")] = ""
    next: Annotated[tuple[str, ...], Meta(max_length=STEPS_MAX, description="The next steps, in order")] = ()
    files: tuple[str, ...] = ()
    verify: Annotated[str, Meta(description="How to check the result")] = ""
    force: Annotated[bool, Meta(description="Even though another has taken it")] = False
    phase: str = ""
    after: Annotated[tuple[str, ...], Meta(max_length=STEPS_MAX, description="Ids of tasks that must come first")] = ()


class HandoffTool(Tool, frozen=True):
    def parse(self, arguments: dict[str, Any]) -> Arguments:
        """Also accept the names and shapes that models often guess. Ignore a branch, since that is read from git."""
        given = {_FIELDS.get(key, key): value for key, value in arguments.items() if value not in (None, "", [])}
        given.pop("branch", None)
        for key in ("task", "done", "verify", *_VAGUE_FIELDS):
            if isinstance(value := given.get(key), list) and all(isinstance(item, str) for item in value):
                given[key] = "\n".join(f"- {item}" for item in value) if len(value) > 1 else value[0]
        implied = "write" if given.keys() & {"task", "next", *_VAGUE_FIELDS} else "list"
        if implied == "write" and given.keys() & {"phase", "after"}:
            implied = "plan"
        action = str(given.get("action") or implied).lower()
        given["action"] = _ACTIONS.get(action, action)
        for key in _VAGUE_FIELDS:
            if isinstance(given.get(key), str):
                target = "task" if given["action"] in ("write", "plan") and "task" not in given else "done"
                given[target] = f"{given.get(target, '')}\n\n{given.pop(key)}".strip()
        return super().parse(given)


async def handoff(call: ToolCall, arguments: HandoffArguments) -> list[str]:
    handoffs = call.node.handoffs
    view = await call.view()
    if _is_about_a_task(call, view, arguments):
        return await _task(call, view, arguments)
    if arguments.action == "write":
        if arguments.phase or arguments.after:
            raise BrainNetError(
                "Only a task has `phase` and `after`. Leave them out, or add a task with action `plan`."
            )
        parts = Parts(arguments.task, arguments.done, arguments.next, arguments.verify)
        item, remarks = await handoffs.write(view, parts, arguments.files)
        # It may quote the handoff that this one replaces, and so is fenced.
        where = [wording.fenced(item.only_local)] if isinstance(item, Handoff) and item.only_local else []
        return [f"Saved as {item.id} (handoff). It leads every brief until someone takes it.", *where, *remarks]
    if arguments.action == "take":
        item, remarks = await handoffs.take(view, arguments.id, force=arguments.force)
        lead = f"You have taken {item.id}. When it is finished, call brain_handoff with action `done`."
        return [lead, handoff_wording.whole(item), *remarks]
    if arguments.action == "done":
        item, remarks = await handoffs.finish(view, arguments.id, arguments.done, force=arguments.force)
        return [f"Closed {item.id}.", *remarks]
    if arguments.id:
        return [handoff_wording.whole(await handoffs.find(view, arguments.id))]
    listed = handoff_wording.block(await handoffs.open(view), LIST_MAX_BYTES, "Open handoffs:")
    listed += task_wording.block(call.node.tasks.plan.open(view))
    return listed or ["No open handoffs." if view.spaces else EPHEMERAL]


def _is_about_a_task(call: ToolCall, view: View, arguments: HandoffArguments) -> bool:
    tasks, action = call.node.tasks, arguments.action
    if action in ("plan", "next", "write"):
        return action != "write"
    if arguments.id:
        return tasks.is_task(view, arguments.id)
    if action == "take":  # Without an id it means a handoff, while one is open.
        has_handoffs = call.node.handoffs.cards.open(view) or call.node.handoffs.drafts.candidates(view)
        return not has_handoffs and bool(tasks.plan.open(view))
    if action != "done" or not (held := [task.id for task in tasks.held(view)]):
        return False
    if handoffs := call.node.handoffs.held(view):
        raise BrainNetError(
            f"You hold a task ({', '.join(held)}) and a handoff ({', '.join(handoffs)}). Give the id of one."
        )
    return True


async def _task(call: ToolCall, view: View, arguments: HandoffArguments) -> list[str]:
    tasks = call.node.tasks
    if arguments.action == "plan":
        parts = Parts(arguments.task, arguments.done, steps(arguments.next), arguments.verify)
        task, remarks = await tasks.add(view, parts, arguments.files, arguments.phase, arguments.after)
        return [f"Planned as {task.id} (task).", *remarks]
    if arguments.action in ("next", "take"):
        taken = await tasks.take(view, arguments.id, force=arguments.force)
        return task_wording.taken(taken) if taken else [task_wording.none_ready(tasks.plan.open(view))]
    if arguments.action == "done":
        task, remarks = await tasks.finish(view, arguments.id, arguments.done, force=arguments.force)
        return [f"Closed the task {task.id}.", *remarks]
    return [task_wording.whole(tasks.find(view, arguments.id), [])]


HANDOFF = HandoffTool(
    "brain_handoff",
    "Hand off work",
    "Stopping with work unfinished? `write` a handoff for the team's next session. "
    "`take` makes one yours, `done` closes it. `plan` adds a team task; `next` takes a ready one.",
    HandoffArguments,
    handoff,
    idempotent=True,
)
