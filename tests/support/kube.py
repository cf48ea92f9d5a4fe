"""A small client for a real API server, in plain dictionaries. It shares no code with the product's client."""

import base64
import contextlib
import json
import re
import secrets
import subprocess
import tempfile
from pathlib import Path

import requests
import yaml
from providers.control_plane import kubeconfig_for

from .waiting import wait_until


class ApiError(Exception):
    def __init__(self, response):
        super().__init__(f"{response.request.method} {response.url}: {response.status_code} {response.text}")
        self.status = response.status_code


class Kube:
    """`kind` is a kind such as "ConfigMap"; its API group is looked up."""

    def __init__(self, kubeconfig):
        self.kubeconfig = Path(kubeconfig)
        config = yaml.safe_load(self.kubeconfig.read_text())
        self._cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self._folder = tempfile.TemporaryDirectory()
        self._resources = {}
        self.server = self._cluster["server"]
        self.ca_file = self._file(self._cluster, "certificate-authority")
        self.token = user.get("token")
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.verify = self.ca_file
        if self.token:
            self.session.headers["Authorization"] = f"Bearer {self.token}"
        else:
            self.session.cert = (self._file(user, "client-certificate"), self._file(user, "client-key"))

    def _file(self, entry, key):
        if key in entry:
            return entry[key]
        path = Path(self._folder.name, key)
        path.write_bytes(base64.b64decode(entry[f"{key}-data"]))
        return str(path)

    def request(self, method, path, body=None, content_type="application/json", **params):
        data = None if body is None else json.dumps(body)
        response = self.session.request(
            method, self.server + path, data=data, params=params, headers={"Content-Type": content_type}, timeout=60
        )
        if not response.ok:
            raise ApiError(response)
        return response.json() if "json" in response.headers.get("Content-Type", "") else response.text

    def _discover(self):
        groups = [f"/apis/{g['preferredVersion']['groupVersion']}" for g in self.request("GET", "/apis")["groups"]]
        for root in ["/api/v1", *groups]:
            with contextlib.suppress(ApiError):  # a group whose CRD has just gone
                for resource in self.request("GET", root)["resources"]:
                    if "/" not in resource["name"]:
                        self._resources.setdefault(resource["kind"], (root, resource))
        return self._resources

    def path(self, kind, name=None, namespace=None):
        if kind not in self._resources:
            wait_until(lambda: kind in self._discover(), f"the API to serve {kind}", timeout=30)
        root, resource = self._resources[kind]
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{root}{scope}/{resource['name']}" + (f"/{name}" if name else "")

    def get(self, kind, name, namespace=None):
        """The object, or None."""
        return self._unless_absent("GET", self.path(kind, name, namespace))

    def list(self, kind, namespace=None, selector=None):
        return self.request("GET", self.path(kind, None, namespace), labelSelector=selector)["items"]

    def apply(self, document, namespace=None, manager="tests"):
        metadata = document["metadata"]
        path = self.path(document["kind"], metadata["name"], metadata.get("namespace", namespace))
        path = re.sub("^/apis/[^/]+/[^/]+", f"/apis/{document['apiVersion']}", path)
        return self.request("PATCH", path, document, "application/apply-patch+yaml", fieldManager=manager, force="true")

    def patch(self, kind, name, namespace, patch, subresource=None):
        path = self.path(kind, name, namespace) + (f"/{subresource}" if subresource else "")
        style = "json" if isinstance(patch, list) else "merge"
        return self.request("PATCH", path, patch, f"application/{style}-patch+json")

    def delete(self, kind, name, namespace=None, **params):
        return self._unless_absent("DELETE", self.path(kind, name, namespace), **params)

    def _unless_absent(self, method, path, **params):
        try:
            return self.request(method, path, **params)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def kubectl(self, *arguments, input=None, check=True):
        """Run kubectl and return the finished process."""
        command = ["kubectl", f"--kubeconfig={self.kubeconfig}", *map(str, arguments)]
        done = subprocess.run(command, input=input, capture_output=True, text=True, check=False)
        assert not (check and done.returncode), f"{command}: {done.stdout}{done.stderr}"
        return done

    def service_account_token(self, name, namespace):
        path = self.path("ServiceAccount", name, namespace) + "/token"
        return self.request("POST", path, {"spec": {"expirationSeconds": 7200}})["status"]["token"]

    def kubeconfig_as(self, service_account, namespace):
        """The path of a kubeconfig that has only this service account's rights."""
        path = Path(self._folder.name, f"{namespace}.{service_account}")
        token = self.service_account_token(service_account, namespace)
        path.write_text(json.dumps(kubeconfig_for(self._cluster, token)))
        return path

    @contextlib.contextmanager
    def fresh_namespace(self, prefix="test", labels=None):
        name = f"{prefix}-{secrets.token_hex(4)}"
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}})
        try:
            self.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}, name)
            yield name
        finally:
            self._remove_namespace(name)

    def _remove_namespace(self, name):
        self.delete("Namespace", name)
        # A bare API server has no controller that empties a namespace, and operators watch all of them.
        for kind, (root, resource) in self._discover().items():
            if resource["namespaced"] and "." in root and ".k8s.io/" not in root:
                self._unless_absent("DELETE", self.path(kind, None, name))
        # Nobody waits for these pods to drain.
        self._unless_absent("DELETE", self.path("Pod", None, name), gracePeriodSeconds=1)
