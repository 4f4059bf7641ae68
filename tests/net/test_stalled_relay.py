"""A connection whose relay has gone silent is given up, however much is waiting to be sent on it."""

import os
import signal

import pytest
import trio
import trio.testing

from node.base.settings import Settings
from node.net.relays.login import RelayFailed, work_on_relay
from protocol.keys import DeviceKey
from protocol.limits import PACKET_MAX_BYTES
from protocol.relay_urls import read_relay_url
from protocol.relaying import Packet
from tests.support.machines import PATIENCE_S
from tests.support.relays import running_relay


@pytest.mark.slow
async def test_a_full_send_buffer_does_not_hold_up_the_next_login(tmp_path):
    async def flood(connection):
        relay.process.send_signal(signal.SIGSTOP)
        for _ in range(1000):
            connection.send(Packet(b"p" * 32, 1, bytes(PACKET_MAX_BYTES)))
        await trio.testing.wait_all_tasks_blocked(0.3)
        connection.doubt.fire()
        await trio.sleep_forever()

    with running_relay(tmp_path) as relay, trio.move_on_after(PATIENCE_S) as patience:
        url, key = read_relay_url(relay.url), DeviceKey(os.urandom(32))
        with pytest.raises(RelayFailed, match="does not answer"):
            await work_on_relay(url, b"r" * 16, key, Settings(proxy="none"), PATIENCE_S, flood)
    assert not patience.cancel_called
