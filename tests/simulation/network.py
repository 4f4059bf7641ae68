"""Links in memory. Like TCP, one keeps its order, and holds its frames back while the way is blocked."""

import secrets
from collections import deque
from dataclasses import dataclass, field

import trio

from node.base import clock
from node.teams.administration import withdraw_late_removals
from protocol.errors import PeerViolation
from protocol.handshake import Dialing, Listening
from protocol.limits import SILENCE_MS
from protocol.peer import Peer
from tests.protocol.handshakes import converse

REDIAL_S = 4
ROUNDS_MAX = 200  # Of answers to answers, within one instant.


@dataclass(eq=False)
class End:
    """One side of a link. To a `MailSender` it is a `Link`."""

    device: object
    peer: Peer
    since: float
    heard: float
    other: "End" = None
    incoming: deque = field(default_factory=deque)  # When each frame is due, and the frame.

    @property
    def is_open(self):
        return self.device.live.get(self.peer.key) is self


class Network:
    def __init__(self, witness):
        self.pairs = []  # Those who know each other's address.
        self.blocked = set()  # Each a sender and a receiver.
        self.delays_s = {}
        self._witness = witness
        self._dialed = {}
        self._last_lost = -REDIAL_S  # When a link last fell silent or was reset.

    def carries(self, sender, receiver):
        return not (sender.is_asleep or receiver.is_asleep or (sender, receiver) in self.blocked)

    def is_settled(self, devices):
        """No frame is on its way, and every lost link has had the time to be dialed again."""
        return trio.current_time() > self._last_lost + REDIAL_S and not any(end.incoming for end in _ends(devices))

    def dial(self):
        now = trio.current_time()
        for pair in self.pairs:
            for dialer, listener in (pair, pair[::-1]):
                if listener.key.public in dialer.live or now < self._dialed.get(pair, -REDIAL_S) + REDIAL_S:
                    continue
                if _would_dial(dialer, listener) and self.carries(*pair) and self.carries(*pair[::-1]):
                    self._dialed[pair] = now
                    self._shake(dialer, listener)

    def move(self, devices):
        """Carry all that is due, with the answers to it."""
        now, awake = trio.current_time(), [device for device in devices if device.is_awake]
        busy = awake
        for _ in range(ROUNDS_MAX):
            for end in _ends(busy):
                self._write(end, now)
            busy = list(dict.fromkeys(end.device for end in _ends(awake) if end.incoming and self._read(end, now)))
            if not busy:
                break
        assert not busy, "frames go back and forth without end"
        for end in _ends(awake):
            sender = end.other.device
            was_reset = not (end.incoming or end.other.is_open) and sender.is_up and self.carries(sender, end.device)
            if was_reset or now - end.heard >= SILENCE_MS / 1000:
                self._last_lost = now
                self.close(end)

    def close(self, end):
        if end.is_open:
            del end.device.live[end.peer.key]
            with end.device.acting(), end.device.team.gossiping():
                end.device.team.gossip.link_down(end.peer.key)

    def _shake(self, dialer, listener):
        with dialer.acting():
            team, nonce = dialer.team, secrets.token_bytes(32)
            dialing = Dialing(*_standing(team), listener.key.public, nonce, clock.now_ms(), None, _grants(team))
        with listener.acting():
            team, nonce = listener.team, secrets.token_bytes(32)
            listening = Listening(*_standing(team), {}.get, nonce, clock.now_ms(), None, _grants(team))
        converse(dialing, listening)
        ends = [self._open(dialer, dialing), self._open(listener, listening)]
        if all(ends):
            ends[0].other, ends[1].other = ends[::-1]
        else:
            for end in filter(None, ends):
                self.close(end)

    def _open(self, device, handshake):
        team, linked = device.team, handshake.outcome
        with device.acting():
            if handshake.learned:
                team.add_entries(handshake.learned)
                withdraw_late_removals(team, handshake.held_against_us)
            if linked is None or not team.accepts(linked):
                return None
            with team.gossiping() as now:
                peer = team.gossip.link_up(linked.peer, linked.clock, now)
        device.live[peer.key] = End(device, peer, trio.current_time(), trio.current_time())
        return device.live[peer.key]

    def _write(self, end, now):
        team, receiver = end.device.team, end.other.device
        if end.peer.overflowed or end.peer.key not in team.roster.members or not team.is_member:
            self.close(end)
        elif end.peer.has_output:
            due = now + self.delays_s.get((end.device, receiver), 0)
            with end.device.acting():
                while frame := team.gossip.next_frame(end.peer, clock.now_ms()):
                    self._witness.on_frame(end.device, receiver, frame)
                    end.other.incoming.append((due, frame))

    def _read(self, end, now):
        team, sender, count = end.device.team, end.other.device, 0
        is_clear = self.carries(sender, end.device)
        while is_clear and end.incoming and end.incoming[0][0] <= now and end.is_open:
            end.heard, count = now, count + 1
            frame = end.incoming.popleft()[1]
            self._witness.on_arrival(frame)
            try:
                with end.device.acting(), team.gossiping() as now_ms:
                    team.gossip.receive(end.peer, frame, now_ms)
            except PeerViolation as error:
                self._witness.on_violation(sender, end.device, frame, error)
                self.close(end)
        return count


def _standing(team):
    return team.key, team.secret, team.roster


def _grants(team):
    return team.gossip.replica.grants


def _ends(devices):
    return [end for device in devices for end in device.live.values()]


def _would_dial(dialer, listener):
    if not (dialer.is_awake and listener.is_awake and dialer.team.may_dial):
        return False
    return listener.team.is_member or dialer.team.should_reach(listener.key.public)


def is_online(device):
    return device.is_awake
