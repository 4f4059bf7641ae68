"""Requests about projects, and what teammates see of them."""

from node.api import replies
from node.api.requests.common import Request


class ShowProject(Request[replies.Project], frozen=True): ...


class ListProjects(Request[list[replies.ListedProject]], frozen=True): ...


class ListFolders(Request[replies.ForPage], frozen=True):
    """The folders that the dashboard offers: those of known projects that still exist, and the current one."""


class ShareProject(Request[replies.Project], frozen=True):
    team: str
    prefix: str | None = None


class KeepProjectSolo(Request[replies.Project], frozen=True): ...


class SwitchProject(Request[replies.Project], frozen=True):
    on: bool


class UseProjectId(Request[replies.Project], frozen=True):
    id: str


class ShowShared(Request[replies.Shared], frozen=True): ...
