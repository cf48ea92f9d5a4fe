"""Whether visitors get a Website's current page.

The cache is purged only when no pod with an older page is left, since a purge before that would let the old page
back in.
"""

from ..cluster.agents import Agents, list_pods
from ..cluster.applier import annotation
from ..cluster.connection import Body, Cluster
from .objects import PAGE_ANNOTATION, WEBSITE_LABEL, cache_name


def rollout_of(deployment: Body) -> str:
    """A name for what is being served. It is stored once the cache is purged, so a purge that is owed is not lost."""
    return f"{annotation(deployment['spec']['template'], PAGE_ANNOTATION)}-{deployment['metadata']['generation']}"


def waiting_for_nginx(api: Cluster, deployment: Body) -> str:
    metadata, wanted, status = deployment["metadata"], deployment["spec"]["replicas"], deployment.get("status", {})
    pods = api.list("v1", "Pod", metadata["namespace"], f"{WEBSITE_LABEL}={metadata['name']}")
    running = [pod for pod in pods if pod["status"].get("phase") not in ("Succeeded", "Failed")]
    page = annotation(deployment["spec"]["template"], PAGE_ANNOTATION)
    if any(annotation(pod, PAGE_ANNOTATION) != page for pod in running):
        return "a pod with the old page is still running"
    counts = [status.get(name, 0) for name in ("replicas", "updatedReplicas", "availableReplicas")]
    if counts != [wanted] * 3 or (wanted and status.get("observedGeneration") != metadata["generation"]):
        return "waiting for the nginx pods"
    return ""


def purge(api: Cluster, website: Body) -> bool:
    """Any one agent passes the purge on to all, and answers 200 only when each has applied it."""
    namespace, name = website["metadata"]["namespace"], cache_name(website)
    agents = Agents.of(api, namespace, name)
    pods = [pod for pod in list_pods(api, namespace, name) if pod.has_agent and not pod.terminating]
    answers = agents.on_each(pods[:1], lambda pod: agents.request(pod, "POST", "/v1/invalidate", {"all": True})[0])
    return 200 in answers.values()
