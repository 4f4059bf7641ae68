"""Folder events from inotify: one descriptor for all checkouts, no thread, and no wake-up while idle."""

import os
import sys
from contextlib import AbstractAsyncContextManager, nullcontext, suppress

import trio
from inotify_simple import INotify, flags, parse_events  # type: ignore[import-untyped, import-not-found, unused-ignore]

from node.base.slices import give_way
from node.footprints.watch.source import Listener, Stop
from node.git.checkouts import Checkout

assert sys.platform == "linux"

READ_MAX_BYTES = 16_384

_ENTRY_MOVED = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
_FOLDER_GONE = flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT
# A write through a memory map shows only as CLOSE_WRITE, and the executable bit only as ATTRIB.
_WRITTEN = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
_MASK = _ENTRY_MOVED | _FOLDER_GONE | _WRITTEN | flags.ONLYDIR | flags.EXCL_UNLINK


class InotifySource:
    def __init__(self) -> None:
        self._inotify: INotify | None = None
        self._opened = trio.Event()
        # The kernel has one watch for a folder, however many checkouts ask for it.
        self._listeners: dict[int, list[Listener]] = {}

    async def run(self) -> None:
        await self._opened.wait()
        with self._descriptor() as inotify:
            while True:
                await trio.lowlevel.wait_readable(inotify)
                for event in parse_events(os.read(inotify.fileno(), READ_MAX_BYTES)):
                    for listener in self._listeners_for(event.wd, event.mask, event.name):
                        listener(event.name, bool(event.mask & flags.ISDIR and event.mask & _ENTRY_MOVED))
                        await give_way()

    def covering(self, checkout: Checkout) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def listen(self, folder: str, listener: Listener) -> Stop:
        inotify = self._descriptor()
        if inotify.closed:  # The node is stopping.
            return lambda: None
        watch = inotify.add_watch(folder, _MASK)
        self._listeners.setdefault(watch, []).append(listener)

        def stop() -> None:
            self._listeners[watch].remove(listener)
            if not self._listeners[watch]:
                del self._listeners[watch]
                with suppress(OSError, ValueError):  # It ended with its folder, or with the descriptor.
                    inotify.rm_watch(watch)

        return stop

    def _descriptor(self) -> INotify:
        if self._inotify is None:
            self._inotify = INotify(nonblocking=True)
            self._opened.set()
        return self._inotify

    def _listeners_for(self, watch: int, mask: int, name: str) -> list[Listener]:
        if mask & flags.Q_OVERFLOW:
            return [listener for listeners in self._listeners.values() for listener in listeners]
        return list(self._listeners.get(watch, ())) if name or mask & _FOLDER_GONE else []
