"""`shellac status`."""

import argparse
from typing import Any

from _shellac.cluster.operations.inspection import inspect_caches
from _shellac.contracts.errors import ClusterError
from _shellac.contracts.outcomes import FETCH_FAILURES, OUTCOMES, WINDOW_SECONDS
from _shellac.vcl.storage import TAGGED

from . import online

EXAMPLES = """
shellac status -n shop
shellac status -A -o json
shellac status -c web >/dev/null || echo "1: degraded, 3: no such cache or no cluster, 4: down"
"""
_EXIT_STATUS = {"healthy": 0, "degraded": 1, "down": 4}
_HEADINGS = ("POD", "STATE", "VCL", "HIT RATIO", "OBJECTS", "STORAGE", "BACKENDS", "PENDING")


def configure(parser: argparse.ArgumentParser) -> None:
    online.add_cache_arguments(parser)
    parser.add_argument("-A", "--all-namespaces", action="store_true", help="the caches of every namespace")


def run(args: argparse.Namespace) -> int:
    with online.cluster(args) as api:
        if not (caches := inspect_caches(api, args.cache, args.all_namespaces)):
            raise ClusterError(f"the {'cluster' if args.all_namespaces else f'namespace {api.namespace}'} has no cache")
    if args.output == "json":
        online.print_json({"caches": caches})
    else:
        online.say("\n\n".join(map(_described, caches)))
    return max(_EXIT_STATUS[cache["health"]] for cache in caches)


def _described(cache: dict[str, Any]) -> str:
    runner = "the operator" if cache["managed_by"] == "operator" else "playbook"
    health = cache["health"] + (", with a change pending" if cache["pending_change"] else "")
    lines = [f"{cache['namespace']}/{cache['name']} is {health} (run by {runner})"]
    if cache["hit_ratio"] is not None:
        counts = ", ".join(f"{cache['requests'][name]} {name}" for name in OUTCOMES if name in cache["requests"])
        lines.append(f"Hit ratio: {cache['hit_ratio']:.1%} in the last {WINDOW_SECONDS // 60} minutes ({counts})")
    lines += [
        f"Passed: {share:.0%} of the requests, since their header {name} seems to say who the visitor is. "
        "If it does not, name it in a rule's ignoreIdentityHeaders."
        for name, share in cache["identity_headers"].items()
    ]
    if cache["pods"]:
        lines.append(online.table([_HEADINGS, *map(_row, cache["pods"])]))
    lines += map(_target, cache["forwarding"])
    if cache["pending_change"]:
        lines.append(f"Pending: {cache['pending_change']}")
    if cache["taken_out"]:
        lines.append(f"Taken out: {', '.join(cache['taken_out'])}")
    if cache["maintenance"]:
        lines.append("Maintenance mode is on.")
    if failed := [f"{count} {FETCH_FAILURES[cause]}" for cause, count in cache["failed_fetches"].items()]:
        lines.append(f"Fetches that failed in the last 5 minutes: {', '.join(failed)}")
    lines += [f"Within the last hour: {crash}" for crash in cache["recent_crashes"]]
    lines += [f"Not deployed: the last edit of the ConfigMap {name}" for name in cache["edits_not_deployed"]]
    lines += [
        f"Invalidations refused by {pod['name']}: {pod['refused_invalidations']}. The last: {pod['last_refusal']}"
        for pod in cache["pods"]
        if pod.get("refused_invalidations")
    ]
    return "\n".join([*lines, *(f"Problem: {problem}" for problem in cache["problems"])])


def _target(target: dict[str, Any]) -> str:
    parts = [f"{target['backlog']} waiting, for {target['lag']:.0f} s" if target["backlog"] else "up to date"]
    parts += [f"the last error: {target['last_error']}"] if target["last_error"] else []
    parts += [f"widened {target['widened']} times, last since {target['last_widened']}"] if target["widened"] else []
    return f"Forwarding to {target['name']}: {'; '.join(parts)}"


def _row(pod: dict[str, Any]) -> list[object]:
    if not pod["answers"]:
        return [pod["name"], pod["state"], *"-" * (len(_HEADINGS) - 2)]
    stores = [store for store in pod["storage"] if store["name"] not in ("Transient", TAGGED)]
    return [
        pod["name"],
        pod["state"],
        pod["vcl_hash"] or "-",
        "-" if pod["hit_ratio"] is None else f"{pod['hit_ratio']:.1%}",
        pod["objects"],
        ", ".join(f"{each['name']} {each['used'] / 2**20:.0f}/{each['size'] / 2**20:.0f}Mi" for each in stores) or "-",
        ", ".join(f"{each['name']} {each['ready']}/{each['total']}" for each in pod["backends"]) or "-",
        pod["pending_invalidations"],
    ]
