"""Under the operator: brings a Website to its spec, and follows it in its status until visitors get the new page."""

import time
from collections.abc import Mapping
from typing import Any

from ..cluster.applier import Applier, key_of, retrying_conflicts
from ..cluster.connection import Body, Cluster, connect
from ..cluster.operator_run import OperatorRun
from ..contracts.errors import ClusterError
from ..contracts.ownership import Standing, standing, title
from .objects import CACHE_API_VERSION, Hosting, cache_name, has_cache, owner_of, website_objects
from .serving import purge, rollout_of, waiting_for_nginx

PROJECT_LABEL = "webhosting.timebertt.dev/project"
_WHILE_PENDING_SECONDS = 2


def reconcile(api: Cluster, website: Body, hosting: Hosting, run: OperatorRun) -> bool:
    """Report to the operator, and return whether anything changed."""
    run.begin(website)
    try:
        result = retrying_conflicts(lambda: _reconcile(api, website, hosting, run))
    except ClusterError as error:
        result = {"error": str(error)}
    run.report(website, **result)
    return bool(result.get("changed"))


def observe(website: Mapping[str, Any], run: OperatorRun) -> None:
    """The operator calls this instead of the playbook when only the status of an owned object has changed."""
    with connect() as api:
        live = api.get(*key_of(website)) or {}
        status = live.get("status", {})
        current = live and status.get("observedGeneration") == live["metadata"]["generation"]
        if current and status["phase"] in ("Pending", "Ready"):
            return run.report(website, observe_after=retrying_conflicts(lambda: _follow(api, live, run)))
    return run.report(website)


def _reconcile(api: Cluster, website: Body, hosting: Hosting, run: OperatorRun) -> Body:
    if "deletionTimestamp" in website["metadata"]:
        _set_status(api, website, run, "Terminating", "the Website is being deleted")
        return {}
    home, theme_name = website["metadata"]["namespace"], website["spec"]["theme"]
    namespace = api.get("v1", "Namespace", None, home)
    theme = api.get(website["apiVersion"], "Theme", None, theme_name)
    read = [run.dependency("Namespace", "", home, namespace), run.dependency("Theme", "", theme_name, theme)]

    def refuse(cause: str, retry: bool = False) -> Body:
        _set_status(api, website, run, "Error", cause)
        return {"error": cause, "retry": retry, "depends_on": read}

    if not namespace or namespace["metadata"].get("labels", {}).get(PROJECT_LABEL) != "true":
        return refuse(f"the namespace {home} is not a project: it lacks the label {PROJECT_LABEL}=true")
    if not theme:
        return refuse(f"spec.theme: there is no Theme {theme_name}")

    owner = owner_of(website)
    applier = Applier(api, website, run.labels, run.check_fence, whose=owner)
    # A VinylCache is a resource of the operator's too, which gives it its shard label itself.
    cache_applier = Applier(api, website, before_write=run.check_fence, whose=owner)
    wanted = [
        (cache_applier if body["kind"] == "VinylCache" else applier, body)
        for body in website_objects(website, theme, hosting)
    ]
    for each, body in wanted:
        if (live := each.read(key_of(body))) and standing(live, owner) != Standing.OWN:
            return refuse(f"{title(live)} exists and belongs to someone else", retry=True)
    objects = [each.apply(body) for each, body in wanted]
    if not has_cache(website) and (cache := _cache_of(api, website)) and standing(cache, owner) == Standing.OWN:
        applier.delete(cache)
    changed = bool(applier.changes or cache_applier.changes)
    return {"changed": changed, "objects": objects, "depends_on": read, "observe_after": _follow(api, website, run)}


def _follow(api: Cluster, website: Body, run: OperatorRun) -> float | None:
    """Set the phase from what runs, after a purge if one is owed. Return when to look again."""
    name, namespace = website["metadata"]["name"], website["metadata"]["namespace"]
    deployment = api.get("apps/v1", "Deployment", namespace, name)
    waiting = "the Deployment is missing"
    if deployment:
        rollout, waiting = rollout_of(deployment), waiting_for_nginx(api, deployment)
        if not waiting and has_cache(website):
            owes_purge = website.get("status", {}).get("served") != rollout
            waiting = _waiting_for_cache(api, website, run, owes_purge)
    if waiting:
        _set_status(api, website, run, "Pending", waiting)
        return _WHILE_PENDING_SECONDS
    _set_status(api, website, run, "Ready", "the page is served", served=rollout)
    return None


def _waiting_for_cache(api: Cluster, website: Body, run: OperatorRun, owes_purge: bool) -> str:
    if not website["spec"]["cache"]["replicas"]:
        return ""
    if owes_purge:
        run.check_fence()
        if not purge(api, website):
            return "waiting to purge the cache"
    conditions = (_cache_of(api, website) or {}).get("status", {}).get("conditions", [])
    ready = any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
    return "" if ready else "waiting for the cache"


def _cache_of(api: Cluster, website: Body) -> Body | None:
    return api.get(CACHE_API_VERSION, "VinylCache", website["metadata"]["namespace"], cache_name(website))


def _set_status(api: Cluster, website: Body, run: OperatorRun, phase: str, message: str, **more: str) -> None:
    live = api.get(*key_of(website))
    if not live or any(live["metadata"][key] != website["metadata"][key] for key in ("uid", "generation")):
        return
    before = live.get("status", {})
    status = {"observedGeneration": live["metadata"]["generation"], "phase": phase, "message": message, **more}
    if status.items() <= before.items():
        return
    if before.get("phase") != phase:
        status["lastTransitionTime"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    run.check_fence()
    api.patch(live, {"status": status}, "status")
