"""Running git, and the scratch store."""

import os

import pytest

from node.git.checkouts import find_checkout
from node.git.running import GitFailed
from node.git.scratch import open_scratch
from node.git_guard.copies import list_copies


async def test_a_scratch_store_is_removed_where_read_only_files_cannot_be_deleted(node, tmp_path, monkeypatch):
    def unlink_as_on_windows(path, *, dir_fd=None, unlink=os.unlink):
        if not os.stat(path, dir_fd=dir_fd).st_mode & 0o200:
            raise PermissionError(path)
        unlink(path, dir_fd=dir_fd)

    monkeypatch.setattr(os, "unlink", unlink_as_on_windows)
    with open_scratch(find_checkout(node.machine.repo), tmp_path / "scratch") as scratch:
        await scratch.run("hash-object", "-w", "--stdin", stdin=b"Git makes its objects read-only.")
    assert list((tmp_path / "scratch").iterdir()) == []


async def test_a_failure_about_rescue_copies_gives_the_reason_that_git_gave(node):
    (node.machine.repo / ".git/packed-refs").write_text("nonsense\n")
    with pytest.raises(GitFailed, match="packed-refs"):
        await list_copies(node.machine.repo)
