"""The verdict on a pod that runs a new VCL ahead of the others."""

from __future__ import annotations

from collections.abc import Mapping

Totals = Mapping[str, Mapping[str, int]]  # by pod: its `requests`, `failed` and `uptime` since varnishd started

_ENOUGH_FAILURES = 5  # to stop before the time is up
_UPTIME_SLACK = 3  # seconds; varnishd counts them late


def failure(pod: str, before: Totals, now: Totals, seconds: float, allowed_rise: float, final: bool) -> str:
    """Why the VCL must be taken back; empty if it need not be. `seconds` have passed since `before`.

    In a sharded cache the other pods pass on the canary's errors, so the norm is the better of their share of errors
    and the canary's own earlier one.
    """

    def since(name: str, key: str) -> int:
        return max(0, now[name][key] - before[name][key])

    if now[pod]["uptime"] < before[pod]["uptime"] + seconds - _UPTIME_SLACK:
        return f"taken back: Varnish restarted on {pod}"
    others = [name for name in now if name != pod and name in before]
    norms = [before[pod]["failed"] / max(1, before[pod]["requests"])]
    if others_requests := sum(since(name, "requests") for name in others):
        norms.append(sum(since(name, "failed") for name in others) / others_requests)
    requests, failed = since(pod, "requests"), since(pod, "failed")
    if failed >= (1 if final else _ENOUGH_FAILURES) and failed / max(1, requests) > min(norms) + allowed_rise:
        return f"taken back: {failed} of {requests} requests failed on {pod}, against {min(norms):.0%} without it"
    return ""
