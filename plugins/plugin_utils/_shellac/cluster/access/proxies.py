"""Which proxy the environment names for a server. These are Go's rules, and so kubectl's; Python's differ."""

import ipaddress
import os
from urllib.parse import urlsplit

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def from_environment(server: str) -> str | None:
    url = urlsplit(server)
    proxy, address = _variable(f"{url.scheme}_proxy"), _address(url.hostname or "")
    if not proxy or url.hostname == "localhost" or (address and address.is_loopback):
        return None
    return None if is_excepted(server, _variable("no_proxy")) else proxy if "://" in proxy else f"http://{proxy}"


def is_excepted(server: str, exceptions: str) -> bool:
    url = urlsplit(server)
    port = url.port or (443 if url.scheme == "https" else 80)
    entries = filter(None, map(str.strip, exceptions.lower().split(",")))
    return any(_matches(entry, url.hostname or "", port) for entry in entries)


def _matches(entry: str, host: str, port: int) -> bool:
    address = _address(host)
    try:
        network = ipaddress.ip_network(entry, strict=False)
    except ValueError:
        name, _, only_port = entry.rpartition(":") if entry.rpartition(":")[2].isdecimal() else (entry, "", "")
    else:
        return bool(address and address in network)
    if entry == "*" or (only_port and int(only_port) != port):
        return entry == "*"
    if address:
        return address == _address(name.strip("[]"))
    name = name.removeprefix("*") if name.startswith("*.") else name
    return host.endswith(name) if name.startswith(".") else f".{host}".endswith(f".{name}")


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _address(host: str) -> _Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
