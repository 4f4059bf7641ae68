"""The network interfaces that the node may use, and the addresses that follow from them."""

import errno
import ipaddress
import socket
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Self

import ifaddr
import psutil
from msgspec import Struct

from protocol.limits import ADDRESSES_MAX
from protocol.presence import Address

IP = ipaddress.IPv4Address | ipaddress.IPv6Address

# Virtual interfaces have the same addresses on many machines, so they are offered late.
VIRTUAL_PREFIXES = ("docker", "br-", "veth", "virbr", "vmnet", "vboxnet", "podman", "cni", "vEthernet")
OFFERED_BEFORE_VIRTUAL = 4  # A real interface's first 4 addresses of each kind are offered before any virtual one's.


class LocalAddress(Struct, frozen=True):
    interface: str
    ip: IP
    index: int  # The interface's number. On Windows, sockets do not know its name.

    @property
    def needs_zone(self) -> bool:
        return self.ip.version == 6 and self.ip.is_link_local

    @property
    def host(self) -> str:
        return f"{self.ip}%{self.index}" if self.needs_zone else str(self.ip)

    def is_ready(self) -> bool:
        """A new IPv6 address is listed at once, but cannot be bound until it has proved unique."""
        if self.ip.version == 4:
            return True
        try:
            zone = self.index if self.needs_zone else 0
            with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as probe:
                probe.bind((str(self.ip), 0, 0, zone))
        except OSError as error:
            return error.errno != errno.EADDRNOTAVAIL
        return True


class Interfaces(Struct, frozen=True):
    addresses: tuple[LocalAddress, ...]
    restricted: bool  # By the `interfaces` setting.

    @classmethod
    def scan(cls, names: tuple[str, ...]) -> Self:
        up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
        indexes = _interface_indexes()
        found = [
            LocalAddress(name, ipaddress.ip_address(entry.address.partition("%")[0]), indexes.get(name) or 0)
            for name, entries in psutil.net_if_addrs().items()
            for entry in entries
            if name in up and entry.family in (socket.AF_INET, socket.AF_INET6)
        ]
        # `lo` names the loopback everywhere, also where the system calls it `lo0`.
        chosen = [a for a in found if not names or a.interface in names or ("lo" in names and a.ip.is_loopback)]
        chosen.sort(key=lambda a: (a.interface.startswith(VIRTUAL_PREFIXES), a.needs_zone, a.ip.version))
        return cls(tuple(filter(LocalAddress.is_ready, chosen)), restricted=bool(names))

    @property
    def loopback_only(self) -> bool:
        return all(address.ip.is_loopback for address in self.addresses)

    def outward(self) -> list[LocalAddress]:
        """List the addresses to give teammates. Loopback is useless to another machine, so it is a last resort."""
        return [a for a in self.addresses if self.loopback_only or not a.ip.is_loopback]

    def advertised(self, port: int) -> list[Address]:
        """List addresses in rounds, one of each kind from each interface, so that a cut leaves every interface some."""
        taken: Counter[tuple[str, int, bool]] = Counter()

        def round_of(address: LocalAddress) -> int:
            kind = address.interface, address.ip.version, address.needs_zone
            taken[kind] += 1
            return taken[kind] + OFFERED_BEFORE_VIRTUAL * address.interface.startswith(VIRTUAL_PREFIXES)

        hosts = dict.fromkeys(str(address.ip) for address in sorted(self.outward(), key=round_of))
        return [Address(host, port) for host in hosts][:ADDRESSES_MAX]

    def dialable(self, addresses: Iterable[Address]) -> list[Address]:
        """Leave out what these interfaces must not reach, and try a link-local address on each link."""
        targets: list[Address] = []
        for address in addresses:
            try:
                ip = ipaddress.ip_address(address.host.partition("%")[0])
            except ValueError:
                targets += [] if self.loopback_only else [address]
                continue
            if ip.is_multicast or ip.is_unspecified or (self.loopback_only and not ip.is_loopback):
                continue
            if ip.version == 6 and ip.is_link_local:
                targets += (Address(f"{ip}%{a.index}", address.port) for a in self.addresses if a.needs_zone)
            else:
                targets.append(address)
        return list(dict.fromkeys(targets))


def _interface_indexes() -> dict[str, int | None]:
    """By the names that psutil uses. On Windows those are the friendly names, which sockets do not know."""
    if sys.platform == "win32":
        return {ip.nice_name: adapter.index for adapter in ifaddr.get_adapters() for ip in adapter.ips}
    return {name: index for index, name in socket.if_nameindex()}
