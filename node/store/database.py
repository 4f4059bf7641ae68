"""The node's one SQLite connection.

A commit only appends to the write-ahead log, which takes microseconds and survives the
death of the process. `durable()` then syncs that log in a thread, once for all who wait,
to survive the death of the machine. Call it before acknowledging a write.
`checkpoint()` moves the log's pages into the database, also in a thread.
"""

import os
from collections.abc import Callable, Iterator, Sized
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw
import trio

from node.base.errors import BrainNetError
from node.base.files import sync, sync_folder
from node.base.slices import give_way
from node.store.choices import Choices
from node.store.migrations import MIGRATIONS

DATABASE_FILE = "node.db"
BUSY_TIMEOUT_MS = 2000  # Only a person's own sqlite3 shell can hold a lock against us.
LOG_MAX_BYTES = 8 * 1024 * 1024  # `checkpoint` empties a larger log.
LOG_BACKSTOP_PAGES = 16_384  # At this size SQLite itself checkpoints, on the event loop.

Row = tuple[Any, ...]
StorageError = apsw.Error


_DAMAGE = (apsw.CorruptError, apsw.NotADBError)
_BAD_DISK = (apsw.FullError, apsw.IOError, apsw.ReadOnlyError, apsw.CantOpenError)


class DiskFault(BrainNetError, apsw.Error):
    """An error of the disk, as opposed to a mistake in a statement."""


class Damaged(DiskFault):
    def __init__(self) -> None:
        super().__init__("The database is damaged. The node is setting it aside and building a new one; try again.")


def marks(values: Sized) -> str:
    """Return one SQL placeholder for each value."""
    return ", ".join("?" * len(values))


def refuse_newer(path: Path, version: int) -> None:
    if version > len(MIGRATIONS):
        raise BrainNetError(
            f"The database {path} was written by a newer brain-net (schema {version}; this one knows "
            f"{len(MIGRATIONS)}). It has not been touched. Upgrade brain-net to open it."
        )


def _copy_log(path: Path) -> None:
    """Checkpoint on a second connection, leaving the first free. `Database.scrub` retries or reports any failure."""
    with suppress(apsw.Error), closing(apsw.Connection(str(path), apsw.SQLITE_OPEN_READWRITE)) as connection:
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


