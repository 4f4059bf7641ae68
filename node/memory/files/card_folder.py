"""Keep the index in step with each checkout's `.brain/cards/`, and write this machine's own cards there.

Files are unsigned, so what is found here counts in that checkout only and is never published.
"""

import os
import stat
from pathlib import Path

import trio
from msgspec import Struct, field

from node.base.errors import BrainNetError
from node.base.files import Stamp, stamp
from node.base.masking import mask_secrets
from node.base.signals import Nudge, Pulse
from node.memory.cards.checking import checked
from node.memory.cards.store import Cards, left_over
from node.memory.files import card_files
from node.store.database import Database
from protocol.cards import FORGOTTEN, Card, tombstone_of

FOLDER = Path(".brain", "cards")
FILE_MAX_BYTES = 1024 * 1024
FILES_MAX = 500_000
ALWAYS_LOOKED_AT = 100  # Up to this many files are checked at every read, since that is cheap.
LOOK_AGAIN_S = 5  # Editing a file does not change its folder's stamp, so files are rechecked this often.
FILES_PER_S = 2000  # More files are looked at less often, so that looking takes about 1% of a core.
FILES_AT_ONCE = 25


class _CardFolder(Struct):
    space: str
    root: Path
    files: dict[str, str]  # The stamp of each, as the index has it.
    folder_stamp: Stamp = None
    looked: float | None = None
    asked: int = 0
    answered: int = 0
    written: set[str] = field(default_factory=set)  # By us, while a scan was under way.


