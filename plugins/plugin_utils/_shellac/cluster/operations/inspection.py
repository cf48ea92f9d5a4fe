"""The state of a cache and of each of its pods, and whether that needs attention."""

import contextlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from ...contracts import errors, outcomes
from ...contracts.agent_status import AgentStatus, agent_problems, recent_refusals, vcl_problem
from ...contracts.config import Config
from ...contracts.reasons import FAILURES, Reason
from ...objects import publication
from ...spec import documents
from .. import pods, status
from ..agents import AgentError
from ..connection import Body, Cluster
from ..deploy.targets import in_parallel
from ..pod_events import pod_warnings
from .backends import taken_out
from .maintenance import in_maintenance
from .running import RunningCache, find_cache, list_caches
from .running_spec import running_spec

_STORE_SIZE = re.compile(r"SM\w\.\w+\.g_bytes")
_FEW_FAILURES = 10
_LATE = 120  # seconds, as for the alert
_SILENT = "the agent does not answer"
_LOCKED_OUT = (
    "the agent does not know the cache's token, so new pods cannot reach it and it may have no lease; "
    "that happens after the ServiceAccount was deleted, and ends when the operator or a deploy replaces the pod"
)


def inspect_caches(api: Cluster, name: str | None, all_namespaces: bool) -> list[Body]:
    if all_namespaces or not name:
        caches = list_caches(api, None if all_namespaces else api.namespace)
        caches = [cache for cache in caches if name in (None, "", cache.name)]
    else:
        caches = [find_cache(api, name)]
    reports: dict[RunningCache, Body] = {}
    in_parallel(lambda cache: reports.update({cache: inspect_cache(cache)}), caches)
    return [reports[cache] for cache in caches]


def inspect_cache(cache: RunningCache) -> Body:
    config_map = cache.api.get("v1", "ConfigMap", cache.namespace, f"{cache.name}-vcl")
    published, found = publication.Publication.read(config_map), cache.pods()
    answers = cache.agents.statuses(found, counters=True)
    described = [_pod(pod, answers.get(pod.name)) for pod in found]
    out, replicas = taken_out(config_map), cache.stateful_set["spec"]["replicas"]
    ready = sum(pod.ready for pod in found)
    problems = [f"{ready} of {replicas} pods are ready"] if ready < replicas else []
    problems += pod_warnings(cache.api, cache.stateful_set, found).values()
    problems += _pod_problems(cache, [pod for pod in found if not pod.terminating], answers, published.wanted_hash, out)
    problems += _operator_problems(cache)
    requests = sum(map(_recent_requests, answers.values()), Counter[str]())
    passes = [answer["traffic"].get("identityHeaders", {}) for answer in answers.values() if "traffic" in answer]
    failed = sum((Counter(each.get("traffic", {}).get("failedFetches")) for each in answers.values()), Counter[str]())
    problems += _failing_bodies(failed, requests)
    targets = _targets(answers)
    problems += [
        f"{each['name']} serves old pages, since it lacks invalidations" for each in targets if each["lag"] > _LATE
    ]
    return {
        "name": cache.name,
        "namespace": cache.namespace,
        "kind": cache.kind,
        "managed_by": cache.managed_by,
        "health": "down" if replicas and not ready else "degraded" if problems else "healthy",
        "problems": problems,
        "pending_change": _pending_change(cache, found),
        "hit_ratio": outcomes.hit_ratio(requests),
        "requests": dict(requests),
        "identity_headers": outcomes.costly_identity_headers(requests, passes),
        "failed_fetches": {cause: failed[cause] for cause in outcomes.FETCH_FAILURES if failed[cause]},
        "recent_refusals": recent_refusals(answers.values()),
        "forwarding": targets,
        "spec": _spec(cache),
        "replicas": replicas,
        "vcl_hash": published.wanted_hash,
        "earlier_vcl_hashes": [config["hash"] for config in published.history],
        "taken_out": out,
        "maintenance": in_maintenance(config_map),
        "recent_crashes": status.recent_crashes(found, answers),
        "edits_not_deployed": _edits_not_deployed(cache, published.configs[-1] if published.configs else None),
        "pods": described,
    }


def _targets(answers: Mapping[str, AgentStatus]) -> list[Body]:
    by_name = defaultdict(list)
    for each in (each for answer in answers.values() for each in answer.get("forwarding", ())):
        by_name[each["name"]].append(each)
    return [
        {
            "name": name,
            "backlog": max(each["backlog"] for each in seen),
            "lag": max(each["lag"] for each in seen),
            "last_error": max(each["lastError"] for each in seen),
            "widened": sum(each["widened"] for each in seen),
            "last_widened": max(each["lastWidened"] for each in seen),
        }
        for name, seen in by_name.items()
    ]


def _recent_requests(answer: AgentStatus) -> Counter[str]:
    if "traffic" in answer:
        return Counter(answer["traffic"]["recent"])
    return Counter(outcomes.from_varnish(answer.get("counters", {})))


