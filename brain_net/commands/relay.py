"""`relay`: serve teams that share no network. It has no state folder and starts no node."""

import os
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import click

from node.base.errors import BrainNetError
from protocol.relay_urls import BadRelayUrl
from relay.admission import Admission, read_origins
from relay.errors import RelayError, ungrouped
from relay.limits import Limits
from relay.store_address import PASSWORD_VARIABLE, StoreAddress, read_store_address

TOKEN_VARIABLE = "BRAIN_NET_RELAY_TOKEN"
TOKEN_MAX_CHARS = 128  # It has to fit into a relay's URL.
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
LIMITS = {
    "max_connections": "Open connections.",
    "max_rooms": "Teams online at once.",
    "max_devices": "Devices online in one team.",
    "rate_mb": "MB a second that one connection may send.",
    "stall_s": "Seconds after which a device that does not read is dropped.",
    "mailbox_mb": "MB of mail for one device.",
    "room_mb": "MB of mail for one team.",
    "storage_mb": "MB of mail in all.",
}


def _limit_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, meaning in reversed(LIMITS.items()):
        flag, default = f"--{name.replace('_', '-')}", getattr(Limits(), name)
        option = click.option(
            flag, type=click.IntRange(1), metavar="N", default=default, show_default=True, help=meaning
        )
        command = option(command)
    return command


@click.command()
@click.option("--listen", metavar="HOST:PORT", help="Needed to serve. Port 0 takes any free one.")
@click.option("--data", type=click.Path(file_okay=False, path_type=Path), help="Holds the mailboxes, unless --store.")
@click.option(
    "--store",
    metavar="redis://HOST:PORT",
    help=f"Share everything with other relays through this Valkey or Redis; also rediss://. See {PASSWORD_VARIABLE}.",
)
@click.option("--store-ca", type=FILE, help="Trust this PEM certificate authority for a rediss:// store.")
@click.option(
    "--copy-mail",
    type=click.Choice(["to-store", "to-data"]),
    help="Copy the mailboxes between --data and --store, and exit.",
)
@click.option("--origin", multiple=True, metavar="HOST[:PORT]", help="A name that devices dial; others are refused.")
@click.option("--token-file", type=FILE, help=f"Require the token in this file. Or set {TOKEN_VARIABLE}.")
@click.option("--tls-cert", type=FILE, help="Serve wss:// with this PEM certificate chain.")
@click.option("--tls-key", type=FILE, help="Its key, unless that is in the same file.")
@_limit_options
def relay(
    listen: str | None,
    data: Path | None,
    store: str | None,
    store_ca: Path | None,
    copy_mail: str | None,
    origin: tuple[str, ...],
    token_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    **limits: int,
) -> None:
    """Run a relay, for teammates who share no network. It prints its URL, and serves until stopped."""
    from relay.server import Setup, run_relay, tls_context

    address = _store_address(store, store_ca)
    if copy_mail:
        if not (data and address):
            raise click.UsageError("--copy-mail needs both --data and --store.")
        _copy_mail(data, address, Limits(**limits), to_store=copy_mail == "to-store")
        return
    if listen is None:
        raise click.UsageError("Missing option '--listen'.")
    if not (data or address):
        raise click.UsageError("Missing option '--data'. Or give --store, to share mailboxes with other relays.")
    host, port = _host_and_port(listen)
    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert.")
    try:
        admission = Admission(read_origins(origin), _token(token_file))
    except BadRelayUrl:
        raise click.BadParameter("give a name such as relay.example.com:8443.", param_hint="--origin") from None
    try:
        tls = tls_context(tls_cert, tls_key) if tls_cert else None
        run_relay(Setup(host, port, data, admission, Limits(**limits), tls, address), click.echo)
    except RelayError as error:
        raise BrainNetError(str(error)) from None


def _store_address(url: str | None, authority: Path | None) -> StoreAddress | None:
    if url is None:
        if authority:
            raise click.UsageError("--store-ca needs --store.")
        return None
    try:
        address = read_store_address(url, os.environ.get(PASSWORD_VARIABLE, ""), authority)
    except RelayError as error:
        raise click.UsageError(str(error)) from None
    if not find_spec("coredis"):
        raise BrainNetError(
            "--store needs the `store` extra, which `scripts/install` leaves out. "
            "In a clone, install the relay into a virtual environment of its own, with: pip install '.[store]'"
        )
    return address


def _copy_mail(folder: Path, address: StoreAddress, limits: Limits, *, to_store: bool) -> None:
    import trio

    from relay.shared.copying import copy_mail

    try:
        with ungrouped():
            copied = trio.run(partial(copy_mail, folder, address, limits, to_store=to_store))
    except RelayError as error:
        raise BrainNetError(str(error)) from None
    click.echo(f"Copied to {address if to_store else folder}. Letters: {copied.letters}. Allow lists: {copied.lists}.")
    if copied.left_out:
        raise BrainNetError(
            f"Left out: {copied.left_out}, over a quota or from a removed sender. "
            "Run this again with the --mailbox-mb, --room-mb and --storage-mb that the relay had."
        )


def _host_and_port(listen: str) -> tuple[str, int]:
    host, _, port = listen.rpartition(":")
    if not (host := host.strip("[]")) or not port.isdecimal() or len(port) > 5 or int(port) > 65535:
        raise click.BadParameter("give a host and a port, such as 0.0.0.0:8750 or [::]:8750.", param_hint="--listen")
    return host, int(port)


def _token(file: Path | None) -> str:
    """Return the token, if one is set. An empty one is refused, so that a mistake cannot leave the relay open."""
    text = file.read_text(encoding="utf-8-sig", errors="surrogateescape") if file else os.environ.get(TOKEN_VARIABLE)
    if text is None:
        return ""
    token = text.strip()
    if not (0 < len(token) <= TOKEN_MAX_CHARS and token.isascii() and token.isprintable()):
        raise BrainNetError(
            f"{file or TOKEN_VARIABLE} must hold a token: one line of 1 to {TOKEN_MAX_CHARS} ASCII characters. "
            "Make one with `openssl rand -hex 16`."
        )
    return token
