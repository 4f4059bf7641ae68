"""Change a team's roster as this device: its settings, its admins, and who is in it.

The roster would only ignore an entry that its signer has no right to. Here that is refused, with the reason.
"""

import re
from collections.abc import Iterable, Sequence

import msgspec

from node.base.errors import BrainNetError
from node.base.names import folded
from node.teams.invites import revoke
from node.teams.team import Team
from protocol.entries import Body, Entry, Promotion, Removal, TeamSettings
from protocol.grants import Offered
from protocol.limits import ADDRESSES_MAX, RELAYS_MAX
from protocol.presence import Address
from protocol.relay_urls import BadRelayUrl, read_relay_url
from protocol.roster import Device, Guest

ID_CHARS = 8
JOBS_LISTED_MAX = 10


def device_id(key: bytes) -> str:
    return key.hex()[:ID_CHARS]


def is_admin(team: Team) -> bool:
    return team.is_member and team.device.person in team.roster.admins


def is_last_admin(team: Team) -> bool:
    """Whether this device's leaving would leave the other members without any admin."""
    others = [device for device in team.others() if not isinstance(device, Guest)]
    return is_admin(team) and bool(others) and all(device.person not in team.roster.admins for device in others)


def admin_names(team: Team) -> list[str]:
    return sorted({team.label(d.person) for d in team.roster.members.values() if d.person in team.roster.admins})


def absence(team: Team) -> str | None:
    """Why this device is no longer a member."""
    if team.is_member:
        return None
    if team.as_guest:
        return f"This machine's stay as a guest of {team.name} has ended."
    signers = [entry.signer for entry in team.roster.removals_of(team.key.public)]
    if team.key.public in signers:
        return f"This machine has left {team.name}, and will say so to the first teammate or relay that it reaches."
    if not signers:
        return f"This machine is no longer in {team.name}, because the device that invited it had been removed."
    remover = team.label(team.roster.ever_admitted[signers[0]].person)
    return f"This machine was removed from {team.name} by {remover}."


def absence_remarks(teams: Iterable[Team]) -> list[str]:
    """Return a warning for each team that this machine is no longer in, as its user may think that it still is."""
    return [f"{why} Nothing reaches that team any more." for why in map(absence, teams) if why]


def require_member(team: Team) -> None:
    if why := absence(team):
        raise BrainNetError(f"{why} To return, ask a member for a new invite.")


def require_no_guest(team: Team, action: str) -> None:
    require_member(team)
    if team.as_guest:
        raise BrainNetError(f"This machine is a guest of {team.name}, and a guest cannot {action}. Ask a member.")


def read_relays(texts: Sequence[str]) -> tuple[str, ...]:
    try:
        urls = {str(url): url.with_token() for url in map(read_relay_url, texts)}
    except BadRelayUrl as error:
        raise BrainNetError(str(error)) from None
    if len(urls) > RELAYS_MAX:
        raise BrainNetError(f"A team has at most {RELAYS_MAX} relays. Name fewer.")
    return tuple(urls.values())


def read_addresses(texts: Sequence[str]) -> tuple[Address, ...]:
    addresses = tuple(dict.fromkeys(map(_address, texts)))
    if len(addresses) > ADDRESSES_MAX:
        raise BrainNetError(f"A team has at most {ADDRESSES_MAX} fixed addresses. Name fewer.")
    return addresses


def set_relays(team: Team, relays: tuple[str, ...]) -> None:
    _require_admin(team, "change its relays")
    if relays != (current := team.roster.settings).relays:
        _sign(team, TeamSettings(current.counter + 1, relays, current.addresses))


def set_addresses(team: Team, addresses: tuple[Address, ...]) -> None:
    _require_admin(team, "change its fixed addresses")
    if addresses != (current := team.roster.settings).addresses:
        _sign(team, TeamSettings(current.counter + 1, current.relays, addresses))


def promote(team: Team, who: str) -> Device:
    _require_admin(team, "promote")
    device = _devices_called(team, who, team.roster.members.values())[0]
    if isinstance(device, Guest):
        raise BrainNetError(f"{who!r} is a guest, and a guest cannot be an admin.")
    if device.person not in team.roster.admins:
        _sign(team, Promotion(device.person))
    return device