def _failing_bodies(failed: Counter[str], requests: Counter[str]) -> list[str]:
    """An origin that gives no response at all has other signs, and stale pages to cover it."""
    count, forwarded = failed["broken_off"] + failed["no_storage"], sum(requests[each] for each in outcomes.FROM_ORIGIN)
    is_many = count >= max(_FEW_FAILURES, forwarded / 100)
    return [f"{count} fetches of the last 5 minutes failed in the body"] if is_many else []


def _pending_change(cache: RunningCache, found: Sequence[pods.Pod]) -> str:
    if not (outdated := [pod.name for pod in found if not pod.has_template_of(cache.stateful_set)]):
        return ""
    return f"the pod's template has changed, and these pods have yet to be replaced: {', '.join(outdated)}"


def _spec(cache: RunningCache) -> Body | None:
    """Someone on call may have no right to read the custom resource."""
    with contextlib.suppress(errors.ClusterError):
        return running_spec(cache)
    return None


def _edits_not_deployed(cache: RunningCache, config: Config | None) -> list[str]:
    """The ConfigMaps that have changed since they were pinned for a canary."""
    if not config or "pinned" not in config:
        return []
    source = config["spec"]["vcl"].get("configMap")
    deployed = config["pinned"] | ({source["name"]: config["files"]} if source else {})
    found = {name: cache.api.get("v1", "ConfigMap", cache.namespace, name) for name in deployed}
    return sorted(name for name in deployed if not documents.holds_files(found[name], deployed[name]))


def _pod(pod: pods.Pod, answer: AgentStatus | None) -> Body:
    state = "terminating" if pod.terminating else "ready" if pod.ready else "not ready"
    facts = {"name": pod.name, "state": state, "answers": bool(answer)}
    if not answer:
        return facts
    counters = answer.get("counters", {})
    hits, misses = counters.get("MAIN.cache_hit", 0), counters.get("MAIN.cache_miss", 0)
    return facts | {
        "caching": answer["caching"],
        "vcl_hash": answer["vcl"]["hash"],
        "hits": hits,
        "misses": misses,
        "hit_ratio": outcomes.hit_ratio(_recent_requests(answer)),
        "objects": counters.get("MAIN.n_object", 0),
        "storage": _storage(counters),
        "backends": answer["backends"],
        "pending_invalidations": answer["invalidations"]["pending"],
        "refused_invalidations": answer["refusals"]["count"],
        "last_refusal": answer["refusals"]["lastCause"],
    }


def _storage(counters: Mapping[str, int]) -> list[Body]:
    stores = (name.removesuffix(".g_bytes") for name in counters if _STORE_SIZE.fullmatch(name))
    return [
        {"name": store.partition(".")[2], "used": (used := counters[f"{store}.g_bytes"])}
        | {"size": used + counters.get(f"{store}.g_space", 0)}
        for store in stores
    ]


def _pod_problems(
    cache: RunningCache, found: Sequence[pods.Pod], answers: Mapping[str, AgentStatus], wanted: str, out: list[str]
) -> list[str]:
    """Each cause once, with the pods that have it."""
    affected: dict[str, list[str]] = {}
    silences = cache.agents.on_each([pod for pod in found if pod.name not in answers], partial(_why_silent, cache))
    for pod in found:
        answer = answers.get(pod.name)
        causes = _causes(answer, wanted, out) if answer else [pod.trouble() or silences.get(pod.name, _SILENT)]
        for cause in causes:
            affected.setdefault(cause, []).append(pod.name)
    return [f"{', '.join(names)}: {cause}" for cause, names in affected.items()]


def _why_silent(cache: RunningCache, pod: pods.Pod) -> str:
    try:
        cache.agents.request(pod, "GET", "/v1/status", timeout=1)
    except AgentError as error:
        if error.status == 401:
            return _LOCKED_OUT
    return _SILENT


def _causes(answer: AgentStatus, wanted: str, out: list[str]) -> list[str]:
    vcl, causes = answer["vcl"], agent_problems(answer)
    if vcl["error"]:
        causes.append(f"the VCL does not load: {vcl_problem(vcl['error'])}")
    elif vcl["hash"] != wanted:
        causes.append(f"the VCL is {vcl['hash']}, not the published one" if vcl["hash"] else "no VCL is active")
    if vcl["hash"] and not answer["caching"]:
        causes.append("every request is passed, since an invalidation may have been missed")
    empty = (backend for backend in answer["backends"] if not backend["ready"] and backend["name"] not in out)
    causes += [
        f"the backend {each['name']} has no usable endpoint: {each['problem'] or 'no endpoint is ready'}"
        for each in empty
    ]
    if lost := [peer["name"] for peer in answer["peers"] if peer["ready"] and not peer["connected"]]:
        causes.append(f"no connection to {', '.join(lost)}")
    return causes


def _operator_problems(cache: RunningCache) -> list[str]:
    """A spec that the operator refused never reached the pods, so only the resource tells of it."""
    if not cache.owner:
        return []
    try:
        custom = cache.custom_resource()
    except errors.ClusterError as error:
        return [str(error)]
    hold = status.recorded_hold(custom.get("status") or {})
    needs_attention = hold and hold.reason in (*FAILURES, Reason.PAUSED)
    return [f"the operator does not apply the {cache.kind}: {hold.message}"] if hold and needs_attention else []
