"""A cache's VCL for one pod on this machine. Every backend that it declares, whoever wrote it, becomes a stand-in."""

import base64
import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from _shellac.contracts import ports
from _shellac.contracts.names import login_secrets
from _shellac.contracts.topology import BackendGroup, Endpoint, Topology
from _shellac.vcl import PodState, RenderedVCL, render_vcl
from _shellac.vcl.quoting import without_comments

# From a range that is kept for documentation and benchmarks. None of them is left in the VCL.
_POD_ADDRESS = ipaddress.ip_address("198.18.0.1")
_BACKEND_OR_ADDRESS = re.compile(
    r"\bbackend\s+(?P<name>[\w-]+)\s*\{|(?<![\w-])\.(?P<key>host|port|path)\s*=(?P<value>[^;]*);"
)


def stand_in_login(secret: str) -> str:
    return base64.b64encode(f"test:{secret}".encode()).decode()


def local_vcl(
    config: Mapping[str, Any],
    values: Mapping[str, Any],
    environment: Mapping[str, str],
    own_ports: Any,
    port_of: Callable[[str], int],
) -> RenderedVCL:
    """`port_of` gives the port of the stand-in for a backend's name. Raises VCLError."""
    spec = config["spec"]
    pod = Endpoint(f"{config['name']}-0", str(_POD_ADDRESS), ports.TRAFFIC)
    names = {str(_POD_ADDRESS + number): backend["name"] for number, backend in enumerate(spec["backends"], 1)}
    groups = tuple(BackendGroup(name, name, (Endpoint(f"{name}-0", address, 8080),)) for address, name in names.items())
    secret = {entry["name"] for entry in spec["vcl"]["values"] if "secret" in entry}
    plain, secrets = (
        {name: data for name, data in values.items() if (name in secret) == kind} for kind in (False, True)
    )
    logins = {name: stand_in_login(name) for name in login_secrets(spec)}
    topology = Topology(pod.name, "", (pod,), groups, plain, secrets, environment, logins)
    rendered = render_vcl(config, topology, PodState(has_agent=False, ports=own_ports))

    pieces, position, declared = [], 0, ""
    for match in _BACKEND_OR_ADDRESS.finditer(without_comments(rendered.text)):
        if match["name"]:
            declared = match["name"]
            continue
        local = ""
        if match["key"] != "port":
            address = match["value"].strip(' \t\n"').partition(":")[0]
            port = own_ports.TRAFFIC if address == pod.address else port_of(names.get(address, declared))
            port = own_ports.CONTROL if declared == "shellac_reviver" else port
            local = f'.host = "{ports.LOOPBACK}"; .port = "{port}";'
        pieces += [rendered.text[position : match.start()], local + "\n" * match[0].count("\n")]
        position = match.end()
    return replace(rendered, text="".join(pieces) + rendered.text[position:])
