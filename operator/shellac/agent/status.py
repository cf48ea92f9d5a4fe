"""What a pod says about itself at /v1/status."""

import os
from typing import Any

from _shellac.contracts.agent_status import AgentStatus, BackendStatus, EndpointStatus, PeerStatus, Traffic
from _shellac.contracts.config import FORMAT
from _shellac.contracts.version import VERSION

from .agent import Agent
from .mesh.members import member_key
from .supervisor import RESTARTS_VARIABLE
from .tasks import recent_failures
from .varnish.tools import values_of


def describe_backends(agent: Agent) -> tuple[list[BackendStatus], list[str]]:
    """Also gives the certificates that fail verification, of backends that have other endpoints left."""
    choice = agent.loader.last_good
    groups = agent.view.groups(choice) if choice else ()
    backends: list[BackendStatus] = []
    certificates: list[str] = []
    for backend in choice.spec["backends"] if choice else ():
        own = [group for group in groups if group.backend == backend["name"]]
        endpoints: list[EndpointStatus] = [
            {"name": endpoint.name, "address": endpoint.address, "port": endpoint.port, "ready": endpoint.ready}
            for group in own
            for endpoint in group.endpoints
        ]
        failures = agent.verification.failures(backend["name"])
        usable = (each for group in own for each in group.endpoints if each.ready and each.address not in failures)
        troubles = [agent.health.trouble(backend["name"], endpoint) for endpoint in usable]
        ready, causes = troubles.count(""), [*failures.values(), *troubles, *(group.problem for group in own)]
        problem = "" if ready else next(filter(None, causes), "")
        certificates += sorted({f"the backend {backend['name']}: {cause}" for cause in failures.values() if ready})
        backends.append(
            {
                "name": backend["name"],
                "ready": ready,
                "total": len(endpoints),
                "problem": problem,
                "endpoints": endpoints,
            }
        )
    return backends, certificates


def describe(agent: Agent) -> AgentStatus:
    active = agent.switchboard.active
    backends, certificates = describe_backends(agent)
    status: AgentStatus = {
        "pod": agent.settings.pod,
        "version": VERSION,
        "format": FORMAT,
        "ready": agent.ready,
        "draining": agent.view.draining,
        "caching": agent.lease.held or agent.invalidator.has_shellac_vcl is False,
        "vcl": {
            "hash": active.choice.hash if active else "",
            "name": active.name if active else "",
            "loaded": agent.loader.loaded_count,
            "error": agent.loader.error,
            "invalidation": agent.invalidator.has_shellac_vcl is not False,
        },
        "backends": backends,
        "certificateProblems": certificates,
        "peers": _peers(agent),
        "apiError": agent.sources.watch("endpointslices").lasting_error,
        "refusals": agent.intake.refusals.status(),
        "maintenance": agent.configs.in_maintenance,
        "crashes": agent.crashes.status(),
        "agentRestarts": int(os.environ.get(RESTARTS_VARIABLE, 0)),
        "failedTasks": recent_failures(),
        "invalidations": {"pending": agent.delivery.pending, "applied": agent.journal.applied},
    }
    if targets := agent.forwarder.statuses():
        status["forwarding"] = targets
    # A pod is listed a moment after it starts, and may leave the list before it ends.
    if agent.warmed and not agent.view.draining and (doubt := agent.members.doubt):
        status["membersInDoubt"] = doubt
    return status


async def counters(agent: Agent) -> dict[str, Any]:
    outcomes = agent.outcomes
    values, counts = values_of(await outcomes.read()), outcomes.counts
    requests, failed = sum(counts.responses.values()), counts.events["error"]
    if agent.invalidator.has_shellac_vcl is False:  # It logs no 5xx responses, so Varnish's own failures stand in.
        requests = sum(values.get(f"MAIN.{name}", 0) for name in ("cache_hit", "s_fetch", "s_synth"))
        failed = sum(values.get(f"MAIN.{name}", 0) for name in ("vcl_fail", "client_resp_500", "fetch_failed"))
    errors = (
        {"requests": requests, "failed": failed, "uptime": values["MAIN.uptime"]} if "MAIN.uptime" in values else {}
    )
    traffic: Traffic = {
        "recent": outcomes.recent,
        "total": counts.by_outcome(),
        "fetches": sum(counts.latencies),
        "identityHeaders": outcomes.identity_headers,
        "failedFetches": outcomes.failed_fetches,
    }
    return {"counters": values, "errors": errors, "traffic": traffic}


def _peers(agent: Agent) -> list[PeerStatus]:
    peers: list[PeerStatus] = []
    for pod in agent.discovery.pods():
        name, address = pod.endpoint.name, pod.endpoint.address
        connected = address == agent.settings.address or agent.members.takes_requests(member_key(name, address))
        peers.append(
            {"name": name, "address": address, "ready": pod.serving and not pod.terminating, "connected": connected}
        )
    return sorted(peers, key=lambda peer: peer["name"])
