"""Mute teammates. This machine keeps a muted person's notes, but shows them to no agent."""

from msgspec import Struct

from node.base.errors import BrainNetError
from node.base.names import folded
from node.notes.addressing import LISTED_MAX
from node.store.database import Database
from node.teams.memberships import Teams
from node.teams.team import ME, Team


class Teammate(Struct, frozen=True):
    team: Team
    person: bytes
    name: str

    @property
    def label(self) -> str:
        return self.team.label(self.person)

    @property
    def exact(self) -> str:
        """The name with the start of the person's id, which tells apart two people of one name."""
        return f"{self.name}@{self.person.hex()[:4]}"


class Muting:
    def __init__(self, db: Database, teams: Teams) -> None:
        self._db = db
        self._teams = teams

    def is_muted(self, person: bytes) -> bool:
        return bool(self._db.value("SELECT 1 FROM mutes WHERE person = ?", person))

    def muted(self) -> list[Teammate]:
        return [teammate for teammate in self._teammates() if self.is_muted(teammate.person)]

    def mute(self, written: str, here: Team | None) -> Teammate:
        """`here` is the team whose member is meant when several teams have the name."""
        teammate = _named(written, self._teammates(), here, "teammate")
        self._db.run("INSERT OR IGNORE INTO mutes VALUES (?)", teammate.person)
        return teammate

    def unmute(self, written: str, here: Team | None) -> Teammate:
        teammate = _named(written, self.muted(), here, "muted person")
        self._db.run("DELETE FROM mutes WHERE person = ?", teammate.person)
        return teammate

    def _teammates(self) -> list[Teammate]:
        """List the others in all teams. Former members are included, because their notes may still be waiting."""
        devices = ((team, device) for team in self._teams for device in team.roster.ever_admitted.values())
        found = {Teammate(team, team.local_person(device.person), device.person_name) for team, device in devices}
        return sorted((each for each in found if each.person != ME), key=lambda each: folded(each.exact))


def _named(written: str, among: list[Teammate], here: Team | None, noun: str) -> Teammate:
    name = folded(written.strip().removeprefix("@"))
    found = [each for each in among if name in (folded(each.exact), folded(each.name))]
    found = [each for each in found if each.team is here] or found
    if len(found) > 1:
        choices = ", ".join(f"{each.exact} (in {each.team.name})" for each in found)
        raise BrainNetError(f"The name {written!r} is ambiguous. Use one of: {choices}.")
    if not found:
        names = ", ".join(each.label for each in among[:LISTED_MAX])
        hint = f"Use one of: {names}." if names else "There are none."
        raise BrainNetError(f"No {noun} is called {written[:80]!r}. {hint}")
    return found[0]
