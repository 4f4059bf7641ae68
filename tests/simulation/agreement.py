"""What must hold once the network has healed. Each check yields what is still wrong."""

from collections import defaultdict

from node.notes.ledger import State
from protocol.cards import FORGOTTEN
from protocol.entries import ENTRY_KINDS
from protocol.grants import PASS, REVOCATION
from protocol.scopes import TEAM_SCOPE


def members(world):
    """By the one device that nobody removes. A removed device may never learn that it is."""
    return [device for device in world.devices if device.key.public in world.bystander.team.roster.members]


def problems(world):
    holders = defaultdict(list)
    for device in members(world):
        if not device.team.is_member:
            yield f"{device} holds itself to be removed"
        for scope in device.entitlement():
            if not (device.is_guest and scope == TEAM_SCOPE):
                holders[scope].append(device)
    for device in world.devices:
        if device.key.public in world.bystander.team.roster.expelled and _holds_on(world, device):
            yield f"{device} has removed its remover, and holds itself to be a member"
    for scope, (first, *others) in holders.items():
        expected = _contents(first, scope)
        for other in others:
            for what, held in _contents(other, scope).items():
                if held != expected[what]:
                    yield f"{first} and {other} disagree on {what} in scope {scope.hex()[:6]}"
    for guest in (device for device in members(world) if device.is_guest):
        ours, project = world.bystander.team.gossip.replica, guest.team.as_guest.project
        expected = [hash for hash in ours.hashes(TEAM_SCOPE, "", 0) if ours.is_for_guests(hash, project)]
        if guest.team.gossip.replica.hashes(TEAM_SCOPE, "", 0) != expected:
            yield f"the guest {guest} and {world.bystander} disagree on who is who"
    for device in [each for each in world.devices if each not in members(world)]:  # Such as guests whose stay is over.
        for end in device.live.values():
            if any(_offered(end, scope) != _offered(end.other, scope) for scope in end.peer.scopes):
                yield f"{device} and {end.other.device} are linked outside the team, and disagree"
    for author in members(world):
        for item in author.acknowledged:
            yield from _losses(world, author, item, holders[item.scope])


def stray_data(world):
    for device in world.devices:
        for scope, raw in device.db.rows("SELECT scope, raw FROM records UNION ALL SELECT scope, raw FROM slots"):
            if raw in world.witness.forged:
                yield f"{device} has stored a forgery"
            if scope not in device.entitlement():
                yield f"{device} has stored data of a scope that it does not share"
        kinds = set(device.db.column("SELECT kind FROM records WHERE scope = ?", TEAM_SCOPE))
        if device.is_guest and not kinds <= {*ENTRY_KINDS, PASS, REVOCATION}:
            yield f"the guest {device} has stored the team's {kinds}"


def _holds_on(world, device):
    """Whether a removed device counts one of its removers out, and itself in."""
    removers = {entry.signer for entry in world.bystander.team.roster.removals_of(device.key.public)}
    return device.team.is_member and bool(removers & device.team.roster.expelled)


def _offered(end, scope):
    return end.device.team.gossip._pushes.hashes_for(end.peer, scope, "", 0)


def _contents(device, scope):
    replica, cards = device.team.gossip.replica, "SELECT id, kind, text_key FROM cards WHERE space = ? ORDER BY id"
    return {
        "members": (replica.roster.admitted.keys(), replica.roster.admins),
        "guests": {key for key, guest in replica.roster.guests.items() if guest.may_share(scope)}
        & replica.roster.members.keys(),
        "records and slots": replica.hashes(scope, "", 0),
        "cards": device.db.rows(cards, device.space_at(scope)),
    }


def _losses(world, author, item, holders):
    for device in holders:
        if not _has(world, device, item, device is author or device in item.recipients):
            yield f"{device} lacks {item.kind} {item.text or item.id}, which {author} acknowledged"
        elif device in item.recipients:
            if (device.person, item.id) not in world.witness.shown_to:
                yield f"{item.text} has not been shown to {device.person}"
            elif author.ledger.state(item.id, author.team.person_of(device.key.public)) < State.SHOWN:
                yield f"{author} has not heard that {device.person} was shown {item.text}"


def _has(world, device, item, is_party):
    if item.kind == "entry":
        return item.id in device.team.roster.entries
    if item.kind == "note":
        return not is_party or device.ledger.get(item.id) is not None
    stored = device.memory.cards.live(device.space_at(item.scope), item.id)
    if stored and stored.card.kind == FORGOTTEN:
        return item.id in world.forgotten
    return stored is not None and item.kind == "card" and stored.card.text == item.text
