"""Share the event loop between long jobs, such as an import, and short requests, such as a hook.

A hook takes dozens of steps of the loop. If a job only reached a checkpoint now and then, each of those steps would
wait for one stretch of the job. So a job works for one slice, and then waits until no other task has anything to do.
"""

import time

import trio

# `trio.testing` exports this too, but importing that loads pytest, and 8 MB, wherever pytest is installed.
from trio._core import wait_all_tasks_blocked  # type: ignore[attr-defined]

SLICE_S = 0.01
WAIT_MAX_S = 0.1  # A loop that is never idle must not stop a job for good.

_slice_ends = 0.0


def is_slice_over() -> bool:
    return time.monotonic() > _slice_ends


async def give_way() -> None:
    """Call this for each item of a long job. It costs next to nothing until the slice is over."""
    global _slice_ends
    if is_slice_over():
        with trio.move_on_after(WAIT_MAX_S):
            await wait_all_tasks_blocked()
        _slice_ends = time.monotonic() + SLICE_S


def give_way_from_thread() -> None:
    """A thread that computes slows the loop too, which waits up to 5 ms for Python's lock after each system call."""
    if is_slice_over():
        trio.from_thread.run(give_way)
