"""Replies about rescue copies."""

from typing import TypedDict

HeldCommand = TypedDict("HeldCommand", {"session": str, "command": str, "paths": list[str]})
RescuedFile = TypedDict("RescuedFile", {"path": str, "deleted": bool, "staged": bool})
Restored = TypedDict("Restored", {"id": str, "restored": list[str], "previous": str})
Allowed = TypedDict("Allowed", {"id": str, "session": str, "command": str, "until": str})


class Rescue(TypedDict):
    id: str
    ref: str
    made: str
    checkout: str
    head: str | None
    session: str | None
    command: str
    files: int
    left_out: int
    waiting: HeldCommand | None


class WholeRescue(Rescue):
    paths: list[RescuedFile]
    left_out_paths: list[str]
