"""Tell which of a clone's branches are base branches: those that work is aimed at, as opposed to work itself."""

import fnmatch
import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from node.git.refs import HEADS, Ref, Refs
from protocol.footprints import Footprint

RELEASE_BRANCHES_MAX = 32  # Those with the newest commits.

USUAL = ("develop", "main", "master", "development", "trunk")
# These are often somebody's own branch, so they count only in a clone that has no other base branch.
LESS_USUAL = ("dev", "devel", "default", "mainline", "next")
_NAMES_OF_MAIN = {"main", "master", "trunk"}  # A clone may still know the default branch by its former name.
# These collect work for a deployment, also work that is not accepted. So they are neither a base nor anybody's work.
ENVIRONMENTS = ("staging", "stage", "production", "prod", "preprod", "qa", "uat")

_WORD = r"releases?|rel|stable|maint|maintenance|support|lts|series|version|branch"
_NUMBER = r"v?\d+(?:[._-](?:\d+|x))*"
_RELEASE = re.compile(
    r"(?:old)?stable|maint|maintenance|lts|release|(?:releases?|stable|lts)/[^/]+"
    rf"|(?:{_WORD})[-_/]?{_NUMBER}(?:[-_](?:{_WORD}))?|{_NUMBER}[-_.](?:{_WORD}|x)|v\d+|v?\d+(?:\.\d+)+",
    re.IGNORECASE,
)


class Bases(Struct, frozen=True):
    refs: dict[str, Ref]  # By name, the likeliest first.
    is_guess: bool = False  # Nothing says that the one branch in `refs` is a base branch.

    def tip(self, name: str) -> str:
        return self.refs[name].tip if name in self.refs else ""


@lru_cache(16)
def find_bases(refs: Refs, wanted: tuple[str, ...], remote: str) -> Bases:
    """`wanted` is the setting `base`, and `remote` the remote that the project is named after."""
    remotes = _remotes_by_preference(refs, remote)
    default = next(filter(None, map(refs.defaults.get, (*remotes, ""))), "")
    pushed: dict[str, Ref] = {}  # By name, with and without the remote's.
    for ref in sorted((ref for ref in refs.branches.values() if ref.remote), key=lambda ref: remotes.index(ref.remote)):
        pushed[f"{ref.remote}/{ref.name}"] = ref
        pushed.setdefault(ref.name, ref)
    local = {ref.name: ref for ref in (*refs.branches.values(), refs.cloned) if ref and ref.source.startswith(HEADS)}
    # A local base branch counts only where no remote has one: what it has not pushed is work like any other.
    for by_name in (pushed, local):
        names = _wanted_names(by_name, wanted) if wanted else _likely_names(by_name, default)
        if found := {by_name[name].name: by_name[name] for name in names if name in by_name}:
            return Bases(found)
    only = {ref.name: ref for ref in pushed.values()} or local
    return Bases(only if len(only) == 1 and not wanted else {}, is_guess=True)


def _wanted_names(branches: dict[str, Ref], patterns: tuple[str, ...]) -> Iterator[str]:
    for pattern in patterns:
        matching = sorted(fnmatch.filter(branches, pattern), key=lambda name: _newest_first(branches[name]))
        yield from matching[:RELEASE_BRANCHES_MAX]


def _likely_names(branches: dict[str, Ref], default: str) -> list[str]:
    main = [name for name in (default, *USUAL) if name in branches] or LESS_USUAL
    releases = sorted({ref for ref in branches.values() if is_release(ref.name)}, key=_newest_first)
    return [*main, *(ref.name for ref in releases[:RELEASE_BRANCHES_MAX])]


def _remotes_by_preference(refs: Refs, remote: str) -> list[str]:
    """`origin` may be a stale fork, so the remote that the local main branch pulls from comes before it."""
    upstreams = (refs.branches.get(ref.upstream) for ref in map(refs.local, USUAL) if ref)
    pulled_from = [ref.remote for ref in upstreams if ref and ref.remote]
    others = sorted({ref.remote for ref in refs.branches.values() if ref.remote})
    return list(dict.fromkeys(["upstream", *pulled_from, remote, "origin", *others]))


def is_release(name: str) -> bool:
    return _RELEASE.fullmatch(name) is not None


def are_aimed_apart(one: Footprint, other: Footprint) -> bool:
    """Whether two pieces of work go into different base branches, so that they are never merged with each other."""
    names = {one.base_branch, other.base_branch}
    if len(names) == 1 or names <= _NAMES_OF_MAIN or not (one.is_aim_known and other.is_aim_known):
        return False
    return one.base != other.base or any(map(is_release, names))


def _newest_first(ref: Ref) -> tuple[int, str]:
    return -ref.committed_at, ref.name
