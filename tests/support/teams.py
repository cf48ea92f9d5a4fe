"""A team that has every right in its own namespace, and none elsewhere."""

from .kube import Kube
from .operator import is_settled, zero_pod_cache
from .waiting import wait_until

KINDS = ("StatefulSet", "Service", "ConfigMap", "Secret", "ServiceAccount", "Role", "RoleBinding", "NetworkPolicy")
RBAC = "rbac.authorization.k8s.io"
LOOP = "vcl 4.1; <% set all = range(999) %>" + "<% for each in all %>" * 3 + "<% endfor %>" * 3


class Team:
    def __init__(self, kube, namespace):
        role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"}
        subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": namespace}]
        kube.apply(
            {
                "apiVersion": f"{RBAC}/v1",
                "kind": "RoleBinding",
                "metadata": {"name": "team"},
                "roleRef": role,
                "subjects": subjects,
            },
            namespace,
        )
        self.kube, self.namespace = Kube(kube.kubeconfig_as("default", namespace)), namespace
        wait_until(
            lambda: self.kube.kubectl("auth", "can-i", "create", "pods", "-n", namespace, check=False).returncode == 0
        )

    def apply(self, name, **spec):
        self.kube.apply(zero_pod_cache(name, **spec), self.namespace)
        return self.settled(name)

    def settled(self, name):
        wait_until(
            lambda: is_settled(self.kube.get("VinylCache", name, self.namespace)), f"{name} to be reconciled", 180
        )
        return self.kube.get("VinylCache", name, self.namespace)

    def versions(self, name):
        found = {kind: self.kube.list(kind, self.namespace, f"shellac.varnish/cache={name}") for kind in KINDS}
        return {
            (kind, each["metadata"]["name"]): each["metadata"]["resourceVersion"]
            for kind in KINDS
            for each in found[kind]
        }
