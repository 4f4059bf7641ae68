"""Send the mailboxes' work to the store in batches, and answer each job in order once the store has done it."""

import logging
from collections.abc import Awaitable
from typing import Any

import trio

from relay.jobs import JobQueue
from relay.limits import HEARTBEAT_S, STORE_BATCH_MAX_JOBS, Limits
from relay.metrics import Metrics
from relay.shared.connection import StoreFull
from relay.shared.dataset import Dataset
from relay.shared.mailboxes import SharedMailboxes

log = logging.getLogger(__name__)


class SharedStorage(JobQueue):
    def __init__(self, dataset: Dataset, relay: bytes, limits: Limits, metrics: Metrics) -> None:
        super().__init__(metrics)
        self.epoch = dataset.epoch
        self._connection = dataset.connection
        self._mailboxes = SharedMailboxes(dataset, limits, relay)
        self._has_been_full = False

    async def run(self) -> None:
        """Raise RelayError when the store fails. Work that is unanswered by then is never answered."""
        while True:
            batch = []
            with trio.move_on_after(HEARTBEAT_S):  # An empty batch checks the connection and updates `stored_bytes`.
                batch = await self._next_batch(STORE_BATCH_MAX_JOBS)
            now = await self._connection.time_us() // 1000
            replies = [work(self._mailboxes, now) for work, _ in batch]
            stored_bytes = self._mailboxes.stored_bytes()
            results = [await self._result(reply) for reply in replies]
            self.stored_bytes = await stored_bytes
            for (_, then), result in zip(batch, results, strict=True):
                then(result)

    async def _result(self, reply: Awaitable[Any]) -> Any:
        try:
            return await reply
        except StoreFull as error:
            self._metrics.count("storage_errors")
            if not self._has_been_full:
                log.error("%s", error)
            self._has_been_full = True
            return None
