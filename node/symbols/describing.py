"""Compare a file's definitions before and after a change, and resolve the uses in its new lines."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from node.symbols.resolving import Key, Resolver, module_word
from node.symbols.sources import Recent, Sources
from node.syntax.languages.catalogue import language_of
from node.syntax.languages.language import Language, Lines
from node.syntax.languages.outline import Call, Definition, Outline, Signature, Sort
from protocol.limits import OVERLOADS_MAX, PARAMETERS_MAX, SYMBOLS_MAX
from protocol.symbols import Arguments, Parameters, Symbol, definition_mark, name_mark

NAMES_KEPT = 50_000
LOCALS_MAX = 20  # Of one function.

_OF_EVERY_OBJECT = ("toString", "equals", "hashCode", "__str__", "__repr__", "__eq__", "__hash__")
_WORD = re.compile(rb"\b[A-Za-z_]\w*")


class Names:
    """Hashes names, and remembers them: each side knows the name behind a hash that matches one of its own."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self._by_mark: Recent[bytes, str] = Recent(NAMES_KEPT)

    def mark(self, name: str) -> bytes:
        self._by_mark.put(mark := name_mark(self.secret, name), name)
        return mark

    def name(self, mark: bytes) -> str:
        return self._by_mark.get(mark) or ""


