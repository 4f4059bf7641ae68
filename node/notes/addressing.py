"""Turn `ana/claude-3f2a`, `ana` or `*` into the persons that a note is for."""

from msgspec import Struct

from node.base.errors import BrainNetError
from node.base.names import folded
from node.notes.ledger import EVERYONE
from node.projects.sharing import Project, Sharing
from node.sessions.presence import PeerSession, Presence
from node.sessions.service import Session
from node.teams.team import ME
from protocol.roster import Guest

LISTED_MAX = 60


class Addressee(Struct, frozen=True):
    address: str
    persons: dict[bytes, str]  # With their names.
    session: str | None = None


class Addressing:
    def __init__(self, sharing: Sharing, presence: Presence) -> None:
        self._sharing = sharing
        self._presence = presence

    def resolve(self, project: Project, written: str, sender: Session | None) -> Addressee:
        people = self._people(project)
        name, slash, session = (folded(part.strip()) for part in written.strip().removeprefix("@").partition("/"))
        if name == EVERYONE and not slash:
            return self._everyone(project, people, sender)

        persons = [p for p, label in people.items() if name in (folded(label), folded(label).partition("@")[0])]
        if persons and not session:
            found = [Addressee(people[p], {p: people[p]}) for p in persons]
        else:  # A session, with or without its person.
            found = [
                Addressee(f"{people[person]}/{known}", {person: people[person]}, known)
                for person, known in sorted(self._presence.session_names(project))
                if person in (persons if slash else people) and folded(known) == (session or name)
            ]
        if len(found) > 1:
            choices = ", ".join(addressee.address for addressee in found)
            raise BrainNetError(f"The address {written!r} is ambiguous. Use one of: {choices}.")
        if not found:
            raise BrainNetError(f"Nobody here has the address {written[:80]!r}. {self._valid(project, people, sender)}")
        if sender and found[0].session == sender.agent.name and ME in found[0].persons:
            raise BrainNetError(f"That is your own address. {self._valid(project, people, sender)}")
        return found[0]

    def _people(self, project: Project) -> dict[bytes, str]:
        people = {ME: self._presence.own_name(project)}
        if share := self._sharing.share_of(project):
            team = share.team
            people.update((person, team.label(person)) for person in {team.person_of(d.key) for d in team.others()})
        return people

    def _sharers(self, project: Project) -> set[bytes]:
        """Return the persons who share this project from another device, as far as we last heard."""
        share = self._sharing.share_of(project)
        if share is None:
            return set()
        team = share.team
        return {team.person_of(d.key) for d in team.others() if team.gossip.shares(d.key, share.scope)}

    def _everyone(self, project: Project, people: dict[bytes, str], sender: Session | None) -> Addressee:
        persons = self._sharers(project) - {ME}
        if not persons or any(peer.person == ME for peer in self._other_sessions(project, sender)):
            persons.add(ME)
        return Addressee(EVERYONE, {person: people[person] for person in persons})

    def agent_state(self, project: Project, addressee: Addressee, sender: Session | None) -> str | None:
        """What the addressed session is doing, or for a person the most active one.

        None for a note to everyone, and for a guest that is out of reach, which may be offline or may have ended.
        """
        if addressee.address == EVERYONE or self._is_absent_guest(project, addressee):
            return None
        peers = (p for p in self._presence.peer_sessions(project) if p.local is None or p.local is not sender)
        states = {
            p.activity for p in peers if p.person in addressee.persons and addressee.session in (None, p.state.name)
        }
        team = share.team if (share := self._sharing.share_of(project)) else None
        online = {ME, *(team.person_of(d.key) for d in team.others() if team.gossip.route(d.key))} if team else {ME}
        absent = "gone" if online & addressee.persons.keys() else "offline"
        return next((state for state in ("working", "idle", "usage_limit") if state in states), absent)

    def remark(self, project: Project, addressee: Addressee) -> str | None:
        if addressee.address != EVERYONE and self._is_absent_guest(project, addressee):
            return (
                "This guest is out of reach, and its job may have ended. The note expires unless it is back in an hour."
            )
        if addressee.persons.keys() <= {ME} | self._sharers(project):
            return None
        if (share := self._sharing.share_of(project)) and any(
            share.team.gossip.is_unseen_by(d.key) for d in share.team.others() if d.person in addressee.persons
        ):
            return "They run brain-net 0.1.0, which cannot see guests; the note waits until they upgrade."
        return "They have not shared this project with the team; the note waits until they do."

    def _is_absent_guest(self, project: Project, addressee: Addressee) -> bool:
        if (share := self._sharing.share_of(project)) is None:
            return False
        guests = (guest for guest in share.team.others() if isinstance(guest, Guest))
        return any(guest.person in addressee.persons and not share.team.gossip.route(guest.key) for guest in guests)

    def _other_sessions(self, project: Project, sender: Session | None) -> list[PeerSession]:
        return [peer for peer in self._presence.peer_sessions(project) if sender is None or peer.local is not sender]

    def _valid(self, project: Project, people: dict[bytes, str], sender: Session | None) -> str:
        valid = [*sorted(people.values()), *(peer.address for peer in self._other_sessions(project, sender))]
        more = f", and {len(valid) - LISTED_MAX} more in `brain-net status`" if len(valid) > LISTED_MAX else ""
        local = "" if self._sharing.share_of(project) else " This project is not shared with a team."
        return f"Valid addresses: {', '.join([EVERYONE, *valid[:LISTED_MAX]])}{more}.{local}"
