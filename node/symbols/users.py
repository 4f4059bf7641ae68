"""Find what uses a file or a definition. Git's search narrows down the files, and only those are parsed."""

import re
from collections.abc import Collection, Mapping
from functools import partial

import trio
from msgspec import Struct

from node.git.scratch import Scratch
from node.symbols.index import WORDS_AT_ONCE_MAX, SymbolIndex
from node.symbols.resolving import Key, Resolver, module_word
from node.symbols.sources import BLOBS_AT_ONCE, Source, Sources
from node.syntax.languages.catalogue import language_of
from node.syntax.languages.outline import Definition, Sort
from protocol.symbols import definition_mark

FILES_MAX = 50_000  # That mention one of the names.

_ALIASES = (Sort.IMPORT, Sort.EXPORT)
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec)/|(?:^|/)(?:test_[^/]*|conftest\.py)$|(?:[._](?:test|spec)|Tests?)\.\w+$"
)


class User(Struct, frozen=True):
    path: str
    line: int
    name: str
    is_sure: bool  # Otherwise it is a member of that name, of a type that is not known.

    @property
    def is_test(self) -> bool:
        return _TEST.search(self.path) is not None


class Users(Struct, frozen=True):
    users: list[User]
    marks: dict[bytes, str]  # The name for each hash under which others' uses reach it, also through a re-export.
    is_complete: bool


def definitions_named(sources: Sources, path: str, name: str) -> list[Definition]:
    """With no name, all that the file defines at its top level. This runs in a worker thread."""
    own = [each for each in sources.outline(path).definitions.values() if each.sort is not Sort.EXPORT]
    if not name:
        return [each for each in own if "." not in each.name and each.sort is not Sort.IMPORT]
    name = name.replace("::", ".").removesuffix("()")
    return [each for each in own if each.name == name] or [each for each in own if each.name.endswith(f".{name}")]


async def find_users(
    scratch: Scratch, index: SymbolIndex, tree: str, changed: Mapping[str, Source | None], path: str,
    definitions: list[Definition], *, with_module: bool = False,
) -> Users:  # fmt: skip
    sources = await index.sources(scratch, tree, changed)

    def keys() -> dict[Key, str]:
        resolver = Resolver(sources)
        module = {(key := resolver.key(path, None)): module_word(key[0])} if with_module else {}
        return module | {resolver.key(path, each): each.own_name for each in definitions}

    wanted = await trio.to_thread.run_sync(keys)
    words = list(dict.fromkeys(word for name in wanted.values() for word in re.findall(r"\w+", name)))
    mentions = await index.mentions(scratch, tree, words[:WORDS_AT_ONCE_MAX]) if tree else {}
    paths = sorted({each for found in (*mentions.values(), changed) for each in found if language_of(each)})
    paths = [each for each in paths if each in sources and not (with_module and each == path)]
    search = partial(_search, sources, paths[:FILES_MAX], wanted, words)
    users, empty = await trio.to_thread.run_sync(search, abandon_on_cancel=True)
    # A file in which git has found a name reads as empty only if it is too large, or cannot be read.
    is_all_read = all(each in changed or each not in empty for found in mentions.values() for each in found)
    marks = {definition_mark(index.names.secret, *key): name for key, name in wanted.items()}
    return Users(users, marks, is_all_read and len(paths) <= FILES_MAX and len(words) <= WORDS_AT_ONCE_MAX)


def _search(
    sources: Sources, paths: list[str], wanted: dict[Key, str], words: Collection[str]
) -> tuple[list[User], set[str]]:
    """Return the users, and the files that read as empty. Imports and re-exports of what is wanted join `wanted`."""
    pattern, found = re.compile(rf"\b(?:{'|'.join(words)})\b".encode()), dict[tuple[str, int], User]()
    members = {name for (_, whole), name in wanted.items() if "." in whole}
    empty = set[str]()
    for start in range(0, len(paths) if words else 0, BLOBS_AT_ONCE):
        trio.from_thread.check_cancelled()
        sources.forget_contents()
        sources.load(batch := paths[start : start + BLOBS_AT_ONCE])
        resolver = Resolver(sources)
        for path in batch:
            if not (data := sources.data(path)):
                empty.add(path)
            lines = [(n, n) for n, line in enumerate(data.split(b"\n"), 1) if pattern.search(line)]
            for use in (outline := sources.read(path, lines)).uses if lines else ():
                needs = list(resolver.needs(path, use))
                if name := next((wanted[need.key] for need in needs if need.key in wanted), ""):
                    found[path, use.line] = User(path, use.line, name, True)
                    aliases = (
                        d for d in outline.definitions.values() if d.target == use.reference and d.sort in _ALIASES
                    )
                    wanted |= {resolver.key(path, alias): name for alias in aliases}
                elif len(needs) == 1 and needs[0].key is None and needs[0].name in members:
                    found.setdefault((path, use.line), User(path, use.line, needs[0].name, False))
    return sorted(found.values(), key=lambda user: (not user.is_sure, user.path, user.line)), empty