class Describer:
    def __init__(self, names: Names, old: Sources, new: Sources, origins: Mapping[str, str]) -> None:
        self._names = names
        self._old, self._new = old, new
        self._before, self._after = Resolver(old), Resolver(new, origins)
        self.removed_members: dict[bytes, str] = {}  # By name's hash. Their `is_gone` is yet to be worked out.

    def describe(self, origin: str, path: str, lines: Lines, old_lines: Lines) -> tuple[Symbol, ...] | None:
        """`lines` are the new file's changed lines, and `old_lines` the old one's. None if the file is half typed."""
        language = language_of(path)
        if language is None or language_of(origin) is None:
            return ()
        old, exists = self._old.outline(origin), path in self._new
        new = self._new.read(path, lines) if exists else Outline()
        if new.errors > old.errors:
            return None
        before = {self._before.key(origin, each): each for each in old.definitions.values()}
        after = {self._after.key(path, each): each for each in new.definitions.values()}
        self._add_inherited_constructors(origin, path, before, after)
        symbols = []
        if not language.has_packages and origin in self._old:
            module = language.module_name(origin, old)
            nearby = (
                (*self._new.within(module), *self._new.within(posixpath.dirname(module)))
                if origin not in self._new
                else [origin]
            )
            if all(language.module_name(each, new) != module for each in nearby):  # It may have become a package.
                symbols.append(self._symbol("removed", (module, ""), module_word(module), 1))
        if exists or language.has_packages:
            is_conditional = language.is_conditional(path, new)
            symbols += self._definitions(
                language, before, after, lines, has_stars=bool(new.stars), is_conditional=is_conditional
            )
        symbols += self._edited(before, after, lines, old_lines, (self._old.data(origin), self._new.data(path)))
        symbols += self._uses(path, new)
        return tuple(symbols[:SYMBOLS_MAX])

    def _add_inherited_constructors(
        self, origin: str, path: str, before: dict[Key, Definition], after: dict[Key, Definition]
    ) -> None:
        """A type's signature also changes when it gets another base class, or gains or loses its own constructor."""
        for key in [key for key in before.keys() & after.keys() if before[key].sort is after[key].sort is Sort.TYPE]:
            constructor = self._after.constructor_key(path, after[key])
            if before[key].bases == after[key].bases and (constructor in before) == (constructor in after):
                continue
            for side, resolver, file in ((before, self._before, origin), (after, self._after, path)):
                inherited = resolver.inherited_constructor(file, type := side[key])
                signatures = inherited.signatures if inherited else [Signature((), True, True)]
                side.setdefault(
                    constructor, Definition(constructor[1], Sort.VALUE, type.line, type.line, signatures=signatures)
                )

    def _locals(self, key: Key, old_text: bytes, new_text: bytes, new: Definition, line: int) -> Iterator[Symbol]:
        """A function's variables count as definitions. Any word that has left it may have been one."""
        before, after = ({word.decode() for word in _WORD.findall(text)} for text in (old_text, new_text))
        for name in sorted(before - after)[:LOCALS_MAX]:
            yield self._symbol("removed", (key[0], f"{key[1]} {name}"), name, line, reach="local")
        for name in sorted(new.local_uses.keys() & before)[:LOCALS_MAX]:
            yield self._symbol("used", (key[0], f"{key[1]} {name}"), name, new.local_uses[name], reach="local")

    def _definitions(
        self, language: Language, before: dict[Key, Definition], after: dict[Key, Definition], lines: Lines, *,
        has_stars: bool, is_conditional: bool,
    ) -> Iterator[Symbol]:  # fmt: skip
        for key, old in before.items():
            new, owner = after.get(key), (key[0], key[1].rpartition(".")[0])
            if new and (new.signatures == old.signatures or not (new.signatures and old.signatures)):
                continue
            if not new and owner in before and owner not in after and not language.has_packages:
                continue  # Its whole type has gone, or has moved with all its members.
            if not new and (key[1].rpartition(".")[2] in _OF_EVERY_OBJECT or (key[0], "__getattr__") in after):
                continue
            if not new and owner[1]:
                self.removed_members[self._names.mark(old.own_name)] = old.own_name
            line = new.line if new else min((first for first, _ in lines), key=lambda at: abs(at - old.line), default=1)
            type = after.get(owner)
            # A base class or a star import may still provide the name.
            may_be_provided = (type is None or bool(type.bases)) if owner[1] else has_stars
            reach = "inherited" if may_be_provided else "direct"
            yield self._symbol("removed", key, old.own_name, line, reach=reach, signatures=self._shapes(old))
        for key, new in after.items():
            former = before.get(key)
            if former and (new.signatures == former.signatures or not (new.signatures and former.signatures)):
                continue
            fresh = [each for each in new.signatures if not former or each not in former.signatures]
            variant = self._names.mark(repr(fresh)) if language.has_overloads else b""
            may_repeat = new.may_repeat or is_conditional or (former is not None and not (variant and fresh))
            facts = {"signatures": self._shapes(new), "variant": variant, "may_repeat": may_repeat}
            yield self._symbol("added", key, new.own_name, new.line, **facts)

    def _edited(
        self, before: dict[Key, Definition], after: dict[Key, Definition], lines: Lines, old_lines: Lines,
        texts: tuple[bytes, bytes],
    ) -> Iterator[Symbol]:  # fmt: skip
        old_text, new_text = (text.split(b"\n") for text in texts)
        for key, new in after.items():
            if new.sort is not Sort.FUNCTION or (old := before.get(key)) is None:
                continue
            if (line := _first_within(new, lines)) or _first_within(old, old_lines):
                yield self._symbol("edited", key, new.own_name, line or new.line)
                bodies = b"\n".join(old_text[old.line - 1 : old.end]), b"\n".join(new_text[new.line - 1 : new.end])
                yield from self._locals(key, *bodies, new, line or new.line)

    def _uses(self, path: str, outline: Outline) -> list[Symbol]:
        found: dict[Symbol, int] = {}
        for use in outline.uses:
            for need in (each for each in self._after.needs(path, use) if each.call or each.reach != "call_only"):
                call = self._arguments(need.call) if need.call else None
                found.setdefault(self._symbol("used", need.key, need.name, 0, reach=need.reach, call=call), use.line)
        return [replace(symbol, line=line) for symbol, line in found.items()]

    def _symbol(self, role: Any, key: Key | None, name: str, line: int, **facts: Any) -> Symbol:
        definition = definition_mark(self._names.secret, *key) if key else b""
        return Symbol(role, definition, self._names.mark(name), line, **facts)

    def _arguments(self, call: Call) -> Arguments:
        return Arguments(call.positional, tuple(map(self._names.mark, call.names[:PARAMETERS_MAX])), call.results)

    def _shapes(self, definition: Definition) -> tuple[Parameters, ...]:
        return tuple(map(self._parameters, definition.signatures[:OVERLOADS_MAX]))

    def _parameters(self, signature: Signature) -> Parameters:
        positional = [each for each in signature.parameters if each.by_position][:PARAMETERS_MAX]
        named = sorted((each for each in signature.parameters if not each.by_position), key=lambda p: not p.is_required)
        return Parameters(
            tuple(self._names.mark(each.name) if each.by_name else b"" for each in positional),
            max((place for place, each in enumerate(positional, 1) if each.is_required), default=0),
            tuple(self._names.mark(each.name) for each in named[:PARAMETERS_MAX]),
            sum(each.is_required for each in named),
            signature.takes_more,
            signature.takes_any_name,
            signature.results,
        )


def _first_within(definition: Definition, lines: Lines) -> int:
    """The first of these lines that belongs to the definition, or 0."""
    starts = (
        max(first, definition.line) for first, last in lines if max(first, definition.line) <= min(last, definition.end)
    )
    return next(starts, 0)
