"""What an operator sets up: tokens, names, TLS, and nginx over several relays."""

import os
import signal
import subprocess
from contextlib import closing
from urllib.error import HTTPError

import apsw
import pytest

from protocol.relaying import Bye, Ready
from relay.admission import read_origins
from tests.relay.clients import get, metric, new_key
from tests.relay.nginx import running_nginx
from tests.support.relays import BIN, running_relay


def test_a_login_needs_the_version_token_origin_and_signature(tmp_path, either_store, client, trust):
    (tmp_path / "token").write_text("open-sesame\n")
    options = ["--token-file", tmp_path / "token", "--origin", "Relay.Example.test:443"]
    options += ["--tls-cert", tmp_path / "fullchain.pem", "--tls-key", tmp_path / "privkey.pem"]
    options += ["--store", either_store.url] if either_store else []
    with running_relay(tmp_path, *options) as relay:

        def greeting(**changes):
            return client(
                relay, ssl=trust, **{"token": "open-sesame", "origin": "relay.example.test"} | changes
            ).greeting

        assert relay.url.startswith("wss://")
        assert isinstance(greeting(), Ready)
        assert greeting(token="") == greeting(token="sésame") == Bye("token")
        assert greeting(origin="other.test") == Bye("origin")
        assert greeting(origin="other.test", forged={"origin": "relay.example.test"}) == Bye("login")
        assert greeting(forged={"key": new_key().public}) == Bye("login")
        assert greeting(forged={"version": 99}) == Bye("version")
        assert "sesame" not in relay.log() + get(relay.url, "/metrics", trust)
        relay.process.send_signal(signal.SIGINT)
        assert relay.process.wait(20) == 0
    assert read_origins(["a.test", "[::1]:9", "wss://b.test:443/x"]) == {"a.test", "[::1]:9", "b.test"}


@pytest.mark.slow
def test_a_relay_that_cannot_start_says_why(sqlite_relay, tmp_path):
    relay = sqlite_relay

    def complaint(*options, env=None):
        command = [BIN / "brain-net", "relay", "--listen", "127.0.0.1:0", "--data", tmp_path / "other", *options]
        done = subprocess.run(command, env=relay.env | (env or {}), capture_output=True, text=True, timeout=30)
        assert done.returncode in (1, 2)
        assert "Traceback" not in done.stderr
        return done.stderr

    assert "Another relay" in complaint("--data", relay.data)
    assert "Cannot listen" in complaint("--listen", relay.listen)
    assert "a host and a port" in complaint("--listen", "8751")
    assert "must hold a token" in complaint(env={"BRAIN_NET_RELAY_TOKEN": " "})
    assert "Cannot load" in complaint("--tls-cert", __file__)
    with closing(apsw.Connection(str(tmp_path / "other/relay.db"))) as database:
        database.pragma("user_version", 99)
    assert "newer relay" in complaint()


@pytest.mark.slow
def test_nginx_keeps_each_room_on_one_relay_and_survives_losing_one(tmp_path, client, trust):
    with (
        running_relay(tmp_path / "first") as first,
        running_relay(tmp_path / "second") as second,
        running_nginx(tmp_path, "nginx.conf", first, second) as (nginx, url),
    ):

        def meet(room):
            ana, raj = client(url, room=room, ssl=trust), client(url + "/prefix", room=room, ssl=trust)
            assert ana.reaches(raj)
            return ana, raj

        lost_epoch = client(first).greeting.epoch
        pairs = {room: meet(room) for room in [os.urandom(16) for _ in range(24)]}
        moved = [room for room, (ana, _) in pairs.items() if ana.greeting.epoch == lost_epoch]
        assert 0 < len(moved) < len(pairs)

        first.kill()
        for room in moved:
            pairs[room][0].rest()
            pairs[room] = meet(room)
        assert all(raj.reaches(ana) for ana, raj in pairs.values())
        assert metric(second, "rooms") == len(pairs)
        assert get(url, "/health", trust) == "ok\n"
        with pytest.raises(HTTPError, match="404"):
            get(url, "/metrics", trust)

        first.restart()
        nginx.send_signal(signal.SIGHUP)
        for room in moved:
            pairs[room][0].rest()
            assert meet(room)[0].greeting.epoch == lost_epoch
