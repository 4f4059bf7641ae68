"""Put a rescue copy's files back. Whatever they replace gets a copy of its own first."""

import io
import os
import stat
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import trio

from node.base.errors import BrainNetError
from node.base.files import write_atomically
from node.git.running import git, git_output
from node.git.status import read_status
from node.git_guard.copies import Copy, File, make_copy, read_copy


async def restore(root: Path, copy: Copy, only: Sequence[str]) -> tuple[list[str], Copy]:
    """Restore a copy, or the files and folders in `only`. Return their paths, and a copy of the state before."""
    if copy.checkout != str(root) and os.path.isdir(copy.checkout):
        raise BrainNetError(f"The copy {copy.id} is of another worktree. Run the command in {copy.checkout}.")
    files, _ = await read_copy(root, copy)
    if missing := [each for each in only if not any(_is_within(file.path, each) for file in files)]:
        raise BrainNetError(f"The copy has no {missing[0]}. `brain-net rescue show {copy.id}` lists its files.")
    files = [file for file in files if not only or any(_is_within(file.path, each) for each in only)]
    paths = [file.path for file in files]
    await trio.to_thread.run_sync(_refuse_obstacles, root, files)
    contents = await _contents(root, [file.blob for file in files if file.blob])
    before, left_out = await make_copy(root, await read_status(root), paths, (), f"rescue restore {copy.id}", "")
    if unsaved := set(left_out) & set(paths):
        raise BrainNetError(f"{min(unsaved)} cannot be copied, so nothing was restored. Move it aside and try again.")
    with trio.CancelScope(shield=True):  # Half a restore would help nobody.
        await _stage(root, files, len(copy.head or next(iter(contents), "")) or 40)
        await trio.to_thread.run_sync(_write, root, files, contents)
    return paths, before


def _is_within(path: str, entry: str) -> bool:
    return entry == "." or path == entry or path.startswith(f"{entry}/")


def _refuse_obstacles(root: Path, files: list[File]) -> None:
    """Refuse a restore that would write through a link, or over a folder that still holds something."""
    to_delete = {root / file.path for file in files if not file.blob}
    for file in files:
        path = PurePosixPath(file.path)
        if not (root / path).is_relative_to(root) or {"..", ".git"} & {part.lower() for part in path.parts}:
            raise BrainNetError(f"The copy names {file.path}, which is outside the work tree. It is not ours.")
        obstacles = [
            root / each for each in path.parents if os.path.lexists(root / each) and not _is_folder(root / each)
        ]
        if _is_folder(root / path):
            obstacles += (each for each in (root / path).rglob("*") if not _is_folder(each))
        if file.blob and (obstacle := next((each for each in obstacles if each not in to_delete), None)):
            raise BrainNetError(f"{obstacle} is in the way of {file.path}. Move it aside and try again.")


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


async def _contents(root: Path, blobs: list[str]) -> dict[str, bytes]:
    stream = io.BytesIO(
        await git_output(root, "cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs).encode())
    )
    contents = {}
    for blob in blobs:
        header = stream.readline().split()
        if header[1:2] != [b"blob"]:
            raise BrainNetError(f"The repository has lost the copy's object {blob}. See what `git fsck` says.")
        contents[blob] = stream.read(int(header[2]))
        stream.read(1)
    return contents


async def _stage(root: Path, files: list[File], id_chars: int) -> None:
    lines = []
    for file in files:
        if file.staged is not None:
            lines.append(f"0 {'0' * id_chars}\t{file.path}\0")
            lines += (f"{mode} {blob} {stage}\t{file.path}\0" for mode, blob, stage in file.staged)
    if lines and await git(root, "update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines))) is None:
        raise BrainNetError("Git could not write the index, so nothing was restored. Is another git command running?")


def _write(root: Path, files: list[File], contents: dict[str, bytes]) -> None:
    for file in sorted(files, key=lambda file: file.blob is not None):
        target = root / file.path
        if not file.blob:
            if all(_is_folder(root / each) for each in Path(file.path).parents) and not _is_folder(target):
                target.unlink(missing_ok=True)
            continue
        if _is_folder(target):
            for folder, _, _ in os.walk(target, topdown=False):
                os.rmdir(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(file.mode) or target.is_symlink():
            target.unlink(missing_ok=True)
        if stat.S_ISLNK(file.mode):
            target.symlink_to(os.fsdecode(contents[file.blob]))
        else:
            write_atomically(target, contents[file.blob])
            target.chmod(stat.S_IMODE(file.mode))