class CardFolders:
    def __init__(self, db: Database, cards: Cards) -> None:
        self._db = db
        self._cards = cards
        self._card_folders: dict[Path, _CardFolder] = {}
        self._wanted = Nudge()
        self._scanned = Pulse()

    async def run(self) -> None:
        while True:
            for card_folder in list(self._card_folders.values()):
                if (asked := card_folder.asked) > card_folder.answered:
                    try:
                        await self._scan(card_folder)
                    finally:
                        card_folder.answered = asked
                        self._scanned.fire()
            await self._wanted.wait()

    async def refresh(self, space: str, root: Path, *, thorough: bool = False) -> None:
        """Wait until changed files are read. With `thorough`, also look for edits in place among very many files."""
        card_folder = self._card_folder(space, root)
        is_changed = card_folder.looked is None or stamp(f"{root}/{FOLDER}") != card_folder.folder_stamp
        if not is_changed and card_folder.folder_stamp is None:  # There is still no such folder.
            return
        if len(card_folder.files) <= ALWAYS_LOOKED_AT and not (is_changed and card_folder.looked is None):
            if not is_changed and _listing(root) == card_folder.files:
                return
            is_changed = True
        pause_s = max(LOOK_AGAIN_S, len(card_folder.files) / FILES_PER_S)
        is_due = trio.current_time() - (card_folder.looked or 0) > pause_s and card_folder.asked == card_folder.answered
        if is_changed or thorough or is_due:
            card_folder.asked = asked = card_folder.asked + 1
            self._wanted.fire()
            while (is_changed or thorough) and card_folder.answered < asked and self._is_kept(card_folder):
                await self._scanned.wait()
            if root not in self._card_folders:
                await self.refresh(space, root)

    def has_cards(self, root: Path) -> bool:
        return root in self._card_folders and bool(self._card_folders[root].files)

    def problems(self, root: Path) -> list[str]:
        """Each file that is not a card, by name, with the reason."""
        sql = (
            "SELECT path, problem FROM card_files INDEXED BY card_files_with_problems"
            " WHERE root = ? AND problem NOT NULL ORDER BY path"
        )
        return [f"{FOLDER.as_posix()}/{path}: {problem}" for path, problem in self._db.rows(sql, os.fsencode(root))]

    def paths_of(self, space: str, root: Path, id: str) -> list[Path]:
        sql = "SELECT path FROM card_files WHERE space = ? AND id = ? AND root = ?"
        return [root / FOLDER / path for path in self._db.column(sql, space, id, os.fsencode(root))]

    def remove(self, space: str, root: Path, id: str) -> list[Path]:
        """Delete a card's files, and their names from the index, since those are made of its first words."""
        card_folder, paths = self._card_folder(space, root), self.paths_of(space, root, id)
        for path in paths:
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise BrainNetError(f"{path} cannot be deleted: {error.strerror}. Mend that and try again.") from None
            self._unlist(card_folder, path.relative_to(root / FOLDER).as_posix())
        return paths

    def write(self, space: str, root: Path, card: Card) -> Path | None:
        """Write a card's file, or return None if `init` was not run. It is not synced, as the database has the card."""
        if not keeps_files(root):
            return None
        card_folder, folder, name = self._card_folder(space, root), root / FOLDER, card_files.file_name(card)
        if not _is_inside(root):
            raise BrainNetError(f"{folder} is a link that leads out of the checkout. Make it a plain folder.")
        was_known = stamp(folder) == card_folder.folder_stamp
        folder.mkdir(exist_ok=True)
        path = folder / name
        if (stamp(path) or (0, 1))[1] == 0:  # Version 0.1.0 leaves an empty file when the disk is full.
            path.unlink()
        file = path.open("xb")
        try:
            with file:
                file.write(card_files.render(card).encode())
        except OSError:
            path.unlink()
            raise
        path.chmod(folder.stat().st_mode & 0o666)  # The node's umask would have made it private.
        card_folder.written.add(name)
        self._index(card_folder, name, _stamp_text(path.stat()), card)
        if was_known:
            card_folder.folder_stamp = stamp(folder)
        return path

    def gone_roots(self, *, thorough: bool) -> list[Path]:
        """The deleted checkouts that had card files. Unless `thorough`, only those that this node has read count."""
        stored = map(os.fsdecode, self._db.column("SELECT DISTINCT root FROM card_files") if thorough else ())
        return [root for root in {*self._card_folders, *map(Path, stored)} if not root.is_dir()]

    def forget_root(self, root: Path) -> None:
        with self._db.transaction():
            self._card_folders.pop(root, None)
            self._clear("root = ?", os.fsencode(root))

    def forget_all(self) -> None:
        """Drop what is cached about card files. Call this after deleting their rows from the database directly."""
        self._card_folders.clear()
        self._scanned.fire()

    def _card_folder(self, space: str, root: Path) -> _CardFolder:
        if root not in self._card_folders or self._card_folders[root].space != space:
            self._clear("root = ? AND space != ?", os.fsencode(root), space)
            files = self._db.rows("SELECT path, stamp FROM card_files WHERE root = ?", os.fsencode(root))
            self._card_folders[root] = _CardFolder(space, root, {row[0]: row[1] for row in files})
        return self._card_folders[root]

    def _is_kept(self, card_folder: _CardFolder) -> bool:
        return self._card_folders.get(card_folder.root) is card_folder

    async def _scan(self, card_folder: _CardFolder) -> None:
        card_folder.written.clear()
        folder_stamp = stamp(card_folder.root / FOLDER)
        listing = await trio.to_thread.run_sync(_listing, card_folder.root) if folder_stamp else {}
        changed = [name for name, now in listing.items() if card_folder.files.get(name) != now]
        for start in range(0, len(changed), FILES_AT_ONCE):
            names = changed[start : start + FILES_AT_ONCE]
            found = await trio.to_thread.run_sync(_read_all, card_folder.root, names)
            if not self._is_kept(card_folder):
                return
            with self._db.transaction():
                for name, card in zip(names, found, strict=True):
                    self._index(card_folder, name, listing[name], card)
            await self._db.give_way()
        for name in card_folder.files.keys() - listing.keys() - card_folder.written:
            self._unlist(card_folder, name)
            await self._db.give_way()
        card_folder.folder_stamp, card_folder.looked = folder_stamp, trio.current_time()

    def _index(self, card_folder: _CardFolder, name: str, file_stamp: str, card: Card | str) -> None:
        root, id, row, is_forgotten = os.fsencode(card_folder.root), None, None, False
        former = self._db.column("SELECT card FROM card_files WHERE root = ? AND path = ?", root, name)
        if isinstance(card, Card):
            id, live = card.id, self._cards.live(card_folder.space, card.id)
            is_forgotten = live is not None and live.card.kind == FORGOTTEN
            row = live.row if live and is_forgotten else self._cards.add_version(card_folder.space, card)
        forgets, problem = (card.kind == FORGOTTEN, None) if isinstance(card, Card) else (False, card)
        if id and is_forgotten and not forgets:
            problem = left_over(id)
        sql = "SELECT path FROM card_files WHERE space = ? AND id = ? AND root = ? AND path != ? AND card != ?"
        for other in self._db.column(f"{sql} AND NOT forgets", card_folder.space, id, root, name, row):
            if not forgets and (card_folder.root / FOLDER / other).exists():
                problem = f"It has the same id as {other}, so only one counts. Remove its `id` line."
        self._db.run(
            "REPLACE INTO card_files VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            root, name, file_stamp, card_folder.space, id, row, forgets, problem,
        )  # fmt: skip
        card_folder.files[name] = file_stamp
        self._cards.drop_if_unused(former)

    def _unlist(self, card_folder: _CardFolder, name: str) -> None:
        card_folder.files.pop(name, None)
        self._clear("root = ? AND path = ?", os.fsencode(card_folder.root), name)
        self._db.scrub_soon()

    def _clear(self, condition: str, *values: object) -> None:
        if rows := self._db.column(f"DELETE FROM card_files WHERE {condition} RETURNING card", *values):
            self._cards.drop_if_unused(rows)
            self._cards.note_change()


