"""Do the mailboxes' work in a thread, many jobs to one commit, and answer each in order once it is durable."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import apsw
import trio

from relay.database import DAMAGE, open_database, set_aside
from relay.jobs import JobQueue, Work
from relay.limits import COMMIT_MAX_JOBS, FAILURE_PAUSE_S, Limits
from relay.mailboxes import Mailboxes
from relay.metrics import Metrics

log = logging.getLogger(__name__)


class Storage(JobQueue):
    def __init__(self, folder: Path, limits: Limits, metrics: Metrics) -> None:
        super().__init__(metrics)
        self._folder = folder
        self._limits = limits
        self._failing = False
        self.epoch = self._open()

    async def run(self, on_new_epoch: Callable[[], None]) -> None:
        while True:
            batch = await self._next_batch(COMMIT_MAX_JOBS)
            results: list[Any] = [None] * len(batch)
            try:
                results = await trio.to_thread.run_sync(self._commit, [work for work, _ in batch])
                self._failing = False
            except apsw.Error as error:
                self._metrics.count("storage_errors")
                if not self._failing:
                    log.error("the database failed (%s); check the disk", type(error).__name__)
                self._failing = True
                if isinstance(error, DAMAGE):
                    self.epoch = await trio.to_thread.run_sync(self._start_afresh)
                    on_new_epoch()  # With no wait in between, or it would dismiss devices that have the new epoch.
                await trio.sleep(FAILURE_PAUSE_S)
            for (_, then), result in zip(batch, results, strict=True):
                then(result)

    def close(self) -> None:
        self._mailboxes.database.close()

    def _commit(self, works: list[Work[Any]]) -> list[Any]:
        now = time.time_ns() // 1_000_000
        with self._mailboxes.database:
            results = [work(self._mailboxes, now) for work in works]
            stored_bytes = self._mailboxes.stored_bytes()
        self.stored_bytes = stored_bytes
        return results

    def _open(self) -> bytes:
        database, epoch = open_database(self._folder)
        self._mailboxes = Mailboxes(database, self._limits)
        return epoch

    def _start_afresh(self) -> bytes:
        self.close()
        set_aside(self._folder)
        return self._open()
