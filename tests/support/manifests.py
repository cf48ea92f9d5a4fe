"""Small manifests, and the deploy procedure without Ansible's two seconds of start-up."""

import base64
import json
import os

from _shellac.cluster import removal
from _shellac.cluster.connection import connect
from _shellac.cluster.deploy import reconciliation
from _shellac.cluster.deploy.deployment import Images
from _shellac.cluster.differences import net_changes
from _shellac.spec.documents import Document
from _shellac.spec.resource import check

from .cluster import http

APP = {"name": "app", "serviceRef": {"name": "app"}, "port": 80}
IMAGES = Images(first_agent="localhost/shellac:test", varnish="localhost/varnish:test")


def manifest(name="web", namespace=None, **spec):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    header = {"apiVersion": "vinyl.bluedynamics.eu/v1alpha1", "kind": "VinylCache", "metadata": metadata}
    return json.loads(json.dumps(header | {"spec": {"backends": [APP], **spec}}))


def claim(name, size, **spec):
    resources = {"requests": {"storage": size}}
    return {"metadata": {"name": name}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": resources, **spec}}


def _job(document):
    job = reconciliation.Job(Document(document), check(document))
    assert not job.cache.problems, job.cache.problems
    return job


def deploy_directly(kubeconfig, document, images=IMAGES, wait=None, check_mode=False, may_fail=False):
    """Returns the job, with `done`: what changed, in words."""
    job = _job(document)
    with connect(kubeconfig=str(kubeconfig)) as api:
        reconciliation.deploy(api, [job], images, check_mode, wait)
    assert may_fail or not job.failure, job.failure
    job.done = [str(change).replace(f"{job.cache.namespace}/", "") for change in net_changes(job.changes)]
    return job


def change_cache(cache, base, name=None, wait=240, check_mode=False, may_fail=False, **spec):
    """On the local cluster: deploy `base` with these fields replaced, and wait."""
    images = Images(first_agent=os.environ["SHELLAC_IMAGE"], varnish=os.environ["SHELLAC_VARNISH_IMAGE"])
    document = manifest(name or cache.name, cache.namespace, **base | spec)
    return deploy_directly(cache.kube.kubeconfig, document, images, wait, check_mode, may_fail)


def token_of(cache):
    return base64.b64decode(cache.kube.get("Secret", f"{cache.name}-token", cache.namespace)["data"]["token"]).decode()


def counters_of(cache):
    """varnishd's, on the first pod."""
    url = f"http://{cache.addresses()[0]}:9090/v1/status?counters=true"
    return http("GET", url, headers={"Authorization": f"Bearer {token_of(cache)}"}).json()["counters"]


def remove_directly(kubeconfig, document, delete_claims=False, wait=None):
    job = _job(document)
    with connect(kubeconfig=str(kubeconfig)) as api:
        removal.remove(api, job, delete_claims, False, wait)
    return job
