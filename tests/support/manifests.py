"""Small manifests, and the deploy procedure without Ansible's two seconds of start-up."""

import base64
import json
import os

from _shellac.cluster import removal
from _shellac.cluster.connection import connect
from _shellac.cluster.deploy.images import Images
from _shellac.cluster.deploy.play import Play
from _shellac.cluster.deploy.targets import Target
from _shellac.spec.documents import Document
from _shellac.spec.resource import check

from .cluster import http

APP = {"name": "app", "serviceRef": {"name": "app"}, "port": 80}
IMAGES = Images(default_agent="localhost/shellac:test", varnish="localhost/varnish:test")


def manifest(name="web", namespace=None, **spec):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    header = {"apiVersion": "vinyl.bluedynamics.eu/v1", "kind": "VinylCache", "metadata": metadata}
    return json.loads(json.dumps(header | {"spec": {"backends": [APP], **spec}}))


def claim(name, size, **spec):
    resources = {"requests": {"storage": size}}
    return {"metadata": {"name": name}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": resources, **spec}}


def target_for(document):
    target = Target(Document(document), check(document))
    assert not target.cache.problems, target.cache.problems
    return target


def deploy_directly(kubeconfig, document, images=IMAGES, wait=None, check_mode=False, may_fail=False):
    """Returns the target, with `done`: what changed, in words."""
    target = target_for(document)
    with connect(kubeconfig=str(kubeconfig)) as api:
        play = Play(api, images, check_mode)
        play.apply(target)
        if wait and not check_mode:
            play.wait([target], wait)
    assert may_fail or not target.failure, target.failure
    target.done = [str(change).replace(f"{target.cache.namespace}/", "") for change in target.net_changes]
    return target


def change_cache(cache, base, name=None, wait=240, check_mode=False, may_fail=False, **spec):
    """On the local cluster: deploy `base` with these fields replaced, and wait."""
    images = Images(default_agent=os.environ["SHELLAC_IMAGE"], varnish=os.environ["SHELLAC_VARNISH_IMAGE"])
    document = manifest(name or cache.name, cache.namespace, **base | spec)
    return deploy_directly(cache.kube.kubeconfig, document, images, wait, check_mode, may_fail)


def token_of(cache):
    return base64.b64decode(cache.kube.get("Secret", f"{cache.name}-token", cache.namespace)["data"]["token"]).decode()


def counters_of(cache):
    """varnishd's, on the first pod."""
    url = f"http://{cache.addresses()[0]}:9090/v1/status?counters=true"
    return http("GET", url, headers={"Authorization": f"Bearer {token_of(cache)}"}).json()["counters"]


def remove_directly(kubeconfig, document, delete_claims=False, wait=None):
    target = target_for(document)
    with connect(kubeconfig=str(kubeconfig)) as api:
        removal.remove(api, target, delete_claims, False, wait)
    return target
