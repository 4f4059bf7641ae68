"""Follow a use to the definitions that it depends on, through imports, base classes and declared types."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from node.symbols.sources import Sources
from node.syntax.languages.catalogue import language_of
from node.syntax.languages.outline import CALL, MODULE, UNKNOWN, Call, Definition, Reference, Sort, Use
from protocol.symbols import Reach

DEPTH_MAX = 12  # Imports, aliases and base classes that are followed. It ends a circle of them.
# A member that hides one of these bases' is rare, so a class with only these is taken to have no other source of it.
_EMPTY_BASES = frozenset({"object", "ABC", "Generic", "Protocol", "NamedTuple", "TypedDict", "Enum"})

Key = tuple[str, str]  # A module's name, and a definition's in it. Without the latter, the module itself.


class Need(NamedTuple):
    """One definition that a use depends on. Without a key, any member with that name."""

    key: Key | None
    name: str
    reach: Reach
    call: Call | None = None


class _Found(NamedTuple):
    path: str
    definition: Definition | None = None  # None for the module itself.
    is_value: bool = False  # A value of that type, and not the type.
    is_indirect: bool = False  # It was found through a star import or a base class.


class Resolver:
    def __init__(self, sources: Sources, origins: Mapping[str, str] = {}) -> None:
        """`origins` has the former path of each file that has been moved. Others know its names by that."""
        self._sources = sources
        self._origins = origins
        self._meanings: dict[tuple[str, Reference, str], _Found | None] = {}

    def key(self, path: str, definition: Definition | None) -> Key:
        language, outline = language_of(path), self._sources.outline(path)
        assert language
        if language.has_packages and not (definition and definition.sort is Sort.IMPORT):
            return language.module_name(path, outline), definition.name if definition else ""
        origin = self._origins.get(path, path)
        module = origin if language.has_packages else language.module_name(origin, outline)
        return module, definition.name if definition else ""

    def needs(self, path: str, use: Use) -> Iterator[Need]:
        *prefix, name = use.reference
        if prefix == [MODULE]:
            if module := self._meaning(path, use.reference):
                yield self._need(module, "direct")
            return
        holder = self._meaning(path, tuple(prefix), use.owner) if prefix else None
        found = self._member(holder, name, 0) if holder else None if prefix else self._name(path, name, use.owner, 0)
        if found is None:
            if prefix and (holder is None or holder.definition) and not self._is_foreign(path, use.reference):
                yield Need(None, name, "by_name")
            return
        call = use.call
        if found.definition and found.definition.takes_receiver and holder and not holder.is_value:
            call = None  # Its first argument is the receiver.
        reach: Reach = "inherited" if found.is_indirect else "direct"
        if holder and holder.definition and self._may_be_inherited(holder, found):
            yield Need(None, name, "by_name")
            reach = "call_only"
        yield from self._along_aliases(found, reach, call, is_own_import=not prefix)

    def _along_aliases(self, found: _Found, reach: Reach, call: Call | None, *, is_own_import: bool) -> Iterator[Need]:
        """Whoever removes a name keeps its re-exports right, so beyond the first import only a signature matters."""
        for _ in range(DEPTH_MAX):
            definition = found.definition
            is_function = definition is not None and definition.sort is Sort.FUNCTION
            yield self._need(found, reach, call if is_function else None)
            if definition and definition.sort is Sort.TYPE and call:
                yield from self._constructor(found, call)
            if not definition or definition.sort not in (Sort.IMPORT, Sort.EXPORT):
                return
            if (following := self._last_step(found.path, definition.target)) is None:
                return
            is_first = is_own_import and definition.sort is Sort.IMPORT
            found, reach, is_own_import = following, "imported" if is_first else "call_only", False

    def inherited_constructor(self, path: str, type: Definition) -> Definition | None:
        language = language_of(path)
        found = self._member(_Found(path, type), language.constructor, 0) if language and language.constructor else None
        return found.definition if found and found.is_indirect else None

    def constructor_key(self, path: str, type: Definition) -> Key:
        (module, name), language = self.key(path, type), language_of(path)
        return module, f"{name}.{language.constructor if language else ''}"

    def _constructor(self, type: _Found, call: Call) -> Iterator[Need]:
        language = language_of(type.path)
        if not (language and language.constructor and type.definition):
            return
        yield Need(self.constructor_key(type.path, type.definition), type.definition.own_name, "call_only", call)
        if (found := self._member(type, language.constructor, 0)) is None:  # A dataclass takes its fields.
            fields = (self._member(type, name, 0) for name in call.names)
            yield from (self._need(field, "inherited") for field in fields if field)
        elif found.is_indirect:
            yield self._need(found, "call_only", call)

    def _need(self, found: _Found, reach: Reach, call: Call | None = None) -> Need:
        key = self.key(found.path, found.definition)
        return Need(key, found.definition.own_name if found.definition else module_word(key[0]), reach, call)

    def _last_step(self, path: str, reference: Reference) -> _Found | None:
        """Find what a reference names, without following that further."""
        *prefix, name = reference
        if prefix == [MODULE]:
            return self._meaning(path, reference)
        if not prefix:
            return self._name(path, name, "", 0)
        return self._member(holder, name, 0) if (holder := self._meaning(path, tuple(prefix))) else None

    def _meaning(self, path: str, reference: Reference, owner: str = "", depth: int = 0) -> _Found | None:
        """Find the module, type or function that a reference stands for in the end."""
        if (question := (path, reference, owner)) in self._meanings or depth > DEPTH_MAX:
            return self._meanings.get(question)
        self._meanings[question] = None  # An import may lead back to itself.
        *prefix, name = reference
        language, found = language_of(path), None
        if prefix == [MODULE]:
            module = language and language.find_module(self._sources, path, name)
            found = _Found(module) if module else None
        elif not prefix:
            found = None if reference == UNKNOWN else self._followed(self._name(path, name, owner, depth), depth)
        elif holder := self._meaning(path, tuple(prefix), owner, depth):
            found = (
                self._result(holder, depth)
                if name == CALL
                else self._followed(self._member(holder, name, depth), depth)
            )
        self._meanings[question] = found
        return found

    def _followed(self, found: _Found | None, depth: int) -> _Found | None:
        if found is None or found.definition is None or found.definition.sort in (Sort.TYPE, Sort.FUNCTION):
            return found and found._replace(is_value=False)
        return self._target(found.path, found.definition, depth)

    def _result(self, called: _Found, depth: int) -> _Found | None:
        if called.definition is None or called.is_value:
            return None
        if called.definition.sort is Sort.TYPE:
            return called._replace(is_value=True)
        return self._target(called.path, called.definition, depth)

    def _target(self, path: str, definition: Definition, depth: int) -> _Found | None:
        """The type of a member may be one that is nested beside it."""
        nested = f"{(owner := _owner_of(definition))}.{definition.target[0]}"
        type = self._sources.outline(path).definitions.get(nested)
        return self._meaning(path, definition.target, owner if type and type.sort is Sort.TYPE else "", depth + 1)

    def _name(self, path: str, name: str, owner: str, depth: int) -> _Found | None:
        """Find a bare name: in the types around it, then in its file, its package and its star imports."""
        while owner:
            if (type := self._in_package(path, owner)) and (found := self._member(type, name, depth + 1)):
                return found
            owner = owner.rpartition(".")[0]
        language = language_of(path)
        found = self._in_package(path, name) or (
            None if language and language.exported(name) != name else self._in_stars(path, name, depth)
        )
        module = language.global_module(self._sources, path, name) if language and not found else None
        return _Found(module) if module else found

    def _member(self, holder: _Found, name: str, depth: int) -> _Found | None:
        language = language_of(holder.path)
        if depth > DEPTH_MAX or language is None:
            return None
        if holder.definition is None:
            found = self._in_package(holder.path, language.exported(name))
            if found and found.definition and found.definition.target[-1:] == (name,):  # As in `from . import name`.
                found = None if language.submodule(self._sources, holder.path, name) else found
            module = None if found else language.submodule(self._sources, holder.path, name)
            return _Found(module) if module else found or self._in_stars(holder.path, name, depth)
        if found := self._in_package(holder.path, f"{holder.definition.name}.{name}"):
            return found
        inherited = (self._member(base, name, depth + 1) for base in self._bases(holder, depth) if base)
        return next((each._replace(is_indirect=True) for each in inherited if each), None)

    def _bases(self, type: _Found, depth: int) -> list[_Found | None]:
        """None stands for one from outside the project."""
        assert type.definition
        bases = (base for base in type.definition.bases if base[-1] not in _EMPTY_BASES)
        return [self._meaning(type.path, base, "", depth + 1) for base in bases]

    def _may_be_inherited(self, holder: _Found, found: _Found) -> bool:
        """Whether a base class may still have the member once this definition of it is removed."""
        assert found.definition
        type, name = self._in_package(found.path, _owner_of(found.definition)), found.definition.name.rpartition(".")[2]
        return bool(type) and any(not base or self._member(base, name, 0) for base in self._bases(type or holder, 0))

    def _in_package(self, path: str, name: str) -> _Found | None:
        outline, language = self._sources.outline(path), language_of(path)
        if name in outline.definitions:
            return _Found(path, outline.definitions[name])
        others = language.neighbours(self._sources, path, outline, name) if language else []
        self._sources.prepare(others)
        for other in others:
            neighbour = self._sources.outline(other)
            definition = neighbour.definitions.get(name) if neighbour.package == outline.package else None
            if definition and definition.sort is not Sort.IMPORT:
                return _Found(other, definition)
        return None

    def _in_stars(self, path: str, name: str, depth: int) -> _Found | None:
        language = language_of(path)
        for star in self._sources.outline(path).stars if language else ():
            file = language and language.star_module(self._sources, path, star, name)
            holder = _Found(file) if file else self._meaning(path, star, "", depth + 1)
            if holder and (found := self._member(holder, name, depth + 1)):
                return found._replace(is_indirect=True)
        return None

    def _is_foreign(self, path: str, reference: Reference) -> bool:
        """Whether it starts at something from outside the project, whose members no teammate can remove."""
        if reference[0] == MODULE:
            return self._meaning(path, reference[:2]) is None
        first = self._sources.outline(path).definitions.get(reference[0])
        return first is not None and first.sort is Sort.IMPORT and self._meaning(path, reference[:1]) is None


def module_word(module: str) -> str:
    return module.rpartition("/")[2]


def _owner_of(definition: Definition) -> str:
    return definition.name.rpartition(".")[0]
