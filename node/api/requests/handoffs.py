"""Requests about handoffs, drafts and tasks."""

from node.api import replies
from node.api.requests.common import Request


class ListHandoffs(Request[list[replies.Handoff]], frozen=True): ...


class ShowHandoff(Request[replies.Handoff], frozen=True):
    id: str


class WriteHandoff(Request[replies.Handoff], frozen=True):
    task: str
    done: str = ""
    next: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    verify: str = ""
    work_seen: str = ""  # The `seen` of the work's preview that a person agreed to. If empty, no work goes.


class PreviewWork(Request[replies.WorkPreview], frozen=True):
    id: str = ""  # A handoff or a draft. If empty, the handoff that would be written now.


class AttachWork(Request[replies.Handoff], frozen=True):
    id: str
    work_seen: str


class TakeHandoff(Request[replies.Handoff], frozen=True):
    id: str = ""
    force: bool = False


class FinishHandoff(Request[replies.Handoff], frozen=True):
    id: str = ""
    result: str = ""
    force: bool = False


class ShareDraft(Request[replies.Preview | replies.Handoff], frozen=True):
    id: str
    seen: str = ""  # The `seen` of the preview that a person agreed to. If empty, the reply is that preview.
    work_seen: str = ""


class DropDraft(Request[replies.Handoff], frozen=True):
    id: str


class ListEndedSessions(Request[list[replies.EndedSession]], frozen=True): ...


class ListTasks(Request[list[replies.Task]], frozen=True):
    closed_too: bool = False


class AddTask(Request[replies.Task], frozen=True):
    task: str
    phase: str = ""
    files: tuple[str, ...] = ()
    verify: str = ""
    after: tuple[str, ...] = ()
    before: str = ""


class TakeTask(Request[replies.Task], frozen=True):
    id: str = ""  # Empty for the next one.
    force: bool = False


class FinishTask(Request[replies.Task], frozen=True):
    id: str = ""
    result: str = ""
    force: bool = False


class DropTask(Request[replies.Task], frozen=True):
    id: str
    force: bool = False


class GiveBackTask(Request[replies.Task], frozen=True):
    id: str = ""
    force: bool = False