def keeps_files(root: Path) -> bool:
    return (root / FOLDER.parent).is_dir()


def _is_inside(root: Path) -> bool:
    """Whether the cards' folder really is in the checkout. A pull request could make it a link to anywhere."""
    is_plain = not (os.path.islink(f"{root}/{FOLDER.parent}") or os.path.islink(f"{root}/{FOLDER}"))
    return is_plain or Path(os.path.realpath(root / FOLDER)).is_relative_to(root)


def _stamp_text(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_size} {status.st_ino}"


def _listing(root: Path) -> dict[str, str]:
    found: dict[str, str] = {}
    top = str(root / FOLDER)
    for folder, _, names in os.walk(top) if os.path.isdir(top) and _is_inside(root) else ():
        prefix = f"{folder}/"[len(top) + 1 :].replace(os.sep, "/")
        for name in filter(card_files.is_card_name, names):
            try:
                if len(found) < FILES_MAX and (prefix + name).encode():
                    found[prefix + name] = _stamp_text(os.lstat(f"{folder}/{name}"))
            except (OSError, UnicodeError):  # It has just gone, or no card can have its name.
                continue
    return found


def _read_all(root: Path, names: list[str]) -> list[Card | str]:
    return [_read(root / FOLDER / name, name) for name in names]


def _read(path: Path, name: str) -> Card | str:
    """The card, or what is wrong with its file."""
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            return "It is a link or a special file. Make it a plain one."
        if status.st_size > FILE_MAX_BYTES:
            return f"It is over {FILE_MAX_BYTES} bytes. Split it in several cards."
        card = card_files.parse(path.read_bytes(), name, int(status.st_mtime * 1000))
        return checked(tombstone_of(card, card.created) if card.kind == FORGOTTEN else card)[0]
    except OSError as error:
        return f"It cannot be read: {error.strerror}."
    except BrainNetError as error:
        return mask_secrets(str(error))[0]  # It may quote the file.
