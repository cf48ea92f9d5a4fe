"""The way to a cache for a caller who may invalidate and do nothing else.

A port-forward reaches every port of a pod, the VCL's control port too, and NAME-token loads VCL. The API server's proxy
can be granted for one port of one Service, so a pipeline takes that to a port that only invalidates.
"""

import base64
import json

from ...contracts import names
from ...contracts.errors import ClusterError
from ..connection import Body, Cluster, path_of
from .running import RunningCache, accepted, find_cache, wait_for

_PORT = f"-invalidation:{names.PIPELINE_PORT}"
# The proxy picks a pod anew for each request, so another attempt gets past one that is stopping.
_RETRY_SECONDS = 10


class PipelineAccess:
    def __init__(self, api: Cluster, name: str) -> None:
        self._api, self._name = api, name
        if not (secret := api.get("v1", "Secret", api.namespace, name + names.PIPELINE_SECRET)):
            raise ClusterError(f"the Secret {self}{names.PIPELINE_SECRET} is missing; deploy the cache again", 404)
        self._token = base64.b64decode((secret.get("data") or {}).get("token", "")).strip().decode("latin-1")

    def __str__(self) -> str:
        return f"{self._api.namespace}/{self._name}"

    def post(self, target: str, body: Body) -> Body:
        path = path_of("v1", "Service", self._api.namespace, self._name + _PORT) + f"/proxy{target}"
        status, text = 0, ""

        def obstacle() -> str:
            nonlocal status, text
            status, text = self._api.send("POST", path, body, headers={names.PIPELINE_HEADER: self._token})
            return text or "no text" if status >= 500 else ""

        wait_for(obstacle, _RETRY_SECONDS)
        try:
            answer = json.loads(text)
        except ValueError:
            answer = text
        return dict(accepted(f"the API server's proxy to {self}{_PORT}", status, answer))


def find_for_invalidation(api: Cluster, name: str | None) -> RunningCache | PipelineAccess:
    """A port-forward where the caller may read the cache's own token, since no mesh or firewall stands in its way."""
    cache = None
    try:
        cache = find_cache(api, name)
        _ = cache.agents
    except ClusterError as error:
        if error.status != 403:
            raise
        if chosen := name or (cache.name if cache else _only_grant(api)):
            try:
                return PipelineAccess(api, chosen)
            except ClusterError as other:
                if other.status != 403:
                    raise
        if not cache:
            raise
    return cache


def _only_grant(api: Cluster) -> str:
    """The cache that the caller's Roles name, if that is one. Everyone may ask for their own rights."""
    version, kind = "authorization.k8s.io/v1", "SelfSubjectRulesReview"
    question = {"apiVersion": version, "kind": kind, "spec": {"namespace": api.namespace}}
    rules = api.request("POST", path_of(version, kind), question)["status"]["resourceRules"] or []
    granted = {each for rule in rules for each in rule.get("resourceNames") or () if each.endswith(_PORT)}
    return granted.pop().removesuffix(_PORT) if len(granted) == 1 else ""
