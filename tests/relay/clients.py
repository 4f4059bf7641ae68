"""A small device that speaks the relay's protocol by hand."""

import os
import time
import urllib.request
from contextlib import ExitStack

import pytest
from msgspec.structs import replace
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from protocol.codec import encode
from protocol.keys import DeviceKey
from protocol.relay_urls import read_relay_url
from protocol.relaying import Packet, Post, Posted, login, read_as_device

ROOM = bytes(range(16))
NOBODY = bytes(32)
PATIENCE_S = 20


def new_key():
    return DeviceKey(os.urandom(32))


class Client:
    def __init__(self, stack, url, key=None, *, room=ROOM, origin=None, token="", forged=None, **options):
        """`forged` replaces fields of the login after it is signed. Other options are the WebSocket's."""
        url, self.identity = read_relay_url(url), key or new_key()
        self.key = self.identity.public
        options = {"proxy": None, "compression": None, "max_size": None, "close_timeout": 0.2} | options
        self.socket = stack.enter_context(connect(url.of_room(room), **options))
        signed = login(self.identity, origin or url.origin, room, self.receive(), token)
        self.send(replace(signed, **forged or {}))
        self.greeting = self.receive()

    def send(self, *messages):
        for message in messages:
            self.socket.send(encode(message))

    def receive(self, shape=object):
        """The next message of that shape."""
        while not isinstance(message := read_as_device(self.socket.recv(PATIENCE_S)), shape):
            pass
        return message

    def post(self, to, box, id=None):
        self.send(Post(to, id or os.urandom(16), box))
        return self.receive(Posted).outcome

    def drain(self):
        """All that is on its way. A post is answered after earlier jobs; twice, for the fetches that they start."""
        messages = []
        for _ in range(2):
            self.send(Post(NOBODY, bytes(16), b""))
            while not isinstance(message := self.receive(), Posted):
                messages.append(message)
        return messages

    def rest(self):
        """All until the relay closes the connection."""
        messages = []
        with pytest.raises(ConnectionClosed):
            while True:
                messages.append(self.receive())
        return messages

    def reaches(self, other):
        data = os.urandom(8)
        self.send(Packet(other.key, 1, data))
        return other.receive(Packet) == Packet(self.key, 1, data)


class Clients(ExitStack):
    def __call__(self, relay, key=None, **options):
        return Client(self, getattr(relay, "url", relay), key, **options)


def get(url, path, context=None):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    with urllib.request.build_opener(*handlers).open(
        "http" + url.removeprefix("ws") + path, timeout=PATIENCE_S
    ) as page:
        return page.read().decode()


def metric(relay, name):
    lines = dict(line.rsplit(" ", 1) for line in get(relay.url, "/metrics").splitlines())
    return int(lines.get(f"brain_net_relay_{name}", 0))


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
