"""Read paths as agents write them, and spell each one way: NFC, forward slashes, from the checkout's root.

The disk is only looked at, to resolve linked folders and to see where a relative path starts.
"""

import os
import re
from collections.abc import Iterable
from itertools import accumulate, takewhile
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from node.syntax.patterns import covers, is_glob, looks_like_file

OS_PATH_MAX_CHARS = 4_096  # Linux opens no longer path.
MENTION_MAX_NAMES = 32  # How far up an absolute path in a note the checkout's root is looked for.

_FILE_URI = re.compile(r"file:(?://(?:localhost)?(?=/))?(?:/(?=[a-z](?::|%3a)))?(?=/|[a-z](?::|%3a))", re.I)
_DRIVE = re.compile(r"[A-Za-z]:/")
# A drive as long paths, editors and Git Bash spell it: //?/C:/, /c:/ and /c/.
_DRIVE_AS_FOLDER = re.compile(r"^(?://\?)?/([A-Za-z]):?/")
# A URL, or braces around absolute paths: as a relative path, either would pass for a name in the checkout.
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]+://|\{(?:[^}]*,)?(?:[/~]|\.\./|[A-Za-z]:/)")

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Scripts written without spaces.
_PATH_IN_TEXT = re.compile(
    rf"(?:\b[A-Za-z]:(?=/))?(?:[^\W{_UNSPACED}]|[./~@+$-]"
    r"|(?<=/)[(\[]{1,2}[\w.-]+[)\]]{1,2}|[(\[]{1,2}[\w.-]+[)\]]{1,2}(?=/|\.\w))+"  # As in app/(shop)/[id].tsx.
)


def relative_path(path: str, root: Path, cwd: Path) -> str | None:
    """Return a path or glob relative to `root`, which is resolved, or None if it names nothing in there.

    A relative path starts at `cwd`, unless more of it exists from `root`. The root itself is `**`.
    A linked folder is followed, since git knows its files by their real path; a linked file is not.
    """
    spelt = _plain_spelling(path)
    if spelt is None:
        return None
    written = Path(spelt)
    if not written.is_absolute():
        from_root = ".." not in written.parts[:1] and _existing(root, written) > _existing(cwd, written)
        written = (root if from_root else cwd) / written
    names = None
    if written.name != "..":
        names = _names_below(root, Path(os.path.realpath(written.parent), written.name))
    if names is None:  # The last name may itself be a link that leads into the checkout.
        names = _names_below(root, Path(os.path.realpath(written)))
    return None if names is None else "/".join(names) or "**"


def _plain_spelling(path: str) -> str | None:
    path = path.strip()
    if uri := _FILE_URI.match(path):
        path = unquote(path[uri.end() :])
    if "\\]" in path or "\\)" in path:  # Escaped for a shell; no name on Windows starts with these.
        path = re.sub(r"\\([][()])", r"\1", path)
    path = path.replace("\\", "/")
    if not 0 < len(path) <= OS_PATH_MAX_CHARS or re.search("[\0\ud800-\udfff]", path) or _ELSEWHERE.match(path):
        return None
    if os.name == "nt":
        path = _DRIVE_AS_FOLDER.sub(r"\1:/", path)
    elif _DRIVE.match(path):
        return None
    return os.path.expanduser(path)


def _existing(start: Path, path: Path) -> int:
    """Count the leading names of `path` that exist from `start`."""
    steps = accumulate(path.parts, os.path.join, initial=str(start))
    return sum(1 for _ in takewhile(os.path.lexists, steps))


def _names_below(root: Path, path: Path) -> list[str] | None:
    depth = len(root.parts)
    top = Path(*path.parts[:depth])
    if Path(normalize("NFC", str(top))) != Path(normalize("NFC", str(root))):  # On Windows, this ignores case.
        try:
            # Only the disk knows whether it ignores case. A link to the root is left to the caller.
            if top.is_symlink() or not top.samefile(root):
                return None
        except OSError:
            return None
    return [normalize("NFC", name) for name in path.parts[depth:]]


def mentions(text: str, files: Iterable[str]) -> int:
    """Count the paths and globs in `files` that a note's text names."""
    text = normalize("NFC", text).replace("\\", "/")
    words = {word.rstrip("./").removeprefix("@") for word in _PATH_IN_TEXT.findall(text)}
    like_paths = (word for word in words if len(word) <= OS_PATH_MAX_CHARS and ("/" in word or looks_like_file(word)))
    paths = {path for word in like_paths for path in _readings(word)}
    folders = {folder for path in paths for folder in accumulate(path.split("/"), "{}/{}".format)}
    return sum(file in words or file in folders or _is_named(file, text, paths) for file in set(files))


def _readings(word: str) -> list[str]:
    """List what a path in a note may be from the root, which lies anywhere along an absolute one."""
    names = [name for name in word.split("/") if name not in ("", ".", "..")][-MENTION_MAX_NAMES:]
    if word.startswith(("/", "~/")) or _DRIVE.match(word):
        # A bare file name would match its namesake in any folder, so it is read only as a file of the root.
        return [*("/".join(names[start:]) for start in range(len(names) - 1)), *(f"/{n}" for n in names[-1:])]
    return ["/".join(names)]


def _is_named(file: str, text: str, paths: set[str]) -> bool:
    """Look for a file by the end of its path or as a phrase, and for a glob by the paths that it covers."""
    *_, name = names = file.split("/")
    if f"/{file}" in paths or any("/".join(names[start:]) in paths for start in range(len(names))):
        return True
    if not _PATH_IN_TEXT.fullmatch(file) and file.strip("*/"):
        # A glob, or a name with a space in it, is no single word of the text.
        is_odd_name = looks_like_file(name) and not _PATH_IN_TEXT.fullmatch(name) and "*" not in name
        spelling = name if is_odd_name else file
        if spelling in text and re.search(rf"(?a)(?<![\w.-]){re.escape(spelling)}(?![\w-]|\.\w)", text):
            return True
    return is_glob(file) and any(covers(file, path) for path in paths)


def folders_above(path: str) -> list[str]:
    """From the outermost to the file's own."""
    return list(accumulate(path.split("/")[:-1], "{}/{}".format))