class Database:
    def __init__(self, path: Path) -> None:
        self.damaged = trio.Event()
        self.on_rollback: list[Callable[[], None]] = []  # For services that must reload their state after one.
        self._path = path
        self._is_rolling_back = False
        try:
            try:
                self._open("NORMAL")
            except DiskFault:  # Some network disks have no shared memory. With an exclusive lock, SQLite needs none.
                if self.damaged.is_set():
                    raise
                self._open("EXCLUSIVE")
        except Damaged:
            raise
        except apsw.Error as error:
            raise BrainNetError(
                f"The database {path} cannot be opened: {error.__cause__ or error}. "
                "Check the disk's free space and permissions, or name a folder on a local disk in BRAIN_NET_HOME."
            ) from None
        self._log = os.open(f"{path}-wal", os.O_RDWR)
        sync_folder(path.parent)
        self._syncing = trio.Lock()
        self._checkpointing = trio.Lock()
        self._synced_changes = 0
        self._unnoticed_changes = 0
        self._needs_scrub = False

    def close(self) -> None:
        os.close(self._log)
        self._connection.close()

    def load_extension(self, path: Path) -> None:
        self._connection.enable_load_extension(True)
        try:
            self._connection.load_extension(str(path))
        finally:
            self._connection.enable_load_extension(False)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Transactions may nest. Never await inside one, because every task shares the connection."""
        before = self._connection.total_changes()
        try:
            with self._connection:
                yield
        except BaseException as error:
            fault = self._fault_in(error)
            if fault or self._connection.total_changes() != before:
                self._announce_rollback()
            if fault and fault is not error:
                raise fault from fault.__cause__
            raise

    @property
    def changes(self) -> int:
        """The number of rows written so far, without `unnoticed` ones. Live views refresh when it grows."""
        return self._connection.total_changes() - self._unnoticed_changes

    @contextmanager
    def unnoticed(self) -> Iterator[None]:
        """A transaction that `changes` ignores. Reads that write use it, or a live view would refresh for ever."""
        before = self.changes
        try:
            with self.transaction():
                yield
        finally:
            self._unnoticed_changes += self.changes - before

    def run(self, sql: str, *values: Any) -> None:
        self.rows(sql, *values)

    def rows(self, sql: str, *values: Any) -> list[Row]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except (*_DAMAGE, *_BAD_DISK) as error:
            raise self._failed(error) from error

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def scrub_soon(self) -> None:
        """Have the write-ahead log emptied soon, since it still holds text that was deleted from the database."""
        self._needs_scrub = True

    def scrub(self) -> None:
        if self._needs_scrub:
            self._connection.set_busy_timeout(0)  # If a person's shell is reading, try again later.
            try:
                self._needs_scrub = bool(self.value("PRAGMA wal_checkpoint(TRUNCATE)"))
            finally:
                self._connection.set_busy_timeout(BUSY_TIMEOUT_MS)

    async def checkpoint(self) -> None:
        """Empty the log if it is large or holds deleted text. A thread copies and syncs, which leaves little to do."""
        self._needs_scrub |= os.fstat(self._log).st_size > LOG_MAX_BYTES
        if self._needs_scrub and not self.damaged.is_set():
            async with self._checkpointing:
                await trio.to_thread.run_sync(_copy_log, self._path)
                self.scrub()

    async def give_way(self) -> None:
        """Call this between the transactions of a long job, which then waits while its part of the log is copied."""
        if os.fstat(self._log).st_size > LOG_MAX_BYTES:
            await self.checkpoint()
        await give_way()

    async def save_choices(self) -> None:
        try:
            await self._choices.save()
        except (*_DAMAGE, *_BAD_DISK, OSError) as error:
            raise self._explained(error) from error

    async def durable(self) -> None:
        await self.save_choices()
        needed = self._connection.total_changes()
        async with self._syncing:
            if self._synced_changes < needed:
                covered = self._connection.total_changes()
                await trio.to_thread.run_sync(sync, self._log)
                self._synced_changes = covered

    def _open(self, locking: str) -> None:
        self._connection = apsw.Connection(str(self._path))
        self._choices = Choices(self._connection, self._path.parent)
        try:
            self._connection.set_busy_timeout(BUSY_TIMEOUT_MS)
            self.rows(f"PRAGMA locking_mode = {locking}")
            refuse_newer(self._path, self.value("PRAGMA user_version"))
            if self.value("PRAGMA journal_mode = WAL") != "wal":
                raise DiskFault("its disk cannot hold a write-ahead log")
            for pragma in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
                self.rows(f"PRAGMA {pragma}")
            self._connection.wal_autocheckpoint(LOG_BACKSTOP_PAGES)
            self.run("BEGIN IMMEDIATE; COMMIT")  # SQLite opens a read-only file, and fails only at the first write.
            with self.transaction():
                self._migrate()
                self._choices.watch()
        except BaseException:
            self._connection.close()
            raise

    def _migrate(self) -> None:
        found = self.value("PRAGMA user_version")
        for version in range(found, len(MIGRATIONS)):
            self.run(f"{MIGRATIONS[version]} PRAGMA user_version = {version + 1};")
        if not found:
            self._choices.restore()

    def _failed(self, error: Exception) -> DiskFault:
        fault = self._explained(error)
        if not self._connection.in_transaction:
            self._announce_rollback()
        return fault

    def _fault_in(self, error: BaseException | None) -> DiskFault | None:
        """Find the disk fault behind an error. If SQLite ended the transaction, our failed rollback hides it."""
        while isinstance(error, apsw.SQLError):
            error = error.__context__
        if isinstance(error, (*_DAMAGE, *_BAD_DISK)):
            return self._explained(error)
        return error if isinstance(error, DiskFault) else None

    def _explained(self, error: Exception) -> DiskFault:
        if isinstance(error, _DAMAGE):
            self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)  # Both files stay as they were found.
            self.damaged.set()
            return Damaged()
        fault = DiskFault(
            f"The node could not write to {self._path.parent}: {error}. "
            "Free some space on that disk, or mend it, and try again; the node needs no restart."
        )
        fault.__cause__ = error
        return fault

    def _announce_rollback(self) -> None:
        if not self._is_rolling_back:
            self._is_rolling_back = True
            try:
                for listener in self.on_rollback:
                    with suppress(DiskFault):
                        listener()
            finally:
                self._is_rolling_back = False