def remove(team: Team, who: str) -> list[Device]:
    """Remove members or guests, or else devices that have left, which still know the team's room at its relays."""
    require_no_guest(team, "remove anyone")
    roster = team.roster
    gone = roster.ever_admitted.keys() - roster.members.keys() - roster.guests.keys() - roster.expelled
    among = [*roster.members.values()]
    devices = _devices_called(team, who, among if _matching(who, among) else [roster.ever_admitted[k] for k in gone])
    if team.key.public in (device.key for device in devices):
        raise BrainNetError(
            f"That names this machine. To take it out of {team.name}, run `brain-net team leave`. "
            "Name another device of yours by its id in `brain-net team list`."
        )
    if devices[0].person != team.device.person:
        _require_admin(team, "remove another person's device")
    with team.gossiping():
        for device in devices:
            if isinstance(device, Guest):
                revoke(team, device.record)
            else:
                _sign(team, roster.removal(device.key))
    return devices


def revoke_invite(team: Team, id: str) -> Offered:
    require_no_guest(team, "revoke an invite")
    offers = team.gossip.replica.grants.offers.values()  # A guest may still be in by one that is no longer open.
    found = [each for each in offers if device_id(each.id) == id.strip().lower()]
    if not found:
        raise BrainNetError(f"{team.name} has no invite {id[:40]!r}. `brain-net team invites` lists the open ones.")
    if team.roster.ever_admitted[found[0].record.envelope.author].person != team.device.person:
        _require_admin(team, "revoke another person's invite")
    revoke(team, found[0].record)
    return found[0]


def withdraw_late_removals(team: Team, shown: Iterable[Entry]) -> None:
    """Settle two devices' removals of each other, when a member refuses this device and shows the other's removal.

    This device's removal came too late, so it is withdrawn. While any link is up nothing is withdrawn, because the
    linked member passes the removal on.
    """
    key, roster = team.key.public, team.roster
    removers = {entry.signer for entry in shown if isinstance(entry.body, Removal) and entry.body.device == key}
    own = [entry for remover in removers for entry in roster.removals_of(remover) if entry.signer == key != remover]
    if own and not team.gossip.peers:
        with team.gossiping() as now:
            team.gossip.replica.withdraw_entries(own, now)


def leave(team: Team) -> None:
    _sign(team, team.roster.removal(team.key.public))


def _require_admin(team: Team, action: str) -> None:
    require_no_guest(team, action)
    if not is_admin(team):
        admins = admin_names(team)
        remedy = f"Ask {' or '.join(admins)}." if admins else "It has none left, so start a new team."
        raise BrainNetError(f"Only an admin of {team.name} can {action}. {remedy}")


def _sign(team: Team, *bodies: Body) -> None:
    team.add_entries([Entry.sign(team.key, team.id, body) for body in bodies])


def _address(text: str) -> Address:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]+)):([0-9]{1,5})", text.strip())
    try:
        return msgspec.convert([(match[1] or match[2]), int(match[3])] if match else None, Address)
    except msgspec.ValidationError:
        raise BrainNetError(
            f"{text!r} is not a host and a port. Give one such as build.example.com:7400 or [fd00::1]:7400."
        ) from None


def _devices_called(team: Team, who: str, among: Iterable[Device]) -> list[Device]:
    """Find the devices that `who` names: all those of one person, or a single one by its name or id."""
    found, wanted = _matching(who, among), folded(who.strip())
    if not found:
        jobs = sorted(d.person_name for d in team.others() if isinstance(d, Guest) and wanted in folded(d.person_name))
        guests = f" Guests go by their job: {', '.join(jobs[:JOBS_LISTED_MAX])}." if jobs else ""
        raise BrainNetError(
            f"Nobody in {team.name} is called {who!r}.{guests} `brain-net team list` shows the members."
        )
    is_one_device = "/" in wanted or device_id(found[0].key) == wanted
    if len({device.key if is_one_device else device.person for device in found}) > 1:
        choices = sorted(f"{team.label(d.person)}/{d.name} (id {device_id(d.key)})" for d in found)
        raise BrainNetError(f"{who!r} is ambiguous. Name one person, or one device by its id: {', '.join(choices)}.")
    return found


def _matching(who: str, among: Iterable[Device]) -> list[Device]:
    devices, wanted = list(among), folded(who.strip())
    person, slash, name = wanted.partition("/")
    return [device for device in devices if device_id(device.key) == wanted] or [
        device
        for device in devices
        if person in (folded(device.person_name), f"{folded(device.person_name)}@{device.person.hex()[:4]}")
        and (not slash or name in (folded(device.name), device_id(device.key)))
    ]
