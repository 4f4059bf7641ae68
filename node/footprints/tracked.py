"""The state of one watched checkout: its footprint, and what is to be looked at again."""

from collections.abc import Collection

from msgspec import Struct, field

from node.base.files import Stamp
from node.footprints.clones import Clone
from node.footprints.lineage import Lineage
from node.footprints.rounds import Rounds
from node.footprints.survey import Survey
from node.git.refs import Refs
from node.projects.service import Place
from protocol.footprints import Footprint


class Tracked(Struct, eq=False):
    place: Place
    clone: Clone
    used: int
    footprint: Footprint | None = None  # Until the first scan is done.
    problem: str | None = None
    retired: int = 0  # When a person retired it. Until it is edited again, nobody else sees its footprint.
    survey: Survey | None = None
    refs: Refs | None = None  # Those that the footprint rests on.
    stale: set[str] | None = None  # The paths to look at again; None for all.
    is_due: bool = True  # Otherwise only refs have changed since the last scan, and they may not matter.
    seen: dict[str, Stamp] = field(default_factory=dict)  # Each file's stamp when it was last scanned.
    rounds: Rounds = field(default_factory=Rounds)

    @property
    def lineage(self) -> Lineage:
        return self.survey.lineage if self.survey else Lineage()

    @property
    def has_current_refs(self) -> bool:
        """Whether the footprint rests on the newest refs. If not, it cannot yet tell that a vanished branch landed."""
        return self.clone.are_current(self.refs)

    @property
    def blind_spots(self) -> list[str]:
        """What could not be looked at, each with the reason and the remedy."""
        if self.problem:
            return [f"This checkout is not compared with anybody's work. {self.problem}"]
        return [*(self.survey.gaps if self.survey else ()), *self.clone.gaps]

    def mark(self, paths: Collection[str] | None) -> None:
        if paths and not (paths := [path for path in paths if not path.startswith(".brain/cards/")]):
            return  # Saving a card changes no footprint.
        self.is_due = True
        self.stale = None if paths is None or self.stale is None else self.stale.union(paths)
        self.rounds.ask()

    def hear(self, paths: Collection[str] | None) -> None:
        """Take a report of the watcher: changed paths, None for everything, or no paths if only refs changed."""
        if not paths:
            self.clone.note_ref_change()
        if paths or paths is None:
            self.mark(paths)
        else:
            self.rounds.ask()
