"""Which addresses a webhook may reach, and which mean this machine."""

import ipaddress
import socket
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Address, IPv6Network

Network = IPv4Network | IPv6Network

_GLOBAL_UNICAST = IPv6Network("2000::/3")
# `ipaddress` calls some of these global. The IPv6 ones are tunnels, which may end at any IPv4 address.
_SPECIAL = (IPv4Network("192.0.0.0/24"), IPv6Network("2001::/23"), IPv6Network("2002::/16"))


def is_allowed(address: str, allow: Iterable[Network]) -> bool:
    """Whether an IP address is public, or in one of the `allow` networks."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, IPv6Address) and ip.ipv4_mapped:
        ip = ip.ipv4_mapped
    if any(ip in network for network in allow):
        return True
    if isinstance(ip, IPv6Address) and ip not in _GLOBAL_UNICAST:
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _SPECIAL)


def literal_addresses(host: str) -> list[str]:
    """The addresses that a host stands for with no look-up: none, for an ordinary name."""
    host = host.strip("[]").lower()
    if host == "localhost":
        return ["127.0.0.1", "::1"]
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
    except (OSError, UnicodeError):
        return []
    return [str(address[0]) for *_, address in found]


def is_loopback(host: str) -> bool:
    addresses = literal_addresses(host)
    return bool(addresses) and all(ipaddress.ip_address(address).is_loopback for address in addresses)
