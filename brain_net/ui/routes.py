"""The page, its files, and the calls that it makes."""

import mimetypes
from pathlib import Path
from typing import Any

import msgspec
import trio
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from brain_net.terminal import NodeGone
from brain_net.ui.access import Gate, Launch
from brain_net.ui.asking import Asker
from brain_net.ui.calls import ALLOWED
from brain_net.ui.drafts import Draft, read_drafts, save_draft
from node.base.errors import BrainNetError

STATIC = Path(__file__).with_name("static")
BODY_MAX_BYTES = 256 * 1024  # Holds the longest card or note, however it is escaped.
BODY_TIMEOUT_S = 10
# Windows takes these from its registry, where they are often wrong, and a browser then refuses the file.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".html": "text/html"}


class _Body(msgspec.Struct):
    folder: str | None = None
    request: dict[str, Any] = {}


def build_app(launch: Launch, asker: Asker, drafts: Path) -> ASGIApp:
    allowed = {shape.__name__: shape for shape in ALLOWED}
    for ending, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, ending)

    async def page(_: Request) -> Response:
        response = FileResponse(STATIC / "index.html")
        response.set_cookie(launch.cookie_name, launch.cookie, httponly=True, samesite="strict")
        return response

    async def start(_: Request) -> Response:
        return JSONResponse({"folder": asker.start_name})

    async def list_drafts(_: Request) -> Response:
        return _json(await trio.to_thread.run_sync(read_drafts, drafts))

    async def keep_draft(request: Request) -> Response:
        try:
            draft = msgspec.json.decode(await _read_body(request), type=Draft)
            await trio.to_thread.run_sync(save_draft, drafts, draft)
        except (msgspec.DecodeError, UnicodeError, RecursionError, BrainNetError) as error:
            return _error(400, str(error))
        return _json({})

    async def call(request: Request) -> Response:
        if (name := request.path_params["name"]) not in allowed:
            return _error(404, "The page cannot ask that of the node. Use the command line.")
        try:
            body = msgspec.json.decode(await _read_body(request), type=_Body)
            asked = msgspec.convert(body.request | {"type": name}, allowed[name])
            reply = await asker.ask(asked, body.folder or "")
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return _error(400, f"That is not a {name} request: {error}.")
        except BrainNetError as error:
            return _error(503 if isinstance(error, NodeGone) else 400, str(error))
        return _json(reply)

    files = StaticFiles(directory=STATIC)
    routes = [
        Route("/", page),
        Route("/api/start", start),
        Route("/api/drafts", list_drafts),
        Route("/api/drafts", keep_draft, methods=["POST"]),
        Route("/api/{name}", call, methods=["POST"]),
    ]
    return Gate(Starlette(routes=[*routes, Mount("/static", files), Mount("/", files)]), launch)


async def _read_body(request: Request) -> bytearray:
    body = bytearray()
    try:
        with trio.fail_after(BODY_TIMEOUT_S):
            async for chunk in request.stream():
                if len(body) + len(chunk) > BODY_MAX_BYTES:
                    raise BrainNetError(f"A request may be {BODY_MAX_BYTES // 1024} kB at most. Shorten the text.")
                body += chunk
    except (ClientDisconnect, trio.TooSlowError):
        raise BrainNetError("The request did not arrive whole. Try again.") from None
    return body


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def _error(status: int, text: str) -> Response:
    return JSONResponse({"error": text}, status)
