"""Websites from a person's files, with no operator and no CRD. The role deploys their caches in a task of its own."""

import json
import time
from dataclasses import dataclass, field, replace

from ..cluster.agents import list_pods
from ..cluster.applier import Applier, Change, annotation, key_of, retrying_conflicts
from ..cluster.connection import Body, Cluster
from ..contracts.errors import ClusterError, InputError, Problem
from ..contracts.ownership import Owner, check_may_change, title
from .manifests import API_VERSION, WebsiteManifests
from .objects import CACHE_API_VERSION, Hosting, cache_name, has_cache, owner_of, website_objects
from .serving import purge, rollout_of, waiting_for_nginx

_SERVED_ANNOTATION = "webhosting.timebertt.dev/served"


def _owner(website: Body) -> Owner:
    """A manifest that was saved from a cluster has a UID, which gives a playbook no right to the operator's objects."""
    return replace(owner_of(website), uid="")


@dataclass
class StandaloneWebsites:
    api: Cluster
    hosting: Hosting
    check_mode: bool
    changes: list[Change] = field(default_factory=list)
    caches: list[Body] = field(default_factory=list)
    removed_caches: list[Body] = field(default_factory=list)

    def apply(self, manifests: WebsiteManifests) -> None:
        """Nothing is written unless every Website can be served."""
        wanted: list[tuple[Body, Owner | None]] = [(body, None) for body in manifests.namespaces]
        for document in manifests.websites.values():
            name = document.data["spec"]["theme"]
            if not (theme := manifests.themes.get(name) or self.api.get(API_VERSION, "Theme", None, name)):
                cause = f"there is no Theme {name}, in the manifest or in the cluster"
                raise InputError([document.locate(Problem("spec.theme", cause))])
            wanted += ((body, _owner(document.data)) for body in self._objects(document.data, theme))

        def attempt() -> None:
            applier = Applier(self.api, check_mode=self.check_mode)
            try:
                for body, owner in wanted:
                    applier.whose = owner
                    applier.apply(body)
            finally:
                self.changes += applier.changes

        retrying_conflicts(attempt)

    def wait(self, manifests: WebsiteManifests, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for (namespace, name), document in manifests.websites.items():
            while waiting := self._waiting_for(document.data):
                if time.monotonic() > deadline:
                    raise ClusterError(f"the Website {namespace}/{name} is not served after {seconds:g} s: {waiting}")
                time.sleep(0.5)

    def _objects(self, website: Body, theme: Body) -> list[Body]:
        reader, (name, namespace) = Applier(self.api), (website["metadata"][key] for key in ("name", "namespace"))
        objects = website_objects(website, theme, self.hosting)
        caches = [objects.pop()] if has_cache(website) else []
        for live in filter(None, (reader.read(key_of(body)) for body in objects)):
            check_may_change(live, _owner(website))
        # The Ingress is what shows that a cache of this name is the Website's.
        ingress = reader.read(("networking.k8s.io/v1", "Ingress", namespace, name))
        had_cache = f'"{cache_name(website)}-traffic"' in json.dumps(ingress and ingress["spec"])
        running = reader.read(("apps/v1", "StatefulSet", namespace, cache_name(website)))
        if caches and running and not had_cache:
            raise ClusterError(f"{title(running)} exists and belongs to someone else")
        if had_cache and not caches:
            metadata = {"name": cache_name(website), "namespace": namespace}
            self.removed_caches.append({"apiVersion": CACHE_API_VERSION, "kind": "VinylCache", "metadata": metadata})
        self.caches += caches
        return objects

    def _waiting_for(self, website: Body) -> str:
        name, namespace = website["metadata"]["name"], website["metadata"]["namespace"]
        deployment = self.api.get("apps/v1", "Deployment", namespace, name)
        page = self.api.get("v1", "ConfigMap", namespace, name)
        if not deployment or not page:
            return "its objects were deleted"
        if waiting := waiting_for_nginx(self.api, deployment):
            return waiting
        if has_cache(website) and annotation(page, _SERVED_ANNOTATION) != rollout_of(deployment):
            if list_pods(self.api, namespace, cache_name(website)) and not purge(self.api, website):
                return "waiting to purge the cache"
            self.api.patch(page, {"metadata": {"annotations": {_SERVED_ANNOTATION: rollout_of(deployment)}}})
        return ""
